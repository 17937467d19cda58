"""The `formats` suite: each format out and in, beside DuckDB, on three shapes of table."""

import subprocess
from contextlib import ExitStack, contextmanager
from functools import partial

from tests.bench.measure import Contender
from tests.bench.systems import Colfs, DuckDB, timed
from tests.harness.answers import WrongAnswer, quote
from tests.harness.mount import ColfsError

# How DuckDB writes each. It has no md or txt, and xlsx only with an extension.
OPTIONS = {
    "csv": "FORMAT csv, HEADER",
    "tsv": "FORMAT csv, HEADER, DELIMITER '\t', QUOTE '', ESCAPE ''",
    "jsonl": "FORMAT json",
    "json": "FORMAT json, ARRAY true",
    "parquet": "FORMAT parquet",
}
SMALL_ROWS = 1000
WIDE_COLUMNS = 2000
WIDE_ROWS = 10_000
ROUNDS_SECONDS = 4


def lineitem_rows(csv):
    """colfs trims the spaces around an unquoted field, and DuckDB does not."""
    return f"SELECT * REPLACE (trim(l_comment) AS l_comment) FROM {quote(csv)}"


def run(benchmark, lineitem_csv):
    """`lineitem_csv` gives that file, which it may first have to make."""
    wide_rows = max(int(WIDE_ROWS * benchmark.options.scale), 1)
    wide = ", ".join(f"(hash(n, {c}) % 10000)::bigint AS c{c}" for c in range(WIDE_COLUMNS))
    shapes = {
        "small": lambda: f"{lineitem_rows(lineitem_csv())} LIMIT {SMALL_ROWS}",
        "lineitem": lambda: lineitem_rows(lineitem_csv()),
        "columns": lambda: f"SELECT {wide} FROM range({wide_rows}) t(n)",
    }
    for shape, rows in shapes.items():
        names = {
            (extension, method): f"formats/{shape}-{extension}-{direction}"
            for extension in OPTIONS
            for direction, method in (("out", _writing), ("in", _loading))
        }
        if not any(map(benchmark.wanted, names.values())):
            continue
        with open_table(benchmark, rows()) as table:
            for (extension, method), name in names.items():
                path = table.directory / f"rows.{extension}"
                if benchmark.wanted(name):
                    _race(benchmark, name, table, *method(table, path))
                if method is _loading:
                    path.unlink(missing_ok=True)


@contextmanager
def open_table(benchmark, rows):
    directory = benchmark.directory / "formats"
    with ExitStack() as stack:
        systems = [kind(directory, benchmark.setup) for kind in (Colfs, DuckDB)]
        for system in systems:
            system.erase()
            stack.callback(system.erase)
            stack.enter_context(system)
        yield Table(directory, *systems, rows)


class Table:
    """The same rows as `t` in both systems."""

    def __init__(self, directory, colfs, duckdb, rows):
        self.directory, self.colfs, self.duckdb = directory, colfs, duckdb
        self.tables = colfs.mount.path / "tables"
        path = directory / "t.parquet"
        duckdb.query(f"CREATE TABLE t AS {rows}")
        duckdb.query(f"COPY t TO {quote(path)}")
        _copy(path, self.tables)
        path.unlink()
        described = duckdb.query("DESCRIBE t")[1].to_pylist()
        self.types = {column["column_name"]: column["column_type"] for column in described}
        self.summary = self._summarise("t")
        _copy(self.tables / "t.csv", "/dev/null")  # fills colfs's cache, as DuckDB's is

    def export(self, path):
        # colfs keeps a file's size, or the whole file, for a few seconds, but not past a change.
        (self.tables / "t").rename(self.tables / "moved")
        (self.tables / "moved").rename(self.tables / "t")
        path.unlink(missing_ok=True)
        return timed(_copy, self.tables / f"t{path.suffix}", path)

    def load(self, path):
        def copy_and_look():
            _copy(path, self.tables / f"loaded{path.suffix}")
            (self.tables / "loaded").stat()

        self.colfs.mount.execute("DROP TABLE IF EXISTS loaded")
        return timed(copy_and_look)

    def check_loaded(self):
        self.check_file(self.tables / "loaded.parquet")

    def check_file(self, path):
        if path.suffix == ".parquet":
            casts = ", ".join(f"{name}::{kind}" for name, kind in self.types.items())
            source = f"(SELECT {casts} FROM {quote(path)})"
        elif path.suffix in (".json", ".jsonl"):
            source = f"read_json({quote(path)}, columns = {self.types})"
        else:
            dialect = "delim = '\t', quote = ''" if path.suffix == ".tsv" else "delim = ','"
            source = f"""read_csv({quote(path)}, auto_detect = false, header = true, {dialect},
                                  columns = {self.types})"""
        if (summary := self._summarise(source)) != self.summary:
            raise WrongAnswer(f"the rows differ: {summary}, not {self.summary}")

    def _summarise(self, source):
        sql = f"SELECT count(*) AS rows, sum(hash(*COLUMNS(*)))::text AS checksum FROM {source}"
        return self.duckdb.query(sql)[1].to_pylist()[0]


def _copy(source, target):
    copy = subprocess.run(["cp", source, target], capture_output=True, text=True)
    if copy.returncode:
        raise ColfsError(copy.stderr)


def _race(benchmark, name, table, own, peer, check):
    benchmark.race(
        name,
        [Contender("colfs", table.colfs, own), Contender("DuckDB", table.duckdb, peer)],
        lambda system, _: system is table.colfs and check(),
        seconds=ROUNDS_SECONDS,
        target=1,
    )


def _export_from_duckdb(table, path):
    path.unlink(missing_ok=True)
    return table.duckdb.query(f"COPY t TO {quote(path)} ({OPTIONS[path.suffix[1:]]})")


def _writing(table, path):
    """colfs's work, DuckDB's and the check. It leaves DuckDB's file, which both then load."""
    peer = partial(_export_from_duckdb, table, path)
    return partial(table.export, path), peer, partial(table.check_file, path)


def _loading(table, path):
    # Left to itself, DuckDB takes an object of over 200 keys for one column of maps.
    is_json = path.suffix in (".json", ".jsonl")
    source = f"read_json({quote(path)}, map_inference_threshold = -1)" if is_json else quote(path)

    def peer():
        table.duckdb.query("DROP TABLE IF EXISTS loaded")
        table.duckdb.query("CHECKPOINT")
        return table.duckdb.query(f"CREATE TABLE loaded AS FROM {source}")

    if not path.exists():
        _export_from_duckdb(table, path)
    return partial(table.load, path), peer, table.check_loaded
