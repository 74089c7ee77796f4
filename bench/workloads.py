"""What each workload asks, and the right answers. An answer is a list of numbers."""

import zlib
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path

Answer = list[Decimal]

PLAN_FILES = 1_000_000
PLAN_ACCOUNT = 500_500
PLAN_FILTERS = {"plan.all": "true", "plan.bounds": f"account_id = {PLAN_ACCOUNT}"}

# The peer that writes files and no table.
PLAIN_PARQUET = "DuckDB to Parquet"

# In these the peer's start-up counts too.
WHOLE_PROCESS = ("first_answer", "deletes.dv")

BY_MONTH = ("--partition-by", "month(l_shipdate)")
LOAD_CHECK = "SELECT count(*), sum(l_quantity) FROM db.lineitem"
FIRST_QUERY = "SELECT count(*) FROM db.supplier WHERE s_nationkey = 7"
ORDER_TOTALS = "SELECT count(*), sum(o_totalprice) FROM db.{}"
UPSERT = """MERGE INTO db.{} t USING '{}' s ON t.o_orderkey = s.o_orderkey
WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"""
COMPACT = "CALL system.rewrite_data_files('db.orders')"
EXPIRE_ALL = "CALL system.expire_snapshots('db.events', older_than => now(), dry_run => true)"
TPCH_TABLES = ["customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"]

BATCH_ROWS = 100
OWN_COMMITS = 100  # Each of PyIceberg's commits is slower than the last, and 1,000 take many minutes.
PYTHON_APPENDS = 300
WRITERS, COMMITS_EACH = 8, 25
LOG_ROWS = """SELECT id, TIMESTAMP '2024-01-01' + to_seconds(id) AS ts, 'row ' || id AS name, id / 4 AS amount
FROM range({}, {}) AS numbers(id)"""
# How many rows there are, and how many different ones of them are right.
LOG_CHECK = """SELECT count(*), count(DISTINCT id) FILTER (
epoch(ts) = epoch(TIMESTAMP '2024-01-01') + id AND name = 'row ' || id AND amount * 4 = id) FROM db.log"""

STORE_FILES, STORE_FILE_ROWS = 200, 100
STORE_ROWS = STORE_FILES * STORE_FILE_ROWS
STORE_ID = 12_345
STORE_FILTERS = {"store.point": f"id = {STORE_ID}", "store.scan": "true"}


def answer(numbers: Iterable[object]) -> Answer:
    return [Decimal(str(number)) for number in numbers]


# These follow from TPC-H's data at scale factor 1.
EXPECTED = {
    "lineitem": answer([6_001_215, 153_078_795]),
    "deletes": answer([1_350_000, "204149833133.29"]),
    "upsert": answer([1_550_000, "234393953456.59"]),
    "compact": answer([1_500_000, "226829306447.46"]),
    "first_answer": answer([396]),
    "tpch": answer([20_086, 500_773_855]),
}


def tpch_queries(folder: Path) -> list[str]:
    return [path.read_text().strip().removesuffix(";") for path in sorted(folder.glob("q??.sql"))]


def digest(results: Iterable[Iterable[Sequence[object]]]) -> Answer:
    """How many rows the queries gave, and a checksum of them that ignores order and tiny fractions."""

    def text(cell: object) -> str:
        return format(float(cell), ".2f") if isinstance(cell, int | float | Decimal) else str(cell)

    lines: list[str] = []
    for number, rows in enumerate(results, 1):
        lines += (f"{number}|" + "|".join(map(text, row)) for row in rows)
    return answer([len(lines), zlib.crc32("\n".join(sorted(lines)).encode())])
