"""bergy alone on a workload at its size, and then at ten times that, under one memory limit.

The right answers are DuckDB's, from the plain files. Only those files are kept, since the tables are large.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bench import history, own_changes, own_data, streams, workloads
from bench.duck import connect
from bench.peers import SharedPeers, made_once
from bench.process import Run, bergy, best_of, output_of
from bench.report import Goal, Result, grows_within
from bench.running import Setup, ask, first_row, plan_of, run_load, run_tpch, scaled
from bench.workloads import BATCH_ROWS, ORDER_TOTALS, TPCH_TABLES, Answer, answer

KEPT_SNAPSHOTS = 100


class Outcome(NamedTuple):
    run: Run
    answer: Answer
    expected: Answer


def compare(work: Callable[[Setup], Outcome], setup: Setup) -> Result:
    """The large size runs once, for want of time. That can only count against bergy."""
    small = work(setup)
    large = work(replace(setup, runs=1, scale=10 * setup.scale))
    time = grows_within("time", 10, small.run.seconds, large.run.seconds, "s")
    run = replace(large.run, peak_mb=max(small.run.peak_mb, large.run.peak_mb))
    given, expected = small.answer + large.answer, small.expected + large.expected
    return Result(Goal(peak_mb=setup.tenfold_limit_mb), run, given, expected, own_verdicts=(time,))


def limit(setup: Setup) -> tuple[str, str]:
    return "--memory-limit", f"{setup.tenfold_limit_mb}MB"


def sources(setup: Setup) -> Path:
    def make(folder: Path) -> None:
        own_data.make_tpch_files(folder, TPCH_TABLES, setup.scale)
        own_data.write_tpch_queries(folder, setup.scale)
        own_changes.write_changes(folder, setup.scale)

    return made_once(setup.data / f"own/sources-{setup.scale:g}", make)


def plain_files(source: Path) -> Any:
    connection = connect(())
    connection.execute("CREATE SCHEMA db; USE db")
    for path in source.glob("*.parquet"):
        connection.execute(f"CREATE VIEW {path.stem} AS FROM '{path}'")
    return connection


def order_totals(source: Path, rows: str) -> Answer:
    return answer(plain_files(source).sql(f"SELECT count(*), sum(o_totalprice) FROM ({rows})").fetchone())


def load(layout: tuple[str, ...], setup: Setup) -> Outcome:
    source = sources(setup)
    arguments: list[str | Path] = [source / "lineitem.parquet", *layout, *limit(setup)]
    run, totals, _ = run_load(setup, "db.lineitem", arguments, workloads.LOAD_CHECK)
    return Outcome(run, totals, answer(plain_files(source).sql(workloads.LOAD_CHECK).fetchone()))


def tpch(setup: Setup) -> Outcome:
    source = sources(setup)
    queries = workloads.tpch_queries(source)
    with setup.scratch() as scratch:
        for table in TPCH_TABLES:
            output_of(bergy(scratch / "warehouse", "load", f"db.{table}", source / f"{table}.parquet"))
        run, digest = run_tpch(setup, scratch / "warehouse", queries, *limit(setup))

    def solve(folder: Path) -> None:
        connection = plain_files(source)
        right = workloads.digest(connection.sql(query).fetchall() for query in queries)
        (folder / "digest").write_text(" ".join(map(str, right)))

    return Outcome(run, digest, answer((made_once(source / "answers", solve) / "digest").read_text().split()))


def upsert(mode: str, setup: Setup) -> Outcome:
    source, table = sources(setup), f"orders_{mode}"
    statement = workloads.UPSERT.format(table, source / "changes.parquet")
    with setup.scratch() as scratch:
        make = partial(own_changes.make_upsert_tables, scratch, source, (mode,))
        run = best_of(
            setup.runs, bergy(scratch / "warehouse", "sql", "-c", statement, *limit(setup)), prepare=make
        )
        totals = ask(scratch / "warehouse", ORDER_TOTALS.format(table))
    merged = "FROM orders ANTI JOIN changes USING (o_orderkey) UNION ALL FROM changes"
    return Outcome(run, totals, order_totals(source, merged))


def equality_deletes(setup: Setup) -> Outcome:
    source, query = sources(setup), ORDER_TOTALS.format("orders_eq")
    with setup.scratch() as scratch:
        own_changes.make_equality_deletes(scratch, source)
        run = best_of(setup.runs, bergy(scratch / "warehouse", "sql", "-c", query, *limit(setup)))
    return Outcome(run, first_row(run.output), order_totals(source, "FROM orders WHERE o_orderkey % 10 <> 0"))


def compact(setup: Setup) -> Outcome:
    """The totals would be right if nothing were done, so the answer also says whether files were joined."""
    source = sources(setup)
    with setup.scratch() as scratch:
        warehouse = scratch / "warehouse"
        make = partial(own_changes.make_small_files, scratch, source)
        run = best_of(
            setup.runs, bergy(warehouse, "sql", "-c", workloads.COMPACT, *limit(setup)), prepare=make
        )
        plan = plan_of(warehouse, "db.orders")
        joined = plan["files"] <= 1 + plan["bytes"] // 10_000_000
        given = ask(warehouse, ORDER_TOTALS.format("orders")) + answer([int(joined)])
    return Outcome(run, given, order_totals(source, "FROM orders") + answer([1]))


def commit(setup: Setup) -> Outcome:
    """Each commit rewrites the list of snapshots, so the work is linear only once that list is full."""
    commits = scaled(SharedPeers.COMMITS, setup.scale)
    rows = commits * BATCH_ROWS
    source = streams.log_file(setup.data, 0, rows)
    with setup.scratch() as scratch:
        warehouse = scratch / "warehouse"
        options = ["--keep-snapshots", str(KEPT_SNAPSHOTS), *limit(setup)]
        empty = partial(streams.empty_log, warehouse)
        run = best_of(setup.runs, streams.small_commits(warehouse, source, *options), prepare=empty)
        given = ask(warehouse, workloads.LOG_CHECK) + answer([len(run.output.splitlines())])
    return Outcome(run, given, answer([rows, rows, commits]))


def open_snapshots(setup: Setup) -> Outcome:
    folder = history.table_of(setup, scaled(history.SNAPSHOTS, setup.scale))
    return Outcome(*history.run_open(setup, folder, *limit(setup)))
