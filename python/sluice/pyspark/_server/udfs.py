"""Python functions, which run in the engine's workers as a source over a file of their arguments."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from dataclasses import replace

import pyarrow as pa
from pyspark.sql import types as t

from sluice._udf import BY_FRAME, BY_GROUP, BY_ROW, SOURCE, Job, PythonFunction
from sluice.pyspark import _tree as tree
from sluice.pyspark import _types as types
from sluice.pyspark._errors import refusal
from sluice.pyspark._plan.frame import Frame, fresh, scan
from sluice.pyspark._server.engine import Engine, Step
from sluice.pyspark._server.storage import Storage
from sluice.pyspark._values import ZONE, Value, is_constant

_BATCH_ROWS = 10_000


class Udfs:
    def __init__(self, engine: Engine, storage: Storage) -> None:
        self._engine = engine
        self._storage = storage
        self._registered = False

    def _results(self, job: Job, query: str, name: str, schema: t.StructType) -> None:
        """Stores what a function gives for a query's rows, in their order."""
        session, folder = self._engine.session, self._engine.scratch()
        if not self._registered:
            session.dataSource.register(PythonFunction)
            self._registered = True
        folder.mkdir()
        try:
            job.save(folder, pa.RecordBatchReader.from_stream(session.sql(query)), _BATCH_ROWS)
            view = self._storage.view(SOURCE, {"folder": str(folder)}, types.all_nullable(schema))
            session.sql(f"CREATE TEMPORARY TABLE {name} AS FROM {view}")
            session.sql(f"DROP VIEW {view}")
        finally:
            shutil.rmtree(folder)

    def _job(self, udf: tree.Udf, inputs: t.StructType, groups: int = 0) -> Job:
        for kind in (inputs, udf.type):
            if types.holds(kind, (*types.INTERVALS, t.VariantType)) or types.holds(udf.type, t.NullType):
                raise refusal(
                    f"a Python function of intervals or variants, or one that gives VOID: {udf.name}"
                )
        types.engine_type(udf.type)
        return Job(udf.pickle, udf.kind, udf.keywords, inputs, udf.type, ZONE.get(), groups)

    def step(self, udf: tree.Udf, args: list[Value], result: str) -> Callable[[str], str]:
        if udf.kind not in (*BY_ROW, *BY_GROUP):
            raise refusal(f"this kind of Python function: {udf.name}")
        job = self._job(udf, t.StructType([t.StructField(f"_{i}", arg.type) for i, arg in enumerate(args)]))
        listed = ", ".join(f"{arg} AS {fresh()}" for arg in args) or "NULL"

        def add(source: str) -> str:
            def create(name: str, needed: set[str]) -> None:
                session, rows, results = self._engine.session, self._engine.name(), self._engine.name()
                kept = f"COLUMNS(lambda name: list_contains({sorted(needed | {spare})}, name))"
                query = f"SELECT {kept} FROM (SELECT *, 0 AS {spare} FROM {source})"
                if result not in needed:
                    self._engine.store(name, query)
                    return
                self._engine.store(rows, query)
                try:
                    self._results(
                        job,
                        f"SELECT {listed} FROM {rows}",
                        results,
                        t.StructType([t.StructField(result, udf.type)]),
                    )
                    session.sql(f"CREATE TEMPORARY TABLE {name} AS FROM {rows} POSITIONAL JOIN {results}")
                finally:
                    session.sql(f"DROP TABLE {rows}")
                    session.sql(f"DROP TABLE IF EXISTS {results}")

            spare = fresh()
            return self._engine.step(Step(source, create, uses=listed))

        return add

    def over_frames(self, udf: tree.Udf, frame: Frame, keys: list[Value]) -> Frame:
        """mapInPandas, mapInArrow and applyInPandas."""
        if udf.kind not in BY_FRAME or not isinstance(udf.type, t.StructType):
            raise refusal(f"this kind of Python function: {udf.name}")
        schema = udf.type
        inputs = t.StructType(
            [t.StructField(f"_{i}", key.type) for i, key in enumerate(keys)] + frame.schema.fields
        )
        job = self._job(udf, inputs, len(keys))
        items: list[Value | str] = [*keys, *(column.value for column in frame.columns)]
        if BY_FRAME[udf.kind]:
            frame.stateless("applyInPandas")
            order = [f"{key} NULLS FIRST" for key in keys if not is_constant(key.sql)]
            items.append(f"dense_rank() OVER ({'ORDER BY ' * bool(order)}{', '.join(order)})")
            frame = replace(frame, order=order + frame.order)
        query = frame.select((item, fresh()) for item in items)
        name = self._engine.step(Step(query, lambda name, _: self._results(job, query, name, schema)))
        return replace(scan(name, schema), streams=frame.streams)
