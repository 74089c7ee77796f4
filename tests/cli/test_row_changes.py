"""DELETE, UPDATE, MERGE and the overwrites: what they write, what they leave unread and what they refuse."""

from pathlib import Path

import pytest
from row_modes import LINEAGE_MODES, MODES, stored_as, tuples

each_mode = pytest.mark.parametrize("mode", MODES)
UPSERT = "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"


def three_days(bergy, mode):
    """Ids 0 to 8, spread over a file for each of 1, 2 and 3 January."""
    bergy.sql(f"""
        CREATE TABLE db.t (id BIGINT NOT NULL, ts TIMESTAMP, v STRING)
        PARTITIONED BY (days(ts)) {stored_as(mode)};
        INSERT INTO db.t SELECT id, '2024-01-0' || (1 + id % 3) || ' 10:00:00', 'old' FROM range(9)""")


def files(bergy, where="true", kind="data_files"):
    paths = bergy.column(f"SELECT file_path FROM db.t.{kind} WHERE {where} ORDER BY 1")
    return [Path(path.removeprefix("file://")) for path in paths]


def ids(bergy, where="true"):
    return bergy.column(f"SELECT id FROM db.t WHERE {where} ORDER BY id")


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("copy-on-write", []), ("position-deletes", [("PARQUET", 3)]), ("deletion-vectors", [("PUFFIN", 3)])],
)
def test_the_mode_decides_what_is_written(bergy, mode, expected):
    bergy.sql(f"""
        CREATE TABLE db.t {stored_as(mode)} AS SELECT id, 0 AS v FROM range(9);
        DELETE FROM db.t WHERE id = 1; UPDATE db.t SET v = 1 WHERE id = 2;
        MERGE INTO db.t t USING (SELECT 3 AS id, 1 AS v) s ON t.id = s.id {UPSERT}""")
    assert tuples(bergy.sql("SELECT file_format, record_count FROM db.t.delete_files")) == expected
    assert ids(bergy, "v = 0") == [0, 4, 5, 6, 7, 8]
    operations = bergy.column("SELECT operation FROM db.t.snapshots ORDER BY committed_at")
    assert operations == ["append", "delete" if expected else "overwrite", "overwrite", "overwrite"]


@each_mode
@pytest.mark.parametrize(
    ("statement", "left"),
    [
        ("DELETE FROM db.t WHERE ts < '2024-01-03'", [2, 5, 8]),
        ("DELETE FROM db.t WHERE CAST(ts AS DATE) IN ('2024-01-01', '2024-01-02')", [2, 5, 8]),
        ("DELETE FROM db.t WHERE id >= 0", []),
        ("TRUNCATE TABLE db.t", []),
        ("INSERT OVERWRITE db.t VALUES (9, NULL, 'new')", [9]),
        ("INSERT INTO db.t REPLACE WHERE ts < '2024-01-03' VALUES (9, '2024-01-01', 'new')", [2, 5, 8, 9]),
        (
            "SET spark.sql.sources.partitionOverwriteMode = dynamic;"
            "INSERT OVERWRITE db.t VALUES (9, '2024-01-01', 'new'), (10, '2024-01-02', 'new')",
            [2, 5, 8, 9, 10],
        ),
    ],
)
def test_whole_files_go_unread(bergy, mode, statement, left):
    three_days(bergy, mode)
    for file in files(bergy, "partition.ts_day < '2024-01-03'"):
        file.unlink()
    bergy.sql(statement)
    assert ids(bergy) == left
    assert files(bergy, kind="delete_files") == []


@each_mode
def test_a_statement_that_changes_no_row_leaves_no_trace(bergy, mode, tmp_path):
    three_days(bergy, mode)
    bergy.sql("DELETE FROM db.t WHERE id = 4; CREATE TABLE db.empty (id INT)")
    (tmp_path / "none.csv").write_text("id,ts,v\n")
    before = bergy.contents()
    bergy.sql(f"""
        DELETE FROM db.t WHERE id = 4; DELETE FROM db.t WHERE NULL; UPDATE db.t SET v = 'x' WHERE id % 10 = 9;
        MERGE INTO db.t t USING (FROM db.t WHERE false) s ON t.id = s.id {UPSERT};
        MERGE INTO db.t t USING db.t s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *;
        INSERT INTO db.t REPLACE WHERE id = 4 FROM db.t WHERE false;
        TRUNCATE TABLE db.empty; INSERT OVERWRITE db.empty SELECT 1 WHERE false; BEGIN;
        DELETE FROM db.empty; COMMIT;
        SET spark.sql.sources.partitionOverwriteMode = dynamic;
        INSERT OVERWRITE db.t FROM db.t WHERE false""")
    bergy.run("load", "db.t", tmp_path / "none.csv", "--key", "id")
    assert bergy.contents() == before


@each_mode
@pytest.mark.parametrize(
    ("time", "on"),
    [
        ("TIMESTAMP '2024-01-02 10:00:00'", "t.id = s.id AND t.ts = s.ts"),
        ("TIMESTAMP '2024-01-02 10:00:00'", "(s.ts = t.ts) AND s.id = t.id"),
        ("TIMESTAMP '2024-01-02 10:00:00'", "t.id = s.id AND t.ts >= '2024-01-02' AND t.ts < '2024-01-03'"),
        ("TIMESTAMP '2024-01-02 10:00:00'", "t.id = s.id AND t.ts <=> s.ts"),
    ],
)
def test_a_merge_of_one_day_reads_only_that_day(bergy, mode, time, on):
    three_days(bergy, mode)
    for file in files(bergy, "partition.ts_day <> '2024-01-02'"):
        file.unlink()
    source = f"SELECT id, {time} AS ts, 'new' AS v FROM (VALUES (4), (6), (10)) v(id)"
    bergy.sql(f"MERGE INTO db.t t USING ({source}) s ON {on} {UPSERT}")
    assert ids(bergy, "ts = '2024-01-02 10:00:00' AND v = 'new'") == [4, 6, 10]
    assert ids(bergy, "ts = '2024-01-02 10:00:00' AND v = 'old'") == [1, 7]


def test_a_merge_that_mirrors_one_day_reads_only_that_day(bergy):
    three_days(bergy, "copy-on-write")
    for file in files(bergy, "partition.ts_day <> '2024-01-03'"):
        file.unlink()
    bergy.sql(f"""
        MERGE INTO db.t t USING (SELECT 2 AS id, TIMESTAMP '2024-01-03 10:00:00' AS ts, 'new' AS v) s
        ON t.id = s.id AND t.ts = s.ts {UPSERT}
        WHEN NOT MATCHED BY SOURCE AND t.ts >= '2024-01-03' THEN DELETE""")
    assert ids(bergy, "ts >= '2024-01-03'") == [2]


@pytest.mark.parametrize(
    "clause",
    ["NOT MATCHED BY SOURCE THEN UPDATE SET v = s.v", "NOT MATCHED THEN INSERT VALUES (s.id, t.ts, t.v)"],
)
def test_a_clause_cannot_use_the_side_that_has_no_row(bergy, clause):
    three_days(bergy, "copy-on-write")
    bergy.refuses_sql(f"MERGE INTO db.t t USING (SELECT 20 AS id, 'new' AS v) s ON t.id = s.id WHEN {clause}")


@pytest.mark.parametrize(
    "statement",
    [
        "MERGE INTO db.t t USING s ON t.id = s.id WHEN MATCHED THEN DELETE",
        "DELETE FROM db.t WHERE id IN (FROM s)",
    ],
)
def test_a_leading_with_works_or_is_explained(bergy, statement):
    three_days(bergy, "copy-on-write")
    try:
        bergy.sql(f"WITH s AS (SELECT 1 AS id) {statement}")
    except AssertionError as refusal:
        assert "WITH goes" in str(refusal)
    else:
        assert ids(bergy, "id < 3") == [0, 2]


@pytest.mark.parametrize(
    ("on", "left"),
    [
        ("t.id = s.id OR t.id = 0", [2, 3]),
        ("NOT t.id = s.id", [1]),
        ("t.id BETWEEN s.id AND s.id + 1", [0, 3]),
        ("t.id = s.id IS NOT TRUE", [1]),
        ("CASE WHEN true AND t.id = s.id AND true THEN false ELSE true END", [1]),
        ("(t.id = s.id AND true) = false", [1]),
    ],
)
def test_an_equality_bounds_a_merge_only_if_it_must_hold(bergy, on, left):
    bergy.sql(f"""
        CREATE TABLE db.t PARTITIONED BY (id) AS FROM range(4) r(id);
        MERGE INTO db.t t USING (SELECT 1 AS id) s ON {on} WHEN MATCHED THEN DELETE""")
    assert ids(bergy) == left


@each_mode
def test_a_row_that_matches_twice_is_refused_unless_it_is_only_deleted(bergy, mode):
    three_days(bergy, mode)
    merge = "MERGE INTO db.t t USING (VALUES (1), (1), (2)) s(id) ON t.id = s.id"
    assert "more than one row" in bergy.refuses_sql(f"{merge} WHEN MATCHED THEN UPDATE SET v = 'x'")
    bergy.sql(f"{merge} WHEN MATCHED THEN DELETE")
    assert ids(bergy, "id < 4") == [0, 3]


@each_mode
def test_a_statement_that_fails_half_way_leaves_nothing(bergy, mode):
    three_days(bergy, mode)
    assert "required" in bergy.refuses_sql("UPDATE db.t SET id = nullif(id, 8)")
    assert "ts" in bergy.refuses_sql("UPDATE db.t SET ts = CASE id WHEN 8 THEN 'soon' ELSE '2024-01-01' END")
    assert "required" in bergy.refuses_sql("INSERT OVERWRITE db.t SELECT nullif(id, 8), ts, v FROM db.t")


@each_mode
def test_subqueries_see_the_table_as_it_was(bergy, mode):
    three_days(bergy, mode)
    bergy.sql("""
        DELETE FROM db.t a WHERE EXISTS (FROM db.t b WHERE b.id = a.id + 6);
        UPDATE db.t SET id = id + (SELECT max(id) FROM db.t) WHERE db.t.id IN (SELECT min(id) FROM db.t);
        DELETE FROM db.t WHERE ts < '2024-01-02' OR id = (SELECT max(id) - 7 FROM db.t)""")
    assert ids(bergy) == [5, 7, 8]


@each_mode
def test_load_upserts_and_overwrites(bergy, mode, tmp_path):
    three_days(bergy, mode)
    file = tmp_path / "new.csv"
    file.write_text("id,ts,v\n1,2024-01-05,new\n20,2024-01-05,new\n")
    bergy.run("load", "db.t", file, "--key", "id")
    assert (ids(bergy, "v = 'new'"), ids(bergy)) == ([1, 20], [*range(9), 20])
    assert len(files(bergy, kind="delete_files")) == (mode != "copy-on-write")
    assert "both have the key" in bergy.refuses("load", "db.t", "-", "--key", "id", input="id,v\n1,a\n1,b\n")
    bergy.run("load", "db.t", file, "--overwrite")
    assert (ids(bergy), files(bergy, kind="delete_files")) == ([1, 20], [])


@pytest.mark.parametrize("mode", LINEAGE_MODES)
def test_rows_keep_their_ids(bergy, mode):
    three_days(bergy, mode)
    lineage = "SELECT id, _row_id, _last_updated_sequence_number FROM db.t ORDER BY id"
    first = {key: row_id for key, row_id, _ in tuples(bergy.sql(lineage))}
    bergy.sql(f"""
        DELETE FROM db.t WHERE id = 0; UPDATE db.t SET ts = '2024-02-01' WHERE id = 1;
        MERGE INTO db.t t USING (VALUES (2, NULL::TIMESTAMP, 'new'), (9, NULL, 'new')) s(id, ts, v)
        ON t.id = s.id {UPSERT}""")
    bergy.run("load", "db.t", "-", "--key", "id", input="id,v\n3,new\n")
    bergy.sql("INSERT INTO db.t REPLACE WHERE id = 4 VALUES (4, NULL, 'new')")
    bergy.sql("BEGIN; UPDATE db.t SET v = 'a' WHERE id = 5; UPDATE db.t SET v = 'b' WHERE id = 8; COMMIT")
    rows = tuples(bergy.sql(lineage))
    assert [key for key, row_id, _ in rows if first.get(key) != row_id] == [4, 9]
    assert len({row_id for _, row_id, _ in rows}) == 9
    # Row 5 was changed in the transaction and may have been copied by its second statement.
    assert [sequence for _, _, sequence in rows] in ([3, 4, 5, 6, n, 1, 1, 8, 4] for n in (7, 8))


@each_mode
def test_a_static_overwrite_replaces_the_partition_it_names(bergy, mode):
    bergy.sql(f"""
        CREATE TABLE db.t (id INT, k STRING) {stored_as(mode)};
        INSERT INTO db.t VALUES (1, 'a'), (2, 'b'), (3, NULL); ALTER TABLE db.t ADD PARTITION FIELD k;
        INSERT OVERWRITE db.t PARTITION (k = 'a') VALUES (4);
        INSERT OVERWRITE db.t PARTITION (k = NULL) VALUES (5)""")
    assert tuples(bergy.sql("FROM db.t ORDER BY id")) == [(2, "b"), (4, "a"), (5, None)]


@pytest.mark.parametrize("mode", LINEAGE_MODES)
def test_an_update_keeps_the_values_that_it_does_not_set(bergy, mode):
    bergy.sql(f"""
        CREATE TABLE db.t (n INT, u UUID, f FIXED(2), t TIME, d DECIMAL(38, 10), x FLOAT,
        m MAP<STRING, ARRAY<INT>>,
                           v VARIANT, ns TIMESTAMPTZ_NS,
                           p STRUCT<n: INT, u: UUID, ns: TIMESTAMPTZ_NS>) {stored_as(mode)}""")
    uuid, time = "f79c3e09-677c-4bbd-a479-3f349cb785e7", "2024-01-15T10:00:00.123456789Z"
    row = f"""{{"n": 1, "u": "{uuid}", "t": "10:00:00.000001", "d": 1234567890123456789012345678.0123456789,
        "x": 0.1, "m": {{"k": [1, null]}}, "v": {{"a": 1.50}}, "ns": "{time}",
        "p": {{"n": 1, "u": "{uuid}", "ns": "{time}"}}}}"""
    bergy.run("load", "db.t", "-", "--input-format", "jsonl", input=row.replace("\n", ""))
    (before,) = bergy.rows("scan", "db.t")
    bergy.sql("UPDATE db.t SET n = 2")
    assert bergy.rows("scan", "db.t") == [before | {"n": 2}]
    bergy.sql("UPDATE db.t SET p.n = 2")
    assert bergy.rows("scan", "db.t") == [before | {"n": 2, "p": before["p"] | {"n": 2}}]


def test_an_upgrade_turns_position_deletes_into_a_vector(bergy):
    bergy.sql(f"""
        CREATE TABLE db.t {stored_as("position-deletes")} AS FROM range(5) r(id);
        DELETE FROM db.t WHERE id = 1;
        ALTER TABLE db.t SET TBLPROPERTIES ('format-version' = '3'); DELETE FROM db.t WHERE id = 3""")
    assert tuples(bergy.sql("SELECT file_format, record_count FROM db.t.delete_files")) == [("PUFFIN", 2)]
    assert ids(bergy) == [0, 2, 4]


def test_an_upsert_finds_its_rows_beside_a_key_whose_partition_wraps_around(bergy, tmp_path):
    bergy.sql("""
        CREATE TABLE db.t (id INT, v INT) PARTITIONED BY (truncate(10, id));
        INSERT INTO db.t VALUES (500, 0)""")
    # Too many keys to list, in too many partitions to keep a range for each.
    keys = [-(2**31), *range(990), *range(-11, 0)]
    (tmp_path / "keys.csv").write_text("id,v\n" + "".join(f"{key},1\n" for key in keys))
    bergy.run("load", "db.t", tmp_path / "keys.csv", "--key", "id")
    assert bergy.column("SELECT v FROM db.t WHERE id = 500") == [1]


@each_mode
def test_columns_with_the_names_of_hidden_ones_do_not_address_rows(bergy, mode):
    bergy.sql(f"""
        CREATE TABLE db.t (id INT, v INT, _POS BIGINT, _file INT) {stored_as(mode)};
        INSERT INTO db.t VALUES (1, 0, 1, 7), (2, 0, 0, 7), (3, 0, NULL, NULL);
        DELETE FROM db.t WHERE id + 0 = 1; UPDATE db.t SET v = 1 WHERE _pos = 0;
        MERGE INTO db.t t USING (SELECT 3 AS id) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET v = 2""")
    assert tuples(bergy.sql("FROM db.t ORDER BY id")) == [(2, 1, 0, 7), (3, 2, None, None)]


def test_setting_a_member_keeps_the_instants_in_the_others(bergy):
    # In Berlin, both times are 02:30.
    bergy.sql("""
        CREATE TABLE db.t (id INT, s STRUCT<n: INT, t: TIMESTAMPTZ_NS, l: ARRAY<TIMESTAMPTZ_NS>,
                                            m: MAP<STRING, TIMESTAMPTZ_NS>>)
        TBLPROPERTIES ('format-version' = '3');
        SET TIME ZONE 'UTC';
        INSERT INTO db.t SELECT id, {'n': 1, 't': t, 'l': [t, NULL], 'm': map('k', t)}
        FROM (VALUES (1, TIMESTAMP_NS '2024-10-27 00:30:00'),
                     (2, TIMESTAMP_NS '2024-10-27 01:30:00')) v(id, t)""")
    before = bergy.column("SELECT s FROM db.t ORDER BY id")
    bergy.sql("SET TIME ZONE 'Europe/Berlin'; UPDATE db.t SET s.n = 2")
    assert bergy.column("SELECT s FROM db.t ORDER BY id") == [s | {"n": 2} for s in before]


def test_a_merge_matches_by_the_collation_of_a_view(bergy):
    bergy.sql(f"""
        CREATE TABLE db.t AS SELECT 'a' AS k, 1 AS v;
        CREATE VIEW db.s AS SELECT 'A' COLLATE nocase AS k, 2 AS v;
        MERGE INTO db.t t USING db.s s ON t.k = s.k {UPSERT}""")
    assert tuples(bergy.sql("FROM db.t")) == [("A", 2)]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("UPDATE db.t SET a = COLUMNS('^[ab]$'), b = 7", "must be one value"),
        ("INSERT INTO db.t (a) BY NAME SELECT 1 AS b", "not in the list of columns"),
    ],
)
def test_values_that_would_land_in_other_columns_are_refused(bergy, statement, message):
    bergy.sql("CREATE TABLE db.t AS SELECT 1 AS a, 2 AS b")
    assert message in bergy.run("sql", "-c", statement, code=1).stderr


def test_a_time_that_the_clocks_show_twice_is_not_copied_within_a_row(bergy):
    bergy.sql("""
        CREATE TABLE db.t (a TIMESTAMPTZ_NS, b TIMESTAMPTZ_NS, n INT) TBLPROPERTIES ('format-version' = '3');
        INSERT INTO db.t (a) VALUES (TIMESTAMP_NS '2024-10-27 00:30:00'),
                                    (TIMESTAMP_NS '2024-10-27 01:30:00')""")
    in_berlin = "SET TIME ZONE 'Europe/Berlin'; UPDATE db.t SET "
    assert "twice" in bergy.refuses_sql(in_berlin + "b = a")
    bergy.sql(in_berlin + "n = hour(a)")
    assert bergy.column("SELECT n FROM db.t") == [2, 2]
