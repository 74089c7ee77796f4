"""`verify` holds a table to each claim of its metadata, and `repair` mends what it can."""

import shutil

import pytest
from cli.table_files import (
    bytes_in,
    change_every_file,
    changing_avro,
    changing_metadata,
    data_files,
    flip,
    manifest_lists,
    paths,
    set_metric,
    snapshot_ids,
    verify,
)
from row_modes import stored_as, tuples

EXPIRE = "CALL system.expire_snapshots('db.t', older_than => now())"
ROWS = "SELECT 100 * {0} + id AS id, nullif(id, 3) AS n, 'nan'::DOUBLE AS x, {0}::BIGINT AS p FROM range(10)"


def create(bergy, mode="position-deletes"):
    """Three snapshots that add a file of ten rows each. Returns the files, oldest first."""
    bergy.sql(f"""CREATE TABLE db.t PARTITION BY (p) {stored_as(mode)} AS {ROWS.format(1)};
                  INSERT INTO db.t {ROWS.format(2)}; INSERT INTO db.t {ROWS.format(3)}""")
    return sorted(bergy.warehouse.glob("db/t/data/*/*"))


@pytest.fixture
def files(bergy):
    return create(bergy)


def faults(bergy, *more):
    return sorted((fault["kind"], fault["file"]) for fault in verify(bergy, *more, code=5)["faults"])


def kinds(bergy, *more):
    return {kind for kind, _ in faults(bergy, *more)}


def falsify(bergy, path, change):
    change_every_file(bergy, lambda file: change(file) if file["file_path"] == str(path) else None)


def repair(bergy, *more, code=0):
    (plan,) = bergy.rows("repair", "db.t", *more, code=code)
    return plan


def test_a_sound_table_is_left_as_it_is(bergy, files):
    before = bytes_in(bergy.warehouse)
    report = verify(bergy)
    assert [report[key] for key in ("faults", "snapshots", "files", "rows", "unsealed_files")] == [
        [],
        3,
        3,
        30,
        0,
    ]
    assert report["newest_whole_snapshot"] == snapshot_ids(bergy)[-1]
    assert verify(bergy, "--seal")["newly_sealed_files"] == 0
    assert repair(bergy)["steps"] == ""
    assert bytes_in(bergy.warehouse) == before


def test_every_fault_is_reported_with_the_snapshots_that_it_affects(bergy, files):
    snapshots = snapshot_ids(bergy)
    files[1].unlink()
    flip(files[2], 30)
    report = verify(bergy, code=5)
    assert [(fault["kind"], fault["file"], fault["snapshots"]) for fault in report["faults"]] == [
        ("missing", str(files[1]), snapshots[1:]),
        ("checksum", str(files[2]), snapshots[2:]),
    ]
    assert report["newest_whole_snapshot"] == snapshots[0]
    prose = bergy.run("--format", "table", "verify", "db.t", code=5).stdout
    assert f"rollback db.t --to {snapshots[0]}" in prose


def test_files_that_only_the_past_or_a_branch_has_are_checked(bergy, files):
    bergy.sql(f"""DELETE FROM db.t WHERE p = 1; ALTER TABLE db.t CREATE BRANCH work;
                  INSERT INTO db.t.branch_work {ROWS.format(4)}""")
    (on_branch,) = (bergy.warehouse / "db/t/data/p=4").iterdir()
    for path in (files[0], on_branch):
        path.unlink()
    snapshots = snapshot_ids(bergy)
    report = verify(bergy, code=5)
    assert [fault["snapshots"] for fault in report["faults"]] == [snapshots[:3], snapshots[4:]]
    assert report["newest_whole_snapshot"] == snapshots[3]


def test_a_quick_run_finds_files_and_sizes_but_reads_no_rows(bergy, files):
    flip(files[0], 30)
    assert verify(bergy, "--quick")["rows"] == 0
    files[1].unlink()
    files[2].write_bytes(b"short")
    assert faults(bergy, "--quick") == [("missing", str(files[1])), ("size", str(files[2]))]


def test_one_faulty_table_fails_its_namespace_and_hides_no_other(bergy, files):
    bergy.sql("CREATE TABLE db.u AS SELECT 1 AS id")
    files[0].unlink()
    assert [(each["table"], len(each["faults"])) for each in bergy.rows("verify", "db", code=5)] == [
        ("db.t", 1),
        ("db.u", 0),
    ]
    bergy.refuses("verify", "db.missing")


FALSE_STATISTICS = {
    "size": lambda file: file.update(file_size_in_bytes=file["file_size_in_bytes"] + 1),
    "row-count": lambda file: file.update(record_count=9),
    "split-offsets": lambda file: file.update(split_offsets=[file["file_size_in_bytes"] - 1]),
    "bounds lower": lambda file: set_metric(file, "lower_bounds", 1, 201),
    "bounds upper": lambda file: set_metric(file, "upper_bounds", 1, 208),
    "null-count": lambda file: set_metric(file, "null_value_counts", 2, 0),
    "value-count": lambda file: set_metric(file, "value_counts", 2, 1),
    "nan-count": lambda file: set_metric(file, "nan_value_counts", 3, 0),
}


@pytest.mark.parametrize("lie", FALSE_STATISTICS)
def test_false_statistics_are_found_and_repaired_in_a_new_snapshot(bergy, lie):
    files = create(bergy, "deletion-vectors")
    bergy.sql("DELETE FROM db.t WHERE id = 205")
    history = snapshot_ids(bergy)
    falsify(bergy, files[1], FALSE_STATISTICS[lie])
    assert [fault for fault in faults(bergy) if fault[0] != "summary"] == [(lie.split()[0], str(files[1]))]
    before = bytes_in(bergy.warehouse)
    assert str(files[1]) in repair(bergy, "--dry-run")["steps"]
    assert bytes_in(bergy.warehouse) == before
    plan = repair(bergy)
    assert (plan["corrected_files"], plan["lost_rows"]) == (1, 0)
    assert snapshot_ids(bergy)[:-1] == history
    truth = {"true": 29, "id = 200": 1, "id = 209": 1, "n IS NULL": 3, "n IS NOT NULL": 26, "x = 'nan'": 29}
    questions = "".join(f"SELECT count(*) FROM db.t WHERE {where};" for where in truth)
    assert bergy.column(questions + EXPIRE)[:-1] == list(truth.values())
    verify(bergy)


def test_bounds_that_are_merely_loose_are_no_fault(bergy, files):
    falsify(bergy, files[1], lambda file: set_metric(file, "upper_bounds", 1, 999))
    verify(bergy)


def test_a_repair_keeps_row_lineage(bergy):
    files = create(bergy, "deletion-vectors")
    query = "SELECT id, _row_id, _last_updated_sequence_number FROM db.t ORDER BY id"
    before = bergy.sql(query)
    falsify(bergy, files[1], FALSE_STATISTICS["bounds lower"])
    repair(bergy)
    assert bergy.sql(query) == before


@pytest.mark.parametrize("field", ["p", "truncate(1, p)", "bucket(1000, p)"])
def test_rows_in_the_wrong_partition_are_found(bergy, field):
    bergy.sql(f"CREATE TABLE db.t PARTITION BY ({field}) AS {ROWS.format(1)}")
    change_every_file(bergy, lambda file: file.update(partition=dict.fromkeys(file["partition"], 7)))
    assert ("partition", str(data_files(bergy)[0])) in faults(bergy)


def test_a_null_in_a_required_column_is_found(bergy, files):
    with changing_metadata(bergy) as metadata:
        metadata["schemas"][0]["fields"][1]["required"] = True
    assert faults(bergy) == [("required", str(path)) for path in files]
    assert repair(bergy, code=5)["unmended_faults"] == 3


def test_a_repeated_identifier_is_found_unless_it_is_deleted(bergy):
    bergy.sql(f"""CREATE TABLE db.t (id INT NOT NULL, s STRING) {stored_as("position-deletes")};
                  ALTER TABLE db.t SET IDENTIFIER FIELDS id;
                  INSERT INTO db.t VALUES (41, 'a'), (42, 'a');
                  INSERT INTO db.t VALUES (42, 'b'), (43, 'b')""")
    (fault,) = verify(bergy, code=5)["faults"]
    assert fault["kind"] == "unique"
    assert "42" in fault["message"]
    bergy.sql("DELETE FROM db.t WHERE id = 42 AND s = 'a'")
    verify(bergy)


def test_a_file_that_is_not_in_the_order_it_claims_is_found(bergy, files):
    bergy.sql("ALTER TABLE db.t WRITE ORDERED BY id DESC")
    falsify(bergy, files[0], lambda file: file.update(sort_order_id=1))
    assert faults(bergy) == [("order", str(files[0]))]
    repair(bergy)
    assert set(bergy.column("SELECT sort_order_id FROM db.t.files")) == {0}


def test_a_file_that_is_listed_twice_is_found(bergy, files):
    with changing_avro(manifest_lists(bergy)[-1]) as listed:
        listed.append(listed[0])
    assert ("duplicate", str(files[2])) in faults(bergy)


@pytest.mark.parametrize(
    ("kind", "key", "value"),
    [
        ("size", "manifest_length", 10),
        ("summary", "added_rows_count", 11),
        (
            "summary",
            "partitions",
            [
                {"contains_null": False, "contains_nan": None}
                | dict.fromkeys(["lower_bound", "upper_bound"], bytes(8))
            ],
        ),
        ("sequence", "sequence_number", 9),
    ],
)
def test_what_a_list_says_of_a_manifest_is_checked(bergy, files, kind, key, value):
    with changing_avro(manifest_lists(bergy)[-1]) as listed:
        listed[0][key] = value
    assert faults(bergy, "--quick") == [(kind, listed[0]["manifest_path"])]
    if kind != "sequence":
        repair(bergy)
        bergy.sql(EXPIRE)
        verify(bergy)
        assert bergy.value("SELECT count(*) FROM db.t WHERE p = 3") == 10


@pytest.mark.parametrize(
    "key",
    ["total-records", "total-data-files", "added-records"],
)
def test_a_summary_must_add_up(bergy, files, key):
    with changing_metadata(bergy) as metadata:
        metadata["snapshots"][-1]["summary"][key] = "1"
    assert kinds(bergy, "--quick") == {"summary"}
    repair(bergy)
    bergy.sql(EXPIRE)
    verify(bergy)


@pytest.mark.parametrize("key", ["last-sequence-number", "next-row-id"])
def test_numbers_that_the_table_would_give_out_again_are_found(bergy, key):
    create(bergy, "deletion-vectors")
    with changing_metadata(bergy) as metadata:
        metadata[key] -= 1
    assert kinds(bergy, "--quick") == {"sequence"}


def test_a_lost_statistics_file_is_found(bergy, files):
    (path,) = paths(bergy, "CALL system.compute_table_stats('db.t')")
    path.unlink()
    assert faults(bergy) == [("missing", str(path))]


def test_dangling_deletes_are_a_note(bergy, files):
    bergy.sql("""ALTER TABLE db.t SET TBLPROPERTIES ('write.delete.granularity' = 'partition');
                 INSERT INTO db.t VALUES (0, 0, 0, 1), (1, 0, 0, 1); DELETE FROM db.t WHERE id IN (0, 100);
                 CALL system.rewrite_data_files('db.t',
                     options => map('rewrite-all', 'true', 'use-starting-sequence-number', 'false'))""")
    (deletes,) = bergy.column("SELECT file_path FROM db.t.delete_files")
    assert [(note["kind"], note["file"]) for note in verify(bergy)["notes"]] == [
        ("dangling-deletes", deletes)
    ]


@pytest.mark.parametrize("mode", ["position-deletes", "deletion-vectors"])
def test_sealing_makes_any_damage_to_another_engines_files_visible(bergy, mode):
    files = create(bergy, mode)
    bergy.sql("DELETE FROM db.t WHERE n = 1")
    rows = bergy.sql("FROM db.t ORDER BY id")
    change_every_file(bergy)
    assert verify(bergy)["unsealed_files"] == 6
    assert verify(bergy, "--seal")["newly_sealed_files"] == 6
    assert verify(bergy, "--seal")["newly_sealed_files"] == 0
    assert verify(bergy)["unsealed_files"] == 0
    assert bergy.sql("FROM db.t ORDER BY id") == rows
    bergy.sql(f"CALL system.rewrite_manifests('db.t'); {EXPIRE}")
    victims = [files[0], paths(bergy, "SELECT file_path FROM db.t.delete_files")[0]]
    for path in victims:
        flip(path, 0)
    assert faults(bergy) == sorted(("checksum", str(path)) for path in victims)


def test_damage_is_never_sealed(bergy, files):
    change_every_file(bergy)
    shutil.copy(files[0], files[1])
    assert "nothing is sealed" in bergy.refuses("verify", "db.t", "--seal", code=5)


def test_damage_to_a_file_that_was_sealed_later_affects_the_earlier_snapshots_too(bergy, files):
    change_every_file(bergy)
    verify(bergy, "--seal")
    # No reader looks at the first bytes, so only the checksum tells.
    flip(files[2], 0)
    assert verify(bergy, code=5)["newest_whole_snapshot"] == snapshot_ids(bergy)[1]


@pytest.mark.parametrize(("mode", "harm"), [("position-deletes", "delete"), ("deletion-vectors", "flip")])
def test_lost_files_are_dropped_only_when_told(bergy, mode, harm):
    files = create(bergy, mode)
    bergy.sql("DELETE FROM db.t WHERE n = 1")
    files[1].unlink() if harm == "delete" else flip(files[1], 30)
    assert "--drop-lost" in bergy.run("--format", "table", "repair", "db.t", code=5).stdout
    bergy.refuses("repair", "db.t", code=5)
    bergy.refuses("repair", "db.t", "--drop-lost", "--dry-run", code=0)
    plan = repair(bergy, "--drop-lost")
    assert (plan["dropped_files"], plan["newest_whole_snapshot"]) == (1, snapshot_ids(bergy)[0])
    # By the manifest, which counts the row that was deleted too.
    assert plan["lost_rows"] == 10
    assert tuples(bergy.sql("SELECT p, count(*) FROM db.t GROUP BY p ORDER BY p")) == [(1, 9), (3, 9)]
    bergy.sql(EXPIRE)
    assert verify(bergy)["notes"] == []


def test_dropping_a_lost_delete_file_says_that_rows_come_back(bergy, files):
    bergy.sql("DELETE FROM db.t WHERE id IN (101, 102)")
    paths(bergy, "SELECT file_path FROM db.t.delete_files")[0].unlink()
    plan = repair(bergy, "--drop-lost")
    assert (plan["lost_rows"], plan["revived_rows"]) == (0, 2)
    assert bergy.value("SELECT count(*) FROM db.t") == 30


def test_a_lost_manifest_is_dropped_only_when_told(bergy, files):
    paths(bergy, "SELECT path FROM db.t.manifests")[0].unlink()
    bergy.refuses("repair", "db.t", code=5)
    assert repair(bergy, "--drop-lost")["lost_rows"] == 10
    assert bergy.value("SELECT count(*) FROM db.t") == 20
    assert all(path.exists() for path in files)


def test_a_lost_list_is_mended_by_the_rollback_that_repair_names(bergy, files):
    manifest_lists(bergy)[-1].unlink()
    bergy.refuses("repair", "db.t", "--drop-lost", code=5)
    bergy.run("rollback", "db.t", "--to", repair(bergy, code=5)["newest_whole_snapshot"])
    assert bergy.value("SELECT count(*) FROM db.t") == 20


def test_repair_does_not_hide_that_a_list_has_lost_a_manifest(bergy, files):
    """The totals are the only trace of the rows that are gone."""
    with changing_avro(manifest_lists(bergy)[-1]) as listed:
        listed.pop()
    bergy.refuses("repair", "db.t", code=5)


def test_a_file_that_cannot_be_opened_just_now_is_not_given_up(bergy, files):
    files[1].unlink()
    files[1].symlink_to(files[1])
    assert kinds(bergy) == {"unreadable"}
    bergy.refuses("repair", "db.t", "--drop-lost", code=5)


AWKWARD = """CREATE TABLE db.t (i INT, f FLOAT, d DECIMAL(5, 2), s STRING, b BINARY, u UUID, ts TIMESTAMP,
                 day DATE, st STRUCT<a: INT NOT NULL, l: ARRAY<DOUBLE>>, m MAP<STRING, INT>)
             PARTITION BY (bucket(2, i), truncate(2, s), month(ts), truncate(50, d)) {};
             ALTER TABLE db.t WRITE ORDERED BY f DESC NULLS LAST, u, s"""
AWKWARD_ROWS = """INSERT INTO db.t (i, f, d, s, b, u, ts, day, st, m)
    SELECT [-2147483648, 0, NULL][id % 3 + 1], ['nan', '-0.0', '0.0', '0.1', '-inf', NULL][id % 6 + 1]::FLOAT,
           [-1.28, NULL][id % 2 + 1], ['', repeat(chr(1114111), 20), repeat('é', 20) || id, NULL][id % 4 + 1],
           unhex(repeat('ff', id)), md5(id::STRING)::UUID,
           TIMESTAMP '1969-12-31 23:59:58' + to_seconds(id % 2 * 2),
           DATE '1969-12-31' + id::INT, CASE WHEN id % 5 > 0 THEN {'a': id, 'l': ['nan'::DOUBLE, NULL]} END,
           map('k', nullif(id, 2)) FROM range(36)"""


@pytest.mark.parametrize("format", ["parquet", "orc", "avro"])
def test_awkward_values_and_evolution_raise_no_false_alarm(bergy, format):
    bergy.sql(AWKWARD.format(stored_as("deletion-vectors", {"write.format.default": format})))
    for change in (
        "DELETE FROM db.t WHERE st.a = 1",
        """ALTER TABLE db.t ALTER COLUMN i TYPE BIGINT; ALTER TABLE db.t ALTER COLUMN f TYPE DOUBLE;
           ALTER TABLE db.t ALTER COLUMN d TYPE DECIMAL(20, 2)""",
        """ALTER TABLE db.t ADD COLUMN r INT NOT NULL DEFAULT 5; ALTER TABLE db.t ADD PARTITION FIELD r;
           ALTER TABLE db.t DROP PARTITION FIELD month(ts); ALTER TABLE db.t WRITE ORDERED BY day""",
        """ALTER TABLE db.t DROP COLUMN u; ALTER TABLE db.t ADD COLUMN u UUID;
           ALTER TABLE db.t DROP COLUMN ts; ALTER TABLE db.t ADD COLUMN ts TIMESTAMP""",
        "CALL system.rewrite_data_files('db.t', strategy => 'sort', sort_order => 'zorder(f, s, d)')",
    ):
        bergy.sql(f"{AWKWARD_ROWS}; {change}")
        verify(bergy)


def test_csv_of_several_tables_has_one_header(bergy):
    bergy.sql("CREATE TABLE db.t AS SELECT 1 AS id; CREATE TABLE db.u AS SELECT 2 AS id")
    assert bergy.run("--format", "csv", "verify", "db").stdout == "table,kind,file,message,snapshots\n"
