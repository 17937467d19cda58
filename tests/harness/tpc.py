"""The TPC-H and TPC-DS schemas and queries, read from the public test data, and their generator."""

import re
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


def write_csv(suite, table, scale, path):
    generator = Path(sys.executable).with_name("tpcgen-cli")
    with path.open("wb") as out:
        command = [generator, suite, "csv", "-s", str(scale), "-T", table, "--stdout"]
        subprocess.run(command, stdout=out, check=True)
