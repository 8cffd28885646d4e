"""JSON within a column."""

import json
import re

from pyspark.sql import types as t

from sluice.pyspark import _clock as clock
from sluice.pyspark import _types as types
from sluice.pyspark._casts import cast
from sluice.pyspark._errors import refusal
from sluice.pyspark._functions.table import OWN, function, unsuited
from sluice.pyspark._spelling import joined, to_text
from sluice.pyspark._sql.tokens import parse_type
from sluice.pyspark._types import BITS, BOOLEAN, DATE, DOUBLE, FLOAT, INT, NTZ, NULL, STRING, TIMESTAMP
from sluice.pyspark._values import Value, each, field, fill, let, literal, pack, quoted, refusing, unless_null

_STRING = r'"(?:[^"\\]|\\.)*"'
_MOMENT = "yyyy-MM-dd'T'HH:mm:ss.SSS"
_STEP = r"\.([^.\[*\s][^.\[]*)|\['([^'?*]+)'\]|\[(\d+)\]"
_INTEGER = "('BIGINT', 'UBIGINT')"


def _document(words: Value | str) -> str:
    """Returns the JSON, or NULL for text that can't start any. Spark reads a part of what is broken."""
    outside = f"regexp_replace(@0, {quoted(_STRING)}, '', 'g')"
    odd = f"regexp_matches({outside}, '(?i)nan|inf|,\\s*[}}\\]]')"
    doubtful = (
        f"CASE WHEN json_valid(@0) THEN {odd} ELSE regexp_matches(@0, '^\\s*[\\[{{].*[\"''\\d]', 's') END"
    )
    return fill(
        refusing(
            doubtful,
            "JSON that is broken after its start",
            "CASE WHEN json_valid(@0) THEN CAST(@0 AS JSON) END",
        ),
        words,
    )


def _as_text(node: str) -> str:
    """Spark writes fractions within JSON anew, as Java's doubles."""
    kind = f"json_type({node})"
    fraction = (
        f"regexp_matches(regexp_replace(CAST({node} AS VARCHAR), {quoted(_STRING)}, "
        f"'', 'g'), '\\d[eE]|\\d{{8}}\\.|0\\.000')"
    )
    text = f"json_extract_string({node}, '$')"
    return refusing(
        f"{kind} IN ('OBJECT', 'ARRAY', 'DOUBLE') AND {fraction}",
        "the text of a very large or small fraction in JSON",
        text,
    )


def path_steps(path: Value) -> list[str | int]:
    text = path.literal("a JSON path")
    if not re.fullmatch(rf"\$(?:{_STEP})*", text):
        raise refusal(f"the JSON path {text}")
    return [
        int(index) if index else dotted or bracketed for dotted, bracketed, index in re.findall(_STEP, text)
    ]


def _at(node: str, steps: list[str | int]) -> str:
    keys = (
        f"[{step}]" if isinstance(step, int) else "." + json.dumps(step, ensure_ascii=False) for step in steps
    )
    return f"json_extract({node}, {quoted('$' + ''.join(keys))})"


@function(
    "get_json_object",
    "text, text",
    "js, '$.a' | js, '$.b.c' | js, '$.d[1]' | js, '$' | js, '$.b' | js, '$.d[*]' | js, \"$['b'].c\" "
    "| '[{\"a\": \"x\"}, {}]', '$[*].a'",
    nullable=True,
)
def _get_json_object(words: Value, path: Value) -> Value:
    before, wildcard, after = path.literal("a JSON path").partition("[*]")
    steps = path_steps(literal(before))
    null = "NULL" if steps and isinstance(steps[-1], str) else "'null'"

    def one(node: str) -> str:
        return f"CASE WHEN json_type({node}) = 'NULL' THEN {null} ELSE {_as_text(node)} END"

    def several(node: str) -> str:
        """Spark leaves out the brackets around one match, but not its quotes."""
        within = path_steps(literal("$" + after))
        found = each("list_transform", f"json_extract({node}, '$[*]')", lambda e: _at(e, within))
        kept = f"list_filter({found}, lambda found: json_type(found) <> 'NULL')" if within else found
        text = _as_text("to_json(@0)")
        return fill(f"CASE WHEN len(@0) = 1 THEN ({text})[2:-2] WHEN len(@0) > 1 THEN {text} END", kept)

    return Value(let(several if wildcard else one, _at(_document(words), steps)), STRING)


def _member(node: str, name: str) -> str:
    found = f"json_extract({node}, {quoted('/' + name.replace('~', '~0').replace('/', '~1'))})"
    twice = f"len(list_filter(json_keys({node}), lambda key: key = {quoted(name)})) > 1"
    return refusing(twice, "JSON that has a key twice", found)


@function("json_tuple", "any, text, text*", "js, 'a', 'b'", role="generator")
def _json_tuple(words: Value, *names: Value) -> Value:
    if words.type != STRING:
        raise unsuited("json_tuple", words)

    def row(node: str) -> str:
        return pack(
            [
                (f"c{i}", let(_as_text, _member(node, name.literal("a field's name"))))
                for i, name in enumerate(names)
            ]
        )

    whole = fill("CASE WHEN json_type(@0) = 'OBJECT' THEN @0 END", _document(words))
    kind = t.StructType([t.StructField(f"c{i}", STRING) for i in range(len(names))])
    return Value(f"[{let(row, whole)}]", t.ArrayType(kind, False))


@function("json_array_length", "text", "js", nullable=True)
def _json_array_length(words: Value) -> Value:
    return Value(
        fill(
            "CASE WHEN json_type(@0) = 'ARRAY' THEN CAST(json_array_length(@0) AS INTEGER) END",
            _document(words),
        ),
        INT,
    )


@function("json_object_keys", "text", "js", nullable=True)
def _json_object_keys(words: Value) -> Value:
    return Value(
        fill("CASE WHEN json_type(@0) = 'OBJECT' THEN json_keys(@0) END", _document(words)),
        t.ArrayType(STRING),
    )


def _read(node: str, kind: t.DataType, in_struct: bool = False) -> str:
    """A field of the wrong type is null. Within arrays and maps Spark drops more, so that is refused."""

    def body(n: str) -> str:
        shape, text = f"json_type({n})", f"json_extract_string({n}, '$')"
        if kind == STRING:
            return _as_text(n)
        if kind == BOOLEAN:
            fits, sql = f"{shape} = 'BOOLEAN'", f"{text} = 'true'"
        elif kind in BITS and BITS[kind] >= 32:
            sql = f"TRY_CAST({text} AS {types.engine_type(kind)})"
            fits = f"{shape} IN {_INTEGER} AND {sql} IS NOT NULL"
        elif kind in (FLOAT, DOUBLE) or isinstance(kind, t.DecimalType):
            fits, sql = (
                f"{shape} IN ('BIGINT', 'UBIGINT', 'DOUBLE')",
                f"TRY_CAST({text} AS {types.engine_type(kind)})",
            )
            if isinstance(kind, t.DecimalType):
                sql = refusing(
                    f"{shape} = 'DOUBLE' AND length({text}) > 15",
                    "from_json of a decimal of over 15 digits",
                    sql,
                )
        elif kind in (DATE, TIMESTAMP, NTZ):
            sql = cast(Value(text, STRING), kind, tolerant=True).sql
            fits = f"{shape} = 'VARCHAR' AND {sql} IS NOT NULL"
        elif isinstance(kind, t.ArrayType):
            fits = f"{shape} = 'ARRAY'"
            sql = each("list_transform", f"json_extract({n}, '$[*]')", lambda e: _read(e, kind.elementType))
        elif isinstance(kind, t.MapType) and kind.keyType == STRING:
            values = each("list_transform", f"json_extract({n}, '$.*')", lambda e: _read(e, kind.valueType))
            fits, sql = f"{shape} = 'OBJECT'", f"map(json_keys({n}), {values})"
        elif isinstance(kind, t.StructType):
            fits, sql = f"{shape} = 'OBJECT'", _fields(n, kind)
        else:
            raise refusal(f"from_json of {types.spelled(kind)}")
        read = f"CASE WHEN {fits} THEN {sql} END"
        if in_struct and (kind in BITS or kind == BOOLEAN or isinstance(kind, types.NESTED)):
            return read
        doubtful = f"{shape} <> 'NULL' AND NOT ({fits})"
        if in_struct and kind in (FLOAT, DOUBLE):  # Spark reads only these from a string
            doubtful = f"regexp_matches({text}, '^[+-]?(NaN|INF|Infinity)$')"
        return refusing(doubtful, f"from_json of a value that isn't {types.spelled(kind)}", read)

    return let(body, node, inline=0)


def _fields(node: str, kind: t.StructType) -> str:
    return pack([(f.name, _read(_member(node, f.name), f.dataType, in_struct=True)) for f in kind])


@function(
    "from_json",
    "text, text",
    "js, 'a INT, b STRUCT<c: STRING>, d ARRAY<DOUBLE>' | js, 'a STRING, b STRING, d STRING' "
    "| js, 'a DOUBLE' | '[1, "
    "null]', 'ARRAY<INT>' | '{\"a\": 1}', 'MAP<STRING, INT>'",
    nullable=True,
    label=OWN,
)
def _from_json(words: Value, schema: Value) -> Value:
    text = schema.literal("a schema")
    kind = types.with_nulls(
        t._parse_datatype_json_string(text) if text.lstrip().startswith("{") else parse_type(text)
    )
    if isinstance(kind, t.StructType):
        if "_corrupt_record" in kind.names:
            raise refusal("_corrupt_record in from_json")
        row = let(
            lambda n: _fields(n, kind),
            fill("CASE WHEN json_type(@0) = 'OBJECT' THEN @0 END", _document(words)),
        )
        return Value(
            f"CASE WHEN regexp_matches({words}, '\\S') THEN {row} END", kind, name=f"from_json({words.name})"
        )
    if not isinstance(kind, types.NESTED):
        raise unsuited("from_json", Value("", kind))
    document = _document(words)
    if isinstance(kind, t.ArrayType) and isinstance(kind.elementType, t.StructType):
        document = fill("CASE WHEN json_type(@0) = 'OBJECT' THEN json_array(@0) ELSE @0 END", document)
    name = "entries" if isinstance(kind, t.MapType) else f"from_json({words.name})"
    return Value(_read(document, kind), kind, name=name)


def _write(sql: str, kind: t.DataType) -> str:
    def string(text: str) -> str:
        return f"CAST(to_json({text}) AS VARCHAR)"

    def or_null(item: str, of: t.DataType) -> str:
        return f"coalesce({_write(item, of)}, 'null')"

    if kind in (FLOAT, DOUBLE):
        return fill("CASE WHEN isfinite(@0) THEN @1 ELSE '\"' || @1 || '\"' END", sql, to_text(sql, kind))
    if isinstance(kind, t.DecimalType) and kind.scale > 6:
        raise refusal("to_json of a decimal with a scale above 6")
    if isinstance(kind, t.NumericType) or kind in (BOOLEAN, NULL):
        return to_text(sql, kind)
    if kind in (STRING, DATE):
        return string(to_text(sql, kind))
    if kind == TIMESTAMP:
        return string(clock.write(sql, quoted(f"{_MOMENT}XXX")))
    if kind == NTZ:
        return string(clock.write(sql, quoted(_MOMENT), "UTC"))
    if kind == types.BINARY:
        return string(f"base64({sql})")
    if kind == types.VARIANT:
        return sql
    if isinstance(kind, t.ArrayType):
        return (
            f"('[' || {joined(each('list_transform', sql, lambda e: or_null(e, kind.elementType)), ',')} "
            f"|| ']')"
        )
    if isinstance(kind, t.MapType) and (kind.keyType == STRING or kind.keyType in BITS):
        members = each(
            "list_transform",
            f"map_entries({sql})",
            lambda e: (
                f"{string(to_text(field(e, 'key'), kind.keyType))} || ':' || "
                f"{or_null(field(e, 'value'), kind.valueType)}"
            ),
        )
        return f"('{{' || {joined(members, ',')} || '}}')"
    if not isinstance(kind, t.StructType):
        raise refusal(f"to_json of {types.spelled(kind)}")

    def struct(s: str) -> str:
        members = [f"{string(quoted(f.name))} || ':' || {_write(field(s, f.name), f.dataType)}" for f in kind]
        return unless_null(s, f"'{{' || concat_ws(',', {', '.join(members)}) || '}}'")

    return let(struct, sql)


@function(
    "to_json", "opaque", "st | mp | ad | struct(s, m, b) | struct(ts, dt, ntz, x) | array(st)", nullable=True
)
def _to_json(a: Value) -> Value:
    if not isinstance(a.type, (*types.NESTED, t.VariantType)):
        raise unsuited("to_json", a)
    return Value(_write(a.sql, a.type), STRING)
