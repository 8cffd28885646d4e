"""What an entry of the table of functions is.

`takes` lists the parameters' kinds. `kind=default` and `kind?` are optional, and `kind*` repeats.
`tests` are lists of arguments, parted by `|`, over the columns of edge values in tests/pyspark_api/cases.py.
One that starts with `=` is a whole expression. Left out, they are the usual columns for the parameters.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

from pyspark.sql import types as t

from sluice.pyspark import _types as types
from sluice.pyspark._casts import cast
from sluice.pyspark._errors import invalid, refusal
from sluice.pyspark._sql.queries import parse_expression
from sluice.pyspark._values import Value, fill, let, may_raise, reads_a_column, unless_null

Builder = TypeVar("Builder", bound=Callable[..., Value])
Label = str | Callable[..., str] | None
OWN = "own"  # the label of a function whose builder names its result

_ATOMS = (t.StringType, t.NumericType, t.BooleanType, t.DateType, t.TimestampType, t.TimestampNTZType)
_NUMBERS = (t.StringType, t.NumericType)
_MOMENTS = (t.StringType, t.DateType, t.TimestampType, t.TimestampNTZType)

# For each kind of parameter: the classes that it takes as they are, those that it casts, and to what.
_KINDS: dict[str, tuple[tuple[type, ...], tuple[type, ...], t.DataType]] = {
    "any": ((t.DataType,), (), types.NULL),
    "opaque": ((t.DataType,), (), types.NULL),  # as any, or a VARIANT, whose text must not be used by mistake
    "variant": ((t.VariantType,), (), types.VARIANT),
    "lambda": ((t.DataType,), (), types.NULL),
    "boolean": ((), (t.StringType, t.BooleanType), types.BOOLEAN),
    "string": ((), _ATOMS, types.STRING),
    "text": ((t.StringType,), (), types.STRING),
    "day": ((t.DateType,), (), types.DATE),
    "instant": ((t.TimestampType,), (), types.TIMESTAMP),
    "binary": ((), (t.StringType, t.BinaryType), types.BINARY),
    "int": ((), _NUMBERS, types.INT),
    "long": ((), _NUMBERS, types.LONG),
    "double": ((), _NUMBERS, types.DOUBLE),
    "count": ((t.IntegerType,), (), types.INT),
    "integral": ((t.IntegralType,), (), types.INT),
    "days": ((), (t.ByteType, t.ShortType, t.IntegerType, t.StringType), types.INT),
    "numeric": ((t.NumericType,), (t.StringType,), types.DOUBLE),
    "amount": ((t.NumericType, *types.INTERVALS), (t.StringType,), types.DOUBLE),
    "date": ((), _MOMENTS, types.DATE),
    "timestamp": ((), _MOMENTS, types.TIMESTAMP),
    "time": ((t.TimestampNTZType,), _MOMENTS, types.TIMESTAMP),
    "array": ((t.ArrayType,), (), types.NULL),
    "map": ((t.MapType,), (), types.NULL),
}

# The scalar functions that may give a value, or an error, for a null argument. The others stop at the first.
_TAKING_NULLS = re.compile(
    r"and|or|<=>|equal_null|in|between|when|if|coalesce|nvl2?|ifnull|nullif|nanvl|greatest|least|assert_true|"
    r"array|array_(append|prepend|insert|repeat)|struct|named_struct|\(\)|map|hash|xxhash64|concat|concat_ws|elt|"
    r"format_string|printf|locate|position|mask|decode|(not)?like(any|all)|listagg|right|"
    r"(try_)?to_(date|timestamp\w*)|(to_)?unix_timestamp"
)
_DIVISOR_FIRST = ("/", "%", "div", "mod", "pmod", "try_divide", "try_mod")
_BARE: ContextVar[tuple[str, ...]] = ContextVar("_BARE", default=())


@contextmanager
def bare_equality() -> Iterator[None]:
    """For a condition, which may be a join's. The engine hashes only the sides of a plain equality."""
    before = _BARE.set(("=", "=="))
    try:
        yield
    finally:
        _BARE.reset(before)


@dataclass(frozen=True)
class Closure(Value):
    """A lambda, which is translated once its parameters' types are known."""

    arity: int = 1
    apply: Callable[..., Value] | None = None
    bodies: Sequence[str] = ()  # how Spark writes the body, once it has been translated

    def __call__(self, *args: Value) -> Value:
        assert self.apply is not None
        return self.apply(*args)

    def variable(self, place: int, kind: t.DataType, nullable: bool) -> Value:
        return Value(f"{self.sql}_{place}", kind, nullable, "namedlambdavariable()")


class Group(Protocol):
    """The rows that an aggregate or a window function works on."""

    distinct: bool
    ignore_nulls: bool

    def call(self, function: str, *args: Value | str, where: str = "", in_order: bool = False) -> str:
        """Calls one of the engine's aggregates. With in_order it sees the rows as they were sorted."""


@dataclass(frozen=True)
class Function:
    name: str
    takes: list[str]
    build: Callable[..., Value]
    role: str  # scalar, aggregate, window or generator
    label: Label  # how Spark writes a call, if not as name(arguments)
    nullable: bool | None  # None if the builder knows
    tests: str
    distinct: bool

    def arguments(self, given: Sequence[Value]) -> list[Value]:
        """Adds the defaults, and makes the implicit casts."""
        takes = self.takes
        if takes and takes[-1].endswith("*"):
            takes = takes[:-1] + [takes[-1][:-1]] * max(len(given) - len(takes) + 1, 0)
        missing = [kind for kind in takes[len(given) :] if not kind.endswith("?")]
        if len(given) > len(takes) or any("=" not in kind for kind in missing):
            raise refusal(f"{self.name} with {len(given)} arguments")
        nodes: list[Any] = [parse_expression(kind.partition("=")[2]) for kind in missing]
        defaults = [node if isinstance(node, Value) else call(node.name) for node in nodes]
        return [self._coerce(v, k) for v, k in zip([*given, *defaults], takes, strict=False)]

    def _coerce(self, value: Value, parameter: str) -> Value:
        kind = parameter.partition("=")[0].rstrip("?")
        kept, castable, target = _KINDS[kind]
        if isinstance(value, Closure) != (kind == "lambda"):
            raise invalid("INVALID_LAMBDA_FUNCTION_CALL", f"{self.name} has a lambda in the wrong place.")
        if isinstance(value.type, kept) and (kind, value.type) != ("any", types.VARIANT):
            return value
        if isinstance(value.type, castable) or (value.type == types.NULL and target != types.NULL):
            return cast(value, target)
        raise unsuited(self.name, value)

    def title(self, args: Sequence[Value], distinct: bool = False) -> str:
        names = [arg.name for arg in args]
        if callable(self.label):
            return self.label(*names)
        listed = "DISTINCT " * distinct + ", ".join(names)
        return (self.label or "{name}({all})").format(
            *names, name=self.name, NAME=self.name.upper(), all=listed
        )

    def __call__(self, given: Sequence[Value], group: Group | None = None) -> Value:
        args = self.arguments(given)
        value = self.build(*args) if group is None else self.build(group, *args)
        if self._stops_at_null and (sql := self._skipping(args)):
            value = replace(value, sql=sql)
        name = self.title([_named(arg) for arg in args], group is not None and group.distinct)
        if self.label == OWN:
            name = value.name
        nullable = value.nullable if self.nullable is None else self.nullable
        alias = value.alias if self.role == "generator" else None
        items = value.nullable_items if self.name == "array" else ()
        return Value(value.sql, value.type, nullable, name, alias, nullable_items=items)

    @property
    def _stops_at_null(self) -> bool:
        lenient = _TAKING_NULLS.fullmatch(self.name) or any("lambda" in kind for kind in self.takes)
        return self.role == "scalar" and not lenient and self.name not in _BARE.get()

    def _skipping(self, args: list[Value], done: int = 0) -> str | None:
        """Returns SQL in which no argument raises after one that is null, or None if none could."""
        order = list(range(len(args)))[:: -1 if self.name in _DIVISOR_FIRST else 1]
        for rank, place in list(enumerate(order))[done:]:
            first, later = args[place], [args[i] for i in order[rank + 1 :]]
            cast_here = self.takes[0] == "any" and first.type != types.STRING
            # A constant is left bare, so that a filter is pushed down. A lambda can't hold a subquery.
            risky = any(
                _varies(v) and (may_raise(v.sql) or (cast_here and v.type == types.STRING)) for v in later
            )
            if first.nullable and risky and not any("(SELECT" in v.sql for v in args):

                def guarded(sql: str, rank: int = rank, place: int = place) -> str:
                    given = [replace(v, sql=sql) if i == place else v for i, v in enumerate(args)]
                    return unless_null(sql, self._skipping(given, rank + 1) or self.build(*given).sql)

                return f"({let(guarded, first)})"
        return None


def _varies(value: Value) -> bool:
    return reads_a_column(value.sql) or "namedlambdavariable()" in value.name


def _named(arg: Value) -> Value:
    if not isinstance(arg, Closure):
        return arg
    return replace(arg, name=f"lambdafunction({arg.bodies[-1]}{', namedlambdavariable()' * arg.arity})")


FUNCTIONS: dict[str, Function] = {}


def unsuited(function: str, *args: Value) -> Exception:
    listed = " and ".join(f'"{types.spelled(arg.type)}"' for arg in args)
    return invalid(
        "DATATYPE_MISMATCH", f"{function} doesn't take {listed}, or sluice.pyspark doesn't support that."
    )


def call(name: str, *args: Value) -> Value:
    return FUNCTIONS[name](args)


def result(template: str, kind: t.DataType, *args: Value) -> Value:
    """Returns a value that may be null if an argument may be."""
    return Value(fill(template, *args), kind, any(arg.nullable for arg in args))


def function(
    names: str,
    takes: str,
    tests: str = "",
    *,
    label: Label = None,
    nullable: bool | None = None,
    role: str = "scalar",
    distinct: bool = False,
) -> Callable[[Builder], Builder]:
    def add(build: Builder) -> Builder:
        for name in names.split():
            kinds = takes.split(", ") if takes else []
            FUNCTIONS[name] = Function(name, kinds, build, role, label, nullable, tests, distinct)
        return build

    return add


def define(
    names: str,
    takes: str,
    gives: t.DataType | None,
    template: str,
    tests: str = "",
    *,
    label: Label = None,
    nullable: bool | None = None,
) -> None:
    """Adds a function that is one template. It gives its first argument's type if no other is named."""

    @function(names, takes, tests, label=label, nullable=nullable)
    def build(*args: Value) -> Value:
        kind = args[0].type if gives is None else gives
        return result(f"CAST({template} AS {types.engine_type(kind)})", kind, *args)
