"""Frames on a pair of pipes."""

import json
import os
import struct
from collections.abc import Sequence
from typing import Any

from .shared import SharedMemory

Message = dict[str, Any]
Answer = tuple[Message, bytes]

VERSION = 1
BATCH_BYTES = 4 << 20  # The client holds a few batches of each partition, so none may be huge.
_PREFIX = struct.Struct(">IQ")
_MAX_PARTS = 1024  # IOV_MAX


class Hangup(BaseException):
    """The client has gone, or cancelled the call. `except Exception` in a source lets it pass."""


class Connection:
    def __init__(self, incoming: int, outgoing: int, shared: SharedMemory | None = None) -> None:
        self.shared = shared
        self.descriptors = (incoming, outgoing)
        for descriptor in self.descriptors:
            os.set_inheritable(descriptor, False)
            os.set_blocking(descriptor, True)
        self._incoming = open(incoming, "rb", closefd=False)  # noqa: SIM115
        self._outgoing = outgoing

    def receive(self) -> tuple[Message, bytes]:
        while (frame := self._next_frame())[0]["type"] == "release":
            pass
        return frame

    def send_batch(self, header: Message, body: Sequence[Any]) -> None:
        """Like send, but the body may go through shared memory."""
        parts = _views(body)
        if self.shared and self.shared.has_slots_for(sum(map(len, parts))):
            self._write({**header, "shared": self.shared.lend(parts, self._next_frame)}, [])
        else:
            self._write(header, parts)

    def send(self, header: Message, body: Sequence[Any] = ()) -> None:
        """Write one frame, whose body is the given buffers. They aren't copied."""
        self._write(header, _views(body))

    def _write(self, header: Message, parts: list[memoryview]) -> None:
        text = json.dumps(header).encode()
        parts.insert(0, memoryview(_PREFIX.pack(len(text), sum(map(len, parts))) + text))
        at = 0
        while at < len(parts):
            try:
                written = os.writev(self._outgoing, parts[at : at + _MAX_PARTS])
            except OSError:
                raise Hangup from None
            while at < len(parts) and written >= len(parts[at]):
                written -= len(parts[at])
                at += 1
            if written:
                parts[at] = parts[at][written:]

    def _next_frame(self) -> tuple[Message, bytes]:
        header_size, body_size = _PREFIX.unpack(self._read(_PREFIX.size))
        header = json.loads(self._read(header_size))
        if self.shared and header["type"] == "release":
            self.shared.lent -= 1
        return header, self._read(body_size)

    def _read(self, size: int) -> bytes:
        data = self._incoming.read(size)
        if len(data) < size:
            raise Hangup
        return data


def _views(buffers: Sequence[Any]) -> list[memoryview]:
    return [memoryview(buffer).cast("B") for buffer in buffers if len(buffer)]
