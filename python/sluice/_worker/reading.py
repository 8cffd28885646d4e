"""Runs read() and sends what it yields."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from itertools import chain, compress, islice
from typing import TYPE_CHECKING, Any

from . import process
from .errors import Refusal, calling, last_line
from .plain import PlainSender
from .planning import Scan
from .wire import BATCH_BYTES, Connection, Hangup

if TYPE_CHECKING:  # It imports pyarrow, which plain rows do without.
    from .sending import ArrowSender

_FLUSH_SECONDS = 0.1
_FIRST_ROWS = 32
_MAX_ROWS = 8192
_MAX_CELLS = 1 << 17
_END = object()


def _close(unclosed: list[Any]) -> None:
    if unclosed:
        with process.uninterrupted():
            unclosed.pop().close()


def _wants_partition(error: BaseException | None) -> bool:
    """Whether an error, or one that led to it, is None.value or an assertion about the partition."""
    while error is not None:
        if isinstance(error, AttributeError) and "'NoneType' object has no attribute 'value'" in str(error):
            return True
        if isinstance(error, AssertionError) and "partition" in last_line(error).lower():
            return True
        error = error.__context__
    return False


def _is_arrow(value: object) -> bool:
    pa = sys.modules.get("pyarrow")
    return isinstance(value, (getattr(pa, "RecordBatch", ()), getattr(pa, "Table", ())))


class Reading:
    """Reads a scan's partitions, one after another.

    The source's code runs on the main thread alone. A second thread sends the rows that have
    waited too long, since the first may be asleep inside read().
    """

    def __init__(self, scan: Scan, connection: Connection, notes: set[str]) -> None:
        process.keep_freed_memory()
        self._scan = scan
        self._connection = connection
        self._notes = notes
        self._plain = PlainSender(scan, connection)
        self._arrow: ArrowSender | None = None
        if not self._plain.usable:
            self._arrow_sender()  # A type that it refuses is no fault of read().
        self._lock = threading.Lock()
        self._rows: list[Any] = []
        self._sent = 0  # of those rows
        self._slots: list[bool] = []  # Rows are taken only while it has room for them.
        self._failure: BaseException | None = None
        self._row_bytes = 1
        self._sent_at = 0.0
        self._began = False  # read() has yielded
        self._flusher = threading.Thread(target=self._flush_when_late, daemon=True)

    def read(self, reader: Any, partition: Any) -> bool:
        """Return False if partition is None, and read() failed before its first row for want of one."""
        self._began = False
        with calling("read"):
            try:
                self.send(reader.read(partition))
            except Exception as error:
                if partition is None and not self._began and _wants_partition(error):
                    return False
                raise
        return True

    def send(self, output: Any) -> None:
        """Send rows or record batches, as one stream."""
        if self._arrow is not None:
            self._arrow.end_stream()
        kind = type(output).__name__
        if not isinstance(output, Iterable) or _is_arrow(output):
            raise Refusal(f"read() must yield rows or return an iterator, not return {kind}")
        if not isinstance(output, Iterator):
            self._notes.add(f"read() returns a {kind}, and Spark needs an iterator")
        values = iter(output)
        unclosed = [values] if hasattr(values, "close") else []
        try:
            try:
                self._send_all(values)
            finally:
                _close(unclosed)
        finally:  # A hang-up, which comes once, may land just as the first try begins.
            _close(unclosed)

    def _arrow_sender(self) -> ArrowSender:
        if self._arrow is None:
            from .sending import ArrowSender

            self._arrow = ArrowSender(self._scan, self._connection, self._notes)
        return self._arrow

    def _send_all(self, values: Iterator[Any]) -> None:
        first = next(values, _END)
        self._began = True
        if _is_arrow(first):
            self._arrow_sender().send_batches(chain([first], values))
        elif first is not _END:
            try:
                self._send_rows(first, values)
            finally:
                with self._lock:  # The flusher must be silent once the stream has ended.
                    self._rows, self._failure = [], None

    def _send_rows(self, first: Any, values: Iterator[Any]) -> None:
        if self._flusher.ident is None:
            self._flusher.start()
        most = min(_MAX_ROWS, max(_FIRST_ROWS, _MAX_CELLS // max(1, len(self._scan.schema))))
        wanted = (1 << 63 if self._scan.limit is None else self._scan.limit) - 1
        size, ended = _FIRST_ROWS, False
        self._sent, self._sent_at = 0, time.monotonic()
        self._slots = [True] * most
        self._rows = rows = [first]
        while not ended:
            asked, before = max(0, min(size, wanted)), len(rows)
            # This loop runs in C, yet the flusher sees each row as it is appended.
            rows.extend(compress(islice(values, asked), self._slots))
            wanted -= asked
            ended = len(rows) - before < asked or wanted <= 0
            with self._lock:
                # marshal is slow on a row that a second list holds too.
                self._flush(rows[self._sent :] if self._sent else rows)
                rows.clear()
                self._sent = 0
            size = max(1, min(4 * size, most, BATCH_BYTES // self._row_bytes))

    def _flush(self, rows: list[Any]) -> None:
        if self._failure is not None:
            raise self._failure
        if rows:
            size = self._plain.send(rows) or self._arrow_sender().send_rows(rows)
            self._sent += len(rows)
            self._sent_at = time.monotonic()
            self._row_bytes = 1 + size // len(rows)

    def _flush_when_late(self) -> None:
        while True:
            wait = self._sent_at + _FLUSH_SECONDS - time.monotonic()
            time.sleep(wait if wait > 0 else _FLUSH_SECONDS / 4)
            with self._lock:
                if self._rows and time.monotonic() >= self._sent_at + _FLUSH_SECONDS:
                    try:
                        self._flush(self._rows[self._sent :])
                    except (Exception, Hangup) as error:
                        self._failure = error
                        self._slots.clear()  # The main thread stops at its next row.
