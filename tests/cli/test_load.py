"""Files as people have them, into tables."""

import csv
import datetime
import gzip
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

CLEAN = 'id,name,day\n1,"Zoë, ""Z""",2024-01-15\n2,"two\nlines",\n'
ROWS = [{"id": 1, "name": 'Zoë, "Z"', "day": "2024-01-15"}, {"id": 2, "name": "two\nlines", "day": None}]


@pytest.fixture
def file(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        if isinstance(content, pa.Table):
            pq.write_table(content, path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def types_of(bergy):
    return {column["name"]: column["type"] for column in bergy.rows("describe", "db.t")[0]["columns"]}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.encode("utf-16"),
        gzip.compress(CLEAN.encode()),
        CLEAN.rstrip("\n"),
        'sep=;\r\nid; name ;day;\r\n\r\n1;"Zoë, ""Z""";2024/01/15;\r\n"2";"two\nlines";"";\r\n;;;\r\n',
        'id\tname\tday\r1\tZoë, "Z"\t2024-01-15\r2\t"two\nlines"\t\r',
    ],
    ids=["clean", "bom", "utf-16", "gzip", "no-last-newline", "excel", "tabs-and-cr"],
)
def test_csv_as_people_save_it(bergy, file, content):
    bergy.run("load", "db.t", file("t.csv", content))
    assert bergy.rows("scan", "db.t") == ROWS


def test_options_settle_what_a_file_cannot(bergy, file):
    path = file("t.csv", "Export\nn,s,at\nNA,é,2024-07-01 12:00\n1,NA,\n".encode("cp1252"))
    assert "line 3" in bergy.refuses("load", "db.t", path, "--encoding=utf-8")
    bergy.run(
        "load",
        "db.t",
        path,
        *["--skip-lines=1", "--encoding=cp1252", "--null=NA", "--timezone=Europe/Berlin"],
    )
    assert bergy.rows("scan", "db.t") == [
        {"n": None, "s": "é", "at": "2024-07-01T10:00:00+00:00"},
        {"n": 1, "s": None, "at": None},
    ]


def test_guessed_types_lose_nothing(bergy, file):
    head = "zip,big,exact,real,flag,late\n"
    rows = "01234,12345678901234567890,0.12345678901234567891,1e-3,TRUE,1\n" * 50_000
    done = bergy.run("load", "db.t", file("t.csv", head + rows + "1,1,1,NaN,false,x\n"))
    assert list(types_of(bergy).values()) == [
        "string",
        "decimal(38, 0)",
        "decimal(38, 20)",
        "double",
        "boolean",
        "string",
    ]
    assert bergy.rows("scan", "db.t", "--limit", "1")[0]["exact"] == Decimal("0.12345678901234567891")
    assert "column late is kept as text" in done.stderr
    assert "t.csv, line 50002" in done.stderr


@pytest.mark.parametrize(
    ("name", "content"),
    [("t.csv", "n\n" + "1\n" * 999_999 + "x\n"), ("t.jsonl", '{"n":1}\n' * 1_000_000 + '{"n":"x"}\n')],
    ids=["csv", "json"],
)
def test_a_type_that_changes_on_the_millionth_row_is_reported_with_its_line(bergy, file, name, content):
    bergy.sql("CREATE TABLE db.t (n INT)")
    message = bergy.refuses("load", "db.t", file(name, content))
    assert f"{name}: line 1000001" in message
    assert "column n: 'x' is not a valid int" in message


def test_a_dry_run_shows_what_was_inferred_and_changes_nothing(bergy, file):
    path = file("t.csv", gzip.compress("Sales\nzip;fee;day\n01234;1,5;15.01.2024\n".encode("utf-16")))
    assert bergy.rows("load", "db.t", path, "--dry-run", "--type", "FEE=decimal(9,2)") == [
        {
            "table": "db.t",
            "creates": True,
            "rows": 1,
            "files": [{"file": str(path), "read_as": "CSV, gzip, UTF-16LE, delimiter ';', header on line 2"}],
            "columns": [
                {"name": "zip", "type": "string"},
                {"name": "fee", "type": "decimal(9, 2)"},
                {"name": "day", "type": "date"},
            ],
        }
    ]
    assert bergy.contents() == []


def test_a_dry_run_checks_every_row_of_an_existing_table(bergy, file):
    bergy.sql("CREATE TABLE db.t (n INT)")
    before = bergy.contents()
    bergy.run("load", "db.t", file("t.csv", "n,new\n1,a\n"), "--dry-run", "--evolve")
    assert bergy.contents() == before
    assert "line 3, column n" in bergy.refuses("load", "db.t", file("t.csv", "n\n1\nx\n"), "--dry-run")


@pytest.mark.parametrize(
    ("option", "message"), [("m=int", "--type m: the files have no such column"), ("n=word", "--type n: ")]
)
def test_a_wrong_type_option_is_named(bergy, file, option, message):
    assert message in bergy.refuses("load", "db.t", file("t.csv", "n\n1\n"), "--type", option)


def test_csv_output_can_guard_against_formulas(bergy, file, tmp_path):
    texts = ["=1+1", "+1", "-1", "@a,b", "\tx", "\rx"]
    bergy.run("load", "db.t", file("t.parquet", pa.table({"=s": [*texts, "a=b"], "n": [-1] * 7})))
    for options, guard in [([], ""), (["--guard-formulas"], "'")]:
        path = tmp_path / f"{len(options)}.csv"
        bergy.run("scan", "db.t", "-o", path, *options)
        with path.open(newline="") as lines:
            rows = list(csv.reader(lines))
        assert rows == [[guard + "=s", "n"], *([guard + text, "-1"] for text in texts), ["a=b", "-1"]]


@pytest.mark.parametrize(
    "content",
    [
        '{"a":1,"s":{"l":[1]}}\n\n{"s":{"l":[2.5],"t":"}\\""}}\n',
        '[{"a": 1,\n "s": {"l": [1]}},\n{"s": {"t": "}\\"", "l": [2.5]}}]',
    ],
    ids=["lines", "array"],
)
def test_json_takes_the_union_of_its_records(bergy, content):
    bergy.run("load", "db.t", "-", input=content)
    assert bergy.rows("scan", "db.t") == [
        {"a": 1, "s": {"l": [1], "t": None}},
        {"a": None, "s": {"l": [2.5], "t": '}"'}},
    ]


def test_parquet_types_that_iceberg_lacks_are_widened(bergy, file):
    noon = datetime.datetime(2024, 1, 15, 12)
    columns = {
        "u64": pa.array([2**64 - 1], pa.uint64()),
        "i8": pa.array([-1], pa.int8()),
        "ns": pa.array([noon], pa.timestamp("ns")),
        "ms": pa.array([noon], pa.timestamp("ms", "Asia/Tokyo")),
        "category": pa.array(["x"]).dictionary_encode(),
        "view": pa.array(["y"], pa.string_view()),
        "pair": pa.array([[1, 2]], pa.list_(pa.int16(), 2)),
        "nothing": pa.nulls(1),
    }
    bergy.run("load", "db.t", file("t.parquet", pa.table(columns)))
    (row,) = bergy.rows("scan", "db.t")
    assert list(row.values()) == [
        2**64 - 1,
        -1,
        "2024-01-15T12:00:00",
        "2024-01-15T12:00:00+00:00",
        "x",
        "y",
        [1, 2],
        None,
    ]


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_what_scan_writes_loads_back_whole(bergy, tmp_path, name):
    bergy.sql("""CREATE TABLE db.t (b BINARY, s STRING); CREATE TABLE db.u (b BINARY, s STRING);
                 INSERT INTO db.t VALUES (X'00FF', ''), (NULL, NULL), (X'', 'x')""")
    bergy.run("scan", "db.t", "-o", tmp_path / name)
    bergy.run("load", "db.u", tmp_path / name, "--keep-empty-rows")
    assert bergy.rows("scan", "db.u") == bergy.rows("scan", "db.t")


def test_int96_is_loaded_unless_it_would_be_cut(bergy, tmp_path):
    path = tmp_path / "t.parquet"
    far = pa.array([datetime.datetime(9999, 12, 31)], pa.timestamp("us"))
    pq.write_table(pa.table({"ts": far}), path, use_deprecated_int96_timestamps=True)
    bergy.run("load", "db.t", path)
    assert bergy.value("FROM db.t") == "9999-12-31T00:00:00"
    pq.write_table(
        pa.table({"ts": pa.array([1], pa.timestamp("ns"))}), path, use_deprecated_int96_timestamps=True
    )
    assert "would be cut" in bergy.refuses("load", "db.t", path)


def test_a_folder_of_mixed_files_is_one_commit(bergy, file, tmp_path):
    file("in/a.parquet", pa.table({"n": pa.array([1], pa.int32())}))
    file("in/b.csv", "s,N\nb,2\n")
    file("in/c.json", '{"n": 3}')
    file("in/_SUCCESS", "")
    bergy.run("load", "db.t", tmp_path / "in", "--partition-by", "bucket(2, n)", "--property", "owner=me")
    assert bergy.sql("FROM db.t ORDER BY n") == [{"n": 1, "s": None}, {"n": 2, "s": "b"}, {"n": 3, "s": None}]
    assert len(bergy.rows("log", "db.t")) == 1
    assert "is partitioned by (bucket(2, n))" in bergy.refuses(
        "load", "db.t", tmp_path / "in", "--partition-by", "n"
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", 'id,s\n1,"a\nb"\nx,c\n', "t.csv: line 4, column id: 'x' is not a valid int"),
        ("t.csv", "id,fee\n1,1.005\n", "line 2, column fee: '1.005' would be rounded"),
        ("t.csv", "id,s\n,a\n", "line 2, column id: null in a required"),
        ("t.csv", "s\na\n", "column id is required"),
        ("t.csv", "id,fees\n1,1\n", "no column fees; did you mean fee?"),
        ("t.csv", 'id,s\n1,"open\n2,b\n', "line 2: the quote at"),
        ("t.csv", "id,s\n1,a\n2\n", "line 3 has 1 cell"),
        ("t.csv", "1,a\n2,b\n", "the first line must name the columns"),
        ("t.csv", "", "the file is empty"),
        ("t.json", '{"id": 1}\n{"id": 3000000000}', "line 2: column id: '3000000000' is too large for int"),
        ("t.json", '{"id": 1}\n{"id": 2, "s": "cu', "line 2: the record"),
        ("t.json", '[{"id": 1},', "the array is never closed"),
        ("t.json", '{"id": 1, "id": 2}', "given twice"),
        ("t.parquet", b"PAR1 and no more", "t.parquet: the file does not end in a Parquet footer"),
        ("t.parquet", pa.table({"id": [1.0, 1.5]}), "row 2, column id: '1.5' would be rounded"),
        ("t.parquet", pa.table({"id": [1], "ts": pa.array([1], pa.timestamp("ns"))}), "would be cut"),
        ("t.csv.gz", gzip.compress(b"id\n" + b"1\n" * 100)[:-6], "t.csv.gz"),
    ],
    ids=range(17),
)
def test_a_bad_file_is_named_and_changes_nothing(bergy, file, name, content, message):
    bergy.sql("CREATE TABLE db.t (id INT NOT NULL, s STRING, fee DECIMAL(4,2), ts TIMESTAMP)")
    assert message in bergy.refuses("load", "db.t", file("good.csv", "id\n1\n"), file(name, content))
