"""A suite of tests as people write them for Spark."""

import datetime

import pytest
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType


def latest(visits: DataFrame) -> DataFrame:
    return visits.groupBy("name").agg(F.max("day").alias("day"), F.avg("spent").alias("spent"))


@pytest.fixture(scope="session")
def spark():
    builder = SparkSession.builder.master("local[1]").appName("tests")
    session = builder.config("spark.ui.enabled", "false").config("spark.default.parallelism", 1).getOrCreate()
    yield session
    session.stop()


@pytest.fixture
def visits(spark):
    days = [datetime.date(2024, 1, day) for day in (1, 2, 3)]
    return spark.createDataFrame(
        zip(["ann", "ann", None], days, [0.1, 0.2, None], strict=True), ["name", "day", "spent"]
    )


def test_latest(spark, visits):
    found = visits.transform(latest).orderBy("name")
    assert found.first() == Row(name=None, day=datetime.date(2024, 1, 3), spent=None)
    assert found.tail(1)[0].asDict() == {
        "name": "ann",
        "day": datetime.date(2024, 1, 2),
        "spent": pytest.approx(0.15),
    }
    assert found.schema == StructType.fromDDL("name STRING, day DATE, spent DOUBLE")
    assert isinstance(visits, DataFrame) and SparkSession.getActiveSession() is spark
    assert isinstance(spark, SparkSession) and SparkSession.builder.getOrCreate() is spark


def test_a_missing_column(visits):
    with pytest.raises(AnalysisException, match="UNRESOLVED_COLUMN"):
        latest(visits.drop("day")).collect()


def test_round_trip(spark, visits, tmp_path):
    visits.write.partitionBy("day").parquet(str(tmp_path / "visits"))
    saved = spark.read.parquet(str(tmp_path / "visits")).select(visits.columns)
    assert saved.exceptAll(visits).isEmpty() and saved.count() == 3
