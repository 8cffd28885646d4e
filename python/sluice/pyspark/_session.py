"""PySpark's own session, over a channel that is a call within this process."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from typing import Any

import pyspark
from pyspark.sql.connect import proto
from pyspark.sql.connect import session as connect
from pyspark.sql.connect.client import ChannelBuilder
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.plan import CachedRelation
from pyspark.sql.connect.streaming.readwriter import DataStreamWriter
from pyspark.util import is_remote_only

from sluice.pyspark._classic import ROUNDING_HALF_UP, TABLES, adapt_client, verified
from sluice.pyspark._errors import refusal
from sluice.pyspark._plan.frame import Frame
from sluice.pyspark._server.planner import GIVEN_A_TABLE
from sluice.pyspark._server.service import Service


class _Channel(ChannelBuilder):
    """Messages are passed as they are, so they have no limit on size or depth."""

    def __init__(self, service: Service) -> None:
        super().__init__()
        self._service = service

    @property
    def host(self) -> str:
        return "sluice"

    def toChannel(self) -> Any:
        return self

    def close(self) -> None:
        self._service.close()

    def unary_unary(self, path: str, **_: Any) -> Callable[..., Any]:
        name = path.rpartition("/")[2]

        def call(request: Any, **_: Any) -> Any:
            if name in ("ReleaseSession", "Interrupt"):  # Ctrl-C has already cancelled the statement
                return getattr(proto, f"{name}Response")(session_id=request.session_id)
            if name not in ("Config", "AnalyzePlan", "ExecutePlan"):
                raise refusal(f"Spark Connect's {name}")
            answer = self._service.call(name, request)
            for message in answer if isinstance(answer, list) else [answer]:
                message.session_id = request.session_id
            return answer

        return call

    unary_stream = stream_unary = unary_unary


class SparkSession(connect.SparkSession):
    """A Spark session whose queries run on a private sluice engine. Get one from `SparkSession.builder`."""

    __module__ = "sluice.pyspark"

    class Builder(connect.SparkSession.Builder):
        def remote(self, location: str = "") -> Any:
            return self.master(location)

        def enableHiveSupport(self) -> Any:
            raise refusal("Hive")

        def create(self) -> SparkSession:
            master = self._options.get("spark.remote") or self._options.get("spark.master") or "local"
            if not master.startswith("local"):
                raise refusal(f"a cluster: {master}")
            session = SparkSession()
            try:
                self._apply_options(session)
            except BaseException:
                session.stop()
                raise
            connect.SparkSession._set_default_and_active_session(session)
            return session

    def __init__(self) -> None:
        os.environ["SPARK_CONNECT_MODE_ENABLED"] = "1"  # so that the full pyspark looks for no JVM either
        if is_remote_only():  # pyspark.testing would exit for want of a folder that it never uses
            os.environ.setdefault("SPARK_HOME", pyspark.__path__[0])
        self._service = Service()
        channel: Any = _Channel(self._service)
        super().__init__(channel)
        self._client.disable_reattachable_execute()

    @functools.wraps(connect.SparkSession.createDataFrame)
    def createDataFrame(
        self, data: Any, schema: Any = None, samplingRatio: Any = None, verifySchema: Any = None
    ) -> Any:
        if isinstance(schema, str):
            schema = self._parse_ddl(schema)
        if verifySchema in (None, True):
            data, verifySchema = verified(data, schema), None
        before, kind = ROUNDING_HALF_UP.set(True), GIVEN_A_TABLE.set(isinstance(data, TABLES))
        try:
            return super().createDataFrame(data, schema, samplingRatio, verifySchema)
        except OverflowError as error:
            raise refusal(
                f"a number that doesn't fit its type, which Spark would make null: {error}"
            ) from None
        finally:
            ROUNDING_HALF_UP.reset(before)
            GIVEN_A_TABLE.reset(kind)

    def __getattr__(self, name: str) -> Any:
        if name == "sparkContext":
            raise refusal("sparkContext, RDDs or ML")
        return super().__getattr__(name)


adapt_client(SparkSession)

_pickling_foreach_batch = DataStreamWriter.foreachBatch


def _foreach_batch(writer: DataStreamWriter, func: Callable[[Any, int], None]) -> DataStreamWriter:
    """Spark Connect would pickle the function, and the script would never see what the copy changed."""
    session = writer._session
    if not isinstance(session, SparkSession):
        return _pickling_foreach_batch(writer, func)

    def run(batch: Frame, number: int) -> None:
        SparkSession._active_session.session = session
        func(DataFrame(CachedRelation(session._service.relation(batch)), session), number)

    functions = session._service.streams.functions
    writer._write_proto.foreach_batch.python_function.command = str(len(functions)).encode()
    functions.append(run)
    return writer


DataStreamWriter.foreachBatch = _foreach_batch  # type: ignore[method-assign, assignment]


class _JsonLines:
    """What toJSON gives in place of an RDD of strings. Spark Connect would give rows."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame

    def collect(self) -> list[str]:
        return [row[0] for row in self._frame.collect()]

    def take(self, num: int) -> list[str]:
        return [row[0] for row in self._frame.take(num)]

    def first(self) -> str:
        return self.take(1)[0]

    def __getattr__(self, name: str) -> Any:
        raise refusal(f"RDDs, and so toJSON().{name}: use to_json")


_json_rows = DataFrame.toJSON


def _to_json(frame: DataFrame) -> Any:
    return _JsonLines(_json_rows(frame)) if isinstance(frame._session, SparkSession) else _json_rows(frame)


DataFrame.toJSON = _to_json  # type: ignore[method-assign, assignment]

_observe = DataFrame.observe


def _refuse_observe(frame: DataFrame, *args: Any) -> Any:
    """At once, or the Observation would go on to report no metrics."""
    if isinstance(frame._session, SparkSession):
        raise refusal("DataFrame.observe")
    return _observe(frame, *args)


DataFrame.observe = _refuse_observe  # type: ignore[method-assign, assignment]
