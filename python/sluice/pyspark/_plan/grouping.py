"""Expressions over groups."""

from dataclasses import replace
from functools import reduce

from pyspark.errors import AnalysisException

from sluice._udf import BY_GROUP
from sluice.pyspark import _tree as tree
from sluice.pyspark import _types as types
from sluice.pyspark._errors import invalid, refusal
from sluice.pyspark._functions.maps import part
from sluice.pyspark._plan import names, special, windows
from sluice.pyspark._plan.frame import Column, Frame, fresh
from sluice.pyspark._plan.scope import Context, Scope, role, walk
from sluice.pyspark._values import Value, as_group, is_constant, literal, sort_key

_GROUPING = ("grouping", "grouping_id")


def aggregates(node: tree.Node) -> bool:
    return any(
        inner.kind in BY_GROUP
        if isinstance(inner, tree.Udf)
        else role(inner) == "aggregate" or inner.name in _GROUPING
        for inner in walk(node)
        if isinstance(inner, tree.Call | tree.Udf)
    )


class GroupScope(Scope):
    def __init__(
        self,
        context: Context,
        frame: Frame,
        groups: list[tree.Node],
        sets: list[list[tree.Node]] | None = None,
    ) -> None:
        frame.stateless("an aggregation")
        super().__init__(context, replace(frame, file=""))
        self.order = []
        self.rows = Scope(context, frame)
        self.rows.variables = self.variables
        self.only = ""  # a pivot's condition on the rows
        self.having = ""
        self._results: dict[str, str] = {}
        self._groups: dict[str, str] = {}  # the SQL of each group, and its column in the rows
        self.keys = self.rows.values(groups)
        for key in self.keys:
            sort_key("", key.type)
            self._groups[key.sql] = (
                key.sql if key.sql.isidentifier() and not is_constant(key.sql) else self.rows.compute(key.sql)
            )
        self._named = {found[0].id for node in groups for found in self._columns_of(node)}
        self._sets = [[self._grouped_by(key) for key in self.rows.values(nodes)] for nodes in sets or []]
        if self._sets and set(self._groups.values()) - {sql for keys in self._sets for sql in keys}:
            raise refusal("a group that is in none of the grouping sets")

    def _columns_of(self, node: tree.Node) -> list[names.Found]:
        """Returns the whole columns that a group is. Another with the same values isn't grouped by."""
        match node:
            case tree.Alias():
                return self._columns_of(node.child)
            case tree.Star():
                return [(column, []) for column in self.rows.star(node)]
            case Value():
                return [(column, []) for column in self.frame.columns if column.value is node]
            case tree.Name() if (found := names.find(self.frame, node, False)) and not found[1]:
                return [found]
        return []

    def _is_key(self, name: tree.Name) -> bool:
        return all(found[0].id in self._named for found in self._columns_of(name))

    def _grouped_by(self, key: Value) -> str:
        if key.sql not in self._groups:
            raise invalid(
                "GROUPING_COLUMN_MISMATCH", f"{key.name} is in a grouping set, and isn't grouped by."
            )
        return self._groups[key.sql]

    def materialize(self) -> None:
        """The frame's columns lie beneath the groups."""

    def keep(self, sql: str) -> str:
        return self._results.setdefault(sql, fresh())

    def grouped(self, value: Value) -> Value:
        sql = as_group(self.keep(self._groups[value.sql]), value.type)
        return Value(sql, value.type, value.nullable or bool(self._sets), value.name, value.alias)

    def reference(self, column: Column) -> Value:
        value = self.rows.reference(column)
        if column.id not in self._named:
            raise invalid(
                "MISSING_AGGREGATION", f"`{column.name}` is neither grouped by nor within an aggregate."
            )
        return self.grouped(value)

    def lookup(self, name: tree.Name) -> Value:
        """GROUP BY window(…) gives its group the name window."""
        for key in self.keys:
            if key.name == name.parts[0].lower() == "window":
                return reduce(part, map(literal, name.parts[1:]), self.grouped(key))
        return super().lookup(name)

    def is_group(self, name: str) -> bool:
        return any((key.alias or "").lower() == name.lower() for key in self.keys)

    def _is_output(self, node: tree.Node) -> bool:
        return aggregates(node) or (
            isinstance(node, tree.Name) and bool(names.among(self.outputs, node.parts))
        )

    def value(self, node: tree.Node) -> Value:
        if isinstance(node, tree.Call | tree.Cast | tree.Name | tree.Udf) and not self._is_output(node):
            try:
                value = self.rows.value(node)
            except AnalysisException:  # it may have a window, or an alias
                return super().value(node)
            if value.sql in self._groups and (not isinstance(node, tree.Name) or self._is_key(node)):
                return self.grouped(value)
            if isinstance(node, tree.Call) and node.name in ("+", "*"):
                swapped = self.rows.value(replace(node, args=node.args[::-1]))
                if swapped.sql in self._groups:
                    return replace(self.grouped(swapped), name=value.name)
        return super().value(node)

    def call(self, node: tree.Call) -> Value:
        if node.name in _GROUPING:
            return self._grouping(node)
        if role(node) != "aggregate" or node.name in self.context.host.functions:
            return super().call(node)
        if any(
            isinstance(inner, tree.Call) and inner.name in special.NONDETERMINISTIC for inner in walk(node)
        ):
            raise invalid(
                "AGGREGATE_FUNCTION_WITH_NONDETERMINISTIC_EXPRESSION",
                f"{node.name} has an argument that isn't deterministic.",
            )
        if self.only and tree.Star() in node.args:
            raise invalid(
                "INVALID_USAGE_OF_STAR_OR_REGEX", "A pivot's aggregate can't have a *: use count(lit(1))."
            )
        outer = self.context.outer
        taken = len(outer.correlated) if outer else 0
        value = windows.apply(self.rows, node, self.keep, self.frame.order, self.only)
        if outer and len(outer.correlated) > taken:
            raise refusal(f"{node.name} of a column of the query around it")
        return value

    def _grouping(self, node: tree.Call) -> Value:
        args = self.rows.values(node.args)
        keys = [arg.sql for arg in args] or list(self._groups)
        whole = node.name == "grouping_id"
        if not self._sets or (
            keys != list(self._groups) if whole else keys[0] not in self._groups or len(args) != 1
        ):
            raise invalid("GROUPING_COLUMN_MISMATCH", f"{node.name} takes the columns of a rollup or a cube.")
        kind = types.LONG if whole else types.BYTE
        sql = self.keep(
            f"CAST(GROUPING({', '.join(self._groups[key] for key in keys)}) AS {types.engine_type(kind)})"
        )
        return Value(sql, kind, False, f"{node.name}({', '.join(arg.name for arg in args)})")

    def finish(self) -> Frame:
        results = self._results or {"count(*)": fresh()}
        rows, listed = self.rows.finish(), ", ".join(f"{sql} AS {name}" for sql, name in results.items())
        sql = f"SELECT {listed} FROM {rows.source}"
        if self._sets:  # Spark gives no grand total of no rows
            sets = ", ".join(f"({', '.join(keys)})" for keys in self._sets)
            sql += f" GROUP BY GROUPING SETS ({sets}) HAVING count(*) > 0"
        elif self._groups:
            sql += f" GROUP BY {', '.join(self._groups.values())}"
        sql = rows.unaliased(sql) if "(SELECT" not in sql else sql
        source = f"(SELECT * FROM ({sql}) WHERE {self.having})" if self.having else f"({sql})"
        grouped = self.frame.over(self.stacked(source))
        return replace(grouped, columns=[], order=self.order, dropped=[], keys=[], partitions=0)
