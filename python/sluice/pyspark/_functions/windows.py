"""Functions that only a window can have."""

from functools import partial

from sluice.pyspark._casts import cast
from sluice.pyspark._errors import mismatch
from sluice.pyspark._functions.table import OWN, Group, function
from sluice.pyspark._types import DOUBLE, INT, STRING, widest
from sluice.pyspark._values import Value

window = partial(function, role="window")


def _ranking(name: str, label: str | None = None) -> None:
    @window(name, "", label=label)
    def build(group: Group) -> Value:
        if name in ("percent_rank", "cume_dist"):
            return Value(group.call(name), DOUBLE, False)
        return Value(f"CAST({group.call(name)} AS INTEGER)", INT, False)


_ranking("row_number")
_ranking("cume_dist")
for _name in ("rank", "dense_rank", "percent_rank"):
    _ranking(_name, "{NAME}()")


def _positive(count: Value) -> int:
    number: int = count.literal("a count of rows")
    if number < 1:
        raise mismatch(f"The count {number} must be positive.")
    return number


@window("ntile", "int", "3")
def _ntile(group: Group, count: Value) -> Value:
    return Value(f"CAST({group.call('ntile', str(_positive(count)))} AS INTEGER)", INT, False)


def _neighbour(name: str) -> None:
    @window(name, "any, int=1, any=NULL", "s | i, 2, 0 | i, -1 | d, 0")
    def build(group: Group, a: Value, offset: Value, default: Value) -> Value:
        offset.literal("an offset")
        if STRING not in (a.type, default.type):
            widest([a.type, default.type])
        default = cast(default, a.type)
        last = default.sql + " IGNORE NULLS" * group.ignore_nulls
        return Value(group.call(name, a, offset, last), a.type, a.nullable or default.nullable)


_neighbour("lag")
_neighbour("lead")


@window("nth_value", "any, int, boolean=false", "s, 2", label=OWN)
def _nth_value(group: Group, a: Value, place: Value, skip_nulls: Value) -> Value:
    skipping = skip_nulls.literal("ignoreNulls") or group.ignore_nulls
    sql = group.call("nth_value", a, f"{_positive(place)}{' IGNORE NULLS' * skipping}")
    return Value(sql, a.type, name=f"nth_value({a.name}, {place.name}){' ignore nulls' * skipping}")
