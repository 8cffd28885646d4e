"""Streaming queries without state, each driven by a thread."""

from __future__ import annotations

import json
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pyspark.sql.connect import proto

from sluice.pyspark._errors import failure, invalid, refusal
from sluice.pyspark._plan.frame import Frame, scan
from sluice.pyspark._server.flows import Flows, batch_limit
from sluice.pyspark._server.storage import FILE_FORMATS, lowered, table_name
from sluice.pyspark._sql.literals import interval_from_words
from sluice.pyspark._sql.tokens import parse_name

if TYPE_CHECKING:
    from sluice.pyspark._server.service import Service

pb: Any = proto
COMMANDS = ("write_stream_operation_start", "streaming_query_command", "streaming_query_manager_command")
_IDLE_SECONDS = 0.1
_RULE = "-" * 43


class Query:
    def __init__(self, service: Service, m: Any, function: Callable[[Frame, int], None] | None) -> None:
        self._service, planner = service, service.planner
        self._frame = planner.frame(m.input)
        trigger = m.WhichOneof("trigger") or "processing_time_interval"
        if not self._frame.streams:
            raise invalid(
                "WRITE_STREAM_NOT_ALLOWED", "writeStream can be called only on a streaming DataFrame."
            )
        if m.output_mode.lower() not in ("", "append", "update") or m.HasField("foreach_writer"):
            raise refusal("the output mode complete, or foreach: use foreachBatch")
        if trigger not in ("processing_time_interval", "available_now", "once"):
            raise refusal(f"the trigger {trigger}")
        self.id, self.run_id, self.name = str(uuid.uuid4()), str(uuid.uuid4()), m.query_name
        self._repeating = trigger == "processing_time_interval"
        self._seconds = interval_from_words(m.processing_time_interval or "0 seconds").constant / 1e6
        options = lowered(m.options) | ({"path": m.path} if m.path else {})
        folder = options.pop("checkpointlocation", None)
        if folder is None and (base := planner.settings.find("spark.sql.streaming.checkpointLocation")):
            folder = str(Path(base, self.name or self.id))
        if ":" in (folder or ""):
            raise refusal("a checkpointLocation that isn't a plain local path")
        source, reading, schema = planner.streams[self._frame.streams[0]]
        if source in planner.storage.sources:
            reading = batch_limit(planner.storage.sources[source], reading, schema, self._repeating) | reading
        place = Path(folder).absolute() if folder else planner.engine.scratch()
        self._flows = Flows(place, service.forwarded, list(planner.storage.sources.values()))
        try:
            self._flows.read_from(source, reading, schema)
            self._sink = function or self._open_sink(m, options)
        except BaseException:
            self._flows.close()
            raise
        self._schema = schema
        self.error: str | None = None
        self.progress: deque[str] = deque(maxlen=100)
        self._stopping = threading.Event()
        self._idle_rounds = 0
        self.thread = threading.Thread(target=self._run, name="sluice stream", daemon=True)
        self.thread.start()

    def _open_sink(self, m: Any, options: dict[str, str]) -> Callable[[Frame, int], None]:
        service, planner = self._service, self._service.planner
        sink, keys = (
            (m.format or planner.settings["spark.sql.sources.default"]).lower(),
            list(m.partitioning_column_names),
        )

        def console(batch: Frame, number: int) -> None:
            truncate = 20 * (options.get("truncate", "true").lower() == "true")
            print(
                f"{_RULE}\nBatch: "
                f"{number}\n{_RULE}\n{service.show(batch, int(options.get('numrows', 20)), truncate, 'grid')}"
            )

        if m.table_name or sink == "memory":
            if not m.table_name and not self.name:
                raise invalid("QUERY_NAME_NOT_SPECIFIED", "queryName must be specified for the memory sink.")
            name = table_name(parse_name(m.table_name)) if m.table_name else planner.engine.name()
            stored = "parquet" if sink == "memory" else sink

            def append(batch: Frame, number: int) -> None:
                planner.storage.save_table(name, batch, stored, options, keys, "append")

            append(planner.engine.empty(self._frame.schema), 0)
            if not m.table_name:
                planner.define_view(self.name, planner.storage.table(name), True)
        elif sink != "console":
            planner.storage.check_streaming(sink)
            if sink in FILE_FORMATS and "path" not in options:
                raise invalid("PATH_NOT_SPECIFIED", f"Writing {sink} needs a path.")
            self._flows.write_to(sink, options, self._frame.schema, keys)

        def deliver(batch: Frame, number: int) -> None:
            self._flows.deliver(number, planner.engine.rows(planner.storage.writable(batch, keys), "UTC"))

        chosen = append if m.table_name or sink == "memory" else console if sink == "console" else deliver

        def write(batch: Frame, number: int) -> None:
            with service.serving():
                chosen(batch, number)

        return write

    def _run(self) -> None:
        try:
            while True:
                began = time.monotonic()
                resumed = self._flows.waiting()
                if not self._batch():
                    self._idle_rounds += 1
                    began += _IDLE_SECONDS
                wait = began + self._seconds - time.monotonic()
                if not (self._repeating or resumed) or self._stopping.wait(wait):
                    return
        except Exception as error:
            self.error = f"The query terminated with an exception: {type(error).__name__}: {error}"
        finally:
            self._flows.close()

    def _batch(self) -> bool:
        number, count = self._flows.fetch()
        if not count:
            return False
        planner = self._service.planner
        with self._service.serving():
            planner.storage.view(
                "parquet", {"path": str(self._flows.batch)}, self._schema, self._frame.streams[0]
            )
            result, query = planner.engine.name(), self._frame.query()
            with planner.engine.prepared(query):
                planner.engine.store(result, query)
        try:
            self._sink(scan(result, self._frame.schema), number)
        finally:
            planner.engine.run(f"DROP TABLE {result}")
        self._flows.done()
        self.progress.append(self._report(number, count))
        return True

    def _report(self, number: int, count: int) -> str:
        now = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime())
        report = {
            "id": self.id,
            "runId": self.run_id,
            "name": self.name or None,
            "timestamp": now,
            "batchId": number,
        }
        unknown: dict[str, Any] = {
            "batchDuration": None,
            "durationMs": {},
            "stateOperators": [],
            "sources": [],
        }
        return json.dumps(
            {**report, **unknown, "numInputRows": count, "sink": {"description": "", "numOutputRows": -1}}
        )

    def stop(self) -> None:
        self._stopping.set()
        if threading.current_thread() is not self.thread:
            self.thread.join()

    def wait(self, seconds: float | None) -> bool:
        self.thread.join(seconds)
        if self.error:
            raise failure("STREAM_FAILED", self.error)
        return not self.thread.is_alive()

    def catch_up(self) -> None:
        seen = self._idle_rounds  # the round that is under way may have looked too early
        while self._idle_rounds < seen + 2 and not self.wait(0.01):
            pass

    def instance(self) -> dict[str, Any]:
        return {"id": {"id": self.id, "run_id": self.run_id}, "name": self.name or None}


class Streams:
    def __init__(self, service: Service) -> None:
        self._service = service
        self.queries: dict[str, Query] = {}
        self.functions: list[Callable[[Frame, int], None]] = []  # those given to foreachBatch

    def active(self) -> list[Query]:
        return [query for query in self.queries.values() if query.thread.is_alive()]

    def command(self, kind: str, m: Any) -> Any:
        """Runs without the session's lock, which a query's thread needs."""
        if kind == "streaming_query_command":
            return pb.ExecutePlanResponse(
                streaming_query_command_result=self._ask(self.queries[m.query_id.id], m)
            )
        if kind == "streaming_query_manager_command":
            return pb.ExecutePlanResponse(streaming_query_manager_command_result=self._manage(m))
        if m.query_name and any(query.name == m.query_name for query in self.active()):
            raise failure("ILLEGAL_ARGUMENT", f"A query named {m.query_name} is already active.")
        function = (
            self.functions[int(m.foreach_batch.python_function.command)]
            if m.HasField("foreach_batch")
            else None
        )
        with self._service.serving():
            query = Query(self._service, m, function)
        self.queries[query.id] = query
        started = {"query_id": query.instance()["id"], "name": query.name}
        return pb.ExecutePlanResponse(write_stream_operation_start_result=started)

    def _ask(self, query: Query, m: Any) -> dict[str, Any]:
        match kind := m.WhichOneof("command"):
            case "status":
                active = query.thread.is_alive()
                return {"status": {"is_active": active, "status_message": "Active" if active else "Stopped"}}
            case "last_progress" | "recent_progress":
                reports = list(query.progress)[-1 if kind == "last_progress" else 0 :]
                return {"recent_progress": {"recent_progress_json": reports}}
            case "exception":
                return {
                    "exception": {
                        "exception_message": query.error and f"StreamingQueryException: {query.error}"
                    }
                }
            case "await_termination":
                return {
                    "await_termination": {
                        "terminated": query.wait(m.await_termination.timeout_ms / 1000 or None)
                    }
                }
            case "stop":
                query.stop()
            case "process_all_available":
                query.catch_up()
            case _:
                raise refusal(f"a streaming query's {kind}")
        return {}

    def _manage(self, m: Any) -> dict[str, Any]:
        match kind := m.WhichOneof("command"):
            case "active":
                return {"active": {"active_queries": [query.instance() for query in self.active()]}}
            case "await_any_termination":
                end = time.monotonic() + (m.await_any_termination.timeout_ms / 1000 or float("inf"))
                while (
                    not (ended := any(query.wait(0) for query in self.queries.values()))
                    and time.monotonic() < end
                ):
                    time.sleep(_IDLE_SECONDS)
                return {"await_any_termination": {"terminated": ended}}
        raise refusal(f"spark.streams' {kind}")
