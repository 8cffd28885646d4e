"""Sends what read() yields as Arrow batches."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from .convert import Converter, wrong_kind
from .planning import Scan
from .wire import BATCH_BYTES, Connection


class _Parts(list[Any]):
    """A file that keeps the buffers it is given, so that they reach the client without another copy."""

    closed = False
    write = list.append


class ArrowSender:
    def __init__(self, scan: Scan, connection: Connection, notes: set[str]) -> None:
        self._limit = scan.limit
        self._converter = Converter(scan.schema, scan.columns, scan.aggregated)
        self._connection = connection
        self._notes = notes
        self._parts = _Parts()
        self._schema: Any = None
        self._writer: Any = None

    def end_stream(self) -> None:
        self._schema = None

    def send_rows(self, rows: list[Any]) -> int:
        """Return the bytes that they take as a batch."""
        batch = self._converter.from_rows(rows)
        self._send(batch, self._converter.warnings)
        return int(batch.get_total_buffer_size())

    def send_batches(self, values: Iterator[Any]) -> None:
        count = 0
        for value in values:
            if isinstance(value, pa.Table):
                self._notes.add("read() yields a pyarrow.Table, and Spark needs RecordBatch objects")
            elif not isinstance(value, pa.RecordBatch):
                raise wrong_kind(value)
            for batch in value.to_batches() if isinstance(value, pa.Table) else [value]:
                if batch.num_rows:
                    self._send_in_slices(self._converter.from_batch(batch))
            count += value.num_rows
            if self._limit is not None and count >= self._limit:
                return

    def _send_in_slices(self, batch: Any) -> None:
        large = batch.get_total_buffer_size() > 2 * BATCH_BYTES
        size = batch.nbytes if large else 1
        step = max(1, batch.num_rows * BATCH_BYTES // max(size, BATCH_BYTES))
        for start in range(0, batch.num_rows, step):
            self._send(batch.slice(start, step) if large else batch)

    def _send(self, batch: Any, warnings: dict[str, str] | None = None) -> None:
        first = self._schema is None or not self._schema.equals(batch.schema)
        if first:
            self._parts, self._schema = _Parts(), batch.schema
            self._writer = pa.ipc.new_stream(pa.PythonFile(self._parts, mode="w"), batch.schema)
        self._writer.write_batch(batch)
        self._connection.send_batch({"type": "batch", "first": first, "warnings": warnings}, self._parts)
        self._parts.clear()
