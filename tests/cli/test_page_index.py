"""Skipping pages never changes an answer, whoever wrote the file."""

import random
import uuid
from datetime import time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli.table_files import data_files

ROWS = 40_000


def sample_rows():
    chance = random.Random(1)
    ids = range(ROWS)

    def sparse(make, kind):
        """With lone nulls, and whole pages of them."""
        return pa.array([None if n % 11 == 0 or 9000 <= n < 15000 else make(n) for n in ids], kind)

    return pa.table(
        {
            "id": pa.array(ids),
            "falling": sparse(lambda n: -n // 3, pa.int32()),
            "v": sparse(lambda n: float("nan") if n % 5000 == 7 else n / 8, pa.float64()),
            "name": sparse(lambda n: f"{n:06}" + "x" * (n % 70), pa.string()),
            "word": sparse(lambda n: f"w{n // 3000:02}", pa.string()),
            "flag": sparse(lambda n: n > 30_000, pa.bool_()),
            "price": sparse(lambda n: Decimal(n - 20_000) * 10**15, pa.decimal128(30, 2)),
            "at": sparse(lambda n: time(n // 3600, n // 60 % 60, n % 60), pa.time64("us")),
            "key": sparse(lambda n: uuid.UUID(int=n).bytes, pa.binary(16)),
            "tags": sparse(lambda n: [n] * (n % 3), pa.list_(pa.int64())),
            "inner": sparse(lambda n: {"n": n}, pa.struct([("n", pa.int64())])),
            "noise": pa.array([chance.randbytes(40) for _ in ids]),
        }
    )


def random_filter(chance, depth=2):
    if depth > 0 and chance.random() < 0.6:
        left, right = random_filter(chance, depth - 1), random_filter(chance, depth - 1)
        return f"({left} {chance.choice(['AND', 'OR'])} {right})"
    n = chance.choice([0, 999, 1000, 8999, 15000, ROWS - 1, chance.randrange(ROWS), chance.randrange(ROWS)])
    return chance.choice(
        [
            f"id IN ({n}, {chance.randrange(ROWS)})",
            f"id BETWEEN {n} AND {n + 1500}",
            f"falling < {-n // 3}",
            f"v > {n / 8}",
            f"name LIKE '{n // 100:04}%'",
            f"word = 'w{n // 3000:02}'",
            f"price = {(n - 20_000) * 10**15}",
            f'"inner".n = {n}',
            "flag",
            "name IS NULL",
            "word IS NOT NULL",
        ]
    )


def load(bergy, path):
    settings = ["write.parquet.page-row-limit=1000", "write.parquet.page-size-bytes=20000"]
    pq.write_table(sample_rows(), path)
    bergy.run("load", "db.t", path, *(word for setting in settings for word in ("--property", setting)))


def adopt(bergy, path, **options):
    pq.write_table(sample_rows(), path, data_page_size=3000, write_batch_size=100, **options)
    bergy.sql(f"CREATE TABLE db.t AS FROM '{path}' LIMIT 0; ALTER TABLE db.t DROP COLUMN key")
    bergy.sql(f"CALL system.add_files('db.t', '{path}')")


WRITERS = {
    "bergy": load,
    "pyarrow": lambda bergy, path: adopt(bergy, path, write_page_index=True),
    "version 2 pages": lambda bergy, path: adopt(
        bergy, path, write_page_index=True, data_page_version="2.0", compression="gzip", use_dictionary=False
    ),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_filters_give_the_rows_that_a_whole_read_gives(bergy, tmp_path, writer):
    WRITERS[writer](bergy, tmp_path / "rows.parquet")
    bergy.sql("ALTER TABLE db.t SET TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')")
    bergy.sql("DELETE FROM db.t WHERE id BETWEEN 20000 AND 20100 OR id IN (5, 31000)")
    assert bergy.plan("db.t", "id = 25000", "--row-groups")["rows_skipped_by_page_index"] >= ROWS - 1100
    chance = random.Random(writer)
    digest = "SELECT count(*), sum(id - _pos) AS drift, bit_xor(hash(t)) FROM (SELECT *, _pos FROM db.t) t"
    queries = "; ".join(f"{digest} WHERE {random_filter(chance)}" for _ in range(30))
    whole = bergy.sql(f"SET bergy.filter_pushdown = false; {queries}")
    assert bergy.sql(queries) == whole
    assert {row["drift"] for row in whole} <= {0, None}
    assert bergy.value("SELECT count(*) FROM db.t") == ROWS - 103


def test_flat_types_read_back_through_the_index(bergy, tmp_path):
    load(bergy, tmp_path / "rows.parquet")
    bergy.run("scan", "db.t", "--where", "id BETWEEN 14990 AND 16010", "--output", tmp_path / "some.parquet")
    names = ["id", "flag", "price", "at", "key", "word", "tags", "inner"]
    given = pq.read_table(tmp_path / "some.parquet", columns=names).to_pylist()
    assert given == sample_rows().select(names).slice(14990, 1021).to_pylist()


def test_a_file_without_an_index_is_read_whole(bergy, tmp_path):
    adopt(bergy, tmp_path / "rows.parquet", write_page_index=False)
    assert bergy.plan("db.t", "id = 25000", "--row-groups")["rows_skipped_by_page_index"] == 0
    assert bergy.column("SELECT word FROM db.t WHERE id = 25000") == ["w08"]


def test_a_damaged_index_is_an_error(bergy, tmp_path):
    load(bergy, tmp_path / "rows.parquet")
    (path,) = data_files(bergy)
    footer = pq.read_metadata(path)
    last = footer.row_group(0).column(footer.num_columns - 1)
    content = bytearray(path.read_bytes())
    content[(last.dictionary_page_offset or last.data_page_offset) + last.total_compressed_size + 60] ^= 4
    path.write_bytes(content)
    assert "fail their checksum" in bergy.refuses_sql("SELECT word FROM db.t WHERE id = 25000")
