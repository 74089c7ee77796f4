"""Fixtures: a real Kafka broker and a mock schema registry on the loopback interface, and `ingest` runs.

PYTEST_DONT_REWRITE, since test files import this before they name it as a plugin.
"""

import base64
import io
import itertools
import json
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fastavro
import pytest
from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic, OffsetSpec
from harness import environment
from interop.jvm import java_command

ARTIFACTS = ["org.apache.kafka:kafka_2.13:4.4.0", "org.slf4j:slf4j-simple:1.7.36"]
DEADLINE = 120


def wait_for(condition):
    end = time.monotonic() + DEADLINE
    while not condition():
        assert time.monotonic() < end, "the condition never held"
        time.sleep(0.05)


@contextmanager
def closed_address():
    """Refuses connections, and no other program can take it meanwhile."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def listens(address):
    host, port = address.split(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0


def settings(address, controller, folder):
    return {
        "node.id": 1,
        "process.roles": "broker,controller",
        "listeners": f"PLAINTEXT://{address},CONTROLLER://{controller}",
        "controller.listener.names": "CONTROLLER",
        "controller.quorum.voters": f"1@{controller}",
        "log.dirs": folder / "data",
        "log.retention.ms": -1,  # Some tests date their records in the past.
        "offsets.topic.num.partitions": 1,
        "offsets.topic.replication.factor": 1,
        "transaction.state.log.num.partitions": 1,
        "transaction.state.log.replication.factor": 1,
        "transaction.state.log.min.isr": 1,
    }


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kafka")
    with closed_address() as address, closed_address() as controller:
        chosen = settings(address, controller, folder)
    config = folder / "broker.properties"
    config.write_text("".join(f"{key}={value}\n" for key, value in chosen.items()))
    storage = ["kafka.tools.StorageTool", "format", "--cluster-id", "A" * 21 + "Q", "--config", config]
    with open(folder / "broker.log", "w") as log:
        subprocess.run(java_command(ARTIFACTS, *storage), stdout=log, stderr=log, check=True)
        server = subprocess.Popen(
            java_command(ARTIFACTS, "-Xmx512m", "kafka.Kafka", config), stdout=log, stderr=log
        )
    try:
        wait_for(lambda: server.poll() is not None or listens(address))
        assert server.poll() is None, (folder / "broker.log").read_text()
        yield Kafka(address, folder / "data")
    finally:
        server.kill()
        server.wait()


def encoded(value):
    return value if value is None or isinstance(value, bytes) else json.dumps(value).encode()


def finish(futures):
    return [future.result(DEADLINE) for future in futures.values()]


class Kafka:
    def __init__(self, address, logs):
        self.address, self.logs = address, logs
        self.client = {"bootstrap.servers": address, "allow.auto.create.topics": False, "log_level": 0}
        self.admin = AdminClient(self.client)
        self.numbers = itertools.count(1)

    def producer(self, **more):
        return Producer(self.client | {"max.in.flight": 1, "linger.ms": 1} | more)

    def topic(self, partitions=1, config=None):
        """A new topic."""
        return Topic(self, f"topic.{next(self.numbers)}", partitions, config or {})


class Topic:
    def __init__(self, kafka, name, partitions, config):
        self.kafka, self.admin, self.name, self.config = kafka, kafka.admin, name, config
        self.url = f"kafka://{kafka.address}/{name}"
        self.create(partitions)

    def create(self, partitions):
        finish(self.admin.create_topics([NewTopic(self.name, partitions, config=self.config)]))
        self.open(partitions)

    def grow(self, partitions):
        finish(self.admin.create_partitions([NewPartitions(self.name, partitions)]))
        self.open(partitions)

    def delete(self):
        finish(self.admin.delete_topics([self.name]))
        wait_for(lambda: self.name not in self.admin.list_topics(timeout=DEADLINE).topics)

    def remake(self):
        self.delete()
        self.create(self.partitions)

    def open(self, partitions):
        """A new producer knows the topic as it is now; an old one would take minutes to learn."""
        self.partitions = partitions
        wait_for(self.is_served)
        self.producer = self.kafka.producer()

    def is_served(self):
        self.admin.list_topics(self.name, DEADLINE)  # Refreshes what the client knows.
        ends = {TopicPartition(self.name, n): OffsetSpec.latest() for n in range(self.partitions)}
        try:
            return finish(self.admin.list_offsets(ends))
        except KafkaException:
            return False

    def put(self, value, key=None, partition=0, **more):
        """Bytes and None go as they are, and anything else as JSON."""
        self.producer.produce(self.name, encoded(value), encoded(key), partition, **more)

    def flush(self):
        assert self.producer.flush(DEADLINE) == 0

    def send(self, *values, **options):
        for value in values:
            self.put(value, **options)
        self.flush()

    def delete_before(self, offset):
        finish(self.admin.delete_records([TopicPartition(self.name, 0, offset)]))

    def damage(self, old, new):
        """In the broker's file, which it sends without a look."""
        (segment,) = (self.kafka.logs / f"{self.name}-0").glob("*.log")
        with open(segment, "r+b") as file:
            file.seek(file.read().index(old))
            file.write(new)

    def stored_offsets(self, group):
        with Consumer(self.kafka.client | {"group.id": group}) as consumer:
            every = [TopicPartition(self.name, n) for n in range(self.partitions)]
            return [place.offset for place in consumer.committed(every, DEADLINE)]


@pytest.fixture
def topic(kafka):
    return kafka.topic()


class Registry(ThreadingHTTPServer):
    """Answers GET /schemas/ids/N. Set `login` to USER:PASSWORD to require it."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), RegistryHandler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.address}"
        self.answers, self.requests, self.login = {}, [], None

    def register(self, schema, **more):
        """Gives a function that encodes a record as Confluent's serializer does."""
        number = 257 + len(self.answers)  # Two bytes long, so that their order matters.
        self.answers[f"/schemas/ids/{number}"] = {"schema": json.dumps(schema)} | more

        def encode(record):
            body = io.BytesIO()
            fastavro.schemaless_writer(body, schema, record)
            return b"\0" + number.to_bytes(4) + body.getvalue()

        return encode


class RegistryHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry = self.server
        registry.requests.append(self.path)
        given = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        if registry.login and given != registry.login:
            self.answer(401, {"error_code": 401, "message": "Unauthorized"})
        elif self.path in registry.answers:
            self.answer(200, registry.answers[self.path])
        elif int(self.path.rpartition("/")[2]) >= 2**31:
            self.answer(404, {"error_code": 404, "message": "HTTP 404 Not Found"})
        else:
            self.answer(404, {"error_code": 40403, "message": "Schema not found"})

    def answer(self, status, content):
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def registry():
    with Registry() as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


class Run:
    """A command in the background."""

    def __init__(self, command, stem):
        self.output, self.errors = stem.with_suffix(".out"), stem.with_suffix(".err")
        with open(self.output, "w") as output, open(self.errors, "w") as errors:
            self.process = subprocess.Popen(command, stdout=output, stderr=errors, env=environment())

    def commits(self):
        return [json.loads(line) for line in self.output.read_text().split("\n")[:-1]]

    def wait_until(self, condition):
        wait_for(lambda: self.process.poll() is not None or condition())
        assert self.process.poll() is None, self.errors.read_text()

    def wait_for_records(self, count):
        self.wait_until(lambda: sum(commit["records"] for commit in self.commits()) >= count)

    def ends(self, code):
        """Gives its standard error."""
        assert self.process.wait(DEADLINE) == code, self.errors.read_text()
        return self.errors.read_text()

    def stop(self):
        self.process.terminate()
        return self.ends(0)

    def kill(self):
        self.process.kill()
        self.ends(-signal.SIGKILL)


class Ingest:
    """`bergy ingest` into one table, always as the same stream."""

    def __init__(self, bergy, table, folder):
        self.bergy, self.table, self.folder = bergy, table, folder
        self.identity = ["--id", "s"]
        self.runs = []

    def words(self, url, *options):
        return ["ingest", self.table, url, *self.identity, *options]

    def drain(self, url, *options):
        """Reads what there is, and gives the commits."""
        return self.bergy.rows(*self.words(url, "--no-follow", *options))

    def fails(self, url, *options):
        return self.bergy.run(*self.words(url, "--no-follow", *options), code=1).stderr

    def follow(self, url, *options, interval="50ms"):
        command = self.bergy.command("--format", "jsonl", *self.words(url, "--interval", interval, *options))
        self.runs.append(Run(command, self.folder / f"run{len(self.runs)}"))
        return self.runs[-1]


@pytest.fixture
def ingest(bergy, table, tmp_path):
    command = Ingest(bergy, table, tmp_path)
    yield command
    for run in command.runs:
        run.process.kill()
        run.process.wait()
