"""Expressions and queries before their names are resolved. Plans and Spark's SQL both become these."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field
from typing import Any

from pyspark.sql.types import DataType

from sluice.pyspark._values import Value


@dataclass
class Name:
    parts: list[str]
    plan: int | None = None  # the DataFrame that it was taken from


@dataclass
class Star:
    parts: list[str] = field(default_factory=list)
    plan: int | None = None
    without: list[str] = field(default_factory=list)
    pattern: str | None = None  # which the names must match


@dataclass
class Call:
    name: str
    args: list[Node]
    distinct: bool = False
    where: Node | None = None
    ignore_nulls: bool = False
    within: list[Order] = field(default_factory=list)


@dataclass
class Alias:
    child: Node
    names: list[str]
    metadata: dict[str, Any] | None = None


@dataclass
class Cast:
    child: Node
    type: DataType
    tolerant: bool = False
    unwritten: bool = False  # whether Spark leaves it out of the expression's name
    in_sql: bool = False  # where a cast of a cast doesn't keep its column's name
    is_literal: bool = False  # such as DATE '2024-1-5', which is named after its value


@dataclass
class Lambda:
    names: list[str]
    body: Node


@dataclass
class Order:
    child: Node
    descending: bool = False
    nulls_first: bool = True


@dataclass
class Over:
    function: Node
    partition: list[Node]
    order: list[Order]
    frame: tuple[str, Node | None, Node | None] | None = None  # ROWS or RANGE, and offsets; None is unbounded


@dataclass
class Udf:
    name: str
    args: list[Node]
    type: DataType
    kind: int  # one of PySpark's PythonEvalType
    pickle: bytes
    keywords: list[str | None] = field(default_factory=list)


@dataclass
class Subquery:
    kind: str  # scalar, exists or in
    query: Query | int  # or the ID of a DataFrame's plan
    values: list[Node] = field(default_factory=list)


Node = Value | Name | Star | Call | Alias | Cast | Lambda | Order | Over | Udf | Subquery


@dataclass
class Table:
    parts: list[str]


@dataclass
class Rows:
    rows: list[list[Node]]


@dataclass
class Renamed:
    input: Query
    name: str
    columns: list[str]


@dataclass
class Join:
    left: Query
    right: Query
    kind: str
    condition: Node | None = None
    using: list[str] | None = None
    natural: bool = False
    lateral: bool = False


@dataclass
class Lateral:
    """A generator's rows beside each row of the input."""

    input: Query | None
    generator: Call
    name: str | None = None
    columns: list[str] = field(default_factory=list)


@dataclass
class Select:
    items: list[Node]
    input: Query | None = None
    distinct: bool = False
    where: Node | None = None
    groups: list[Node] | None = None
    sets: list[list[Node]] | None = None  # of a ROLLUP, a CUBE or GROUPING SETS
    groups_by_all: bool = False
    having: Node | None = None
    qualify: Node | None = None


@dataclass
class Pivot:
    input: Query
    items: list[Node]
    key: Node
    values: list[Node]


@dataclass
class Unpivot:
    input: Query
    headings: list[str]  # of the names, and of the values
    columns: list[Node]
    keep_nulls: bool


@dataclass
class Combined:
    kind: str
    left: Query
    right: Query
    keep_duplicates: bool


@dataclass
class Sorted:
    input: Query
    order: list[Order]
    limit: Node | None
    offset: Node | None


@dataclass
class With:
    name: str
    definition: Query
    body: Query


Query = Table | Rows | Renamed | Join | Lateral | Select | Pivot | Unpivot | Combined | Sorted | With


def grouping_sets(kind: str, groups: list[Node]) -> list[list[Node]]:
    """Spells out a ROLLUP or a CUBE."""
    counts = range(len(groups), -1, -1)
    if kind == "ROLLUP":
        return [groups[:count] for count in counts]
    return [list(chosen) for count in counts for chosen in itertools.combinations(groups, count)]
