"""Measures whole processes."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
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


def output_of(command: Command) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, cwd=ROOT).stdout


def measure(command: Command) -> Run:
    with tempfile.NamedTemporaryFile("r") as report:
        output = output_of([sys.executable, "-I", "-S", ROOT / "bench/launcher.py", report.name, *command])
        seconds, peak = report.read().split()
    return Run(float(seconds), int(peak) / MB, output)


def best_of(runs: int, command: Command, prepare: Callable[[], object] = lambda: None) -> Run:
    """The fastest run, with the highest peak memory of any."""
    done = []
    for _ in range(runs):
        prepare()
        done.append(measure(command))
    return replace(min(done, key=lambda run: run.seconds), peak_mb=max(run.peak_mb for run in done))


def bergy(warehouse: Path, *arguments: str | Path) -> Command:
    return [BERGY, "--warehouse", warehouse, "--format", "json", *arguments]
