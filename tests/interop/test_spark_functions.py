"""Spark's functions give Spark's answers, or the manual has a spelling that does."""

import pytest

SUNDAY = "DATE '2024-01-14'"
ROWS = "FROM (VALUES (1, 3), (2, NULL), (3, 3), (4, 9), (5, 20), (6, NULL)) t(id, x)"
EVERY_LETTER = "yyyy yy M MM MMM MMMM d dd H HH h hh m mm s ss SSS SSSSSS a E EEE EEEE D DDD %"

BRIDGED = [
    "size(array(1, NULL)), size(map('a', 1)), size(CAST(NULL AS ARRAY<INT>)), array_size(array())",
    f"size(IF(x > 3, array(x, id), NULL)) {ROWS} ORDER BY id",
    f"array_sort(collect_list(x)), array_sort(collect_set(x)), size(collect_list(DISTINCT x)) {ROWS}",
    f"collect_list(x), collect_set(x) {ROWS} WHERE id > 9",
    f"collect_list(x) FILTER (WHERE id = 4), size(collect_set(x) FILTER (WHERE id = 2)) {ROWS}",
    f"collect_list(x) OVER (ORDER BY id) {ROWS} ORDER BY id",
    f"id, explode(IF(x > 3, array(x, id), NULL)) {ROWS} ORDER BY id, col",
    f"date_format(TIMESTAMP '2024-01-05 15:04:05.123456Z', '{EVERY_LETTER}')",
    f"date_format({SUNDAY}, 'yyyyMMdd HH'), date_format('2024-01-05 23:00:00', 'd/M H')",
    "datediff('2024-03-01', '2024-02-01 23:00:00'), datediff(NULL, '2024-02-01')",
    f"datediff({SUNDAY}, TIMESTAMP '2024-01-15 23:30:00Z'), date_diff({SUNDAY}, '2023-01-14')",
    f"unix_timestamp('2024-01-05 03:04:05'), unix_timestamp({SUNDAY}), unix_timestamp() > 1700000000",
    "unix_timestamp(TIMESTAMP '1969-12-31 23:59:58.5Z'), unix_timestamp('5/1/2024', 'd/M/yyyy')",
    "from_unixtime(1.9), from_unixtime(-1.9), from_unixtime('86400', 'yyyy/MM/dd H'), from_unixtime(NULL)",
    """get_json_object('{"a": {"b": [1, 2.50, "x"]}}', '$.a'), get_json_object('nope', '$.a')""",
    """get_json_object('{"a": ["x"]}', '$.a[0]'), get_json_object('{"a": null}', '$.a')""",
    "nvl2(NULL, 1, 2), nvl2(1 > 2 OR false, 1, 2) + 1, startswith('ab', 'a'), endswith('ab', 'a')",
    "'abc' RLIKE 'b', 'abc' RLIKE '^b|x', 'abc' NOT RLIKE 'c$', 'a' || chr(10) || 'B' RLIKE '(?i)b'",
]

# Spark's spelling, and the one that gives its answer here.
RESPELLED = [
    ("regexp_replace('a1b2', '([0-9])', '$1$1')", r"regexp_replace('a1b2', '([0-9])', '\1\1', 'g')"),
    ("regexp_extract('a12', 'a([0-9]+)')", "regexp_extract('a12', 'a([0-9]+)', 1)"),
    ("split('a1b', '[0-9]')", "regexp_split_to_array('a1b', '[0-9]')"),
    ("substring('abc', 0, 2)", "substring('abc', 1, 2)"),
    ("left('abc', -1)", "left('abc', greatest(-1, 0))"),
    ("ltrim('x', 'xax')", "ltrim('xax', 'x')"),
    ("concat_ws(',', array('a', 'b'))", "array_to_string(array('a', 'b'), ',')"),
    (r"'a_' LIKE 'a\_'", r"'a_' LIKE 'a\_' ESCAPE '\'"),
    ("url_decode('a+b')", "url_decode(replace('a+b', '+', ' '))"),
    (f"dayofweek({SUNDAY})", f"dayofweek({SUNDAY}) + 1"),
    (f"weekday({SUNDAY})", f"isodow({SUNDAY}) - 1"),
    (f"dayname({SUNDAY})", f"date_format({SUNDAY}, 'E')"),
    ("element_at(map('a', 1), 'a')", "map('a', 1)['a']"),
    ("array_position(array(1), 3)", "coalesce(array_position(array(1), 3), 0)"),
    (
        "array_distinct(array(3, 1, 3, 2))",
        "filter([3, 1, 3, 2], (x, i) -> list_position([3, 1, 3, 2], x) = i)",
    ),
    ("filter(array(1, 2, 3), (x, i) -> i > 1)", "filter(array(1, 2, 3), (x, i) -> i - 1 > 1)"),
    ("round(1.005D, 2) * 100 = 101", "round(CAST(1.005D AS DECIMAL(38, 10)), 2) * 100 = 101"),
    ("bit_count(-1)", "bit_count(CAST(-1 AS BIGINT))"),
    (f"size(array_agg(x)) {ROWS}", f"size(collect_list(x)) {ROWS}"),
    (f"max_by(x, id) {ROWS}", f"arg_max_null(x, id) {ROWS}"),
    (f"count_if(x > 1) {ROWS} WHERE id > 9", f"count(*) FILTER (WHERE x > 1) {ROWS} WHERE id > 9"),
    (f"round(kurtosis(x) * 1000) {ROWS}", f"round(kurtosis_pop(x) * 1000) {ROWS}"),
    (
        f"round(skewness(x) * 1000) {ROWS}",
        f"round(skewness(x) * (count(x) - 2) / sqrt(count(x) * (count(x) - 1)) * 1000) {ROWS}",
    ),
    (f"listagg('a') {ROWS}", f"listagg('a', '') {ROWS}"),
]


def answer(engine, selection, before=""):
    return [list(row.values()) for row in engine.sql(f"{before}SELECT {selection}")]


@pytest.fixture(params=["UTC", "Asia/Tokyo"])
def zone(request, spark):
    spark.sql(f"SET TIME ZONE '{request.param}'")
    yield request.param
    spark.sql("SET TIME ZONE 'UTC'")


@pytest.mark.parametrize("selection", BRIDGED)
def test_a_bridged_function_gives_sparks_answer(bergy, spark, zone, selection):
    assert answer(bergy, selection, f"SET TIME ZONE '{zone}'; ") == answer(spark, selection)


@pytest.mark.parametrize(("theirs", "ours"), RESPELLED)
def test_a_shared_name_differs_and_has_a_spelling_that_does_not(bergy, spark, theirs, ours):
    assert answer(bergy, ours) == answer(spark, theirs) != answer(bergy, theirs)
