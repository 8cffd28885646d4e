"""Functions that depend on a row's place, or on how their arguments are written."""

from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from pyspark.sql import types as t

from sluice.pyspark import _tree as tree
from sluice.pyspark import _types as types
from sluice.pyspark._casts import floor_div
from sluice.pyspark._errors import mismatch, refusal
from sluice.pyspark._functions import maps
from sluice.pyspark._functions.table import FUNCTIONS
from sluice.pyspark._sql.literals import interval_from_words
from sluice.pyspark._sql.tokens import parse_name
from sluice.pyspark._values import Value, fill, literal, refusing

if TYPE_CHECKING:
    from sluice.pyspark._plan.scope import Scope

# Where a script gives no seed PySpark draws one, which is made to end in these bits.
DRAWN, DRAWN_BITS = 0x5A1CE7, 24
SEEDS = "a seed, since its random numbers aren't Spark's"
NONDETERMINISTIC = ("rand", "random", "randn", "uuid", "monotonically_increasing_id", "input_file_name")


def _place(scope: Scope) -> str:
    scope.frame.stateless("a random number or a row's number")
    scope.materialize()
    return scope.compute(f"row_number() OVER ({' ORDER BY ' * bool(scope.order)}{', '.join(scope.order)})")


def uniform(scope: Scope, seed: int | None) -> str:
    """Depends only on the seed and the row's place, so that each action sees the same numbers."""
    mixed = f"md5_number_lower(concat({_place(scope)}, ':', {seed or random.getrandbits(63)}))"
    return scope.compute(f"({mixed} >> 11) / 9007199254740992e0")


def _seed(scope: Scope, node: tree.Call) -> int | None:
    seed = int(scope.value(node.args[0]).literal("a seed")) if node.args else None
    if seed is not None and seed % 2**DRAWN_BITS != DRAWN:
        raise refusal(SEEDS)
    return seed


def _rand(scope: Scope, node: tree.Call) -> Value:
    seed = _seed(scope, node)
    return Value(uniform(scope, seed), types.DOUBLE, False, f"{node.name}({seed or ''})")


def _randn(scope: Scope, node: tree.Call) -> Value:
    seed = _seed(scope, node)
    sql = f"(sqrt(-2 * ln(1 - {uniform(scope, seed)})) * cos(2 * pi() * {uniform(scope, seed and seed + 1)}))"
    return Value(sql, types.DOUBLE, False, f"randn({seed or ''})")


def _uuid(scope: Scope, node: tree.Call) -> Value:
    seed = _seed(scope, node)
    digits = f"md5(concat({uniform(scope, seed)}, ':', {uniform(scope, seed and seed + 1)}))"
    sql = rf"regexp_replace({digits}, '(.{{8}})(.{{4}}).(...).(...)(.*)', '\1-\2-4\3-8\4-\5')"
    return Value(sql, types.STRING, False, "uuid()")


def _increasing_id(scope: Scope, node: tree.Call) -> Value:
    if scope.frame.partitions > 1:
        raise refusal("monotonically_increasing_id over a chosen number of partitions")
    return Value(f"({_place(scope)} - 1)", types.LONG, False, "monotonically_increasing_id()")


def _partition_id(scope: Scope, node: tree.Call) -> Value:
    if scope.frame.partitions != 1:
        raise refusal("spark_partition_id, but after coalesce(1) or repartition(1)")
    return replace(literal(0), name="SPARK_PARTITION_ID()")


def _input_file(scope: Scope, node: tree.Call) -> Value:
    """Spark gives a URI."""
    if node.args or scope.order or not scope.frame.file:
        raise refusal("input_file_name, but right after reading CSV, JSON or Parquet files")
    uri = "regexp_replace(replace(replace(@0, '%', '%25'), ' ', '%20'), '^/', 'file:///')"
    unusual = r"NOT regexp_full_match(@0, '[\pL\pN %/:._=+,@()~&$!-]*')"
    sql = fill(refusing(unusual, "input_file_name of a path with unusual characters", uri), scope.path())
    return Value(sql, types.STRING, False, "input_file_name()")


def _update_field(scope: Scope, node: tree.Call) -> Value:
    struct, path, *new = scope.values(node.args)

    def update(value: Value, parts: list[str]) -> Value:
        if len(parts) == 1:
            return maps.update_field(value, parts[0], new[0] if new else None)
        return maps.update_field(value, parts[0], update(maps.part(value, literal(parts[0])), parts[1:]))

    value = update(struct, parse_name(path.constant))
    if isinstance(node.args[0], tree.Call) and node.args[0].name == node.name:  # Spark merges the two
        return replace(value, name=struct.name[:-1] + value.name[len(f"update_fields({struct.name}") :])
    return value


def _micros(span: Value) -> int:
    length = interval_from_words(span.literal("a window's duration"))
    if not isinstance(length.type, t.DayTimeIntervalType):
        raise refusal(f"a window of {span.name}")
    return int(length.constant)


def _time_window(scope: Scope, node: tree.Call) -> Value:
    """Gives a row for each window that its time is in."""
    scope.materialize()
    time, *spans = scope.values(node.args)
    time = FUNCTIONS["hour"].arguments([time])[0]  # as a TIMESTAMP, unless it is a TIMESTAMP_NTZ
    size, slide, offset = (*map(_micros, (spans * 2)[: max(len(spans), 2)]), 0)[:3] if spans else (0, 0, 0)
    if not abs(offset) < slide <= size:
        raise mismatch("A window's slide must be over its start, and at most its duration.")
    last = f"{floor_div(f'(epoch_us({time}) - {offset})', slide)} * {slide} + {offset}"
    starts = f"generate_series({last}, epoch_us({time}) - {size} + 1, -{slide})"
    start = scope.add_step(
        starts, lambda name: lambda source: f"(SELECT *, unnest({starts}) AS {name} FROM {source})"
    )
    make = "make_timestamp" if time.type == types.NTZ else "make_timestamptz"
    ends = [Value(f"{make}({start} + {length})", time.type) for length in (0, size)]
    made = maps.make_struct(["start", "end"], ends)
    return replace(made, name="window", alias="window", nullable=slide < size)


FORMS: dict[str, Callable[[Scope, tree.Call], Value]] = {
    "rand": _rand,
    "random": _rand,
    "randn": _randn,
    "uuid": _uuid,
    "monotonically_increasing_id": _increasing_id,
    "input_file_name": _input_file,
    "update_fields": _update_field,
    "spark_partition_id": _partition_id,
    "window": _time_window,
}
