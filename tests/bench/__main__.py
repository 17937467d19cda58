"""Runs colfs through a mount beside DuckDB and ClickHouse, checks every answer, and prints the
ratios as Markdown. Exits with 1 if an answer was wrong; a missed target is only marked."""

import argparse
import os
import sys
from pathlib import Path

from tests.bench.suites import SUITES, Benchmark
from tests.harness.mount import SHARED_DATA


def parse_options():
    parser = argparse.ArgumentParser(prog="tests/bench/run BUILD", description=__doc__)
    add = parser.add_argument
    add(
        "rows",
        nargs="*",
        default=SUITES,
        metavar="SUITE[/ROW]",
        help=f"what to run, with shell wildcards; the suites are {', '.join(SUITES)}",
    )
    add("--scale", type=float, default=1, help="of every table (default: 1)")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="for every system")
    add("--memory", type=int, metavar="MIB", help="a limit for every system")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting of colfs")
    add(
        "--data",
        type=Path,
        default=Path(os.environ["COLFS"]).with_name("bench-data"),
        help="where data and databases are kept between runs (default: BUILD/bench-data)",
    )
    add("--tpc", type=Path, default=SHARED_DATA / "tpc", help="the folder with tpch/ and tpcds/")
    add("--reuse", action="store_true", help="keep colfs's tables from the last run")
    add("--no-cold", action="store_true", help="leave out cold runs and peak memory")
    add("--no-forced", action="store_true", help="leave out the runs with a feature on and off")
    add("--no-clickhouse", action="store_true", help="take DuckDB as the only peer")
    add("--prepare", action="store_true", help="only make the data and the peers' databases")
    return parser.parse_intermixed_args()


def main():
    options = parse_options()
    benchmark = Benchmark(options)
    if options.prepare:
        benchmark.prepare()
        return 0

    report = benchmark.report
    try:
        benchmark.run()
    finally:
        if not report.is_empty():
            print(report.markdown())
    if report.is_empty():
        sys.exit(f"no row matches {' '.join(options.rows)}")
    return 1 if report.errors() else 0


sys.exit(main())
