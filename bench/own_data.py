"""Makes input files, and tables of them. PyIceberg writes the tables, so neither timed reader is at home."""

import sys
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog

from bench.duck import connect
from bench.process import output_of
from bench.workloads import TPCH_TABLES

# In Arrow: two 64-bit integers, a string's offset and seven hashes of 32 characters.
WIDE_ROW_BYTES = 8 + 8 + 4 + 7 * 32


def catalog(folder: Path) -> Any:
    warehouse = folder / "warehouse"
    warehouse.mkdir(parents=True, exist_ok=True)
    opened = SqlCatalog("bergy", uri=f"sqlite:///{warehouse}/catalog.db", warehouse=str(warehouse))
    opened.create_namespace_if_not_exists("db")
    return opened


def read_rows(path: Path) -> Any:
    """The generator marks text as string views, which PyIceberg cannot split into partitions."""
    fields = [f.with_type(pa.string()) if f.type == pa.string_view() else f for f in pq.read_schema(path)]
    return pq.read_table(path, schema=pa.schema(fields))


def make_tpch_files(folder: Path, tables: list[str], scale: float = 1) -> None:
    generator = Path(sys.executable).with_name("tpchgen-cli")
    output_of(
        [
            generator,
            "parquet",
            f"--scale-factor={scale:g}",
            "--tables",
            ",".join(tables),
            "--output-dir",
            folder,
        ]
    )


def make_tpch_tables(folder: Path, tables: list[str]) -> None:
    make_tpch_files(folder, tables)
    for name in tables:
        rows = read_rows(folder / f"{name}.parquet")
        catalog(folder).create_table(f"db.{name}", rows.schema).append(rows)


def make_tpch(folder: Path) -> None:
    make_tpch_tables(folder, TPCH_TABLES)
    write_tpch_queries(folder)


def write_tpch_queries(folder: Path, scale: float = 1) -> None:
    for number, query in connect(("tpch",)).sql("FROM tpch_queries()").fetchall():
        # The specification divides this one parameter by the scale.
        text = query.replace("0.0001000000", f"{0.0001 / scale:.10f}") if number == 11 else query
        (folder / f"q{number:02}.sql").write_text(text)


def make_wide_rows(folder: Path, count: int) -> None:
    """`rows.parquet`, whose `id` counts from 0 and whose `key` is in no order."""
    columns = "id, (hash(id) >> 1)::BIGINT AS key, repeat(md5(id::VARCHAR), 7) AS payload"
    rows = connect(()).sql(f"SELECT {columns} FROM range({count}) AS numbers(id)")
    rows.write_parquet(str(folder / "rows.parquet"), compression="zstd")
