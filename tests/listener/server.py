"""A mount with a listener on a free loopback port, and the ways to reach it."""

import contextlib
import os
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.harness.mount import PATIENCE_SECONDS, Mount

# SASLprep changes the no-break space and the ligature.
PASSWORD = "open\u00a0sesame \ufb01"


def expect(found, expected):
    assert found == expected, f"{found!r} is not {expected!r}"


@contextlib.contextmanager
def failing(state):
    try:
        yield
    except psycopg.Error as error:
        expect((error.sqlstate, str(error)), (state, str(error)))
    else:
        raise AssertionError(f"no error {state}")


class Server(Mount):
    def __init__(self, folder, *options):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.password_file = Path(folder) / "password"
        self.password_file.write_text(PASSWORD + "\n", encoding="utf-8")
        self.password_file.chmod(0o600)
        super().__init__(
            Path(folder) / "db",
            *("--listen", f"127.0.0.1:{self.port}", "--password-file", self.password_file),
            *("--set", "memory_limit=256MB", *options),
        )

    def connect(self, **options):
        defaults = {"user": "colfs", "password": PASSWORD, "autocommit": True}
        return psycopg.connect(host="127.0.0.1", port=self.port, **defaults | options)

    def run(self, *command):
        return subprocess.run(
            command,
            env=os.environ | {"PGPASSWORD": PASSWORD, "LC_ALL": "C.UTF-8"},
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE_SECONDS,
        )

    def psql(self, *arguments):
        return self.run("psql", "-XAt", "-h127.0.0.1", f"-p{self.port}", "-Ucolfs", *arguments)


@contextlib.contextmanager
def own_server(*options):
    with tempfile.TemporaryDirectory(prefix="colfs-listener-") as folder:
        server = Server(folder, *options)
        server.start()
        try:
            yield server
        finally:
            server.stop()
