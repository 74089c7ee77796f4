"""The maintenance procedures, and `maintain`."""

import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
from cli.table_files import (
    bytes_in,
    data_files,
    flip,
    make_old,
    make_snapshots_old,
    metadata_file,
    paths,
    snapshot_ids,
    verify,
)
from row_modes import LINEAGE_MODES, MODES, stored_as, tuples

merge_on_read = pytest.mark.parametrize("mode", ["position-deletes", "deletion-vectors"])
ALL = "options => map('rewrite-all', 'true')"
ROWS = "FROM db.t ORDER BY ALL"


def call(bergy, procedure, *arguments):
    (row,) = bergy.sql(f"CALL system.{procedure}({', '.join([repr('db.t'), *arguments])})")
    return tuple(row.values())


def count(bergy, of):
    return bergy.value(f"SELECT count(*) FROM db.t.{of}")


def create(bergy, mode="copy-on-write", settings=None, commits=6, name="db.t"):
    """Each commit adds a file of 10 rows to each of the partitions 0 and 1."""
    inserts = (f"INSERT INTO {name} SELECT id * 100 + {i}, id % 2, 0 FROM range(20);" for i in range(commits))
    script = f"CREATE TABLE {name} (id BIGINT, p INT, n INT) PARTITION BY (p) {stored_as(mode, settings)};"
    bergy.run("--set", "fsync=false", "sql", "-c", script + "".join(inserts))


def files_on_disk(bergy):
    return {path for path in bytes_in(bergy.warehouse / "db/t") if path.suffix != ".json"}


def files_in_use(bergy):
    query = """SELECT file_path FROM db.t.all_files UNION SELECT path FROM db.t.all_manifests
               UNION SELECT manifest_list FROM db.t.snapshots"""
    return set(paths(bergy, query))


@pytest.mark.parametrize(
    ("procedure", "arguments", "exact"),
    [
        ("expire_snapshots", "older_than => now(), retain_last => 1 + 1", 6),
        ("remove_orphan_files", "older_than => now() - INTERVAL 7 DAY", 1),
        ("rewrite_data_files", "options => map('min-input-' || 'files', '2')", 4),
        ("rewrite_data_files", "strategy => 'sort', sort_order => 'zorder(id, n)'", 4),
        ("rewrite_position_delete_files", ALL, 1),
        ("rewrite_manifests", "use_caching => false", 2),
        ("compute_table_stats", "columns => array('id')", 0),
        ("compute_partition_stats", "snapshot_id => NULL", 0),
    ],
)
def test_a_dry_run_changes_no_byte_and_foretells_the_real_one(bergy, procedure, arguments, exact):
    create(bergy, "position-deletes")
    bergy.sql("DELETE FROM db.t WHERE id < 102; DELETE FROM db.t WHERE id = 200")
    (bergy.warehouse / "db/t/data/orphan").write_text("left by a crash")
    make_old(bergy.warehouse)
    rows, before = bergy.sql(ROWS), bytes_in(bergy.warehouse)
    foretold = call(bergy, procedure, arguments, "dry_run => true")
    assert bytes_in(bergy.warehouse) == before
    assert call(bergy, procedure, arguments)[:exact] == foretold[:exact]
    assert bytes_in(bergy.warehouse) != before
    assert bergy.sql(ROWS) == rows
    verify(bergy)


def test_every_procedure_takes_an_empty_table(bergy):
    create(bergy, commits=0)
    before = bytes_in(bergy.warehouse)
    procedures = """expire_snapshots remove_orphan_files rewrite_data_files rewrite_position_delete_files
        convert_equality_deletes rewrite_manifests compute_table_stats compute_partition_stats"""
    bergy.sql("".join(f"CALL system.{name}('db.t');" for name in procedures.split()))
    assert bergy.rows("maintain", "db.t") == []
    assert bytes_in(bergy.warehouse) == before


def test_wrong_arguments_are_named_and_nothing_is_done(bergy):
    create(bergy)
    for procedure, arguments, word in [
        ("expire_snapshots", "retain_last => 0", "at least 1"),
        ("expire_snapshots", "older_than => 'soon'", "older_than"),
        ("expire_snapshots", "older_than => now(), dryrun => true", "dry_run"),
        ("expire_snapshots", "older_than => now(), dry_run => 'perhaps'", "dry_run"),
        ("expire_snapshots", "snapshot_ids => array(12345)", "12345"),
        ("expire_snapshots", "snapshot_ids => array(NULL)", "snapshot_ids"),
        ("expire_snapshots", f"snapshot_ids => array({snapshot_ids(bergy)[-1]})", "main"),
        ("rewrite_data_files", "options => map('rewrite-al', 'true')", "rewrite-all"),
        ("rewrite_data_files", "options => map('target-file-size-bytes', '-1')", "target-file-size-bytes"),
        ("rewrite_data_files", "strategy => 'sort'", "sort_order"),
        ("rewrite_data_files", "strategy => 'sort', sort_order => 'zorder(id, nope)'", "nope"),
        ("rewrite_data_files", "where => 'nope = 1'", "nope"),
        ("rewrite_manifests", "spec_id => 7", "7"),
        ("compute_table_stats", "columns => array('nope')", "nope"),
    ]:
        assert word in bergy.refuses_sql(f"CALL system.{procedure}('db.t', {arguments})")


@pytest.mark.parametrize("mode", MODES)
def test_expiry_deletes_exactly_the_files_that_no_snapshot_needs(bergy, mode):
    create(bergy, mode)
    bergy.sql(
        """DELETE FROM db.t WHERE id < 102; ALTER TABLE db.t CREATE TAG kept;
                 UPDATE db.t SET n = 1 WHERE id < 300"""
    )
    call(bergy, "compute_table_stats")
    call(bergy, "rewrite_data_files", ALL)
    before = files_on_disk(bergy)
    deleted = call(bergy, "expire_snapshots", "older_than => now()")
    assert count(bergy, "snapshots") == 2
    assert files_on_disk(bergy) == files_in_use(bergy)
    assert sum(deleted) == len(before - files_on_disk(bergy))
    verify(bergy)


def test_expiry_goes_by_age_by_count_and_by_id(bergy):
    create(bergy)
    ids = snapshot_ids(bergy)
    make_snapshots_old(bergy, days=8, count=3)
    week = "older_than => now() - INTERVAL 7 DAY"
    for arguments, left in [
        ("older_than => current_date - 9", ids),
        (f"{week}, retain_last => 5", ids[1:]),
        (week, ids[3:]),
        (f"snapshot_ids => array({ids[4]})", [ids[3], ids[5]]),
    ]:
        call(bergy, "expire_snapshots", arguments)
        assert snapshot_ids(bergy) == left
    verify(bergy)


def test_the_retention_of_a_ref_wins(bergy):
    create(bergy, commits=4)
    ids = snapshot_ids(bergy)
    bergy.sql(f"""ALTER TABLE db.t CREATE TAG brief AS OF VERSION {ids[0]} RETAIN 1 DAYS;
                  ALTER TABLE db.t CREATE BRANCH deep AS OF VERSION {ids[2]}
                  WITH SNAPSHOT RETENTION 2 SNAPSHOTS""")
    make_snapshots_old(bergy, days=2)
    call(bergy, "expire_snapshots", "older_than => now()", "retain_last => 1")
    assert snapshot_ids(bergy) == ids[1:]
    assert bergy.column("SELECT name FROM db.t.refs ORDER BY 1") == ["deep", "main"]


@merge_on_read
def test_compaction_applies_deletes_in_the_partitions_that_are_chosen(bergy, mode):
    create(bergy, mode)
    bergy.sql("DELETE FROM db.t WHERE id < 200")
    rows = bergy.sql(ROWS)
    files = "SELECT partition.p, count(*), sum(record_count) FROM db.t.files GROUP BY ALL ORDER BY 1"
    untouched = tuples(bergy.sql(files))[0]
    assert call(bergy, "rewrite_data_files", "where => 'p = 1 AND id > 1000'")[:2] == (6, 1)
    assert tuples(bergy.sql(files)) == [untouched, (1, 1, 54)]
    assert bergy.sql(ROWS) == rows
    assert bergy.column("SELECT operation FROM db.t.snapshots ORDER BY committed_at")[-1] == "replace"


def test_compaction_splits_large_files_and_then_leaves_them(bergy):
    bergy.sql("CREATE TABLE db.t AS SELECT id, md5(id::STRING) AS s FROM range(60000)")
    target = "options => map('target-file-size-bytes', '200000')"
    assert call(bergy, "rewrite_data_files", target)[0] == 1
    sizes = sorted(path.stat().st_size for path in data_files(bergy))
    assert 150_000 <= sizes[1] <= sizes[-1] <= 260_000
    assert call(bergy, "rewrite_data_files", target)[0] == 0


def create_grid(bergy):
    bergy.sql("""CREATE TABLE db.t TBLPROPERTIES ('write.target-file-size-bytes' = '40000') AS
                 SELECT id % 200 - 100 AS x, (id // 200) / 8 AS y, md5(id::STRING) AS s
                 FROM range(40000) ORDER BY s""")
    return bergy.sql("SELECT count(*), sum(hash(x, y, s)) FROM db.t")


def test_sorting_gives_files_that_do_not_overlap(bergy):
    before = create_grid(bergy)
    call(bergy, "rewrite_data_files", "strategy => 'sort'", "sort_order => 'x DESC NULLS LAST, y'", ALL)
    spans = tuples(bergy.sql("SELECT min(x), max(x) FROM db.t GROUP BY _file ORDER BY ALL"))
    assert len(spans) > 8
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(spans))
    assert bergy.sql("SELECT count(*), sum(hash(x, y, s)) FROM db.t") == before
    verify(bergy)


def test_z_order_lets_either_column_skip_files(bergy):
    before = create_grid(bergy)
    call(bergy, "rewrite_data_files", "strategy => 'sort'", "sort_order => 'zorder(x, y)'", ALL)
    for where in ("x = -70", "x = 70", "y = 3", "y = 20"):
        assert bergy.plan("db.t", where)["files"] <= count(bergy, "files") / 2, where
    assert bergy.sql("SELECT count(*), sum(hash(x, y, s)) FROM db.t") == before


def test_partial_progress_keeps_the_groups_before_one_that_fails(bergy):
    create(bergy)
    broken = data_files(bergy)[-1]
    flip(broken, 30)
    assert broken.name in bergy.refuses_sql("CALL system.rewrite_data_files('db.t')")
    partial = "CALL system.rewrite_data_files('db.t', options => map('partial-progress.enabled', 'true'))"
    assert "compacted" in bergy.run("sql", "-c", partial, code=1).stderr
    assert count(bergy, "files") == 1 + 6
    flip(broken, 30)
    assert bergy.value("SELECT count(DISTINCT id) FROM db.t") == 120


@merge_on_read
def test_old_layouts_are_rewritten_into_the_current_one(bergy, mode):
    create(bergy, mode)
    bergy.sql("""DELETE FROM db.t WHERE id < 102;
                 ALTER TABLE db.t REPLACE PARTITION FIELD p WITH truncate(1000, id);
                 ALTER TABLE db.t DROP COLUMN n; ALTER TABLE db.t ADD COLUMN n STRING""")
    rows = bergy.sql(ROWS)
    assert call(bergy, "rewrite_data_files")[:2] == (12, 2)
    assert bergy.column("SELECT DISTINCT spec_id FROM db.t.files") == [1]
    # Until the next commit, a manifest of the old layout lists its files as removed.
    call(bergy, "rewrite_data_files", ALL)
    call(bergy, "expire_snapshots", "older_than => now()", "clean_expired_metadata => true")
    assert len(json.loads(metadata_file(bergy).read_text())["partition-specs"]) == 1
    assert bergy.sql(ROWS) == rows
    verify(bergy)


@pytest.mark.parametrize("mode", LINEAGE_MODES)
def test_row_lineage_survives_every_rewrite(bergy, mode):
    create(bergy, mode)
    bergy.sql("""DELETE FROM db.t WHERE id < 102; UPDATE db.t SET n = 1 WHERE id % 300 = 0;
                 INSERT INTO db.t VALUES (-2, 0, 0); INSERT INTO db.t VALUES (-3, 1, 0)""")
    lineage = "SELECT *, _row_id, _last_updated_sequence_number FROM db.t ORDER BY id"
    before = bergy.sql(lineage)
    for arguments in [
        ("rewrite_manifests",),
        ("rewrite_data_files", "where => 'p = 0'", ALL),
        ("rewrite_data_files", "strategy => 'sort'", "sort_order => 'id DESC'", ALL),
        ("rewrite_data_files", "strategy => 'sort'", "sort_order => 'zorder(n, id)'", ALL),
    ]:
        assert call(bergy, *arguments)[0] > 0
        assert bergy.sql(lineage) == before
    bergy.sql("INSERT INTO db.t VALUES (-1, 0, 0)")
    assert bergy.value("SELECT count(*) - count(DISTINCT _row_id) FROM db.t") == 0


def test_position_deletes_are_joined_and_become_vectors_in_format_3(bergy):
    create(bergy, "position-deletes", {"write.delete.granularity": "partition"}, commits=2)
    bergy.sql("".join(f"DELETE FROM db.t WHERE id // 100 = {i};" for i in range(12)))
    rows = bergy.sql(ROWS)
    assert call(bergy, "rewrite_position_delete_files", "where => 'p = 0'")[:2] == (6, 1)
    assert bergy.sql(ROWS) == rows
    bergy.sql("ALTER TABLE db.t SET TBLPROPERTIES ('format-version' = '3')")
    assert call(bergy, "rewrite_position_delete_files")[:2] == (7, 4)
    assert bergy.column("SELECT DISTINCT file_format FROM db.t.delete_files") == ["PUFFIN"]
    assert bergy.sql(ROWS) == rows
    verify(bergy)


def test_the_largest_target_sizes_mean_no_limit(bergy):
    keys = ["write.target-file", "write.delete.target-file", "commit.manifest.target"]
    properties = ", ".join(f"'{key}-size-bytes' = '{2**63 - 1}'" for key in keys)
    bergy.sql(
        f"CREATE TABLE db.t (id INT) TBLPROPERTIES ({properties});" + "INSERT INTO db.t VALUES (1);" * 5
    )
    assert call(bergy, "rewrite_manifests") == (5, 1)
    assert call(bergy, "rewrite_manifests") == (0, 0)
    assert call(bergy, "rewrite_data_files")[:2] == (5, 1)
    bergy.run("maintain", "db.t")


def test_manifests_are_clustered_by_partition(bergy):
    bergy.sql("CREATE TABLE db.t (id INT) PARTITION BY (id)")
    bergy.run("--set", "fsync=false", "sql", "-c", "INSERT INTO db.t FROM range(100);" * 4)
    bergy.sql("ALTER TABLE db.t SET TBLPROPERTIES ('commit.manifest.target-size-bytes' = '8000')")
    entries = """SELECT data_file.file_path, snapshot_id, sequence_number, file_sequence_number
                 FROM db.t.entries ORDER BY 1"""
    before = bergy.sql(entries)
    call(bergy, "rewrite_manifests")
    summary = "partition_summaries[1]"
    spans = tuples(
        bergy.sql(
            f"SELECT {summary}.lower_bound::INT, {summary}.upper_bound::INT FROM db.t.manifests ORDER BY 1"
        )
    )
    assert len(spans) > 1
    assert all(earlier[1] < later[0] for earlier, later in pairwise(spans))
    assert bergy.sql(entries) == before
    assert call(bergy, "rewrite_manifests") == (0, 0)


@merge_on_read
def test_compaction_does_not_lose_to_a_stream_of_deletes_and_updates(bergy, mode):
    size = 200_000
    bergy.sql(
        f"""CREATE TABLE db.t PARTITION BY (p) {stored_as(mode)}
                  AS SELECT id, id % 2 AS p, 0 AS n FROM range({size})"""
    )
    dice = random.Random(mode)
    stop = threading.Event()
    deleted, updated = [], []

    def stream():
        ids = iter(dice.sample(range(size), size))
        while not stop.is_set():
            pairs = [(next(ids), next(ids)) for _ in range(5)]
            change = "DELETE FROM db.t WHERE id = {}; UPDATE db.t SET n = n + 1 WHERE id = {};"
            bergy.sql("".join(change.format(*pair) for pair in pairs))
            deleted.extend(pair[0] for pair in pairs)
            updated.extend(pair[1] for pair in pairs)

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(stream)
        try:
            for order in ("id DESC", "zorder(id, n)", "n, id"):
                sorting = "strategy => 'sort'", f"sort_order => '{order}'"
                rewritten, _, _, failed, _ = call(bergy, "rewrite_data_files", *sorting, ALL)
                assert (rewritten >= 2, failed) == (True, 0)
        finally:
            stop.set()
    writer.result()
    assert bergy.value("SELECT count(*) FROM db.t") == size - len(deleted)
    assert bergy.column(f"SELECT id FROM range({size}) EXCEPT SELECT id FROM db.t ORDER BY 1") == sorted(
        deleted
    )
    assert tuples(bergy.sql("SELECT id, n FROM db.t WHERE n > 0 ORDER BY 1")) == [
        (id, 1) for id in sorted(updated)
    ]
    verify(bergy)


def steps(bergy, *arguments):
    return [(row["table"], row["step"]) for row in bergy.rows("maintain", *arguments)]


@merge_on_read
def test_maintain_does_what_a_namespace_needs_and_then_nothing(bergy, mode):
    for name in ("db.t", "db.sub.u", "db2.t"):
        create(bergy, mode, name=name)
    bergy.sql(
        "DELETE FROM db.t WHERE id < 300; CREATE TABLE db.fine AS SELECT 1; CREATE VIEW db.v AS SELECT 1"
    )
    (bergy.warehouse / "db/t/data/orphan").write_text("left by a crash")
    make_old(bergy.warehouse)
    rows, before = bergy.sql(ROWS), bytes_in(bergy.warehouse)
    arguments = "db", "--keep-days", 0, "--keep-snapshots", 1
    assert ("db.t", "remove_orphan_files") in steps(bergy, *arguments, "--dry-run")
    assert bytes_in(bergy.warehouse) == before
    done = bergy.rows("maintain", *arguments)
    assert {row["table"] for row in done} == {"db.t", "db.sub.u"}
    assert done[0]["gain"].startswith("12 data files")
    assert (count(bergy, "files"), count(bergy, "snapshots")) == (2, 1)
    assert files_on_disk(bergy) == files_in_use(bergy)
    assert bergy.sql(ROWS) == rows
    before = bytes_in(bergy.warehouse)
    assert steps(bergy, *arguments) == []
    assert bytes_in(bergy.warehouse) == before


def test_maintain_keeps_7_days_and_100_snapshots_unless_told_otherwise(bergy):
    create(bergy, commits=104)
    bergy.run("maintain", "db.t")
    ids = snapshot_ids(bergy)
    assert len(ids) > 104

    def kept(*options):
        bergy.run("maintain", "db.t", *options)
        return snapshot_ids(bergy)

    make_snapshots_old(bergy, days=6)
    make_snapshots_old(bergy, days=2, count=2)
    assert kept() == ids[2:]
    make_snapshots_old(bergy, days=2)
    assert kept("--keep-days", 9) == ids[2:]
    assert kept() == ids[-100:]
    bergy.sql("ALTER TABLE db.t SET TBLPROPERTIES ('history.expire.min-snapshots-to-keep' = '50')")
    assert kept() == ids[-50:]
    bergy.sql(
        f"ALTER TABLE db.t SET TBLPROPERTIES ('history.expire.max-snapshot-age-ms' = '{9 * 86_400_000}')"
    )
    assert kept("--keep-snapshots", 5) == ids[-50:]
    assert kept("--keep-snapshots", 5, "--keep-days", 1) == ids[-5:]


def test_a_broken_table_does_not_keep_maintain_from_the_others(bergy):
    create(bergy, name="db.a")
    create(bergy)
    data_files(bergy, "db.a")[0].unlink()
    before = bytes_in(bergy.warehouse / "db/a")
    assert "db.a" in bergy.run("maintain", "db", "--keep-days", 0, "--keep-snapshots", 1, code=1).stderr
    assert bytes_in(bergy.warehouse / "db/a") == before
    assert count(bergy, "files") == 2
