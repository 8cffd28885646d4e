"""The items of a select, as columns."""

from dataclasses import replace

from pyspark.sql import types as t

from sluice.pyspark import _tree as tree
from sluice.pyspark import _types as types
from sluice.pyspark._errors import invalid, refusal
from sluice.pyspark._functions.arrays import array_type
from sluice.pyspark._plan import names
from sluice.pyspark._plan.frame import Column, Frame, fresh
from sluice.pyspark._plan.grouping import GroupScope, aggregates
from sluice.pyspark._plan.scope import Context, Scope, role, walk
from sluice.pyspark._values import Value, field, fill, may_fail


def scope_for(context: Context, frame: Frame, items: list[tree.Node]) -> Scope:
    return GroupScope(context, frame, []) if any(map(aggregates, items)) else Scope(context, frame)


def project(context: Context, frame: Frame, items: list[tree.Node]) -> Frame:
    scope = scope_for(context, frame, items)
    made = columns(scope, items)
    return scope.finish().showing(made)


def checked(context: Context, frame: Frame) -> Frame:
    """Over rows that are written in the query, Spark works out even a column that is never used."""
    risky = [column.value.sql for column in frame.columns if may_fail(column.value.sql)]
    if not (frame.inline and risky) or context.outer is not None or any("(SELECT" in sql for sql in risky):
        return frame
    comment = context.host.check(f"SELECT max(hash({', '.join(risky)})) FROM {frame.source}")
    return replace(frame, source=comment + frame.source)


def columns(scope: Scope, items: list[tree.Node]) -> list[Column]:
    scope.allows_windows = True
    made: list[Column] = []
    for item in items:
        inner, given = (item.child, item.names) if isinstance(item, tree.Alias) else (item, [])
        while isinstance(inner, tree.Alias):
            inner = inner.child
        if isinstance(item, tree.Star):
            made += scope.star(item)
        elif isinstance(inner, tree.Call) and role(inner) == "generator":
            if any(isinstance(node, tree.Over) for other in items for node in walk(other)):
                raise refusal(f"{inner.name} beside a window function in one select")
            made += generate(scope, inner, given)
        else:
            made.append(column(scope, item))
            scope.aliases += made[-1:] if given else []
    return made


def column(scope: Scope, item: tree.Node) -> Column:
    value = scope.value(item)
    if isinstance(item, tree.Alias):
        return Column(item.names[0], value, metadata=_metadata(scope, item))
    if isinstance(item, tree.Name):
        found = names.find(scope.frame, item, False)
        if found and not found[1]:
            return replace(found[0], name=item.parts[-1], value=value)
        return Column(value.alias or value.name, value)
    inner: tree.Node = item
    while isinstance(inner, tree.Cast) and (inner is item or not inner.in_sql):
        inner = inner.child
    if inner is not item and isinstance(inner, tree.Name | tree.Alias):
        named = column(scope, inner)
        if isinstance(inner, tree.Alias) or named.value.name.lower() == named.name.lower():  # not a field
            return Column(named.name, value)
    return Column(value.name, value)


def _metadata(scope: Scope, item: tree.Alias) -> dict[str, object]:
    if item.metadata is not None:
        return item.metadata
    found = names.find(scope.frame, item.child, False) if isinstance(item.child, tree.Name) else None
    return found[0].metadata if found and not found[1] else {}


def generate(scope: Scope, node: tree.Call, given: list[str]) -> list[Column]:
    scope.materialize()
    rows = scope.function(node)(scope.arguments(node))
    kind, outer = array_type(rows), node.name.endswith("_outer")
    items = (
        fill(f"CASE WHEN len(@0) > 0 THEN @0 ELSE CAST([NULL] AS {types.engine_type(kind)}) END", rows)
        if outer
        else rows.sql
    )
    items, row, place = items if items.isidentifier() else scope.compute(items), fresh(), fresh()
    numbered = f", generate_subscripts({items}, 1) AS {place}" if scope.order else ""
    scope.steps.append(lambda source: f"(SELECT *, unnest({items}) AS {row}{numbered} FROM {source})")
    if scope.order:  # rows that tie must not be shuffled together
        number = fresh()
        scope.steps.insert(-1, {number: "row_number() OVER ()"})
        scope.order = [*scope.order, number, place]
    nullable = outer or kind.containsNull
    if rows.alias:
        made = [Column(rows.alias, Value(row, kind.elementType, nullable))]
    else:
        assert isinstance(kind.elementType, t.StructType)
        made = [
            Column(f.name, Value(field(row, f.name), f.dataType, nullable or f.nullable))
            for f in kind.elementType
        ]
    if given and len(given) != len(made):
        raise invalid(
            "UDTF_ALIAS_NUMBER_MISMATCH", f"{node.name} gives {len(made)} columns, not {len(given)}."
        )
    return [replace(c, name=name) for c, name in zip(made, given, strict=True)] if given else made
