"""Functions of text and bytes."""

import re
from dataclasses import replace

from pyspark.sql import types as t

from sluice.pyspark._casts import cast, unify
from sluice.pyspark._errors import refusal
from sluice.pyspark._functions.table import call, define, function, result, unsuited
from sluice.pyspark._spelling import join_with
from sluice.pyspark._types import BINARY, BOOLEAN, INT, NESTED, NULL, STRING
from sluice.pyspark._values import (
    Value,
    each,
    fill,
    in_go,
    let,
    literal,
    quoted,
    raising,
    refusing,
    unless_null,
)

# Letters whose capital is more than one letter. The engine maps letters one to one.
_EXPANDING = r"[ß\x{149}\x{1f0}\x{390}\x{3b0}\x{587}\x{1e96}-\x{1e9a}\x{1f50}-\x{1fff}\x{fb00}-\x{fb17}]"
_CASED = r"\p{Lu}\p{Ll}\p{Lt}"
_IGNORABLE = r"\p{Mn}\p{Me}\p{Cf}\p{Lm}\p{Sk}\x27.:\xb7\x{387}\x{2018}\x{2019}\x{2024}\x{2027}"
_FINAL_SIGMA = f"([{_CASED}][{_IGNORABLE}]*)Σ([{_IGNORABLE}]*(?:[^{_CASED}{_IGNORABLE}]|$))"
_UPPER = f"CASE WHEN regexp_matches(@0, '{_EXPANDING}') THEN {in_go('upper', '@0')} ELSE upper(@0) END"
_LOWER = (
    "CASE WHEN strlen(@0) = length(@0) THEN lower(@0) ELSE "
    f"lower(regexp_replace(replace(@0, 'İ', 'i\u0307'), '{_FINAL_SIGMA}', '\\1ς\\2', 'g')) END"
)
_CHARACTERS = "regexp_extract_all(@0, '(?s).')"

define("upper ucase", "string", STRING, _UPPER)
define("lower lcase", "string", STRING, _LOWER)
define("ascii", "string", INT, "CASE WHEN @0 = '' THEN 0 ELSE unicode(@0) END")
define(
    "chr char", "long", STRING, "CASE WHEN @0 < 0 THEN '' ELSE chr(CAST(@0 % 256 AS INTEGER)) END", "l | i"
)
define("repeat", "string, int", STRING, "repeat(@0, @1)")
define("space", "int", STRING, "repeat(' ', @0)")
define("replace", "string, string, string=''", STRING, "replace(@0, @1, @2)", "s, s2 | s, s2, 'é'")
define("instr", "string, string", INT, "instr(@0, @1)")
define("left", "string, int", STRING, "left(@0, CASE WHEN @1 < 0 THEN 0 ELSE @1 END)")
define("right", "string, int", STRING, "right(@0, CASE WHEN @1 < 0 THEN 0 ELSE @1 END)", nullable=True)
define("octet_length", "binary", INT, "octet_length(@0)", "s | x")
define("bit_length", "binary", INT, "8 * octet_length(@0)", "s | x")
define(
    "base64",
    "binary",
    STRING,
    r"rtrim(regexp_replace(base64(@0), '(.{76})', '\1' || chr(13) || chr(10), 'g'), chr(13) || chr(10))",
    "s | x | repeat(s, 30)",
)
define(
    "unbase64",
    "string",
    BINARY,
    fill("from_base64(@0 || repeat('=', -length(@0) & 3))", "regexp_replace(@0, '[^A-Za-z0-9+/=]', '', 'g')"),
    "base64(x) | base64(repeat(s, 30)) | 'a G-k' | 'YQ'",
)
define(
    "unhex",
    "string",
    BINARY,
    "CASE WHEN regexp_full_match(@0, '[0-9a-fA-F]*') THEN unhex(@0) END",
    "s | num | hex(x)",
    nullable=True,
)
define(
    "url_encode",
    "string",
    STRING,
    "replace(replace(replace(url_encode(@0), '%20', '+'), '%2A', '*'), '~', '%7E')",
    nullable=True,
)
define("quote", "string", STRING, r"'''' || replace(@0, '''', '\''') || ''''", nullable=True)
define(
    "find_in_set",
    "string, string",
    INT,
    "CASE WHEN @0 IS NOT NULL AND @1 IS NOT NULL THEN "
    "coalesce(list_position(string_split(@1, ','), @0), 0) END",
    "s2, s",
)
define("levenshtein", "string, string", INT, in_go("levenshtein", "@0", "@1"))
define("soundex", "text", STRING, in_go("soundex", "@0"), "s | 'Ashcraft' | 'Tymczak' | 'Pfister'")
define("initcap", "string", STRING, in_go("initcap", "@0"), "s | concat('ß', s2, ' ǆ ﬁn')")


def _test(name: str, engine: str) -> None:
    @function(name, "string, string")
    def build(a: Value, b: Value) -> Value:
        return result(f"{engine}(@0, @1)", BOOLEAN, a, b)


_test("contains", "contains")
_test("startswith", "starts_with")
_test("endswith", "ends_with")


@function("length char_length character_length len", "any", "s | x | d")
def _length(a: Value) -> Value:
    if isinstance(a.type, t.ArrayType | t.MapType | t.StructType):
        raise unsuited("length", a)
    if a.type == BINARY:
        return result("CAST(octet_length(@0) AS INTEGER)", INT, a)
    return result("CAST(length(@0) AS INTEGER)", INT, cast(a, STRING))


def _trimming(name: str, side: str) -> None:
    def title(*names: str) -> str:
        return f"{name}({names[0]})" if len(names) == 1 else f"TRIM({side} {names[0]} FROM {names[1]})"

    @function(name, "string, string?", f"s | =trim({side} s2 FROM s)", label=title)
    def build(a: Value, b: Value | None = None) -> Value:
        return result(f"{name}(@0, @1)", STRING, *((a, literal(" ")) if b is None else (b, a)))


_trimming("trim", "BOTH")
_trimming("ltrim", "LEADING")
_trimming("rtrim", "TRAILING")


@function("btrim", "string, string?", "s | s, s2")
def _btrim(a: Value, characters: Value | None = None) -> Value:
    return result("trim(@0, @1)", STRING, a, characters or literal(" "))


@function(
    "substring substr",
    "string, int, int=2147483647",
    "s, n | s, n, n2 | s, i, i2 | s, 2, 2 | =substring(s FROM 2 FOR 1)",
)
def substring(a: Value, start: Value, count: Value) -> Value:
    if all(isinstance(v.constant, int) and v.constant > 0 for v in (start, count)):
        return result("substr(@0, @1, @2)", STRING, a, start, count)
    first = "(CASE WHEN @1 > 0 THEN @1 - 1 WHEN @1 < 0 THEN length(@0) + @1 WHEN @1 = 0 THEN 0 END)"
    cut = f"substr(@0, greatest({first}, 0) + 1, greatest(least({first}, 0) + @2, 0))"
    return result(unless_null("@1 + CAST(@2 AS BIGINT)", cut), STRING, a, start, count)


@function("overlay", "string, string, int, int=-1", "s, s2, n | s, s2, n, n2")
def _overlay(a: Value, new: Value, start: Value, count: Value) -> Value:
    before = substring(a, literal(1), result("@0 - 1", INT, start))
    after = result(
        "CAST(@0 + CASE WHEN @1 < 0 THEN length(@2) ELSE @1 END AS INTEGER)", INT, start, count, new
    )
    return result("@0 || @1 || @2", STRING, before, new, substring(a, after, literal(2**31 - 1)))


for _side in "lr":
    define(
        f"{_side}pad",
        "string, int, string=' '",
        STRING,
        f"CASE WHEN @1 <= 0 THEN left(@0, 0) || left(@2, 0) WHEN @2 = '' THEN "
        f"left(@0, @1) ELSE {_side}pad(@0, @1, @2) END",
        "s, n | s, 7, s2 | s, n, s2",
    )


@function("locate position", "string, string, int=1", "s2, s | s2, s, n")
def _locate(wanted: Value, a: Value, start: Value) -> Value:
    sql = (
        "CAST(CASE WHEN @2 IS NULL THEN 0 WHEN @0 IS NULL OR @1 IS NULL THEN NULL WHEN @2 < 1 THEN 0 "
        "WHEN @0 = '' THEN 1 ELSE coalesce(nullif(instr(substr(@1, @2), @0), 0) + @2 - 1, 0) END AS INTEGER)"
    )
    return Value(fill(sql, wanted, a, start), INT, wanted.nullable or a.nullable)


define(
    "translate",
    "string, string, string",
    STRING,
    "translate(@0, @1, @2)",
    "s, 'abé', 'X' | s, s2, 'xyz' | s, 'aa', 'xy'",
)
define(
    "split_part",
    "string, string, int",
    STRING,
    raising(
        "@2 = 0 AND @0 || @1 IS NOT NULL",
        "INVALID_INDEX_OF_ZERO",
        "The index 0 is invalid.",
        unless_null(
            "@0 || @1 || @2", "coalesce((CASE WHEN @1 = '' THEN [@0] ELSE string_split(@0, @1) END)[@2], '')"
        ),
    ),
    "s, s2, n | s, ',', n",
    nullable=True,
)


define(
    "substring_index",
    "string, string, int",
    STRING,
    in_go("substring_index", "@0", "@1", "@2"),
    "s, ',', n | s, s2, n | s, 'aba', n",
)


@function("concat", "any*", "s, s2 | s, i, d | ai, ai2 | x, x | ai, ad | =s || s2")
def _concat(*args: Value) -> Value:
    if any(isinstance(arg.type, t.ArrayType) for arg in args):
        if not all(isinstance(arg.type, t.ArrayType) for arg in args):
            raise unsuited("concat", *args)
        values = unify(*args)
    elif any(isinstance(arg.type, t.MapType | t.StructType) for arg in args):
        raise unsuited("concat", *args)
    else:
        kind = BINARY if args and all(arg.type == BINARY for arg in args) else STRING
        values = [cast(arg, kind) for arg in args] or [literal("")]
    return Value(f"({' || '.join(map(str, values))})", values[0].type, any(v.nullable for v in values))


@function("concat_ws", "string, any*", "s2, s, i | ',', astr, s | '-'")
def _concat_ws(separator: Value, *args: Value) -> Value:
    if any(isinstance(getattr(arg.type, "elementType", arg.type), NESTED) for arg in args):
        raise unsuited("concat_ws", *args)
    lists = [
        cast(arg, t.ArrayType(STRING)).sql if isinstance(arg.type, t.ArrayType) else f"[{cast(arg, STRING)}]"
        for arg in args
    ]
    items = f"list_concat({', '.join(lists or ['CAST([] AS VARCHAR[])'])})"
    return Value(f"concat_ws({separator}, {items})", STRING, separator.nullable)


@function("elt", "int, string, string*", "n, s, s2", nullable=True)
def _elt(index: Value, *options: Value) -> Value:
    def chosen(place: str) -> str:
        branches = " ".join(f"WHEN {place} = {i} THEN {option}" for i, option in enumerate(options, 1))
        outside = f"{place} NOT BETWEEN 1 AND {len(options)}"
        return raising(
            outside, "INVALID_ARRAY_INDEX", "The index %s is out of bounds.", f"CASE {branches} END", place
        )

    return Value(f"({let(chosen, index)})", STRING)


@function("reverse", "any", "s | ai | i")
def _reverse(a: Value) -> Value:
    if isinstance(a.type, t.ArrayType):
        return result("list_reverse(@0)", a.type, a)
    if isinstance(a.type, t.MapType | t.StructType | t.BinaryType):
        raise unsuited("reverse", a)
    # The engine's own reverse keeps combining marks with their letters.
    return result(unless_null("@0", f"concat_ws('', list_reverse({_CHARACTERS}))"), STRING, cast(a, STRING))


def _utf8(charset: Value) -> None:
    if charset.literal("a charset").upper() != "UTF-8":
        raise refusal(f"the charset {charset.name}")


@function("encode", "string, string", "s, 'UTF-8'", nullable=True)
def _encode(a: Value, charset: Value) -> Value:
    _utf8(charset)
    return cast(a, BINARY)


@function("decode", "any, any, any*", "s, 'utf-8' | n, 1, 'a', NULL, s, 'c' | s2, 'a', 1")
def _decode(a: Value, *args: Value) -> Value:
    """With more than a charset, it is Oracle's: pairs of a value and its result, and then a default."""
    if len(args) > 1:
        pairs = zip(args[::2], args[1::2], strict=False)
        branches = [part for value, result in pairs for part in (call("<=>", a, value), result)]
        return call("when", *branches, *(args[len(branches) :] or [literal(None, STRING)]))
    _utf8(args[0])
    if a.type not in (BINARY, STRING, NULL):
        raise unsuited("decode", a)
    return replace(cast(a, STRING), nullable=True)


_URL = r"^(\w+)://((?:([\w:.-]*)@)?((?:[a-zA-Z\d]+(?:[.-][a-zA-Z\d]+)*\.)?[a-zA-Z][a-zA-Z\d]*|\d+\.\d+\.\d+\.\d+)(?::\d+)?)"
_URL += r"((/{0}*)?(\?({0}|\?)*)?)(#({0}|\?)*)?$".format(r"(?:[\w.~!$&'()*+,;=:@/-]|%[\da-fA-F]{2})")
_URL_PARTS = {
    "PROTOCOL": 1,
    "AUTHORITY": 2,
    "USERINFO": 3,
    "HOST": 4,
    "FILE": 5,
    "PATH": 6,
    "QUERY": 7,
    "REF": 9,
}


@function(
    "parse_url",
    "string, string, string?",
    " | ".join(f"if(b, 'https://u@a.b-c.com:80/p%20/?x=1&y=#f', 'ftp://h'), '{part}'" for part in _URL_PARTS)
    + " | 'http://h?x=1&y=&ax=2', 'QUERY', 'y' | 'http://h/?ax=2', 'QUERY', 'x'",
    nullable=True,
)
def _parse_url(url: Value, part: Value, key: Value | None = None) -> Value:
    name = part.literal("the part of a URL")
    if name not in _URL_PARTS or (
        key and (name != "QUERY" or not re.fullmatch(r"[\w-]+", key.literal("a key")))
    ):
        raise refusal(f"this part of a URL: {(key or part).name}")
    sql = f"regexp_extract(@0, @1, {_URL_PARTS[name]})"
    if name in ("USERINFO", "QUERY", "REF"):
        sql = f"substr(nullif({sql}, ''), {1 + (name != 'USERINFO')})"
    if key:
        sql = f"regexp_extract_all({sql}, '(?:&|^){key.constant}=([^&]*)', 1)[1]"
    checked = refusing("NOT regexp_matches(@0, @1)", "a URL that is relative, malformed or unusual", sql)
    return Value(fill(checked, url, quoted(_URL)), STRING)


@function("url_decode", "string", "url_encode(s) | 'a%zz'", nullable=True)
def _url_decode(a: Value) -> Value:
    broken = "NOT regexp_full_match(@0, '([^%]|%[0-9a-fA-F]{2})*')"
    decoded = "url_decode(replace(@0, '+', ' '))"
    known = refusing(f"@0 IS NOT NULL AND try({decoded}) IS NULL", "url_decode of what isn't UTF-8", decoded)
    return result(raising(broken, "CANNOT_DECODE_URL", "%s isn't well formed.", known, "@0"), STRING, a)


@function(
    "mask",
    "text, string='X', string='x', string='n', string=NULL",
    "s | s, 'Y', NULL, 'd', '*'",
    nullable=True,
)
def _mask(a: Value, *masks: Value) -> Value:
    if not all(mask.is_literal and (mask.constant is None or len(mask.constant) == 1) for mask in masks):
        raise refusal("a mask that isn't one literal character")

    def masked(c: str) -> str:
        upper, lower, digit, other = (c if mask.constant is None else mask.sql for mask in masks)
        tests = [f"regexp_matches({c}, '\\p{{{kind}}}')" for kind in ("Lu", "Ll", "Nd")]
        return (
            f"CASE WHEN {tests[0]} THEN {upper} WHEN {tests[1]} THEN {lower} "
            f"WHEN {tests[2]} THEN {digit} ELSE {other} END"
        )

    sql = join_with(each("list_transform", fill(_CHARACTERS, a), masked), "''")
    wide = r"regexp_matches(@0, '[\x{10000}-\x{10ffff}]')"
    return Value(fill(refusing(wide, "mask of characters past U+FFFF", "@1"), a, sql), STRING)
