"""Times PyIceberg or DuckDB on one case, and prints a line of JSON: own_peer CASE FOLDER RUNS.

Each case imports only its own engine, because `first_answer` counts the whole process.
"""

import json
import sqlite3
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from bench import workloads

Timed = tuple[float, Sequence[object]]


def plan(case: str, folder: Path) -> Timed:
    from bench.own_data import catalog

    start = time.perf_counter()
    tasks = list(catalog(folder).load_table("db.events").scan(workloads.PLAN_FILTERS[case]).plan_files())
    return time.perf_counter() - start, [len(tasks), sum(task.file.record_count for task in tasks)]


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
        return seconds, [len(quantities), pc.sum(quantities).as_py()]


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
    return time.perf_counter() - start, workloads.tpch_digest(results) if case == "tpch" else results[0][0]


def main(case: str, folder: str, runs: str) -> None:
    work = {"plan": plan, "load": load}.get(case.partition(".")[0], query)
    seconds, result = min((work(case, Path(folder)) for _ in range(int(runs))), key=lambda run: run[0])
    print(json.dumps({"seconds": seconds, "result": result}, default=str))


if __name__ == "__main__":
    main(*sys.argv[1:])
