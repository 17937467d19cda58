"""Random queries must give DuckDB's answers under every setting."""

import itertools
import random
from functools import partial
from pathlib import Path

from tests.harness.answers import WrongAnswer, check_answer, connect_oracle, fetch
from tests.harness.mount import ColfsError, Mount
from tests.oracle import indexes, joins, tables
from tests.oracle.analytics import Analytics
from tests.oracle.queries import Queries

MAX_THREADS = 4
# Queries on each table for each one on the big table.
QUERY_SHARES = {"big": 1, "small": 5, "single": 0.5, "vacant": 0.5}
JOIN_SHARE = 3
INDEX_SHARES = {"small": 1, "big": 0.5}
ANALYTIC_SHARES = {"big": 0.25, "small": 5, "single": 0.5, "vacant": 0.5}
INDEX_VARIANTS = [{"implied_index": choice} for choice in ("on", "off", "auto")]
JOIN_VARIANTS = [
    {"optimizer": "off"},
    *({"early_join_filter": choice} for choice in ("off", "auto", "on")),
    {"early_join_filter": "on", "join_filter_kind": "bloom"},
    {"spill": "on"},
]
ANALYTIC_VARIANTS = [{}, {"spill": "on"}]
REPORTED_FAILURES = 3
SIMD_FLAGS = {
    "portable": set(),
    "avx2": {"avx2", "bmi2", "fma"},
    "avx512": {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
}


def run(tap, scratch, seed, count):
    oracle = connect_oracle()
    with Mount(scratch / "random", "--set", f"threads={MAX_THREADS}") as mount:
        for table in tables.ROW_COUNTS:
            tables.create(oracle, mount, table, seed, scratch)
            tap.test(f"{table} reads back", partial(_check_table, oracle, mount, table))

        for table, shape in itertools.product(tables.ROW_COUNTS, Queries.SHAPES):
            rng = random.Random(f"{seed} {table} {shape.__name__}")
            source = Queries(rng, tables.sample(oracle, table), table)
            queries = [shape(source) for _ in range(max(1, int(count * QUERY_SHARES[table])))]
            tap.test(
                f"{len(queries)} random {shape.__name__} queries on {table}, seed {seed}",
                partial(_check_queries, oracle, mount, queries, INDEX_VARIANTS, rng),
            )
        _run_analytics(tap, oracle, mount, seed, count)


def run_joins(tap, scratch, seed, count):
    oracle = connect_oracle()
    with Mount(scratch / "joins", "--set", f"threads={MAX_THREADS}") as mount:
        joins.create_tables(oracle, mount, seed, scratch)
        for shape in joins.Joins.SHAPES:
            rng = random.Random(f"{seed} {shape.__name__}")
            queries = [shape(joins.Joins(rng)) for _ in range(count * JOIN_SHARE)]
            tap.test(
                f"{len(queries)} random {shape.__name__} queries, seed {seed}",
                partial(_check_queries, oracle, mount, queries, JOIN_VARIANTS, rng),
            )


def run_indexes(tap, scratch, seed, count):
    """The memory limit is so low that the big table's indexes have several runs."""
    oracle = connect_oracle()
    settings = ["--set", f"threads={MAX_THREADS}", "--set", "memory_limit=256MB"]
    with Mount(scratch / "indexes", *settings) as mount:
        for table in INDEX_SHARES:
            tables.create(oracle, mount, table, seed, scratch)
        for table, share in INDEX_SHARES.items():
            samples = tables.sample(oracle, table)
            mount.execute(f"CREATE INDEX ON {table} ({', '.join(indexes.INDEXED)})")
            for phase, statements in indexes.phases(table).items():
                for statement in statements:
                    oracle.execute(statement)
                    mount.execute(statement)
                rng = random.Random(f"{seed} {table} {phase}")
                source = indexes.Indexes(rng, samples, table)
                queries = [shape(source) for shape in source.SHAPES * max(1, int(count * share))]
                tap.test(
                    f"{len(queries)} random queries on {table}, indexed, {phase}, seed {seed}",
                    partial(_check_queries, oracle, mount, queries, indexes.VARIANTS, rng),
                )


def _run_analytics(tap, oracle, mount, seed, count):
    for table, share in ANALYTIC_SHARES.items():
        for shape in Analytics.SHAPES:
            rng = random.Random(f"{seed} {table} {shape.__name__}")
            queries = [shape(Analytics(rng, table)) for _ in range(max(1, int(count * share)))]
            tap.test(
                f"{len(queries)} random {shape.__name__} queries on {table}, seed {seed}",
                partial(_check_queries, oracle, mount, queries, ANALYTIC_VARIANTS, rng),
            )


def _rotating_settings(rng):
    flags = set(Path("/proc/cpuinfo").read_text().split())
    levels = [level for level, needed in SIMD_FLAGS.items() if needed <= flags]
    combinations = [
        {"simd": simd, "pushdown": pushdown, "threads": threads}
        for simd, pushdown, threads in itertools.product(levels, ["on", "off"], [1, 2, MAX_THREADS])
    ]
    rng.shuffle(combinations)
    return itertools.cycle(combinations)


def _check_table(oracle, mount, table):
    data = (mount.path / "tables" / table / "data.csv").read_bytes()
    check_answer(data, fetch(oracle, f"FROM {table}"), ordered=True, exact=True)


def _check_queries(oracle, mount, queries, variants, rng):
    rotation = _rotating_settings(rng)
    failures = []
    for query in queries:
        expected = fetch(oracle, query.oracle_sql or query.sql)
        for variant in variants:
            settings = next(rotation) | variant
            try:
                answer = mount.query(query.sql, settings)
                check_answer(answer, expected, ordered=query.ordered, exact=query.exact)
            except (ColfsError, WrongAnswer) as error:
                failures.append(f"{query.sql}\n  with {settings}\n  {error}")
                break
    if failures:
        shortest = sorted(failures, key=len)[:REPORTED_FAILURES]
        raise WrongAnswer("\n".join([f"{len(failures)} failed, among them:", *shortest]))
