"""Digests, and Spark's own hashes."""

from pyspark.sql import types as t

from sluice.pyspark import _types as types
from sluice.pyspark._functions.arithmetic import unscaled
from sluice.pyspark._functions.table import define, function, unsuited
from sluice.pyspark._types import (
    BINARY,
    BOOLEAN,
    DATE,
    DOUBLE,
    FLOAT,
    INT,
    LONG,
    NTZ,
    NULL,
    STRING,
    TIMESTAMP,
)
from sluice.pyspark._values import Value, digest, field, in_go, let

define("md5", "binary", STRING, "md5(@0)", "s | x")
define("sha1 sha", "binary", STRING, "sha1(@0)", "s | x")
define("crc32", "binary", LONG, in_go("digest", "'crc32'", "hex(@0)"), "s | x")
define(
    "sha2",
    "binary, int",
    STRING,
    f"CASE WHEN @1 = 256 THEN sha256(@0) ELSE {in_go('digest', '@1', 'hex(@0)')} END",
    "s, 256 | x, 0 | s, 224 | s, 384 | x, 512 | s, n",
    nullable=True,
)

# How each type is given to the hash: as what, and by which SQL.
_HASHED: dict[t.DataType, tuple[str, str]] = {
    **dict.fromkeys([NULL, BOOLEAN, types.BYTE, types.SHORT, INT], ("int", "CAST({} AS INTEGER)")),
    **dict.fromkeys([TIMESTAMP, NTZ], ("long", "epoch_us({})")),
    DATE: ("int", "{} - DATE '1970-01-01'"),
    LONG: ("long", "{}"),
    FLOAT: ("float", "{}"),
    DOUBLE: ("double", "{}"),
    STRING: ("text", "{}"),
    BINARY: ("hex", "hex({})"),
}


def mixed(name: str, value: Value, seed: str) -> str:
    """Each value's hash is the seed of the next, and a null leaves the seed as it is."""
    kind = value.type

    def body(sql: str, before: str) -> str:
        if isinstance(kind, t.StructType):
            for f in kind:
                before = mixed(name, Value(field(sql, f.name), f.dataType), before)
            return before
        if isinstance(kind, t.ArrayType):
            total, item = f"h{digest(sql)}", f"i{digest(sql)}"
            step = mixed(name, Value(item, kind.elementType), total)
            return f"coalesce(list_reduce({sql}, lambda {total}, {item}: {step}, {before}), {before})"
        if isinstance(kind, t.DecimalType):
            form, given = "long" if kind.precision <= 18 else "big", unscaled(Value(sql, kind), 0)
        elif kind in _HASHED:
            form, given = _HASHED[kind][0], _HASHED[kind][1].format(sql)
        else:
            raise unsuited(name, value)
        return f"coalesce(CAST({in_go(name, repr(form), given, before)} AS BIGINT), {before})"

    return let(body, value, seed)


SEED = "CAST(42 AS BIGINT)"


def _hashing(name: str, gives: t.DataType) -> None:
    @function(
        name, "any, any*", "i | l, y, b | d | f | s | x | m | dt, ts | CAST(m2 AS DECIMAL(30,20)) | aa, st"
    )
    def build(*args: Value) -> Value:
        sql = SEED
        for arg in args:
            sql = mixed(name, arg, sql)
        return Value(f"CAST({sql} AS {types.engine_type(gives)})", gives, False)


_hashing("hash", INT)
_hashing("xxhash64", LONG)
