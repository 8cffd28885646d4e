"""Answers Spark Connect's calls."""

import contextlib
import pickle
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa
from pyspark.sql.connect import proto
from pyspark.sql.connect.plan import LogicalPlan
from pyspark.sql.connect.types import pyspark_types_to_proto_types
from pyspark.sql.types import BinaryType, DoubleType, FloatType, VariantType

from sluice import _layout
from sluice._connection import Error
from sluice.pyspark import _types as types
from sluice.pyspark._errors import from_engine, invalid, refusal
from sluice.pyspark._plan import messages, operators
from sluice.pyspark._plan.frame import Frame
from sluice.pyspark._server import catalog, settings, streams
from sluice.pyspark._server.planner import Planner
from sluice.pyspark._server.statements import Statement, listing
from sluice.pyspark._server.storage import lowered, table_name
from sluice.pyspark._spelling import to_text
from sluice.pyspark._sql.expressions import VARIABLE
from sluice.pyspark._sql.queries import Parser
from sluice.pyspark._sql.tokens import parse_name, parse_type
from sluice.pyspark._values import ZONE, Value

VERSION = "4.3.0"
_MODES = {0: "error", 1: "append", 2: "overwrite", 3: "error", 4: "ignore"}
_SPELLED_BY_SQL = (*types.INTERVALS, VariantType, FloatType, DoubleType)
pb: Any = proto


class Service:
    def __init__(self) -> None:
        self.planner = Planner()
        self.forwarded: dict[str, str] = {}
        self.streams = streams.Streams(self)
        self._levels: dict[int, Any] = {}
        self._forward(settings.ZONE)

    @contextlib.contextmanager
    def serving(self) -> Iterator[None]:
        with self.planner.engine.lock:
            ZONE.set(self.planner.settings.zone)
            try:
                yield
            except Error as error:
                raise from_engine(error) from None

    def call(self, name: str, request: Any) -> Any:
        if (
            name == "ExecutePlan"
            and (kind := request.plan.command.WhichOneof("command_type")) in streams.COMMANDS
        ):
            return [self.streams.command(kind, getattr(request.plan.command, kind))]
        with self.serving():
            return getattr(self, name)(request)

    def close(self) -> None:
        for query in self.streams.active():
            query.stop()
        self.planner.engine.close()

    def _forward(self, key: str) -> None:
        known = self.planner.settings
        value = known.zone if key == settings.ZONE else known.find(key)
        if value is not None and (
            key == settings.ZONE or key in settings.FORWARDED or key.startswith("sluice.")
        ):
            self.planner.engine.run(f"SET `{key.replace('`', '')}` = $value", {"value": value})
            self.forwarded[key] = value

    def _set(self, key: str, value: str) -> None:
        self.planner.settings.check(key, value)
        self.planner.settings.given[key] = value
        self._forward(key)

    def Config(self, request: Any) -> Any:
        known, kind = self.planner.settings, request.operation.WhichOneof("op_type")
        m = getattr(request.operation, kind)
        pairs: list[tuple[str, str | None]] = []
        if kind == "set":
            for pair in m.pairs:
                self._set(pair.key, pair.value)
        elif kind == "unset":
            for key in m.keys:
                known.given.pop(key, None)
                self._forward(key)
        elif kind == "get_with_default":
            pairs = [
                (pair.key, known.given.get(pair.key, messages.optional(pair, "value"))) for pair in m.pairs
            ]
        elif kind == "get_all":
            pairs = list(known.given.items())
        elif kind in ("get", "get_option"):
            pairs = [(key, known[key] if kind == "get" else known.find(key)) for key in m.keys]
        else:
            raise refusal("conf.isModifiable")
        return pb.ConfigResponse(pairs=[pb.KeyValue(key=key, value=value) for key, value in pairs])

    def AnalyzePlan(self, request: Any) -> Any:
        kind = request.WhichOneof("analyze")
        m = getattr(request, kind)
        return pb.AnalyzePlanResponse(**{kind: self._analyze(kind, m)})

    def _analyze(self, kind: str, m: Any) -> dict[str, Any]:
        match kind:
            case "spark_version":
                return {"version": VERSION}
            case "ddl_parse":
                return {"parsed": pyspark_types_to_proto_types(parse_type(m.ddl_string))}
            case "persist":
                self.planner.cache(m.relation)
                self._levels[m.relation.common.plan_id] = m.storage_level
                return {}
            case "unpersist":
                self.planner.uncache(m.relation.common.plan_id)
                return {}
            case "get_storage_level":
                plan = m.relation.common.plan_id
                return {
                    "storage_level": self._levels[plan] if plan in self.planner.cached else {"replication": 1}
                }
            case "schema":
                return {"schema": pyspark_types_to_proto_types(self.planner.frame(m.plan.root).schema)}
            case "tree_string":
                schema = self.planner.frame(m.plan.root).schema
                return {"tree_string": schema.treeString(m.level) if m.level else schema.treeString()}
            case "is_streaming":
                return {"is_streaming": bool(self.planner.frame(m.plan.root).streams)}
            case "explain":
                query = self._batch(m.plan.root).query()
                return {
                    "explain_string": _layout.plain(self.planner.engine.run(f"EXPLAIN {query}").toArrow())
                }
        raise refusal(f"a DataFrame's {kind}")

    def _batch(self, relation: Any) -> Frame:
        frame = self.planner.frame(relation)
        if frame.streams:
            raise invalid(
                "STREAMING_SOURCE_IN_BATCH",
                "Queries with streaming sources must be executed with writeStream.start().",
            )
        return frame

    def ExecutePlan(self, request: Any) -> list[Any]:
        if request.plan.HasField("command"):
            return [self._command(request.plan.command)]
        relation, schema = request.plan.root, None
        kind = relation.WhichOneof("rel_type")
        m = getattr(relation, kind)
        if kind == "catalog":
            table = catalog.answer(self.planner, m)
        elif kind in ("show_string", "html_string"):
            shown = self.show(
                self._batch(m.input),
                m.num_rows,
                m.truncate,
                "web" if kind == "html_string" else "vertical" if m.vertical else "grid",
            )
            table = pa.table({kind: [shown]})
        else:
            frame = self._batch(relation)
            table, schema = (
                self.planner.engine.rows(frame, ZONE.get()),
                pyspark_types_to_proto_types(frame.schema),
            )
        empty = pa.RecordBatch.from_arrays([pa.nulls(0, f.type) for f in table.schema], schema=table.schema)
        return [pb.ExecutePlanResponse(schema=schema), *map(_response, table.to_batches() or [empty])]

    def show(self, frame: Frame, rows: int, truncate: int, layout: str) -> str:
        rows = max(rows, 0)
        columns = [replace(c, value=_spelled(c.value)) for c in frame.columns]
        table = self.planner.engine.rows(operators.limit(frame.showing(columns), rows + 1), ZONE.get())
        if not columns:
            return "++\n||\n++\n" + "||\n" * min(rows, table.num_rows) + "++\n"
        return {"grid": _layout.grid, "vertical": _layout.vertical, "web": _layout.web}[layout](
            table, rows, truncate, half="?"
        )

    def _command(self, command: Any) -> Any:
        kind = command.WhichOneof("command_type")
        m = getattr(command, kind)
        match kind:
            case "sql_command":
                return pb.ExecutePlanResponse(
                    sql_command_result={"relation": self.relation(self._sql(m.input))}
                )
            case "create_dataframe_view":
                name = "global_temp." * m.is_global + parse_name(m.name)[-1]
                self.planner.define_view(name, self.planner.frame(m.input), m.replace)
            case "checkpoint_command" if m.local:
                _, stored = self.planner.stored(self.planner.frame(m.relation), recomputed=False)
                relation = self.relation(stored).cached_remote_relation
                return pb.ExecutePlanResponse(checkpoint_command_result={"relation": relation})
            case "remove_cached_remote_relation_command":  # frames that were made from it may live on
                pass
            case "register_function":
                self.planner.functions[m.function_name.lower()] = messages.udf(m)
            case "register_data_source":
                source = pickle.loads(m.python_data_source.command)
                self.planner.engine.session.dataSource.register(source)
                self.planner.storage.sources[m.name.lower()] = source
            case "write_operation":
                self._write(m)
            case _:
                raise refusal(f"the command {kind}")
        return pb.ExecutePlanResponse()

    def relation(self, frame: Frame) -> Any:
        """Returns a message that stands for a frame."""
        plan = LogicalPlan._fresh_plan_id()
        self.planner.keep(plan, frame)
        return pb.Relation(cached_remote_relation={"relation_id": str(plan)})

    def _sql(self, relation: Any) -> Frame:
        given = {}
        if relation.HasField("with_relations"):
            given = {
                r.subquery_alias.alias: self.planner.frame(r) for r in relation.with_relations.references
            }
            relation = relation.with_relations.root
        known = self.planner.settings
        text = VARIABLE.sub(
            lambda found: found[0] if found[1] else known.find(found[2]) or "", relation.sql.query
        )
        named = {name: messages.expression(arg) for name, arg in relation.sql.named_arguments.items()}
        parser = Parser(text, named, messages.expressions(relation.sql.pos_arguments))
        if setting := re.fullmatch(r"\s*SET\s+([\w.]+)\s*=(.*?);?\s*", text, re.I | re.S):
            self._set(setting[1], value := setting[2].strip())
            return listing(self.planner, "key STRING NOT NULL, value STRING NOT NULL", [(setting[1], value)])
        return Statement(
            self.planner, parser, lambda parts: given.get(parts[0]) or self.planner.table(parts)
        ).run()

    def _write(self, m: Any) -> None:
        if m.sort_column_names or m.HasField("bucket_by") or m.clustering_columns:
            raise refusal("bucketBy, sortBy or clusterBy")
        frame, storage, mode = self.planner.frame(m.input), self.planner.storage, _MODES[m.mode]
        source = (m.source or self.planner.settings["spark.sql.sources.default"]).lower()
        options = lowered(m.options) | ({"path": m.path} if m.path else {})
        if source == "parquet":
            options.setdefault("compression", self.planner.settings["spark.sql.parquet.compression.codec"])
        if not m.HasField("table"):
            replaces = options.get("partitionoverwritemode", self.planner.settings[settings.OVERWRITE])
            keys = list(m.partitioning_columns)
            storage.save(frame, source, options, keys, mode, bool(keys) and replaces.lower() == "dynamic")
        elif m.table.save_method == m.table.TABLE_SAVE_METHOD_INSERT_INTO:
            storage.insert(table_name(parse_name(m.table.table_name)), frame, mode == "overwrite")
        else:
            name = table_name(parse_name(m.table.table_name))
            storage.save_table(name, frame, source, options, list(m.partitioning_columns), mode)


def _spelled(value: Value) -> Value:
    if value.type == types.VARIANT:
        return replace(value, type=types.STRING)
    if not types.holds(value.type, _SPELLED_BY_SQL) or types.holds(value.type, BinaryType):
        return value
    return Value(to_text(value.sql, value.type, "NULL"), types.STRING)


def _response(batch: pa.RecordBatch) -> Any:
    data = batch.schema.serialize().to_pybytes() + batch.serialize().to_pybytes()
    return pb.ExecutePlanResponse(arrow_batch={"row_count": batch.num_rows, "data": data})
