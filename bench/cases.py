"""Each case runs bergy, and its peer if it has one, and says what the goal is."""

import json
import re
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from bench import own_data, plan_table, python_cases, servers, stores, streams, workloads
from bench.peers import OwnPeers, SharedPeers, Timing, made_once
from bench.process import MB, Run, bergy, best_of, output_of
from bench.report import Goal, Growth, Result
from bench.workloads import BATCH_ROWS, EXPECTED, STORE_FILES, STORE_ID, STORE_ROWS, Answer, answer

PLAN_MEMORY_MB = 150
MANIFEST_MB = 128
LOAD_TO_LIMIT_RATIO = 10
JSONL_ROWS = 3_000_000
LONG_COMMITS = 10_000


@dataclass(frozen=True)
class Setup:
    peers: SharedPeers | OwnPeers
    data: Path
    runs: int
    memory_limit_mb: int


def result_sets(output: str) -> list[list[list[Any]]]:
    """The JSON arrays that `bergy sql` printed, one for each query, with rows as lists."""
    arrays = re.split(r"^(?=\[)", output, flags=re.MULTILINE)[1:]
    return [json.loads(text, object_pairs_hook=lambda row: [value for _, value in row]) for text in arrays]


def first_row(output: str) -> Answer:
    return answer(result_sets(output)[0][0])


def run_plan(setup: Setup, folder: Path, where: str = "true") -> tuple[Run, Answer]:
    options = [] if where == "true" else ["--where", where]
    run = best_of(setup.runs, bergy(folder / "warehouse", "plan", "db.events", *options))
    summary = json.loads(run.output)
    return run, answer([summary["files"], summary["records"]])


def run_load(setup: Setup, table: str, arguments: list[str | Path], check: str) -> tuple[Run, Answer, int]:
    """Each run starts from an empty warehouse. Also gives the answer to `check`, and the number of files."""
    with tempfile.TemporaryDirectory(dir=setup.data) as scratch:
        warehouse = Path(scratch) / "warehouse"
        empty = partial(shutil.rmtree, warehouse, ignore_errors=True)
        run = best_of(setup.runs, bergy(warehouse, "load", table, *arguments), prepare=empty)
        files = json.loads(output_of(bergy(warehouse, "plan", table)))["files"]
        return run, first_row(output_of(bergy(warehouse, "sql", "-c", check))), files


def plan(case: str, setup: Setup) -> Result:
    folder = setup.peers.folder("plan")
    run, planned = run_plan(setup, folder, workloads.PLAN_FILTERS[case])
    peer = setup.peers.time(case, "Java", folder)
    # The answer depends on the table's size, so the two planners are held to each other.
    expected = peer.answer if peer else []
    return Result(Goal("Java", 3, PLAN_MEMORY_MB), run, planned, expected, peer, int(planned[0]))


def plan_one_manifest(setup: Setup) -> Result:
    make = partial(plan_table.make_one_manifest, size=MANIFEST_MB * MB)
    folder = made_once(setup.data / "own/one_manifest", make)
    run, planned = run_plan(setup, folder)
    expected = answer(json.loads((folder / "answer.json").read_text()))
    return Result(Goal(peak_mb=PLAN_MEMORY_MB), run, planned, expected, files=int(planned[0]))


def load_month(setup: Setup) -> Result:
    folder = setup.peers.folder("load")
    arguments: list[str | Path] = [folder / "lineitem.parquet", "--partition-by", "month(l_shipdate)"]
    run, totals, files = run_load(setup, "db.lineitem", arguments, workloads.LOAD_CHECK)
    peer = setup.peers.time("load.month", "PyIceberg", folder)
    return Result(Goal("PyIceberg", 1.5, 1000), run, totals, EXPECTED["load.month"], peer, files)


def load_beyond_memory(layout: list[str], most_files: int, setup: Setup) -> Result:
    limit = setup.memory_limit_mb
    count = LOAD_TO_LIMIT_RATIO * limit * MB // own_data.WIDE_ROW_BYTES
    folder = made_once(setup.data / f"own/rows-{count}", partial(own_data.make_wide_rows, count=count))
    arguments: list[str | Path] = [folder / "rows.parquet", *layout, "--memory-limit", f"{limit}MB"]
    run, totals, files = run_load(setup, "db.wide", arguments, "SELECT count(*), sum(id) FROM db.wide")
    expected = answer([count, count * (count - 1) // 2])
    return Result(Goal(peak_mb=limit, files=most_files), run, totals, expected, files=files)


def first_answer(setup: Setup) -> Result:
    folder = setup.peers.folder("first_answer")
    run = best_of(setup.runs, bergy(folder / "warehouse", "sql", "-c", workloads.FIRST_QUERY))
    peer = setup.peers.time("first_answer", "DuckDB", folder)
    return Result(Goal("DuckDB", 2), run, first_row(run.output), EXPECTED["first_answer"], peer)


def deletes(kind: str, goal: Goal, setup: Setup) -> Result:
    folder = setup.peers.folder("deletes")
    query = workloads.ORDER_TOTALS.format(f"orders_{kind}")
    run = best_of(setup.runs, bergy(folder / "warehouse", "sql", "-c", query))
    peer = setup.peers.time(f"deletes.{kind}", str(goal.peer), folder)
    return Result(goal, run, first_row(run.output), EXPECTED["deletes"], peer)


def run_change(setup: Setup, workload: str, table: str, statement: str) -> tuple[Run, Answer]:
    """Each run starts from the table as it was made. Also gives its totals afterwards."""
    warehouse = setup.peers.folder(workload) / "warehouse"
    restore = partial(setup.peers.folder, workload)
    run = best_of(setup.runs, bergy(warehouse, "sql", "-c", statement), prepare=restore)
    return run, first_row(output_of(bergy(warehouse, "sql", "-c", workloads.ORDER_TOTALS.format(table))))


def upsert(mode: str, setup: Setup) -> Result:
    folder, table = setup.peers.folder("upsert"), f"orders_{mode}"
    run, totals = run_change(
        setup, "upsert", table, workloads.UPSERT.format(table, folder / "changes.parquet")
    )
    peer = setup.peers.time(f"upsert.{mode}", "Spark", folder)
    return Result(Goal("Spark", 3, 1000), run, totals, EXPECTED["upsert"], peer)


def compact(setup: Setup) -> Result:
    run, totals = run_change(setup, "compact", "orders", "CALL system.rewrite_data_files('db.orders')")
    peer = setup.peers.time("compact", "Spark", setup.peers.folder("compact"))
    return Result(Goal("Spark", 6, 500), run, totals, EXPECTED["compact"], peer)


def look_after(arguments: list[str], setup: Setup) -> Result:
    """On the planning table, which must come out as it was."""
    folder = setup.peers.folder("plan")
    before = run_plan(setup, folder)[1]
    run = best_of(setup.runs, bergy(folder / "warehouse", *arguments))
    return Result(Goal(peak_mb=500), run, run_plan(setup, folder)[1], before, files=int(before[0]))


def verify(setup: Setup) -> Result:
    """Beside a query that reads every value of the table."""
    warehouse = setup.peers.folder("tpch") / "warehouse"
    run = best_of(setup.runs, bergy(warehouse, "verify", "db.lineitem"))
    scan = best_of(
        setup.runs, bergy(warehouse, "sql", "-c", "SELECT count(*), max(COLUMNS(*)) FROM db.lineitem")
    )
    peer = Timing("a scan", scan.seconds, scan.peak_mb, answer(result_sets(scan.output)[0][0][:1]))
    rows = answer([json.loads(run.output)["rows"]])
    return Result(Goal("a scan", 0.5), run, rows, EXPECTED["load.month"][:1], peer)


def tpch(setup: Setup) -> Result:
    folder = setup.peers.folder("tpch")
    with tempfile.NamedTemporaryFile("w", suffix=".sql") as script:
        print("USE db", *workloads.tpch_queries(folder), sep=";\n", file=script, flush=True)
        run = best_of(setup.runs, bergy(folder / "warehouse", "sql", "-f", script.name))
    digest = workloads.tpch_digest(result_sets(run.output))
    peer = setup.peers.time("tpch", "DuckDB", folder)
    return Result(Goal("DuckDB", 1 / 1.5), run, digest, EXPECTED["tpch"], peer)


def logged(warehouse: Path) -> tuple[Answer, int]:
    """The rows of `db.log` and the right ones among them. Also gives the number of files."""
    files = json.loads(output_of(bergy(warehouse, "plan", "db.log")))["files"]
    return first_row(output_of(bergy(warehouse, "sql", "-c", workloads.LOG_CHECK))), files


def append(case: str, speedup: int, writers: int, commits_each: int, setup: Setup) -> Result:
    """An append that fails ends its process with an error, and so fails the case."""
    count, commits = commits_each * BATCH_ROWS, writers * commits_each
    sources = [streams.log_file(setup.data, n * count, (n + 1) * count) for n in range(writers)]
    with tempfile.TemporaryDirectory(dir=setup.data) as scratch:
        warehouse = Path(scratch) / "warehouse"
        commands = [streams.small_commits(warehouse, source) for source in sources]
        run = best_of(setup.runs, *commands, prepare=partial(streams.empty_log, warehouse))
        totals, files = logged(warehouse)
    if peer := setup.peers.time(case, "Java", setup.peers.folder(case)):
        # Rates are compared, so the peer is taken to make up for its failed appends at its own pace.
        rows = peer.answer[0] + peer.failed * BATCH_ROWS
        seconds = peer.seconds * commits / (commits - peer.failed)
        peer = replace(peer, seconds=seconds, answer=answer([rows, rows, rows / BATCH_ROWS]))
    given = totals + answer([len(run.output.splitlines())])
    expected = answer([writers * count, writers * count, commits])
    return Result(Goal("Java", speedup), run, given, expected, peer, files)


def commit(setup: Setup) -> Result:
    return append("commit", 4, 1, setup.peers.COMMITS, setup)


def ingest_jsonl(setup: Setup) -> Result:
    source = streams.log_file(setup.data, 0, JSONL_ROWS)
    with tempfile.TemporaryDirectory(dir=setup.data) as scratch:
        warehouse = Path(scratch) / "warehouse"
        empty = partial(streams.empty_log, warehouse)
        run = best_of(setup.runs, streams.ingest(warehouse, source), prepare=empty)
        totals, files = logged(warehouse)
    expected = answer([JSONL_ROWS, JSONL_ROWS])
    return Result(Goal(rows_per_second=500_000), run, totals, expected, files=files, rows=JSONL_ROWS)


def ingest_long(setup: Setup) -> Result:
    """One run. The first 100 commits do not count, since their list of snapshots is still short."""
    rows = LONG_COMMITS * BATCH_ROWS
    source = streams.log_file(setup.data, 0, rows)
    with tempfile.TemporaryDirectory(dir=setup.data) as scratch:
        warehouse = Path(scratch) / "warehouse"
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


def from_python(case: str, speedup: int, workload: str, expected: Answer | None, setup: Setup) -> Result:
    return python_cases.compare(case, speedup, partial(setup.peers.folder, workload), expected, setup.runs)


APPENDED_ROWS = workloads.PYTHON_APPENDS * BATCH_ROWS
APPENDED = answer([APPENDED_ROWS, sum(range(APPENDED_ROWS)), workloads.PYTHON_APPENDS])

CASES: dict[str, Callable[[Setup], Result]] = {
    "plan.all": partial(plan, "plan.all"),
    "plan.bounds": partial(plan, "plan.bounds"),
    "plan.one_manifest": plan_one_manifest,
    "load.month": load_month,
    "load.sorted": partial(load_beyond_memory, ["--sort-by", "key"], 10),
    "load.wide": partial(load_beyond_memory, ["--partition-by", "bucket(5000, key)"], 10_000),
    "first_answer": first_answer,
    "tpch": tpch,
    "deletes.dv": partial(deletes, "dv", Goal("DuckDB", 2)),
    "deletes.eq": partial(deletes, "eq", Goal("Spark", 3)),
    "upsert.mor": partial(upsert, "mor"),
    "upsert.cow": partial(upsert, "cow"),
    "compact": compact,
    "doctor": partial(look_after, ["doctor", "db.events"]),
    "expire": partial(look_after, ["sql", "-c", workloads.EXPIRE_ALL]),
    "verify": verify,
    "commit": commit,
    "contend": partial(append, "contend", 3, workloads.WRITERS, workloads.COMMITS_EACH),
    "ingest.jsonl": ingest_jsonl,
    "ingest.long": ingest_long,
    "store.point": partial(store_query, "store.point", Goal(round_trips=8), range(STORE_ID, STORE_ID + 1)),
    "store.plan": store_plan,
    "store.scan": partial(store_query, "store.scan", Goal(share_of_sequential=0.1), range(STORE_ROWS)),
    "serve.loads": partial(serve, servers.loads, servers.LOADS_EACH, 5),
    "serve.commits": partial(serve, servers.commits, servers.COMMITS_EACH, 2),
    "python.plan": partial(from_python, "plan", 50, "plan", None),
    "python.upsert": partial(from_python, "upsert", 8, "upsert", EXPECTED["upsert"]),
    "python.append": partial(from_python, "append", 10, "commit", APPENDED),
    "python.scan": partial(from_python, "scan", 1, "tpch", EXPECTED["load.month"]),
}
