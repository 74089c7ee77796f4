"""bergy reads and compacts tables while Flink upserts into them."""

import itertools
import os
import random
import re
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from interop.engines import contents, properties
from interop.jvm import QUICK_START, jars, provide_java

ARTIFACTS = [
    "org.apache.iceberg:iceberg-flink-runtime-2.1:1.12.0",
    "org.apache.flink:flink-clients:2.1.1",
    "org.apache.flink:flink-connector-base:2.1.1",
    "org.apache.flink:flink-table-api-java-bridge:2.1.1",
    "org.apache.flink:flink-table-runtime:2.1.1",
    "org.apache.hadoop:hadoop-client-api:3.4.3",
    "org.apache.hadoop:hadoop-client-runtime:3.4.3",
    "org.xerial:sqlite-jdbc:3.53.4.0",
]
# Flink's checkpoints reach into Java's own classes.
OPENED = [f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in ("lang", "nio", "util")]
KEYS = 200
ROUNDS = 8


class Model:
    """Change n writes the number n, so a state's highest number tells how many changes it has seen."""

    def __init__(self):
        self.random = random.Random(1)
        self.changes = []

    def next_line(self):
        n = len(self.changes)
        self.changes.append(("delete" if n % 7 == 6 else "upsert", self.random.randrange(KEYS), n))
        return "{} {} {}\n".format(*self.changes[-1])

    def state(self, count=None):
        last = {key: (kind, n) for kind, key, n in self.changes[:count]}
        return [{"id": key, "n": n} for key, (kind, n) in sorted(last.items()) if kind == "upsert"]

    def check(self, rows):
        """Gives how many changes the rows show. Two more may leave no number: an upsert and its delete."""
        seen = max((row["n"] + 1 for row in rows), default=0)
        assert rows in (self.state(seen + more) for more in range(3))
        return seen


def compiled(scratch):
    """The command that runs the program. Flink cannot load the classes of one that is run from its source."""
    provide_java()
    classes = ["-cp", f"{jars(ARTIFACTS)}/*{os.pathsep}{scratch}"]
    source = Path(__file__).with_name("FlinkUpserts.java")
    subprocess.run(["javac", "-proc:none", *classes, "-d", scratch, source], check=True)
    return ["java", *QUICK_START, *OPENED, f"-Djava.io.tmpdir={scratch}", *classes, source.stem]


def feed(job, model, done):
    while not done.wait(0.01):
        job.stdin.write(model.next_line())
    job.stdin.close()


@contextmanager
def flink(bergy, tables, model, scratch):
    """Applies the model's changes all the while, and has committed the last of them afterwards."""
    command = [*compiled(scratch), bergy.warehouse, *tables]
    done = threading.Event()
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, text=True, bufsize=1) as job,
        ThreadPoolExecutor(1) as pool,
    ):
        try:
            pool.submit(feed, job, model, done)
            yield job
            done.set()
            assert job.wait(timeout=300) == 0
        finally:
            job.kill()


def scan_until_flink_commits(bergy, table, job, model):
    sent, deadline = len(model.changes), time.monotonic() + 300
    while model.check(contents(bergy, table)) <= sent:
        assert job.poll() is None and time.monotonic() < deadline
        time.sleep(0.2)


def history(bergy, table):
    return bergy.sql(f"SELECT * FROM {table}.snapshots ORDER BY committed_at")


def author(snapshot):
    if "flink.job-id" in snapshot["summary"]:
        return "F"
    return "c" if "deleted-data-files" in snapshot["summary"] else "-"


def test_reading_and_compacting_beside_flink(bergy, request, table, tmp_path):
    tables, model = [f"{table}_2", f"{table}_3"], Model()
    for name, version, spec in zip(tables, (2, 3), ("", "PARTITIONED BY (bucket(2, id))"), strict=True):
        settings = properties({"format-version": version})
        bergy.sql(f"CREATE TABLE {name} (id BIGINT NOT NULL, n BIGINT) {spec} {settings}")

    with flink(bergy, tables, model, tmp_path) as job:
        for step, name in itertools.product(range(ROUNDS), tables):
            scan_until_flink_commits(bergy, name, job, model)
            if step % 2:
                bergy.run("maintain", name)
            else:
                bergy.sql(f"CALL system.rewrite_data_files('{name}', options => map('rewrite-all', 'true'))")
        for name in tables:
            scan_until_flink_commits(bergy, name, job, model)

    spark = request.getfixturevalue("spark")  # Not sooner, to spare the memory of a second JVM.
    for name in tables:
        assert contents(bergy, name) == contents(spark, name) == model.state()
        bergy.run("verify", name)

        snapshots = history(bergy, name)
        authors = "".join(map(author, snapshots))
        assert len(re.findall("F-*c[-c]*(?=F)", authors)) >= ROUNDS // 2, authors
        assert any("added-equality-deletes" in snapshot["summary"] for snapshot in snapshots)
        versions = (f"{name} VERSION AS OF {snapshot['snapshot_id']}" for snapshot in snapshots)
        states = bergy.column("; ".join(f"SELECT list(t ORDER BY id) FROM (FROM {v}) t" for v in versions))
        seen = [model.check(rows or []) for rows in states]
        assert len(seen) == len(snapshots) and seen == sorted(seen)
