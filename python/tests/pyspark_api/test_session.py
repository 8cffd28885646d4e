"""Sources, writes, Python functions and refusals."""

import json

import pandas as pd
import pytest
from pyspark import errors
from pyspark.sql import Window
from pyspark.sql import functions as F
from pyspark.sql.datasource import DataSource, DataSourceReader, DataSourceWriter, WriterCommitMessage
from pyspark.sql.types import VariantVal


def rows(frame):
    return [tuple(row) for row in frame.collect()]


@pytest.fixture
def told(spark, tmp_path):
    """Reads a source that takes no pushdown, and returns what a query offered it."""
    log = tmp_path / "told"

    def note(*words):
        with log.open("a") as file:
            print(*words, file=file)

    class Reader(DataSourceReader):
        def pushFilters(self, filters):
            note(filters)
            return []

        def pruneColumns(self, schema):
            note(schema.simpleString())

        def pushLimit(self, limit):
            note("limit", limit)
            return False

        def pushTopN(self, orders, limit):
            note("top", limit)
            return False

        def pushAggregation(self, aggregation):
            note("aggregation")
            return False

        def read(self, partition):
            yield 1, "2024-01-01", ("a", "b")

    class Told(DataSource):
        def schema(self):
            return "id INT NOT NULL, s STRING, who STRUCT<name: STRING, email: STRING>"

        def reader(self, schema):
            return Reader()

    spark.dataSource.register(Told)

    def run(query):
        query(spark.read.format("told").load()).collect()
        return log.read_text()

    return run


@pytest.mark.parametrize(
    ("query", "offer"),
    [
        (
            lambda df: df.withColumn("n", df.id + 1).filter("id > 0.5D").select("n"),
            "GreaterThan(attribute=('id',), value=0)",
        ),
        (lambda df: df.filter(df.s.startswith("20")), "StringStartsWith"),
        (lambda df: df.filter(df.s.rlike("(?<=2)0") & (df.id < 3)), "LessThan(attribute=('id',), value=3)"),
        (lambda df: df.filter(df.s > F.date_format(F.lit("2020-01-02"), "y")), "value='2020'"),
        (lambda df: df.filter(df["who.name"].isin("a", "b")), "In(attribute=('who', 'name')"),
        (
            lambda df: df.select("who.name", F.rank().over(Window.orderBy("id"))),
            "struct<id:int,who:struct<name:string>>",
        ),
        (lambda df: df.select(F.upper("s")).limit(3), "limit 3"),
        (lambda df: df.filter("id > 0").orderBy(F.desc("id")).limit(4), "top 4"),
        (lambda df: df.filter("id > 0").groupBy("s").agg(F.sum("id"), F.count("*")), "aggregation"),
        (
            lambda df: df.join(df.sparkSession.createDataFrame([(1,), (7,)], "id INT"), "id"),
            "In(attribute=('id',), value=(1, 7))",
        ),
    ],
)
def test_pushdown(told, query, offer):
    assert offer in told(query)


def test_explain_shows_pushdown(told, capsys):
    told(lambda df: df.filter("id = 1").explain() or df)
    assert "id = 1" in capsys.readouterr().out


@pytest.mark.parametrize("source", ["parquet", "json", "csv"])
def test_save_modes(spark, tmp_path, source):
    path, frame = str(tmp_path / "out"), spark.createDataFrame([("a", 1), ("", 2)], "k STRING, n INT")

    def saved():
        return sorted(rows(spark.read.schema("n INT").format(source).load(path)), key=repr)

    frame.write.format(source).partitionBy("k").save(path)
    with pytest.raises(errors.AnalysisException, match="PATH_ALREADY_EXISTS"):
        frame.write.format(source).save(path)
    frame.write.format(source).mode("ignore").save(path)
    frame.limit(1).write.format(source).partitionBy("k").mode("append").save(path)
    assert saved() == [(1, "a"), (1, "a"), (2, None)]
    frame.limit(1).write.format(source).partitionBy("k").mode("overwrite").save(path)
    assert saved() == [(1, "a")]


def test_files_have_sparks_defaults(spark, tmp_path):
    (tmp_path / "x.csv").write_text("a,b\n1,2\n")
    (tmp_path / "x.json").write_text('{"z": 1, "a": {"y": 1, "b": 2.5}}\n')
    assert rows(spark.read.csv(str(tmp_path / "x.csv"))) == [("a", "b"), ("1", "2")]
    assert spark.read.json(str(tmp_path / "x.json")).dtypes == [
        ("a", "struct<b:double,y:bigint>"),
        ("z", "bigint"),
    ]
    spark.sql("SELECT 1 a, CAST(NULL AS INT) b").write.json(str(tmp_path / "out"))
    assert [file.read_text() for file in (tmp_path / "out").glob("part-*")] == ['{"a":1}\n']


def test_json_that_spark_would_not_convert(spark, tmp_path):
    (file := tmp_path / "x.json").write_text('{"a": "1", "b": 2, "c": null}\n')
    assert rows(spark.read.schema("b DOUBLE, c INT").json(str(file))) == [(2.0, None)]
    assert rows(spark.read.schema("a INT, B INT").json(str(file))) == [(None, None)]
    with pytest.raises(errors.UnsupportedOperationException, match="Spark reads in another way"):
        spark.read.schema("b TIMESTAMP").json(str(file)).collect()


def test_tables_and_views(spark):
    spark.createDataFrame([(1, "a")], "n INT, s STRING").write.saveAsTable("t")
    spark.createDataFrame([("b", 2)], "s STRING, n INT").write.mode("append").saveAsTable("t")
    spark.sql("INSERT INTO t VALUES (3.7, 'c')")
    spark.table("t").filter("n > 1").createOrReplaceTempView("v")
    spark.table("v").select("s", "n").createOrReplaceTempView("v")
    assert rows(spark.sql("SELECT * FROM v WHERE n < :most ORDER BY 2 DESC", {"most": 9})) == [
        ("c", 3),
        ("b", 2),
    ]
    assert [(table.name, table.isTemporary) for table in spark.catalog.listTables()] == [
        ("t", False),
        ("v", True),
    ]
    assert [column.name for column in spark.catalog.listColumns("t")] == ["n", "s"]
    spark.sql("DROP TABLE t")
    assert spark.catalog.dropTempView("v") and not spark.catalog.tableExists("t")


def test_queries(spark):
    query = """WITH t AS (SELECT * FROM VALUES (1, 'a'), (2, 'a'), (5, NULL), (0, 'b') AS t(n, k))
        SELECT k, sum(n) AS total, rank() OVER (ORDER BY sum(n) DESC) FROM t
        WHERE EXISTS (SELECT 1 FROM t u WHERE u.n <= t.n) GROUP BY k HAVING total > 0 ORDER BY max(n) DESC"""
    assert rows(spark.sql(query)) == [(None, 5, 1), ("a", 3, 2)]


def test_python_sink(spark, tmp_path):
    class Writer(DataSourceWriter):
        def write(self, iterator):
            (tmp_path / "rows").write_text(json.dumps([row.asDict() for row in iterator]))
            return WriterCommitMessage()

    class Sink(DataSource):
        def writer(self, schema, overwrite):
            return Writer()

    spark.dataSource.register(Sink)
    spark.range(2).write.format("sink").mode("append").save()
    assert json.loads((tmp_path / "rows").read_text()) == [{"id": 0}, {"id": 1}]


def test_python_functions(spark):
    @F.pandas_udf("long")
    def double(values: pd.Series) -> pd.Series:
        return values * 2

    label = F.udf(lambda n: f"#{n}")
    frame = spark.range(25_000).withColumn("twice", double("id")).filter(label("twice") == "#49998")
    assert rows(frame.select("id", label(double("twice")))) == [(24_999, "#99996")]
    grouped = (
        spark.range(5).groupBy(F.col("id") % 2).applyInPandas(lambda part: part.sum().to_frame().T, "id LONG")
    )
    assert sorted(rows(grouped)) == [(4,), (6,)]
    with pytest.raises(errors.PythonException, match="ZeroDivisionError"):
        spark.range(1).select(F.udf(lambda n: 1 // n)("id")).collect()


def test_variant_column_of_a_source(spark):
    class Reader(DataSourceReader):
        def read(self, partition):
            yield (VariantVal.parseJson('{"b": [1.50], "a": "x"}'),)

    class Documents(DataSource):
        def schema(self):
            return "v VARIANT"

        def reader(self, schema):
            return Reader()

    spark.dataSource.register(Documents)
    found = spark.read.format("documents").load().selectExpr("v", "to_json(v)", "v:a::STRING").first()
    assert (found[0].toPython()["a"], *found[1:]) == ("x", '{"a":"x","b":[1.5]}', "x")


def test_cache_reads_once(spark, tmp_path):
    (file := tmp_path / "x.csv").write_text("1\n")
    frame = spark.read.csv(str(file)).cache()
    assert frame.count() == 1
    file.write_text("1\n2\n")
    assert (frame.count(), frame.unpersist().count()) == (1, 2)


def test_a_constant_column_is_no_position(spark):
    frame = spark.range(3).withColumn("one", F.lit(1)).withColumn("a", F.lit("a"))
    assert [row.id for row in frame.orderBy("one", "a", F.desc("id")).collect()] == [2, 1, 0]


def test_a_guard_comes_before_what_it_guards(spark):
    frame = spark.createDataFrame([(0, "x"), (2, "3")], "n INT, s STRING")
    guarded = "lower(s) RLIKE '^[0-9]' AND 1 / n > 0 AND CAST(s AS INT) > 0"
    assert rows(frame.filter(guarded)) == [(2, "3")]
    assert rows(frame.selectExpr(guarded)) == [(False,), (True,)]


def test_sorting_by_an_aggregate(spark):
    totals = spark.range(5).groupBy(F.col("id") % 2).agg(F.sum("id"))
    assert rows(totals.orderBy(F.sum("id"))) == [(1, 4), (0, 6)]


def test_long_chain(spark):
    frame = spark.range(1)
    for _ in range(300):
        frame = frame.withColumn("id", F.when(F.col("id") >= 0, F.col("id") + 1).otherwise(F.col("id")))
    assert rows(frame) == [(300,)]


@pytest.mark.parametrize(
    ("attempt", "named"),
    [
        (lambda spark: spark.sparkContext, "sparkContext"),
        (lambda spark: spark.conf.set("spark.sql.ansi.enabled", False), "spark.sql.ansi.enabled"),
        (lambda spark: spark.conf.set("spark.sql.legacy.sizeOfNull", True), "sizeOfNull"),
        (lambda spark: spark.range(1).select(F.sentences(F.lit("a"))).collect(), "sentences"),
        (lambda spark: spark.range(1).select(F.rand(7)).collect(), "seed"),
        (lambda spark: spark.sql("SELECT 'a' RLIKE '(?x)a'").collect(), "regular expression"),
        (lambda spark: spark.sql("SELECT date_format(current_date, 'w')").collect(), "date pattern"),
        (lambda spark: spark.sql("SELECT CAST(concat('to', 'day') AS DATE)").collect(), "'now'"),
    ],
)
def test_refusals_name_their_cause(spark, attempt, named):
    with pytest.raises(errors.UnsupportedOperationException, match=named):
        attempt(spark)


@pytest.mark.parametrize(
    ("expression", "kind", "condition"),
    [
        ("1 / id", errors.ArithmeticException, "DIVIDE_BY_ZERO"),
        ("CAST('x' AS INT)", errors.NumberFormatException, "CAST_INVALID_INPUT"),
        ("array(1)[1]", errors.ArrayIndexOutOfBoundsException, "INVALID_ARRAY_INDEX"),
        ("nope", errors.AnalysisException, "UNRESOLVED_COLUMN.WITH_SUGGESTION"),
        ("1 +", errors.ParseException, "PARSE_SYNTAX_ERROR"),
    ],
)
def test_errors_are_pysparks(spark, expression, kind, condition):
    with pytest.raises(kind) as raised:
        spark.range(1).selectExpr(expression).collect()
    assert raised.value.getCondition() == condition
