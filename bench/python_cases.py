"""Times the installed wheel beside PyIceberg."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bench.process import ROOT, Run, measure
from bench.report import Goal, Result, Timing
from bench.workloads import Answer, answer

PYTHON = ROOT / "build/installed/bin/python"
# On a virtual machine the cost of a gigabyte of fresh memory varies enough to double the time of a scan.
MORE_SCANS = 4


def time_once(package: str, case: str, folder: Path) -> Timing:
    run = measure([PYTHON, "-m", "bench.python_work", package, case, folder])
    report = json.loads(run.output)
    return Timing(package, report["seconds"], run.peak_mb, answer(report["result"]))


def best(timings: list[Timing]) -> Timing:
    """The fastest, with the highest peak of memory."""
    fastest = min(timings, key=lambda timing: timing.seconds)
    return replace(fastest, peak_mb=max(timing.peak_mb for timing in timings))


def compare(
    case: str, speedup: int, fresh_folder: Callable[[], Path], expected: Answer | None, runs: int
) -> Result:
    """The two take turns, to meet the same machine. With no answer to expect, they are held to each other."""
    own, peer = [], []
    for turn in range(runs * MORE_SCANS if case == "scan" else runs):
        own.append(time_once("bergy", case, fresh_folder()))
        if turn == 0 or case not in ("plan", "append"):  # These take PyIceberg minutes.
            peer.append(time_once("PyIceberg", case, fresh_folder()))
    ours, theirs = best(own), best(peer)
    run = Run(ours.seconds, ours.peak_mb, "")
    return Result(Goal("PyIceberg", speedup), run, ours.answer, expected or theirs.answer, theirs)
