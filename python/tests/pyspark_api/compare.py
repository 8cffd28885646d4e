"""Puts files of new cases through real Spark and through sluice, and prints where the two differ.

usage: compare.py FILE...      with the full pyspark, and python/ on PYTHONPATH. hard.py describes the files.
"""

import collections
import sys
from pathlib import Path

import hard
import record
from sluice.pyspark import SparkSession


def main(files):
    cases = hard.cases(files)
    with record.real_spark() as spark:
        names = hard.prepare(spark)
        answers = [hard.answer(case, names) for case in cases]
    tally = collections.Counter()
    with SparkSession.builder.create() as spark:
        names = hard.prepare(spark)
        for case, want in zip(cases, answers, strict=True):
            verdict, got = hard.verdict(case, names, want)
            tally[verdict] += 1
            if verdict != "answered":
                print(f"{verdict}: {case}\n  Spark:  {want}\n  sluice: {got}")
    print(f"{len(cases)} cases:", ", ".join(f"{tally[v]} {v}" for v in ("answered", "refused", "different")))
    return 1 if tally["different"] else 0


if __name__ == "__main__":
    sys.exit(main(list(map(Path, sys.argv[1:]))))
