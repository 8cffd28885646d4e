"""spark.sql: queries, and the few other statements that are supported."""

import contextvars
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql import types as t

from sluice.pyspark import _tree as tree
from sluice.pyspark._errors import invalid, refusal
from sluice.pyspark._plan.frame import Column, Frame, one_row
from sluice.pyspark._plan.queries import Queries
from sluice.pyspark._server.planner import Planner, parse_schema
from sluice.pyspark._server.storage import lowered, table_name
from sluice.pyspark._sql.queries import Parser
from sluice.pyspark._values import literal


def listing(planner: Planner, columns: str, rows: Sequence[tuple[Any, ...]]) -> Frame:
    schema = parse_schema(columns)
    table = pa.table([[row[i] for row in rows] for i in range(len(schema))], schema.names)
    return planner.engine.local(table, schema)


class Statement:
    def __init__(self, planner: Planner, parser: Parser, table: Callable[[list[str]], Frame]) -> None:
        self._planner = planner
        self._parser = parser
        self._table = table

    def run(self) -> Frame:
        p = self._parser
        if p.at_query() or p.key() in ("(", "TABLE"):
            return self._query()
        if verb := p.take("CREATE OR REPLACE", "CREATE"):
            if p.take("TEMPORARY VIEW", "TEMP VIEW"):
                self._create_view(verb != "CREATE")
            elif verb == "CREATE" and p.take("TABLE"):
                self._create_table()
            else:
                raise p.unexpected()
        elif verb := p.take("INSERT INTO", "INSERT OVERWRITE"):
            p.take("TABLE")
            self._planner.storage.insert(self._name(), self._query(), verb != "INSERT INTO")
        elif p.take("DROP TABLE", "DROP VIEW"):
            self._drop()
        elif p.take("DESCRIBE TABLE", "DESC TABLE", "DESCRIBE", "DESC"):
            return self._describe(p.whole(p.several(p.name, ".")))
        elif p.take("SHOW TABLES"):
            rows = [("default", name, False) for name in sorted(self._planner.storage.tables)]
            rows += [("", name, True) for name in sorted(self._planner.views) if "." not in name]
            columns = "namespace STRING NOT NULL, tableName STRING NOT NULL, isTemporary BOOLEAN NOT NULL"
            return p.whole(listing(self._planner, columns, rows))
        else:
            raise refusal(f"the statement {' '.join(p.text.split()[:2])}")
        return one_row().where("false")

    def _query(self) -> Frame:
        query: tree.Query = self._parser.whole(self._parser.query())
        return Queries(self._planner, self._table).frame(query)

    def _describe(self, parts: list[str]) -> Frame:
        schema = self._table(parts).schema
        if self._planner.storage.tables.get(parts[-1].lower()):
            raise refusal("DESCRIBE of a partitioned table")
        rows = [(f.name, f.dataType.simpleString(), f.metadata.get("comment")) for f in schema]
        return listing(
            self._planner, "col_name STRING NOT NULL, data_type STRING NOT NULL, comment STRING", rows
        )

    def _name(self) -> str:
        return table_name(self._parser.several(self._parser.name, "."))

    def _options(self) -> dict[str, str]:
        p = self._parser

        def option() -> tuple[str, str]:
            key = ".".join(p.several(lambda: p.of_kind("word", "name", "string"), "."))
            p.take("=")
            return key, p.of_kind("string", "number", "word")

        return lowered(dict(p.bracketed(option))) if p.take("OPTIONS") else {}

    def _stored_query(self, name: str) -> Callable[[], Frame]:
        """Spark keeps such a view's text, so it follows the views that it reads if they are replaced."""
        query, settings = self._parser.whole(self._parser.query()), contextvars.copy_context()
        expanding = False

        def table(parts: list[str]) -> Frame:
            if [part.lower() for part in parts] == [name.lower()]:
                raise invalid("RECURSIVE_VIEW", f"The view `{name}` reads itself.")
            return self._table(parts)

        first = Queries(self._planner, table).frame(query).schema.simpleString()

        def expand() -> Frame:
            nonlocal expanding
            if expanding:
                raise invalid("RECURSIVE_VIEW", f"The view `{name}` reads itself.")
            expanding = True
            try:
                frame = settings.run(Queries(self._planner, table).frame, query)
            finally:
                expanding = False
            if frame.schema.simpleString() != first:
                raise refusal(f"the view {name}, whose columns have changed since it was made")
            return frame

        return expand

    def _create_view(self, replacing: bool) -> None:
        p, storage = self._parser, self._planner.storage
        name = p.name()
        frame: Frame | Callable[[], Frame]
        if p.take("AS"):
            frame = self._stored_query(name)
        else:
            schema = t.StructType(p.bracketed(p.field)) if p.key() == "(" else None
            p.expect("USING")
            source = p.name().lower()
            frame = storage.read(source, storage.options(source, p.whole(self._options()), []), schema)
        self._planner.define_view(name, frame, replacing)

    def _create_table(self) -> None:
        p = self._parser
        mode = "ignore" if p.take("IF NOT EXISTS") else "error"
        name, fields = self._name(), p.bracketed(p.field) if p.key() == "(" else []
        source = p.name().lower() if p.take("USING") else self._planner.settings["spark.sql.sources.default"]
        options = self._options()
        keys = p.bracketed(p.name) if p.take("PARTITIONED BY") else []
        if "path" in options or not all(field.nullable for field in fields):
            raise refusal("CREATE TABLE with a path or NOT NULL: use a temporary view, or df.write")
        if fields:
            frame = p.whole(
                one_row().where("false").showing([Column(f.name, literal(None, f.dataType)) for f in fields])
            )
        else:
            p.expect("AS")
            frame = self._query()
        self._planner.storage.save_table(name, frame, source, options, keys, mode)

    def _drop(self) -> None:
        is_view = self._parser.key(-1) == "VIEW"
        optional = self._parser.take("IF EXISTS")
        name = self._parser.whole(self._name())
        if self._planner.views.pop(name, None):
            return
        if name in self._planner.storage.tables and not is_view:
            self._planner.storage.drop(name)
        elif not optional or name in self._planner.storage.tables:
            raise invalid(
                "TABLE_OR_VIEW_NOT_FOUND", f"The {'view' if is_view else 'table'} `{name}` cannot be found."
            )
