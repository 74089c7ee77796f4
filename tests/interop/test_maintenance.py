"""bergy's maintenance changes nothing that Spark reads, and does what Java's procedures do."""

import os
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import UUID

import pytest
from interop.engines import contents, ids, properties
from interop.samples import EVERYTHING, PRIMITIVES, fill
from py4j.protocol import Py4JJavaError
from row_modes import LINEAGE_MODES, stored_as

ALL = "options => map('rewrite-all', 'true')"
FAR_FUTURE = "older_than => TIMESTAMP '2200-01-01 00:00:00'"
WEEK_AGO = time.time() - 7 * 86400


def call(engine, procedure, table, arguments=""):
    return engine.sql(f"CALL system.{procedure}(table => '{table}'{arguments and ', '}{arguments})")


def create(engine, table, mode, spec="PARTITIONED BY (part)", more=None):
    columns = "(id INT, part INT, name STRING)"
    engine.sql(f"CREATE TABLE {table} {columns} USING iceberg {spec} {stored_as(mode, more)}")


def insert(engine, table, start, stop):
    engine.sql(f"INSERT INTO {table} SELECT id, nullif(id % 3, 2), 'n' || id FROM range({start}, {stop})")


def lineage(spark, table):
    return spark.sql(f"SELECT *, _row_id, _last_updated_sequence_number FROM {table} ORDER BY id")


def snapshots(bergy, table):
    return bergy.column(f"SELECT snapshot_id FROM {table}.snapshots ORDER BY committed_at")


def folder_of(bergy, table):
    return bergy.warehouse.joinpath(*table.split("."))


def age(folder):
    for path in folder.rglob("*"):
        os.utime(path, (WEEK_AGO, WEEK_AGO))


STEPS = [
    ("rewrite_manifests", "spec_id => 0"),
    ("rewrite_position_delete_files", ALL),
    ("rewrite_data_files", f"where => 'part = 0', {ALL}"),
    ("rewrite_data_files", f"strategy => 'sort', sort_order => 'zorder(name, id)', {ALL}"),
    ("rewrite_data_files", f"strategy => 'sort', sort_order => 'id DESC NULLS LAST', {ALL}"),
]


@pytest.mark.parametrize(
    ("mode", "more"),
    [
        ("position-deletes", {"write.delete.granularity": "partition", "write.format.default": "orc"}),
        ("deletion-vectors", {}),
    ],
    ids=["position-deletes", "deletion-vectors"],
)
def test_spark_reads_the_same_after_each_procedure(mode, more, bergy, spark, java, table):
    read = lineage if mode in LINEAGE_MODES else contents
    create(spark, table, mode, more=more)
    insert(spark, table, 0, 30)
    insert(spark, table, 30, 60)
    spark.sql(f"DELETE FROM {table} WHERE id % 7 = 0")
    spark.sql(f"ALTER TABLE {table} CREATE TAG old")
    spark.sql(f"ALTER TABLE {table} ADD PARTITION FIELD bucket(2, id)")
    spark.sql(f"UPDATE {table} SET name = 'changed' WHERE id % 10 = 1 AND id < 30")
    insert(spark, table, 60, 70)
    expected, tagged, first = read(spark, table), read(spark, f"{table}.tag_old"), snapshots(bergy, table)[0]

    for procedure, arguments in STEPS:
        (done,) = call(bergy, procedure, table, arguments)
        has_work = mode == "position-deletes" or procedure != "rewrite_position_delete_files"
        assert any(done.values()) == has_work, procedure
        assert read(spark, table) == expected, (procedure, arguments)
    assert bergy.column(f"SELECT DISTINCT spec_id FROM {table}.data_files") == [1]
    assert ids(spark, f"{table} VERSION AS OF {first}") == list(range(30))

    age(folder_of(bergy, table))
    bergy.run("maintain", table, "--keep-days", 0, "--keep-snapshots", 1)
    assert len(snapshots(bergy, table)) == 2
    assert bergy.column(f"SELECT file_path FROM {table}.delete_files") == []
    assert read(spark, table) == expected
    assert read(spark, f"{table}.tag_old") == tagged

    spark.sql(f"DELETE FROM {table} WHERE id = 1")
    call(spark, "rewrite_data_files", table, ALL)
    java.table(table).expireSnapshots().expireOlderThan(2**62).commit()
    assert read(spark, table) == read(bergy, table) == expected[1:]
    bergy.run("verify", table)


@pytest.mark.parametrize(
    ("how", "mode"),
    [
        ("convert_equality_deletes", "position-deletes"),
        ("convert_equality_deletes", "deletion-vectors"),
        ("rewrite_data_files", "position-deletes"),
        ("maintain", "deletion-vectors"),
    ],
)
def test_equality_deletes_stay_applied(how, mode, bergy, spark, java, pyiceberg, table):
    read = lineage if mode in LINEAGE_MODES else contents
    create(bergy, table, mode, spec="")
    insert(bergy, table, 0, 6)
    bergy.sql(f"ALTER TABLE {table} ADD PARTITION FIELD part")
    insert(bergy, table, 6, 18)
    spark.sql(f"DELETE FROM {table} WHERE id IN (0, 6)")
    java.delete_equal(table, [{"id": 1}, {"id": 7}, {"id": 9}], partition={"part": 1})
    java.delete_equal(table, [{"part": None, "name": "n2"}, {"part": 0, "name": "n12"}], "avro")
    insert(bergy, table, 7, 8)
    expected = read(spark, table)
    assert [row["id"] for row in expected] == [1, 3, 4, 5, 7, 8, 9, 10, 11, 13, 14, 15, 16, 17]
    if how == "maintain":
        bergy.run("maintain", table)
    elif how == "rewrite_data_files":
        call(bergy, how, table, "options => map('rewrite-all', 'true', 'remove-dangling-deletes', 'true')")
    else:
        call(bergy, how, table)
    assert bergy.column(f"SELECT file_path FROM {table}.delete_files WHERE content = 2") == []
    assert read(spark, table) == expected
    assert pyiceberg.ids(table) == [row["id"] for row in expected]


@pytest.mark.parametrize("mode", ["position-deletes", "deletion-vectors"])
def test_a_compaction_by_java_does_not_undo_converted_deletes(mode, bergy, spark, java, table):
    """Java lets equality deletes pass a compaction, since they reach its files by their sequence number."""
    create(bergy, table, mode, spec="")
    insert(bergy, table, 0, 4)
    loaded = java.table(table)
    start = loaded.currentSnapshot()
    (old,) = start.addedDataFiles(loaded.io())
    writer = java.factory(loaded).build().newDataWriter(java.output(loaded, "parquet"), loaded.spec(), None)
    new = java.write(writer, java.records(table)).toDataFile()
    compaction = loaded.newRewrite().validateFromSnapshot(start.snapshotId())
    compaction.dataSequenceNumber(start.sequenceNumber()).deleteFile(old).addFile(new)

    java.delete_equal(table, [{"id": 1}])
    call(bergy, "convert_equality_deletes", table)
    with pytest.raises(Py4JJavaError, match="ValidationException"):
        compaction.commit()
    assert ids(spark, table) == [0, 2, 3]


@pytest.mark.parametrize("mode", ["position-deletes", "deletion-vectors"])
def test_sparks_deletes_hold_beside_maintenance(mode, bergy, spark, table):
    create(bergy, table, mode, more={"commit.retry.min-wait-ms": 10})
    insert(bergy, table, 0, 30_000)
    stop = threading.Event()

    def compact():
        while not stop.wait(0.5):
            call(bergy, "rewrite_data_files", table, f"sort_order => 'name DESC', {ALL}")

    deleted = []
    with ThreadPoolExecutor() as pool:
        rival = pool.submit(compact)
        try:
            for n in range(8):
                try:
                    spark.sql(f"DELETE FROM {table} WHERE id = {n}")
                    deleted.append(n)
                except Py4JJavaError as error:
                    assert "ValidationException" in str(error)
        finally:
            stop.set()
    rival.result()
    assert ids(spark, table, "id < 8") == [n for n in range(8) if n not in deleted]
    assert spark.value(f"SELECT count(DISTINCT name) FROM {table}") == 30_000 - len(deleted)


@pytest.mark.parametrize("procedure", ["rewrite_position_delete_files", "rewrite_data_files"])
def test_an_upgraded_table_keeps_its_row_ids(procedure, bergy, spark, table):
    create(bergy, table, "position-deletes", more={"write.delete.granularity": "partition"})
    insert(bergy, table, 0, 9)
    insert(bergy, table, 9, 18)
    spark.sql(f"DELETE FROM {table} WHERE id % 4 = 0")
    spark.sql(f"ALTER TABLE {table} SET TBLPROPERTIES ('format-version' = '3')")
    spark.sql(f"DELETE FROM {table} WHERE id = 1")
    expected = lineage(spark, table)
    call(bergy, procedure, table, ALL)
    call(bergy, "rewrite_manifests", table)
    assert lineage(spark, table) == expected
    if procedure == "rewrite_position_delete_files":
        assert set(spark.column(f"SELECT file_format FROM {table}.delete_files")) == {"PUFFIN"}


@pytest.mark.parametrize("kind", ["parquet", "orc", "avro"])
def test_compaction_keeps_values_of_every_type(kind, bergy, spark, table):
    fill(spark, table, EVERYTHING, properties({"write.format.default": kind}))
    expected = contents(spark, table)
    assert call(bergy, "rewrite_data_files", table, ALL)[0]["rewritten_data_files_count"] > 0
    assert contents(spark, table) == expected


def twins(bergy, table, mode):
    """Five files in each of three partitions, and deletes. The twin is for Spark."""
    for name in (table, f"{table}_twin"):
        create(bergy, name, mode)
        for start in range(0, 100, 20):
            insert(bergy, name, start, start + 20)
        bergy.sql(f"DELETE FROM {name} WHERE id IN (0, 1); DELETE FROM {name} WHERE id IN (3, 40)")


def same_results(bergy, spark, table, procedure, arguments=""):
    """Of sizes, which differ with the writer, only whether they are zero."""
    ours, theirs = (
        [(name, count > 0 if "bytes" in name else count) for name, count in row.items()]
        for (row,) in (
            call(bergy, procedure, table, arguments),
            call(spark, procedure, f"{table}_twin", arguments),
        )
    )
    assert ours == theirs, (procedure, arguments)


def test_compaction_counts_as_javas_does(bergy, spark, table):
    """With vectors, since Java leaves the position delete files of a compacted file behind."""
    twins(bergy, table, "deletion-vectors")
    for arguments in [
        "options => map('min-input-files', '6')",
        "where => 'part = 0'",
        "where => 'id < 40', options => map('min-input-files', '2', 'partial-progress.enabled', 'true')",
        "options => map('min-input-files', '9', 'delete-file-threshold', '1')",
        f"strategy => 'sort', sort_order => 'name', {ALL}",
    ]:
        same_results(bergy, spark, table, "rewrite_data_files", arguments)
    assert contents(spark, table) == contents(spark, f"{table}_twin")


def test_expiry_and_manifests_count_as_javas_do(bergy, spark, table):
    twins(bergy, table, "position-deletes")
    for name in (table, f"{table}_twin"):
        call(bergy, "compute_table_stats", name)
        call(bergy, "compute_partition_stats", name)
        bergy.sql(f"ALTER TABLE {name} CREATE TAG kept AS OF VERSION {snapshots(bergy, name)[1]}")
    same_results(bergy, spark, table, "rewrite_manifests")
    same_results(bergy, spark, table, "rewrite_manifests")
    for name in (table, f"{table}_twin"):
        bergy.sql(f"INSERT OVERWRITE {name} VALUES (1, 0, 'a'), (2, 1, 'b'), (3, NULL, 'c')")
        insert(bergy, name, 4, 5)
    same_results(bergy, spark, table, "expire_snapshots", f"{FAR_FUTURE}, retain_last => 2")
    assert ids(spark, f"{table}.tag_kept") == list(range(40))


def test_a_branch_is_compacted_as_java_compacts_it(bergy, spark, table):
    twins(bergy, table, "copy-on-write")
    for name in (table, f"{table}_twin"):
        bergy.sql(f"ALTER TABLE {name} CREATE BRANCH audit")
    same_results(bergy, spark, table, "rewrite_data_files", "branch => 'audit'")
    assert spark.value(f"SELECT count(*) FROM {table}.files") == 15
    assert ids(spark, f"{table}.branch_audit") == ids(spark, table)


def test_orphans_are_those_that_java_finds(bergy, spark, table):
    create(
        spark, table, "deletion-vectors", "PARTITIONED BY (name)", {"write.metadata.previous-versions-max": 2}
    )
    spark.sql(f"INSERT INTO {table} VALUES (1, 0, 'a b/ü%'), (2, 0, 'a b/ü%'), (3, 0, '_x'), (4, 0, '.')")
    spark.sql(f"DELETE FROM {table} WHERE id = 1")
    call(spark, "compute_table_stats", table)
    call(spark, "compute_partition_stats", table)
    folder = folder_of(bergy, table)
    strays = ["data/lost.parquet", "data/name=_x/lost.parquet", "metadata/lost.avro"]
    for name in [*strays, "data/_SUCCESS"]:
        (folder / name).touch()
    age(folder)
    (folder / "data/young.parquet").touch()

    def found(engine, arguments=""):
        rows = call(engine, "remove_orphan_files", table, arguments)
        return sorted(Path(row["orphan_file_location"].removeprefix("file:")) for row in rows)

    theirs = found(spark, "dry_run => true")
    assert {folder / name for name in strays} < set(theirs)
    assert found(bergy) == theirs
    assert not any(path.exists() for path in theirs)
    assert ids(spark, table) == [2, 3, 4]


def test_expiry_takes_hadoops_checksum_files_along(bergy, spark, table):
    create(spark, table, "copy-on-write")
    insert(spark, table, 0, 3)
    spark.sql(f"TRUNCATE TABLE {table}")
    data = folder_of(bergy, table) / "data"
    assert len(list(data.rglob(".*.crc"))) == 3
    age(data)
    bergy.run("maintain", table, "--keep-days", 0, "--keep-snapshots", 1)
    assert [path for path in data.rglob("*") if path.is_file()] == []


def sketches(java, table):
    """By column: the estimate that is recorded, the one that Java makes of the sketch, and its hashes."""
    loaded = java.table(table)
    (file,) = loaded.statisticsFiles()
    reader = java.iceberg.puffin.Puffin.read(loaded.io().newInputFile(file.path()))
    reader = reader.withFileSize(file.fileSizeInBytes()).withFooterSize(file.fileFooterSizeInBytes()).build()
    library = java.iceberg.shaded.org.apache.datasketches
    found = {}
    for blob, listed in zip(reader.fileMetadata().blobs(), file.blobMetadata(), strict=True):
        assert blob.type() == listed.type() == "apache-datasketches-theta-v1"
        assert blob.sequenceNumber() == loaded.currentSnapshot().sequenceNumber()
        stored = Path(file.path()).read_bytes()[blob.offset() :][: blob.length()]
        if blob.compressionCodec():
            stored = bytes(java.jvm.com.github.luben.zstd.Zstd.decompress(stored, 1 << 20))
        sketch = library.theta.CompactSketch.wrap(library.memory.Memory.wrap(stored))
        count = sketch.getRetainedEntries()
        hashes = struct.unpack(f"<{count}q", stored[len(stored) - 8 * count :])
        name = loaded.schema().findColumnName(listed.fields()[0])
        found[name] = int(listed.properties()["ndv"]), round(sketch.getEstimate()), set(hashes)
    reader.close()
    return found


def test_sketches_of_every_type_equal_javas(bergy, spark, java, table):
    fill(spark, table, EVERYTHING)
    bergy.sql(f"""ALTER TABLE {table} ADD COLUMNS (x FIXED(2), nothing INT);
        INSERT INTO {table} (id, f, d, x) VALUES (4, 'NaN', '-0.0', X'0102'), (5, 0, 0, X'0102')""")
    call(spark, "compute_table_stats", table)
    theirs = sketches(java, table)
    assert list(theirs) == ["id", *PRIMITIVES, "x", "nothing"]
    call(bergy, "compute_table_stats", table)
    assert sketches(java, table) == theirs


def test_sketches_of_types_that_spark_lacks_equal_javas(bergy, java, table):
    columns, key = "t TIME, u UUID, ns TIMESTAMP_NS", UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7")
    bergy.sql(f"""CREATE TABLE {table} ({columns}) {stored_as("copy-on-write-3")}; INSERT INTO {table}
        VALUES ('23:59:59.000001', '{key}', '1970-01-01 00:00:00.000000007')""")
    call(bergy, "compute_table_stats", table)
    stored = {
        "t": struct.pack("<q", 86_399_000_001),
        "u": key.bytes,
        "ns": struct.pack("<q", 7),
    }
    expected = {}
    for name, value in stored.items():
        sketch = java.iceberg.shaded.org.apache.datasketches.theta.UpdateSketch.builder().build()
        sketch.update(value)
        expected[name] = 1, 1, set(struct.unpack("<q", sketch.compact().toByteArray()[-8:]))
    assert sketches(java, table) == expected


def test_sparks_optimizer_uses_large_sketches(bergy, spark, java, table):
    bergy.sql(f"""CREATE TABLE {table} {stored_as("position-deletes")}
        AS SELECT id, 'n' || id % 100 AS name FROM range(50000); DELETE FROM {table} WHERE name = 'n7'""")
    call(spark, "compute_table_stats", table)
    their_hashes = sketches(java, table)["id"][2]
    call(bergy, "compute_table_stats", table)
    recorded, estimate, hashes = sketches(java, table)["id"]
    assert recorded == estimate == pytest.approx(49500, rel=0.05)
    assert sorted(hashes)[:3000] == sorted(their_hashes)[:3000]
    spark.sql("SET spark.sql.cbo.enabled = true")
    try:
        plan = spark.session.table(table)._jdf.queryExecution().optimizedPlan()
        columns = plan.stats().attributeStats()
        counts = [int(str(columns.apply(plan.output().apply(n)).distinctCount().get())) for n in range(2)]
    finally:
        spark.sql("RESET spark.sql.cbo.enabled")
    assert counts == [recorded, 99]


COUNTS = [
    "specId",
    "dataRecordCount",
    "dataFileCount",
    "totalDataFileSizeInBytes",
    "positionDeleteRecordCount",
    "positionDeleteFileCount",
    "equalityDeleteRecordCount",
    "equalityDeleteFileCount",
    "dvCount",
    "lastUpdatedAt",
    "lastUpdatedSnapshotId",
]


def partition_statistics(java, table, names=COUNTS):
    rows, found = java.table(table).newPartitionStatisticsScan().scan().iterator(), []
    while rows.hasNext():
        row = rows.next()
        found.append((row.partition().toString(), *(getattr(row, name)() for name in names)))
    return found


def computed_by_java(spark, java, table, names=COUNTS):
    """From scratch, since Java would build on any earlier file."""
    loaded = java.table(table)
    for file in list(loaded.partitionStatisticsFiles()):
        loaded.updatePartitionStatistics().removePartitionStatistics(file.snapshotId()).commit()
    call(spark, "compute_partition_stats", table)
    return partition_statistics(java, table, names)


@pytest.mark.parametrize("mode", ["position-deletes", "deletion-vectors"])
def test_partition_statistics_equal_javas(mode, bergy, spark, java, table):
    create(bergy, table, mode)
    insert(bergy, table, 0, 12)
    spark.sql(f"DELETE FROM {table} WHERE id IN (0, 2)")
    java.delete_equal(table, [{"id": 1}], partition={"part": 1})
    bergy.sql(f"ALTER TABLE {table} ADD PARTITION FIELD truncate(2, name)")
    insert(bergy, table, 18, 22)
    call(bergy, "compute_partition_stats", table)
    ours = partition_statistics(java, table)
    assert len(ours) == 7
    assert ours == computed_by_java(spark, java, table)

    call(bergy, "compute_partition_stats", table)
    bergy.sql(f"DELETE FROM {table} WHERE id IN (3, 18)")
    insert(bergy, table, 22, 25)
    call(bergy, "rewrite_data_files", table, f"where => 'part = 0', {ALL}")
    call(spark, "compute_partition_stats", table)
    built_on_ours = [row for row in partition_statistics(java, table, COUNTS[:-2]) if any(row[2:])]
    assert built_on_ours == [row for row in computed_by_java(spark, java, table, COUNTS[:-2]) if any(row[2:])]


def test_partition_statistics_of_every_type(bergy, spark, java, table):
    columns = {name: PRIMITIVES[name] for name in PRIMITIVES if name != "b"}
    fill(bergy, table, columns, f"PARTITIONED BY ({', '.join(columns)}, bucket(4, id))")
    call(bergy, "compute_partition_stats", table)
    ours = partition_statistics(java, table)
    assert len(ours) == 3
    assert ours == computed_by_java(spark, java, table)


def test_partition_statistics_keep_specs_apart(bergy, spark, java, table):
    create(bergy, table, "copy-on-write", spec="")
    insert(bergy, table, 0, 6)
    bergy.sql(f"ALTER TABLE {table} ADD PARTITION FIELD part")
    insert(bergy, table, 6, 9)
    call(bergy, "compute_partition_stats", table)
    assert sorted(partition_statistics(java, table)) == sorted(computed_by_java(spark, java, table))


def test_totals_stay_true_when_java_builds_on_partition_statistics(bergy, spark, java, table):
    create(bergy, table, "copy-on-write")
    insert(bergy, table, 0, 3)
    call(bergy, "compute_partition_stats", table)
    insert(bergy, table, 3, 9)
    call(spark, "compute_partition_stats", table)
    for _, rows, total in partition_statistics(java, table, ["dataRecordCount", "totalRecords"]):
        assert rows == 3
        assert total in (None, 3)
