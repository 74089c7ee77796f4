"""What the command says when a new user takes a wrong turn, and that following it helps."""

import shlex

import pytest


@pytest.fixture
def write(tmp_path):
    def written(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return written


@pytest.fixture
def users(bergy):
    bergy.sql("CREATE TABLE db.t AS SELECT 1::BIGINT AS id, 'Ann' AS name, 'Oslo' AS city")
    return bergy


@pytest.mark.parametrize(
    ("name", "text"), [("a.csv", "ID,name\n{},Bo\n"), ("a.json", '{{"id": {}, "name": "Bo"}}')]
)
def test_an_upsert_names_the_columns_that_it_empties(users, write, name, text):
    assert "warning" not in users.run("load", "db.t", write(name, text.format(2)), "--key", "id").stderr
    said = users.run("load", "db.t", write(name, text.format(1)), "--key", "id").stderr
    assert said.count("lacks column city, ") == 1
    assert "MERGE" in said
    whole = write("b.csv", "id,name,city\n1,Cy,\n")
    assert "warning" not in users.run("load", "db.t", whole, "--key", "id").stderr


def test_a_failed_stream_without_an_id_says_how_to_undo_it(users, write):
    source = write("a.jsonl", '{"id": 2}\noops\n')
    said = users.run("ingest", "db.t", source, code=1).stderr
    assert "A new run would add the 1 row" in said
    users.run(*shlex.split(said.partition("began: bergy ")[2].splitlines()[0]))
    assert users.column("SELECT id FROM db.t") == [1]
    assert "DROP TABLE db.new" in users.run("ingest", "db.new", source, code=1).stderr
    assert "A new run" not in users.run("ingest", "db.t", source, "--id", "a", code=1).stderr


def test_a_failed_stream_on_a_branch_says_how_to_undo_it(users, write):
    users.sql("ALTER TABLE db.t CREATE BRANCH b")
    said = users.run("ingest", "db.t.branch_b", write("a.jsonl", '{"id": 2}\noops\n'), code=1).stderr
    users.sql(said.partition("began: ")[2].splitlines()[0])
    assert users.column("SELECT id FROM db.t.branch_b") == [1]


def test_a_new_stream_names_the_others(users, write, tmp_path):
    source = write("a.jsonl", '{"id": 2}\n')
    for _ in range(2):
        assert "warning" not in users.run("ingest", "db.t", source, "--id", "app.log").stderr
    assert "db.t also has app.log\n" in users.run("ingest", "db.t", source, "--id", "ap").stderr
    assert "give the folder" in users.refuses("ingest", "db.t", tmp_path / "*.jsonl")


def test_stored_rows_are_told_from_live_ones(bergy):
    bergy.sql(
        "CREATE TABLE db.t TBLPROPERTIES ('write.delete.mode' = 'merge-on-read') AS FROM range(5) r(id)"
    )
    assert bergy.run("ls").stderr == ""
    bergy.sql("DELETE FROM db.t WHERE id < 2")
    assert "2 deletes not subtracted" in bergy.run("describe", "db.t").stdout
    assert "2 deletes not subtracted" in bergy.run("ls").stderr
    assert "2 deletes not subtracted" in bergy.run("log", "db.t").stderr


def test_damage_leads_to_verify_which_does_all_tables(users):
    assert "db.t is in good shape" in users.run("doctor").stdout
    (file,) = users.warehouse.rglob("*.parquet")
    file.write_bytes(file.read_bytes().replace(b"Oslo", b"Osmo"))
    assert users.refuses("scan", "db.t").endswith(" verify\n")
    assert users.refuses_sql("FROM db.t").endswith(" verify\n")
    assert "checksum" in users.run("verify", code=5).stdout


def test_quotes_escaped_as_spark_does(bergy, write):
    file = write("a.csv", 'id;s\n1;"say \\"a;b\\""\n2;"c:\\\\d\\n\\\\"\n3;""\n4;e\\f\n')
    assert "--escape" in bergy.refuses("load", "db.t", file)
    assert "one character" in bergy.refuses("load", "db.t", file, "--escape", "ab")
    bergy.run("load", "db.t", file, "--escape", "\\")
    assert bergy.column("SELECT s FROM db.t ORDER BY id") == ['say "a;b"', "c:\\d\\n\\", "", "e\\f"]


@pytest.mark.parametrize("rows", [3, 200_000])
def test_a_footer_is_left_out(bergy, write, rows):
    file = write("a.csv", "id,n\n" + "".join(f"{i},1\n" for i in range(rows)) + "\nTotal,5\n\n")
    assert "--skip-footer" in bergy.run("load", "db.t", file, "--dry-run").stderr
    bergy.run("load", "db.t", file, file.with_name("*.csv"), "--skip-footer", "1")
    assert bergy.sql("SELECT count(DISTINCT id) AS n, max(id) AS m FROM db.t") == [{"n": rows, "m": rows - 1}]


def test_a_footer_is_told_and_must_be_there(bergy, write):
    file = write("a.csv", "id,v\n1,a\n2,b\n,\n")
    told = bergy.run("load", "db.t", file, "--skip-footer", "1").stderr
    assert told.count("line 3 is left out as the footer: '2,b'") == 1
    refusal = bergy.refuses("load", "db.t", file, "--skip-footer", "3", "--overwrite")
    assert "--skip-footer 3 is more than the file's 2 rows" in refusal
    assert "lines 2 to 3 are left out" in bergy.run("load", "db.t", file, "--skip-footer", "2").stderr
    assert bergy.column("SELECT id FROM db.t") == [1]


def test_empty_rows_keep_their_places_above_a_footer(bergy, write):
    file = write("a.csv", "id,n\n1,1\n,\n2,2\n,\nT,3\n,\n")
    bergy.run("load", "db.t", file, "--skip-footer", "1", "--keep-empty-rows")
    assert [row["id"] for row in bergy.rows("scan", "db.t")] == [1, None, 2, None, None]


def test_options_for_csv_are_not_ignored_in_silence(bergy, write):
    file, options = write("a.json", '{"id": 1}'), ["--skip-footer", "1", "--escape", "\\"]
    told = bergy.run("load", "db.t", file, *options).stderr
    assert "--skip-footer does nothing" in told
    assert "--escape does nothing" in told
    told = bergy.run("load", "db.t", file, write("a.csv", "id\n2\nTotal\n"), *options).stderr
    assert "does nothing" not in told
    assert bergy.column("SELECT id FROM db.t ORDER BY id") == [1, 1, 2]


def test_a_row_of_empty_strings_is_no_header(bergy, write):
    bergy.run("load", "db.t", write("a.csv", 'a,b\nx,y\n"",""\n'))
    assert bergy.column("SELECT b FROM db.t ORDER BY b") == ["", "y"]


@pytest.mark.parametrize(
    ("name", "parts", "options", "advice"),
    [
        ("a.csv", ("", "a,", "a\n1\n"), [], "line 1: a record has over 100,000 cells"),
        ("a.csv", ("", "a;", "a\n1\n"), [], "line 1: a record has over 100,000 cells"),
        ("a.csv", ("a,b\n1,2\n", ",", "\n"), [], "line 3: a record has over 100,000 cells"),
        ("a.json", ('{"a":[', "0,", "0]}"), [], "550,000 values, which is all that fit in memory; raise"),
        ("a.csv", ("a\n", "x" * 20_000 + "\n", ""), ["--skip-footer", "1000"], "holds back take over 16"),
    ],
    ids=range(5),
)
def test_what_would_not_fit_in_memory_is_refused(bergy, write, name, parts, options, advice):
    start, piece, end = parts
    file = write(name, start + piece * ((20_000_000 if options else 2_000_000) // len(piece)) + end)
    assert advice in bergy.refuses("load", "db.t", file, "--memory-limit", "200MB", *options)


def test_commas_in_a_json_string_are_no_values(bergy, write):
    bergy.run(
        "load", "db.t", write("a.json", '{"s":"\\"' + "," * 2_000_000 + '"}'), "--memory-limit", "200MB"
    )
    assert bergy.value("SELECT length(s) FROM db.t") == 2_000_001


def test_objects_that_are_kept_as_text_are_told(bergy, write):
    file = write("a.json", "".join(f'{{"a":{{"k{i}":1}},"b":{{"":1}}}}\n' for i in range(1001)))
    told = bergy.run("load", "db.t", file).stderr
    assert "column a is kept as text, because its objects have over 1,000 different keys" in told
    assert "column b is kept as text, because one of its keys is empty" in told
    assert bergy.value("SELECT min(a) FROM db.t") == '{"k0":1}'


@pytest.mark.parametrize(
    ("table", "text", "options", "advice"),
    [
        ("db.t", "id,name\n1,a\n2\n", [], "ingest --rejects"),
        ("db.t", "id\n2.5\n", ["--evolve"], "CREATE OR REPLACE TABLE"),
        ("db.t", "id,names\n1,a\n", [], "did you mean name? If not, --evolve"),
        ("db.t", "id,qty\n1,2\n", [], "no column qty; --evolve"),
        ("db.u", "ts\n2024-01-15 10:00:00.123456789\n", [], "--property format-version=3"),
        pytest.param(
            "db.u", ",".join(f"c{i}" for i in range(60_000)) + "\n", [], "the most is 10,000", id="wide"
        ),
    ],
)
def test_a_failed_load_names_a_way_out(users, write, table, text, options, advice):
    assert advice in users.refuses("load", table, write("a.csv", text), *options)


def test_the_wrong_folder_is_no_empty_warehouse(bergy):
    advice = f"there is no warehouse at {bergy.warehouse}"
    assert advice in bergy.run("ls").stderr
    assert advice in bergy.refuses("verify")
    assert advice in bergy.refuses_sql("FROM db.t")
    bergy.sql("CREATE NAMESPACE db; DROP NAMESPACE db")
    assert advice not in bergy.run("ls").stderr + bergy.refuses_sql("FROM db.t")


def test_short_names_get_no_far_suggestions(bergy):
    bergy.sql("CREATE TABLE m.n2 (id INT); CREATE TABLE s.f (id INT)")
    for name in ("s.n", "df"):
        assert "did you mean" not in bergy.refuses("scan", name)


def test_slips_on_the_command_line(bergy):
    assert "Did you mean --key?" in bergy.refuses("load", "db.t", "a.csv", "--keys", "id", code=2)
    assert "with -c" in bergy.refuses("sql", "select 1", code=2)
    assert "did you mean fsync?" in bergy.run("--set", "fsnc=false", "ls").stderr
    assert "setting" not in bergy.run("--set", "fsync=false", "--set", "token-refresh=x", "ls").stderr
    assert "say http://127.0.0.1:8181" in bergy.refuses("--catalog", "127.0.0.1:8181", "ls")


def test_a_damaged_catalog_names_the_way_back(users):
    (users.warehouse / "catalog.db").write_text("damaged" * 1000)
    message = users.refuses("scan", "db.t")
    assert "register_table" in message and " verify" not in message


@pytest.mark.parametrize("suffix", ["tag_v1", "snapshots", "CHANGES", "at_timestamp_5"])
def test_a_table_that_hides_a_part_of_another_is_warned_of(users, suffix):
    assert "no longer leads to db.t" in users.run("sql", "-c", f"CREATE TABLE db.t.{suffix} (a INT)").stderr
    assert not users.run("sql", "-c", f"CREATE TABLE db.other.{suffix} (a INT)").stderr


def test_a_load_into_a_branch_tells_of_that_branch(bergy, write):
    bergy.sql("CREATE TABLE db.t AS SELECT 1 AS a; ALTER TABLE db.t CREATE BRANCH b")
    done = bergy.run("load", "db.t.branch_b", write("a.csv", "a\n2\n"))
    head = bergy.value("SELECT snapshot_id FROM db.t.refs WHERE name = 'b'")
    assert f"into db.t on branch b: 1 data file, snapshot {head}" in done.stderr


def test_a_dry_run_finds_a_repeated_key_and_tells_of_an_overwrite(bergy, write):
    bergy.sql("CREATE TABLE db.t (id INT, v INT)")
    file = write("a.csv", "id,v\n1,5\n2,6\n1,7\n")
    assert "rows 1 and 3 both" in bergy.refuses("load", "db.t", file, "--key", "id", "--dry-run")
    assert bergy.rows("load", "db.t", file, "--key", "v", "--dry-run")[0]["rows"] == 3
    assert "in place of all" in bergy.run("load", "db.t", file, "--overwrite", "--dry-run").stdout


def test_a_new_column_without_a_value_is_warned_of(bergy, write):
    bergy.sql("CREATE TABLE db.t (id INT, old INT)")
    file = write("a.csv", "id,old,price,chosen\n1,,,\n")
    told = bergy.run("load", "db.t", file, "--evolve", "--type", "chosen=int").stderr
    assert "--type price=TYPE" in told and told.count("warning") == 1


def test_an_unfinished_file_in_a_folder_is_warned_of(bergy, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv.part").write_text("id\n1\n")
    assert "may be unfinished" in bergy.run("load", "db.t", tmp_path / "in", "--input-format", "csv").stderr


def test_an_empty_name_maintains_nothing(users):
    assert "name is empty" in users.refuses("maintain", "")


def test_a_version_in_a_name_leads_to_the_option(users):
    users.sql("ALTER TABLE db.t CREATE BRANCH b")
    assert "scan has --at" in users.refuses("scan", "db.t.branch_b")
    assert "--at" not in users.refuses("scan", "db.u.branch_b")
    assert len(users.rows("scan", "db.t", "--at", "b")) == 1
    assert "as it can in a query" in users.refuses("scan", "db.t.snapshots")
    users.sql("CREATE NAMESPACE db.t; CREATE TABLE db.t.tag_list (id INT)")
    assert "db.t.tag_list" in users.refuses("scan", "db.t.tag_lst")


def test_duckdbs_variant_leads_to_icebergs(users):
    assert "CAST(x AS VARIANT)" in users.refuses("sql", "-c", "SELECT 1::VARIANT")


def test_the_folder_of_a_view_is_not_called_damaged(users):
    users.sql("CREATE VIEW db.v AS SELECT id FROM db.t")
    said = users.refuses("sql", "-c", f"CALL system.register_table('db.w', '{users.warehouse}/db/v')")
    assert "metadata of a view" in said and "verify" not in said
