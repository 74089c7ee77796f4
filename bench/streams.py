"""Runs `bergy ingest` on a log of simple rows, and checks what it left."""

import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from shutil import rmtree
from statistics import mean

from bench.duck import connect
from bench.peers import made_once
from bench.process import BERGY, MB, Command, Run, bergy, output_of
from bench.workloads import BATCH_ROWS, LOG_ROWS

SAMPLE_EVERY = 100


@dataclass(frozen=True)
class Trace:
    """When each commit was reported, and the resident memory at some of them."""

    run: Run
    times: list[float]
    resident_mb: dict[int, float]

    def commit_ms(self, commits: range) -> float:
        """From one commit to the next, so that the upkeep between them counts too."""
        return 1000 * (self.times[commits[-1]] - self.times[commits[0] - 1]) / len(commits)

    def memory_mb(self, commits: range) -> float:
        return mean(size for commit, size in self.resident_mb.items() if commit in commits)


def log_file(data: Path, start: int, stop: int) -> Path:
    def make(folder: Path) -> None:
        connect(()).execute(f"COPY ({LOG_ROWS.format(start, stop)}) TO '{folder}/rows.jsonl' (FORMAT json)")

    return made_once(data / f"own/log-{start}-{stop}", make) / "rows.jsonl"


def empty_log(warehouse: Path) -> None:
    rmtree(warehouse, ignore_errors=True)
    columns = "id BIGINT, ts TIMESTAMP_NTZ, name STRING, amount DOUBLE"
    output_of(bergy(warehouse, "sql", "-c", f"CREATE TABLE db.log ({columns})"))


def ingest(warehouse: Path, source: Path, *options: str) -> Command:
    return [BERGY, "--warehouse", warehouse, "--format", "jsonl", "ingest", "db.log", source, *options]


def small_commits(warehouse: Path, source: Path, *options: str) -> Command:
    return ingest(warehouse, source, "--batch-rows", str(BATCH_ROWS), *options)


def trace(command: Command) -> Trace:
    start, lines, times, resident = time.perf_counter(), [], [], {}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        for commit, line in enumerate(process.stdout or ()):
            times.append(time.perf_counter())
            lines.append(line)
            if commit % SAMPLE_EVERY == 0:
                resident[commit] = int(output_of(["ps", "-o", "rss=", "-p", str(process.pid)])) * 1024 / MB
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Trace(Run(time.perf_counter() - start, max(resident.values()), "".join(lines)), times, resident)
