"""Values as Spark's show() writes them."""

import datetime
import math
import struct
from contextlib import suppress
from decimal import Decimal

import pyarrow as pa

from sluice._row import is_list

_NANOS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_DAY = 86_400 * 10**9
_CYCLE_DAYS = 146_097  # the calendar repeats every 400 years


def text(value: pa.Scalar) -> str:
    kind, types = value.type, pa.types
    if not value.is_valid:
        return "NULL"
    if types.is_union(kind):
        return text(value.value)
    if types.is_struct(kind):
        return "{" + ", ".join(text(value[i]) for i in range(kind.num_fields)) + "}"
    if types.is_map(kind):
        return "{" + ", ".join(f"{text(entry[0])} -> {text(entry[1])}" for entry in value.values) + "}"
    if is_list(kind):
        return "[" + ", ".join(map(text, value.values)) + "]"
    if types.is_date32(kind):
        return _infinite(value.value, 31) or _moment(value.value * _DAY, None).split()[0]
    if types.is_timestamp(kind):
        return _infinite(value.value, 63) or _moment(value.value * _NANOS[kind.unit], kind.tz)
    if types.is_time(kind):
        return _clock(value.value * _NANOS[kind.unit])
    plain = value.as_py()
    if types.is_interval(kind):
        return _interval(*plain)
    if isinstance(plain, bool):
        return str(plain).lower()
    if isinstance(plain, float):
        return _float(plain, single=types.is_float32(kind))
    if isinstance(plain, Decimal):
        return f"{plain:f}"
    if isinstance(plain, bytes):
        return f"[{plain.hex(' ').upper()}]"
    return str(plain)


def _float(number: float, single: bool) -> str:
    """Java's form: the fewest digits that read back the same, with an exponent outside 0.001 to 10^7."""
    if not math.isfinite(number):
        return {math.inf: "Infinity", -math.inf: "-Infinity"}.get(number, "NaN")
    digits = _shortest_single(number) if single else repr(number)
    digits = digits.replace("5e-324", "4.9e-324")  # Java takes the nearest number of two digits
    if number == 0 or 1e-3 <= abs(number) < 1e7:
        return repr(float(digits))
    mantissa, exponent = f"{Decimal(digits):E}".split("E")
    whole, _, fraction = mantissa.partition(".")
    return f"{whole}.{fraction.rstrip('0') or '0'}E{int(exponent)}"


def _shortest_single(number: float) -> str:
    for precision in range(1, 9):
        digits = f"{number:.{precision}e}"
        with suppress(OverflowError):  # rounded past the greatest
            if struct.pack("<f", float(digits)) == struct.pack("<f", number):
                return digits
    return repr(number)


def _infinite(value: int, bits: int) -> str:
    return {2**bits - 1: "infinity", 1 - 2**bits: "-infinity"}.get(value, "")


def _moment(nanos: int, zone: str | None) -> str:
    # Python has only the years 1 to 9999, so others are moved into them by whole cycles.
    days = nanos // _DAY
    cycles = 0 if -719_000 < days < 2_930_000 else days // _CYCLE_DAYS + (4 if days < 0 else -2)
    seconds, fraction = divmod(nanos - cycles * _CYCLE_DAYS * _DAY, 10**9)
    moment: datetime.datetime = pa.scalar(seconds, pa.timestamp("s", zone)).as_py()
    year = moment.year + 400 * cycles
    year_text = f"{year:04d}" if 0 <= year <= 9999 else f"{year:+05d}"
    return f"{year_text}-{moment:%m-%d %H:%M:%S}{_fraction(fraction)}"


def _fraction(nanos: int) -> str:
    return f".{nanos:09d}".rstrip("0") if nanos else ""


def _clock(nanos: int) -> str:
    seconds, fraction = divmod(nanos, 10**9)
    return f"{seconds // 3600:02d}:{seconds // 60 % 60:02d}:{seconds % 60:02d}{_fraction(fraction)}"


def _interval(months: int, days: int, nanos: int) -> str:
    """Spark has three interval types where the engine has one, so the value chooses among them."""
    if not months:
        total = days * _DAY + nanos
        whole_days, rest = divmod(abs(total), _DAY)
        return f"INTERVAL '{'-' * (total < 0)}{whole_days} {_clock(rest)}' DAY TO SECOND"
    years, odd_months = divmod(abs(months), 12)
    month_sign, time_sign = "-" * (months < 0), "-" * (nanos < 0)
    if not days and not nanos:
        return f"INTERVAL '{month_sign}{years}-{odd_months}' YEAR TO MONTH"
    seconds, fraction = divmod(abs(nanos), 10**9)
    parts = [
        (month_sign, str(years), "years"),
        (month_sign, str(odd_months), "months"),
        ("", str(days), "days"),
        (time_sign, str(seconds // 3600), "hours"),
        (time_sign, str(seconds // 60 % 60), "minutes"),
        (time_sign, f"{seconds % 60}{_fraction(fraction)}", "seconds"),
    ]
    return " ".join(f"{sign}{amount} {unit}" for sign, amount, unit in parts if amount != "0")
