"""Lazy frames: the rows are those that Polars would choose, and what is not needed is not read."""

import operator
import os
import random
import subprocess
import sys
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import reduce
from uuid import UUID
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from polars import col
from polars.testing import assert_frame_equal

import bergy
from bergy._polars_filter import widened_filter

ENGINES = ["in-memory", "streaming"]
NAN, INF = float("nan"), float("inf")
TIMES = [
    datetime(1969, 12, 31, 23, 59, 59, 999999),
    datetime(1970, 1, 1),
    datetime(2024, 3, 10, 2, 30),
    datetime(2024, 3, 10, 2, 30, 0, 1),
]
TEXTS = ["", "a", "a%", "a%b", "a_", "ab", "it's", "a\\", "a\0", "é", "\ud7ff", "\U0010ffff", "x" * 40, "--"]
FLOATS = [0.0, -0.0, 0.1, 0.30000000000000004, -1.5, 1.0, 16777217.0, 1e-45, 3e38, NAN, INF, -INF]
# A column's type in Iceberg and in Polars, and its values.
COLUMNS = {
    "i": ("int", pl.Int32, [0, 1, 2, -1, 2**31 - 1, -(2**31)]),
    "l": ("long", pl.Int64, [0, 1, -7, 2**53, 2**53 + 1, 2**63 - 1, -(2**63)]),
    "f": ("float", pl.Float32, FLOATS),
    "d": ("double", pl.Float64, [*FLOATS, 5e-324, 2.0**53, 1.7976931348623157e308]),
    "m": (
        "decimal(9, 2)",
        pl.Decimal(9, 2),
        [Decimal(x) for x in ("0", "0.1", "-1.5", "1.23", "9999999.99")],
    ),
    "s": ("string", pl.String, TEXTS),
    "odd `na.me'": ("string", pl.String, TEXTS),
    "b": ("boolean", pl.Boolean, [True, False]),
    "y": ("binary", pl.Binary, [b"", b"a", b"\0", b"\xff", b"\xff" * 20]),
    "day": ("date", pl.Date, [date(1, 1, 1), date(1969, 12, 31), date(1970, 1, 1), date(2024, 3, 10)]),
    "t": ("time", pl.Time, [time(0), time(2, 30), time(23, 59, 59, 999999)]),
    "ts": ("timestamp", pl.Datetime("us"), TIMES),
    "tz": ("timestamptz", pl.Datetime("us", "UTC"), [each.replace(tzinfo=UTC) for each in TIMES]),
    "ns": ("timestamp_ns", pl.Datetime("ns"), TIMES),
}
NUMBERS = [
    1,
    2**40,
    2**53 + 1,
    0.1,
    1.5,
    2.0**53,
    Decimal("1.234"),
    Decimal("1.230"),
    pl.lit(0.1, pl.Float64),
]
NUMBERS += [pl.lit(0.1, pl.Float32), pl.lit(2**63, pl.UInt64), pl.lit(None)]
MOMENTS = [date(2024, 3, 10), *TIMES, *(pl.lit(each, pl.Datetime("ms")) for each in TIMES)]
MOMENTS += [pl.lit(ticks).cast(pl.Datetime("ns")) for ticks in (-1, 1, 1001)]
# Values of other types, which Polars casts or rounds.
STRANGERS = dict.fromkeys("ilfdm", NUMBERS) | dict.fromkeys(["day", "ts", "ns"], MOMENTS)
STRANGERS["tz"] = [each.replace(tzinfo=UTC).astimezone(ZoneInfo("Asia/Tokyo")) for each in TIMES]
STRANGERS["t"] = [pl.lit(1).cast(pl.Time)]
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


def awkward_table(catalog, rng, partitioning):
    types = {name: kind for name, (kind, _, _) in COLUMNS.items()}
    table = catalog.create_table(
        "db.t",
        {"row": "long", **types, "st": "struct<i: int, s: string>"},
        partition_spec=partitioning,
        properties={"format-version": 3},
    )
    for first in range(0, 36, 6):
        columns = {
            name: pl.Series(rng.choices(rng.sample([*values, None], 3), k=6), dtype=dtype)
            for name, (_, dtype, values) in COLUMNS.items()
        }
        frame = pl.DataFrame({"row": range(first, first + 6), **columns})
        table.append(
            frame.with_columns(
                col("ns") + pl.duration(nanoseconds=col("row") % 2, time_unit="ns"),
                st=pl.when(col("row") % 4 > 0).then(pl.struct("i", "s")),
            )
        )
    return table


def random_test(rng):
    name = rng.choice(list(COLUMNS))
    _, dtype, values = COLUMNS[name]
    column = col("st").struct.field(name) if name in ("i", "s") and rng.random() < 0.4 else col(name)
    if dtype.is_numeric() and rng.random() < 0.15:
        column = column.cast(rng.choice([pl.Int64, pl.Int8, pl.Float32, pl.Float64]), strict=False)
    if name in ("ts", "ns") and rng.random() < 0.15:
        column = column.cast(rng.choice([pl.Date, pl.Datetime("ms")]))

    def value():
        chosen = rng.choice(STRANGERS[name] if name in STRANGERS and rng.random() < 0.3 else values)
        return chosen if isinstance(chosen, pl.Expr) else pl.lit(chosen)

    listed = rng.sample([*values, None], rng.randrange(4))
    tests = [
        lambda: rng.choice(COMPARISONS)(column, value()),
        lambda: rng.choice(COMPARISONS)(column, value()),
        lambda: rng.choice(COMPARISONS)(value(), column),
        lambda: rng.choice([column.eq_missing, column.ne_missing])(value()),
        lambda: column.is_between(value(), value(), rng.choice(["both", "left", "right", "none"])),
        lambda: column.is_in(listed, nulls_equal=rng.random() < 0.5),
        lambda: column.is_in(pl.Series(listed, dtype=dtype).implode(), nulls_equal=rng.random() < 0.5),
        lambda: rng.choice([column, col("st")]).is_null(),
        column.is_not_null,
        lambda: rng.choice([col("row") % 3 == 0, col("i") < col("l"), col("b")]),
    ]
    if dtype == pl.String:
        tests += [lambda: column.str.starts_with(rng.choice(TEXTS))] * 4
    if dtype.is_float():
        tests += [column.is_nan, column.is_not_nan]
    return rng.choice(tests)()


def random_predicate(rng, depth=2):
    if depth == 0 or rng.random() < 0.45:
        predicate = random_test(rng)
    else:
        join = rng.choice([operator.and_, operator.or_, operator.xor, pl.any_horizontal, pl.all_horizontal])
        predicate = join(random_predicate(rng, depth - 1), random_predicate(rng, depth - 1))
    return ~predicate if rng.random() < 0.35 else predicate


@pytest.fixture
def pushed(monkeypatch):
    """The filters that scans are given."""
    texts, original = [], bergy.Scan.filter
    monkeypatch.setattr(bergy.Scan, "filter", lambda scan, text: texts.append(text) or original(scan, text))
    return texts


@pytest.mark.parametrize("partitioning", ["", "truncate(1, s), day(tz)", "f, bucket(2, l)"])
def test_pushdown_keeps_the_rows_that_polars_chooses(catalog, pushed, partitioning):
    rng = random.Random(os.environ.get("BERGY_SEED", "") + partitioning)
    table = awkward_table(catalog, rng, partitioning)
    eager, lazy = table.scan().to_polars(), table.to_polars()
    for _ in range(200):
        try:
            predicate = random_predicate(rng)
            expected = eager.filter(predicate)["row"].to_list()
        except (pl.exceptions.PolarsError, TypeError):
            continue  # Polars refuses these types together.
        found = lazy.filter(predicate).select("row").collect(engine=rng.choice(ENGINES))["row"].to_list()
        if found != expected:  # Polars' optimizer changes the meaning of a few predicates.
            expected = eager.lazy().filter(predicate).collect()["row"].to_list()
        assert found == expected, f"{predicate} as {pushed[-1:]}"
    assert sum(text != "true" for text in pushed) > 60


@pytest.fixture
def halves(catalog):
    """Two files, of rows 0 to 2 and of rows 3 to 5."""
    table = catalog.create_table(
        "db.halves",
        "id: int, f: float, d: double, m: decimal(9, 2), s: string, b: boolean, day: date, t: time, "
        "ts: timestamp, tz: timestamptz, y: binary, st: struct<`a.b`: long>, maybe: long",
    )
    for is_late, ids in enumerate([range(3), range(3, 6)]):
        rows = [
            {
                "id": n,
                "f": n + 0.5,
                "d": NAN if is_late else n / 10,
                "m": Decimal(n),
                "s": ("ab" if is_late else "a%") + str(n),
                "b": not is_late,
                "day": date(2024, 1, 1 + n),
                "t": time(n),
                "ts": datetime(2024, 1, 1, n),
                "tz": datetime(2024, 1, 1, n, tzinfo=UTC),
                "y": bytes([n]),
                "st": {"a.b": n},
                "maybe": n if is_late else None,
            }
            for n in ids
        ]
        table.append(pl.DataFrame(rows, schema_overrides={"maybe": pl.Int64}))
    return table


def path_of(table, row_filter):
    [task] = table.scan(row_filter).plan_files()
    return task.file_path.removeprefix("file://")


def ids_of(lazy, engine="in-memory"):
    return lazy.collect(engine=engine)["id"].to_list()


FIRST_HALF = [
    col("id") < 3,
    pl.lit(3) > col("id"),
    col("id").cast(pl.Int64) <= 2,
    col("id").is_in([0, 1, 2, None]),
    col("id").is_between(0, 3, "left"),
    reduce(operator.or_, [col("id") == n for n in range(-250, 3)]),
    (col("id") < 3) & (col("id") % 7 < 5),
    ~((col("id") >= 3) | (col("id") % 7 == 6)),
    col("f") < 2.6,
    col("d") <= 0.2,
    col("d").is_not_nan(),
    col("m") < Decimal("2.01"),
    col("s").str.starts_with("a%"),
    ~col("s").str.starts_with("ab"),
    col("s").is_in(["a%0", "a%1", "a%2", "it's"]),
    col("b"),
    col("b").eq_missing(True),
    col("day") < date(2024, 1, 4),
    col("t") < time(3),
    col("ts") < datetime(2024, 1, 1, 3),
    col("tz") < datetime(2024, 1, 1, 3, tzinfo=UTC),
    col("y") < b"\x03",
    col("st").struct.field("a.b") < 3,
    col("maybe").is_null(),
]


@pytest.mark.parametrize("predicate", FIRST_HALF, ids=lambda predicate: str(predicate)[:50])
def test_a_filter_spares_a_file(halves, predicate):
    os.remove(path_of(halves, "id = 5"))
    for engine in ENGINES:
        assert ids_of(halves.to_polars().filter(predicate), engine) == [0, 1, 2]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_failure_keeps_its_class(halves, engine):
    os.remove(path := path_of(halves, "id = 5"))
    with pytest.raises(bergy.NotFoundError, match=os.path.basename(path)):
        halves.to_polars().filter(col("id") % 7 < 3).collect(engine=engine)
    with pytest.raises(bergy.ValidationError, match="no column nope"):
        halves.scan("nope = 1").lazy()


@pytest.mark.parametrize("engine", ENGINES)
def test_only_the_columns_in_use_are_read(catalog, engine):
    table = catalog.create_table("db.t", "id: long, noise: binary, other: long")
    noise = [random.Random(n).randbytes(1000) for n in range(100)]
    table.append(pl.DataFrame({"id": range(100), "noise": noise, "other": range(100)}))
    with open(path := path_of(table, "true"), "r+b") as file:
        file.seek(os.path.getsize(path) // 2)
        file.write(bytes(100))
    lazy = table.to_polars()
    assert ids_of(lazy.filter(col("other") < 2).select("id"), engine) == [0, 1]
    assert lazy.select(pl.len()).collect(engine=engine).item() == 100
    with pytest.raises(Exception, match=os.path.basename(path)):
        lazy.collect(engine=engine)


@pytest.mark.parametrize("engine", ENGINES)
def test_limits_and_filters_keep_their_order(halves, engine):
    scans = [halves.scan(), halves.scan(limit=4), halves.scan("id <> 1 -- odd", ["s", "id"], limit=4)]
    scans += [halves.scan("id = 0 OR id > 2"), halves.scan(limit=0), halves.scan("false")]
    queries = [
        lambda frame: frame,
        lambda frame: frame.head(5),
        lambda frame: frame.slice(2, 3),
        lambda frame: frame.tail(2),
        lambda frame: frame.filter(col("id") > 2),
        lambda frame: frame.filter(col("id") < 3),
        lambda frame: frame.head(4).filter(col("id") > 2),
        lambda frame: frame.head(4).filter(col("id") < 3),
        lambda frame: frame.filter(col("id") > 2).head(2),
        lambda frame: frame.filter(col("id") < 3).head(2),
        lambda frame: frame.with_row_index().filter(col("id") > 2),
        lambda frame: frame.filter(col("id") > col("id").mean()),
        lambda frame: frame.filter(col("id") > 2).select("s"),
        lambda frame: frame.select("s", "id"),
        lambda frame: frame.select(pl.len()),
        lambda frame: frame.filter(col("id") > 2).select(pl.len()),
        lambda frame: frame.filter(col("id").map_batches(lambda s: s > 2, pl.Boolean)),
        lambda frame: frame.sort("id", descending=True).head(2),
        lambda frame: frame.join(frame.filter(col("id") > 2), on="id").sort("id"),
    ]
    for scan in scans:
        for query in queries:
            assert_frame_equal(query(scan.lazy()).collect(engine=engine), query(scan.to_polars()))


def test_an_empty_table_has_its_columns(catalog):
    lazy = catalog.create_table("db.t", "id: long, s: string").to_polars()
    for engine in ENGINES:
        assert lazy.filter(col("id") > 1).collect(engine=engine).schema == {"id": pl.Int64, "s": pl.String}
        assert lazy.select(pl.len()).collect(engine=engine).item() == 0


def test_a_frame_stays_at_its_snapshot_with_that_schema(halves):
    lazy, before = halves.to_polars(), halves.current_snapshot().snapshot_id
    halves.update_schema().rename_column("id", "old").rename_column("maybe", "id").commit()
    halves.delete("old = 1")
    for frame in (lazy, halves.scan(at=before).lazy()):
        assert ids_of(frame.filter(col("id") < 3)) == [0, 1, 2]


def test_odd_names_are_projected(catalog):
    names = ["a.b", "a b", "A", "`", "select", "é"]
    frame = pl.DataFrame({name: [n, n + 10] for n, name in enumerate(names)})
    (table := catalog.create_table("db.t", frame)).append(frame)
    for n, name in enumerate(names):
        assert table.to_polars().filter(col(name) < 10).select(name).collect().rows() == [(n,)]


def test_types_that_polars_lacks_and_hidden_columns(catalog):
    key = UUID(int=2**127)
    table = catalog.create_table(
        "db.t",
        "id: long, u: uuid, x: fixed[2], m: map<string, long>, l: list<long>, v: variant",
        partition_spec="bucket(4, u)",
        properties={"format-version": 3},
    )
    catalog.sql(
        f"INSERT INTO db.t VALUES (1, '{key}', X'0102', MAP {{'a': 1}}, [1], 5::VARIANT), "
        "(2, NULL, NULL, NULL, NULL, NULL)"
    )
    scan = table.refresh().scan().select("id", "u", "x", "m", "l", "v", "_pos", "_file")
    eager = scan.to_polars()
    predicates = [col(name).is_null() for name in eager.columns] + [col("_pos") == 0, col("_file") != ""]
    predicates += [col("x") == b"\1\2", col("x") > b"\1", col("x") != b"\1", col("l").list.contains(1)]
    for name, test in [
        ("u", lambda u: u == key.bytes),
        ("u", lambda u: u > b"\x7f"),
        ("v", lambda v: v.struct.field("value").is_null()),
    ]:
        is_wrapped = type(eager.schema[name]).__name__ == "Extension"
        predicates.append(test(col(name).ext.storage() if is_wrapped else col(name)))
    for predicate in predicates:
        for each in (predicate, ~predicate):
            assert_frame_equal(scan.lazy().filter(each).collect(), eager.filter(each))


def test_a_negation_of_a_partly_understood_predicate(halves):
    """Polars' optimizer often moves negations inwards, so these are translated as they are written."""
    eager, unknown = halves.scan().to_polars(), col("id") % 2 == 0
    for predicate, kept in [
        (~((col("id") < 3) & unknown), [0, 1, 2, 3, 4, 5]),
        (~((col("id") < 3) | unknown), [3, 4, 5]),
        (~((col("id") < 3) & (col("id") > 0)), [0, 3, 4, 5]),
        (~(~(col("id") < 3) | unknown), [0, 1, 2]),
    ]:
        text = widened_filter(predicate, eager.schema, lambda _: True)
        assert sorted(n for (n,) in halves.scan(text, ["id"])) == kept
        assert set(eager.filter(predicate)["id"]) <= set(kept)


def test_a_deep_predicate_is_left_to_polars(halves):
    predicate = col("id") < 3
    for n in range(120):
        predicate = (predicate | (col("id") == -1 - n)) & (col("id") != 10 + n)
    assert ids_of(halves.to_polars().filter(predicate)) == [0, 1, 2]


def test_pyarrow_is_not_needed(halves):
    os.remove(path_of(halves, "id = 5"))
    program = f"""
import sys
sys.modules.update(pyarrow=None, pandas=None, pyiceberg=None)
import bergy, polars
lazy = bergy.connect().load_table({halves.metadata_location!r}).to_polars()
print(lazy.filter(polars.col("id").is_in([1, 2])).collect()["id"].to_list())
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[1, 2]\n"
