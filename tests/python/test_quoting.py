"""`literal(v)` means v, and `identifier(n)` names n, in filters and in SQL."""

import json
import math
import os
import random
import struct
import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import StrEnum
from fractions import Fraction
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy
import pandas
import pyarrow as pa
import pytest

import bergy
from bergy import identifier, literal
from bergy.quoting import parts_of

RNG = random.Random(1)
TEXTS = [
    "",
    " ",
    "'",
    "''",
    "it's",
    "\\",
    "\\'",
    "a\\nb",
    "a\nb",
    '"',
    "`",
    "%",
    "--",
    "/*",
    ";",
    "$$",
    "é😀",
]
TEXTS += ["' OR 'a' = 'a", "NULL", "${x}", "?", "\u00a0", "a\r\nb"]
DOUBLES = [0.0, 0.1, -0.1, 0.30000000000000004, 1e22, 1e23, 2.0**63, 5e-324, -1e-7, sys.float_info.max]
DOUBLES += [RNG.uniform(-9, 9) for _ in range(20)] + [math.inf, -math.inf, math.nan]
NAIVE = [datetime.min, datetime(1969, 12, 31, 23, 59, 59, 999999), datetime(2024, 3, 10, 2, 30), datetime.max]
AWARE = [
    datetime(2024, 3, 10, 2, 30, tzinfo=UTC),
    datetime(2024, 11, 3, 1, 30, tzinfo=ZoneInfo("America/New_York")),
    datetime(2024, 3, 10, 2, 30, 0, 1, timezone(timedelta(hours=5, minutes=45))),
    datetime(1880, 1, 1, tzinfo=ZoneInfo("America/New_York")),  # Its offset has seconds.
]
VALUES = {
    "boolean": [True, False],
    "long": [0, -1, 2**53 + 1, 2**63 - 1, -(2**63)],
    "float": [struct.unpack("f", struct.pack("f", x))[0] for x in (0.1, -1e-45, 3e38, 16777216, math.inf)],
    "double": DOUBLES,
    "decimal(38, 10)": [Decimal(x) for x in ("0", "-0.1", "1E+5", "1E-10", "-" + "9" * 28 + "." + "9" * 10)],
    "decimal(38, 0)": [Decimal("9" * 38), Decimal("-" + "9" * 37 + "8")],
    "decimal(38, 38)": [Decimal("0." + "9" * 38), Decimal("0." + "9" * 37 + "8")],
    "string": TEXTS,
    "binary": [b"", b"\0", b"'", b"\\x41", b"\xff\xfe"],
    "date": [date.min, date(1582, 10, 10), date(1969, 12, 31), date.max],
    "time": [time.min, time(1, 2, 3), time.max],
    "timestamp": NAIVE,
    "timestamptz": AWARE,
    "uuid": [UUID(int=0), UUID(int=2**127), UUID(int=2**128 - 1)],
}


def same(found, value):
    if isinstance(value, datetime) and value.tzinfo:
        value = value.astimezone(UTC)  # Python never finds an ambiguous time equal to another zone's.
    return found == value or (found != found and value != value)


def table_of(catalog, name, kind, values):
    table = catalog.create_table(name, {"id": "long", "v": kind})
    plain = [each.bytes if isinstance(each, UUID) else each for each in values]
    column = pa.array(plain, pa.binary(16) if kind == "uuid" else table.schema().as_arrow().field("v").type)
    table.append(pa.table({"id": range(len(values)), "v": column}))
    return table


@pytest.mark.parametrize("kind", VALUES)
def test_a_literal_means_its_value(catalog, kind):
    values = VALUES[kind]
    table = table_of(catalog, "db.t", kind, values)
    for n, value in enumerate(values):
        for condition in (f"v = {literal(value)}", f"v IN {literal([value, None])}"):
            assert list(table.scan(condition, ["id"])) == [(n,)], condition
            assert list(catalog.sql(f"SELECT id FROM db.t WHERE {condition}")) == [(n,)], condition
    copy = catalog.create_table("db.copy", table.schema())
    for n, value in enumerate(values):
        catalog.sql(f"INSERT INTO db.copy VALUES ({n}, {literal(value)})")
    for (_, found), value in zip(sorted(copy.refresh().scan()), values, strict=True):
        assert same(found, value)


def test_a_literal_has_its_type_in_sql(catalog):
    for value in [
        None,
        True,
        -1,
        0.1,
        -1e-7,
        Decimal("-1.50"),
        "1",
        b"a",
        date.max,
        time.max,
        *NAIVE,
        *AWARE,
    ]:
        [(found,)] = catalog.sql(f"SELECT {literal(value)}")
        assert same(found, value) and type(found) is type(value)
    assert list(catalog.sql(f"SELECT 1 -{literal(-1)}, 1 -{literal(-0.0)}, 2")) == [(2, 1.0, 2)]


@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Kathmandu"])
def test_the_local_zone_changes_nothing(catalog, tmp_path, zone):
    moment = datetime(2024, 3, 10, 2, 30)  # New York has no such time.
    around = [moment + timedelta(minutes=15 * n) for n in range(-40, 40)]
    table_of(catalog, "db.naive", "timestamp", around)
    table_of(catalog, "db.aware", "timestamptz", [each.replace(tzinfo=UTC) for each in around])
    program = f"""
import datetime, json, bergy
from pyiceberg.expressions import EqualTo
catalog = bergy.connect({str(tmp_path / "warehouse")!r})
naive = {moment!r}
aware = naive.replace(tzinfo=datetime.UTC).astimezone()
found = []
for name, value in [("db.naive", naive), ("db.aware", aware)]:
    table, condition = catalog.load_table(name), f"v = {{bergy.literal(value)}}"
    found += [table.scan(each, ["id"]) for each in (condition, EqualTo("v", value))]
    found.append(catalog.sql(f"SELECT id FROM {{name}} WHERE {{condition}}"))
found.append(table.scan(EqualTo("v", naive), ["id"]))  # In UTC, as PyIceberg has it.
print(json.dumps([list(rows) for rows in found]))
"""
    output = subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"TZ": zone})
    assert json.loads(output) == [[[40]]] * 7


def test_a_nul_is_taken_by_filters_and_refused_by_sql(catalog):
    table = table_of(catalog, "db.t", "string", ["a", "a\0b"])
    condition = "v = " + literal("a\0b")
    assert list(table.scan(condition, ["id"])) == [(1,)]
    with pytest.raises(bergy.ValidationError):
        catalog.sql(f"SELECT id FROM db.t WHERE {condition}")


def test_other_libraries_values(catalog):
    assert literal(numpy.int32(-3)) == literal(-3)
    assert literal(numpy.float32(0.5)) == literal(numpy.float64(0.5)) == literal(0.5)
    assert literal(numpy.bool_(True)) == "TRUE"
    assert literal(StrEnum("Kind", {"A": "it's"}).A) == "'it''s'"
    table = catalog.create_table("db.t", "v: timestamp_ns", properties={"format-version": 3})
    table.append(pa.table({"v": pa.array([0, 1, 1, 2], pa.timestamp("ns"))}))
    condition = f"v = {literal(pandas.Timestamp(1))}"
    assert table.scan(condition).count() == 2
    assert list(catalog.sql(f"SELECT count(*) FROM db.t WHERE {condition}")) == [(2,)]


@pytest.mark.parametrize(
    "value", [[], {"a": 1}, timedelta(1), object(), time(1, tzinfo=UTC), pandas.NaT, Fraction(1, 3)]
)
def test_what_has_no_literal_is_refused(value):
    with pytest.raises(TypeError, match="cannot be written as a literal"):
        literal(value)


def test_an_identifier_names_its_column(catalog):
    names = ["a.b", "a b", "`", "a``b", '"', "'", "select", "true", "--", "1", "é😀", "\\", "a;b"]
    table = catalog.create_table(("odd db", "it's `t`"), dict.fromkeys(names, "long"))
    table.append(pa.table({name: [n, -1] for n, name in enumerate(names)}))
    for n, name in enumerate(names):
        assert parts_of(identifier("x", name)) == ("x", name)
        assert list(table.scan(f"{identifier(name)} >= 0", [name])) == [(n,)]
        query = f"SELECT {identifier(name)} FROM {identifier(*table.name())} WHERE {identifier(name)} >= 0"
        assert list(catalog.sql(query)) == [(n,)]


def test_a_numpy_duration_is_no_number():
    with pytest.raises(TypeError, match="cannot be written as a literal"):
        literal(numpy.timedelta64(5, "ns"))
