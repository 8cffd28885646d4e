"""Spark Connect's messages of expressions, as trees."""

import json
import re
from decimal import Decimal
from typing import Any

from pyspark.sql import types as t
from pyspark.sql.connect.types import proto_schema_to_pyspark_data_type

from sluice.pyspark import _tree as tree
from sluice.pyspark import _types as types
from sluice.pyspark._errors import refusal
from sluice.pyspark._sql.queries import parse_expression
from sluice.pyspark._sql.tokens import parse_name, parse_type
from sluice.pyspark._values import Value, decimal_literal, literal

_LITERALS: dict[str, t.DataType] = {
    "binary": types.BINARY,
    "boolean": types.BOOLEAN,
    "byte": types.BYTE,
    "short": types.SHORT,
    "integer": types.INT,
    "long": types.LONG,
    "float": types.FLOAT,
    "double": types.DOUBLE,
    "string": types.STRING,
    "date": types.DATE,
    "timestamp": types.TIMESTAMP,
    "timestamp_ntz": types.NTZ,
    "day_time_interval": types.DURATION,
}


def optional(message: Any, name: str) -> Any:
    return getattr(message, name) if message.HasField(name) else None


def constant(message: Any) -> Value:
    kind = message.WhichOneof("literal_type")
    if kind == "null":
        return literal(None, proto_schema_to_pyspark_data_type(message.null))
    if kind == "decimal" and Decimal(message.decimal.value).is_finite():
        return decimal_literal(Decimal(message.decimal.value))
    if kind not in _LITERALS:
        raise refusal(f"a literal of the kind {kind}")
    return literal(getattr(message, kind), _LITERALS[kind])


def expressions(messages: Any) -> list[tree.Node]:
    return [expression(message) for message in messages]


def order(message: Any) -> tree.Order:
    descending = message.direction == message.SORT_DIRECTION_DESCENDING
    return tree.Order(
        expression(message.child), descending, message.null_ordering == message.SORT_NULLS_FIRST
    )


def alias(message: Any) -> tree.Alias:
    metadata = json.loads(message.metadata) if message.metadata else None
    return tree.Alias(expression(message.expr), list(message.name), metadata)


def udf(message: Any) -> tree.Udf:
    if not message.HasField("python_udf"):
        raise refusal("functions in Java or Scala")
    python = message.python_udf
    named = [optional(arg, "named_argument_expression") for arg in message.arguments]
    args = expressions(
        given.value if given else arg for given, arg in zip(named, message.arguments, strict=True)
    )
    keywords = [given.key if given else None for given in named]
    kind = proto_schema_to_pyspark_data_type(python.output_type)
    return tree.Udf(message.function_name, args, kind, python.eval_type, python.command, keywords)


def expression(message: Any) -> tree.Node:
    kind = message.WhichOneof("expr_type")
    m = getattr(message, kind)
    match kind:
        case "literal":
            return constant(m)
        case "unresolved_attribute" if not m.is_metadata_column:
            return tree.Name(parse_name(m.unparsed_identifier), optional(m, "plan_id"))
        case "unresolved_named_lambda_variable":
            return tree.Name(list(m.name_parts))
        case "unresolved_star":
            return tree.Star(parse_name(m.unparsed_target)[:-1], optional(m, "plan_id"))
        case "unresolved_regex" if pattern := re.fullmatch("`(.*)`", m.col_name, re.S):
            return tree.Star(pattern=pattern[1])
        case "unresolved_regex":
            return tree.Name(parse_name(m.col_name), optional(m, "plan_id"))
        case "subquery_expression" if m.subquery_type != m.SUBQUERY_TYPE_TABLE_ARG:
            form = m.SubqueryType.Name(m.subquery_type).removeprefix("SUBQUERY_TYPE_").lower()
            return tree.Subquery(form, m.plan_id, expressions(m.in_subquery_values))
        case "unresolved_function" | "call_function":
            return tree.Call(
                m.function_name.lower(), expressions(m.arguments), getattr(m, "is_distinct", False)
            )
        case "expression_string":
            return parse_expression(m.expression)
        case "alias":
            return alias(m)
        case "cast" if m.eval_mode != m.EVAL_MODE_LEGACY:
            target = parse_type(m.type_str) if m.type_str else proto_schema_to_pyspark_data_type(m.type)
            return tree.Cast(expression(m.expr), target, m.eval_mode == m.EVAL_MODE_TRY)
        case "sort_order":
            return order(m)
        case "lambda_function":
            return tree.Lambda([variable.name_parts[0] for variable in m.arguments], expression(m.function))
        case "unresolved_extract_value":
            return tree.Call("[]", expressions([m.child, m.extraction]))
        case "update_fields":
            new = expressions([m.value_expression] if m.HasField("value_expression") else [])
            return tree.Call("update_fields", [expression(m.struct_expression), literal(m.field_name), *new])
        case "window":
            over = tree.Over(
                expression(m.window_function), expressions(m.partition_spec), list(map(order, m.order_spec))
            )
            if frame := optional(m, "frame_spec"):
                unit = "ROWS" if frame.frame_type == frame.FRAME_TYPE_ROW else "RANGE"
                over.frame = unit, _bound(frame.lower), _bound(frame.upper)
            return over
        case "common_inline_user_defined_function":
            return udf(m)
    raise refusal(f"an expression of the kind {kind}")


def _bound(message: Any) -> tree.Node | None:
    if message.unbounded:
        return None
    return (
        literal(0) if message.current_row else literal(constant(message.value.literal).constant, types.LONG)
    )
