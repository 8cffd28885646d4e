"""Functions of arrays."""

from dataclasses import replace

from pyspark.sql import types as t

from sluice.pyspark import _types as types
from sluice.pyspark._casts import cast, unify
from sluice.pyspark._errors import refusal
from sluice.pyspark._functions.table import Closure, call, define, function, result, unsuited
from sluice.pyspark._spelling import join_with
from sluice.pyspark._types import BITS, BOOLEAN, DATE, INT, NTZ, NULL, STRING, TIMESTAMP
from sluice.pyspark._values import (
    MICROS,
    Value,
    each,
    fill,
    let,
    literal,
    pack,
    raising,
    refusing,
    sort_key,
    unless_null,
)

_ITEMS = "ai, n | ad, d | astr, s2 | ai, l | ai, m"
_PAIRS = "ai, ai2 | astr, astr | ad, ai"
HAS_NULL = "list_count(@0) < len(@0)"


def array_type(value: Value) -> t.ArrayType:
    if not isinstance(value.type, t.ArrayType):
        raise unsuited("A function of arrays", value)
    return value.type


def _with_item(array: Value, item: Value, widening: bool = False) -> tuple[Value, Value]:
    kind = array_type(array)
    common = types.widest([kind.elementType, item.type], text=False)
    sort_key("", common)
    given = {kind.elementType, item.type} - {NULL}
    decimals = {one for one in given if isinstance(one, t.DecimalType)}
    if not widening and (common not in given | {NULL} or decimals - {common}):
        raise unsuited("A function of an array and an item", array, item)
    return cast(array, t.ArrayType(common, kind.containsNull)), cast(item, common)


def _distinct(items: Value | str) -> str:
    return let(
        lambda a: f"list_filter({a}, lambda item, place: list_position({a}, item) = place)", items, inline=0
    )


@function("array", "any*", "i, l | s, NULL | d, m | ai, ai2 | =array()")
def array(*args: Value) -> Value:
    items = unify(*args)
    kind = t.ArrayType(items[0].type if items else NULL, any(item.nullable for item in items))
    sql = f"CAST([{', '.join(map(str, items))}] AS {types.engine_type(kind)})"
    return Value(sql, kind, False, nullable_items=tuple(item.nullable for item in items))


@function("size cardinality", "any", "ai | mp")
def _size(a: Value) -> Value:
    a = cast(a, t.ArrayType(NULL)) if a.type == NULL else a
    if not isinstance(a.type, t.ArrayType | t.MapType):
        raise unsuited("size", a)
    return result(
        f"CAST({'len' if isinstance(a.type, t.ArrayType) else 'cardinality'}(@0) AS INTEGER)", INT, a
    )


define("array_size", "array", INT, "len(@0)")


@function("get", "array, int", nullable=True)
def _get(a: Value, index: Value) -> Value:
    return result(
        "CASE WHEN @1 >= 0 THEN list_extract(@0, CAST(@1 AS BIGINT) + 1) END",
        array_type(a).elementType,
        a,
        index,
    )


@function("array_contains", "array, any", _ITEMS)
def _array_contains(a: Value, item: Value) -> Value:
    if item.type == NULL:
        raise unsuited("array_contains", item)
    value = result(
        f"CASE WHEN list_contains(@0, @1) THEN true WHEN @1 IS NOT NULL AND NOT {HAS_NULL} "
        f"OR len(@0) = 0 AND @1 IS NOT NULL THEN false END",
        BOOLEAN,
        *_with_item(a, item, widening=True),
    )
    return replace(value, nullable=value.nullable or array_type(a).containsNull)


@function("array_position", "array, any", _ITEMS)
def _array_position(a: Value, item: Value) -> Value:
    sql = (
        "CASE WHEN @0 IS NOT NULL AND @1 IS NOT NULL THEN "
        "CAST(coalesce(list_position(@0, @1), 0) AS BIGINT) END"
    )
    return result(sql, types.LONG, *_with_item(a, item))


@function("array_remove", "array, any", _ITEMS)
def _array_remove(a: Value, item: Value) -> Value:
    a, item = _with_item(a, item)
    sql = let(
        lambda x, y: unless_null(y, each("list_filter", x, lambda e: f"{e} IS DISTINCT FROM {y}")), a, item
    )
    return Value(sql, a.type, a.nullable or item.nullable)


def _adding(name: str, template: str) -> None:
    @function(name, "array, any", _ITEMS)
    def build(a: Value, item: Value) -> Value:
        a, item = _with_item(a, item)
        return Value(fill(template, a, item), t.ArrayType(item.type), a.nullable)


_adding("array_append", "@0 || [@1]")
_adding("array_prepend", "[@1] || @0")


@function("array_insert", "array, count, any", "ai, n, n2 | astr, 5, s | ai, -6, 1")
def _array_insert(a: Value, place: Value, item: Value) -> Value:
    if place.constant is None:
        raise unsuited("array_insert", place)
    a, item = _with_item(a, item)
    inserted = (
        "CASE WHEN @1 > 0 THEN list_resize(@0, @1 - 1) || [@2] || @0[@1:] "
        "ELSE list_reverse(list_resize(list_reverse(@0), -(@1) - 1) || [@2] || list_reverse(@0)[-(@1):]) END"
    )
    sql = raising("@1 = 0 AND @0 IS NOT NULL", "INVALID_INDEX_OF_ZERO", "The index 0 is invalid.", inserted)
    return Value(fill(sql, a, place, item), t.ArrayType(item.type), a.nullable or place.nullable)


@function("array_distinct", "array", "ai | ad | astr | aa")
def _array_distinct(a: Value) -> Value:
    sort_key("", a.type)
    return Value(_distinct(a), a.type, a.nullable)


@function("array_compact", "array")
def _array_compact(a: Value) -> Value:
    kind = t.ArrayType(array_type(a).elementType, False)
    return Value(each("list_filter", a, lambda e: f"{e} IS NOT NULL"), kind, a.nullable)


@function("array_union", "array, array", _PAIRS)
def _array_union(a: Value, b: Value) -> Value:
    a, b = unify(a, b, text=False)
    return _array_distinct(result("@0 || @1", a.type, a, b))


def _keeping(name: str, found: bool) -> None:
    @function(name, "array, array", _PAIRS)
    def build(a: Value, b: Value) -> Value:
        nulls = array_type(a).containsNull and (array_type(b).containsNull or not found)
        a, b = unify(a, b, text=False)

        def kept(x: str, y: str) -> str:
            test = "IS NOT NULL" if found else "IS NULL"
            return unless_null(y, each("list_filter", x, lambda e: f"list_position({y}, {e}) {test}"))

        kind = t.ArrayType(array_type(a).elementType, nulls)
        return _array_distinct(Value(let(kept, a, b), kind, a.nullable or b.nullable))


_keeping("array_intersect", True)
_keeping("array_except", False)


@function("arrays_overlap", "array, array", _PAIRS)
def _arrays_overlap(a: Value, b: Value) -> Value:
    a, b = unify(a, b, text=False)
    unknown = f"len(@0) > 0 AND len(@1) > 0 AND ({HAS_NULL} OR list_count(@1) < len(@1))"
    value = result(
        f"CASE WHEN list_has_any(@0, @1) THEN true WHEN {unknown} THEN NULL ELSE list_has_any(@0, @1) END",
        BOOLEAN,
        a,
        b,
    )
    return replace(value, nullable=value.nullable or array_type(a).containsNull)


@function("slice", "array, int, int", "ai, n, n2")
def _slice(a: Value, start: Value, count: Value) -> Value:
    first = "(CASE WHEN @1 < 0 THEN len(@0) + @1 + 1 ELSE @1 END)"
    cut = (
        f"CASE WHEN {first} < 1 THEN list_slice(@0, 1, 0 * @2) ELSE "
        f"list_slice(@0, {first}, {first} + @2 - 1) END"
    )
    wrong = "(@1 = 0 OR @2 < 0) AND len(@0) + @1 + @2 IS NOT NULL"
    return result(
        raising(wrong, "INVALID_PARAMETER_VALUE", "A slice can't start at 0 or have a negative length.", cut),
        a.type,
        a,
        start,
        count,
    )


@function("array_join", "array, text, text?", "astr, ',' | astr, s2, '?' | ai, '-'")
def _array_join(a: Value, separator: Value, null: Value | None = None) -> Value:
    if isinstance(array_type(a).elementType, types.NESTED):
        raise unsuited("array_join", a)
    items = cast(a, t.ArrayType(STRING)).sql
    if null is not None:
        items = unless_null(null, each("list_transform", items, lambda e: f"coalesce({e}, {null})"))
    return Value(join_with(items, separator.sql), STRING, any(v and v.nullable for v in (a, separator, null)))


def _sorted(a: Value, order: str, nulls: str) -> Value:
    if not isinstance(array_type(a).elementType, types.NESTED):
        return result(f"list_sort(@0, '{order}', '{nulls}')", a.type, a)

    def body(items: str) -> str:
        keys = each("list_transform", items, lambda e: sort_key(e, array_type(a).elementType))
        return f"list_select({items}, list_grade_up({keys}, '{order}', '{nulls}'))"

    return Value(let(body, a), a.type, a.nullable)


@function("sort_array", "array, boolean=true", "ai | ad, false | astr | aa | array(st, st2), false")
def _sort_array(a: Value, ascending: Value) -> Value:
    return _sorted(a, *(("ASC", "NULLS FIRST") if ascending.literal("an order") else ("DESC", "NULLS LAST")))


_COMPARATOR = (
    "lambdafunction((IF(((# IS NULL) AND (# IS NULL)), 0, (IF((# IS NULL), 1, (IF((# IS NULL), -1, "
    "(IF((# < #), -1, (IF((# > #), 1, 0)))))))))), #, #)"
).replace("#", "namedlambdavariable()")


@function(
    "array_sort",
    "array, lambda?",
    "ai | ad | aa | astr, (p, q) -> coalesce(length(q), 9) - coalesce(length(p), 9) "
    "| ai, (p, q) -> sign(p - 0L - q)::INT",
    label=lambda a, comparator=_COMPARATOR: f"array_sort({a}, {comparator})",
)
def _array_sort(a: Value, comparator: Closure | None = None) -> Value:
    if comparator is None:
        return _sorted(a, "ASC", "NULLS LAST")
    kind = array_type(a)
    other, item = (comparator.variable(i, kind.elementType, kind.containsNull) for i in (0, 1))
    order = comparator(other, item)
    if order.type != INT:
        raise unsuited("A comparator", order)
    sign = fill(
        raising("@0 IS NULL", "COMPARATOR_RETURNS_NULL", "The comparator gave NULL.", "sign(@0)"), order
    )

    def body(items: str) -> str:
        """The engine has no such sort, so each item is ranked by how many come before it."""
        here, there = f"{item}_place", f"{other}_place"
        compared = f"CASE WHEN {there} = {here} THEN 0 ELSE {sign} END"
        row = f"list_transform({items}, lambda {other}, {there}: {compared})"
        signs = f"list_transform({items}, lambda {item}, {here}: {row})"
        ranks = "list_transform(@0, lambda signs: len(list_filter(signs, lambda s: s < 0)))"
        implied = "list_transform(@1, lambda r: list_transform(@1, lambda s: sign(s - r)))"
        ordered = "list_select(@2, list_grade_up(list_transform(@1, lambda r, place: [r, place])))"
        checked = refusing(f"@0 <> {implied}", "a comparator that contradicts itself", ordered)
        return let(lambda found: fill(checked, found, fill(ranks, found), items), signs)

    return Value(let(body, a), a.type, a.nullable)


def _extreme(name: str, order: str) -> None:
    @function(name, "array", "ai | ad | astr | aa", nullable=True)
    def build(a: Value) -> Value:
        return Value(f"list_extract({_sorted(a, order, 'NULLS LAST')}, 1)", array_type(a).elementType)


_extreme("array_min", "ASC")
_extreme("array_max", "DESC")


@function("flatten", "array", "aa")
def _flatten(a: Value) -> Value:
    inner = array_type(Value("", array_type(a).elementType))
    sql = fill(f"CASE WHEN len(@0) = 0 OR NOT {HAS_NULL} THEN flatten(@0) END", a)
    return Value(sql, inner, a.nullable or array_type(a).containsNull)


@function("array_repeat", "any, count", "s, n | ai, 2")
def _array_repeat(item: Value, count: Value) -> Value:
    sql = let(lambda x: each("list_transform", f"range({count})", lambda _: x), item)
    return Value(sql, t.ArrayType(item.type, item.nullable), count.nullable)


@function("arrays_zip", "array, array*", "ai, astr | ai, array(1)")
def arrays_zip(*args: Value) -> Value:
    names = [str(i) if arg.alias is None else arg.alias for i, arg in enumerate(args)]

    def body(*lists: str) -> str:
        lengths = [f"len({items})" for items in lists]
        places = f"generate_series(1, greatest({', '.join(lengths)}) + 0 * ({' + '.join(lengths)}))"
        return each(
            "list_transform",
            places,
            lambda i: pack([(n, f"list_extract({a}, {i})") for n, a in zip(names, lists, strict=True)]),
        )

    fields = [t.StructField(name, array_type(arg).elementType) for name, arg in zip(names, args, strict=True)]
    return Value(
        let(body, *args), t.ArrayType(t.StructType(fields), False), any(arg.nullable for arg in args)
    )


def _moments(start: Value, stop: Value, step: Value | None) -> str:
    step = step or literal(MICROS["DAY"], types.DURATION)
    if not isinstance(step.type, types.INTERVALS) or step.literal("a step between times") <= 0:
        raise refusal(f"a sequence of times by {step.name}")
    least = step.constant * (28 * MICROS["DAY"] if isinstance(step.type, t.YearMonthIntervalType) else 1)

    def body(first: str, last: str) -> str:
        counts = f"generate_series(0, (epoch_us({last}) - epoch_us({first})) // {least} + 1)"
        moments = each(
            "list_transform",
            counts,
            lambda i: call("+", replace(start, sql=first), replace(step, sql=f"({i} * {step})")).sql,
        )
        kept = f"list_filter({moments}, lambda moment: moment <= {last})"
        return refusing(f"{last} < {first}", "a sequence of times that ends before it starts", kept)

    return let(body, start, stop)


@function(
    "sequence",
    "any, any, any?",
    "n, n2 | n, 4, n2 | dt, date_add(dt, n) | dt, date_add(dt, 70), INTERVAL 1 MONTH"
    " | ts, ts + INTERVAL 50 HOURS | ts, ts + INTERVAL 3 HOURS, INTERVAL 1 HOUR "
    "| ntz, ntz + INTERVAL 70 DAYS, INTERVAL 1 MONTH",
)
def _sequence(start: Value, stop: Value, step: Value | None = None) -> Value:
    nullable = any(v and v.nullable for v in (start, stop, step))
    by_months = step is not None and isinstance(step.type, t.YearMonthIntervalType)
    if start.type == stop.type and (start.type in (TIMESTAMP, NTZ) or (start.type == DATE and by_months)):
        return Value(_moments(start, stop, step), t.ArrayType(start.type, False), nullable)
    if start.type == stop.type == DATE:
        size = 1 if step is None else step.literal("a step between dates")
        if step is not None and not (
            isinstance(step.type, t.DayTimeIntervalType) and size % MICROS["DAY"] == 0
        ):
            raise refusal(f"a sequence of dates by {step.name}")
        days = _sequence(
            Value("0", INT),
            Value(f"CAST({stop} - {start} AS INTEGER)", INT),
            step and Value(f"({size // MICROS['DAY']})", INT),
        )
        return Value(
            each("list_transform", days, lambda i: f"{start} + {i}"), t.ArrayType(DATE, False), nullable
        )
    if any(v and v.type == STRING for v in (start, stop, step)):
        raise unsuited("sequence", start, stop)
    args = unify(
        start, stop, step or replace(start, sql=f"CASE WHEN {start} <= {stop} THEN 1 ELSE -1 END"), text=False
    )
    if args[0].type not in BITS:
        raise unsuited("sequence", start, stop)
    kind = t.ArrayType(args[0].type, False)
    wrong = "(@0 < @1 AND @2 <= 0) OR (@0 > @1 AND @2 >= 0)"
    series = (
        f"CAST(generate_series(@0, @1, CASE WHEN @2 = 0 THEN 1 ELSE @2 END) AS {types.engine_type(kind)})"
    )
    return Value(
        fill(raising(wrong, "ILLEGAL_ARGUMENT", "Illegal sequence boundaries.", series), *args),
        kind,
        nullable,
    )
