"""Calls of aggregates and window functions, and OVER."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from pyspark.sql import types as t

from sluice.pyspark import _tree as tree
from sluice.pyspark import _types as types
from sluice.pyspark._errors import invalid, refusal
from sluice.pyspark._values import MICROS, ZONE, Value, is_constant, literal, may_raise, sort_key

if TYPE_CHECKING:
    from sluice.pyspark._plan.scope import Scope

_COLLECTING = ("collect_list", "array_agg", "listagg", "string_agg")


@dataclass
class Rows:
    """The rows of a group or of a window's frame."""

    keep: Callable[[str], str]  # takes a call's SQL, and returns the column that will hold its result
    order: list[str]
    conditions: list[str]
    distinct: bool
    ignore_nulls: bool
    in_window: bool

    def call(self, function: str, *args: Value | str, where: str = "", in_order: bool = False) -> str:
        order = f" ORDER BY {', '.join(self.order)}" if in_order and self.order else ""
        conditions = " AND ".join(filter(None, [*self.conditions, where]))
        sql = f"{function}({'DISTINCT ' * self.distinct}{', '.join(map(str, args))}{order})"
        if self.in_window and function in ("first", "last") and where and conditions == where:
            return self.keep(f"{sql[:-1]} IGNORE NULLS)")  # the engine has no FILTER for these two
        return self.keep(f"{sql} FILTER (WHERE {conditions})" if conditions else sql)


def apply(
    scope: Scope,
    node: tree.Call,
    keep: Callable[[str], str],
    order: list[str],
    only: str = "",
    in_window: bool = False,
) -> Value:
    condition = scope.value(node.where) if node.where else None
    conditions = [only, scope.condition(condition) if condition else ""]
    args, keys = scope.arguments(node), [(scope.value(o.child), o) for o in node.within]
    if condition:  # the engine would work out the arguments for every row
        args = [replace(v, sql=f"(CASE WHEN {condition} THEN {v} END)") if _is_risky(v) else v for v in args]
    written = ", ".join(f"{key.name} {direction(o)}" for key, o in keys)
    if node.name.startswith("percentile_") and keys:
        if len(keys) > 1 or keys[0][1].descending:
            raise refusal(f"{node.name} in descending order, or by several keys")
        args, written = [keys[0][0], *args], keys[0][0].name
    elif keys or (node.distinct and node.name in _COLLECTING):
        order = scope.sort_keys(node.within or [tree.Order(value) for value in args[:1]])
    value = scope.function(node)(
        args, Rows(keep, order, conditions, node.distinct, node.ignore_nulls, in_window)
    )
    if keys:
        name = re.sub("^string_agg", "listagg", value.name)
        value = replace(value, name=f"{name} WITHIN GROUP (ORDER BY {written})")
    return replace(value, name=f"{value.name} FILTER (WHERE {condition.name})") if condition else value


def _is_risky(value: Value) -> bool:
    return not value.is_literal and (may_raise(value.sql) or value.type == types.STRING)


def direction(order: tree.Order) -> str:
    return f"{'DESC' if order.descending else 'ASC'} NULLS {'FIRST' if order.nulls_first else 'LAST'}"


def translate(scope: Scope, over: tree.Over) -> Value:
    scope.frame.stateless("a window function")
    node = over.function
    if not isinstance(node, tree.Call) or scope.function(node).role not in ("aggregate", "window"):
        raise refusal("OVER on anything but a built-in aggregate or window function")
    if node.distinct:
        raise invalid("DISTINCT_WINDOW_FUNCTION_UNSUPPORTED", "Distinct window functions are not supported.")
    if scope.function(node).role == "window" and not over.order:
        raise invalid("WINDOW_FUNCTION_FRAME_NOT_ORDERED", f"{node.name} requires the window to be ordered.")
    if node.name in ("median", "percentile_cont", "percentile_disc") and (over.order or over.frame):
        raise invalid("INVALID_WINDOW_SPEC_FOR_AGGREGATION_FUNC", f"{node.name} takes no ORDER BY or frame.")
    if over.frame and over.frame[0] == "RANGE" and not over.order and over.frame[1:] != (None, None):
        raise invalid("DATATYPE_MISMATCH.RANGE_FRAME_WITHOUT_ORDER", "A RANGE frame needs an ordered window.")
    partition = scope.values(over.partition)
    sorted_by = [scope.value(order.child) for order in over.order]
    keys = [f"{sort_key(v.sql, v.type)} {direction(o)}" for v, o in zip(sorted_by, over.order, strict=True)]
    unit, low, high = _frame(scope, node, over)
    bounds = [None if bound is None else scope.value(bound) for bound in (low, high)]
    frame = (
        f"{unit} BETWEEN {_bound(bounds[0], 'PRECEDING', unit, sorted_by)} AND "
        f"{_bound(bounds[1], 'FOLLOWING', unit, sorted_by)}"
    )
    # Rows that tie stay as an earlier sort left them.
    ties = scope.order if unit == "ROWS" and not node.name.endswith("rank") else []
    clause = _clause(
        [sort_key(v.sql, v.type) for v in partition],
        keys + ties,
        "" if node.name in ("lag", "lead") else frame,
    )
    value = apply(
        scope,
        node,
        lambda sql: scope.compute(f"{sql} OVER ({clause})"),
        [] if keys + ties else scope.order,
        in_window=True,
    )

    # Spark sorts a window's rows, and a script that doesn't sort them again shows them so.
    partition_keys = [
        f"{sort_key(v.sql, v.type)} ASC NULLS FIRST" for v in partition if not is_constant(v.sql)
    ]
    own_keys = [key for key, v in zip(keys, sorted_by, strict=True) if not is_constant(v.sql)]
    scope.order = list(dict.fromkeys(partition_keys + own_keys + scope.order))
    key = sorted_by[0].type if unit == "RANGE" and sorted_by else None
    title = _clause(
        [v.name for v in partition],
        [f"{v.name} {direction(o)}" for v, o in zip(sorted_by, over.order, strict=True)],
        f"{unit} BETWEEN {_title(bounds[0], 'PRECEDING', key)} AND {_title(bounds[1], 'FOLLOWING', key)}",
    )
    return replace(value, name=f"{value.name} OVER ({title})")


def _clause(partition: list[str], order: list[str], frame: str) -> str:
    parts = {"PARTITION BY ": ", ".join(partition), "ORDER BY ": ", ".join(order), "": frame}
    return " ".join(words + listed for words, listed in parts.items() if listed)


def _frame(scope: Scope, node: tree.Call, over: tree.Over) -> tuple[str, tree.Node | None, tree.Node | None]:
    current = literal(0)
    required: tuple[str, tree.Node | None, tree.Node | None]
    if node.name in ("lag", "lead"):
        offset = scope.value(node.args[1]).literal("an offset") if len(node.args) > 1 else 1
        bound = literal(offset if node.name == "lead" else -offset, types.LONG)
        required = "ROWS", replace(bound, alias="offset"), replace(bound, alias="offset")
    elif scope.function(node).role == "window" and node.name != "nth_value":
        required = "RANGE" if node.name == "cume_dist" else "ROWS", None, current
    else:
        return over.frame or (("RANGE", None, current) if over.order else ("ROWS", None, None))
    if over.frame not in (None, required):
        raise invalid("WINDOW_FRAME_MISMATCH", f"{node.name} can't have this window frame.")
    return required


def _title(bound: Value | None, outward: str, key: t.DataType | None) -> str:
    if bound is None:
        return f"UNBOUNDED {outward}"
    if bound.alias:
        return f"{bound.name} FOLLOWING"
    if bound.name == "0":
        return "CURRENT ROW"
    is_cast = isinstance(key, t.NumericType) and key != bound.type
    if bound.name.startswith("(- ") and not is_cast:
        return f"{bound.name[3:-1]} PRECEDING"
    return f"{bound.name} FOLLOWING"


def _is_exact(kind: t.DataType | None, bound: Value) -> bool:
    """Spark casts a fractional offset to the type of the key, which must not change it."""
    if isinstance(kind, t.DecimalType) and isinstance(bound.type, t.DecimalType):
        return bound.type.scale <= kind.scale
    return kind == types.DOUBLE and isinstance(bound.type, t.FractionalType)


def _bound(bound: Value | None, outward: str, unit: str, sorted_by: list[Value]) -> str:
    if bound is None or bound.constant == 0:
        return "CURRENT ROW" if bound else f"UNBOUNDED {outward}"
    amount = str(abs(bound.constant))
    if unit == "ROWS" and bound.type not in types.BITS:
        raise invalid("DATATYPE_MISMATCH", "The offset of a ROWS frame must be an integer.")
    if unit == "RANGE":
        kind = sorted_by[0].type if len(sorted_by) == 1 else None
        steady = kind == types.NTZ or ZONE.get() == "UTC" or abs(bound.constant) < MICROS["DAY"]
        if isinstance(bound.type, t.YearMonthIntervalType) and kind == types.DATE:
            amount = f"to_months({amount})"
        elif bound.type == types.INT and kind == types.DATE:
            amount = f"to_days({amount})"
        elif isinstance(bound.type, t.DayTimeIntervalType) and kind in types.MOMENTS:
            if not (bound.type.endField == 0 if kind == types.DATE else steady):
                raise refusal("a RANGE frame of hours over dates, or of days over timestamps outside UTC")
            amount = f"to_microseconds({amount})"
        elif kind in types.BITS and abs(bound.constant) >= 2 ** (types.BITS[kind] - 1):
            raise refusal(f"a RANGE frame's offset that doesn't fit {types.spelled(kind)}")
        elif not (isinstance(kind, t.NumericType) and bound.type in types.BITS or _is_exact(kind, bound)):
            raise refusal("a RANGE frame with an offset, other than over one number, date or timestamp")
    return f"{amount} {'PRECEDING' if bound.constant < 0 else 'FOLLOWING'}"
