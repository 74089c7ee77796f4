"""One program, run through bergy's package or through PyIceberg: PACKAGE CASE FOLDER.

Prints the seconds from loading the table to the end of the work, and the answer.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench.workloads import BATCH_ROWS, PLAN_FILTERS, PYTHON_APPENDS

Open = Callable[[Path], Any]
seconds: list[float] = []


@contextmanager
def timed() -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds.append(time.perf_counter() - start)


def totals(rows: Any, column: str) -> list[Any]:
    return [rows.num_rows, pc.sum(rows[column]).as_py()]


def plan(catalog_in: Open, folder: Path) -> list[Any]:
    """The first plan of a new connection, so that no cache of manifests helps."""
    catalog = catalog_in(folder)
    with timed():
        tasks = catalog.load_table("db.events").scan().plan_files()
        return [len(tasks), sum(task.file.record_count for task in tasks)]


def plan_again(where: str, catalog_in: Open, folder: Path) -> list[Any]:
    """For bergy alone. The table is loaded anew, as it is for a second statement or request."""
    catalog = catalog_in(folder)
    catalog.load_table("db.events").scan(where).plan()
    with timed():
        second = catalog.load_table("db.events").scan(where).plan()
    return [second.files, second.records]


def upsert(catalog_in: Open, folder: Path) -> list[Any]:
    catalog, changes = catalog_in(folder), pq.read_table(folder / "changes.parquet")
    changes = changes.cast(catalog.load_table("db.orders_cow").schema().as_arrow())
    with timed():
        table = catalog.load_table("db.orders_cow")
        table.upsert(changes, join_cols=["o_orderkey"])
    return totals(table.scan(selected_fields=("o_totalprice",)).to_arrow(), "o_totalprice")


def append(catalog_in: Open, folder: Path) -> list[Any]:
    ids = pa.array(range(PYTHON_APPENDS * BATCH_ROWS))
    times = pc.add(ids, 1_704_067_200).cast(pa.timestamp("s")).cast(pa.timestamp("us"))
    rows = pa.table({"id": ids, "ts": times, "name": ids.cast(pa.string()), "amount": pc.divide(ids, 4.0)})
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        Path(scratch, "warehouse").mkdir()
        catalog = catalog_in(Path(scratch))
        catalog.create_namespace("db")
        table = catalog.create_table("db.log", rows.schema)
        with timed():
            for offset in range(0, rows.num_rows, BATCH_ROWS):
                table.append(rows.slice(offset, BATCH_ROWS))
        return [*totals(table.scan().to_arrow(), "id"), len(table.snapshots())]


def scan(catalog_in: Open, folder: Path) -> list[Any]:
    catalog = catalog_in(folder)
    with timed():
        rows = catalog.load_table("db.lineitem").scan().to_arrow()
    return totals(rows, "l_quantity")


def main(package: str, case: str, folder: str) -> None:
    load_catalog = import_module({"bergy": "bergy", "PyIceberg": "pyiceberg.catalog"}[package]).load_catalog

    def catalog_in(place: Path) -> Any:
        return load_catalog(
            "bergy", uri=f"sqlite:///{place}/warehouse/catalog.db", warehouse=f"{place}/warehouse"
        )

    works: dict[str, Callable[[Open, Path], list[Any]]]
    works = {"plan": plan, "upsert": upsert, "append": append, "scan": scan}
    works |= {f"{name}.again": partial(plan_again, where) for name, where in PLAN_FILTERS.items()}
    result = works[case](catalog_in, Path(folder))
    print(json.dumps({"seconds": seconds[0], "result": result}, default=str))


if __name__ == "__main__":
    main(*sys.argv[1:])
