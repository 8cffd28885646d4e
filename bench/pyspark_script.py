"""One PySpark script, unchanged, on Spark and on sluice.pyspark."""

import os
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.timing import Rows, Setup, Table, output_of, race, ratio, seconds

PACKAGES = Path(__file__).parents[1] / "python"
SCRIPT = PACKAGES / "tests/pyspark_api/scripts/report.py"


def run(setup: Setup) -> Iterator[Table]:
    path = os.pathsep.join(filter(None, [str(PACKAGES), os.environ.get("PYTHONPATH")]))
    ours = partial(printed, ["-m", "sluice.pyspark"], {"PYTHONPATH": path, "SLUICE_BIN": str(setup.sluice)})
    spark = partial(printed, [], {"SPARK_LOCAL_IP": "127.0.0.1"})
    times = race({"sluice": ours, "Spark": spark}, setup.rounds)
    yield Table(
        "A PySpark script",
        ["Workload", "sluice", "Spark", "Spark / sluice"],
        [["Cold start", *map(seconds, times.values()), ratio(times["Spark"], times["sluice"])]],
        note=f"`{SCRIPT.name}` as a whole process, with the same Python. Both print the same lines.",
    )


def printed(launcher: list[str], env: dict[str, str]) -> Rows:
    with tempfile.TemporaryDirectory() as folder:
        return [(line,) for line in output_of([sys.executable, *launcher, SCRIPT, folder], env).splitlines()]
