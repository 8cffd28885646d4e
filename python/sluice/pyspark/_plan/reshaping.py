"""The steps of the DataFrame API that change or group columns. Each takes Spark Connect's message."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

from pyspark.sql import types as t

from sluice.pyspark import _tree as tree
from sluice.pyspark import _types as types
from sluice.pyspark._casts import cast
from sluice.pyspark._errors import invalid, refusal
from sluice.pyspark._functions.maps import make_struct, part
from sluice.pyspark._functions.table import call
from sluice.pyspark._plan import messages, names, pivots, projection
from sluice.pyspark._plan.frame import Column, Frame, fresh
from sluice.pyspark._plan.grouping import GroupScope
from sluice.pyspark._plan.scope import Context, Scope
from sluice.pyspark._sql.tokens import parse_name
from sluice.pyspark._types import DOUBLE, FLOAT
from sluice.pyspark._values import Value, field, literal, may_raise, unless_null


def with_columns(context: Context, frame: Frame, m: Any) -> Frame:
    aliases = [messages.alias(alias) for alias in m.aliases]
    new = {alias.names[0].lower(): replace(alias, metadata=alias.metadata or {}) for alias in aliases}
    if len(new) < len(aliases):
        raise invalid("COLUMN_ALREADY_EXISTS", "withColumns has a name twice.")
    scope = projection.scope_for(context, frame, list(new.values()))
    made = dict(zip(new, projection.columns(scope, list(new.values())), strict=True))
    if isinstance(scope, GroupScope) and any(column.name.lower() not in new for column in frame.columns):
        raise invalid("MISSING_GROUP_BY", "withColumn can't aggregate: use agg, or a window.")
    under = scope.finish()
    old = frame.columns if isinstance(scope, GroupScope) else under.columns
    kept = [made.get(column.name.lower(), column) for column in old]
    present = {column.name.lower() for column in old}
    return under.showing(kept + [column for name, column in made.items() if name not in present])


def with_columns_renamed(context: Context, frame: Frame, m: Any) -> Frame:
    columns = frame.columns
    for change in m.renames:
        old = change.col_name.lower()
        columns = [
            Column(change.new_col_name, c.value, metadata=c.metadata) if c.name.lower() == old else c
            for c in columns
        ]
    return frame.showing(columns)


def drop(context: Context, frame: Frame, m: Any) -> Frame:
    named = {name.lower() for name in m.column_names}
    nodes = [node for node in messages.expressions(m.columns) if isinstance(node, tree.Name)]
    found = [names.find(frame, node, False) for node in nodes]
    ids = {match[0].id for match in found if match and not match[1]}
    return frame.showing([c for c in frame.columns if c.name.lower() not in named and c.id not in ids])


def listed(frame: Frame, given: list[str]) -> list[Column]:
    """Returns the columns or the fields with some names, and for none every column."""
    nodes = [tree.Name(parse_name(name)) for name in given or [column.name for column in frame.columns]]
    columns = []
    for node in nodes:
        if not (found := names.find(frame, node, False)):
            raise names.unresolved(frame, node)
        columns.append(Column(node.parts[-1], reduce(part, map(literal, found[1]), found[0].value)))
    return columns


def _chosen(frame: Frame, given: list[str]) -> list[Column]:
    found = [names.among(frame.columns, parse_name(name)) for name in given]
    for name, match in zip(given, found, strict=True):
        if not match:
            raise names.unresolved(frame, tree.Name(parse_name(name)))
        if match[1]:
            raise refusal(f"changing the nested field {name}")
    return [match[0] for match in found if match] or frame.columns


def _suits(kind: t.DataType, value: Value) -> bool:
    return isinstance(kind, t.NumericType) if isinstance(value.type, t.NumericType) else kind == value.type


def _changing(context: Context, frame: Frame, changes: dict[str, Callable[[Value], Value]]) -> Frame:
    scope = Scope(context, frame)
    made = [
        Column(c.name, changes[c.id](scope.reference(c))) if c.id in changes else c for c in frame.columns
    ]
    return scope.finish().showing(made)


def without_nan(value: Value) -> Value:
    return call("nanvl", value, literal(None, value.type)) if value.type in (FLOAT, DOUBLE) else value


def fill_na(context: Context, frame: Frame, m: Any) -> Frame:
    values, columns = [messages.constant(value) for value in m.values], _chosen(frame, m.cols)
    pairs = (
        list(zip(columns, values, strict=True))
        if len(values) > 1
        else [(c, values[0]) for c in columns if _suits(c.value.type, values[0])]
    )

    def filling(new: Value) -> Callable[[Value], Value]:
        def fill(old: Value) -> Value:
            # Outside Spark Connect, one number for many columns is sent as a double.
            nullable = len(values) == 1 and types.cast_adds_nulls(DOUBLE, old.type) and new.type in types.BITS
            filler = cast(new, old.type)
            return call("coalesce", without_nan(old), replace(filler, nullable=filler.nullable or nullable))

        return fill

    return _changing(context, frame, {column.id: filling(value) for column, value in pairs})


def drop_na(context: Context, frame: Frame, m: Any) -> Frame:
    tests = [f"{without_nan(column.value)} IS NOT NULL" for column in listed(frame, m.cols)]
    if not m.HasField("min_non_nulls") and not any(map(may_raise, tests)):
        return frame.where(" AND ".join(tests) or "true")
    needed = m.min_non_nulls if m.HasField("min_non_nulls") else len(tests)
    return frame.where(f"{' + '.join(f'CAST({test} AS INTEGER)' for test in tests) or '0'} >= {needed}")


def replace_values(context: Context, frame: Frame, m: Any) -> Frame:
    pairs = [
        (messages.constant(pair.old_value), messages.constant(pair.new_value)) for pair in m.replacements
    ]

    def replacing(old: Value) -> Value:
        branches = [v for a, b in pairs for v in (call("=", old, a), cast(b, old.type))]
        return call("when", *branches, old)

    # Spark finds a name in any letter case, and then changes the column only if the case is its own.
    exact = {parse_name(name)[-1] for name in m.cols} or {column.name for column in frame.columns}
    suited = [
        column
        for column in _chosen(frame, m.cols)
        if column.name in exact and pairs and _suits(column.value.type, pairs[0][0])
    ]
    return _changing(context, frame, {column.id: replacing for column in suited})


def to_schema(context: Context, frame: Frame, m: Any) -> Frame:
    made = []
    for wanted in messages.proto_schema_to_pyspark_data_type(m.schema):  # type: ignore[attr-defined]
        found = names.among(frame.columns, [wanted.name])
        value = found[0].value if found else literal(None, wanted.dataType)
        if value.nullable and not wanted.nullable:
            raise invalid(
                "NULLABLE_COLUMN_OR_FIELD", f"`{wanted.name}` is nullable, and is required not to be."
            )
        if not types.storable(value.type, wanted.dataType):
            raise refusal(
                f"DataFrame.to from {types.spelled(value.type)} to {types.spelled(wanted.dataType)}"
            )
        made.append(Column(wanted.name, cast(value, wanted.dataType), metadata=wanted.metadata))
    return frame.showing(made)


def unpivot(context: Context, frame: Frame, m: Any) -> Frame:
    scope = Scope(context, frame)
    ids = projection.columns(scope, messages.expressions(m.ids))
    values = [column for column in frame.columns if column.id not in {c.id for c in ids}]
    if m.HasField("values"):
        values = projection.columns(scope, messages.expressions(m.values.values))
    return pivots.unpivot(scope, ids, values, [m.variable_column_name, m.value_column_name])


def aggregate(context: Context, frame: Frame, m: Any) -> Frame:
    groups, items = map(messages.expressions, (m.grouping_expressions, m.aggregate_expressions))
    for place, group in enumerate(groups, 1):
        if isinstance(group, Value) and group.type == types.INT and group.constant != place:
            raise refusal(
                f"grouping by lit({group.name}), which Spark takes for a position: give it an alias"
            )
    kind = m.GroupType.Name(m.group_type).removeprefix("GROUP_TYPE_")
    sets = [messages.expressions(nodes.grouping_set) for nodes in m.grouping_sets]
    scope = GroupScope(
        context, frame, groups, tree.grouping_sets(kind, groups) if kind in ("ROLLUP", "CUBE") else sets
    )
    made = [replace(c, value=scope.grouped(c.value)) for c in projection.columns(scope.rows, groups)]
    if kind == "PIVOT":
        key = messages.expression(m.pivot.col)
        values = [messages.constant(value) for value in m.pivot.values]
        values = values or context.host.distinct_values(projection.project(context, frame, [key]))
        results = pivots.cells(scope, scope.rows.value(key), values, items)
    elif len(results := projection.columns(scope, items)) == len(items):
        nodes = [item.child if isinstance(item, tree.Alias) else item for item in items]
        results = [replace(column, computes=node) for column, node in zip(results, nodes, strict=True)]
    return scope.finish().showing(made + results)


def by_name(left: Frame, right: Frame, allow_missing: bool) -> tuple[Frame, Frame]:
    """Gives two frames the same columns in the same order, and likewise the fields of their structs."""
    wanted = _merged(left.schema, right.schema, allow_missing)
    assert isinstance(wanted, t.StructType)

    def arranged(frame: Frame) -> Frame:
        found = [names.among(frame.columns, [f.name]) for f in wanted]
        return frame.showing(
            [
                replace(match[0], value=_shaped(match[0].value, f.dataType))
                if match
                else Column(f.name, literal(None, f.dataType))
                for f, match in zip(wanted, found, strict=True)
            ]
        )

    return arranged(left), arranged(right)


def _merged(left: t.DataType, right: t.DataType, allow_missing: bool) -> t.DataType:
    if isinstance(left, t.ArrayType) and isinstance(right, t.ArrayType):
        return t.ArrayType(_merged(left.elementType, right.elementType, allow_missing))
    if not isinstance(left, t.StructType) or not isinstance(right, t.StructType):
        return left
    ours, theirs = ({f.name.lower(): f for f in side} for side in (left, right))
    if len(ours) < len(left) or len(theirs) < len(right):
        raise invalid("COLUMN_ALREADY_EXISTS", "Two of the columns to unite have the same name.")
    if (odd := ours.keys() ^ theirs.keys()) and not allow_missing:
        raise invalid("UNRESOLVED_COLUMN_AMONG_FIELD_NAMES", f"Only one side has the column `{min(odd)}`.")
    shared = [
        t.StructField(f.name, _merged(f.dataType, theirs.get(name, f).dataType, allow_missing))
        for name, f in ours.items()
    ]
    return t.StructType(shared + [f for name, f in theirs.items() if name not in ours])


def _shaped(value: Value, wanted: t.DataType) -> Value:
    kind = value.type
    if isinstance(kind, t.ArrayType) and isinstance(wanted, t.ArrayType) and types.holds(kind, t.StructType):
        item = _shaped(Value(name := fresh(), kind.elementType), wanted.elementType)
        sql = f"list_transform({value}, lambda {name}: {item})"
        return Value(sql, t.ArrayType(item.type, kind.containsNull), value.nullable)
    if not isinstance(kind, t.StructType) or not isinstance(wanted, t.StructType):
        return value
    own = {f.name.lower(): Value(field(value, f.name), f.dataType, f.nullable) for f in kind}
    fields = [_shaped(own.get(f.name.lower()) or literal(None, f.dataType), f.dataType) for f in wanted]
    made = make_struct(wanted.names, fields)
    return Value(unless_null(value, made.sql), made.type, value.nullable)
