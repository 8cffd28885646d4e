"""The queries, and how each engine is given one. Every query reads a table named t."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import polars

from bench.files import FILES, STAMPS, File, quote
from bench.timing import Rows, Setup

POLARS_TYPES: dict[str, Any] = {
    "INT": polars.Int32,
    "BIGINT": polars.Int64,
    "DOUBLE": polars.Float64,
    "DATE": polars.Date,
    "STRING": polars.String,
    # Parsed after the filter, which is Polars' quickest way.
    "TIMESTAMP": polars.String,
}


@dataclass(frozen=True)
class Workload:
    file: File
    sql: str
    typed: bool = True  # if not, no engine is told the columns or the dialect

    def sluice_script(self, setup: Setup) -> str:
        path = quote(self.file.path(setup))
        if not self.typed:
            return self.sql.replace("FROM t", f"FROM {path} t")
        view = f"CREATE TEMPORARY VIEW t ({self.file.ddl}) USING csv OPTIONS (path {path}, header 'true')"
        return f"{view}; {self.sql}"

    def duckdb_query(self, setup: Setup) -> str:
        scan = quote(self.file.path(setup))
        if self.typed:
            dialect = """header = true, quote = '"', escape = '"', auto_detect = false"""
            scan = f"read_csv({scan}, columns = {self.file.types}, {dialect})"
        return self.sql.replace("FROM t", f"FROM {scan} t")

    def on_sluice(self, setup: Setup, *args: str, binary: Path | None = None) -> Rows:
        return setup.sql(self.sluice_script(setup), *args, binary=binary)

    def on_duckdb(self, setup: Setup) -> Rows:
        return list(duckdb.sql(self.duckdb_query(setup)).fetchall())

    def on_polars(self, setup: Setup) -> Rows:
        path, types = self.file.path(setup), self.file.types
        if self.file.ending == "parquet":
            table = polars.scan_parquet(path)
        elif self.file.ending == "jsonl":
            table = polars.scan_ndjson(path)
        elif self.file.ending == "json":
            table = polars.read_json(path).lazy()
        else:
            schema = {name: POLARS_TYPES[kind] for name, kind in types.items()}
            instants = polars.col([name for name, kind in types.items() if kind == "TIMESTAMP"])
            table = polars.scan_csv(path, schema=schema if self.typed else None)
            table = table.with_columns(instants.str.to_datetime("%Y-%m-%dT%H:%M:%S%.3fZ"))
        return polars.SQLContext(t=table).execute(self.sql).collect(engine="streaming").rows()

    def on_spark(self, setup: Setup, spark: Any) -> Rows:
        table = spark.read.csv(str(self.file.path(setup)), self.file.ddl, header=True, escape='"')
        table.createOrReplaceTempView("t")
        return [tuple(row) for row in spark.sql(self.sql).collect()]


def select(*values: str) -> str:
    """The start of a query that counts its rows and gives each value a name of its own."""
    named = [f"{value} AS v{n}" for n, value in enumerate(["count(*)", *values])]
    return f"SELECT {', '.join(named)} FROM t"


EVERY_STAMP = select(*(f"max({column})" for column in STAMPS))
EVERY_PLACE = select(
    "max(id)", "max(city)", "max(label)", "max(lat)", "min(lon)", "sum(visits)", "max(opened)"
)
BY_CARRIER = (
    "SELECT carrier, count(*) AS n, avg(price) AS p FROM t WHERE qty < 5 GROUP BY carrier ORDER BY carrier"
)

MAIN = {
    "wide-selective": Workload(FILES["wide"], f"{EVERY_STAMP} WHERE k = 0"),
    "wide-full": Workload(FILES["wide"], EVERY_STAMP),
    "orders-selective": Workload(
        FILES["orders"],
        f"""{select("sum(price * discount)")}
            WHERE qty < 24 AND discount BETWEEN 0.05 AND 0.07
              AND shipped >= DATE '2019-01-01' AND shipped < DATE '2020-01-01'""",
    ),
    "orders-group": Workload(
        FILES["orders"],
        """SELECT flag, carrier, count(*) AS n, sum(qty) AS q, avg(price) AS p, max(due) AS d
           FROM t GROUP BY flag, carrier ORDER BY flag, carrier""",
    ),
    "orders-untyped": Workload(FILES["orders"], BY_CARRIER, typed=False),
    "logs-search": Workload(
        FILES["logs"], f"{select('max(seen)', 'avg(ms)')} WHERE message LIKE '%timeout%'"
    ),
    "export-filter": Workload(
        FILES["export"],
        f"""{select("max(account)", "sum(cents)", "avg(abs(rate))", "max(payee)")}
            WHERE booked >= DATE '2023-01-01' AND cents < -500000""",
    ),
    "places-last-column": Workload(FILES["places"], f"{EVERY_PLACE} WHERE zone = 7"),
    "places-in-or": Workload(
        FILES["places"], f"{EVERY_PLACE} WHERE zone IN (3, 141, 592) OR (city = '東京' AND visits < 1000)"
    ),
    "places-full": Workload(FILES["places"], EVERY_PLACE),
    "visits-in-or": Workload(
        FILES["visits"],
        f"{select('sum(price)', 'max(shipped)')} WHERE city IN ('東京 7', 'São Paulo 12') OR city = 'Київ 1'",
    ),
    "points-full": Workload(FILES["points"], select(*(f"sum({name})" for name in FILES["points"].columns))),
}

COMPRESSED = {
    "orders-gzip": Workload(FILES["gzip"], BY_CARRIER),
    "logs-gzip": Workload(FILES["logs-gzip"], MAIN["logs-search"].sql),
    "orders-zstd": Workload(FILES["zstd"], BY_CARRIER),
}

EVERY_SHOP = f"{EVERY_PLACE.removesuffix(' FROM t')}, max(review) AS r, sum(array_length(items)) AS l FROM t"

JSON = {
    name: Workload(FILES[name.split("-")[0]], sql, typed=False)
    for name, sql in {
        "events-search": f"{select('max(id)', 'avg(ms)')} WHERE message LIKE '%timeout%'",
        "events-group": """SELECT count(*) AS n, t.visitor.country AS c, avg(ms) AS m
                           FROM t GROUP BY c ORDER BY c""",
        "shops-selective": f"{EVERY_SHOP} WHERE zone = 7",
        "shops-full": EVERY_SHOP,
    }.items()
}

# Little here is the reader's to gain: the time goes to starting up, or to the engine.
UNFAVOURABLE = {
    "small-file": Workload(FILES["small"], BY_CARRIER, typed=False),
    "distinct-text": Workload(FILES["medium"], select("count(DISTINCT note)")),
    "regex-filter": Workload(FILES["medium"], f"{select()} WHERE note ~ '^.*a[0-9]+b.*c.*$'"),
    "median-by-key": Workload(
        FILES["medium"],
        "SELECT customer, median(price) AS m FROM t GROUP BY customer ORDER BY m DESC, customer LIMIT 5",
    ),
    "parquet": Workload(FILES["parquet"], BY_CARRIER, typed=False),
}
