"""colfs and its peers behind one interface. Each runs in a process of its own, on one database.

A method that is measured returns (seconds, answer), timed in the process that asks for the work.
"""

import multiprocessing
import os
import re
import shutil
import subprocess
import time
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


class PeerError(Exception):
    pass


class System:
    """Subclasses have name, pid, start, stop, query, create, load, export and append."""

    def __init__(self, parent, threads):
        self.directory = parent / self.name.lower()
        self.threads = threads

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

    def __init__(self, parent, threads):
        super().__init__(parent, threads)
        options = ["--data", self.directory, "--set", f"threads={threads}"]
        self.mount = Mount(parent / "mount", *options)

    @property
    def pid(self):
        return self.mount.daemon.pid

    def start(self):
        self.mount.start()

    def stop(self):
        self.mount.stop()

    def query(self, sql, settings=None):
        return timed(self.mount.query, sql, settings)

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
    """Subclasses have connect and fetch, which run in the peer's process."""

    @property
    def pid(self):
        return self.process.pid

    def start(self):
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        arguments = (type(self), self.directory, self.threads, far_end)
        self.process = context.Process(target=_serve, args=arguments, daemon=True)
        self.process.start()
        far_end.close()
        self.query("select 1")

    def stop(self):
        self.pipe.close()
        self.process.join()

    def query(self, sql):
        return self._call(self.fetch, sql)

    def append(self, rows):
        self.query("DROP TABLE IF EXISTS events")
        self.query(f"CREATE TABLE {EVENTS} {self.ENGINE}")
        inserts = [f"INSERT INTO events VALUES ({number}, '{text}')" for number, text in rows]
        return self._call(self.run_each, inserts)

    @staticmethod
    def run_each(connection, statements):
        run = getattr(connection, "execute", connection.query)
        return timed(lambda: sum(run(sql) is not None for sql in statements))

    def _call(self, function, sql):
        self.pipe.send((function, sql))
        reply = self.pipe.recv()
        if isinstance(reply, str):
            raise PeerError(f"{self.name}: {reply}")
        return reply


def _serve(peer, directory, threads, pipe):
    connection = peer.connect(directory, threads)
    while True:
        try:
            function, sql = pipe.recv()
        except EOFError:
            break
        try:
            pipe.send(function(connection, sql))
        except Exception as error:
            pipe.send(str(error))
    connection.close()


class DuckDB(Peer):
    name = "DuckDB"
    ENGINE = ""
    # Setting up an Arrow result takes about half a millisecond.
    TUPLES_MAX_ROWS = 100

    @staticmethod
    def version():
        return duckdb.__version__

    @staticmethod
    def connect(directory, threads):
        connection = connect_oracle(directory / "data.duckdb")
        connection.execute(f"SET threads = {threads}")
        connection.execute("CREATE TEMP MACRO regexp_like(text, p) AS regexp_matches(text, p)")
        return connection

    @staticmethod
    def fetch(connection, sql):
        return timed(fetch, connection, sql)

    @staticmethod
    def fetch_tuples(connection, sql):
        return timed(lambda: connection.execute(sql).fetchall())

    def query_like(self, sql, expected):
        """Fetches in the way that is faster for a result like `expected`."""
        if not 0 < expected.num_rows <= self.TUPLES_MAX_ROWS:
            return self.query(sql)
        seconds, rows = self._call(self.fetch_tuples, sql)
        columns = [list(column) for column in zip(*rows, strict=True)]
        return seconds, pa.table(columns, schema=expected.schema)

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
    PATIENCE_SECONDS = 30
    ENGINE = """ENGINE = MergeTree ORDER BY tuple()
                SETTINGS fsync_after_insert = 1, fsync_part_directory = 1"""

    @staticmethod
    def version():
        return f"{metadata.version('chdb-core')} (chdb {metadata.version('chdb')})"

    @staticmethod
    def connect(directory, threads):
        # Imported here so that its memory is counted in this peer's process only.
        from chdb.session import Session

        session = Session(str(directory))
        session.query(
            f"""SET max_threads = {threads}, max_insert_threads = {threads}, join_use_nulls = 1,
                use_query_condition_cache = 0, session_timezone = 'UTC',
                output_format_arrow_compression_method = 'none',
                input_format_csv_trim_whitespaces = 0, schema_inference_use_cache_for_file = 0,
                schema_inference_make_columns_nullable = 'auto'"""
        )
        session.query("CREATE DATABASE IF NOT EXISTS bench")
        session.query("USE bench")
        return session

    @staticmethod
    def fetch(session, sql):
        seconds, result = timed(session.query, sql, "ArrowStream")
        data = result.bytes()
        return seconds, pa.ipc.open_stream(data).read_all() if data else None

    def _type(self, declared):
        name = declared.removesuffix(" not null")
        nullable = name == declared
        for pattern, own in self.TYPES:
            name = re.sub(f"^({pattern})", own, name)
        return f"Nullable({name})" if nullable else name

    def query(self, sql):
        """It cannot unnest every subquery, and would take hours over some."""
        if sql.lstrip().lower().startswith(("select", "with")):
            limit = f"SETTINGS max_execution_time = {self.PATIENCE_SECONDS}"
            sql = f"{sql.strip().removesuffix(';')}\n{limit}"
        return super().query(sql)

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
