"""The `formats` suite: each format out and in, beside DuckDB, on three shapes of table."""

import subprocess
from contextlib import ExitStack
from functools import partial

from tests.bench.measure import Contender
from tests.bench.systems import Colfs, DuckDB, timed
from tests.harness.answers import WrongAnswer, connect_oracle, quote
from tests.harness.mount import ColfsError

# How DuckDB writes and reads each. It has no md or txt, and xlsx only with an extension.
OPTIONS = {
    "csv": "FORMAT csv, HEADER",
    "tsv": "FORMAT csv, HEADER, DELIMITER '\t', QUOTE '', ESCAPE ''",
    "jsonl": "FORMAT json",
    "json": "FORMAT json, ARRAY true",
    "parquet": "FORMAT parquet",
}
SMALL_ROWS = 1000
WIDE_COLUMNS = 2000
WIDE_ROWS = 20_000


def run(benchmark, wanted, race, lineitem_csv):
    """`wanted` and `race` choose and measure a row; `lineitem_csv` gives that file."""
    directory = benchmark.directory / "formats"
    wide_rows = max(int(WIDE_ROWS * benchmark.options.scale), 1)
    wide = ", ".join(f"(hash(n, {c}) % 10000)::bigint AS c{c}" for c in range(WIDE_COLUMNS))
    # colfs trims the spaces around an unquoted field, and DuckDB does not.
    trimmed = "SELECT * REPLACE (trim(l_comment) AS l_comment)"
    shapes = {
        "small": lambda: f"{trimmed} FROM {quote(lineitem_csv())} LIMIT {SMALL_ROWS}",
        "lineitem": lambda: f"{trimmed} FROM {quote(lineitem_csv())}",
        "columns": lambda: f"SELECT {wide} FROM range({wide_rows}) t(n)",
    }
    for shape, rows in shapes.items():
        names = {
            (measure, extension): f"formats/{shape}-{extension}-{direction}"
            for direction, measure in (("out", _race_out), ("in", _race_in))
            for extension in OPTIONS
        }
        if not any(map(wanted, names.values())):
            continue
        with ExitStack() as stack:
            systems = [kind(directory, benchmark.setup) for kind in (Colfs, DuckDB)]
            for system in systems:
                system.erase()
                stack.callback(system.erase)
                stack.enter_context(system)
            _fill(*systems, rows(), directory / "rows.parquet")
            for (measure, extension), name in names.items():
                if wanted(name):
                    path = directory / f"rows.{extension}"
                    measure(partial(race, name, cold=False, target=1), *systems, path)
                    path.unlink(missing_ok=True)


def _fill(colfs, duckdb, rows, path):
    connect_oracle().execute(f"COPY ({rows}) TO {quote(path)}")
    duckdb.query(f"CREATE TABLE t AS FROM {quote(path)}")
    _copy(path, colfs.mount.path / "tables/t.parquet")
    path.unlink()


def _copy(source, target):
    copy = subprocess.run(["cp", source, target], capture_output=True, text=True)
    if copy.returncode:
        raise ColfsError(copy.stderr)


def _options(path):
    return OPTIONS[path.suffix[1:]]


def _check(duckdb, statement):
    """`statement` fills the empty table `back` with what should be the rows of `t`."""
    duckdb.query("CREATE OR REPLACE TEMP TABLE back AS FROM t LIMIT 0")
    duckdb.query(statement)
    summary = "SELECT count(*), sum(hash(*COLUMNS(*)))::text AS checksum"
    sums = [duckdb.query(f"{summary} FROM {table}")[1].to_pylist() for table in ("t", "back")]
    duckdb.query("DROP TABLE back")
    if sums[0] != sums[1]:
        raise WrongAnswer(f"the rows differ: {sums}")


def _race_out(race, colfs, duckdb, path):
    def export():
        # A new mount has forgotten the last run's file. The CSV, which is never kept, warms it.
        colfs.stop()
        colfs.start()
        _copy(colfs.mount.path / "tables/t.csv", "/dev/null")
        return timed(_copy, colfs.mount.path / f"tables/t{path.suffix}", path)

    def check(system, _):
        if system is colfs:
            _check(duckdb, f"COPY back FROM {quote(path)} ({_options(path)})")
        path.unlink()

    peer = partial(duckdb.query, f"COPY t TO {quote(path)} ({_options(path)})")
    race([Contender("colfs", colfs, export), Contender("DuckDB", duckdb, peer)], check)


def _race_in(race, colfs, duckdb, path):
    def check(system, _):
        if system is colfs:
            loaded = colfs.mount.path / "tables/loaded.parquet"
            _check(duckdb, f"INSERT INTO back FROM {quote(loaded)}")
            colfs.mount.execute("DROP TABLE loaded")
        else:
            duckdb.query("DROP TABLE loaded")
            duckdb.query("CHECKPOINT")

    def load():
        _copy(path, colfs.mount.path / f"tables/loaded{path.suffix}")
        (colfs.mount.path / "tables/loaded").stat()

    duckdb.query(f"COPY t TO {quote(path)} ({_options(path)})")
    peer = partial(duckdb.query, f"CREATE TABLE loaded AS FROM {quote(path)}")
    race(
        [Contender("colfs", colfs, partial(timed, load)), Contender("DuckDB", duckdb, peer)], check
    )
