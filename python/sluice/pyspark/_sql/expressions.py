"""Expressions, from the loosest operator to the tightest."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import reduce

from sluice.pyspark import _tree as tree
from sluice.pyspark._errors import invalid, refusal
from sluice.pyspark._sql import literals
from sluice.pyspark._sql.tokens import UNITS, Tokens, parse_type
from sluice.pyspark._tree import Call, Node
from sluice.pyspark._values import Value, literal

_COMPARISONS = ("=", "==", "<=>", "<>", "!=", "<=", ">=", "<", ">")
_LEVELS = [
    _COMPARISONS,
    ("|",),
    ("^",),
    ("&",),
    ("< <", "> > >", "> >"),
    ("+", "-", "||"),
    ("*", "/", "%", "DIV"),
]
VARIABLE = re.compile(r"\$\{(\w+:)?(\S+?)\}")
_CONSTANTS = {"NULL": None, "TRUE": True, "FALSE": False}
_CASTING = re.compile("boolean|(tiny|small|big)?int|float|double|decimal|date|timestamp|binary|string")
_UNIT_FIRST = {"timestampadd", "timestampdiff", "dateadd", "datediff", "date_add", "date_diff"}
# Words that end an expression or a table, and so can't be its alias without AS.
_RESERVED = re.compile(
    "ANTI|CLUSTER|COLLATE|CROSS|DISTRIBUTE|EXCEPT|FOR|FROM|FULL|GROUP|HAVING|INNER|INTERSECT|JOIN|LATERAL|LEFT|"
    "LIMIT|MINUS|NATURAL|OFFSET|ON|ORDER|PIVOT|QUALIFY|RIGHT|SELECT|SEMI|SORT|TABLESAMPLE|UNION|UNPIVOT|"
    "USING|WHERE|WINDOW"
)


def fields(node: Node) -> list[Node]:
    """Returns the items of a list in parentheses, or else the one expression."""
    return node.args if isinstance(node, Call) and node.name == "()" else [node]


def _like_several(node: Node, patterns: list[Node], negated: bool, every: bool) -> Node:
    if all(isinstance(p, Value) and isinstance(p.constant, str) for p in patterns):
        return Call(f"{'not' * negated}like{'all' if every else 'any'}", [node, *patterns])
    tests = [Call("like", [node, pattern]) for pattern in patterns]
    tests = [Call("not", [test]) for test in tests] if negated else tests
    return reduce(lambda a, b: Call("and" if every else "or", [a, b]), tests)


class ExpressionParser(Tokens):
    def __init__(
        self, text: str, named: Mapping[str, Node] | None = None, given: Sequence[Node] = ()
    ) -> None:
        if variable := VARIABLE.search(text):
            raise refusal(f"{variable[0]} here, which Spark would replace with a variable's value")
        super().__init__(text)
        self._named = named or {}
        self._given = list(given)
        self.windows: list[tuple[str, tree.Over]] = []  # those that name a WINDOW clause yet to come

    def query(self) -> tree.Query:
        raise NotImplementedError

    def at_query(self, ahead: int = 0) -> bool:
        return self.key(ahead) in ("SELECT", "WITH", "VALUES") and self.key(ahead + 1) not in (")", ",")

    def at_alias(self) -> bool:
        return self.peek().kind in ("word", "name") and not _RESERVED.fullmatch(self.key())

    def alias(self) -> str | None:
        return self.name() if self.take("AS") or self.at_alias() else None

    def item(self) -> Node:
        node = self.expression()
        if self.key() == "AS" and self.key(1) == "(":
            self.next()
            return tree.Alias(node, self.bracketed(self.name))
        name = self.alias()
        return node if name is None else tree.Alias(node, [name])

    def expression(self) -> Node:
        node = self._conjunction()
        while self.take("OR"):
            node = Call("or", [node, self._conjunction()])
        return node

    def _conjunction(self) -> Node:
        node = self._negation()
        while self.take("AND"):
            node = Call("and", [node, self._negation()])
        return node

    def _negation(self) -> Node:
        return Call("not", [self._negation()]) if self.take("NOT", "!") else self._predicate(self._binary())

    def _predicate(self, node: Node) -> Node:
        if self.take("IS"):
            negated = bool(self.take("NOT"))
            word = self.expect("NULL", "UNKNOWN", "TRUE", "FALSE", "DISTINCT FROM")
            if word in ("NULL", "UNKNOWN"):
                return Call("isnotnull" if negated else "isnull", [node])
            test: Node = Call(
                "<=>", [node, literal(word == "TRUE") if word in _CONSTANTS else self._binary()]
            )
            return Call("not", [test]) if negated == (word in _CONSTANTS) else test
        words = ("BETWEEN", "IN", "LIKE", "ILIKE", "RLIKE", "REGEXP")
        negated = self.key(1) in words and bool(self.take("NOT"))
        word = self.take(*words)
        if not word:
            return node
        if word == "BETWEEN":
            low = self._binary()
            self.expect("AND")
            test = Call("between", [node, low, self._binary()])
        elif word == "IN" and self.at_query(1):
            test = tree.Subquery("in", self.bracketed(self.query)[0], fields(node))
        elif word == "IN":
            test = Call("in", [node, *self.bracketed(self.expression)])
        elif word == "LIKE" and self.key(1) == "(" and (quantifier := self.take("ANY", "SOME", "ALL")):
            return _like_several(node, self.bracketed(self.expression), negated, quantifier == "ALL")
        else:
            args = [node, self._binary(), *([literal(self.of_kind("string"))] if self.take("ESCAPE") else [])]
            test = Call("rlike" if word == "REGEXP" else word.lower(), args)
        return Call("not", [test]) if negated else test

    def _binary(self, level: int = 0) -> Node:
        if level == len(_LEVELS):
            return self._unary()
        node = self._binary(level + 1)
        while symbol := self.take(*_LEVELS[level]):
            args = [node, self._binary(level + 1)]
            if symbol in ("<>", "!="):
                node = Call("not", [Call("=", args)])
            else:
                node = Call("concat" if symbol == "||" else symbol.lower().replace(" ", ""), args)
        return node

    def _unary(self) -> Node:
        node: Node
        if self.key() == "-" and self.peek(1).kind == "number":
            node = literals.number(self.next().text + self.next().text)
        elif symbol := self.take("-", "+", "~"):
            return Call({"-": "unary-", "+": "positive", "~": "~"}[symbol], [self._unary()])
        else:
            node = self._primary()
        while symbol := self.take("[", ".", "::", ":"):
            if symbol == ":":
                node = self._variant_path(node)
            elif symbol == "::":
                node = tree.Cast(node, self.type(), in_sql=True)
            elif symbol == "[":
                node = Call("[]", [node, self.expression()])
                self.expect("]")
            elif isinstance(node, tree.Name):
                node = self._star(node.parts) if self.take("*") else tree.Name([*node.parts, self.name()])
            else:
                node = Call("[]", [node, literal(self.name())])
        return node

    def _variant_path(self, node: Node) -> Node:
        path = "$." + (name := self.name())
        while symbol := self.take(".", "["):
            path += (
                f".{(name := self.name())}"
                if symbol == "."
                else f"[{self.of_kind('number')}{self.expect(']')}"
            )
        return tree.Alias(Call("variant_get", [node, literal(path)]), [name])

    def _star(self, parts: list[str]) -> Node:
        excepts = self.key() == "EXCEPT" and self.key(1) == "(" and not self.at_query(2)
        return tree.Star(parts, None, self.bracketed(self.name) if excepts and self.next() else [])

    def _primary(self) -> Node:
        kind, word = self.peek().kind, self.key()
        if kind == "number":
            return literals.number(self.next().text)
        if kind == "string":
            text = self.next().text
            while self.peek().kind == "string":
                text += self.next().text
            return literal(text)
        if self.take("*"):
            return self._star([])
        if self.take("?", ":"):
            return self._parameter(self.name() if word == ":" else None)
        if word == "(":
            return self._parenthesized()
        if word in _CONSTANTS:
            self.next()
            return literal(_CONSTANTS[word])
        if (word in literals.TYPED or word == "X") and self.peek(1).kind == "string":
            return literals.typed(self.next().text.upper(), self.next().text)
        if word == "INTERVAL" and (self.peek(1).kind in ("string", "number") or self.key(1) == "-"):
            return self._interval()
        if self.take("CASE"):
            return self._case()
        if word == "EXISTS" and self.at_query(2):
            self.next()
            return tree.Subquery("exists", self.bracketed(self.query)[0])
        name = self.name()
        if self.take("->"):
            return tree.Lambda([name], self.expression())
        if self.take("("):
            return self._call(name.lower())
        return tree.Name([name])

    def _parameter(self, name: str | None) -> Node:
        if name is None and self._given:
            return self._given.pop(0)
        if name is not None and name in self._named:
            return self._named[name]
        raise invalid("UNBOUND_SQL_PARAMETER", f"The parameter {name or '?'} has no value in args.")

    def _parenthesized(self) -> Node:
        if self.at_query(1):
            return tree.Subquery("scalar", self.bracketed(self.query)[0])
        items = self.bracketed(self.item)
        if self.take("->"):
            return tree.Lambda([i.parts[0] for i in items if isinstance(i, tree.Name)], self.expression())
        return items[0] if len(items) == 1 else Call("()", items)

    def _interval(self) -> Node:
        self.next()
        if self.peek().kind == "string" and self.key(1).removesuffix("S") not in literals.AMOUNTS:
            return literals.interval_from_words(self.next().text)
        if self.key(2) == "TO":
            text, first = self.of_kind("string"), self.expect(*UNITS)
            self.next()
            return literals.interval_range(text, first, self.expect(*UNITS))
        amounts = []
        while self.key(1 + (self.key() == "-")).removesuffix("S") in literals.AMOUNTS:
            if self.peek(self.key() == "-").kind not in ("string", "number"):
                break
            amounts.append((self.take("-") + self.next().text, self.name()))
        return literals.interval(amounts)

    def _case(self) -> Node:
        subject = None if self.key() == "WHEN" else self.expression()
        args: list[Node] = []
        while self.take("WHEN"):
            test = self.expression()
            self.expect("THEN")
            args += [test if subject is None else Call("=", [subject, test]), self.expression()]
        if self.take("ELSE"):
            args.append(self.expression())
        self.expect("END")
        return Call("when", args)

    def _call(self, name: str) -> Node:
        if name in ("cast", "try_cast"):
            child = self.expression()
            self.expect("AS")
            node = tree.Cast(child, self.type(), name == "try_cast", in_sql=True)
            self.expect(")")
            return node
        if _CASTING.fullmatch(name):
            node = tree.Cast(self.expression(), parse_type(name), unwritten=True, in_sql=True)
            self.expect(")")
            return node
        call = Call(name, [], distinct=self.take("DISTINCT", "ALL") == "DISTINCT")
        if self.key() != ")":
            self._arguments(call)
        if call == Call("count", [tree.Star()]):
            call.args = [literal(1)]
        call.ignore_nulls = bool(self.take("IGNORE NULLS"))
        self.expect(")")
        if self.take("WITHIN GROUP ( ORDER BY"):
            call.within = self.several(self.order)
            self.expect(")")
        if self.take("FILTER ( WHERE"):
            call.where = self.expression()
            self.expect(")")
        if nulls := self.take("IGNORE NULLS", "RESPECT NULLS"):
            call.ignore_nulls |= nulls == "IGNORE NULLS"
            call.name = {"first_value": "first", "last_value": "last"}.get(call.name, call.name)
        if not self.take("OVER"):
            return call
        if self.key() == "(":
            return self.window(call)
        over = tree.Over(call, [], [])
        self.windows.append((self.name().lower(), over))
        return over

    def _arguments(self, call: Call) -> None:
        """Reads a call's arguments, of which the standard parts some with keywords."""
        if call.name == "extract":
            unit = literal(self.of_kind("word", "string"))
            self.expect("FROM")
            call.args = [unit, self.expression()]
        elif call.name == "trim" and (side := self.take("BOTH", "LEADING", "TRAILING")):
            call.name = {"BOTH": "trim", "LEADING": "ltrim", "TRAILING": "rtrim"}[side]
            call.args = [] if self.key() == "FROM" else [self._binary()]
            self.expect("FROM")
            call.args.append(self.expression())
        elif call.name == "position":
            call.args = [self._binary()]
            if self.expect("IN", ",") == "IN":
                call.name = "locate"
            call.args += self.several(self.expression)
        else:
            call.args = self.several(self.item if call.name == "struct" else self.expression)
            while call.name in ("substring", "substr", "trim", "overlay") and self.take(
                "PLACING", "FROM", "FOR"
            ):
                call.name = call.name.replace("substr", "substring") if call.name == "substr" else call.name
                call.args.append(self.expression())
            if call.name in _UNIT_FIRST and len(call.args) == 3 and isinstance(call.args[0], tree.Name):
                call.name = "timestampadd" if call.name.endswith("add") else "timestampdiff"
                call.args[0] = literal(call.args[0].parts[0])

    def order(self) -> tree.Order:
        child = self.expression()
        descending = self.take("ASC", "DESC") == "DESC"
        nulls = self.take("NULLS FIRST", "NULLS LAST")
        return tree.Order(child, descending, nulls == "NULLS FIRST" if nulls else not descending)

    def window(self, function: Node) -> tree.Over:
        self.expect("(")
        partition = self.several(self.expression) if self.take("PARTITION BY") else []
        over = tree.Over(function, partition, self.several(self.order) if self.take("ORDER BY") else [])
        if unit := self.take("ROWS", "RANGE"):
            between = self.take("BETWEEN")
            low = self._bound("PRECEDING")
            over.frame = unit, low, self._bound("FOLLOWING") if between and self.expect("AND") else literal(0)
        self.expect(")")
        return over

    def _bound(self, outward: str) -> Node | None:
        if self.take(f"UNBOUNDED {outward}"):
            return None
        if self.take("CURRENT ROW"):
            return literal(0)
        offset = self._primary()
        if not isinstance(offset, Value) or not isinstance(offset.constant, int | float | Decimal):
            raise refusal("a window's bound that isn't a number or an interval")
        if self.expect("PRECEDING", "FOLLOWING") == "FOLLOWING":
            return replace(offset, alias="offset")  # so that a 0 isn't named CURRENT ROW
        return replace(literal(-offset.constant, offset.type), name=f"(- {offset.name})")
