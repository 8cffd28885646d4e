"""LIKE, and the functions of regular expressions."""

import re

from pyspark.sql import types as t

from sluice.pyspark._errors import invalid
from sluice.pyspark._functions.regex import Regex, translate
from sluice.pyspark._functions.table import call, function, result
from sluice.pyspark._types import BOOLEAN, INT, STRING, engine_type
from sluice.pyspark._values import Value, fill, in_go, let, literal, quoted, raising, refusing

_TEXTS = t.ArrayType(STRING, False)


def _regex(pattern: Value, only_testing: bool = False) -> Regex | None:
    return translate(pattern.constant, only_testing) if isinstance(pattern.constant, str) else None


def _search(name: str, kind: t.DataType, args: list[Value], regex: Regex | None, quick: str = "") -> Value:
    """Calls sluice's own matcher, or where RE2 agrees the quick template, in which @1 is its pattern."""

    def body(subject: str) -> str:
        sql = in_go(name, subject, *args[1:])
        sql = (
            f"CAST({f'CAST({sql} AS JSON)' if isinstance(kind, t.ArrayType) else sql} AS {engine_type(kind)})"
        )
        if regex is None or not quick:
            return sql
        usual = fill(quick, subject, str(regex), *args[2:])
        doubts = quoted("|".join(regex.doubts))
        return (
            f"CASE WHEN regexp_matches({subject}, {doubts}) THEN {sql} ELSE {usual} END"
            if regex.doubts
            else usual
        )

    return Value(f"({let(body, args[0])})", kind, any(arg.nullable for arg in args))


def _like_title(a: str, pattern: str, escape: str = "\\") -> str:
    return f"{a} LIKE {pattern}" + f" ESCAPE '{escape}'" * (escape != "\\")


@function(
    "like",
    "string, string, string?",
    r"s, 'a%' | s, '%b_' | s, '%\\%%' | s, '_' | =s LIKE '%/_%' ESCAPE '/' | s, s2",
    label=_like_title,
)
def _like(a: Value, pattern: Value, escape: Value | None = None) -> Value:
    mark = "\\" if escape is None else escape.literal("an escape character")
    nullable, sql = a.nullable or pattern.nullable, f"like_escape({a}, {pattern}, {quoted(mark)})"
    if not isinstance(pattern.constant, str):
        stray = quoted(f"(?s)([^{re.escape(mark)}]|{re.escape(mark)}[%_{re.escape(mark)}])*")
        message = "The pattern %s has a stray escape character."
        checked = raising(
            "NOT regexp_full_match(@1, @3)", "INVALID_FORMAT", message, "like_escape(@0, @1, @2)", "@1"
        )
        sql = fill(checked, a, pattern, quoted(mark), stray)
    elif mark not in pattern.constant:
        sql = f"({a} LIKE {pattern})"
    elif mark in re.sub(f"{re.escape(mark)}[%_{re.escape(mark)}]", "", pattern.constant):
        raise invalid("INVALID_FORMAT", f"The pattern {pattern.name} has a stray escape character.")
    return Value(sql, BOOLEAN, nullable)


@function("ilike", "string, string, string?", "s, 'A%' | s, '%É%'", label="ilike({0}, {1})")
def _ilike(a: Value, pattern: Value, escape: Value | None = None) -> Value:
    lowered = (
        literal(pattern.constant.lower()) if isinstance(pattern.constant, str) else call("lower", pattern)
    )
    return _like(call("lower", a), lowered, escape)


def _quantified(name: str, connective: str) -> None:
    words = f"{'NOT ' * name.startswith('not')}LIKE {name[-3:]}"

    @function(name, "string, string, string*", f"=s {words} ('a%', '%c')", label="{name}({0})", nullable=True)
    def build(a: Value, *patterns: Value) -> Value:
        tests = [f"{'NOT ' * name.startswith('not')}{_like(a, pattern)}" for pattern in patterns]
        return Value(f"({f' {connective} '.join(tests)})", BOOLEAN)


for _name in ("like", "notlike"):
    _quantified(f"{_name}any", "OR")
    _quantified(f"{_name}all", "AND")


@function(
    "rlike regexp regexp_like",
    "string, string",
    r"s, '^a.*c$' | s, '\\s' | s, '(?i)B' | s, '^.$' | s, '[^\\w,]{2}' | s, '\\p{Lu}' | s, s2 | s, '[\\s-_]' "
    r"| s, '(?m)^a(?!b)|c\\Z' | s, '(?i:[a-c&&[^b]]é?)\\b' | s, '(?<x>a).\\k<x>\\Qb\\E|,++,'",
    label="{NAME}({all})",
)
def _rlike(a: Value, pattern: Value) -> Value:
    return _search(
        "rlike", BOOLEAN, [a, pattern], _regex(pattern, only_testing=True), "regexp_matches(@0, @1)"
    )


@function(
    "regexp_replace",
    "string, string, string, int=1",
    r"s, '[ab]', '-' | s, '(a)(b)?', '$2$1\\$' | s, '^\\s*', '' | s, '\\s+$', '' | s, '.', '\\\\' "
    r"| s, 'a', s2 "
    r"| s, 'b*', '-' | s, '$', '!' | s, '(?<x>\\w)(?=\\w)', '${x}$10', 2 | s, '\\b', '/' | s, 'a', '$1'",
)
def _regexp_replace(a: Value, pattern: Value, new: Value, start: Value) -> Value:
    regex, quick = _regex(pattern), ""
    usable = regex and regex.repeats and start.constant == 1 and isinstance(new.constant, str)
    if usable and regex and re.fullmatch(rf"([^\\$@]|\$[0-{regex.groups}])*", new.constant):
        quick = "regexp_replace(@0, @1, " + quoted(new.constant.replace("$", "\\")) + ", 'g')"
    return _search("regexp_replace", STRING, [a, pattern, new, start], regex, quick)


def _has_group(regex: Regex | None, index: Value) -> bool:
    return regex is not None and isinstance(index.constant, int) and 0 <= index.constant <= regex.groups


@function(
    "regexp_extract",
    "string, string, int=1",
    r"s, '(\\w+),(\\w+)', 2 | s, '(x)?a' | s, '(c)$' | s, 'b*', 0 | s, '(?<=a)(.)(.)?', n | s, '\\w+$', 0",
)
def _regexp_extract(a: Value, pattern: Value, index: Value) -> Value:
    regex = _regex(pattern, only_testing=index.constant != 0)  # a group never holds what $ passes over
    quick = "regexp_extract(@0, @1, @2)" * _has_group(regex, index)
    return _search("regexp_extract", STRING, [a, pattern, index], regex, quick)


@function(
    "regexp_extract_all", "string, string, int=1", r"s, '(\\w)' | s, '(a)|b' | s, '\\W+', 0 | s, '(b*)'"
)
def _regexp_extract_all(a: Value, pattern: Value, index: Value) -> Value:
    regex = _regex(pattern)
    quick = "list_transform(regexp_extract_all(@0, @1, @2), lambda found: coalesce(found, ''))"
    usable = regex is not None and regex.repeats and _has_group(regex, index)
    return _search("regexp_extract_all", t.ArrayType(STRING), [a, pattern, index], regex, quick * usable)


@function("regexp_count", "string, string", r"s, '\\w' | s, 'a+'")
def _regexp_count(a: Value, pattern: Value) -> Value:
    return result("CAST(len(@0) AS INTEGER)", INT, _regexp_extract_all(a, pattern, literal(0)))


@function("regexp_substr", "string, string", r"s, '\\w+' | s, 'b*'", nullable=True)
def _regexp_substr(a: Value, pattern: Value) -> Value:
    return Value(f"nullif({_regexp_extract(a, pattern, literal(0))}, '')", STRING)


@function("regexp_instr", "string, string, int=0", "s, 'c|,'")
def _regexp_instr(a: Value, pattern: Value, index: Value) -> Value:
    wide = r"regexp_matches(@0, '[\x{10000}-\x{10ffff}]')"  # Java counts each of these as two
    subject = result(refusing(wide, "regexp_instr of characters past U+FFFF", "@0"), STRING, a)
    return _search("regexp_instr", INT, [subject, pattern, index], None)


@function(
    "split",
    "string, string, int=-1",
    r"s, ',' | s, '\\s+' | s, '[,b]', 2 | s, '' | s, ',', 0 | s, 'a', 1 | s, '', 2 | s, '(?=b)', n "
    r"| s, ',*' | s, s2",
)
def split(a: Value, pattern: Value, limit: Value) -> Value:
    regex = _regex(pattern)
    anywhere = regex is not None and not regex.may_be_empty and not re.search(r"\^|\\[AbB]", regex.source)
    unlimited = isinstance(limit.constant, int) and limit.constant <= 0
    quick = "string_split_regex(@0, @1)" * (anywhere and unlimited)
    return _search("split", _TEXTS, [a, pattern, limit], regex, quick)
