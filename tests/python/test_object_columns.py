"""Python objects in a frame are stored as they are, or refused."""

from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pytest

import bergy

DAY, NAIVE = date(2024, 1, 1), datetime(2024, 1, 1, 10, 30)
ZONED = NAIVE.replace(tzinfo=timezone(timedelta(hours=2)))
NULLS = [None, float("nan"), np.float64("nan"), pd.NaT, pd.NA]


def frame_of(values):
    return pd.DataFrame({"id": range(len(values)), "c": pd.Series(values, dtype=object)})


@pytest.mark.parametrize(
    ("kind", "values", "message"),
    [
        ("date", [DAY, NAIVE], "dates and times without"),
        ("date", [DAY, 45000], "dates and numbers"),
        ("date", [DAY, float("nan"), 1.5], "dates and numbers"),
        ("date", [DAY, np.int64(45000)], "dates and numbers"),
        ("date", [DAY, Decimal(45000)], "dates and numbers"),
        ("date", [DAY, np.True_], "booleans and dates"),
        ("date", [DAY, np.datetime64(1, "ns")], "dates and times"),
        ("timestamp", [NAIVE, 45000], "numbers and times"),
        ("timestamp", [pd.Timestamp(1)], "nanoseconds"),
        ("timestamptz", [NAIVE, ZONED], "with a zone and times without"),
        ("time", [time(1), 5], "numbers and times of day"),
        ("time", [time(1, tzinfo=UTC)], "its zone"),
        ("long", [timedelta(1), 5], "durations and numbers"),
        ("long", [5, np.timedelta64(1, "ns")], "durations and numbers"),
        ("long", [5, UUID(int=1)], "UUIDs and numbers"),
        ("long", [5, np.float16(1.5)], "float16 and integers"),
        ("double", [1.5, True], "booleans and numbers"),
        ("list<date>", [[DAY], (NAIVE,)], "dates and times"),
        ("list<date>", [np.array([DAY, NAIVE])], "dates and times"),
        ("list<date>", [[DAY], np.array([45000])], "dates and numbers"),
        ("list<timestamp>", [np.array([1], "M8[ns]"), np.array([])], "numbers and times"),
        ("list<long>", [np.ma.array([1, 2], mask=[False, True])], "its mask"),
        ("list<string>", [["a"], "bc"], "lists and text"),
        ("struct<a: list<date>>", [{"a": [DAY]}, {"a": [45000]}], "dates and numbers"),
        ("map<string, date>", [{"a": DAY}, [("b", NAIVE)]], "dates and times"),
        ("map<string, double>", [{"a": float("nan"), "b": True}], "booleans and numbers"),
        ("map<date, long>", [{DAY: 1, NAIVE: 2}], "dates and times"),
        ("timestamptz", [NAIVE] * 16_384 + [ZONED], "with a zone and times without"),
        ("list<timestamp>", [[DAY]] * 16_384 + [[NAIVE]], "dates and times"),
    ],
    ids=range(29),
)
def test_what_would_be_changed_is_refused(catalog, kind, values, message):
    table = catalog.create_table("db.t", f"id: long, c: {kind}")
    for rows in (frame_of(values), [{"c": value} for value in values]):
        with pytest.raises(bergy.ValidationError, match=f"column c .*{message}"):
            table.append(rows)
    assert table.refresh().snapshots() == []


def test_every_way_in_refuses_a_mix(catalog):
    table, frame = catalog.create_table("db.t", "id: long, c: date"), frame_of([DAY, NAIVE])
    for call in (
        lambda: table.append(iter([frame])),
        lambda: table.append(frame.set_index("c")),
        lambda: table.append(frame.astype({"c": "category"})),
        lambda: table.overwrite(frame),
        lambda: table.dynamic_partition_overwrite(frame),
        lambda: table.upsert(frame, "id"),
        lambda: catalog.create_table("db.u", frame),
        lambda: catalog.sql("FROM $df", frames={"df": frame}),
    ):
        with pytest.raises(bergy.ValidationError, match="column c .* mixes dates and times"):
            call()


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("string", ["a"]),
        ("boolean", [True, np.False_]),
        ("double", [1, 1.5, np.int32(2), np.float32(0.5)]),
        ("decimal(9, 2)", [Decimal("1.5"), 2]),
        ("date", [DAY]),
        ("time", [time(1)]),
        ("timestamp", [NAIVE, pd.Timestamp(NAIVE)]),
        ("timestamptz", [ZONED, NAIVE.replace(tzinfo=UTC)]),
        ("list<date>", [[DAY, None], []]),
        ("struct<a: date, b: long>", [{"a": DAY, "b": 1}]),
        ("map<string, date>", [[("a", DAY)]]),
    ],
    ids=range(11),
)
def test_nulls_go_with_any_kind(catalog, kind, values):
    table = catalog.create_table("db.t", f"id: long, c: {kind}")
    table.append(frame_of(NULLS + values + NULLS))
    assert table.scan().to_pydict()["c"] == [None] * 5 + values + [None] * 5


def test_midnights_go_with_dates(catalog):
    table = catalog.create_table("db.t", "id: long, c: date")
    table.append(frame_of([DAY, datetime(2024, 1, 2)]))
    assert table.scan().to_pydict()["c"] == [DAY, date(2024, 1, 2)]


def test_arrays_go_with_lists(catalog):
    table = catalog.create_table("db.t", "id: long, c: list<long>")
    table.append(frame_of([np.array([1, 2]), [3, float("nan")], (4,)]))
    assert table.scan().to_pydict()["c"] == [[1, 2], [3, None], [4]]
