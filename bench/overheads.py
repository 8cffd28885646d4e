"""What doesn't shrink with more cores: starting up, and the serial share of a scan."""

import os
import resource
import statistics
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench.files import FILES, quote
from bench.timing import Rows, Setup, Table, cores, output_of, race, ratio, seconds
from bench.workloads import MAIN, Workload

# These runs are short, so they can afford more rounds, and need them.
MORE_ROUNDS = 5


def startup(setup: Setup) -> Iterator[Table]:
    first_rows = Workload(FILES["wide"], "SELECT * FROM t LIMIT 10")

    def bare() -> Rows:
        return [[int(output_of([setup.bare]))]]

    def limit() -> None:
        first_rows.on_sluice(setup)

    times = race(
        {
            "The bare engine, `SELECT 1`": bare,
            "sluice, `SELECT 1`": partial(setup.sql, "SELECT 1"),
            f"sluice, `LIMIT 10` on {first_rows.file.megabytes(setup)} with a column list": limit,
        },
        setup.rounds * MORE_ROUNDS,
    )
    floor = next(iter(times.values()))
    yield Table(
        "Start-up",
        ["Process", "Time", "Over the bare engine"],
        [[name, seconds(time), ratio(time, floor)] for name, time in times.items()],
    )


def threads(setup: Setup) -> Iterator[Table]:
    n = cores()
    if n == 1 or not hasattr(os, "sched_setaffinity"):
        raise RuntimeError("thread scaling needs Linux, and two cores or more")
    table = Table(
        "Threads",
        ["Workload", "1 thread", f"{n} threads", "Speed-up", f"{n} processes", "Serial share"],
        note="Start-up is subtracted: the time of the same query on a thousandth of the rows. One thread is "
        f"held to one core. {n} processes is the gain from running that on every core at once, which is "
        "what the machine allows. The serial share is the part of the CPU time that other cores sat out.",
    )
    for name in ["wide-selective", "wide-full", "orders-selective", "orders-group", "orders-untyped"]:
        workload = MAIN[name]
        scripts = (
            workload.sluice_script(setup),
            workload.sluice_script(replace(setup, scale=setup.scale / 1000)),
        )
        every = sorted(os.sched_getaffinity(0))
        layouts = {"one": [every[:1]], "threads": [every], "processes": [[core] for core in every]}
        runs: dict[str, list[tuple[float, float]]] = {layout: [] for layout in layouts}
        for _ in range(1 + setup.rounds * MORE_ROUNDS):
            for layout, processes in layouts.items():
                whole, start = (_time(setup, script, processes) for script in scripts)
                runs[layout].append((whole[0] - start[0], whole[1] - start[1]))
        one, many, apart = (statistics.median(wall for wall, _ in runs[layout][1:]) for layout in layouts)
        if min(one, many, apart) <= 0:
            table.rows.append([name, "too short to time", "", "", "", ""])
            continue
        serial = statistics.median((n * wall - cpu) / (n - 1) / cpu for wall, cpu in runs["threads"][1:])
        gains = [ratio(one, many), ratio(n * one, apart)]
        table.rows.append([name, seconds(one), seconds(many), *gains, f"{serial:.0%}"])
    yield table


def _time(setup: Setup, script: str, processes: list[list[int]]) -> tuple[float, float]:
    """Wall and CPU seconds for processes that run at once, each with a thread for each of its cores."""

    def run(own: list[int]) -> None:
        os.sched_setaffinity(0, own)  # of this thread, and so of its child
        setup.sql(script, "--conf", f"sluice.threads={len(own)}")

    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    used, start = cpu(), time.perf_counter()
    with ThreadPoolExecutor(len(processes)) as pool:
        list(pool.map(run, processes))
    return time.perf_counter() - start, cpu() - used


def planning(setup: Setup) -> Iterator[Table]:
    """What join keys, top-N and aggregates cost a query that gains nothing from them."""
    repeats = 100
    kinds = ("joinKeys", "subqueries", "topN", "aggregates", "nestedFields")
    table = Table("Planning", ["Query", "With those off", "More with them on"])
    with tempfile.TemporaryDirectory() as folder:
        narrow, wide = quote(Path(folder, "narrow.csv")), quote(Path(folder, "wide.csv"))
        more = ", ".join(f"range AS c{n}" for n in range(99))
        setup.sql(
            f"""COPY (SELECT range AS id, range % 7 AS team FROM range(100)) TO {narrow};
                COPY (SELECT range AS id, {more} FROM range(100)) TO {wide}"""
        )
        join = f"SELECT count(*) FROM {narrow} a JOIN {narrow} b USING (id)"
        for name, query in {
            "A filter": f"FROM {narrow} WHERE id = 5",
            "A GROUP BY with a top-N": f"SELECT team, count(*) FROM {narrow} GROUP BY 1 ORDER BY 1 LIMIT 3",
            "A join of two tables": join,
            "A join of three": f"{join} JOIN {narrow} c ON c.id = a.id",
            "A join of two with 100 columns each": f"SELECT count(*) FROM {wide} a JOIN {wide} b USING (id)",
            "That join, giving all the columns": f"FROM {wide} a JOIN {wide} b USING (id)",
        }.items():
            scripts = {
                on: "".join(f"SET sluice.pushdown.{kind} = {on};" for kind in kinds) + f"{query};" * repeats
                for on in ("false", "true")
            }
            times = race({on: partial(setup.sql, script) for on, script in scripts.items()}, setup.rounds)
            each = [times["false"], times["true"] - times["false"]]
            table.rows.append([name, *(f"{1000 * time / repeats:.1f} ms" for time in each)])
    yield table
