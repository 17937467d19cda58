"""Unbuffered file operations, so that each error belongs to the call that met it."""

import os
import threading
import time

from tests.harness.mount import PATIENCE_SECONDS


def write(path, *pieces, flags=os.O_TRUNC):
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | flags, 0o644)
    try:
        for piece in pieces:
            expect(os.write(descriptor, piece.encode()), len(piece))
    finally:
        os.close(descriptor)


def append(path, *pieces):
    write(path, *pieces, flags=os.O_APPEND)


def cut(text, rng):
    """In up to three pieces, at any byte."""
    first, second = sorted(rng.randrange(len(text) + 1) for _ in range(2))
    return [piece for piece in (text[:first], text[first:second], text[second:]) if piece]


def numbers_in(path):
    """The rows of a CSV file of whole numbers."""
    return [tuple(map(int, line.split(","))) for line in path.read_text().splitlines()[1:]]


def csv(rows, header=""):
    return header + "".join(",".join(map(str, row)) + "\n" for row in rows)


def expect(actual, expected, what=""):
    if actual != expected:
        raise AssertionError(f"{what}: expected {expected!r:.500}, got {actual!r:.500}")


def start_threads(target, items):
    threads = [threading.Thread(target=target, args=[item], daemon=True) for item in items]
    for thread in threads:
        thread.start()
    return threads


def join_threads(threads):
    deadline = time.monotonic() + PATIENCE_SECONDS
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    expect(sum(thread.is_alive() for thread in threads), 0, "clients that hang")
