"""The public CSV and JSON files against their own expected contents, or Python's readers."""

import csv
import io
import json
import subprocess
from datetime import datetime
from decimal import Decimal, InvalidOperation
from functools import partial

from tests.harness.answers import WrongAnswer
from tests.harness.mount import Mount

# Not valid CSV with double quotes, or empty.
REFUSED = ("row_less", "row_more", "row_field", "file_no_payload", "file_multitable")
# These may be refused, since their quotes or separators are not those of CSV.
DOUBTFUL = ("row_extra_quote", "file_escape", "file_quotation", "file_field_delimiter_0x20")
# The lost separator is made up for by one between quotes that no longer enclose a field.
COINCIDENCE = "row_less_sep_row72_col6.csv"


def run(tap, scratch, shared):
    if not shared.exists():
        return
    with Mount(scratch / "text") as mount:
        load = partial(_load, mount.path)
        for path in sorted(shared.glob("csv/pollock/csv/*.csv")):
            tap.test(f"pollock {path.name}", partial(_check_pollock, load, path))
        for path in sorted([*shared.glob("csv/csv-spectrum/*.csv"), *shared.glob("real/*/*.*")]):
            tap.test(f"{path.name} keeps every value", partial(_check_plain, load, path))


def _rows(text, delimiter=","):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


def _load(root, path):
    """The table's rows, or None if the file is refused."""
    target = root / "tables" / ("t" + "".join(path.suffixes))
    if subprocess.run(["cp", path, target], stderr=subprocess.DEVNULL, check=False).returncode:
        return None
    return _rows((root / "tables/t.csv").read_bytes().decode())


def _is_same(actual, written):
    written = written.strip(" ")
    if actual.strip(" ") == written or (not actual and written.upper() in ("NA", "N/A")):
        return True
    try:
        return Decimal(actual) == Decimal(written) or float(actual) == float(written)
    except InvalidOperation:
        pass
    for theirs, ours in [
        ("%d/%m/%Y", "%Y-%m-%d"),
        ("%m/%d/%y", "%Y-%m-%d"),
        ("%H:%M", "%H:%M:%S"),
        ("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S+00"),
    ]:
        try:
            if datetime.strptime(written, theirs).strftime(ours) == actual:
                return True
        except ValueError:
            continue
    return False


def _compare(actual, expected):
    if actual is None or len(actual) != len(expected):
        raise WrongAnswer(f"{actual and len(actual)} rows, but {len(expected)} are expected")
    for row, written in zip(actual, expected, strict=True):
        if any(written[len(row) :]) or not all(map(_is_same, row, written)):
            raise WrongAnswer(f"{row}, but the file has {written}")


def _check_pollock(load, path):
    actual = load(path)
    if path.name.startswith(REFUSED):
        if actual is not None and path.stat().st_size and path.name != COINCIDENCE:
            raise WrongAnswer("an invalid file was loaded")
        return
    if actual is None and path.name.startswith(DOUBTFUL):
        return
    if "multirow" in path.name:  # the second header row is kept as data
        _compare(actual[-80:], _rows(path.read_text())[-80:])
        return
    clean = _rows((path.parent.parent / "clean" / path.name).read_text())
    _compare(actual and actual[1:], clean if "no_header" in path.name else clean[1:])


def _check_plain(load, path):
    data = path.read_bytes()
    if path.suffix == ".zst":
        data = subprocess.run(["zstd", "-dc"], input=data, capture_output=True, check=True).stdout
    text = data.decode("utf-8-sig")
    if ".jsonl" in path.suffixes:
        expected = [list(json.loads(line).values()) for line in text.split("\n") if line]
    else:
        expected = _rows(text, "\t" if path.suffix == ".tsv" else ",")[1:]
    actual = load(path)
    _compare(actual and actual[1:], [row for row in expected if any(row)])
