"""Times the installed wheel beside PyIceberg."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bench.process import ROOT, Run, measure
from bench.report import Goal, Result, Timing
from bench.workloads import Answer, answer

PYTHON = ROOT / "build/installed/bin/python"


def time_package(package: str, case: str, fresh_folder: Callable[[], Path], runs: int) -> Timing:
    """Each run is a new process. The fastest counts, with the highest peak of memory."""
    timings = []
    for _ in range(runs):
        run = measure([PYTHON, "-m", "bench.python_work", package, case, fresh_folder()])
        report = json.loads(run.output)
        timings.append(Timing(package, report["seconds"], run.peak_mb, answer(report["result"])))
    fastest = min(timings, key=lambda timing: timing.seconds)
    return replace(fastest, peak_mb=max(timing.peak_mb for timing in timings))


def compare(
    case: str, speedup: int, fresh_folder: Callable[[], Path], expected: Answer | None, runs: int
) -> Result:
    """With no answer to expect, the two are held to each other."""
    ours = time_package("bergy", case, fresh_folder, runs)
    # These two take PyIceberg minutes.
    theirs = time_package("PyIceberg", case, fresh_folder, 1 if case in ("plan", "append") else runs)
    run = Run(ours.seconds, ours.peak_mb, "")
    return Result(Goal("PyIceberg", speedup), run, ours.answer, expected or theirs.answer, theirs)
