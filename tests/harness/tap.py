"""Runs checks and reports them in TAP."""

import traceback


class Tap:
    def __init__(self, *foreseen):
        """Errors of the `foreseen` types are shown without a traceback."""
        self.foreseen = foreseen
        self.count = 0
        self.failed = 0

    def test(self, name, check):
        self.count += 1
        try:
            check()
        except Exception as error:
            self.failed += 1
            print(f"not ok {self.count} - {name}")
            foreseen = isinstance(error, self.foreseen)
            self.note(str(error) if foreseen else traceback.format_exc())
        else:
            print(f"ok {self.count} - {name}", flush=True)

    def note(self, text):
        for line in text.splitlines():
            print(f"# {line}", flush=True)
