"""Backups, restores, and tables that were copied by other means."""

import csv
import os
import shutil
from pathlib import Path

import pytest
from cli.table_files import (
    attempt,
    bytes_in,
    data_files,
    flip,
    make_old,
    metadata_file,
    paths,
    verify,
)
from harness import Bergy
from row_modes import stored_as

each_mode = pytest.mark.parametrize("mode", ["position-deletes", "deletion-vectors"])
EVERY_CHANGE = [
    "INSERT INTO db.t VALUES (100, 'x')",
    "DELETE FROM db.t WHERE id = 2",
    "ALTER TABLE db.t ADD COLUMN n INT",
    "CALL system.rewrite_data_files('db.t', options => map('rewrite-all', 'true'))",
    "CALL system.rewrite_manifests('db.t')",
    "CALL system.compute_table_stats('db.t')",
    "CALL system.expire_snapshots('db.t', older_than => now())",
    "CALL system.remove_orphan_files('db.t')",
]


def create(bergy, mode="position-deletes", more=None):
    bergy.sql(f"""CREATE TABLE db.t PARTITION BY (p) {stored_as(mode, more)}
                  AS SELECT id, ['a b', 'ü/%'][id % 2 + 1] AS p FROM range(20);
                  ALTER TABLE db.t CREATE TAG first; DELETE FROM db.t WHERE id % 5 = 0;
                  ALTER TABLE db.t CREATE BRANCH work; DELETE FROM db.t.branch_work WHERE id = 1;
                  UPDATE db.t SET id = -id WHERE id > 15; CALL system.compute_table_stats('db.t')""")
    return bergy.warehouse / "db/t"


def history(bergy, table="db.t", lineage=""):
    """The refs, and the rows of every snapshot."""
    queries = [
        f"SELECT {id} AS snapshot, *{lineage} FROM {table} VERSION AS OF {id} ORDER BY ALL"
        for id in bergy.column(f"SELECT snapshot_id FROM {table}.snapshots ORDER BY committed_at")
    ]
    return bergy.sql(";".join([f"FROM {table}.refs ORDER BY name", *queries]))


def copy(bergy, source, destination):
    (counts,) = bergy.rows("copy", source, destination)
    return counts


def restored(tmp_path, folder):
    """A warehouse with no other source than `folder`."""
    shutil.rmtree(tmp_path / "restored", ignore_errors=True)
    other = Bergy(tmp_path / "restored")
    other.run("copy", folder, "db.t")
    assert verify(other)["unsealed_files"] == 0
    return other


@each_mode
def test_a_backup_is_restored_with_all_history_after_the_original_is_gone(bergy, tmp_path, mode):
    create(bergy, mode)
    lineage = ", _row_id, _last_updated_sequence_number" if mode == "deletion-vectors" else ""
    expected = history(bergy, lineage=lineage)
    before = bytes_in(bergy.warehouse)
    copy(bergy, "db.t", tmp_path / "backup")
    assert bytes_in(bergy.warehouse) == before
    shutil.rmtree(bergy.warehouse)
    assert not [path for path, content in bytes_in(tmp_path / "backup").items() if b"/db/t/" in content]
    verify(bergy, table=tmp_path / "backup")
    # A backup is often carried somewhere else before it is needed.
    other = restored(tmp_path, (tmp_path / "backup").rename(tmp_path / "carried"))
    shutil.rmtree(tmp_path / "carried")
    assert history(other, lineage=lineage) == expected
    other.sql(";".join(EVERY_CHANGE))
    assert other.value("SELECT count(*) FROM db.t") == 16
    verify(other)


def test_a_later_copy_takes_only_what_is_new(bergy, tmp_path):
    create(bergy, "deletion-vectors")
    backup = tmp_path / "backup"
    copy(bergy, "db.t", backup)
    before = bytes_in(backup)
    assert copy(bergy, "db.t", backup)["files"] == 0
    assert bytes_in(backup) == before
    bergy.sql("INSERT INTO db.t VALUES (100, 'x'); DELETE FROM db.t WHERE id = 2")
    assert copy(bergy, "db.t", backup)["files"] == 1
    assert history(restored(tmp_path, backup)) == history(bergy)
    bergy.sql(";".join(EVERY_CHANGE[3:]))
    copy(bergy, "db.t", backup)
    assert history(restored(tmp_path, backup)) == history(bergy)


@each_mode
def test_deletes_still_apply_in_a_later_copy_after_the_data_folder_has_changed(bergy, tmp_path, mode):
    create(bergy, mode, {"write.data.path": tmp_path / "old"})
    backup = tmp_path / "backup"
    copy(bergy, "db.t", backup)
    before = {path: content for path, content in bytes_in(backup).items() if "version-hint" not in str(path)}
    bergy.sql(f"""ALTER TABLE db.t SET TBLPROPERTIES ('write.data.path' = '{tmp_path}/new');
                  DELETE FROM db.t WHERE id = 2""")
    copy(bergy, "db.t", backup)
    assert before.items() <= bytes_in(backup).items()
    assert history(restored(tmp_path, backup)) == history(bergy)
    bergy.sql("DELETE FROM db.t WHERE id = 3")
    assert copy(bergy, "db.t", backup)["files"] == 0
    assert history(restored(tmp_path, backup)) == history(bergy)


def test_files_of_one_name_in_two_data_folders_are_both_copied(bergy, tmp_path):
    bergy.sql(f"CREATE TABLE db.t (id INT) TBLPROPERTIES ('write.data.path' = '{tmp_path}/away')")
    for id, folder in enumerate([tmp_path / "away", bergy.warehouse / "db/t/data"]):
        folder.mkdir()
        bergy.sql(f"""COPY (SELECT {id} AS id) TO '{folder}/same-name.parquet';
                      CALL system.add_files('db.t', '{folder}')""")
    copy(bergy, "db.t", "db.u")
    assert bergy.column("FROM db.u ORDER BY id") == [0, 1]


def test_a_copy_that_adopts_from_the_same_place_again_is_copied_with_both_files(bergy, tmp_path):
    bergy.sql("CREATE TABLE db.t0 (id INT)")
    for id in range(2):
        bergy.sql(f"""COPY (SELECT {id} AS id) TO '{tmp_path}/daily.parquet';
                      CALL system.add_files('db.t{id}', '{tmp_path}/daily.parquet')""")
        copy(bergy, f"db.t{id}", f"db.t{id + 1}")
    assert bergy.column("FROM db.t2 ORDER BY id") == [0, 1]


def test_a_copy_that_was_cut_off_is_resumed(bergy, tmp_path):
    create(bergy)
    backup = tmp_path / "backup"
    whole = copy(bergy, "db.t", backup)
    lost, short, wrong = (
        backup / path.relative_to(bergy.warehouse / "db/t") for path in data_files(bergy)[:3]
    )
    lost.unlink()
    flip(wrong, 20)
    (backup / "metadata/version-hint.text").unlink()
    for path in [short, *backup.rglob("*.avro"), *backup.rglob("*-deletes.*"), *backup.rglob("*.json")]:
        os.truncate(path, 100)
    resumed = copy(bergy, "db.t", backup)
    assert (resumed["files"], resumed["files_already_there"]) == (3, whole["files"] - 3)
    assert history(restored(tmp_path, backup)) == history(bergy)


def test_a_later_copy_replaces_what_the_backup_has_lost(bergy, tmp_path):
    create(bergy)
    backup = tmp_path / "backup"
    copy(bergy, "db.t", backup)
    for pattern in ("*[!s].parquet", "*-deletes.parquet", "*-m0.avro", "snap-*.avro"):
        min(backup.rglob(pattern)).unlink()
        os.truncate(max(backup.rglob(pattern)), 100)
        copy(bergy, "db.t", backup)
        verify(bergy, table=backup)


@pytest.mark.parametrize("files", ["data_files", "delete_files"])
def test_a_damaged_table_is_not_passed_off_as_a_backup(bergy, tmp_path, files):
    create(bergy)
    victim = paths(bergy, f"SELECT file_path FROM db.t.{files}")[0]
    flip(victim, 20)
    assert victim.name in bergy.refuses("copy", "db.t", tmp_path / "backup")
    assert not list((tmp_path / "backup").rglob("*.json"))


def test_a_copy_overwrites_no_table(bergy, tmp_path):
    folder = create(bergy)
    bergy.sql("CREATE TABLE db.u AS SELECT 1 AS id")
    (tmp_path / "link").symlink_to(folder)
    before = bytes_in(bergy.warehouse)
    for place in (
        "db.t",
        "db.u",
        folder,
        folder / "inner",
        folder.parent,
        folder.with_name("u"),
        tmp_path / "link",
    ):
        bergy.refuses("copy", "db.t", place)
    assert bytes_in(bergy.warehouse) == before


def test_a_backup_that_was_put_to_use_is_not_overwritten(bergy, tmp_path):
    create(bergy)
    location = copy(bergy, "db.t", tmp_path / "backup")["metadata_location"]
    bergy.sql(f"CALL system.register_table('db.b', '{location}'); INSERT INTO db.b VALUES (100, 'x')")
    bergy.sql("INSERT INTO db.t VALUES (200, 'x')")
    assert "changes of its own" in bergy.refuses("copy", "db.t", tmp_path / "backup")


def test_a_backup_is_not_overwritten_by_a_sister_of_its_table(bergy, tmp_path):
    """A copy has the same UUID as its original, but may have gone another way since."""
    create(bergy)
    copy(bergy, "db.t", "db.sister")
    bergy.sql("INSERT INTO db.t VALUES (100, 'x')")
    copy(bergy, "db.t", tmp_path / "backup")
    bergy.sql("INSERT INTO db.sister VALUES (200, 'x')")
    attempt(bergy, "copy", "db.sister", tmp_path / "backup")
    assert history(restored(tmp_path, tmp_path / "backup")) == history(bergy)


def test_a_copy_takes_along_adopted_files_and_those_in_other_folders(bergy, tmp_path):
    away = tmp_path / "away"
    create(bergy, more={"write.data.path": away / "data", "write.metadata.path": away / "metadata"})
    for id in (100, 200):
        (away / f"{id}").mkdir()
        bergy.sql(f"""COPY (SELECT {id}::BIGINT AS id, 'x' AS p) TO '{away}/{id}/same-name.parquet';
                      CALL system.add_files('db.t', '{away}/{id}')""")
    bergy.sql("DELETE FROM db.t WHERE id IN (2, 200)")
    expected = history(bergy)
    copy(bergy, "db.t", "db.u")
    shutil.rmtree(away)
    assert history(bergy, "db.u") == expected
    bergy.sql("INSERT INTO db.u VALUES (1, 'x')")
    assert not away.exists()


def test_an_empty_table_and_one_that_began_in_format_1_are_copied(bergy, tmp_path):
    bergy.sql("CREATE TABLE db.t (id INT) TBLPROPERTIES ('format-version' = '1')")
    upgrade = (
        "ALTER TABLE db.t SET TBLPROPERTIES ('format-version' = '{}', 'write.delete.mode' = 'merge-on-read')"
    )
    for change in (
        "SELECT 1",
        "INSERT INTO db.t FROM range(9)",
        upgrade.format(2) + "; DELETE FROM db.t WHERE id = 1",
        upgrade.format(3) + "; DELETE FROM db.t WHERE id = 2",
    ):
        bergy.sql(change)
        copy(bergy, "db.t", tmp_path / "backup")
        assert history(restored(tmp_path, tmp_path / "backup")) == history(bergy)
    lineage = "SELECT id, _row_id, _last_updated_sequence_number FROM db.t ORDER BY id"
    assert Bergy(tmp_path / "restored").sql(lineage) == bergy.sql(lineage)


def copied_warehouse(bergy, tmp_path):
    return Bergy(shutil.copytree(bergy.warehouse, tmp_path / "staging", symlinks=True))


def test_a_copied_warehouse_reads_at_once_and_takes_writes_once_relocated(bergy, tmp_path):
    create(bergy, "deletion-vectors")
    expected = history(bergy)
    staging = copied_warehouse(bergy, tmp_path)
    shutil.rmtree(bergy.warehouse)
    assert history(staging) == expected
    verify(staging)
    for statement in EVERY_CHANGE:
        assert "bergy relocate" in staging.refuses_sql(statement)
    staging.run("relocate")
    assert history(staging) == expected
    assert verify(staging)["unsealed_files"] == 0
    recorded = paths(
        staging, "SELECT file_path FROM db.t.all_files UNION SELECT path FROM db.t.all_manifests"
    )
    assert all(path.is_relative_to(staging.warehouse) for path in recorded)
    before = bytes_in(staging.warehouse)
    staging.run("relocate", "db.t")
    assert bytes_in(staging.warehouse) == before
    make_old(staging.warehouse)
    staging.sql(";".join(EVERY_CHANGE))
    assert staging.value("SELECT count(*) FROM db.t") == 16
    verify(staging)
    assert not bergy.warehouse.exists()


def test_a_copied_folder_is_relocated_without_a_catalog(bergy, tmp_path):
    folder = create(bergy)
    expected = bergy.sql("FROM db.t ORDER BY id")
    moved = folder.rename(tmp_path / "moved")
    query = f"FROM iceberg_scan('{moved}') ORDER BY id"
    assert bergy.sql(query) == expected
    (done,) = bergy.rows("relocate", moved)
    assert bergy.sql(query) == expected
    bergy.sql(
        f"CALL system.register_table('db.u', '{done['metadata_location']}'); DELETE FROM db.u WHERE id = 2"
    )
    verify(bergy, table="db.u")
    assert not folder.exists()


def do_the_worst(copied, tmp_path):
    make_old(tmp_path)
    # A script ends at its first refusal, so cleanup also runs by itself.
    for statements in (EVERY_CHANGE, EVERY_CHANGE[-2:], EVERY_CHANGE[-1:]):
        attempt(copied, "sql", "-c", ";".join(statements))
    attempt(copied, "maintain", "db", "--keep-days", 0, "--keep-snapshots", 1)
    for statement in (
        "CREATE TABLE db.new AS SELECT 1 AS id; CREATE OR REPLACE TABLE db.t AS SELECT 1 AS id",
        "CREATE OR REPLACE VIEW db.v AS SELECT 2 AS id; DROP VIEW db.v",
        "DROP TABLE db.t PURGE",
    ):
        attempt(copied, "sql", "-c", statement)


@pytest.mark.parametrize(
    ("layout", "relocated"),
    [("usual", False)]
    + [(layout, True) for layout in ("data-path", "metadata-path", "location", "namespace", "linked-data")],
)
def test_nothing_done_to_a_copied_warehouse_touches_the_original(tmp_path, layout, relocated):
    original = tmp_path / "original"
    bergy = Bergy(original / "warehouse")
    away = original / "away"
    settings = {
        "write.metadata.delete-after-commit.enabled": "true",
        "write.metadata.previous-versions-max": 1,
    }
    if layout.endswith("-path"):
        settings[f"write.{layout.replace('-', '.')}"] = away
    if layout == "namespace":
        bergy.sql(f"CREATE NAMESPACE db LOCATION '{bergy.warehouse}/chosen'")
    bergy.sql(f"""CREATE TABLE db.t {f"LOCATION '{away}'" * (layout == "location")}
                  {stored_as("position-deletes", settings)} AS SELECT id, 'a' AS p FROM range(9);
                  DELETE FROM db.t WHERE id = 1; CREATE VIEW db.v AS SELECT 1 AS id""")
    if layout == "linked-data":
        data = bergy.warehouse / "db/t/data"
        data.symlink_to(data.rename(away))
    staging = copied_warehouse(bergy, tmp_path)
    before = bytes_in(original)
    if relocated:
        attempt(staging, "relocate")
    do_the_worst(staging, tmp_path)
    after = bytes_in(original)
    assert before.items() <= after.items()
    # Whoever copies a link to a folder writes there.
    assert layout == "linked-data" or set(after) == set(before)


def test_nothing_done_to_a_restored_table_touches_the_backup_or_the_original(bergy, tmp_path):
    create(bergy, more={"write.data.path": bergy.warehouse / "elsewhere"})
    copy(bergy, "db.t", tmp_path / "backup")
    before = bytes_in(bergy.warehouse), bytes_in(tmp_path / "backup")
    other = restored(tmp_path, tmp_path / "backup")
    do_the_worst(other, tmp_path)
    assert (bytes_in(bergy.warehouse), bytes_in(tmp_path / "backup")) == before
    assert not list(other.warehouse.glob("db/t/**/*.parquet"))


def test_relocating_a_copy_made_of_hard_links_leaves_the_original_alone(bergy, tmp_path):
    create(bergy)
    copy(bergy, "db.t", tmp_path / "backup")
    before = bytes_in(tmp_path / "backup")
    linked = shutil.copytree(tmp_path / "backup", tmp_path / "linked", copy_function=os.link)
    bergy.run("relocate", linked)
    assert bytes_in(tmp_path / "backup") == before
    verify(bergy, table=linked)


def test_an_incomplete_copy_is_not_made_whole_by_the_original(bergy, tmp_path):
    create(bergy)
    staging = copied_warehouse(bergy, tmp_path)
    lost = staging.warehouse / data_files(bergy)[0].relative_to(bergy.warehouse)
    lost.unlink()
    assert [fault["kind"] for fault in verify(staging, code=5)["faults"]] == ["missing"]
    assert lost.name in staging.refuses("relocate", "db.t")


def test_rewrite_table_path_lists_all_that_another_tool_must_copy(bergy, tmp_path):
    folder = create(bergy)
    target = tmp_path / "target"
    call = f"CALL system.rewrite_table_path('db.t', '{folder}', '{target}'{{}})"

    def carry_out(more):
        (done,) = bergy.sql(call.format(more))
        with open(done["file_list_location"], newline="") as lines:
            pairs = list(csv.reader(lines))
        for source, place in pairs:
            Path(place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, place)
        return done["latest_version"], {place for _, place in pairs}

    before = bytes_in(tmp_path)
    bergy.sql(call.format(", dry_run => true"))
    assert bytes_in(tmp_path) == before
    assert "does not start with" in bergy.refuses_sql(call.replace(f"'{folder}'", "'/other'").format(""))
    version, first = carry_out("")
    assert version == metadata_file(bergy).name
    bergy.sql("INSERT INTO db.t VALUES (100, 'x'); DELETE FROM db.t WHERE id = 2")
    _, second = carry_out(f", start_version => '{version}', staging_location => '{tmp_path}/staged'")
    assert all("-deletes." in place for place in first & second)
    expected = history(bergy)
    shutil.rmtree(bergy.warehouse)
    assert history(restored(tmp_path, target)) == expected
