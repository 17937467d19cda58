"""A colfs daemon and its mount, used as any program would: through files."""

import os
import subprocess
import time
from pathlib import Path

SHARED_DATA = Path(os.getenv("COLFS_SHARED", Path(__file__).resolve().parents[3] / "shared/data"))
PATIENCE_SECONDS = 60


class ColfsError(Exception):
    """colfs refused something, or its daemon did not start or end cleanly."""


class Mount:
    """Runs the program in $COLFS in the foreground, so that its id and exit status are known."""

    def __init__(self, path, *options):
        self.path = Path(path)
        self.options = options
        self.program = os.environ["COLFS"]
        self.daemon = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        without_user_settings = os.environ | {"XDG_CONFIG_HOME": str(self.path.parent)}
        self.daemon = subprocess.Popen(
            [self.program, "-f", *self.options, self.path], env=without_user_settings
        )
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self._answers():
            if self.daemon.poll() is not None or time.monotonic() > deadline:
                self.kill()
                self._give_up(f"colfs did not mount {self.path}")
            time.sleep(0.001)

    def _answers(self):
        try:
            os.listdir(self.path / "tables")
        except OSError:
            return False
        return True

    def stop(self):
        """Unmounts. A daemon that crashed, or in which a sanitizer found a fault, is an error."""
        try:
            subprocess.run([self.program, "unmount", self.path], timeout=PATIENCE_SECONDS)
            self.daemon.wait(PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            self.kill()
        if self.daemon.returncode != 0:
            self._give_up(f"the daemon ended with status {self.daemon.returncode}")

    def _give_up(self, reason):
        subprocess.run(["fusermount3", "-uzq", self.path])
        raise ColfsError(reason)

    def kill(self):
        """Ends the daemon with SIGKILL and leaves its dead mount behind."""
        self.daemon.kill()
        self.daemon.wait()

    def execute(self, statement):
        try:
            (self.path / "ctl").write_text(statement + ";\n")
        except OSError as error:
            raise ColfsError(self._last_log_line()) from error

    def copy_in(self, source, table):
        """Loads a CSV file with cp, and returns once the table can be seen."""
        if subprocess.run(["cp", source, self.path / "tables" / f"{table}.csv"]).returncode:
            raise ColfsError(self._last_log_line())
        (self.path / "tables" / table).stat()

    def save(self, name, sql, settings=None):
        lines = [f"SET {key} = {value};\n" for key, value in (settings or {}).items()]
        descriptor = os.open(
            f"{self.path}/queries/{name}.sql", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644
        )
        try:
            os.write(descriptor, "".join([*lines, sql, "\n"]).encode())
        finally:
            os.close(descriptor)

    def query(self, sql, settings=None, name="q"):
        """Writes a query file and returns the bytes of its CSV."""
        self.save(name, sql, settings)
        try:
            with open(f"{self.path}/results/{name}.csv", "rb", buffering=0) as result:
                return result.read()
        except OSError as error:
            reason = (self.path / "results" / name / "error").read_text().strip()
            raise ColfsError(reason or str(error)) from error

    def _last_log_line(self):
        return (self.path / "log").read_text().strip().rpartition("\n")[2]
