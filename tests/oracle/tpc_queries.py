"""Every TPC-H and TPC-DS query, unchanged, on small tables."""

from functools import partial

import duckdb

from tests.harness import tpc
from tests.harness.answers import (
    WrongAnswer,
    check_answer,
    connect_oracle,
    declaration,
    fetch,
    quote,
)
from tests.harness.mount import ColfsError, Mount

SCALE = 0.01


def run(tap, scratch, shared):
    folder = shared / "tpc"
    if not folder.exists():
        tap.note(f"{folder} is not there, so the TPC queries are left out")
        return

    for suite in tpc.SUITES:
        oracle = connect_oracle()
        with Mount(scratch / suite) as mount:
            for table, columns in tpc.tables(folder, suite).items():
                path = scratch / "table.csv"
                tpc.write_csv(suite, table, columns, SCALE, path)
                for system in (oracle, mount):
                    system.execute(declaration(table, columns))
                oracle.execute(f"COPY {table} FROM {quote(path)} (HEADER)")
                mount.copy_in(path, table)
            for name, sql in tpc.queries(folder, suite).items():
                tap.test(f"{suite} {name}", partial(_check, oracle, mount, sql))


def _check(oracle, mount, sql):
    """Some queries leave ties in their order, so any order passes."""
    try:
        expected = fetch(oracle, sql)
    except duckdb.InvalidInputException as error:
        if "Division by zero" not in str(error):
            raise
        _check_division_by_zero(mount, sql)
        return
    for choice in ("auto", "on", "off"):
        answer = mount.query(sql, {"early_join_filter": choice})
        check_answer(answer, expected, ordered=False, slack=tpc.slack(sql))


def _check_division_by_zero(mount, sql):
    """On tables this small, a total that a query divides by may be 0."""
    try:
        mount.query(sql)
    except ColfsError as error:
        if "division by zero" not in str(error):
            raise
    else:
        raise WrongAnswer("it did not fail on a division by zero")
