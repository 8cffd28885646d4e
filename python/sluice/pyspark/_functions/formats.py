"""Numbers and text, written by a format."""

import re

from pyspark.sql import types as t

from sluice.pyspark._casts import cast
from sluice.pyspark._errors import refusal
from sluice.pyspark._functions.table import function, result, unsuited
from sluice.pyspark._spelling import to_text
from sluice.pyspark._types import BITS, DOUBLE, FLOAT, INT, LONG, NULL, STRING
from sluice.pyspark._values import Value, fill, in_go, quoted, refusing

# For each of Java's conversions, the flags and the types that it takes.
_CONVERSIONS: dict[str, tuple[str, tuple[type, ...]]] = {
    "s": ("-", (t.NumericType, t.StringType, t.BooleanType)),
    "b": ("-", (t.BooleanType,)),
    "d": ("-0,+", (t.IntegralType,)),
    "x": ("-0", (t.IntegralType,)),
    "X": ("-0", (t.IntegralType,)),
    "f": ("-0,+", (t.DoubleType, t.FloatType)),
    "e": ("-0+", (t.DoubleType,)),
}


def _converted(piece: str, arg: Value) -> str:
    found = re.fullmatch(r"%(?:\d+\$)?([-0,+]*)(\d{0,2})(?:\.(\d\d?))?(.)", piece)
    flags, width, places, letter = found.groups("") if found else ("", "", "", "")
    allowed, kinds = _CONVERSIONS.get(letter, ("", ()))
    padding = {"-", "0"} & set(flags)
    if (
        not (isinstance(arg.type, kinds) or (kinds and arg.type == NULL))
        or (isinstance(arg.type, t.DecimalType) and arg.type.scale > 6)
        or set(flags) - set(allowed)
        or len(padding) > bool(width)
        or (places and letter in "dxX")
    ):
        raise refusal(f"the format {piece} for {arg.name}")
    null = "false" if letter == "b" else "NULL" if letter == "X" else "null"
    if letter in "sb":
        text = to_text(arg.sql, arg.type)
        text = f"left({text}, {places})" if places else text
    elif letter in "xX":
        digits = f"right(printf('%{letter}', {cast(arg, LONG)}), {BITS.get(arg.type, 64) // 4})"
        text = fill(f"repeat('0', {width if '0' in flags else 0} - length(@0)) || @0", digits)
    else:
        specifier = f"{flags}:{width}:{places or (0 if letter == 'd' else 6)}:{letter}"
        number = arg if letter == "d" else to_text(cast(arg, DOUBLE).sql, DOUBLE)
        text = in_go("format", quoted(specifier), number)
    text = f"coalesce({text}, '{null[: int(places or 5)]}')"
    spaces = f"repeat(' ', {width} - length(@0))"
    return fill(f"@0 || {spaces}" if "-" in flags else f"{spaces} || @0", text) if width else text


@function(
    "format_string printf",
    "string, any*",
    "'%s-%d %%', s, i | '%05d|%5s|%-4d|%,+d', n, n, n, l | '%s %s %b', d, m, b | '%2$.2s %1$x %1$04X', i, s2 "
    "| '%.2f|%,9.0f|%e|%07.1f', double(m2), double(m), double(m2), float(m)",
)
def _format_string(pattern: Value, *args: Value) -> Value:
    parts, used = [], 0
    for piece in re.findall(r"%[^a-zA-Z%]*[a-zA-Z%]?|[^%]+", pattern.literal("a format")):
        if piece[0] != "%" or piece in ("%%", "%n"):
            parts.append(quoted({"%%": "%", "%n": "\n"}.get(piece, piece)))
            continue
        numbered = re.match(r"%(\d+)\$", piece)
        used += not numbered
        place = int(numbered[1]) if numbered else used
        if not 1 <= place <= len(args):
            raise refusal(f"the format {piece} with no argument")
        parts.append(_converted(piece, args[place - 1]))
    return Value(f"({' || '.join(parts or [quoted('')])})", STRING, False)


@function("format_number", "any, any", "i, 2 | m, 1 | d, 2 | l, 0 | m2, '#,##0.00' | m, '0.0'", nullable=True)
def _format_number(a: Value, form: Value) -> Value:
    if not isinstance(a.type, t.NumericType | t.NullType):
        raise unsuited("format_number", a)
    a = cast(a, DOUBLE) if a.type == NULL else a
    pattern = form.literal("the places or the pattern of a number")
    if form.type == INT and 0 <= pattern <= 15:
        pattern = f"#,##0.{'0' * pattern}".rstrip(".")
    found = re.fullmatch(r"(#,##|#*)0(?:\.(0{1,15}))?", str(pattern))
    if not found:
        raise refusal(f"format_number with {form.name}")
    places, commas = len(found[2] or ""), "," * ("," in found[1])
    if a.type in (FLOAT, DOUBLE):
        what = "format_number of NaN, infinity or a double of more than 15 digits"
        sql = refusing(f"NOT abs(@0) < 1e{15 - places}", what, f"format('{{:{commas}.{places}f}}', @0)")
        return result(sql, STRING, cast(a, DOUBLE))
    rounded = f"ltrim({in_go('round', '@0', places, quoted('bround'))}, '-')"
    digits = in_go("format", f"'{commas}::{places}:f'", rounded)
    return result(f"CASE WHEN @0 < 0 THEN '-' ELSE '' END || {digits}", STRING, a)
