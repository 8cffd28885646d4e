"""Asks real Spark for the answers that the tests lack, and forgets those that they no longer need.

usage: record.py [NUMBER_OF_CHAINS]      with the full pyspark, and python/ on PYTHONPATH
"""

import functools
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cases
import chains
import hard
import py4j.java_gateway
import py4j.protocol
from cases import CHAINS, RAISES, RECORDED, load, save
from pyspark.sql import SparkSession

THREADS = 4
# None of these changes an answer. Together they make a query over a few rows several times cheaper.
FRUGAL = {
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
    "spark.buffer.pageSize": "64k",
    "spark.shuffle.compress": "false",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.ui.explainMode": "simple",
}
_EDGE_ROWS = []  # as the JVM has them


@functools.cache
def _catalyst(spark, name):
    return getattr(spark._jvm, f"org.apache.spark.sql.catalyst.{name}")


def _raising(spark, expression):
    """Finds the rows on which an expression raises, by evaluating it in place. A query each is slow."""
    plan = spark.sql(f"SELECT {expression} FROM edge")._jdf.queryExecution().analyzed()
    plan = _catalyst(spark, "optimizer.ReplaceExpressions").apply(plan)
    plan = _catalyst(spark, "optimizer.RewriteWithExpression").apply(plan)
    raising = set()
    if plan.child().output().size() != _EDGE_ROWS[0].numFields():  # it has a generator, or a shared part
        return raising
    projection = _catalyst(spark, "expressions.InterpretedMutableProjection")(
        plan.projectList(), plan.child().output()
    )
    projection.initialize(0)
    for i, row in enumerate(_EDGE_ROWS):
        try:
            projection.apply(row)
        except py4j.protocol.Py4JJavaError:
            raising.add(i)
    return raising


def _rows(spark, expression, by_row, ids):
    try:
        return cases.rows(spark, expression, by_row, ids)
    except Exception:  # some come as Java's own, or as Python's for a year that it lacks
        if len(ids) == 1:
            return [RAISES]
        # Spark's builder of maps keeps what it had when it raised, so each row needs a query.
        if (
            len(ids) == cases.ROWS
            and "map" not in expression
            and "mp" not in expression
            and (raising := _raising(spark, expression))
        ):
            fine = [i for i in ids if i not in raising]
            found = dict(zip(fine, _rows(spark, expression, by_row, fine) if fine else [], strict=True))
            return [found.get(i, RAISES) for i in ids]
        size = 4 if len(ids) > 4 else 1
        return [
            row
            for i in range(0, len(ids), size)
            for row in _rows(spark, expression, by_row, ids[i : i + size])
        ]


def _answer(spark, expression, by_row):
    try:
        views = ["edge"] if "SELECT" in expression else ["edge", "solid"]
        schemas = [cases.signature(spark.sql(f"SELECT {expression} FROM {view}")) for view in views]
    except py4j.protocol.Py4JJavaError:
        return RAISES
    return {"schemas": schemas, "rows": _rows(spark, expression, by_row, cases.all_ids(expression, by_row))}


def _evaluated(spark, frame):
    """Spark would otherwise work out every cell of VALUES again for each query."""
    plan = frame._jdf.queryExecution().optimizedPlan()
    _EDGE_ROWS[:] = [plan.data().apply(i) for i in range(cases.ROWS)]
    return type(frame)(
        spark._jvm.org.apache.spark.sql.classic.Dataset.ofRows(spark._jsparkSession, plan), spark
    )


def record_functions(spark):
    _evaluated(spark, cases.prepare(spark)).createOrReplaceTempView("edge")
    py4j.java_gateway.get_return_value = py4j.protocol.get_return_value  # PySpark's errors are slow to build
    known, wanted = load(RECORDED), cases.cases()
    answers = {text: known[text] for text in wanted if text in known}
    missing = sorted((text for text in wanted if text not in known), key=lambda text: not wanted[text])
    with ThreadPoolExecutor(THREADS) as pool:
        for text, answer in zip(
            missing, pool.map(lambda text: _answer(spark, text, wanted[text]), missing), strict=True
        ):
            answers[text] = answer
            if len(answers) % 25 == 0:
                save(RECORDED, answers)
    save(RECORDED, answers)


def record_hard_cases(spark):
    known, names = load(hard.RECORDED), hard.prepare(spark)
    save(hard.RECORDED, {c: known[c] if c in known else hard.answer(c, names) for c in hard.cases()})


def record_scripts():
    for script in Path(__file__).with_name("scripts").glob("*.py"):
        if script.stem != "suite" and not (output := script.with_suffix(".txt")).exists():
            with tempfile.TemporaryDirectory() as folder:
                output.write_bytes(subprocess.check_output([sys.executable, script, folder], cwd=folder))


def record_chains(spark, count):
    frames = chains.inputs(spark)
    with CHAINS.open("a", buffering=1) as file:
        for seed in range(len(CHAINS.read_text().split()), count):
            print(chains.digest(chains.outcome(seed, *frames)), file=file)


def real_spark():
    os.environ.update(TZ="UTC", SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    time.tzset()
    return SparkSession.builder.master("local[1]").config(map=FRUGAL).getOrCreate()


if __name__ == "__main__":
    session = real_spark()
    record_scripts()
    record_hard_cases(session)
    record_functions(session)
    record_chains(session, int(sys.argv[1]) if sys.argv[1:] else 0)
