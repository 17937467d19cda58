"""The `scenarios` suite: databases in other states than freshly loaded, in memory and alone."""

from dataclasses import replace
from functools import partial

import pyarrow as pa

from tests.bench import workloads
from tests.bench.measure import Contender
from tests.bench.systems import DuckDB
from tests.bench.workloads import Query
from tests.harness.answers import check_answer

DATABASES = ["churn", "wide", "lineitem", "tenants"]
SMALL_MEMORY_MEBIBYTES = 128
CLIENTS = 32

CHURN_QUERIES = [
    *workloads.TRIPS_QUERIES,
    Query("totals", "select count(*), sum(duration), min(start_time), max(end_time) from trips"),
    Query("by-name", "select start_name, member_type, count(*) from trips group by 1, 2"),
]
# Values from the middle, which no block's bounds rule out.
WIDE_QUERIES = [
    query
    for query in workloads.wide_queries([workloads.WIDE_DOMAIN // 2] * 16)
    if query.name in ("sums-0.01%", "sums-50%", "or-16")
]
LINEITEM_QUERIES = [
    Query("all-columns", workloads.LOAD_CHECK),
    *(query for query in workloads.LINEITEM_QUERIES if query.name in ("like", "top-n")),
]
TENANT_QUERY = """select a.member_type, count(*), sum(b.duration) from tenant17 a
    join tenant983 b on a.start_station = b.end_station group by 1"""

# The nth query of each kind, and how many of them a client runs.
CLIENT_QUERIES = {
    "lookups": ("select * from lineitem where l_orderkey = {n} * 32 * 97 + 1", 20),
    "scans": (
        """select l_shipmode, count(*), sum(l_extendedprice) from lineitem
           where l_suppkey % 64 = {n} and l_quantity < 25 group by 1""",
        2,
    ),
}


def run(benchmark):
    small = {"memory_mebibytes": SMALL_MEMORY_MEBIBYTES}
    _race_queries(benchmark, "churn", "churn", CHURN_QUERIES)
    _race_queries(benchmark, "uncached", "wide", WIDE_QUERIES, **small)
    _race_queries(benchmark, "uncached", "lineitem", LINEITEM_QUERIES, **small)
    tables = {"tables-list": _list, "tables-query": _query, "tables-start": _start}
    _race(benchmark, "tenants", tables)
    clients = {f"clients-{name}": partial(_clients, *work) for name, work in CLIENT_QUERIES.items()}
    _race(benchmark, "lineitem", clients)


def _race_queries(benchmark, scenario, database, queries, **changes):
    queries = [
        replace(query, name=f"{scenario}-{query.name}", target=1, compares_feature=False)
        for query in queries
    ]
    if any(benchmark.wanted(f"scenarios/{query.name}") for query in queries):
        with benchmark.open(database, **changes) as systems:
            benchmark.race_queries("scenarios", systems, queries, cold=False)


def _race(benchmark, database, rows):
    """Each row is a function of DuckDB that gives the work of a system, and the check."""
    rows = {f"scenarios/{name}": row for name, row in rows.items()}
    if not any(map(benchmark.wanted, rows)):
        return
    with benchmark.open(database) as systems:
        for name in filter(benchmark.wanted, rows):
            work, check = rows[name](systems[1])
            contenders = [Contender(s.name, s, partial(work, s)) for s in systems]
            benchmark.race(name, contenders, check, cold=False, target=1)


def _is(expected):
    return lambda _, answer: check_answer(answer, expected, ordered=False)


def _start(duckdb):
    def first_answer(system):
        opening, _ = system.reopen()
        seconds, answer = system.query(TENANT_QUERY)
        return opening + seconds, answer

    return first_answer, _is(duckdb.query(TENANT_QUERY)[1])


def _query(duckdb):
    return lambda system: system.query(TENANT_QUERY), _is(duckdb.query(TENANT_QUERY)[1])


def _list(_):
    names = pa.table([workloads.DATABASES["tenants"]], ["name"])
    return lambda system: system.list_tables(), _is(names)


def _clients(sql, count, duckdb):
    queries = [sql.format(n=n) for n in range(CLIENTS * count)]
    scripts = [queries[first : first + count] for first in range(0, len(queries), count)]
    expected = [duckdb.query(query)[1] for query in queries]

    def check(system, answers):
        for answer, rows in zip(answers, expected, strict=True):
            table = DuckDB.as_table(answer, rows.schema) if system is duckdb else answer
            check_answer(table, rows, ordered=False)

    return lambda system: system.query_at_once(scripts), check
