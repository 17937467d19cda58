"""Checks colfs against DuckDB through a real mount, and reports in TAP."""

import argparse
import sys
import tempfile
from pathlib import Path

from tests.harness.answers import WrongAnswer
from tests.harness.mount import SHARED_DATA, ColfsError
from tests.harness.tap import Tap
from tests.oracle import (
    comparison,
    files,
    formats_out,
    parquet_in,
    random_queries,
    text_in,
    tpc_queries,
    two_engines,
)


def main():
    parser = argparse.ArgumentParser(prog="tests/oracle/run BUILD", description=__doc__)
    parts = ["tpc", "random", "joins", "indexes", "files", "formats"]
    parser.add_argument("--only", choices=parts, help="run one part")
    parser.add_argument("--list", action="store_true", help="name the parts that can run")
    parser.add_argument("--seed", type=int, default=1, help="of the random tables and queries")
    parser.add_argument(
        "--count", type=int, default=12, help="random queries of each shape on the big table"
    )
    parser.add_argument("--shared", type=Path, default=SHARED_DATA, help="the public test data")
    parser.add_argument("--engine", help="only compare with colfs on this empty database")
    options = parser.parse_args()
    if options.engine:
        options.only = "engine"

    if options.list:
        print(*(part for part in parts if part != "tpc" or (options.shared / "tpc").exists()))
        return 0

    tap = Tap(ColfsError, WrongAnswer)
    if options.only in (None, "files"):
        comparison.run(tap)
    with tempfile.TemporaryDirectory(prefix="colfs-oracle-") as scratch:
        if options.only in (None, "files"):
            files.run(tap, Path(scratch), options.shared)
        if options.only in (None, "formats"):
            parquet_in.run(tap, Path(scratch), options.shared, options.seed)
            formats_out.run(tap, Path(scratch))
            text_in.run(tap, Path(scratch), options.shared)
        if options.only in (None, "random"):
            random_queries.run(tap, Path(scratch), options.seed, options.count)
        if options.only in (None, "joins"):
            random_queries.run_joins(tap, Path(scratch), options.seed, options.count)
        if options.only in (None, "indexes"):
            random_queries.run_indexes(tap, Path(scratch), options.seed, options.count)
        if options.only in (None, "tpc"):
            tpc_queries.run(tap, Path(scratch), options.shared)
        if options.engine:
            two_engines.run(tap, Path(scratch), options.shared, options.engine)
    print(f"1..{tap.count}")
    return 1 if tap.failed else 0


sys.exit(main())
