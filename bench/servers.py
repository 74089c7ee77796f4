"""bergy's server beside Apache's reference server, under many clients."""

import itertools
import json
import re
import selectors
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from bench.process import MB, Run
from bench.report import Timing
from bench.stores import helper
from bench.workloads import Answer, answer

CLIENTS = 32
LOADS_EACH, COMMITS_EACH, SNAPSHOTS = 1000, 50, 10
COLUMNS = [{"id": n, "name": f"column_{n}", "type": "long", "required": False} for n in range(1, 21)]
NAMES = itertools.count()
LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


def request(method: str, path: str, body: Any = None) -> bytes:
    content = "" if body is None else json.dumps(body)
    head = f"{method} /v1/namespaces{path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json"
    return f"{head}\r\nContent-Length: {len(content)}\r\n\r\n{content}".encode()


def is_whole(reply: bytes) -> bool:
    body = reply.find(b"\r\n\r\n") + 4
    length = LENGTH.search(reply, 0, body)
    return len(reply) == body + int(length[1]) if length else reply.endswith(b"\r\n0\r\n\r\n")


def converse(url: str, scripts: list[list[bytes]]) -> tuple[float, int]:
    """A connection for each script. Gives the seconds, and how many requests succeeded.

    A client that did more than this would take the cores from the server.
    """
    succeeded = 0
    with ExitStack() as connections, selectors.DefaultSelector() as waiting:
        start = time.perf_counter()
        for script in scripts:
            connection = connections.enter_context(
                socket.create_connection(("127.0.0.1", urlsplit(url).port))
            )
            connection.sendall(script[0])
            waiting.register(connection, selectors.EVENT_READ, [connection, iter(script[1:]), b""])
        while waiting.get_map():
            for key, _ in waiting.select():
                connection, rest, reply = key.data
                if not (more := connection.recv(1 << 16)):
                    raise ConnectionError(f"{url} closed a connection")
                key.data[2] = reply = reply + more
                if not is_whole(reply):
                    continue
                succeeded, key.data[2] = succeeded + reply.startswith(b"HTTP/1.1 200"), b""
                if following := next(rest, None):
                    connection.sendall(following)
                else:
                    waiting.unregister(connection)
        return time.perf_counter() - start, succeeded


def appends(table: str, count: int) -> Iterator[bytes]:
    for id in range(1, count + 1):
        yield request("POST", f"/db/tables/{table}", helper("served").append(id - 1 or None, id, id))


def new_tables(url: str) -> list[str]:
    tables = [f"t{next(NAMES)}" for _ in range(CLIENTS)]
    schema = {"type": "struct", "fields": COLUMNS}
    creations = [request("POST", "/db/tables", {"name": name, "schema": schema}) for name in tables]
    converse(url, [[request("POST", "", {"namespace": ["db"]}), *creations]])
    return tables


def loads(url: str) -> tuple[float, int]:
    tables = new_tables(url)
    converse(url, [list(appends(table, SNAPSHOTS)) for table in tables])
    return converse(url, [[request("GET", f"/db/tables/{table}")] * LOADS_EACH for table in tables])


def commits(url: str) -> tuple[float, int]:
    return converse(url, [list(appends(table, COMMITS_EACH)) for table in new_tables(url)])


def peak_mb(process_id: int) -> float:
    status = Path(f"/proc/{process_id}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / MB


def compare(work: Callable[[str], tuple[float, int]], data: Path, runs: int) -> tuple[Run, Answer, Timing]:
    """Each server has one more run than `runs`, which warms it."""
    with tempfile.TemporaryDirectory(dir=data) as scratch:
        with helper("served").serving(helper("harness").Bergy(Path(scratch, "ours"))) as server:
            seconds, done = min(work(server.url) for _ in range(runs + 1))
            run = Run(seconds, peak_mb(server.process.pid), "")
        with helper("interop.rest_services").reference_servers(Path(scratch), tuned_to_start=False) as start:
            url = start(Path(scratch, "theirs"))
            peer_seconds, peer_done = min(work(url) for _ in range(runs + 1))
            peer = Timing("Java", peer_seconds, peak_mb(start.process_id), answer([peer_done]))
    return run, answer([done]), peer
