"""The measurements as Markdown."""

import os
import platform
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

from tests.bench.systems import ClickHouse, DuckDB

PEERS = ["DuckDB", "ClickHouse"]
SYSTEMS = ["colfs", *PEERS]
NOISE_SECONDS = 0.001
# What `auto` is held against, and by how much it may be slower than the best of those.
RIVALS = {"peers": (PEERS, 0), "off": (["off"], 0.05), "forced": (["on", "off"], 0.1)}
MEGABYTE = 1e6
MEAN_TARGETS = {"tpch": 2, "tpcds": 2, "logs": 2}
# The change in TPC-DS's time that the early join filter brings: the target, and Greenplum's own.
FILTER_CHANGES = {
    "Total": (-0.30, -0.148),
    "Median query": (-0.35, -0.269),
    "Worst query": (0.05, 0.121),
}


@dataclass(frozen=True)
class Row:
    name: str
    contenders: dict
    target: float
    target_over_off: float | None = None
    target_peak_bytes: float | None = None
    feature: str | None = None
    is_held_out: bool = False
    again: dict | None = None  # the contenders of a second race, if colfs lost the first

    @property
    def suite(self):
        return self.name.partition("/")[0]

    def figures(self, what, names):
        return [getattr(self.contenders.get(name), what, None) for name in names]

    def ratio(self, what="best_seconds"):
        """The faster peer's time over colfs's."""
        own, *peers = self.figures(what, SYSTEMS)
        return _divide(min(filter(None, peers), default=None), own)

    def loss(self, rivals, name="colfs"):
        """How much slower it is than the best of `rivals`, in the race where that is least."""
        return min(_loss(race, name, rivals) for race in (self.contenders, self.again) if race)

    def loses_to(self, rivals):
        names, slack = RIVALS[rivals]
        return self.loss(names) > slack

    def loses(self):
        return any(map(self.loses_to, RIVALS))


def _loss(contenders, name, rivals):
    own, *others = (getattr(contenders.get(n), "best_seconds", None) for n in [name, *rivals])
    best = min(filter(None, others), default=None)
    return own / best - 1 if own and best and own > best + NOISE_SECONDS else 0


class Report:
    def __init__(self, scale, setup):
        self.scale = scale
        self.setup = setup
        self.rows = []
        self.sizes = {}
        self.memory = []
        self.growth = []

    def is_empty(self):
        return not (self.rows or self.sizes or self.memory or self.growth)

    def errors(self, of_clickhouse=False):
        return [
            f"{row.name}, {contender.name}: {contender.error}"
            for row in self.rows
            for contender in (row.again or row.contenders).values()
            if contender.error and (contender.name == "ClickHouse") == of_clickhouse
        ] + [
            f"{run.name}: {run.error}"
            for run in self.memory + self.growth
            if run.error and not of_clickhouse
        ]

    def markdown(self):
        sections = {
            "Against the peers": self._peers(),
            "The implied index": self._feature("implied_index"),
            "The early join filter": self._feature("early_join_filter"),
            "The early join filter on TPC-DS, against off": self._filter_changes(),
            "In a new process with a cold cache": self._cold(),
            "Size of lineitem on disk": self._size(),
            "Past memory_limit": _table(
                ["Work", "Seconds", "Spilled MB", "Limit MB", "Peak MB", "Of the limit"],
                [run.cells() for run in self.memory],
            ),
            "At ten times the rows": _table(
                ["Work", "Rows", "Time", "Then", "Ratio", "Peak MB", "Then", "Ratio"],
                [run.cells() for run in self.growth],
            ),
            "Wrong answers": "\n".join(f"- {error}" for error in self.errors()),
            "Left to DuckDB": "\n".join(f"- {e}" for e in self.errors(of_clickhouse=True)),
        }
        parts = [f"## {title}\n\n{body}" for title, body in sections.items() if body]
        return "\n\n".join([self._setting(), *parts])

    def _setting(self):
        cpu = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0]
        cpu = cpu.partition(":")[2].strip() or platform.machine()
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        return (
            f"{cpu}, {len(os.sched_getaffinity(0))} cores, "
            f"{memory / 2**30:.0f} GiB, Linux {platform.release()}. DuckDB {DuckDB.version()}, "
            f"ClickHouse {ClickHouse.version()}. Scale {self.scale:g}, {self.setup}. "
            "Times are in milliseconds; a ratio is the faster peer's time over colfs's. "
            "A time with ~ is a warm-up that left no doubt which peer is faster."
        )

    def _peers(self):
        lines = [
            [
                row.name + " (held out)" * row.is_held_out,
                *(_best(row.contenders.get(name)) for name in SYSTEMS),
                _times(row.ratio()),
                _row_verdict(row),
            ]
            for row in self.rows
        ]
        groups = defaultdict(list)
        for row in self.rows:
            groups[row.suite, row.is_held_out].append(row.ratio())
        for (suite, is_held_out), ratios in groups.items():
            if len(ratios) > 1 and all(ratios):
                mean = geometric_mean(ratios)
                verdict = _verdict(mean, MEAN_TARGETS.get(suite))
                name = suite + " (held out)" * is_held_out
                lines.append([f"{name}, geometric mean", "", "", "", _times(mean), verdict])
        return _table(["Work", *SYSTEMS, "Ratio", "Target"], lines)

    def _feature(self, feature):
        lines = []
        for row in self.rows:
            times = auto, on, off = row.figures("best_seconds", ["colfs", "on", "off"])
            if row.feature == feature and all(times):
                gain = [_times(off / auto), _verdict(off / auto, row.target_over_off)]
                choice = f"{auto / min(on, off) - 1:+.0%}" + " **missed**" * row.loses_to("forced")
                lines.append([row.name, *map(_milliseconds, times), *gain, choice])
        header = ["Work", "auto", "on", "off", "off / auto", "Target", "auto over the better"]
        return _table(header, lines)

    def _filter_changes(self):
        rows = [row for row in self.rows if row.name.startswith("tpcds/")]
        times = [row.figures("best_seconds", ["colfs", "on", "off"]) for row in rows]
        if not times or not all(map(all, times)):
            return ""
        lines = []
        auto, on = _changes(rows, "colfs"), _changes(rows, "on")
        changes = zip(FILTER_CHANGES.items(), auto, on, strict=True)
        for (name, (target, published)), with_auto, with_on in changes:
            verdict = f"{target:+.0%} {_met(with_auto <= target)}"
            lines.append(
                [name, f"{with_auto:+.1%}", f"{with_on:+.1%}", verdict, f"{published:+.1%}"]
            )
        return _table(["Time", "auto", "on", "Target", "Greenplum, at scale 1000"], lines)

    def _cold(self):
        lines = []
        for row in self.rows:
            peaks = row.figures("peak_bytes", SYSTEMS)
            if peaks[0]:
                cells = list(map(_megabytes, peaks))
                if limit := row.target_peak_bytes:
                    cells[0] += f" (under {_megabytes(limit)} {_met(peaks[0] < limit)})"
                times = map(_milliseconds, row.figures("cold_seconds", SYSTEMS))
                lines.append([row.name, *times, _times(row.ratio("cold_seconds")), *cells])
        ratios = [ratio for row in self.rows if (ratio := row.ratio("cold_seconds"))]
        if len(ratios) > 1:
            lines.append(["geometric mean", *[""] * 3, _times(geometric_mean(ratios)), *[""] * 3])
        return _table(["Work", *SYSTEMS, "Ratio", *(f"{name} peak MB" for name in SYSTEMS)], lines)

    def _size(self):
        if not self.sizes:
            return ""
        verdict = f"at most Parquet {_met(self.sizes['colfs'] <= self.sizes['Parquet with zstd'])}"
        header = [*(f"{name} MB" for name in self.sizes), "Target"]
        return _table(header, [[*map(_megabytes, self.sizes.values()), verdict]])


def _changes(rows, name):
    """Against `off`: in the total, the median and the worst."""
    pairs = [row.figures("best_seconds", [name, "off"]) for row in rows]
    total, total_off = map(sum, zip(*pairs, strict=True))
    middle = median(time / off - 1 for time, off in pairs)
    return total / total_off - 1, middle, max(row.loss(["off"], name) for row in rows)


def _table(header, lines):
    if not lines:
        return ""
    widths = [max(3, *map(len, column)) for column in zip(header, *lines, strict=True)]
    rule = ["-" * width for width in widths]
    return "\n".join(
        f"| {' | '.join(map(str.ljust, line, widths))} |" for line in [header, rule, *lines]
    )


def _divide(a, b):
    return a / b if a and b else None


def _milliseconds(seconds):
    if seconds is None:
        return "-"
    return f"{seconds * 1000:.{2 if seconds < 0.01 else 1 if seconds < 0.1 else 0}f}"


def _best(contender):
    if not contender or contender.error:
        return "-"
    return "~" * (not contender.warm_seconds) + _milliseconds(contender.best_seconds)


def _megabytes(size):
    return "-" if size is None else f"{size / MEGABYTE:.0f}"


def _times(ratio):
    return "-" if ratio is None else f"{ratio:.2f}x"


def _met(met):
    return "met" if met else "**missed**"


def _row_verdict(row):
    if row.target == 1 and row.ratio():
        return f"1x {_met(not row.loses_to('peers'))}"
    return _verdict(row.ratio(), row.target)


def _verdict(ratio, target):
    return f"{target:g}x {_met(ratio and ratio >= target)}" if target else ""
