"""Translates expressions over one frame."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import inf
from typing import Any, Protocol

from pyspark.sql import types as t

from sluice._udf import BY_GROUP
from sluice.pyspark import _tree as tree
from sluice.pyspark import _types as types
from sluice.pyspark._casts import cast, unify
from sluice.pyspark._errors import invalid, mismatch, refusal
from sluice.pyspark._functions import maps
from sluice.pyspark._functions.table import FUNCTIONS, Closure, Function, bare_equality
from sluice.pyspark._plan import names, special, windows
from sluice.pyspark._plan.frame import Above, Column, Frame, fresh, one_row
from sluice.pyspark._values import Value, is_constant, literal, may_fail, may_raise, opaque, sort_key

_LONGEST_COPY = 200  # a column with longer SQL is computed once, in a subquery
_LONGEST_GUARDED = 5_000  # the same, for one that may raise and is named where a condition may skip it
_CONDITIONAL = ("when", "if", "coalesce", "nvl", "ifnull", "nvl2", "and", "or")


class Host(Protocol):
    """What expressions need of the session."""

    functions: dict[str, tree.Udf]

    def python_step(self, udf: tree.Udf, args: list[Value], name: str) -> Callable[[str], str]:
        """Returns what adds a Python function's results to a FROM clause."""

    def check(self, query: str) -> str:
        """Returns a comment that has a query run, for its errors alone, before any that holds the comment."""

    def distinct_values(self, frame: Frame) -> list[Value]:
        """Runs a frame of one column, and returns its values in order."""


@dataclass(frozen=True)
class Context:
    host: Host
    subquery: Callable[[tree.Query | int, Scope], Frame]
    outer: Scope | None = None


def walk(node: tree.Node) -> Iterator[tree.Node]:
    """Yields a node and those within it, but for a window's own function."""
    yield node
    children: list[tree.Node] = []
    match node:
        case tree.Call() | tree.Udf():
            children = node.args
        case tree.Alias() | tree.Cast() | tree.Order():
            children = [node.child]
        case tree.Lambda():
            children = [node.body]
        case tree.Over():
            children = [*getattr(node.function, "args", []), *node.partition, *node.order]
    for child in children:
        yield from walk(child)


def role(node: tree.Node) -> str:
    found = FUNCTIONS.get(node.name) if isinstance(node, tree.Call) else None
    return found.role if found else ""


class Scope:
    def __init__(self, context: Context, frame: Frame, with_dropped: bool = False) -> None:
        self.context = context
        self.frame = frame
        self.with_dropped = with_dropped
        self.allows_windows = False
        self.in_window = False
        self.order = frame.order
        self.aliases: list[Column] = []  # of the items to the left
        self.outputs: list[Column] = []  # which come before the frame's own, in ORDER BY and HAVING
        self.variables: dict[str, Value] = {}
        self.correlated: list[str] = []  # the columns that the latest subquery took from here
        self.steps: list[dict[str, str] | Callable[[str], str]] = []
        self._computed: dict[str, str] = {}
        self._by_row = True  # whether each row of the result depends only on one of the frame's
        self._calls_python = False
        self.guarded = False  # whether a condition may skip the expression in hand

    def materialize(self) -> None:
        """Precedes a step that needs whole rows, for which Spark works out every column that is used."""
        self._by_row = False
        for column in self.frame.columns:
            if may_raise(column.value.sql):
                self.compute(column.value.sql)

    def compute(self, sql: str) -> str:
        """Adds a column beneath the expressions, and returns its name."""
        if sql not in self._computed:
            self._computed[sql] = name = fresh()
            last = self.steps[-1] if self.steps else None
            if isinstance(last, dict) and not last.keys() & set(re.findall(r"c_\d+", sql)):
                last[name] = sql
            else:
                self.steps.append({name: sql})
        return self._computed[sql]

    def add_step(self, key: str, make: Callable[[str], Callable[[str], str]]) -> str:
        """Like compute, for a column that takes a step of its own. That is made from the column's name."""
        if key not in self._computed:
            self._computed[key] = fresh()
            self.steps.append(make(self._computed[key]))
        return self._computed[key]

    def path(self) -> str:
        """Returns the name of each row's file."""
        if not self.frame.file.isidentifier():
            scan, name = self.frame.file, fresh()
            with_paths = f"(SELECT *, _file AS {name} FROM {scan})"
            self.frame = replace(self.frame.over(self.frame.source.replace(scan, with_paths)), file=name)
        return self.frame.file

    def stacked(self, source: str) -> str:
        for step in self.steps:
            if callable(step):
                source = step(source)
            else:
                source = (
                    f"(SELECT *, {', '.join(f'{sql} AS {name}' for name, sql in step.items())} FROM {source})"
                )
        return source

    def finish(self) -> Frame:
        """Returns the frame that the translated expressions are over."""
        columns = [
            c.at(self._computed[c.value.sql]) if c.value.sql in self._computed else c
            for c in self.frame.columns
        ]
        frame = self.frame.over(self.stacked(self.frame.source))
        if self._by_row and self.steps and (self._calls_python or self.frame.above):
            frame = replace(
                frame, above=Above((self.frame,), self.stacked, (frozenset(self._computed.values()),))
            )
        inline = self.frame.inline and self._by_row and not self._calls_python
        file = self.frame.file if self._by_row and not self._calls_python else ""
        return replace(frame, columns=columns, order=self.order, inline=inline, file=file)

    def reference(self, column: Column) -> Value:
        sql = column.value.sql
        longest = _LONGEST_GUARDED if self.guarded and may_fail(sql) else _LONGEST_COPY
        return Value(
            self.compute(sql) if len(sql) > longest else sql, column.value.type, column.value.nullable
        )

    def lookup(self, name: tree.Name) -> Value:
        first = name.parts[0].lower()
        if name.plan is None and first in self.variables:
            value, rest = self.variables[first], name.parts[1:]
        elif found := names.among(self.outputs, name.parts):
            value, rest = found[0].value, found[1]
        elif found := names.find(self.frame, name, self.with_dropped):
            rest = found[1]
            written = name.parts[-len(rest) - 1]
            value = replace(self.reference(found[0]), name=written, alias=written)
        elif name.plan is None and (found := names.among(self.aliases, name.parts)):
            if self.in_window:
                raise invalid(
                    "UNSUPPORTED_FEATURE", f"A window can't name `{found[0].name}` of the same select."
                )
            written = f"lateralAliasReference({found[0].name})"
            value, rest = (
                replace(found[0].at(found[0].value.sql).value, name=written, alias=written),
                found[1],
            )
        elif name.plan is None and first in ("current_date", "current_timestamp") and len(name.parts) == 1:
            return FUNCTIONS[first]([])
        elif self.context.outer is not None:
            value, rest = self.context.outer.lookup(name), []
            self.context.outer.correlated.append(value.name)
        else:
            raise names.unresolved(self.frame, name)
        for step in rest:
            value = replace(maps.part(value, literal(step)), alias=step)
        return value

    def star(self, star: tree.Star) -> list[Column]:
        found = names.starred(self.frame, star)
        if found is not None:
            columns = [replace(column, value=self.reference(column)) for column in found]
        elif isinstance((struct := self.lookup(tree.Name(star.parts))).type, t.StructType):
            columns = [Column(name, maps.part(struct, literal(name))) for name in struct.type.names]
        else:
            raise invalid("CANNOT_RESOLVE_STAR_EXPAND", f"`{'.'.join(star.parts)}` is no table or struct.")
        for name in star.without:
            if not (excepted := names.among(columns, [name])):
                raise names.unresolved(self.frame, tree.Name([name]))
            columns = [column for column in columns if column is not excepted[0]]
        return columns

    def values(self, nodes: list[tree.Node]) -> list[Value]:
        values = []
        for node in nodes:
            if isinstance(node, tree.Star):
                values += [replace(c.value, name=c.name, alias=c.name) for c in self.star(node)]
            else:
                values.append(self.value(node))
        return values

    def value(self, node: tree.Node) -> Value:
        match node:
            case Value(type=t.FloatType() | t.DoubleType(), constant=float(size)) if 2**24 < abs(size) < inf:
                return replace(node, name=self._evaluated(cast(node, types.STRING)))
            case Value():
                return node
            case tree.Cast(Value() as words, kind, is_literal=True):
                moment = cast(words, kind)
                if kind != types.DATE:
                    moment = Value(f"epoch_us({moment})", types.LONG)
                return literal(self._evaluated(moment), kind)
            case tree.Name():
                return self.lookup(node)
            case tree.Alias(names=[name]):
                child = self.value(node.child)
                return replace(child, name=f"{child.name} AS {name}", alias=name)
            case tree.Cast():
                child = self.value(node.child)
                target = types.unsized(node.type)
                if types.drops_nulls(child.type, target):
                    raise mismatch(f"Cannot cast {child.name}, which may hold nulls, to a type that can't.")
                name = f"{'TRY_' * node.tolerant}CAST({child.name} AS {types.spelled(target)})"
                if node.unwritten or isinstance(node.type, types.NESTED):
                    name = child.name
                return replace(cast(child, target, node.tolerant), name=name, alias=None)
            case tree.Call():
                return self.call(node)
            case tree.Lambda():
                return self._closure(node)
            case tree.Over() if self.allows_windows:
                self.materialize()
                before, self.in_window = self.in_window, True
                try:
                    return windows.translate(self, node)
                finally:
                    self.in_window = before
            case tree.Udf():
                return self._python(node)
            case tree.Subquery():
                return self._settled(node, "false")
        raise invalid(
            "UNSUPPORTED_EXPR_FOR_OPERATOR", f"A {type(node).__name__.lower()} expression can't be here."
        )

    def _evaluated(self, value: Value) -> Any:
        return self.context.host.distinct_values(one_row().showing([Column("", value)]))[0].constant

    def _settled(self, node: tree.Subquery, unknown: str) -> Value:
        """Spark's IN and NOT IN are false where the standard's are null, if they have a subquery."""
        value = self._subquery(node)
        return replace(value, sql=f"coalesce({value}, {unknown})") if node.kind == "in" else value

    def condition(self, node: tree.Node) -> str:
        with bare_equality():
            value = self._subquery(node) if isinstance(node, tree.Subquery) else self.value(node)
        if value.type not in (types.BOOLEAN, types.NULL):
            raise invalid(
                "DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN", f"The condition {value.name} isn't a boolean."
            )
        return value.sql

    def sort_keys(self, orders: list[tree.Order]) -> list[str]:
        pairs = [(self.value(order.child), order) for order in orders]
        return [
            f"{sort_key(v.sql, v.type)} {windows.direction(order)}"
            for v, order in pairs
            if not is_constant(v.sql)
        ]

    def function(self, node: tree.Call) -> Function:
        if node.name not in FUNCTIONS:
            raise refusal(f"the function {node.name}")
        found = FUNCTIONS[node.name]
        if node.distinct and not found.distinct:
            raise refusal(f"DISTINCT in {node.name}")
        if node.where and found.role != "aggregate":
            raise refusal(f"FILTER on {node.name}")
        if node.within and not re.fullmatch("percentile_(cont|disc)|listagg|string_agg", node.name):
            raise refusal(f"WITHIN GROUP on {node.name}")
        if node.ignore_nulls and not re.match("first|last|any_value|lag|lead|nth_value", node.name):
            raise refusal(f"IGNORE NULLS in {node.name}")
        return found

    def arguments(self, node: tree.Call) -> list[Value]:
        match node:
            case tree.Call("count", [tree.Star([], None)], False):
                return [literal(1)]
            case tree.Call("count", [tree.Star([_, *_]) as star], False) if names.starred(self.frame, star):
                raise invalid(
                    "INVALID_USAGE_OF_STAR_OR_REGEX", "count takes a * only without a table's name."
                )
        before, self.guarded = self.guarded, self.guarded or node.name in _CONDITIONAL
        try:
            return self.values(node.args)
        finally:
            self.guarded = before

    def call(self, node: tree.Call) -> Value:
        if node.name in self.context.host.functions:
            return self._python(replace(self.context.host.functions[node.name], args=node.args))
        if node.name in special.FORMS:
            return special.FORMS[node.name](self, node)
        for column in self.frame.columns if self.with_dropped else []:
            if column.computes == node:
                return self.reference(column)
        found = self.function(node)
        if node.name in ("not", "!") and isinstance(node.args[0], tree.Subquery):
            return found([self._settled(node.args[0], "true")])
        if found.role != "scalar":
            raise invalid(
                "UNSUPPORTED_EXPR_FOR_OPERATOR", f"The {found.role} function {node.name} can't be here."
            )
        args = self.arguments(node)
        if self.frame.inline and node.name == "[]" and may_raise(args[0].sql):  # Spark builds the whole first
            args[0] = replace(args[0], sql=opaque(args[0].sql))
        if node.name in ("isnull", "isnotnull") and not (self.frame.inline or args[0].nullable):
            args[0] = (
                replace(args[0], sql="0") if may_fail(args[0].sql) else args[0]
            )  # Spark knows the answer
        return maps.part(*args) if node.name == "[]" else found(args)

    def _closure(self, node: tree.Lambda) -> Closure:
        names_of_body: list[str] = []

        def apply(*args: Value) -> Value:
            if len(args) != len(node.names):
                raise invalid("INVALID_LAMBDA_FUNCTION_CALL", f"The lambda must have {len(args)} parameters.")
            before = dict(self.variables)
            self.variables.update(zip(map(str.lower, node.names), args, strict=True))
            try:
                body = self.value(node.body)
            finally:
                self.variables.clear()
                self.variables.update(before)
            names_of_body.append(body.name)
            return body

        prefix = f"x{sum(1 for _ in walk(node))}"  # an outer lambda is larger, so it never has the same name
        return Closure(prefix, types.NULL, False, arity=len(node.names), apply=apply, bodies=names_of_body)

    def _python(self, node: tree.Udf) -> Value:
        if self.variables:
            raise refusal("a Python function within a lambda")
        by_group, self._calls_python = node.kind in BY_GROUP, True
        args = self.values(
            [tree.Call("values_for_python", [a]) for a in node.args] if by_group else node.args
        )
        key = repr((node.pickle, [arg.sql for arg in args]))
        sql = self.add_step(key, lambda name: self.context.host.python_step(node, args, name))
        keywords = node.keywords or [None] * len(args)
        listed = ", ".join(
            f"{k} => {arg.name}" if k else arg.name for k, arg in zip(keywords, args, strict=True)
        )
        return Value(sql, node.type, True, f"{node.name}({listed})")

    def _subquery(self, node: tree.Subquery) -> Value:
        self.correlated = []
        frame = self.context.subquery(node.query, self)
        taken = ", ".join(self.correlated)
        frame.stateless("a subquery")
        if node.kind == "exists":
            return Value(f"EXISTS ({frame.query()})", types.BOOLEAN, False, f"exists({taken})")
        values = self.values(node.values)
        if len(frame.columns) != max(len(values), 1):
            raise invalid("INVALID_SUBQUERY_EXPRESSION", f"The subquery has {len(frame.columns)} columns.")
        if not values:
            return Value(f"({frame.query()})", frame.columns[0].value.type, True, f"scalarsubquery({taken})")
        pairs = [unify(value, column.value) for value, column in zip(values, frame.columns, strict=True)]
        query = frame.select([(item, fresh()) for _, item in pairs], in_order=False)
        name = values[0].name if len(values) == 1 else FUNCTIONS["()"](values).name
        return Value(
            f"(({', '.join(value.sql for value, _ in pairs)}) IN ({query}))",
            types.BOOLEAN,
            any(value.nullable for pair in pairs for value in pair),
            f"({name} IN (listquery({taken})))",
        )
