"""Queries."""

import itertools

from sluice.pyspark import _tree as tree
from sluice.pyspark._errors import invalid, unparsable
from sluice.pyspark._sql.expressions import ExpressionParser, fields
from sluice.pyspark._tree import Node, Query

_JOINS = {
    "JOIN": "INNER",
    "INNER JOIN": "INNER",
    "CROSS JOIN": "INNER",
    **{f"{side}{outer} JOIN": side for side in ("LEFT", "RIGHT", "FULL") for outer in ("", " OUTER")},
    **{f"{left}{kind} JOIN": kind for kind in ("SEMI", "ANTI") for left in ("", "LEFT ")},
}


def parse_expression(text: str) -> Node:
    parser = Parser(text)
    node = parser.whole(parser.item())
    parser.define_windows({})
    return node


class Parser(ExpressionParser):
    def query(self) -> Query:
        if self.take("WITH"):
            return self._with()
        body = self._intersection()
        while kind := self.take("UNION", "EXCEPT", "MINUS"):
            keep = self.take("ALL", "DISTINCT") == "ALL"
            body = tree.Combined(kind.replace("MINUS", "EXCEPT"), body, self._intersection(), keep)
        if self.take("DISTRIBUTE BY"):  # there is one partition
            self.several(self.expression)
        order = self.several(self.order) if self.take("ORDER BY", "SORT BY", "CLUSTER BY") else []
        limit = self.expression() if not self.take("LIMIT ALL") and self.take("LIMIT") else None
        offset = self.expression() if self.take("OFFSET") else None
        return tree.Sorted(body, order, limit, offset) if order or limit or offset else body

    def _with(self, *earlier: str) -> Query:
        name = self.name()
        if name.lower() in earlier:
            raise unparsable(f"WITH defines {name} twice.")
        columns = self.bracketed(self.name) if self.key() == "(" else []
        self.take("AS")
        definition = tree.Renamed(self.bracketed(self.query)[0], name, columns)
        return tree.With(
            name, definition, self._with(*earlier, name.lower()) if self.take(",") else self.query()
        )

    def _intersection(self) -> Query:
        body = self._term()
        while self.take("INTERSECT"):
            keep = self.take("ALL", "DISTINCT") == "ALL"
            body = tree.Combined("INTERSECT", body, self._term(), keep)
        return body

    def _term(self) -> Query:
        if self.key() in ("(", "VALUES") or self.take("TABLE"):
            return self._table()
        self.expect("SELECT")
        outer_windows, self.windows = self.windows, []
        distinct = self.take("DISTINCT", "ALL") == "DISTINCT"
        select = tree.Select(self.several(self.item), distinct=distinct)
        if self.take("FROM"):
            select.input = self._from()
        if self.take("WHERE"):
            select.where = self.expression()
        if self.take("GROUP BY"):
            self._groups(select)
        if self.take("HAVING"):
            select.having = self.expression()
        windows = dict(self.several(self._named_window)) if self.take("WINDOW") else {}
        if self.take("QUALIFY"):
            select.qualify = self.expression()
        self.define_windows(windows)
        self.windows = outer_windows
        return select

    def _named_window(self) -> tuple[str, tree.Over]:
        name = self.name().lower()
        self.expect("AS")
        return name, self.window(tree.Star())

    def define_windows(self, defined: dict[str, tree.Over]) -> None:
        for name, over in self.windows:
            if name not in defined:
                raise invalid("MISSING_WINDOW_SPECIFICATION", f"The window {name} is not defined.")
            over.partition, over.order, over.frame = (
                defined[name].partition,
                defined[name].order,
                defined[name].frame,
            )

    def _groups(self, select: tree.Select) -> None:
        select.groups, select.groups_by_all = [], bool(self.take("ALL"))
        if select.groups_by_all:
            return
        start, parts = self.at, self.several(self._grouping)
        select.groups = [node for sets in parts for nodes in sets for node in nodes]
        if kind := self.take("WITH ROLLUP", "WITH CUBE"):
            select.sets = tree.grouping_sets(kind[5:], select.groups)
        elif self.key() == "GROUPING":
            select.sets = self._grouping()
        elif any(len(sets) > 1 for sets in parts) or self.key(start - self.at) == "GROUPING":
            select.sets = [sum(chosen, []) for chosen in itertools.product(*parts)]

    def _grouping(self) -> list[list[Node]]:
        """Reads one item of GROUP BY, as the sets that it stands for."""
        if self.take("GROUPING SETS"):
            return [nodes for sets in self.bracketed(self._grouping) for nodes in sets]
        if self.key(1) == "(" and (kind := self.take("ROLLUP", "CUBE")):
            sets = tree.grouping_sets(kind, self.bracketed(self.expression))
            return [[node for part in parts for node in fields(part)] for parts in sets]
        return [[] if self.take("( )") else fields(self.expression())]

    def _from(self) -> Query:
        source = self._joined()
        while self.take(","):
            source = (
                self._join(source, "INNER")
                if self.key() == "LATERAL"
                else tree.Join(source, self._joined(), "INNER")
            )
        while self.take("LATERAL VIEW"):
            outer = "_outer" if self.take("OUTER") else ""
            generator = tree.Call(self.name().lower() + outer, self.bracketed(self.expression))
            name = None if self.key() == "AS" else self.name()
            source = tree.Lateral(
                source, generator, name, self.several(self.name) if self.take("AS") or self.at_alias() else []
            )
        return source

    def _joined(self) -> Query:
        source = self._table()
        while True:
            natural = self.take("NATURAL")
            if phrase := self.expect(*_JOINS) if natural else self.take(*_JOINS):
                source = self._join(source, _JOINS[phrase], bool(natural))
            elif self.key() in ("PIVOT", "UNPIVOT"):
                source = self._aliased(self._pivot(source) if self.take("PIVOT") else self._unpivot(source))
            else:
                return source

    def _join(self, left: Query, kind: str, natural: bool = False) -> Query:
        lateral = bool(self.take("LATERAL"))
        join = tree.Join(left, self._table(), kind, natural=natural, lateral=lateral)
        if natural:
            return join
        if self.take("ON"):
            join.condition = self.expression()
        elif self.take("USING"):
            join.using = self.bracketed(self.name)
        return join

    def _pivot(self, source: Query) -> Query:
        self.expect("(")
        items = self.several(self.item)
        self.expect("FOR")
        key = tree.Name([self.name()])
        self.expect("IN")
        pivot = tree.Pivot(source, items, key, self.bracketed(self.item))
        self.expect(")")
        return pivot

    def _unpivot(self, source: Query) -> Query:
        keep_nulls = "INCLUDE" in self.expect(
            "UNPIVOT INCLUDE NULLS (", "UNPIVOT EXCLUDE NULLS (", "UNPIVOT ("
        )
        values = self.name()
        self.expect("FOR")
        names = self.name()
        self.expect("IN")
        unpivot = tree.Unpivot(source, [names, values], self.bracketed(self.item), keep_nulls)
        self.expect(")")
        return unpivot

    def _table(self) -> Query:
        source: Query
        if self.take("VALUES"):
            source = tree.Rows(self.several(self._row))
        elif self.take("("):
            source = self.query() if self.at_query() or self.key() == "(" else self._joined()
            self.expect(")")
        elif self.key(1) == "(":
            source = tree.Lateral(None, tree.Call(self.name().lower(), self.bracketed(self.expression)))
        else:
            source = tree.Table(self.several(self.name, "."))
        return self._aliased(source)

    def _aliased(self, source: Query) -> Query:
        name = self.alias()
        if name is None:
            return source
        return tree.Renamed(source, name, self.bracketed(self.name) if self.key() == "(" else [])

    def _row(self) -> list[Node]:
        node = self.expression()
        return node.args if isinstance(node, tree.Call) and node.name == "struct" else fields(node)
