"""Numbers, intervals, and strings that have a type before them."""

import re
import sys
from decimal import Decimal

from pyspark.sql.types import DataType

from sluice.pyspark import _tree as tree
from sluice.pyspark import _types as types
from sluice.pyspark._casts import cast
from sluice.pyspark._errors import refusal, unparsable
from sluice.pyspark._sql.tokens import UNITS, interval_type
from sluice.pyspark._values import MICROS, Value, decimal_literal, interval_units, literal

TYPED = {
    "DATE": types.DATE,
    "TIMESTAMP": types.TIMESTAMP,
    "TIMESTAMP_LTZ": types.TIMESTAMP,
    "TIMESTAMP_NTZ": types.NTZ,
}
AMOUNTS = {
    "YEAR": ("YEAR", 12),
    "MONTH": ("MONTH", 1),
    "WEEK": ("DAY", 7 * MICROS["DAY"]),
    **{unit: (unit, size) for unit, size in MICROS.items()},
    "MILLISECOND": ("SECOND", 1000),
    "MICROSECOND": ("SECOND", 1),
}
_WHOLE: dict[str, list[DataType]] = {
    "": [types.INT, types.LONG],
    "L": [types.LONG],
    "S": [types.SHORT],
    "Y": [types.BYTE],
}


def number(text: str) -> Value:
    digits = text.upper().rstrip("BDLSYF")
    suffix = text.upper()[len(digits) :]
    if suffix in ("D", "F") or (not suffix and "E" in digits):
        if abs(float(digits)) > (3.4028234663852886e38 if suffix == "F" else sys.float_info.max):
            raise unparsable(f"The number {text} doesn't fit its type.")
        return literal(float(digits), types.FLOAT if suffix == "F" else types.DOUBLE)
    if suffix != "BD" and digits.lstrip("-").isdigit():
        for kind in _WHOLE[suffix]:
            if -(2 ** (types.BITS[kind] - 1)) <= int(digits) < 2 ** (types.BITS[kind] - 1):
                return literal(int(digits), kind)
    if suffix not in ("", "BD"):
        raise unparsable(f"The number {text} doesn't fit its type.")
    return decimal_literal(Decimal(digits))


def typed(word: str, text: str) -> Value | tree.Cast:
    if word == "X":
        if not re.fullmatch("[0-9a-fA-F]*", text):
            raise unparsable(f"X'{text}' isn't hexadecimal.")
        return literal(bytes.fromhex("0" * (len(text) % 2) + text), types.BINARY)
    value = cast(literal(text), TYPED[word])
    if value.is_literal:
        return literal(value.constant, value.type)
    return tree.Cast(literal(text), value.type, is_literal=True)


def interval(amounts: list[tuple[str, str]]) -> Value:
    """Adds up pairs such as ("2", "hours")."""
    total, fields = Decimal(), []
    for amount, word in amounts:
        unit = word.upper().removesuffix("S")
        if unit not in AMOUNTS or not re.fullmatch(
            r"[+-]?\d+" + r"(\.\d{1,6})?" * (unit == "SECOND"), amount
        ):
            raise refusal(f"the interval {amount} {word}")
        fields.append(AMOUNTS[unit][0])
        total += Decimal(amount) * AMOUNTS[unit][1]
    if not fields:
        raise unparsable("An interval needs an amount and a unit.")
    return literal(int(total), interval_type(min(fields, key=UNITS.index), max(fields, key=UNITS.index)))


def interval_from_words(text: str) -> Value:
    words = text.lower().removeprefix("interval").split()
    if len(words) % 2:
        raise refusal(f"the interval '{text}'")
    return interval(list(zip(words[::2], words[1::2], strict=True)))


def interval_range(text: str, first: str, last: str) -> Value:
    """Reads such as '1 02:03' DAY TO MINUTE."""
    kind = interval_type(first, last)
    units = interval_units(kind)
    pattern = "".join(before + r"(\d+)" for _, before in units)
    found = re.fullmatch(rf"([+-]?){pattern}(\.\d{{1,6}})?", text.strip())
    if not found or (found[len(units) + 2] and last != "SECOND"):
        raise refusal(f"the interval '{text}' {first} TO {last}")
    parts = [int(found[i + 2]) * size for i, (size, _) in enumerate(units)]
    if any(part >= size for part, (size, _) in zip(parts[1:], units, strict=False)):
        raise unparsable(f"A field of the interval '{text}' is out of range.")
    total = sum(parts) + int(Decimal(found[len(units) + 2] or 0) * 10**6)
    return literal(-total if found[1] == "-" else total, kind)
