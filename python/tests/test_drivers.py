"""What the stock drivers write, and the types, metadata and statuses that they get."""

import datetime as dt
import os
import subprocess
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from adbc_driver_manager import Error as AdbcError
from serving import HERE, PATIENCE, TOKEN, environment, query, run_sql, serve


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    env = environment(SLUICE_TOKEN=TOKEN, TZ="America/New_York")
    with serve(tmp_path_factory.mktemp("full") / "catalog.db", "--full-rights", env=env) as server:
        yield server


@pytest.fixture
def adbc(full):
    with full.adbc(cookies=True) as connection:
        yield connection


def ingest(connection, table, data, mode, **options):
    with connection.cursor() as cursor:
        return cursor.adbc_ingest(table, pa.table(data) if isinstance(data, dict) else data, mode, **options)


def many(connection, statement, rows):
    with connection.cursor() as cursor:
        cursor.executemany(statement, rows)
        return cursor.rowcount


def status(call, *args, **options):
    with pytest.raises(AdbcError) as failure:
        call(*args, **options)
    return failure.value.status_code.name


@pytest.mark.parametrize("temporary", [False, True])
def test_ingestion_modes(adbc, temporary):
    name = f"""it's `a` "t".csv; DROP TABLE x -- {temporary}"""
    select = 'FROM "' + name.replace('"', '""') + '" ORDER BY 1'

    def put(mode, data):
        return ingest(adbc, name, data, mode, temporary=temporary)

    assert status(put, "append", {"n": [0]}) == "NOT_FOUND"
    assert put("create", {"n": [1, 2], 'a "b"': ["x", None]}) == 2
    assert status(put, "create", {"n": [0]}) == "ALREADY_EXISTS"
    assert put("append", {'a "b"': ["y"], "N": [3]}) == 1
    assert put("create_append", {"n": [4]}) == 1
    assert status(put, "append", {"other": [0]}) == "INVALID_ARGUMENT"
    assert query(adbc, select) == [(1, "x"), (2, None), (3, "y"), (4, None)]
    assert put("replace", {"z": [1.5]}) == 1
    assert query(adbc, select) == [(1.5,)]
    empty = pa.record_batch({"n": pa.array([], pa.int8())})
    with pytest.raises(AdbcError, match="pass a record batch"):
        put("replace", pa.Table.from_batches([], empty.schema))
    for mode in "replace", "create_append":
        assert ingest(adbc, f"{mode}_{temporary}", empty, mode, temporary=temporary) == 0
        assert query(adbc, f"FROM {mode}_{temporary}") == []


def test_ingestion_tells_a_temporary_table_from_a_stored_one(full, adbc):
    ingest(adbc, "twin", {"n": [1]}, "create", temporary=True)
    for n, mode in (2, "create"), (3, "append"):
        ingest(adbc, "twin", {"n": [n]}, mode)
    assert query(adbc, "FROM twin") == [(1,)]
    with full.adbc() as other:
        assert query(other, "FROM twin ORDER BY n") == [(2,), (3,)]
    assert status(ingest, adbc, "twin", {"n": [4]}, "append", db_schema_name="sales") == "NOT_FOUND"


def test_ingestion_keeps_values(adbc):
    moment = dt.datetime(2024, 6, 1, 12, 0, 0, 123456)
    data = pa.table(
        {
            "text": pa.array(["é", None], pa.large_string()),
            "view": pa.array(["longer than twelve bytes", None], pa.string_view()),
            "category": pa.array(["a", None]).dictionary_encode(),
            "unsigned": pa.array([2**64 - 1, None], pa.uint64()),
            "amount": [Decimal("19.99"), None],
            "wall": pa.array([moment, None], pa.timestamp("ns")),
            "moment": pa.array(
                [moment.replace(tzinfo=dt.timezone.utc), None], pa.timestamp("us", "Asia/Tokyo")
            ),
            "day": [moment.date(), None],
            "nested": [{"a": [1, None], "b": b"\x00"}, None],
        }
    )
    ingest(adbc, "kept", data, "create")
    ingest(adbc, "kept", data, "append")
    rows = [tuple(row.values()) for row in data.to_pylist()]
    assert query(adbc, "FROM kept ORDER BY text") == [rows[0], rows[0], rows[1], rows[1]]


def test_ingestion_names_a_column_that_it_cannot_read(adbc):
    for column in pa.nulls(1, pa.float16()), pa.nulls(1, pa.list_(pa.decimal256(50, 2))):
        with pytest.raises(AdbcError, match="column odd has the type .*cast it"):
            ingest(adbc, "unread", {"odd": column}, "create")


def test_ingestion_streams_and_is_all_or_nothing(adbc):
    def stream(*last):
        batch = pa.record_batch({"n": ["1"] * 1000, "pad": ["x" * 1000] * 1000})
        return pa.RecordBatchReader.from_batches(batch.schema, [batch] * 70 + list(last))

    query(adbc, "CREATE TABLE streamed (n INT, pad STRING)")
    bad = pa.record_batch({"n": ["one"], "pad": [""]})
    assert status(ingest, adbc, "streamed", stream(bad), "append") == "INVALID_ARGUMENT"
    assert ingest(adbc, "streamed", stream(), "append") == 70_000  # more than the limit on parameters
    assert query(adbc, "SELECT count(*) FROM streamed") == [(70_000,)]


def test_ingestion_respects_rights(server):
    with server.adbc(cookies=True) as confined:
        for table, mode in ("made", "create"), ("made", "create_append"), ("notes", "replace"):
            assert status(ingest, confined, table, {"id": [1]}, mode) == "UNAUTHORIZED"
        assert status(ingest, confined, "x.csv", {"word": ["a"]}, "append") == "NOT_FOUND"
        for mode in "append", "create_append":
            ingest(confined, "notes", {"id": [1]}, mode)
        ingest(confined, "mine", {"id": [1]}, "create", temporary=True)
        assert query(confined, "SELECT count(*) FROM notes JOIN mine USING (id)") == [(2,)]
    with server.adbc() as stateless, pytest.raises(AdbcError, match="with_cookie_middleware"):
        ingest(stateless, "mine", {"id": [1]}, "create", temporary=True)


def test_pandas_to_sql(adbc):
    frame = pd.DataFrame(
        {"n": [1, 2], "city": ["Lima", None], "at": pd.to_datetime(["2024-06-01", "2024-06-02"])}
    )
    for if_exists, rows in ("fail", 2), ("append", 4), ("replace", 2):
        assert frame.to_sql("visits", adbc, if_exists=if_exists, index=False) == 2
        assert query(adbc, "SELECT count(*) FROM visits") == [(rows,)]
    pd.testing.assert_frame_equal(pd.read_sql("FROM visits ORDER BY n", adbc), frame, check_dtype=False)


@pytest.mark.parametrize("kind", ["TABLE", "TEMPORARY TABLE"])
@pytest.mark.parametrize("rows", ["VALUES (?, ?)", "VALUES (?, lower(?))", "SELECT ?, ? FROM range(1)"])
def test_rows_of_parameters_are_one_commit(adbc, kind, rows):
    query(adbc, f"CREATE OR REPLACE {kind} batch AS SELECT 0 AS n, 'old' AS word")
    insert = f"INSERT INTO batch {rows}"
    with pytest.raises(AdbcError, match="three"):
        many(adbc, insert, [("1", "a"), ("2", "b"), ("three", "c")])
    assert many(adbc, insert, [(None, None), (1, "a"), (2, "b")]) == 3
    assert query(adbc, "FROM batch ORDER BY n") == [(0, "old"), (1, "a"), (2, "b"), (None, None)]
    if kind == "TABLE":
        assert query(adbc, "SELECT count(DISTINCT _file) FROM batch") == [(2,)]


def test_rows_of_parameters_name_partitions(adbc):
    query(adbc, "CREATE TABLE parts (n INT) PARTITIONED BY (p STRING)")
    many(adbc, "INSERT INTO parts PARTITION (p = $p) VALUES ($n)", pa.table({"n": [1, 2], "p": ["a", "b"]}))
    assert query(adbc, "FROM parts ORDER BY n") == [(1, "a"), (2, "b")]
    many(
        adbc,
        "INSERT OVERWRITE parts PARTITION (p = $p) VALUES ($n)",
        pa.table({"n": [3, 4], "p": ["b", "c"]}),
    )
    assert query(adbc, "FROM parts ORDER BY n") == [(1, "a"), (3, "b"), (4, "c")]
    many(adbc, "INSERT OVERWRITE parts VALUES (?, ?)", [(5, "a"), (6, "a")])
    assert query(adbc, "FROM parts ORDER BY n") == [(5, "a"), (6, "a")]


def test_one_row_of_parameters_and_many_store_the_same(adbc):
    moment = dt.datetime(2024, 6, 1, 12, 0, 0, 123000)
    columns = {
        "TIMESTAMP": [pa.array([moment], pa.timestamp(unit)) for unit in ("ms", "us", "ns")],
        "TIMESTAMP_NTZ": [pa.array([moment], pa.timestamp("ms", "Asia/Tokyo")), pa.array([moment.date()])],
        "DECIMAL(20,2)": [pa.array(["19.99"]), pa.array([2**53 + 1]), pa.array([0.1], pa.float32())],
        "STRING": [pa.array([moment], pa.timestamp("ms")), pa.nulls(1), pa.array(["a"]).dictionary_encode()],
        "ARRAY<INT>": [pa.array([[1, None]]), pa.array(["[1, 2]"])],
    }
    values = [value for kinds in columns.values() for value in kinds]
    kinds = [kind for kind, given in columns.items() for _ in given]
    row = pa.table(values, [str(i + 1) for i in range(len(values))])
    query(adbc, f"CREATE TABLE alike ({', '.join(f'c{i} {kind}' for i, kind in enumerate(kinds))})")
    for rows in row, pa.concat_tables([row, row]):
        many(adbc, f"INSERT INTO alike VALUES ({', '.join('?' * len(values))})", rows)
    first, *others = query(adbc, "FROM alike")
    assert others == [first, first]


@pytest.mark.parametrize(
    "statement, code",
    [
        ("CREATE TABLE t (i INT)", "UNAUTHORIZED"),
        ("FROM 'x.csv'", "UNAUTHORIZED"),
        ("INSERT INTO notes SELECT 1, content FROM read_text('x.csv')", "UNAUTHORIZED"),
        ("FROM over_function", "UNAUTHORIZED"),
        ("FROM over_call", "UNAUTHORIZED"),
        ("SET sluice.threads = 1", "UNAUTHORIZED"),
        ("FROM nowhere", "NOT_FOUND"),
        ("INSERT INTO nowhere VALUES (1)", "NOT_FOUND"),
        ("SELECT nothing(1)", "NOT_FOUND"),
        ("CREATE TEMPORARY VIEW taken AS SELECT 2", "ALREADY_EXISTS"),
        ("DELETE FROM notes", "UNAUTHORIZED"),
        ("BEGIN", "NOT_IMPLEMENTED"),
        ("SELEC 1", "INVALID_ARGUMENT"),
        ("SELECT nothing FROM notes", "INVALID_ARGUMENT"),
        ("SELECT 'x is not allowed, does not exist'::INT", "INVALID_ARGUMENT"),
    ],
)
def test_status_codes(server, statement, code):
    with server.adbc(cookies=True) as connection:
        query(connection, "CREATE TEMPORARY VIEW taken AS SELECT 1")
        assert status(query, connection, statement) == code


def test_status_codes_with_full_rights(adbc):
    for statement in "FROM 'missing.csv'", "DROP TABLE nowhere", "CREATE TABLE t USING nothing":
        assert status(query, adbc, statement) == "NOT_FOUND", statement


def test_skewed_rows_fit_the_drivers_message_limit(adbc):
    for value in "text", "[{'a': text}]":
        rows = "SELECT if(range < 20, repeat('x', 1000000), '') AS text FROM range(2000)"
        with adbc.cursor() as cursor:
            table = cursor.execute(f"SELECT {value} FROM ({rows})").fetch_arrow_table()
        assert table.num_rows == 2000 and table.nbytes > 2e7


@pytest.mark.skipif(not os.environ.get("SLUICE_JDBC_JAR"), reason="SLUICE_JDBC_JAR names no driver")
@pytest.mark.parametrize("jvm, session", [("UTC", "UTC"), ("America/New_York", "Asia/Tokyo")])
def test_jdbc_types(tmp_path, jvm, session):
    run_sql(
        tmp_path / "catalog.db",
        """CREATE TABLE times (wall TIMESTAMP_NTZ, moment TIMESTAMP, day DATE);
        CREATE TABLE kinds (a INT NOT NULL, b VARCHAR(9), c DECIMAL(7,2), d TIMESTAMP_NTZ, e ARRAY<INT>)""",
    )
    with serve(tmp_path / "catalog.db", env=environment(SLUICE_TOKEN="token", TZ=session)) as server:
        url = server.url.replace("grpc:", "jdbc:arrow-flight-sql:") + "?useEncryption=false&token=token"
        url += "" if jvm == "UTC" else f"&timeZone={jvm}"
        java = ["java", "--add-opens=java.base/java.nio=ALL-UNNAMED", f"-Duser.timezone={jvm}"]
        program = ["-cp", os.environ["SLUICE_JDBC_JAR"], HERE / "JdbcTypes.java", url]
        done = subprocess.run(java + program, capture_output=True, text=True, timeout=PATIENCE)
    assert done.stdout.splitlines() == [
        "1969-07-20 20:17:40.5",
        "2024-01-15 23:59:59.123",
        "2024-06-01 12:00:00",
        "DECIMAL(10,2) 1.25",
        "SMALLINT(5,0) 255",
        "BIGINT(19,0) 4294967295",
        "DECIMAL(20,0) 18446744073709551615",
        "TIMESTAMP(26,6) 2024-06-01 12:00:00.123456",
        "TIMESTAMP(26,6) null",
        'JAVA_OBJECT(0,0) {"a":255}',
        "INTEGER 10 NO",
        "VARCHAR 9 YES",
        "DECIMAL 7 YES",
        "TIMESTAMP_NTZ 26 YES",
        "ARRAY<INT> null YES",
    ], done.stderr
