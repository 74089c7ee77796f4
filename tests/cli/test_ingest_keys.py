"""Upserts by key, and Debezium's change events."""

import random
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from cli.streams import (
    AT_ONCE,
    columns,
    complaint,
    contents,
    each,
    ingest,
    jsonl,
    read_jsonl,
    roll_back,
    running,
)
from cli.table_files import attempt, verify

KEY = ("--key", "id")
DEBEZIUM = ("--debezium", *KEY)
COMPACT = "CALL system.rewrite_data_files('db.t', options => map('rewrite-all', 'true'))"
each_layout = pytest.mark.parametrize(
    ("version", "partitioning", "more"),
    [
        (1, "", ()),
        (2, "", ()),
        (2, "PARTITIONED BY (bucket(2, n))", ()),
        (3, "PARTITIONED BY (bucket(2, id))", ()),
        (2, "PARTITIONED BY (bucket(2, n))", ("--equality-deletes",)),
        (3, "", ("--equality-deletes",)),
    ],
)


def create(bergy, version, partitioning=""):
    bergy.sql(f"""CREATE TABLE db.t (id INT, n INT) {partitioning}
                  TBLPROPERTIES ('format-version' = '{version}')""")


def pairs(*rows):
    return jsonl({"id": key, "n": n} for key, n in rows)


def change(op, before=None, after=None):
    return {"op": op, "before": before, "after": after, "source": {"db": "shop"}, "ts_ms": 1}


@each_layout
def test_upserts_match_a_model_between_other_writers(bergy, version, partitioning, more):
    chance = random.Random(f"{version} {partitioning} {more}")
    create(bergy, version, partitioning)
    model, history = [], []
    with running(bergy, *KEY, *AT_ONCE, *more) as ingester:
        for step in chance.sample(["append", "delete", "update", "compact", "roll back"] * 2, 10):
            batch = [(chance.randrange(40), chance.randrange(1000)) for _ in range(12)]
            model = [row for row in model if row[0] not in dict(batch)] + list(dict(batch).items())
            history.append((ingester.commit(pairs(*batch)), model))
            assert contents(bergy) == sorted(model)
            some = chance.randrange(40)
            if step == "append":
                bergy.sql(f"INSERT INTO db.t VALUES ({some}, -1), ({some}, -2)")
                model = [*model, (some, -1), (some, -2)]
            elif step == "delete":
                bergy.sql(f"DELETE FROM db.t WHERE id % 5 = {some % 5}")
                model = [row for row in model if row[0] % 5 != some % 5]
            elif step == "update":
                bergy.sql(f"UPDATE db.t SET id = id + 1 WHERE id > {some}")
                model = [(key + (key > some), n) for key, n in model]
            elif step == "compact":
                bergy.sql(COMPACT)
            else:
                commit, model = chance.choice(history)
                roll_back(bergy, commit)
        ingester.finish()
    assert contents(bergy) == sorted(model)
    verify(bergy)


@each_layout
def test_upserts_match_a_model_during_other_writers(bergy, version, partitioning, more):
    """The other writer has the odd keys, which end up in the same files as the stream's."""
    chance = random.Random(f"{version} {partitioning} {more}")
    create(bergy, version, partitioning)
    model = {key: 0 for key in range(1, 16, 4)}

    def write():
        for key in range(1, 16, 4):
            bergy.sql(f"INSERT INTO db.t VALUES ({key}, 0), ({key + 2}, 0)")
            # It may lose its files to the stream.
            assert attempt(bergy, "sql", "-c", COMPACT).returncode in (0, 3)
            bergy.sql(f"DELETE FROM db.t WHERE id = {key + 2}")

    with running(bergy, *KEY, *AT_ONCE, "--id", "s", *more) as ingester, ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        for _ in range(25):
            batch = [(2 * chance.randrange(30), chance.randrange(1000)) for _ in range(5)]
            ingester.commit(pairs(*batch))
            model.update(batch)
        writer.result()
        assert "warning" not in ingester.finish()
    assert contents(bergy) == sorted(model.items())
    verify(bergy)


@pytest.mark.parametrize(
    ("version", "more", "expected"),
    [
        (1, (), []),
        (2, (), [(1, "PARQUET")]),
        (3, (), [(1, "PUFFIN")]),
        (2, ("--equality-deletes",), [(2, "PARQUET")]),
    ],
)
def test_the_kind_of_deletes(bergy, version, more, expected):
    create(bergy, version)
    bergy.sql("INSERT INTO db.t VALUES (1, 0), (2, 0)")
    commits = ingest(bergy, *KEY, *more, input=pairs((1, 1), (1, 2)))
    assert [each(commits, name) for name in ("records", "rows_added", "rows_removed")] == [[2], [1], [1]]
    deletes = bergy.sql("SELECT content, file_format FROM db.t.delete_files")
    assert [tuple(row.values()) for row in deletes] == expected
    assert contents(bergy) == [(1, 2), (2, 0)]


def test_a_replaced_row_keeps_its_row_id(bergy):
    create(bergy, 3)
    query = "SELECT _row_id FROM db.t ORDER BY id"
    with running(bergy, *KEY, *AT_ONCE) as ingester:
        ingester.commit(pairs((1, 0), (2, 0), (3, 0)))
        before = bergy.column(query)
        ingester.commit(pairs((3, 1), (2, 1)))
        bergy.sql(COMPACT)
        ingester.commit(pairs((4, 2), (2, 2), (1, 2)))
        ingester.finish()
    *kept, new = bergy.column(query)
    assert kept == before and new not in before


def test_the_table_changes_under_the_index(bergy):
    create(bergy, 1)
    changes = [
        "SET TBLPROPERTIES ('format-version' = '2')",
        "ALTER COLUMN id TYPE BIGINT",
        "ADD PARTITION FIELD bucket(2, id)",
        "SET TBLPROPERTIES ('format-version' = '3')",
        "ALTER COLUMN n FIRST",
    ]
    with running(bergy, *KEY, *AT_ONCE) as ingester:
        ingester.commit(pairs(*((key, -1) for key in range(6))))
        for key, alteration in enumerate(changes):
            bergy.sql(f"ALTER TABLE db.t {alteration}")
            assert ingester.commit(pairs((key, key), (5, 5)))["rows_removed"] == 2
        ingester.finish()
    assert contents(bergy) == [(key, key) for key in range(6)]
    verify(bergy)


def test_a_key_may_be_null_in_part_but_not_as_a_whole(bergy):
    bergy.sql("CREATE TABLE db.t (a INT, b STRING, n INT)")
    records = jsonl([{"a": 1, "n": 1}, {"a": 1, "b": "", "n": 2}, {"a": 1, "n": 3}, {"n": 4}])
    message = complaint(bergy, "--key", "a,b", "--batch-rows", 1, input=records)
    assert "line 4: its key (a, b) is null" in message
    assert bergy.column("SELECT n FROM db.t ORDER BY n") == [2, 3]


@pytest.mark.parametrize("more", [(), ("--equality-deletes",)])
@pytest.mark.parametrize("batch_rows", [7, 1000])
def test_debezium_events_match_a_model(bergy, batch_rows, more):
    chance = random.Random(batch_rows)
    model, events = {}, []
    for n in range(100):
        key, other = chance.randrange(15), chance.randrange(15)
        if key not in model:
            events.append(change(chance.choice("cr"), after={"id": key, "n": n}))
            model[key] = n
        elif chance.random() < 0.3:
            events += [change("d", {"id": key, "n": None}), None]
            del model[key]
        elif other in model:
            events.append(change("u", after={"id": key, "n": n}))
            model[key] = n
        else:
            events.append(change("u", {"id": key, "n": model.pop(key)}, {"id": other, "n": n}))
            model[other] = n
    ingest(bergy, *DEBEZIUM, "--batch-rows", batch_rows, *more, input=jsonl(events))
    assert contents(bergy) == sorted(model.items())
    verify(bergy)


def test_debezium_takes_the_identifier_fields_and_counted_times(bergy):
    bergy.sql("""CREATE TABLE db.t (id INT NOT NULL, day DATE, ts TIMESTAMP_NTZ);
                 ALTER TABLE db.t SET IDENTIFIER FIELDS id; INSERT INTO db.t (id) VALUES (1)""")
    event = jsonl([change("u", after={"id": 1, "day": 19723, "ts": 1704067201000})])
    assert "--epoch" in complaint(bergy, "--debezium", input=event)
    ingest(bergy, "--debezium", "--epoch", "ms", input=event)
    assert contents(bergy) == [(1, "2024-01-01", "2024-01-01T00:00:01")]


def test_a_debezium_schema_gives_types_and_decodes_values(bergy):
    cents = {"scale": "2", "connect.decimal.precision": "9"}
    fields = [
        {"field": "id", "type": "int32"},
        {"field": "day", "type": "int32", "name": "io.debezium.time.Date"},
        {"field": "ts", "type": "int64", "name": "io.debezium.time.MicroTimestamp"},
        {"field": "price", "type": "bytes", "name": "org.apache.kafka.connect.data.Decimal"},
        {"field": "raw", "type": "bytes"},
        {"field": "note", "type": "string"},
    ]
    fields[3]["parameters"] = cents
    sides = [{"field": side, "type": "struct", "fields": fields} for side in ("before", "after")]
    row = {"id": 1, "day": -1, "ts": 1704067200000001, "price": "+y4=", "raw": "AP8=", "note": None}
    events = [change("c", after=row), change("c", after=row | {"id": 2}), change("d", row | {"id": 2}), None]
    wrapped = ({"schema": {"type": "struct", "fields": sides}, "payload": event} for event in events)
    ingest(bergy, *DEBEZIUM, input=jsonl(wrapped))
    assert list(columns(bergy).values()) == [
        "int",
        "date",
        "timestamp_ntz",
        "decimal(9,2)",
        "binary",
        "string",
    ]
    assert contents(bergy) == [
        (1, "1969-12-31", "2024-01-01T00:00:00.000001", Decimal("-12.34"), "00FF", None)
    ]


def test_debezium_deletes_by_bytes_that_are_text_in_the_table(bergy):
    bergy.sql("CREATE TABLE db.t (id STRING)")
    fields = [{"field": "id", "type": "bytes"}]
    sides = [{"field": side, "type": "struct", "fields": fields} for side in ("before", "after")]
    a, b, c = ({"id": text} for text in ("YQ==", "Yg==", "Yw=="))
    events = [change("c", after=a), change("c", after=b), change("d", a), change("u", b, c)]
    wrapped = ({"schema": {"type": "struct", "fields": sides}, "payload": event} for event in events)
    ingest(bergy, *DEBEZIUM, input=jsonl(wrapped))
    assert contents(bergy) == [("c",)]


def test_debezium_events_that_cannot_be_applied_are_bad(bergy, tmp_path):
    bergy.sql("CREATE TABLE db.t AS SELECT 1 AS id, 'kept' AS text")
    bad = {
        "truncate": change("t"),
        "it has no op": {"id": 1},
        "its before has no key": change("d"),
        "its after is not an object": change("u", {"id": 1}),
        "REPLICA IDENTITY FULL": change("u", after={"id": 1, "text": "__debezium_unavailable_value"}),
        "'x' is not a valid int": change("u", {"id": 1}, {"id": "x"}),
    }
    ingest(bergy, *DEBEZIUM, "--rejects", tmp_path / "bad", input=jsonl(bad.values()))
    for reason, rejected in zip(bad, read_jsonl(tmp_path / "bad"), strict=True):
        assert reason in rejected["reason"]
    assert contents(bergy) == [(1, "kept")]
