"""Functions of an array and a lambda."""

from dataclasses import replace

from pyspark.sql import types as t

from sluice.pyspark import _types as types
from sluice.pyspark._casts import cast
from sluice.pyspark._errors import invalid
from sluice.pyspark._functions.arrays import HAS_NULL, array_type, arrays_zip
from sluice.pyspark._functions.table import Closure, function, unsuited
from sluice.pyspark._types import BOOLEAN, INT, NULL
from sluice.pyspark._values import Value, field, fill, may_fail, unless_null

_IDENTITY = "lambdafunction(namedlambdavariable(), namedlambdavariable())"


def _over_items(a: Value, body: Closure) -> tuple[str, Value]:
    """Returns the start of the engine's lambda, and its result. The engine counts places from 1."""
    kind = array_type(a)
    item, place = body.variable(0, kind.elementType, kind.containsNull), body.variable(1, INT, False)
    if body.arity == 1:
        return f"lambda {item}:", body(item)
    return f"lambda {item}, {place}:", body(item, replace(place, sql=f"CAST({place} - 1 AS INTEGER)"))


def predicate(value: Value) -> Value:
    if value.type not in (BOOLEAN, NULL):
        raise unsuited("A condition", value)
    return cast(value, BOOLEAN)


@function(
    "transform",
    "array, lambda",
    "ai, e -> e % 2 | astr, (e, k) -> concat(e, k, s) | aa, a -> transform(a, e -> e + size(a))",
)
def _transform(a: Value, body: Closure) -> Value:
    start, value = _over_items(a, body)
    return Value(f"list_transform({a}, {start} {value})", t.ArrayType(value.type, value.nullable), a.nullable)


@function("filter", "array, lambda", "ai, e -> e > n | ai, (e, k) -> k > 0")
def _filter(a: Value, body: Closure) -> Value:
    start, value = _over_items(a, body)
    return Value(f"list_filter({a}, {start} {predicate(value)})", a.type, a.nullable)


def _quantifier(name: str, decisive: str, other: str) -> None:
    @function(name, "array, lambda", "ai, e -> e > 1")
    def build(a: Value, body: Closure) -> Value:
        start, value = _over_items(a, body)
        nullable = a.nullable or value.nullable
        if body.arity > 1:
            raise invalid("INVALID_LAMBDA_FUNCTION_CALL", f"The lambda of {name} must have one parameter.")
        if may_fail(value.sql):  # Spark stops at the item that decides
            so_far, word = body.variable(1, BOOLEAN, True), "OR" if decisive == "true" else "AND"
            step = (
                f"CASE WHEN {so_far} = {decisive} THEN {decisive} ELSE {so_far} {word} {predicate(value)} END"
            )
            item = start.removeprefix("lambda ")
            return Value(f"list_reduce({a}, lambda {so_far}, {item} {step}, {other})", BOOLEAN, nullable)
        sql = (
            f"CASE WHEN list_contains(@0, {decisive}) THEN {decisive} WHEN "
            f"len(@0) = 0 OR NOT {HAS_NULL} THEN {other} END"
        )
        return Value(
            fill(sql, f"list_transform({a}, {start} {predicate(value)})"),
            BOOLEAN,
            nullable,
        )


_quantifier("exists", "true", "false")
_quantifier("forall", "false", "true")


@function(
    "aggregate",
    "array, any, lambda, lambda?",
    "ai, 0L, (a, e) -> a + e | astr, '', (a, e) -> concat(a, e), a -> length(a)",
    nullable=True,
    label=lambda *names: "aggregate(" + ", ".join([*names, _IDENTITY][:4]) + ")",
)
def _aggregate(a: Value, zero: Value, merge: Closure, finish: Closure | None = None) -> Value:
    kind = array_type(a)
    total, item = merge.variable(0, zero.type, True), merge.variable(1, kind.elementType, kind.containsNull)
    step = merge(total, item)
    if types.with_nulls(step.type) != types.with_nulls(zero.type):
        raise unsuited("aggregate", zero, step)
    sql = f"list_reduce({a}, lambda {total}, {item}: {step}, {zero})"
    if finish is None:
        return Value(sql, types.with_nulls(zero.type))
    last = finish.variable(0, types.with_nulls(zero.type), True)
    value = finish(last)
    return Value(unless_null(a, f"invoke(lambda {last}: {value}, {sql})"), value.type)


@function("zip_with", "array, array, lambda", "ai, astr, (a, e) -> concat(a, e)")
def _zip_with(a: Value, b: Value, body: Closure) -> Value:
    pairs, pair = arrays_zip(replace(a, alias=None), replace(b, alias=None)), body.variable(0, NULL, False)
    value = body(
        *(
            replace(pair, sql=field(pair, str(i)), type=array_type(v).elementType, nullable=True)
            for i, v in enumerate((a, b))
        )
    )
    return Value(
        f"list_transform({pairs}, lambda {pair}: {value})",
        t.ArrayType(value.type, value.nullable),
        pairs.nullable,
    )


function(
    "reduce",
    "array, any, lambda, lambda?",
    "ai, 0L, (a, e) -> a + e",
    nullable=True,
    label=lambda *names: "reduce(" + ", ".join([*names, _IDENTITY][:4]) + ")",
)(_aggregate)
