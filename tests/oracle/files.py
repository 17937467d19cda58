"""The main job on whole files: cp them in, query them, and read everything back with the tools
that people use, before and after a crash."""

import io
import subprocess
import tarfile
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tests.harness.answers import WrongAnswer, check_answer, connect_oracle, fetch, quote
from tests.harness.mount import Mount


@dataclass(frozen=True)
class Sample:
    table: str
    path: Path
    # What DuckDB must be told; it infers the other columns rightly.
    types: dict = field(default_factory=dict)
    # Each has one right row order.
    queries: tuple = ()


def run(tap, scratch, shared):
    oracle = connect_oracle()
    samples = [_generated_sample(oracle, scratch)]
    if shared.exists():
        samples += [*_real_samples(shared / "real"), _tpch_sample(shared / "tpc")]
    else:
        tap.note(f"{shared} is not there, so only a generated file is used")

    with Mount(scratch / "files") as mount:
        for sample in samples:
            tap.test(f"{sample.table} loads by cp", partial(_load, oracle, mount, sample, scratch))
        _check_samples(tap, oracle, mount, samples, "")
        mount.kill()
        mount.start()
        _check_samples(tap, oracle, mount, samples, " after kill -9")


def _generated_sample(oracle, scratch):
    path = scratch / "generated.csv"
    rows = """SELECT n AS id, lpad((n * 7 % 1000)::text, 5, '0') AS zip,
                     if(n % 11 = 0, NULL, n * 37 % 5000 * 0.01) AS amount,
                     date '2024-01-01' + (n // 500)::int AS sold, n % 3 = 0 AS paid,
                     ['plain', 'a, b', 'say "x"', 'two' || chr(10) || 'lines'][1 + n % 4] AS note
              FROM range(150000) t(n)"""
    oracle.execute(f"COPY ({rows}) TO {quote(path)}")
    queries = (
        "select note, count(*), sum(amount) from sales where paid group by 1 order by 1",
        "select * from sales where zip < '00100' and amount > 10",
    )
    return Sample("sales", path, {"amount": "numeric(9,2)"}, queries)


def _real_samples(real):
    flights = real / "nycflights13"
    queries = {
        "airlines": ["select name from airlines where name like '%Air%' order by name desc"],
        "airports": [
            "select tz, count(*) from airports where alt > 100 group by 1 order by 2 desc, 1"
        ],
        "planes": [
            "select manufacturer, count(speed), min(year), avg(seats) from planes "
            "group by 1 having count(*) > 5 order by 1"
        ],
        "weather": [
            "select origin, month, avg(temp), max(wind_gust), min(time_hour) from weather "
            "group by 1, 2 order by 1, 2"
        ],
        "flights": [
            "select carrier, count(distinct dest), avg(arr_delay) from flights "
            "where dep_delay > 0 group by 1 order by 1",
            "select * from flights where dep_time is null or distance between 1000 and 1100",
        ],
        "zipcodes": [
            "select state, count(*), min(zip_code), max(latitude) from zipcodes "
            "group by 1 order by 1"
        ],
    }
    paths = {
        "airlines": flights / "airlines.csv",
        "airports": flights / "airports.csv",
        "planes": flights / "planes.csv",
        "weather": flights / "weather.csv.zst",
        "flights": flights / "flights-2013-01.csv.zst",
        "zipcodes": real / "zipcodes/zipcodes.csv.zst",
    }
    return [Sample(table, path, queries=tuple(queries[table])) for table, path in paths.items()]


def _tpch_sample(tpc):
    money = ["l_quantity", "l_extendedprice", "l_discount", "l_tax"]
    queries = tuple((tpc / "tpch" / name).read_text() for name in ("q01.sql", "q06.sql"))
    path = tpc / "tpch-sf0.01/lineitem.csv.zst"
    return Sample("lineitem", path, dict.fromkeys(money, "numeric(15,2)"), queries)


def _load(oracle, mount, sample, scratch):
    path = scratch / f"{sample.table}.csv"
    path.write_bytes(_output("zstdcat", "--force", sample.path))
    mount.copy_in(path, sample.table)
    for number, sql in enumerate(sample.queries):
        mount.save(f"{sample.table}{number}", sql)
        _output("sync", mount.path / "queries" / f"{sample.table}{number}.sql")
    _load_into_oracle(oracle, sample, path)


def _load_into_oracle(oracle, sample, path):
    """As colfs does: NA is NULL only outside text columns, and spaces around a field go unless
    it is quoted, which in these files is when it has a comma."""
    reader = f"read_csv({quote(path)}, sample_size = -1, header = true"
    inferred = oracle.execute(f"DESCRIBE FROM {reader}, nullstr = ['', 'NA'])").fetchall()
    types = {name: type_name for name, type_name, *_ in inferred} | sample.types
    columns = ", ".join(
        f"""if(',' IN "{name}", "{name}", trim("{name}")) AS "{name}\""""
        if type_name == "VARCHAR"
        else f'CAST(nullif("{name}", \'NA\') AS {type_name}) AS "{name}"'
        for name, type_name in types.items()
    )
    oracle.execute(
        f"CREATE TABLE {sample.table} AS SELECT {columns} FROM {reader}, all_varchar = true)"
    )


def _check_samples(tap, oracle, mount, samples, when):
    for sample in samples:
        sources = {f"tables/{sample.table}": f"FROM {sample.table}"}
        sources |= {f"results/{sample.table}{n}": sql for n, sql in enumerate(sample.queries)}
        for name, sql in sources.items():
            check = partial(_check_readers, oracle, mount.path / name, sql)
            tap.test(f"{name} is right by cat, tail, tar and DuckDB{when}", check)


def _check_readers(oracle, directory, sql):
    expected = fetch(oracle, sql)
    exact = "avg(" not in sql
    path = directory / "data.csv"

    # tail goes first, so that it seeks in a file that nothing has read yet.
    last_lines = _output("tail", "-n", "3", path)
    data = _output("cat", f"{directory}.csv")
    check_answer(data, expected, ordered=True, exact=exact)

    _check_same("stat", path.stat().st_size, len(data))
    _check_same("tail -n", last_lines, b"".join(data.splitlines(keepends=True)[-3:]))
    middle = len(data) // 2
    _check_same("tail -c", _output("tail", "-c", f"+{middle + 1}", path), data[middle:])
    check_answer(_output("cat", directory / "stream.csv"), expected, ordered=True, exact=exact)
    with tarfile.open(fileobj=io.BytesIO(_output("tar", "-cC", directory, "."))) as archive:
        _check_same("tar", archive.extractfile("./data.csv").read(), data)

    types = [str(type_name) for type_name in oracle.sql(sql).types]
    read = fetch(oracle, f"FROM read_csv({quote(path)}, header = true, types = {types})")
    check_answer(read, expected, ordered=True, exact=exact)


def _check_same(reader, got, wanted):
    if got != wanted:
        raise WrongAnswer(f"{reader} disagrees with cat")


def _output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
