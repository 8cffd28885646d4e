"""What Spark makes of the result of a Python function that doesn't use Arrow. The wrong type is null."""

import decimal
from typing import Any

import pyarrow as pa
from pyspark.sql import types as t

from sluice._text import text

_BITS = {t.ByteType: 8, t.ShortType: 16, t.IntegerType: 32, t.LongType: 64}


def from_pickled(value: Any, kind: t.DataType) -> Any:
    """Takes a value in PySpark's internal form, in which dates and timestamps are counts."""
    match kind, value:
        case _, None:
            return None
        case t.StringType(), _:
            return _as_java_writes(value)
        case t.BooleanType(), bool():
            return value
        case _, bool():
            return None
        case t.IntegralType(), int() if -(2**63) <= value < 2**63:
            half = 2 ** (_BITS[type(kind)] - 1)
            return (value + half) % (2 * half) - half
        case (t.FloatType() | t.DoubleType(), float()) | (t.BinaryType(), bytes() | bytearray() | str()):
            return value
        case t.DateType() | t.TimestampType() | t.TimestampNTZType(), int():
            return value
        case t.DecimalType(), decimal.Decimal():
            rounding = decimal.Context(38, decimal.ROUND_HALF_UP)
            return value.quantize(decimal.Decimal(1).scaleb(-kind.scale), context=rounding)
        case t.ArrayType(), list() | tuple():
            return [from_pickled(item, kind.elementType) for item in value]
        case t.MapType(), dict():
            return [
                (from_pickled(k, kind.keyType), from_pickled(v, kind.valueType)) for k, v in value.items()
            ]
        case t.StructType(), tuple():
            return {f.name: from_pickled(item, f.dataType) for f, item in zip(kind, value, strict=True)}
    return None


def _as_java_writes(value: Any) -> str:
    if isinstance(value, bool | float):
        return text(pa.scalar(value))
    if isinstance(value, list):
        return f"[{', '.join(map(_as_java_writes, value))}]"
    if isinstance(value, str | int | decimal.Decimal | None):
        return "null" if value is None else str(value)
    raise TypeError(
        f"sluice.pyspark doesn't support a {type(value).__name__} as a STRING: return str() of it"
    )
