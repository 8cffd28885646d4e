"""Checks each DataFrame as it is made, as classic PySpark does. Spark Connect waits for an action."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql.connect import plan as plans
from pyspark.sql.connect import proto
from pyspark.sql.connect.column import Column
from pyspark.sql.connect.dataframe import DataFrame

_ACTIONS = ("catalog", "show_string", "html_string")
# A subquery can't be resolved until the query around it is known.
_outer_names: set[str] = set()


class _Translated(plans.LogicalPlan):
    """Stands for an input that the planner has, so that a long chain isn't written out at each step."""

    def __init__(self, plan_id: int) -> None:
        super().__init__(None)
        self._root_plan_id = plan_id

    def plan(self, session: Any) -> proto.Relation:
        return self._create_proto_relation()


def _analyze(frame: DataFrame) -> None:
    session: Any = frame._session
    planner, plan = session._service.planner, copy.copy(frame._plan)
    with session._service.serving():
        for name, given in vars(plan).items():
            is_input = isinstance(given, plans.LogicalPlan) and not isinstance(plan, plans.LateralJoin)
            if is_input and planner.knows(given._plan_id):
                setattr(plan, name, _Translated(given._plan_id))
        relation = plan.plan(session.client)
        if relation.WhichOneof("rel_type") in _ACTIONS:
            return
        try:
            planner.frame(relation)
        except AnalysisException as error:
            if not any(f"name `{name}` cannot" in str(error) for name in _outer_names):
                raise


def analyze_eagerly(is_ours: Callable[[DataFrame], bool]) -> None:
    create, outer = DataFrame.__init__, Column.outer

    def analyzed(frame: DataFrame, plan: Any, session: Any) -> None:
        create(frame, plan, session)
        if is_ours(frame):
            _analyze(frame)

    def remembered(column: Column) -> Any:
        _outer_names.add(getattr(column._expr, "_unparsed_identifier", "").replace("`", ""))
        return outer(column)

    remembered.__doc__ = outer.__doc__
    DataFrame.__init__ = analyzed  # type: ignore[method-assign, assignment]
    Column.outer = remembered  # type: ignore[method-assign, assignment]
