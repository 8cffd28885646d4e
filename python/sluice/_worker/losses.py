"""Finds the values in rows that PySpark and pyarrow change to fit their column, and say nothing."""

import math
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from typing import Any, NamedTuple

from pyspark.sql import types as t

_NONE = type(None)
_LEAST_INFINITE_FLOAT = 2.0**128 - 2.0**103


class Loss(NamedTuple):
    value: Any
    effect: str


def find(data_type: t.DataType, values: list[Any]) -> Iterator[Loss]:
    """Looks through values that have been converted with no error, at every depth."""
    if not _may_lose(data_type):
        return
    if isinstance(data_type, t.StructType):
        structs = [value for value in values if value is not None]
        for position, field in enumerate(data_type):
            if _may_lose(field.dataType):
                yield from find(field.dataType, [_field(value, position, field.name) for value in structs])
    elif isinstance(data_type, t.ArrayType):
        yield from find(data_type.elementType, list(chain.from_iterable(v for v in values if v is not None)))
    elif isinstance(data_type, t.MapType):
        maps = list(filter(None, values))
        yield from find(data_type.keyType, list(chain.from_iterable(maps)))
        yield from find(data_type.valueType, list(chain.from_iterable(m.values() for m in maps)))
    elif not _surely_fit(data_type, values):
        effect_on = _EFFECTS[type(data_type).__name__]
        for value in values:
            if value is not None and (effect := effect_on(value, data_type)):
                yield Loss(value, effect)


def _may_lose(data_type: t.DataType) -> bool:
    return type(data_type).__name__ in _EFFECTS or isinstance(
        data_type, (t.StructType, t.ArrayType, t.MapType)
    )


def _field(struct: Any, position: int, name: str) -> Any:
    if isinstance(struct, tuple):
        return struct[position]
    return (struct if isinstance(struct, dict) else vars(struct)).get(name)


def _surely_fit(data_type: t.DataType, values: list[Any]) -> bool:
    """Clears the usual column with loops that run in C."""
    if isinstance(data_type, t.IntegralType):
        # numpy's integers aren't added up, since they would warn of an overflow.
        return type(next(filter(None, values), 0)) is int and type(_total(values)) is int
    if isinstance(data_type, t.FloatType):
        return math.hypot(*filter(None, values)) < _LEAST_INFINITE_FLOAT
    usual = _USUAL.get(type(data_type).__name__)
    return usual is not None and set(map(type, values)) <= {usual, _NONE}


def _total(values: list[Any]) -> Any:
    try:
        return sum(values)  # twice as fast
    except TypeError:
        return sum(filter(None, values))


def _of_integer(value: Any, _: Any) -> str:
    return "its fraction is dropped" if value != int(value) else ""


def _of_float(value: Any, _: Any) -> str:
    return "it becomes infinite" if _LEAST_INFINITE_FLOAT <= abs(float(value)) < math.inf else ""


def _of_decimal(value: Decimal, data_type: Any) -> str:
    _, digits, exponent = Decimal(value).as_tuple()
    if not isinstance(exponent, int):
        return "it becomes null"
    extra = -exponent - data_type.scale
    return "it is rounded" if extra > 0 and any(digits[-extra:]) else ""


def _of_date(value: Any, data_type: Any) -> str:
    if value != value:  # pandas' NaT
        return "it becomes 0001-01-01"
    if isinstance(value, datetime):
        return "its time of day is dropped" if value.time() != time() else ""
    return "" if isinstance(value, date) else _of_integer(value, data_type)


def _of_time(value: Any, data_type: Any) -> str:
    if isinstance(value, time):
        return "its time zone is dropped" if value.tzinfo else ""
    return _of_integer(value, data_type)


def _of_microseconds(value: Any, data_type: Any) -> str:
    if isinstance(value, (float, Decimal)):
        return _of_integer(value, data_type)
    nanoseconds = getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0)  # pandas has them
    return "its nanoseconds are dropped" if nanoseconds else ""


# By name, since older releases of PySpark have no TimeType.
_EFFECTS: dict[str, Callable[[Any, Any], str]] = {
    **dict.fromkeys(("ByteType", "ShortType", "IntegerType", "LongType"), _of_integer),
    **dict.fromkeys(("TimestampType", "TimestampNTZType", "DayTimeIntervalType"), _of_microseconds),
    "FloatType": _of_float,
    "DecimalType": _of_decimal,
    "DateType": _of_date,
    "TimeType": _of_time,
}
_USUAL = {
    "DateType": date,
    "TimestampType": datetime,
    "TimestampNTZType": datetime,
    "DayTimeIntervalType": timedelta,
}
