"""SQL that writes a value as Spark's cast to a string does."""

from pyspark.sql import types as t

from sluice.pyspark import _types as types
from sluice.pyspark._clock import wall, write
from sluice.pyspark._errors import refusal
from sluice.pyspark._values import (
    MICROS,
    each,
    field,
    fill,
    in_go,
    interval_units,
    let,
    refusing,
    unless_null,
)


def to_text(sql: str, kind: t.DataType, null: str = "null") -> str:
    def inner(part: str, of: t.DataType) -> str:
        return f"coalesce({to_text(part, of, null)}, '{null}')"

    match kind:
        case t.StringType():
            return sql
        case t.VariantType():
            raise refusal("the text of a VARIANT within an array, a map or a struct")
        case t.BinaryType():
            return fill(
                refusing("@0 IS NOT NULL AND @1 IS NULL", "text that isn't UTF-8", "@1"), sql, _decoded(sql)
            )
        case t.FloatType() | t.DoubleType():
            return let(lambda x: _float(x, kind), sql)
        case t.DecimalType() if kind.precision == kind.scale:
            return f"regexp_replace(CAST({sql} AS VARCHAR), '^(-?)\\.', '\\10.')"
        case t.DateType():
            return _moment(sql, write("CAST(@0 AS TIMESTAMP)", "'yyyy-MM-dd'", "UTC"))
        case t.TimestampNTZType() | t.TimestampType():
            whole = write("@0", "'yyyy-MM-dd HH:mm:ss.SSSSSS'", "UTC")
            return _moment(wall(sql) if kind == types.TIMESTAMP else sql, f"rtrim(rtrim({whole}, '0'), '.')")
        case t.DayTimeIntervalType() | t.YearMonthIntervalType():
            return let(lambda count: _interval(count, kind), sql)
        case t.ArrayType():
            items = each("list_transform", sql, lambda item: inner(item, kind.elementType))
            return f"('[' || {joined(items, ', ')} || ']')"
        case t.MapType():
            entries = each(
                "list_transform",
                f"map_entries({sql})",
                lambda e: (
                    f"{inner(field(e, 'key'), kind.keyType)} || ' -> ' || "
                    + inner(field(e, "value"), kind.valueType)
                ),
            )
            return f"('{{' || {joined(entries, ', ')} || '}}')"
        case t.StructType():

            def struct(s: str) -> str:
                fields = " || ', ' || ".join(inner(field(s, f.name), f.dataType) for f in kind)
                return unless_null(s, f"'{{' || {fields} || '}}'")

            return let(struct, sql)
    types.engine_type(kind)
    return f"CAST({sql} AS VARCHAR)"


def _decoded(sql: str) -> str:
    return let(lambda blob: f"TRY(decode({blob}))", sql, inline=0)


def _moment(sql: str, in_far_years: str) -> str:
    return fill(
        f"CASE WHEN year(@0) BETWEEN 1 AND 9999 THEN CAST(@0 AS VARCHAR) ELSE {in_far_years} END", sql
    )


def joined(items: str, separator: str) -> str:
    return join_with(items, f"'{separator}'")


def join_with(items: str, separator: str) -> str:
    """Joins the items that aren't null. A null list or separator gives NULL."""
    return fill(unless_null("@0", "concat_ws(@1, @0)"), items, separator)


def _float(x: str, kind: t.DataType) -> str:
    """The engine has other rules than Java for an exponent, and may give a FLOAT a digit too many."""
    if kind == types.FLOAT:
        return in_go("spell", x, 32)
    plain = f"abs({x}) >= 0.001 AND abs({x}) < 10000000"
    return f"CASE WHEN {plain} THEN CAST({x} AS VARCHAR) ELSE {in_go('spell', x, 64)} END"


def _interval(count: str, kind: t.DayTimeIntervalType | t.YearMonthIntervalType) -> str:
    parts, rest = [f"CASE WHEN {count} < 0 THEN '-' ELSE '' END"], f"abs({count})"
    for size, before in interval_units(kind):
        parts.append(f"printf('{before}%0{2 if 12 < size < MICROS['DAY'] else 1}d', {rest} // {size})")
        rest = f"(abs({count}) % {size})"
    parts.append(f"rtrim(rtrim(printf('.%06d', {rest}), '0'), '.')")
    return f"('INTERVAL ''' || {' || '.join(parts)} || ''' {types.spelled(kind)[9:]}')"
