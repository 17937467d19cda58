"""Other programs read each output format straight from the mount, and get DuckDB's values."""

import csv
import datetime
import mmap
import re
import shutil
from functools import partial

import openpyxl
import polars
import pyarrow as pa
import pyarrow.parquet as pq

from tests.harness.answers import connect_oracle, fetch, quote
from tests.harness.mount import Mount
from tests.oracle.parquet_in import expect, parse_json, plain

# A column's type, and its value in row n.
COLUMNS = {
    "flag": ("boolean", "n % 3 = 0"),
    "small": ("smallint", "n % 65536 - 32768"),
    "rising": ("integer", "n"),
    "big": ("bigint", "(hash(n) // 2)::bigint - 4611686018427387904"),
    "cents": ("numeric(9,2)", "(n % 700 - 300) * 0.25"),
    "long": ("numeric(18,4)", "n * n * -1.0625"),
    "wide": ("numeric(38,3)", "(n - 70000)::hugeint * 99999999999999999999999"),
    "single": ("real", "n % 1000 / 8"),
    "double": ("double precision", "if(n = 140000, 'nan'::double, (n - 9) / 7)"),
    "few": ("text", r"""['', 'a,"b"', 'é' || chr(9) || '\', '=1' || chr(10)][1 + n % 4]"""),
    "many": ("varchar(40)", "md5(n::text)"),
    "bytes": ("bytea", "unhex(md5((n % 50)::text))"),
    "day": ("date", "date '0001-01-01' + (n * 20)::int"),
    "clock": ("time", "time '00:00' + to_microseconds(n * 500001)"),
    "moment": ("timestamp", "timestamp '1969-12-31' + to_microseconds(n * 1000003)"),
    "zoned": ("timestamptz", "timestamptz '2024-01-01 00:00+00' + to_seconds(n % 9)"),
    "nothing": ("integer", "NULL"),
}
ROW_COUNT = 150_000
TEXT_ROW_COUNT = 2100


def run(tap, scratch):
    oracle = connect_oracle()
    values = (
        f'if(hash(n, {i}) % {2 + i * i} = 0 AND n > 2000, NULL, {value})::{kind} AS "{name}"'
        for i, (name, (kind, value)) in enumerate(COLUMNS.items())
    )
    oracle.execute(f"CREATE TABLE t AS SELECT {', '.join(values)} FROM range({ROW_COUNT}) t(n)")
    as_text = r"SELECT * REPLACE ('\x' || hex(bytes) AS bytes) FROM t"
    oracle.execute(f"COPY ({as_text}) TO {quote(scratch / 'out.csv')}")

    with Mount(scratch / "formats-out") as mount:
        declared = ", ".join(f'"{name}" {kind}' for name, (kind, _) in COLUMNS.items())
        mount.execute(f"CREATE TABLE t ({declared})")
        mount.copy_in(scratch / "out.csv", "t")
        mount.save("some", f"select * from t limit {TEXT_ROW_COUNT} offset 1000")
        for check in (_parquet_values, _parquet_statistics, _parquet_back, _json, _tsv, _xlsx):
            tap.test(check.__doc__, partial(check, mount, oracle))


def _parquet_values(mount, oracle):
    """pyarrow, DuckDB and Polars read Parquet from the mount"""
    path = mount.path / "tables/t.parquet"
    expected = fetch(oracle, "FROM t")
    readings = {
        "pyarrow": pq.read_table(path, page_checksum_verification=True),
        "pyarrow with mmap": pq.read_table(path, memory_map=True),
        "DuckDB": fetch(oracle, f"FROM {quote(path)}"),
        "Polars": polars.read_parquet(path).to_arrow().cast(expected.schema),
    }
    for reader, table in readings.items():
        for name in COLUMNS:
            actual, wanted = (each[name].combine_chunks() for each in (table, expected))
            if pa.types.is_float64(wanted.type):
                actual, wanted = actual.view(pa.int64()), wanted.view(pa.int64())
            expect(actual.equals(wanted), True, f"{name}, as {actual.type} by {reader}")
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        expect(mapped[:] == path.read_bytes(), True, "the mapped bytes")


def _parquet_statistics(mount, oracle):
    """Parquet's statistics are exact, and only repeating columns have dictionaries"""
    metadata = pq.read_metadata(mount.path / "tables/t.parquet")
    expect(metadata.num_row_groups > 1, True, "several row groups")
    first = 0
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        rows = f"(FROM t LIMIT {group.num_rows} OFFSET {first})"
        first += group.num_rows
        for index, name in enumerate(COLUMNS):
            stated = group.column(index).statistics
            sql = f'SELECT min("{name}") a, max("{name}") b, count(*) - count("{name}") c FROM '
            low, high, nulls = fetch(oracle, sql + rows).to_pylist()[0].values()
            bounds = (None, None) if high != high else (low, high)
            expect((stated.min, stated.max, stated.null_count), (*bounds, nulls), name)
    chunks = {name: metadata.row_group(0).column(i) for i, name in enumerate(COLUMNS)}
    for name, expected in {"few": True, "cents": True, "many": False, "big": False}.items():
        expect(chunks[name].has_dictionary_page, expected, f"the dictionary of {name}")


def _parquet_back(mount, _):
    """Parquet loads back equal"""
    tables = mount.path / "tables"
    shutil.copyfile(tables / "t.parquet", tables / "back.parquet")
    for name in ("data.csv", "schema.yaml", "data.parquet"):
        same = (tables / "back" / name).read_bytes() == (tables / "t" / name).read_bytes()
        expect(same, True, name)


def _some_rows(oracle):
    return fetch(oracle, f"FROM t LIMIT {TEXT_ROW_COUNT} OFFSET 1000").to_pylist()


def _json(mount, oracle):
    """json and jsonl, whole and streamed, have every value"""
    expected = plain(_some_rows(oracle))
    for stem in ("data", "stream"):
        lines = (mount.path / f"results/some/{stem}.jsonl").read_bytes().splitlines()
        array = parse_json((mount.path / f"results/some/{stem}.json").read_bytes())
        for line, item, row in zip(lines, array, expected, strict=True):
            expect(parse_json(line), row, "a line")
            expect(item, row, "an item")


def _tsv(mount, _):
    """tsv and columns/ have the fields of the CSV"""

    def lines_of(name):
        return (mount.path / "results/some" / name).read_text().split("\n")[:-1]

    def unescape(field):
        return re.sub(r"\\(.)", lambda match: {"t": "\t", "n": "\n", "\\": "\\"}[match[1]], field)

    with (mount.path / "results/some.csv").open(newline="") as file:
        expected = list(csv.reader(file))
    expect([[*map(unescape, line.split("\t"))] for line in lines_of("data.tsv")], expected, "tsv")
    for name, *values in zip(*expected, strict=True):
        expect([*map(unescape, lines_of(f"columns/{name}"))], values, name)


def _xlsx(mount, _):
    """xlsx has numbers and dates where they are exact, and text elsewhere"""
    cells = {
        "'=1+1'": "=1+1",
        "'007'": "007",
        "'<r>&</r> '": "<r>&</r> ",
        "true": True,
        "null::int": None,
        "999999999999999": 999999999999999,
        "9007199254740993": "9007199254740993",
        "-12.50": -12.5,
        "0.1234567890123456": "0.1234567890123456",
        "0.1::real": 0.1,
        "1e300::float8": 1e300,
        "0.1::float8 + 0.2": "0.30000000000000004",
        "'NaN'::float8": "NaN",
        "date '2024-02-29'": datetime.datetime(2024, 2, 29),
        "date '1900-02-28'": "1900-02-28",
        "timestamp '9999-12-31 01:02:03.004'": datetime.datetime(9999, 12, 31, 1, 2, 3, 4000),
        "timestamp '2024-01-01 00:00:00.000001'": "2024-01-01 00:00:00.000001",
        "time '13:14:15'": datetime.timedelta(hours=13, minutes=14, seconds=15),
        "interval '1 day'": "1 day",
    }
    mount.save("cells", "select " + ", ".join(f'{sql} as "=a"' for sql in cells))
    header, row = openpyxl.load_workbook(mount.path / "results/cells.xlsx").active.iter_rows()
    expect({(cell.value, cell.data_type) for cell in header}, {("=a", "s")}, "the header")
    for cell, (sql, value) in zip(row, cells.items(), strict=True):
        expect((cell.value, cell.data_type == "s"), (value, isinstance(value, str)), sql)
