"""Cases that query or change TPC-H's tables."""

import json
from functools import partial

from bench import workloads
from bench.process import Run, bergy, best_of
from bench.report import Goal, Result, Timing
from bench.running import Setup, ask, first_row, result_sets, run_tpch
from bench.workloads import EXPECTED, Answer, answer


def first_answer(setup: Setup) -> Result:
    folder = setup.peers.folder("first_answer")
    run = best_of(setup.runs, bergy(folder / "warehouse", "sql", "-c", workloads.FIRST_QUERY))
    peer = setup.time_peer("first_answer", "DuckDB", folder)
    return Result(Goal("DuckDB", 3), run, first_row(run.output), EXPECTED["first_answer"], peer)


def deletes(kind: str, goal: Goal, setup: Setup) -> Result:
    folder = setup.peers.folder("deletes")
    query = workloads.ORDER_TOTALS.format(f"orders_{kind}")
    run = best_of(setup.runs, bergy(folder / "warehouse", "sql", "-c", query))
    peer = setup.time_peer(f"deletes.{kind}", str(goal.peer), folder)
    return Result(goal, run, first_row(run.output), EXPECTED["deletes"], peer)


def run_change(setup: Setup, workload: str, table: str, statement: str) -> tuple[Run, Answer]:
    """Each run starts from the table as it was made. Also gives its totals afterwards."""
    warehouse = setup.peers.folder(workload) / "warehouse"
    restore = partial(setup.peers.folder, workload)
    run = best_of(setup.runs, bergy(warehouse, "sql", "-c", statement), prepare=restore)
    return run, ask(warehouse, workloads.ORDER_TOTALS.format(table))


def upsert(mode: str, setup: Setup) -> Result:
    folder, table = setup.peers.folder("upsert"), f"orders_{mode}"
    run, totals = run_change(
        setup, "upsert", table, workloads.UPSERT.format(table, folder / "changes.parquet")
    )
    peer = setup.time_peer(f"upsert.{mode}", "Spark", folder)
    return Result(Goal("Spark", 5, 1000), run, totals, EXPECTED["upsert"], peer)


def compact(setup: Setup) -> Result:
    run, totals = run_change(setup, "compact", "orders", workloads.COMPACT)
    peer = setup.time_peer("compact", "Spark", setup.peers.folder("compact"))
    return Result(Goal("Spark", 10, 500), run, totals, EXPECTED["compact"], peer)


def verify(setup: Setup) -> Result:
    """Beside a query that reads every value of the table."""
    warehouse = setup.peers.folder("tpch") / "warehouse"
    run = best_of(setup.runs, bergy(warehouse, "verify", "db.lineitem"))
    scan = best_of(
        setup.runs, bergy(warehouse, "sql", "-c", "SELECT count(*), max(COLUMNS(*)) FROM db.lineitem")
    )
    peer = Timing("a scan", scan.seconds, scan.peak_mb, answer(result_sets(scan.output)[0][0][:1]))
    rows = answer([json.loads(run.output)["rows"]])
    return Result(Goal("a scan", 0.5), run, rows, EXPECTED["lineitem"][:1], peer)


def tpch(setup: Setup) -> Result:
    folder = setup.peers.folder("tpch")
    run, digest = run_tpch(setup, folder / "warehouse", workloads.tpch_queries(folder))
    return Result(Goal("DuckDB", 1), run, digest, EXPECTED["tpch"], setup.time_peer("tpch", "DuckDB", folder))
