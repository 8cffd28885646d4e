"""Aggregates, which are window functions too."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from pyspark.sql import types as t

from sluice.pyspark import _types as types
from sluice.pyspark._casts import cast
from sluice.pyspark._errors import mismatch, refusal
from sluice.pyspark._functions.arithmetic import decimal_quotient, half_up, last_place, unscaled
from sluice.pyspark._functions.hashes import SEED, mixed
from sluice.pyspark._functions.table import Group, function, unsuited
from sluice.pyspark._types import BITS, BOOLEAN, DOUBLE, INTERVALS, LONG, STRING
from sluice.pyspark._values import (
    Value,
    as_group,
    each,
    fill,
    let,
    raising,
    refusing,
    sort_key,
    unless_null,
    unrewritten,
)

aggregate = partial(function, role="aggregate")


def _present(*values: Value) -> str:
    return " AND ".join(f"{value} IS NOT NULL" for value in values)


@aggregate(
    "count",
    "opaque, opaque*",
    "* | i | i, s | DISTINCT d | DISTINCT b, s | =count(i) FILTER (WHERE b)",
    distinct=True,
)
def _count(group: Group, *args: Value) -> Value:
    if len(args) > 1:
        return Value(
            group.call("count", f"row({', '.join(map(str, args))})", where=_present(*args)), LONG, False
        )
    every_row = not args[0].nullable and not group.distinct  # and Spark doesn't work it out
    return Value(group.call("count", "*" if every_row else args[0]), LONG, False)


@aggregate("count_if", "boolean")
def _count_if(group: Group, test: Value) -> Value:
    return Value(group.call("count", "*", where=test.sql), LONG, False)


def _total(group: Group, a: Value, convert: str = "CAST") -> Value:
    kind: t.DataType = LONG if a.type in BITS else a.type if isinstance(a.type, INTERVALS) else DOUBLE
    if isinstance(a.type, t.DecimalType):
        kind = t.DecimalType(min(a.type.precision + 10, 38), a.type.scale)
    if convert == "TRY_CAST" and isinstance(kind, t.DecimalType) and kind.precision == 38:
        digits = group.call("sum", f"CAST({unscaled(a, 0)} AS BIGNUM)")  # which can't overflow
        total = f"TRY_CAST(CAST({digits} AS VARCHAR) AS DECIMAL(38,0)) * {last_place(kind)}"
    else:
        total = group.call("sum", cast(a, DOUBLE) if kind == DOUBLE else unrewritten(a))
    return Value(f"{convert}({total} AS {types.engine_type(kind)})", kind)


aggregate("sum", "amount", "i | d | f | m | n | DISTINCT n | iv", distinct=True)(_total)
aggregate("try_sum", "numeric", "i | m | 9223372036854775807 - abs(n)")(partial(_total, convert="TRY_CAST"))


@aggregate("avg mean", "amount", "i | d | m | n | DISTINCT n | iv", distinct=True)
def _avg(group: Group, a: Value, convert: str = "CAST") -> Value:
    if isinstance(a.type, INTERVALS):
        whole = types.DURATION if isinstance(a.type, t.DayTimeIntervalType) else types.MONTHS
        mean = half_up(group.call("sum", a), f"nullif({group.call('count', a)}, 0)")
        return Value(f"CAST({mean} AS {types.engine_type(whole)})", whole)
    if not isinstance(a.type, t.DecimalType):
        return Value(group.call("avg", a if a.type in BITS else cast(a, DOUBLE)), DOUBLE)
    kind = t.DecimalType(min(a.type.precision + 4, 38), min(a.type.scale + 4, 38))
    return Value(
        decimal_quotient(
            _total(group, a, convert), Value(f"nullif({group.call('count', a)}, 0)", LONG), kind
        ),
        kind,
    )


@aggregate("try_avg", "numeric", "i | d | m | CAST(l AS DECIMAL(38,19))")
def _try_avg(group: Group, a: Value) -> Value:
    mean = _avg(group, a, "TRY_CAST")
    return replace(mean, sql=f"TRY({mean})")


def _extreme(name: str) -> None:
    @aggregate(name, "any", "i | d | s | ts | b | ai | st", distinct=True)
    def build(group: Group, a: Value) -> Value:
        if isinstance(a.type, types.NESTED):
            return Value(group.call(f"arg_{name}", a, sort_key(a.sql, a.type)), a.type)
        return Value(group.call(name, a), a.type)

    @aggregate(f"{name}_by", "any, any", "s, id | i, -id")
    def by(group: Group, a: Value, key: Value) -> Value:
        return Value(group.call(f"arg_{name}_null", a, sort_key(key.sql, key.type)), a.type)


_extreme("min")
_extreme("max")


def _picking(names: str, engine: str) -> None:
    @aggregate(names, "any, boolean=false", "s | i, true", label="{name}({0})")
    def build(group: Group, a: Value, skip_nulls: Value) -> Value:
        skipping = skip_nulls.literal("ignoreNulls") or group.ignore_nulls
        return Value(group.call(engine, a, where=_present(a) if skipping else "", in_order=True), a.type)


_picking("first first_value any_value", "first")
_picking("last last_value", "last")


@aggregate(
    "collect_list array_agg",
    "any",
    "i | st | =sort_array({name}(DISTINCT n))",
    label="collect_list({all})",
    distinct=True,
)
def _collect_list(group: Group, a: Value) -> Value:
    return Value(
        f"coalesce({group.call('list', a, where=_present(a), in_order=True)}, [])",
        t.ArrayType(a.type, False),
        False,
    )


@aggregate("collect_set", "any", "=sort_array(collect_set(n)) | =sort_array(collect_set(s))")
def _collect_set(group: Group, a: Value) -> Value:
    sort_key("", a.type)
    items = _collect_list(group, a)
    return replace(items, sql=as_group(f"list_sort(list_distinct({items}))", items.type))


@aggregate(
    "listagg string_agg",
    "string, string=NULL",
    "s | s, ',' | ={name}(s2, '-') WITHIN GROUP (ORDER BY n DESC, id) "
    "| ={name}(DISTINCT s2) WITHIN GROUP (ORDER BY s2)",
    distinct=True,
)
def _listagg(group: Group, a: Value, separator: Value) -> Value:
    if not separator.is_literal:
        raise refusal("a delimiter that isn't a literal")
    return Value(
        group.call("string_agg", a, separator if separator.constant else "''", in_order=True), STRING
    )


def _plain(names: str, takes: str, gives: t.DataType | None, engine: str, tests: str = "") -> None:
    @aggregate(names, takes, tests)
    def build(group: Group, *args: Value) -> Value:
        return Value(group.call(engine, *args), args[0].type if gives is None else gives)


def _variance(names: str, engine: str) -> None:
    @aggregate(names, "double", "n | m")
    def build(group: Group, a: Value) -> Value:
        return Value(
            fill("CASE WHEN @0 < 0 THEN 'nan' ELSE @0 END", group.call(engine, a)), DOUBLE
        )  # it overflowed


_plain("bool_and every", "boolean", BOOLEAN, "bool_and")
_plain("bool_or some any", "boolean", BOOLEAN, "bool_or")
for _name in ("bit_and", "bit_or", "bit_xor"):
    _plain(_name, "integral", None, _name, "i | n")
_plain("stddev std stddev_samp", "double", DOUBLE, "stddev_samp", "n | m")
_plain("stddev_pop", "double", DOUBLE, "stddev_pop", "n | m")
_variance("variance var_samp", "var_samp")
_variance("var_pop", "var_pop")
for _name in ("covar_pop", "covar_samp"):
    _plain(_name, "double, double", DOUBLE, _name, "n, n2")
_plain("product", "double", DOUBLE, "product", "-")


def _paired(name: str, gives: t.DataType, template: str) -> None:
    """The template has the pairs' count, the means of y and x, their variances and their covariance."""

    @aggregate(name, "double, double", "n, n2 | n, 1 | 1, n")
    def build(group: Group, y: Value, x: Value) -> Value:
        measures = ["count", "avg", "avg", "var_pop", "var_pop", "covar_pop"]
        inputs = [[y], [y], [x], [y], [x], [y, x]]
        parts = [
            group.call(measure, *inputs[i], where=_present(y, x)) if f"@{i}" in template else ""
            for i, measure in enumerate(measures)
        ]
        return Value(fill(template, *parts), gives, gives != LONG)


_paired("regr_count", LONG, "@0")
_paired("regr_syy", DOUBLE, "@0 * @3")
_paired("regr_sxx", DOUBLE, "@0 * @4")
_paired("regr_sxy", DOUBLE, "@0 * @5")
_paired("regr_slope", DOUBLE, "@5 / nullif(@4, 0)")
_paired("regr_intercept", DOUBLE, "@1 - @2 * (@5 / nullif(@4, 0))")
_paired("corr", DOUBLE, "(@0 * @5) / nullif(sqrt((@0 * @3) * (@0 * @4)), 0)")


def _paired_mean(name: str, place: int) -> None:
    @aggregate(name, "numeric, numeric", "n, n2 | m, m2")
    def build(group: Group, *pair: Value) -> Value:
        return _avg(group, replace(pair[place], sql=unless_null(pair[1 - place], pair[place].sql)))


_paired_mean("regr_avgy", 0)
_paired_mean("regr_avgx", 1)


def _quantiles(
    group: Group, a: Value, shares: Value, pick: Callable[[str, str], str], kind: t.DataType
) -> Value:
    if re.search(r"\bc_\d", shares.sql) or not types.holds(shares.type, (t.NumericType, t.StringType)):
        raise mismatch(f"The percentage {shares.name} must be a constant number.")
    items = f"list_sort({group.call('list', a, where=_present(a))})"

    def one(ordered: str, share: str) -> str:
        return raising(
            f"{share} NOT BETWEEN 0 AND 1",
            "DATATYPE_MISMATCH",
            "A percentage is from 0 to 1.",
            pick(ordered, share),
        )

    if not isinstance(shares.type, t.ArrayType):
        return Value(let(one, items, cast(shares, DOUBLE)), kind)
    wanted = cast(shares, t.ArrayType(DOUBLE))
    return Value(
        let(lambda o: unless_null(o, each("list_transform", wanted, lambda s: one(o, s))), items),
        t.ArrayType(kind, False),
    )


def _between_neighbours(ordered: str, share: str) -> str:
    low, high = "@0[CAST(floor(@1) AS BIGINT) + 1]", "@0[CAST(ceil(@1) AS BIGINT) + 1]"
    sql = f"CASE WHEN {low} = {high} THEN {low} ELSE (ceil(@1) - @1) * {low} + (@1 - floor(@1)) * {high} END"
    return fill(sql, ordered, f"((len({ordered}) - 1) * {share})")


@aggregate("percentile", "double, any, long=1", "n, 0.3 | m, array(0.5, 1)")
def _percentile(group: Group, a: Value, shares: Value, frequency: Value) -> Value:
    if frequency.literal("a frequency") != 1:
        raise refusal("percentile with a frequency")
    return _quantiles(group, a, shares, _between_neighbours, DOUBLE)


def _first_reaching(ordered: str, share: str) -> str:
    return f"{ordered}[greatest(CAST(ceil({share} * len({ordered})) AS BIGINT), 1)]"


def _ordered_set(name: str, pick: Callable[[str, str], str]) -> None:
    """The key of WITHIN GROUP comes as the first argument."""

    @aggregate(name, "double, double", "={name}(0.3) WITHIN GROUP (ORDER BY n)", label="{name}({1})")
    def build(group: Group, a: Value, share: Value) -> Value:
        return _quantiles(group, a, share, pick, DOUBLE)


_ordered_set("percentile_cont", _between_neighbours)
_ordered_set("percentile_disc", _first_reaching)


def _shape(name: str, power: int, template: str) -> None:
    """The template has the count, and the sums of the deviations' squares and of their higher powers."""

    @aggregate(name, "double", "=round({name}(n), 9) | =round({name}(m2), 9)")
    def build(group: Group, a: Value) -> Value:
        items, total = group.call("list", a, where=_present(a)), group.call("sum", a)
        deviation = f"len({items}) * x - {total}"  # scaled, so that those of whole numbers are exact
        sums = [f"list_sum(list_transform({items}, lambda x: pow({deviation}, {p})))" for p in (2, power)]
        spread = f"CASE WHEN {group.call('min', a)} <> {group.call('max', a)} THEN {sums[0]} END"
        return Value(fill(template, f"len({items})", spread, sums[1]), DOUBLE)


_shape("skewness", 3, "sqrt(@0) * @2 / sqrt(@1 * @1 * @1)")
_shape("kurtosis", 4, "@0 * @2 / (@1 * @1) - 3")


@aggregate("approx_count_distinct", "any, double=0.05e0", "i | s | d, 0.01e0", label="{name}({0})")
def _approx_count_distinct(group: Group, a: Value, deviation: Value) -> Value:
    """While few of its registers are used, HyperLogLog++ counts those. Past that it needs tables."""
    bits = math.ceil(2 * math.log2(1.106 / max(deviation.literal("a deviation"), 1e-9)))
    if not 4 <= bits <= 18:
        raise refusal(f"approx_count_distinct with a deviation of {deviation.name}")
    register = f"({mixed('xxhash64', a, SEED)} >> {64 - bits})"
    used = f"coalesce(len(list_distinct({group.call('list', register, where=_present(a))})), 0)"
    estimate = f"CAST(round({2**bits} * ln({2**bits} / ({2**bits} - @0))) AS BIGINT)"
    what = "an estimate of so many distinct values: use count_distinct, or a smaller deviation"
    return Value(fill(refusing(f"@0 > {2**bits * 0.45}", what, estimate), used), LONG, False)


@aggregate("values_for_python", "any", "-", label="{0}")
def _values_for_python(group: Group, a: Value) -> Value:
    return Value(f"coalesce({group.call('list', a, in_order=True)}, [])", t.ArrayType(a.type))


@aggregate("median", "double", "n | m | d")
def _median(group: Group, a: Value) -> Value:
    return _quantiles(group, a, Value("0.5e0", DOUBLE), _between_neighbours, DOUBLE)


@aggregate(
    "percentile_approx approx_percentile",
    "numeric, any, long=10000",
    "n, 0.5 | l, 0.5 | n, m | i, array(0, 0.25, 1)",
)
def _percentile_approx(group: Group, a: Value, shares: Value, accuracy: Value) -> Value:
    """Spark's is exact for fewer values than half the accuracy. Past that it depends on their order."""

    def pick(ordered: str, share: str) -> str:
        return refusing(
            f"2 * len({ordered}) >= {accuracy}",
            "an estimate of a percentile: use percentile, or raise the accuracy",
            _first_reaching(ordered, share),
        )

    through_double = cast(cast(a, DOUBLE), LONG) if a.type == LONG else a
    return _quantiles(group, through_double, shares, pick, a.type)


@aggregate("mode", "any, boolean=false", "=mode(least(abs(n), 1) * 0 + 1) | =mode(id = 0)", label="mode({0})")
def _mode(group: Group, a: Value, deterministic: Value) -> Value:
    if deterministic.literal("deterministic"):
        raise refusal("a deterministic mode")
    if isinstance(a.type, types.NESTED):
        raise unsuited("mode", a)
    return Value(group.call("mode", a), a.type)
