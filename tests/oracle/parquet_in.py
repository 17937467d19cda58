"""Parquet files from pyarrow, DuckDB and the public collection load to their writers' values."""

import csv
import datetime
import io
import json
import math
import random
import shutil
import uuid
from decimal import Decimal
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from tests.harness.answers import WrongAnswer, connect_oracle, quote
from tests.harness.mount import Mount

CODECS = ["none", "snappy", "gzip", "zstd", "lz4", "brotli"]
ROW_COUNT = 2500
POINT = pa.struct([("x", pa.float64()), ('y"', pa.list_(pa.string())), ("d", pa.date32())])
KINDS = [
    *map(pa.type_for_alias, ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"]),
    *map(pa.type_for_alias, ["bool", "string", "binary"]),
    *map(pa.type_for_alias, ["date32", "time32[ms]", "time64[us]", "time64[ns]"]),
    *(pa.timestamp(unit) for unit in ("ms", "us", "ns")),
    pa.timestamp("us", "UTC"),
    *(pa.decimal128(*size) for size in ((4, 2), (18, 0), (38, 10))),
    pa.decimal256(50, 3),
    pa.binary(5),
    pa.list_(pa.list_(pa.int32())),
    pa.list_(POINT),
    pa.map_(pa.int16(), pa.map_(pa.string(), pa.decimal128(20, 2))),
    pa.struct([("p", POINT), ("flag", pa.bool_()), ("bytes", pa.binary())]),
]


def run(tap, scratch, shared, seed):
    with Mount(scratch / "parquet-in") as mount:
        for number in range(2 * len(CODECS)):
            check = partial(_check_generated, mount, scratch, seed, number)
            tap.test(f"pyarrow's Parquet loads, with options {number}", check)
        for check in (
            _exact_text,
            _duckdb_types,
            _row_groups,
            _declared_table,
            _appends,
            _refusals,
        ):
            tap.test(check.__doc__, partial(check, mount, scratch))
        for path in sorted(shared.glob("parquet/*.parquet")):
            tap.test(f"{path.name} loads", partial(_check_public, mount, path))


def expect(actual, expected, what):
    if actual != expected:
        raise WrongAnswer(f"{what}: got {actual!r:.300}, expected {expected!r:.300}")


def plain(value, kind=None):
    """One form for a value from Arrow and the same one from colfs's JSON."""
    if value is None or isinstance(value, bool):
        return value
    if kind is not None and pa.types.is_map(kind):
        return {str(plain(key)): plain(item, kind.item_type) for key, item in value}
    if isinstance(value, list):
        return [plain(item, getattr(kind, "value_type", None)) for item in value]
    if isinstance(value, dict):
        return {key: plain(item, kind and kind.field(key).type) for key, item in value.items()}
    if isinstance(value, float):
        if not math.isfinite(value):
            return json.dumps(value)
        return Decimal(repr(value))
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    if isinstance(value, datetime.datetime | datetime.time):
        text = str(value.replace(tzinfo=None))
        return (text.rstrip("0") if value.microsecond else text) + ("+00" if value.tzinfo else "")
    if isinstance(value, datetime.date | uuid.UUID):
        return str(value)
    return value


def parse_json(text):
    return json.loads(text, parse_float=Decimal)


def _load(mount, path):
    mount.execute("DROP TABLE IF EXISTS t")
    shutil.copyfile(path, mount.path / "tables/t.parquet")


def _loaded_columns(mount):
    rows = parse_json((mount.path / "tables/t.json").read_bytes())
    return list(zip(*(row.values() for row in rows), strict=True))


def _check_values(mount, table):
    loaded = _loaded_columns(mount) or [()] * table.num_columns
    schema = (mount.path / "tables/t/schema.yaml").read_text()
    for field, column, actual in zip(table.schema, table.columns, loaded, strict=True):
        if pa.types.is_nested(field.type):
            actual = [None if text is None else parse_json(text) for text in actual]
        elif pa.types.is_floating(field.type) and field.type != pa.float64():
            floats = [None if value is None else float(value) for value in actual]
            actual = [plain(value) for value in pa.array(floats, pa.float32()).to_pylist()]
            column = column.cast(pa.float32())
        elif f'"{field.name}" is not marked as text' in schema.replace('\\"', '"'):
            column = column.cast(pa.string())
        expect(len(actual), len(column), f"rows of {field.name}")
        for row, value in enumerate(column.to_pylist()):
            expect(actual[row], plain(value, field.type), f"{field.name}, row {row}")


def random_value(rng, kind, null_odds):
    def inner(other):
        return random_value(rng, other, null_odds)

    types = pa.types
    if rng.random() < null_odds:
        return None
    if types.is_map(kind):
        keys = {random_value(rng, kind.key_type, 0) for _ in range(rng.randrange(3))}
        return [(key, inner(kind.item_type)) for key in sorted(keys)]
    if types.is_list(kind):
        return [inner(kind.value_type) for _ in range(rng.randrange(4))]
    if types.is_struct(kind):
        return {field.name: inner(field.type) for field in kind}
    if types.is_boolean(kind):
        return rng.random() < 0.3
    if types.is_integer(kind):
        low = -(1 << kind.bit_width - 1) if types.is_signed_integer(kind) else 0
        high = low + (1 << kind.bit_width) - 1
        return rng.choice([low, high, rng.randint(low, high), rng.randrange(100)])
    if types.is_floating(kind):
        return rng.choice([math.nan, -math.inf, 0.5, rng.uniform(-1e4, 1e4)])
    if types.is_decimal(kind):
        limit = 10 ** rng.randint(1, min(kind.precision, 38)) - 1
        return Decimal(f"{rng.randint(-limit, limit)}e-{kind.scale}")
    if types.is_string(kind):
        return "".join(rng.choices('ab"\\\n é日😀', k=rng.choice([0, 1, 2, 9, 70])))
    if types.is_date(kind):
        return rng.randint(-719162, 2932896)
    if types.is_time(kind) or types.is_timestamp(kind):
        seconds = rng.randrange(86400) if types.is_time(kind) else rng.randint(-(2**32), 2**32)
        micros = seconds * 10**6 + rng.randrange(10**6)
        return {"ms": micros // 1000, "us": micros, "ns": micros * 1000}[kind.unit]
    return rng.randbytes(kind.byte_width if types.is_fixed_size_binary(kind) else rng.randrange(9))


def random_encodings(rng, table, options):
    """Any encoding that each flat column's physical type allows."""
    allowed = {
        "BOOLEAN": ["RLE"],
        "INT32": ["DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
        "INT64": ["DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
        "FLOAT": ["BYTE_STREAM_SPLIT"],
        "DOUBLE": ["BYTE_STREAM_SPLIT"],
        "BYTE_ARRAY": ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"],
        "FIXED_LEN_BYTE_ARRAY": ["DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"],
    }
    empty = io.BytesIO()
    pq.write_table(table[:0], empty, **options)
    return {
        leaf.path: rng.choice(["PLAIN", *allowed.get(leaf.physical_type, []) * 2])
        for leaf in pq.ParquetFile(empty).schema
    }


def _check_generated(mount, scratch, seed, number):
    rng = random.Random(f"{seed} {number}")
    row_count = ROW_COUNT if number % 4 == 0 else ROW_COUNT // 10
    fields, columns = [], []
    for index, kind in enumerate(KINDS):
        null_odds = rng.choice([0, 0, 0.01, 0.3, 0.3, 1])
        pool = [random_value(rng, kind, null_odds) for _ in range(rng.choice([1, 9, 300]))]
        fields.append(pa.field(f"c{index}", kind, nullable=null_odds > 0 or index % 2 == 0))
        columns.append(pa.array(rng.choices(pool, k=row_count), kind))
    table = pa.table(columns, schema=pa.schema(fields))
    options = {
        "compression": CODECS[number % len(CODECS)],
        "data_page_version": "1.0" if number < len(CODECS) else "2.0",
        "data_page_size": rng.choice([1, 500, 1 << 20]),
        "write_batch_size": rng.choice([7, 1024]),
        "dictionary_pagesize_limit": rng.choice([100, 1 << 20]),
        "row_group_size": rng.choice([100, ROW_COUNT]),
        "write_page_checksum": rng.random() < 0.5,
        "store_decimal_as_integer": rng.random() < 0.5,
        "use_compliant_nested_type": rng.random() < 0.5,
        "use_dictionary": number % 3 == 1,
    }
    if not options["use_dictionary"]:
        options["column_encoding"] = random_encodings(rng, table, options)
    pq.write_table(table, scratch / "in.parquet", **options)
    _load(mount, scratch / "in.parquet")

    # Python has no nanoseconds, and these are whole microseconds.
    kinds = {pa.timestamp("ns"): pa.timestamp("us"), pa.time64("ns"): pa.time64("us")}
    schema = pa.schema([field.with_type(kinds.get(field.type, field.type)) for field in fields])
    _check_values(mount, table.cast(schema))


def _check_table(mount, scratch, table, expected, **options):
    pq.write_table(table, scratch / "in.parquet", **options)
    _load(mount, scratch / "in.parquet")
    expect((mount.path / "tables/t.csv").read_text().splitlines(), expected, "the table")


def _exact_text(mount, scratch):
    """what no type holds is kept exactly, as text with a note"""
    nanos = pa.array([-1, 1_500_000_000], pa.timestamp("ns"))
    table = pa.table(
        {
            "ns": nanos,
            "clock": pa.array([1, 3_600 * 10**9], pa.time64("ns")),
            "far": pa.array([2932897, -719163], pa.date32()),
            "long": pa.array([Decimal(f"-{'9' * 60}.01"), Decimal("0.05")], pa.decimal256(70, 2)),
        }
    )
    expected = [
        "ns,clock,far,long",
        f"1969-12-31 23:59:59.999999999,00:00:00.000000001,10000-01-01,-{'9' * 60}.01",
        "1970-01-01 00:00:01.5,01:00:00,0000-12-31,0.05",
    ]
    _check_table(mount, scratch, table, expected)
    schema = (mount.path / "tables/t/schema.yaml").read_text()
    expect(schema.count("is text, as it has"), 4, "notes")

    expected = [line.partition(",")[0] for line in expected]
    _check_table(mount, scratch, table.select([0]), expected, use_deprecated_int96_timestamps=True)


def _duckdb_types(mount, scratch):
    """DuckDB's UUID, INTERVAL, ENUM and JSON load"""
    name = "00112233-4455-6677-8899-aabbccddeeff"
    row = f"""SELECT '{name}'::uuid AS u, interval '14 months 3 days 1.5 seconds' AS i,
                     'b'::enum('a', 'b') AS e, '[1]'::json AS j"""
    for version in ("V1", "V2"):
        path = scratch / "in.parquet"
        connect_oracle().execute(f"COPY ({row}) TO {quote(path)} (PARQUET_VERSION {version})")
        _load(mount, path)
        expected = [(name,), ("1 year 2 mons 3 days 00:00:01.5",), ("b",), ("[1]",)]
        expect(_loaded_columns(mount), expected, version)


def _row_groups(mount, scratch):
    """one huge row group and many small ones keep their order, and names are made distinct"""
    numbers = pa.array(range(300_000))
    table = pa.table([numbers, numbers.cast(pa.string()), numbers], names=["n", "n", ""])
    expected = ["n,n_2,c3", *(f"{n},{n},{n}" for n in range(len(numbers)))]
    for size in (len(numbers), 777):
        _check_table(mount, scratch, table, expected, row_group_size=size)


def _write(mount, data, mode="wb"):
    with (mount.path / "tables/t.parquet").open(mode) as file:
        file.write(data)


def _refused(mount, data, cause, mode="wb"):
    before = (mount.path / "tables/t.csv").read_bytes()
    try:
        _write(mount, data, mode)
    except OSError:
        (mount.path / "tables/t").stat()
        reason = (mount.path / "log").read_text().splitlines()[-1]
        expect(cause if cause in reason else reason, cause, "the refusal")
    else:
        raise WrongAnswer(f"loaded, though {cause}")
    expect((mount.path / "tables/t.csv").read_bytes(), before, "the table")


def _bytes_of(columns, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, **options)
    return file.getvalue()


def _declared_table(mount, _):
    """a declared table keeps its types, and takes only what fits them"""
    mount.execute("DROP TABLE t; CREATE TABLE t (a smallint not null, b numeric(5,1), c date)")
    (mount.path / "tables/t.parquet").write_bytes(_bytes_of({"B": [1.5, None], "a": ["7", "8"]}))
    expect((mount.path / "tables/t.csv").read_text(), "a,b,c\n7,1.5,\n8,,\n", "the table")
    _refused(mount, _bytes_of({"a": [1, 40000]}), 'row 2, column "a"')
    _refused(mount, _bytes_of({"a": [1], "b": [0.25]}), 'row 1, column "b"')
    _refused(mount, _bytes_of({"a": [1, None]}), "row 2 has no value")
    _refused(mount, _bytes_of({"a": [1], "z": [1]}), '"z" matches no column')


def _appends(mount, _):
    """an append widens the columns of an inferred table as far as its values need"""
    day, moment = datetime.date(2024, 3, 9), datetime.datetime(2024, 3, 9, 8, 30)
    small = pa.array([1], pa.int32())
    cases = [
        (small, [2], "integer", "1", "2"),
        (small, [1 << 40], "bigint", "1", "1099511627776"),
        ([1], [2.0], "bigint", "1", "2"),
        ([1], [2.75], "numeric(21,2)", "1.00", "2.75"),
        ([1], [1e20], "numeric(21,0)", "1", "100000000000000000000"),
        ([Decimal("1.5")], [Decimal("10.2500")], "numeric(4,2)", "1.50", "10.25"),
        ([0.5], [7], "double precision", "0.5", "7"),
        (
            pa.array([0.5], pa.float32()),
            [0.123456789012],
            "double precision",
            "0.5",
            "0.123456789012",
        ),
        ([day], [moment], "timestamp", "2024-03-09 00:00:00", "2024-03-09 08:30:00"),
        (pa.array([None], pa.string()), [True], "boolean", "", "true"),
        (["a"], [7], "text", "a", "7"),
        ([1], ["7"], "bigint", "1", "7"),
        ([0.5], pa.array([0.1], pa.float32()), "double precision", "0.5", "0.1"),
    ]
    mount.execute("DROP TABLE t")
    for old, new, kind, *values in cases:
        _write(mount, _bytes_of({"c": old}))
        _write(mount, _bytes_of({"c": new}), "ab")
        expect((mount.path / "tables/t.csv").read_text().splitlines(), ["c", *values], kind)
        schema = (mount.path / "tables/t/schema.yaml").read_text()
        expect(kind if kind in schema else schema, kind, "the type")
    for old, new, cause in [
        ([1], [0.5, math.nan], 'row 2, column "c"'),
        ([1], ["x"], 'row 1, column "c"'),
        ([1], ["007"], '"007" would become "7"'),
        ([0.5], ["9007199254740993"], "would become"),
        ([True], [1], '"1" would become "true"'),
        ([day], [20200102], "would become"),
        ([moment], [moment.replace(tzinfo=datetime.UTC)], 'row 1, column "c"'),
        ([0.5], [2**53 + 1], "would lose digits"),
        ([Decimal(10**37)], [0.5], 'widening column "c"'),
    ]:
        _write(mount, _bytes_of({"c": old}))
        _refused(mount, _bytes_of({"c": new}), cause, "ab")


def _refusals(mount, _):
    """a damaged, encrypted or absurd file is refused with its offset and cause"""
    mount.execute("DROP TABLE t; CREATE TABLE t (a text)")
    options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    good = _bytes_of({"a": ["hello"]}, **options)
    summed = _bytes_of({"a": ["hello"]}, write_page_checksum=True, **options)
    _refused(mount, b"a,b\n1,2\n", "offset 0: this is not Parquet")
    _refused(mount, b"PARE" + good[4:], "offset 0: encrypted")
    _refused(mount, good[:-1], f"offset {len(good) - 1}: the file ends without")
    _refused(mount, summed.replace(b"hello", b"jello"), 'offset 4, column "a": a page\'s checksum')
    _refused(mount, good.replace(b"hello", b"hell\xff"), "not valid UTF-8")
    _refused(mount, good.replace(b"\5\0\0\0hello", b"\6\0\0\0hello"), "values are damaged")
    _refused(mount, good[:-8] + b"\3\0\0\0PAR1", "the footer is damaged")

    repeats = pa.DictionaryArray.from_arrays(pa.repeat(0, 100_000), ["x" * (4 << 20)])
    bomb = _bytes_of({"a": repeats}, compression="zstd", dictionary_pagesize_limit=1 << 30)
    _refused(mount, bomb, "expands to over")


def _check_public(mount, path):
    _load(mount, path)
    listed = path.with_name(f"{path.stem}_expect.csv")
    if path.stem == "int96_from_spark":
        moments = ["2024-01-01 20:34:56.123456", "2024-01-01 01:00:00", "9999-12-31 03:00:00"]
        moments += ["2024-12-30 23:00:00", None, "290000-12-30 23:00:00"]
        expect(_loaded_columns(mount), [tuple(moments)], "the moments")
    elif path.stem == "nested_structs.rust":
        # Its timestamps are beyond Python's years, so only their presence is checked.
        for column, (text,) in zip(pq.read_table(path), _loaded_columns(mount), strict=True):
            for name, value in parse_json(text).items():
                if not pa.types.is_timestamp(column[0][name].type):
                    expect(value, plain(column[0][name].as_py()), name)
    elif listed.exists():
        with listed.open() as expected, (mount.path / "tables/t.csv").open() as actual:
            expect([*csv.reader(actual)][1:], [*csv.reader(expected)][1:], "the rows")
    else:
        table = pq.ParquetFile(path).read(use_threads=False)
        micros = [
            field.with_type(pa.timestamp("us")) if field.type == pa.timestamp("ns") else field
            for field in table.schema
        ]
        _check_values(mount, table.cast(pa.schema(micros)))
