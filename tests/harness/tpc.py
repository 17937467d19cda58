"""The TPC-H and TPC-DS schemas and queries, read from the public test data, and their generator."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

SUITES = ["tpch", "tpcds"]


def tables(tpc, suite):
    """For each table, its columns' declarations by name."""
    schema = (tpc / suite / "schema.sql").read_text()
    return {
        table: dict(column.strip().split(maxsplit=1) for column in re.split(r",(?!\d)", body))
        for table, body in re.findall(r"(?s)create table (\w+)\s*\((.*?)\);", schema)
    }


def queries(tpc, suite):
    """By name: q1, q2, and so on."""
    paths = sorted((tpc / suite).glob("q*.sql"))
    return {f"q{int(path.stem[1:])}": path.read_text() for path in paths}


def write_csv(suite, table, columns, scale, path):
    """With the schema's names as its header; the generator spells some otherwise."""
    generator = Path(sys.executable).with_name("tpcgen-cli")
    command = [generator, suite, "csv", "-s", str(scale), "-T", table, "--stdout"]
    with path.open("wb") as out, subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        out.write(f"{','.join(columns)}\n".encode())
        shutil.copyfileobj(process.stdout, out)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)


def slack(sql):
    """DuckDB rounds 23.0 / 40 to 0.57, as a binary fraction; PostgreSQL and colfs give 0.58."""
    return 0.01 if "round(" in sql.lower() else 0
