"""What expiry, orphan removal and `maintain` must never delete."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli.table_files import (
    attempt,
    bytes_in,
    change_every_file,
    changing_avro,
    changing_entries,
    data_files,
    make_old,
    manifest_lists,
    metadata_file,
    paths,
    snapshot_ids,
    verify,
)
from harness import Bergy

EXPIRE = "CALL system.expire_snapshots('db.t', older_than => now(), retain_last => 1)"
ORPHANS = "CALL system.remove_orphan_files('db.t')"
REWRITE = "CALL system.rewrite_data_files('db.t', options => map('rewrite-all', 'true'))"


@pytest.fixture
def folder(bergy):
    bergy.sql("CREATE TABLE db.t AS SELECT 1::BIGINT AS id; INSERT INTO db.t VALUES (2)")
    return bergy.warehouse / "db/t"


def stray(path, days=10):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({"id": [7]}), path)
    make_old(path, days=days)
    return path


def clean_up_everything(bergy):
    make_old(bergy.warehouse.parent)
    bergy.sql(f"{REWRITE}; {EXPIRE}; {ORPHANS}")
    bergy.run("maintain", "db.t", "--keep-days", 0, "--keep-snapshots", 1)
    verify(bergy)


def ids(bergy, table="db.t"):
    return bergy.column(f"SELECT id FROM {table} ORDER BY id")


def test_young_files_are_spared(bergy, folder):
    old, recent, young = (stray(folder / f"data/{days}.parquet", days) for days in (4, 2, 0.5))
    assert paths(bergy, ORPHANS) == [old]
    call = "CALL system.remove_orphan_files('db.t', older_than => now() - INTERVAL {} HOUR)"
    assert "a day" in bergy.refuses_sql(call.format(1))
    assert paths(bergy, call.format(25)) == [recent]
    assert [path.exists() for path in (old, recent, young)] == [False, False, True]


def test_orphans_are_sought_only_in_the_tables_own_folders(bergy, folder):
    neighbour = stray(bergy.warehouse / "db/t2/data/f.parquet")
    (folder / "link").symlink_to(neighbour.parent.parent)
    for place in ("db/t2", "db", "db/t/../t2", "db/t/link"):
        call = f"CALL system.remove_orphan_files('db.t', location => '{bergy.warehouse / place}')"
        assert "own folders" in bergy.refuses_sql(call)
    clean_up_everything(bergy)
    assert neighbour.exists()


def test_expiry_spares_a_file_outside_that_another_engine_adopted(bergy, folder, tmp_path):
    def move_out(file):
        file["file_path"] = shutil.move(file["file_path"], tmp_path)

    change_every_file(bergy, move_out)
    outside = data_files(bergy)
    clean_up_everything(bergy)
    bergy.sql("DROP TABLE db.t PURGE")
    assert [path.exists() for path in outside] == [True, True]


@pytest.mark.parametrize("place", ["data/a/b", "metadata/inner"])
def test_a_nested_table_is_spared(bergy, folder, place):
    bergy.sql(f"CREATE TABLE db.inner LOCATION '{folder / place}' AS SELECT 5 AS id")
    before = bytes_in(folder / place)
    orphan = stray(folder / "data/orphan.parquet")
    clean_up_everything(bergy)
    assert not orphan.exists()
    bergy.sql("DROP TABLE db.t PURGE")
    assert bytes_in(folder / place) == before


def test_the_tables_and_views_of_a_namespace_with_the_tables_name_are_spared(bergy, folder):
    bergy.sql("CREATE TABLE db.t.inner AS SELECT 5 AS id; CREATE VIEW db.t.v AS FROM db.t.inner")
    clean_up_everything(bergy)
    assert ids(bergy, "db.t.v") == [5]


def test_a_table_at_the_root_of_the_warehouse_spares_the_catalog_and_all_other_tables(bergy):
    bergy.sql(f"""CREATE TABLE db.other AS SELECT 5 AS id;
                  CREATE TABLE db.t LOCATION '{bergy.warehouse}' AS SELECT 1 AS id""")
    clean_up_everything(bergy)
    assert ids(bergy, "db.other") == [5]


def test_a_second_table_in_the_same_folder_is_spared(bergy, folder, tmp_path):
    other = Bergy(tmp_path / "other")
    other.sql(f"CREATE TABLE db.t LOCATION '{folder}' AS SELECT 5 AS id")
    make_old(folder)
    assert "another table" in bergy.refuses_sql(ORPHANS)


def test_a_table_that_keeps_its_data_in_the_folder_of_another_is_spared(bergy, folder):
    bergy.sql(f"CREATE TABLE db.u TBLPROPERTIES ('write.data.path' = '{folder}/u') AS SELECT 5 AS id")
    clean_up_everything(bergy)
    assert ids(bergy, "db.u") == [5]


def test_tables_that_share_a_data_path_spare_each_others_files(bergy, tmp_path):
    shared = tmp_path / "shared"
    for name in "tu":
        bergy.sql(f"CREATE TABLE db.{name} TBLPROPERTIES ('write.data.path' = '{shared}') AS SELECT 5 AS id")
    clean_up_everything(bergy)
    attempt(bergy, "sql", "-c", f"CALL system.remove_orphan_files('db.t', location => '{shared}')")
    assert ids(bergy, "db.u") == [5]


def test_an_old_version_that_was_registered_again_spares_the_files_of_later_ones(bergy, folder, tmp_path):
    stale = Bergy(tmp_path / "stale")
    stale.sql(f"CREATE NAMESPACE db; CALL system.register_table('db.t', '{metadata_file(bergy)}')")
    bergy.sql("INSERT INTO db.t VALUES (3)")
    make_old(folder)
    attempt(stale, "maintain", "db.t")
    assert ids(bergy) == [1, 2, 3]


def test_a_table_opened_by_an_old_metadata_file_is_not_cleaned_up(bergy, folder):
    old = metadata_file(bergy)
    bergy.sql("INSERT INTO db.t VALUES (3)")
    make_old(folder)
    bergy.refuses("maintain", old)
    for call in (EXPIRE, ORPHANS):
        bergy.refuses_sql(call.replace("db.t", str(old)))


@pytest.mark.parametrize(
    ("place", "then"),
    [
        ("hive", "DELETE FROM db.t"),
        ("warehouse/db/t/data", "DELETE FROM db.t"),
        ("warehouse/db/t/hive", "CREATE OR REPLACE TABLE db.t AS SELECT 1 AS id"),
    ],
)
def test_adopted_files_are_spared(bergy, tmp_path, place, then):
    bergy.sql("CREATE TABLE db.t (id BIGINT)")
    adopted = stray(tmp_path / place / "adopted.parquet")
    bergy.sql(f"CALL system.add_files('db.t', '{adopted.parent}'); {then}")
    clean_up_everything(bergy)
    bergy.sql("DROP TABLE db.t PURGE")
    assert adopted.exists()


def test_files_that_another_engine_adopted_within_the_folder_are_spared(bergy, folder):
    adopted = stray(folder / "imported/adopted.parquet")
    bergy.sql(f"""CALL system.add_files('db.t', '{adopted.parent}');
                  ALTER TABLE db.t UNSET TBLPROPERTIES ('bergy.adopted-paths')""")
    orphan = stray(folder / "data/orphan.parquet")
    clean_up_everything(bergy)
    assert (adopted.exists(), orphan.exists()) == (True, False)


def test_nothing_is_deleted_while_gc_is_off(bergy, folder):
    bergy.sql(f"{REWRITE}; ALTER TABLE db.t SET TBLPROPERTIES ('gc.enabled' = 'false')")
    stray(folder / "data/orphan.parquet")
    before = bytes_in(folder)
    for call in (EXPIRE, ORPHANS):
        assert "gc.enabled" in bergy.refuses_sql(call)
    assert "gc.enabled" in bergy.run("maintain", "db.t", "--keep-days", 0, "--keep-snapshots", 1).stderr
    attempt(bergy, "sql", "-c", "DROP TABLE db.t PURGE")
    assert {path for path in before if path.suffix == ".parquet"} <= set(bytes_in(folder))


@pytest.mark.parametrize(
    "spelling",
    [
        "file:{data}/{name}",
        "file://localhost{data}/{name}",
        "{data}//../data/./{name}",
        "{link}/{name}",
    ],
)
def test_all_spellings_of_a_path_are_one_file(bergy, folder, tmp_path, spelling):
    """An expired snapshot has the plain path, and the current one has the same file by another."""
    (tmp_path / "link").symlink_to(folder / "data")
    files = sorted((folder / "data").iterdir())
    bergy.sql("CALL system.rewrite_manifests('db.t')")
    with changing_entries(bergy, *paths(bergy, "SELECT path FROM db.t.manifests")) as entries:
        for file in (entry["data_file"] for entry in entries):
            name = file["file_path"].rpartition("/")[2]
            file["file_path"] = spelling.format(data=folder / "data", link=tmp_path / "link", name=name)
    make_old(folder)
    bergy.sql(f"{EXPIRE}; {ORPHANS}")
    assert sorted((folder / "data").iterdir()) == files
    assert ids(bergy) == [1, 2]


def test_the_target_of_a_linked_file_is_spared(bergy, folder):
    file = data_files(bergy)[0]
    file.symlink_to(file.rename(folder / "data/target"))
    make_old(folder)
    assert paths(bergy, ORPHANS) == []
    assert ids(bergy) == [1, 2]


def test_a_warehouse_that_is_reached_by_a_link_loses_only_its_orphans(bergy, folder, tmp_path):
    (tmp_path / "link").symlink_to(bergy.warehouse)
    linked = Bergy(tmp_path / "link")
    linked.sql("INSERT INTO db.t VALUES (3)")
    orphan = stray(folder / "data/orphan.parquet")
    make_old(folder)
    assert [path.name for path in paths(linked, ORPHANS)] == [orphan.name]
    verify(bergy)


def test_what_branches_tags_and_staged_snapshots_need_is_spared(bergy, folder):
    bergy.sql("""ALTER TABLE db.t CREATE TAG kept; ALTER TABLE db.t CREATE BRANCH work;
                 INSERT INTO db.t.branch_work VALUES (3); INSERT OVERWRITE db.t VALUES (9)""")
    clean_up_everything(bergy)
    assert [ids(bergy, f"db.t VERSION AS OF '{ref}'") for ref in ("kept", "work", "main")] == [
        [1, 2],
        [1, 2, 3],
        [9],
    ]


def test_files_that_came_back_by_a_rollback_or_a_cherry_pick_are_spared(bergy, folder):
    first, second = snapshot_ids(bergy)
    bergy.sql(f"""DELETE FROM db.t; CALL system.rollback_to_snapshot('db.t', {first});
                  INSERT INTO db.t VALUES (3); CALL system.cherrypick_snapshot('db.t', {second}); {EXPIRE}""")
    assert ids(bergy) == [1, 2, 3]
    verify(bergy)


@pytest.mark.parametrize("age", [0, -1], ids=["expiring", "staying"])
@pytest.mark.parametrize(("kind", "harm"), [("list", "delete"), ("manifest", "truncate")])
def test_nothing_is_deleted_if_any_metadata_cannot_be_read(bergy, folder, kind, age, harm):
    bergy.sql(REWRITE)
    snapshot = snapshot_ids(bergy)[age]
    query = {
        "list": f"SELECT manifest_list FROM db.t.snapshots WHERE snapshot_id = {snapshot}",
        "manifest": f"""SELECT path FROM db.t.all_manifests
                        WHERE added_snapshot_id = {snapshot} AND added_data_files_count > 0""",
    }
    victim = paths(bergy, query[kind])[0]
    content = victim.read_bytes()
    victim.unlink()
    if harm == "truncate":
        victim.write_bytes(content[: content.find(content[-16:]) + 16])
    stray(folder / "data/orphan.parquet")
    make_old(folder)
    before = set(bytes_in(folder))
    assert victim.name in bergy.refuses_sql(ORPHANS)
    assert victim.name in attempt(bergy, "sql", "-c", EXPIRE).stderr
    assert before <= set(bytes_in(folder))


def test_nothing_is_deleted_if_a_list_of_another_engine_was_cut_between_blocks(bergy, folder):
    """What is left is valid Avro, and only the snapshot's totals show that it is not all."""
    with changing_avro(manifest_lists(bergy)[-1]) as listed:
        listed.pop()
    files = sorted((folder / "data").iterdir())
    attempt(bergy, "sql", "-c", EXPIRE)
    assert sorted((folder / "data").iterdir()) == files
