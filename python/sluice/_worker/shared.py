"""The memory that the client shares, for the bodies of large batches."""

import mmap
import os
from collections.abc import Callable, Sequence

_SLOTS = 2  # one is filled while the client copies the other
_LEAST_BYTES = 64 << 10  # a smaller body fits the socket's buffer


class SharedMemory:
    """Its slots are lent in turn, and the client releases them in the same order."""

    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self.descriptor = descriptor
        self.lent = 0
        self._slot_size = os.fstat(descriptor).st_size // _SLOTS
        self._next = 0
        self._memory: mmap.mmap | None = None

    def has_slots_for(self, size: int) -> bool:
        if not _LEAST_BYTES <= size <= self._slot_size:
            return False
        if self._memory is None:
            try:
                self._memory = mmap.mmap(self.descriptor, 0)
            except OSError:  # such as under a limit on address space
                return False
        return True

    def lend(self, parts: Sequence[memoryview], await_release: Callable[[], object]) -> dict[str, int]:
        """Copy the parts into the next slot, once that is free, and say where they are."""
        assert self._memory is not None
        while self.lent == _SLOTS:
            await_release()
        offset = self._next * self._slot_size
        self._memory.seek(offset)
        size = sum(map(self._memory.write, parts))
        self.lent, self._next = self.lent + 1, (self._next + 1) % _SLOTS
        return {"offset": offset, "size": size}


def accept(offer: dict[str, int] | None) -> SharedMemory | None:
    """The memory that a greeting offers, unless a wrapper script has lost or replaced its descriptor."""
    try:
        if offer and os.fstat(offer["descriptor"]).st_ino == offer["inode"]:
            return SharedMemory(offer["descriptor"])
    except OSError:
        pass
    return None
