"""The `formats/growth` rows: time and peak memory on some of lineitem, and on ten times that."""

from dataclasses import dataclass, field
from functools import partial

from tests.bench import formats
from tests.bench.measure import TIMED_ROUNDS, first_line
from tests.bench.report import MEGABYTE
from tests.harness.answers import WrongAnswer
from tests.harness.mount import ColfsError

FACTOR = 10
RATIO_TARGET = 1.25 * FACTOR
# The smaller number of rows, for the formats that are written and perhaps loaded back.
ROWS = {100_000: [*formats.OPTIONS, "md", "txt"], 10_000: ["xlsx"]}
HEADER_LINES = 2  # of md and txt


@dataclass
class Growth:
    name: str
    row_count: int
    seconds: list = field(default_factory=list)
    peak_bytes: list = field(default_factory=list)
    error: str | None = None

    def cells(self):
        if self.error:
            return [self.name, *["-"] * 6, "**failed**"]
        cells = [self.name, str(self.row_count)]
        for (first, second), unit in ((self.seconds, 0.001), (self.peak_bytes, MEGABYTE)):
            verdict = "" if second <= RATIO_TARGET * first else " **missed**"
            cells += [f"{first / unit:.0f}", f"{second / unit:.0f}"]
            cells.append(f"{second / first:.1f}x{verdict}")
        return cells


def run(benchmark, lineitem_csv, progress):
    for unscaled, extensions in ROWS.items():
        count = max(int(unscaled * benchmark.options.scale), 1)
        rows = {
            (extension, direction): Growth(name, count)
            for extension in extensions
            for direction in (["out", "in"] if extension in formats.OPTIONS else ["out"])
            if benchmark.wanted(name := f"formats/growth-{extension}-{direction}")
        }
        for limit in (count, FACTOR * count) if rows else ():
            source = f"{formats.lineitem_rows(lineitem_csv())} LIMIT {limit}"
            with formats.open_table(benchmark, source) as table:
                _measure_all(table, rows)
        for row in rows.values():
            benchmark.report.growth.append(row)
            progress(row.error or " ".join(row.cells()))


def _measure_all(table, rows):
    for (extension, direction), row in rows.items():
        path = table.directory / f"rows.{extension}"
        try:
            if direction == "out":
                _measure(row, table.colfs, partial(table.export, path))
                _check_export(table, path)
            else:
                table.export(path)
                _measure(row, table.colfs, partial(table.load, path))
                table.check_loaded()
        except (ColfsError, WrongAnswer) as error:
            row.error = first_line(error)
        path.unlink(missing_ok=True)


def _measure(row, colfs, work):
    """The peak is that of the first run in a new process."""
    colfs.stop()
    colfs.start()
    first = work()[0]
    row.peak_bytes.append(colfs.peak_bytes())
    row.seconds.append(min(first, *(work()[0] for _ in range(TIMED_ROUNDS - 1))))


def _check_export(table, path):
    """The values in md, txt and xlsx are left to the tests."""
    if path.suffix[1:] in formats.OPTIONS:
        table.check_file(path)
    elif path.suffix != ".xlsx":
        count = path.read_bytes().count(b"\n") - HEADER_LINES
        if count != table.summary["rows"]:
            raise WrongAnswer(f"{count} rows, not {table.summary['rows']}")
