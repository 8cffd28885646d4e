"""spark.catalog, whose answers PySpark reads by position."""

import re
from typing import Any

import pyarrow as pa

from sluice.pyspark._errors import invalid, refusal
from sluice.pyspark._server.planner import Planner
from sluice.pyspark._server.storage import table_name
from sluice.pyspark._sql.tokens import parse_name

_CATALOG, _DATABASE = "spark_catalog", "default"


def answer(planner: Planner, message: Any) -> pa.Table:
    kind = message.WhichOneof("cat_type")
    m = getattr(message, kind)
    if kind != "database_exists" and getattr(m, "db_name", "") not in ("", _DATABASE):
        raise invalid("SCHEMA_NOT_FOUND", f"The schema `{m.db_name}` cannot be found.")
    rows = _rows(planner, kind, m)
    return pa.table(
        {str(i): list(column) for i, column in enumerate(zip(*rows, strict=True))} or {"0": pa.nulls(0)}
    )


def _rows(planner: Planner, kind: str, m: Any) -> list[tuple[Any, ...]]:
    tables = planner.storage.tables
    parts = parse_name(getattr(m, "table_name", ""))
    match kind:
        case "current_catalog":
            return [(_CATALOG,)]
        case "current_database":
            return [(_DATABASE,)]
        case "database_exists":
            return [(m.db_name.lower() == _DATABASE,)]
        case "table_exists":
            return [(".".join(parts).lower() in planner.views or table_name(parts) in tables,)]
        case "drop_temp_view":
            return [(planner.views.pop(m.view_name.lower(), None) is not None,)]
        case "drop_global_temp_view":
            return [(planner.views.pop(f"global_temp.{m.view_name.lower()}", None) is not None,)]
        case "list_tables":
            stored = [(name, _CATALOG, [_DATABASE], None, "MANAGED", False) for name in sorted(tables)]
            views: list[tuple[Any, ...]] = [
                (name, None, [], None, "TEMPORARY", True)
                for _, (name, _) in sorted(planner.views.items())
                if "." not in name
            ]
            pattern = re.escape(m.pattern or "*").replace(r"\*", ".*").replace(r"\|", "|")
            return [row for row in [*stored, *views] if re.fullmatch(pattern, str(row[0]), re.I)]
        case "list_columns":
            keys = [key.lower() for key in tables.get(table_name(parts), [])]
            schema = planner.table(parts).schema
            return [
                (f.name, None, f.dataType.simpleString(), f.nullable, f.name.lower() in keys, False, False)
                for f in schema
            ]
        case "refresh_table" | "set_current_database":  # files are listed by every query
            return []
        case "clear_cache":
            for plan in list(planner.cached):
                planner.uncache(plan)
            return []
    raise refusal(f"catalog's {kind}")
