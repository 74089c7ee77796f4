"""What is written, what is skipped, and what happens when files are damaged or disks fill."""

import random
import resource
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from cli.table_files import data_files
from harness import environment

NOISE = "SELECT id, md5(id::STRING) AS s FROM range({})"


def test_files_are_sorted_and_near_their_target_size(bergy):
    bergy.sql(f"""
        CREATE TABLE db.t (id BIGINT, s STRING) TBLPROPERTIES ('write.target-file-size-bytes' = '500000');
        ALTER TABLE db.t WRITE ORDERED BY s DESC NULLS LAST;
        INSERT INTO db.t {NOISE.format(100_000)} UNION ALL SELECT -1, NULL""")
    files = data_files(bergy)
    assert len(files) > 2
    assert all(350_000 < file.stat().st_size < 600_000 for file in files[:-1])
    values = [value for file in files for value in pq.read_table(file)["s"].to_pylist()]
    assert values[-1] is None
    assert values[:-1] == sorted(values[:-1], reverse=True)


@pytest.mark.parametrize(
    "layout", ["ORDER BY (s)", "PARTITION BY (bucket(50, id))", "PARTITION BY (bucket(3, id)) ORDER BY (s)"]
)
def test_a_spilled_write_loses_no_row(bergy, layout):
    rows = "SELECT id, md5(id::STRING) AS s, array(id, NULL) AS l FROM range(400000)"
    bergy.run("--memory-limit", "16MB", "sql", "-c", f"CREATE TABLE db.t {layout} AS {rows}")
    checksum = "SELECT count(*), sum(hash(id, s, l)) FROM "
    assert bergy.sql(checksum + "db.t") == bergy.sql(f"{checksum}({rows})")
    files = data_files(bergy)
    assert len(files) == bergy.value("SELECT count(*) FROM db.t.partitions")
    if "ORDER" in layout:
        values = pq.read_table(files[0], columns=["s"], partitioning=None)["s"].to_pylist()
        assert values == sorted(values)


@pytest.mark.memory
def test_a_large_load_stays_within_the_memory_limit(bergy, tmp_path):
    source = tmp_path / "large.parquet"
    bergy.sql("CREATE TABLE db.source AS SELECT id, repeat(md5(id::STRING), 16) AS s FROM range(1000000)")
    bergy.run("scan", "db.source", "-o", source)
    done, peak = bergy.measure("--memory-limit", "150MB", "load", "db.t", source, "--sort-by", "s")
    assert done.returncode == 0, done.stderr
    assert peak < 150_000_000
    assert bergy.value("SELECT count(*) FROM db.t") == 1_000_000


def test_row_groups_are_skipped_by_bounds_and_bloom_filter(bergy):
    bergy.sql(f"""CREATE TABLE db.t TBLPROPERTIES ('write.parquet.row-group-limit' = '1000',
                  'write.parquet.bloom-filter-enabled.column.s' = 'true') AS {NOISE.format(10_000)}""")
    assert bergy.plan("db.t", "id = 4321", "--row-groups")["row_groups_skipped_by_bounds"] == 9
    needle = bergy.value("SELECT md5('4321')")
    assert bergy.plan("db.t", f"s = '{needle}'", "--row-groups")["row_groups_skipped_by_bloom_filter"] >= 8
    assert bergy.column(f"SELECT id FROM db.t WHERE s = '{needle}'") == [4321]


def test_a_table_that_names_no_codec_gets_zstd(bergy):
    bergy.sql("""CREATE TABLE db.t (id INT);
                 ALTER TABLE db.t UNSET TBLPROPERTIES ('write.parquet.compression-codec');
                 INSERT INTO db.t VALUES (1)""")
    (path,) = data_files(bergy)
    assert pq.ParquetFile(path).metadata.row_group(0).column(0).compression == "ZSTD"


def test_a_damaged_bloom_filter_hides_no_row(bergy):
    bergy.sql(f"""CREATE TABLE db.t TBLPROPERTIES ('write.parquet.bloom-filter-enabled.column.s' = 'true')
                  AS {NOISE.format(10_000)}""")
    (path,) = data_files(bergy)
    chunk = pq.ParquetFile(path).metadata.row_group(0).column(1)
    header = 32
    with open(path, "r+b") as file:
        file.seek(chunk.bloom_filter_offset + header)
        file.write(bytes(chunk.bloom_filter_length - header))
    assert "fail their checksum" in bergy.refuses_sql("FROM db.t WHERE s = md5('4321')")


def test_only_the_files_and_columns_needed_are_read(bergy):
    bergy.sql(f"CREATE TABLE db.t PARTITION BY (truncate(10000, id)) AS {NOISE.format(200_000)}")
    *_, last = bergy.rows("plan", "db.t", "--files")
    chunk = pq.ParquetFile(last["path"]).metadata.row_group(0).column(1)
    with open(last["path"], "r+b") as file:
        file.seek(chunk.data_page_offset + chunk.total_compressed_size // 2)
        file.write(bytes(100))
    assert bergy.value("SELECT sum(id) FROM db.t") == sum(range(200_000))
    assert last["path"] in bergy.refuses_sql("SELECT max(s) FROM db.t")
    assert len(bergy.sql("FROM db.t LIMIT 5")) == len(bergy.rows("scan", "db.t", "--limit", "5")) == 5


@pytest.mark.parametrize("pattern", ["data/*.parquet", "metadata/*-m0.avro", "metadata/snap-*.avro"])
def test_damage_gives_an_error_or_the_right_rows(bergy, pattern):
    bergy.sql(f"CREATE TABLE db.t AS {NOISE.format(2000)}")
    (path,) = (bergy.warehouse / "db/t").glob(pattern)
    whole = path.read_bytes()
    right = bergy.run("scan", "db.t").stdout
    dice = random.Random(5)
    damaged = [whole[: len(whole) // 2], whole[:-1], b""]
    for _ in range(25):
        flipped = bytearray(whole)
        flipped[dice.randrange(len(whole))] ^= 1 << dice.randrange(8)
        damaged.append(flipped)
    errors = 0
    for content in damaged:
        path.write_bytes(content)
        done = subprocess.run(
            bergy.command("scan", "db.t"), capture_output=True, text=True, env=environment(), check=False
        )
        assert (done.returncode, done.stdout) == (0, right) or (
            done.returncode == 1 and path.name in done.stderr
        )
        errors += done.returncode
    assert errors > 20


def test_a_file_swapped_for_another_fails_its_seal_after_a_merge(bergy):
    bergy.sql("""CREATE TABLE db.t TBLPROPERTIES ('commit.manifest.min-count-to-merge' = '2')
        AS SELECT 1 AS x;
                 INSERT INTO db.t VALUES (2); INSERT INTO db.t VALUES (3)""")
    assert len(bergy.sql("FROM db.t.manifests")) == 1
    newest, _, oldest = (Path(file["path"]) for file in bergy.rows("plan", "db.t", "--files"))
    oldest.write_bytes(newest.read_bytes())
    assert f"{oldest}: the Parquet footer fails its checksum" in bergy.refuses_sql("FROM db.t")


def test_a_full_disk_leaves_nothing(bergy):
    bergy.sql("CREATE TABLE db.t (id BIGINT, s STRING) PARTITION BY (bucket(4, id))")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    message = bergy.refuses_sql(f"INSERT INTO db.t {NOISE.format(100_000)}", preexec_fn=limit_file_size)
    assert f"cannot write {bergy.warehouse}/db/t/data/" in message


def test_a_catalog_that_cannot_be_written_leaves_nothing(bergy):
    bergy.sql("CREATE TABLE db.t AS SELECT 1 AS x")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000))

    assert "catalog.db" in bergy.refuses_sql("INSERT INTO db.t VALUES (2)", preexec_fn=limit_file_size)
    assert bergy.column("FROM db.t") == [1]


def test_old_metadata_is_deleted_if_the_table_asks(bergy):
    bergy.sql(
        """CREATE TABLE db.t (x INT) TBLPROPERTIES ('write.metadata.previous-versions-max' = '2',
                 'write.metadata.delete-after-commit.enabled' = 'true');"""
        + "INSERT INTO db.t VALUES (1);" * 5
    )
    logged = bergy.column("SELECT file FROM db.t.metadata_log_entries ORDER BY 1")
    assert logged == sorted(map(str, bergy.warehouse.rglob("*.metadata.json")))
    assert len(logged) == 3


def test_concurrent_loads_all_land_even_on_a_missing_table(bergy):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: bergy.run("load", "db.t", "-", input=f"n\n{n}\n"), range(24)))
    assert bergy.column("SELECT n FROM db.t ORDER BY n") == list(range(24))
    assert len(list(bergy.warehouse.rglob("*.parquet"))) == 24


def test_a_file_that_cannot_be_examined_is_not_left_out_of_its_folder(bergy):
    bergy.sql("CREATE TABLE db.t AS SELECT 1 AS id")
    (bergy.warehouse / "db/t/data/dangling").symlink_to("nowhere")
    bergy.sql("CALL system.remove_orphan_files('db.t')")
    (bergy.warehouse / "db/t/data/odd").symlink_to("x" * 300)
    assert "db/t/data/odd" in bergy.refuses_sql("CALL system.remove_orphan_files('db.t')")
