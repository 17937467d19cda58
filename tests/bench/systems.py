"""colfs and its peers behind one interface. Each runs in a process of its own, on one database.

A method that is measured returns (seconds, answer), timed in the process that asks for the work.
"""

import multiprocessing
import os
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path

import duckdb
import pyarrow as pa

from tests.harness.answers import connect_oracle, declaration, fetch, quote
from tests.harness.mount import Mount

EVENTS = "events (id bigint, note text)"
IDLE_SECONDS = 0.02
IDLE_PATIENCE_SECONDS = 10


def timed(function, *arguments):
    start = time.perf_counter()
    answer = function(*arguments)
    return time.perf_counter() - start, answer


def _timed_at_once(clients, scripts):
    """Each client, a function of one query, runs its script in a thread of its own."""
    with ThreadPoolExecutor(len(scripts)) as pool:
        runs = partial(pool.map, lambda client, script: list(map(client, script)), clients, scripts)
        return timed(lambda: [answer for answers in runs() for answer in answers])


@dataclass(frozen=True)
class Setup:
    """What every system is given, and colfs's own settings as KEY=VALUE."""

    threads: int
    memory_mebibytes: int | None = None
    settings: tuple = ()

    def __str__(self):
        memory = [f"{self.memory_mebibytes} MiB each"] if self.memory_mebibytes else []
        return ", ".join([f"{self.threads} threads", *memory, *self.settings])


class PeerError(Exception):
    pass


class System:
    """Subclasses have name, pid, start, stop, reopen, query, query_at_once, list_tables, execute,
    create, load, export and append."""

    def __init__(self, parent, setup):
        self.directory = parent / self.name.lower()
        self.setup = setup

    def __enter__(self):
        self.directory.mkdir(parents=True, exist_ok=True)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def erase(self):
        if self.directory.exists():
            shutil.rmtree(self.directory)

    def restart_cold(self):
        """A new process, with none of the database in the kernel's page cache."""
        self.stop()
        for path in self._files():
            with path.open("rb") as file:
                os.fsync(file.fileno())
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        self.start()

    def size_bytes(self):
        return sum(path.stat().st_size for path in self._files())

    def _files(self):
        return [path for path in self.directory.rglob("*") if path.is_file()]

    def peak_bytes(self):
        status = Path(f"/proc/{self.pid}/status").read_text()
        return 1024 * int(status.partition("VmHWM:")[2].split()[0])

    def wait_until_idle(self):
        """Spinning workers and background merges would be charged to the next system."""
        deadline = time.monotonic() + IDLE_PATIENCE_SECONDS
        while time.monotonic() < deadline:
            before = self._cpu_seconds()
            time.sleep(IDLE_SECONDS)
            if self._cpu_seconds() - before < 0.05 * IDLE_SECONDS:
                return

    def _cpu_seconds(self):
        # The clock that clock_getcpuclockid() would give; Python does not wrap that call.
        return time.clock_gettime(~self.pid << 3 | 2)


class Colfs(System):
    name = "colfs"

    def __init__(self, parent, setup):
        super().__init__(parent, setup)
        settings = [f"threads={setup.threads}", *setup.settings]
        if setup.memory_mebibytes:
            settings.append(f"memory_limit={setup.memory_mebibytes}MB")
        options = [f"--set={setting}" for setting in settings]
        self.mount = Mount(parent / "mount", "--data", self.directory, *options)

    @property
    def pid(self):
        return self.mount.daemon.pid

    def start(self):
        self.mount.start()

    def stop(self):
        self.mount.stop()

    def query(self, sql, settings=None):
        return timed(self.mount.query, sql, settings)

    def reopen(self):
        """From starting the program until its mount answers."""
        self.stop()
        return timed(self.start)

    def query_at_once(self, scripts):
        clients = [partial(self.mount.query, name=f"client{n}") for n in range(len(scripts))]
        return _timed_at_once(clients, scripts)

    def list_tables(self):
        seconds, names = timed(os.listdir, self.mount.path / "tables")
        return seconds, pa.table([names], ["name"])

    def execute(self, statement):
        self.mount.execute(statement)

    def create(self, table, columns, csv):
        self.mount.execute(declaration(table, columns))
        self.mount.copy_in(csv, table)

    def load(self, table, csv):
        if (self.mount.path / "tables" / table).exists():
            self.mount.execute(f"DROP TABLE {table}")
        return timed(self.mount.copy_in, csv, table)

    def export(self, table, csv):
        command = ["cat", self.mount.path / "tables" / f"{table}.csv"]
        with csv.open("wb") as out:
            return timed(lambda: subprocess.run(command, stdout=out, check=True))

    def append(self, rows):
        """As `echo ROW >> events.csv` does, with an open and a close for each row."""
        self.mount.execute(f"DROP TABLE IF EXISTS events; CREATE TABLE {EVENTS}")
        path = str(self.mount.path / "tables/events.csv")

        def write_each():
            for number, text in rows:
                descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
                os.write(descriptor, f"{number},{text}\n".encode())
                os.close(descriptor)

        return timed(write_each)


class Peer(System):
    """Subclasses have connect, fetch and fetch_at_once, which run in the peer's process."""

    @property
    def pid(self):
        return self.process.pid

    def start(self):
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        arguments = (type(self), self.directory, self.setup, far_end)
        self.process = context.Process(target=_serve, args=arguments, daemon=True)
        self.process.start()
        far_end.close()
        self.query("select 1")

    def stop(self):
        self.pipe.close()
        self.process.join()

    def reopen(self):
        """Only the database is opened again; the process and its libraries stay."""
        return self._call(None, None)

    def query(self, sql):
        return self._call(self.fetch, sql)

    def query_at_once(self, scripts):
        return self._call(self.fetch_at_once, scripts)

    def list_tables(self):
        return self.query(self.LIST_TABLES)

    def execute(self, statement):
        self.query(statement)

    def append(self, rows):
        self.query("DROP TABLE IF EXISTS events")
        self.query(f"CREATE TABLE {EVENTS} {self.ENGINE}")
        inserts = [f"INSERT INTO events VALUES ({number}, '{text}')" for number, text in rows]
        return self._call(self.run_each, inserts)

    @staticmethod
    def run_each(connection, statements):
        run = getattr(connection, "execute", connection.query)
        return timed(lambda: sum(run(sql) is not None for sql in statements))

    def _call(self, function, sql, patience_seconds=None):
        self.pipe.send((function, sql))
        if not self.pipe.poll(patience_seconds):
            self.process.kill()
        try:
            reply = self.pipe.recv()
        except (EOFError, ConnectionResetError):
            self.stop()
            self.start()
            reply = "its process died, or was ended for taking too long"
        if isinstance(reply, str):
            raise PeerError(reply)
        return reply


def _serve(peer, directory, setup, pipe):
    """Calls each function that it is sent; for None, opens the database again."""
    connection = peer.connect(directory, setup)
    while True:
        try:
            function, sql = pipe.recv()
        except EOFError:
            break
        try:
            if function:
                pipe.send(function(connection, sql))
            else:
                connection.close()
                seconds, connection = timed(peer.connect, directory, setup)
                pipe.send((seconds, None))
        except Exception as error:
            pipe.send(str(error))
    connection.close()


class DuckDB(Peer):
    name = "DuckDB"
    ENGINE = ""
    LIST_TABLES = "SELECT table_name FROM duckdb_tables()"
    # Setting up an Arrow result takes about half a millisecond.
    TUPLES_MAX_ROWS = 100

    @staticmethod
    def version():
        return duckdb.__version__

    @staticmethod
    def connect(directory, setup):
        connection = connect_oracle(directory / "data.duckdb")
        connection.execute(f"SET threads = {setup.threads}")
        if setup.memory_mebibytes:
            connection.execute(f"SET memory_limit = '{setup.memory_mebibytes}MiB'")
        connection.execute("CREATE TEMP MACRO regexp_like(text, p) AS regexp_matches(text, p)")
        return connection

    @staticmethod
    def fetch(connection, sql):
        return timed(fetch, connection, sql)

    @staticmethod
    def fetch_tuples(connection, sql):
        return timed(lambda: connection.execute(sql).fetchall())

    @staticmethod
    def fetch_at_once(connection, scripts):
        def client(cursor):
            return lambda sql: cursor.execute(sql).fetchall()

        return _timed_at_once([client(connection.cursor()) for _ in scripts], scripts)

    def query_like(self, sql, expected):
        """Fetches in the way that is faster for a result like `expected`."""
        if not 0 < expected.num_rows <= self.TUPLES_MAX_ROWS:
            return self.query(sql)
        seconds, rows = self._call(self.fetch_tuples, sql)
        return seconds, self.as_table(rows, expected.schema)

    @staticmethod
    def as_table(rows, schema):
        return pa.table([[row[n] for row in rows] for n in range(len(schema))], schema=schema)

    def create(self, table, columns, csv):
        self.query(declaration(table, columns))
        self.query(f"COPY {table} FROM {quote(csv)} (HEADER)")
        self.query("CHECKPOINT")

    def load(self, table, csv):
        self.query(f"DROP TABLE IF EXISTS {table}")
        self.query("CHECKPOINT")
        return self.query(f"CREATE TABLE {table} AS FROM read_csv({quote(csv)})")

    def export(self, table, csv):
        return self.query(f"COPY {table} TO {quote(csv)} (HEADER)")


class ClickHouse(Peer):
    name = "ClickHouse"
    TYPES = (
        ("integer", "Int32"),
        ("bigint", "Int64"),
        ("double precision", "Float64"),
        ("numeric|decimal", "Decimal"),
        (r"text|varchar.*", "String"),
        ("date", "Date32"),
        ("timestamp", "DateTime64(6, 'UTC')"),
    )
    # It is given this many times DuckDB's time for a query, and at least so long.
    PATIENCE_FACTOR, PATIENCE_SECONDS = 5, 1
    LIST_TABLES = "SHOW TABLES"
    ENGINE = """ENGINE = MergeTree ORDER BY tuple()
                SETTINGS fsync_after_insert = 1, fsync_part_directory = 1"""

    @staticmethod
    def version():
        return f"{metadata.version('chdb-core')} (chdb {metadata.version('chdb')})"

    @staticmethod
    def connect(directory, setup):
        # Imported here so that its memory is counted in this peer's process only.
        from chdb.session import Session

        session = Session(str(directory))
        # Half of the machine is also colfs's default.
        half = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
        memory = setup.memory_mebibytes << 20 if setup.memory_mebibytes else half
        session.query(
            f"""SET max_threads = {setup.threads}, max_insert_threads = {setup.threads},
                max_memory_usage = {memory}, join_use_nulls = 1, group_by_use_nulls = 1,
                union_default_mode = 'DISTINCT', intersect_default_mode = 'DISTINCT',
                except_default_mode = 'DISTINCT',
                use_query_condition_cache = 0, session_timezone = 'UTC', group_by_use_nulls = 1,
                except_default_mode = 'DISTINCT', intersect_default_mode = 'DISTINCT',
                output_format_arrow_compression_method = 'none',
                input_format_csv_trim_whitespaces = 0, schema_inference_use_cache_for_file = 0,
                schema_inference_make_columns_nullable = 'auto'"""
        )
        session.query("CREATE DATABASE IF NOT EXISTS bench")
        session.query("USE bench")
        session.another = partial(ClickHouse.connect, directory, setup)
        return session

    @staticmethod
    def fetch(session, sql):
        seconds, result = timed(session.query, sql, "ArrowStream")
        return seconds, ClickHouse._as_table(result)

    @staticmethod
    def fetch_at_once(session, scripts):
        sessions = [session.another() for _ in scripts]
        clients = [partial(own.query, fmt="ArrowStream") for own in sessions]
        seconds, results = _timed_at_once(clients, scripts)
        answers = list(map(ClickHouse._as_table, results))
        for own in sessions:
            own.close()
        return seconds, answers

    @staticmethod
    def _as_table(result):
        data = result.bytes()
        return pa.ipc.open_stream(data).read_all() if data else None

    def _type(self, declared):
        name = declared.removesuffix(" not null")
        nullable = name == declared
        for pattern, own in self.TYPES:
            name = re.sub(f"^({pattern})", own, name)
        return f"Nullable({name})" if nullable else name

    def query_beside(self, sql, duckdb_seconds):
        """It cannot unnest every subquery, and would take hours over some. It does not look at its
        own time limit in every phase."""
        seconds = max(self.PATIENCE_FACTOR * duckdb_seconds, self.PATIENCE_SECONDS)
        sql = f"{sql.strip().removesuffix(';')}\nSETTINGS max_execution_time = {seconds:.2f}"
        return self._call(self.fetch, sql, 3 * seconds)

    def create(self, table, columns, csv):
        types = {name: self._type(declared) for name, declared in columns.items()}
        self.query(f"{declaration(table, types)} {self.ENGINE}, old_parts_lifetime = 0")
        # One thread keeps the file's order, as the others do.
        self.query(
            f"""INSERT INTO {table} SELECT * FROM file({quote(csv)}, CSVWithNames)
                SETTINGS max_threads = 1, max_insert_threads = 1"""
        )
        self.query(f"OPTIMIZE TABLE {table} FINAL")

    def load(self, table, csv):
        self.query(f"DROP TABLE IF EXISTS {table} SYNC")
        source = f"file({quote(csv)}, CSVWithNames)"
        return self.query(f"CREATE TABLE {table} {self.ENGINE} AS SELECT * FROM {source}")

    def export(self, table, csv):
        return self.query(
            f"INSERT INTO FUNCTION file({quote(csv)}, CSVWithNames) SELECT * FROM {table}"
        )

    def size_bytes(self):
        """Parts that were merged away may linger in the directory."""
        sql = "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = 'bench'"
        return self.query(sql)[1][0][0].as_py()
