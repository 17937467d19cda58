"""kill -9 under concurrent writers: each acknowledged write is there, and no part of another.

Each writer numbers its writes. After recovery the database must be exactly as the last one that was
acknowledged left it, or as the next one would have.
"""

import errno
import os
import random
import time

from tests.crash.files import (
    append,
    csv,
    cut,
    expect,
    join_threads,
    numbers_in,
    start_threads,
    write,
)
from tests.harness.mount import Mount

# The kernel gives EIO for a request that the daemon was copying when it died.
DEAD_MOUNT = (errno.ENOTCONN, errno.ECONNABORTED, errno.EIO)


class Writer:
    """Subclasses have write(number), and recovered(), which checks and gives the last number."""

    def __init__(self, mount, name, rng):
        self.mount = mount
        self.tables = mount.path / "tables"
        self.name = name
        self.rng = random.Random(rng.random())
        self.acknowledged = 0
        self.failure = self.failed_at = None

    def write_until_killed(self):
        try:
            while True:
                self.write(self.acknowledged + 1)
                self.acknowledged += 1
        except Exception as error:
            self.failure = error
            self.failed_at = time.monotonic()

    def check(self, killed_at):
        if self.failed_at < killed_at or getattr(self.failure, "errno", None) not in DEAD_MOUNT:
            raise self.failure
        found = self.recovered()
        if found != self.acknowledged + 1:
            expect(found, self.acknowledged, f"the last write of {self.name}")
        self.acknowledged = found


class Appender(Writer):
    """Several share one table. Rows that have been checked are deleted now and then."""

    first = 0

    def rows(self, number):
        return [(int(self.name), number, number * 7919 + i) for i in range(1 + number % 3)]

    def write(self, number):
        append(self.tables / "log.csv", *cut(csv(self.rows(number)), self.rng))

    def recovered(self):
        rows = numbers_in(self.tables / f"log/writer={self.name}/data.csv")
        last = rows[-1][1]
        sent = [row for number in range(self.first, last + 1) for row in self.rows(number)]
        expect(rows, sent, f"the rows of appender {self.name}")
        if last - self.first > 200:
            self.mount.execute(f"delete from log where writer = {self.name} and number < {last}")
            self.first = last
        return last


class Replacer(Writer):
    def rows(self, number):
        return [(number, i) for i in range(1 + number * 997 % 3000)]

    def write(self, number):
        write(self.tables / f"{self.name}.csv", *cut(csv(self.rows(number), "n,i\n"), self.rng))

    def recovered(self):
        rows = numbers_in(self.tables / f"{self.name}.csv")
        expect(rows, self.rows(rows[0][0]), self.name)
        return rows[0][0]


class ScratchReplacer(Replacer):
    def write(self, number):
        scratch = self.tables / f"{self.name}.csv.part"
        write(scratch, csv(self.rows(number), "n,i\n"))
        scratch.rename(self.tables / f"{self.name}.csv")


class Transactor(Writer):
    def write(self, number):
        write(
            self.mount.path / "ctl",
            f"begin; update credit set n = {number};",
            f"delete from debit; insert into debit values ({-number});",
            "commit;",
        )

    def recovered(self):
        [(number,)] = numbers_in(self.tables / "credit.csv")
        expect(numbers_in(self.tables / "debit.csv"), [(-number,)], "debit")
        return number


class Mover(Writer):
    def write(self, number):
        if number == 0:
            write(self.tables / "moved0.csv", "n\n1\n")
        else:
            os.rename(self.tables / f"moved{number - 1}", self.tables / f"moved{number}")

    def recovered(self):
        [name] = [name for name in os.listdir(self.tables) if name.startswith("moved")]
        expect(numbers_in(self.tables / name / "data.csv"), [(1,)], name)
        return int(name.removeprefix("moved"))


def run(path, kill_count, rng):
    with Mount(path, "--set", "memory_limit=256MB", "--set", "trash_retention=1s") as mount:
        mount.execute(
            """create table log (writer integer, number integer, payload bigint);
               create table credit as select 0 as n; create table debit as select 0 as n"""
        )
        writers = [Appender(mount, str(i), rng) for i in range(3)]
        for kind in (Replacer, ScratchReplacer, Transactor, Mover):
            writers.append(kind(mount, kind.__name__, rng))
        for writer in writers:
            writer.write(0)

        for _ in range(kill_count):
            threads = start_threads(Writer.write_until_killed, writers)
            time.sleep(rng.random() ** 2 * 0.15)
            killed_at = time.monotonic()
            mount.kill()
            join_threads(threads)
            mount.start()
            for writer in writers:
                writer.check(killed_at)
    return f"{kill_count} kills, {sum(writer.acknowledged for writer in writers)} writes kept"
