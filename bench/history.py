"""Opens a table with a long history, beside Java's parser."""

import json
import os
import shutil
from functools import partial
from pathlib import Path

from bench import history_table
from bench.peers import SharedPeers, made_once
from bench.process import MB, ROOT, Run, bergy, best_of, measure
from bench.report import Goal, Result, Timing, Verdict
from bench.running import Setup, scaled
from bench.workloads import Answer, answer

SNAPSHOTS = 100_000
JAVA_PEERS = Path(os.environ.get("PEERS_HOME") or Path.home() / ".cache/iceberg-peers")


def table_of(setup: Setup, count: int) -> Path:
    return made_once(setup.data / f"own/history-{count}", partial(history_table.make, count=count))


def run_open(setup: Setup, folder: Path, *options: str) -> tuple[Run, Answer, Answer]:
    """Gives bergy's answer and the right one. Both are of the last snapshot in the file."""
    run = best_of(setup.runs, bergy(folder / "warehouse", "describe", "db.history", *options))
    described, expected = json.loads(run.output), json.loads((folder / "answer.json").read_text())
    return run, answer([described["snapshot_id"], described["rows"]]), answer(expected)


def time_java(metadata: Path) -> Timing | None:
    iceberg = list(JAVA_PEERS.glob("jars/iceberg-spark-runtime-*.jar"))
    logging = list(JAVA_PEERS.glob("venv/lib/*/site-packages/pyspark/jars/slf4j-api-*.jar"))
    if not (iceberg and logging and (java := shutil.which("java"))):
        return None
    options = ["-Xmx6g", "-XX:+UseParallelGC", "-Dslf4j.internal.verbosity=ERROR"]
    class_path = os.pathsep.join(map(str, iceberg + logging))
    run = measure([java, *options, "-cp", class_path, ROOT / "bench/ReadMetadata.java", metadata])
    seconds, *given = run.output.split()
    return Timing("Java", float(seconds), run.peak_mb, answer(given))


def open_snapshots(setup: Setup) -> Result:
    count = scaled(SNAPSHOTS, setup.scale)
    folder = table_of(setup, count)
    run, given, expected = run_open(setup, folder)
    metadata = history_table.metadata_file(folder)
    size_mb = metadata.stat().st_size / MB
    memory = Verdict(f"under twice the file's {size_mb:,.1f} MB", run.peak_mb < 2 * size_mb)
    peer = time_java(metadata) if isinstance(setup.peers, SharedPeers) else None
    return Result(Goal("Java", 5), run, given, expected, peer, rows=count, own_verdicts=(memory,))
