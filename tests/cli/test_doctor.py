"""`doctor` names each ailment, and the command that it prints cures it."""

import os
import subprocess

import pytest
from cli.table_files import bytes_in, make_snapshots_old, paths, verify
from harness import BERGY, environment
from row_modes import stored_as

PATH = f"{BERGY.parent}{os.pathsep}{os.environ['PATH']}"


def create(rows, layout="", mode="copy-on-write", settings=None, name="db.t"):
    return f"""CREATE TABLE {name} {layout} {stored_as(mode, settings)} AS
               SELECT id, id % 2 AS flag, TIMESTAMP '2024-01-01' + to_hours(id) AS ts FROM range({rows});"""


def inserts(count, rows=1, name="db.t"):
    """The ids of each insert lie among those of all the others."""
    select = "SELECT id * 100 + {} AS id, id % 2, TIMESTAMP '2024-01-01' FROM range({})"
    return "".join(f"INSERT INTO {name} {select.format(i, rows)};" for i in range(count))


TINY_TARGET = {"write.target-file-size-bytes": 2000}
LONG_TEXT = "array_to_string([md5((id * 120 + i)::STRING) FOR i IN range(120)], '')"
PER_PARTITION = {"write.delete.granularity": "partition"}
ILL_TABLES = {
    "small-files": create(10) + inserts(5),
    "small-files of an old layout": create(10, "PARTITION BY (id)")
    + "ALTER TABLE db.t DROP PARTITION FIELD id",
    "over-partitioning by time": create(120, "PARTITION BY (hours(ts))"),
    "over-partitioning by buckets": create(600, "PARTITION BY (bucket(128, id))"),
    "over-partitioning by the first of two": create(120, "PARTITION BY (id, flag)"),
    "tiny-manifests": create(10) + inserts(10),
    "tiny-manifests of an old layout": create(10) + inserts(10) + "ALTER TABLE db.t ADD PARTITION FIELD flag",
    "huge-manifests": f"""CREATE TABLE db.t PARTITION BY (id)
        TBLPROPERTIES ('write.metadata.metrics.default' = 'full')
        AS SELECT id, {LONG_TEXT} AS s FROM range(200);
        ALTER TABLE db.t SET TBLPROPERTIES ('commit.manifest.target-size-bytes' = '20000')""",
    "piled-up-deletes by rows": create(100, mode="deletion-vectors") + "DELETE FROM db.t WHERE id % 5 = 0",
    "piled-up-deletes by files": create(1000, mode="position-deletes", settings=PER_PARTITION)
    + "".join(f"DELETE FROM db.t WHERE id = {id};" for id in range(7)),
    "metadata-bloat": create(10, settings={"write.metadata.previous-versions-max": 2}) + inserts(3),
    "few-sort-values": create(0) + "ALTER TABLE db.t WRITE ORDERED BY flag;" + inserts(2, 100),
    "overlapping-files": create(0) + "ALTER TABLE db.t WRITE ORDERED BY id;" + inserts(8, 100),
    "missing-statistics of columns": create(10, settings={"write.metadata.metrics.default": "none"}),
    "missing-statistics of distinct values": "CREATE TABLE db.t AS SELECT id % 3 AS id FROM range(1000000)",
}


def ailments(bergy, table="db.t"):
    return {each["kind"]: each for each in bergy.rows("doctor", table)}


def cure(bergy, kind, table="db.t"):
    ailment = ailments(bergy, table)[kind]
    assert any(map(str.isdigit, ailment["evidence"]))
    fingerprint = f"SELECT count(*), sum(hash(t)) FROM {table} t"
    before = bergy.sql(fingerprint)
    env = environment(PATH=PATH, BERGY_WAREHOUSE=str(bergy.warehouse))
    subprocess.run(ailment["fix"], shell=True, env=env, check=True)
    assert kind not in ailments(bergy, table)
    assert bergy.sql(fingerprint) == before
    verify(bergy, "--quick", table=table)


@pytest.mark.parametrize("case", ILL_TABLES)
def test_the_printed_command_cures_the_ailment(bergy, case):
    bergy.run("--set", "fsync=false", "sql", "-c", ILL_TABLES[case])
    cure(bergy, case.split()[0])


def test_a_delete_file_that_spans_data_files_goes_with_them(bergy):
    """The name of any new file lies between theirs, and so within its bounds."""
    bergy.sql(create(0, mode="position-deletes", settings=PER_PARTITION))
    data = bergy.warehouse / "db/t/data"
    data.mkdir(exist_ok=True)
    copies = "".join(f"COPY (FROM range(100)) TO '{data}/{name}.parquet';" for name in "0z")
    bergy.sql(f"{copies} CALL system.add_files('db.t', '{data}'); DELETE FROM db.t WHERE id < 20")
    cure(bergy, "piled-up-deletes")


def test_snapshots_that_are_past_their_time_are_named(bergy):
    bergy.sql(create(10, settings={"history.expire.min-snapshots-to-keep": 2}) + inserts(3))
    assert not ailments(bergy)
    make_snapshots_old(bergy, days=8)
    cure(bergy, "snapshot-bloat")


def test_the_command_is_quoted_for_the_shell_and_for_sql(bergy):
    name = "`my db`.`it's $HOME`"
    bergy.sql(create(120, "PARTITION BY (hours(ts))", name=name))
    cure(bergy, "over-partitioning", name)


def test_the_command_works_on_the_warehouse_that_was_examined(bergy, tmp_path_factory):
    bergy.sql(ILL_TABLES["small-files"])
    env = environment(PATH=PATH)
    subprocess.run(
        ailments(bergy)["small-files"]["fix"],
        shell=True,
        env=env,
        cwd=tmp_path_factory.mktemp("elsewhere"),
        check=False,
    )
    assert not ailments(bergy)


def test_healthy_tables_have_no_ailment(bergy):
    bergy.sql(f"""CREATE TABLE db.empty (id INT);
                  {create(1000, "PARTITION BY (month(ts))", "deletion-vectors")}
                  DELETE FROM db.t WHERE id = 1; {create(0, name="db.sorted", settings=TINY_TARGET)}
                  ALTER TABLE db.sorted WRITE ORDERED BY id; {inserts(1, 5000, "db.sorted")}""")
    assert bergy.rows("doctor", "db") == []
    assert bergy.run("--format", "table", "doctor", "db").stdout.count("in good shape") == 3


def test_only_metadata_is_read_and_nothing_is_written(bergy):
    bergy.sql(ILL_TABLES["piled-up-deletes by files"] + inserts(10))
    expected = ailments(bergy)
    assert {"small-files", "tiny-manifests"} <= set(expected)
    for path in paths(bergy, "SELECT DISTINCT file_path FROM db.t.all_files"):
        path.unlink()
    before = bytes_in(bergy.warehouse)
    assert ailments(bergy) == expected
    assert bytes_in(bergy.warehouse) == before


def test_maintain_leaves_none_of_the_ailments_that_it_treats(bergy):
    bergy.sql(ILL_TABLES["piled-up-deletes by rows"] + ";" + inserts(10))
    bergy.run("maintain", "db.t")
    assert not ailments(bergy)
