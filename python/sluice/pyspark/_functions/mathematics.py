"""Functions of numbers."""

from pyspark.sql import types as t

from sluice.pyspark import _types as types
from sluice.pyspark._casts import cast
from sluice.pyspark._functions import strict
from sluice.pyspark._functions.table import define, function, result, unsuited
from sluice.pyspark._types import BINARY, BITS, DOUBLE, FLOAT, LONG, STRING
from sluice.pyspark._values import Value, in_go, let, quoted

_AS_DECIMALS: dict[t.DataType, t.DecimalType] = {FLOAT: t.DecimalType(14, 7), DOUBLE: t.DecimalType(30, 15)}
_UPPER = "{NAME}({all})"


def _ln(a: Value) -> Value:
    return Value(f"({let(strict.log, a)})", DOUBLE)


for _name in ("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "tanh", "asinh", "acosh", "sqrt", "cbrt"):
    define(_name, "double", DOUBLE, f"{_name}(@0)", "d | n", label=_UPPER, nullable=True)
for _name, _template in {
    "cot": "1 / tan(@0)",
    "csc": "1 / sin(@0)",
    "sec": "1 / cos(@0)",
    "degrees": "@0 * 57.29577951308232e0",
    "radians": "@0 * 0.017453292519943295e0",
    "signum": "CASE WHEN isnan(@0) OR @0 = 0 THEN @0 ELSE sign(@0) END",
    "expm1": "CASE WHEN abs(@0) < 1 THEN 2 * sinh(@0 / 2) * exp(@0 / 2) ELSE exp(@0) - 1 END",
    "log1p": (
        "CASE WHEN 1 + @0 = 1 OR @0 = 'inf' THEN @0 WHEN @0 > -1 THEN ln(1 + @0) * (@0 / ((1 + @0) - 1)) END"
    ),
    "log10": "CASE WHEN @0 > 0 THEN log10(@0) END",
}.items():
    define(_name, "double", DOUBLE, _template, "d | n", label=_UPPER, nullable=True)
define(
    "atanh",
    "double",
    DOUBLE,
    "CASE WHEN abs(@0) > 1 THEN 'nan' ELSE atanh(@0) END",
    "d | n",
    label=_UPPER,
    nullable=True,
)
define("sign", "double", DOUBLE, "CASE WHEN isnan(@0) OR @0 = 0 THEN @0 ELSE sign(@0) END", nullable=True)
define(
    "rint",
    "double",
    DOUBLE,
    "CASE WHEN abs(@0 - trunc(@0)) = 0.5 THEN 2 * round(@0 / 2) ELSE round(@0) END",
    nullable=True,
)


@function("exp", "double", "d | n", label=_UPPER, nullable=True)
def _exp(a: Value) -> Value:
    return Value(let(strict.exp, a), DOUBLE)


@function("cosh", "double", "d | n", label=_UPPER, nullable=True)
def _cosh(a: Value) -> Value:
    sql = "CASE WHEN abs(@0) BETWEEN 0.35 AND 22 THEN 0.5e0 * @1 + 0.5e0 / @1 ELSE cosh(@0) END"
    return result(sql, DOUBLE, a, _exp(result("abs(@0)", DOUBLE, a)))


function("ln", "double", "d | n")(_ln)
function("log2", "double", "d | n", label=_UPPER)(lambda a: result("@0 / ln(2)", DOUBLE, _ln(a)))
define("e", "", DOUBLE, "exp(1)", label=_UPPER)
define("pi", "", DOUBLE, "pi()", label=_UPPER)
define("atan2", "double, double", DOUBLE, "atan2(@0 + 0e0, @1 + 0e0)", label=_UPPER)

_POWER = "CASE WHEN abs(@0) = 1 AND NOT isfinite(@1) THEN 'nan' ELSE pow(@0, @1) END"
define("power", "double, double", DOUBLE, _POWER, "d, d2 | i, n", label=_UPPER)
define("pow", "double, double", DOUBLE, _POWER)
define(
    "hypot",
    "double, double",
    DOUBLE,
    "CASE WHEN @0 IS NULL OR @1 IS NULL THEN NULL WHEN isinf(@0) OR isinf(@1) THEN 'inf' "
    "WHEN greatest(abs(@0), abs(@1)) > 1e150 THEN sqrt(pow(@0 / 1e160, 2) + pow(@1 / 1e160, 2)) * 1e160 "
    "WHEN greatest(abs(@0), abs(@1)) < 1e-150 THEN sqrt(pow(@0 * 1e200, 2) + pow(@1 * 1e200, 2)) / 1e200 "
    "ELSE sqrt(@0 * @0 + @1 * @1) END",
    label=_UPPER,
)
define(
    "factorial", "int", LONG, "CASE WHEN @0 BETWEEN 0 AND 20 THEN factorial(@0) END", "i | n", nullable=True
)
define("bin", "long", STRING, "bin(@0)", "l | i")


@function(
    "log",
    "double, double?",
    "d | d, d2 | 2, n",
    nullable=True,
    label=lambda *a: f"LOG({'E(), ' * (len(a) == 1)}{', '.join(a)})",
)
def _log(a: Value, b: Value | None = None) -> Value:
    return _ln(a) if b is None else result("@1 / @0", DOUBLE, _ln(a), _ln(b))


@function("hex", "any", "l | i | s | x | b | ts | m")
def _hex(a: Value) -> Value:
    if isinstance(a.type, types.NESTED):
        raise unsuited("hex", a)
    kind = LONG if isinstance(a.type, t.NumericType) else BINARY if a.type == BINARY else STRING
    return result("hex(@0)", STRING, cast(a, kind))


def _to_places(mode: str, a: Value, places: Value) -> Value:
    """The ceiling or the floor at a decimal place."""
    digits = places.literal(f"a scale for {mode}")
    given = _AS_DECIMALS.get(a.type) or types.as_decimal(a.type)
    kind = _rounded_type(given, digits)
    sql = in_go("round", cast(a, given), digits, quoted(mode))
    return Value(f"CAST({sql} AS {types.engine_type(kind)})", kind)


def _rounded_type(kind: t.DecimalType, digits: int) -> t.DecimalType:
    whole, scale = kind.precision - kind.scale + 1, max(min(kind.scale, digits), 0)
    return t.DecimalType(min(max(whole, 1 - digits) + scale, 38), scale)


def _whole(name: str, engine: str, alone: str) -> None:
    def title(*names: str) -> str:
        return f"{alone if len(names) == 1 else name}({', '.join(names)})"

    @function(
        name, "any, int?", "d | f | m | l | i | m, 1 | m, -1 | i, -2 | d, 2", label=title, nullable=True
    )
    def build(a: Value, places: Value | None = None) -> Value:
        if not isinstance(a.type, t.NumericType):
            if places is not None or a.type not in (STRING, types.NULL):
                raise unsuited(name, a)
            a = cast(a, DOUBLE)
        if places is not None:
            return _to_places(engine, a, places)
        if a.type in BITS:
            return cast(a, LONG)
        if isinstance(a.type, t.DecimalType):
            kind = t.DecimalType(min(a.type.precision - a.type.scale + (a.type.scale > 0), 38), 0)
            return result(f"CAST({engine}(@0) AS {types.engine_type(kind)})", kind, a)
        return cast(result(f"CASE WHEN isnan(@0) THEN 0 ELSE {engine}(@0) END", a.type, a), LONG)


_whole("ceil", "ceil", "CEIL")
_whole("ceiling", "ceil", "ceiling")
_whole("floor", "floor", "FLOOR")


def _in_mode(sql: Value | str, digits: int, even: bool) -> str:
    return in_go("round", sql, digits, "'bround'" if even else "'round'")


def round_double(sql: str, digits: int, even: bool = False) -> str:
    """Spark rounds a double's shortest digits. Away from a tie, arithmetic agrees and is quicker."""
    scale = f"1e{abs(digits)}"
    up, down = ("*", "/") if digits >= 0 else ("/", "*")

    def body(x: str) -> str:
        scaled = f"({x} {up} {scale})"
        clear = f"abs({scaled}) < 1e11 AND abs(abs({scaled} - trunc({scaled})) - 0.5e0) > 1e-3"
        quick = f"WHEN {clear} THEN round({scaled}) {down} {scale} + 0e0" * (abs(digits) <= 22)
        exact = f"CAST({_in_mode(x, digits, even)} AS DOUBLE)"
        return f"CASE WHEN NOT isfinite({x}) THEN {x} {quick} ELSE {exact} END"

    return let(body, sql)


def _rounding(name: str, even: bool) -> None:
    @function(
        name,
        "numeric, int=0",
        "d | d, 2 | d, -1 | d, -5 | d, 30 | m, NULL | f, 1 | m | m, 1 | m, 4 | m, -1 | i, -1 | l, 2",
        nullable=True,
    )
    def build(a: Value, places: Value) -> Value:
        null = places.is_literal and places.constant is None
        digits = 0 if null else places.literal(f"a scale for {name}")
        kind = _rounded_type(a.type, digits) if isinstance(a.type, t.DecimalType) else a.type
        if null:
            sql = "NULL"
        elif kind in (FLOAT, DOUBLE):
            sql = round_double(cast(a, DOUBLE).sql, digits, even)
        elif digits >= (scale := types.as_decimal(a.type).scale):
            sql = a.sql
        else:
            sql = _in_mode(a, digits, even) if even else f"round(CAST({a} AS DECIMAL(38,{scale})), {digits})"
        return Value(f"CAST({sql} AS {types.engine_type(kind)})", kind)


_rounding("round", False)
_rounding("bround", True)


@function("width_bucket", "double, double, double, long", "d, 0, 10, n | n, n2, 2.5, 4", nullable=True)
def _width_bucket(*args: Value) -> Value:
    valid = "@3 > 0 AND NOT isnan(@0) AND isfinite(@1) AND isfinite(@2) AND @1 <> @2"
    before, past = (
        "CASE WHEN @1 < @2 THEN @0 < @1 ELSE @0 > @1 END",
        "CASE WHEN @1 < @2 THEN @0 >= @2 ELSE @0 <= @2 END",
    )
    within = "CAST(floor(@3 * (@0 - @1) / (@2 - @1)) AS BIGINT) + 1"
    sql = f"CASE WHEN {valid} THEN CASE WHEN {before} THEN 0 WHEN {past} THEN @3 + 1 ELSE {within} END END"
    return result(sql, LONG, *args)


define(
    "conv",
    "string, int, int",
    STRING,
    in_go("conv", "@0", "@1", "@2"),
    "num, 16, 10 | l, 10, -36 | l, 10, 2 | hex(l), 16, -10 | s, 36, n",
    nullable=True,
)
