"""Reading and writing sources and tables, with Spark's defaults."""

import json
from collections.abc import Mapping
from dataclasses import replace

from pyspark.sql import types as t
from pyspark.sql.datasource import CaseInsensitiveDict

from sluice._frame import quote
from sluice.pyspark import _types as types
from sluice.pyspark._casts import cast
from sluice.pyspark._errors import invalid, refusal
from sluice.pyspark._plan import operators
from sluice.pyspark._plan.frame import Frame
from sluice.pyspark._server import text
from sluice.pyspark._server.engine import Engine, options_clause
from sluice.pyspark._server.files import Files, folder_keys, local_path
from sluice.pyspark._sql.tokens import parse_type

_READING = {
    "parquet": {},
    "csv": {"likespark": "true"},
    "json": {"mode": "PERMISSIVE", "prefersbigint": "true", "likespark": "true"},
}
_MOMENTS = {
    "timestampformat": "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
    "timestampntzformat": "yyyy-MM-dd'T'HH:mm:ss.SSS",
}
WRITING = {
    "parquet": {},
    "csv": {"ignoreleadingwhitespace": "true", "ignoretrailingwhitespace": "true", **_MOMENTS},
    "json": {"ignorenullfields": "true", **_MOMENTS},
}
FILE_FORMATS = frozenset(_READING)
_SPARKS_OWN = ("orc", "xml", "avro", "jdbc", "kafka", "rate", "binaryfile", "socket")


def lowered(options: Mapping[str, str]) -> dict[str, str]:
    return {key.lower(): value for key, value in options.items()}


def table_name(parts: list[str]) -> str:
    if [part.lower() for part in parts[:-1]] not in ([], ["default"], ["spark_catalog", "default"]):
        raise refusal(f"a table outside the database default: {'.'.join(parts)}")
    return parts[-1].lower()


class Storage:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._files = Files(engine, self.view)
        self.sources: dict[str, type] = {}
        self.tables: dict[str, list[str]] = {}  # and the columns that each is partitioned by

    def check_format(self, source: str) -> None:
        if source in _SPARKS_OWN and source not in self.sources:
            raise refusal(f"the format {source}")

    def check_streaming(self, source: str) -> None:
        self.check_format(source)
        if self._is_text(source):
            raise refusal("the format text in a stream")

    def _is_text(self, source: str) -> bool:
        return source == "text" and source not in self.sources

    def options(self, source: str, given: Mapping[str, str], paths: list[str]) -> dict[str, str]:
        self.check_format(source)
        options = {**_READING.get(source, {}), **lowered(given)}
        if paths:
            options |= {"path": paths[0]} if len(paths) == 1 else {"paths": json.dumps(paths)}
        return options

    def view(
        self, source: str, options: Mapping[str, str], schema: t.StructType | None, name: str = ""
    ) -> str:
        declared = {} if schema is None else {"schema": schema.jsonValue()}
        # `$${env:` is the engine's way to write `${env:`, which means nothing to Spark.
        listed = [{"key": key, "value": value.replace("${env:", "$${env:")} for key, value in options.items()]
        name = name or self._engine.name()
        self._engine.session._connection.call(
            "view", name=name, replace=True, source=source, options=listed, **declared
        ).read_all()
        return name

    def read(self, source: str, options: Mapping[str, str], declared: t.StructType | None) -> Frame:
        if self._is_text(source):
            return text.read(options, declared)
        if source not in FILE_FORMATS:
            declared = declared or self._own_schema(source, options)
            name = self.view(source, options, declared)
            return self._engine.read(name, declared or self._engine.schema_of(name))
        return self._files.read(source, options, declared)

    def _own_schema(self, source: str, options: Mapping[str, str]) -> t.StructType | None:
        """Asks a class itself, since the engine doesn't tell which of its columns can't be null."""
        try:
            schema = self.sources[source](CaseInsensitiveDict(options)).schema()
        except Exception:  # the engine asks again, and reports any fault with its traceback
            return None
        schema = parse_type(schema) if isinstance(schema, str) else schema
        sized = isinstance(schema, t.DataType) and types.holds(schema, (t.CharType, t.VarcharType))
        return schema if isinstance(schema, t.StructType) and not sized else None

    def table(self, name: str) -> Frame:
        if name not in self.tables:
            raise invalid("TABLE_OR_VIEW_NOT_FOUND", f"The table or view `{name}` cannot be found.")
        return self._engine.read(quote(name), self._engine.schema_of(quote(name)))

    def drop(self, name: str) -> None:
        self._engine.run(f"DROP TABLE {quote(name)}")
        del self.tables[name]

    def writable(self, frame: Frame, keys: list[str]) -> Frame:
        if frame.streams:
            raise invalid("CALL_ON_STREAMING_DATASET_UNSUPPORTED", "A stream is written with writeStream.")
        if len({column.name.lower() for column in frame.columns}) < len(frame.columns):
            raise invalid("COLUMN_ALREADY_EXISTS", "Two of the columns to write have the same name.")
        for column in frame.columns:
            if types.holds(column.value.type, (*types.INTERVALS, t.NullType, t.VariantType)):
                raise refusal(f"writing the column {column.name}, of type {types.spelled(column.value.type)}")
        folders = [operators.named(frame, key) for key in keys]
        named = [c.at(f"nullif({c.value}, '')") if c.value.type == types.STRING else c for c in folders]
        named = [replace(column, name=key) for column, key in zip(named, keys, strict=True)]
        return replace(frame, columns=[column for column in frame.columns if column not in folders] + named)

    def _create(
        self, name: str, frame: Frame, source: str, options: Mapping[str, str], keys: list[str], filled: bool
    ) -> None:
        clause, args = options_clause({**WRITING.get(source, {}), **options})
        columns = "" if filled else f" ({columns_ddl(frame.schema)})"
        partitions = f" PARTITIONED BY ({', '.join(map(quote, keys))})" if keys else ""
        rows = f" AS {frame.query(named=True)}" if filled else ""
        self._engine.run(
            f"CREATE {'OR REPLACE ' * filled}TABLE {quote(name)}{columns} USING "
            f"{quote(source)}{clause}{partitions}{rows}",
            args,
        )

    def insert(self, name: str, frame: Frame, overwrite: bool) -> None:
        frame = self.writable(operators.stored_as(frame, self.table(name).columns), self.tables[name])
        self._engine.run(f"INSERT {'OVERWRITE' if overwrite else 'INTO'} {quote(name)} {frame.query()}")
        self._engine.forget(quote(name))

    def save_table(
        self, name: str, frame: Frame, source: str, options: Mapping[str, str], keys: list[str], mode: str
    ) -> None:
        if name in self.tables and mode == "error":
            raise invalid(
                "TABLE_OR_VIEW_ALREADY_EXISTS", f"Cannot create `{name}` because it already exists."
            )
        if name in self.tables and mode == "append":
            wanted = self.table(name).columns
            same = len(wanted) == len(frame.columns)
            self.insert(
                name,
                frame.showing([operators.named(frame, c.name) for c in wanted]) if same else frame,
                False,
            )
        elif name not in self.tables or mode == "overwrite":
            if source not in FILE_FORMATS:
                raise refusal(f"saveAsTable in the format {source}")
            self._create(name, self.writable(frame, keys), source, options, keys, filled=True)
            self.tables[name] = keys
            self._engine.forget(quote(name))

    def save(
        self, frame: Frame, source: str, options: Mapping[str, str], keys: list[str], mode: str, dynamic: bool
    ) -> None:
        self.check_format(source)
        frame, name = self.writable(frame, keys), self._engine.name()
        if source == "csv":
            options = {**options, "multiline": "true"}  # or a line break in a value would be refused
            if len(frame.columns) - len(keys) == 1 and not options.get(
                "nullvalue"
            ):  # Spark writes no empty line
                frame = frame.where(f"{frame.columns[0].value} IS NOT NULL")
        if self._is_text(source):
            if [c.value.type for c in frame.columns[: len(frame.columns) - len(keys)]] != [types.STRING]:
                raise invalid(
                    "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", "The format text has one column, a STRING."
                )
            source, options = "csv", {**options, **text.AS_CSV}
        if source not in FILE_FORMATS:
            if mode not in ("append", "overwrite"):
                raise invalid(
                    "UNSUPPORTED_DATA_SOURCE_SAVE_MODE",
                    f'Write {source} with the mode "append" or "overwrite".',
                )
            if keys:
                raise refusal(f"partitionBy for the source {source}")
            self.view(source, options, frame.schema, name)
            self._engine.run(
                f"INSERT {'OVERWRITE' if mode == 'overwrite' else 'INTO'} {name} {frame.query()}"
            )
            return
        spelled = (types.FLOAT, types.DOUBLE, types.TIMESTAMP, types.NTZ)  # in Spark's way, as folders' names
        first_key = len(frame.columns) - len(keys)
        folders = [
            replace(c, value=cast(c.value, types.STRING)) if c.value.type in spelled else c
            for c in frame.columns[first_key:]
        ]
        frame = frame.showing(frame.columns[:first_key] + folders)
        if not options.get("path"):
            raise invalid("PATH_NOT_SPECIFIED", f"Writing {source} needs a path.")
        folder = local_path(options["path"])
        if ":" in folder.parts[0] and mode in ("error", "ignore"):
            raise refusal(f"the mode {mode} outside the local disk: use append or overwrite")
        if folder.exists() and mode in ("error", "ignore"):
            if mode == "ignore":
                return
            raise invalid(
                "PATH_ALREADY_EXISTS", f'Path {folder.absolute()} already exists. Set mode as "overwrite".'
            )
        if (present := folder_keys(folder)) and present != [key.lower() for key in keys]:
            raise refusal(f"writing to {folder} with other partition columns than its own, {present}")
        if source == "csv" and any(column.value.type == types.BINARY for column in frame.columns):
            raise refusal("writing BINARY to CSV")
        self._files.before_write(folder, frame.query(), mode == "overwrite" and not dynamic)
        self._create(name, frame, source, options, keys, filled=False)
        try:
            self._engine.run(
                f"INSERT {'OVERWRITE' if mode == 'overwrite' else 'INTO'} {name} {frame.query()}"
            )
        finally:
            self._engine.run(f"DROP TABLE {name}")
        self._files.after_write(folder)
        if folder.is_dir():
            (folder / "_SUCCESS").touch()


def _ddl(kind: t.DataType) -> str:
    match kind:
        case t.ArrayType():
            return f"ARRAY<{_ddl(kind.elementType)}>"
        case t.MapType():
            return f"MAP<{_ddl(kind.keyType)}, {_ddl(kind.valueType)}>"
        case t.StructType():
            return f"STRUCT<{columns_ddl(kind)}>"
    return types.spelled(kind)


def columns_ddl(schema: t.StructType) -> str:
    return ", ".join(f"{quote(f.name)} {_ddl(f.dataType)}" for f in schema)
