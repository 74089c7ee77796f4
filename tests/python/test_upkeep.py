"""Evolution, history, maintenance and repair."""

import os
import pickle
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

import bergy
from bergy import tasks


@pytest.fixture
def table(catalog):
    table = catalog.create_table("db.t", "id: int, at: struct<x: float>")
    for number in range(6):
        table.append(pa.table({"id": [number]}))
    return table


def test_columns_evolve(table):
    table.upgrade_table_version(3)
    with table.update_schema() as update:
        update.update_column("id", pa.int64(), required=True, doc="the key").set_identifier_fields("id")
        update.add_column("at.y", "double").move_before("at.y", "at.x").rename_column("at", "place")
        update.add_column(("a.b",), "decimal(4, 2)", required=True, default_value=Decimal("1.50"))
        update.add_column("day", "date").set_default_value("day", date(2024, 1, 2)).move_first("day")
        update.union_by_name({"more": "string"}).delete_column("more")
    assert repr(table.schema()).splitlines() == [
        "day: date",
        "id: long not null  -- the key",
        "place: struct<y: double, x: float>",
        "a.b: decimal(4, 2) not null",
    ]
    table.upsert(pa.table({"id": [1]}))
    assert set(table.scan("id < 2")) == {
        (None, 0, None, Decimal("1.5")),
        (date(2024, 1, 2), 1, None, Decimal("1.5")),
    }


def test_an_unsafe_change_stops_them_all(table):
    with pytest.raises(bergy.ValidationError, match="id"):
        table.update_schema().add_column("more", "int").update_column("id", "string").commit()
    assert table.refresh().schema().column_names == ["id", "at"]


def test_layout_and_properties_evolve(table):
    table.update_spec().add_field("id", "bucket[4]", "shard").add_field("truncate(5, id)").commit()
    assert table.spec() == "bucket(4, id) AS shard, truncate(5, id)"
    table.update_spec().remove_field("shard").replace_field("truncate(5, id)", "id").commit()
    with table.update_sort_order() as update:
        update.desc("id").commit()
    table.set_properties({"a": 1}, b=False).remove_properties("a")
    assert (table.spec(), table.sort_order()) == ("id", "id DESC")
    assert ("a" in table.properties, table.properties["b"]) == (False, "false")


def test_history_is_managed(table):
    snapshots = table.snapshots()
    table.manage_snapshots().create_branch("main", "all", min_snapshots_to_keep=2).create_tag(
        "main", "v1"
    ).commit()
    table.manage_snapshots().rollback_to_timestamp(snapshots[3].timestamp_ms).commit()
    assert table.scan().count() == 3
    table.manage_snapshots().rollback_to_snapshot(snapshots[0].snapshot_id).cherry_pick("v1").commit()
    assert sorted(table.scan().select("id")) == [(0,), (5,)]
    table.manage_snapshots().set_current_snapshot(snapshots[1].snapshot_id).fast_forward(
        "main", "all"
    ).remove_tag("v1").commit()
    assert table.scan().count() == 6
    assert {name: ref.min_snapshots_to_keep for name, ref in table.refs().items()} == {"all": 2, "main": None}


def test_maintenance(table):
    maintenance = table.maintenance
    assert "small-files" in [each.kind for each in maintenance.doctor()]
    assert "rewrite_data_files" in [step.name for step in maintenance.maintain(dry_run=True)]
    assert maintenance.rewrite_manifests().added_files == 1
    assert (
        maintenance.rewrite_data_files("id < 2", sort_order="id DESC", options={"rewrite-all": True}).files
        == 2
    )
    assert maintenance.expire_snapshots().by_id(table.snapshots()[1].snapshot_id).commit().snapshots == 1
    expired = maintenance.expire_snapshots().older_than(datetime.now() + timedelta(1)).retain_last(1).commit()
    assert (expired.data_files, len(table.snapshots())) == (2, 1)
    assert Path(maintenance.compute_table_stats(["id"])).exists()
    orphan = Path(table.location(), "data/orphan.parquet")
    orphan.touch()
    os.utime(orphan, (0, 0))
    assert maintenance.remove_orphan_files() == [str(orphan)]
    assert (table.verify().rows, table.scan().count()) == (6, 6)


def test_naming_snapshots_expires_no_others(table):
    table.set_properties({"history.expire.max-snapshot-age-ms": 1})
    assert table.maintenance.expire_snapshots().by_ids([]).commit().snapshots == 0
    assert table.maintenance.expire_snapshots().commit().snapshots == 5


def test_a_lost_file_is_found_and_given_up(table, catalog, tmp_path):
    backup = table.copy(tmp_path / "backup")
    Path(table.scan("id = 2").plan_files()[0].file_path).unlink()
    found = table.verify(quick=True)
    assert (bool(found), [fault.kind for fault in found.faults]) == (False, ["missing"])
    assert table.repair(drop_lost=True).lost_rows == 1
    assert (len(table.scan().to_pylist()), len(catalog.load_table(backup).scan().to_pylist())) == (5, 6)


def test_tasks_travel_as_pickles(table):
    def sent(value):
        return pickle.loads(pickle.dumps(value))

    reads = tasks.plan_reads(table.scan("id > 1"), task_files=3)
    assert [task.files for task in reads] == [3, 1]
    outputs = [sent(tasks.write(sent(table), tasks.read(sent(table), sent(task)))) for task in reads * 2]
    assert tasks.commit(table, outputs[:2], "overwrite", overwrite_filter="id > 0").added == 4
    assert tasks.discard(table, outputs) == 2
    compaction = tasks.Compaction(table, options={"min-input-files": 2})
    assert compaction.commit(tasks.rewrite(sent(table), sent(task)) for task in compaction.tasks).files == 3
    assert sorted(table.scan().select("id")) == [(0,), (2,), (3,), (4,), (5,)]
    assert table.verify()


def test_a_commit_that_failed_can_be_tried_again(table):
    with table.update_schema() as update, pytest.raises(bergy.ValidationError, match="id"):
        update.add_column("id", "int").commit()
    with pytest.raises(bergy.ValidationError, match="more"):
        update.rename_column("more", "most").commit()
    table.update_schema().add_column("more", "int").commit()
    update.commit()
    update.commit()
    assert table.schema().column_names == ["id", "at", "most"]


def test_an_age_and_a_time_do_not_pass_for_each_other(table):
    for call in (table.maintenance.expire_snapshots().older_than, table.maintenance.remove_orphan_files):
        with pytest.raises(TypeError, match="older_than must be a datetime, not timedelta"):
            call(timedelta(days=7))
    with pytest.raises(TypeError, match="keep must be a timedelta, not datetime"):
        table.maintenance.maintain(keep=datetime(2024, 1, 1))
    table.maintenance.maintain(keep=timedelta(days=7))
