"""A translated expression, and the pieces that its SQL is built from."""

from __future__ import annotations

import datetime
import hashlib
import re
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import pyarrow as pa
from pyspark.sql import types as t

from sluice._text import text
from sluice.pyspark import _types as types
from sluice.pyspark._errors import REFUSED, refusal

ZONE: ContextVar[str] = ContextVar("ZONE", default="UTC")
EPOCH = datetime.datetime(1970, 1, 1)
MICROS = {"DAY": 86_400_000_000, "HOUR": 3_600_000_000, "MINUTE": 60_000_000, "SECOND": 1_000_000}

_REPEATABLE = 100  # the longest SQL that is written out again where it is needed twice
_VARIES = object()
_STRING = re.compile("'[^']*'")
NARROWING = "/*narrowing*/"  # marks a cast whose range the engine itself checks


@dataclass(frozen=True)
class Value:
    sql: str
    type: t.DataType
    nullable: bool = True
    name: str = ""  # as Spark writes the expression
    alias: str | None = None  # the name that it has as a column or a field, if it is given one
    constant: Any = _VARIES
    nullable_items: tuple[bool, ...] = ()  # of the arguments, if it is a call of array

    @property
    def is_literal(self) -> bool:
        return self.constant is not _VARIES

    def literal(self, role: str) -> Any:
        if not self.is_literal or self.constant is None:
            raise refusal(f"{role} that is NULL or isn't a literal: {self.name}")
        return self.constant

    def __str__(self) -> str:
        return self.sql


def quoted(words: str) -> str:
    plain = "'" + words.replace("'", "''") + "'"
    return "(" + plain.replace("\0", "' || chr(0) || '") + ")" if "\0" in words else plain


def literal(constant: Any, kind: t.DataType | None = None) -> Value:
    """Dates, timestamps and intervals are given as the days, microseconds or months that they count."""
    if kind is None:
        kind = {bool: types.BOOLEAN, int: types.INT, str: types.STRING}.get(type(constant), types.NULL)
    held = types.engine_type(kind)
    if constant is None:
        return Value(f"CAST(NULL AS {held})", kind, True, "NULL", constant=None)
    name = str(constant)
    sql = f"CAST({quoted(name)} AS {held})"
    match kind:
        case t.StringType():
            sql = quoted(constant)
        case t.BooleanType():
            sql = name = name.lower()
        case t.IntegerType() if constant >= 0:
            sql = name
        case t.BinaryType():
            sql, name = f"unhex('{constant.hex()}')", f"X'{constant.hex().upper()}'"
        case t.DecimalType():
            sql = f"CAST('{constant:f}' AS {held})"
            name = str(Decimal(f"{constant or abs(constant):f}"))
        case t.FloatType() | t.DoubleType():
            name = text(pa.scalar(constant, types.arrow_type(kind)))
        case t.DateType():
            day = text(pa.scalar(constant, pa.date32()))
            sql, name = f"DATE '{day.lstrip('+')}'", f"DATE '{day}'"
        case t.TimestampType() | t.TimestampNTZType():
            moment = text(pa.scalar(constant, pa.timestamp("us"))).lstrip("+")
            sql = f"{held} '{moment}{'+00' * (kind == types.TIMESTAMP)}'"
            name = f"{types.spelled(kind)} '{text(pa.scalar(constant, types.arrow_type(kind, ZONE.get())))}'"
        case t.DayTimeIntervalType() | t.YearMonthIntervalType():
            name = f"INTERVAL '{_interval_text(constant, kind)}' {types.spelled(kind)[9:]}"
    return Value(sql, kind, False, name, constant=constant)


def decimal_literal(number: Decimal) -> Value:
    _, digits, exponent = number.as_tuple()
    scale = max(-int(exponent), 0)
    precision = max(len(digits) + max(int(exponent), 0), scale)
    if precision > 38:
        raise refusal(f"a decimal of more than 38 digits: {number}")
    return literal(number, t.DecimalType(precision, scale))


def interval_units(kind: t.DayTimeIntervalType | t.YearMonthIntervalType) -> list[tuple[int, str]]:
    """Returns the size of each of an interval's fields, and what is written before it."""
    units = [(12, ""), (1, "-")]
    if isinstance(kind, t.DayTimeIntervalType):
        units = list(zip(MICROS.values(), ["", " ", ":", ":"], strict=True))
    first, *rest = units[kind.startField : kind.endField + 1]
    return [(first[0], ""), *rest]


def _interval_text(count: int, kind: t.DayTimeIntervalType | t.YearMonthIntervalType) -> str:
    out, rest = "-" * (count < 0), abs(count)
    for size, before in interval_units(kind):
        amount, rest = divmod(rest, size)
        out += f"{before}{amount:0{2 if 12 < size < MICROS['DAY'] else 1}d}"
    return out + (f".{rest:06d}".rstrip("0") if rest else "")


def let(body: Callable[..., str], *parts: Value | str, inline: int = _REPEATABLE) -> str:
    """Lets body use each part many times, without the SQL's size multiplying at each level."""
    texts = [str(part) for part in parts]
    # A variable is named after its text, so that equal expressions have equal SQL.
    names = {
        sql: "v" + digest(sql)
        for sql in texts
        if (len(sql) > inline or "(SELECT" in sql) and not re.fullmatch(r"\w+", sql)
    }
    sql = body(*(names.get(sql, sql) for sql in texts))
    return f"invoke(lambda {', '.join(names.values())}: {sql}, {', '.join(names)})" if names else sql


def digest(sql: str) -> str:
    return hashlib.blake2b(sql.encode(), digest_size=6).hexdigest()


def fill(template: str, *parts: Value | str) -> str:
    """Puts the parts in the places @0, @1 and so on."""
    repeated = [i for i in range(min(len(parts), 10)) if template.count(f"@{i}") > 1]

    def body(*names: str) -> str:
        given = dict(enumerate(map(str, parts))) | dict(zip(repeated, names, strict=True))
        return re.sub(r"@(\d)", lambda place: given[int(place[1])], template)

    return "(" + let(body, *(parts[i] for i in repeated)) + ")"


def each(function: str, items: Value | str, body: Callable[[str], str]) -> str:
    """Calls one of the engine's functions that take a list and a lambda."""
    item = "e" + digest(str(items))
    return f"{function}({items}, lambda {item}: {body(item)})"


def raising(when: str, condition: str, message: str, otherwise: str, showing: str = "") -> str:
    """Raises by a cast that must fail. Unlike error(), that can be folded, pushed down and tried."""
    before, _, after = f"<<{condition}: {message}>>".partition("%s")
    words = f"concat({quoted(before)}, {showing}, {quoted(after)})" if showing else quoted(before)
    return f"CASE WHEN (CASE WHEN {when} THEN CAST({words} AS BOOLEAN) END) THEN NULL ELSE {otherwise} END"


def may_raise(sql: str) -> bool:
    return "'<<" in sql or "sluice_spark(" in sql or NARROWING in sql


def may_fail(sql: str) -> bool:
    """Counts arithmetic too. That seldom overflows, so it is guarded only where a guard costs little."""
    return may_raise(sql) or bool(
        re.search(r" [-+*] |-\(|\b(abs|map|map_from_entries)\(", _STRING.sub("", sql))
    )


def unpredicted(body: Callable[[str], str], value: Value) -> str:
    """For a test of null. The engine would skip an expression that gives NULL unless it raises."""
    return let(body, value, inline=0) if "'<<" in value.sql else body(value.sql)


def opaque(sql: str) -> str:
    """Keeps the engine from simplifying around a value, or skipping rows by a join's own filter on it."""
    return f"invoke(lambda value: value, {sql})"


def unrewritten(value: Value) -> Value:
    """The engine would turn a + 1 > 0 into a > -1, or take the 1 out of a sum, and so miss an overflow."""
    is_arithmetic = (
        value.type in types.BITS and re.search(r" [-+*] ", value.sql) and reads_a_column(value.sql)
    )
    return replace(value, sql=opaque(value.sql)) if is_arithmetic else value


def reads_a_column(sql: str) -> bool:
    return bool(re.search(r"\bc_\d", sql))


def in_go(function: str, *args: Value | str | int) -> str:
    """Calls one of the functions in internal/engine/sparkfunc, which take and give text."""
    texts = [f"CAST({arg} AS VARCHAR)" for arg in args] + ["''"] * (4 - len(args))
    return f"sluice_spark('{function}', {', '.join(texts)})"


def is_constant(sql: str) -> bool:
    """The engine would take such a sort key for a position, or reject it."""
    return bool(re.fullmatch(r"\(*(\d+|true|false|'([^']|'')*')\)*", sql))


def refusing(when: str, what: str, otherwise: str) -> str:
    """Refuses the values for which the engine's answer might not be Spark's."""
    return raising(when, REFUSED, f"sluice.pyspark doesn't support {what}", otherwise)


def field(struct: Value | str, name: str) -> str:
    return f"struct_extract({struct}, {quoted(name)})"


def pack(fields: list[tuple[str, str]]) -> str:
    types.check_fields([name for name, _ in fields])
    return f"struct_pack({', '.join(f'{types.identifier(name)} := {sql}' for name, sql in fields)})"


def unless_null(test: Value | str, sql: str) -> str:
    return f"CASE WHEN {test} IS NOT NULL THEN {sql} END"


def as_group(sql: str, kind: t.DataType) -> str:
    """A group of zeros has the key 0.0 in Spark, and in the engine may have -0.0."""
    if not types.holds(kind, (t.FloatType, t.DoubleType)):
        return sql
    if isinstance(kind, t.ArrayType):
        return each("list_transform", sql, lambda item: as_group(item, kind.elementType))
    if isinstance(kind, t.StructType):
        return let(
            lambda s: unless_null(s, pack([(f.name, as_group(field(s, f.name), f.dataType)) for f in kind])),
            sql,
        )
    return f"({sql} + CAST(0 AS {types.engine_type(kind)}))"


def sort_key(sql: str, kind: t.DataType) -> str:
    """Within arrays and structs Spark sorts nulls first, and the engine last."""

    def flagged(part: str, inner: t.DataType) -> str:
        return f"struct_pack(present := {part} IS NOT NULL, item := {sort_key(part, inner)})"

    if isinstance(kind, types.UNORDERED):
        raise refusal("comparing, sorting or grouping maps or variants")
    if isinstance(kind, t.ArrayType):
        return each("list_transform", sql, lambda item: flagged(item, kind.elementType))
    if isinstance(kind, t.StructType):
        return let(
            lambda s: unless_null(s, pack([(f.name, flagged(field(s, f.name), f.dataType)) for f in kind])),
            sql,
        )
    return sql
