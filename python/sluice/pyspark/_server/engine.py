"""Runs the generated SQL, after any steps that must be computed apart."""

import contextlib
import re
import secrets
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa
from pyspark.sql import types as t
from pyspark.sql.pandas.types import to_arrow_type

import sluice
from sluice.pyspark import _types as types
from sluice.pyspark._errors import refusal
from sluice.pyspark._plan.frame import Frame, fresh, scan
from sluice.pyspark._sql.tokens import parse_type
from sluice.pyspark._values import Value, in_go, refusing

DEFAULTS = {"sluice.csv.defaults": "spark"}


@dataclass
class Step:
    """A temporary table that is made before each query that reads it."""

    reads: str  # the SQL that it depends on
    create: Callable[[str, set[str]], None]  # takes the table's name, and the columns that are needed
    uses: str = ""  # its own expressions over that
    lasting: bool = False
    made: bool = False


def options_clause(options: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """Values go as parameters, which are taken as they are."""
    keys = [key.replace("\\", "\\\\").replace("'", "\\'") for key in options]
    clause = ", ".join(f"'{key}' $p{i}" for i, key in enumerate(keys))
    return f" OPTIONS ({clause})" if options else "", {
        f"p{i}": value for i, value in enumerate(options.values())
    }


class Engine:
    def __init__(self) -> None:
        self.session = sluice.connect(conf={**DEFAULTS, "spark.sql.session.timeZone": "UTC"})
        self.lock = threading.RLock()
        self.steps: dict[str, Step] = {}
        self._prefix = f"_sluice_{secrets.token_hex(4)}_"
        self._folder = tempfile.TemporaryDirectory(prefix="sluice-pyspark-")

    def close(self) -> None:
        self.session.stop()
        self._folder.cleanup()

    def name(self) -> str:
        return self._prefix + fresh()[2:]

    def scratch(self) -> Path:
        return Path(self._folder.name, self.name())

    def step(self, step: Step) -> str:
        self.steps[name := self.name()] = step
        return name

    def steps_of(self, sql: str) -> list[str]:
        """Returns the steps that a text needs, each after those that it needs itself."""
        found: dict[str, None] = {}

        def visit(text: str) -> None:
            for name in sorted(
                set(re.findall(self._prefix + r"\d+", text)), key=lambda name: (len(name), name)
            ):
                if name in self.steps and not self.steps[name].made and name not in found:
                    visit(self.steps[name].reads)
                    found[name] = None

        visit(sql)
        return list(found)

    @contextlib.contextmanager
    def prepared(self, sql: str) -> Iterator[None]:
        with self.lock:
            names = self.steps_of(sql)
            try:
                for i, name in enumerate(names):
                    later = [self.steps[other].reads + self.steps[other].uses for other in names[i + 1 :]]
                    needed = re.findall(r"c_\d+", " ".join([sql, self.steps[name].uses, *later]))
                    self.steps[name].create(name, set(needed))
                    self.steps[name].made = True
                yield
            finally:
                for name in names:
                    if self.steps[name].made and not self.steps[name].lasting:
                        self.steps[name].made = False
                        self.session.sql(f"DROP TABLE {name}")

    def with_steps(self, sql: str) -> set[str]:
        """Returns the names of the views and steps that running a text would read."""
        texts = [sql, *(self.steps[name].reads for name in self.steps_of(sql))]
        return set(re.findall(self._prefix + r"\d+", " ".join(texts)))

    def is_cached(self, table: str) -> bool:
        return any(step.lasting and f"{table} " in step.reads for step in self.steps.values())

    def forget(self, table: str) -> None:
        """Drops what was cached from a table, as Spark does when that is written."""
        for name, step in self.steps.items():
            if step.made and step.lasting and f"{table} " in step.reads:
                step.made = False
                self.session.sql(f"DROP TABLE {name}")
                self.forget(name)

    def run(self, statement: str, args: Mapping[str, str] | None = None) -> sluice.DataFrame:
        with self.prepared(statement):
            return self.session.sql(statement, args)

    def fetch(self, query: str) -> pa.Table:
        with self.prepared(query):
            return self.session._connection.call("fetch", sql=query).read_all()

    def rows(self, frame: Frame, zone: str) -> pa.Table:
        """Returns a frame's rows in the Arrow types that PySpark expects."""
        for column in frame.columns:
            types.arrow_type(column.value.type)
        table = self.fetch(frame.select((_exportable(column.value), fresh()) for column in frame.columns))
        if not frame.columns:
            return table.select([])
        arrays = [_expected(a, c.value.type, zone) for a, c in zip(table.columns, frame.columns, strict=True)]
        return pa.Table.from_arrays(arrays, [column.name for column in frame.columns])

    def store(self, name: str, query: str) -> None:
        self.session.sql(f"CREATE TEMPORARY TABLE {name} AS {query}")

    def upload(self, name: str, rows: pa.RecordBatchReader) -> None:
        self.session._connection.call("upload", rows, name=name).read_all()

    def local(self, table: pa.Table, schema: t.StructType) -> Frame:
        if types.holds(schema, t.VariantType):
            raise refusal("a VARIANT in createDataFrame: use parse_json")
        arrays = [
            column.cast(types.arrow_type(f.dataType)).cast(types.arrow_type(f.dataType, held=True))
            for column, f in zip(table.columns, schema, strict=True)
        ] or [pa.nulls(table.num_rows, pa.int8())]
        self.upload(name := self.name(), pa.table(arrays, [fresh() for _ in arrays]).to_reader())
        return scan(name, schema)

    def empty(self, schema: t.StructType) -> Frame:
        return self.local(
            pa.table([pa.nulls(0, types.arrow_type(f.dataType)) for f in schema], schema.names), schema
        )

    def schema_of(self, table: str) -> t.StructType:
        described = self.session.sql(f"DESCRIBE {table}").collect()
        return t.StructType([t.StructField(row[0], types.unsized(parse_type(row[1]))) for row in described])

    def read(self, table: str, schema: t.StructType) -> Frame:
        """Reads a table whose intervals and variants, unlike the translator's, are the engine's own."""
        frame = scan(table, schema)
        frame = replace(frame, stored={c.value.sql: types.identifier(c.name) for c in frame.columns})
        return frame.showing([replace(column, value=_held(column.value)) for column in frame.columns])


def _held(value: Value) -> Value:
    if isinstance(value.type, t.DayTimeIntervalType):
        return replace(value, sql=f"epoch_us({value})")
    if value.type == types.VARIANT:
        return replace(value, sql=in_go("parse_json", f"CAST({value} AS JSON)"))
    if types.holds(value.type, (*types.INTERVALS, t.VariantType)):
        what = f"reading a column of {types.spelled(value.type)}"
        return replace(value, sql=refusing("true", what, f"CAST(NULL AS {types.engine_type(value.type)})"))
    return value


def _exportable(value: Value) -> str:
    """The engine exports a list of VOID with too few items."""
    held = types.engine_type(value.type).replace('"NULL"[', "INTEGER[")
    return value.sql if held == types.engine_type(value.type) else f"CAST({value} AS {held})"


def _expected(values: pa.ChunkedArray, kind: t.DataType, zone: str) -> pa.ChunkedArray | pa.Array:
    if types.holds(kind, t.VariantType):
        if kind != types.VARIANT:
            raise refusal("fetching a VARIANT within an array, a map or a struct")
        variants = [text and t.VariantVal.parseJson(text) for text in values.to_pylist()]
        return pa.array(
            [v and {"value": v.value, "metadata": v.metadata} for v in variants], to_arrow_type(kind)
        )
    if types.holds(kind, t.NullType):
        return pa.array(values.to_pylist(), types.arrow_type(kind, zone))
    return values.cast(types.arrow_type(kind, zone))
