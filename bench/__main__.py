"""Runs the benchmark's parts, and prints their results as Markdown."""

import argparse
import importlib
import importlib.metadata
import os
import platform
import re
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from bench import chart
from bench.timing import Setup, Table, cores, output_of

PARTS = {
    "csv": "bench.csv_files:queries",
    "json": "bench.json_files:run",
    "json-shapes": "bench.json_files:shapes",
    "unfavourable": "bench.csv_files:unfavourable",
    "gzip": "bench.csv_files:compressed",
    "output": "bench.csv_files:output",
    "startup": "bench.overheads:startup",
    "planning": "bench.overheads:planning",
    "threads": "bench.overheads:threads",
    "merge": "bench.changes:merge",
    "flows": "bench.flows:run",
    "buckets": "bench.buckets:run",
    "pushdown": "bench.csv_files:pushdown",
    "script": "bench.pyspark_script:run",
    "python": "bench.python_sources:run",
    "spark": "bench.spark_connector:run",
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help=f"default: all of {', '.join(PARTS)}; the last four need Java"
    )
    parser.add_argument("--bin", type=Path, default=Path("bin"), help="the folder of the programs to time")
    parser.add_argument(
        "--data", type=Path, default=Path("build/bench"), help="where generated files are kept"
    )
    parser.add_argument("--rounds", type=int, default=3, help="timed runs of each contender, after a warm-up")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of rows")
    parser.add_argument("--chart", type=Path, default=Path("build/bench.svg"), help="where the chart goes")
    args = parser.parse_args()
    if unknown := [part for part in args.parts if part not in PARTS]:
        parser.error(f"no part named {unknown[0]}: choose from {', '.join(PARTS)}")
    if args.rounds < 1 or args.scale <= 0:
        parser.error("--rounds and --scale must be above 0")

    programs = args.bin.resolve()
    setup = Setup(
        sluice=programs / "sluice",
        portable=programs / "sluice-portable",
        bare=programs / "bare-engine",
        inflate=programs / "inflate",
        data=args.data.resolve(),
        rounds=args.rounds,
        scale=args.scale,
    )
    os.environ.update(TZ="UTC", SLUICE_PYTHON=sys.executable, PYSPARK_PYTHON=sys.executable)
    time.tzset()
    print(conditions(setup).markdown(), flush=True)

    failed = []
    charted: dict[str, dict[str, float]] = {}
    for part in args.parts or PARTS:
        start = time.monotonic()
        try:
            # In a process of its own, a part gets a JVM of its own, and leaves no threads behind.
            with ProcessPoolExecutor(1, get_context("fork")) as process:
                for table in process.submit(run_part, part, setup).result():
                    charted |= table.chart
        except Exception:
            traceback.print_exc()
            failed.append(part)
        print(f"({part} took {time.monotonic() - start:.0f} s)", file=sys.stderr)

    if charted:
        args.chart.parent.mkdir(parents=True, exist_ok=True)
        args.chart.write_text(chart.draw(charted, f"Time for a query on {cores()} cores (shorter is better)"))
        print(f"(the chart is {args.chart})", file=sys.stderr)
    if failed:
        print(f"failed: {', '.join(failed)}", file=sys.stderr)
    return int(bool(failed))


def run_part(part: str, setup: Setup) -> list[Table]:
    module, function = PARTS[part].split(":")
    tables = []
    for table in getattr(importlib.import_module(module), function)(setup):
        print(table.markdown(), flush=True)
        tables.append(table)
    return tables


def conditions(setup: Setup) -> Table:
    versions = [
        f"sluice {output_of([setup.sluice, '--version']).decode().split()[-1]}",
        output_of(["go", "env", "GOVERSION"]).decode().strip(),
        f"Python {platform.python_version()}",
    ]
    versions += [f"{name} {importlib.metadata.version(name)}" for name in ("duckdb", "polars", "pyspark")]
    if sail := os.environ.get("SLUICE_SAIL_PYTHON"):
        ask = "import importlib.metadata as m; print('pysail', m.version('pysail'), end='')"
        versions.append(output_of([sail, "-c", ask]).decode())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return Table(
        "Conditions",
        ["Condition", "Value"],
        [
            ["Hardware", f"{processor()}, {cores()} cores, {memory:.0f} GiB, {platform.system()}"],
            ["Versions", ", ".join(versions)],
            ["Method", f"median of up to {setup.rounds} interleaved runs after a warm-up; answers compared"],
            ["Scale", f"{setup.scale:g}"],
        ],
    )


def processor() -> str:
    if sys.platform == "darwin":
        return output_of(["sysctl", "-n", "machdep.cpu.brand_string"]).decode().strip()
    info = Path("/proc/cpuinfo").read_text()
    model = re.search(r"^model name\s*: (.*)", info, re.MULTILINE)
    vectors = " with AVX-512" if " avx512_vbmi2" in info else " with AVX2" if " avx2" in info else ""
    return (model[1] if model else platform.machine()) + vectors


if __name__ == "__main__":
    sys.exit(main())
