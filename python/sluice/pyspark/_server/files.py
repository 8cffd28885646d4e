"""Reading CSV, JSON and Parquet files, where Spark's answer takes more than its defaults."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from pyspark.sql import types as t

from sluice._connection import Error
from sluice.pyspark import _types as types
from sluice.pyspark._errors import invalid, refusal
from sluice.pyspark._plan.frame import Frame, one_row
from sluice.pyspark._server.engine import Engine
from sluice.pyspark._types import BITS, DOUBLE, STRING

_SAMPLED_ROWS = 1000
_TIME_ALONE = re.compile(r"T?\d\d?:\d\d?(:\d\d?(\.\d*)?)?")


def folder_keys(folder: Path) -> list[str]:
    inner = (
        next((path for path in folder.glob("[!_.]*=*") if path.is_dir()), None) if folder.is_dir() else None
    )
    return [unquote(inner.name.partition("=")[0]).lower(), *folder_keys(inner)] if inner else []


def local_path(path: str) -> Path:
    return Path(path.removeprefix("file://").removeprefix("file:"))


def _data_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path] if path.is_file() else []
    return [file for inner in sorted(path.glob("[!_.]*")) for file in _data_files(inner)]


def _sorted_fields(kind: t.DataType) -> t.DataType:
    if isinstance(kind, t.ArrayType):
        return t.ArrayType(_sorted_fields(kind.elementType))
    if isinstance(kind, t.StructType):
        fields = sorted(kind, key=lambda f: f.name.encode("utf-16-be"))
        return t.StructType([t.StructField(f.name, _sorted_fields(f.dataType)) for f in fields])
    return kind


def _widens(stored: t.DataType, declared: t.DataType) -> bool:
    """Whether Spark reads a Parquet column as the declared type."""
    if isinstance(stored, t.ArrayType) and isinstance(declared, t.ArrayType):
        return _widens(stored.elementType, declared.elementType)
    if isinstance(stored, t.StructType) and isinstance(declared, t.StructType):
        known = {f.name.lower(): f.dataType for f in stored}
        return all(_widens(known.get(f.name.lower(), f.dataType), f.dataType) for f in declared)
    if isinstance(stored, t.DecimalType) and isinstance(declared, t.DecimalType):
        return declared.precision - stored.precision >= declared.scale - stored.scale >= 0
    if stored in BITS:
        return BITS.get(declared, 64 * (declared == DOUBLE and stored != types.LONG)) >= BITS[stored]
    return types.with_nulls(stored) == types.with_nulls(declared) or (stored, declared) == (
        types.FLOAT,
        DOUBLE,
    )


def _is_on(options: Mapping[str, str], key: str) -> bool:
    return options.get(key, "").lower() == "true"


class Files:
    def __init__(self, engine: Engine, view: Callable[..., str]) -> None:
        self._engine = engine
        self._view = view
        self._folders: dict[str, tuple[Path, str, Mapping[str, str], t.StructType]] = {}  # by their views

    def read(self, source: str, options: Mapping[str, str], declared: t.StructType | None) -> Frame:
        path = options.get("path", "")
        if path and not set(path) & set("*?[{:~") and not Path(path).exists():
            raise invalid("PATH_NOT_FOUND", f"Path does not exist: {Path(path).absolute()}.")
        place = local_path(path) if path else None
        keys = folder_keys(place) if place and not _is_on(options, "recursivefilelookup") else []
        if declared is not None:
            schema = self._declared(source, options, declared, keys)
            name = self._view(source, options, schema)
        elif source != "parquet" and place and place.is_file() and not place.stat().st_size:
            return one_row().where("false")
        else:
            schema = self._engine.schema_of(name := self._view(source, options, None))
            if source == "json":
                self._view(source, options, schema := _in_json_order(schema, keys), name)
        if place and place.is_dir():
            self._folders[name] = place.resolve(), source, options, schema
        frame = self._engine.read(name, schema)
        if "_file" not in map(str.lower, schema.names):
            frame = replace(frame, file=frame.source)
        if source == "csv" and declared is None and _is_on(options, "inferschema"):
            self._check_inferred(frame)
        if source == "csv" and _is_on(options, "multiline") and "linesep" not in options:
            return _with_line_feeds(frame) if _may_end_lines_with_returns(place) else frame
        return frame

    def _declared(
        self, source: str, options: Mapping[str, str], declared: t.StructType, keys: list[str]
    ) -> t.StructType:
        """Spark adds the folders' columns, and puts them last."""
        known = {f.name.lower(): f for f in declared}
        own = [f for f in declared if f.name.lower() not in keys]
        if any(key not in known for key in keys):
            known = self._stored(source, options) | known
        if source == "parquet":
            try:
                stored = self._stored(source, options)
            except Error:  # there are no files yet, or the scan will say what is wrong
                stored = {}
            for f in own:
                if not _widens(kind := stored.get(f.name.lower(), f).dataType, f.dataType):
                    raise refusal(
                        f"reading {f.name}, a {types.spelled(kind)}, as {types.spelled(f.dataType)}: cast it"
                    )
        return types.all_nullable(t.StructType(own + [known[key] for key in keys]))

    def _stored(self, source: str, options: Mapping[str, str]) -> dict[str, t.StructField]:
        return {f.name.lower(): f for f in self._engine.schema_of(self._view(source, options, None))}

    def _check_inferred(self, frame: Frame) -> None:
        texts = [column for column in frame.columns if column.value.type == STRING]
        sample = self._engine.fetch(f"{frame.showing(texts).query()} LIMIT {_SAMPLED_ROWS}") if texts else []
        for column, cells in zip(texts, getattr(sample, "columns", []), strict=True):
            values = cells.drop_null().to_pylist()
            if values and all(map(_TIME_ALONE.fullmatch, values)):
                raise refusal(
                    f"inferring the type of {column.name}, whose times Spark takes for today's: give a schema"
                )

    def before_write(self, folder: Path, query: str, deleting: bool) -> None:
        """A DataFrame of Spark's keeps the files that it first saw, unless it is cached."""
        folder = folder.resolve()
        for name, (place, source, options, schema) in list(self._folders.items()):
            if not (place.is_relative_to(folder) or folder.is_relative_to(place)):
                continue
            if deleting and name in self._engine.with_steps(query):
                raise refusal(f"overwriting {folder} with rows that are read from it, which Spark would lose")
            if "paths" not in options and not self._engine.is_cached(name) and (files := _data_files(place)):
                kept = {key: value for key, value in options.items() if key != "path"}
                listed = {"paths": json.dumps(list(map(str, files))), "basepath": str(place)}
                self._view(source, listed | kept, schema, name)
                self._folders[name] = place, source, listed, schema

    def after_write(self, folder: Path) -> None:
        for name, (place, *_) in self._folders.items():
            if place == folder.resolve():
                self._engine.forget(name)


def _in_json_order(schema: t.StructType, keys: list[str]) -> t.StructType:
    if types.holds(schema, t.DecimalType):
        raise refusal("finding the type of a JSON integer of more than 64 bits: give a schema")
    own = _sorted_fields(t.StructType([f for f in schema if f.name.lower() not in keys]))
    assert isinstance(own, t.StructType)
    return types.all_nullable(t.StructType(own.fields + [f for f in schema if f.name.lower() in keys]))


def _may_end_lines_with_returns(place: Path | None) -> bool:
    for file in _data_files(place)[:1] if place else []:
        with file.open("rb") as opened:
            return opened.readline(1 << 20).endswith(b"\r\n")
    return True


def _with_line_feeds(frame: Frame) -> Frame:
    """Within quotes, Spark turns the file's own line end into a line feed."""
    columns = [
        c.at(f"replace({c.value}, chr(13) || chr(10), chr(10))") if c.value.type == STRING else c
        for c in frame.columns
    ]
    return replace(frame, columns=columns)
