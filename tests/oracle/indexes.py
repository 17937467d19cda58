"""Filters, aggregates and TopNs on indexed tables, as rows are deleted, appended and compacted."""

from tests.harness.answers import quote
from tests.oracle.queries import Query
from tests.oracle.tables import COLUMNS

TYPES = {column.name: column.type for column in COLUMNS}
UNINDEXED = ["noise", "clock", "sent"]
INDEXED = [name for name in TYPES if name not in UNINDEXED]
SUMMED = ["id", "few", "fixed", "absent", "runs", "patchy", "skewed", "rising", "full64", "price"]
FEW_VALUES = ["flag", "few", "fixed", "absent", "runs", "patchy", "edge", "rate", "odd", "word"]
GROUPED = [*FEW_VALUES, "city", "era", "logged", "skewed"]
TEXTS = ["word", "city", "era", "url"]
SHOWN = [name for name in TYPES if name not in ("raw", "span", "sent")]

VARIANTS = [
    {"multi_index": "on"},
    {"multi_index": "auto", "pushdown": "on"},
    {"multi_index": "off", "pushdown": "on"},
    {"multi_index": "off", "pushdown": "off"},
]


def phases(table):
    """Statements for both systems. The first append is indexed at once, and the second is not."""
    rest = ", ".join(list(TYPES)[1:])
    again = f"INSERT INTO {table} SELECT id + {{}}, {rest} FROM {table} WHERE id < {{}}"
    return {
        "as loaded": [],
        "after deletes and appends": [
            f"DELETE FROM {table} WHERE id < 90000 AND (few = 1 OR id BETWEEN 1000 AND 2100)",
            again.format(1_000_000, 9000),
            again.format(2_000_000, 40),
            f"UPDATE {table} SET skewed = -1, word = 'new' WHERE id BETWEEN 500 AND 520",
        ],
        "after compaction": [f"VACUUM {table}"],
    }


def _query(sql, ordered=False):
    return Query(sql, ordered, exact="avg(" not in sql)


class Indexes:
    def __init__(self, rng, samples, table):
        self.rng = rng
        self.samples = samples
        self.table = table

    def _value(self, column):
        text = self.rng.choice(self.samples[column])
        if TYPES[column] == "bytea":
            text = text[:4]  # the two systems spell only one byte alike
        return f"{quote(text)}::{TYPES[column]}"

    def _like(self, column):
        text = self.rng.choice(self.samples[column])
        prefix = text[: self.rng.randint(0, len(text))]
        for special in "!%_":
            prefix = prefix.replace(special, f"!{special}")
        ending = self.rng.choice(["%", "%", "%", "", "_%", "%1"])
        return f"{column} LIKE {quote(prefix + ending)} ESCAPE '!'"

    def _leaf(self, column):
        rng = self.rng
        form = rng.randrange(8)
        if form == 0:
            return f"{column} IS NULL"
        if form == 1:
            return f"{column} BETWEEN {self._value(column)} AND {self._value(column)}"
        if form == 2:
            items = [self._value(column) for _ in range(rng.choice([2, 3, 9]))]
            return f"{column} IN ({', '.join(items + rng.choice([[], [], ['NULL']]))})"
        if form < 6 and column in TEXTS:
            return self._like(column)
        return (
            f"{column} {rng.choice(['=', '=', '<>', '<', '<=', '>', '>='])} {self._value(column)}"
        )

    def _condition(self, columns, depth):
        rng = self.rng
        if depth == 0 or rng.random() < 0.3:
            text = self._leaf(rng.choice(columns))
        else:
            parts = [self._condition(columns, depth - 1) for _ in range(rng.randint(2, 3))]
            text = rng.choice([" AND ", " OR "]).join(parts)
        return f"NOT ({text})" if rng.random() < 0.2 else f"({text})"

    def _where(self, column):
        """None, one on `column` alone, one that whole row groups pass, or any."""
        columns = self.rng.choice([[], [], [column], [column], ["id"], list(TYPES)])
        return f" WHERE {self._condition(columns, self.rng.randint(0, 2))}" if columns else ""

    def _calls(self, columns, distinct=True):
        calls = ["count(*)"]
        for column in columns:
            calls += [f"count({column})"] + [f"count(DISTINCT {column})"] * distinct
            if TYPES[column] != "boolean":
                calls += [f"min({column})", f"max({column})"]
            if column in SUMMED:
                calls += [f"sum({column})", f"avg({column})"]
        return ", ".join(self.rng.sample(calls, self.rng.randint(1, 3)))

    def filters(self):
        condition = self._condition(self.rng.sample(list(TYPES), self.rng.randint(1, 4)), 2)
        return _query(f"SELECT count(*), sum(id), max(url) FROM {self.table} WHERE {condition}")

    def totals(self):
        columns = self.rng.sample(SHOWN, self.rng.choice([1, 1, 2]))
        return _query(f"SELECT {self._calls(columns)} FROM {self.table}{self._where(columns[0])}")

    def groups(self):
        key = self.rng.choice(GROUPED)
        calls = self.rng.choice(["", f", {self._calls([key])}", f", {self._calls([key, 'few'])}"])
        return _query(f"SELECT {key}{calls} FROM {self.table}{self._where(key)} GROUP BY 1")

    def measures(self):
        """Of other columns than the one that is grouped by or filtered, as totals answer them."""
        key = self.rng.choice(GROUPED)
        calls = self._calls(self.rng.sample([*SUMMED, "born", "logged"], 2), distinct=False)
        if self.rng.random() < 0.3:
            return _query(f"SELECT {calls} FROM {self.table} WHERE {self._condition([key], 1)}")
        return _query(f"SELECT {key}, {calls} FROM {self.table}{self._where(key)} GROUP BY 1")

    def tops(self):
        rng = self.rng
        key = rng.choice(SHOWN)
        order = f"{key} {rng.choice(['ASC', 'DESC'])} NULLS {rng.choice(['FIRST', 'LAST'])}"
        shown, more = rng.choice([(key, ""), (f"{key}, id, url", ", id DESC")])
        return _query(
            f"SELECT {shown} FROM {self.table}{self._where(key)} ORDER BY {order}{more} "
            f"LIMIT {rng.choice([1, 10, 70, 1500])} OFFSET {rng.choice([0, 0, 5])}",
            ordered=True,
        )

    def limits(self):
        rows = f"SELECT id FROM {self.table}{self._where(self.rng.choice(GROUPED))}"
        return _query(f"SELECT count(*) FROM ({rows} LIMIT {self.rng.choice([1, 30, 3000])}) t")

    def joins(self):
        key = self.rng.choice(["skewed", "spread", "rising", "city", "url", "born"])
        keys = ", ".join(f"({self._value(key)})" for _ in range(self.rng.randint(1, 5)))
        return _query(
            f"SELECT count(*), sum(id) FROM {self.table} "
            f"JOIN (VALUES {keys}, (NULL)) v(k) ON {key} = k{self._where(key)}"
        )

    SHAPES = (filters, totals, groups, measures, tops, limits, joins)
