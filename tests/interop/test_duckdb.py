"""DuckDB's Iceberg extension, a third reader of the format, on bergy's tables."""

import pytest
from interop.engines import from_arrow, plain, properties
from interop.samples import EVERYTHING, fill, values

from bench.duck import connect


@pytest.mark.parametrize("version", [1, 2, 3])
def test_duckdb_reads_every_type(version, bergy, table):
    fill(bergy, table, EVERYTHING, f"PARTITIONED BY (days(tz)) {properties({'format-version': version})}")
    (description,) = bergy.rows("describe", table)
    scan = f"SELECT * FROM iceberg_scan('{description['metadata_location']}')"
    expected = plain(values(EVERYTHING))
    with connect() as duckdb:
        assert from_arrow(duckdb.sql(f"{scan} ORDER BY id").to_arrow_table()) == expected
        assert from_arrow(duckdb.sql(f"{scan} WHERE tz < '1970-01-01'").to_arrow_table()) == expected[:1]
