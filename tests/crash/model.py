"""Random file operations, after each of which the mount must agree with lists in memory."""

import errno
import os
import shutil
from contextlib import contextmanager

from tests.crash.files import append, csv, cut, expect, numbers_in, write
from tests.harness.mount import Mount

NAMES = ("alpha", "beta", "c d", "e%2Ff")
HEADER = "k,v\n"


@contextmanager
def refused(code):
    try:
        yield
    except OSError as error:
        expect(errno.errorcode[error.errno], errno.errorcode[code])
    else:
        raise AssertionError(f"expected {errno.errorcode[code]}")


def sql_name(name):
    return '"' + name.replace("%2F", "/") + '"'


class Model:
    """An operation is a method do_*, or for a table that exists on_*, and takes a table's name."""

    def __init__(self, mount, rng):
        self.mount, self.rng = mount, rng
        self.path = mount.path / "tables"
        self.tables = {}  # a list of rows is replaced by any change but an append
        self.trash = {}
        self.thrown = []  # (name, rows) that the last operation sent to the trash
        self.scratch = {}
        self.readers = []  # (file, the list that it shows, its length then)

    def rows(self):
        count = self.rng.choice((1, 2, 5, 1500))
        return [(self.rng.randrange(4), self.rng.randrange(10**6)) for _ in range(count)]

    def file(self, name):
        return self.path / f"{name}.csv"

    def put(self, name, rows):
        if name in self.tables:
            self.thrown.append((name, self.tables.pop(name)))
        if rows is not None:
            self.tables[name] = rows

    def do_replace(self, name):
        rows = self.rows()
        write(self.file(name), *cut(csv(rows, HEADER), self.rng))
        self.put(name, rows)

    def do_append(self, name):
        rows = self.rows()
        header = HEADER if name not in self.tables or self.rng.random() < 0.5 else ""
        append(self.file(name), *cut(csv(rows, header), self.rng))
        self.tables.setdefault(name, []).extend(rows)

    def do_write_nothing(self, name):
        write(self.file(name))

    def do_write_bad_rows(self, name):
        with refused(errno.EINVAL):
            write(self.file(name), csv([*self.rows(), (1, 2), (1, 2, 3)], HEADER))

    def do_write_scratch(self, name):
        rows = self.scratch[f"{name}.csv.tmp"] = self.rows()
        write(self.path / f"{name}.csv.tmp", *cut(csv(rows, HEADER), self.rng))

    def do_rename_scratch(self, name):
        if self.scratch:
            scratch = self.rng.choice(sorted(self.scratch))
            os.rename(self.path / scratch, self.file(name))
            self.put(name, self.scratch.pop(scratch))

    def do_restore(self, name):
        if self.trash:
            entry = self.rng.choice(sorted(self.trash))
            os.rename(self.mount.path / "trash" / entry, self.path / name)
            self.put(name, list(self.trash.pop(entry)))

    def do_purge(self, _):
        for entry in self.rng.sample(sorted(self.trash), len(self.trash) // 2):
            shutil.rmtree(self.mount.path / "trash" / entry)
            del self.trash[entry]

    def do_restart(self, _):
        if self.rng.random() < 0.2:
            self.check_readers()
            self.rng.choice((self.mount.kill, self.mount.stop))()
            self.mount.start()
            self.scratch.clear()

    def on_rename(self, name):
        to = self.rng.choice([other for other in NAMES if other != name])
        ending = self.rng.choice(("", ".csv"))
        os.rename(self.path / (name + ending), self.path / (to + ending))
        self.check_readers()
        self.put(to, self.tables.pop(name))

    def on_remove(self, name):
        self.rng.choice((shutil.rmtree, os.rmdir))(self.path / name)
        self.put(name, None)

    def on_unlink_and_create(self, name):
        os.unlink(self.file(name))
        expect(self.file(name).exists(), False, name)
        self.do_replace(name)

    def on_append_bad_row(self, name):
        with refused(errno.EINVAL):
            append(self.file(name), "1,2,3\n")

    def on_delete(self, name):
        key = self.rng.randrange(4)
        kept = [row for row in self.tables[name] if row[0] != key]
        self.mount.execute(f"delete from {sql_name(name)} where k = {key}")
        if kept != self.tables[name]:
            self.tables[name] = kept

    def on_query(self, name):
        rows = self.tables[name]
        answer = self.mount.query(f"select count(*), coalesce(sum(v), 0) from {sql_name(name)}")
        expect(answer.split()[1].decode(), f"{len(rows)},{sum(v for _, v in rows)}", name)
        sliced = numbers_in(self.path / name / "k=2/data.csv")
        expect(sliced, [row for row in rows if row[0] == 2], f"a slice of {name}")

    def on_open(self, name):
        if len(self.readers) > 3:
            self.check_readers()
        self.readers.append((self.file(name).open(), self.tables[name], len(self.tables[name])))

    def check_readers(self):
        """A file has the rows that it was opened on, and perhaps some that were appended since."""
        while self.readers:
            file, rows, least = self.readers.pop()
            with file:
                text = file.read()
            expect(text, csv(rows[: max(least, text.count("\n") - 1)], HEADER), "an open file")

    def check(self):
        expect(sorted(os.listdir(self.path)), sorted([*self.tables, *self.scratch]), "tables/")
        for name, rows in self.tables.items():
            text = csv(rows, HEADER)
            expect(self.file(name).stat().st_size, len(text), f"the size of {name}")
            expect(self.file(name).read_text(), text, name)

        listed = set(os.listdir(self.mount.path / "trash"))
        expect(set(self.trash) - listed, set(), "missing from trash/")
        added = sorted(listed - set(self.trash))
        expect([entry.partition("@")[0] for entry in added], [name for name, _ in self.thrown])
        for entry, (_, rows) in zip(added, self.thrown, strict=True):
            expect(numbers_in(self.mount.path / "trash" / entry / "data.csv"), rows, entry)
            self.trash[entry] = rows
        self.thrown.clear()


def run(path, operation_count, rng):
    operations = [name for name in dir(Model) if name.startswith(("do_", "on_"))]
    history = []
    with Mount(path, "--set", "memory_limit=256MB") as mount:
        model = Model(mount, rng)
        try:
            while len(history) < operation_count:
                operation, name = rng.choice(operations), rng.choice(NAMES)
                if operation.startswith("do_") or name in model.tables:
                    history.append(f"{operation}({name})")
                    getattr(model, operation)(name)
                    model.check()
        except Exception as error:
            raise AssertionError(f"after {len(history)}: {' '.join(history[-8:])}") from error
        finally:
            model.check_readers()
    return f"{operation_count} operations"
