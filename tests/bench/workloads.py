"""The tables of the benchmark, how their data is made, and the queries on them."""

from dataclasses import dataclass, field, replace

from tests.bench import logs
from tests.harness import tpc
from tests.harness.answers import quote

WIDE_ROWS = 10_000_000
WIDE_DOMAIN = 10_000_000
DIM_CLASSES = 10_000
TRIPS_ROWS = 12_000_000
CHURN_ROWS, CHURN_APPENDS, CHURN_DELETES = 3_000_000, 1000, 50
TENANT_TABLES, TENANT_ROWS = 1000, 1000

COLUMNS = {
    "wide": {f"c{n}": "integer" for n in range(20)},
    "dim": {"k": "integer", "f": "integer"},
    "trips": {
        "id": "integer",
        "duration": "integer",
        "start_time": "timestamp",
        "end_time": "timestamp",
        "start_station": "integer",
        "start_name": "text",
        "end_station": "integer",
        "end_name": "text",
        "bike": "text",
        "member_type": "text",
    },
    "lineitem": {
        **dict.fromkeys(["l_orderkey", "l_partkey", "l_suppkey", "l_linenumber"], "integer"),
        **dict.fromkeys(["l_quantity", "l_extendedprice", "l_discount", "l_tax"], "numeric(15,2)"),
        **dict.fromkeys(["l_returnflag", "l_linestatus"], "text"),
        **dict.fromkeys(["l_shipdate", "l_commitdate", "l_receiptdate"], "date"),
        **dict.fromkeys(["l_shipinstruct", "l_shipmode", "l_comment"], "text"),
    },
}
DATABASES = {
    "wide": ["wide", "dim"],
    "trips": ["trips"],
    "lineitem": ["lineitem"],
    "logs": list(logs.COLUMNS),
    "churn": ["trips", "arrivals"],
    "tenants": [f"tenant{n}" for n in range(TENANT_TABLES)],
}
COLUMNS |= dict.fromkeys(["arrivals", *DATABASES["tenants"]], COLUMNS["trips"])


def tables(database, tpc_folder):
    """For each table, its columns' declarations by name."""
    if database in tpc.SUITES:
        return tpc.tables(tpc_folder, database)
    if database == "logs":
        return logs.COLUMNS
    return {
        table: {name: f"{type_name} not null" for name, type_name in COLUMNS[table].items()}
        for table in DATABASES[database]
    }


def changes(database, scale):
    """The statements that follow the load. In `churn`, they add the last sixth of the trips a few
    at a time, and delete those of a bike or of a stretch of time."""
    if database != "churn":
        return
    count = int(CHURN_ROWS * scale)
    start, step = _first_arrival(count), max(count // 6 // CHURN_APPENDS, 1)
    for n in range(CHURN_APPENDS):
        yield f"INSERT INTO trips SELECT * FROM arrivals WHERE {_ids(start + n * step, step)}"
        turn, rest = divmod(n, CHURN_APPENDS // CHURN_DELETES)
        if not rest:
            stretch = _ids(turn * start // CHURN_DELETES, step)
            yield f"DELETE FROM trips WHERE {stretch if turn % 2 else f'bike = {_bike(turn)}'}"


def _first_arrival(count):
    return count - count // 6


def _ids(first, count):
    return f"id >= {first} AND id < {first + count}"


def _bike(number):
    return f"'W{20000 + number}'"


@dataclass(frozen=True)
class Query:
    name: str
    sql: str
    target: float = 1  # the faster peer's time over colfs's
    target_over_off: float | None = None  # the time with `feature` off over the time with auto
    settings: dict = field(default_factory=dict)
    feature: str = "implied_index"  # the setting that is also timed on and off
    has_ties: bool = False  # so that any order of its rows passes
    compares_feature: bool = True
    is_held_out: bool = False  # from profiling and tuning

    @property
    def ordered(self):
        """An ORDER BY in brackets orders no result."""
        after = self.sql.lower().split("order by")[1:]
        return bool(after) and after[-1].count("(") == after[-1].count(")") and not self.has_ties

    @property
    def uses_feature(self):
        applies = self.feature != "implied_index" or "where" in self.sql.lower().split()
        return self.compares_feature and applies


def write_csv(oracle, database, table, columns, scale, path):
    if database in tpc.SUITES or table == "lineitem":
        tpc.write_csv("tpcds" if database == "tpcds" else "tpch", table, columns, scale, path)
    else:
        oracle.execute(f"COPY ({_rows(database, table, scale)}) TO {quote(path)} (FORMAT csv)")


def _rows(database, table, scale):
    if database == "logs":
        return logs.rows(table, scale)
    if database == "tenants":
        return _trips_rows(TENANT_ROWS + int(table.removeprefix("tenant")))
    if database == "churn":
        count = int(CHURN_ROWS * scale)
        side = "<" if table == "trips" else ">="
        return f"FROM ({_trips_rows(count)}) WHERE id {side} {_first_arrival(count)}"
    if database == "trips":
        return _trips_rows(int(TRIPS_ROWS * scale))
    return _wide_rows(scale) if table == "wide" else _dim_rows(scale)


def _dim_rows(scale):
    keys = int(WIDE_DOMAIN * scale)
    return f"SELECT n AS k, hash(-1 - n) % {DIM_CLASSES} AS f FROM range({keys}) t(n)"


def _wide_rows(scale):
    values = ", ".join(f"hash(n * 20 + {c}) % {WIDE_DOMAIN} AS c{c}" for c in range(20))
    return f"SELECT {values} FROM range({int(WIDE_ROWS * scale)}) t(n)"


def _trips_rows(count):
    """A year of trips in time order. Short trips and low station numbers are the commoner."""
    u = [f"(hash(n * 5 + {k}) % 1000000 / 1e6)" for k in range(5)]
    return f"""
        SELECT n + 1 AS id, 60 + floor(-900 * ln(1 - {u[0]}))::int AS duration,
               timestamp '2024-01-01' + to_seconds(n * 366 * 86400 // {count}) AS start_time,
               start_time + to_seconds(duration) AS end_time,
               31000 + floor(600 * pow({u[1]}, 1.5))::int AS start_station,
               {_station_name("start_station")} AS start_name,
               31000 + floor(600 * pow({u[2]}, 1.5))::int AS end_station,
               {_station_name("end_station")} AS end_name,
               'W' || 20000 + floor(5000 * {u[3]})::int AS bike,
               if({u[4]} < 0.8, 'Member', 'Casual') AS member_type
        FROM range({count}) t(n)"""


def _station_name(number):
    return f"'Street ' || {number} % 40 + 1 || ' & Avenue ' || ({number} - 31000) // 40 + 1"


def wide_queries(one_row):
    """`one_row` is a row whose c0 no other row has."""
    sums = f"select {', '.join(f'sum({c})' for c in COLUMNS['wide'])} from wide"
    joined = f"{sums} join dim on c0 = k where f <"
    equalities = [f"c{n} = {value}" for n, value in enumerate(one_row[:16])]
    return [
        Query("one-row", f"select * from wide where {equalities[0]}", 10, 20),
        Query("one-column", f"select c1 from wide where {equalities[0]}", 6, 3),
        Query("sums-0.01%", f"{sums} where c0 < {WIDE_DOMAIN // 10_000}", 10),
        Query("sums-1%", f"{sums} where c0 < {WIDE_DOMAIN // 100}", 4),
        Query("sums-10%", f"{sums} where c0 < {WIDE_DOMAIN // 10}", 4),
        Query("sums-50%", f"{sums} where c0 < {WIDE_DOMAIN // 2}", 4, 1),
        Query("sums-100%", sums, 4, settings={"pushdown": "off"}),
        Query("and-16", f"select * from wide where {' and '.join(equalities)}", 10, 10),
        Query("or-16", f"select * from wide where {' or '.join(equalities)}", 6, 1.5),
        Query("join-1%", f"{joined} {DIM_CLASSES // 100}", 5, feature="early_join_filter"),
        Query("join-0.01%", f"{joined} {DIM_CLASSES // 10_000}", 15, feature="early_join_filter"),
    ]


WIDE_ONE_ROW = """
    SELECT * FROM wide WHERE c0 = (
        SELECT c0 FROM wide WHERE c0 >= 5000000 GROUP BY 1 HAVING count(*) = 1 ORDER BY 1 LIMIT 1)
"""


def tpc_queries(folder, suite):
    return [
        Query(name, sql, feature="early_join_filter", has_ties=True)
        for name, sql in tpc.queries(folder, suite).items()
    ]


TRIPS_QUERIES = [
    Query(
        "station-range",
        "select count(*) from trips where start_station between 31200 and 31209",
        3,
    ),
    Query(
        "day-and-station",
        """select * from trips where start_station = 31200
           and start_time >= timestamp '2024-06-01 00:00:00'
           and start_time < timestamp '2024-06-02 00:00:00'""",
        3,
    ),
    Query(
        "distinct-and-avg",
        "select count(distinct bike), avg(duration) from trips where start_station = 31200",
        3,
    ),
    Query("group-by", "select start_station, count(*), avg(duration) from trips group by 1", 3),
    Query("top-n", "select * from trips order by duration desc, id limit 10", 3),
]

TRIPS_INDEX = "start_station, start_time, duration"


def with_index(queries, target):
    return [
        replace(
            query,
            name=f"{query.name}-indexed",
            target=max(query.target, target),
            target_over_off=None,
            feature="multi_index",
        )
        for query in queries
    ]


LINEITEM_QUERIES = [
    Query(name, sql)
    for name, sql in {
        "group-by-order": """select l_orderkey, sum(l_quantity) from lineitem group by 1
            having sum(l_quantity) > 280""",
        "group-by-part": """select l_partkey, count(*), avg(l_extendedprice) from lineitem
            group by 1""",
        "group-by-pair": """select l_partkey, l_suppkey, sum(l_quantity) as total from lineitem
            group by 1, 2 order by total desc, l_partkey, l_suppkey limit 10""",
        "group-by-text": """select l_comment, count(*) as n from lineitem group by 1
            order by n desc, l_comment limit 10""",
        "count-distinct": "select count(distinct l_partkey) from lineitem",
        "distinct-by-group": """select l_shipmode, count(distinct l_suppkey) from lineitem
            group by 1""",
        "distinct-rows": "select distinct l_shipdate, l_shipmode, l_returnflag from lineitem",
        "like": "select count(*) from lineitem where l_comment like '%special%requests%'",
        "case-and-in": """select l_shipmode,
            sum(case when l_receiptdate > l_commitdate then 1 else 0 end), max(l_extendedprice)
            from lineitem where l_shipmode in ('MAIL', 'SHIP') and l_shipinstruct <> 'NONE'
            group by 1""",
        "top-n": """select * from lineitem
            order by l_extendedprice desc, l_orderkey, l_linenumber limit 100""",
        "full-sort": """select l_orderkey, l_linenumber, l_extendedprice from lineitem
            order by l_extendedprice, l_orderkey, l_linenumber""",
        "large-result": "select * from lineitem where l_quantity <= 5",
    }.items()
]

LOGS_QUERIES = [
    Query(
        name,
        sql,
        has_ties="over" in sql.split(),
        compares_feature=False,
        is_held_out=name in logs.HELD_OUT,
    )
    for name, sql in logs.QUERIES.items()
]

# Reads every column, and gives the same answer whichever types a system inferred.
LOAD_CHECK = """
    select l_returnflag, l_linestatus, l_shipinstruct, l_shipmode, count(*), sum(l_orderkey),
           sum(l_partkey), sum(l_suppkey), sum(l_linenumber), avg(l_quantity), avg(l_extendedprice),
           avg(l_discount), avg(l_tax), min(l_shipdate), max(l_commitdate), max(l_receiptdate),
           min(l_comment), max(l_comment)
    from lineitem group by 1, 2, 3, 4"""
