"""Kills, random file operations and many clients, on a real mount. Prints TAP."""

import argparse
import random
import sys
import tempfile
import traceback
from pathlib import Path

from tests.crash import clients, kills, model

PARTS = {
    "kills": (kills.run, 25, "times to kill the daemon"),
    "model": (model.run, 1500, "random file operations"),
    "clients": (clients.run, 6, "seconds for 64 clients to run"),
}


def main():
    parser = argparse.ArgumentParser(prog="tests/crash/run BUILD", description=__doc__)
    for name, (_, short, meaning) in PARTS.items():
        parser.add_argument(f"--{name}", type=int, metavar="N", help=f"{meaning} ({short})")
    parser.add_argument("--seed", type=int, default=1)
    parser.epilog = "If any length is given, only those parts run."
    options = vars(parser.parse_args())
    lengths = {name: options[name] for name in PARTS if options[name]}
    lengths = lengths or {name: short for name, (_, short, _) in PARTS.items()}

    print(f"1..{len(lengths)}", flush=True)
    failed = False
    for number, (name, length) in enumerate(lengths.items(), 1):
        with tempfile.TemporaryDirectory(prefix="colfs-crash-") as directory:
            try:
                summary = PARTS[name][0](
                    Path(directory) / "db", length, random.Random(options["seed"])
                )
                print(f"ok {number} - {name}: {summary}", flush=True)
            except Exception:
                traceback.print_exc()
                print(f"not ok {number} - {name}, with seed {options['seed']}", flush=True)
                failed = True
    return failed


sys.exit(main())
