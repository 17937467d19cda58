"""What no driver sends, and the options that colfs refuses."""

import socket
import struct

from tests.harness.mount import PATIENCE_SECONDS
from tests.listener.server import expect


def message(kind, body=b""):
    return kind + struct.pack("!i", len(body) + 4) + body


def read_until_closed(connection):
    connection.settimeout(PATIENCE_SECONDS)
    return b"".join(iter(lambda: connection.recv(65536), b""))


def answer_to(server, data):
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
        return read_until_closed(connection)


def test_before_login(server):
    gss, ssl = (message(b"", struct.pack("!hh", 1234, code)) for code in (5680, 5679))
    newer = message(b"", struct.pack("!hh", 3, 2) + b"user\0colfs\0_pq_.x\0y\0\0")
    expect(
        answer_to(server, gss + ssl + newer),
        b"NN"
        + message(b"v", struct.pack("!ii", 3 << 16, 1) + b"_pq_.x\0")
        + message(b"R", struct.pack("!i", 10) + b"SCRAM-SHA-256\0\0"),
    )
    assert b"limit of 10000 bytes" in answer_to(server, struct.pack("!i", 10001))
    assert b"expected a SASL message" in answer_to(server, newer + message(b"Q", b"select 1\0"))


def test_a_malformed_message_closes_its_connection(server):
    malformed = [
        message(b"?"),
        message(b"Q", b"no end"),
        message(b"B", b"\0\0\0\0\0\1\0\0\0\7ab"),
        b"Q\0\0\0\3",
        b"Q\x7f\0\0\0",
    ]
    with server.connect() as bystander:
        for data in malformed:
            with server.connect() as db, socket.socket(fileno=socket.dup(db.fileno())) as raw:
                raw.sendall(data)
                assert b"C08P01\0" in read_until_closed(raw), data
                db.close()
        expect(bystander.execute("select 1").fetchone(), (1,))


def test_connection_limit(server):
    connections = []
    try:
        while len(connections) < 100:
            connections.append(server.connect())
        assert "already 100 connections" in server.psql("-c", "select 1").stderr
    finally:
        for connection in connections:
            connection.close()


def test_refusals(server):
    """Each of these has a bad password file, so none could start if another check were missing."""
    folder = server.path.parent
    for name, text, mode in [("shared", "x", 0o640), ("empty", "\n", 0o600)]:
        (folder / name).write_text(text)
        (folder / name).chmod(mode)
    ours = f"127.0.0.1:{server.port}"
    for address, name, words in [
        (f"0.0.0.0:{server.port}", "empty", "not a loopback address"),
        (f"[::]:{server.port}", "empty", "not a loopback address"),
        ("127.0.0.1", "empty", "ADDRESS:PORT"),
        (ours, "empty", "the password is empty"),
        (ours, "shared", "others can read"),
        (ours, None, "need each other"),
    ]:
        password = ["--password-file", folder / name] if name else []
        done = server.run(server.program, "-f", "--listen", address, *password, folder / "never")
        assert done.returncode and words in done.stderr, done.stderr
    assert not (folder / "never").exists()
