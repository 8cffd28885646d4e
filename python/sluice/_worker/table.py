"""The calls on one table, and on its one scan, stream or write."""

from __future__ import annotations

import os
import pickle
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from pyspark.sql.datasource import DataSource, InputPartition

from . import schemas, spark
from .errors import Refusal, Unsupported, calling
from .planning import Planner, Scan
from .reading import Reading
from .streaming import StreamPlanner, StreamScan
from .wire import Answer, Connection, Message

if TYPE_CHECKING:  # It imports pyarrow, which planning does without.
    from .writing import Write

# Stands for an instance that can't be pickled. A new one must run schema(), which may store things.
_REPEAT_SCHEMA = b"schema"
_STREAM_READERS = ("streamReader", "simpleStreamReader")
_WRITERS = ("writer", "streamWriter")


class Table:
    def __init__(self, cls: type[DataSource], request: Message, saved: bytes, connection: Connection) -> None:
        self._cls = cls
        self._request = request
        self._saved = saved
        self._connection = connection
        self._notes: set[str] = set()
        self._source: DataSource | None = None
        self.planner: Planner | None = None
        self._scan: Scan | None = None
        self._reading: Reading | None = None
        self._stream: StreamPlanner | None = None
        self.write: Write | None = None
        if request.get("dir"):
            with suppress(OSError):
                os.chdir(request["dir"])

    def open(self) -> Message:
        return {"streams": self._has(*_STREAM_READERS), **self._describe()}

    def work(self) -> tuple[object, ...]:
        """What answers the calls that follow `scan`, `stream` or `write`."""
        return self.planner, self._scan, self._stream, self.write

    def _describe(self) -> Message:
        if self._request.get("schema") or self._saved:
            return {}
        schema = self._discover(self._instance())
        if schema is None and not self._has(*_WRITERS):
            raise Refusal(
                f"{self._cls.__name__} gives no schema():"
                " add one, or list the columns, as in CREATE TABLE t (id INT) USING …"
            )
        if schema is None or isinstance(schema, str):
            return {"schema": schema}
        expected = "a DDL string, a StructType or a pyarrow.Schema"
        return {"schema": schemas.encode(schemas.struct_of(schema, "schema", expected))}

    def on_scan(self, request: Message, saved: bytes) -> Answer:
        if saved:
            self._scan = pickle.loads(saved)
            return {}, b""
        if request.get("batch"):
            self._scan = StreamScan(self._instance(), schemas.decode(request["schema"]))
            return {}, b""
        if not self._has("reader"):
            self._refuse_streaming("read it with FROM STREAM", *_STREAM_READERS)
            raise Refusal(f"it can't be read: {self._cls.__name__} has no reader()")
        self.planner = Planner(self._instance(), schemas.decode(request["schema"]), self._notes)
        self._scan = self.planner.scan
        settings = spark.make_options(self._request.get("settings") or {})
        return self.planner.answers(settings), b""

    def on_stream(self, request: Message, _: bytes) -> Answer:
        scan = Scan(schemas.decode(request["schema"]))
        self._stream = StreamPlanner(
            self._instance(), scan.schema, lambda rows: self._sender(scan).send(rows)
        )
        return self._stream.traits(), b""

    def on_read(self, request: Message, data: bytes) -> Answer:
        assert self._scan is not None
        reading = self._sender(self._scan)
        planned = self.planner or self._scan
        reader, index, partition = planned.reader_and_partition(data)
        spark.start_task(index, request)
        # With no partitions, a reader may expect None or InputPartition(None), by its release of Spark.
        if not reading.read(reader, partition):
            reading.read(planned.reader_and_partition(data)[0], InputPartition(None))
        return {}, b""

    def on_write(self, request: Message, saved: bytes) -> Answer:
        from .writing import Write

        if saved:
            with calling("__setstate__"):
                self.write = Write(*pickle.loads(saved))
            return {}, b""
        schema = schemas.decode(request["schema"])
        if request.get("flow") and self._has("streamWriter"):
            self.write = Write.plan_batch(self._instance(), schema, request.get("batch", 0))
            if self.write is not None:
                return {"decides_apart": True, "has_batch": self.write.begin(request["flow"])}, b""
        if not self._has("writer"):
            self._refuse_streaming("write to it with CREATE FLOW", "streamWriter")
            raise Refusal(f"it can't be written to: {self._cls.__name__} has no writer()")
        self.write = Write.plan(self._instance(), schema, request.get("overwrite", False))
        return {}, b""

    def on_task(self, request: Message, _: bytes) -> Answer:
        assert self.write is not None
        return self.write.task(request, self._connection)

    def on_save(self, request: Message, _: bytes) -> Answer:
        if planned := self.write or self.planner:
            return planned.save()
        if isinstance(self._scan, StreamScan):
            return self._scan.save()
        try:
            return {}, spark.dumps(self._source)
        except Exception as error:
            self._notes.add(spark.why_unpicklable("the DataSource", self._source, error, "read"))
            return {}, _REPEAT_SCHEMA

    def on_notes(self, request: Message, _: bytes) -> Answer:
        """What works here, and would fail on Spark's own Python path."""
        return {"notes": sorted(self._notes)}, b""

    def _sender(self, scan: Scan) -> Reading:
        if self._reading is None:
            self._reading = Reading(scan, self._connection, self._notes)
        return self._reading

    def _instance(self) -> DataSource:
        if self._source is None and self._saved and self._saved != _REPEAT_SCHEMA:
            with calling("__setstate__"):
                self._source = pickle.loads(self._saved)
        if self._source is None:
            options = spark.make_options(self._request.get("options") or {})
            with calling("__init__"):
                self._source = self._cls(options=options)
            if self._saved:
                self._discover(self._source)
        return self._source

    def _discover(self, source: DataSource) -> Any:
        with calling("schema"):
            try:
                return source.schema()
            except NotImplementedError:
                if self._has("schema") and not self._has(*_WRITERS):
                    raise
                return None

    def _has(self, *methods: str) -> bool:
        return any(getattr(self._cls, name, None) is not getattr(DataSource, name, None) for name in methods)

    def _refuse_streaming(self, remedy: str, *methods: str) -> None:
        if found := [f"{method}()" for method in methods if self._has(method)]:
            raise Unsupported(f"{self._cls.__name__} has only {' and '.join(found)}, for streaming: {remedy}")
