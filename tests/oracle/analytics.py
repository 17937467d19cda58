"""Random windows, grouping sets and statistical aggregates over one of the generated tables."""

from tests.oracle.queries import Query

FEW_VALUES = ["flag", "few", "fixed", "absent", "era", "rate", "edge", "odd", "word"]
KEYS = [*FEW_VALUES, "runs", "patchy", "skewed", "rising", "price", "huge", "city", "url", "born"]
NUMBERS = ["id", "few", "absent", "patchy", "spread", "price", "quarter", "reading", "noise"]
VALUES = [*NUMBERS, "full64", "huge", "word", "url", "born", "seen", "flag"]
RANGE_OFFSETS = {
    "few": ["0", "2"],
    "spread": ["1", "9000"],
    "rising": ["15", "30000"],
    "price": ["0.25", "40"],
    "quarter": ["0.5", "7"],
    "born": ["interval '3 days'", "interval '1 month'"],
    "seen": ["interval '10 minutes'", "interval '5 days'"],
}
ROW_OFFSETS = ["0", "1", "3", "70", "1500"]
EDGES = [
    "UNBOUNDED PRECEDING",
    "{} PRECEDING",
    "CURRENT ROW",
    "{} FOLLOWING",
    "UNBOUNDED FOLLOWING",
]
EXCLUSIONS = ["", "", "", " EXCLUDE CURRENT ROW", " EXCLUDE GROUP", " EXCLUDE TIES"]
FILTERS = ["", "", "", " FILTER (WHERE flag)", " FILTER (WHERE few > 2)"]
SOURCES = ["", " WHERE id % 3 = 0", " WHERE patchy < 40", " WHERE id > 900"]


class Analytics:
    def __init__(self, rng, table):
        self.rng = rng
        self.table = table

    def window(self):
        makers = [self._ranking, self._by_rows, self._by_peers, self._by_partition]
        calls = [self.rng.choice(makers)() for _ in range(self.rng.randint(1, 2))]
        return Query(f"SELECT id, {', '.join(calls)} {self._source()}", ordered=False, exact=False)

    def grouping_sets(self):
        keys = [*self.rng.sample(FEW_VALUES, 2), self.rng.choice(["runs", "skewed", "city"])]
        self.rng.shuffle(keys)
        a, b, c = keys
        sets = self.rng.choice(
            [
                f"ROLLUP ({a}, {b}, {c})",
                f"CUBE ({a}, {b}, {c})",
                f"{a}, ROLLUP (({b}, {c}))",
                f"GROUPING SETS (({a}, {b}), ({c}), ({b}), ())",
            ]
        )
        return self._grouped([f"grouping({a}, {b}, {c})", *keys], f" GROUP BY {sets}")

    def statistic(self):
        keys = self.rng.sample([*KEYS, "id"], self.rng.randint(0, 2))
        return self._grouped(keys, f" GROUP BY {', '.join(keys)}" if keys else "")

    SHAPES = (window, grouping_sets, statistic)

    def _grouped(self, keys, clause):
        makers = [self._aggregate, self._aggregate, self._holistic]
        calls = [self.rng.choice(makers)() + self.rng.choice(FILTERS) for _ in range(2)]
        sql = f"SELECT {', '.join(keys + calls)} {self._source()}{clause}"
        return Query(sql, ordered=False, exact=False)

    def _source(self):
        return f"FROM {self.table}{self.rng.choice(SOURCES)}"

    def _fill(self, *templates):
        pick = self.rng.choice
        return pick(templates).format(
            value=pick(VALUES),
            number=pick(NUMBERS),
            small=pick(["few", "patchy", "quarter"]),
            n=pick([1, 2, 5, 1100]),
            fraction=pick([0, 0.25, 0.5, 0.875, 1]),
            order=pick(["", " DESC"]),
        )

    def _aggregate(self):
        return self._fill(
            "count(*)",
            "count({value})",
            "sum({number})",
            "avg({number})",
            "min({value})",
            "max({value})",
            "var_samp({small})",
            "var_pop({small})",
            "covar_pop({small}, noise)",
            "bit_and(skewed)",
            "bit_or(few)",
            "bool_or(flag)",
            "median({number}::float8)",
        )

    def _holistic(self):
        return self._fill(
            "count(DISTINCT {value})",
            "sum(DISTINCT {number})",
            "percentile_cont({fraction}) WITHIN GROUP (ORDER BY {number}::float8{order})",
            "percentile_disc({fraction}) WITHIN GROUP (ORDER BY {value})",
            "string_agg(city, '/' ORDER BY {value}{order}, id)",
            "string_agg(DISTINCT word, '' ORDER BY word{order})",
        )

    def _term(self, column):
        return column + self.rng.choice(["", "", " DESC", " NULLS FIRST", " DESC NULLS LAST"])

    def _over(self, order, frame=""):
        keys = self.rng.sample(KEYS, self.rng.choice([0, 1, 1, 2]))
        partition = f"PARTITION BY {', '.join(keys)} " if keys else ""
        terms = f"ORDER BY {', '.join(map(self._term, order))}" if order else ""
        return f" OVER ({partition}{terms}{frame})"

    def _frame(self, unit, offsets):
        start = self.rng.randint(0, 3)
        edges = [EDGES[start], EDGES[self.rng.randint(max(start, 1), 4)]]
        first, last = (edge.format(self.rng.choice(offsets)) for edge in edges)
        return f" {unit} BETWEEN {first} AND {last}{self.rng.choice(EXCLUSIONS)}"

    def _ranking(self):
        order = self.rng.sample(KEYS, self.rng.randint(1, 2))
        if self.rng.random() < 0.5:
            return self._fill(
                "rank()", "dense_rank()", "percent_rank()", "cume_dist()"
            ) + self._over(order)
        call = self._fill("row_number()", "ntile({n})", "lag({value})", "lead({number}, {n}, few)")
        return call + self._over([*order, "id"])

    def _by_rows(self):
        """`id` leaves no ties, so each row's frame is settled."""
        call = self._aggregate() + self.rng.choice(FILTERS)
        if self.rng.random() < 0.3:
            call = self._fill(
                "first_value({value})", "last_value({value})", "nth_value({value}, {n})"
            )
        return call + self._over([self.rng.choice(KEYS), "id"], self._frame("ROWS", ROW_OFFSETS))

    def _by_peers(self):
        key = self.rng.choice(list(RANGE_OFFSETS))
        unit, offsets = self.rng.choice([("RANGE", RANGE_OFFSETS[key]), ("GROUPS", ROW_OFFSETS)])
        call = self._aggregate() + self.rng.choice(FILTERS)
        return call + self._over([key], self._frame(unit, offsets))

    def _by_partition(self):
        return self._aggregate() + self.rng.choice(FILTERS) + self._over([])
