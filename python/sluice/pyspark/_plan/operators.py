"""Steps that both the DataFrame API and SQL have."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

from pyspark.sql import types as t

from sluice.pyspark import _tree as tree
from sluice.pyspark import _types as types
from sluice.pyspark._casts import cast, unify
from sluice.pyspark._errors import invalid, refusal
from sluice.pyspark._functions.table import bare_equality, call
from sluice.pyspark._plan import names
from sluice.pyspark._plan.frame import Above, Column, Frame, fresh
from sluice.pyspark._plan.scope import Context, Scope
from sluice.pyspark._values import (
    Value,
    as_group,
    fill,
    literal,
    may_raise,
    reads_a_column,
    refusing,
    sort_key,
)


def named(frame: Frame, name: str) -> Column:
    if found := names.among(frame.columns, [name]):
        return found[0]
    raise names.unresolved(frame, tree.Name([name]))


def keep_where(context: Context, frame: Frame, condition: tree.Node) -> Frame:
    scope = Scope(context, frame, with_dropped=True)
    scope.guarded = True
    tests: list[str] = []
    for part in _conjuncts(condition):
        test = scope.condition(part)
        if may_raise(test):
            tests += [scope.condition(tree.Call("isnotnull", [name])) for name in _needed(part)]
        tests.append(test)
    return reduce(Frame.where, tests, scope.finish())


def _needed(node: tree.Node) -> list[tree.Name]:
    """Returns the names for whose nulls Spark drops a row before it works out a comparison."""
    match node:
        case tree.Call("=" | "==" | "<" | "<=" | ">" | ">=" | "+" | "-" | "*" | "/" | "not", args):
            named = [arg for arg in args if isinstance(arg, tree.Name) and node.name != "not"]
            return named + [name for arg in args for name in _needed(arg)]
    return []


def _conjuncts(node: tree.Node) -> list[tree.Node]:
    """Each is a filter of its own, so that one which can raise doesn't keep the others from the source."""
    if isinstance(node, tree.Call) and node.name == "and":
        return [part for arg in node.args for part in _conjuncts(arg)]
    return [node]


def sort(context: Context, frame: Frame, orders: list[tree.Order]) -> Frame:
    frame.stateless("sorting")
    scope = Scope(context, frame, with_dropped=True)
    scope.allows_windows = True
    scope.materialize()
    scope.order = scope.sort_keys(by_positions(orders, frame.columns))
    return scope.finish()


def by_positions(orders: list[tree.Order], columns: list[Column]) -> list[tree.Order]:
    """A key may be the position of a column, and ALL is every one."""
    match orders:
        case [tree.Order(tree.Name([name]))] if name.upper() == "ALL" and not names.among(columns, [name]):
            return [replace(orders[0], child=column.value) for column in columns]
    return [_by_position(order, columns) for order in orders]


def _by_position(order: tree.Order, columns: list[Column]) -> tree.Order:
    if not isinstance(order.child, Value) or order.child.type != types.INT or not order.child.is_literal:
        return order
    if not 1 <= (order.child.constant or 0) <= len(columns):
        raise invalid("ORDER_BY_POS_OUT_OF_RANGE", f"There is no column {order.child.name} to sort by.")
    return replace(order, child=columns[order.child.constant - 1].value)


def limit(frame: Frame, count: int | None, offset: int = 0) -> Frame:
    frame.stateless("a limit")
    if (count or 0) < 0 or offset < 0:
        raise invalid("INVALID_LIMIT_LIKE_EXPRESSION", "A limit or an offset must not be negative.")
    clause = f" LIMIT {count}" * (count is not None) + f" OFFSET {offset}" * bool(offset)
    source = frame.source
    if frame.in_memory and frame.order and may_raise(source):  # the engine would finish only the first rows
        source = f"(SELECT * FROM {source} OFFSET 0)"
    limited = frame.over(f"(SELECT * FROM {source}{frame.order_by}{clause})")
    return replace(limited, inline=frame.inline and not offset)


def rename(frame: Frame, new: list[str]) -> Frame:
    if len(new) != len(frame.columns):
        raise invalid(
            "ASSIGNMENT_ARITY_MISMATCH", f"There are {len(frame.columns)} columns, and {len(new)} names."
        )
    return frame.showing(
        [Column(n, c.value, metadata=c.metadata) for c, n in zip(frame.columns, new, strict=True)]
    )


def distinct(frame: Frame, keys: list[Column] | None = None) -> Frame:
    frame.stateless("dropping duplicates")
    for column in frame.columns if keys is None else keys:
        sort_key("", column.value.type)
    if keys is None:
        inner = replace(frame, keys=[]).sealed()
        what = "a filter or a sort on a column that was dropped before distinct"
        lost = [
            [c.at(f"({refusing('true', what, literal(None, c.value.type).sql)})") for c in columns]
            for columns in frame.dropped[:1]
        ]
        unique = replace(inner.over(f"(SELECT DISTINCT * FROM {inner.source})"), dropped=lost)
        return _grouped(unique, inner.columns)
    number, place = fresh(), fresh()
    partition = f"PARTITION BY {', '.join(key.value.sql for key in keys)}" if keys else ""
    numbered = f"(SELECT *, row_number() OVER () AS {place} FROM {frame.source})"
    ranked = (
        f"(SELECT *, row_number() OVER ({partition} ORDER BY "
        f"{', '.join([*frame.order, place])}) AS {number} FROM {numbered})"
    )
    return _grouped(frame.over(ranked).where(f"{number} = 1"), keys)


def _grouped(frame: Frame, keys: list[Column]) -> Frame:
    ids = {key.id for key in keys if types.holds(key.value.type, (t.FloatType, t.DoubleType))}
    columns = [c.at(as_group(c.value.sql, c.value.type)) if c.id in ids else c for c in frame.columns]
    return replace(frame, columns=columns)


def _without_negative_zero(value: Value) -> Value:
    """Whether Spark keeps the sign depends on what it knows of the number of rows."""
    if value.type not in (types.FLOAT, types.DOUBLE):
        return value
    sql = refusing("@0 = 0 AND signbit(@0)", "a constant -0.0 on the left of INTERSECT or EXCEPT", "@0")
    return replace(value, sql=fill(sql, value))


def combine(kind: str, left: Frame, right: Frame, keep_duplicates: bool) -> Frame:
    if len(left.columns) != len(right.columns):
        message = f"{kind} needs equal numbers of columns, not {len(left.columns)} and {len(right.columns)}."
        raise invalid("NUM_COLUMNS_MISMATCH", message)
    appending = kind == "UNION" and keep_duplicates
    if left.streams or right.streams:
        raise refusal(f"{kind} of a stream")
    columns: list[Column] = []
    sides: tuple[list[tuple[Value, str]], ...] = ([], [])
    for first, second in zip(left.columns, right.columns, strict=True):
        a, b = unify(first.value, second.value)
        if not appending:
            sort_key("", a.type)
        nullable = {"UNION": a.nullable or b.nullable, "INTERSECT": a.nullable and b.nullable}.get(
            kind, a.nullable
        )
        columns.append(replace(first, value=Value(fresh(), a.type, nullable)))
        if kind != "UNION" and not keep_duplicates and not reads_a_column(a.sql):
            a = _without_negative_zero(a)
        sides[0].append((a, columns[-1].value.sql))
        sides[1].append((b, columns[-1].value.sql))
    queries = [frame.select(items, appending) for frame, items in zip((left, right), sides, strict=True)]
    source = f"(({queries[0]}) {kind}{' ALL' * keep_duplicates} ({queries[1]}))"
    combined = Frame(
        source, columns, origins=left.origins, partitions=2 * bool(left.partitions + right.partitions)
    )
    return combined if appending else _grouped(combined, columns)


def join(
    context: Context,
    left: Frame,
    right: Frame,
    kind: str,
    on: tree.Node | None,
    using: list[str],
    lateral: bool = False,
) -> Frame:
    """The left side of a lateral join is already sealed, for the right side names its columns."""
    if lateral and kind not in ("INNER", "LEFT"):
        raise invalid("UNSUPPORTED_FEATURE.LATERAL_JOIN", "A lateral join must be inner or left.")
    if (left.streams and (right.streams or kind in ("RIGHT", "FULL"))) or (
        right.streams and kind not in ("INNER", "RIGHT")
    ):
        raise refusal("a join of two streams, or one that keeps the rows that a stream doesn't match")
    conditions = [_across(part, left, right) for part in _conjuncts(on)] if on is not None else []
    right = right.renumbered({column.id for column in left.columns + left.keys}, twins=True)
    left = left if lateral else left.sealed(kind in ("RIGHT", "FULL"))
    right = right.sealed(kind in ("LEFT", "FULL"))
    origins = {
        plan: left.origins.get(plan, []) + right.origins.get(plan, [])
        for plan in left.origins | right.origins
    }
    both = Frame("", left.columns + right.columns, keys=left.keys + right.keys, origins=origins)
    pairs = [(named(left, name), named(right, name)) for name in using]
    with bare_equality():
        tests = [call("=", a.value, b.value).sql for a, b in pairs]
    scope = Scope(context, both)
    if isinstance(on, Value) and on.type == types.NULL:
        raise invalid("JOIN_CONDITION_IS_NOT_BOOLEAN_TYPE", "The condition of a join must be a boolean.")
    later: list[str] = []  # those that need a step of their own, such as a Python function
    for condition in conditions:
        test = scope.condition(condition(left, right))
        (later if scope.steps else tests).append(test)
    if later and kind != "INNER":
        raise refusal("a Python function or a random number in the condition of an outer join")

    def paired(*sources: str) -> str:
        a, b = (
            source if source in (left.source, right.source) else f"(SELECT * FROM {source})"
            for source in sources
        )
        return f"(SELECT * FROM {a} {kind} JOIN {b} ON {' AND '.join(tests) or 'true'})"

    source = paired(left.source, right.source)
    joined = replace(
        both,
        source=scope.stacked(source),
        streams=left.streams + right.streams,
        in_memory=left.in_memory and right.in_memory,
        partitions=2 * (max(left.partitions, right.partitions) > 1),
    )
    if joined.in_memory and not (lateral or scope.steps):  # the engine keeps above it a filter that may raise
        own = [frozenset(c.value.sql for c in side.columns + side.keys) for side in (left, right)]
        lacking = (
            None if kind in ("RIGHT", "FULL") else own[1],
            own[0] if kind in ("INNER", "RIGHT") else None,
        )
        joined = replace(joined, above=Above((left, right), paired, lacking))
    joined = reduce(Frame.where, later, joined)
    if kind in ("SEMI", "ANTI"):
        joined = replace(joined, columns=left.columns, keys=left.keys, origins=left.origins)
    if not pairs:
        return joined
    shared = [
        Column(a.name, call("coalesce", a.value, b.value)) if kind == "FULL" else b if kind == "RIGHT" else a
        for a, b in pairs
    ]
    used = {column.id for pair in pairs for column in pair}
    hidden = [column for column in joined.columns if column.id in used]
    return replace(
        joined, columns=shared + [c for c in joined.columns if c.id not in used], keys=hidden + joined.keys
    )


def _across(node: tree.Node, left: Frame, right: Frame) -> Callable[[Frame, Frame], tree.Node]:
    """Where both sides have one column, Spark takes its equality with itself to compare the two sides.

    Returns what makes the condition from the sides, once they are sealed.
    """
    match node:
        case tree.Call("==" | "<=>", [tree.Name([name], int()) as a, tree.Name([_], int()) as b]):
            meant = [
                names.meant(left, a) or names.meant(right, a),
                names.meant(right, b) or names.meant(left, b),
            ]
            shown = [{column.id for column in side.columns} for side in (left, right)]
            if all(meant) and meant[0][0][0].id == meant[1][0][0].id in shown[0] & shown[1]:
                return lambda *sides: replace(node, args=[named(side, name).value for side in sides])
    return lambda *sides: node


def stored_as(frame: Frame, columns: list[Column]) -> Frame:
    """Casts a frame's columns to those of a table, where Spark allows that in a write."""
    if len(frame.columns) != len(columns):
        raise invalid(
            "INSERT_COLUMN_ARITY_MISMATCH", f"The table has {len(columns)} columns, not {len(frame.columns)}."
        )
    made = []
    for given, wanted in zip(frame.columns, columns, strict=True):
        source, target = given.value.type, wanted.value.type
        if not types.storable(source, target):
            message = (
                f"Cannot safely cast `{wanted.name}` from {types.spelled(source)} to {types.spelled(target)}."
            )
            raise invalid("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST", message)
        made.append(Column(wanted.name, cast(given.value, target)))
    return frame.showing(made)
