"""bergy.ray, on a real cluster of two nodes."""

import importlib.util
import ipaddress
import operator
import pickle
import random
import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from unittest import mock

import pandas
import pyarrow as pa
import pytest
import ray
from ray.data.block import BlockAccessor
from ray.data.expressions import col, lit

import bergy
import bergy.ray
from bergy._ray_read import Source

# By its path, since pytest does not put this folder on Python's.
spec = importlib.util.spec_from_file_location("ray_cluster", Path(__file__).with_name("ray_cluster.py"))
cluster = importlib.util.module_from_spec(spec)
spec.loader.exec_module(cluster)

RETRY = {"retry_exceptions": [bergy.StorageError], "max_retries": 3}


@pytest.fixture(scope="module")
def driver():
    with cluster.started() as run:
        yield run


def on_cluster(job):
    def test(driver, tmp_path):
        if failure := driver("test_ray", job.__name__, tmp_path):
            pytest.fail(failure, pytrace=False)

    test.job = lambda folder: job(bergy.connect(folder / "warehouse", properties={"fsync": False}))
    return test


def rows(ids):
    return pa.table(
        {"id": pa.array(ids, "int64"), "part": [n % 4 for n in ids], "text": [f"t{n}" for n in ids]}
    )


def events(catalog, appends=0, name="db.t", **more):
    """Each append has the next 100 ids."""
    table = catalog.create_table(name, "id: long, part: long, text: string", **more)
    for n in range(appends):
        table.append(rows(range(100 * n, 100 * n + 100)))
    return table


def blocks(start, count):
    return ray.data.from_arrow([rows(range(start + 100 * n, start + 100 * n + 100)) for n in range(count)])


def ids(source):
    if isinstance(source, bergy.Table):
        return sorted(n for (n,) in source.refresh().scan(selected_fields=["id"]))
    return sorted(row["id"] for row in source.take_all())


def litter(table):
    listed = {Path(file.file_path).name for file in table.refresh().scan().plan_files()}
    return {path.name for path in Path(table.location().removeprefix("file:")).rglob("*.parquet")} - listed


def delete_files(table):
    return {Path(file["file_path"]).name for file in table.inspect.delete_files().to_pylist()}


def assert_unchanged(table, location):
    assert table.refresh().metadata_location == location
    assert table.verify()


@on_cluster
def test_the_cluster_listens_on_loopback_alone(catalog):
    import psutil  # Ray brings it.

    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    addresses = {c.laddr.ip for p in processes for c in p.net_connections() if c.status == "LISTEN"}
    assert addresses and len(ray.nodes()) == 2
    assert all(ipaddress.ip_address(each.removeprefix("::ffff:")).is_loopback for each in addresses)


@on_cluster
def test_both_nodes_read_write_and_compact_within_their_share(catalog):
    source, target = events(catalog, 8), events(catalog, name="db.copy", partition_spec="part")
    cluster.plan_faults("stall")
    dataset = bergy.ray.read(source, override_num_blocks=8).materialize()
    cluster.plan_faults("stall")
    counts = bergy.ray.write(dataset, target, task_bytes=1, snapshot_properties={"a": 1})
    assert (counts.added, len(target.snapshots()), target.current_snapshot().summary["a"]) == (800, 1, "1")
    cluster.plan_faults("stall")
    rewritten = bergy.ray.compact(target)
    assert (rewritten.files, rewritten.added_files, len(target.snapshots())) == (32, 4, 2)
    assert ids(target) == list(range(800)) and target.verify()

    runs, nodes = cluster.runs(), {node["NodeID"]: node["Resources"] for node in ray.nodes()}
    for kind in ("read", "write", "rewrite"):
        assert {run["node"] for run in runs if run["kind"] == kind} == set(nodes), kind
    wrong = [run for run in runs if run["limits"] != [1, int(nodes[run["node"]]["memory"] / 2)]]
    assert not wrong


@on_cluster
def test_limits_are_the_users_or_else_the_tasks(catalog):
    reserved = int(min(node["Resources"]["memory"] for node in ray.nodes())) // 2
    bergy.ray.read(events(catalog, 1), num_cpus=0.1, memory=reserved).materialize()
    own = bergy.connect(catalog._native.settings()["warehouse"], threads=3, memory_limit=123 << 20)
    bergy.ray.read(own.load_table("db.t")).materialize()
    assert [run["limits"] for run in cluster.runs()] == [[1, reserved // 2], [3, 123 << 20]]


@on_cluster
def test_columns_and_filters_are_pushed_down(catalog):
    dataset = events(catalog, 8).scan("id < 700").to_ray()
    chosen = dataset.filter(expr=(col("id") >= 590) & (col("id") % 5 == 0)).select_columns(["text"])
    assert sorted(chosen.take_all(), key=str) == [{"text": f"t{n}"} for n in range(590, 700, 5)]
    runs = cluster.runs()
    assert sum(run["files"] for run in runs) == 2
    assert {tuple(run["columns"]) for run in runs} == {("id", "text")}
    renamed = dataset.rename_columns({"id": "part", "part": "id"}).filter(expr=col("part") == 7)
    assert renamed.take_all() == [{"part": 7, "id": 3, "text": "t7"}]
    assert list(dataset.select_columns(["text", "id"]).take(1)[0]) == ["text", "id"]
    assert dataset.filter(expr=col("text").str.starts_with("t69")).count() == 11
    with pytest.raises(bergy.ValidationError, match="no column ID"):
        dataset.select_columns(["ID"]).take_all()


@on_cluster
def test_counts_come_from_metadata_only_where_they_are_exact(catalog):
    table = events(catalog, 3)
    assert bergy.ray.read(table).count() == 300 and not cluster.runs()
    assert table.scan("id > 149").to_ray().count() == 150
    assert bergy.ray.read(table).filter(expr=col("id") > 249).count() == 50


@on_cluster
def test_deletes_of_every_kind_are_applied(catalog):
    for version in (2, 3):
        properties = {"format-version": version, "write.delete.mode": "merge-on-read"}
        table = events(catalog, 3, f"db.v{version}", properties=properties)
        table.delete("id IN (5, 150)")
        kinds = [(file["content"], file["file_format"]) for file in table.inspect.delete_files().to_pylist()]
        assert set(kinds) == {(1, "PARQUET" if version == 2 else "PUFFIN")}
        assert bergy.ray.read(table).count() == 298
        assert ids(bergy.ray.read(table)) == sorted(set(range(300)) - {5, 150})

    table = events(catalog, 3)
    warehouse = catalog._native.settings()["warehouse"]
    command = [Path(sys.executable).with_name("bergy"), "-w", warehouse, "ingest", "db.t", "--key", "id"]
    subprocess.run(
        [*command, "--equality-deletes"], input='{"id": 7, "part": 0, "text": "new"}\n', text=True, check=True
    )
    assert 2 in [file["content"] for file in table.refresh().inspect.delete_files().to_pylist()]
    assert bergy.ray.read(table).count() == 300
    assert [row["text"] for row in bergy.ray.read(table).filter(expr=col("id") == 7).take_all()] == ["new"]


@on_cluster
def test_a_dataset_keeps_its_state_also_in_another_process(catalog):
    table = events(catalog, 2)
    dataset = bergy.ray.read(table)
    table.overwrite(rows([1000]))
    table.update_schema().rename_column("text", "words").commit()
    late = dataset.filter(expr=col("id") > 197).select_columns(["text"])
    assert sorted(row["text"] for row in late.take_all()) == ["t198", "t199"]
    assert sorted(row["text"] for row in late.streaming_split(1)[0].iter_rows()) == ["t198", "t199"]
    # The workers have loaded the table by now, and must do so again.
    catalog.sql("ALTER TABLE db.t ADD COLUMN more int")
    assert bergy.ray.read(table.refresh()).take_all() == [
        {"id": 1000, "part": 0, "words": "t1000", "more": None}
    ]


@on_cluster
def test_limits_empty_tables_and_large_files(catalog):
    table = events(catalog)
    empty = bergy.ray.read(table)
    assert (empty.count(), empty.take_all(), empty.materialize().schema().names) == (
        0,
        [],
        ["id", "part", "text"],
    )
    assert table.append(empty).added == 0 and not table.snapshots()
    table.append(rows(range(100_000)))
    assert bergy.ray.read(table, override_num_blocks=4).materialize().num_blocks() == 4
    table.append(rows(range(-100, 0)))
    for scan in (table.scan(limit=150), table.scan("part = 1", limit=150), table.scan(limit=0)):
        first = sorted(row[0] for row in scan)
        assert (ids(scan.to_ray()), scan.to_ray().count()) == (first, len(first))
        assert ids(scan.to_ray().filter(expr=col("id") > 20)) == [n for n in first if n > 20]


@on_cluster
def test_the_tables_own_calls_take_a_dataset(catalog):
    table = events(catalog, partition_spec="part")
    assert table.append(blocks(0, 6)).added == 600
    assert len(table.scan().plan_files()) == 4 and len(cluster.runs()) == 1
    assert table.overwrite(blocks(1000, 1), "id >= 100").removed == 500
    frames = [
        pandas.DataFrame({"id": [n], "part": [1], "text": [text]}) for n, text in [(-1, None), (-2, "a")]
    ]
    assert table.dynamic_partition_overwrite(ray.data.from_pandas(frames)).removed == 50
    assert len(cluster.runs()) == 3
    expected = [-2, -1, *(n for n in [*range(100), *range(1000, 1100)] if n % 4 != 1)]
    assert ids(table) == expected
    assert table.upsert(blocks(0, 1), "id").rows_inserted == 25
    table.manage_snapshots().create_branch(table.current_snapshot().snapshot_id, "side").commit()
    with table.transaction() as transaction:
        transaction.delete(branch="side")
        transaction.append(blocks(5000, 1), branch="side")
    assert (table.scan().count(), table.scan(at="side").count()) == (177, 100)


@on_cluster
def test_wrong_calls_fail_before_any_task(catalog):
    table = events(catalog, 1)
    location, dataset = table.metadata_location, bergy.ray.read(table)
    for words, arguments in [
        ("mode must be", {"mode": "merge"}),
        ("needs the mode overwrite", {"overwrite_filter": "id > 1"}),
        ("nope", {"mode": "overwrite", "overwrite_filter": "nope > 1"}),
        ("Mars", {"timezone": "Mars/Olympus"}),
        ("task_bytes", {"task_bytes": 0}),
    ]:
        with pytest.raises(bergy.BergyError, match=words):
            bergy.ray.write(dataset, table, **arguments)
    with pytest.raises(bergy.ValidationError, match="words"):
        table.append(dataset.rename_columns({"text": "words"}))
    with pytest.raises(bergy.UnsupportedError, match="create it first"):
        catalog.create_table_transaction("db.new", table.schema()).append(dataset)
    with pytest.raises(bergy.UnsupportedError, match="differ"), table.transaction() as transaction:
        transaction.update_schema().rename_column("text", "words").commit()
        transaction.append(dataset)
    with pytest.raises(bergy.BergyError, match="nope"):
        bergy.ray.compact(table, sort_order="nope")
    with pytest.raises(TypeError, match="no option row_filter"):
        bergy.ray.read(table, row_filter="id > 1")
    dataset.context.max_errored_blocks = 1
    with pytest.raises(bergy.UnsupportedError, match="max_errored_blocks"):
        table.append(dataset)
    assert not cluster.runs()
    assert_unchanged(table, location)


@on_cluster
def test_retried_and_killed_tasks_leave_no_duplicates(catalog):
    table = events(catalog, partition_spec="part")
    cluster.plan_faults("raise", "kill", "kill after the receipt")
    bergy.ray.write(blocks(0, 5), table, task_bytes=1, ray_remote_args=RETRY)
    # The driver knows of the third attempt's files, and deletes them.
    assert len(cluster.runs()) == 5 + 3 and len(litter(table)) == 2 * 4
    assert ids(table) == list(range(500)) and len(table.snapshots()) == 1

    cluster.forget_runs()
    cluster.plan_faults("raise", "kill")
    assert bergy.ray.compact(table, ray_remote_args=RETRY).added_files == 4
    assert len(cluster.runs()) == 4 + 2
    assert ids(table) == list(range(500)) and table.verify()

    cluster.forget_runs()
    cluster.plan_faults("kill")
    assert ids(bergy.ray.read(table, override_num_blocks=4)) == list(range(500))
    assert len(cluster.runs()) == 4 + 1


@on_cluster
def test_a_failed_write_leaves_the_table_and_no_files(catalog):
    table = events(catalog, 1)
    location = table.metadata_location
    pieces = [pa.table({"id": [value]}) for value in (1.0, 2.0, 3.0, 4.5)]
    with pytest.raises(bergy.ValidationError, match="4.5") as caught:
        bergy.ray.write(ray.data.from_arrow(pieces), table, "overwrite", task_bytes=1, concurrency=1)
    assert caught.type is bergy.ValidationError
    assert len(cluster.runs()) == 3 and not litter(table)
    assert_unchanged(table, location)


@on_cluster
def test_a_failed_compaction_leaves_the_table_and_no_files(catalog):
    table = events(catalog, 5, partition_spec="part")
    location = table.metadata_location
    cluster.plan_faults("none", "none", "raise")
    with pytest.raises(bergy.StorageError, match="planned fault"):
        bergy.ray.compact(table, concurrency=1)
    # The fourth task was never sent, and only the output that was lost is left.
    assert len(cluster.runs()) == 3 and len(litter(table)) == 1
    assert_unchanged(table, location)
    cluster.plan_faults("raise")
    with pytest.raises(bergy.StorageError, match="planned fault"):
        bergy.ray.compact(table)  # With others in flight, which are stopped.
    assert_unchanged(table, location)


@on_cluster
def test_a_failed_read_keeps_its_class(catalog):
    table = events(catalog, 1)
    Path(table.scan().plan_files()[0].file_path.removeprefix("file:")).write_bytes(b"not Parquet")
    with pytest.raises(bergy.CorruptError):
        bergy.ray.read(table).take_all()


@on_cluster
def test_an_overwrite_conflicts_with_rows_that_came_meanwhile_and_an_append_does_not(catalog):
    table = events(catalog, 1)
    cluster.plan_faults("INSERT INTO db.t VALUES (-1, 0, 'theirs')")
    with pytest.raises(bergy.CommitFailedException):
        table.overwrite(blocks(500, 2), "id < 50")
    assert ids(table) == list(range(-1, 100)) and len(table.snapshots()) == 2
    assert not litter(table) and table.verify()
    cluster.plan_faults("INSERT INTO db.t VALUES (-2, 0, 'theirs')")
    table.append(blocks(100, 1))
    assert ids(table) == list(range(-2, 200))


@on_cluster
def test_files_stay_when_the_commit_may_have_landed(catalog):
    table = events(catalog, 5)
    unknown = bergy.CommitStateUnknownException("no answer")
    with mock.patch("bergy.tasks.Compaction.commit", side_effect=unknown), pytest.raises(type(unknown)):
        bergy.ray.compact(table)
    assert len(litter(table)) == 1


@on_cluster
def test_compaction_beside_a_delete_loses_nothing(catalog):
    for name, mode in [("db.mor", "merge-on-read"), ("db.cow", "copy-on-write")]:
        table = events(catalog, 5, name, partition_spec="part", properties={"write.delete.mode": mode})
        cluster.plan_faults(f"DELETE FROM {name} WHERE id IN (4, 404)")
        rewritten = bergy.ray.compact(table)
        # Position deletes follow their rows. A group that lost a file is given up.
        assert (rewritten.files, rewritten.failed_files) == ((20, 0) if name == "db.mor" else (15, 5))
        assert ids(table) == sorted(set(range(500)) - {4, 404}) and table.verify()


@on_cluster
def test_a_sorting_compaction_gives_way_to_a_delete(catalog):
    table = events(catalog, properties={"write.delete.mode": "merge-on-read"})
    table.append(rows(range(30_000)))
    cluster.plan_faults("DELETE FROM db.t WHERE id = 0")
    arguments = {"sort_order": "id DESC", "options": {"rewrite-all": True}}
    with pytest.raises(bergy.CommitFailedException):
        bergy.ray.compact(table, **arguments)
    assert len(table.refresh().snapshots()) == 2 and not litter(table) - delete_files(table)
    assert bergy.ray.compact(table, **arguments).files == 1
    assert [n for (n,) in table.scan(selected_fields=["id"])] == list(range(29_999, 0, -1))


def test_uncommitted_rows_are_not_lost_on_the_way_to_another_process(catalog):
    with events(catalog, 1).transaction() as transaction:
        transaction.delete("id < 50")
        with pytest.raises(bergy.UnsupportedError, match="uncommitted"):
            pickle.loads(pickle.dumps(Source(transaction.table.scan())))


NOON = datetime(2024, 3, 10, 12)
NUMBERS = [0, 1, -1, 7, 2**24 + 1, 2**31, 2**53 + 1, 0.0, -0.0, 0.1, 0.5, -1.5, 1e30, 1e-30, Decimal("0.1")]
FLOATS = [0.0, -0.0, 0.1, 0.5, 1.0, -1.5, 2.0**24, 1e30, float("nan"), float("inf"), float("-inf")]
TEXTS = [
    "",
    "a",
    "A",
    "it's",
    "a\\",
    "a\\'b",
    '"',
    "%",
    "é",
    "\U0001f600",
    "\uffff",
    "a\nb",
    "a\0b",
    "-- x",
    "1",
]
TIMES = [NOON, NOON + timedelta(microseconds=1), datetime(1969, 12, 31, 23, 59, 59), datetime(2024, 3, 10)]
ZONED = [each.replace(tzinfo=zone) for each in TIMES for zone in (UTC, timezone(timedelta(hours=-7.5)))]
MOMENTS = [*TIMES, *ZONED, NOON.date(), pandas.Timestamp("2024-03-10 12:00:00.000000001")]
DECIMALS = [Decimal(text) for text in ("0", "0.10", "-1.50", "7", "999.99")]
# Each column's type, its values, and more constants to hold it to.
COLUMNS = {
    "n": (pa.int32(), [0, 1, -1, 7, 2**31 - 1], NUMBERS),
    "N n": (pa.int64(), [0, -1, 2**53, 2**53 + 1, -(2**63)], NUMBERS),
    "a.b": (pa.float32(), FLOATS, NUMBERS),
    "select": (pa.float64(), FLOATS, NUMBERS),
    "it`s": (pa.string(), TEXTS, ["b", b"a"]),
    "*": (pa.bool_(), [True, False], [1]),
    "raw": (pa.binary(), [b"", b"a", b"\xff", b"\0"], ["a"]),
    "price": (pa.decimal128(5, 2), DECIMALS, [*NUMBERS, Decimal("0.105"), Decimal("1E+2"), Decimal("1000")]),
    "day": (pa.date32(), [NOON.date(), date(1969, 12, 31), date(1, 1, 1)], MOMENTS),
    "clock": (pa.time64("us"), [time(0), time(12, 0, 0, 1)], [time(12), time(12, tzinfo=UTC)]),
    "local": (pa.timestamp("us"), TIMES, MOMENTS),
    "zoned": (pa.timestamp("us", "UTC"), ZONED, MOMENTS),
}


def random_expression(chance, depth):
    if depth and chance.random() < 0.6:
        left, right = random_expression(chance, depth - 1), random_expression(chance, depth - 1)
        return chance.choice([left & right, left | right, ~left, ~left, ~(left & right), left.is_null()])
    name = chance.choice(list(COLUMNS))
    _, values, others = COLUMNS[name]
    constants = [chance.choice(values if chance.random() < 0.6 else [*others, None]) for _ in range(3)]
    compare = chance.choice([operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge])
    column = col(name)
    listed = constants[: chance.randrange(4)]
    forms = [lambda: compare(column, lit(constants[0]))] * 4 + [
        lambda: compare(lit(constants[0]), column),
        lambda: column.is_in(listed),
        lambda: column.not_in(listed),
        chance.choice([column.is_null, column.is_not_null, lambda: col("*")]),
    ]
    return chance.choice(forms)()


def test_a_pushed_filter_gives_the_rows_of_rays_own(catalog, monkeypatch):
    chance = random.Random(7)
    schema = pa.schema([("id", pa.int64()), *((name, kind) for name, (kind, _, _) in COLUMNS.items())])
    table = catalog.create_table("db.t", schema)
    for start in range(0, 120, 10):
        # Few values in a file, so that its bounds prune.
        few = {name: chance.sample([*values, None], 2) for name, (_, values, _) in COLUMNS.items()}
        columns = {name: chance.choices(values, k=10) for name, values in few.items()}
        table.append(pa.table({"id": range(start, start + 10)} | columns, schema))
    monkeypatch.setattr("bergy._ray_job.TableTicket.table", lambda _: table)
    whole, compared, pruned = BlockAccessor.for_block(table.scan().to_arrow()), 0, 0
    for _ in range(1500):
        try:
            expression = random_expression(chance, 2)
            expected = whole.filter(expression)["id"].to_pylist()
        except (pa.ArrowException, TypeError):
            continue  # Ray cannot compare these.
        source = Source(table.scan()).apply_predicate(expression).apply_projection({"id": "id"})
        found = [n for task in source.get_read_tasks(1) for block in task() for n in block["id"].to_pylist()]
        assert found == expected, source._pushed._choice.filter
        compared, pruned = compared + 1, pruned + (sum(task.files for task in source._plan(1)) < 12)
    assert compared > 900 and pruned > 300


def test_ray_is_only_needed_by_bergy_ray(tmp_path):
    script = """import sys, bergy, pyarrow
bergy.connect(sys.argv[1]).create_table("db.t", "id: long").append(pyarrow.table({"id": [1]}))
assert "ray" not in sys.modules
sys.modules["ray"] = None
import bergy.ray"""
    done = subprocess.run(
        [sys.executable, "-c", script, tmp_path], capture_output=True, text=True, check=False
    )
    assert done.stderr.splitlines()[-1].endswith("pip install 'ray[data]'")
