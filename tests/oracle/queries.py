"""Random single-table queries, each with only one right answer."""

from dataclasses import dataclass

from tests.oracle.expressions import COMPARISONS, Expressions


@dataclass(frozen=True)
class Query:
    sql: str
    ordered: bool
    exact: bool = True  # else floats may differ in their last digits
    oracle_sql: str | None = None  # if DuckDB must be asked in other words


class Queries(Expressions):
    def __init__(self, rng, sample, table):
        super().__init__(rng, sample)
        self.table = table

    def filter(self):
        """The sum of ids tells which rows were kept without rendering them."""
        sql = f"SELECT count(*), sum(id) FROM {self.table} WHERE {self.predicate(3)}"
        return Query(sql, ordered=True)

    def project(self):
        """Without ORDER BY, rows keep their load order, though not always in DuckDB."""
        outputs = "*" if self.chance(0.05) else ", ".join(self._values(1, 4))
        sql, limit = f"SELECT {outputs} {self._source()}", self._limit(0.3)
        return Query(sql + limit, ordered=True, oracle_sql=f"{sql} ORDER BY {self.table}.id{limit}")

    def sort(self):
        """Outputs are named, or a key could mean one that took its name from a column."""
        outputs = [f"{sql} AS out{n}" for n, sql in enumerate(self._values(1, 3))]
        hidden = [self.value(1).sql] * self.chance(0.4)
        order = self._order([*hidden, *self._positions(outputs), "id"])
        sql = f"SELECT {', '.join(outputs)} {self._source()}{order}{self._limit(0.7)}"
        return Query(sql, ordered=True)

    def distinct(self):
        outputs = self._values(1, 3)
        sql = f"SELECT DISTINCT {', '.join(outputs)} {self._source()}"
        return self._maybe_sorted(sql, self._positions(outputs), exact=True)

    def aggregate(self):
        calls, exact = self._aggregates()
        return Query(f"SELECT {', '.join(calls)} {self._source()}{self._having()}", True, exact)

    def group(self):
        keys = self._values(1, 3, depth=self.rng.choice([0, 0, 1]))
        calls, exact = self._aggregates()
        positions = self._positions(keys)
        by = ", ".join(keys if self.chance(0.5) else positions)
        sql = f"SELECT {', '.join(keys + calls)} {self._source()} GROUP BY {by}{self._having()}"
        return self._maybe_sorted(sql, ["count(*)"] * self.chance(0.4) + positions, exact)

    SHAPES = (filter, project, sort, distinct, aggregate, group)

    def _values(self, least, most, depth=2):
        return [self.value(depth).sql for _ in range(self.rng.randint(least, most))]

    def _source(self):
        where = f" WHERE {self.predicate(self.rng.randrange(3))}" if self.chance(0.75) else ""
        return f"FROM {self.table}{where}"

    def _positions(self, outputs):
        return [str(n + 1) for n in self.rng.sample(range(len(outputs)), len(outputs))]

    def _order(self, keys):
        directions = ["", "", " DESC", " DESC", " NULLS FIRST", " DESC NULLS LAST"]
        return " ORDER BY " + ", ".join(key + self.rng.choice(directions) for key in keys)

    def _limit(self, probability):
        if not self.chance(probability):
            return ""
        limit = f" LIMIT {self.rng.choice([0, 1, 10, 10, 100, 1025, 140_000])}"
        offset = f" OFFSET {self.rng.choice([1, 7, 1024, 135_000])}"
        return self.rng.choice([limit, limit, limit, limit + offset, offset])

    def _maybe_sorted(self, sql, keys, exact):
        if self.chance(0.5):
            return Query(sql, ordered=False, exact=exact)
        return Query(sql + self._order(keys) + self._limit(0.5), ordered=True, exact=exact)

    def _having(self):
        if not self.chance(0.25):
            return ""
        call = self.rng.choice(["count(*)", "count(reading)", "sum(few)", "max(patchy)"])
        return f" HAVING {call} {self.rng.choice(COMPARISONS)} {self.rng.choice([0, 1, 2, 90])}"

    def _aggregates(self):
        calls = [self._aggregate() for _ in range(self.rng.randint(1, 4))]
        return [sql for sql, _ in calls], all(exact for _, exact in calls)

    def _aggregate(self):
        """A call, and whether its value is exact."""
        depth = self.rng.choice([0, 0, 1, 2])
        distinct = "DISTINCT " if self.chance(0.1) else ""
        match self.rng.randrange(8):
            case 0:
                return "count(*)", True
            case 1:
                return f"count({self.rng.choice(['', 'DISTINCT '])}{self.value(depth).sql})", True
            case 2 | 3:
                arg = self.value(depth)
                function = self.rng.choice(["min", "max"])
                return (
                    f"{'count' if arg.kind in ('boolean', 'bytea') else function}({arg.sql})",
                    True,
                )
            case 4 | 5:
                arg = self.rng.choice([self.integer, self.numeric])(depth)
                return f"sum({distinct}{arg.sql})", True
            case 6:
                arg = self.rng.choice([self.integer, self.numeric])(depth)
                return f"avg({distinct}{arg.sql})", False
            case _:
                # A float sum whose terms cancel has no digits that two systems must agree on.
                return f"{self.rng.choice(['sum', 'avg'])}(abs({self.double(depth).sql}))", False
