"""64 clients of every kind at once: no error, no wrong answer, no hang, and no growth in memory.

The data stays bounded, so after the first half of the run memory has no reason to rise.
"""

import os
import random
import re
import threading
import time
from pathlib import Path

from tests.crash.files import append, csv, expect, join_threads, numbers_in, start_threads, write
from tests.harness.mount import Mount

CLIENT_COUNT = 64
FIXED_ROWS = 20000
MEAN_PAUSE_SECONDS = 0.2
MEGABYTE = 1 << 20
# Before this, the allocator's arenas, or a sanitizer's quarantine, are still filling.
SETTLED_SECONDS = 120


class Client:
    """Each of its kinds is a method do_*, which does one round and checks what it sees."""

    def __init__(self, mount, number, rng):
        self.mount, self.number = mount, number
        self.tables = mount.path / "tables"
        self.rng = random.Random(rng.random())
        self.rounds = 0

    def ask(self, sql):
        self.mount.save(f"q{self.number}", sql)
        return numbers_in(self.mount.path / f"results/q{self.number}.csv")

    def balanced_rows(self):
        return [(self.number, n) for i in range(1, self.rng.randrange(2, 500)) for n in (i, -i)]

    def do_append(self):
        mine = (self.number, self.rounds)
        append(self.tables / "log.csv", csv([mine]))
        expect(numbers_in(self.tables / f"log/who={self.number}/data.csv")[-1], mine)
        if self.rounds % 20 == 0:
            write(self.mount.path / "ctl", f"delete from log where who = {self.number};")

    def do_replace_shared(self):
        write(self.tables / "shared.csv", csv(self.balanced_rows(), "who,n\n"))

    def do_read_shared(self):
        rows = numbers_in(self.tables / self.rng.choice(("shared.csv", "shared/stream.csv")))
        expect((len({who for who, _ in rows}), sum(n for _, n in rows)), (1, 0))
        expect(self.ask("select count(distinct who), sum(n) from shared"), [(1, 0)])

    def do_query(self):
        limit = self.rng.randrange(1, FIXED_ROWS)
        sql = f"select count(*), sum(b.n) from fixed a join fixed b using (n) where a.n <= {limit}"
        expect(self.ask(sql), [(limit, limit * (limit + 1) // 2)])

    def do_transact(self):
        table = f"account{self.number}"
        write(
            self.mount.path / "ctl",
            f"create table if not exists {table} (n integer); begin; delete from {table};",
            f"insert into {table} values ({self.rounds}); commit;",
        )
        expect(numbers_in(self.tables / f"{table}.csv"), [(self.rounds,)])

    def do_move(self):
        rows, stem = self.balanced_rows(), f"{self.tables}/own{self.number}"
        write(f"{stem}.csv.part", csv(rows, "who,n\n"))
        os.rename(f"{stem}.csv.part", f"{stem}.csv")
        os.rename(stem, f"{stem}moved")
        expect(numbers_in(Path(f"{stem}moved.csv")), rows)
        os.rmdir(f"{stem}moved")

    def do_look(self):
        expect("fixed" in os.listdir(self.tables), True)
        os.listdir(self.mount.path / "trash")
        expect((self.tables / "log/stats.yaml").read_text()[:5], "rows:")
        expect((self.tables / "shared.parquet").read_bytes()[-4:], b"PAR1")
        expect("running:" in (self.mount.path / "status.yaml").read_text(), True)

    def do_give_up(self):
        self.mount.save(f"q{self.number}", "select n from generate_series(1, 1000000000) n")
        with (self.mount.path / f"results/q{self.number}/stream.csv").open() as stream:
            expect(stream.readline(), "n\n")


def measure(mount):
    """The bytes that colfs counts apart from its cache, and those that are resident."""
    status = (mount.path / "status.yaml").read_text()
    counted = {key: int(size) for key, size in re.findall(r"(\w+)_bytes: (\d+)", status)}
    process = Path(f"/proc/{mount.daemon.pid}/status").read_text()
    resident = 1024 * int(process.partition("VmRSS:")[2].split()[0])
    return counted["used"] - counted["cache"] + counted["tree"], resident


def run(path, seconds, rng):
    kinds = [getattr(Client, name) for name in dir(Client) if name.startswith("do_")]
    stopping, failures, samples = threading.Event(), [], []

    def work(client):
        try:
            while not stopping.wait(client.rng.random() * 2 * MEAN_PAUSE_SECONDS):
                client.rounds += 1
                kinds[client.number % len(kinds)](client)
        except Exception as error:
            failures.append(error)
            stopping.set()

    with Mount(path, "--set", "memory_limit=1GB", "--set", "trash_retention=2s") as mount:
        mount.execute(
            f"""create table log (who integer, n integer);
                create table fixed as select n from generate_series(1, {FIXED_ROWS}) n"""
        )
        clients = [Client(mount, number, rng) for number in range(CLIENT_COUNT)]
        clients[0].do_replace_shared()
        threads = start_threads(work, clients)
        end = time.monotonic() + seconds
        while (len(samples) < 4 or time.monotonic() < end) and not stopping.wait(seconds / 100):
            samples.append(measure(mount))
        stopping.set()
        join_threads(threads)
        if failures:
            raise AssertionError((path / "log").read_text()[-2000:]) from failures[0]
        expect((path / "log").read_text(), "", "the log")
        expect("running: []" in (path / "status.yaml").read_text(), True, "no work is left")

    # The least of each quarter is what stays when the least is running.
    quarter = len(samples) // 4
    early, late = (
        list(map(min, zip(*part, strict=True)))
        for part in (samples[quarter : 2 * quarter], samples[-quarter:])
    )
    report = (
        f"{sum(client.rounds for client in clients)} rounds; counted {early[0] >> 20} then "
        f"{late[0] >> 20} MB, resident {early[1] >> 20} then {late[1] >> 20} MB"
    )
    for kind in range(2 if seconds >= SETTLED_SECONDS else 1):
        expect(late[kind] <= 1.25 * early[kind] + 32 * MEGABYTE, True, report)
    return report
