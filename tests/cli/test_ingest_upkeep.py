"""A stream keeps its table healthy."""

import pytest
from cli.streams import contents, each, ids, ingest, jsonl, numbered
from cli.table_files import changing_metadata, data_files, make_snapshots_old, snapshot_ids, verify

ONE_BY_ONE = ("--batch-rows", 1, "--set", "fsync=false")


def count(bergy, rows):
    return bergy.value(f"SELECT count(*) FROM db.t.{rows}")


def metadata_files(bergy):
    return len(list(bergy.warehouse.rglob("*.metadata.json")))


def test_a_table_does_not_silt_up(bergy):
    done = bergy.run("ingest", "db.t", *ONE_BY_ONE, "--id", "s", "--keep-snapshots", 5, input=numbered(160))
    assert "warning" not in done.stderr
    assert count(bergy, "data_files") < 60
    assert count(bergy, "manifests") <= 100
    assert (count(bergy, "snapshots"), metadata_files(bergy)) == (5, 101)
    on_disk = {str(path) for path in bergy.warehouse.rglob("*.parquet")}
    assert on_disk == set(bergy.column("SELECT file_path FROM db.t.all_data_files"))
    assert ids(bergy) == list(range(160))
    verify(bergy)


def test_no_upkeep_leaves_everything_for_the_next_run(bergy):
    ingest(bergy, *ONE_BY_ONE, "--no-upkeep", input=numbered(105))
    assert (count(bergy, "data_files"), count(bergy, "snapshots"), metadata_files(bergy)) == (105, 105, 106)
    ingest(bergy, input=numbered(105, 106))
    assert (len(data_files(bergy)), count(bergy, "snapshots")) == (1, 107)
    assert ids(bergy) == list(range(106))


@pytest.mark.parametrize(("version", "more"), [(2, ()), (3, ()), (2, ("--equality-deletes",))])
def test_deletes_do_not_pile_up(bergy, version, more):
    records = jsonl({"id": n * n % 23, "n": n} for n in range(240))
    options = "--key", "id", "--property", f"format-version={version}", "--batch-rows", 3, *more
    ingest(bergy, *options, "--no-upkeep", "--set", "fsync=false", input=records)
    assert count(bergy, "files") > 50
    ingest(bergy, *options, input=jsonl([{"id": 0, "n": 230}]))
    assert count(bergy, "files") <= 12
    assert count(bergy, "delete_files WHERE content = 2") == 0
    assert contents(bergy) == sorted({n * n % 23: n for n in range(240)}.items())
    verify(bergy)


def test_a_branch_is_compacted_and_expired_alone(bergy):
    bergy.sql("CREATE TABLE db.t AS SELECT -1 AS id; ALTER TABLE db.t CREATE BRANCH b")
    (main,) = snapshot_ids(bergy)
    bergy.run("ingest", "db.t.branch_b", *ONE_BY_ONE, "--keep-snapshots", 2, input=numbered(55))
    assert snapshot_ids(bergy)[:-2] == [main]
    assert bergy.value("SELECT count(DISTINCT _file) FROM db.t.branch_b") < 10
    assert (ids(bergy), ids(bergy, "db.t.branch_b")) == ([-1], list(range(-1, 55)))
    verify(bergy)


def test_expiry_spares_tags_other_branches_and_staged_snapshots(bergy):
    bergy.sql("""CREATE TABLE db.t TBLPROPERTIES ('write.wap.enabled' = 'true') AS SELECT -1 AS id;
                 ALTER TABLE db.t CREATE TAG first; ALTER TABLE db.t CREATE BRANCH b;
                 INSERT INTO db.t.branch_b VALUES (-2); INSERT INTO db.t.branch_b VALUES (-3);
                 INSERT INTO db.t.branch_b VALUES (-4);
                 SET spark.wap.id = 'job'; INSERT INTO db.t VALUES (-5)""")
    spared = snapshot_ids(bergy)
    commits = ingest(bergy, *ONE_BY_ONE, "--keep-snapshots", 2, input=numbered(25))
    assert snapshot_ids(bergy) == spared + each(commits[-2:], "snapshot_id")
    bergy.sql("CALL system.publish_changes('db.t', 'job')")
    assert ids(bergy) == [-5, *range(-1, 25)]
    assert (ids(bergy, "db.t.tag_first"), ids(bergy, "db.t.branch_b")) == ([-1], [-4, -3, -2, -1])
    verify(bergy)


@pytest.mark.parametrize(
    ("properties", "kept"),
    [
        ((), 6),
        (("history.expire.min-snapshots-to-keep=3",), 3),
        (("history.expire.max-snapshot-age-ms=1",), 1),
    ],
)
def test_old_snapshots_expire_only_if_the_table_asks(bergy, properties, kept):
    options = [f"--property={pair}" for pair in properties]
    ingest(bergy, *ONE_BY_ONE, "--no-upkeep", *options, input=numbered(5))
    make_snapshots_old(bergy, days=30)
    ingest(bergy, input=numbered(5, 6))
    assert count(bergy, "snapshots") == kept


@pytest.mark.parametrize(
    ("more", "files"), [((), 3), (("--property=write.metadata.delete-after-commit.enabled=false",), 7)]
)
def test_the_tables_word_on_metadata_files_holds(bergy, more, files):
    ingest(bergy, *ONE_BY_ONE, "--property=write.metadata.previous-versions-max=2", *more, input=numbered(6))
    assert metadata_files(bergy) == files


def test_a_table_that_shares_its_files_is_not_expired(bergy):
    bergy.sql("CREATE TABLE db.t (id INT) TBLPROPERTIES ('gc.enabled' = 'false')")
    assert "gc.enabled" in bergy.refuses("ingest", "db.t", "--keep-snapshots", 1, input=numbered(1))


def test_there_is_one_warning_past_ten_thousand_snapshots(bergy):
    ingest(bergy, input=numbered(1))
    with changing_metadata(bergy) as metadata:
        (only,) = metadata["snapshots"]
        metadata["snapshots"] += [only | {"snapshot-id": n} for n in range(1, 9999)]
    said = bergy.run("ingest", "db.t", *ONE_BY_ONE, input=numbered(3)).stderr
    assert said.count("warning") == said.count("db.t has 10,001 snapshots") == 1
    assert "--keep-snapshots" in said
