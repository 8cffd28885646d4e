"""Tokens, and the reading of names and types from them."""

import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from pyspark.errors import PySparkException
from pyspark.sql import types as t

from sluice.pyspark import _types as types
from sluice.pyspark._errors import refusal, unparsable

T = TypeVar("T")

_TOKEN = re.compile(
    r"""(?P<blank>\s+|--[^\n]*|/\*(?:/\*(?:(?!\*/).)*\*/|(?!/\*|\*/).)*\*/)
    |(?P<raw>[rR](?:'[^']*'|"[^"]*"))
    |(?P<string>'(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.|"")*")
    |(?P<name>`(?:[^`]|``)*`)
    |(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?(?i:BD|[LSYDF])?(?![\w.]))
    |(?P<word>\w+)
    |(?P<symbol><=>|<>|!=|<=|>=|==|\|\||::|->|.)""",
    re.X | re.S | re.A,
)
_ESCAPES = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a", "%": "\\%", "_": "\\_"}
_TYPES: dict[str, t.DataType] = {
    name: kind
    for names, kind in {
        "VOID": types.NULL,
        "BOOLEAN": types.BOOLEAN,
        "STRING": types.STRING,
        "BINARY": types.BINARY,
        "TINYINT BYTE": types.BYTE,
        "SMALLINT SHORT": types.SHORT,
        "INT INTEGER": types.INT,
        "BIGINT LONG": types.LONG,
        "FLOAT REAL": types.FLOAT,
        "DOUBLE": types.DOUBLE,
        "DATE": types.DATE,
        "TIMESTAMP TIMESTAMP_LTZ": types.TIMESTAMP,
        "TIMESTAMP_NTZ": types.NTZ,
        "VARIANT": t.VariantType(),
    }.items()
    for name in names.split()
}
UNITS = ["YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"]


class Token(NamedTuple):
    kind: str
    text: str
    start: int


def _token(found: re.Match[str]) -> Token:
    kind, text = found.lastgroup or "", found[0]
    if kind == "raw":
        kind, text = "string", text[2:-1]
    elif kind == "name":
        text = text[1:-1].replace("``", "`")
    elif kind == "string":
        text = re.sub(
            rf"\\(u[0-9a-fA-F]{{4}}|U[0-9a-fA-F]{{8}}|[01][0-7][0-7]|.)|{text[0] * 2}",
            _unescape,
            text[1:-1],
            flags=re.S,
        )
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return Token(kind, text, found.start())


def _unescape(found: re.Match[str]) -> str:
    code = found[1]
    if code is None:
        return found[0][0]
    if len(code) == 1:
        return _ESCAPES.get(code, code)
    return chr(int(code[1:], 16) if code[0] in "uU" else int(code, 8))


def interval_type(first: str, last: str) -> t.DayTimeIntervalType | t.YearMonthIntervalType:
    start, end = UNITS.index(first), UNITS.index(last)
    if start > end or start < 2 <= end:
        raise refusal(f"an interval of {first} to {last}")
    return t.YearMonthIntervalType(start, end) if end < 2 else t.DayTimeIntervalType(start - 2, end - 2)


class Tokens:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = [_token(found) for found in _TOKEN.finditer(text) if found.lastgroup != "blank"]
        self.at = 0

    def peek(self, ahead: int = 0) -> Token:
        index = self.at + ahead
        return self.tokens[index] if index < len(self.tokens) else Token("end", "", len(self.text))

    def key(self, ahead: int = 0) -> str:
        """Returns a keyword in capitals or a symbol, and nothing for any other token."""
        token = self.peek(ahead)
        return token.text.upper() if token.kind in ("word", "symbol") else ""

    def next(self) -> Token:
        self.at += 1
        return self.peek(-1)

    def take(self, *phrases: str) -> str:
        """Passes over the first of the phrases that comes next, and returns it."""
        for phrase in phrases:
            words = phrase.split()
            if all(self.key(i) == word for i, word in enumerate(words)):
                self.at += len(words)
                return phrase
        return ""

    def expect(self, *phrases: str) -> str:
        if taken := self.take(*phrases):
            return taken
        raise self.unexpected()

    def unexpected(self) -> PySparkException:
        rest = self.text[self.peek().start :]
        place = f"'{rest[:40]}'" if rest else "the end of the text"
        return unparsable(f"Syntax error, or syntax that sluice.pyspark doesn't support, at {place}.")

    def whole(self, result: T) -> T:
        while self.take(";"):
            pass
        if self.peek().kind != "end":
            raise self.unexpected()
        return result

    def of_kind(self, *kinds: str) -> str:
        if self.peek().kind not in kinds:
            raise self.unexpected()
        return self.next().text

    def name(self) -> str:
        return self.of_kind("word", "name")

    def several(self, item: Callable[[], T], separator: str = ",") -> list[T]:
        items = [item()]
        while self.take(separator):
            items.append(item())
        return items

    def bracketed(self, item: Callable[[], T], may_be_empty: bool = False) -> list[T]:
        self.expect("(")
        items = [] if may_be_empty and self.key() == ")" else self.several(item)
        self.expect(")")
        return items

    def type(self) -> t.DataType:
        word = self.name().upper()
        if word in ("DECIMAL", "DEC", "NUMERIC", "CHAR", "VARCHAR"):
            sizes = self.bracketed(lambda: int(self.of_kind("number"))) if self.key() == "(" else []
            if "CHAR" in word:
                if len(sizes) != 1:
                    raise unparsable(f"The type {word} needs a length. Use STRING for text of any length.")
                return t.CharType(*sizes) if word == "CHAR" else t.VarcharType(*sizes)
            return t.DecimalType(*sizes)
        if word == "INTERVAL" and (first := self.take(*UNITS)):
            return interval_type(first, self.expect(*UNITS) if self.take("TO") else first)
        if word in _TYPES:
            return _TYPES[word]
        if word not in ("ARRAY", "MAP", "STRUCT"):
            raise unparsable(f"The type {word} is unknown, or sluice.pyspark doesn't support it.")
        self.expect("<")
        kind: t.DataType
        if word == "STRUCT":
            kind = t.StructType(self.several(self.field))
        elif word == "ARRAY":
            kind = t.ArrayType(self.type())
        else:
            key = self.type()
            self.expect(",")
            kind = t.MapType(key, self.type())
        self.expect(">")
        return kind

    def field(self) -> t.StructField:
        name = self.name()
        self.take(":")
        kind, nullable = self.type(), not self.take("NOT NULL")
        return t.StructField(
            name, kind, nullable, {"comment": self.of_kind("string")} if self.take("COMMENT") else {}
        )


def parse_type(text: str) -> t.DataType:
    """Reads a type, or a list of columns."""
    tokens = Tokens(text)
    if tokens.key(1) == ":" or (tokens.peek(1).kind == "word" and tokens.key(1) not in UNITS):
        return tokens.whole(t.StructType(tokens.several(tokens.field)))
    return tokens.whole(tokens.type())


def parse_name(text: str) -> list[str]:
    """Splits a column's or a table's name at the dots that aren't within backticks."""
    part = r"`(?:[^`]|``)*`|[^.`]+"
    if text and not re.fullmatch(rf"(?:{part})(?:\.(?:{part}))*", text):
        raise unparsable(f"The name {text} has a stray dot or backtick.")
    return [p[1:-1].replace("``", "`") if p[0] == "`" else p for p in re.findall(part, text)] or [""]
