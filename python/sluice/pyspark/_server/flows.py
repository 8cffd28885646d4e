"""The two flows of a streaming query, in a catalog within its checkpoint folder.

One fetches a batch from the source into a table, with its offset. The session runs the query on that table.
The other delivers the result to a file or Python sink, and the table is then emptied. So a restart repeats
one batch.
"""

import dis
import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import datasource
from pyspark.sql import types as t

import sluice
from sluice._frame import quote
from sluice.pyspark._errors import refusal
from sluice.pyspark._server.engine import DEFAULTS, options_clause
from sluice.pyspark._server.storage import WRITING, columns_ddl


def _counts_in_memory(latest_offset: Any) -> bool:
    stores = any(step.opname == "STORE_ATTR" for step in dis.get_instructions(latest_offset))
    return stores and not inspect.signature(latest_offset).parameters


def batch_limit(
    cls: Any, options: Mapping[str, str], schema: t.StructType, repeating: bool
) -> dict[str, str]:
    """Returns the option that makes a refresh read as much of a Python source as a trigger does."""
    source = cls(datasource.CaseInsensitiveDict(options))
    simple = cls.streamReader is datasource.DataSource.streamReader
    reader = source.simpleStreamReader(schema) if simple else source.streamReader(schema)
    if repeating and not simple and _counts_in_memory(reader.latestOffset):
        raise refusal("a repeating trigger on a reader whose latestOffset() keeps its place in memory")
    catches_up = not repeating and hasattr(reader, "prepareForTriggerAvailableNow")
    return {} if catches_up else {"sluice.maxBatches": "1"}


class Flows:
    def __init__(self, folder: Path, conf: Mapping[str, str], classes: list[Any]) -> None:
        if (folder / "offsets").exists():
            raise refusal(f"resuming from Spark's own checkpoint in {folder}")
        self.batch, self._results = folder / "batch", folder / "results"
        self._results.mkdir(parents=True, exist_ok=True)
        self._session = sluice.connect(catalog=folder / "catalog.db", conf={**DEFAULTS, **conf})
        for cls in classes:
            self._session.dataSource.register(cls)

    def close(self) -> None:
        self._session.stop()

    def _table(
        self, name: str, schema: t.StructType, source: str, options: Mapping[str, str], keys: str = ""
    ) -> None:
        clause, args = options_clause(options)
        self._session.sql(
            f"CREATE TABLE IF NOT EXISTS {name} ({columns_ddl(schema)}) USING {quote(source)}{clause}{keys}",
            args,
        )
        definition = repr((columns_ddl(schema), source, options.get("path"), keys))
        saved = self.batch.with_name(f"{name}.txt")
        if saved.exists() and saved.read_text() != definition:
            raise refusal(f"a checkpoint that was made with another {name}: use a new checkpointLocation")
        saved.write_text(definition)

    def read_from(self, source: str, options: Mapping[str, str], schema: t.StructType) -> None:
        self._table("source", schema, source, options)
        self._table("batch", schema, "parquet", {"path": str(self.batch)})
        self._session.sql(
            "CREATE FLOW IF NOT EXISTS fetching AS INSERT INTO batch SELECT * FROM STREAM source"
        )

    def write_to(self, sink: str, options: Mapping[str, str], schema: t.StructType, keys: list[str]) -> None:
        partitions = f" PARTITIONED BY ({', '.join(map(quote, keys))})" if keys else ""
        self._table("sink", schema, sink, {**WRITING.get(sink, {}), **options}, partitions)
        self._table("results", schema, "parquet", {"path": str(self._results), "ignoreChanges": "true"})
        self._session.sql(
            "CREATE FLOW IF NOT EXISTS delivering AS INSERT INTO sink BY NAME SELECT * FROM STREAM results"
        )

    def waiting(self) -> int:
        """Returns the number of rows that were fetched, and are not yet done."""
        return self._session.table("batch").count()

    def fetch(self) -> tuple[int, int]:
        """Returns the ID of the batch that is waiting, and how many rows it has: none if nothing is new."""
        if not (rows := self.waiting()):
            rows = self._session.sql("REFRESH FLOW fetching").collect()[0].num_affected_rows
        return next(
            flow.last_batch for flow in self._session.sql("SHOW FLOWS").collect() if flow[0] == "fetching"
        ), rows

    def deliver(self, number: int, rows: pa.Table) -> None:
        """The flow reads a file of one name only once, which spares a file sink a repeated batch."""
        pq.write_table(rows, staged := self._results / "_staged")
        file = staged.replace(self._results / f"{number}.parquet")
        self._session.sql("REFRESH FLOW delivering")
        file.unlink()

    def done(self) -> None:
        self._session.sql("TRUNCATE batch")
