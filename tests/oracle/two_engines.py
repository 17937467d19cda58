"""TPC-H gives the same answers on the embedded engine and through --engine."""

from functools import partial

import pyarrow.parquet

from tests.harness import tpc
from tests.harness.answers import check_answer, declaration
from tests.harness.mount import Mount

SCALE = 0.01


def run(tap, scratch, shared, address):
    folder = shared / "tpc"
    with Mount(scratch / "here") as here, Mount(scratch / "there", "--engine", address) as there:
        tap.test("a query with no table", partial(_check, here, there, "select 1 / 8.0 as x"))
        if not folder.exists():
            tap.note(f"{folder} is not there, so TPC-H is left out")
            return

        for table, columns in tpc.tables(folder, "tpch").items():
            path = scratch / "table.csv"
            tpc.write_csv("tpch", table, columns, SCALE, path)
            for mount in (here, there):
                # The server would pad a char(n).
                mount.execute(declaration(table, columns).replace(" char(", " varchar("))
                mount.copy_in(path, table)
        there.execute("create index on lineitem (l_partkey)")
        for name, sql in tpc.queries(folder, "tpch").items():
            tap.test(f"tpch {name}", partial(_check, here, there, sql))


def _check(here, there, sql):
    here.save("q", sql)
    expected = pyarrow.parquet.read_table(here.path / "results/q.parquet")
    check_answer(there.query(sql), expected, ordered=True)
