"""Tests `colfs --listen` with real clients, and reports in TAP."""

import os
import sys
from functools import partial

from tests.harness.tap import Tap
from tests.listener import clients, protocol
from tests.listener.server import own_server


def main():
    for name in [name for name in os.environ if name.startswith("PG")]:
        del os.environ[name]
    tap = Tap()
    with own_server() as server:
        for name, test in (vars(clients) | vars(protocol)).items():
            if name.startswith("test_"):
                tap.test(name.removeprefix("test_").replace("_", " "), partial(test, server))
    print(f"1..{tap.count}")
    return 1 if tap.failed else 0


sys.exit(main())
