"""Functions of days."""

from dataclasses import replace

from pyspark.sql import types as t

from sluice.pyspark import _clock as clock
from sluice.pyspark._casts import cast
from sluice.pyspark._errors import invalid, refusal
from sluice.pyspark._functions.mathematics import round_double
from sluice.pyspark._functions.table import call, define, function, result, unsuited
from sluice.pyspark._types import BYTE, DATE, DOUBLE, INT, INTERVALS, MOMENTS, STRING, TIMESTAMP
from sluice.pyspark._values import MICROS, Value, fill, let, raising

_DAYS = "dt | ts | ntz | day"
TRUNCATIONS = {
    **dict.fromkeys(["year", "yyyy", "yy"], "year"),
    **dict.fromkeys(["month", "mon", "mm"], "month"),
    "quarter": "quarter",
    "week": "week",
}
_FIELDS = {
    name: function_name
    for function_name, names in {
        "year": "year y years yr yrs",
        "quarter": "quarter qtr",
        "month": "month mon mons months",
        "weekofyear": "week w weeks",
        "day": "day d days",
        "dayofweek": "dayofweek dow",
        "dayofweek_iso": "dayofweek_iso dow_iso",
        "yearofweek": "yearofweek",
        "dayofyear": "doy",
        "hour": "hour h hours hr hrs",
        "minute": "minute m min mins minutes",
        "second": "second s sec seconds secs",
    }.items()
    for name in names.split()
}
_SECONDS = "CAST(CAST({} AS DECIMAL(8,0)) * 0.000001 AS DECIMAL(8,6))"
_IN_INTERVALS: dict[type, dict[str, tuple[str, t.DataType]]] = {
    t.YearMonthIntervalType: {"year": ("@0 // 12", INT), "month": ("CAST(@0 % 12 AS TINYINT)", BYTE)},
    t.DayTimeIntervalType: {
        "day": (f"CAST(@0 // {MICROS['DAY']} AS INTEGER)", INT),
        "hour": (f"CAST(@0 // {MICROS['HOUR']} % 24 AS TINYINT)", BYTE),
        "minute": (f"CAST(@0 // {MICROS['MINUTE']} % 60 AS TINYINT)", BYTE),
        "second": (_SECONDS.format("@0 % 60000000"), t.DecimalType(8, 6)),
    },
}

for _name in ("year", "quarter", "month", "day", "dayofmonth", "dayofyear", "weekofyear"):
    define(_name, "date", INT, f"{_name}(@0)", _DAYS if _name == "year" else "dt | ts")
define("dayofweek", "date", INT, "dayofweek(@0) + 1")
define("weekday", "date", INT, "isodow(@0) - 1")
define("dayname", "date", STRING, "left(dayname(@0), 3)")
define("monthname", "date", STRING, "left(monthname(@0), 3)")
define("last_day", "date", DATE, "last_day(@0)")
define("date_add dateadd", "date, days", DATE, "@0 + @1", "dt, n | ts, y", label="date_add({all})")
define("date_sub", "date, days", DATE, "@0 - @1", "dt, n")
define("datediff date_diff", "date, date", INT, "@0 - @1", "dt, dt2 | ts, ts2")
define("add_months", "date, int", DATE, "@0 + to_months(@1)")
define("unix_date", "day", INT, "@0 - DATE '1970-01-01'", "dt | ts")
define("date_from_unix_date", "int", DATE, "DATE '1970-01-01' + @0")


@function("make_date", "int, int, int", "2023, n, n2 | 2023, 2, 29 | 2024, 2, 29")
def make_date(year: Value, month: Value, day: Value) -> Value:
    def body(y: str, m: str, d: str) -> str:
        made = f"TRY(make_date({y}, {m}, {d}))"
        wrong = f"{made} IS NULL AND {y} + {m} + {d} IS NOT NULL"
        return raising(wrong, "DATETIME_FIELD_OUT_OF_BOUNDS", "There is no such date.", made)

    return Value(let(body, year, month, day, inline=0), DATE, year.nullable or month.nullable or day.nullable)


@function(
    "trunc", "date, string", "dt, 'year' | dt, 'MM' | ts, 'week' | dt, 'quarter' | dt, 'day'", nullable=True
)
def _trunc(day: Value, unit: Value) -> Value:
    known = TRUNCATIONS.get(unit.literal("a unit").lower())
    return result(f"CAST({f'date_trunc({known!r}, @0)' if known else 'NULL'} AS DATE)", DATE, day)


@function("next_day", "date, string", "dt, 'Mon' | dt, 'SU' | ts, 'friday'", nullable=True)
def _next_day(day: Value, name: Value) -> Value:
    wanted = name.literal("a day of the week").lower()
    for number, known in enumerate(
        ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"], 1
    ):
        if wanted in (known, known[:2], known[:3]):
            return result(f"@0 + CAST(({number} + 6 - isodow(@0)) % 7 + 1 AS INTEGER)", DATE, day)
    raise refusal(f"the day of the week {wanted!r}")


@function("months_between", "timestamp, timestamp, boolean=true", "ts, ts2 | dt, dt2 | ts, dt, false")
def _months_between(a: Value, b: Value, rounding: Value) -> Value:
    def body(x: str, y: str) -> str:
        first, second = clock.wall(x), clock.wall(y)
        since = [
            f"(epoch_us({v}) - epoch_us({cast(cast(Value(v, TIMESTAMP), DATE), TIMESTAMP)})) // 1000000"
            for v in (x, y)
        ]
        months = "CAST((year(@0) - year(@1)) * 12 + month(@0) - month(@1) AS DOUBLE)"
        whole = "day(@0) = day(@1) OR (day(@0) = day(last_day(@0)) AND day(@1) = day(last_day(@1)))"
        rest = "((day(@0) - day(@1)) * 86400 + @2 - @3) / 2678400e0"
        return fill(f"CASE WHEN {whole} THEN {months} ELSE {months} + {rest} END", first, second, *since)

    sql = let(body, a, b)
    return Value(
        round_double(sql, 8) if rounding.literal("roundOff") else sql, DOUBLE, a.nullable or b.nullable
    )


def _extract(unit: Value, source: Value) -> Value:
    name = _FIELDS.get(unit.literal("a field").lower())
    if name is None:
        raise refusal(f"extracting the field {unit.name}")
    if isinstance(source.type, INTERVALS) and name in _IN_INTERVALS[type(source.type)]:
        fields = list(_IN_INTERVALS[type(source.type)])
        if name not in fields[source.type.startField : source.type.endField + 1]:
            raise invalid("INVALID_EXTRACT_FIELD", f"{source.name} has no field {unit.name}.")
        return result(*_IN_INTERVALS[type(source.type)][name], source)
    if source.type not in (*MOMENTS, STRING):
        raise unsuited("extract", source)
    if name in ("dayofweek_iso", "yearofweek"):
        return result(
            f"CAST({'isoyear' if name[0] == 'y' else 'isodow'}(@0) AS INTEGER)", INT, cast(source, DATE)
        )
    if name != "second":
        return call(name, source)
    time = source if source.type == MOMENTS[1] else replace(source, sql=clock.wall(cast(source, TIMESTAMP)))
    return result(_SECONDS.format("microsecond(@0)"), t.DecimalType(8, 6), time)


function(
    "extract",
    "string, any",
    "=extract(YEAR FROM dt) | =extract(second FROM ts)",
    label="extract({0} FROM {1})",
)(_extract)
function(
    "date_part",
    "string, any",
    "'dow', dt | 'H', ts | 'week', ntz | 'dow_iso', dt | 'yearofweek', dt | 'd', iv | 'h', iv "
    "| 'm', iv | 's', iv",
)(_extract)
function("datepart", "string, any", "'dow', dt", label="datepart({0} FROM {1})")(_extract)
