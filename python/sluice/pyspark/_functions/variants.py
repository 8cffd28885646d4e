"""VARIANT, which is held as the JSON that Spark would write for it."""

import json

from pyspark.sql import types as t

from sluice.pyspark._casts import cast
from sluice.pyspark._functions.json import path_steps
from sluice.pyspark._functions.table import define, function
from sluice.pyspark._sql.tokens import parse_type
from sluice.pyspark._types import BOOLEAN, VARIANT
from sluice.pyspark._values import Value, in_go, quoted

_DOCUMENTS = 'js | \'[1.50, 1e2, -0.0, {"b": 10, "a": "é\\\\u0001"}]\''


def _shown(template: str) -> str:
    return " | ".join("=" + template.format(document) for document in _DOCUMENTS.split(" | "))


define("parse_json", "string", VARIANT, in_go("parse_json", "@0"), _shown("to_json(parse_json({}))"))
define(
    "is_variant_null", "variant", BOOLEAN, "@0 IS NOT DISTINCT FROM 'null'", "parse_json(js)", nullable=False
)


@function("try_parse_json", "string", _shown("CAST(try_parse_json({}) AS STRING)"), nullable=True)
def _try_parse_json(words: Value) -> Value:
    return Value(in_go("try_parse_json", words), VARIANT)


def _getting(name: str) -> None:
    @function(
        name,
        "variant, string, string?",
        " | ".join(f"try_parse_json(js), '$.a', '{kind}'" for kind in ("int", "string", "double", "boolean"))
        + " | try_parse_json(js), '$.d[1]', 'decimal(3,1)' | try_parse_json(js), '$.b', 'string'"
        + " | =try_parse_json(js):b.c::STRING AS c",
        label="{name}({0}, {1})",
        nullable=True,
    )
    def build(a: Value, path: Value, target: Value | None = None) -> Value:
        kind: t.DataType = parse_type(target.literal("a type")) if target else VARIANT
        found = in_go("variant_get", a, quoted(json.dumps(path_steps(path))))
        return cast(Value(found, VARIANT), kind, name.startswith("try"))


_getting("variant_get")
_getting("try_variant_get")
