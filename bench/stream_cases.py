"""Cases that `ingest` a log, in many commits."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from bench import streams, workloads
from bench.process import best_of
from bench.report import Goal, Growth, Result
from bench.running import Setup, ask, plan_of
from bench.workloads import BATCH_ROWS, Answer, answer

JSONL_ROWS = 3_000_000
LONG_COMMITS = 10_000


def logged(warehouse: Path) -> tuple[Answer, int]:
    """The rows of `db.log` and the right ones among them. Also gives the number of files."""
    return ask(warehouse, workloads.LOG_CHECK), plan_of(warehouse, "db.log")["files"]


def append(case: str, speedup: int, writers: int, commits_each: int, setup: Setup) -> Result:
    """An append that fails ends its process with an error, and so fails the case."""
    count, commits = commits_each * BATCH_ROWS, writers * commits_each
    sources = [streams.log_file(setup.data, n * count, (n + 1) * count) for n in range(writers)]
    with setup.scratch() as scratch:
        warehouse = scratch / "warehouse"
        commands = [streams.small_commits(warehouse, source) for source in sources]
        run = best_of(setup.runs, *commands, prepare=partial(streams.empty_log, warehouse))
        totals, files = logged(warehouse)
    if peer := setup.time_peer(case, "Java", setup.peers.folder(case)):
        # Rates are compared, so the peer is taken to make up for its failed appends at its own pace.
        rows = peer.answer[0] + peer.failed * BATCH_ROWS
        seconds = peer.seconds * commits / (commits - peer.failed)
        peer = replace(peer, seconds=seconds, answer=answer([rows, rows, rows / BATCH_ROWS]))
    given = totals + answer([len(run.output.splitlines())])
    expected = answer([writers * count, writers * count, commits])
    return Result(Goal("Java", speedup), run, given, expected, peer, files, writers * count)


def commit(setup: Setup) -> Result:
    return append("commit", 6, 1, setup.peers.COMMITS, setup)


def ingest_jsonl(setup: Setup) -> Result:
    source = streams.log_file(setup.data, 0, JSONL_ROWS)
    with setup.scratch() as scratch:
        warehouse = scratch / "warehouse"
        empty = partial(streams.empty_log, warehouse)
        run = best_of(setup.runs, streams.ingest(warehouse, source), prepare=empty)
        totals, files = logged(warehouse)
    expected = answer([JSONL_ROWS, JSONL_ROWS])
    return Result(Goal(rows_per_second=500_000), run, totals, expected, files=files, rows=JSONL_ROWS)


def ingest_long(setup: Setup) -> Result:
    """One run. The first 100 commits do not count, since their list of snapshots is still short."""
    rows = LONG_COMMITS * BATCH_ROWS
    source = streams.log_file(setup.data, 0, rows)
    with setup.scratch() as scratch:
        warehouse = scratch / "warehouse"
        streams.empty_log(warehouse)
        trace = streams.trace(streams.small_commits(warehouse, source, "--keep-snapshots", "100"))
        totals, files = logged(warehouse)
    commits = len(trace.times)
    early, late = range(100, 1100), range(commits - 1000, commits)
    growths = (
        Growth("ms a commit", trace.commit_ms(early), trace.commit_ms(late)),
        Growth("MB", trace.memory_mb(early), trace.memory_mb(late)),
    )
    given, expected = totals + answer([commits]), answer([rows, rows, LONG_COMMITS])
    return Result(Goal(growth=1.5), trace.run, given, expected, files=files, growths=growths)
