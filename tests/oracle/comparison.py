"""Everything else here rests on check_answer() telling a wrong answer from a right one."""

from functools import partial

from tests.harness.answers import WrongAnswer, check_answer, connect_oracle, fetch

EXPECTED = "FROM (VALUES (1, '', 0.5::double), (2, NULL, 'NaN'), (3, 'x', NULL))"
RIGHT = b'n,s,f\n1,"",0.5\n2,,NaN\n3,x,\n'
WRONG = {
    "a missing row": (b"3,x,\n", b""),
    "a repeated row": (b"3,x,\n", b"2,,NaN\n"),
    "an extra column": (b"\n", b",0\n"),
    "a fraction for an integer": (b"2,", b"2.25,"),
    "NULL for the empty string": (b'""', b""),
    "NULL for NaN": (b"NaN", b""),
    "a float that is slightly off": (b"0.5", b"0.5000001"),
    "a last line with no end": (b"x,\n", b"x,"),
}


def run(tap):
    expected = fetch(connect_oracle(), EXPECTED)
    header, *rows = RIGHT.splitlines(keepends=True)
    reversed_rows = b"".join([header, *reversed(rows)])

    accepts = partial(check_answer, reversed_rows, expected, ordered=False)
    tap.test("the comparison accepts any order where none is promised", accepts)
    tap.test(
        "the comparison rejects a wrong order", partial(_rejects, reversed_rows, expected, True)
    )
    for fault, change in WRONG.items():
        rejects = partial(_rejects, RIGHT.replace(*change), expected, False)
        tap.test(f"the comparison rejects {fault}", rejects)


def _rejects(answer, expected, ordered):
    try:
        check_answer(answer, expected, ordered=ordered)
    except WrongAnswer:
        return
    raise AssertionError(f"{answer!r} was accepted")
