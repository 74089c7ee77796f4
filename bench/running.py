"""What every case is given, and the runs of bergy that several of them share."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

from bench import workloads
from bench.peers import OwnPeers, SharedPeers
from bench.process import Run, bergy, best_of, output_of
from bench.report import Timing
from bench.workloads import Answer, answer


@dataclass(frozen=True)
class Setup:
    peers: SharedPeers | OwnPeers
    data: Path
    runs: int
    memory_limit_mb: int
    tenfold_limit_mb: int
    scale: float
    timings: dict[tuple[str, str], Timing | None] = field(default_factory=dict)

    def time_peer(self, case: str, name: str, folder: Path) -> Timing | None:
        """Once for all the cases that are held to it."""
        if (case, name) not in self.timings:
            self.timings[case, name] = self.peers.time(case, name, folder)
        return self.timings[case, name]

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.data) as folder:
            yield Path(folder)


def scaled(size: int, scale: float) -> int:
    return max(1, round(size * scale))


def result_sets(output: str) -> list[list[list[Any]]]:
    """The JSON arrays that `bergy sql` printed, one for each query, with rows as lists."""
    arrays = re.split(r"^(?=\[)", output, flags=re.MULTILINE)[1:]
    parse = partial(json.loads, parse_float=Decimal, object_pairs_hook=lambda row: [cell for _, cell in row])
    return [parse(text) for text in arrays]


def first_row(output: str) -> Answer:
    return answer(result_sets(output)[0][0])


def ask(warehouse: Path, query: str) -> Answer:
    return first_row(output_of(bergy(warehouse, "sql", "-c", query)))


def plan_of(warehouse: Path, table: str) -> dict[str, int]:
    summary: dict[str, int] = json.loads(output_of(bergy(warehouse, "plan", table)))
    return summary


def run_plan(setup: Setup, folder: Path, where: str = "true") -> tuple[Run, Answer]:
    options = [] if where == "true" else ["--where", where]
    run = best_of(setup.runs, bergy(folder / "warehouse", "plan", "db.events", *options))
    summary = json.loads(run.output)
    return run, answer([summary["files"], summary["records"]])


def run_load(
    setup: Setup, table: str, arguments: list[str | Path], check: str
) -> tuple[Run, Answer, dict[str, int]]:
    """Each run starts from an empty warehouse. Also gives the answer to `check`, and the table's plan."""
    with setup.scratch() as scratch:
        warehouse = scratch / "warehouse"
        empty = partial(shutil.rmtree, warehouse, ignore_errors=True)
        run = best_of(setup.runs, bergy(warehouse, "load", table, *arguments), prepare=empty)
        return run, ask(warehouse, check), plan_of(warehouse, table)


def run_tpch(setup: Setup, warehouse: Path, queries: list[str], *options: str) -> tuple[Run, Answer]:
    with tempfile.NamedTemporaryFile("w", suffix=".sql") as script:
        print("USE db", *queries, sep=";\n", file=script, flush=True)
        run = best_of(setup.runs, bergy(warehouse, "sql", "-f", script.name, *options))
    return run, workloads.digest(result_sets(run.output))
