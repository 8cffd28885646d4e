"""A DataFrame as a FROM clause, and expressions over it.

Every column of a FROM clause has a generated name, and each step keeps them all with `SELECT *`. So a
projection adds no SQL, and sort keys and dropped columns stay within reach. The engine prunes the unused.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from pyspark.sql import types as t

from sluice.pyspark import _types as types
from sluice.pyspark._errors import refusal
from sluice.pyspark._values import Value, may_fail, may_raise, opaque

_numbers = itertools.count(1)


def fresh() -> str:
    return f"c_{next(_numbers)}"


@dataclass(frozen=True)
class Column:
    name: str
    value: Value
    id: str = field(default_factory=fresh)  # the same wherever the column is passed on unchanged
    qualifier: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    computes: object = None  # the aggregate that it holds, by which a later sort or filter may name it
    twin: bool = False  # whether it is on the right of a join that has the same column on its left

    def at(self, sql: str, nullable: bool = False) -> Column:
        return replace(self, value=Value(sql, self.value.type, nullable or self.value.nullable))


@dataclass(frozen=True)
class Above:
    """A join, or steps that call Python. As in Spark, a filter goes beneath them if it can."""

    inputs: tuple[Frame, ...]
    stack: Callable[..., str]  # takes the inputs' sources
    lacking: tuple[frozenset[str] | None, ...]  # the names that each input hasn't. None takes no filter

    def where(self, condition: str) -> Above | None:
        names = set(re.findall(r"c_\d+", condition))
        for i, lacking in enumerate(self.lacking):
            if lacking is not None and not lacking & names:
                inputs = (*self.inputs[:i], self.inputs[i].where(condition), *self.inputs[i + 1 :])
                return replace(self, inputs=inputs)
        return None


@dataclass(frozen=True)
class Frame:
    source: str
    columns: list[Column]
    filtered: bool = False  # whether source ends with a WHERE clause
    order: list[str] = field(default_factory=list)
    dropped: list[list[Column]] = field(default_factory=list)  # for a filter or a sort, the latest first
    keys: list[Column] = field(default_factory=list)  # each side's own columns of a USING join
    plan: int | None = None
    origins: dict[int, list[list[Column]]] = field(default_factory=dict)  # the DataFrames that it came from
    streams: tuple[str, ...] = ()
    partitions: int = 0  # 1 or 2 if the script chose to have one partition or more
    stored: dict[str, str] = field(default_factory=dict)  # a table's own names, while source is that table
    # While each step since a scan of files goes row by row: that scan, or its column of paths.
    file: str = ""
    above: Above | None = None  # while source ends with that
    in_memory: bool = False  # whether there is no source to push a filter into
    inline: bool = False  # whether Spark's optimizer would have the rows, and work out each step as it comes

    @property
    def schema(self) -> t.StructType:
        return t.StructType(
            [t.StructField(c.name, c.value.type, c.value.nullable, c.metadata) for c in self.columns]
        )

    @property
    def order_by(self) -> str:
        return f" ORDER BY {', '.join(self.order)}" if self.order else ""

    @property
    def is_fragile(self) -> bool:
        """Whether a row that the engine could skip might raise in Spark, which has no source to skip it."""
        return self.in_memory and any(may_raise(column.value.sql) for column in self.columns)

    def select(self, items: Iterable[tuple[Value | str, str]], in_order: bool = True) -> str:
        listed = ", ".join(f"{sql} AS {name}" for sql, name in items) or f"NULL AS {fresh()}"
        return f"SELECT {listed} FROM {self.source}{self.order_by * in_order}"

    def query(self, named: bool = False) -> str:
        return self.select((c.value, types.identifier(c.name) if named else fresh()) for c in self.columns)

    def showing(self, columns: list[Column]) -> Frame:
        return replace(self, columns=columns, dropped=[self.columns, *self.dropped])

    def over(self, source: str) -> Frame:
        if source == self.source:
            return self
        return replace(self, source=source, filtered=False, stored={}, file="", above=None, inline=False)

    def where(self, condition: str) -> Frame:
        if self.above and (pushed := self.above.where(condition)):
            return replace(self.over(pushed.stack(*(frame.source for frame in pushed.inputs))), above=pushed)
        if above := self.above:
            stack = above.stack
            above = replace(
                above, stack=lambda *sources: f"(SELECT * FROM {stack(*sources)} WHERE {condition})"
            )
        frame = self._filtered(condition)
        if self.in_memory and may_raise(condition):  # the engine would put a later, cheaper filter first
            frame = frame.over(f"(SELECT * FROM {frame.source} OFFSET 0)")
        file = "" if "(SELECT" in condition else self.file  # which Spark runs as a join
        return replace(frame, above=above, inline=self.inline, file=file)

    def _filtered(self, condition: str) -> Frame:
        if self.filtered and not may_fail(condition):  # one that can raise must come after the others
            return replace(self, source=f"{self.source} AND {condition}")
        source = f"(SELECT * FROM {self.source})" if self.filtered else self.source
        return replace(self.over(source), source=f"{source} WHERE {condition}", filtered=True)

    def unaliased(self, query: str) -> str:
        """Rewrites a query with its table's own names, without which no source gets to aggregate."""
        if not self.stored or "lambda " in query:  # a lambda's parameter might hide a column
            return query
        query = re.sub(rf" AS c_\d+\({', '.join(self.stored)}\)", "", query, count=1)
        return re.sub(r"""'[^']*'|"[^"]*"|\bc_\d+""", lambda word: self.stored.get(word[0], word[0]), query)

    def sealed(self, nullable: bool = False, in_order: bool = False) -> Frame:
        """Computes the columns under new names, so that the frame can stand beside another, or itself."""
        both = [*self.columns, *self.keys]
        moved = [column.at(fresh(), nullable) for column in both]
        values = [column.value.sql for column in both]
        if self.is_fragile:
            values = [opaque(sql) if sql.isidentifier() else sql for sql in values]
        query = self.select(zip(values, (column.value.sql for column in moved), strict=True), in_order)
        count = len(self.columns)
        return replace(
            self.over(f"({query})"), columns=moved[:count], keys=moved[count:], order=[], dropped=[]
        )

    def renumbered(self, taken: set[str], twins: bool = False) -> Frame:
        ids = {old: fresh() for old in taken}

        def renumber(columns: list[Column]) -> list[Column]:
            return [replace(c, id=ids[c.id], twin=twins) if c.id in ids else c for c in columns]

        origins = {plan: [renumber(columns) for columns in found] for plan, found in self.origins.items()}
        return replace(self, columns=renumber(self.columns), keys=renumber(self.keys), origins=origins)

    def qualified(self, name: str) -> Frame:
        return replace(
            self, columns=[replace(c, qualifier=name.lower()) for c in self.columns], keys=[], dropped=[]
        )

    def stateless(self, what: str) -> None:
        if self.streams:
            raise refusal(f"{what} in a stream, which would need state: do it in foreachBatch")


def scan(table: str, schema: t.StructType) -> Frame:
    """Reads a table whose columns are held as the translator holds them."""
    columns = [Column(f.name, Value(fresh(), f.dataType, f.nullable), metadata=f.metadata) for f in schema]
    return Frame(f"{table} AS {fresh()}({', '.join(c.value.sql for c in columns) or fresh()})", columns)


def one_row() -> Frame:
    return Frame(f"(SELECT 1 AS {fresh()})", [])
