"""Queries on files, beside DuckDB, Polars and Spark; and writing CSV."""

import os
import tempfile
import time
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import duckdb

from bench.files import FILES, quote
from bench.timing import Contender, Rows, Setup, Table, output_of, race, ratio, seconds, spark_session
from bench.workloads import COMPRESSED, MAIN, UNFAVOURABLE, Workload


def queries(setup: Setup) -> Iterator[Table]:
    yield beside_peers(setup, "CSV queries", MAIN)


def unfavourable(setup: Setup) -> Iterator[Table]:
    yield beside_peers(setup, "Where sluice has no edge", UNFAVOURABLE)


def beside_peers(setup: Setup, title: str, workloads: Mapping[str, Workload]) -> Table:
    table = Table(
        title,
        ["Workload", "File", "sluice", "DuckDB", "Polars", "Speed-up", "Portable", "Portable over DuckDB"],
        note="sluice is timed as a whole process, its peers by the query alone. The speed-up is over the "
        "faster peer. Portable is the build without vector instructions.",
    )
    for name, workload in workloads.items():
        contenders = {
            "sluice": partial(workload.on_sluice, setup),
            "DuckDB": partial(workload.on_duckdb, setup),
            "Polars": partial(workload.on_polars, setup),
            "portable": partial(workload.on_sluice, setup, binary=setup.portable),
        }
        times = race(contenders, setup.rounds)
        portable = times.pop("portable")
        speed_up = ratio(min(times["DuckDB"], times["Polars"]), times["sluice"])
        row = [name, workload.file.megabytes(setup), *map(seconds, times.values()), speed_up]
        table.rows.append([*row, seconds(portable), ratio(times["DuckDB"], portable)])
        table.chart[name] = times
    return table


def pushdown(setup: Setup) -> Iterator[Table]:
    """SPARK-30323's experiment: an integer key and 100 timestamps, with one row in 1,000 kept."""
    spark = spark_session()
    setting = "spark.sql.csv.filterPushdown.enabled"

    def on_spark(workload: Workload, enabled: str) -> Rows:
        spark.conf.set(setting, enabled)
        return workload.on_spark(setup, spark)

    table = Table(
        "Filters in the parser (SPARK-30323)",
        ["Case", "Rows", "sluice", "Spark", "Speed-up"],
        note="Spark is warm; sluice is a whole process.",
    )
    original = FILES["wide-original"]
    for case, file, name, enabled in [
        ("no filter", original, "wide-full", "true"),
        ("pushdown off", original, "wide-selective", "false"),
        ("pushdown on", original, "wide-selective", "true"),
        ("pushdown on", FILES["wide"], "wide-selective", "true"),
    ]:
        workload = Workload(file, MAIN[name].sql)
        contenders: dict[str, Contender] = {
            "sluice": partial(workload.on_sluice, setup, "--conf", f"{setting}={enabled}"),
            "Spark": partial(on_spark, workload, enabled),
            "pause": partial(time.sleep, 1),  # the JVM goes on compiling and collecting after a query
        }
        times = race(contenders, setup.rounds)
        del times["pause"]
        rows = f"{setup.scaled(file.rows):,}"
        table.rows.append([case, rows, *map(seconds, times.values()), ratio(times["Spark"], times["sluice"])])
    yield table


def compressed(setup: Setup) -> Iterator[Table]:
    table = Table(
        "Compressed files",
        ["Workload", "File", "Unpacking alone", "sluice", "DuckDB", "Polars", "Speed-up"],
        note="Unpacking alone is a Go program that discards the output of sluice's own decompressor.",
    )
    for name, workload in COMPRESSED.items():
        contenders: dict[str, Contender] = {
            "unpacking": partial(_unpack, setup, workload.file.path(setup)),
            "sluice": partial(workload.on_sluice, setup),
            "DuckDB": partial(workload.on_duckdb, setup),
            "Polars": partial(workload.on_polars, setup),
        }
        times = race(contenders, setup.rounds)
        speed_up = ratio(min(times["DuckDB"], times["Polars"]), times["sluice"])
        table.rows.append([name, workload.file.megabytes(setup), *map(seconds, times.values()), speed_up])
    yield table


def _unpack(setup: Setup, path: Path) -> None:
    output_of([setup.inflate, path])


def output(setup: Setup) -> Iterator[Table]:
    table = Table(
        "Writing CSV",
        ["From", "sluice -o", "DuckDB's COPY", "Speed-up"],
        note="Both times include getting the file onto the disk.",
    )
    for name, workload in {
        "Parquet": Workload(FILES["parquet"], "SELECT * FROM t", typed=False),
        "CSV": Workload(FILES["medium"], "SELECT * FROM t"),
    }.items():
        with tempfile.TemporaryDirectory(dir=workload.file.path(setup).parent) as folder:
            ours, theirs = Path(folder) / "sluice.csv", Path(folder) / "duckdb.csv"
            times = race(
                {
                    "sluice": partial(workload.on_sluice, setup, "--format", "csv", "-o", str(ours)),
                    "DuckDB": partial(_copy, workload.duckdb_query(setup), theirs),
                },
                setup.rounds,
            )
            if _digest(ours) != _digest(theirs):
                raise RuntimeError(f"sluice and DuckDB wrote different rows from {name}")
        table.rows.append([name, *map(seconds, times.values()), ratio(times["DuckDB"], times["sluice"])])
    yield table


def _copy(query: str, target: Path) -> None:
    duckdb.sql(f"COPY ({query}) TO {quote(target)}")
    with target.open("ab") as file:
        os.fsync(file.fileno())


def _digest(path: Path) -> Rows:
    return list(duckdb.sql(f"SELECT count(*), sum(hash(t)) FROM {quote(path)} t").fetchall())
