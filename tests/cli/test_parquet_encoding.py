"""PyArrow reads bergy's Parquet as the rows that went in, with the statistics that it would write itself."""

import math
import random
import struct
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli.table_files import data_files

FLOATS = [0.0, -0.0, math.nan, math.inf, -math.inf, 1.5]
MAKERS = {
    pa.int32(): lambda n: (n * 2654435761) % 2**32 - 2**31,
    pa.int64(): lambda n: (n << 40) * (-1) ** n,
    pa.float32(): lambda n: FLOATS[n] if n < len(FLOATS) else n / 4,
    pa.float64(): lambda n: FLOATS[n] if n < len(FLOATS) else -n / 4,
    pa.string(): lambda n: ["", "\0", "é", "\0\0"][n] if n < 4 else str(n) * (n % 5),
    pa.binary(): lambda n: bytes([n % 256]) * (n % 11),
    pa.decimal128(9, 2): lambda n: Decimal(50 - n) / 100,
    pa.decimal128(18, 0): lambda n: Decimal(n - 3) * 10**12,
}


def random_column(chance, kind, rows):
    """Stretches of one value, of a few, of many and of nulls."""
    variety = chance.choice([1, 2, 3, 9, 300, 5000])
    cells = []
    while len(cells) < rows:
        length = chance.choice([1, 7, 8, 9, 503, 505, 1100])
        nulls = chance.choice([0, 0, 0, 0.01, 0.5, 1])
        first, spread = chance.randrange(variety), chance.choice([1, variety])
        numbers = ((first + chance.randrange(spread)) % variety for _ in range(length))
        cells += [None if chance.random() < nulls else MAKERS[kind](n) for n in numbers]
    return pa.array(cells[:rows], kind)


def exactly(value):
    return struct.pack("d", value) if isinstance(value, float) else value


def facts(path):
    footer = pq.read_metadata(path)
    groups = map(footer.row_group, range(footer.num_row_groups))
    statistics = [group.column(i).statistics for group in groups for i in range(group.num_columns)]
    return [(s.null_count, s.has_min_max and (exactly(s.min), exactly(s.max))) for s in statistics]


@pytest.mark.parametrize("seed", range(8))
def test_rows_and_statistics_are_those_of_pyarrow(bergy, tmp_path, seed):
    chance = random.Random(seed)
    count, group_rows = chance.choice([1, 9, 4000, 7000]) if seed > 3 else 7000, 3000
    rows = pa.table({f"c{i}": random_column(chance, kind, count) for i, kind in enumerate(3 * list(MAKERS))})
    rows = rows.append_column(pa.field("id", pa.int64(), nullable=False), pa.array(range(count)))
    source = tmp_path / "rows.parquet"
    pq.write_table(rows, source, row_group_size=group_rows)
    settings = {
        "compression-codec": ["zstd", "gzip", "snappy", "uncompressed"][seed % 4],
        "row-group-limit": group_rows,
        "page-row-limit": chance.choice([13, 1000, 20000]),
        "page-size-bytes": chance.choice([500, 1 << 20]),
        "dict-size-bytes": chance.choice([40, 1000, 1 << 20]),
    }
    bergy.run("load", "db.t", source, *(f"--property=write.parquet.{k}={v}" for k, v in settings.items()))
    (path,) = data_files(bergy)
    written = pq.read_table(path, page_checksum_verification=True)
    for name in rows.column_names:
        assert list(map(exactly, written[name].to_pylist())) == list(map(exactly, rows[name].to_pylist()))
    assert facts(path) == facts(source)
    bergy.run("verify", "db.t")


def test_scattered_partitions_keep_their_rows_in_order(bergy, tmp_path):
    ids = range(60_000)
    source = tmp_path / "rows.parquet"
    # Two values 4,096 apart share a place among the partitions that were found lately.
    pq.write_table(pa.table({"id": ids, "p": pa.array([n * 7 % 20 * 2048 for n in ids], pa.int32())}), source)
    bergy.run("load", "db.t", source, "--partition-by", "p")
    files = [pq.ParquetFile(path).read().to_pydict() for path in data_files(bergy)]
    assert sorted(file["id"] for file in files) == [list(ids[first::20]) for first in range(20)]
    bergy.run("verify", "db.t")


def test_a_dictionary_is_only_for_columns_that_gain_by_it(bergy):
    columns = "id AS unique_id, id // 4 AS rising, (hash(id) % 1000)::BIGINT AS few, 'w' || id % 9 AS word"
    bergy.sql(f"CREATE TABLE db.t AS SELECT {columns} FROM range(50000) ORDER BY id")
    group = pq.read_metadata(*data_files(bergy)).row_group(0)
    assert [group.column(i).has_dictionary_page for i in range(4)] == [False, False, True, True]
