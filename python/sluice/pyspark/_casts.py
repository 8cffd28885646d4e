"""Casts by Spark's ANSI rules."""

import contextlib
import datetime
import re
from dataclasses import replace

from pyspark.sql import types as t

from sluice.pyspark import _clock as clock
from sluice.pyspark import _types as types
from sluice.pyspark._errors import invalid, refusal
from sluice.pyspark._spelling import to_text
from sluice.pyspark._types import BINARY, BITS, BOOLEAN, DATE, DOUBLE, FLOAT, NTZ, NULL, STRING, TIMESTAMP
from sluice.pyspark._values import (
    EPOCH,
    NARROWING,
    ZONE,
    Value,
    each,
    field,
    fill,
    in_go,
    interval_units,
    let,
    literal,
    pack,
    quoted,
    raising,
    refusing,
    unless_null,
)

_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_ISO = r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d{3}|\.\d{6})?)?"


def cast(value: Value, target: t.DataType, tolerant: bool = False) -> Value:
    """Keeps the value's name, as an implicit cast does. With tolerant, what can't be cast becomes NULL."""
    if value.type == target:
        return value
    if folded := _fold(value, target):
        return replace(folded, name=value.name, nullable=_nullable(value, target, tolerant))
    sql = _convert(value.sql, value.type, target, tolerant)
    return Value(sql, target, _nullable(value, target, tolerant), value.name)


def unify(*values: Value, text: bool = True) -> list[Value]:
    kind = types.widest((value.type for value in values), text)
    return [cast(value, kind) for value in values]


def _nullable(value: Value, target: t.DataType, tolerant: bool) -> bool:
    orders: list[list[t.DataType]] = [[*BITS, FLOAT, DOUBLE], [DATE, TIMESTAMP]]
    widens = any(value.type in order and target in order[order.index(value.type) :] for order in orders)
    if tolerant and target != STRING and not widens:
        return True
    return value.nullable or types.cast_adds_nulls(value.type, target)


def _fold(value: Value, target: t.DataType) -> Value | None:
    """Casts the usual literals here, so that a filter on one is plain enough to push down."""
    constant = value.constant
    if value.type == NULL:
        return literal(None, target) if value.is_literal else None
    if value.type == STRING and isinstance(constant, str):
        if target in types.MOMENTS and re.fullmatch(_ISO, constant, re.ASCII):
            with contextlib.suppress(ValueError, OverflowError):
                moment = datetime.datetime.fromisoformat(constant)
                if target == TIMESTAMP and moment < EPOCH and ZONE.get() != "UTC":
                    return None  # the system's history of some zones isn't the engine's, or Java's
                count = (
                    (moment - EPOCH).days if target == DATE else clock.micros_of(moment, target == TIMESTAMP)
                )
                return literal(count, target)
        if not re.fullmatch(r"-?[0-9]{1,18}", constant):
            return None
        constant = int(constant)
    elif value.type not in BITS or not isinstance(constant, int):
        return None
    if target in BITS and abs(constant) < 2 ** (BITS[target] - 1):
        return literal(constant, target)
    return literal(float(constant), target) if target == DOUBLE and constant else None


def _convert(sql: str, source: t.DataType, target: t.DataType, tolerant: bool) -> str:
    held = types.engine_type(target)
    plain = "TRY_CAST" if tolerant else "CAST"
    if source == target:
        return sql
    if source == NULL:
        return f"CAST({sql} AS {held})"
    if source == types.VARIANT:
        return let(lambda held: _from_variant(held, target, tolerant), sql)
    if target == STRING:
        return to_text(sql, source)
    if isinstance(source, types.NESTED) and type(source) is type(target):
        return _nested(sql, source, target, tolerant)
    if source == STRING and not isinstance(target, types.NESTED):
        return let(lambda words: _from_text(words, target, tolerant), sql)
    if isinstance(source, t.NumericType | t.BooleanType) and isinstance(target, t.NumericType):
        return _number(sql, source, target, plain)
    if isinstance(source, t.NumericType) and target == BOOLEAN:
        return f"({sql} <> 0)"
    if source in types.MOMENTS and target in types.MOMENTS:
        time = clock.wall(sql) if source == TIMESTAMP else f"CAST({sql} AS TIMESTAMP)"
        return clock.instant(time) if target == TIMESTAMP else f"CAST({time} AS {held})"
    if source == TIMESTAMP and target in BITS:
        return f"{plain}({floor_div(f'epoch_us({sql})', 1_000_000)} AS {held})"
    if source == TIMESTAMP and isinstance(target, t.FractionalType):
        return _convert(f"(epoch_us({sql}) / 1e6)", DOUBLE, target, tolerant)
    if isinstance(source, t.NumericType) and target == TIMESTAMP and not tolerant:
        scaled = (
            f"CAST({sql} AS DOUBLE) * 1e6"
            if source in (FLOAT, DOUBLE)
            else f"{sql} * CAST(1000000 AS HUGEINT)"
        )
        return f"make_timestamptz(CAST(trunc({scaled}) AS BIGINT))"
    if isinstance(source, types.INTERVALS) and target in BITS:
        return f"{plain}({sql} // {interval_units(source)[-1][0]} AS {held})"
    if source in BITS and isinstance(target, types.INTERVALS) and not tolerant:
        return f"CAST(CAST({sql} AS BIGINT) * {interval_units(target)[-1][0]} AS {held})"
    if (
        isinstance(source, types.INTERVALS)
        and isinstance(target, types.INTERVALS)
        and type(source) is type(target)
    ):
        size = interval_units(target)[-1][0]
        return sql if target.endField >= source.endField else f"({sql} // {size} * {size})"
    unfinished = (*types.INTERVALS, t.TimestampType, t.VariantType)
    if isinstance(source, unfinished) or isinstance(target, unfinished):
        raise refusal(f"this cast from {types.spelled(source)} to {types.spelled(target)}")
    raise invalid("DATATYPE_MISMATCH", f'Cannot cast "{types.spelled(source)}" to "{types.spelled(target)}".')


def floor_div(sql: str, divisor: int) -> str:
    return fill(f"@0 // {divisor} - CAST(@0 % {divisor} < 0 AS INTEGER)", sql)


def _number(sql: str, source: t.DataType, target: t.DataType, plain: str) -> str:
    held = types.engine_type(target)
    if isinstance(source, t.FractionalType) and target in BITS:
        if target == types.LONG and source in (FLOAT, DOUBLE):  # Java takes 2^63 for the greatest long
            whole = f"{plain}(trunc(@0) AS BIGINT)"
            return fill(f"CASE WHEN @0 = 9223372036854775808e0 THEN {2**63 - 1} ELSE {whole} END", sql)
        if isinstance(source, t.DecimalType) and source.precision > 18 and target != types.LONG:
            sql = _number(sql, source, DOUBLE, plain)  # as Spark does, so 0.99999999999999999999 is 1
        sql = f"trunc({sql})"
    elif source in (FLOAT, DOUBLE) and isinstance(target, t.DecimalType):
        # Spark rounds the digits that Java writes. Of a large number they may not be the shortest.
        written = "CAST(CAST(@0 AS DOUBLE) AS VARCHAR)"
        if target.precision - target.scale > 15:
            written = (
                f"CASE WHEN abs(@0) < 1e15 THEN {written} ELSE {to_text('CAST(@0 AS DOUBLE)', DOUBLE)} END"
            )
        digits = _decimal(written, target)
        message = f"%s cannot be represented as {held}."
        checked = raising("@1 IS NULL AND isfinite(@0)", "NUMERIC_VALUE_OUT_OF_RANGE", message, "@1", "@0")
        return let(lambda x: fill(checked if plain == "CAST" else "@1", x, fill(digits, x)), sql)
    elif isinstance(source, t.DecimalType) and target in (FLOAT, DOUBLE):
        if source.precision > 15 or target == FLOAT:  # the engine would round twice
            sql = f"CAST({sql} AS VARCHAR)"
    elif source == DOUBLE and target == FLOAT:
        return fill("coalesce(TRY_CAST(@0 AS FLOAT), CAST(@0 * CAST('inf' AS DOUBLE) AS FLOAT))", sql)
    elif (
        isinstance(source, t.DecimalType)
        and isinstance(target, t.DecimalType)
        and target.scale < source.scale
    ):
        # Rounding may carry into a new digit, which the engine's own cast doesn't check.
        sql = f"CAST({sql} AS DECIMAL(38,{target.scale}))"
    narrows = types.cast_adds_nulls(source, target) or BITS.get(source, 0) > BITS.get(target, 64)
    return f"{plain}({sql}{NARROWING * (narrows and plain == 'CAST')} AS {held})"


def _decimal(number: str, target: t.DecimalType) -> str:
    """Gives NULL for a number that doesn't fit. The engine rejects some that do, if they have an exponent."""
    rounded = in_go("round", "@0", target.scale, "'round'")
    digits = f"CASE WHEN contains(lower(@0), 'e') THEN {rounded} ELSE @0 END"
    return fill(f"TRY_CAST({digits} AS {types.engine_type(target)})", number)


def _from_text(words: str, target: t.DataType, tolerant: bool) -> str:
    held = types.engine_type(target)

    def part(pattern: str) -> str:
        return f"regexp_extract({words}, {quoted(f'^{clock.BLANKS}({pattern}){clock.BLANKS}$')}, 1)"

    if target == BINARY:
        return f"encode({words})"
    if target in BITS:
        result = f"TRY_CAST({part('[+-]?[0-9]+')} AS {held})"
    elif target in (FLOAT, DOUBLE):
        found = f"rtrim({part(f'{_NUMBER}[dDfF]?')}, 'dDfF') || {part('(?i:[+-]?inf(?:inity)?|nan)|[+-]NaN')}"
        hexadecimal = f"regexp_matches({words}, '0[xX].*[pP]')"
        result = refusing(hexadecimal, "a hexadecimal fraction", f"TRY_CAST({found} AS {held})")
    elif isinstance(target, t.DecimalType):
        foreign = f"regexp_matches({words}, '[^\\P{{Nd}}0-9]')"
        result = refusing(foreign, "a decimal in digits other than 0 to 9", _decimal(part(_NUMBER), target))
    elif target == BOOLEAN:
        word = f"lower({part('[A-Za-z01]+')})"
        result = fill(
            "CASE WHEN @0 IN ('t', 'true', 'y', 'yes', '1') THEN true "
            "WHEN @0 IN ('f', 'false', 'n', 'no', '0') THEN false END",
            word,
        )
    elif target == DATE:
        result = clock.date_from_text(words)
    elif target in (TIMESTAMP, NTZ):
        result = clock.timestamp_from_text(words, target == TIMESTAMP)
    else:
        raise refusal(f"a cast from STRING to {types.spelled(target)}")
    if tolerant:
        return result
    message = (
        f'The value \'%s\' of the type "STRING" cannot be cast to "{types.spelled(target)}". '
        "Use `try_cast` to get NULL instead."
    )
    return fill(
        raising("@0 IS NULL AND @1 IS NOT NULL", "CAST_INVALID_INPUT", message, "@0", "@1"), result, words
    )


def _from_variant(held: str, target: t.DataType, tolerant: bool) -> str:
    text = f"json_extract_string({held}, '$')"
    if target == STRING:
        return f"CASE WHEN starts_with({held}, '\"') THEN {text} ELSE nullif({held}, 'null') END"
    if not isinstance(target, t.NumericType | t.BooleanType) and target not in types.MOMENTS:
        raise refusal(f"a cast from VARIANT to {types.spelled(target)}")
    branches = {f"starts_with({held}, '\"')": _convert(text, STRING, target, True)}
    if target not in types.MOMENTS:
        exact = "DOUBLE" if target in (FLOAT, DOUBLE, BOOLEAN) else "DECIMAL(38,18)"
        number = Value(f"TRY_CAST({held} AS {exact})", DOUBLE if exact == "DOUBLE" else t.DecimalType(38, 18))
        branches[f"{held} IN ('true', 'false')"] = _convert(f"({held} = 'true')", BOOLEAN, target, True)
        branches[f"regexp_matches({held}, '^[-0-9]')"] = cast(number, target, True).sql
    found = f"CASE {' '.join(f'WHEN {test} THEN {sql}' for test, sql in branches.items())} END"
    what = f"this VARIANT as {types.spelled(target)}, which may not hold it"
    doubtful = (
        "regexp_matches(@1, '^-?[0-9]{21}|^[-0-9.]+E')"
        if target not in types.MOMENTS
        else "@1 SIMILAR TO '[-0-9].*'"
    )
    sql = refusing(f"@0 IS NULL AND {doubtful}", what, "@0")
    if not tolerant:
        message = f'The variant value `%s` cannot be cast to "{types.spelled(target)}".'
        sql = raising("@0 IS NULL AND @1 <> 'null'", "INVALID_VARIANT_CAST", message, sql, "@1")
    return fill(sql, found, held)


def _nested(sql: str, source: t.DataType, target: t.DataType, tolerant: bool = False) -> str:
    if types.with_nulls(source) == types.with_nulls(target):
        return sql
    if isinstance(source, t.ArrayType) and isinstance(target, t.ArrayType):
        return each(
            "list_transform", sql, lambda e: _convert(e, source.elementType, target.elementType, tolerant)
        )
    if isinstance(source, t.MapType) and isinstance(target, t.MapType):
        if tolerant:
            raise refusal(f"try_cast to {types.spelled(target)}")

        def both(m: str) -> str:
            keys = _nested(f"map_keys({m})", t.ArrayType(source.keyType), t.ArrayType(target.keyType))
            values = _nested(f"map_values({m})", t.ArrayType(source.valueType), t.ArrayType(target.valueType))
            what = "a cast that makes two keys of a map equal"
            return fill(refusing("list_unique(@0) < len(@0)", what, "map(@0, @1)"), keys, values)

        return let(both, sql)
    assert isinstance(source, t.StructType) and isinstance(target, t.StructType)
    if len(source) != len(target):
        raise invalid(
            "DATATYPE_MISMATCH", f'Cannot cast "{types.spelled(source)}" to "{types.spelled(target)}".'
        )
    pairs = list(zip(source, target, strict=True))
    return let(
        lambda s: unless_null(
            s,
            pack([(g.name, _convert(field(s, f.name), f.dataType, g.dataType, tolerant)) for f, g in pairs]),
        ),
        sql,
    )
