"""Functions of timestamps and intervals."""

from dataclasses import replace

from pyspark.sql import types as t

from sluice.pyspark import _clock as clock
from sluice.pyspark._casts import cast, floor_div
from sluice.pyspark._errors import refusal
from sluice.pyspark._functions.arithmetic import shift, wrapped
from sluice.pyspark._functions.dates import TRUNCATIONS, make_date
from sluice.pyspark._functions.table import define, function, result, unsuited
from sluice.pyspark._types import (
    BITS,
    CALENDAR,
    DATE,
    DOUBLE,
    DURATION,
    FLOAT,
    INT,
    LONG,
    MOMENTS,
    MONTHS,
    NESTED,
    NTZ,
    NULL,
    STRING,
    TIMESTAMP,
)
from sluice.pyspark._values import MICROS, ZONE, Value, fill, let, literal, pack, raising

_USUAL = "string='yyyy-MM-dd HH:mm:ss'"
_READS = (
    "day | day, 'yyyy-MM-dd' | day, 'yyyy-MM-dd HH:mm:ss' | odd, "
    "'M/d/yy h:mm a' | odd, 'dd MMM yyyy' | ts | dt"
)
_RARE_READS = " | day, 'y-M-d[ HH:mm:ss[.SSSSSSS]]' | odd, 'yyyyDDD' | day, 'yyyy-MM-dd hh:mm:ss'"
_SIZES = {**MICROS, "WEEK": 7 * MICROS["DAY"], "MILLISECOND": 1000, "MICROSECOND": 1}
_MONTHS_IN = {"YEAR": 12, "QUARTER": 3, "MONTH": 1}


def _wall(time: Value) -> Value:
    return time if time.type == NTZ else replace(time, sql=clock.wall(time))


def _part(name: str) -> None:
    @function(name, "time", "ts | ntz | dt")
    def build(time: Value) -> Value:
        return result(f"CAST({name}(@0) AS INTEGER)", INT, _wall(time))


def _counting(unit: str, size: int) -> None:
    @function(f"unix_{unit}", "instant", "ts | dt")
    def count(time: Value) -> Value:
        return Value(floor_div(f"epoch_us({time})", size), LONG, time.nullable)

    @function(
        f"timestamp_{unit}",
        "any",
        "i | n" + " | m | n / 4" * (size == 10**6),
    )
    def moment(count: Value) -> Value:
        fits = (
            size == 10**6 and isinstance(count.type, t.NumericType) and getattr(count.type, "scale", 0) <= 6
        )
        if not (fits or count.type in (*BITS, NULL)):
            raise unsuited(f"timestamp_{unit}", count)
        if isinstance(count.type, t.FractionalType):
            finite = result("CASE WHEN isfinite(@0) THEN @0 END", count.type, count)
            return cast(finite, TIMESTAMP) if count.type in (FLOAT, DOUBLE) else cast(count, TIMESTAMP)
        return result(f"make_timestamptz(CAST(@0 AS BIGINT) * {size})", TIMESTAMP, count)


for _name in ("hour", "minute", "second"):
    _part(_name)
for _unit, _size in {"seconds": 10**6, "millis": 1000, "micros": 1}.items():
    _counting(_unit, _size)

define("current_timestamp now", "", TIMESTAMP, "now()", "={name}() > TIMESTAMP '2020-01-01'")


@function("current_date curdate", "", "={name}() > DATE '2020-01-01'", label="current_date()")
def _today() -> Value:
    return cast(Value("now()", TIMESTAMP, False), DATE)


@function("localtimestamp", "", "=year(localtimestamp()) > 2020")
def _local_now() -> Value:
    return cast(Value("now()", TIMESTAMP, False), NTZ)


@function(
    "date_format",
    "timestamp, string",
    "ts, 'yyyy-MM-dd HH:mm:ss.SSS XXX' | dt, 'EEE, d MMM yy' | ts, "
    "\"h:mm a 'on' EEEE, MMMM D Q Z\" | ntz, 'y%M' | ts, 'k K kk G LLL QQQQ F DD X O[ ss]' | ts, s2",
)
def _date_format(time: Value, pattern: Value) -> Value:
    return Value(clock.write(time, pattern), STRING, time.nullable or pattern.nullable)


@function("to_char to_varchar", "any, string", "dt, 'yyyy/MM'", label="date_format({all})")
def _to_char(time: Value, pattern: Value) -> Value:
    if time.type not in MOMENTS:
        raise unsuited("to_char", time)
    return _date_format(cast(time, TIMESTAMP), pattern)


@function("from_unixtime", f"long, {_USUAL}", "i | i, 'yyyyMMdd'", nullable=True)
def _from_unixtime(seconds: Value, pattern: Value) -> Value:
    micros = wrapped(f"CAST({seconds} AS HUGEINT) * 1000000", LONG)  # Spark lets the product overflow
    return Value(clock.write_micros(micros, pattern), STRING)


def _parse(source: Value, pattern: Value | None, kind: t.DataType, tolerant: bool) -> Value:
    if pattern is None or source.type in (*MOMENTS, NULL):
        return cast(source, kind, tolerant)
    if source.type != STRING:
        raise unsuited("A date pattern", source)

    def body(words: str) -> str:
        parsed = clock.read(words, pattern, kind != NTZ)
        message = "Text '%s' doesn't fit the date pattern. Use `try_to_timestamp` to get NULL instead."
        checked = raising(
            "@0 IS NULL AND @1 || @2 IS NOT NULL", "CANNOT_PARSE_TIMESTAMP", message, "@0", "@1"
        )
        return parsed if tolerant else fill(checked, parsed, words, pattern)

    return cast(
        Value(
            let(body, source),
            NTZ if kind == NTZ else TIMESTAMP,
            source.nullable or pattern.nullable or tolerant,
        ),
        kind,
    )


def _parsing(name: str, kind: t.DataType, tests: str) -> None:
    @function(name, "any, string?", tests)
    def build(source: Value, pattern: Value | None = None) -> Value:
        if isinstance(source.type, NESTED):
            raise unsuited(name, source)
        if source.type not in (*MOMENTS, STRING, NULL) and kind != TIMESTAMP:
            source = cast(source, STRING)
        tolerant = name.startswith("try")
        value = _parse(source, pattern, kind, tolerant and source.type not in MOMENTS)
        if pattern is not None and source.type in MOMENTS:
            return replace(value, nullable=tolerant or source.nullable or pattern.nullable)
        return value


_parsing("to_date", DATE, _READS)
_parsing("try_to_date", DATE, "day | ts | odd, 'dd MMM yyyy'")
_parsing("to_timestamp", TIMESTAMP, _READS + " | i")
_parsing(
    "try_to_timestamp",
    TIMESTAMP,
    _READS + " | day, \"yyyy-MM-dd'T'HH:mm:ss.SSSXXX\" | odd, 'yyyyMMdd'" + _RARE_READS,
)
_parsing("to_timestamp_ltz", TIMESTAMP, "day | day, 'yyyy-MM-dd'")
_parsing("to_timestamp_ntz", NTZ, "day | day, 'yyyy-MM-dd HH:mm:ss'")


@function(
    "unix_timestamp to_unix_timestamp",
    f"any=current_timestamp(), {_USUAL}",
    "ts | dt | day | day, 'yyyy-MM-dd' | ={name}(now()) > 0",
)
def _unix_timestamp(source: Value, pattern: Value) -> Value:
    if source.type == NTZ:
        raise unsuited("unix_timestamp", source)
    return result("epoch_us(@0) // 1000000", LONG, _parse(source, pattern, TIMESTAMP, False))


@function(
    "date_trunc",
    "string, timestamp",
    " | ".join(f"'{u}', ts" for u in ["YEAR", "mon", "week", "day", "hour", "minute", "second", "x"]),
    nullable=True,
)
def _date_trunc(unit: Value, time: Value) -> Value:
    name = unit.literal("a unit").lower()
    if name in ("second", "millisecond", "microsecond"):
        size = _SIZES[name.upper()]
        return Value(f"make_timestamptz({floor_div(f'epoch_us({time})', size)} * {size})", TIMESTAMP)
    known = {"day": "day", "dd": "day", "hour": "hour", "minute": "minute", **TRUNCATIONS}.get(name)
    if known is None:
        return literal(None, TIMESTAMP)

    def body(moment: str) -> str:
        cut = f"CAST(date_trunc('{known}', {clock.wall(moment)}) AS TIMESTAMP)"
        return clock.instant(cut, near=None if name in TRUNCATIONS else moment)

    return Value(let(body, time), TIMESTAMP)


def _changing(name: str, direction: str) -> None:
    zones = [
        "'Asia/Kolkata'",
        "'America/New_York'",
        "'+05:30'",
        "'PST'",
        "if(b, 'UTC+1', 'Europe/Paris')",
        "'x'",
    ]

    @function(name, "timestamp, string", " | ".join(f"ts, {zone}" for zone in zones))
    def build(time: Value, zone: Value) -> Value:
        return result(
            f"make_timestamptz({clock.changed(direction, 'epoch_us(@0)', '@1')})", TIMESTAMP, time, zone
        )


_changing("from_utc_timestamp", "to_wall")
_changing("to_utc_timestamp", "to_instant")


@function(
    "convert_timezone",
    "string, any, any?",
    "'Europe/Paris', 'Asia/Tokyo', ntz | 'UTC', ts",
    label=lambda *names: f"convert_timezone({'current_timezone(), ' * (len(names) == 2)}{', '.join(names)})",
)
def _convert_timezone(*args: Value) -> Value:
    source, target, time = args if len(args) == 3 else (literal(ZONE.get()), *args)
    micros = clock.changed("to_wall", clock.changed("to_instant", "epoch_us(@2)", "@0"), "@1")
    return result(f"make_timestamp({micros})", NTZ, source, target, cast(time, NTZ))


@function(
    "timestampadd",
    "string, long, time",
    " | ".join(f"{u}, n, ts" for u in ["HOUR", "DAY", "WEEK", "MONTH", "YEAR"])
    + " | HOUR, 30, ts | DAY, n, ntz",
)
def _timestampadd(unit: Value, count: Value, time: Value) -> Value:
    name, day = unit.literal("a unit").upper(), MICROS["DAY"]
    if name in _MONTHS_IN:
        sql = shift(time, f"{count} * {_MONTHS_IN[name]}", "0", "0")
    elif name in _SIZES and _SIZES[name] < day:
        sql = shift(time, "0", "0", f"{count} * {_SIZES[name]}")
    elif name in _SIZES:
        sql = let(
            lambda span: shift(time, "0", f"{span} // {day}", f"{span} % {day}"),
            f"({count} * {_SIZES[name]})",
        )
    else:
        raise refusal(f"timestampadd by {name}")
    return Value(sql, time.type, count.nullable or time.nullable)


@function(
    "timestampdiff",
    "string, timestamp, timestamp",
    " | ".join(f"{u}, ts, ts2" for u in ["SECOND", "HOUR", "DAY", "MONTH", "YEAR"]),
)
def _timestampdiff(unit: Value, start: Value, end: Value) -> Value:
    name = unit.literal("a unit").upper()
    if name in _SIZES:
        return result(f"(epoch_us(@1) - epoch_us(@0)) // {_SIZES[name]}", LONG, _wall(start), _wall(end))
    if name not in _MONTHS_IN:
        raise refusal(f"timestampdiff in {name}")
    # As in Java, a day counts only if it is whole, and then a month only if its days are.
    ends = (
        "CAST(@1 AS DATE) - CASE WHEN CAST(@1 AS DATE) > CAST(@0 AS DATE) AND CAST(@1 AS TIME) "
        "< CAST(@0 AS TIME) THEN 1 WHEN CAST(@1 AS DATE) < CAST(@0 AS DATE) AND "
        "CAST(@1 AS TIME) > CAST(@0 AS TIME) THEN -1 ELSE 0 END"
    )
    packed = "((year(@1) - year(@0)) * 12 + month(@1) - month(@0)) * 32 + day(@1) - day(@0)"
    return result(
        f"({packed}) // {32 * _MONTHS_IN[name]}",
        LONG,
        _wall(start),
        result(ends, DATE, _wall(start), _wall(end)),
    )


def _micros(seconds: Value) -> str:
    return f"CAST({cast(seconds, t.DecimalType(18, 6))} * CAST(1000000 AS HUGEINT) AS BIGINT)"


def _making(names: str, kind: t.DataType) -> None:
    @function(
        names,
        "int, int, int, int, int, numeric" + ", string?" * (kind == TIMESTAMP),
        "2024, 3, 10, n, 30, 1.5 | 2024, 11, 3, 1, n, n2 | 2024, 1, 1, 0, 0, 60",
    )
    def build(
        year: Value,
        month: Value,
        day: Value,
        hour: Value,
        minute: Value,
        second: Value,
        zone: Value | None = None,
    ) -> Value:
        wrong = (
            "@0 IS NOT NULL AND (@1 NOT BETWEEN 0 AND 23 OR @2 NOT BETWEEN 0 AND 59 OR @3 NOT "
            "BETWEEN 0 AND 60000000) AND @1 + @2 + @3 IS NOT NULL"
        )
        made = "CAST(@0 AS TIMESTAMP) + to_microseconds((CAST(@1 AS BIGINT) * 60 + @2) * 60000000 + @3)"
        date = make_date(year, month, day)
        sql = fill(
            raising(wrong, "DATETIME_FIELD_OUT_OF_BOUNDS", "There is no such time.", made),
            date,
            hour,
            minute,
            _micros(second),
        )
        nullable = any(v.nullable for v in (date, hour, minute, cast(second, t.DecimalType(16, 6))))
        if zone is not None:
            micros = clock.changed("to_instant", f"epoch_us({sql})", zone)
            return Value(f"make_timestamptz({micros})", kind, nullable or zone.nullable)
        return Value(sql if kind == NTZ else clock.instant(sql), kind, nullable)


_making("make_timestamp make_timestamp_ltz", TIMESTAMP)
_making("make_timestamp_ntz", NTZ)


@function("make_dt_interval", "int=0, int=0, int=0, numeric=0.000000", "n, n2, 3, 1.5 | n")
def _make_dt_interval(days: Value, hours: Value, minutes: Value, seconds: Value) -> Value:
    whole = "((CAST(@0 AS BIGINT) * 24 + @1) * 60 + @2) * 60000000 + @3"
    micros = replace(cast(seconds, t.DecimalType(18, 6)), sql=_micros(seconds))
    return result(whole, DURATION, days, hours, minutes, micros)


@function(
    "make_interval",
    "int=0, int=0, int=0, int=0, int=0, int=0, numeric=0.000000",
    "=dt + make_interval(0, n, 0, n2) | =ts - make_interval(1, 0, n, 0, n2, 1, 1.5)",
)
def _make_interval(*args: Value) -> Value:
    """Its type can only be added to a date or a timestamp, or taken from one."""
    micros = "(CAST(@4 AS BIGINT) * 60 + @5) * 60000000 + @6"
    parts = pack([("months", "@0 * 12 + @1"), ("days", "@2 * 7 + @3"), ("micros", micros)])
    return result(parts, CALENDAR, *args[:6], replace(args[6], sql=_micros(args[6])))


define("make_ym_interval", "int=0, int=0", MONTHS, "@0 * 12 + @1", "=CAST(make_ym_interval(n, n2) AS STRING)")
