"""Prepares each suite's databases and measures its rows."""

import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from importlib import resources
from itertools import product

from tests.bench import formats, growth, memory, scenarios, workloads
from tests.bench.measure import Contender, race, race_again, race_briefly
from tests.bench.report import MEGABYTE, Report, Row
from tests.bench.systems import ClickHouse, Colfs, DuckDB, PeerError, Setup, timed
from tests.harness import tpc
from tests.harness.answers import check_answer, connect_oracle, fetch, quote

QUERY_SUITES = ["wide", "tpch", "tpcds", "lineitem", "trips", "logs"]
SUITES = [*QUERY_SUITES, "scenarios", "io", "formats", "memory"]
APPEND_ROWS = 1000


def progress(text):
    print(text, file=sys.stderr, flush=True)


class Benchmark:
    def __init__(self, options):
        self.options = options
        self.directory = options.data.resolve() / f"scale-{options.scale:g}"
        self.setup = Setup(options.threads, options.memory, tuple(options.set))
        self.report = Report(options.scale, self.setup)
        self.loaded = set()
        self.peers = [DuckDB] if options.no_clickhouse else [DuckDB, ClickHouse]

    def run(self):
        for suite in filter(self._has_wanted, SUITES):
            getattr(self, f"_{suite}")()

    def prepare(self):
        databases = {"io": ["lineitem"], "scenarios": scenarios.DATABASES}
        for suite in filter(self._has_wanted, [*QUERY_SUITES, *databases]):
            if suite not in tpc.SUITES or self.options.tpc.exists():
                for database, peer in product(databases.get(suite, [suite]), self.peers):
                    self._prepare(peer, database)

    def _has_wanted(self, suite):
        return any(fnmatchcase(suite, pattern.partition("/")[0]) for pattern in self.options.rows)

    def wanted(self, name):
        return any(fnmatchcase(name, p if "/" in p else f"{p}/*") for p in self.options.rows)

    def _csv(self, database, table):
        path = self.directory / database / f"{table}.csv"
        if not path.exists():
            if database != "tenants":
                progress(f"making {path}")
            path.parent.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_suffix(".part")
            columns = workloads.tables(database, self.options.tpc)[table]
            scale = self.options.scale
            workloads.write_csv(connect_oracle(), database, table, columns, scale, unfinished)
            unfinished.rename(path)
        return path

    def _prepare(self, kind, database):
        """Loads the tables. A peer's database serves until the peer's version changes;
        colfs's is made anew for each run, since its writer may have changed."""
        system = kind(self.directory / database, self.setup)
        tables = workloads.tables(database, self.options.tpc)
        stamp = system.directory.with_suffix(".ready")
        contents = " ".join(["" if kind is Colfs else kind.version(), *list(tables)[1:]]).strip()
        stale = kind is Colfs and not self.options.reuse and database not in self.loaded
        if stale or not stamp.exists() or stamp.read_text() != contents:
            files = {table: self._csv(database, table) for table in tables}
            progress(f"loading {database} into {system.name}")
            stamp.unlink(missing_ok=True)
            system.erase()
            with system:
                for table, columns in tables.items():
                    system.create(table, columns, files[table])
                for statement in workloads.changes(database, self.options.scale):
                    system.execute(statement)
            stamp.write_text(contents)
        if kind is Colfs:
            self.loaded.add(database)

    @contextmanager
    def open(self, database, **changes):
        """colfs, DuckDB and perhaps ClickHouse, running on `database` with changes to the setup."""
        kinds, setup = (Colfs, *self.peers), replace(self.setup, **changes)
        for kind in kinds:
            self._prepare(kind, database)
        with ExitStack() as stack:
            yield [stack.enter_context(kind(self.directory / database, setup)) for kind in kinds]

    def race(self, name, contenders, check, *, cold=True, seconds=None, **targets):
        if seconds:
            results = race_briefly(contenders, check, seconds)
        else:
            results = race(contenders, check, cold and not self.options.no_cold)
        row = Row(name, results, **targets)
        if row.loses():
            row = replace(row, again=race_again(results, check))
        self.report.rows.append(row)
        ratio = row.ratio()
        progress(f"{name}: {f'{ratio:.2f}x' if ratio else results['colfs'].error}")

    def race_queries(self, suite, systems, queries, *, cold=True):
        for query in queries:
            if self.wanted(f"{suite}/{query.name}"):
                self._race_query(f"{suite}/{query.name}", systems, query, cold)

    def _race_indexed(self, table, systems, columns, queries):
        """Only colfs has the index, and only for these queries."""
        if not any(self.wanted(f"{table}/{query.name}") for query in queries):
            return
        mount = systems[0].mount
        mount.execute(f"CREATE INDEX IF NOT EXISTS raced ON {table} ({columns})")
        try:
            self.race_queries(table, systems, queries)
        finally:
            mount.execute("DROP INDEX raced")

    def _race_query(self, name, systems, query, cold):
        colfs, duckdb, *others = systems
        try:
            seconds, expected = duckdb.query(query.sql)
        except PeerError as error:  # at a small scale, some divide by zero
            progress(f"leaving out {name}, to which DuckDB has no answer: {error}")
            return
        contenders = [
            Contender("colfs", colfs, partial(colfs.query, query.sql, query.settings)),
            Contender("DuckDB", duckdb, partial(duckdb.query_like, query.sql, expected)),
            *(Contender(s.name, s, partial(s.query_beside, query.sql, seconds)) for s in others),
        ]
        if query.uses_feature and not self.options.no_forced:
            for choice in ("on", "off"):
                settings = query.settings | {query.feature: choice}
                contenders.append(
                    Contender(choice, colfs, partial(colfs.query, query.sql, settings))
                )

        self.race(
            name,
            contenders,
            lambda _, answer: check_answer(
                answer, expected, ordered=query.ordered, slack=tpc.slack(query.sql)
            ),
            cold=cold,
            target=query.target,
            target_over_off=query.target_over_off,
            feature=query.feature,
            is_held_out=query.is_held_out,
        )

    def _wide(self):
        with self.open("wide") as systems:
            _, found = systems[1].query(workloads.WIDE_ONE_ROW)
            one_row = [column[0].as_py() for column in found]
            queries = workloads.wide_queries(one_row)
            self.race_queries("wide", systems, queries)
            self._race_indexed("wide", systems, "c0", workloads.with_index(queries[:3], 10))

    def _tpc(self, suite):
        if not self.options.tpc.exists():
            progress(f"leaving out {suite}: its queries are not in {self.options.tpc}; see --tpc")
            return
        with self.open(suite) as systems:
            self.race_queries(suite, systems, workloads.tpc_queries(self.options.tpc, suite))

    def _tpch(self):
        self._tpc("tpch")

    def _tpcds(self):
        self._tpc("tpcds")

    def _lineitem(self):
        with self.open("lineitem") as systems:
            self.race_queries("lineitem", systems, workloads.LINEITEM_QUERIES)

    def _trips(self):
        with self.open("trips") as systems:
            self.race_queries("trips", systems, workloads.TRIPS_QUERIES)
            indexed = workloads.with_index(workloads.TRIPS_QUERIES, 6)
            self._race_indexed("trips", systems, workloads.TRIPS_INDEX, indexed)

    def _logs(self):
        with self.open("logs") as systems:
            self.race_queries("logs", systems, workloads.LOGS_QUERIES)

    def _scenarios(self):
        scenarios.run(self)

    def _formats(self):
        lineitem = partial(self._csv, "lineitem", "lineitem")
        formats.run(self, lineitem)
        growth.run(self, lineitem, progress)

    def _memory(self):
        memory.run(self, self.wanted, progress)

    def _io(self):
        rows = {
            "io/size": self._size,
            "io/export": self._export,
            "io/latency": self._latency,
            "io/load": self._load,
            "io/append": self._append,
        }
        with self.open("lineitem") as systems:
            for name, measure in rows.items():
                if self.wanted(name):
                    measure(name, systems)

    def _size(self, _, systems):
        parquet = self.directory / "lineitem/lineitem.parquet"
        systems[1].query(f"COPY lineitem TO {quote(parquet)} (COMPRESSION zstd)")
        self.report.sizes = {system.name: system.size_bytes() for system in systems}
        self.report.sizes["Parquet with zstd"] = parquet.stat().st_size
        parquet.unlink()

    def _export(self, name, systems):
        path = self.directory / "lineitem/exported.csv"
        _, expected = systems[1].query("FROM lineitem")

        def check(*_):
            data = path.read_bytes()
            path.unlink()
            check_answer(data, expected, ordered=False)

        path.unlink(missing_ok=True)
        contenders = [Contender(s.name, s, partial(s.export, "lineitem", path)) for s in systems]
        self.race(name, contenders, check, target=2)

    def _latency(self, name, systems):
        """Both are shell commands, so both pay for starting a shell and one program."""
        colfs, duckdb, *_ = systems
        sql = "select 1 + 1"
        expected = fetch(connect_oracle(), sql)

        def shell(script, argument):
            return timed(subprocess.check_output, ["sh", "-c", script, "sh", sql, argument])

        echo_and_cat = 'echo "$1" > "$2/queries/q.sql" && cat "$2/results/q.csv"'
        # The program itself, without the Python launcher that its package installs.
        program = resources.files("duckdb_cli") / "duckdb"
        contenders = [
            Contender("colfs", colfs, partial(shell, echo_and_cat, colfs.mount.path)),
            Contender("DuckDB", duckdb, partial(shell, '"$2" -csv -c "$1"', program)),
        ]
        self.race(
            name,
            contenders,
            lambda _, answer: check_answer(answer, expected, ordered=True),
            cold=False,
            target=10,
        )

    def _append(self, name, systems):
        """Each round adds the same rows to a new table, one durable commit at a time."""
        rows = [(i, f"event {i}") for i in range(APPEND_ROWS)]
        _, expected = systems[1].query(f"SELECT i, 'event ' || i FROM range({APPEND_ROWS}) r(i)")

        def check(system, _):
            check_answer(system.query("SELECT * FROM events")[1], expected, ordered=False)

        with ExitStack() as stack:
            contenders = []
            for kind in map(type, systems):
                empty = kind(self.directory / "append", self.setup)
                empty.erase()
                stack.callback(empty.erase)
                stack.enter_context(empty)
                contenders.append(Contender(kind.name, empty, partial(empty.append, rows)))
            self.race(name, contenders, check, cold=False, target=2)

    def _load(self, name, systems):
        csv = self._csv("lineitem", "lineitem")
        _, expected = systems[1].query(workloads.LOAD_CHECK)

        def check(system, _):
            check_answer(system.query(workloads.LOAD_CHECK)[1], expected, ordered=False)

        with ExitStack() as stack:
            contenders = []
            for kind in map(type, systems):
                empty = kind(self.directory / "load", self.setup)
                empty.erase()
                stack.callback(empty.erase)
                stack.enter_context(empty)
                contenders.append(Contender(kind.name, empty, partial(empty.load, "lineitem", csv)))
            csv.read_bytes()  # so that the first system does not pay for reading it from disk
            self.race(name, contenders, check, target=2, target_peak_bytes=512 * MEGABYTE)
