"""Comparisons, conditions and nulls."""

import math
from functools import partial, reduce

from pyspark.sql import types as t

from sluice.pyspark import _types as types
from sluice.pyspark._casts import cast, unify
from sluice.pyspark._errors import mismatch
from sluice.pyspark._functions.table import call, define, function, result, unsuited
from sluice.pyspark._types import BITS, BOOLEAN, DOUBLE, FLOAT, LONG, NULL, STRING
from sluice.pyspark._values import (
    ZONE,
    Value,
    let,
    literal,
    may_fail,
    may_raise,
    raising,
    reads_a_column,
    sort_key,
    unless_null,
    unpredicted,
    unrewritten,
)

_PAIRS = (
    "i, l | d, d2 | f, d | i, 1.0D | i, 1.5D | m, m2 | m, i | s, s2 | num, i "
    "| dt, ts | dt, '2024-03-10' | ai, ai2 | st, st2"
)


def comparable(*values: Value) -> list[Value]:
    """Gives values one type. An integer isn't cast if that can be helped, so its filter is pushed down."""
    if not any(reads_a_column(value.sql) for value in values[1:]) or not reads_a_column(values[0].sql):
        values = tuple(map(unrewritten, values))
    if all(value.type in BITS for value in values):
        return list(values)
    first = values[0].type
    if isinstance(first, t.StructType):  # fields are matched by their places
        values = tuple(_with_names(value, first.names) for value in values)
    columns = [value for value in values if not value.is_literal]
    whole = all(v.type in BITS or (_is_small_double(v) and v.constant % 1 == 0) for v in values)
    if len(columns) == 1 and whole:
        return [literal(int(v.constant), LONG) if v.type == DOUBLE else v for v in values]
    return unify(*values, text=not isinstance(first, types.NESTED))


def _with_names(value: Value, names: list[str]) -> Value:
    if not isinstance(value.type, t.StructType) or len(value.type) != len(names):
        return value
    fields = [t.StructField(name, f.dataType, f.nullable) for name, f in zip(names, value.type, strict=True)]
    return cast(value, t.StructType(fields))


def _by_place(kind: t.DataType) -> object:
    return tuple(f.dataType for f in kind) if isinstance(kind, t.StructType) else kind


def _is_small_double(value: Value) -> bool:
    return value.type == DOUBLE and isinstance(value.constant, float) and abs(value.constant) < 2**52


def _comparison(names: str, symbol: str, label: str, nullable: bool | None = None) -> None:
    @function(names, "any, any", _PAIRS, label=label, nullable=nullable)
    def build(a: Value, b: Value) -> Value:
        ordering = symbol[0] in "<>"
        if ordering and a.type in BITS and _is_small_double(b):
            b = literal((math.floor if symbol in (">", "<=") else math.ceil)(b.constant), LONG)
        x, y = comparable(a, b)
        keys = [
            sort_key(v.sql, v.type) if ordering or types.holds(v.type, types.UNORDERED) else v.sql
            for v in (x, y)
        ]
        narrowed = isinstance(x.type, t.DecimalType) and any(v.is_literal and v.type in BITS for v in (a, b))
        return Value(f"({keys[0]} {symbol} {keys[1]})", BOOLEAN, x.nullable or y.nullable or narrowed)


for _symbol in ("<", "<=", ">", ">="):
    _comparison(_symbol, _symbol, "({0} {name} {1})")
_comparison("= ==", "=", "({0} = {1})")
_comparison("<=>", "IS NOT DISTINCT FROM", "({0} <=> {1})", nullable=False)
_comparison("equal_null", "IS NOT DISTINCT FROM", "equal_null({all})", nullable=False)


@function(
    "in",
    "any, any*",
    "=i IN (1, 2) | =i IN (1, NULL) | =s IN ('a', s2) | =d IN (0, "
    "d2) | =dt IN ('2024-03-10') | =i NOT IN (n) | =st IN ((1, 'x'), st2) | =ai IN (ai2, array(0))",
    label=lambda value, *items: f"({value} IN ({', '.join(items)}))",
)
def _in(*args: Value) -> Value:
    kinds = {types.with_nulls(arg.type) for arg in args} - {NULL}
    if isinstance(args[0].type, t.StructType) and len({_by_place(kind) for kind in kinds}) > 1:
        raise unsuited("IN", *args)
    value, *items = comparable(*args)
    sort_key("", value.type)
    sql = f"({value} IN ({', '.join(map(str, items))}))" if items else "false"
    if any(may_raise(item.sql) and reads_a_column(item.sql) for item in items):  # Spark stops at a match
        sql = f"({unless_null(value, reduce(partial(call, 'or'), (call('=', value, i) for i in items)).sql)})"
    return Value(sql, BOOLEAN, any(v.nullable for v in (value, *items)))


@function("between", "any, any, any", "=i BETWEEN n AND 5 | =s NOT BETWEEN 'a' AND s2")
def _between(value: Value, low: Value, high: Value) -> Value:
    return call("and", call(">=", value, low), call("<=", value, high))


def _connective(word: str) -> None:
    @function(word.lower(), "boolean, boolean", f"=b {word} b2", label=f"({{0}} {word} {{1}})")
    def build(a: Value, b: Value) -> Value:
        if may_fail(b.sql) and "(SELECT" not in b.sql:  # the engine would work out both sides
            decisive = str(word == "OR").lower()
            return result(f"CASE WHEN @0 = {decisive} THEN {decisive} ELSE @0 {word} @1 END", BOOLEAN, a, b)
        return result(f"@0 {word} @1", BOOLEAN, a, b)


_connective("AND")
_connective("OR")


@function("not !", "boolean", "=NOT b | =b IS NOT TRUE | =i IS DISTINCT FROM n", label="(NOT {0})")
def _not(a: Value) -> Value:
    return result("NOT @0", BOOLEAN, a)


@function("isnull", "opaque", "d | st", label="({0} IS NULL)", nullable=False)
def _is_null(a: Value) -> Value:
    return Value(f"({unpredicted(lambda v: f'{v} IS NULL', a)})", BOOLEAN)


@function("isnotnull", "opaque", "d | st", label="({0} IS NOT NULL)", nullable=False)
def _is_not_null(a: Value) -> Value:
    return Value(f"({unpredicted(lambda v: f'{v} IS NOT NULL', a)})", BOOLEAN)


define("isnan", "double", BOOLEAN, "coalesce(isnan(@0), false)", "d | f | i", nullable=False)


def _case_title(*names: str) -> str:
    branches = "".join(f" WHEN {a} THEN {b}" for a, b in zip(names[::2], names[1::2], strict=False))
    return f"CASE{branches}{f' ELSE {names[-1]}' * (len(names) % 2)} END"


@function(
    "when",
    "opaque, opaque, opaque*",
    "=CASE WHEN b THEN i WHEN b2 THEN d END | =CASE n WHEN 0 THEN 0 ELSE "
    "1 / n END | =CASE WHEN b THEN m ELSE i END",
    label=_case_title,
)
def _when(*args: Value) -> Value:
    tests, has_else = args[:-1:2], len(args) % 2
    if any(test.type not in (BOOLEAN, NULL) for test in tests):
        raise mismatch("The conditions of CASE and IF must be booleans.")
    results = unify(*args[1::2], *args[len(args) - has_else :])
    branches = "".join(f" WHEN {test} THEN {value}" for test, value in zip(tests, results, strict=False))
    sql = f"(CASE{branches}{f' ELSE {results[-1]}' * has_else} END)"
    return Value(sql, results[0].type, not has_else or any(value.nullable for value in results))


function("if", "any, any, any", "b, i, l | b, s, NULL", label="(IF({all}))")(_when)


@function("coalesce", "opaque, opaque*", "i, l | d, m, 0 | s, 'x' | ai, array() | i, num | dt, ts")
def _coalesce(*args: Value) -> Value:
    values = unify(*args)
    sql = f"coalesce({', '.join(map(str, values))})"
    # Outside a CASE, the engine works out beforehand any part that a query has twice.
    risky = may_raise(sql) or any(may_fail(v.sql) for v in values[1:])
    if risky and len(values) > 1 and not any("(SELECT" in v.sql for v in values[1:]):
        rest = _coalesce(*values[1:])
        sql = f"({let(lambda v: f'CASE WHEN {v} IS NULL THEN {rest} ELSE {v} END', values[0], inline=0)})"
    elif may_raise(sql) and len(values) == 1:
        sql = values[0].sql
    return Value(sql, values[0].type, all(v.nullable for v in values))


function("nvl ifnull", "any, any", "i, d")(_coalesce)


@function("nvl2", "any, any, any", "s, i, l")
def _nvl2(test: Value, a: Value, b: Value) -> Value:
    return _when(_is_not_null(test), a, b)


@function("nullif", "any, any", "i, l | s, s2 | d, d2", nullable=True)
def _nullif(a: Value, b: Value) -> Value:
    return _when(call("=", a, b), literal(None), a)


@function("nullifzero", "any", "i | d | num", nullable=True)
def _nullifzero(a: Value) -> Value:
    return _nullif(a, literal(0))


@function("zeroifnull", "any", "i | d | m | num | NULL")
def _zeroifnull(a: Value) -> Value:
    return _coalesce(a, literal(0))


@function("nanvl", "numeric, numeric", "d, d2 | f, f | d, i")
def _nanvl(a: Value, b: Value) -> Value:
    kind = FLOAT if a.type == b.type == FLOAT else DOUBLE
    return result("CASE WHEN isnan(@0) THEN @1 ELSE @0 END", kind, cast(a, kind), cast(b, kind))


def _extreme(name: str) -> None:
    @function(name, "any, any, any*", "i, l, n | d, d2 | s, s2 | dt, ts | m, i | st, st2")
    def build(*args: Value) -> Value:
        values = unify(*args, text=False)
        if isinstance(values[0].type, types.NESTED):
            found = call("array_max" if name == "greatest" else "array_min", call("array", *values))
            return Value(found.sql, found.type, all(v.nullable for v in values))
        return Value(
            f"{name}({', '.join(map(str, values))})", values[0].type, all(v.nullable for v in values)
        )


_extreme("greatest")
_extreme("least")


@function(
    "assert_true",
    "any, string?",
    "b, 'no'",
    nullable=True,
    label=lambda test, message="": f"assert_true({test}, {message or repr(test) + ' is not true!'})",
)
def _assert_true(test: Value, message: Value | None = None) -> Value:
    if test.type not in (BOOLEAN, NULL):
        raise unsuited("assert_true", test)
    words = message or literal(f"'{test.name}' is not true!")
    return Value(raising(f"{test} IS NOT TRUE", "USER_RAISED_EXCEPTION", "%s", "NULL", words.sql), NULL)


@function(
    "raise_error",
    "string",
    "=CASE WHEN b THEN raise_error('no') ELSE 1 END",
    nullable=True,
    label="raise_error(USER_RAISED_EXCEPTION, map(errorMessage, {0}))",
)
def _raise_error(message: Value) -> Value:
    return _assert_true(literal(False), message)


@function("typeof", "opaque", "i | m | mp | st")
def _typeof(a: Value) -> Value:
    return literal(a.type.simpleString())


@function("current_timezone", "")
def _current_timezone() -> Value:
    return literal(ZONE.get())


define("current_catalog", "", STRING, "'spark_catalog'")
define("current_database current_schema", "", STRING, "'default'", label="current_schema()")
