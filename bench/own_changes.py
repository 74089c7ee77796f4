"""Makes tables with deletes, and tables to change. bergy writes these, since PyIceberg cannot."""

import shutil
from pathlib import Path

from bench.duck import connect
from bench.own_data import make_tpch_files
from bench.process import bergy, output_of

MERGE_ON_READ = (
    "'format-version'='3', 'write.delete.mode'='merge-on-read', 'write.merge.mode'='merge-on-read'"
)


def run(folder: Path, statement: str) -> None:
    output_of(bergy(folder / "warehouse", "sql", "-c", statement))


def make_orders(folder: Path, table: str, properties: str = "'format-version'='2'") -> None:
    run(folder, f"CREATE TABLE db.{table} TBLPROPERTIES ({properties}) AS FROM '{folder}/orders.parquet'")


def make_deletes(folder: Path) -> None:
    make_tpch_files(folder, ["orders"])
    make_orders(folder, "orders_dv", MERGE_ON_READ)
    run(folder, "DELETE FROM db.orders_dv WHERE o_orderkey % 10 = 0")


def make_upsert_files(folder: Path) -> None:
    make_tpch_files(folder, ["orders"])
    chosen = f"FROM '{folder}/orders.parquet' WHERE o_orderkey % 30 = 0"
    updates = f"SELECT * REPLACE ((o_totalprice + 1)::DECIMAL(15, 2) AS o_totalprice) {chosen}"
    inserts = f"SELECT * REPLACE (o_orderkey + 6000000 AS o_orderkey) {chosen}"
    connect(()).sql(f"{updates} UNION ALL {inserts}").write_parquet(str(folder / "changes.parquet"))


def make_upsert_tables(folder: Path) -> None:
    shutil.rmtree(folder / "warehouse", ignore_errors=True)
    make_orders(folder, "orders_cow")
    make_orders(folder, "orders_mor", MERGE_ON_READ)


def make_small_files(folder: Path) -> None:
    shutil.rmtree(folder / "warehouse", ignore_errors=True)
    make_orders(folder, "orders", "'write.target-file-size-bytes'='25000'")
    run(folder, "ALTER TABLE db.orders UNSET TBLPROPERTIES ('write.target-file-size-bytes')")
