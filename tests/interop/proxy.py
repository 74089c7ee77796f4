"""Proxies on the loopback interface that record what passes, and misbehave when told to."""

import http.client
import itertools
import re
import select
import socket
import socketserver
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from interop.services import authorization

DROP = object()


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: tuple = ()


@dataclass
class Request:
    """The names of headers are in lower case. `start` and `end` count events, not time."""

    upstream: str
    method: str
    target: str
    headers: dict
    body: bytes
    start: int
    client: socket.socket = field(repr=False)
    end: float = float("inf")
    status: int | None = None
    received: int = 0

    @property
    def path(self):
        return unquote(self.target.partition("?")[0])

    @property
    def query(self):
        return self.target.partition("?")[2]

    def forward(self):
        connection = http.client.HTTPConnection(self.upstream, timeout=120)
        try:
            connection.request(self.method, self.target, self.body or None, self.headers)
            reply = connection.getresponse()
            return Reply(reply.status, reply.read(), reply.getheaders())
        finally:
            connection.close()


def lose_reply(request):
    request.forward()
    return DROP


def lose_request(_):
    return DROP


def keep_silent(request):
    """Until the client hangs up."""
    request.client.recv(1)
    return DROP


def s3_error(status, code):
    return lambda _: Reply(status, f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode())


throttle = s3_error(503, "SlowDown")


def aged(request):
    """Backdates the objects in a listing."""
    reply = request.forward()
    reply.body = re.sub(rb"<LastModified>\d{4}", b"<LastModified>2001", reply.body)
    return reply


def without(*names):
    """Strips headers from a request to MinIO, which then needs a new signature."""

    def forward(request):
        kept = {name: value for name, value in request.headers.items() if name not in names}
        request.headers = kept | authorization(request.method, request.target, kept["host"])
        return request.forward()

    return forward


class Served:
    """Serves for the length of a `with` block."""

    daemon_threads = True
    request_queue_size = 512

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Proxy(Served, ThreadingHTTPServer):
    """Stands before the HTTP server at `url`. With an SSL context it speaks HTTPS itself."""

    def __init__(self, url, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.upstream = url.removeprefix("http://").partition("/")[0]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.lock, self.events = threading.Lock(), itertools.count()
        self.reset()

    def reset(self):
        self.requests, self.rules, self.delay = [], [], 0

    def on(self, method, part, action, times=1):
        """The next requests with `part` in their target go to `action`, which gives a Reply or DROP."""
        self.rules.append([method, part, action, times])

    def action_for(self, request):
        with self.lock:
            for rule in self.rules:
                method, part, action, times = rule
                if times > 0 and is_like(request, method, part):
                    rule[3] -= 1
                    return action
        return Request.forward

    def seen(self, method=None, part=""):
        return [request for request in self.requests if is_like(request, method, part)]


def is_like(request, method, part):
    """A `part` that ends in $ must end the target. It may also be a test of the request."""
    if method not in (None, request.method):
        return False
    return part(request) if callable(part) else part in unquote(request.target) + "$"


def round_trips(requests):
    """The longest chain in which each request started after the one before had ended."""
    count, last = 0, -1
    for request in sorted(requests, key=lambda request: request.end):
        if request.start > last:
            count, last = count + 1, request.end
    return count


def most_in_flight(requests):
    return max(sum(other.start <= one.start < other.end for other in requests) for one in requests)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def relay(self):
        proxy = self.server
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        request = Request(
            proxy.upstream, self.command, self.path, headers, body, next(proxy.events), self.connection
        )
        proxy.requests.append(request)
        time.sleep(proxy.delay)
        reply = proxy.action_for(request)(request)
        request.end = next(proxy.events)
        if reply is DROP:
            self.close_connection = True
            return
        request.status, request.received = reply.status, len(reply.body)
        sent = {"content-length": len(reply.body)} | {name.lower(): value for name, value in reply.headers}
        self.send_response_only(reply.status)
        for name, value in sent.items():
            if name not in ("transfer-encoding", "connection"):
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else reply.body)
        self.close_connection |= self.command != "HEAD" and len(reply.body) < int(sent["content-length"])

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def log_message(self, *_):
        pass


class Relay(Served, socketserver.ThreadingTCPServer):
    """Stands before any TCP port. Set `cut` to the words that, sent in this order, end a connection once."""

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), RelayHandler)
        self.upstream, self.port = port, self.server_address[1]
        self.cut, self.delivers = [], True


class RelayHandler(socketserver.BaseRequestHandler):
    def handle(self):
        relay, client = self.server, self.request
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", relay.upstream)) as server:
            while True:
                source = select.select([client, server], [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    return
                if source is client and relay.cut and relay.cut[0] in data:
                    relay.cut.pop(0)
                    if not relay.cut:
                        if relay.delivers:
                            server.sendall(data)
                            server.recv(1 << 16)
                        return
                (server if source is client else client).sendall(data)
