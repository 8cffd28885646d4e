"""Where Spark Connect's client answers otherwise than classic PySpark, which most scripts are written for."""

from __future__ import annotations

import decimal
import random
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any

import numpy
import pandas
import pyarrow as pa
from pyspark._globals import _NoValue
from pyspark.errors import PySparkAttributeError, PySparkValueError
from pyspark.sql import types as t
from pyspark.sql.connect import functions
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.functions import builtin
from pyspark.sql.connect.group import GroupedData
from pyspark.sql.connect.plan import NAFill
from pyspark.sql.conversion import LocalDataToArrowConversion

from sluice.pyspark._analysis import analyze_eagerly
from sluice.pyspark._errors import invalid, refusal
from sluice.pyspark._plan.special import DRAWN, DRAWN_BITS, SEEDS
from sluice.pyspark._sql.tokens import parse_name

ROUNDING_HALF_UP: ContextVar[bool] = ContextVar("ROUNDING_HALF_UP", default=False)

_AGGREGATES = {"average": "avg", "mean": "avg", "std": "stddev", "size": "count"}
_WORD = 0xFFFFFFFF
TABLES = (pandas.DataFrame, pa.Table, numpy.ndarray)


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
    if not isinstance(schema, t.DataType) or isinstance(data, (DataFrame, *TABLES)):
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


def _drawn_seed(low: int, high: int) -> int:
    return random.randint(low, high) >> DRAWN_BITS << DRAWN_BITS | DRAWN


def _is_empty(subset: Any) -> bool:
    """Spark Connect would take an empty list for all the columns."""
    return isinstance(subset, list | tuple) and not subset


def adapt_client(session_class: type) -> None:
    """Sessions of other classes keep the client's own behaviour."""
    attribute, join, agg = DataFrame.__getattr__, DataFrame.join, GroupedData.agg
    frame_agg, dropna = DataFrame.agg, DataFrame.dropna
    fillna, replace, to = DataFrame.fillna, DataFrame.replace, DataFrame.to
    write_stream = vars(DataFrame)["writeStream"]
    sample, split = DataFrame.sample, DataFrame.randomSplit
    numeric_agg, pivot = GroupedData._numeric_agg, GroupedData.pivot
    converter = LocalDataToArrowConversion._create_converter

    def is_ours(frame: DataFrame) -> bool:
        return isinstance(vars(frame).get("_session"), session_class)

    def exact_attribute(frame: DataFrame, name: str) -> Any:
        if is_ours(frame) and name == "rdd":
            raise refusal("RDDs")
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
        if is_ours(frame) and _is_empty(subset) and how in ("any", "all"):
            needed = int(how == "all") if thresh is None else thresh  # of no columns, and not of them all
            return frame.where(functions.lit(needed <= 0))
        return dropna(frame, how, thresh, subset)

    def unseeded_sample(
        frame: DataFrame, withReplacement: Any = None, fraction: Any = None, seed: Any = None
    ) -> Any:
        if is_ours(frame) and (
            seed is not None or (isinstance(withReplacement, float) and fraction is not None)
        ):
            raise refusal(SEEDS)
        return sample(frame, withReplacement, fraction, seed)

    def unseeded_split(frame: DataFrame, weights: Any, seed: Any = None) -> Any:
        if is_ours(frame) and seed is not None:
            raise refusal(SEEDS)
        return split(frame, weights, seed)

    def checked_write_stream(frame: DataFrame) -> Any:
        if is_ours(frame) and not frame.isStreaming:
            raise invalid(
                "WRITE_STREAM_NOT_ALLOWED", "writeStream can be called only on a streaming DataFrame."
            )
        return write_stream.fget(frame)

    def typed_fillna(frame: DataFrame, value: Any, subset: Any = None) -> Any:
        if is_ours(frame) and isinstance(value, dict) and len(value) == 1:
            # A dict's value is cast to its column's type. With one key it would look like a plain value.
            [(name, filler)] = value.items()
            fillna(frame, value)
            return DataFrame(NAFill(frame._plan, [name] * 2, [filler] * 2), frame._session)
        filled = fillna(frame, value, subset)
        return frame if is_ours(frame) and _is_empty(subset) and not isinstance(value, dict) else filled

    def checked_replace(frame: DataFrame, to_replace: Any, value: Any = _NoValue, subset: Any = None) -> Any:
        replaced = replace(frame, to_replace, value, subset)
        return frame if is_ours(frame) and _is_empty(subset) else replaced

    def resolved_to(frame: DataFrame, schema: t.StructType) -> Any:
        made: Any = to(frame, schema)
        return DataFrame(made._plan, frame._session) if is_ours(frame) else made

    def named_agg(groups: GroupedData, function: str, cols: Any) -> Any:
        """Finds names in any letter case."""
        if not (is_ours(groups._df) and cols):
            return numeric_agg(groups, function, cols)
        fields = groups._df.select(*cols).schema
        if not all(isinstance(f.dataType, t.NumericType) for f in fields):
            raise invalid("INVALID_COLUMN", f"{function} takes only numeric columns, not {cols}.")
        columns = [
            functions.col(name) if len(parse_name(name)) == 1 else functions.col(name).alias(f.name)
            for name, f in zip(cols, fields, strict=True)
        ]
        return agg(groups, *(functions.call_function(function, column) for column in columns))

    def any_pivot(groups: GroupedData, pivot_col: str, values: Any = None) -> Any:
        """Takes None and dates among the values."""
        if not (is_ours(groups._df) and isinstance(values, list | tuple)):
            return pivot(groups, pivot_col, values)
        if not values:
            raise refusal("a pivot on an empty list")
        made = pivot(groups, pivot_col)
        made._pivot_values = [functions.lit(value) for value in values]
        return made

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
        (DataFrame, "fillna", typed_fillna),
        (DataFrame, "replace", checked_replace),
        (DataFrame, "to", resolved_to),
        (DataFrame, "writeStream", property(checked_write_stream)),
        (DataFrame, "sample", unseeded_sample),
        (DataFrame, "randomSplit", unseeded_split),
        (GroupedData, "agg", ordered_agg),
        (GroupedData, "_numeric_agg", named_agg),
        (GroupedData, "pivot", any_pivot),
    ):
        method.__doc__ = getattr(owner, name).__doc__
        setattr(owner, name, method)
    analyze_eagerly(is_ours)
    vars(builtin)["py_random"] = SimpleNamespace(randint=_drawn_seed)
    LocalDataToArrowConversion._create_converter = staticmethod(rounding_converter)  # type: ignore
