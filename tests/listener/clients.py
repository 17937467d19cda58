"""psql, psycopg and JDBC. The expected answers and codes are PostgreSQL's."""

import random
import threading
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import psycopg
from psycopg.pq import TransactionStatus

from tests.listener.server import PASSWORD, expect, failing, own_server

ROOT = Path(__file__).resolve().parents[2]
ENDLESS = "select * from generate_series(1, 100000000000)"
VALUES = {
    "boolean": [True, False],
    "smallint": [-32768, 32767],
    "integer": [-(2**31), 0],
    "bigint": [-(2**63), 2**63 - 1],
    "numeric(38,9)": [Decimal("-" + "9" * 29 + ".999999999"), Decimal("0E-9")],
    "real": [1.5, float("-inf")],
    "double precision": [0.1, 5e-324],
    "text": ["", "'); drop table typed; -- $1 é"],
    "varchar(3)": ["äöü", "a"],
    "bytea": [b"", bytes(range(256))],
    "date": [date.min, date.max],
    "time": [time.min, time.max],
    "timestamp": [datetime.min, datetime.max],
    "timestamptz": [datetime(1999, 12, 31, 23, 59, 59, 1, UTC), datetime(2024, 2, 29, tzinfo=UTC)],
    "interval": [timedelta(days=-3, microseconds=5), timedelta(0)],
}


def one(db, sql, *parameters):
    return db.execute(sql, parameters or None).fetchone()[0]


def test_psql(server):
    script = """create table p (n int, b boolean); insert into p values (1, true), (2, null);
        update p set n = n + 1; select * from p order by n; delete from p where n = 3;
        create table p2 as select * from p; show server_encoding; set threads = 1; show threads"""
    done = server.psql("-c", script)
    expect(done.stderr, "")
    expect(
        done.stdout.replace("\n", ","),
        "CREATE TABLE,INSERT 0 2,UPDATE 2,2|t,3|,DELETE 1,SELECT 1,UTF8,SET,1,",
    )
    expect((server.path / "tables/p.csv").read_text(), "n,b\n2,true\n")
    caret = server.psql("-c", "select 'é'; select nope").stderr.splitlines()[1:3]
    expect(caret, ["LINE 1: select 'é'; select nope", " " * 27 + "^"])


def test_every_type_in_text_and_binary(server):
    rows = [*zip(*VALUES.values(), strict=True), (None,) * len(VALUES)]
    columns = ", ".join(f"c{i} {name}" for i, name in enumerate(VALUES))
    with server.connect() as db:
        db.execute(f"create table typed ({columns})")
        for mark in ("%t", "%b"):
            marks = ", ".join([mark] * len(VALUES))
            db.cursor().executemany(f"insert into typed values ({marks})", rows)
        for binary in (False, True):
            expect(db.execute("select * from typed", binary=binary).fetchall(), rows * 2)


def test_binary_numerics(server):
    chance = random.Random(1)
    with server.connect() as db:
        for _ in range(300):
            digits = str(chance.randrange(10 ** chance.randint(1, 30))) + "0" * chance.randint(0, 8)
            number = Decimal(f"{chance.choice('+-')}{digits}e-{chance.randint(0, 38)}")
            (found,) = db.execute("select %b", [number], binary=True).fetchone()
            expect((found, found.as_tuple().exponent), (number, number.as_tuple().exponent))


def test_parameter_types_are_inferred(server):
    sql = b"select $1, n + $2, $3::date from inferred where at > $4 and n in ($5, 2) limit $6"
    with server.connect() as db:
        db.execute("create table inferred (n int, at timestamp)")
        expect(db.pgconn.prepare(b"s", sql).error_message, b"")
        described = db.pgconn.describe_prepared(b"s")
        expect([described.param_type(i) for i in range(6)], [25, 23, 1082, 1114, 23, 20])
        expect([described.ftype(i) for i in range(3)], [25, 23, 1082])
        db.pgconn.prepare(b"change", b"insert into inferred values ($1)")
        expect(one(db, "select count(*) from inferred"), 0)

        db.pgconn.prepare(b"all", b"select * from inferred")
        db.execute("alter table inferred add column more text")
        expect(db.pgconn.exec_prepared(b"all", []).error_field(ord("C")), b"0A000")
        expect(db.pgconn.prepare(b"", b"; begin; select 1").error_field(ord("C")), b"42601")
        db.execute("deallocate s")
        expect(db.pgconn.describe_prepared(b"s").error_field(ord("C")), b"26000")
        with failing("42P02"):
            db.execute("create view kept as select %s", [1])


def test_error_codes(server):
    states = {
        "selec 1": "42601",
        "select 'a": "42601",
        "select * from nowhere": "42P01",
        "select nope from keyed": "42703",
        "select nope(1)": "42883",
        "select 1 / (n - 1) from keyed": "22012",
        "select n + 2147483647 from keyed": "22003",
        "select 'x'::int": "22P02",
        "select t::int from keyed": "22P02",
        "insert into keyed values (1, 'b')": "23505",
        "insert into keyed values (2, null)": "23502",
        "create table keyed (n int)": "42P07",
        "select $1": "42P02",
        "listen x": "0A000",
        "savepoint a": "0A000",
        "begin isolation level serializable": "0A000",
        "set timezone = 'Europe/Oslo'": "0A000",
        "set extra_float_digits = 0": "0A000",
        "set datestyle = 'German'": "0A000",
        "copy keyed to 'file'": "0A000",
    }
    with server.connect() as db:
        db.execute("create table keyed (n int primary key, t text not null)")
        db.execute("insert into keyed values (1, 'a')")
        for sql, state in states.items():
            with failing(state):
                db.execute(sql)


def test_transactions(server):
    with server.connect(autocommit=False) as db, server.connect() as other:
        other.execute("create table tx (n int primary key)")
        db.execute("insert into tx values (1)")
        expect(db.info.transaction_status, TransactionStatus.INTRANS)
        expect(one(other, "select count(*) from tx"), 0)
        db.commit()

        db.execute("insert into tx values (2); set application_name = 'undone'")
        with failing("22012"):
            db.execute("select 1 / 0")
        expect(db.info.transaction_status, TransactionStatus.INERROR)
        with failing("25P02"):
            db.execute("select %s", [1])
        expect(db.execute("commit").statusmessage, "ROLLBACK")
        expect(db.info.parameter_status("application_name"), "")

        with failing("22012"):
            other.execute(
                "insert into tx values (3); commit; insert into tx values (4); select 1/0"
            )
        with failing("23505"):
            other.cursor().executemany("insert into tx values (%s)", [[5], [1]])
        expect(other.execute("select n from tx order by n").fetchall(), [(1,), (3,)])

        one(db, "select count(*) from tx")
        expect(other.execute("update tx set n = 7 where n = 3").rowcount, 1)
        with failing("40001"):
            db.execute("update tx set n = 8 where n = 3")
            db.commit()
        db.rollback()
        upsert = "insert into tx values (1), (9) on conflict (n) do "
        expect(other.execute(upsert + "nothing").rowcount, 1)
        expect(other.execute(upsert + "update set n = excluded.n").rowcount, 2)


def test_a_closed_file_is_seen_by_the_next_statement(server):
    with server.connect() as db:
        for n in range(100):
            (server.path / "tables/closed.csv").write_text(f"n\n{n}\n")
            expect(db.execute("table closed").fetchall(), [(n,)])
            (server.path / "queries/saved.sql").write_text(f"select {n}")
            expect(db.execute("table saved").fetchall(), [(n,)])
        db.execute("drop table closed")


def test_cancel(server):
    with server.connect() as db:
        ended = threading.Event()

        def cancel():
            while not ended.wait(0.05):
                db.cancel()

        thread = threading.Thread(target=cancel)
        thread.start()
        try:
            with failing("57014"):
                db.execute(f"select max(n % 7) from ({ENDLESS}) t(n)")
        finally:
            ended.set()
            thread.join()
        db.cancel()
        expect(one(db, "select 1"), 1)


def test_many_rows_and_copy(server):
    sql = """select n, case when n % 3 > 0 then 'a"' || chr(10) || n end
             from generate_series(1, 30000) t(n)"""
    rows = [(n, f'a"\n{n}' if n % 3 else None) for n in range(1, 30001)]
    with server.connect() as db:
        for binary in (False, True):
            assert db.execute(sql, binary=binary).fetchall() == rows
        with db.cursor().copy(f"copy ({sql}) to stdout (format csv, header)") as copy:
            lines = [bytes(line) for line in copy]
        expect((len(lines), lines[2:4]), (30001, [b'2,"a""\n2"\n', b"3,\n"]))


def test_information_schema(server):
    sql = """select column_name, data_type, is_nullable, numeric_scale
             from information_schema.columns
             where table_name = 'listed' order by ordinal_position"""
    server.save("listing", sql)
    result = server.path / "results/listing.csv"
    expect(result.read_text().splitlines()[1:], [])
    with server.connect() as db:
        db.execute("create table listed (a numeric(5,2) not null, b timestamptz)")
        expect(one(db, "select count(*) from public.listed"), 0)
        tables = "select table_type from information_schema.tables t where t.table_name = %s"
        expect(one(db, tables + " and table_schema = current_schema()", "listed"), "BASE TABLE")
        assert one(db, "select version()").startswith("PostgreSQL 15")
        db.execute("create view seen as select 1")
    expect((server.path / "queries/seen.sql").read_text(), "select 1\n")
    expect(
        result.read_text().splitlines()[1:], ["a,numeric,NO,2", "b,timestamp with time zone,YES,"]
    )


def test_wrong_password(server):
    for wrong in ({"password": "not sesame"}, {"user": "sesame"}):
        try:
            server.connect(**wrong)
        except psycopg.OperationalError as error:
            assert "password authentication failed" in str(error), error
        else:
            raise AssertionError(f"{wrong} was let in")
    shown = (server.path / "log").read_text()
    assert "password authentication failed" in shown
    assert "sesame" in PASSWORD and "sesame" not in shown


def test_jdbc(server):
    java = ["java", "-Duser.timezone=Asia/Kolkata", "-XX:TieredStopAtLevel=1"]
    java += ["-cp", "/usr/share/java/postgresql.jar"]
    for program, output in {
        "tests/listener/JdbcTest.java": "",
        "contrib/examples/Jdbc.java": "Harbour 227.50\nMuseum 225.00\n",
    }.items():
        done = server.run(*java, ROOT / program, str(server.port))
        expect((done.stderr, done.stdout, done.returncode), ("", output, 0))


def test_unmounting_and_read_only(_):
    with own_server() as server:
        idle, stalled = server.connect(), server.connect()
        idle.execute("create table t as select 1 as n")
        idle.execute("begin; delete from t")
        stalled.pgconn.send_query(ENDLESS.encode())
        server.stop()
        with failing("57P01"):
            idle.execute("select 1")
        stalled.close()

        server.options += ("-o", "ro")
        server.start()
        with server.connect() as db:
            expect(one(db, "select n from t"), 1)
            for sql in ("delete from t", "create view v as select 1", "begin read write"):
                with failing("25006"):
                    db.execute(sql)
