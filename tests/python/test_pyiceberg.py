"""PyIceberg's objects and programs, held to PyIceberg itself. docs/pyiceberg.md describes the outcome."""

import math
import operator
import os
import random
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from functools import reduce
from uuid import UUID

import pyarrow as pa
import pyiceberg.catalog
import pyiceberg.exceptions
import pytest
from pyiceberg import expressions as e
from pyiceberg import transforms, types
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.expressions.visitors import bind
from pyiceberg.io.pyarrow import expression_to_pyarrow
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table.sorting import NullOrder, SortDirection, SortField, SortOrder
from pyiceberg.types import NestedField

import bergy

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pyiceberg")

TIMES = [datetime(1969, 12, 31, 23, 59, 59, 999999), datetime(1970, 1, 1), datetime(2024, 3, 10, 2, 30)]
TEXTS = ["", "a", "a%", "a%b", "a_", "ab", "it's", "é", "\U0010ffff", "x" * 40]
FLOATS = [0.0, 0.1, -1.5, 1.0, 3e38]
TOKYO = timezone(timedelta(hours=9))
# A column's type, its values, and more literals that PyIceberg takes for it.
COLUMNS = {
    "i": ("int", [0, 1, -1, 2**31 - 1], [2**40, -(2**40), "1"]),
    "l": ("long", [0, 1, 2**53 + 1, -(2**63)], []),
    "f": ("float", [*FLOATS, math.inf, math.nan], [1, 1e300]),
    "d": ("double", [*FLOATS, 5e-324, -math.inf, math.nan], [1]),
    "m": ("decimal(9, 2)", [Decimal("0.00"), Decimal("-1.50"), Decimal("1.23")], [1, 1.234, "1.23"]),
    "s": ("string", TEXTS, []),
    "odd name": ("string", TEXTS, []),
    "b": ("boolean", [True, False], []),
    "y": ("binary", [b"", b"a", b"\xff"], []),
    "day": ("date", [date(1969, 12, 31), date(1970, 1, 1), date(2024, 3, 10)], [0, "2024-03-10"]),
    "t": ("time", [time.min, time(2, 30), time.max], ["02:30:00"]),
    "ts": ("timestamp", TIMES, [0, "2024-03-10T02:30:00", TIMES[2].replace(tzinfo=UTC).astimezone(TOKYO)]),
    "tz": (
        "timestamptz",
        [each.replace(tzinfo=UTC) for each in TIMES],
        [*TIMES, "2024-03-10T11:30:00+09:00"],
    ),
}
COMPARISONS = [e.EqualTo, e.NotEqualTo, e.LessThan, e.LessThanOrEqual, e.GreaterThan, e.GreaterThanOrEqual]


def theirs(tmp_path, name="db.t"):
    folder = tmp_path / "warehouse"
    return SqlCatalog("bergy", uri=f"sqlite:///{folder}/catalog.db", warehouse=str(folder)).load_table(name)


def random_expression(rng, depth=2):
    if depth and rng.random() < 0.5:
        join = rng.choice([e.And, e.Or, lambda first, _: e.Not(first)])
        return join(random_expression(rng, depth - 1), random_expression(rng, depth - 1))
    name = rng.choice(list(COLUMNS))
    kind, values, more = COLUMNS[name]
    name = "st.i" if name == "i" and rng.random() < 0.5 else name
    literals = [each for each in values + more if each == each]
    tests = [lambda: rng.choice(COMPARISONS)(name, rng.choice(literals))] * 3
    tests.append(lambda: rng.choice([e.IsNull, e.NotNull])(name))
    listed = [each for each in values if each == each]
    tests.append(lambda: rng.choice([e.In, e.NotIn])(name, rng.choices(listed, k=rng.randrange(4))))
    if kind == "string":
        tests += [lambda: rng.choice([e.StartsWith, e.NotStartsWith])(name, rng.choice(TEXTS))] * 2
    if kind in ("float", "double"):
        tests.append(lambda: rng.choice([e.IsNaN, e.NotNaN])(name))
    return rng.choice(tests)()


def ids_of(rows):
    return sorted(rows["id"].to_pylist())


@pytest.mark.parametrize(("partitioning", "has_gaps"), [("", True), ("b, year(tz)", True), ("b", False)])
def test_expressions_take_pyicebergs_rows(catalog, tmp_path, partitioning, has_gaps):
    """With nulls and NaN, PyIceberg's pruning can drop rows that its test of each row keeps."""
    rng = random.Random(os.environ.get("BERGY_SEED", "") + partitioning)
    kinds = {name: kind for name, (kind, _, _) in COLUMNS.items()}
    table = catalog.create_table("db.t", {"id": "long", **kinds, "st": "struct<i: int>"}, None, partitioning)
    for first in (0, 8):
        columns = {"id": list(range(first, first + 8))}
        for name, (_, values, _) in COLUMNS.items():
            pool = [*values, None] if has_gaps else [each for each in values if each == each]
            columns[name] = rng.choices(rng.sample(pool, min(3, len(pool))), k=8)
        columns["st"] = [{"i": each} for each in reversed(columns["i"])]
        table.append(pa.table(columns, table.schema().as_arrow()))
    other = theirs(tmp_path)
    rows = other.scan().to_arrow()
    for _ in range(60):
        expression = random_expression(rng)
        # It also prunes a float column by the double that was written, but tests rows by the nearest float.
        if has_gaps or "name='f'" in repr(expression):
            test = expression_to_pyarrow(bind(other.schema(), expression, True), other.schema())
            expected = ids_of(rows.filter(test))
        else:
            expected = ids_of(other.scan(expression, ("id",)).to_arrow())
        assert ids_of(table.scan(expression, ("id",)).to_arrow()) == expected, expression
        transaction = table.transaction()
        transaction.delete(expression)
        assert ids_of(transaction.table.scan().to_arrow()) == sorted({*range(16)} - {*expected}), expression
        transaction.abort()


def test_null_and_nan_in_expressions_and_in_text(catalog):
    table = catalog.create_table("db.t", "id: long, x: double")
    table.append(pa.table({"id": [0, 1, 2, 3], "x": [0.0, 5.0, math.nan, None]}))
    for row_filter, expected in [
        (e.GreaterThan("x", 1), [1]),
        ("x > 1", [1, 2]),
        (e.Not(e.LessThan("x", 1)), [1, 2]),
        (e.NotIn("x", [0, 1]), [1, 2, 3]),
        ("x NOT IN (0, 1)", [1, 2]),
        (e.NotEqualTo("x", 0), [1, 2]),
        (e.NotNaN("x"), [0, 1]),
    ]:
        assert ids_of(table.scan(row_filter).to_arrow()) == expected, row_filter


def test_uuids_dotted_names_long_chains_and_refusals(catalog):
    table = catalog.create_table(
        "db.t", "id: long, u: uuid, `a.b`: long, v: variant", properties={"format-version": 3}
    )
    keys = [UUID(int=1), UUID(int=2**127)]
    table.append(pa.table({"id": [0, 1], "u": pa.array([k.bytes for k in keys], pa.uuid()), "a.b": [0, 1]}))
    chain = reduce(operator.or_, [e.EqualTo("id", n) for n in range(1, 250)])
    for each in (e.EqualTo("u", keys[1]), e.GreaterThan("u", str(keys[0])), e.EqualTo("a.b", 1), chain):
        assert list(table.scan(each, ["id"])) == [(1,)]
    for expression, complaint in [
        (e.EqualTo("nope", 1), "no column nope"),
        (e.EqualTo("id", "x"), "column id"),
    ]:
        with pytest.raises(bergy.ValidationError, match=complaint):
            table.delete(expression)
    with pytest.raises(bergy.UnsupportedError, match="LongType"):
        table.scan(types.LongType())


SCHEMA = Schema(
    NestedField(10, "id", types.LongType(), required=True),
    NestedField(20, "city", types.StringType(), doc="Where it's from"),
    NestedField(30, "ts", types.TimestampType()),
    NestedField(40, "n", types.IntegerType()),
    NestedField(50, "at", types.StructType(NestedField(51, "lat", types.DecimalType(9, 2)))),
    NestedField(60, "tags", types.ListType(61, types.StringType(), element_required=False)),
    NestedField(70, "more", types.MapType(71, types.StringType(), 72, types.FixedType(3), False)),
    identifier_field_ids=[10],
)
SPEC = PartitionSpec(
    PartitionField(30, 1000, transforms.DayTransform(), "the day"),
    PartitionField(10, 1001, transforms.BucketTransform(2), "id_bucket"),
    PartitionField(20, 1002, transforms.IdentityTransform(), "city"),
)
ORDER = SortOrder(
    SortField(20, transforms.TruncateTransform(3), SortDirection.DESC, NullOrder.NULLS_FIRST),
    SortField(51, transforms.IdentityTransform()),
)


def typical_program(load_catalog, errors, folder):
    """Yields what it sees along the way."""
    folder.mkdir()
    settings = {"type": "sql", "uri": f"sqlite:///{folder}/catalog.db", "warehouse": f"file://{folder}"}
    catalog = load_catalog("local", **settings)

    def layout(name):
        table = pyiceberg.catalog.load_catalog("local", **settings).load_table(name)
        return table.schema().model_dump_json(), table.spec().fields, table.sort_order().fields

    def rows(scan):
        return sorted(scan.to_arrow().to_pylist(), key=lambda row: row["id"])

    def frame(*ids, city="Oslo"):
        given = [{"id": n, "city": city, "ts": datetime(2024, 1, 1 + n % 2), "n": n} for n in ids]
        return pa.Table.from_pylist(
            given, pa.schema(field.remove_metadata() for field in list(SCHEMA.as_arrow())[:4])
        )

    catalog.create_namespace("db", {"owner": "me"})
    catalog.create_namespace_if_not_exists("db")
    catalog.update_namespace_properties("db", {"owner"}, {"team": "a"})
    yield catalog.list_namespaces(), catalog.load_namespace_properties("db")["team"]
    yield catalog.namespace_exists("db"), catalog.table_exists("db.wide")

    wide = catalog.create_table("db.wide", SCHEMA, partition_spec=SPEC, sort_order=ORDER)
    yield layout("db.wide")
    wide.append(frame(1, 2, 3, 4))
    wide.append(frame(5, city="Rome"))
    yield rows(wide.scan(e.EqualTo("city", "Rome")))
    yield sorted(task.file.record_count for task in wide.scan("ts >= '2024-01-02T00:00:00'").plan_files())
    yield sorted(wide.inspect.partitions().to_pydict()["record_count"])
    yield wide.schema().column_names[:1], wide.schema().find_field("at.lat").field_id
    yield (
        str(wide.schema().find_type("at.lat")),
        wide.schema().identifier_field_names(),
        wide.schema().find_column_name(8),
    )
    yield [
        (field.name, str(field.field_type), field.required, field.optional)
        for field in wide.schema().columns[:4]
    ]

    table = catalog.create_table(("db", "t"), schema=frame().schema, properties={"owner": "me"})
    yield (
        layout("db.t"),
        table.name(),
        table.properties["owner"],
        table.current_snapshot(),
        table.format_version,
    )
    table.append(frame(1, 2, 3), snapshot_properties={"job": "7"})
    first = table.current_snapshot()
    yield first.summary["job"], first.summary["added-records"], first.parent_snapshot_id
    table.overwrite(frame(3, 4, city="Rome"), overwrite_filter=e.GreaterThan("id", 2))
    result = table.upsert(frame(4, 5, city="Bern"), join_cols=["id"])
    yield result.rows_updated, result.rows_inserted
    table.delete(delete_filter="id == 1")
    yield rows(table.scan()), rows(table.scan(snapshot_id=first.snapshot_id))
    yield rows(table.scan(row_filter="city like 'B%' and n is not null", selected_fields=("id", "city")))
    yield rows(table.scan().filter(e.In("id", [2, 3])).select("id")), table.scan().count()
    yield len(table.scan(limit=2).to_pandas()), table.scan().to_arrow_batch_reader().read_all().num_rows
    yield table.scan().to_duckdb("t").sql("SELECT sum(id) FROM t").fetchall(), table.scan().to_polars().shape

    with table.update_schema() as update:
        update.add_column("score", types.DoubleType(), doc="Of ten")
        update.add_column("at", types.StructType(NestedField(1, "x", types.IntegerType())))
        update.rename_column("city", "town")
        update.update_column("n", field_type=types.LongType())
        update.move_first("ts")
    with table.update_schema() as update:
        update.add_column(("at", "y"), types.StringType())
        update.delete_column("score")
    table.update_schema().union_by_name(pa.schema([("extra", pa.bool_())])).commit()
    with table.update_spec() as update:
        update.add_field("id", transforms.BucketTransform(4), "shard")
        update.add_field("ts", transforms.DayTransform())
        update.add_identity("town")
    table.update_spec().remove_field("shard").commit()
    table.update_sort_order().desc("id", transforms.IdentityTransform()).commit()
    yield layout("db.t"), rows(table.scan())

    with table.transaction() as transaction:
        transaction.set_properties(a="1", b="2")
        transaction.remove_properties("owner")
        transaction.delete(e.EqualTo("town", "Rome"))
    yield table.properties["a"], "owner" in table.properties, rows(table.scan())

    last = table.current_snapshot().snapshot_id
    table.manage_snapshots().create_tag(first.snapshot_id, "v1").create_branch(last, "work").commit()
    yield (
        sorted(table.refs()),
        rows(table.scan().use_ref("v1")),
        table.snapshot_by_name("work").snapshot_id == last,
    )
    yield (
        sorted(table.inspect.refs().to_pydict()["name"]),
        table.history()[0].snapshot_id == first.snapshot_id,
    )
    table.manage_snapshots().rollback_to_snapshot(first.snapshot_id).commit()
    yield rows(table.scan())
    table.manage_snapshots().set_current_snapshot(last).remove_branch("work").commit()
    table.maintenance.expire_snapshots().older_than(datetime.now(UTC) + timedelta(seconds=1)).commit()
    yield len(table.snapshots()), len(table.inspect.snapshots().to_pylist())
    yield sum(table.inspect.files().to_pandas()["record_count"]), rows(table.refresh().scan())

    catalog.rename_table("db.wide", "db.renamed")
    catalog.drop_table("db.renamed")
    yield catalog.list_tables("db")
    yield catalog.register_table("db.again", wide.metadata_location).scan().count()
    for error, action in [
        (errors.NoSuchTableError, lambda: catalog.load_table("db.wide")),
        (errors.NoSuchTableError, lambda: catalog.drop_table("db.wide")),
        (errors.TableAlreadyExistsError, lambda: catalog.create_table("db.t", SCHEMA)),
        (errors.NamespaceAlreadyExistsError, lambda: catalog.create_namespace("db")),
        (errors.NoSuchNamespaceError, lambda: catalog.list_tables("nope")),
        (errors.NamespaceNotEmptyError, lambda: catalog.drop_namespace("db")),
        (ValueError, lambda: table.scan("nope = 1").to_arrow()),
        (ValueError, lambda: table.append(pa.table({"nope": [1]}))),
    ]:
        with pytest.raises(error):
            action()


def test_a_typical_program_sees_the_same(tmp_path):
    expected = typical_program(pyiceberg.catalog.load_catalog, pyiceberg.exceptions, tmp_path / "theirs")
    found = typical_program(bergy.load_catalog, bergy, tmp_path / "ours")
    for ours, others in zip(found, expected, strict=True):
        assert ours == others
