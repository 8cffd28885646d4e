"""Spark's types: how the engine holds each, and which type holds two others."""

from collections.abc import Iterable

import pyarrow as pa
from pyspark.sql import types as t

from sluice.pyspark._errors import mismatch, refusal

NULL, BOOLEAN, STRING, BINARY = t.NullType(), t.BooleanType(), t.StringType(), t.BinaryType()
BYTE, SHORT, INT, LONG = t.ByteType(), t.ShortType(), t.IntegerType(), t.LongType()
FLOAT, DOUBLE = t.FloatType(), t.DoubleType()
DATE, TIMESTAMP, NTZ = t.DateType(), t.TimestampType(), t.TimestampNTZType()
DURATION, MONTHS = t.DayTimeIntervalType(), t.YearMonthIntervalType()
CALENDAR, VARIANT = t.CalendarIntervalType(), t.VariantType()

INTERVALS = (t.DayTimeIntervalType, t.YearMonthIntervalType)
NESTED = (t.ArrayType, t.MapType, t.StructType)
UNORDERED = (t.MapType, t.VariantType)
MOMENTS = (DATE, NTZ, TIMESTAMP)
BITS: dict[t.DataType, int] = {BYTE: 8, SHORT: 16, INT: 32, LONG: 64}
_DIGITS: dict[t.DataType, int] = {BYTE: 3, SHORT: 5, INT: 10, LONG: 20}

_HELD_AS: dict[t.DataType, tuple[str, pa.DataType]] = {
    NULL: ('"NULL"', pa.null()),
    BOOLEAN: ("BOOLEAN", pa.bool_()),
    STRING: ("VARCHAR", pa.string()),
    VARIANT: ("VARCHAR", pa.string()),
    BINARY: ("BLOB", pa.binary()),
    BYTE: ("TINYINT", pa.int8()),
    SHORT: ("SMALLINT", pa.int16()),
    INT: ("INTEGER", pa.int32()),
    LONG: ("BIGINT", pa.int64()),
    FLOAT: ("FLOAT", pa.float32()),
    DOUBLE: ("DOUBLE", pa.float64()),
    DATE: ("DATE", pa.date32()),
    NTZ: ("TIMESTAMP", pa.timestamp("us")),
    TIMESTAMP: ("TIMESTAMPTZ", pa.timestamp("us", "UTC")),
}


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def spelled(kind: t.DataType) -> str:
    return kind.simpleString().upper()


def engine_type(kind: t.DataType) -> str:
    """Intervals are held as their microseconds or months, since the engine's own type mixes the two."""
    match kind:
        case t.DecimalType():
            return f"DECIMAL({kind.precision},{kind.scale})"
        case t.DayTimeIntervalType():
            return "BIGINT"
        case t.YearMonthIntervalType():
            return "INTEGER"
        case t.ArrayType():
            return engine_type(kind.elementType) + "[]"
        case t.MapType():
            return f"MAP({engine_type(kind.keyType)}, {engine_type(kind.valueType)})"
        case t.StructType():
            check_fields(kind.names)
            return f"STRUCT({', '.join(f'{identifier(f.name)} {engine_type(f.dataType)}' for f in kind)})"
    if kind not in _HELD_AS:
        raise refusal(f"the type {spelled(kind)}")
    return _HELD_AS[kind][0]


def check_fields(names: list[str]) -> None:
    if not names or "" in names or len({name.lower() for name in names}) < len(names):
        raise refusal(f"a struct with no fields, or with an empty or repeated name: {names}")


def arrow_type(kind: t.DataType, zone: str = "UTC", held: bool = False) -> pa.DataType:
    """Returns the type that PySpark expects, or with held the one that the engine has."""
    engine_type(kind)
    match kind:
        case t.DecimalType():
            return pa.decimal128(kind.precision, kind.scale)
        case t.TimestampType():
            return pa.timestamp("us", zone)
        case t.DayTimeIntervalType():
            return pa.int64() if held else pa.duration("us")
        case t.YearMonthIntervalType():
            if not held:
                raise refusal("fetching an INTERVAL YEAR TO MONTH: cast it to a string or an integer")
            return pa.int32()
        case t.ArrayType():
            return pa.list_(arrow_type(kind.elementType, zone, held))
        case t.MapType(keyType=t.NullType()):
            raise refusal("fetching a map whose keys have no type")
        case t.MapType():
            return pa.map_(arrow_type(kind.keyType, zone, held), arrow_type(kind.valueType, zone, held))
        case t.StructType():
            return pa.struct([(f.name, arrow_type(f.dataType, zone, held)) for f in kind])
    return _HELD_AS[kind][1]


def holds(kind: t.DataType, wanted: type | tuple[type, ...]) -> bool:
    """Whether a type, or any within it, is of the wanted class."""
    match kind:
        case _ if isinstance(kind, wanted):
            return True
        case t.ArrayType():
            return holds(kind.elementType, wanted)
        case t.MapType():
            return holds(kind.keyType, wanted) or holds(kind.valueType, wanted)
        case t.StructType():
            return any(holds(field.dataType, wanted) for field in kind)
    return False


def unsized(kind: t.DataType) -> t.DataType:
    match kind:
        case t.ArrayType():
            return t.ArrayType(unsized(kind.elementType), kind.containsNull)
        case t.MapType():
            return t.MapType(unsized(kind.keyType), unsized(kind.valueType), kind.valueContainsNull)
        case t.StructType():
            return t.StructType(
                [t.StructField(f.name, unsized(f.dataType), f.nullable, f.metadata) for f in kind]
            )
    return STRING if isinstance(kind, t.CharType | t.VarcharType) else kind


def with_nulls(kind: t.DataType) -> t.DataType:
    match kind:
        case t.ArrayType():
            return t.ArrayType(with_nulls(kind.elementType))
        case t.MapType():
            return t.MapType(with_nulls(kind.keyType), with_nulls(kind.valueType))
        case t.StructType():
            return all_nullable(kind)
    return kind


def all_nullable(schema: t.StructType) -> t.StructType:
    return t.StructType([t.StructField(f.name, with_nulls(f.dataType), True, f.metadata) for f in schema])


def as_decimal(kind: t.DataType) -> t.DecimalType:
    return kind if isinstance(kind, t.DecimalType) else t.DecimalType(_DIGITS[kind], 0)


def bounded(precision: int, scale: int) -> t.DecimalType:
    """The type of a decimal result: past 38 digits, Spark gives up the scale down to 6."""
    if precision <= 38:
        return t.DecimalType(precision, scale)
    return t.DecimalType(38, max(38 - (precision - scale), min(scale, 6)))


def widest(kinds: Iterable[t.DataType], text: bool = True) -> t.DataType:
    """Returns the least type that holds them all. With text, a string gives way to the others."""
    result: t.DataType = NULL
    for kind in kinds:
        result = _wider(result, kind, text)
    return result


def _wider(a: t.DataType, b: t.DataType, text: bool) -> t.DataType:
    if a == b or b == NULL:
        return a
    if a == NULL:
        return b
    if isinstance(a, t.NumericType) and isinstance(b, t.NumericType):
        if a in BITS and b in BITS:
            return max(a, b, key=BITS.__getitem__)
        if {a, b} & {FLOAT, DOUBLE}:
            return DOUBLE
        x, y = as_decimal(a), as_decimal(b)
        whole = max(x.precision - x.scale, y.precision - y.scale)
        scale = min(max(x.scale, y.scale), 38 - whole)
        return t.DecimalType(whole + scale, scale)
    if a in MOMENTS and b in MOMENTS:
        return max(a, b, key=MOMENTS.index)
    if (
        text
        and STRING in (a, b)
        and not isinstance(other := b if a == STRING else a, (*NESTED, *INTERVALS, t.VariantType))
    ):
        return LONG if other in BITS else DOUBLE if isinstance(other, t.NumericType) else other
    if isinstance(a, INTERVALS) and isinstance(b, INTERVALS) and type(a) is type(b):
        return type(a)(min(a.startField, b.startField), max(a.endField, b.endField))
    if isinstance(a, t.ArrayType) and isinstance(b, t.ArrayType):
        element, nullable = _inner(a.elementType, b.elementType, text)
        return t.ArrayType(element, nullable or a.containsNull or b.containsNull)
    if isinstance(a, t.MapType) and isinstance(b, t.MapType):
        value, nullable = _inner(a.valueType, b.valueType, text)
        nullable = nullable or a.valueContainsNull or b.valueContainsNull
        return t.MapType(_wider(a.keyType, b.keyType, False), value, nullable)
    if isinstance(a, t.StructType) and isinstance(b, t.StructType) and _lower(a) == _lower(b):
        fields = []
        for f, g in zip(a, b, strict=True):
            kind, nullable = _inner(f.dataType, g.dataType, text)
            fields.append(t.StructField(f.name, kind, nullable or f.nullable or g.nullable))
        return t.StructType(fields)
    raise mismatch(f'"{spelled(a)}" and "{spelled(b)}" have no common type.')


def _inner(a: t.DataType, b: t.DataType, text: bool) -> tuple[t.DataType, bool]:
    kind = _wider(a, b, text)
    return kind, cast_adds_nulls(a, kind) or cast_adds_nulls(b, kind)


def _lower(kind: t.StructType) -> list[str]:
    return [name.lower() for name in kind.names]


def cast_adds_nulls(source: t.DataType, target: t.DataType) -> bool:
    """Whether Spark marks the result of a cast as nullable, though with ANSI rules it raises instead."""
    if source in (NULL, target) or target == STRING:
        return False
    if source == STRING:
        return target != BINARY
    if isinstance(target, t.DecimalType):
        if source == BOOLEAN:
            return target.precision == target.scale
        if source not in BITS and not isinstance(source, t.DecimalType):
            return True
        given = as_decimal(source)
        spare = (target.precision - target.scale) - (given.precision - given.scale)
        return spare < 0 or (spare == 0 and target.scale < given.scale)
    if source in MOMENTS and target in MOMENTS:
        return NTZ in (source, target) and DATE in (source, target)
    if source == TIMESTAMP:
        return target in (BYTE, SHORT, INT)
    if source in (FLOAT, DOUBLE) and target == TIMESTAMP:
        return True
    return isinstance(source, t.FractionalType) and target in BITS


def drops_nulls(source: t.DataType, target: t.DataType) -> bool:
    """Whether the target forbids a null in some part where the source allows one."""
    parts: list[tuple[t.DataType, bool, t.DataType, bool]] = []
    if isinstance(source, t.ArrayType) and isinstance(target, t.ArrayType):
        parts = [(source.elementType, source.containsNull, target.elementType, target.containsNull)]
    elif isinstance(source, t.MapType) and isinstance(target, t.MapType):
        parts = [(source.valueType, source.valueContainsNull, target.valueType, target.valueContainsNull)]
    elif isinstance(source, t.StructType) and isinstance(target, t.StructType):
        parts = [
            (f.dataType, f.nullable, g.dataType, g.nullable) for f, g in zip(source, target, strict=False)
        ]
    return any((had and not has) or drops_nulls(a, b) for a, had, b, has in parts)


def storable(source: t.DataType, target: t.DataType) -> bool:
    """Whether Spark casts one to the other unasked, as in a write."""
    if source == NULL or with_nulls(source) == with_nulls(target):
        return True
    if target == STRING:
        return not isinstance(source, NESTED)
    if isinstance(source, t.ArrayType) and isinstance(target, t.ArrayType):
        return storable(source.elementType, target.elementType)
    numbers = isinstance(source, t.NumericType) and isinstance(target, t.NumericType)
    return numbers or (source in MOMENTS and target in MOMENTS)
