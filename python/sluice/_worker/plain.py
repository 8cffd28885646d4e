"""Has the client convert rows of plain values, which it does in a third of pyarrow's time."""

import marshal
from typing import Any

from pyspark.sql import types as t

from .planning import Scan
from .wire import Connection

_TYPES = (
    *(t.BooleanType, t.ByteType, t.ShortType, t.IntegerType, t.LongType),
    *(t.FloatType, t.DoubleType, t.StringType),
)
_MARSHAL_VERSION = 4  # the one that internal/worker/python/marshal reads
_FEW_ROWS = 512


class PlainSender:
    """Sends rows as marshal writes them: in one pass, with each value's exact class.

    The client takes them only if every value fits its column as it is. If not, these rows and all
    later ones are left to PySpark's rules, which also find what to warn of or to refuse.
    """

    def __init__(self, scan: Scan, connection: Connection) -> None:
        self._connection = connection
        self.usable = all(type(field.dataType) in _TYPES for field in scan.schema)
        needed = [(position, scan.schema.fields[position]) for position in scan.columns]
        self._header = {
            "type": "rows",
            "width": len(scan.schema),
            "columns": [{"position": p, "name": f.name, "type": f.dataType.typeName()} for p, f in needed],
        }
        # marshal writes the values that nobody needs too, each at about a third of the cost of converting.
        self._mostly_needed = len(scan.schema) <= 3 * (len(needed) + 1)

    def send(self, rows: list[Any]) -> int | None:
        """Return the bytes that the rows take as a batch, or None if they are still to be sent."""
        if not self.usable or not (self._mostly_needed or len(rows) <= _FEW_ROWS):
            return None
        try:
            data = marshal.dumps(rows, _MARSHAL_VERSION)
        except ValueError:  # a class that marshal doesn't know, such as Row
            self.usable = False
            return None
        self._connection.send_batch(self._header, [data])
        answer, _ = self._connection.receive()
        self.usable = answer["taken"]
        return max(len(data), int(answer["size"])) if self.usable else None
