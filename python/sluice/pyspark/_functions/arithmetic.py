"""The operators of numbers, intervals, dates and bits."""

from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal

from pyspark.sql import types as t

from sluice.pyspark import _clock as clock
from sluice.pyspark import _types as types
from sluice.pyspark._casts import cast, unify
from sluice.pyspark._functions.table import OWN, define, function, result, unsuited
from sluice.pyspark._types import (
    BITS,
    DATE,
    DOUBLE,
    INT,
    INTERVALS,
    LONG,
    MOMENTS,
    NTZ,
    NULL,
    STRING,
    TIMESTAMP,
)
from sluice.pyspark._values import MICROS, Value, decimal_literal, field, fill, in_go, let, raising

_PAIRS = (
    "i, i2 | l, i | y, y | d, d2 | f, f | f, i | m, m2 | m, i | m, 2 | m, 0.5 | m, d | num, n | i, NULL"
    " | l::DECIMAL(38,0), (m2 / 7)::DECIMAL(38,22) | m::DECIMAL(38,18), (m2 / 7)::DECIMAL(38,18)"
)
_SHIFTS = (
    " | dt, n | dt, iv | dt, INTERVAL 2 DAY | dt, INTERVAL 1 YEAR"
    " | ts, iv | ts, INTERVAL 1 MONTH | ntz, iv | day, iv"
)
_BY_ZERO = "Division by zero. Use `try_divide` to get NULL instead."
_INFIX = "({0} {name} {1})"


def numbers(symbol: str, a: Value, b: Value) -> list[Value]:
    """Gives two operands one type, or two decimal types. Beside a decimal, a literal has its own digits."""
    if a.type == b.type == NULL:
        return [cast(a, DOUBLE), cast(b, DOUBLE)]
    if not isinstance(kind := types.widest([a.type, b.type]), t.NumericType):
        raise unsuited(symbol, a, b)
    if not isinstance(kind, t.DecimalType) or NULL in (a.type, b.type):
        return unify(a, b)
    return [
        replace(decimal_literal(Decimal(v.constant)), nullable=True)
        if v.type in BITS and v.type != types.BYTE and isinstance(v.constant, int)
        else cast(v, types.as_decimal(v.type))
        for v in (a, b)
    ]


def _shape(value: Value) -> tuple[int, int]:
    kind = types.as_decimal(value.type)
    return kind.precision - kind.scale, kind.scale


def _decimal(symbol: str, a: Value, b: Value) -> Value:
    (whole_a, scale_a), (whole_b, scale_b) = _shape(a), _shape(b)
    scale = scale_a + scale_b if symbol == "*" else max(scale_a, scale_b)
    whole = {"*": whole_a + whole_b + 1, "%": min(whole_a, whole_b)}.get(symbol, max(whole_a, whole_b) + 1)
    kind = types.bounded(whole + scale, scale)
    # The engine keeps a result of small operands within 18 digits.
    left = f"CAST({a} AS DECIMAL(38,{scale_a}))" if whole + scale > 18 else a.sql
    held = types.engine_type(kind)
    if kind.scale == scale and (symbol != "%" or max(whole_a, whole_b) + scale <= 38):
        return Value(f"CAST({left} {symbol} {b} AS {held})", kind, a.nullable or b.nullable)
    sql = f"CAST({_exactly(symbol, Value('@0', a.type), Value('@1', b.type), kind.scale)} AS {held})"
    if symbol != "*" and scale < 37:  # most values are small enough for the engine, which is quicker
        x, y = (f"CAST(@{i} AS DECIMAL(38,{scale}))" for i in (0, 1))
        small = f"abs(@0) < 1e{37 - scale} AND abs(@1) < 1e{37 - scale}"
        sql = f"CASE WHEN {small} THEN CAST({x} {symbol} {y} AS {held}) ELSE {sql} END"
    return result(sql, kind, a, b)


def _exactly(symbol: str, a: Value, b: Value, scale: int) -> str:
    """For a result that may need more than the engine's 38 digits before it is rounded."""
    return in_go("decimal", f"'{symbol}'", a, b, scale)


def unscaled(value: Value, shift: int) -> str:
    digits = f"CAST(replace(CAST({value} AS VARCHAR), '.', '') AS HUGEINT)"
    whole, scale = _shape(value)
    if whole + 2 * scale < 37:
        digits = f"CAST(CAST({value} AS DECIMAL(38,{scale})) * {10**scale} AS HUGEINT)"
    return f"({digits} * CAST('{10**shift}' AS HUGEINT))"


def half_up(dividend: str, divisor: str) -> str:
    return fill(
        "@0 // @1 + CASE WHEN abs(@0 % @1) >= abs(@1) - abs(@0 % @1) THEN sign(@0) * sign(@1) ELSE 0 END",
        dividend,
        divisor,
    )


def last_place(kind: t.DecimalType) -> Value:
    return decimal_literal(Decimal(1).scaleb(-kind.scale))


def decimal_quotient(a: Value, b: Value, kind: t.DecimalType) -> str:
    """The engine divides decimals as doubles, so their digits are divided as integers."""
    shift = kind.scale - _shape(a)[1] + _shape(b)[1]
    if max(sum(_shape(a)) + shift, sum(_shape(b)) - shift) > 38:
        return f"CAST({_exactly('/', a, b, kind.scale)} AS {types.engine_type(kind)})"
    digits = half_up(unscaled(a, max(shift, 0)), unscaled(b, max(-shift, 0)))
    return f"CAST(CAST({digits} AS DECIMAL(38,0)) * {last_place(kind)} AS {types.engine_type(kind)})"


def _plain(symbol: str, a: Value, b: Value) -> Value:
    a, b = numbers(symbol, a, b)
    if isinstance(a.type, t.DecimalType):
        return _decimal(symbol, a, b)
    return result(
        f"CAST(@0 AS {types.engine_type(a.type)}) {symbol} @1" if a.is_literal else f"@0 {symbol} @1",
        a.type,
        a,
        b,
    )


def shift(moment: Value, months: str, days: str, micros: str) -> str:
    """Months and days move the wall clock, and microseconds the instant."""
    move = f"+ to_months(CAST({months} AS INTEGER)) + to_days(CAST({days} AS INTEGER))"
    if moment.type == NTZ:
        return f"({moment} {move} + to_microseconds({micros}))"
    moved = let(lambda m: clock.instant(f"({clock.wall(m)} {move})", near=m), moment)
    return f"make_timestamptz(epoch_us({moved}) + {micros})"


def _moved(moment: Value, by: Value, sign: str) -> Value:
    nullable, day = moment.nullable or by.nullable, MICROS["DAY"]
    if moment.type == STRING:
        return cast(_moved(cast(moment, TIMESTAMP), by, sign), STRING)
    if moment.type == DATE and by.type in BITS and by.type != LONG:
        return result(f"@0 {sign} @1", DATE, moment, cast(by, INT))
    if by.type == types.CALENDAR:
        months, days, micros = (f"{sign}({field(by, name)})" for name in ("months", "days", "micros"))
        if moment.type != DATE:
            return Value(shift(moment, months, days, micros), moment.type, nullable)
        moved = f"CAST({shift(cast(moment, NTZ), months, days, micros)} AS DATE)"
        wrong = f"{micros} <> 0 AND {moment} IS NOT NULL"
        return Value(
            raising(wrong, "ILLEGAL_ARGUMENT", "A date can't take a time of day.", moved), DATE, nullable
        )
    if isinstance(by.type, t.YearMonthIntervalType):
        if moment.type == DATE:
            return result(f"CAST(@0 {sign} to_months(@1) AS DATE)", DATE, moment, by)
        return Value(shift(moment, f"{sign}({by})", "0", "0"), moment.type, nullable)
    if not isinstance(by.type, t.DayTimeIntervalType):
        raise unsuited(sign, moment, by)
    if moment.type == DATE and by.type.endField == 0:
        return result(f"@0 {sign} CAST(@1 // {day} AS INTEGER)", DATE, moment, by)
    moment = cast(moment, TIMESTAMP) if moment.type == DATE else moment
    sql = let(lambda span: shift(moment, "0", f"{span} // {day}", f"{span} % {day}"), f"({sign}({by}))")
    return Value(sql, moment.type, nullable)


@function("+", "any, any", _PAIRS + _SHIFTS + " | iv, iv | n, dt | iv, ts", label=OWN)
def add(a: Value, b: Value) -> Value:
    a, b = (b, a) if b.type in MOMENTS else (a, b)
    return replace(_sum(a, b), name=_title(a, "+", b))


def _is_move(a: Value, b: Value) -> bool:
    if a.type == STRING:
        return isinstance(b.type, t.DayTimeIntervalType)
    return a.type in MOMENTS and b.type not in (*MOMENTS, STRING)


def _title(a: Value, sign: str, b: Value) -> str:
    if not _is_move(a, b):
        return f"({a.name} {sign} {b.name})"
    if b.type in BITS:
        return f"date_{'add' if sign == '+' else 'sub'}({a.name}, {b.name})"
    if a.type == DATE and b.type == t.DayTimeIntervalType(0, 0):
        days = f"extractansiintervaldays({b.name})"
        return f"date_add({a.name}, {days if sign == '+' else f'(- {days})'})"
    return f"{a.name} {sign} {b.name}"


def _sum(a: Value, b: Value) -> Value:
    if _is_move(a, b):
        return _moved(a, b, "+")
    if isinstance(a.type, INTERVALS):
        return result("@0 + @1", types.widest([a.type, b.type]), a, b)
    return _plain("+", a, b)


@function(
    "-",
    "any, any",
    _PAIRS + _SHIFTS + " | dt, dt2 | ts, ts2 | ts, dt | iv, iv | ts, day | '2024-01-01', dt",
    label=OWN,
)
def subtract(a: Value, b: Value) -> Value:
    return replace(_difference(a, b), name=_title(a, "-", b))


def _difference(a: Value, b: Value) -> Value:
    if STRING in (a.type, b.type) and (a.type in MOMENTS or b.type in MOMENTS):
        a, b = unify(a, b)
    if a.type == b.type == DATE:
        return result(f"(@0 - @1) * {MICROS['DAY']}", t.DayTimeIntervalType(0, 0), a, b)
    if a.type in MOMENTS and b.type in MOMENTS:
        times = [v if v.type == NTZ else replace(v, sql=clock.wall(v)) for v in unify(a, b)]
        return result("epoch_us(@0) - epoch_us(@1)", types.DURATION, *times)
    if _is_move(a, b):
        return _moved(a, b, "-")
    if isinstance(a.type, INTERVALS):
        return result("@0 - @1", types.widest([a.type, b.type]), a, b)
    return _plain("-", a, b)


def _whole_interval(kind: t.DataType) -> t.DataType:
    return types.DURATION if isinstance(kind, t.DayTimeIntervalType) else types.MONTHS


@function(
    "*",
    "any, any",
    _PAIRS
    + " | iv, n | n, iv | iv, m | iv, n / 3 | =CAST(m AS DECIMAL(38,18)) * CAST(m2 / 7 AS DECIMAL(38,21))",
    label=OWN,
)
def multiply(a: Value, b: Value) -> Value:
    a, b = (b, a) if isinstance(b.type, INTERVALS) else (a, b)
    product = _scaled("*", a, b) if isinstance(a.type, INTERVALS) else _plain("*", a, b)
    return replace(product, name=f"({a.name} * {b.name})")


def _scaled(symbol: str, span: Value, by: Value) -> Value:
    if isinstance(by.type, t.DecimalType):
        sql = _exactly(symbol, span, by, 0)
    elif by.type in BITS:
        sql = half_up(span.sql, cast(by, LONG).sql) if symbol == "/" else f"CAST({span} AS BIGINT) * {by}"
    elif isinstance(by.type, t.NumericType):
        sql = f"round({span} {symbol} {cast(by, DOUBLE)})"
    else:
        raise unsuited(symbol, span, by)
    kind = _whole_interval(span.type)
    return Value(f"CAST({sql} AS {types.engine_type(kind)})", kind, span.nullable or by.nullable)


def _dividing(build: Callable[[Value, Value], Value], a: Value, b: Value, condition: str) -> Value:
    if b.is_literal and b.constant:
        return build(a, b)
    kind = build(a, b).type

    def checked(x: str, y: str) -> str:
        sql = build(Value(x, a.type), Value(y, b.type)).sql
        return raising(f"{y} = 0 AND {x} IS NOT NULL", condition, _BY_ZERO, sql)

    return Value(let(checked, a, b), kind)


def _quotient(a: Value, b: Value) -> Value:
    if isinstance(a.type, INTERVALS):
        return _scaled("/", a, b)
    if not isinstance(a.type, t.DecimalType):
        return result("@0 / @1", DOUBLE, cast(a, DOUBLE), cast(b, DOUBLE))
    (whole_a, scale_a), (whole_b, scale_b) = _shape(a), _shape(b)
    scale = max(6, scale_a + whole_b + scale_b + 1)
    kind = types.bounded(whole_a + scale_b + scale, scale)
    return Value(decimal_quotient(a, b, kind), kind)


@function(
    "/",
    "any, any",
    _PAIRS + " | iv, n | iv, i | iv, m | iv, n / 3 | CAST(l AS DECIMAL(38,18)), m2",
    label=_INFIX,
)
def divide(a: Value, b: Value) -> Value:
    if a.type == NULL and isinstance(b.type, t.DecimalType):
        a = cast(a, DOUBLE)
    if not isinstance(a.type, INTERVALS):
        a, b = numbers("/", a, b)
    nullable = a.nullable or b.nullable or not isinstance(a.type, INTERVALS)
    return replace(_dividing(_quotient, a, b, "DIVIDE_BY_ZERO"), nullable=nullable)


@function("%", "any, any", _PAIRS, label=_INFIX, nullable=True)
def remainder(a: Value, b: Value) -> Value:
    a, b = numbers("%", a, b)
    return _dividing(lambda x, y: _plain("%", x, y), a, b, "REMAINDER_BY_ZERO")


function("mod", "any, any", "i, n", nullable=True)(remainder)


@function("pmod", "any, any", "i, n | l, i | d, d2 | m, n", nullable=True)
def _pmod(a: Value, b: Value) -> Value:
    a, b = numbers("pmod", a, b)
    rest = remainder(a, b)
    if a.type in BITS:  # Java's sum wraps around
        wide = "CAST(@0 AS HUGEINT) + @1"
        summed = f"({wrapped(wide, LONG if a.type == LONG else INT)}) % @1"
    else:
        summed = "(@0 + @1) % @1"
    return result(
        f"CAST(CASE WHEN @0 < 0 THEN {summed} ELSE @0 END AS {types.engine_type(rest.type)})",
        rest.type,
        rest,
        b,
    )


@function("div", "any, any", "i, n | l, l2 | m, m2", label=_INFIX, nullable=True)
def _div(a: Value, b: Value) -> Value:
    if {a.type, b.type} & {STRING, NULL} and {a.type, b.type} & BITS.keys():
        a, b = unify(a, b)
    if not all(v.type in BITS or isinstance(v.type, t.DecimalType) for v in (a, b)):
        raise unsuited("div", a, b)

    def whole(x: Value, y: Value) -> Value:
        if x.type in BITS and y.type in BITS:
            return result("CAST(@0 AS BIGINT) // @1", LONG, x, y)
        return Value(f"CAST({unscaled(x, _shape(y)[1])} // {unscaled(y, _shape(x)[1])} AS BIGINT)", LONG)

    return _dividing(whole, a, b, "DIVIDE_BY_ZERO")


def _tried(operator: Callable[[Value, Value], Value], a: Value, b: Value) -> str:
    """The operands are worked out beforehand, so that their own errors are raised."""
    return let(lambda x, y: f"TRY({operator(replace(a, sql=x), replace(b, sql=y))})", a, b, inline=0)


def _tolerant(name: str, operator: Callable[[Value, Value], Value], tests: str) -> None:
    @function(name, "any, any", tests, nullable=True)
    def build(a: Value, b: Value) -> Value:
        if STRING in (a.type, b.type):
            raise unsuited(name, a, b)
        plain = operator(a, b)
        if plain.type in MOMENTS:
            return plain

        return Value(_tried(operator, a, b), plain.type)


_tolerant("try_add", add, "i, i2 | l, l2 | d, d2 | m, m2 | dt, n")
_tolerant("try_subtract", subtract, "i, i2 | l, l2 | d, d2 | m, m2 | dt, n")
_tolerant("try_multiply", multiply, "i, i2 | l, l2 | d, d2 | m, m2 | iv, n")


def _unless_zero(name: str, operator: Callable[[Value, Value], Value]) -> None:
    @function(name, "any, any", "i, n | d, d2 | m, m2", nullable=True)
    def build(a: Value, b: Value) -> Value:
        if STRING in (a.type, b.type):
            raise unsuited(name, a, b)
        if not isinstance(a.type, INTERVALS):
            a, b = numbers(name, a, b)
        b = Value(fill("CASE WHEN @0 <> 0 THEN @0 END", b), b.type)
        plain = operator(a, b)
        if plain.type == DOUBLE or operator is remainder:
            return plain
        return Value(_tried(operator, a, b), plain.type)


_unless_zero("try_divide", divide)
_unless_zero("try_mod", remainder)

define("unary-", "amount", None, "-(@0)", "=-i | =-d | =-m | =-iv", label="(- {0})")
define("negative", "amount", None, "-(@0)", "i | y | d")
define("positive", "amount", None, "@0", "i | num", label="(+ {0})")
define("abs", "amount", None, "abs(@0)", "i | l | d | m | num | iv")


def wrapped(sql: str, kind: t.DataType) -> str:
    """Keeps the low bits of a HUGEINT, as Java's arithmetic does."""
    half = f"CAST({2 ** (BITS[kind] - 1)} AS HUGEINT)"
    return f"CAST((({sql} + {half}) & (2 * {half} - 1)) - {half} AS {types.engine_type(kind)})"


def _bitwise(symbol: str, template: str) -> None:
    @function(symbol, "any, any", "i, i2 | l, y", label=_INFIX)
    def build(a: Value, b: Value) -> Value:
        a, b = (cast(a, INT), cast(b, INT)) if a.type == b.type == NULL else unify(a, b)
        if a.type not in BITS:
            raise unsuited(symbol, a, b)
        return result(template, a.type, a, b)


def _shifting(name: str, symbol: str, template: str) -> None:
    @function(symbol, "integral, int", "i, n", label=_INFIX)
    @function(name, "integral, int", "i, n | l, i | y, n")
    def build(a: Value, by: Value) -> Value:
        kind = LONG if a.type == LONG else INT
        sql = template.format(count=f"(@1 & {BITS[kind] - 1})", mask=2 ** BITS[kind] - 1)
        return result(wrapped(f"({sql})", kind), kind, a, by)


_bitwise("&", "@0 & @1")
_bitwise("|", "@0 | @1")
_bitwise("^", "xor(@0, @1)")
_shifting("shiftleft", "<<", "CAST(@0 AS HUGEINT) * (CAST(1 AS HUGEINT) << {count})")
_shifting("shiftright", ">>", "CAST(CAST(@0 AS BIGINT) >> {count} AS HUGEINT)")
_shifting("shiftrightunsigned", ">>>", "(CAST(@0 AS HUGEINT) & {mask}) >> {count}")
define("~", "integral", None, "~(@0)", "=~i | =~l", label="~{0}")
define("bit_count", "integral", INT, "bit_count(CAST(@0 AS BIGINT))", "l | abs(n)")


@function("bit_get getbit", "integral, int", "i, n | l, n")
def _bit_get(a: Value, place: Value) -> Value:
    bit = "CAST((CAST(@0 AS BIGINT) >> @1) & 1 AS TINYINT)"
    outside = f"@0 IS NOT NULL AND @1 NOT BETWEEN 0 AND {BITS[a.type] - 1}"
    return result(
        raising(outside, "ILLEGAL_ARGUMENT", "There is no bit %s.", bit, "@1"), types.BYTE, a, place
    )
