"""The two sources of data and of timings to compare with."""

import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from bench import own_changes, own_data, plan_table
from bench.process import MB, ROOT, best_of, measure, output_of
from bench.report import Timing
from bench.workloads import OWN_COMMITS, PLAIN_PARQUET, PLAN_ACCOUNT, PLAN_FILES, WHOLE_PROCESS, answer

SHARED_PEER = ROOT.parent / "shared/peers/peer"


def made_once(folder: Path, make: Callable[[Path], None]) -> Path:
    """Tables record absolute paths, so a folder is made in place, and marked when it is complete."""
    marker = folder / ".complete"
    if not marker.exists():
        print(f"==> Making {folder} (once)", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        make(folder)
        marker.touch()
    return folder


class SharedPeers:
    """The `peer` command beside the checkout, which also drives Java's library."""

    COMMITS = 1000

    def __init__(self, data: Path, files: int | None) -> None:
        self.data = data
        self.files = files or PLAN_FILES
        self.last_account = 1000 * min(self.files, 1000) - 1

    def folder(self, workload: str) -> Path:
        resized = workload == "plan" and self.files != PLAN_FILES
        folder = self.data / (f"plan-{self.files}" if resized else workload)
        if (folder / "pristine.db").exists():
            output_of([SHARED_PEER, "restore", folder])
        else:
            print(f"==> Making {folder} (once)", file=sys.stderr)
            output_of([SHARED_PEER, "make", workload, folder, "--files", str(self.files)])
        return folder

    def time(self, case: str, name: str, folder: Path) -> Timing:
        peer = "floor" if name == PLAIN_PARQUET else name.lower()
        report = json.loads(output_of([SHARED_PEER, "run", case, peer, folder]))
        result = report["result"] if isinstance(report["result"], list) else [report["result"]]
        seconds = report["seconds"]
        if case == "deletes.dv":  # The whole process, less the repeats in it.
            seconds = report["process_seconds"] - (report["runs"] - 1) * seconds
        peak_mb = report["peak_rss_mb"] * 2**20 / MB
        failed, written = report.get("failed", 0), report.get("bytes_written", 0)
        return Timing(name, seconds, peak_mb, answer(result), failed, written)


class OwnPeers:
    """PyIceberg and DuckDB from this environment. PyIceberg stands in for Java, and nothing for Spark."""

    # PyIceberg needs minutes and over 8 GB to plan a million files.
    DEFAULT_FILES = 50_000
    COMMITS = OWN_COMMITS

    def __init__(self, data: Path, files: int | None, runs: int) -> None:
        self.data = data / "own"
        self.files = files or self.DEFAULT_FILES
        self.last_account = 2 * PLAN_ACCOUNT - 1
        self.runs = runs

    def folder(self, workload: str) -> Path:
        makers: dict[str, Callable[[Path], None]] = {
            "plan": lambda folder: plan_table.make_many_manifests(folder, self.files),
            "load": lambda folder: own_data.make_tpch_files(folder, ["lineitem"]),
            "first_answer": lambda folder: own_data.make_tpch_tables(folder, ["supplier"]),
            "tpch": own_data.make_tpch,
            "deletes": own_changes.make_deletes,
            "upsert": own_changes.make_upsert_files,
            "compact": lambda folder: own_data.make_tpch_files(folder, ["orders"]),
            "commit": lambda _: None,
            "contend": lambda _: None,
        }
        name = f"plan-{self.files}" if workload == "plan" else workload
        folder = made_once(self.data / name, makers[workload])
        if workload == "upsert":
            own_changes.make_upsert_tables(folder, folder)
        if workload == "compact":
            own_changes.make_small_files(folder, folder)
        return folder

    def time(self, case: str, name: str, folder: Path) -> Timing | None:
        if name == "Spark":
            return None
        command = [sys.executable, "-m", "bench.own_peer", case, str(folder)]
        whole_process = case in WHOLE_PROCESS
        run = best_of(self.runs, [*command, "1"]) if whole_process else measure([*command, str(self.runs)])
        report = json.loads(run.output)
        seconds = run.seconds if whole_process else report["seconds"]
        name = "PyIceberg" if name == "Java" else name
        return Timing(name, seconds, run.peak_mb, answer(report["result"]), report.get("failed", 0))
