"""Queries on JSON Lines with no schema given: beside DuckDB and Polars, and with pushdown on and off."""

from collections.abc import Iterator
from functools import partial

from bench.csv_files import beside_peers
from bench.json_shapes import HARD
from bench.timing import Setup, Table, race, ratio, seconds
from bench.workloads import JSON

SETTING = "spark.sql.json.filterPushdown.enabled"


def run(setup: Setup) -> Iterator[Table]:
    yield beside_peers(setup, "JSON queries", JSON)
    table = Table("Filters in the JSON parser", ["Workload", "Pushdown off", "Pushdown on", "Speed-up"])
    for name, workload in JSON.items():
        if "WHERE" in workload.sql:
            contenders = {
                enabled: partial(workload.on_sluice, setup, "--conf", f"{SETTING}={enabled}")
                for enabled in ("false", "true")
            }
            times = race(contenders, setup.rounds)
            table.rows.append([name, *map(seconds, times.values()), ratio(times["false"], times["true"])])
    yield table


def shapes(setup: Setup) -> Iterator[Table]:
    table = beside_peers(setup, "JSON in hard shapes", HARD)
    table.chart.clear()
    yield table
