"""A Python function as a source, for sluice.pyspark. It is apart so that a worker needn't import the rest."""

import inspect
import itertools
import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import conversion
from pyspark.sql import types as t
from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition
from pyspark.sql.pandas import types as pandas_types

from sluice._unpickled import from_pickled

SOURCE = "_sluice_function"
# PySpark's PythonEvalType
_PLAIN, _ARROW_PLAIN, _PANDAS, _PANDAS_ITERATOR, _ARROW, _ARROW_ITERATOR = 100, 101, 200, 204, 250, 251
_APPLY_IN_PANDAS, _MAP_IN_PANDAS, _MAP_IN_ARROW = 201, 205, 207
BY_ROW = (_PLAIN, _ARROW_PLAIN, _PANDAS, _PANDAS_ITERATOR, _ARROW, _ARROW_ITERATOR)
BY_GROUP = (202,)  # a pandas aggregate, whose arguments come as arrays
BY_FRAME = {_APPLY_IN_PANDAS: True, _MAP_IN_PANDAS: False, _MAP_IN_ARROW: False}  # and whether it has groups
_BATCHES_IN_A_PARTITION = 10


@dataclass
class Job:
    function: bytes
    kind: int
    keywords: list[str | None]
    inputs: t.StructType
    output: t.DataType
    zone: str
    groups: int  # how many of the inputs are keys

    def save(self, folder: Path, rows: pa.RecordBatchReader, size: int) -> None:
        """Writes the job and its batches. The last column numbers any groups, and each is a batch."""
        (folder / "job").write_bytes(pickle.dumps(self))
        with pa.ipc.new_file(folder / "rows", rows.schema) as file:
            for batch in _groups(rows) if BY_FRAME.get(self.kind) else rows:
                step = max(len(batch), 1) if BY_FRAME.get(self.kind) else size
                for start in range(0, len(batch), step):
                    file.write_batch(batch.slice(start, step))

    def _arrays(self, batch: pa.RecordBatch) -> list[pa.Array]:
        return [
            array.cast(pandas_types.to_arrow_type(f.dataType, timezone="UTC"), safe=False)
            if not isinstance(f.dataType, t.StructType | t.ArrayType | t.MapType)
            else array
            for array, f in zip(batch.columns, self.inputs, strict=False)
        ]

    def _call(self, function: Any, args: Any) -> Any:
        pairs = list(zip(self.keywords or [None] * len(args), args, strict=True))
        return function(*(arg for key, arg in pairs if not key), **{key: arg for key, arg in pairs if key})

    def _to_pandas(self, array: pa.Array, kind: t.DataType) -> Any:
        import pandas

        if isinstance(kind, t.StructType) and self.kind not in BY_FRAME:
            columns = [
                self._series(part, f.dataType).rename(f.name)
                for part, f in zip(array.flatten(), kind, strict=True)
            ]
            return pandas.concat(columns, axis=1)
        return self._series(array, kind)

    def _series(self, array: pa.Array, kind: t.DataType) -> Any:
        convert = pandas_types._create_converter_to_pandas(
            kind, True, timezone=self.zone, struct_in_pandas="dict"
        )
        return convert(array.to_pandas(date_as_object=True, coerce_temporal_nanoseconds=True))

    def _from_pandas(self, values: Any, kind: t.DataType) -> pa.Array:
        import pandas

        if isinstance(values, pandas.DataFrame) and isinstance(kind, t.StructType):
            by_name = any(isinstance(name, str) for name in values.columns)
            if len(values.columns) != len(kind) or (by_name and set(values.columns) != set(kind.names)):
                raise ValueError(f"the function gave the columns {list(values.columns)}, not {kind.names}")
            parts = [values[f.name] if by_name else values.iloc[:, i] for i, f in enumerate(kind)]
            arrays = [self._from_pandas(part, f.dataType) for part, f in zip(parts, kind, strict=True)]
            return pa.StructArray.from_arrays(arrays, kind.names)
        if not isinstance(values, pandas.Series):
            raise TypeError(
                f"the function must give a pandas Series or DataFrame, not {type(values).__name__}"
            )
        convert = pandas_types._create_converter_from_pandas(kind, timezone=self.zone)
        return pa.Array.from_pandas(convert(values), type=pandas_types.to_arrow_type(kind, timezone="UTC"))

    def _by_value(self, function: Any, batch: pa.RecordBatch) -> pa.Array:
        readers: Any = conversion.ArrowTableToRowsConversion
        columns = [
            map(readers._create_converter(f.dataType), array.to_pylist())
            for array, f in zip(self._arrays(batch), self.inputs, strict=True)
        ]
        rows = zip(*columns, strict=True) if columns else [()] * len(batch)
        results = [self._call(function, row) for row in rows]
        kind = pandas_types.to_arrow_type(self.output, timezone="UTC")
        if self.kind == _PLAIN:
            return pa.array([from_pickled(self.output.toInternal(r), self.output) for r in results], kind)
        writers: Any = conversion.LocalDataToArrowConversion
        results = list(map(writers._create_converter(self.output), results))
        try:
            return pa.array(results, kind)
        except pa.ArrowInvalid:  # Spark then lets Arrow find their type, and casts that
            return pa.array(results).cast(kind)

    def _by_group(self, function: Any, batch: pa.RecordBatch) -> pa.Array:
        import pandas

        kinds: list[Any] = [f.dataType for f in self.inputs]
        results = [
            self._call(
                function, [self._to_pandas(a.values, k.elementType) for a, k in zip(row, kinds, strict=True)]
            )
            for row in zip(*batch.columns, strict=True)
        ]
        return self._from_pandas(pandas.Series(results), self.output)

    def columns(self, batches: list[pa.RecordBatch]) -> Iterator[pa.Array]:
        function, _ = pickle.loads(self.function)
        if self.kind in (_PLAIN, _ARROW_PLAIN):
            yield from (self._by_value(function, batch) for batch in batches)
            return
        if self.kind in BY_GROUP:
            yield from (self._by_group(function, batch) for batch in batches)
            return
        in_pandas = self.kind in (_PANDAS, _PANDAS_ITERATOR)
        kinds = [f.dataType for f in self.inputs]
        inputs = (
            list(map(self._to_pandas, arrays, kinds)) if in_pandas else arrays
            for arrays in map(self._arrays, batches)
        )
        if self.kind in (_PANDAS, _ARROW):
            results = (self._call(function, args) for args in inputs)
        else:
            results = function(args[0] if len(args) == 1 else tuple(args) for args in inputs)
        missing = sum(map(len, batches))
        for result in results:
            missing -= len(result)
            yield (
                self._from_pandas(result, self.output)
                if in_pandas
                else result.cast(pandas_types.to_arrow_type(self.output, timezone="UTC"))
            )
        if missing:
            raise ValueError("the function must give as many rows as it is given")

    def frames(self, batches: list[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        import pandas

        function, _ = pickle.loads(self.function)
        if self.kind == _MAP_IN_ARROW:
            yield from function(pa.record_batch(self._arrays(batch), self.inputs.names) for batch in batches)
            return
        series = (
            [
                self._series(array, f.dataType).rename(f.name)
                for array, f in zip(self._arrays(batch), self.inputs, strict=True)
            ]
            for batch in batches
        )
        keyed = (
            (tuple(key[0] for key in s[: self.groups]), pandas.concat(s[self.groups :], axis=1))
            for s in series
        )
        if self.kind == _MAP_IN_PANDAS:
            results = function(frame for _, frame in keyed)
        else:
            results = (function(*pair[-len(inspect.getfullargspec(function).args) :]) for pair in keyed)
        for result in results:
            if len(result):
                yield pa.RecordBatch.from_struct_array(self._from_pandas(result, self.output))


def _groups(rows: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    def pieces() -> Iterator[tuple[int, pa.RecordBatch]]:
        for batch in rows:
            runs = pc.run_end_encode(batch.columns[-1])
            ends = runs.run_ends.to_pylist()
            for number, start, end in zip(runs.values.to_pylist(), [0, *ends], ends, strict=False):
                yield number, batch.slice(start, end - start)

    for _, group in itertools.groupby(pieces(), key=lambda piece: piece[0]):
        yield from pa.Table.from_batches([batch for _, batch in group]).combine_chunks().to_batches()


class PythonFunction(DataSource):
    @classmethod
    def name(cls) -> str:
        return SOURCE

    def reader(self, schema: t.StructType) -> DataSourceReader:
        return _Reader(Path(self.options["folder"]), schema.names)


class _Reader(DataSourceReader):
    def __init__(self, folder: Path, names: list[str]) -> None:
        self._folder = folder
        self._names = names

    def partitions(self) -> list[InputPartition]:
        numbers = range(pa.ipc.open_file(self._folder / "rows").num_record_batches)
        size = max(_BATCHES_IN_A_PARTITION, len(numbers) // 64)
        return [InputPartition(numbers[i : i + size]) for i in range(0, len(numbers) or 1, size)]

    def read(self, partition: InputPartition) -> Iterator[Any]:
        job: Job = pickle.loads((self._folder / "job").read_bytes())
        file = pa.ipc.open_file(pa.memory_map(str(self._folder / "rows")))
        batches = [file.get_batch(number) for number in partition.value]
        if batches and job.kind in BY_FRAME:
            yield from job.frames(batches)
        elif batches:
            yield from (pa.record_batch([array], self._names) for array in job.columns(batches))
