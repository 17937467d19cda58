"""The `memory` suite: work much larger than memory_limit, and the peak resident size it takes."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tests.bench.report import MEGABYTE
from tests.bench.systems import Colfs, timed
from tests.harness import tpc
from tests.harness.answers import WrongAnswer, check_answer, connect_oracle, fetch, quote
from tests.harness.mount import ColfsError

MEBIBYTE = 1 << 20
TPCH_SCALE, TPCH_LIMIT = 10, 1024 * MEBIBYTE
LINEITEM_LIMIT = 256 * MEBIBYTE
PEAK_TARGET = 1.25

SAME_LINE = "a.l_orderkey = b.l_orderkey and a.l_linenumber = b.l_linenumber"
LINEITEM_QUERIES = {
    "sort": "select * from lineitem order by l_shipdate, l_comment, l_orderkey, l_linenumber",
    "self-join": f"""select a.l_orderkey, a.l_comment, b.l_comment as other, b.l_extendedprice,
        b.l_shipdate, b.l_shipmode from lineitem a join lineitem b on {SAME_LINE}""",
    "group": "select l_comment, count(*) as n, max(l_partkey) as part from lineitem group by 1",
    "distinct": "select count(distinct l_comment) as n, count(*) as total from lineitem",
    "window": """select l_orderkey, l_comment,
        rank() over (partition by l_suppkey order by l_comment) as place from lineitem""",
}


@dataclass
class Run:
    name: str
    limit_bytes: int
    seconds: float | None = None
    peak_bytes: int | None = None
    spilled_bytes: int | None = None
    error: str | None = None

    def cells(self):
        if self.error:
            return [self.name, *["-"] * 4, "**failed**"]
        share = self.peak_bytes / self.limit_bytes
        return [
            self.name,
            f"{self.seconds:.2f}",
            f"{self.spilled_bytes / MEGABYTE:.0f}",
            f"{self.limit_bytes / MEGABYTE:.0f}",
            f"{self.peak_bytes / MEGABYTE:.0f}",
            f"{share:.2f}x {'met' if share <= PEAK_TARGET else '**missed**'}",
        ]


def run(benchmark, wanted, progress):
    options = benchmark.options
    tpch = tpc.queries(options.tpc, "tpch") if options.tpc.exists() else {}
    workloads = [
        ("lineitem", 1, LINEITEM_LIMIT, LINEITEM_QUERIES, _check_sums),
        ("tpch", TPCH_SCALE, TPCH_LIMIT, tpch, _check_rows),
    ]
    for database, scale, limit_bytes, queries, check in workloads:
        rows = {f"memory/{database}-{name}": sql for name, sql in queries.items()}
        if not any(map(wanted, rows)):
            continue
        directory = benchmark.directory / "memory" / database
        files = _generate(directory / "parquet", database, scale * options.scale)
        setup = replace(benchmark.setup, memory_mebibytes=limit_bytes // MEBIBYTE)
        with _open(directory, files, setup, options) as (colfs, oracle):
            for name in filter(wanted, rows):
                row = Run(name, limit_bytes)
                _measure(row, colfs, rows[name], partial(check, oracle))
                benchmark.report.memory.append(row)
                progress(row.error or " ".join(row.cells()))


def _generate(directory, database, scale):
    if not directory.exists():
        unfinished = directory.with_suffix(".part")
        shutil.rmtree(unfinished, ignore_errors=True)
        generator = Path(sys.executable).with_name("tpcgen-cli")
        command = [generator, "tpch", "parquet", "-s", str(scale), "--output-dir", unfinished]
        subprocess.run(command + ([] if database == "tpch" else ["-T", database]), check=True)
        unfinished.rename(directory)
    return sorted(directory.glob("*.parquet"))


@contextmanager
def _open(directory, files, setup, options):
    """colfs, which loads under the same limit, and a DuckDB that reads the files in place."""
    colfs, oracle = Colfs(directory, setup), connect_oracle()
    oracle.execute("SET memory_limit = '2GB'")
    oracle.execute(f"SET temp_directory = {quote(directory / 'duckdb')}")
    if not options.reuse:
        colfs.erase()
    with colfs:
        for path in files:
            oracle.execute(f"CREATE VIEW {path.stem} AS FROM {quote(path)}")
            if not (colfs.mount.path / "tables" / path.stem).exists():
                subprocess.run(["cp", path, colfs.mount.path / "tables"], check=True)
        yield colfs, oracle


def _measure(row, colfs, sql, check):
    """One process runs all the rows, so each starts with what the others left in the cache."""
    result = colfs.mount.path / "results/q"
    Path(f"/proc/{colfs.pid}/clear_refs").write_text("5")
    colfs.mount.save("q", sql)
    try:
        read = partial(subprocess.run, ["cat", result / "data.csv"], stdout=subprocess.DEVNULL)
        row.seconds, cat = timed(read)
        if cat.returncode:
            raise ColfsError((result / "error").read_text().strip())
        row.peak_bytes = colfs.peak_bytes()
        profile = (result / "profile.yaml").read_text()
        row.spilled_bytes = int(profile.partition("spilled_bytes:")[2].split()[0])
        check(sql, result / "data.csv")
    except (ColfsError, WrongAnswer) as error:
        row.error = str(error)


def _check_rows(oracle, sql, csv):
    check_answer(csv.read_bytes(), fetch(oracle, sql), ordered=False)


def _check_sums(oracle, sql, csv):
    """For results too large to hold twice. Under ORDER BY, each row is hashed with its number."""
    relation = oracle.sql(sql)
    types = dict(zip(relation.columns, map(str, relation.types), strict=True))
    answer = f"FROM read_csv({quote(csv)}, header = true, auto_detect = false, columns = {types})"
    number = "row_number() OVER ()" if sql.rpartition(")")[2].count("order by") else "0"
    sums = [
        oracle.sql(
            f"SELECT count(*), sum(hash(*COLUMNS(*))) FROM (SELECT {number}, * FROM ({rows}))"
        ).fetchall()
        for rows in (answer, sql)
    ]
    if sums[0] != sums[1]:
        raise WrongAnswer(f"the rows differ: {sums}")
