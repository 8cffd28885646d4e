"""The frame of each of Spark Connect's relations."""

import copy
import json
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

import pyarrow as pa
from pyspark.sql import types as t
from pyspark.sql.pandas.types import from_arrow_schema

from sluice.pyspark import _tree as tree
from sluice.pyspark import _types as types
from sluice.pyspark._errors import invalid, refusal
from sluice.pyspark._plan import messages, names, operators, projection, reshaping, special, statistics
from sluice.pyspark._plan.frame import Frame, fresh, scan
from sluice.pyspark._plan.queries import Queries, numbers
from sluice.pyspark._plan.scope import Context, Scope
from sluice.pyspark._server.engine import Engine, Step
from sluice.pyspark._server.settings import Settings
from sluice.pyspark._server.storage import Storage, table_name
from sluice.pyspark._server.udfs import Udfs
from sluice.pyspark._sql.tokens import parse_name, parse_type
from sluice.pyspark._values import Value, literal

_JOINS = {1: "INNER", 2: "FULL", 3: "LEFT", 4: "RIGHT", 5: "ANTI", 6: "SEMI", 7: "INNER"}
_SET_OPERATIONS = {1: "INTERSECT", 2: "UNION", 3: "EXCEPT"}
_MOST_PIVOT_VALUES = 10_000
_REMEMBERED = 2_000  # frames, beside those of the leaves, so that a chain is translated once

# Classic Spark hands the rows of pandas or Arrow to its optimizer, and makes an RDD of a list.
GIVEN_A_TABLE: ContextVar[bool] = ContextVar("GIVEN_A_TABLE", default=False)
Change = Callable[[Context, Frame, Any], Frame]


def _deduplicate(context: Context, frame: Frame, m: Any) -> Frame:
    if m.all_columns_as_keys:
        return operators.distinct(frame)
    for name in m.column_names:
        if name.lower() not in (column.name.lower() for column in frame.columns):
            raise names.unresolved(frame, tree.Name([name]))
    wanted = {name.lower() for name in m.column_names}
    return operators.distinct(frame, [column for column in frame.columns if column.name.lower() in wanted])


def _sample(context: Context, frame: Frame, m: Any) -> Frame:
    if m.with_replacement:
        raise refusal("sampling with replacement")
    if not 0 <= m.lower_bound <= m.upper_bound <= 1 + 1e-6:
        raise invalid("INVALID_PARAMETER_VALUE", "A sampling fraction must be from 0 to 1.")
    scope = Scope(context, frame)
    drawn = special.uniform(scope, messages.optional(m, "seed"))
    return scope.finish().where(f"{drawn} >= {m.lower_bound} AND {drawn} < {m.upper_bound}")


def _repartition(context: Context, frame: Frame, m: Any) -> Frame:
    keys = [
        key.child if isinstance(key, tree.Order) else key
        for key in messages.expressions(getattr(m, "partition_exprs", []))
    ]
    Scope(context, frame).values(keys)
    return replace(frame, partitions=1 if m.num_partitions == 1 else 2, file="")


def _sort(context: Context, frame: Frame, m: Any) -> Frame:
    return operators.sort(context, frame, [messages.order(order) for order in m.order])


def _watermark(context: Context, frame: Frame, m: Any) -> Frame:
    """Only a step that has state would drop late rows."""
    Scope(context, frame).lookup(tree.Name(parse_name(m.event_time)))
    return frame


def _tail(context: Context, frame: Frame, m: Any) -> Frame:
    place, count = fresh(), fresh()
    numbered = (
        f"(SELECT *, row_number() OVER ({frame.order_by}) AS {place}, count(*) "
        f"OVER () AS {count} FROM {frame.source})"
    )
    return replace(frame.over(numbered).where(f"{place} > {count} - {m.limit}"), order=[place])


_CHANGES: dict[str, Change] = {
    "project": lambda context, frame, m: projection.project(
        context, frame, messages.expressions(m.expressions)
    ),
    "filter": lambda context, frame, m: operators.keep_where(
        context, frame, messages.expression(m.condition)
    ),
    "limit": lambda context, frame, m: operators.limit(frame, m.limit),
    "offset": lambda context, frame, m: operators.limit(frame, None, m.offset),
    "subquery_alias": lambda context, frame, m: frame.qualified(m.alias),
    "to_df": lambda context, frame, m: operators.rename(frame, list(m.column_names)),
    "hint": lambda context, frame, m: frame,
    "with_watermark": _watermark,
    "sort": _sort,
    "tail": _tail,
    "deduplicate": _deduplicate,
    "sample": _sample,
    "repartition": _repartition,
    "repartition_by_expression": _repartition,
    "with_columns": reshaping.with_columns,
    "with_columns_renamed": reshaping.with_columns_renamed,
    "drop": reshaping.drop,
    "fill_na": reshaping.fill_na,
    "drop_na": reshaping.drop_na,
    "replace": reshaping.replace_values,
    "to_schema": reshaping.to_schema,
    "unpivot": reshaping.unpivot,
    "aggregate": reshaping.aggregate,
    "describe": statistics.describe,
    "summary": statistics.summary,
    "corr": statistics.correlation,
    "cov": statistics.covariance,
    "approx_quantile": statistics.quantiles,
    "crosstab": statistics.crosstab,
}


def parse_schema(text: str) -> t.StructType:
    kind = t._parse_datatype_json_value(json.loads(text)) if text.startswith(("{", '"')) else parse_type(text)
    return kind if isinstance(kind, t.StructType) else t.StructType([t.StructField("value", kind)])


class Planner:
    def __init__(self) -> None:
        self.settings = Settings()
        self.engine = Engine()
        self.storage = Storage(self.engine)
        self.functions: dict[str, tree.Udf] = {}
        self.views: dict[str, tuple[str, Callable[[], Frame]]] = {}
        self.streams: dict[str, tuple[str, dict[str, str], t.StructType]] = {}  # by the view of their batch
        self.cached: dict[int, str] = {}
        self._udfs = Udfs(self.engine, self.storage)
        self._context = Context(self, self._subquery)
        self._references: dict[int, Any] = {}  # the relations that the plan in hand has as subqueries
        self._kept: dict[int, Frame] = {}
        self._recent: dict[int, Frame] = {}

    def python_step(self, udf: tree.Udf, args: list[Value], name: str) -> Callable[[str], str]:
        return self._udfs.step(udf, args, name)

    def check(self, query: str) -> str:
        return f"/*{self.engine.step(Step(query, lambda name, _: self.engine.store(name, query)))}*/"

    def table(self, parts: list[str]) -> Frame:
        if view := self.views.get(".".join(parts).lower()):
            return replace(view[1](), origins={}, plan=None, dropped=[], keys=[])
        return self.storage.table(table_name(parts))

    def _subquery(self, query: tree.Query | int, outer: Scope) -> Frame:
        if not isinstance(query, int):
            return Queries(self, self.table, outer).frame(query)
        inner = copy.copy(self)  # whose frames mean nothing outside this scope
        inner._context, inner._recent = Context(self, inner._subquery, outer), {}
        return inner.frame(self._references[query])

    def define_view(self, name: str, frame: Frame | Callable[[], Frame], replacing: bool) -> None:
        if name.lower() in self.views and not replacing:
            raise invalid("TEMP_TABLE_OR_VIEW_ALREADY_EXISTS", f"The temporary view `{name}` already exists.")
        self.views[name.lower()] = name, frame if callable(frame) else lambda: frame

    def keep(self, plan: int, frame: Frame) -> Frame:
        """Fixes the frame of a plan, for as long as the session lasts."""
        self._kept[plan] = self._identified(plan, frame)
        return self._kept[plan]

    def cache(self, relation: Any) -> None:
        if (plan := relation.common.plan_id) not in self.cached:
            self.cached[plan], stored = self.stored(self.frame(relation), recomputed=True)
            self.keep(plan, stored)
            self._recent.clear()

    def stored(self, frame: Frame, recomputed: bool) -> tuple[str, Frame]:
        """Returns a step that keeps a frame's rows, and their frame. They may be recomputed after a write."""
        frame.stateless("cache")
        query = frame.query()
        step = Step(query, lambda name, _: self.engine.store(name, query), lasting=True)
        stored = scan(name := self.engine.step(step), frame.schema)
        if not recomputed:
            with self.engine.prepared(name):
                step.reads = ""
        columns = [
            replace(old, value=new.value) for old, new in zip(frame.columns, stored.columns, strict=True)
        ]
        return name, replace(stored, columns=columns, origins=frame.origins, partitions=frame.partitions)

    def uncache(self, plan: int) -> None:
        if name := self.cached.pop(plan, None):
            self.engine.steps[name].made = self.engine.steps[name].lasting = False
            self.engine.session.sql(f"DROP TABLE IF EXISTS {name}")

    def _identified(self, plan: int, frame: Frame) -> Frame:
        return replace(frame, plan=plan, origins={**frame.origins, plan: [frame.columns]})

    def knows(self, plan: int) -> bool:
        return plan in self._kept or plan in self._recent

    def _known(self, relation: Any) -> Frame | None:
        plan = messages.optional(relation.common, "plan_id")
        return self._kept.get(plan) or self._recent.get(plan)

    def frame(self, relation: Any) -> Frame:
        chain = []  # not by recursion, for a script may add columns by the hundred
        while not (frame := self._known(relation)):
            kind = relation.WhichOneof("rel_type")
            m = getattr(relation, kind)
            if "input" not in m.DESCRIPTOR.fields_by_name or not m.HasField("input"):
                frame = self._start(relation.common.plan_id, kind, m)
                break
            chain.append((relation.common.plan_id, kind, m))
            relation = m.input
        if self._context.outer is not None:  # the query around it may read the same frame
            frame = frame.sealed(in_order=True)
        for plan, kind, m in reversed(chain):
            self._recent[plan] = frame = self._identified(plan, self._change(kind, frame, m))
            if len(self._recent) > _REMEMBERED:
                del self._recent[next(iter(self._recent))]
        return frame

    def _change(self, kind: str, frame: Frame, m: Any) -> Frame:
        if kind in _CHANGES:
            return projection.checked(self._context, _CHANGES[kind](self._context, frame, m))
        if kind in ("map_partitions", "group_map"):
            scope = Scope(self._context, frame)
            keys = scope.values(messages.expressions(getattr(m, "grouping_expressions", [])))
            return self._udfs.over_frames(messages.udf(m.func), scope.finish(), keys)
        raise refusal(f"the DataFrame step {kind}")

    def _start(self, plan: int, kind: str, m: Any) -> Frame:
        match kind:
            case "join":
                on = messages.expression(m.join_condition) if m.HasField("join_condition") else None
                left, right = self.frame(m.left), self.frame(m.right)
                frame = operators.join(
                    self._context, left, right, _JOINS[m.join_type], on, list(m.using_columns)
                )
            case "lateral_join":
                on = messages.expression(m.join_condition) if m.HasField("join_condition") else None
                left = self.frame(m.left).sealed()
                self._references[m.right.common.plan_id] = m.right
                right = self._subquery(m.right.common.plan_id, Scope(self._context, left))
                frame = operators.join(self._context, left, right, _JOINS[m.join_type], on, [], lateral=True)
            case "set_op":
                left, right = self.frame(m.left_input), self.frame(m.right_input)
                if m.by_name:
                    left, right = reshaping.by_name(left, right, m.allow_missing_columns)
                frame = operators.combine(_SET_OPERATIONS[m.set_op_type], left, right, m.is_all)
            case "with_relations":
                self._references |= {reference.common.plan_id: reference for reference in m.references}
                frame = self.frame(m.root)
            case "cached_remote_relation":
                frame = self._kept[int(m.relation_id)]
            case "range":
                return self.keep(
                    plan, replace(numbers(m.start, m.end, m.step), partitions=min(m.num_partitions, 2))
                )
            case "local_relation":
                return self.keep(plan, self._local(m))
            case "read":
                return self.keep(plan, self._read(m))
            case _:
                raise refusal(f"the DataFrame step {kind}")
        self._recent[plan] = self._identified(plan, frame)
        return self._recent[plan]

    def _local(self, m: Any) -> Frame:
        table = pa.ipc.open_stream(m.data).read_all() if m.data else None
        schema = parse_schema(m.schema) if m.schema or table is None else from_arrow_schema(table.schema)
        frame = self.engine.empty(schema) if table is None else self.engine.local(table, schema)
        return replace(frame, in_memory=True, inline=GIVEN_A_TABLE.get())

    def _read(self, m: Any) -> Frame:
        if m.HasField("named_table"):
            if m.is_streaming or m.named_table.options:
                raise refusal("readStream.table, or options for a table")
            parts = parse_name(m.named_table.unparsed_identifier)
            return self.table(parts).qualified(parts[-1])
        given = m.data_source
        source = (given.format or self.settings["spark.sql.sources.default"]).lower()
        options = self.storage.options(source, given.options, list(given.paths))
        if m.is_streaming:
            self.storage.check_streaming(source)
        frame = self.storage.read(source, options, parse_schema(given.schema) if given.schema else None)
        if not m.is_streaming:
            return frame
        self.streams[view := self.engine.name()] = source, options, frame.schema
        return replace(self.engine.read(view, frame.schema), streams=(view,))

    def distinct_values(self, frame: Frame) -> list[Value]:
        kind = frame.columns[0].value.type
        if kind not in (types.STRING, types.BOOLEAN, types.DATE, types.DOUBLE, *types.BITS):
            raise refusal(f"finding the values of a pivot on {types.spelled(kind)}: list them")
        ordered = operators.sort(self._context, operators.distinct(frame), [tree.Order(literal(1))])
        found = self.engine.rows(operators.limit(ordered, _MOST_PIVOT_VALUES + 1), "UTC").column(0)
        if len(found) > _MOST_PIVOT_VALUES:
            raise invalid("PIVOT_VALUES_EXCEEDED", f"The pivot has more than {_MOST_PIVOT_VALUES} values.")
        return [
            literal(value, kind)
            for value in (found.cast("int32") if kind == types.DATE else found).to_pylist()
        ]
