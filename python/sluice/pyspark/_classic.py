"""Where Spark Connect's client answers otherwise than classic PySpark, which most scripts are written for."""

from __future__ import annotations

import decimal
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any

import numpy
import pandas
import pyarrow as pa
from pyspark.errors import PySparkAttributeError, PySparkValueError
from pyspark.sql import types as t
from pyspark.sql.connect import functions
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.group import GroupedData
from pyspark.sql.conversion import LocalDataToArrowConversion

from sluice.pyspark._errors import refusal

ROUNDING_HALF_UP: ContextVar[bool] = ContextVar("ROUNDING_HALF_UP", default=False)

_AGGREGATES = {"average": "avg", "mean": "avg", "std": "stddev", "size": "count"}
_WORD = 0xFFFFFFFF


def _java_hash(name: str) -> int:
    code, units = 0, name.encode("utf-16-be")
    for i in range(0, len(units), 2):
        code = (31 * code + int.from_bytes(units[i : i + 2], "big")) & _WORD
    return code


def _scala_hash(name: str) -> int:
    code = _java_hash(name)
    code = (code + ~(code << 9)) & _WORD
    code ^= code >> 14
    code = (code + (code << 4)) & _WORD
    return code ^ (code >> 10)


def _in_trie_order(names: list[str], shift: int = 0) -> list[str]:
    if shift >= 32:
        return names
    slots: dict[int, list[str]] = {}
    for name in names:
        slots.setdefault(_scala_hash(name) >> shift & 31, []).append(name)
    ordered = sorted(slots, key=lambda slot: (len(slots[slot]) > 1, slot))
    return [name for slot in ordered for name in _in_trie_order(slots[slot], shift + 5)]


def _in_map_order(keys: Iterable[str]) -> list[str]:
    """A dict reaches Spark as Java's HashMap, which becomes Scala's if it has more than four keys."""
    names = sorted(keys, key=lambda name: (_java_hash(name) ^ _java_hash(name) >> 16) & 15)
    return names if len(names) <= 4 else _in_trie_order(names)


def verified(data: Any, schema: Any) -> Any:
    """Checks rows against their declared types. Arrow alone would take 1.5 for the integer 1."""
    tables = (DataFrame, pandas.DataFrame, pa.Table, numpy.ndarray)
    if not isinstance(schema, t.DataType) or isinstance(data, tables):
        return data
    verify = t._make_type_verifier(schema, name=None if isinstance(schema, t.StructType) else "field value")
    rows = list(data)
    for row in rows:
        verify(row)
    return rows


def _half_up(kind: t.DecimalType) -> Callable[[Any], Any]:
    place = decimal.Decimal(f"1E-{kind.scale}")
    context = decimal.Context(prec=kind.precision, rounding=decimal.ROUND_HALF_UP)

    def rounded(value: Any) -> Any:
        try:
            return context.quantize(value, place) if isinstance(value, decimal.Decimal) else value
        except decimal.InvalidOperation:
            raise PySparkValueError(f"{value} cannot be represented as {kind.simpleString()}.") from None

    return rounded


def adapt_client(session_class: type) -> None:
    """Sessions of other classes keep the client's own behaviour."""
    attribute, join, agg = DataFrame.__getattr__, DataFrame.join, GroupedData.agg
    frame_agg, dropna = DataFrame.agg, DataFrame.dropna
    converter = LocalDataToArrowConversion._create_converter

    def is_ours(frame: DataFrame) -> bool:
        return isinstance(vars(frame).get("_session"), session_class)

    def exact_attribute(frame: DataFrame, name: str) -> Any:
        column = attribute(frame, name)
        if is_ours(frame) and name not in frame.columns:
            raise PySparkAttributeError(
                errorClass="ATTRIBUTE_NOT_SUPPORTED", messageParameters={"attr_name": name}
            )
        return column

    def checked_join(frame: DataFrame, other: Any, on: Any = None, how: str | None = None) -> Any:
        if is_ours(frame) and isinstance(on, list) and not on:
            raise refusal("a join on an empty list: use crossJoin")
        return join(frame, other, on, how)

    def checked_dropna(frame: DataFrame, how: str = "any", thresh: Any = None, subset: Any = None) -> Any:
        if is_ours(frame) and isinstance(subset, list | tuple) and not subset and how in ("any", "all"):
            needed = int(how == "all") if thresh is None else thresh  # of no columns, and not of them all
            return frame.where(functions.lit(needed <= 0))
        return dropna(frame, how, thresh, subset)

    def ordered_agg(groups: GroupedData, *exprs: Any) -> Any:
        if is_ours(groups._df) and len(exprs) == 1 and isinstance(wanted := exprs[0], dict) and wanted:
            exprs = tuple(
                functions.call_function(_AGGREGATES.get(wanted[key].lower()) or wanted[key], key)
                for key in _in_map_order(wanted)
            )
        return agg(groups, *exprs)

    def whole_agg(frame: DataFrame, *exprs: Any) -> Any:
        return frame.groupBy().agg(*exprs) if is_ours(frame) and exprs else frame_agg(frame, *exprs)

    def rounding_converter(kind: t.DataType, *args: Any, **options: Any) -> Callable[[Any], Any] | None:
        convert: Callable[[Any], Any] = converter(kind, *args, **options)
        if not (ROUNDING_HALF_UP.get() and isinstance(kind, t.DecimalType)):
            return convert
        rounded = _half_up(kind)
        return lambda value: convert(rounded(value))

    for owner, name, method in (
        (DataFrame, "__getattr__", exact_attribute),
        (DataFrame, "join", checked_join),
        (DataFrame, "dropna", checked_dropna),
        (DataFrame, "agg", whole_agg),
        (GroupedData, "agg", ordered_agg),
    ):
        method.__doc__ = getattr(owner, name).__doc__
        setattr(owner, name, method)
    LocalDataToArrowConversion._create_converter = staticmethod(rounding_converter)  # type: ignore
