"""The REST protocol, as `bergy serve` speaks it. Apache's kit, in tests/interop, covers more."""

import copy
import json
import os
import random
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from served import SCHEMA, append, changes, serving, setting

TABLE = "namespaces/db/tables/t"


@pytest.fixture
def table(server):
    return server.create("db", "t").json


def test_the_command_works_through_the_server_and_beside_it(server, bergy):
    server.client.sql("CREATE TABLE db.t AS SELECT 1 AS id; CREATE VIEW db.v AS SELECT * FROM db.t")
    bergy.sql("INSERT INTO db.t VALUES (2)")
    assert server.client.column("SELECT id FROM db.v ORDER BY id") == [1, 2]
    server.client.sql("DROP VIEW db.v")
    server.call("DELETE", f"{TABLE}?purgeRequested=true")
    assert [path for path in (bergy.warehouse / "db/t").rglob("*") if path.is_file()] == []


@pytest.mark.parametrize("name", ["two words", "größe", "a+b?c#d%41", "a.b", "<i>'`\""])
def test_odd_names_in_nested_namespaces(server, name):
    assert server.create("a%1Fb", name).status == 200
    assert server.call("GET", "namespaces?parent=a")["namespaces"] == [["a", "b"]]
    assert server.call("GET", "namespaces/a%1Fb/tables")["identifiers"] == [
        {"namespace": ["a", "b"], "name": name}
    ]
    assert server.send("HEAD", f"namespaces/a%1Fb/tables/{quote(name, safe='')}").status == 204


def test_a_name_does_not_decide_the_type_of_an_error(server):
    name = quote("Plan does not exist: x")
    for below, kind in [("", "Namespace"), (f"/tables/{name}", "Table"), (f"/views/{name}", "View")]:
        assert server.send("GET", f"namespaces/{name}{below}").error == (404, f"NoSuch{kind}Exception")


def test_a_new_table_is_numbered_afresh(server):
    fields = [{"id": id, "name": name, "type": "int", "required": True} for id, name in [(9, "a"), (5, "b")]]
    order = {"source-id": 9, "transform": "identity", "direction": "desc", "null-order": "nulls-last"}
    layout = {
        "schema": {"type": "struct", "fields": fields, "identifier-field-ids": [5]},
        "partition-spec": {"fields": [{"source-id": 5, "name": "shard", "transform": "bucket[4]"}]},
        "write-order": {"order-id": 7, "fields": [order]},
    }
    assert server.create("db", "t", **layout).json["metadata"]["schemas"][0]["identifier-field-ids"] == [2]
    (described,) = server.client.rows("describe", "db.t")
    assert (described["partitioned_by"], described["sorted_by"]) == ("bucket(4, b) AS shard", "a DESC")


def test_pages_hold_though_names_come_and_go(server):
    for name in "bcdef":
        server.create("db", name)
    first = server.call("GET", "namespaces/db/tables?pageToken=&pageSize=2")
    server.call("DELETE", "namespaces/db/tables/b")
    rest = server.call("GET", f"namespaces/db/tables?pageSize=3&pageToken={first['next-page-token']}")
    assert [each["name"] for each in first["identifiers"] + rest["identifiers"]] == list("bcdef")
    assert rest["next-page-token"] is None
    assert len(server.call("GET", "namespaces/db/tables?pageSize=2")["identifiers"]) == 4


def test_etags_and_loading_only_refs(server, table):
    server.call("POST", TABLE, append(None, 11, 1))
    tag = server.send("POST", TABLE, append(11, 12, 2)).headers["etag"]
    assert server.send("GET", TABLE, headers={"If-None-Match": tag}).status == 304
    few = server.call("GET", f"{TABLE}?snapshots=refs", headers={"If-None-Match": tag})
    assert [each["snapshot-id"] for each in few["metadata"]["snapshots"]] == [12]
    server.call("POST", TABLE, changes(setting(a="b")))
    assert len(server.call("GET", TABLE, headers={"If-None-Match": tag})["metadata"]["snapshots"]) == 2


def test_a_transaction_changes_all_tables_or_none(server, table):
    server.create("db", "u")

    def transaction(parent):
        commits = {"t": append(None, 11, 1), "u": append(parent, 12, 1)}
        named = [each | {"identifier": {"namespace": ["db"], "name": name}} for name, each in commits.items()]
        return server.send("POST", "transactions/commit", {"table-changes": named})

    assert transaction(5).error == (409, "CommitFailedException")
    assert server.call("GET", TABLE) == table
    assert transaction(None).status == 204
    assert server.call("GET", "namespaces/db/tables/u")["metadata"]["current-snapshot-id"] == 12


def test_a_key_gives_a_request_one_effect_even_across_a_restart(bergy):
    def key(number):
        return {"Idempotency-Key": f"017f22e2-79b0-7cc3-98c4-dc0c0c07398{number}"}

    create = ("POST", "namespaces/db/tables", {"name": "t", "schema": SCHEMA}, key(1))
    drop = ("DELETE", "namespaces/db/tables/u", None, key(2))
    with serving(bergy) as server:
        first = server.call(*create)
        assert server.send(*drop).error == (404, "NoSuchTableException")
        server.process.kill()
    with serving(bergy) as server:
        assert server.call(*create) == first
        server.create("db", "u")
        assert server.send(*drop).status == 404
        assert server.send("DELETE", TABLE, None, key(1)).status == 422
        assert len(server.call("GET", "namespaces/db/tables")["identifiers"]) == 2


def test_a_remembered_answer_is_as_whole_as_the_first(bergy):
    create = ("POST", "namespaces/db/tables", {"name": "t", "schema": SCHEMA}, {"Idempotency-Key": "k"})
    with serving(bergy, "--plan-scans") as server:
        for request, header in [(create, "etag"), (("GET", "/console/api/db/t/shape"), "cache-control")]:
            first, second = server.send(*request), server.send(*request)
            assert (second.json, second.headers[header]) == (first.json, first.headers[header])


def test_a_commit_that_comes_twice_is_not_called_a_failure(server, table):
    commit = append(None, 11, 1)
    server.call("POST", TABLE, commit)
    server.call("POST", TABLE, append(11, 12, 2))
    assert len(server.call("POST", TABLE, commit)["metadata"]["snapshots"]) == 2
    assert server.send("POST", TABLE, append(None, 13, 3)).status == 409


def test_a_repeated_commit_that_does_more_than_add_a_snapshot_is_not_called_a_failure(server, table):
    server.create("db", "u")
    alone = append(None, 11, 1)
    alone["updates"].append({"action": "remove-properties", "removals": ["a"]})
    both = [
        commit | {"identifier": {"namespace": ["db"], "name": name}}
        for name, commit in [("t", append(11, 12, 2)), ("u", changes(setting(a="b")))]
    ]
    for path, body in [(TABLE, alone), ("transactions/commit", {"table-changes": both})]:
        server.call("POST", path, body)
        assert server.send("POST", path, body).error == (500, "CommitStateUnknownException")
    assert len(server.call("GET", TABLE)["metadata"]["snapshots"]) == 2


def test_a_commit_of_which_only_a_part_has_landed_is_not_called_done(server, table):
    server.create("db", "u")
    commit = append(None, 11, 1)
    server.call("POST", TABLE, changes(commit["updates"][0]))
    assert server.send("POST", TABLE, commit).status == 400
    server.call("POST", TABLE, changes(commit["updates"][1]))
    both = [commit | {"identifier": {"namespace": ["db"], "name": name}} for name in "tu"]
    assert server.send("POST", "transactions/commit", {"table-changes": both}).status == 409


def test_what_other_clients_could_not_read_is_refused(server, table):
    for update, member in [
        (0, {"summary": {"operation": "zap"}}),
        (1, {"min-snapshots-to-keep": -1}),
        (1, {"type": "twig"}),
    ]:
        commit = append(None, 11, 1)
        commit["updates"][update].get("snapshot", commit["updates"][update]).update(member)
        assert server.send("POST", TABLE, commit).status == 400
    assert server.create("db", "u", location=f"{table['metadata-location']}/u").status == 400


def test_commits_queue(server, table):
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda n: server.call("POST", TABLE, changes(setting(**{f"k{n}": "v"}))), range(64)))
    assert {f"k{n}" for n in range(64)} <= server.call("GET", TABLE)["metadata"]["properties"].keys()


def test_of_commits_on_one_parent_one_wins(server, table):
    with ThreadPoolExecutor(16) as pool:
        statuses = list(
            pool.map(lambda n: server.send("POST", TABLE, append(None, n, 1)).status, range(1, 17))
        )
    assert sorted(statuses) == [200] + [409] * 15
    (snapshot,) = server.call("GET", TABLE)["metadata"]["snapshots"]
    assert snapshot["snapshot-id"] == statuses.index(200) + 1


def test_the_command_never_fails_to_append(server, table):
    def insert(n):
        server.client.sql(";".join(f"INSERT INTO db.t VALUES ({4 * n + i})" for i in range(4)))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(insert, range(8)))
    assert server.client.column("SELECT id FROM db.t ORDER BY id") == list(range(32))


def test_registering_and_registering_over(server, table):
    later = server.call("POST", TABLE, changes(setting(a="b")))
    back = {"name": "t", "metadata-location": table["metadata-location"]}
    assert server.send("POST", "namespaces/db/register", back).error == (409, "AlreadyExistsException")
    assert server.send("POST", "namespaces/db/register", back | {"name": "twin"}).status == 403
    assert server.call("POST", "namespaces/db/register", back | {"overwrite": True}) == table
    server.call("DELETE", TABLE)
    again = {"name": "u", "metadata-location": later["metadata-location"]}
    assert server.call("POST", "namespaces/db/register", again) == later


def test_a_table_whose_metadata_is_gone_is_not_taken_for_absent(server, table):
    lost = server.call("POST", TABLE, changes(setting(a="b")))["metadata-location"]
    os.remove(lost)
    assert lost in server.client.refuses("scan", "db.t")
    assert server.create("db", "t").status == 409
    back = {"name": "t", "metadata-location": table["metadata-location"], "overwrite": True}
    assert server.call("POST", "namespaces/db/register", back) == table


@pytest.mark.parametrize(
    "method, path, body, expected",
    [
        ("GET", "namespaces/no/tables", None, (404, "NoSuchNamespaceException")),
        ("GET", "namespaces/db/views/t", None, (404, "NoSuchViewException")),
        ("GET", "nothing", None, (404, "NotFoundException")),
        ("PUT", TABLE, {}, (405, "MethodNotAllowedException")),
        ("DELETE", "namespaces/db", None, (409, "NamespaceNotEmptyException")),
        ("POST", TABLE, "{", (400, "IllegalArgumentException")),
        ("POST", TABLE, changes({"action": "paint"}), (400, "IllegalArgumentException")),
        ("POST", TABLE, changes(requirements=[{"type": "assert-luck"}]), (400, "IllegalArgumentException")),
        ("POST", TABLE, changes({"action": "add-encryption-key"}), (406, "UnsupportedOperationException")),
    ],
)
def test_refusals(server, table, method, path, body, expected):
    assert server.send(method, path, body).error == expected
    assert server.call("GET", TABLE) == table


ODD = [
    None,
    True,
    -1,
    0,
    1,
    2**31 - 1,
    2**63 - 1,
    2**64,
    1.5,
    "",
    "x",
    "..",
    "\0",
    "é" * 300,
    [],
    {},
    [{}],
    ["x"],
]


def spoiled(value, chance):
    """With one part, at any depth, replaced or left out."""
    if not value or not isinstance(value, dict | list) or chance.random() < 0.05:
        return chance.choice(ODD)
    value = copy.copy(value)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = spoiled(value[key], chance)
    if chance.random() < 0.05:
        del value[key]
    return value


def test_spoiled_requests_harm_nothing(bergy):
    spec = {
        "spec-id": 1,
        "fields": [{"source-id": 1, "field-id": 1000, "name": "b", "transform": "bucket[2]"}],
    }
    text = {"type": "sql", "sql": "SELECT 1", "dialect": "spark"}
    version = {"version-id": 1, "timestamp-ms": 1, "schema-id": 0, "summary": {}, "default-namespace": ["db"]}
    version["representations"] = [text]
    layout = changes(
        {"action": "add-schema", "schema": SCHEMA | {"identifier-field-ids": []}},
        {"action": "set-current-schema", "schema-id": -1},
        {"action": "add-spec", "spec": spec},
        {"action": "set-default-spec", "spec-id": -1},
        {"action": "remove-schemas", "schema-ids": [7]},
        {"action": "upgrade-format-version", "format-version": 2},
    )
    name = {"namespace": ["db"], "name": "t"}
    test = {"type": "not", "child": {"type": "in", "term": "id", "values": [1, 2]}}
    requests = [
        ("namespaces", {"namespace": ["db", "n"], "properties": {"a": "b"}}),
        (
            "namespaces/db/tables",
            {"name": "n", "schema": SCHEMA, "partition-spec": spec, "stage-create": True},
        ),
        (TABLE, layout),
        (TABLE, append(None, 11, 1)),
        ("transactions/commit", {"table-changes": [layout | {"identifier": name}]}),
        ("namespaces/db/views", {"name": "v", "schema": SCHEMA, "view-version": version, "properties": {}}),
        ("namespaces/db/views/v", changes({"action": "add-view-version", "view-version": version})),
        ("namespaces/db/tables/real/plan", {"filter": test, "stats-fields": ["id"], "case-sensitive": False}),
        (
            "namespaces/db/register",
            {"name": "r", "metadata-location": f"{bergy.warehouse}/x/0.metadata.json"},
        ),
        ("views/rename", {"source": name, "destination": name}),
    ]
    bergy.sql("CREATE TABLE db.t (id BIGINT); CREATE TABLE db.real AS SELECT id FROM range(3)")
    chance = random.Random(9)
    with serving(bergy, "--set", "fsync=false") as server:
        for path, body in requests * 25 * int(os.environ.get("BERGY_SEEDS", "8")):
            sent = spoiled(body, chance)
            assert server.send("POST", path, json.dumps(sent)).status < 500, (path, sent)
    assert bergy.run("ls").stderr == ""


def test_a_commit_cannot_close_a_cycle_of_snapshots(server):
    server.create("db", "t")
    first = append(2, 1, 1)
    first["requirements"] = []
    server.call("POST", "namespaces/db/tables/t", first)
    answer = server.send("POST", "namespaces/db/tables/t", append(1, 2, 2))
    assert answer.error[0] == 400 and "its own ancestor" in answer.json["error"]["message"]
