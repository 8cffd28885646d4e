"""Java's regular expressions as the engine's RE2, where the two agree. It is quicker than sluice's own."""

import re
from dataclasses import dataclass

from sluice.pyspark._values import quoted

LINE_ENDS = r"\n\r\x{85}\x{2028}\x{2029}"
_SPACES = r" \t\n\x0b\f\r"
_CLASSES = {
    "Alpha": "a-zA-Z",
    "Digit": "0-9",
    "Alnum": "a-zA-Z0-9",
    "Upper": "A-Z",
    "Lower": "a-z",
    "Punct": "[:punct:]",
}
_PIECE = re.compile(
    r"\\[pP]\{\w+\}|\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|\\.|"
    r"\(\?<[a-zA-Z][a-zA-Z0-9]*>|\(\?.|\{\d+(?:,\d*)?\}|\[\^?|&&|.",
    re.S,
)


@dataclass
class Regex:
    source: str
    pattern: str
    groups: int
    may_be_empty: bool
    doubts: list[str]  # patterns of text on which the two might differ

    def __str__(self) -> str:
        return quoted(self.pattern)

    @property
    def repeats(self) -> bool:
        """After a match, Java may find an empty one at the same place, and RE2 doesn't."""
        return not self.may_be_empty or (self.source.startswith("^") and "|" not in self.source)


def translate(source: str, only_testing: bool = False) -> Regex | None:
    flags = found[0] if (found := re.match(r"\(\?[is]+\)", source)) else ""
    doubts = set()
    if "i" in flags:
        if not source.isascii() or re.search(r"\\[pPux]", source):
            return None
        doubts.add(r"[\x{17f}\x{212a}]")  # the long s and the Kelvin sign
    pieces = _PIECE.findall(source[len(flags) :])
    out, shape = [flags], []  # shape is a like pattern for Python, which tells what it can match
    inside = False
    for i, piece in enumerate(pieces):
        before, new, like = pieces[i - 1] if i else "", piece, piece
        if piece[0] == "\\":
            new = _escape(piece, inside) or ""
            like = "" if piece in (r"\b", r"\B", r"\A", r"\z") else "x"
            if not new:
                return None
            if piece in (r"\b", r"\B"):
                doubts.add(r"[^\x00-\x7f]")
        elif inside:
            in_range = piece == "-" and before[:2] in (r"\s", r"\p") and pieces[i + 1 : i + 2] != ["]"]
            if piece[:2] in ("[", "[^", "&&", "(?") or in_range or (piece == "]" and before in ("[", "[^")):
                return None
            inside = piece != "]"
        elif piece[0] == "[":
            inside, like = True, "x"
        elif piece == "." and "s" not in flags:
            new = f"[^{LINE_ENDS}]"
        elif piece == "$" and only_testing and i == len(pieces) - 1:
            new = rf"(?:\r\n|[{LINE_ENDS}])?$"
        elif piece == "$":
            doubts.add(f"[{LINE_ENDS}]$")
        elif piece.startswith("(?<") and len(piece) > 3:
            new = like = "("
        elif (
            (piece.startswith("(?") and piece != "(?:")
            or re.fullmatch(r"\{|\{.*\d{4}.*", piece)
            or piece == "+"
            and re.fullmatch(r"[*+?]|\{.*\}", before)
        ):
            return None
        out.append(new)
        if piece[0] == "[" or not (inside or piece == "]"):
            shape.append("" if like in ("^", "$") else like)
    try:
        compiled = re.compile("".join(shape))
    except re.error:
        return None
    repeats_nothing = re.search(
        r"[*|].*\)[*+{]|[^(]\?.*\)[*+{]", compiled.pattern
    )  # and leaves another group
    if inside or compiled.groups > 9 or repeats_nothing:
        return None
    return Regex(source, "".join(out), compiled.groups, bool(compiled.fullmatch("")), sorted(doubts))


def _escape(piece: str, inside: bool) -> str | None:
    letter = piece[1:2]
    members = _SPACES if letter in ("s", "S") else _CLASSES.get(piece[3:-1]) if letter in ("p", "P") else None
    if members:
        if letter.isupper():
            return None if inside else f"[^{members}]"
        return members if inside else f"[{members}]"
    if letter == "u":
        return (
            rf"\x{{{piece[2:]}}}" if len(piece) == 6 and not re.match("[dD][89a-fA-F]", piece[2:]) else None
        )
    if re.fullmatch(r"\\([dDwWtnrf]|x..|[pP]\{[LMNPSZ][a-z]?\}|[ -/:-@\[-`{-~])", piece):
        return " " if letter == " " else piece
    return piece if letter and letter in "bBAz" and not inside else None
