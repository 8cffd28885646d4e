"""Maps, structs, and taking a part of any nested value."""

import re
from dataclasses import replace

from pyspark.sql import types as t

from sluice.pyspark import _types as types
from sluice.pyspark._casts import cast, unify
from sluice.pyspark._errors import invalid, refusal
from sluice.pyspark._functions.arrays import HAS_NULL, array, array_type
from sluice.pyspark._functions.lambdas import predicate
from sluice.pyspark._functions.patterns import split
from sluice.pyspark._functions.table import OWN, Closure, call, function, result, unsuited
from sluice.pyspark._types import BITS, BOOLEAN, INT, STRING
from sluice.pyspark._values import (
    Value,
    each,
    field,
    fill,
    let,
    literal,
    pack,
    raising,
    reads_a_column,
    refusing,
    unless_null,
)

_OUTSIDE = "The index %s is out of bounds. Use `get` or `try_element_at` to get NULL instead."


def _map_type(value: Value) -> t.MapType:
    assert isinstance(value.type, t.MapType)
    return value.type


def make_struct(names: list[str], values: list[Value]) -> Value:
    pairs = list(zip(names, values, strict=True))
    kind = t.StructType([t.StructField(name, value.type, value.nullable) for name, value in pairs])
    return Value(pack([(name, value.sql) for name, value in pairs]), kind, False)


@function("struct", "opaque*", "i, s | i + 0 * n, st.a | n AS k")
def _struct(*args: Value) -> Value:
    return make_struct([f"col{i}" if v.alias is None else v.alias for i, v in enumerate(args, 1)], list(args))


@function("()", "opaque*", "=(i, n + 0, s AS k)", label=OWN)
def _row(*args: Value) -> Value:
    """A struct that is written as a list in parentheses."""
    made = _struct(*args)
    assert isinstance(made.type, t.StructType)
    listed = ", ".join(f"{name}, {arg.name}" for name, arg in zip(made.type.names, args, strict=True))
    return replace(made, name=f"named_struct({listed})")


@function("named_struct", "any*", "'a', i, 'B', ai")
def _named_struct(*args: Value) -> Value:
    if len(args) % 2 or any(name.type != STRING for name in args[::2]):
        raise unsuited("named_struct", *args)
    return make_struct([name.literal("a field's name") for name in args[::2]], list(args[1::2]))


def _find_field(kind: t.StructType, name: str) -> t.StructField:
    for found in kind:
        if found.name.lower() == name.lower():
            return found
    raise invalid("FIELD_NOT_FOUND", f"No such struct field `{name}` in {', '.join(kind.names)}.")


def _item(sql: str, a: Value, index: Value, first: int) -> Value:
    """Spark overlooks that the index may be null, and then gives now a 0 and now a NULL."""
    kind = array_type(a)
    nullable = a.nullable or kind.containsNull
    if not (index.nullable or reads_a_column(index.sql) or "namedlambdavariable()" in index.name):
        items = a.nullable_items if re.fullmatch(r"array\(.*\)", a.name, re.S) else ()
        if len(set(items)) > 1:
            place = index.literal("an index into array(), of values that may and may not be null,")
            place -= first * (place > 0)
            nullable = not -len(items) <= place < len(items) or items[place]
        nullable = nullable or not items
    if nullable:
        return Value(fill(sql, a, index), kind.elementType)
    if index.nullable:
        what = "a NULL index into an array that holds no nulls: use `get` or `try_element_at`"
        sql = refusing("@1 IS NULL", what, sql)
    return Value(fill(sql, a, index), kind.elementType, False)


def part(a: Value, key: Value) -> Value:
    """a[key] and a.key. A field keeps its name as an alias."""
    kind, name = a.type, f"{a.name}[{key.name}]"
    if isinstance(kind, t.StructType):
        found = _find_field(kind, key.literal("a field's name"))
        return Value(
            field(a, found.name),
            found.dataType,
            a.nullable or found.nullable,
            f"{a.name}.{key.name}",
            key.name,
        )
    if isinstance(kind, t.ArrayType) and isinstance(kind.elementType, t.StructType) and key.type == STRING:
        found = _find_field(kind.elementType, key.literal("a field's name"))
        fields = t.ArrayType(found.dataType, kind.containsNull or found.nullable)
        return Value(
            each("list_transform", a, lambda e: field(e, found.name)),
            fields,
            a.nullable,
            f"{a.name}.{key.name}",
            key.name,
        )
    if isinstance(kind, t.MapType):
        return Value(f"map_extract_value({a}, {_key(a, key)})", kind.valueType, True, name)
    if not isinstance(kind, t.ArrayType) or key.type not in BITS:
        raise unsuited("[]", a, key)
    sql = raising(
        "@1 < 0 AND @0 IS NOT NULL OR @1 >= len(@0)",
        "INVALID_ARRAY_INDEX",
        _OUTSIDE,
        "list_extract(@0, CAST(@1 AS BIGINT) + 1)",
        "@1",
    )

    return replace(_item(sql, a, key, 0), name=name)


function("[]", "any, any", "=ai[n] | =mp[s2] | =st.b | =array(st).A | =mp.a | =split(s, ',')[1]")(part)


def _key(a: Value, key: Value) -> Value:
    kind = _map_type(a).keyType
    if key.type in BITS and kind in BITS:
        return key
    if key.type != STRING and kind != STRING and types.widest([kind, key.type], text=False) != kind:
        raise unsuited("A map's key", a, key)
    return cast(key, kind)


def _element(name: str) -> None:
    @function(name, "any, any", "ai, n | ai, l | mp, s2")
    def build(a: Value, key: Value) -> Value:
        if isinstance(a.type, t.MapType):
            types.widest([a.type.keyType, key.type], text=False)
            return part(a, key)
        if key.type not in BITS or key.type == types.LONG:
            raise unsuited(name, a, key)
        sql = raising(
            "@1 = 0 AND @0 IS NOT NULL",
            "INVALID_INDEX_OF_ZERO",
            "The index 0 is invalid.",
            "list_extract(@0, @1)",
        )
        if name == "element_at":
            sql = raising(
                "abs(CAST(@1 AS BIGINT)) > len(@0)", "INVALID_ARRAY_INDEX_IN_ELEMENT_AT", _OUTSIDE, sql, "@1"
            )
            return _item(sql, a, cast(key, INT), 1)
        return Value(fill(sql, a, cast(key, INT)), array_type(a).elementType)


_element("element_at")
_element("try_element_at")


def update_field(a: Value, name: str, new: Value | None) -> Value:
    """Column.withField, or with no new value Column.dropFields."""
    if not isinstance(a.type, t.StructType):
        raise unsuited("withField", a)
    fields = {f.name.lower(): (f.name, Value(field(a, f.name), f.dataType, f.nullable)) for f in a.type}
    if new is None:
        fields.pop(name.lower(), None)
    else:
        fields[name.lower()] = name, new
    made = make_struct([n for n, _ in fields.values()], [v for _, v in fields.values()])
    change = "dropfield()" if new is None else f"WithField({new.name})"
    return Value(unless_null(a, made.sql), made.type, a.nullable, f"update_fields({a.name}, {change})")


@function("map_from_arrays", "array, array", "ai, ai2 | array('a', 'b'), array(i, n)")
def _map_from_arrays(keys: Value, values: Value) -> Value:
    if types.holds(keys.type, t.MapType):
        raise unsuited("A map's key", keys)
    kind = t.MapType(
        array_type(keys).elementType, array_type(values).elementType, array_type(values).containsNull
    )
    return result("map(@0, @1)", kind, keys, values)


@function("map", "any*", "s2, i | 'a', i, s2, l | =size(map())")
def _map(*args: Value) -> Value:
    if len(args) % 2:
        raise invalid("WRONG_NUM_ARGS", "map takes keys and values in pairs.")
    return _map_from_arrays(array(*args[::2]), array(*args[1::2]))


@function("map_keys", "map")
def _map_keys(a: Value) -> Value:
    return result("map_keys(@0)", t.ArrayType(_map_type(a).keyType), a)


@function("map_values", "map")
def _map_values(a: Value) -> Value:
    return result("map_values(@0)", t.ArrayType(_map_type(a).valueType), a)


@function("map_entries", "map")
def _map_entries(a: Value) -> Value:
    kind = _map_type(a)
    entry = [
        t.StructField("key", kind.keyType, False),
        t.StructField("value", kind.valueType, kind.valueContainsNull),
    ]
    return result("map_entries(@0)", t.ArrayType(t.StructType(entry), False), a)


@function("map_from_entries", "array", "array(st, st2) | map_entries(mp)")
def _map_from_entries(a: Value) -> Value:
    entry = array_type(a).elementType
    if not isinstance(entry, t.StructType) or len(entry) != 2:
        raise unsuited("map_from_entries", a)
    key, value = entry.fields
    sql = fill(f"CASE WHEN len(@0) = 0 OR NOT {HAS_NULL} THEN map_from_entries(@0) END", a)
    return Value(
        sql, t.MapType(key.dataType, value.dataType, value.nullable), a.nullable or array_type(a).containsNull
    )


@function("map_contains_key", "map, any", "mp, s2")
def _map_contains_key(a: Value, key: Value) -> Value:
    if key.type == types.NULL:
        raise unsuited("map_contains_key", key)
    types.widest([_map_type(a).keyType, key.type], text=False)
    return replace(
        result(unless_null("@1", "list_contains(map_keys(@0), @1)"), BOOLEAN, a, _key(a, key)), nullable=True
    )


@function("map_concat", "map, map*", "mp, map('z', 1) | mp, mp")
def _map_concat(*args: Value) -> Value:
    maps = unify(*args)
    entries = " || ".join(f"map_entries({m})" for m in maps)
    return Value(f"map_from_entries({entries})", maps[0].type, any(m.nullable for m in maps))


@function("str_to_map", "text, text=',', text=':'", "s | s, ' ', 'b'")
def _str_to_map(a: Value, between: Value, within: Value) -> Value:
    def entry(e: str) -> str:
        return let(
            lambda p: pack([("key", f"{p}[1]"), ("value", f"{p}[2]")]),
            split(Value(e, STRING), within, literal(2)),
            inline=0,
        )

    if not (between.literal("a delimiter") and within.literal("a delimiter")):
        raise refusal("str_to_map with an empty delimiter")
    entries = each("list_transform", split(a, between, literal(-1)), entry)
    return Value(f"map_from_entries({entries})", t.MapType(STRING, STRING), a.nullable)


@function("map_zip_with", "map, map, lambda", "mp, map('a', n, 'z', 1), (k, p, q) -> concat(k, p, q)")
def _map_zip_with(a: Value, b: Value, body: Closure) -> Value:
    keys = call("array_union", _map_keys(a), _map_keys(b))
    key = body.variable(0, array_type(keys).elementType, False)
    new = body(key, *(replace(part(m, key), name=key.name) for m in (a, b)))
    sql = let(lambda k: f"map({k}, list_transform({k}, lambda {key}: {new}))", keys)
    return Value(sql, t.MapType(key.type, new.type, new.nullable), a.nullable or b.nullable)


def _over_entries(name: str, tests: str) -> None:
    @function(name, "map, lambda", tests)
    def build(a: Value, body: Closure) -> Value:
        kind, entry = _map_type(a), body.variable(0, types.NULL, False)
        key = replace(entry, sql=field(entry, "key"), type=kind.keyType)
        value = replace(
            entry, sql=field(entry, "value"), type=kind.valueType, nullable=kind.valueContainsNull
        )
        new = body(key, value)
        if name == "map_filter":
            return Value(
                f"map_from_entries(list_filter(map_entries({a}), lambda {entry}: {predicate(new)}))",
                kind,
                a.nullable,
            )
        key, value = (new, value) if name == "transform_keys" else (key, new)
        entries = (
            f"list_transform(map_entries({a}), lambda {entry}: "
            f"{pack([('key', key.sql), ('value', value.sql)])})"
        )
        return Value(
            f"map_from_entries({entries})", t.MapType(key.type, value.type, value.nullable), a.nullable
        )


_over_entries("map_filter", "mp, (k, v) -> v > 1")
_over_entries("transform_keys", "mp, (k, v) -> upper(k) | mp, (k, v) -> v + 0")
_over_entries("transform_values", "mp, (k, v) -> concat(k, v)")
