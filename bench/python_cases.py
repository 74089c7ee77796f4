"""Times the installed wheel beside PyIceberg."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bench.process import ROOT, Run, fastest, measure
from bench.report import Goal, Result, Timing
from bench.workloads import Answer, answer

PYTHON = ROOT / "build/installed/bin/python"
# On a virtual machine the cost of a gigabyte of fresh memory varies enough to double the time of a scan.
MORE_SCANS = 4


def time_once(package: str, case: str, folder: Path) -> Run:
    """Its seconds are those of the work alone, as the program reports them."""
    run = measure([PYTHON, "-m", "bench.python_work", package, case, folder])
    return replace(run, seconds=json.loads(run.output)["seconds"])


def answer_of(run: Run) -> Answer:
    return answer(json.loads(run.output)["result"])


def compare(
    case: str, speedup: int, fresh_folder: Callable[[], Path], expected: Answer | None, runs: int
) -> Result:
    """The two take turns, to meet the same machine. With no answer to expect, they are held to each other."""
    own, peer = [], []
    for turn in range(runs * MORE_SCANS if case == "scan" else runs):
        own.append(time_once("bergy", case, fresh_folder()))
        if turn == 0 or case not in ("plan", "append"):  # These take PyIceberg minutes.
            peer.append(time_once("PyIceberg", case, fresh_folder()))
    ours, theirs = fastest(own), fastest(peer)
    timing = Timing("PyIceberg", theirs.seconds, theirs.peak_mb, answer_of(theirs))
    return Result(Goal("PyIceberg", speedup), ours, answer_of(ours), expected or timing.answer, timing)
