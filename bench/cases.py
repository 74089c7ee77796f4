"""The cases by name. Each runs bergy, and its peer if it has one, and says what the goal is."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from bench import (
    history,
    load_cases,
    lookup,
    plan_cases,
    python_cases,
    remote_cases,
    servers,
    stream_cases,
    table_cases,
    tenfold,
    workloads,
)
from bench.report import Goal, Result
from bench.running import Setup
from bench.workloads import BATCH_ROWS, EXPECTED, STORE_ID, STORE_ROWS, Answer, answer


class Case(NamedTuple):
    """`work` may name the result's `{files}` and `{rows}`, where options change them."""

    work: str
    run: Callable[[Setup], Result]


def case(work: str, run: Callable[..., Result], *arguments: object) -> Case:
    return Case(work, partial(run, *arguments))


def grown(work: str, run: Callable[..., tenfold.Outcome], *arguments: object) -> Case:
    return case(work, tenfold.compare, partial(run, *arguments))


def from_python(case: str, speedup: int, workload: str, expected: Answer | None, setup: Setup) -> Result:
    return python_cases.compare(case, speedup, partial(setup.peers.folder, workload), expected, setup.runs)


APPENDED_ROWS = workloads.PYTHON_APPENDS * BATCH_ROWS
APPENDED = answer([APPENDED_ROWS, sum(range(APPENDED_ROWS)), workloads.PYTHON_APPENDS])

USUAL = {
    "plan.all": case("Plan {files:,} files", plan_cases.plan, "plan.all"),
    "plan.bounds": case("Plan them, pruned by a column's bounds", plan_cases.plan, "plan.bounds"),
    "plan.again": case("`plan.all` again in one process", plan_cases.plan_again, "plan.all"),
    "plan.again_bounds": case("`plan.bounds` again in one process", plan_cases.plan_again, "plan.bounds"),
    "plan.ten_million": case("Plan {files:,} files, against `plan.all`", plan_cases.plan_ten_million),
    "plan.one_manifest": case("Plan one manifest of 128 MB", plan_cases.plan_one_manifest),
    "metadata_only": case("Count, minimum and maximum of {files:,} files", plan_cases.metadata_only),
    "open.snapshots": case("Open a table with {rows:,} snapshots", history.open_snapshots),
    "lookup": case("Find one of {rows:,} sorted rows", lookup.lookup),
    "load.flat": case("6 million rows into an unpartitioned table", load_cases.load_flat),
    "load.month": case("6 million rows into 84 partitions", load_cases.load_month),
    "load.sorted": case(
        "Sort ten times the memory limit", load_cases.load_beyond_memory, ["--sort-by", "key"], 10
    ),
    "load.wide": case(
        "As many rows into 5,000 partitions",
        load_cases.load_beyond_memory,
        ["--partition-by", "bucket(5000, key)"],
        10_000,
    ),
    "first_answer": case("Start, and count a small table", table_cases.first_answer),
    "tpch": case("The 22 queries at scale 1", table_cases.tpch),
    "deletes.dv": case(
        "Sum 1.5 million rows, a tenth deleted by vectors", table_cases.deletes, "dv", Goal("DuckDB", 2)
    ),
    "deletes.eq": case(
        "Sum them, deleted by 50 equality delete files", table_cases.deletes, "eq", Goal("Spark", 4)
    ),
    "upsert.mor": case("Merge 100,000 rows into 1.5 million, with vectors", table_cases.upsert, "mor"),
    "upsert.cow": case("Merge them, rewriting files", table_cases.upsert, "cow"),
    "compact": case("Join 2,000 files", table_cases.compact),
    "doctor": case("Examine {files:,} files", plan_cases.look_after, ["doctor", "db.events"]),
    "expire": case(
        "A dry run that expires their old snapshots",
        plan_cases.look_after,
        ["sql", "-c", workloads.EXPIRE_ALL],
    ),
    "verify": case("Verify 6 million rows", table_cases.verify),
    "commit": case("Commit {rows:,} rows, 100 at a time", stream_cases.commit),
    "contend": case(
        "8 processes make 200 commits to one table",
        stream_cases.append,
        "contend",
        3,
        workloads.WRITERS,
        workloads.COMMITS_EACH,
    ),
    "ingest.jsonl": case("3 million rows of JSON Lines", stream_cases.ingest_jsonl),
    "ingest.long": case("10,000 commits with `--keep-snapshots 100`", stream_cases.ingest_long),
    "store.point": case(
        "A cold point query on a bucket 30 ms away",
        remote_cases.store_query,
        "store.point",
        Goal(round_trips=8),
        range(STORE_ID, STORE_ID + 1),
    ),
    "store.plan": case("Plan 200 manifests there", remote_cases.store_plan),
    "store.scan": case(
        "Scan 200 small files there",
        remote_cases.store_query,
        "store.scan",
        Goal(share_of_sequential=0.1),
        range(STORE_ROWS),
    ),
    "serve.loads": case(
        "Answer 32,000 table loads from 32 clients", remote_cases.serve, servers.loads, servers.LOADS_EACH, 5
    ),
    "serve.commits": case(
        "Take 1,600 appends from 32 clients", remote_cases.serve, servers.commits, servers.COMMITS_EACH, 2
    ),
    "python.plan": case(
        "List the files of `plan.all` in Python, cold", from_python, "plan", 50, "plan", None
    ),
    "python.upsert": case("`upsert.cow` in Python", from_python, "upsert", 8, "upsert", EXPECTED["upsert"]),
    "python.append": case("300 small appends in Python", from_python, "append", 10, "commit", APPENDED),
    "python.scan": case(
        "Read 6 million rows into Arrow", from_python, "scan", 1, "tpch", EXPECTED["lineitem"]
    ),
}

# These run only when they are named.
TENFOLD = {
    "tenfold.load.flat": grown("60 million rows into an unpartitioned table", tenfold.load, ()),
    "tenfold.load.month": grown("60 million rows into 84 partitions", tenfold.load, workloads.BY_MONTH),
    "tenfold.tpch": grown("The 22 queries at scale 10", tenfold.tpch),
    "tenfold.upsert.mor": grown("Merge a million rows into 15 million, with vectors", tenfold.upsert, "mor"),
    "tenfold.upsert.cow": grown("Merge them, rewriting files", tenfold.upsert, "cow"),
    "tenfold.deletes.eq": grown("Sum 15 million rows, a tenth deleted by key", tenfold.equality_deletes),
    "tenfold.compact": grown("Join the small files of 15 million rows", tenfold.compact),
    "tenfold.commit": grown("10,000 small commits, keeping 100 snapshots", tenfold.commit),
    "tenfold.open.snapshots": grown("Open a table with a million snapshots", tenfold.open_snapshots),
}

CASES = USUAL | TENFOLD
