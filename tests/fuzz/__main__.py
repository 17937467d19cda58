"""usage: tests/harness/python fuzz BUILD TARGET CORPUS. Writes the first inputs of a fuzzer."""

import io
import random
import re
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from tests.oracle.parquet_in import CODECS, KINDS, random_encodings, random_value

SQL_MAX_BYTES = 3000
# A few rows in the columns of the file that tests/sql/generate.c makes.
GENERATED = """create table {} as select n id, date '2020-01-01' + n::int as day,
nullif(n % 5, 0) small, n * 99999999999 wide, (n * 1.25)::numeric(18,2) price, n / 8::float8 ratio,
n % 3 = 0 flag, 'Os' || n % 4 city, 'late no. ' || n note, timestamp '2020-01-01' + n * interval
'7 s' seen, nullif(n, 1) late, 1::bigint one from generate_series(1::bigint, 40) n"""


def parquet_files():
    rng = random.Random(0)
    for kind in KINDS:
        for number, codec in enumerate(CODECS + ["none"] * 4):
            null_odds = rng.choice([0, 0.3])
            pool = [random_value(rng, kind, null_odds) for _ in range(rng.choice([2, 12]))]
            column = pa.array(rng.choices(pool, k=rng.choice([5, 40])), kind)
            table = pa.table([column], pa.schema([pa.field("c", kind, null_odds > 0)]))
            options = {
                "compression": codec,
                "data_page_version": rng.choice(["1.0", "2.0"]),
                "row_group_size": rng.choice([25, 100]),
                "store_decimal_as_integer": rng.random() < 0.5,
                "use_compliant_nested_type": rng.random() < 0.5,
                "use_deprecated_int96_timestamps": rng.random() < 0.3,
                "use_dictionary": number % 3 == 0,
                "store_schema": False,
                "write_statistics": False,
            }
            if not options["use_dictionary"]:
                options["column_encoding"] = random_encodings(rng, table, options)
            file = io.BytesIO()
            pq.write_table(table, file, **options)
            yield file.getvalue()


def sql_scripts():
    """Each statement of the SQL tests, after those that filled the tables that it names."""
    for path in sorted(Path(__file__).parents[1].glob("sql/*.test")):
        fillers = {}
        for record in re.sub(r"(?m)^#.*\n", "", path.read_text()).split("\n\n"):
            header, _, sql = record.strip().partition("\n")
            sql = sql.partition("\n----")[0]
            if header.startswith("load"):
                sql = GENERATED.format(header.split()[1])
            words = set(re.findall(r"\w+", sql))
            script = [line for name in fillers if name in words for line in fillers[name]]
            if sql and len(text := ";\n".join([*script, sql]).encode()) <= SQL_MAX_BYTES:
                yield text
            if "error" in header:
                continue
            if made := re.match(r"(?i)create table (\w+)", sql):
                fillers[made[1]] = [sql]
            elif filled := re.match(r"(?i)(?:insert into|create index \w+ on) (\w+)", sql):
                fillers.get(filled[1], []).append(sql)


def main(target, corpus):
    for number, data in enumerate({"parquet": parquet_files, "sql": sql_scripts}[target]()):
        Path(corpus, f"seed-{number}").write_bytes(data)


main(*sys.argv[1:])
