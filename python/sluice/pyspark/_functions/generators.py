"""Functions that give rows."""

from dataclasses import replace

from pyspark.sql import types as t

from sluice.pyspark._casts import unify
from sluice.pyspark._functions.arrays import array_type
from sluice.pyspark._functions.table import function, unsuited
from sluice.pyspark._types import INT, NULL
from sluice.pyspark._values import Value, field, pack


def _generator(name: str, tests: str) -> None:
    """A generator gives an array of its rows, which are structs unless its alias names one column."""

    @function(f"{name} {name}_outer", "any", tests, role="generator")
    def build(a: Value) -> Value:
        if isinstance(a.type, t.MapType) and name != "inline":
            fields = [
                t.StructField("key", a.type.keyType, False),
                t.StructField("value", a.type.valueType, a.type.valueContainsNull),
            ]
            rows = Value(f"map_entries({a})", t.ArrayType(t.StructType(fields), False))
            parts = [(f.name, field("entry", f.name)) for f in fields]
        elif name == "inline":
            if not isinstance(array_type(a).elementType, t.StructType):
                raise unsuited(name, a)
            return replace(a, alias=None)
        else:
            fields = [t.StructField("col", array_type(a).elementType, array_type(a).containsNull)]
            rows, parts = replace(a, alias="col"), [("col", "entry")]
        if name == "explode":
            return rows
        numbered = pack([("pos", "CAST(place - 1 AS INTEGER)"), *parts])
        kind = t.ArrayType(t.StructType([t.StructField("pos", INT, False), *fields]), False)
        return Value(f"list_transform({rows}, lambda entry, place: {numbered})", kind)


_generator("explode", "ai | mp")
_generator("posexplode", "astr | mp")
_generator("inline", "array(st, st2)")


@function("stack", "int, any, any*", "2, i, s, n | 1, d", role="generator")
def _stack(count: Value, *args: Value) -> Value:
    width = -(-len(args) // max(count.literal("a number of rows"), 1))
    cells = [*args, *[Value("NULL", NULL)] * (width * count.constant - len(args))]
    if count.constant < 1 or any(len({v.type for v in cells[i::width]} - {NULL}) > 1 for i in range(width)):
        raise unsuited("stack", *args)
    columns = [unify(*cells[i::width]) for i in range(width)]
    rows = [pack([(f"col{i}", v.sql) for i, v in enumerate(row)]) for row in zip(*columns, strict=True)]
    kind = t.StructType([t.StructField(f"col{i}", column[0].type) for i, column in enumerate(columns)])
    return Value(f"[{', '.join(rows)}]", t.ArrayType(kind, False))
