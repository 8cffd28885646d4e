"""The frame of a query in SQL."""

from collections.abc import Callable, Container
from dataclasses import replace

from sluice.pyspark import _tree as tree
from sluice.pyspark import _types as types
from sluice.pyspark._casts import unify
from sluice.pyspark._errors import invalid, refusal
from sluice.pyspark._plan import names, operators, pivots, projection
from sluice.pyspark._plan.frame import Column, Frame, fresh, one_row
from sluice.pyspark._plan.grouping import GroupScope, aggregates
from sluice.pyspark._plan.scope import Context, Host, Scope, role, walk
from sluice.pyspark._values import Value


def numbers(start: int, end: int, step: int) -> Frame:
    if step == 0:
        raise invalid("INVALID_PARAMETER_VALUE", "The step of a range must not be 0.")
    name = fresh()
    return Frame(
        f"range({start}, {end}, {step}) AS {fresh()}({name})",
        [Column("id", Value(name, types.LONG, False))],
        in_memory=True,
    )


class Queries:
    def __init__(self, host: Host, table: Callable[[list[str]], Frame], outer: Scope | None = None) -> None:
        self._table = table
        self._context = Context(host, self._within, outer)

    def _within(self, query: tree.Query | int, outer: Scope) -> Frame:
        if isinstance(query, int):
            raise refusal("a DataFrame as a subquery within spark.sql")
        return Queries(self._context.host, self._table, outer).frame(query)

    def frame(self, query: tree.Query) -> Frame:
        match query:
            case tree.Table():
                frame = self._table(query.parts)
                if self._context.outer is not None:  # the query around it may read the same view
                    frame = frame.sealed(in_order=True)
                return frame.renumbered({column.id for column in frame.columns}).qualified(query.parts[-1])
            case tree.Rows():
                return self._rows(query)
            case tree.Renamed():
                frame = self.frame(query.input)
                return (operators.rename(frame, query.columns) if query.columns else frame).qualified(
                    query.name
                )
            case tree.Join():
                return self._join(query)
            case tree.Pivot():
                return self._pivot(query)
            case tree.Unpivot():
                scope = Scope(self._context, self.frame(query.input))
                values, kept = projection.columns(scope, query.columns), _others(scope.frame, query.columns)
                frame = pivots.unpivot(scope, kept, values, query.headings)
                return frame if query.keep_nulls else frame.where(f"{frame.columns[-1].value} IS NOT NULL")
            case tree.Lateral():
                return self._lateral(query)
            case tree.Select():
                return projection.checked(self._context, self._select(query, []))
            case tree.Combined():
                left, right = self.frame(query.left), self.frame(query.right)
                return operators.combine(query.kind, left, right, query.keep_duplicates)
            case tree.Sorted():
                return self._sorted(query)
            case tree.With():
                defined_as = self.frame(query.definition)

                def table(parts: list[str]) -> Frame:
                    defined = [part.lower() for part in parts] == [query.name.lower()]
                    return defined_as if defined else self._table(parts)

                return Queries(self._context.host, table, self._context.outer).frame(query.body)

    def _join(self, query: tree.Join) -> Frame:
        left = self.frame(query.left)
        if query.lateral:
            right = self._within(query.right, Scope(self._context, left := left.sealed()))
        else:
            right = self.frame(query.right)
        shared = [c.name for c in left.columns if query.natural and names.among(right.columns, [c.name])]
        using = query.using or shared
        return operators.join(self._context, left, right, query.kind, query.condition, using, query.lateral)

    def _pivot(self, query: tree.Pivot) -> Frame:
        frame = self.frame(query.input)
        kept = _others(frame, [query.key, *query.items])
        scope = GroupScope(self._context, frame, [column.value for column in kept])
        values = scope.rows.values(query.values)
        if not all(value.is_literal for value in values):
            raise refusal("a value of PIVOT that isn't a literal")
        made = [replace(column, value=scope.grouped(column.value)) for column in kept]
        made += pivots.cells(scope, scope.rows.value(query.key), values, query.items)
        return replace(scope.finish(), columns=made)

    def _constant(self, node: tree.Node, kinds: Container[object] = (types.INT,)) -> int:
        value = Scope(self._context, one_row()).value(node)
        if value.type not in kinds:
            raise invalid("DATATYPE_MISMATCH", f"{value.name} must be an INT.")
        if not value.is_literal:
            [value] = self._context.host.distinct_values(projection.project(self._context, one_row(), [node]))
        return int(value.literal("a number of rows"))

    def _rows(self, query: tree.Rows) -> Frame:
        scope = Scope(self._context, one_row())
        rows = [scope.values(row) for row in query.rows]
        if len({len(row) for row in rows}) > 1:
            raise invalid("INVALID_INLINE_TABLE", "The rows of VALUES have different numbers of columns.")
        cells = [unify(*column, text=False) for column in zip(*rows, strict=True)]
        columns = [
            Column(first.alias or f"col{i}", Value(fresh(), values[0].type, any(v.nullable for v in values)))
            for i, (first, values) in enumerate(zip(rows[0], cells, strict=True), 1)
        ]
        listed = ", ".join(f"({', '.join(map(str, row))})" for row in zip(*cells, strict=True))
        return Frame(
            f"(VALUES {listed}) AS {fresh()}({', '.join(c.value.sql for c in columns)})",
            columns,
            in_memory=True,
            inline=True,
        )

    def _lateral(self, query: tree.Lateral) -> Frame:
        call = query.generator
        if call.name == "range" and query.input is None and 1 <= len(call.args) <= 3:
            given = [self._constant(arg, types.BITS) for arg in call.args]
            start, end, step = ([0, *given, 1] if len(given) == 1 else [*given, 1])[:3]
            return numbers(start, end, step)
        if role(call) != "generator":
            raise refusal(f"the table function {call.name}")
        scope = Scope(self._context, one_row() if query.input is None else self.frame(query.input))
        made = [
            replace(c, qualifier=query.name and query.name.lower())
            for c in projection.generate(scope, call, query.columns)
        ]
        frame = scope.finish()
        return replace(frame, columns=frame.columns + made)

    def _sorted(self, query: tree.Sorted) -> Frame:
        if isinstance(query.input, tree.Select) and not query.input.distinct:
            frame = self._select(query.input, query.order)
        else:
            frame = self.frame(query.input)
            frame = operators.sort(self._context, frame, query.order) if query.order else frame
        if query.limit is None and query.offset is None:
            return frame
        count = None if query.limit is None else self._constant(query.limit)
        return operators.limit(frame, count, self._constant(query.offset) if query.offset else 0)

    def _select(self, query: tree.Select, orders: list[tree.Order]) -> Frame:
        frame = one_row() if query.input is None else replace(self.frame(query.input), dropped=[])
        if query.where is not None:
            frame = operators.keep_where(self._context, frame, query.where)
        scope: Scope
        if query.groups is not None or query.having is not None:
            sets = query.sets and [_groups(query, nodes, frame) for nodes in query.sets]
            scope = GroupScope(self._context, frame, _groups(query, query.groups or [], frame), sets)
        else:
            scope = projection.scope_for(self._context, frame, query.items)
        made = projection.columns(scope, query.items)
        if isinstance(scope, GroupScope) and query.having is not None:
            scope.outputs = [c for c in made if not scope.is_group(c.name)]
            scope.having = scope.condition(query.having)
        qualified = scope.condition(query.qualify) if query.qualify else None
        if orders:
            frame.stateless("sorting")
            if query.having is not None and _aggregates_an_alias(orders, made, frame):
                raise refusal(
                    "HAVING with ORDER BY an aggregate of a name that is also an alias: sort by the alias"
                )
            scope.outputs = made
            scope.materialize()
            scope.order = scope.sort_keys(operators.by_positions(orders, made))
        frame = replace(scope.finish(), columns=made, keys=[], dropped=[])
        frame = frame.where(qualified) if qualified else frame
        return operators.distinct(frame) if query.distinct else frame


def _aggregates_an_alias(orders: list[tree.Order], made: list[Column], frame: Frame) -> bool:
    """Spark then fails, for it takes the name now for the alias and now for the column."""
    aliases = {c.name.lower() for c in made if c.id not in {column.id for column in frame.columns}}
    calls = [node for order in orders for node in walk(order) if role(node) == "aggregate"]
    return any(
        isinstance(node, tree.Name) and [part.lower() for part in node.parts] in ([name] for name in aliases)
        for call in calls
        for node in walk(call)
    )


def _others(frame: Frame, nodes: list[tree.Node]) -> list[Column]:
    """Returns the columns that the expressions don't name."""
    found = [
        names.find(frame, name, False) for node in nodes for name in walk(node) if isinstance(name, tree.Name)
    ]
    return [column for column in frame.columns if column.id not in {match[0].id for match in found if match}]


def _groups(query: tree.Select, nodes: list[tree.Node], frame: Frame) -> list[tree.Node]:
    """A group may be an item's position or its alias."""
    plain = [item.child if isinstance(item, tree.Alias) else item for item in query.items]
    if query.groups_by_all:
        return [item for item in plain if not aggregates(item) and not isinstance(item, Value)]
    aliases = {item.names[0].lower(): item.child for item in query.items if isinstance(item, tree.Alias)}
    groups = []
    for node in nodes:
        if isinstance(node, Value) and node.type == types.INT:
            if not 1 <= node.constant <= len(plain) or any(isinstance(item, tree.Star) for item in plain):
                raise invalid("GROUP_BY_POS_OUT_OF_RANGE", f"There is no item {node.name} to group by.")
            node = plain[node.constant - 1]
        elif isinstance(node, tree.Name) and len(node.parts) == 1 and not names.find(frame, node, False):
            node = aliases.get(node.parts[0].lower(), node)
        groups.append(node)
    return groups
