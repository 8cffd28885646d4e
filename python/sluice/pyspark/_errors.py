"""PySpark's own errors, for what is refused, what is wrong in a query, and what fails as it runs."""

import re

from pyspark.errors import PySparkException
from pyspark.errors.exceptions import connect as errors

from sluice._connection import Error

REFUSED = "UNSUPPORTED_BY_SLUICE"

_CLASSES: dict[str, type[errors.SparkConnectGrpcException]] = {
    REFUSED: errors.UnsupportedOperationException,
    "ARITHMETIC_OVERFLOW": errors.ArithmeticException,
    "CAST_OVERFLOW": errors.ArithmeticException,
    "DIVIDE_BY_ZERO": errors.ArithmeticException,
    "REMAINDER_BY_ZERO": errors.ArithmeticException,
    "NUMERIC_VALUE_OUT_OF_RANGE": errors.ArithmeticException,
    "CAST_INVALID_INPUT": errors.NumberFormatException,
    "CANNOT_PARSE_TIMESTAMP": errors.DateTimeException,
    "DATETIME_FIELD_OUT_OF_BOUNDS": errors.DateTimeException,
    "INVALID_ARRAY_INDEX": errors.ArrayIndexOutOfBoundsException,
    "INVALID_ARRAY_INDEX_IN_ELEMENT_AT": errors.ArrayIndexOutOfBoundsException,
    "INVALID_TIMEZONE": errors.DateTimeException,
    "ILLEGAL_ARGUMENT": errors.IllegalArgumentException,
    "STREAM_FAILED": errors.StreamingQueryException,
    "PYTHON_EXCEPTION": errors.PythonException,
}

# The engine's own words, for the faults that the generated SQL leaves to it.
_ENGINE_FAULTS = {
    r"^Overflow": "ARITHMETIC_OVERFLOW",
    r"^(Division|Modulo) by zero": "DIVIDE_BY_ZERO",
    r"^Type \w+ with value .* out of range": "CAST_OVERFLOW",
    r"^(Casting value|Could not cast value|Failed to cast decimal)": "NUMERIC_VALUE_OUT_OF_RANGE",
    r"^Could not convert .* DECIMAL": "NUMERIC_VALUE_OUT_OF_RANGE",
    r"^Map keys must be unique": "DUPLICATED_MAP_KEY",
    r"^Map keys can not be NULL": "NULL_MAP_KEY",
    r'File ".*", line \d+': "PYTHON_EXCEPTION",
}


_BEYOND_THE_ENGINE = (
    r"which Spark reads in another way|has no option|holds a line break|"
    r": option \w+ must be|holds no data to find the columns|"
    r"(?i:not (yet |currently )?(supported|implemented))|^Max expression depth"
)


def refusal(what: str) -> PySparkException:
    return failure(REFUSED, f"sluice.pyspark doesn't support {what}")


def invalid(condition: str, message: str) -> PySparkException:
    return errors.AnalysisException(f"[{condition}] {message}", errorClass=condition)


def mismatch(message: str) -> PySparkException:
    return invalid("DATATYPE_MISMATCH", message)


def unparsable(message: str) -> PySparkException:
    return errors.ParseException(f"[PARSE_SYNTAX_ERROR] {message}", errorClass="PARSE_SYNTAX_ERROR")


def failure(condition: str, message: str) -> PySparkException:
    kind = _CLASSES.get(condition, errors.SparkRuntimeException)
    if condition == "CAST_INVALID_INPUT" and re.search('"(DATE|TIMESTAMP)', message):
        kind = errors.DateTimeException
    return kind(f"[{condition}] {message}", errorClass=condition)


def from_engine(error: Error) -> PySparkException:
    text = str(error)
    if raised := re.search(r"<<(\w+): (.*)>>", text, re.S):
        return failure(raised[1], raised[2])
    for words, condition in _ENGINE_FAULTS.items():
        if re.search(words, text):
            return failure(condition, text)
    if re.search(_BEYOND_THE_ENGINE, text):
        return refusal(f"this: {text}")
    return errors.SparkException(text)
