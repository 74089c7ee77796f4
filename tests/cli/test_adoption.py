"""Files and tables that are taken over where they lie."""

import shutil
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli.table_files import bytes_in
from harness import Bergy
from pyarrow import orc


@pytest.fixture
def hive(tmp_path):
    """Writes columns to a file below the folder hive.root."""

    def write(name, schema=None, **columns):
        path = write.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        (orc if name.endswith(".orc") else pq).write_table(pa.table(columns, schema=schema), path)
        return path

    write.root = tmp_path / "hive"
    return write


def add_files(source, more=""):
    return f"CALL system.add_files(table => 'db.t', source_table => '{source}'{more})"


def tuples(bergy, query="FROM db.t ORDER BY 1"):
    return [tuple(row.values()) for row in bergy.sql(query)]


def test_a_hive_folder_is_adopted_without_a_copy(bergy, hive):
    paths = [
        hive("day=2024-01-15/city=a%2Fb%3Dc%25/0", id=[1, 2]),
        hive("day=2024-01-15/city=a%2Fb%3Dc%25/1.orc", ID=pa.array([3], pa.int32())),
        hive("day=2024-01-16/city=São Paulo+1/0.parquet", id=[4]),
        hive("day=__HIVE_DEFAULT_PARTITION__/city=100%/0.parquet", id=[5]),
    ]
    hive("_temporary/0.parquet", id=[99])
    for name, content in {"_SUCCESS": "{}", "day=2024-01-15/.0.crc": "crc", "empty": ""}.items():
        (hive.root / name).write_text(content)
    before = bytes_in(hive.root)
    bergy.sql("CREATE TABLE db.t (id BIGINT, day DATE, city STRING) PARTITION BY (day, city)")
    assert tuples(bergy, add_files(hive.root)) == [(4, 3)]
    assert tuples(bergy) == [
        *((id, "2024-01-15", "a/b=c%") for id in (1, 2, 3)),
        (4, "2024-01-16", "São Paulo+1"),
        (5, None, "100%"),
    ]
    assert sorted(bergy.column("SELECT file_path FROM db.t.files")) == sorted(map(str, paths))
    assert [bergy.plan("db.t", where)["files"] for where in ("id = 3", "day = '2024-01-16'")] == [1, 1]
    assert bytes_in(hive.root) == before


def test_rows_are_counted_by_row_groups_and_not_by_the_footers_total(bergy, hive):
    path = hive("f", id=[1, 2, 3])
    # In Thrift, the total and then the head of the list of row groups.
    path.write_bytes(path.read_bytes().replace(b"\x16\x06\x19\x1c", b"\x16\x00\x19\x1c"))
    assert pq.read_metadata(path).num_rows == 0
    bergy.sql(f"CREATE TABLE db.t (id BIGINT); {add_files(hive.root)}")
    assert tuples(bergy) == [(1,), (2,), (3,)]
    assert bergy.value("SELECT count(*) FROM db.t") == 3


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_a_character_that_is_split_between_two_strings_is_not_read(bergy, tmp_path, use_dictionary):
    halves = pa.table({"s": pa.array([b"a\xc3", b"\xa9b"]).view(pa.string())})
    pq.write_table(halves, tmp_path / "f.parquet", use_dictionary=use_dictionary, write_statistics=False)
    bergy.sql(f"CREATE TABLE db.t (s STRING); {add_files(tmp_path / 'f.parquet')}")
    assert "not valid UTF-8" in bergy.refuses_sql("SELECT hex(s) FROM db.t")


def test_a_filter_picks_partitions_and_no_file_is_added_twice(bergy, hive):
    first, _ = hive("p=1/f", id=[1]), hive("p=2/f", id=[2])
    bergy.sql("CREATE TABLE db.t (id BIGINT, p INT) PARTITION BY (p)")
    bergy.sql(add_files(f"`parquet`.`{hive.root}`", ", partition_filter => map('p', '1')"))
    assert tuples(bergy) == [(1, 1)]
    assert "partition filter" in bergy.refuses_sql(
        add_files(hive.root, ", partition_filter => map('p', '3')")
    )
    for spelling in (hive.root, f"file://{hive.root}/", f"{hive.root}/../hive"):
        assert f"has {first} already" in bergy.refuses_sql(add_files(spelling))
    bergy.sql(add_files(hive.root, ", check_duplicate_files => false"))
    assert tuples(bergy) == [(1, 1), (1, 1), (2, 2)]


def test_one_partitions_folder_or_a_link_to_it_gives_its_value(bergy, hive, tmp_path):
    bergy.sql("CREATE TABLE db.t (id BIGINT, day DATE) PARTITION BY (day)")
    bergy.sql(add_files(hive("day=2024-01-15/0.parquet", id=[1]).parent))
    (tmp_path / "links").mkdir()
    (tmp_path / "links/day=2024-01-16").symlink_to(hive("other/0.parquet", id=[2]).parent)
    bergy.sql(add_files(tmp_path / "links"))
    assert tuples(bergy) == [(1, "2024-01-15"), (2, "2024-01-16")]
    assert "day" in bergy.refuses_sql(add_files(hive("nowhere/0.parquet", id=[3]).parent))


def test_a_new_column_does_not_show_one_that_was_left_out_of_adopted_files(bergy, hive):
    hive("0.parquet", id=[1], secret=["x"])
    bergy.sql(f"CREATE TABLE db.t (id BIGINT); {add_files(hive.root)}")
    bergy.sql("ALTER TABLE db.t ADD COLUMN secret STRING")
    assert tuples(bergy) == [(1, None)]


def test_a_column_that_is_left_out_with_a_field_id_still_to_come_gets_a_warning(bergy, hive):
    ids = {"id": "1", "extra": "2"}
    schema = pa.schema([pa.field(name, pa.int64(), metadata={"PARQUET:field_id": ids[name]}) for name in ids])
    hive("0.parquet", schema, id=[1], extra=[2])
    done = bergy.run("sql", "-c", f"CREATE TABLE db.t (id BIGINT); {add_files(hive.root)}")
    assert "later gets field id 2" in done.stderr


def test_a_table_is_not_registered_under_a_second_name(bergy):
    bergy.sql("CREATE TABLE db.t AS SELECT 1 AS id")
    assert "db.t" in bergy.refuses_sql(f"CALL system.register_table('db.u', '{bergy.warehouse}/db/t')")


def test_adopted_files_follow_later_changes(bergy, hive):
    path = hive("f", id=[1], a=["a"], b=["b"], unwanted=[0])
    bergy.sql("CREATE TABLE db.t (id BIGINT, a STRING, b STRING)")
    assert "column unwanted" in bergy.run("sql", "-c", add_files(path)).stderr
    bergy.sql("""ALTER TABLE db.t RENAME COLUMN a TO c; ALTER TABLE db.t DROP COLUMN b;
                 ALTER TABLE db.t ADD COLUMNS (a STRING, b STRING)""")
    assert bergy.sql("FROM db.t WHERE c = 'a'") == [{"id": 1, "c": "a", "a": None, "b": None}]


def test_a_files_partition_is_computed_from_its_rows(bergy, hive):
    hive("a", id=[1, 2], day=[date(2024, 1, 1), date(2024, 1, 31)])
    hive("b", id=[3], day=[date(1969, 12, 31)])
    bergy.sql(f"CREATE TABLE db.t (id BIGINT, day DATE) PARTITION BY (month(day)); {add_files(hive.root)}")
    assert tuples(bergy, "SELECT partition.day_month, record_count FROM db.t.files ORDER BY 1") == [
        (-1, 1),
        (648, 2),
    ]


NUMBERED = pa.schema([pa.field("id", pa.int32(), metadata={"PARQUET:field_id": "2"})])
ONE = pa.array([1], pa.int32())


@pytest.mark.parametrize(
    ("name", "columns", "reason"),
    [
        ("p=1/bad", {"id": ["1"]}, "column id is string in the file, which cannot be read as int"),
        ("p=1/bad", {"id": [1]}, "column id is long in the file, which cannot be read as int"),
        ("p=1/bad", {"id": pa.array([None], pa.int32())}, "required"),
        ("p=1/bad", {"q": ["x"]}, "required"),
        ("p=1/bad", {"other": [1]}, "none of the table's columns"),
        ("p=1/bad", {"id": [1], "schema": NUMBERED}, "field id 2 in the file but 1 in the table"),
        ("p=one/bad", {"id": ONE}, "folder p="),
        ("p=1/q=x/bad", {"id": ONE}, "must be partitioned by that column"),
        ("p=2/bad", {"id": ONE, "p": ONE}, "its folder says otherwise"),
        ("bad", dict.fromkeys(["id", "p"], pa.array([1, 2], pa.int32())), "rows of both p=1 and p=2"),
        ("p=1/bad", None, "Parquet"),
    ],
)
def test_one_unfit_file_is_named_and_nothing_is_added(bergy, hive, name, columns, reason):
    hive("p=1/good", id=ONE)
    path = hive(name, **(columns or {"id": ONE}))
    if columns is None:
        path.write_bytes(path.read_bytes()[:-9])
    before = bytes_in(hive.root)
    bergy.sql("CREATE TABLE db.t (id INT NOT NULL, p INT, q STRING) PARTITION BY (p)")
    message = bergy.refuses_sql(add_files(hive.root))
    assert str(path) in message
    assert reason in message
    assert bytes_in(hive.root) == before


@pytest.fixture
def theirs(tmp_path):
    other = Bergy(tmp_path / "theirs")
    other.sql("CREATE TABLE db.t PARTITION BY (id) AS SELECT 1 AS id; INSERT INTO db.t VALUES (2)")
    return other


def register(path, name="db.t"):
    return f"CALL system.register_table(table => '{name}', metadata_file => '{path}')"


def test_a_registered_table_keeps_its_history_and_takes_writes(bergy, theirs):
    newest = max(theirs.warehouse.glob("db/t/metadata/*.json"))
    first, head = theirs.column("SELECT snapshot_id FROM db.t.snapshots ORDER BY committed_at")
    bergy.sql("CREATE NAMESPACE db")
    assert tuples(bergy, register(newest)) == [(head, 2, 2)]
    assert "already exists" in bergy.refuses_sql(register(newest))
    assert "missing.metadata.json" in bergy.refuses_sql(
        register(newest.with_name("missing.metadata.json"), "db.u")
    )
    bergy.sql("INSERT INTO db.t VALUES (3)")
    assert bergy.column("FROM db.t ORDER BY 1") == [1, 2, 3]
    assert bergy.column(f"FROM db.t VERSION AS OF {first}") == [1]


@pytest.mark.parametrize("elsewhere", [None, "write.data.path", "write.metadata.path"])
def test_a_registered_copy_never_touches_the_original(bergy, theirs, tmp_path, elsewhere):
    original = theirs.warehouse / "db/t"
    settings = {
        "write.metadata.delete-after-commit.enabled": "true",
        "write.metadata.previous-versions-max": 1,
    }
    if elsewhere:
        settings[elsewhere] = original / elsewhere.split(".")[1]
    theirs.sql(";".join(f"ALTER TABLE db.t SET TBLPROPERTIES ('{k}' = '{v}')" for k, v in settings.items()))
    copy = shutil.copytree(original, tmp_path / "copy")
    before = bytes_in(original)
    bergy.sql("CREATE NAMESPACE db")
    warning = bergy.run("sql", "-c", register(copy)).stderr
    assert "bergy relocate db.t" in bergy.refuses_sql("INSERT INTO db.t VALUES (3)")
    bergy.run("relocate", "db.t")
    bergy.sql(
        "INSERT INTO db.t VALUES (3); ALTER TABLE db.t ADD COLUMN s STRING; INSERT INTO db.t VALUES (4, 'x')"
    )
    assert bytes_in(original) == before
    assert f"moved from {original}" in warning
    original.rename(tmp_path / "away")
    assert bergy.column("SELECT id FROM db.t ORDER BY 1") == [1, 2, 3, 4]
    (tmp_path / "away").rename(original)
    bergy.sql("DROP TABLE db.t PURGE")
    assert bytes_in(original) == before
    assert not list(copy.rglob("*.parquet"))
