"""The wheel has its own SQLite, beside Python's in one process."""

import multiprocessing
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.exceptions import CommitFailedException

import bergy

TRY_TO_LOCK = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('BEGIN IMMEDIATE')"


@pytest.fixture(params=["delete", "wal"])
def database(request, catalog, tmp_path):
    catalog.create_table("db.t", "id: long")
    path = tmp_path / "warehouse/catalog.db"
    connection = sqlite3.connect(path)
    assert connection.execute(f"PRAGMA journal_mode = {request.param}").fetchone() == (request.param,)
    connection.close()
    return path


def append_each(catalog, ids):
    table = catalog.load_table("db.t")
    for each in ids:
        table.append(pa.table({"id": [each]}))


def ids_in(catalog):
    return sorted(each for (each,) in catalog.load_table("db.t").scan())


def test_no_commit_is_lost_in_a_race_with_pyiceberg(catalog, database):
    def append_with_pyiceberg(ids):
        theirs = SqlCatalog("bergy", uri=f"sqlite:///{database}", warehouse=str(database.parent))
        while ids:
            try:
                theirs.load_table("db.t").append(pa.table({"id": ids[-1:]}))
                ids.pop()
            except CommitFailedException:
                pass

    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(append_with_pyiceberg, list(range(first, first + 10))) for first in (0, 10)]
        writers += [pool.submit(append_each, catalog, range(first, first + 40)) for first in (20, 60)]
    for writer in writers:
        writer.result()
    assert ids_in(catalog) == list(range(100))


def test_a_commit_waits_for_a_lock_of_pythons_sqlite(catalog, database):
    holder = sqlite3.connect(database, isolation_level=None)
    holder.execute("BEGIN IMMEDIATE")
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(append_each, catalog, [1])
        with pytest.raises(TimeoutError):
            writer.result(timeout=0.5)
        holder.execute("ROLLBACK")
    assert ids_in(catalog) == [1]


def test_closing_a_catalog_leaves_the_lock_of_pythons_sqlite(database, catalog):
    holder = sqlite3.connect(database, isolation_level=None)
    holder.execute("BEGIN IMMEDIATE")
    assert bergy.connect(database.parent).list_tables("db") == [("db", "t")]
    other = subprocess.run([sys.executable, "-c", TRY_TO_LOCK, database], capture_output=True, check=False)
    assert b"database is locked" in other.stderr


@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_forked_children_do_not_share_their_parents_locks(catalog):
    catalog.create_table("db.t", "id: long")
    fork = multiprocessing.get_context("fork")
    children = [fork.Process(target=append_each, args=(catalog, range(n, n + 30))) for n in (0, 30, 60)]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert ids_in(catalog) == list(range(90))


def test_catalogs_that_are_dropped_leave_no_file_open(tmp_path):
    descriptors = tmp_path.joinpath("/proc/self/fd")
    for number in range(20):
        bergy.connect(tmp_path / str(number), properties={"fsync": False}).create_namespace("db")
    assert not [link for link in descriptors.iterdir() if link.resolve().is_relative_to(tmp_path)]
