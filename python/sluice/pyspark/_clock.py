"""Between instants and wall-clock times, and from text to either."""

import datetime
import re
import zoneinfo

from sluice.pyspark._errors import refusal
from sluice.pyspark._values import EPOCH, ZONE, Value, fill, in_go, let, quoted, refusing

BLANKS = r"[\x00-\x20\x7f]*"
_DAY = r"\+?(\d{4})(?:-(\d\d?)(?:-(\d\d?)"
_TIME = r"(?:[ T](\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d*))? *([A-Za-z+-][\w/+:-]*)?)?)?)?"
# What Spark may read, though the patterns above don't: far years, a time alone, unknown zones and keywords.
_UNUSUAL_DAY = r"(?i)^[\x00-\x20]*(-\d{4}|\+?\d{5,7}-|\+?\d{5,7}\s*$|(epoch|now|today|yesterday|tomorrow)\b)"
_UNUSUAL_TIME = _UNUSUAL_DAY + r"|^\s*(T\d|\d\d?:)|:\d\d?:\d\d?(\.\d*)? *[A-Za-z+-]"


def engine_zone(name: str) -> str:
    """Returns a name for a zone that the engine and Arrow both know."""
    if name in ("UTC", "Z", "GMT", "Etc/UTC", "Etc/GMT"):
        return "UTC"
    if offset := re.fullmatch(r"(?:UTC|GMT)?([+-])(\d\d?)(?::00)?", name):
        name = f"Etc/GMT{'-' if offset[1] == '+' else '+'}{int(offset[2])}"
    if "/" in name or name == "CET":
        try:
            return zoneinfo.ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            pass
    raise refusal(f"the time zone {name!r}: give a region, or an offset in whole hours")


def wall(instant: Value | str, zone: str | None = None) -> str:
    zone = zone or ZONE.get()
    return f"make_timestamp(epoch_us({instant}))" if zone == "UTC" else f"timezone({quoted(zone)}, {instant})"


def instant(time: Value | str, zone: str | None = None, near: str | None = None) -> str:
    """Of a time that comes twice Spark takes the earlier, or the one with the offset of the instant near."""
    zone = zone or ZONE.get()
    if zone == "UTC":
        return f"make_timestamptz(epoch_us({time}))"

    def choose(local: str) -> str:
        other = near or f"timezone({quoted(zone)}, {local} - INTERVAL 1 DAY)"
        guess = fill(
            f"make_timestamptz(epoch_us(@0) + epoch_us(@1) - epoch_us({wall('@1', zone)}))", local, other
        )
        return fill(
            f"CASE WHEN {wall('@0', zone)} = @1 THEN @0 ELSE timezone(@2, @1) END", guess, local, quoted(zone)
        )

    return let(choose, time, inline=0)


def micros_of(moment: datetime.datetime, zoned: bool) -> int:
    if zoned:
        offset = moment.replace(tzinfo=moment.tzinfo or zoneinfo.ZoneInfo(ZONE.get())).utcoffset()
        moment -= offset or datetime.timedelta()
    return (moment.replace(tzinfo=None) - EPOCH) // datetime.timedelta(microseconds=1)


def _groups(words: Value | str, pattern: str, names: str) -> str:
    """Returns a struct of the groups, each named by a letter. All are empty if the text doesn't match."""
    return f"regexp_extract({words}, {quoted(pattern)}, [{', '.join(map(quoted, names))}])"


def _number(parts: str, name: str, default: int | None = None) -> str:
    found = f"TRY_CAST(struct_extract({parts}, '{name}') AS INTEGER)"
    return found if default is None else f"coalesce({found}, {default})"


def _time_of(day: str, hour: str, minute: str, second: str, fraction: str) -> str:
    """Returns NULL for a time of day that doesn't exist."""
    total = f"((CAST({hour} AS BIGINT) * 60 + {minute}) * 60 + {second}) * 1000000"
    micros = f"CAST(rpad(left({fraction}, 6), 6, '0') AS INTEGER)"
    valid = f"{hour} < 24 AND {minute} < 60 AND {second} < 60"
    return f"CASE WHEN {valid} THEN CAST({day} AS TIMESTAMP) + to_microseconds({total} + {micros}) END"


def changed(direction: str, micros: str, zone: Value | str) -> str:
    """Gives the microseconds `to_wall` or `to_instant`, in a zone that needn't be a literal."""
    return f"CAST({in_go(direction, micros, zone)} AS BIGINT)"


def write(instant: Value | str, pattern: Value | str, zone: str | None = None) -> str:
    return write_micros(f"epoch_us({instant})", pattern, zone)


def write_micros(micros: str, pattern: Value | str, zone: str | None = None) -> str:
    return in_go("format_time", micros, pattern, quoted(zone or ZONE.get()))


def read(words: Value | str, pattern: Value | str, zoned: bool) -> str:
    """Returns NULL for text that doesn't fit the pattern."""
    micros = in_go("parse_time", words, pattern, quoted(ZONE.get() * zoned))
    return f"make_timestamp{'tz' * zoned}(CAST({micros} AS BIGINT))"


def _in_zone(time: str, zone: str, zoned: bool) -> str:
    """An empty zone is the session's, and an unknown one gives NULL."""
    named = f"make_timestamptz(TRY({changed('to_instant', 'epoch_us(@0)', '@1')}))"
    if not zoned:
        return fill(f"CASE WHEN @1 = '' THEN @0 WHEN {named} IS NOT NULL THEN @0 END", time, zone)
    return fill(f"CASE WHEN @1 = '' THEN {instant('@0')} ELSE {named} END", time, zone)


def _day(parts: str) -> str:
    return f"TRY(make_date({_number(parts, 'y')}, {_number(parts, 'm', 1)}, {_number(parts, 'd', 1)}))"


def _or_refuse(result: str, words: str, unusual: str) -> str:
    test = f"@0 IS NULL AND regexp_matches(@1, {quoted(unusual)})"
    what = "text with a year outside 0 to 9999, a time alone, an unknown zone or a word such as 'now'"
    return fill(refusing(test, what, "@0"), result, words)


def date_from_text(words: str) -> str:
    """Returns NULL for text that Spark rejects."""
    parts = _groups(words, f"(?s)^{BLANKS}{_DAY}(?:[ T].*)?)?)?{BLANKS}$", "ymd")
    return _or_refuse(let(_day, parts, inline=0), words, _UNUSUAL_DAY)


def timestamp_from_text(words: str, zoned: bool) -> str:
    """Returns NULL for text that Spark rejects."""

    def build(p: str) -> str:
        hour, minute, second = (_number(p, unit, 0) for unit in "hns")
        time = _time_of(_day(p), hour, minute, second, f"struct_extract({p}, 'f')")
        return _in_zone(time, f"struct_extract({p}, 'z')", zoned)

    parts = _groups(words, f"^{BLANKS}{_DAY}{_TIME})?)?{BLANKS}$", "ymdhnsfz")
    return _or_refuse(let(build, parts, inline=0), words, _UNUSUAL_TIME)
