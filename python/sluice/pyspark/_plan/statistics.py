"""describe, summary and DataFrame.stat. Each takes Spark Connect's message."""

from dataclasses import replace
from typing import Any

from pyspark.sql import types as t

from sluice.pyspark import _tree as tree
from sluice.pyspark._casts import cast
from sluice.pyspark._errors import refusal
from sluice.pyspark._functions.table import call, result
from sluice.pyspark._plan import pivots, projection
from sluice.pyspark._plan.frame import Column, Frame
from sluice.pyspark._plan.grouping import GroupScope
from sluice.pyspark._plan.reshaping import listed, without_nan
from sluice.pyspark._plan.scope import Context
from sluice.pyspark._sql.tokens import parse_name
from sluice.pyspark._types import DOUBLE, LONG, STRING
from sluice.pyspark._values import Value, literal

_STATISTICS = {"count": "count", "mean": "avg", "stddev": "stddev", "min": "min", "max": "max"}


def describe(context: Context, frame: Frame, m: Any) -> Frame:
    return _summarize(context, frame, listed(frame, m.cols), list(_STATISTICS))


def summary(context: Context, frame: Frame, m: Any) -> Frame:
    wanted = list(m.statistics) or ["count", "mean", "stddev", "min", "25%", "50%", "75%", "max"]
    return _summarize(context, frame, frame.columns, wanted)


def _summarize(context: Context, frame: Frame, columns: list[Column], wanted: list[str]) -> Frame:
    columns = [c for c in columns if isinstance(c.value.type, t.NumericType | t.StringType)]
    scope = GroupScope(context, frame, [])

    def measure(name: str, value: Value) -> Value:
        number = cast(value, DOUBLE, tolerant=True) if value.type == STRING else value
        if name.endswith("%"):
            node = tree.Call("percentile_approx", [number, literal(float(name[:-1]) / 100, DOUBLE)])
        elif name in _STATISTICS:
            node = tree.Call(_STATISTICS[name], [number if name in ("mean", "stddev") else value])
        else:
            raise refusal(f"the statistic {name}")
        found = scope.value(node)
        if name.endswith("%") and isinstance(found.type, t.DecimalType):  # it has a double's digits
            digits = r"regexp_replace(CAST(@0 AS VARCHAR), '(\d{8})\.0$', '\1')"
            found = result(digits, STRING, cast(found, DOUBLE))
        return replace(cast(found, STRING), nullable=True)

    rows = [
        [replace(literal(name), nullable=True), *(measure(name, c.value) for c in columns)] for name in wanted
    ]
    made = pivots.unrolled(scope, rows, ["summary", *(column.name for column in columns)])
    return scope.finish().showing(made)


def correlation(context: Context, frame: Frame, m: Any) -> Frame:
    return _of_two(context, frame, m, "corr")


def covariance(context: Context, frame: Frame, m: Any) -> Frame:
    return _of_two(context, frame, m, "covar_samp")


def _of_two(context: Context, frame: Frame, m: Any, name: str) -> Frame:
    """Unlike the functions of these names, the methods take a null for 0."""
    pair = listed(frame, [m.col1, m.col2])
    args: list[tree.Node] = [call("coalesce", cast(c.value, DOUBLE), literal(0)) for c in pair]
    none = literal(float("nan") if name == "corr" else 0.0, DOUBLE)
    return projection.project(context, frame, [tree.Call("coalesce", [tree.Call(name, args), none])])


def quantiles(context: Context, frame: Frame, m: Any) -> Frame:
    shares = call("array", *(literal(share, DOUBLE) for share in m.probabilities))
    accuracy = literal(int(1 / m.relative_error) if m.relative_error else 2**62, LONG)

    def of(column: Column) -> tree.Node:
        found = tree.Call("percentile_approx", [without_nan(cast(column.value, DOUBLE)), shares, accuracy])
        return tree.Call("coalesce", [found, call("array")])

    return projection.project(context, frame, [tree.Call("array", list(map(of, listed(frame, m.cols))))])


def crosstab(context: Context, frame: Frame, m: Any) -> Frame:
    rows, columns = (
        tree.Call("coalesce", [tree.Cast(tree.Name(parse_name(name)), STRING), literal("null")])
        for name in (m.col1, m.col2)
    )
    scope = GroupScope(context, frame, [rows])
    values = context.host.distinct_values(projection.project(context, frame, [columns]))
    cells = pivots.cells(scope, scope.rows.value(columns), values, [tree.Call("count", [literal(1)])])
    first = Column(f"{m.col1}_{m.col2}", replace(scope.value(rows), nullable=True))
    counts = [Column(c.name.replace("`", ""), call("coalesce", c.value, literal(0))) for c in cells]
    return scope.finish().showing([first, *counts])
