"""python -m sluice.pyspark {script.py | -m module} [argument ...]"""

import os
import runpy
import sys

import pyspark.sql
import pyspark.sql.session

from sluice.pyspark import SparkSession


def main() -> None:
    for module in (pyspark.sql, pyspark.sql.session):
        vars(module)["SparkSession"] = SparkSession
    match sys.argv[1:]:
        case ["-m", name, *_]:
            del sys.argv[:2]
            runpy.run_module(name, run_name="__main__", alter_sys=True)
        case [script, *_] if os.path.exists(script):
            del sys.argv[0]
            sys.path[0] = os.path.dirname(os.path.abspath(script))
            runpy.run_path(script, run_name="__main__")
        case _:
            sys.exit(f"usage: {__doc__}")


if __name__ == "__main__":
    main()
