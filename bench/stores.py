"""Tables on MinIO, in the catalog that is a bucket alone, behind a proxy that makes the store seem far."""

import asyncio
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import Any

from bench.process import ROOT, Run, best_of, measure
from bench.report import Timing, Traffic
from bench.workloads import STORE_FILE_ROWS, STORE_FILES, answer

DELAY = 0.030

IN_ONE_MANIFEST = f"""CREATE TABLE db.t PARTITIONED BY (truncate({STORE_FILE_ROWS}, id))
AS SELECT id FROM range({STORE_FILES * STORE_FILE_ROWS})"""
IN_A_MANIFEST_EACH = ";".join(
    ["CREATE TABLE db.t (id BIGINT) TBLPROPERTIES ('commit.manifest-merge.enabled' = 'false')"]
    + [
        f"INSERT INTO db.t SELECT id FROM range({n * STORE_FILE_ROWS}, {(n + 1) * STORE_FILE_ROWS})"
        for n in range(STORE_FILES)
    ]
)


@dataclass
class Request:
    start: float
    end: float = float("inf")


class SlowProxy:
    """Delays requests that have no body. The tests' proxy parses HTTP, and takes CPU from what is timed."""

    def __init__(self, upstream: str) -> None:
        self.host, _, self.port = upstream.partition(":")
        self.requests: list[Request] = []

    async def relay(self, client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        server, to_server = await asyncio.open_connection(self.host, self.port)

        async def pass_replies() -> None:
            with closing(to_client), suppress(ConnectionError):
                while data := await server.read(1 << 16):
                    request.end = time.perf_counter()
                    to_client.write(data)

        replies = asyncio.create_task(pass_replies())
        with closing(to_server), suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := await client.readuntil(b"\r\n\r\n"):
                request = Request(time.perf_counter())
                self.requests.append(request)
                await asyncio.sleep(DELAY)
                to_server.write(head)
        await replies

    @contextmanager
    def serving(self) -> Iterator[str]:
        """Gives its URL."""
        with asyncio.Runner() as runner:
            loop = runner.get_loop()
            with closing(runner.run(asyncio.start_server(self.relay, "127.0.0.1", 0, backlog=512))) as server:
                thread = Thread(target=loop.run_forever)
                thread.start()
                try:
                    yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
                finally:
                    loop.call_soon_threadsafe(loop.stop)
                    thread.join()


def helper(name: str) -> Any:
    """Imported by name, since the tests are no package and have no types."""
    if str(ROOT / "tests") not in sys.path:
        sys.path.append(str(ROOT / "tests"))
    return import_module(name)


def compare(
    case: str, setup: str, arguments: list[str], data: Path, runs: int
) -> tuple[Run, Timing, Traffic]:
    """Makes `db.t` by the statements of `setup`. Then times bergy's `arguments`, and PyIceberg's `case`."""
    services = helper("interop.services")
    with tempfile.TemporaryDirectory(dir=data) as scratch, services.minio_server(Path(scratch)) as minio:
        near = services.Remote(f"{minio.bucket()}/warehouse", minio.settings)
        near.sql(setup)
        metadata = near.value("SELECT file FROM db.t.metadata_log_entries ORDER BY timestamp DESC LIMIT 1")
        proxy = SlowProxy(minio.address)
        with proxy.serving() as url:
            far = near.but({"s3.endpoint": url})
            run = best_of(runs, far.command("--format", "json", *arguments), prepare=proxy.requests.clear)
            requests, proxy.requests = proxy.requests, []
            table = {"metadata_location": metadata, "properties": far.settings}
            Path(scratch, "table.json").write_text(json.dumps(table))
            peer = measure([sys.executable, "-m", "bench.own_peer", case, scratch, str(runs)])
    report = json.loads(peer.output)
    timing = Timing("PyIceberg", report["seconds"], peer.peak_mb, answer(report["result"]))
    round_trips = helper("interop.proxy").round_trips(requests)
    return (
        run,
        timing,
        Traffic(len(requests), len(proxy.requests) // runs, round_trips, len(requests) * DELAY),
    )
