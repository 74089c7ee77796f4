"""Makes tables with deletes, and tables to change. bergy writes these, since PyIceberg cannot.

`source` is a folder that has `orders.parquet`.
"""

import shutil
from pathlib import Path

from bench.duck import connect
from bench.own_data import make_tpch_files
from bench.process import bergy, output_of

COPY_ON_WRITE = "'format-version'='2'"
MERGE_ON_READ = (
    "'format-version'='3', 'write.delete.mode'='merge-on-read', 'write.merge.mode'='merge-on-read'"
)
EQUALITY_COMMITS = 50


def run(folder: Path, statement: str) -> None:
    output_of(bergy(folder / "warehouse", "sql", "-c", statement))


def make_orders(folder: Path, source: Path, table: str, properties: str = COPY_ON_WRITE) -> None:
    run(folder, f"CREATE TABLE db.{table} TBLPROPERTIES ({properties}) AS FROM '{source}/orders.parquet'")


def make_deletes(folder: Path) -> None:
    make_tpch_files(folder, ["orders"])
    make_orders(folder, folder, "orders_dv", MERGE_ON_READ)
    run(folder, "DELETE FROM db.orders_dv WHERE o_orderkey % 10 = 0")


def make_equality_deletes(folder: Path, source: Path) -> None:
    """Each commit spans all keys, so that bounds rule out no delete file."""
    make_orders(folder, source, "orders_eq")
    events = folder / "deletes.jsonl"
    query = f"""COPY (SELECT 'd' AS op, {{'o_orderkey': o_orderkey}} AS before FROM '{source}/orders.parquet'
    WHERE o_orderkey % 10 = 0 ORDER BY hash(o_orderkey)) TO '{events}' (FORMAT json)"""
    batch = -(-connect(()).execute(query).fetchone()[0] // EQUALITY_COMMITS)
    options = ["--debezium", "--key", "o_orderkey", "--equality-deletes", "--no-upkeep"]
    output_of(
        bergy(folder / "warehouse", "ingest", "db.orders_eq", events, *options, "--batch-rows", str(batch))
    )


def write_changes(source: Path, scale: float = 1) -> None:
    chosen = f"FROM '{source}/orders.parquet' WHERE o_orderkey % 30 = 0"
    updates = f"SELECT * REPLACE ((o_totalprice + 1)::DECIMAL(15, 2) AS o_totalprice) {chosen}"
    inserts = f"SELECT * REPLACE (o_orderkey + {round(6_000_000 * scale)} AS o_orderkey) {chosen}"
    connect(()).sql(f"{updates} UNION ALL {inserts}").write_parquet(str(source / "changes.parquet"))


def make_upsert_files(folder: Path) -> None:
    make_tpch_files(folder, ["orders"])
    write_changes(folder)


def make_upsert_tables(folder: Path, source: Path, modes: tuple[str, ...] = ("cow", "mor")) -> None:
    shutil.rmtree(folder / "warehouse", ignore_errors=True)
    for mode in modes:
        make_orders(folder, source, f"orders_{mode}", MERGE_ON_READ if mode == "mor" else COPY_ON_WRITE)


def make_small_files(folder: Path, source: Path) -> None:
    shutil.rmtree(folder / "warehouse", ignore_errors=True)
    make_orders(folder, source, "orders", "'write.target-file-size-bytes'='25000'")
    run(folder, "ALTER TABLE db.orders UNSET TBLPROPERTIES ('write.target-file-size-bytes')")
