"""Queries over edge values: one for each test of each function, for each cast, and for some syntax."""

import datetime
import decimal
import gzip
import json
import math
import random
from pathlib import Path

from sluice.pyspark._functions.table import FUNCTIONS

ZONE = "America/Los_Angeles"
ROWS = 16
RECORDED = Path(__file__).with_name("functions.json.gz")
CHAINS = Path(__file__).with_name("chains.txt")
RAISES = "raises"

_INTS = "0; 1; -1; 7; 255; -15; 25; 2147483647; -2147483648; 1700000000"
_SMALL = "0; 1; 2; 3; -1; -2; 5; -4"
_LONGS = "0; 1; -1; 150; 4294967297; 9007199254740993; 9223372036854775807; -9223372036854775808"
_DOUBLES = (
    "0; '-0.0'; 1; 2.5; -0.5; 0.285; 1.005; -1234.565; 1e7; 1.5e-5; 1e300; 'NaN'; 'inf'; '-inf'; 12345678.9"
)
_STRINGS = (
    r"''; ' '; 'abc'; 'a,b,,c,'; ' Ab c '; 'éa😀b'; 'Straße İ'; 'ΟΔΟΣ'; "
    r"'abc\n'; '50%_x'; 'a:1,b:2'; 'e\u0301x'; "
    r"""'it\'s "q" \\'; 'ababa'; 'a\tb'"""
)
_DATES = (
    "'2024-02-29'; '2024-03-10'; '2023-12-31'; '2021-01-03'; '2024-01-31'; "
    "'1969-12-31'; '1582-10-10'; '2999-06-30'"
)
_TIMES = (
    "'2024-03-10 01:59:59.999999-08:00'; '2024-03-10 03:00:00-07:00'; '2024-03-09 02:30:00-08:00'; "
    "'2024-11-03 01:30:00-07:00'; '2024-11-03 01:30:00-08:00'; '2024-11-02 01:30:00-07:00'; "
    "'1969-12-31 23:59:59.5Z'; '2024-01-31 12:00:00.12Z'; '2024-02-29 "
    "23:15:45-08:00'; '2023-12-31 00:00:00-08:00'"
)
_INT_ARRAYS = "array(); array(1, 2, 3); array(3, NULL, 1, 3); array(NULL); array(2147483647, -1); array(0)"
_STRUCTS = "struct(1, 'x'); struct(1, NULL); struct(NULL, 'é'); struct(2, '')"

COLUMNS = {
    "b b2": ("BOOLEAN", "true; false"),
    "y": ("TINYINT", "0; 1; -3; 127; -128"),
    "i i2": ("INT", _INTS),
    "n n2": ("INT", _SMALL),
    "l l2": ("BIGINT", _LONGS),
    "f": ("FLOAT", "0; 0.1; -2.5; 1.25; 3.4e38; 1e-5; 16777216; 'NaN'; 'inf'"),
    "d d2": ("DOUBLE", _DOUBLES),
    "m": ("DECIMAL(10,2)", "0; 0.05; 1.25; -2.5; 15; -0.35; 99999999.99; 1234.56"),
    "m2": ("DECIMAL(12,5)", "0; 3; 0.00001; -7.77777; 9999999.99999"),
    "s": ("STRING", _STRINGS),
    "s2": ("STRING", "''; 'a'; 'b'; ','; 'é'; 'ab'; ' '"),
    "num": (
        "STRING",
        r"'1'; ' 42\t'; '-7'; '+3'; '2.7'; '1e2'; ''; 'abc'; '1_0'; '0x1F'; "
        r"'NaN'; '-Infinity'; '1.5d'; '99999999999'; 'yes'",
    ),
    "day": (
        "STRING",
        "'2024-03-10'; '2024-3-5'; '2024'; '2024-02-30'; ' 2024-03-10 '; "
        "'2024-03-10 02:30:00'; '2024-11-03 01:30:00'; "
        "'2024-03-10T12:00:00.123+05:30'; '2024-03-10 12:00:00Z'; '2024-03-10 25:00:00'; '2024/03/10'; ''; "
        "'2024-03-10 7:5'; '20240310'; '2024-03-10 12:00:00.1234567'",
    ),
    "odd": (
        "STRING",
        "'3/5/24 7:05 PM'; '12/31/99 12:00 am'; '1/1/24 13:00 PM'; '05 Mar 2024'; "
        "'31 feb 2024'; '5 Mar 2024'; '20240229'; '2024031'",
    ),
    "js": (
        "STRING",
        r"""'{"a": 1, "b": {"c": "é\\n"}, "d": [1, 2.50]}'; '{"a": "x", "b": """
        r"""null}'; '{"a": null, "d": [null, null]}'; """
        """'{"A": 2, "a": true}'; '[1, 2]'; '{}'; ''; 'oops'; '{"a": 1.5}'; """
        """'{"a": 3000000000, "b": 1}'; '{"a": 1'; 'null'""",
    ),
    "x": ("BINARY", "X''; X'41'; X'C3A9'; X'00FF'"),
    "dt dt2": ("DATE", _DATES),
    "ts ts2": ("TIMESTAMP", _TIMES),
    "ntz": (
        "TIMESTAMP_NTZ",
        "'2024-03-10 02:30:00'; '2024-11-03 01:30:00'; '1969-12-31 23:59:59.5'; '2024-01-31'",
    ),
    "iv": (
        "INTERVAL DAY TO SECOND",
        "INTERVAL 1 DAY; INTERVAL 25 HOURS; INTERVAL -90 MINUTES; INTERVAL 0.5 SECONDS",
    ),
    "ai ai2": ("ARRAY<INT>", _INT_ARRAYS),
    "ad": ("ARRAY<DOUBLE>", "array(); array(1, 2.5, NULL); array(double('NaN'), 1e7, double('NaN'), -0.5)"),
    "astr": ("ARRAY<STRING>", "array(); array('b', 'a', 'B', 'é', 'a'); array('', NULL); array(NULL)"),
    "aa": (
        "ARRAY<ARRAY<INT>>",
        "array(); array(array(1, 2), array(1, NULL), array(), array(1, 2)); array(array(1), NULL)",
    ),
    "mp": ("MAP<STRING, INT>", "map(); map('a', 1, 'b', 2); map('é', NULL, '', 3); map('b', 5, 'a', 5)"),
    "st st2": ("STRUCT<a: INT, b: STRING>", _STRUCTS),
}

_USUAL = {
    "string": ["s", "s2", "s2"],
    "int": ["n", "n2", "n"],
    "double": ["d", "d2"],
    "boolean": ["b"],
    "date": ["dt"],
    "timestamp": ["ts"],
    "array": ["ai"],
    "map": ["mp"],
}
_TARGETS = (
    "BOOLEAN; TINYINT; INT; BIGINT; FLOAT; DOUBLE; DECIMAL(5,1); "
    "STRING; BINARY; DATE; TIMESTAMP; TIMESTAMP_NTZ"
)
_CASTS = [
    *(
        f"CAST({column} AS {kind})"
        for column in ["b", "i", "l", "f", "d", "m", "num", "day", "dt", "ts", "ntz"]
        for kind in _TARGETS.split("; ")
    ),
    *(f"CAST({column} AS STRING)" for column in ["y", "x", "iv", "ad", "aa", "mp", "st", "m2", "ai[0]"]),
    *(
        f"try_cast({column} AS {kind})"
        for column in ["d", "num", "l", "m"]
        for kind in ("INT", "DOUBLE", "DECIMAL(5,1)")
    ),
    *(f"try_cast(day AS {kind})" for kind in ("DATE", "TIMESTAMP")),
    "CAST(ad AS ARRAY<INT>)",
    "CAST(mp AS MAP<STRING, STRING>)",
    "CAST(st AS STRUCT<p: DOUBLE, q: STRING>)",
    "CAST(iv AS BIGINT)",
]
_SYNTAX = [
    r"""'a\tb' "c" || r'\d' || '\u00e9\%'""",
    "1 + 2 * -n % 3 - 1L",
    "1.50 + 2BD + 3Y",
    "1e3 + 0.5F",
    "NOT b AND b2 OR i < 1",
    "n::STRING",
    "int(m) + double(n)",
    "INTERVAL '1 02:03' DAY TO MINUTE",
    "CAST(INTERVAL '1 year 2 months' AS STRING)",
    "TIMESTAMP '2024-11-03 01:30:00'",
    "sum(n) OVER (PARTITION BY b ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING)",
    "sum(id) OVER (ORDER BY n DESC RANGE BETWEEN 2 PRECEDING AND CURRENT ROW)",
    "avg(m) OVER (PARTITION BY b)",
    "last(s, true) OVER (ORDER BY id)",
    "collect_list(n) OVER (PARTITION BY b ORDER BY id DESC)",
    "lag(n) IGNORE NULLS OVER (ORDER BY id)",
    "rank() OVER (ORDER BY st NULLS LAST)",
    "(SELECT max(n) FROM edge e WHERE e.b = edge.b)",
    "CASE WHEN n IN (SELECT n2 FROM edge WHERE n2 > 0) THEN 1 END",
]


def load(file):
    return json.loads(gzip.decompress(file.read_bytes())) if file.exists() else {}


def save(file, answers):
    file.write_bytes(gzip.compress(json.dumps(answers, sort_keys=True).encode(), mtime=0))


def _column(name, kind, listed):
    values = [*listed.split("; "), "NULL"]
    cells = (values * ROWS)[:ROWS]
    random.Random(name).shuffle(cells)
    return [f"CAST({cell} AS {kind})" for cell in cells]


def prepare(spark):
    """Makes the views edge, and solid, whose columns can't be null."""
    spark.conf.set("spark.sql.session.timeZone", ZONE)
    columns = {name: _column(name, *spec) for names, spec in COLUMNS.items() for name in names.split()}
    rows = ", ".join(f"({i}, {', '.join(row)})" for i, row in enumerate(zip(*columns.values(), strict=True)))
    text = f"SELECT * FROM VALUES {rows} t(id, {', '.join(columns)})".replace(
        "double('NaN')", "CAST('NaN' AS DOUBLE)"
    )
    edge = spark.sql(text)
    edge.createOrReplaceTempView("edge")
    schema = type(edge.schema)([type(f)(f.name, f.dataType, False) for f in edge.schema])
    spark.createDataFrame([], schema).createOrReplaceTempView("solid")
    return edge


def _calls(function):
    if function.tests == "-":  # only the DataFrame API has it
        return
    kinds = [kind for kind in function.takes if kind.isalpha()]
    usual = None if function.tests else ", ".join(_USUAL[k][kinds[:i].count(k)] for i, k in enumerate(kinds))
    for test in function.tests.split(" | ") if function.tests else [usual]:
        if test.startswith("="):
            yield test[1:].replace("{name}", function.name)
        elif not function.name[0].isalpha() or function.name == "div":
            yield test.replace(", ", f" {function.name} ")
        else:
            yield f"{function.name}({test})" + " OVER (PARTITION BY b ORDER BY n, id)" * (
                function.role == "window"
            )


def cases():
    """Returns each expression, and whether its rows can be asked for one at a time."""
    found = {call: f.role in ("scalar", "generator") for f in FUNCTIONS.values() for call in _calls(f)}
    return (
        found
        | dict.fromkeys(_CASTS, True)
        | {text: "OVER" not in text and "SELECT" not in text for text in _SYNTAX}
    )


def plain(value):
    """Returns a value as JSON can hold it."""
    if isinstance(value, dict):
        return {"map": [[plain(k), plain(v)] for k, v in value.items()]}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, bytes | bytearray):
        return value.hex()
    if isinstance(value, decimal.Decimal) and value and "E" in str(value):
        value = value.normalize(decimal.Context(38))  # classic PySpark adds a zero before an exponent
    if isinstance(value, datetime.date | datetime.timedelta | decimal.Decimal):
        return str(value)
    return value


def same(got, want):
    if isinstance(got, float) and isinstance(want, float):  # maths libraries differ in the last digits
        return math.isclose(got, want, rel_tol=1e-14) or (math.isnan(got) and math.isnan(want))
    if isinstance(got, dict) and isinstance(want, dict):  # Spark's collect() loses a map's order
        return same(sorted(got["map"], key=repr), sorted(want["map"], key=repr))
    if isinstance(got, list) and isinstance(want, list):
        return len(got) == len(want) and all(map(same, got, want))
    return type(got) is type(want) and got == want


def signature(frame):
    """The columns' names and types, with `!` where there can be no null."""

    def spell(kind):
        if hasattr(kind, "fields"):
            return [f"{f.name}: {spell(f.dataType)}{'!' * (not f.nullable)}" for f in kind]
        if hasattr(kind, "elementType"):
            return f"array<{spell(kind.elementType)}{'!' * (not kind.containsNull)}>"
        if hasattr(kind, "keyType"):
            return f"map<{spell(kind.keyType)}, {spell(kind.valueType)}{'!' * (not kind.valueContainsNull)}>"
        return kind.simpleString()

    return spell(frame.schema)


def rows(spark, expression, by_row, ids):
    """Returns the results for each of some rows. An aggregate's are those of all, of some and of none."""
    if by_row:
        found = spark.sql(
            f"SELECT id, {expression} FROM edge WHERE id IN ({', '.join(map(str, ids))})"
        ).collect()
        return [[plain(row[1:]) for row in found if row[0] == i] for i in ids]
    if "OVER" in expression or "SELECT" in expression:
        return [plain(spark.sql(f"SELECT id, {expression} FROM edge ORDER BY id").collect())]
    parts = ["true", "id < 4", "id = 5", "false"]
    return [plain(spark.sql(f"SELECT {expression} FROM edge WHERE {parts[i]}").collect()) for i in ids]


def all_ids(expression, by_row):
    return list(range(ROWS if by_row else 1 if "OVER" in expression or "SELECT" in expression else 4))
