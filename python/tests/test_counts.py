"""The row counts of statements that change a table, through each client."""

import os
import subprocess

import pytest
import sluice
from pyspark.sql.datasource import DataSource, SimpleDataSourceStreamReader
from serving import HERE, PATIENCE, environment, query, serve

MERGE = """MERGE INTO t USING (FROM range(5, 15)) s ON n = range
    WHEN MATCHED AND n < 7 THEN DELETE WHEN MATCHED THEN UPDATE SET v = 2
    WHEN NOT MATCHED THEN INSERT VALUES (range, 3)"""
STATEMENTS = [
    ("CREATE TABLE t AS SELECT range AS n, 0 AS v FROM range(10)", 10),
    ("UPDATE t SET v = 1 WHERE n < 4", 4),
    (MERGE, 10),
    ("DELETE FROM t WHERE n > 11", 3),
    ("DELETE FROM t WHERE false", 0),
    ("INSERT INTO t VALUES (20, 0)", 1),
    ("OPTIMIZE t", 11),
    ("COPY (FROM t WHERE n < 2) TO 'out.csv'", 2),
    ("CREATE TABLE u (n BIGINT)", 0),
    ("ALTER TABLE u ADD COLUMN v INT", 0),
    ("CREATE FLOW f AS INSERT INTO u FROM STREAM t", 0),
    ("REFRESH FLOW f", 11),
    ("REFRESH FLOW f", 0),
    ("TRUNCATE t", 11),
    ("DROP FLOW f", 0),
]


@pytest.fixture
def full(tmp_path):
    with serve(tmp_path / "catalog.db", "--full-rights", env=environment(SLUICE_TOKEN="token")) as server:
        yield server


def test_adbc(full):
    with full.adbc("token") as connection, connection.cursor() as cursor:
        for statement, count in STATEMENTS:
            cursor.adbc_statement.set_sql_query(statement)
            assert cursor.adbc_statement.execute_update() == count, statement
        assert cursor.execute("UPDATE u SET v = ? WHERE n < ?", (5, 3)).rowcount == 3
        cursor.executemany("DELETE FROM u WHERE n <= ?", [(0,), (2,)])
        assert cursor.rowcount == 3
        assert query(connection, "SELECT count(*) FROM u") == [(8,)]


@pytest.mark.skipif(not os.environ.get("SLUICE_JDBC_JAR"), reason="SLUICE_JDBC_JAR names no driver")
def test_jdbc(full):
    url = full.url.replace("grpc:", "jdbc:arrow-flight-sql:") + "?useEncryption=false&token=token"
    java = ["java", "--add-opens=java.base/java.nio=ALL-UNNAMED", "-cp", os.environ["SLUICE_JDBC_JAR"]]
    program = [HERE / "JdbcChanges.java", url, *(statement for statement, _ in STATEMENTS)]
    done = subprocess.run(java + program, capture_output=True, text=True, timeout=PATIENCE)
    assert done.stdout.split() == [str(count) for _, count in STATEMENTS], done.stderr


def test_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with sluice.connect() as spark:
        for statement, count in STATEMENTS:
            rows = (done := spark.sql(statement)).collect()
            assert done.rowcount == count, statement
            if statement.startswith(("CREATE", "ALTER", "INSERT", "DROP")):
                assert rows == [], statement
            else:
                assert [row.num_affected_rows for row in rows] == [count], statement
            if statement == MERGE:
                assert (rows[0].num_updated_rows, rows[0].num_deleted_rows, rows[0].num_inserted_rows) == (
                    3,
                    2,
                    5,
                )
        assert spark.sql("COPY u TO $path", {"path": "u.csv"}).collect() == [(11,)]
        assert spark.sql("DELETE FROM u WHERE n < :least", {"least": 2}).collect() == [(2, 0, 2, 0)]


def test_a_flow_of_a_registered_class(tmp_path):
    class Reader(SimpleDataSourceStreamReader):
        def initialOffset(self):
            return {"n": 0}

        def read(self, start):
            return [(n,) for n in range(start["n"], 3)], {"n": 3}

    class Three(DataSource):
        def schema(self):
            return "n INT"

        def simpleStreamReader(self, schema):
            return Reader()

    with sluice.connect(catalog=tmp_path / "catalog.db") as spark:
        spark.dataSource.register(Three)
        assert spark.sql("FROM STREAM three()").count() == 3
        spark.sql("CREATE TABLE t (n INT)")
        spark.sql("CREATE FLOW f AS INSERT INTO t FROM STREAM three()")
    with sluice.connect(catalog=tmp_path / "catalog.db") as spark:
        assert spark.sql("REFRESH FLOW f").collect() == [(3,)]
        assert [flow[0] for flow in spark.sql("SHOW FLOWS").collect()] == ["f"]
