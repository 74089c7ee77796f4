"""Times PyIceberg or DuckDB on one case, and prints a line of JSON: own_peer CASE FOLDER RUNS.

Each case imports only its own engine, because `first_answer` counts the whole process.
"""

import json
import logging
import sqlite3
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from threading import Barrier
from typing import Any, NamedTuple

from bench import workloads


class Timed(NamedTuple):
    seconds: float
    result: Sequence[object]
    failed: int = 0


def plan(case: str, folder: Path) -> Timed:
    from bench.own_data import catalog

    start = time.perf_counter()
    tasks = list(catalog(folder).load_table("db.events").scan(workloads.PLAN_FILTERS[case]).plan_files())
    return Timed(time.perf_counter() - start, [len(tasks), sum(task.file.record_count for task in tasks)])


def load(_case: str, folder: Path) -> Timed:
    import pyarrow.compute as pc
    from pyiceberg.transforms import MonthTransform

    from bench.own_data import catalog, read_rows

    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        start = time.perf_counter()
        rows = read_rows(folder / "lineitem.parquet")
        table = catalog(Path(scratch)).create_table("db.lineitem", rows.schema)
        table.update_spec().add_field("l_shipdate", MonthTransform()).commit()
        table.append(rows)
        seconds = time.perf_counter() - start
        quantities = table.scan(selected_fields=("l_quantity",)).to_arrow()["l_quantity"]
        return Timed(seconds, [len(quantities), pc.sum(quantities).as_py()])


def load_plain(_case: str, folder: Path) -> Timed:
    from bench.duck import connect

    connection = connect(())
    connection.execute("SET preserve_insertion_order = false")  # Each thread then writes a file of its own.
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        start = time.perf_counter()
        rows = connection.read_parquet(str(folder / "lineitem.parquet"))
        rows.write_parquet(scratch, compression="zstd", per_thread_output=True)
        seconds = time.perf_counter() - start
        written = connection.read_parquet(f"{scratch}/*.parquet")
        return Timed(seconds, written.aggregate("count(*), sum(l_quantity)").fetchone())


def log_rows(start: int, stop: int) -> Any:
    from bench.duck import connect

    return connect(()).sql(workloads.LOG_ROWS.format(start, stop)).to_arrow_table()


def write_log(folder: Path, rows: Any, gate: Barrier) -> tuple[float, int]:
    """Gives the seconds from when all writers are ready, and how many appends failed."""
    from pyiceberg.exceptions import CommitFailedException

    from bench.own_data import catalog

    logging.disable(logging.WARNING)  # One for each retry.
    opened, failed = catalog(folder), 0
    gate.wait()
    start = time.perf_counter()
    for offset in range(0, len(rows), workloads.BATCH_ROWS):
        try:
            opened.load_table("db.log").append(rows.slice(offset, workloads.BATCH_ROWS))
        except CommitFailedException:
            failed += 1
    return time.perf_counter() - start, failed


def append(case: str, folder: Path) -> Timed:
    from multiprocessing import get_context

    from bench.own_data import catalog

    writers, commits = (
        (1, workloads.OWN_COMMITS) if case == "commit" else (workloads.WRITERS, workloads.COMMITS_EACH)
    )
    count, context = commits * workloads.BATCH_ROWS, get_context("spawn")
    shares = [log_rows(n * count, (n + 1) * count) for n in range(writers)]
    with tempfile.TemporaryDirectory(dir=folder) as scratch, context.Manager() as manager:
        table = catalog(Path(scratch)).create_table("db.log", shares[0].schema)
        gate = manager.Barrier(writers)
        with context.Pool(writers) as pool:
            done = pool.starmap(write_log, [(Path(scratch), rows, gate) for rows in shares])
        seconds, failed = zip(*done, strict=True)
        return Timed(max(seconds), [table.refresh().scan().count()], sum(failed))


def store(case: str, folder: Path) -> Timed:
    import pyarrow.compute as pc
    from pyiceberg.table import StaticTable

    place = json.loads((folder / "table.json").read_text())
    start = time.perf_counter()
    table = StaticTable.from_metadata(**place)
    if case == "store.plan":
        tasks = list(table.scan().plan_files())
        return Timed(time.perf_counter() - start, [len(tasks), sum(task.file.record_count for task in tasks)])
    ids = table.scan(workloads.STORE_FILTERS[case]).to_arrow()["id"]
    return Timed(time.perf_counter() - start, [len(ids), pc.sum(ids).as_py()])


def duckdb_with_views(folder: Path) -> Any:
    from bench.duck import connect

    connection = connect()
    # With this cache, DuckDB applies one deletion vector of a Puffin file to the data files of the others.
    connection.execute("SET enable_external_file_cache = false")
    connection.execute("CREATE SCHEMA db; USE db")
    with closing(sqlite3.connect(folder / "warehouse/catalog.db")) as catalog:
        for name, location in catalog.execute("SELECT table_name, metadata_location FROM iceberg_tables"):
            connection.execute(f"CREATE VIEW {name} AS FROM iceberg_scan('{location}')")
    return connection


def query(case: str, folder: Path) -> Timed:
    connection = duckdb_with_views(folder)
    one = workloads.ORDER_TOTALS.format("orders_dv") if case == "deletes.dv" else workloads.FIRST_QUERY
    queries = workloads.tpch_queries(folder) if case == "tpch" else [one]
    start = time.perf_counter()
    results = [connection.execute(text).fetchall() for text in queries]
    seconds = time.perf_counter() - start
    return Timed(seconds, workloads.digest(results) if case == "tpch" else results[0][0])


def main(case: str, folder: str, runs: str) -> None:
    groups = {"plan": plan, "load": load, "commit": append, "contend": append, "store": store}
    work = load_plain if case == "load.flat" else groups.get(case.partition(".")[0], query)
    best = min((work(case, Path(folder)) for _ in range(int(runs))), key=lambda run: run.seconds)
    print(json.dumps(best._asdict(), default=str))


if __name__ == "__main__":
    main(*sys.argv[1:])
