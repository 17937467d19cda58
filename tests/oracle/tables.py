"""Generated tables with a column of every type, in shapes that call for different encodings."""

import re
from dataclasses import dataclass

from tests.harness.answers import fetch, quote

ROW_COUNTS = {"big": 280_000, "small": 2_500, "single": 1, "vacant": 0}
SAMPLE_ROWS = 200
UNBOUNDED = float("inf")

WORDS = ["", " ", "a", "A", "ab", "a b", "a,b", "a%", "a_c", 'say "x"', "it's", "two\nlines"]
WORDS += ["NA", "NULL", "007", "été", "日本語", "zebra", "back\\slash", "long " * 40]


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    # DuckDB SQL for a value, from the row's `id`, a random 64-bit `r` and a uniform `u` in [0, 1).
    recipe: str
    # No value is larger in magnitude. Arithmetic is generated only where it cannot overflow.
    bound: float = UNBOUNDED
    null_share: float = 0


def _one_of(values):
    return f"[{', '.join(map(quote, values))}][1 + (r % {len(values)})::int]"


COLUMNS = [
    Column("id", "integer", "id", 3e5),
    Column("flag", "boolean", "u < 0.3", null_share=0.1),
    Column("few", "smallint", "(r % 7)::int - 2", 4, null_share=0.05),
    Column("fixed", "integer", "42", 42),
    Column("absent", "integer", "0", 0, null_share=1),
    Column("runs", "integer", "id // 700", 500),
    Column("patchy", "integer", "if(id // 3000 % 3 = 1, NULL, (r % 100)::int)", 100),
    Column("skewed", "integer", "floor(pow(u, 8) * 20000)", 2e4, null_share=0.02),
    Column("spread", "integer", "(r % 2000000)::int - 1000000", 1e6),
    Column("rising", "bigint", "5000000000 + id * 10 + (r % 10)::int", 6e9, null_share=0.001),
    Column("spiky", "bigint", "if(u < 0.0005, r % 1000000000000, r % 16)", 1e12),
    Column("full64", "bigint", "r::hugeint - 9223372036854775808", null_share=0.3),
    Column("edge", "integer", _one_of([-(2**31), -1, 0, 1, 2**31 - 1]), 2**31, null_share=0.2),
    Column("price", "numeric(9,2)", "((r % 110000)::int - 10000) * 0.01", 1e3, null_share=0.05),
    Column("rate", "numeric(5,3)", "(r % 11)::int * 0.015", 1),
    Column("huge", "numeric(30,4)", "(r::hugeint * 1009 - 1e21::hugeint) || '.0625'"),
    Column("quarter", "real", "((r % 400)::int - 100) * 0.25", 100, null_share=0.1),
    Column("reading", "double precision", "(r % 100000)::int * 0.01", 1e3, null_share=0.9),
    Column("noise", "double precision", "u", 1),
    Column("odd", "double precision", _one_of(["NaN", "inf", "-inf", 0, 1.5, -1e300, 5e-324])),
    Column("word", "text", _one_of(WORDS), null_share=0.1),
    Column("city", "varchar(12)", "'city ' || floor(pow(u, 3) * 900)::int"),
    Column("era", "text", "'era ' || id // 50000"),
    Column("url", "text", "'https://example.com/' || r % 50 || '/' || hex(r)", null_share=0.02),
    Column("raw", "bytea", "unhex(hex(r % 70000))", null_share=0.1),
    Column("born", "date", "date '1960-01-01' + (r % 25000)::int", null_share=0.05),
    Column("logged", "date", "date '2020-01-01' + (id // 400)::int"),
    Column("clock", "time", "time '00:00' + to_milliseconds((r % 86400000)::int)", null_share=0.05),
    Column("seen", "timestamp", "timestamp '2020-01-01' + to_seconds(id * 200 + u * 900)"),
    Column("sent", "timestamptz", "to_timestamp((r % 2000000000)::int - 1e8)", null_share=0.2),
    Column(
        "span",
        "interval",
        "to_months((r % 30)::int) + to_days((r % 29)::int) + to_minutes((r % 49)::int * 25)",
        null_share=0.1,
    ),
]


def create(oracle, mount, table, seed, scratch):
    """Makes `table` in DuckDB and in colfs."""
    declaration = f"CREATE TABLE {table} ({', '.join(f'{c.name} {c.type}' for c in COLUMNS)})"
    oracle.execute(declaration)
    mount.execute(declaration)
    if ROW_COUNTS[table] == 0:
        return

    values = ", ".join(_value(column, seed) for column in COLUMNS)
    oracle.execute(f"INSERT INTO {table} SELECT {values} FROM range({ROW_COUNTS[table]}) t(id)")
    path = scratch / f"{table}.csv"
    spelled = ", ".join(f"{_as_text(column)} AS {column.name}" for column in COLUMNS)
    oracle.execute(f"COPY (SELECT {spelled} FROM {table}) TO {quote(path)}")
    mount.copy_in(path, table)


def sample(oracle, table):
    """Some of each column's values as text, so that predicates can match."""
    source = table if ROW_COUNTS[table] >= SAMPLE_ROWS else "small"
    lists = ", ".join(
        f"list({_as_text(c)} ORDER BY id) FILTER ({c.name} IS NOT NULL) AS {c.name}"
        for c in COLUMNS
    )
    rows = f"SELECT * FROM {source} ORDER BY hash(id) LIMIT {SAMPLE_ROWS}"
    found = fetch(oracle, f"SELECT {lists} FROM ({rows})").to_pylist()[0]
    return {name: values or ["0"] for name, values in found.items()}


def _value(column, seed):
    def random(purpose):
        return f"hash(hash(id) // 2 + hash({quote(f'{seed} {column.name} {purpose}')}) // 2)"

    def uniform(purpose):
        return f"(({random(purpose)} >> 11)::double * pow(2, -53))"

    words = {"r": random("r"), "u": uniform("u")}
    recipe = re.sub(r"\b[ru]\b", lambda match: words[match[0]], column.recipe)
    return f"if({uniform('null')} < {column.null_share}, NULL, {recipe})"


def _as_text(column):
    return f"'\\x' || hex({column.name})" if column.type == "bytea" else f"{column.name}::text"
