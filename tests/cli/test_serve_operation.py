"""The server's limits, logs and metrics, its maintenance, and how it stops."""

import http.client
import itertools
import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
from served import append, changes, eventually, grant, serving, setting

TABLE = "namespaces/db/tables/t"


def test_a_large_body_is_refused_before_it_is_sent(server):
    server.create("db", "t")
    assert server.send("POST", TABLE, b"", {"Content-Length": str(1 << 30)}).error[0] == 413
    server.call("POST", TABLE, changes(setting(large="x" * (1 << 20))))


@pytest.mark.parametrize(
    "body, expected",
    [("[" * 100_000, "nested 200 deep"), ("[" + "0," * 300_000, "250000 values")],
    ids=["deep", "wide"],
)
def test_json_past_the_limits(server, body, expected):
    answer = server.send("POST", "namespaces", body)
    assert answer.error[0] == 400 and expected in answer.json["error"]["message"]


def test_what_is_no_request_is_refused_in_the_same_form(server):
    assert server.send("GET", "namespaces/" + "x" * 9000).error[0] == 414
    assert server.send("BREW", "namespaces").error[0] == 400


def test_one_connection_too_many(server):
    with ExitStack() as held:
        for _ in range(256):
            connection = held.enter_context(server.connect())
            connection.request("GET", "/health")
            assert connection.getresponse().read() == b'{"status":"ok"}'
        assert server.send("GET", "/health").error == (429, "TooManyRequestsException")
    eventually(lambda: server.send("GET", "/health").status == 200)


def test_a_request_without_a_body_does_not_swallow_the_next(server):
    with server.connect() as connection:
        for _ in range(3):
            connection.request("DELETE", "/v1/namespaces/db")
            assert b"NoSuchNamespace" in connection.getresponse().read()


def test_a_port_is_not_shared(server, bergy):
    assert "is another program there?" in bergy.refuses("serve", "--port", server.url.rpartition(":")[2])


def test_only_a_database_can_be_served(server):
    assert "SQLite or PostgreSQL" in server.client.refuses("serve", "--port", 0)


def test_metrics_and_the_log(server):
    server.create("db", "line\u2028break")
    server.create("db", "t")
    server.call("GET", TABLE)
    report = {"report-type": "commit-report", "metrics": {"added-records": {"unit": "count", "value": 7}}}
    server.call("POST", f"{TABLE}/metrics", report)
    lines = server.send("GET", "/metrics").body.decode().splitlines()
    assert 'bergy_requests_total{route="create_table",status="200"} 2' in lines
    assert 'bergy_request_seconds_bucket{route="load_table",le="+Inf"} 1' in lines
    assert 'bergy_client_reported_total{metric="added-records"} 7' in lines
    logged = [(each["event"], each.get("name")) for each in server.log()]
    assert logged == [("listening", None), ("create_table", "line\u2028break"), ("create_table", "t")]


def test_a_request_under_way_is_answered_before_the_server_stops(server, bergy):
    body = json.dumps({"namespace": ["db"]}).encode()
    with server.connect() as connection:
        connection.request("GET", "/health")
        connection.getresponse().read()
        connection.request("POST", "/v1/namespaces", body[:5], {"Content-Length": len(body)})
        server.call("GET", "/health")
        server.process.terminate()

        def is_closed():
            with suppress(ConnectionError), server.connect() as another:
                another.connect()
                return False
            return True

        eventually(is_closed)
        connection.send(body[5:])
        assert connection.getresponse().status == 200
    assert server.process.wait() == 0
    assert bergy.column("SHOW NAMESPACES") == ["db"]


def test_every_acknowledged_commit_survives_a_kill(bergy):
    acknowledged = {}

    def commit_until_dead(server, name):
        with suppress(ConnectionError, http.client.HTTPException):
            for id in itertools.count(1):
                server.call("POST", f"namespaces/db/tables/{name}", append(id - 1 or None, id, id))
                acknowledged[name] = id

    names = [f"t{n}" for n in range(32)]
    with serving(bergy) as server, ThreadPoolExecutor(len(names)) as pool:
        assert [server.create("db", name).status for name in names] == [200] * len(names)
        writers = [pool.submit(commit_until_dead, server, name) for name in names]
        eventually(lambda: len(acknowledged) == len(names) and sum(acknowledged.values()) > 200)
        server.process.kill()
        [each.result() for each in writers]
    with serving(bergy) as server:
        for name, id in acknowledged.items():
            snapshots = server.call("GET", f"namespaces/db/tables/{name}")["metadata"]["snapshots"]
            assert [each["snapshot-id"] for each in snapshots][:id] == list(range(1, id + 1))


def test_tables_are_maintained_beside_writers(bergy):
    bergy.sql(
        """CREATE TABLE db.t (id INT);
        CREATE TABLE db.spared (id INT) TBLPROPERTIES ('bergy.maintain.enabled' = 'false')"""
    )
    bergy.sql(";".join(f"INSERT INTO db.spared VALUES ({n})" for n in range(10)))
    bergy.sql("CREATE TABLE db.broken AS SELECT 1 AS id")
    next((bergy.warehouse / "db/broken/metadata").glob("snap-*")).unlink()
    with serving(bergy, "--maintain", "--maintain-every", "100ms") as server:
        server.client.sql(";".join(f"INSERT INTO db.t VALUES ({n})" for n in range(20)))
        eventually(lambda: bergy.value("SELECT count(*) FROM db.t.files") < 10)
    assert bergy.column("SELECT id FROM db.t ORDER BY id") == list(range(20))
    assert bergy.value("SELECT count(*) FROM db.spared.files") == 10
    bergy.run("verify", "db.t")


def test_every_kind_of_request_at_once(bergy, tmp_path):
    """What the routes share is what ThreadSanitizer should see: caches, queues, notes, rights and logs."""
    bergy.sql("CREATE TABLE db.t AS SELECT 0 AS id")
    access = tmp_path / "access.json"
    secret = grant(bergy, access, "admin", "--admin", "*")
    options = [
        "--access",
        access,
        "--audit-log",
        tmp_path / "audit",
        "--maintain",
        "--maintain-every",
        "100ms",
    ]
    with serving(bergy, *options) as anonymous, ThreadPoolExecutor(8) as pool:
        server = anonymous.by(secret)

        def work(n):
            server.call(
                "POST", TABLE, changes(setting(**{f"key{n}": "set"})), {"Idempotency-Key": str(uuid.uuid4())}
            )
            assert server.call("POST", f"{TABLE}/plan", {})["file-scan-tasks"]
            assert server.create("db", f"u{n}").status == 200
            for path in (TABLE, "namespaces/db/tables", "/console/api/db/t/shape", "/console/api/db/t/rows"):
                server.call("GET", path)
            assert server.send("GET", "/metrics").status == 200
            server.call("DELETE", f"namespaces/db/tables/u{n}?purgeRequested=true")
            if n % 4 == 0:
                grant(bergy, access, f"reader{n}", "--read", "db")
                server.client.sql(f"INSERT INTO db.t VALUES ({n + 1})")

        list(pool.map(work, range(24)))
        properties = server.call("GET", TABLE)["metadata"]["properties"]
    assert all(f"key{n}" in properties for n in range(24))
    assert bergy.column("SELECT id FROM db.t ORDER BY id") == [0, 1, 5, 9, 13, 17, 21]
