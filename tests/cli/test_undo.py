"""Going back: to the previous snapshot, to an earlier schema, and to a backup."""

import pytest


@pytest.fixture
def users(bergy):
    bergy.sql("CREATE TABLE db.t AS SELECT 1 AS id, 'a' AS email")
    return bergy


def test_previous_is_the_parent_unless_a_ref_has_that_name(users):
    assert "no previous snapshot" in users.refuses("rollback", "db.t", "--to", "previous")
    users.sql("INSERT INTO db.t VALUES (2, 'b'); INSERT INTO db.t VALUES (3, 'c')")
    users.run("rollback", "db.t", "--to", "previous")
    assert users.column("SELECT id FROM db.t ORDER BY id") == [1, 2]
    users.sql("ALTER TABLE db.t CREATE TAG previous")
    assert "already" in users.run("rollback", "db.t", "--to", "previous").stderr


def test_an_id_that_was_cut_short_is_suggested(users):
    whole = str(users.value("SELECT snapshot_id FROM db.t.snapshots"))
    assert f"did you mean {whole}?" in users.refuses("rollback", "db.t", "--to", whole[:7])
    assert f"did you mean {whole}?" in users.refuses("scan", "db.t", "--at", whole[:7])


def test_a_dropped_column_comes_back_with_its_values(users):
    users.sql("ALTER TABLE db.t DROP COLUMN email")
    assert "bergy rollback db.t --schema 0" in users.run("rollback", "db.t", "--to", "main").stderr
    users.sql("INSERT INTO db.t VALUES (2)")
    files = set(users.warehouse.rglob("*.parquet"))
    assert "--schema 1" in users.run("rollback", "db.t", "--schema", "0").stderr
    assert users.column("SELECT email FROM db.t ORDER BY id") == ["a", None]
    assert set(users.warehouse.rglob("*.parquet")) == files
    users.run("verify")


def test_the_previous_schema_may_have_a_higher_id(users):
    users.sql("""ALTER TABLE db.t ADD COLUMN n INT; UPDATE db.t SET n = 7; ALTER TABLE db.t DROP COLUMN n;
        INSERT INTO db.t VALUES (2, 'b')""")
    done = users.run("rollback", "db.t", "--schema", "previous", "--to", "previous")
    assert "warning" not in done.stderr
    assert users.sql("FROM db.t") == [{"id": 1, "email": "a", "n": 7}]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (["ALTER COLUMN n TYPE BIGINT"], "column n would go from long back to int"),
        (["ALTER COLUMN n TYPE BIGINT", "DROP COLUMN n"], "column n would go from long back to int"),
        (["ALTER COLUMN id DROP NOT NULL"], "column id would be required"),
        (["DROP COLUMN id"], "column id would be required"),
        (["ADD COLUMN p INT", "ADD PARTITION FIELD p"], "partitioned by"),
        (["ADD COLUMN p INT", "WRITE ORDERED BY p"], "sort order uses it"),
    ],
)
def test_a_schema_that_rows_may_not_fit_is_refused(bergy, changes, message):
    bergy.sql(
        "CREATE TABLE db.t (id INT NOT NULL, n INT)" + "".join(f"; ALTER TABLE db.t {c}" for c in changes)
    )
    assert message in bergy.refuses("rollback", "db.t", "--schema", "0")


def test_a_dropped_map_comes_back_though_its_key_is_required(bergy):
    bergy.sql("CREATE TABLE db.t AS SELECT 1 AS id, MAP {'k': 2} AS m; ALTER TABLE db.t DROP COLUMN m")
    bergy.run("rollback", "db.t", "--schema", "previous")
    assert bergy.value("SELECT m['k'] FROM db.t") == 2


def test_rollback_needs_something_to_go_back_to(users):
    assert "--to or --schema" in users.refuses("rollback", "db.t", code=2)
    assert "neither" in users.refuses("rollback", "db.t", "--schema", "last", code=2)
    assert "no such schema" in users.refuses("rollback", "db.t", "--schema", "9")
    assert "no earlier schema" in users.refuses("rollback", "db.t", "--schema", "previous")


def test_the_copy_of_a_namespace_says_what_it_did(users, tmp_path):
    users.sql("CREATE TABLE db.sub.t AS SELECT 2 AS id; CREATE VIEW db.sub.v AS FROM db.t")
    done = users.run("copy", "db", tmp_path / "backup", "--format", "csv")
    assert "db.sub.v is a view, and is not copied" in done.stderr
    assert [line.startswith("metadata_location,") for line in done.stdout.splitlines()] == [
        True,
        False,
        False,
    ]
    users.sql("CREATE NAMESPACE bare")
    assert (
        users.run("copy", "bare", tmp_path / "none").stderr == "bare has no tables, so nothing was copied\n"
    )


def test_a_namespace_is_backed_up_and_restored(users, tmp_path):
    users.sql("CREATE TABLE db.sub.t AS SELECT 2 AS id")
    users.run("copy", "db", tmp_path / "backup")
    assert sorted(path.name for path in (tmp_path / "backup").iterdir()) == ["sub.t", "t"]
    assert "must be a folder" in users.refuses("copy", "db", "other")
    assert "drop or rename it first" in users.refuses("copy", tmp_path / "backup/t", "db.t")
    users.sql("DELETE FROM db.t; ALTER TABLE db.t RENAME TO db.old")
    users.run("copy", tmp_path / "backup/t", "db.t")
    assert users.column("SELECT id FROM db.t") == [1]
    assert users.sql("FROM db.old") == []
