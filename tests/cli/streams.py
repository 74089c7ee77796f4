"""Runs `bergy ingest` into db.t, to its end or beside the test."""

import json
import signal
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress

from harness import environment

PATIENCE_S = 300
AT_ONCE = ("--interval", "0ms")


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def numbered(*bounds):
    return jsonl({"id": n} for n in range(*bounds))


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def ingest(bergy, *arguments, **options):
    """The commits of a run."""
    return bergy.rows("ingest", "db.t", *arguments, **options)


def complaint(bergy, *arguments, **options):
    return bergy.run("ingest", "db.t", *arguments, code=1, **options).stderr


def each(commits, member):
    return [commit[member] for commit in commits]


def ids(bergy, table="db.t"):
    return bergy.column(f"SELECT id FROM {table} ORDER BY id")


def contents(bergy):
    return [tuple(row.values()) for row in bergy.sql("FROM db.t ORDER BY ALL")]


def columns(bergy):
    return {row["col_name"]: row["data_type"] for row in bergy.sql("DESCRIBE db.t")}


def roll_back(bergy, commit):
    bergy.run("rollback", "db.t", "--to", commit["snapshot_id"], "--any")


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


class Ingester:
    def __init__(self, process, errors):
        self.process = process
        self.errors = errors
        self.commits = []
        self.listener = threading.Thread(target=self.listen)
        self.listener.start()

    def listen(self):
        for line in self.process.stdout:
            self.commits.append(json.loads(line))

    def said(self):
        with open(self.errors.name) as errors:
            return errors.read()

    def records(self):
        return sum(each(self.commits, "records"))

    def send(self, text):
        self.process.stdin.write(text)
        self.process.stdin.flush()

    def wait_until(self, condition):
        wait_until(lambda: condition() or not self.listener.is_alive())
        assert condition(), self.said()

    def wait_for(self, records):
        """The commit that brings this run to so many records."""
        self.wait_until(lambda: self.records() >= records)
        assert self.records() == records
        return self.commits[-1]

    def commit(self, text):
        records = self.records() + text.count("\n")
        self.send(text)
        return self.wait_for(records)

    def ends(self, code=0):
        assert self.process.wait(PATIENCE_S) == code, self.said()
        self.listener.join()
        return self.said()

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.ends()

    def finish(self):
        self.process.stdin.close()
        return self.ends()


@contextmanager
def running(bergy, *arguments):
    """The process is killed at the end, if it is still there."""
    command = bergy.command("--format", "jsonl", "ingest", "db.t", *arguments)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with tempfile.NamedTemporaryFile() as errors:
        process = subprocess.Popen(command, stderr=errors, env=environment(), **pipes)
        ingester = Ingester(process, errors)
        try:
            yield ingester
        finally:
            process.kill()
            process.wait()
            ingester.listener.join()
            process.stdout.close()
            with suppress(BrokenPipeError):
                process.stdin.close()
