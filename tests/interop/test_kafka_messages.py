"""What `ingest` makes of Kafka's messages: tombstones, bad records, Avro and Debezium's events."""

import base64
import json
from datetime import UTC, date, datetime, time
from decimal import Decimal
from urllib.parse import quote
from uuid import UUID

import pytest
from interop.engines import contents, ids, plain
from interop.kafka_broker import closed_address

pytest_plugins = ["interop.kafka_broker"]


def record(name, /, **fields):
    return {"type": "record", "name": name, "fields": [{"name": k, "type": v} for k, v in fields.items()]}


def logical(kind, name, **more):
    return {"type": kind, "logicalType": name} | more


def column_types(pyiceberg, table):
    return {field.name: str(field.field_type) for field in pyiceberg.table(table).schema().fields}


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


USER = record("User", id="long", name="string")


@pytest.mark.parametrize("batch", [1, 100])
def test_a_tombstone_deletes_its_key(bergy, pyiceberg, topic, ingest, table, batch):
    topic.send(*({"id": n, "name": "old"} for n in range(4)))
    for key in ({"id": 0}, 1, {"id": 2}, {"id": 99}):
        topic.send(None, key=key)
    topic.send({"id": 2, "name": "back"})
    ingest.drain(topic.url, "--key", "id", "--batch-rows", batch)
    expected = [{"id": 2, "name": "back"}, {"id": 3, "name": "old"}]
    assert contents(bergy, table) == pyiceberg.contents(table) == expected


def test_a_tombstones_key_may_be_plain_text(bergy, topic, ingest, table):
    topic.send({"id": "ann"}, {"id": "bob"}, {"id": "007"}, {"id": "12"})
    for key in (b"ann", b"007", b"12"):
        topic.send(None, key=key)
    ingest.drain(topic.url, "--key", "id")
    assert ids(bergy, table) == ["bob"]


@pytest.mark.parametrize("bad", [b'{"id": ', b'{"id": "two"}', b'{"id": 2, "extra": 1}', b"[2]", None])
def test_a_bad_record_stops_each_run_at_the_same_place(bergy, topic, ingest, table, bad):
    bergy.sql(f"CREATE TABLE {table} (id BIGINT)")
    topic.send({"id": 0}, {"id": 1}, bad, {"id": 3})
    for _ in range(2):
        message = ingest.fails(topic.url)
        assert topic.name in message and "offset 2" in message
        assert ids(bergy, table) == [0, 1]


def test_rejects_are_set_aside_once(bergy, topic, ingest, table, tmp_path):
    bergy.sql(f"CREATE TABLE {table} (id BIGINT, n INT)")
    texts = ['{"id": 1,\n', '{"id": 2, "n": 1.5}', '{"n": 3}', '{"id": 4} {"id": 5}', ""]
    topic.send(b'{\n  "id": 0\n}\n', *(text.encode() for text in texts), b"\xff\x00", {"id": 7}, None)
    rejects = tmp_path / "rejects.jsonl"
    (commit,) = ingest.drain(topic.url, "--key", "id", "--rejects", rejects)
    assert (commit["rows_added"], commit["rejected"]) == (2, 7)
    topic.send(b"alone in its batch")
    for _ in range(2):
        ingest.drain(topic.url, "--key", "id", "--rejects", rejects)
    assert ids(bergy, table) == [0, 7]
    found = lines(rejects)
    assert [line["record"] for line in found[:5]] == texts
    assert bytes.fromhex(found[5]["record_hex"]) == b"\xff\x00"
    for offset, line in zip([1, 2, 3, 4, 5, 6, 8, 9], found, strict=True):
        assert f"offset {offset}" in line["position"] and line["reason"]


def test_kafka_connects_json_is_unwrapped(bergy, topic, ingest, table):
    topic.send(
        {"schema": {"type": "struct", "fields": [{"field": "id", "type": "int32"}]}, "payload": {"id": 1}}
    )
    ingest.drain(topic.url)
    assert contents(bergy, table) == [{"id": 1}]


def test_avro_types(bergy, pyiceberg, topic, registry, ingest, table):
    moment = datetime(2024, 2, 29, 23, 59, 58, 123456)
    instant = moment.replace(tzinfo=UTC)
    wide = {
        "type": "fixed",
        "name": "Wide",
        "size": 16,
        "logicalType": "decimal",
        "precision": 38,
        "scale": 10,
    }
    columns = {
        "id": ("int", "int", 1),
        "big": ("long", "long", -(2**63)),
        "flag": ("boolean", "boolean", True),
        "single": ("float", "float", 1.5),
        "ratio": ("double", "double", 0.1),
        "text": ("string", "string", "2024-01-01"),
        "raw": ("bytes", "binary", b"\x00\xff"),
        "pair": ({"type": "fixed", "name": "Pair", "size": 2}, "fixed[2]", b"\x01\x02"),
        "suit": ({"type": "enum", "name": "Suit", "symbols": ["CLUBS", "HEARTS"]}, "string", "HEARTS"),
        "price": (logical("bytes", "decimal", precision=9, scale=2), "decimal(9, 2)", Decimal("-1.28")),
        "wide": (wide, "decimal(38, 10)", Decimal("1234567890123456789012345678.0123456789")),
        "token": (logical("string", "uuid"), "uuid", UUID(int=2**127 + 5)),
        "day": (logical("int", "date"), "date", date(1969, 12, 31)),
        "clock_ms": (logical("int", "time-millis"), "time", time(1, 2, 3, 4000)),
        "clock_us": (logical("long", "time-micros"), "time", moment.time()),
        "at_ms": (logical("long", "timestamp-millis"), "timestamptz", instant.replace(microsecond=123000)),
        "at_us": (logical("long", "timestamp-micros"), "timestamptz", instant),
        "local_us": (logical("long", "local-timestamp-micros"), "timestamp", moment),
    }
    encode = registry.register(record("All", **{name: ["null", c[0]] for name, c in columns.items()}))
    rows = [{name: c[2] for name, c in columns.items()}, dict.fromkeys(columns) | {"id": 2}]
    topic.send(*map(encode, rows))
    ingest.drain(topic.url, "--schema-registry", registry.url)
    assert column_types(pyiceberg, table) == {name: c[1] for name, c in columns.items()}
    assert contents(bergy, table) == pyiceberg.contents(table) == plain(rows)
    assert len(registry.requests) == 1


def test_nested_avro(bergy, pyiceberg, topic, registry, ingest, table):
    schema = record(
        "Trip",
        id="long",
        start=record("Stop", city="string", day=[logical("int", "date"), "null"]),
        stops={"type": "array", "items": ["null", "Stop"]},
        fares={"type": "map", "values": {"type": "array", "items": "double"}},
    )
    oslo, rome = {"city": "Oslo", "day": date(2024, 1, 15)}, {"city": "Róma", "day": None}
    rows = [
        {"id": 1, "start": oslo, "stops": [rome, None, oslo], "fares": {"bus": [1.5, 2.0], "walk": []}},
        {"id": 2, "start": rome, "stops": [], "fares": {}},
    ]
    topic.send(*map(registry.register(schema), rows))
    ingest.drain(topic.url, "--schema-registry", registry.url)
    assert contents(bergy, table) == pyiceberg.contents(table) == plain(rows)


def test_an_avro_schema_changes(bergy, pyiceberg, topic, registry, ingest, table):
    old = registry.register(record("User", id="int", name="string"))
    new = registry.register(record("User", born=logical("int", "date"), id="long"))
    avro = ["--schema-registry", registry.url]
    topic.send(old({"id": 1, "name": "Ann"}))
    ingest.drain(topic.url, *avro)
    topic.send(new({"id": 2**40, "born": date(2000, 1, 2)}), old({"id": 2, "name": "Bob"}))
    assert "--evolve" in ingest.fails(topic.url, *avro)
    ingest.drain(topic.url, *avro, "--evolve")
    assert column_types(pyiceberg, table) == {"id": "long", "name": "string", "born": "date"}
    assert contents(bergy, table) == [
        {"id": 1, "name": "Ann", "born": None},
        {"id": 2, "name": "Bob", "born": None},
        {"id": 2**40, "name": None, "born": "2000-01-02"},
    ]


def test_avro_bytes_are_text_in_a_string_column(bergy, topic, registry, ingest, table):
    bergy.sql(f"CREATE TABLE {table} (id STRING)")
    note = registry.register(record("Note", id="bytes"))
    topic.send(*(note({"id": text}) for text in (b"hi", b"a", b"b")))
    topic.send(None, key=note({"id": b"a"}))
    topic.send(None, key=registry.register("bytes")(b"b"))
    ingest.drain(topic.url, "--schema-registry", registry.url, "--key", "id")
    assert ids(bergy, table) == ["hi"]


def test_avro_tombstones(bergy, topic, registry, ingest, table):
    user = registry.register(USER)
    topic.send(*(user({"id": n, "name": "x"}) for n in range(3)))
    topic.send(None, key=registry.register(record("Key", id="long"))({"id": 0}))
    topic.send(None, key=registry.register("long")(2))
    ingest.drain(topic.url, "--schema-registry", registry.url, "--key", "id")
    assert ids(bergy, table) == [1]


def test_damaged_avro_and_unknown_schemas_are_bad_records(bergy, topic, registry, ingest, table, tmp_path):
    first, last = (registry.register(USER)({"id": n, "name": "Ann"}) for n in (1, 2))
    bad = [
        b"\0" + (4711).to_bytes(4) + first[5:],
        b"\0\xff\xff\xff\xfe" + first[5:],
        first[:-1],
        first + b"\xff",
        first[:3],
        b"\xff" + first[1:],
    ]
    topic.send(first, *bad, last)
    avro = ["--schema-registry", registry.url]
    assert "4711" in ingest.fails(topic.url, *avro)
    assert ids(bergy, table) == [1]
    ingest.drain(topic.url, *avro, "--rejects", tmp_path / "rejects.jsonl")
    assert ids(bergy, table) == [1, 2]
    assert [bytes.fromhex(line["record_hex"]) for line in lines(tmp_path / "rejects.jsonl")] == bad


def test_avro_without_a_registry_names_the_option(topic, registry, ingest):
    topic.send(registry.register(USER)({"id": 1, "name": "Ann"}))
    assert "--schema-registry" in ingest.fails(topic.url)


@pytest.mark.parametrize(
    ("more", "word"),
    [
        ({"schemaType": "PROTOBUF"}, "protobuf"),
        ({"references": [{"name": "Address", "subject": "address", "version": 1}]}, "refer"),
    ],
)
def test_schemas_that_are_refused(topic, registry, ingest, more, word):
    topic.send(registry.register(USER, **more)({"id": 1, "name": "Ann"}))
    assert word in ingest.fails(topic.url, "--schema-registry", registry.url).lower()


def test_a_failing_registry_rejects_nothing_and_shows_no_password(
    bergy, topic, registry, ingest, table, tmp_path
):
    registry.login = "ann:hunter2/@:"
    password, rejects = quote("hunter2/@:", safe=""), tmp_path / "rejects.jsonl"
    topic.send(registry.register(USER)({"id": 1, "name": "Ann"}))
    with closed_address() as down:
        for login, address in [
            (f"ann:{password}@", down),
            ("ann:hunter2@", registry.address),
            ("", registry.address),
        ]:
            message = ingest.fails(
                topic.url, "--schema-registry", f"http://{login}{address}", "--rejects", rejects
            )
            assert address in message and "hunter2" not in message
    assert not rejects.exists() or lines(rejects) == []
    url = f"http://ann:{password}@{registry.address}/"
    done = bergy.run(*ingest.words(topic.url, "--no-follow", "--schema-registry", url))
    assert ids(bergy, table) == [1]
    assert "hunter2" not in done.stdout + done.stderr + json.dumps(bergy.rows("describe", table), default=str)


# A PostgreSQL table as Debezium describes it. Of each column: its type in Kafka Connect and in Avro.
PRICE = {"scale": "2", "connect.decimal.precision": "9"}
COLUMNS = {
    "id": ({"type": "int32", "optional": False}, "int"),
    "name": ({"type": "string"}, "string"),
    "born": ({"type": "int32", "name": "io.debezium.time.Date"}, "int"),
    "wakes": ({"type": "int64", "name": "io.debezium.time.MicroTime"}, "long"),
    "joined": ({"type": "int64", "name": "io.debezium.time.Timestamp"}, "long"),
    "seen": ({"type": "int64", "name": "io.debezium.time.MicroTimestamp"}, "long"),
    "paid": ({"type": "string", "name": "io.debezium.time.ZonedTimestamp"}, "string"),
    "owes": (
        {"type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": PRICE},
        "bytes",
    ),
    "photo": ({"type": "bytes"}, "bytes"),
}
# Of each column but the key: the value in an event, and the type and value in the table.
VALUES = {
    "name": ("Ann", "string", "Ann"),
    "born": (-1, "date", "1969-12-31"),
    "wakes": (25_200_000_001, "time", "07:00:00.000001"),
    "joined": (1_700_000_000_123, "timestamp", "2023-11-14T22:13:20.123"),
    "seen": (1_700_000_000_123_456, "timestamp", "2023-11-14T22:13:20.123456"),
    "paid": ("2024-01-15T10:00:00.5+01:00", "timestamptz", "2024-01-15T09:00:00.500+00:00"),
    "owes": ((-12345).to_bytes(2, signed=True), "decimal(9, 2)", Decimal("-123.45")),
    "photo": (b"\xca\xfe", "binary", "CAFE"),
}
SOURCE = {
    "version": "3.0.0.Final",
    "connector": "postgresql",
    "db": "shop",
    "schema": "public",
    "table": "users",
}


def change(op, before=None, after=None):
    return {
        "before": before,
        "after": after,
        "source": SOURCE,
        "op": op,
        "ts_ms": 1_700_000_000_000,
        "transaction": None,
    }


def json_with_schema(_):
    def struct(name, fields, **more):
        listed = [{"optional": True, "field": field} | kind for field, kind in fields.items()]
        return {"type": "struct", "name": name, "fields": listed} | more

    row = struct("pg.public.users.Value", {name: kind for name, (kind, _) in COLUMNS.items()})
    source = struct("io.debezium.connector.postgresql.Source", dict.fromkeys(SOURCE, {"type": "string"}))
    block = struct("event.block", {"id": {"type": "string"}})
    parts = {
        "before": row,
        "after": row,
        "source": source,
        "op": {"type": "string"},
        "ts_ms": {"type": "int64"},
    }
    schema = struct("pg.public.users.Envelope", parts | {"transaction": block}, optional=False, version=2)
    return lambda event: json.dumps(
        {"schema": schema, "payload": event}, default=lambda raw: base64.b64encode(raw).decode()
    ).encode()


def avro_with_schema(registry):
    def column(connect, kind):
        if "name" in connect:
            kind = {"type": kind, "connect.version": 1, "connect.name": connect["name"]}
        if "parameters" in connect:
            kind |= logical("bytes", "decimal", precision=9, scale=2) | {"connect.parameters": PRICE}
        return ["null", kind] if connect.get("optional", True) else kind

    envelope = record(
        "Envelope",
        before=["null", record("Value", **{name: column(*kinds) for name, kinds in COLUMNS.items()})],
        after=["null", "Value"],
        source=record("io.debezium.connector.postgresql.Source", **dict.fromkeys(SOURCE, "string")),
        op="string",
        ts_ms=["null", "long"],
        transaction=["null", record("event.block", id="string")],
    )
    return registry.register(
        envelope | {"namespace": "pg.public.users", "connect.name": "pg.public.users.Envelope"}
    )


@pytest.mark.parametrize("batch", [1, 100])
@pytest.mark.parametrize("converter", [json_with_schema, avro_with_schema])
def test_debezium_with_its_schema(bergy, pyiceberg, topic, registry, ingest, table, converter, batch):
    def full(key, **more):
        return {"id": key} | {name: value[0] for name, value in VALUES.items()} | more

    def bare(key):
        return {"id": key} | dict.fromkeys(VALUES)

    encode = converter(registry)
    topic.send(*(encode(change("r", after=bare(n))) for n in (1, 2, 3)), encode(change("c", after=full(4))))
    topic.send(encode(change("u", after=full(1, name="Bob"))), encode(change("d", before=bare(2))))
    topic.send(None, key={"id": 2})
    topic.send(encode(change("u", before=bare(3), after=bare(5))))
    avro = ["--schema-registry", registry.url] if converter is avro_with_schema else []
    ingest.drain(topic.url, "--debezium", "--key", "id", "--batch-rows", batch, *avro)
    assert column_types(pyiceberg, table) == {"id": "int"} | {
        name: value[1] for name, value in VALUES.items()
    }
    ann = {name: value[2] for name, value in VALUES.items()}
    expected = [ann | {"id": 1, "name": "Bob"}, ann | {"id": 4}, bare(5)]
    assert contents(bergy, table) == pyiceberg.contents(table) == expected


def test_debezium_without_its_schema(bergy, topic, ingest, table):
    bergy.sql(f"CREATE TABLE {table} (id INT NOT NULL, name STRING NOT NULL, born DATE, seen TIMESTAMP_NTZ)")
    bergy.sql(f"ALTER TABLE {table} SET IDENTIFIER FIELDS id")
    ann = {"name": "Ann", "born": 19737, "seen": 1_700_000_000_123_456}
    topic.send(*(change("c", after=ann | {"id": n}) for n in (1, 2)))
    topic.send(change("d", before=dict.fromkeys(ann) | {"id": 2}))
    topic.send(None, key={"id": 1})
    assert "--epoch" in ingest.fails(topic.url, "--debezium")
    ingest.drain(topic.url, "--debezium", "--epoch", "us")
    assert contents(bergy, table) == [
        {"id": 1, "name": "Ann", "born": "2024-01-15", "seen": VALUES["seen"][2]}
    ]


def test_debezium_events_that_cannot_be_applied(bergy, topic, ingest, table, tmp_path):
    ann = {"id": 1, "name": "Ann"}
    bad = [
        change("t"),
        change("u", after=ann | {"name": "__debezium_unavailable_value"}),
        change("u", before=ann, after={"id": "two", "name": "Ann"}),
        change("u", before=ann),
        change("d"),
        ann,
    ]
    topic.send(change("c", after=ann))
    ingest.drain(topic.url, "--debezium", "--key", "id")
    topic.send(*bad)
    ingest.drain(topic.url, "--debezium", "--key", "id", "--rejects", tmp_path / "rejects.jsonl")
    assert contents(bergy, table) == [ann]
    assert [json.loads(line["record"]) for line in lines(tmp_path / "rejects.jsonl")] == bad
