"""Statements, and the places where Spark's SQL meets DuckDB's."""

from decimal import Decimal

import pytest
from cli.table_files import changing_metadata


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (
            "named_struct('a b', array(1, NULL), 'm', map('k', 1 + 1, 'l', 3))",
            {"a b": [1, None], "m": {"k": 2, "l": 3}},
        ),
        ("nvl(NULL, 10L)", 10),
        ("to_date('15/01/2024', 'dd/MM/yyyy') = to_date('2024-01-15')", True),
        ("X'00FF'", "00FF"),
        ("TIMESTAMP '2024-01-15 10:00:00+08:00'", "2024-01-15T02:00:00+00:00"),
        ("CAST('2024-01-15 10:00' AS TIMESTAMP_NTZ)", "2024-01-15T10:00:00"),
        ("CAST(array(1) AS ARRAY<STRING>)", ["1"]),
        ("current_timestamp() = now()", True),
        ("TRY_CAST('9999-01-01 10:00:00' AS TIMESTAMP_NS)", None),
        ("NULL <=> NULL", True),
        ("(SELECT sum(id) FROM range(5))", 10),
        ("(SELECT sum(range) FROM range(5))", 10),
        ("extract(day FROM DATE '2024-01-15')", 15),
        ("system.bucket(16, 34)", 3),
        ("bergy.system.truncate(50, 10.65)", Decimal("10.50")),
        ("system.hours(TIMESTAMP '1969-12-31 23:59:00')", -1),
        ("system.days(NULL::DATE)", None),
        ("INTERVAL 36 HOURS", "36:00:00"),
    ],
)
def test_spark_expressions(bergy, expression, expected):
    assert bergy.value(f"SELECT {expression}") == expected


def test_what_spark_refuses_works(bergy):
    uuid = "f79c3e09-677c-4bbd-a479-3f349cb785e7"
    bergy.sql(f"""
        CREATE TABLE db.t (t TIME, u UUID, f FIXED(2), n INT NOT NULL DEFAULT 7, ts TIMESTAMP)
        PARTITIONED BY (bucket(4, u), f, t) WRITE ORDERED BY n DESC;
        INSERT INTO db.t (t, u, f, ts) VALUES ('10:00:00.5', '{uuid}', X'00FF', '2024-01-15');
        CREATE TABLE db.copy AS FROM db.t""")
    expected = [{"t": "10:00:00.500", "u": uuid, "f": "00FF", "n": 7, "ts": "2024-01-15T00:00:00+00:00"}]
    assert bergy.sql(f"FROM db.t WHERE u = '{uuid}' AND t > '10:00'") == expected
    assert bergy.sql("DESCRIBE db.copy")[1]["data_type"] == "uuid"


def test_each_cell_of_values_meets_its_own_column(bergy):
    bergy.sql("""
        CREATE TABLE db.t (n BIGINT, s STRING DEFAULT 'none', ts TIMESTAMP, p STRUCT<a: INT, b: STRING>);
        INSERT INTO db.t VALUES (9007199254740993, 1.5, '2024-01-15 10:00', struct(1, 'x')),
                                (1e0, DEFAULT, TIMESTAMP '2024-01-15 11:00+01:00', NULL)""")
    ten = "2024-01-15T10:00:00+00:00"
    assert bergy.sql("FROM db.t ORDER BY n") == [
        {"n": 1, "s": "none", "ts": ten, "p": None},
        {"n": 9007199254740993, "s": "1.5", "ts": ten, "p": {"a": 1, "b": "x"}},
    ]
    assert len(bergy.sql("TABLE db.t")) == 2
    assert bergy.column("SUMMARIZE db.t") == ["n", "s", "ts", "p"]
    assert bergy.value("SET TIME ZONE 'Asia/Tokyo'; SELECT min(ts) FROM db.t") == "2024-01-15T19:00:00+09:00"


def test_show_create_table_can_be_run(bergy):
    bergy.sql("""CREATE TABLE db.t (`a b` STRUCT<x: INT NOT NULL>, n DECIMAL(5,1) DEFAULT 1.5 COMMENT 'it''s')
                 PARTITION BY (truncate(10, n)) ORDER BY (n DESC) TBLPROPERTIES ('format-version' = '1')""")
    statement = bergy.value("SHOW CREATE TABLE db.t")
    assert bergy.value(f"DROP TABLE db.t PURGE; {statement}; SHOW CREATE TABLE db.t") == statement


def test_namespaces_names_and_properties(bergy):
    bergy.sql(
        "CREATE SCHEMA db COMMENT 'sales'; USE db; CREATE TABLE t AS SELECT 1 AS x; ALTER TABLE t RENAME TO u"
    )
    assert bergy.sql("SHOW TABLES") == [{"namespace": "db", "tableName": "u", "isTemporary": False}]
    assert {"info_name": "comment", "info_value": "sales"} in bergy.sql("DESCRIBE NAMESPACE db")
    assert bergy.value("SELECT db.u.x FROM db.u") == bergy.value("FROM bergy.DB.U") == 1
    bergy.sql(
        "ALTER TABLE db.u SET TBLPROPERTIES ('a' = 'x', b = 2); ALTER TABLE db.u UNSET TBLPROPERTIES ('a')"
    )
    assert [row["value"] for row in bergy.sql("SHOW TBLPROPERTIES db.u ('a', 'b')")] == [None, "2"]
    assert "not empty" in bergy.refuses_sql("DROP NAMESPACE db")
    assert bergy.sql("DROP NAMESPACE db CASCADE; DROP TABLE IF EXISTS db.u; SHOW NAMESPACES") == []


def test_a_cte_hides_a_table_only_where_it_is_in_scope(bergy):
    bergy.sql("CREATE TABLE db.t AS SELECT 1 AS x")
    assert bergy.value("USE db; WITH t AS (SELECT x + 10 AS x FROM t), u AS (FROM t) SELECT x FROM u") == 11
    assert bergy.value("USE db; SELECT a.x + t.x FROM (WITH t AS (SELECT 100 AS x) FROM t) a, t") == 101


def test_hidden_columns_stay_out_of_star(bergy):
    bergy.sql("CREATE TABLE db.t TBLPROPERTIES ('write.parquet.row-group-limit' = '3') AS FROM range(10)")
    assert (
        bergy.sql("SELECT * FROM db.t WHERE _pos = 7") == bergy.sql("FROM db.t WHERE _pos = 7") == [{"id": 7}]
    )
    assert bergy.sql("SELECT * FROM (SELECT t.*, _pos FROM db.t t) WHERE id = 7") == [{"id": 7, "_pos": 7}]


def test_every_spelling_of_time_travel(bergy):
    bergy.sql("CREATE TABLE db.t AS SELECT 1 AS x; INSERT INTO db.t VALUES (2)")
    first = bergy.rows("log", "db.t")[-1]
    snapshot, time = first["snapshot_id"], first["committed_at"]
    for source in [
        f"db.t VERSION AS OF {snapshot}",
        f"db.t FOR SYSTEM_VERSION AS OF '{snapshot}' old",
        f"db.t TIMESTAMP AS OF '{time}'",
        f"db.t FOR SYSTEM_TIME AS OF TIMESTAMP '{time}' + INTERVAL 1 DAY - INTERVAL '24' HOURS AS old",
        "db.t VERSION AS OF (SELECT snapshot_id FROM db.t.snapshots WHERE parent_id IS NULL)",
        f"db.t.snapshot_id_{snapshot}",
        f"db.t AT (VERSION => {snapshot})",
        f"iceberg_scan('{bergy.warehouse}/db/t', snapshot_id => {snapshot})",
    ]:
        assert bergy.column(f"SELECT x FROM {source}") == [1], source
    assert bergy.value("SELECT count(*) FROM db.t.branch_main") == 2
    (moved,) = bergy.sql(f"CALL system.rollback_to_snapshot(table => 'db.t', snapshot_id => {snapshot})")
    assert moved["current_snapshot_id"] == snapshot


def test_all_sixteen_metadata_tables(bergy):
    bergy.sql("CREATE TABLE db.t PARTITION BY (id) AS FROM range(2); INSERT INTO db.t VALUES (1)")
    counts = dict.fromkeys(
        ["files", "data_files", "all_files", "all_data_files", "entries", "all_entries"], 3
    )
    counts |= dict.fromkeys(["snapshots", "history", "metadata_log_entries", "manifests", "partitions"], 2)
    counts |= dict.fromkeys(["delete_files", "all_delete_files", "position_deletes"], 0)
    counts |= {"refs": 1, "all_manifests": 3}
    assert {name: len(bergy.sql(f"FROM db.t.{name}")) for name in counts} == counts
    assert len(counts) == 16


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("INSERT INTO db.t VALUES (1, 1), (2, 'x')", "row 2, column amount: 'x' is not a valid decimal"),
        ("SELECT md5_number('b')", "holds a UHUGEINT"),
        ("SELECT [TIMETZ '10:00:00+02']", "holds a TIMETZ"),
        ("CREATE TABLE db.u AS SELECT 'infinity'::DATE AS d", "no infinite dates"),
        (
            "INSERT INTO db.t VALUES (1, DATE '2024-01-15')",
            "column amount: a value of type date cannot be stored",
        ),
        ("INSERT INTO db.t VALUES (1, 1), (NULL, 1)", "row 2, column id: null in a required"),
        ("INSERT INTO db.t VALUES (1, 100)", "'100' is too large for decimal(4, 2)"),
        ("INSERT INTO db.t (id, amuont) VALUES (1, 1)", "did you mean amount?"),
        ("INSERT INTO db.t SELECT id, CAST(if(id < 300000, '1', 'x') AS INT) FROM range(300001)", "'x'"),
        ("SELECT amuont FROM db.t", "amount"),
        ("SELECT * FROM db.t.snapshot", "did you mean snapshots?"),
        ("SELECT * FROM db.t VERSION AS OF 5", "no snapshot 5"),
        (
            "ALTER TABLE db.t SET TBLPROPERTIES ('write.delete.mode' = 'merge-on-raed')",
            "did you mean merge-on-read?",
        ),
        ("CREATE TABLE db.u (x INTT)", "did you mean int?"),
        ("CREATE TABLE db.u (x TIMESTAMP_NS)", "needs 'format-version'='3'"),
        ("UPDATE db.t SET amuont = 1", "did you mean amount?"),
        ("SELEC 1", "did you mean SELECT?"),
        ("SELECT 'open", "unclosed quote"),
    ],
)
def test_mistakes_are_named_and_change_nothing(bergy, statement, message):
    bergy.sql("CREATE TABLE db.t (id INT NOT NULL, amount DECIMAL(4,2)) PARTITION BY (bucket(3, id))")
    assert message in bergy.refuses_sql(statement)


@pytest.mark.parametrize("source", ["read_csv('/dev/stdin')", "read_json(['/dev/stdin'])", "'/dev/stdin'"])
def test_a_pipe_is_refused_and_not_read_as_empty(bergy, source):
    message = bergy.refuses_sql(f"SELECT count(*) FROM {source}", input="a\n1\n")
    assert "/dev/stdin is a pipe" in message


def test_a_struct_without_members_spoils_no_other_column(bergy):
    bergy.sql("CREATE TABLE db.t AS SELECT {x: 1} AS s, 5 AS n, 'five' AS word")
    with changing_metadata(bergy) as metadata:
        metadata["schemas"][0]["fields"][0]["type"]["fields"] = []
    assert bergy.sql("SELECT n, word FROM db.t") == [{"n": 5, "word": "five"}]
    assert "column s holds a struct without members" in bergy.refuses_sql("FROM db.t")


@pytest.mark.parametrize(
    ("opening", "closing", "message"),
    [
        ("(SELECT 1 FROM db.t VERSION AS OF ", ")", "nest deeper than 16 levels"),
        ("system.truncate(1, ", ")", "nested too deeply"),
        ("CAST(", " AS INT)", "Parser Error"),
    ],
)
def test_deep_nesting_is_refused(bergy, opening, closing, message):
    bergy.sql("CREATE TABLE db.t (id INT)")
    assert message in bergy.refuses("sql", input=f"SELECT {opening * 20_000}1{closing * 20_000}")


def test_a_subquery_in_a_merges_condition_does_not_bound_the_target(bergy):
    bergy.sql("""
        CREATE TABLE db.t PARTITIONED BY (id) AS FROM range(3);
        MERGE INTO db.t t USING (SELECT 1 AS id) s
        ON (SELECT count(*) = 0 FROM range(1) r(x) WHERE x = 0 AND t.id = s.id) WHEN MATCHED THEN DELETE""")
    assert bergy.column("FROM db.t") == [1]


NANOS = "2024-01-15 10:00:00.123456789"


@pytest.fixture
def nanos(bergy):
    """The two rows differ only in their nanoseconds."""
    bergy.sql(f"""
        CREATE TABLE db.t (id INT, t TIMESTAMP_NS, z TIMESTAMPTZ_NS) TBLPROPERTIES ('format-version' = '3');
        INSERT INTO db.t VALUES (1, '{NANOS[:-3]}', '{NANOS[:-3]}');
        SET TIME ZONE 'Asia/Tokyo';
        INSERT INTO db.t VALUES (2, TIMESTAMP_NTZ '{NANOS}', TIMESTAMP '{NANOS}Z')""")


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin"])
def test_a_literal_keeps_its_nanoseconds(bergy, nanos, zone):
    for condition in [
        f"t = '{NANOS}'",
        f"t = TIMESTAMP_NTZ '{NANOS}'",
        f"t >= TIMESTAMP WITHOUT TIME ZONE '{NANOS}'",
        f"t IN ('{NANOS}'::TIMESTAMP_NTZ)",
        f"t = CAST('{NANOS}' AS TIMESTAMP_NTZ)",
        f"z = TIMESTAMP '{NANOS}Z'",
        f"z = CAST('{NANOS}+00:00' AS TIMESTAMPTZ_NS)",
        "z > TIMESTAMPTZ_NS '2024-01-15 12:00:00.123456+02:00'",
    ]:
        assert bergy.column(f"SET TIME ZONE '{zone}'; SELECT id FROM db.t WHERE {condition}") == [2], (
            condition
        )


@pytest.mark.parametrize(
    "condition", ["z = {}", "{} <= z", "z IN (NULL, {})", "z BETWEEN '2024-01-01' AND {}"]
)
def test_text_with_an_offset_is_not_compared_on_another_clock(bergy, nanos, condition):
    query = "SELECT max(id) FROM db.t WHERE " + condition.format(f"'{NANOS}Z'")
    assert bergy.value(query) == 2
    assert "write TIMESTAMPTZ_NS" in bergy.refuses_sql(f"SET TIME ZONE 'Europe/Berlin'; {query}")


def test_a_statement_without_nanosecond_types_cuts_a_literal(bergy):
    assert bergy.value(f"SELECT TIMESTAMP '{NANOS}' = TIMESTAMP '{NANOS[:-3]}'")


@pytest.mark.parametrize(
    ("statement", "hint"),
    [
        ("SELECT percentile_approx(id, 0.5) FROM range(3)", "approx_quantile"),
        ("SELECT x FROM range(3) LATERAL VIEW explode(array(1)) t AS x", "CROSS JOIN unnest"),
        ("SELECT * FROM explode(array(1))", "unnest(list)"),
        ("SELECT 7 DIV 2", "a // b"),
        ("SELECT 'a' RLIKE 'a' || 'b'", "regexp_matches"),
        (r"SELECT '1' RLIKE '\\d'", "not doubled"),
        ("SELECT size('a')", "length"),
        ("SELECT date_format(now(), 'QQ')", "strftime"),
        ("SELECT get_json_object('[]', '$[*]')", "json_extract_string"),
        ('SELECT * FROM range(3) WHERE id = "Oslo"', "single quotes: 'Oslo'"),
        ("SHOW PARTITIONS db.t", ".partitions"),
        ("CREATE OR REPLACE TEMPORARY VIEW v AS SELECT 1", "not supported; name a query with WITH"),
        ("CREATE TEMP TABLE t (id INT)", "not supported; name a query with WITH"),
        ("CREATE OR REPLACE FUNCTION f() RETURN 1", "no statement starts with"),
        ("UNDROP TABLE db.t", "register_table"),
    ],
)
def test_an_error_names_the_spelling_that_works(bergy, statement, hint):
    message = bergy.run("sql", "-c", statement, code=1).stderr
    assert hint in message
    assert "did you mean" not in message.lower()


def test_the_name_of_a_spark_function_is_free_for_other_things(bergy):
    assert bergy.value("WITH size(rlike) AS (SELECT 1) SELECT rlike AS size FROM size") == 1
    assert bergy.value("SELECT n FROM range(1) size(n)") == 0
    assert bergy.value("SELECT datediff('day', DATE '2024-01-01', DATE '2024-01-03')") == 2


def test_a_write_warns_that_regexp_replace_stops_at_one_match(bergy):
    def warnings(statement):
        return bergy.run("sql", "-c", statement).stderr.count("only the first match")

    bergy.sql("CREATE TABLE db.t AS SELECT 'aaa' AS s")
    assert warnings("UPDATE db.t SET s = regexp_replace(regexp_replace(s, 'a', 'b'), 'x', 'y')") == 1
    assert warnings("UPDATE db.t SET s = regexp_replace(s, 'a', 'c', '')") == 0
    assert warnings("SELECT regexp_replace(s, 'a', 'b') FROM db.t") == 0
    assert bergy.value("FROM db.t") == "bca"


def test_dropping_a_table_says_how_to_bring_it_back(bergy):
    bergy.sql("CREATE TABLE db.`it's` AS SELECT 1 AS id")
    # Without a terminal, only a later error lists what was committed.
    said = bergy.run("sql", "-c", "USE db; DROP TABLE `it's`; FROM db.absent", code=1).stderr
    bergy.sql(said[said.index("CALL") :])
    assert bergy.value("FROM db.`it's`") == 1


def test_text_with_an_offset_is_not_cast_to_another_clock(bergy):
    query = "SET TIME ZONE '{}'; SELECT hour(CAST(s AS TIMESTAMPTZ_NS)) FROM (VALUES ('{}')) t(s)"
    assert bergy.value(query.format("UTC", "2024-01-15 10:00:00+02:00")) == 8
    assert bergy.value(query.format("Asia/Tokyo", NANOS)) == 10
    assert "SET TIME ZONE 'UTC'" in bergy.refuses_sql(query.format("Asia/Tokyo", "2024-01-15 10:00:00+02:00"))


@pytest.mark.parametrize("shape", ["{}", "[NULL, {}]", "named_struct('a', map(1, {}))", "array_value({})"])
def test_an_interval_does_not_overflow(bergy, shape):
    assert "2562047:00:00" in str(bergy.value("SELECT " + shape.format("INTERVAL 2562047 HOURS")))
    assert "292 years" in bergy.refuses_sql("SELECT " + shape.format("-INTERVAL 2562048 HOURS"))


@pytest.mark.parametrize("before", ["/* Bob's */ ''", "/* \" -- */ ''", r"E'\''", "$$'$$", "1 AS `it's`"])
def test_unicode_spaces_in_strings_are_kept(bergy, before):
    assert bergy.sql(f"SELECT {before}, 'a\u00a0\u3000b' AS s")[0]["s"] == "a\u00a0\u3000b"


def test_a_comment_does_not_change_which_row_is_deleted(bergy):
    bergy.sql("CREATE TABLE db.t AS FROM (VALUES ('a b'), ('a\u00a0b'))")
    bergy.sql("DELETE FROM db.t WHERE col0 = /* Bob's */ 'a\u00a0b'")
    assert bergy.column("FROM db.t") == ["a b"]


def test_a_dollar_tag_may_have_digits(bergy):
    assert bergy.value("SELECT $a1$it's; -- text$a1$") == "it's; -- text"


def test_only_nanosecond_columns_in_use_count(bergy):
    bergy.sql(
        "CREATE NAMESPACE m; CREATE TABLE m.t (u TIMESTAMP, n TIMESTAMP_NS) "
        "TBLPROPERTIES ('format-version' = '3'); "
        f"INSERT INTO m.t VALUES (TIMESTAMP '2024-01-01 00:00:00', TIMESTAMP_NTZ '{NANOS}')"
    )
    assert bergy.value(f"SELECT count(*) FROM m.t WHERE u <= TIMESTAMP '{NANOS}'") == 1
    assert bergy.value(f"SELECT count(*) FROM m.t WHERE n = TIMESTAMP_NTZ '{NANOS}+05:00'") == 1


def test_bridged_calls_in_a_select_list(bergy):
    assert bergy.sql("SELECT size([1]), collect_list(id) FROM range(1)") == [
        {"size([1])": 1, "collect_list(id)": [0]}
    ]
    assert bergy.value("SELECT DISTINCT ON (id) size([1]) FROM range(1)") == 1
    assert bergy.value("WITH size(n) AS MATERIALIZED (SELECT 2) FROM size") == 2
    assert "zzz" in bergy.refuses_sql("SELECT 'abc' RLIKE 'zzz)|(?:'")


@pytest.mark.parametrize(
    "item",
    [
        "size(l) + 1",
        "1 + size(l)",
        "size(l) * t.n",
        "size(l) IS DISTINCT FROM NULL",
        "CASE WHEN size(l) > 0 THEN 'a' END",
        "len(collect_list(n) OVER ())",
        "system.bucket(4, n)",
    ],
)
def test_a_column_is_not_named_after_a_rewrite(bergy, item):
    rows = bergy.sql(f"SELECT DISTINCT {item}, {item} a, {item} AS b, c: {item} FROM (SELECT [1] l, 2 n) t")
    assert list(rows[0]) == [item, "a", "b", "c"]


@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo"])
def test_a_literal_is_cut_for_a_microsecond_column_beside_nanoseconds(bergy, nanos, zone):
    bergy.sql(f"CREATE TABLE db.m AS SELECT TIMESTAMP '{NANOS[:-3]}Z' AS u")
    literal = f"TIMESTAMP '{NANOS}Z'"
    conditions = [
        "u = {0}",
        "{0} >= m.u",
        "db.m.u BETWEEN {0} AND {0}",
        "`u` IN ({0}, {0})",
        f"u <= CAST('{NANOS}Z' AS TIMESTAMP)",
    ]
    where = " AND ".join(conditions).format(literal)
    start = f"SET TIME ZONE '{zone}'; SELECT id FROM"
    assert bergy.value(f"{start} db.t, db.m WHERE z = {literal} AND {where}") == 2
    assert bergy.value(f"{start} (SELECT id, z AS u FROM db.t, db.m) WHERE u = {literal}") == 2
    assert (
        bergy.value(f"{start} (SELECT id, z::DATE AS u FROM db.t, db.m) WHERE id = 2 AND u < {literal}") == 2
    )
    bergy.sql("ALTER TABLE db.m RENAME COLUMN u TO day")
    assert bergy.value(f"{start} db.t, db.m WHERE id = 2 AND z::DATE - INTERVAL 1 DAY < {literal}") == 2
