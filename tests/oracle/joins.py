"""Random queries over several tables: joins, subqueries, CTEs and set operations.

Every relation, stored or derived, has the same columns, so any can stand for any other.
"""

from dataclasses import dataclass, replace

from tests.harness.answers import declaration, quote
from tests.oracle.expressions import COMPARISONS
from tests.oracle.queries import Query

COLUMNS = {"id": "integer", "a": "integer", "b": "smallint", "k": "bigint", "s": "text"}
ROW_COUNTS = {"t0": 0, "t1": 1, "t6": 6, "t15": 15, "t40": 40, "t200": 200, "t20000": 20_000}
# Each column but id has about this many values, and NULL.
DOMAIN = 12
# No join is expected to give more rows than this.
MAX_ROWS = 100_000
SPARSE_STEP = 1_000_000_007


def create_tables(oracle, mount, seed, scratch):
    """`id` is unique and sorted, and `k` too sparse for a bitmap."""
    for table, count in ROW_COUNTS.items():
        a, b, k, s = (
            f"nullif(hash(id || {quote(f' {seed} {table} {name}')}) % {DOMAIN + 1}, {DOMAIN})::int"
            for name in "abks"
        )
        rows = f"SELECT id, {a} a, {b} // 2 b, {k}::bigint * {SPARSE_STEP} k, 'v' || {s} s"
        path = scratch / f"{table}.csv"
        for system in (oracle, mount):
            system.execute(declaration(table, COLUMNS))
        oracle.execute(f"INSERT INTO {table} {rows} FROM range({count}) t(id)")
        if count:
            oracle.execute(f"COPY {table} TO {quote(path)}")
            mount.copy_in(path, table)


@dataclass(frozen=True)
class Relation:
    sql: str
    rows: float  # a generous estimate
    aliases: tuple = ()


class Joins:
    """`outer` is always the aliases of enclosing queries, and `room` the rows to stay under."""

    def __init__(self, rng):
        self.rng = rng
        self.alias_count = 0
        self.named = dict(ROW_COUNTS)

    def join(self):
        return self._finish(self._from(self.rng.randint(2, 5), 0, MAX_ROWS), 0)

    def top(self):
        """The ids tell the rows apart, so the other columns need not be sorted by."""
        source = self._from(self.rng.randint(2, 3), 0, MAX_ROWS)
        aliases = source.aliases
        values = ", ".join(self._column(aliases, ["a", "k", "s", "s"]) for _ in range(3))
        order = ", ".join([f"{self._column(aliases)} DESC", *(f"{alias}.id" for alias in aliases)])
        rest = f"FROM {source.sql}{self._where(aliases, (), 0, 0.4)} ORDER BY {order}"
        return Query(f"SELECT {values} {rest} LIMIT 9 OFFSET {self.rng.randrange(3)}", ordered=True)

    def star(self):
        """Sums over one table, by the columns of others."""
        source = self._from(self.rng.randint(2, 4), 0, MAX_ROWS)
        aliases, fact = source.aliases, source.aliases[:1]
        keys = ", ".join(self._column(aliases[1:], ["id", "b", "s", "s"]) for _ in range(3))
        test, value = self._predicate(aliases, 0), self._column(fact)
        calls = [
            self._aggregate(fact),
            f"sum(CASE WHEN {test} THEN {value} ELSE {self.rng.choice(['0', '1', 'NULL'])} END)",
            f"count({value}) FILTER (WHERE {test})",
            f"avg({value})",
        ]
        calls = ", ".join(calls[:1] + [call for call in calls[1:] if self._chance(0.4)])
        by = f"GROUPING SETS (({keys}), ())" if self._chance(0.2) else keys
        rest = f"FROM {source.sql}{self._where(aliases, (), 0, 0.4)} GROUP BY {by}"
        return Query(f"SELECT {keys}, {calls} {rest}", ordered=False, exact=False)

    def derived(self):
        return self._finish(self._from(self.rng.randint(2, 3), 2, MAX_ROWS), 0)

    def subquery(self):
        return self._finish(self._from(self.rng.randint(1, 2), 0, 300), 2)

    def set_operation(self):
        return Query(self._set_operation(1, MAX_ROWS).sql, ordered=False)

    def cte(self):
        definitions = []
        for name in ("w1", "w2"):
            body = self._body(1, 200)
            definitions.append(f"{name} AS ({body.sql})")
            self.named = self.named | {name: body.rows}
        self.named = {name: self.named[name] for name in ("w1", "w2", "t1", "t15")}
        query = self._finish(self._from(self.rng.randint(2, 3), 0, 3000), self.rng.randrange(2))
        return replace(query, sql=f"WITH {', '.join(definitions)} {query.sql}")

    SHAPES = (join, top, star, derived, subquery, set_operation, cte)

    def _chance(self, probability):
        return self.rng.random() < probability

    def _finish(self, source, depth):
        """Groups, first rows or all rows."""
        aliases = source.aliases
        rest = f"FROM {source.sql}{self._where(aliases, (), depth, 0.9 if depth else 0.6)}"
        values = [self._column(aliases, [*COLUMNS]) for _ in range(self.rng.randint(1, 4))]
        if depth and self._chance(0.4):
            values.append(self.rng.choice([self._scalar, self._subquery_test])(aliases, depth))
        elif self._chance(0.5):
            keys = values[: self.rng.randrange(len(values) + 1)]
            calls = [self._aggregate(aliases) for _ in range(self.rng.randint(1, 3))]
            by = f" GROUP BY {', '.join(keys)}" if keys else ""
            return Query(f"SELECT {', '.join(keys + calls)} {rest}{by}", ordered=False)
        sql = f"SELECT {', '.join(f'{value} AS c{n}' for n, value in enumerate(values))} {rest}"
        if self._chance(0.7):
            return Query(sql, ordered=False)
        order = ", ".join(f"c{n}{self.rng.choice(['', ' DESC'])}" for n in range(len(values)))
        return Query(f"{sql} ORDER BY {order} LIMIT 20", ordered=True)

    def _from(self, count, depth, room):
        if count == 1:
            return self._relation(depth, room)
        left_count = count - 1 if self._chance(0.75) else self.rng.randint(1, count - 1)
        left = self._from(left_count, depth, room)
        kind = self.rng.choice(["INNER"] * 6 + ["LEFT"] * 3 + ["RIGHT", "FULL", "CROSS"])
        keyed = kind == "FULL" or (kind != "CROSS" and self._chance(0.9))
        thinning = DOMAIN / 2 if keyed else 1
        right = self._from(count - left_count, depth, room * thinning / max(left.rows, thinning))

        aliases = left.aliases + right.aliases
        terms = [self._equality(left.aliases, right.aliases)] * keyed
        if keyed and self._chance(0.25):
            terms.append(self._equality(left.aliases, right.aliases))
        if not keyed or self._chance(0.3):
            terms.append(self._predicate(aliases, 0))
        on = "" if kind == "CROSS" else f" ON {' AND '.join(terms)}"
        rows = max(left.rows * right.rows / thinning, left.rows, right.rows)
        return Relation(f"({left.sql} {kind} JOIN {right.sql}{on})", rows, aliases)

    def _relation(self, depth, room):
        self.alias_count += 1
        alias = f"r{self.alias_count}"
        if depth and self._chance(0.6):
            body = self._body(depth - 1, room)
            return Relation(f"({body.sql}) {alias}", body.rows, (alias,))
        fitting = [name for name, rows in self.named.items() if rows <= max(room, 1)]
        name = self.rng.choices(fitting, [0.2 + (self.named[name] > 1) for name in fitting])[0]
        return Relation(f"{name} {alias}", self.named[name], (alias,))

    def _body(self, depth, room):
        """A query that gives COLUMNS."""
        if self._chance(0.2):
            return self._set_operation(depth, room)
        source = self._from(self.rng.randint(1, 2), depth, room)
        values = {name: self._column(source.aliases, [name]) for name in COLUMNS}
        rest = f"FROM {source.sql}{self._where(source.aliases, (), 0, 0.5)}"
        distinct = ""
        match self.rng.randrange(8):
            case 0 | 1 | 2:
                keys = self.rng.sample([*COLUMNS], self.rng.randrange(3))
                rest += f" GROUP BY {', '.join(values[key] for key in keys)}" * bool(keys)
                rest += " HAVING count(*) > 1" * self._chance(0.2)
                calls = {
                    name: f"{self.rng.choice(['min', 'max'])}({values[name]})" for name in values
                }
                calls["a"] = self.rng.choice([calls["a"], "count(*)::integer"])
                values = {name: values[name] if name in keys else calls[name] for name in values}
            case 3:
                distinct = "DISTINCT "
            case 4:
                rest += f" ORDER BY 2, 3, 4, 5, 1 LIMIT {self.rng.choice([1, 5, 30])}"
            case 5:
                values["a"] = self.rng.choice([f"coalesce({values['a']}, 3)", "2"])
        outputs = ", ".join(f"{value} AS {name}" for name, value in values.items())
        return Relation(f"SELECT {distinct}{outputs} {rest}", max(source.rows, 1))

    def _set_operation(self, depth, room):
        left, right = (self._body(max(depth - 1, 0), room / 2) for _ in range(2))
        kind = self.rng.choice(["UNION", "UNION", "INTERSECT", "EXCEPT"])
        kind += " ALL" * self._chance(0.5)
        return Relation(f"({left.sql}) {kind} ({right.sql})", left.rows + right.rows)

    def _column(self, aliases, names=("id", "a", "b")):
        return f"{self.rng.choice(aliases)}.{self.rng.choice(names)}"

    def _pair(self, left, right):
        names = self.rng.choice([("id", "a", "b"), ("id", "a"), ("k",), ("s",)])
        return self._column(left, names), self._column(right, names)

    def _equality(self, left, right):
        if self._chance(0.1):
            return f"{self._column(left)} + 1 = {self._column(right)}"
        return (" IS NOT DISTINCT FROM " if self._chance(0.07) else " = ").join(
            self._pair(left, right)
        )

    def _aggregate(self, aliases):
        function = self.rng.choice(["count(", "count(DISTINCT ", "sum(", "sum(", "min(", "max("])
        return "count(*)" if self._chance(0.3) else f"{function}{self._column(aliases)})"

    def _where(self, aliases, outer, depth, probability):
        terms = [
            self._predicate(aliases, depth) for _ in range(2) if self._chance(probability / 1.5)
        ]
        if outer and self._chance(0.6):
            terms.append(self._equality(aliases, outer))
        if outer and self._chance(0.25):
            terms.append(self._predicate(aliases + outer, 0))
        return f" WHERE {' AND '.join(terms)}" if terms else ""

    def _predicate(self, aliases, depth):
        if depth and self._chance(0.7):
            return self._subquery_test(aliases, depth)
        comparison, number = self.rng.choice(COMPARISONS), self.rng.randrange(DOMAIN)
        match self.rng.randrange(10):
            case 0:
                a, b, c = (self._predicate(aliases, depth) for _ in range(3))
                return self.rng.choice([f"({a} OR {b})", f"({a} AND {b} OR {c} AND {a})"])
            case 1:
                negation = self.rng.choice(["", "NOT "])
                return f"{self._column(aliases, [*COLUMNS])} IS {negation}NULL"
            case 2 | 3:
                return f" {comparison} ".join(self._pair(aliases, aliases))
            case 4:
                return f"{self._column(aliases, ['s'])} {comparison} 'v{number}'"
            case 5:
                return f"{self._column(aliases)} IN (1, 2, {number})"
            case 6:
                return f"coalesce({self._column(aliases)}, 1) {comparison} {number}"
            case _:
                return f"{self._column(aliases)} {comparison} {number}"

    def _inner(self, outer, depth):
        """A subquery's aliases, and its text from FROM on."""
        source = self._from(self.rng.choice([1, 1, 2]), self.rng.choice([0, 0, 0, 1]), 200)
        where = self._where(source.aliases, outer, depth - 1, 0.5)
        return source.aliases, f"FROM {source.sql}{where}"

    def _scalar(self, outer, depth):
        aliases, rest = self._inner(outer, depth)
        if self._chance(0.2):
            return f"(SELECT {self._column(aliases)} {rest} ORDER BY 1 LIMIT 1)"
        return f"(SELECT {self._aggregate(aliases)} {rest})"

    def _subquery_test(self, outer, depth):
        negation, comparison = self.rng.choice(["", "NOT "]), self.rng.choice(COMPARISONS)
        if self._chance(0.25):
            return f"{self._column(outer)} {comparison} {self._scalar(outer, depth)}"
        aliases, rest = self._inner(outer, depth)
        if self._chance(0.45):
            return f"{negation}EXISTS (SELECT 1 {rest})"
        value, output = self._pair(outer, aliases)
        quantified = f"{comparison} {self.rng.choice(['ANY', 'ALL'])}"
        operator = quantified if self._chance(0.2) else f"{negation}IN"
        return f"{value} {operator} (SELECT {output} {rest})"
