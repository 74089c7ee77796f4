"""Cases that cross a network: to a store, or from a server's clients."""

import json
from collections.abc import Callable

from bench import servers, stores, workloads
from bench.report import Goal, Result
from bench.running import Setup, first_row
from bench.workloads import STORE_FILES, STORE_ROWS, answer


def store_query(case: str, goal: Goal, ids: range, setup: Setup) -> Result:
    query = ["sql", "-c", f"SELECT count(*), sum(id) FROM db.t WHERE {workloads.STORE_FILTERS[case]}"]
    run, peer, traffic = stores.compare(case, stores.IN_ONE_MANIFEST, query, setup.data, setup.runs)
    return Result(goal, run, first_row(run.output), answer([len(ids), sum(ids)]), peer, traffic=traffic)


def store_plan(setup: Setup) -> Result:
    plan = ["plan", "db.t"]
    run, peer, traffic = stores.compare("store.plan", stores.IN_A_MANIFEST_EACH, plan, setup.data, setup.runs)
    summary = json.loads(run.output)
    planned, expected = answer([summary["files"], summary["records"]]), answer([STORE_FILES, STORE_ROWS])
    return Result(Goal(share_of_sequential=0.1), run, planned, expected, peer, traffic=traffic)


def serve(work: Callable[[str], tuple[float, int]], each: int, speedup: int, setup: Setup) -> Result:
    run, done, peer = servers.compare(work, setup.data, setup.runs)
    return Result(Goal("Java", speedup, peak_mb=200), run, done, answer([servers.CLIENTS * each]), peer)
