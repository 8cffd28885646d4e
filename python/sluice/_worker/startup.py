"""Keeps a cold start short. Nothing here changes what a source sees."""

import sys
import threading
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import Any

# Their __init__ files import all of the DataFrame API, which few sources use.
_DEFERRED = ("pyspark", "pyspark.sql", "pyspark.sql.streaming")
_NEEDED = ("sql.types", "sql.datasource", "sql.conversion", "taskcontext", "cloudpickle")
# What sources often take from those packages, and the module that defines it.
_SHORTCUTS = {
    "pyspark.Row": "pyspark.sql.types",
    "pyspark.sql.Row": "pyspark.sql.types",
    "pyspark.TaskContext": "pyspark.taskcontext",
}


def import_pyspark() -> None:
    """Import the part of PySpark that every source needs. The rest follows when anything asks for it."""
    if "pyspark" in sys.modules or find_spec("pyspark") is None:
        return
    try:
        _DeferredPySpark()
    except Exception:  # A release that is laid out otherwise gets the ordinary import.
        for name in [name for name in sys.modules if name.partition(".")[0] == "pyspark"]:
            del sys.modules[name]


class _DeferredPySpark:
    """Runs the packages' __init__ files at the first use of a name or a module that is still missing."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._waiting: dict[str, Any] = {}
        self._armed = False
        for name in _DEFERRED:
            spec = find_spec(name)
            assert spec is not None
            package = self._waiting[name] = sys.modules[name] = module_from_spec(spec)
            vars(package)["__getattr__"] = partial(self._attribute, package)
            parent, _, child = name.rpartition(".")
            if parent:
                setattr(sys.modules[parent], child, package)
        for name in _NEEDED:
            import_module("pyspark." + name)
        self._armed = True
        sys.meta_path.insert(0, self)

    def _attribute(self, package: ModuleType, name: str) -> Any:
        if home := _SHORTCUTS.get(f"{package.__name__}.{name}"):
            return getattr(import_module(home), name)
        if self._armed:
            self._finish(package.__name__)
        try:
            return vars(package)[name]
        except KeyError:
            raise AttributeError(f"module {package.__name__!r} has no attribute {name!r}") from None

    def _finish(self, *names: str) -> None:
        with self._lock:
            # The outermost package goes first, as ever, and asks for the others when it needs them.
            for name in _DEFERRED if "pyspark" in self._waiting else names:
                if package := self._waiting.pop(name, None):
                    package.__spec__.loader.exec_module(package)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if "pyspark" not in self._waiting or not name.startswith("pyspark."):
            return None
        # Those files may import this very module, so they run as its loader, and not before that.
        # They also define aliases, such as pyspark.rdd for pyspark.core.rdd.
        spec = PathFinder.find_spec(name, [*(path or ()), *(f"{folder}/core" for folder in path or ())])
        if spec is not None:
            spec.loader = self  # type: ignore[assignment]
        return spec

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        self._finish()
        module = import_module(spec.name)
        spec.loader_state = module.__spec__
        return module

    def exec_module(self, module: Any) -> None:
        module.__spec__ = module.__spec__.loader_state


class _ImportWatcher:
    """Calls a function once, just before or just after a top-level module is first imported."""

    def __init__(self, name: str, action: Callable[[], object], *, after: bool) -> None:
        self._name, self._action, self._after = name, action, after
        sys.meta_path.insert(0, self)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self._name:
            return None
        self._name = ""  # Removing it would disturb the loop over sys.meta_path that called us.
        if not self._after:
            self._action()
            return None
        spec = find_spec(name)
        loader: Any = spec and spec.loader
        if issubclass(type(loader), SourceFileLoader):  # then it is this module's alone
            execute = loader.exec_module

            def execute_then_act(module: ModuleType) -> None:
                del loader.exec_module
                execute(module)
                self._action()

            loader.exec_module = execute_then_act
        return spec


class _RefusePandas:
    """Fails an import by the thread that made it, and by no other."""

    def __init__(self) -> None:
        self._thread = threading.get_ident()

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> None:
        if name == "pandas" and threading.get_ident() == self._thread:
            raise ImportError


def defer_pandas() -> None:
    """Stop pyarrow from importing pandas just to ask whether a list is a pandas Series.

    That import takes longer than all the rest of a worker's start, and pyarrow has no setting for it.
    This is the only use of pyarrow's private names. If they change, it does nothing, and
    TestPandasIsImportedOnlyWhenUsedAndThenWorks fails.
    """
    _ImportWatcher("pyarrow", _hide_pandas, after=True)


def _hide_pandas() -> None:
    # Nothing can be a pandas object until pandas is imported, so until then pyarrow's conversions
    # may believe that it is missing. They hold the shim directly. Code that returns pandas objects
    # looks it up by name, and gets a new one, which isn't misled.
    lib: Any = sys.modules.get("pyarrow.lib")
    shim: Any = getattr(lib, "_pandas_api", None)
    if type(shim).__name__ != "_PandasAPIShim" or "pandas" in sys.modules:
        return
    lib._pandas_api = type(shim)()

    refusal = _RefusePandas()
    sys.meta_path.insert(0, refusal)
    try:
        getattr(shim, "have_pandas", None)
    finally:
        sys.meta_path.remove(refusal)
    _ImportWatcher("pandas", shim.__init__, after=False)
