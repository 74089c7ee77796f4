"""Cases on the planning table, which has manifests and no data files."""

import json
from functools import partial

from bench import plan_copies, plan_table, python_cases, workloads
from bench.peers import made_once
from bench.process import MB, bergy, best_of, fastest
from bench.report import Goal, Result, Verdict, grows_within
from bench.running import Setup, first_row, run_plan
from bench.workloads import answer

PLAN_MEMORY_MB = 150
MANIFEST_MB = 128
# A query that misses the metadata may try every one of the absent files.
METADATA_TIMEOUT = 60


def plan(case: str, setup: Setup) -> Result:
    folder = setup.peers.folder("plan")
    run, planned = run_plan(setup, folder, workloads.PLAN_FILTERS[case])
    peer = setup.time_peer(case, "Java", folder)
    # The answer depends on the table's size, so the two planners are held to each other.
    expected = peer.answer if peer else []
    return Result(Goal("Java", 4, PLAN_MEMORY_MB), run, planned, expected, peer, int(planned[0]))


def plan_one_manifest(setup: Setup) -> Result:
    make = partial(plan_table.make_one_manifest, size=MANIFEST_MB * MB)
    folder = made_once(setup.data / "own/one_manifest", make)
    run, planned = run_plan(setup, folder)
    expected = answer(json.loads((folder / "answer.json").read_text()))
    return Result(Goal(peak_mb=PLAN_MEMORY_MB), run, planned, expected, files=int(planned[0]))


def plan_again(case: str, setup: Setup) -> Result:
    """The second plan in one process, beside the peer's warm run of `case`."""
    folder = setup.peers.folder("plan")
    run = fastest([python_cases.time_once("bergy", f"{case}.again", folder) for _ in range(setup.runs)])
    peer = setup.time_peer(case, "Java", folder)
    planned, expected = python_cases.answer_of(run), peer.answer if peer else []
    return Result(Goal("Java", 40), run, planned, expected, peer, int(planned[0]))


def plan_ten_million(setup: Setup) -> Result:
    folder = setup.peers.folder("plan")
    small = run_plan(setup, folder)[0]
    with setup.scratch() as scratch:
        plan_copies.make_repeated(scratch, folder, 10)
        run, planned = run_plan(setup, scratch)
    expected = answer(10 * total for total in plan_copies.listed_totals(folder))
    time = grows_within("time", 10, small.seconds, run.seconds, "s")
    memory = grows_within("memory", 1, small.peak_mb, run.peak_mb, "MB")
    return Result(Goal(), run, planned, expected, files=int(planned[0]), own_verdicts=(time, memory))


def metadata_only(setup: Setup) -> Result:
    """There is no data file to open, so the right answer can only come from metadata."""
    folder = setup.peers.folder("plan")
    query = "SELECT count(*), min(account_id), max(account_id) FROM db.events"
    run = best_of(setup.runs, bergy(folder / "warehouse", "sql", "-c", query), timeout=METADATA_TIMEOUT)
    files, rows = plan_copies.listed_totals(folder)
    given, expected = first_row(run.output), answer([rows, 0, setup.peers.last_account])
    verdict = Verdict("from metadata alone", given == expected)
    return Result(Goal(), run, given, expected, files=files, own_verdicts=(verdict,))


def look_after(arguments: list[str], setup: Setup) -> Result:
    """On the planning table, which must come out as it was."""
    folder = setup.peers.folder("plan")
    before = run_plan(setup, folder)[1]
    run = best_of(setup.runs, bergy(folder / "warehouse", *arguments))
    return Result(Goal(peak_mb=500), run, run_plan(setup, folder)[1], before, files=int(before[0]))
