"""Measures whole processes."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BERGY = Path(os.environ.get("BERGY") or ROOT / "build/bin/bergy").resolve()
MB = 1_000_000

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float
    output: str
    bytes_read: int = 0


def output_of(command: Command) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, cwd=ROOT).stdout


def measure(command: Command, timeout: int = 0) -> Run:
    launcher: Command = [sys.executable, "-I", "-S", ROOT / "bench/launcher.py"]
    with tempfile.NamedTemporaryFile("r") as report:
        output = output_of([*launcher, report.name, str(timeout), *command])
        seconds, peak, read = report.read().split()
    return Run(float(seconds), int(peak) / MB, output, int(read))


def measure_together(commands: Sequence[Command]) -> Run:
    """From the first start to the last exit, with the peak memory of the largest process."""
    start = time.perf_counter()
    with ThreadPoolExecutor(len(commands)) as pool:
        done = list(pool.map(measure, commands))
    seconds = time.perf_counter() - start
    return Run(seconds, max(run.peak_mb for run in done), "".join(run.output for run in done))


def fastest(runs: list[Run]) -> Run:
    """With the highest peak memory of any."""
    return replace(min(runs, key=lambda run: run.seconds), peak_mb=max(run.peak_mb for run in runs))


def best_of(
    runs: int, *commands: Command, prepare: Callable[[], object] = lambda: None, timeout: int = 0
) -> Run:
    """Several commands run side by side."""
    done = []
    for _ in range(runs):
        prepare()
        done.append(measure(commands[0], timeout) if len(commands) == 1 else measure_together(commands))
    return fastest(done)


def bergy(warehouse: Path, *arguments: str | Path) -> Command:
    return [BERGY, "--warehouse", warehouse, "--format", "json", *arguments]
