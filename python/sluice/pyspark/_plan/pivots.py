"""Rows into columns, and columns into rows."""

from dataclasses import replace

from pyspark.sql import types as t

from sluice.pyspark import _tree as tree
from sluice.pyspark import _types as types
from sluice.pyspark._casts import cast, unify
from sluice.pyspark._errors import invalid, refusal
from sluice.pyspark._functions.arrays import array
from sluice.pyspark._functions.maps import make_struct
from sluice.pyspark._functions.table import call
from sluice.pyspark._plan import projection
from sluice.pyspark._plan.frame import Column, Frame
from sluice.pyspark._plan.grouping import GroupScope
from sluice.pyspark._plan.scope import Scope
from sluice.pyspark._values import Value, literal


def heading(value: Value) -> str:
    if value.alias or value.constant is None:
        return value.alias or "null"
    return value.name.removeprefix("DATE ").strip("'") if value.type == types.DATE else value.name


def cells(scope: GroupScope, key: Value, values: list[Value], items: list[tree.Node]) -> list[Column]:
    """Returns each item over the rows that have each value."""
    made = []
    for value in values:
        if value.name == "NaN" and value.type != types.STRING:
            raise refusal("a pivot on NaN, whose rows Spark may lose")
        scope.only = call("<=>", key, cast(value, key.type)).sql
        results = [projection.column(scope, item) for item in items]
        # Where every result is a number or a boolean, a cell with no rows is null, even for a count.
        plain = all(isinstance(c.value.type, t.NumericType | t.BooleanType) for c in results)
        rows = scope.keep(f"count(*) FILTER (WHERE {scope.only})")
        for cell in results:
            guarded = Value(f"(CASE WHEN {rows} > 0 THEN {cell.value} END)", cell.value.type)
            name = heading(value) + f"_{cell.name}" * (len(results) > 1)
            made.append(Column(name, guarded if plain else cell.value))
    return made


def unrolled(scope: Scope, rows: list[list[Value]], headings: list[str]) -> list[Column]:
    columns = [unify(*cells, text=False) for cells in zip(*rows, strict=True)]
    fields = [f"f{i}" for i in range(len(columns))]
    structs = [make_struct(fields, list(row)) for row in zip(*columns, strict=True)]
    return projection.generate(scope, tree.Call("inline", [array(*structs)]), headings)


def unpivot(scope: Scope, kept: list[Column], values: list[Column], headings: list[str]) -> Frame:
    if not values:
        raise invalid("UNPIVOT_REQUIRES_VALUE_COLUMNS", "At least one column must be unpivoted.")
    made = unrolled(scope, [[literal(c.name), c.value] for c in values], headings)
    return replace(scope.finish(), columns=kept + made, dropped=[])
