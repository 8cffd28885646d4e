"""Spark's settings: those that are honoured, those that can't change an answer, and the rest."""

import os
import re

from sluice.pyspark._clock import engine_zone
from sluice.pyspark._errors import failure, refusal

ZONE = "spark.sql.session.timeZone"
OVERWRITE = "spark.sql.sources.partitionOverwriteMode"

# These go to the engine. Pushdown is on, for with Spark's default a source that has it is rejected.
FORWARDED = {
    OVERWRITE: "static",
    "spark.sql.python.filterPushdown.enabled": "true",
    "spark.sql.python.limitPushdown.enabled": "true",
}
# PySpark itself reads these, or the translator does.
_HONOURED = {
    "spark.sql.execution.arrow.pyspark.selfDestruct.enabled": "false",
    "spark.sql.execution.pandas.convertToArrowArraySafely": "true",
    "spark.sql.execution.pandas.inferPandasDictAsMap": "false",
    "spark.sql.execution.pandas.structHandlingMode": "legacy",
    "spark.sql.execution.pyspark.binaryAsBytes": "true",
    "spark.sql.execution.pythonUDF.arrow.enabled": "true",
    "spark.sql.pyspark.inferNestedDictAsStruct.enabled": "false",
    "spark.sql.pyspark.legacy.inferArrayTypeFromFirstElement.enabled": "false",
    "spark.sql.pyspark.legacy.inferMapTypeFromFirstPair.enabled": "false",
    "spark.sql.repl.eagerEval.enabled": "false",
    "spark.sql.repl.eagerEval.maxNumRows": "20",
    "spark.sql.repl.eagerEval.truncate": "20",
    "spark.sql.sources.default": "parquet",
    "spark.sql.parquet.compression.codec": "snappy",
    "spark.sql.shuffle.partitions": "200",
}
# Only these values are supported.
_FIXED = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.caseSensitive": "false",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    "spark.sql.mapKeyDedupPolicy": "EXCEPTION",
    "spark.sql.storeAssignmentPolicy": "ANSI",
    "spark.sql.crossJoin.enabled": "true",
    "spark.sql.catalogImplementation": "in-memory",
    "spark.sql.execution.arrow.useLargeVarTypes": "false",
    "spark.connect.session.planCompression.threshold": "-1",
    "spark.connect.session.planCompression.defaultAlgorithm": "NONE",
    **{
        f"spark.sql.session.localRelation{name}": str(2**62)
        for name in (
            "CacheThreshold",
            "SizeLimit",
            "ChunkSizeRows",
            "ChunkSizeBytes",
            "BatchOfChunksSizeBytes",
        )
    },
}
_TUNING = re.compile(
    r"spark\.sql\.(adaptive|cbo|codegen|shuffle|statistics|inMemoryColumnarStorage|ui|debug|warehouse|"
    r"autoBroadcastJoinThreshold|broadcastTimeout|join\.preferSortMergeJoin|"
    r"execution\.arrow\.(pyspark\.|max|enabled)|"
    r"files\.(m..Partition|openCost)|\w+\.filterPushdown|streaming\.(checkpointLocation|forceDeleteTemp)|"
    r"pyspark\.jvmStacktrace)"
)


def _system_zone() -> str:
    name = os.environ.get("TZ", "").lstrip(":") or os.path.realpath("/etc/localtime")
    return "UTC" if name == "/etc/localtime" else name.rpartition("zoneinfo/")[2]


class Settings:
    def __init__(self) -> None:
        self.given: dict[str, str] = {}
        self._defaults = {ZONE: _system_zone(), **FORWARDED, **_HONOURED, **_FIXED}

    def find(self, key: str) -> str | None:
        return self.given.get(key, self._defaults.get(key))

    def __getitem__(self, key: str) -> str:
        value = self.find(key)
        if value is None:
            raise failure("SQL_CONF_NOT_FOUND", f'The SQL config "{key}" cannot be found.')
        return value

    @property
    def zone(self) -> str:
        return engine_zone(self[ZONE])

    def check(self, key: str, value: str) -> None:
        if key == ZONE:
            engine_zone(value)
        elif key in _FIXED and value.lower() != _FIXED[key].lower():
            raise refusal(f"{key}={value}: only {_FIXED[key]}")
        elif (usual := _HONOURED.get(key, "")).isdigit() and not value.strip().isdigit():
            raise failure("ILLEGAL_ARGUMENT", f"{key} must be a whole number, not {value!r}.")
        elif usual in ("true", "false") and value.strip().lower() not in ("true", "false"):
            raise failure("ILLEGAL_ARGUMENT", f"{key} must be true or false, not {value!r}.")
        elif key.startswith("spark.sql.") and key not in self._defaults and not _TUNING.match(key):
            raise refusal(f"the setting {key}, which might change an answer")
