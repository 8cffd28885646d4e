"""Answers calls. Besides the protocol's, a Python worker has `load`, `find`, `fork` and `reap`."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, NoReturn

from . import errors, paths, process, shared, startup
from .errors import Refusal
from .wire import VERSION, Answer, Connection, Hangup, Message

if TYPE_CHECKING:  # They import PySpark, which may be missing, and that must be said on the wire.
    from .loading import Loaded
    from .table import Table

# Importing pyarrow is a third of a cold start, and plain rows don't need it. So this many forks of the
# first scan or write import it only if they must, side by side.
_MOST_UNPREPARED = 4


class _Forked(BaseException):
    """Takes a new fork out of its parent's call, to a connection of its own."""


class Server:
    def __init__(self, debug: bool) -> None:
        self._debug = debug
        self._connection = Connection(3, 4)
        self._loaded: Loaded | None = None
        self._table: Table | None = None
        self._unprepared: list[int] = []  # the forks for rows that got no pyarrow
        self._most_unprepared = min(_MOST_UNPREPARED, os.cpu_count() or 1)

    def serve(self) -> None:
        while True:
            request, body = self._connection.receive()
            if request["type"] in ("batch", "ok", "error"):
                continue  # the rest of a task that was answered early
            try:
                fields, body = self._dispatch(request, body)
                self._send({"type": "ok", **fields}, body)
            except _Forked:
                pass
            except Exception as error:
                self._send(errors.to_message(error))

    def on_hello(self, request: Message, _: bytes) -> Answer:
        capabilities = ["save", "stream"]
        self._connection.shared = shared.accept(request.get("shared_memory"))
        if self._connection.shared:
            capabilities.append("shared_memory")
        return {"version": VERSION, "capabilities": capabilities}, b""

    def on_load(self, request: Message, pickled: bytes) -> Answer:
        _import_pyspark()
        from . import table  # noqa: F401  (once, and not in each fork)
        from .loading import Loaded

        try:
            self._loaded = Loaded(request, pickled)
        except SystemExit as error:
            raise Refusal(errors.describe(error)) from None
        return {"files": paths.stamps, "forks": request["fork"] and process.can_fork(self._connection)}, b""

    def on_list(self, request: Message, _: bytes) -> Answer:
        assert self._loaded is not None
        return self._loaded.describe(request.get("class")), b""

    def on_find(self, request: Message, _: bytes) -> Answer:
        from pkgutil import iter_modules

        if not any(info.name.startswith("pyspark_") for info in iter_modules()):
            return {}, b""
        _import_pyspark()
        from .loading import find_installed

        return find_installed(request["name"]), b""

    def on_fork(self, request: Message, _: bytes) -> Answer:
        if request.get("rows") and len(self._unprepared) >= self._most_unprepared:
            from . import sending, writing  # noqa: F401  (they import pyarrow: once, and not in each fork)
        pid, connection = process.fork(self._debug)
        if connection is not None:
            if self._connection.shared:
                os.close(self._connection.shared.descriptor)
            self._connection = connection
            raise _Forked
        if request.get("rows") and len(self._unprepared) < self._most_unprepared:
            self._unprepared.append(pid)
        return {"pid": pid}, b""

    def on_reap(self, request: Message, _: bytes) -> Answer:
        """Forks stay zombies until now, so that sluice never signals an id that was used again."""
        if request["pid"] in self._unprepared:  # The first scan or write is over.
            self._most_unprepared = 0
        return {"status": os.waitpid(request["pid"], 0)[1]}, b""

    def on_open(self, request: Message, saved: bytes) -> Answer:
        from .table import Table

        assert self._loaded is not None
        process.keep_from_children(self._connection)
        cls = self._loaded.find(request["source"], request["class"])
        self._table = Table(cls, request, saved, self._connection)
        return self._table.open(), b""

    def _dispatch(self, request: Message, body: bytes) -> Answer:
        table = self._table
        for owner in (self, table, *table.work()) if table else (self,):
            if handler := getattr(owner, "on_" + request["type"], None):
                answer: Answer = handler(request, body)
                return answer
        raise Refusal(f"unknown call {request['type']!r}")

    def _send(self, header: Message, body: bytes = b"") -> None:
        process.flush_output()
        self._connection.send(header, [body])


def _import_pyspark() -> None:
    startup.import_pyspark()
    try:
        import pyspark.sql.datasource  # noqa: F401
    except ModuleNotFoundError as error:
        if not (error.name or "").startswith("pyspark"):
            raise
        hint = errors.install_hint("pyspark")
        raise Refusal(f"Python sources need PySpark 4.0 or later.\n{hint}") from None
    from . import spark

    spark.keep_utc_default()


def main(cache: str, debug: bool, dont_write_bytecode: bool) -> NoReturn:
    try:
        os.environ.pop("SLUICE_PIPES", None)
        del sys.argv[1:]
        process.set_up(debug)
        sys.dont_write_bytecode = dont_write_bytecode
        paths.install_loaders(cache)
        startup.defer_pandas()
        Server(debug).serve()
    except Hangup:
        pass
    process.exit_now()
