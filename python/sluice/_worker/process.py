"""The life of a worker process: forking, signals and exit."""

import atexit
import ctypes
import faulthandler
import fcntl
import gc
import os
import signal
import socket
import stat
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from .shared import SharedMemory
from .wire import Connection, Hangup

# The parent gets each fork's pipes on this socket.
_FORK_SOCKET = 5
# pyarrow's allocator starts this thread, and is ready for a fork.
_HARMLESS_THREAD = "jemalloc_bg_thd"


def set_up(debug: bool) -> None:
    os.set_inheritable(_FORK_SOCKET, False)
    signal.signal(signal.SIGTERM, _hang_up)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(line_buffering=True, errors="backslashreplace")  # type: ignore[union-attr]
    faulthandler.enable()  # A crash in native code shows the Python frames that led to it.
    # Rows are short-lived tuples, and looking for cycles among them is most of a collector's work.
    gc.set_threshold(50_000)
    if "OMP_NUM_THREADS" not in os.environ:
        # As on Spark, a task has one core. Importing numpy would set a thread spinning on each.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if debug:
        signal.signal(signal.SIGINT, lambda *_: None)  # sluice gets it too, and stops this process
        sys.breakpointhook = _break_on_terminal


def keep_freed_memory() -> None:
    """By default glibc hands each batch's buffers back to the kernel, which must clear them for the next."""
    trim_threshold, mmap_threshold = -1, -3  # from malloc.h
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(mmap_threshold, 16 << 20)
        mallopt(trim_threshold, 32 << 20)


def keep_from_children(connection: Connection) -> None:
    """If a source's own fork kept the pipes, sluice wouldn't notice this process dying."""
    owner = forker = os.getpid()

    def note_forker() -> None:
        nonlocal forker
        forker = os.getpid()  # The fork can't ask for its parent, which may have exited by then.

    def drop() -> None:
        if forker == owner:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            connection.shared = None
            null = os.open(os.devnull, os.O_RDWR)
            for descriptor in connection.descriptors:
                os.dup2(null, descriptor, inheritable=False)
            os.close(null)

    os.register_at_fork(before=note_forker, after_in_child=drop)


def can_fork(connection: Connection) -> bool:
    """Whether forks would each be as good as a new import.

    A fork has none of its parent's other threads, and may wait for ever on their locks. And forks
    would share an open connection, or the position in a file, and so take each other's data.
    """
    if sys.platform != "linux" or len(sys._current_frames()) > 1 or _has_open_files(connection):
        return False
    if _native_threads() > 1:
        # Some pools, such as that of numpy's BLAS, stop for a fork and start again on demand.
        if (pid := _fork()) == 0:
            os._exit(0)
        os.waitpid(pid, 0)
    return _native_threads() == 1


def fork(debug: bool) -> tuple[int, Connection | None]:
    """Return the fork's id in the parent, and its connection in the fork."""
    channel = socket.socket(fileno=_FORK_SOCKET)
    channel.setblocking(True)
    _, (incoming, outgoing, log, *shared), _, _ = socket.recv_fds(channel, 1, 4)
    channel.detach()
    flush_output()
    gc.freeze()  # so that collections in the fork don't copy the parent's pages
    try:
        if pid := _fork():
            if not debug:
                with suppress(OSError):
                    os.setpgid(pid, pid)
            return pid, None
        atexit._clear()
        signal.signal(signal.SIGTERM, _hang_up)
        os.close(_FORK_SOCKET)
        for descriptor, target in ((log, 1), (log, 2), (incoming, 3), (outgoing, 4)):
            os.dup2(descriptor, target)
        if numpy_random := sys.modules.get("numpy.random"):
            numpy_random.seed()  # Python reseeds its own generator, but numpy doesn't.
        return 0, Connection(3, 4, SharedMemory(shared.pop()) if shared else None)
    finally:
        for descriptor in (incoming, outgoing, log, *shared):
            os.close(descriptor)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Let a source's clean-up finish if sluice hangs up now. The closed pipes will still tell."""
    previous = signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()


def exit_now() -> NoReturn:
    """Skip the interpreter's teardown, which is slow and would wait for a source's threads."""
    try:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        atexit._run_exitfuncs()
        flush_output()
    finally:
        os._exit(0)


def _hang_up(number: int, frame: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Let the source's `finally` blocks finish.
    raise Hangup


def _fork() -> int:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # can_fork has looked at the threads
        return os.fork()


def _has_open_files(connection: Connection) -> bool:
    """Leaves out those that forks can share: devices, and logs that are open for appending."""
    for descriptor in map(int, os.listdir("/proc/self/fd") if os.path.isdir("/proc/self/fd") else ()):
        with suppress(OSError):
            if (
                descriptor > _FORK_SOCKET
                and not (connection.shared and descriptor == connection.shared.descriptor)
                and not os.get_inheritable(descriptor)  # or it came from whatever started sluice
                and not stat.S_ISCHR(os.fstat(descriptor).st_mode)
                and not fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_APPEND
            ):
                return True
    return False


def _native_threads() -> int:
    names = []
    with suppress(OSError):
        for thread in os.listdir("/proc/self/task"):
            with suppress(OSError), open(f"/proc/self/task/{thread}/comm", "rb") as file:
                names.append(file.read().decode(errors="replace").strip())
    return len(names) - names.count(_HARMLESS_THREAD)


def _break_on_terminal(*_: Any, **__: Any) -> None:
    """What a source prints reaches the user by whole lines, which a prompt isn't."""
    import pdb

    try:
        debugger = pdb.Pdb(stdin=open("/dev/tty"), stdout=open("/dev/tty", "w"))  # noqa: SIM115
    except OSError:
        debugger = pdb.Pdb()
    debugger.set_trace(sys._getframe(1))
