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
AUTO_SLACK = 1.1
NOISE_SECONDS = 0.001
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

    @property
    def suite(self):
        return self.name.partition("/")[0]

    def figures(self, what, names):
        return [getattr(self.contenders.get(name), what, None) for name in names]

    def ratio(self, what="best_seconds"):
        """The faster peer's time over colfs's."""
        own, *peers = self.figures(what, SYSTEMS)
        return _divide(min(filter(None, peers), default=None), own)


class Report:
    def __init__(self, scale, threads):
        self.scale = scale
        self.threads = threads
        self.rows = []
        self.sizes = {}
        self.memory = []

    def errors(self, of_clickhouse=False):
        return [
            f"{row.name}, {contender.name}: {contender.error}"
            for row in self.rows
            for contender in row.contenders.values()
            if contender.error and (contender.name == "ClickHouse") == of_clickhouse
        ] + [f"{run.name}: {run.error}" for run in self.memory if run.error and not of_clickhouse]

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
            "Wrong answers": "\n".join(f"- {error}" for error in self.errors()),
            "Left to DuckDB": "\n".join(f"- {e[:200]}" for e in self.errors(of_clickhouse=True)),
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
            f"ClickHouse {ClickHouse.version()}. Scale {self.scale:g}, {self.threads} threads. "
            "Times are in milliseconds; a ratio is the faster peer's time over colfs's."
        )

    def _peers(self):
        lines = [
            [
                row.name + " (held out)" * row.is_held_out,
                *map(_milliseconds, row.figures("best_seconds", SYSTEMS)),
                _times(row.ratio()),
                _verdict(row.ratio(), row.target),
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
                best = min(on, off)
                close = auto <= max(best * AUTO_SLACK, best + NOISE_SECONDS)
                gain = [_times(off / auto), _verdict(off / auto, row.target_over_off)]
                choice = f"{auto / best - 1:+.0%}" + ("" if close else " **missed**")
                lines.append([row.name, *map(_milliseconds, times), *gain, choice])
        header = ["Work", "auto", "on", "off", "off / auto", "Target", "auto over the better"]
        return _table(header, lines)

    def _filter_changes(self):
        rows = [row for row in self.rows if row.name.startswith("tpcds/")]
        times = [row.figures("best_seconds", ["colfs", "on", "off"]) for row in rows]
        if not times or not all(map(all, times)):
            return ""
        auto, on, off = zip(*times, strict=True)
        lines = []
        changes = zip(FILTER_CHANGES.items(), _changes(auto, off), _changes(on, off), strict=True)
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
        return _table(["Work", *SYSTEMS, "Ratio", *(f"{name} peak MB" for name in SYSTEMS)], lines)

    def _size(self):
        if not self.sizes:
            return ""
        verdict = f"at most Parquet {_met(self.sizes['colfs'] <= self.sizes['Parquet with zstd'])}"
        header = [*(f"{name} MB" for name in self.sizes), "Target"]
        return _table(header, [[*map(_megabytes, self.sizes.values()), verdict]])


def _changes(times, bases):
    """In the total, the median and the worst. A loss within the noise is none."""
    pairs = list(zip(times, bases, strict=True))
    losses = [time / base - 1 for time, base in pairs if time > base + NOISE_SECONDS]
    middle = median(time / base - 1 for time, base in pairs)
    return sum(times) / sum(bases) - 1, middle, max(losses, default=0)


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


def _megabytes(size):
    return "-" if size is None else f"{size / MEGABYTE:.0f}"


def _times(ratio):
    return "-" if ratio is None else f"{ratio:.2f}x"


def _met(met):
    return "met" if met else "**missed**"


def _verdict(ratio, target):
    return f"{target:g}x {_met(ratio and ratio >= target)}" if target else ""
