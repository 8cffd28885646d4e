"""The cases in hard_cases/, where Spark's dialect and DuckDB's part ways. Any session can run them.

A line is a query, or an expression to select, or after `>` some Python whose last expression is the result.
It can use the views and frames emp, dept, nest, logs and raw, and what `prepare` and `_evaluate` name.
"""

import ast
import contextlib
import datetime
import decimal
import io
import json
import re
import tempfile
from pathlib import Path

import pandas
from cases import RAISES, plain, same, signature
from pyspark.errors import PySparkException
from pyspark.sql import Row, Window, functions, types

RECORDED = Path(__file__).with_name("hard_cases.json.gz")
_VIEWS = {
    "emp": """(1, 'Ann', 'eng', 120.50, 1.5D, DATE '2020-01-31', NULL),
        (2, 'bob', 'eng', 99.99, NULL, DATE '2021-02-28', 1),
        (3, 'Çé', 'ops', NULL, double('NaN'), NULL, 1), (4, NULL, NULL, 10.00, -2.5D, DATE '2024-02-29', 2),
        (5, '', 'ops', 10.00, 0D, DATE '2019-12-30', 2) t(id, name, dept, pay, score, hired, boss)""",
    "dept": "('eng', 'Oslo', 3), ('ops', NULL, 0), ('hr', 'Lima', NULL), (NULL, 'Rome', 1) "
    "t(dept, city, floor)",
    "nest": """(1, array(3, NULL, 1, 3), map('a', 1, 'b', NULL),
        named_struct('x', 1, 'Y', named_struct('z', 'p'))),
        (2, array(), map(), named_struct('x', NULL, 'Y', NULL)), (3, NULL, NULL, NULL) t(id, xs, m, s)""",
    "logs": """(1, TIMESTAMP '2024-03-10 09:59:59.5', 'GET /a/b.html?x=1&y=2 200'),
        (2, TIMESTAMP '2024-03-10 10:07:00', 'post /Cart  404'), (3, TIMESTAMP '2024-12-31 23:30:00', ''),
        (4, NULL, NULL) t(id, ts, line)""",
}
# Spark's optimizer works out a query of VALUES itself, and this one as it would any source's rows.
_RAW = (
    [
        (1, "12", 4, 2.5),
        (2, "x", None, None),
        (3, " 7 ", 0, float("nan")),
        (4, None, -3, -0.5),
        (5, "300", 300, 1e10),
    ],
    "id INT, s STRING, n INT, d DOUBLE",
)


def cases(files=None):
    files = files or sorted(Path(__file__).with_name("hard_cases").glob("*.txt"))
    return [line for file in files for line in file.read_text().split("\n") if line and line[0] != "#"]


def prepare(spark):
    """Returns the names that a case can use."""
    frames = {name: spark.sql(f"SELECT * FROM VALUES {rows}") for name, rows in _VIEWS.items()}
    frames["raw"] = spark.createDataFrame(*_RAW)
    for name, frame in frames.items():
        frame.createOrReplaceTempView(name)
    modules = {"F": functions, "T": types, "W": Window, "pd": pandas, "dt": datetime}
    return {**frames, **modules, "spark": spark, "Row": Row, "col": functions.col, "D": decimal.Decimal}


def _evaluate(code, names, folder):
    def file(text):
        (path := Path(tempfile.mkdtemp(dir=folder), "data")).write_text(text)
        return str(path)

    def written():
        """The lines of the files under `out`, with the folder of each."""
        files = [path for path in out.rglob("part-*") if path.is_file()]
        return sorted(
            (str(f.parent.relative_to(out)), line) for f in files for line in f.read_text().split("\n")
        )

    out = Path(folder, "out")
    names = {**names, "file": file, "out": str(out), "written": written}
    *statements, last = ast.parse(code).body
    exec(compile(ast.Module(statements, []), "case", "exec"), names)
    return eval(compile(ast.Expression(last.value), "case", "eval"), names)


def _result(case, names, folder):
    if case[0] == ">":
        result = _evaluate(case[1:].strip(), names, folder)
    else:
        result = names["spark"].sql(case if re.match("SELECT|WITH|VALUES|FROM", case) else f"SELECT {case}")
    is_sorted = (
        re.search(r"ORDER BY[^()]*$|(?<!W)(?<!\)\))\.(orderBy|sort)\((?!.*\.groupBy)", case)
        and "over" not in case.lower()
    )
    if isinstance(result, pandas.DataFrame):  # pandas 3 has other types for text and for times
        lines = result.to_csv(index=False).split("\n")
        return [
            lines if is_sorted else sorted(lines),
            [d.kind if d.kind in "OM" else str(d) for d in result.dtypes],
        ]
    if not hasattr(result, "collect"):
        return plain(result)
    rows = plain(result.collect())
    return [signature(result), rows if is_sorted else sorted(rows, key=json.dumps)]


def outcome(case, names):
    """Returns the result and what was printed, as JSON holds them. Raises what the case raises."""
    try:
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()) as printed:
            return json.loads(json.dumps([_result(case, names, folder), printed.getvalue()], default=repr))
    finally:
        if "timeZone" in case:
            names["spark"].conf.set("spark.sql.session.timeZone", "UTC")


def verdict(case, names, want):
    """Returns "answered", "refused" or "different" for a session of sluice's, and what that gave."""
    try:
        got = outcome(case, names)
    except Exception as error:
        if want == RAISES:
            return "answered", error
        is_refusal = isinstance(error, PySparkException) and "sluice.pyspark doesn't support" in str(error)
        return "refused" if is_refusal else "different", error
    return "answered" if same(got, want) else "different", got


def answer(case, names):
    try:
        return outcome(case, names)
    except Exception:  # some come as Java's own
        return RAISES
