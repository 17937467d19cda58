"""Random expressions that mean the same in PostgreSQL and DuckDB, and never fail."""

from dataclasses import dataclass, replace

from tests.harness.answers import quote
from tests.oracle.tables import COLUMNS, UNBOUNDED

INTEGER_LIMITS = {"smallint": 2**15 - 1, "integer": 2**31 - 1, "bigint": 2**63 - 1}
# Up to here a numeric's digits fit a double, and DuckDB's 64-bit decimals.
NUMERIC_LIMIT = 1e15
COMPARISONS = ["=", "<>", "<", "<=", ">", ">="]
KINDS = dict.fromkeys(INTEGER_LIMITS, "integer") | {"varchar": "text", "double precision": "double"}


@dataclass(frozen=True)
class Expr:
    sql: str
    kind: str
    bound: float = UNBOUNDED  # of its magnitude
    limit: float = 0  # of an integer's type
    scale: int = 0  # of a numeric


def _column_expr(column):
    base, _, arguments = column.type.partition("(")
    scale = int(arguments.rstrip(")").split(",")[1]) if base == "numeric" else 0
    limit = INTEGER_LIMITS.get(base, 0)
    return Expr(column.name, KINDS.get(base, base), column.bound, limit, scale)


COLUMN_EXPRS = [_column_expr(column) for column in COLUMNS]


class Expressions:
    def __init__(self, rng, sample):
        self.rng = rng
        self.sample = sample

    def chance(self, probability):
        return self.rng.random() < probability

    def column(self, *kinds, bounded=False):
        fitting = [c for c in COLUMN_EXPRS if not kinds or c.kind in kinds]
        return self.rng.choice([c for c in fitting if not bounded or c.bound < UNBOUNDED])

    def value(self, depth):
        """An expression of any type."""
        if depth == 0 or self.chance(0.3):
            return self.column()
        makers = [self.integer, self.integer, self.numeric, self.double, self.text, self.date]
        return self.rng.choice([*makers, self.boolean, self.timestamp])(depth)

    def integer(self, depth):
        if depth == 0:
            return self.column("integer")
        a = self.integer(depth - 1)
        match self.rng.randrange(9):
            case 0 | 1 | 2:
                return self._integer_arithmetic(a, self.integer(self.rng.randrange(depth)))
            case 3:
                n = self.rng.choice([1, 2, 10, 100])
                return self._integer_arithmetic(a, Expr(str(n), "integer", n))
            case 4:
                divisor = self.rng.choice(["2", "7", "1000", "nullif(runs, 0)"])
                return replace(a, sql=f"({a.sql} {self.rng.choice('/%')} {divisor})")
            case 5:
                source = self.column("numeric", "double", "real", bounded=True)
                sql = f"CAST({source.sql} AS integer)"
                return Expr(sql, "integer", source.bound, INTEGER_LIMITS["integer"])
            case 6:
                sql = f"({self.date(depth - 1).sql} - {self.date(0).sql})"
                return Expr(sql, "integer", 1e5, INTEGER_LIMITS["integer"])
            case _:
                return self._choice(a, self.integer(depth - 1), depth)

    def _integer_arithmetic(self, a, b):
        operator, bound = self._operator(a, b)
        limit = max(a.limit, b.limit)
        if bound > INTEGER_LIMITS["bigint"]:
            return a
        if bound > limit:
            a, limit = replace(a, sql=f"CAST({a.sql} AS bigint)"), INTEGER_LIMITS["bigint"]
        return Expr(f"({a.sql} {operator} {b.sql})", "integer", bound, limit)

    def _operator(self, a, b):
        operator = self.rng.choice("+-*")
        return operator, (a.bound + 1) * (b.bound + 1) if operator == "*" else a.bound + b.bound

    def numeric(self, depth):
        if depth == 0:
            return self.column("numeric")
        a = self.numeric(depth - 1)
        if self.chance(0.2):
            return self._choice(a, self.numeric(depth - 1), depth)
        if self.chance(0.2):
            return Expr(f"CAST({a.sql} AS numeric(30,1))", "numeric", a.bound + 1, scale=1)

        constant = Expr("1.5", "numeric", 2, scale=1)
        b = self.rng.choice([self.numeric(0), self.integer(0), constant])
        operator, bound = self._operator(a, b)
        scale = a.scale + b.scale if operator == "*" else max(a.scale, b.scale)
        if bound * 10**scale > NUMERIC_LIMIT:
            return a
        return Expr(f"({a.sql} {operator} {b.sql})", "numeric", bound, scale=scale)

    def double(self, depth):
        if depth == 0:
            source = self.column("double", "real", "numeric", "integer", bounded=True)
            sql = source.sql if source.kind == "double" else f"{source.sql}::double precision"
            return Expr(sql, "double", source.bound)
        a, b = self.double(depth - 1), self.double(0)
        if self.chance(0.25):
            return self._choice(a, b, depth)
        if self.chance(0.2):
            return replace(a, sql=f"({a.sql} / 8)")
        operator, bound = self._operator(a, b)
        return Expr(f"({a.sql} {operator} {b.sql})", "double", bound)

    def text(self, depth):
        if depth == 0:
            return self.column("text")
        a = self.text(depth - 1)
        match self.rng.randrange(5):
            case 0:
                return Expr(f"({a.sql} || {self.text(0).sql})", "text")
            case 1:
                return Expr(f"{self.rng.choice(['lower', 'upper'])}({a.sql})", "text")
            case 2:
                source = self.column("integer", "numeric", "date", "boolean", "timestamp", "time")
                return Expr(f"CAST({source.sql} AS text)", "text")
            case _:
                return self._choice(a, self.rng.choice([self.text(0), Expr("'a'", "text")]), depth)

    def date(self, depth):
        if depth == 0:
            return self.column("date")
        a = self.date(depth - 1)
        match self.rng.randrange(3):
            case 0:
                days = self.rng.choice(["1", "365", "runs", "patchy"])
                return Expr(f"({a.sql} {self.rng.choice('+-')} {days})", "date")
            case 1:
                return Expr(f"CAST({self.timestamp(depth - 1).sql} AS date)", "date")
            case _:
                return self._choice(a, self.date(0), depth)

    def timestamp(self, depth):
        if depth == 0:
            return self.column("timestamp")
        start = self.rng.choice([self.timestamp, self.date])(depth - 1)
        step = self.rng.choice(["span", "interval '1 month'", "interval '90 minutes'"])
        return Expr(f"({start.sql} {self.rng.choice('+-')} {step})", "timestamp")

    def boolean(self, depth):
        return Expr(f"({self.predicate(depth - 1)})", "boolean")

    def _choice(self, a, b, depth):
        """One of two expressions of the same kind, row by row."""
        both = replace(a, bound=max(a.bound, b.bound), scale=max(a.scale, b.scale))
        first, second = self.predicate(depth - 1), self.predicate(0)
        forms = [
            f"CASE WHEN {first} THEN {a.sql} ELSE {b.sql} END",
            f"CASE WHEN {first} THEN {a.sql} WHEN {second} THEN {b.sql} END",
            f"CASE few WHEN 0 THEN {a.sql} WHEN 1 THEN NULL ELSE {b.sql} END",
            f"coalesce({a.sql}, {b.sql})",
        ]
        return replace(both, sql=self.rng.choice(forms))

    def predicate(self, depth):
        if depth == 0:
            return self._column_test(self.column())
        match self.rng.randrange(10):
            case 0 | 1 | 2 | 3 | 4:
                count = self.rng.choice([2, 2, 3, 5])
                terms = [f"({self.predicate(self.rng.randrange(depth))})" for _ in range(count)]
                return self.rng.choice([" AND ", " OR "]).join(terms)
            case 5:
                return f"NOT ({self.predicate(depth - 1)})"
            case 6:
                test = self.rng.choice(["TRUE", "NOT TRUE", "FALSE", "NOT FALSE", "NULL"])
                return f"({self.predicate(depth - 1)}) IS {test}"
            case 7:
                return self._like(self.text(depth - 1).sql, self.column("text"))
            case _:
                return self._comparison(depth - 1)

    def _comparison(self, depth):
        left, right = self.rng.choice(
            [
                (self.integer, self.integer),
                (self.integer, self.numeric),
                (self.double, self.double),
                (self.text, self.text),
                (self.date, self.date),
                (self.date, self.timestamp),
            ]
        )
        operator = self.rng.choice([*COMPARISONS, "IS DISTINCT FROM", "IS NOT DISTINCT FROM"])
        return f"{left(depth).sql} {operator} {right(0).sql}"

    def _column_test(self, column):
        """Constants come from the data, so the share of rows kept is anything from none to all."""
        negation = "NOT " if self.chance(0.3) else ""
        if self.chance(0.1):
            return f"{column.sql} IS {negation}NULL"
        if column.kind == "text" and self.chance(0.4):
            return self._like(column.sql, column)
        if column.kind == "boolean" and self.chance(0.5):
            return negation + column.sql
        if self.chance(0.2):
            items = [self._constant(column) for _ in range(self.rng.choice([1, 2, 5, 40]))]
            return f"{column.sql} {negation}IN ({', '.join(items + ['NULL'] * self.chance(0.15))})"

        a, b = self._constant(column), self._constant(column)
        if self.chance(0.25):
            return f"{column.sql} {negation}BETWEEN {a} AND {b}"
        sides = [column.sql, "NULL" if self.chance(0.02) else a]
        self.rng.shuffle(sides)
        return f" {self.rng.choice(COMPARISONS)} ".join(sides)

    def _constant(self, column):
        text = self.rng.choice(self.sample[column.sql])
        match column.kind:
            case "integer" | "numeric" if self.chance(0.15):
                return text + ("5" if "." in text else ".5")
            case "integer" if self.chance(0.15):
                return str(int(text) + self.rng.choice([-1, 1, -(2**32), 2**32]))
            case "integer" | "numeric" | "real" | "boolean":
                return text
            case "text":
                return quote(text[:-1] if self.chance(0.15) else text)
            case "bytea":
                # The only spelling of bytes that both systems read alike.
                return f"CAST({quote(text[:4])} AS bytea)"
            case "double":
                return f"CAST({quote(text)} AS double precision)"
            case _:
                return f"{column.kind} {quote(text)}"

    def _like(self, subject, column):
        # DuckDB has no default escape character.
        text = self.rng.choice(self.sample[column.sql]).replace("\\", "_")
        start, end = sorted(self.rng.randint(0, len(text)) for _ in range(2))
        patterns = [
            text,
            f"{text[:end]}%",
            f"%{text[start:]}",
            f"%{text[start:end]}%",
            f"{text[:start]}%{text[end:]}",
            f"%{text[start : start + 1]}%{text[end : end + 2]}%",
            f"{text[:start]}_{text[start + 1 :]}",
        ]
        operator = self.rng.choice(["LIKE", "LIKE", "NOT LIKE"])
        return f"{subject} {operator} {quote(self.rng.choice(patterns))}"
