"""The result of a statement, and the ways to make one."""

from __future__ import annotations

import html
import itertools
import sys
import uuid
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from sluice import _layout
from sluice._connection import Call, Connection, Error
from sluice._row import Row, refuse_infinite, to_rows, with_durations

if TYPE_CHECKING:
    import pandas
    import polars

Arguments = Sequence[Any] | Mapping[str, Any]

_NOTEBOOK_ROWS = 20
_NOTEBOOK_WIDTH = 100
_SPARK_ONLY = [
    "agg",
    "alias",
    "cache",
    "distinct",
    "drop",
    "dropDuplicates",
    "explain",
    "filter",
    "first",
    "groupBy",
    "head",
    "join",
    "limit",
    "na",
    "orderBy",
    "printSchema",
    "select",
    "selectExpr",
    "sort",
    "union",
    "where",
    "withColumn",
    "withColumnRenamed",
    "write",
    "writeStream",
]


def quote(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


class DataFrame:
    """A query, which runs each time that its rows are asked for, or the rows that a command gave."""

    __module__ = "sluice"

    def __init__(
        self,
        session: _FrameMaker,
        table: pa.Table | None,
        query: str | None = None,
        args: pa.Table | None = None,
        is_text: bool = False,
    ) -> None:
        self._session = session
        self._table = pa.table({}) if table is None else table  # for a query, only its columns
        self._query = query
        self._args = args
        self._is_text = is_text
        self._written = 0
        self._define_view: Callable[[str, bool], None] | None = None

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return list(self.schema.names)

    @property
    def schema(self) -> pa.Schema:
        """The columns' names and Arrow types."""
        # An argument's type can decide a column's.
        return self._table.schema if self._args is None else self._head(0).schema

    @property
    def rowcount(self) -> int:
        """The number of rows that the statement wrote or changed, which for a query is 0."""
        return self._written

    def show(self, n: int = 20, truncate: bool | int = True, vertical: bool = False) -> None:
        """Prints the first n rows as Spark does. truncate is the most characters a value may take."""
        if self._is_text:
            print(_layout.plain(self._table))
            return
        n = max(n, 0)
        layout = _layout.vertical if vertical else _layout.grid
        table = self._head(n + 1)
        width = 20 if truncate is True else int(truncate)
        print(layout(table, n, width) if table.num_columns else "++\n||\n++\n++\n")

    def collect(self) -> list[Row]:
        """Returns all the rows."""
        return to_rows(self.toArrow())

    def count(self) -> int:
        """Returns the number of rows, without fetching them."""
        if self._query is None:
            return int(self._table.num_rows)
        counter = DataFrame(self._session, None, f"SELECT count(*) FROM ({self._query}\n)", self._args)
        return int(counter.collect()[0][0])

    def toArrow(self) -> pa.Table:
        """Returns all the rows as a pyarrow Table."""
        return self._table if self._query is None else self._fetch().read_all()

    def toPandas(self) -> pandas.DataFrame:
        """Returns all the rows as a pandas DataFrame."""
        table = self.toArrow()
        refuse_infinite(table)
        return with_durations(table).to_pandas(maps_as_pydicts="strict")

    def toPolars(self) -> polars.DataFrame:
        """Returns all the rows as a Polars DataFrame."""
        import polars

        return polars.DataFrame(with_durations(self.toArrow()))

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        """Streams the rows to any library that reads Arrow, a batch at a time."""
        reader = self._table.to_reader() if self._query is None else self._fetch().stream()
        return reader.__arrow_c_stream__(requested_schema)

    def createTempView(self, name: str) -> None:
        """Gives the rows a name in SQL, for this session. It is an error if the name is taken."""
        self._create_view(name, replace=False)

    def createOrReplaceTempView(self, name: str) -> None:
        """Gives the rows a name in SQL, for this session."""
        self._create_view(name, replace=True)

    def _create_view(self, name: str, replace: bool) -> None:
        if self._define_view is not None:
            self._define_view(name, replace)
        elif self._args is not None and self._query is not None:
            raise Error("a view can't have arguments: use sql('CREATE TEMPORARY TABLE … AS …', args)")
        elif self._query is None:
            self._session.createDataFrame(self._table)._create_view(name, replace)
            return
        else:
            create = "CREATE OR REPLACE" if replace else "CREATE"
            self._session.sql(f"{create} TEMPORARY VIEW {quote(name)} AS {self._query}")
        # Uploaded rows last as long as their DataFrame, so the view holds on to it.
        self._session._views[name.lower()] = self

    def _fetch(self, limit: int | None = None) -> Call:
        args = None if self._args is None else self._args.to_reader()
        return self._session._connection.call("fetch", args, sql=self._query, limit=limit)

    def _head(self, rows: int) -> pa.Table:
        if self._query is None:
            return self._table.slice(0, rows)
        table: pa.Table = self._fetch(rows).read_all()
        # The limit makes a subquery, in which a second column `a` becomes `a_1`.
        names = self._table.column_names
        if len(names) == table.num_columns and len({name.lower() for name in names}) < len(names):
            return table.rename_columns(names)
        return table

    if not TYPE_CHECKING:  # or a type checker would accept any name

        def __getattr__(self, name: str) -> Any:
            advice = (
                ": write SQL, or get PySpark's own DataFrame with `from sluice.pyspark import SparkSession`"
            )
            raise AttributeError(
                f"sluice.DataFrame has no attribute {name!r}{advice * (name in _SPARK_ONLY)}"
            )

    def __repr__(self) -> str:
        return f"DataFrame[{', '.join(f'{field.name}: {field.type}' for field in self.schema)}]"

    def _repr_html_(self) -> str | None:
        if self._is_text:
            return f"<pre>{html.escape(_layout.plain(self._table))}</pre>"
        table = self._head(_NOTEBOOK_ROWS + 1)
        return _layout.web(table, _NOTEBOOK_ROWS, _NOTEBOOK_WIDTH) if table.num_columns else None


class _FrameMaker:
    """The part of a Session that makes frames, and that frames use in turn."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._views: dict[str, DataFrame] = {}
        self._numbers = itertools.count()

    def sql(self, text: str, args: Arguments | None = None) -> DataFrame:
        """Checks a query, or runs any other statement at once.

        args are a list for the parameters `?` and `$1`, or a dictionary for `$name` or `:name`.
        """
        values = _arguments(args)
        call = self._connection.call("sql", None if values is None else values.to_reader(), sql=text)
        table = call.read_all()
        reply = call.reply or {}
        if "query" in reply:
            return DataFrame(self, table, reply["query"], values)
        if "counts" in reply:
            table = pa.Table.from_pylist([reply["counts"]])
        frame = DataFrame(self, table, is_text=reply.get("text", False))
        frame._written = reply.get("written", 0)
        return frame

    def table(self, name: str) -> DataFrame:
        """Returns the rows of a table or view."""
        return self.sql(f"SELECT * FROM {quote(name)}")

    def createDataFrame(self, data: Any) -> DataFrame:
        """Copies a pandas or Polars DataFrame, or anything that gives an Arrow stream, into the engine."""
        rows = _to_reader(data)
        return self._scratch(
            "TABLE", lambda name: self._connection.call("upload", rows, name=name).read_all()
        )

    def _scratch(self, kind: str, create: Callable[[str], object]) -> DataFrame:
        """Returns a frame over a new temporary table or view, which lasts as long as the frame."""
        name = f"_sluice_{next(self._numbers)}"
        create(name)
        frame = self.table(name)
        self._connection.drop_with(frame, f"DROP {kind} IF EXISTS {name}")
        return frame


def _arguments(args: Arguments | None) -> pa.Table | None:
    if args is not None and (isinstance(args, str | bytes) or not isinstance(args, Sequence | Mapping)):
        raise TypeError(f"args is a list or a dictionary, not {type(args).__name__}")
    if not args:
        return None
    columns = {}
    for name, value in args.items() if isinstance(args, Mapping) else enumerate(args, 1):
        if isinstance(value, int) and value.bit_length() > 63:
            value = Decimal(value)
        elif isinstance(value, uuid.UUID):
            value = str(value)
        try:
            columns[str(name)] = pa.array([value])
        except (pa.ArrowException, OverflowError) as error:
            raise TypeError(f"argument {name}, of type {type(value).__name__}, has no SQL type") from error
    return pa.table(columns)


def _to_reader(data: Any) -> pa.RecordBatchReader:
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas is not None and isinstance(data, pandas.DataFrame):
        data = pa.Table.from_pandas(data, preserve_index=False)
    elif polars is not None and isinstance(data, polars.DataFrame):
        # Its stream has string views, of which every slice that is sent would carry all the text.
        data = data.to_arrow(compat_level=polars.CompatLevel.oldest())
    elif isinstance(data, DataFrame):  # the session can't both read and store at once
        data = data.toArrow()
    if not hasattr(data, "__arrow_c_stream__"):
        raise TypeError(
            f"createDataFrame takes pandas, Polars or Arrow data, not {type(data).__name__}: "
            "for a list of dictionaries, use pyarrow.Table.from_pylist"
        )
    return pa.RecordBatchReader.from_stream(data)
