"""FROM 'file' loses no row and changes no value without a word."""

import gzip
from decimal import Decimal

import pytest


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch, bergy):
    monkeypatch.chdir(tmp_path)
    bergy.sql("CREATE NAMESPACE db")


@pytest.fixture
def write(tmp_path):
    def to_file(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())

    return to_file


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.csv", "'a.csv'"),
        ("a.csv", '"a.csv"'),
        ("a.csv", "a.csv"),
        ("a.CSV.gz", "'a.CSV.gz'"),
        ("a.tsv", "'a.tsv'"),
        ("z.csv", "'*.csv'"),
    ],
)
def test_a_longer_last_line_does_not_drop_those_above(bergy, write, name, source):
    text = "id,name,city\n" + "1,n,Oslo\n" * 999 + "1000,Smith, J,Oslo\n"
    write("good.csv", "id,name,city\n1,n,Oslo\n")
    write(name, text.replace(",", "\t") if name.endswith(".tsv") else text)
    message = bergy.refuses_sql(f"CREATE TABLE db.t AS SELECT * FROM {source}")
    assert f"{name}: line 1001" in message
    assert "bergy load" in message


@pytest.mark.parametrize(
    ("ending", "header", "row"), [("csv", "v\n", "{}\n"), ("jsonl", "", '{{"v": {}}}\n')]
)
def test_types_come_from_all_rows_of_all_files(bergy, write, ending, header, row):
    for number in range(40):
        write(f"{number:02}.{ending}", header + row.format(1))
    write(f"last.{ending}", header + row.format(1) * 50_000 + row.format(1.5))
    assert bergy.value(f"SELECT max(last.v) FROM 'last.{ending}'") == Decimal("1.5")
    assert bergy.value(f"SELECT max(v) FROM '*.{ending}'") == Decimal("1.5")


@pytest.mark.parametrize(
    ("name", "text", "warning"),
    [
        ("a.csv", "n\n12345678901234567890123\n", "column n: "),
        ("a.csv", "n\n9007199254740993\n0.5\n", "rounded"),
        ("a.csv", "it's\n0.1234567890123456789\n", "rounded"),
        ("a.csv", "d\n1/2/2024\n3/4/2024\n", "%d/%m/%Y"),
        ("a.csv", "sex\nF\nF\n", "for a boolean"),
        ("a.csv", "code\n0x1F\n2\n", "for a number"),
        ("a.csv", "code\n-007\n2.5\n", "for a number"),
        ("a.csv", "d\n13-02-03\n", "guess"),
        ("a.csv", "t\n2024-01-01 10:00:00.123456789\n", "microseconds"),
        ("a.csv", "Sales\n\nid,n\n1,2\n", "above line 3"),
        ("a.csv", "a,b\n1,x\n#2,y\n3,z\n# note\n4,k\n", "for a comment"),
        ("a.csv", "a,b\n1,x\n2,y,z\n3,z\n4,k\n", "one value"),
        ("a.csv", "1,x\n2,y\nnone,z\n", "for a header"),
        ("a.jsonl", '{"a": [{"n": 9007199254740993}, {"n": 0.5}]}', "rounded"),
        ("a.json", '[{"d": "01-02-2024"}]', "guess"),
    ],
)
def test_a_doubtful_reading_is_warned_of_once(bergy, write, name, text, warning):
    write(name, text)
    bergy.sql("CREATE TABLE db.t AS SELECT 1 AS id")
    query = f"SELECT count(*) FROM db.t, '{name}' x, '{name}' y WHERE t.id = 1"
    assert bergy.run("sql", "-c", query).stderr.count(warning) == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "1,2\n3,4\n"),
        ("a.csv", ""),
        ("a.csv", "b,n,x,s\ntrue,0,0.5,007\nFALSE,-10,-0.05,F\n"),
        ("a.csv", "\n\na,b\n1,2\n"),
        ("a.csv", 'a,"b, ""c"""\r\n1,"x\r\ny"\r\n'),
        ("a.csv", "x,n\n0.30000000000000004,9007199254740993\n1.000000000000000056e-01,1\n"),
        ("a.csv", "d,t\n1/13/2024,2024-01-01 10:00:00.123456000\n1/2/2024,\n"),
        ("k=1/a.csv", "a,b\n1,x\n"),
        ("a.jsonl", '{"n": 9007199254740993, "x": 0.30000000000000004, "s": "12345678901234567890123"}'),
    ],
)
def test_a_sound_file_is_read_as_duckdb_reads_it(bergy, write, name, text):
    write(name, text)
    expected = bergy.run("sql", "-c", f"FROM read_{'csv' if name.endswith('csv') else 'json'}('{name}')")
    for path in (name, name.replace("a.", "*.")):
        done = bergy.run("sql", "-c", f"FROM '{path}'")
        assert (done.stdout, done.stderr) == (expected.stdout, "")


def test_a_glob_has_the_columns_of_its_folders(bergy, write):
    write("k=1/a.csv", "n\n0.5\n")
    write("k=2/a.csv", "n\n9007199254740993\n")
    assert bergy.column("SELECT k FROM '*/*.csv' ORDER BY k") == [1, 2]
    assert "rounded" in bergy.run("sql", "-c", "FROM '*/*.csv'").stderr


def test_a_glob_warns_of_a_column_that_the_first_file_lacks(bergy, write):
    write("1.csv", "a,b\n1,2\n")
    write("2.csv", "a,b,c\n3,4,5\n")
    assert "column c is not in the first file" in bergy.run("sql", "-c", "FROM '*.csv'").stderr


def test_each_statement_looks_at_the_file_again(bergy):
    copy = "COPY (SELECT {}) TO 'a.csv'; CREATE OR REPLACE TABLE db.t AS FROM 'a.csv';"
    bergy.sql(copy.format("1 AS a") + copy.format("1.5 AS b"))
    assert bergy.sql("FROM db.t") == [{"b": Decimal("1.5")}]


def test_apostrophes_do_not_join_rows(bergy, write):
    write("a.csv", "id,title\n1,'Tis the season\n2,Plain\n3,Another\n4,Rockin'\n5,Last\n")
    call = """read_csv('a.csv', quote = '"')"""
    assert call in bergy.refuses_sql("FROM 'a.csv'")
    assert bergy.value(f"SELECT count(*) FROM {call}") == 5


def test_a_matched_name_is_no_glob(bergy, write):
    write("r[1].csv", "a\n1\n")
    write("r1.csv", "b\n2\n")
    assert bergy.sql("FROM 'r?1?.csv'") == [{"a": 1}]


@pytest.mark.parametrize(("name", "text"), [("id=7/a.csv", "id,b\n1,2\n"), ("id=7/a.json", '{"id": 1}')])
def test_a_folder_that_hides_a_column_is_warned_of(bergy, write, name, text):
    write(name, text)
    assert "column id takes its value from a folder" in bergy.run("sql", "-c", f"FROM '{name}'").stderr


@pytest.mark.parametrize("name", ["a.json", "a.json.gz"])
def test_deep_json_is_refused(bergy, write, name):
    write(name, "[" * 20_000 + "]" * 20_000)
    assert "nests deeper" in bergy.refuses_sql(f"FROM '{name}'")
    write(name, '{"a": "\\"' + "[" * 1000 + '"}')
    assert bergy.value(f"SELECT length(a) FROM '{name}'") == 1001


def test_small_files_fit_a_small_limit(bergy, write):
    for number in range(3):
        write(f"{number}.csv", "a\n111\n")
    assert "333" in bergy.run("--memory-limit", "200MB", "sql", "-c", "SELECT sum(a) FROM '*.csv'").stdout


@pytest.fixture
def write_parquet(tmp_path, bergy):
    def to_file(folder, columns):
        (tmp_path / folder).mkdir(parents=True)
        bergy.sql(f"COPY (SELECT {columns}) TO '{folder}/f.parquet'")

    return to_file


def test_a_folder_does_not_replace_a_parquet_column(bergy, write_parquet):
    write_parquet("a/K=1", "5 AS k")
    assert bergy.sql("SELECT f.k FROM 'a/K=1/f.parquet'") == [{"k": 5}]
    for number, value in enumerate(["a%20b", "NULL", "__HIVE_DEFAULT_PARTITION__", ""]):
        write_parquet(f"b/k=9/s={value}/n={number}", f"{number} AS k")
    rows = bergy.sql("FROM 'b/*/*/*/*.parquet' ORDER BY k")
    assert rows == [{"k": n, "n": n, "s": s} for n, s in enumerate(["a b", None, None, ""])]


def test_a_parquet_column_that_a_folder_must_replace_is_warned_of(bergy, write_parquet):
    write_parquet("k=1/j=1", "0 AS v")
    write_parquet("k=2/j=1", "0 AS v, 5 AS k")
    assert bergy.sql("FROM 'k=1/j=1/f.parquet'") == [{"v": 0, "j": 1, "k": 1}]
    for query in ("FROM '*/*/f.parquet'", "SELECT k, filename FROM 'k=2/j=1/f.parquet'"):
        assert "column k takes its value from a folder" in bergy.run("sql", "-c", query).stderr


@pytest.mark.parametrize(
    "call",
    [
        "read_json('a.txt')",
        "read_json_auto(['b.txt', 'a.txt'])",
        "read_ndjson('*.txt', ignore_errors = true)",
    ],
)
def test_deep_json_is_refused_in_a_call(bergy, write, call):
    write("a.txt", "[" * 200_000 + "]" * 200_000)
    write("b.txt", "[1]")
    assert "a.txt: it nests deeper" in bergy.refuses_sql(f"FROM {call}")


def test_lines_cut_short_are_not_deep_json(bergy, write):
    write("a.jsonl", '{"a": 1}\n' + '{"a": [\n' * 600)
    call = "read_ndjson('a.jsonl', ignore_errors = true, columns = {'a': 'INT'})"
    assert bergy.value(f"SELECT count(a) FROM {call}") == 1
