"""What is particular to Glue."""

import itertools
import json

import boto3
import pyarrow as pa
import pytest
from interop.engines import by_id, contents, from_arrow, ids
from interop.glue_services import GlueFront, glue_client, glue_settings, refusal
from interop.proxy import DROP, Reply, Request
from interop.services import Remote, closed_port
from pyiceberg.catalog.glue import GlueCatalog

pytest_plugins = ["interop.rest_services"]

NUMBERS = itertools.count(1)


@pytest.fixture(scope="module")
def glue(moto):
    return glue_client(moto)


@pytest.fixture
def front(moto):
    with GlueFront(moto) as proxy:
        yield proxy


@pytest.fixture
def bergy(front, tmp_path):
    return Remote(tmp_path, glue_settings(front.url), "glue:")


@pytest.fixture
def db():
    return f"glue{next(NUMBERS)}"


@pytest.fixture
def table(bergy, db):
    bergy.sql(f"CREATE TABLE {db}.t AS SELECT 1::BIGINT AS id")
    return f"{db}.t"


@pytest.fixture
def pyiceberg(front, tmp_path):
    return GlueCatalog("glue", warehouse=f"file://{tmp_path}", **glue_settings(front.url))


def test_pyiceberg_and_bergy_write_in_turn(bergy, pyiceberg, db):
    pyiceberg.create_namespace(db)
    pyiceberg.create_table(f"{db}.t", pa.schema({"id": pa.int64()})).append(pa.table({"id": [1]}))
    bergy.sql(f"INSERT INTO {db}.t VALUES (2); ALTER TABLE {db}.t RENAME TO {db}.u")
    pyiceberg.load_table(f"{db}.u").append(pa.table({"id": [3]}))
    theirs = by_id(from_arrow(pyiceberg.load_table(f"{db}.u").scan().to_arrow()))
    assert contents(bergy, f"{db}.u") == theirs == [{"id": 1}, {"id": 2}, {"id": 3}]
    assert pyiceberg.list_tables(db) == [(db, "u")]


def test_glue_shows_the_columns_as_pyiceberg_would(bergy, pyiceberg, glue, db):
    bergy.sql(f"""CREATE TABLE {db}.t (id BIGINT NOT NULL COMMENT 'key', d DECIMAL(9, 2), t TIMESTAMP,
                  u UUID, b BINARY, p STRUCT<x: INT, y: ARRAY<DATE>>, m MAP<STRING, DOUBLE>)""")
    pyiceberg.create_table(f"{db}.u", pyiceberg.load_table(f"{db}.t").schema())
    ours, theirs = (glue.get_table(DatabaseName=db, Name=name)["Table"] for name in "tu")
    assert ours["StorageDescriptor"]["Columns"] == theirs["StorageDescriptor"]["Columns"]
    assert (ours["TableType"], ours["Parameters"]["table_type"]) == ("EXTERNAL_TABLE", "ICEBERG")


def test_a_commit_keeps_what_was_written_in_glue(bergy, glue, db, table):
    old = glue.get_table(DatabaseName=db, Name="t")["Table"]
    storage = old["StorageDescriptor"] | {"Columns": [{"Name": "id", "Type": "bigint", "Comment": "key"}]}
    noted = {
        "Description": "Orders",
        "Parameters": old["Parameters"] | {"team": "a"},
        "StorageDescriptor": storage,
    }
    glue.update_table(DatabaseName=db, TableInput={"Name": "t"} | noted)
    bergy.sql(f"INSERT INTO {table} VALUES (2)")
    new = glue.get_table(DatabaseName=db, Name="t")["Table"]
    assert (new["Description"], new["StorageDescriptor"]["Columns"][0]["Comment"]) == ("Orders", "key")
    assert new["Parameters"]["team"] == "a"
    assert new["Parameters"]["previous_metadata_location"] == old["Parameters"]["metadata_location"]


def test_a_namespace_has_a_comment_and_a_location(bergy, pyiceberg, db, tmp_path):
    bergy.sql(f"CREATE NAMESPACE {db} WITH PROPERTIES ('location' = '{tmp_path}/own', 'comment' = 'Sales')")
    bergy.sql(f"ALTER NAMESPACE {db} SET PROPERTIES ('k' = 'v')")
    assert pyiceberg.load_namespace_properties(db) == {
        "location": f"{tmp_path}/own",
        "Description": "Sales",
        "k": "v",
    }
    Remote(None, bergy.settings, "glue:").sql(f"CREATE TABLE {db}.t (id INT)")
    assert pyiceberg.load_table(f"{db}.t").location().removeprefix("file://") == f"{tmp_path}/own/t"


def test_what_glue_cannot_show_does_not_stop_a_commit(bergy, glue, db):
    wide = ", ".join(f"{'f' * 200}{n}: INT" for n in range(700))
    columns = f"id INT COMMENT 'two\nlines', {'n' * 256} INT, `a\nb` INT, wide STRUCT<{wide}>"
    bergy.run("sql", input=f"CREATE TABLE {db}.t ({columns})")
    shown = glue.get_table(DatabaseName=db, Name="t")["Table"]["StorageDescriptor"]["Columns"]
    assert [(each["Name"], each.get("Comment")) for each in shown] == [("id", "two lines")]


def test_a_comment_stays_though_glue_lowers_the_columns_name(bergy, glue, db):
    bergy.sql(f"CREATE TABLE {db}.t (Id INT)")
    parameters = glue.get_table(DatabaseName=db, Name="t")["Table"]["Parameters"]
    storage = {"Columns": [{"Name": "id", "Comment": "key"}], "AdditionalLocations": ["/data"]}
    glue.update_table(
        DatabaseName=db, TableInput={"Name": "t", "Parameters": parameters, "StorageDescriptor": storage}
    )
    bergy.sql(f"INSERT INTO {db}.t VALUES (1)")
    kept = glue.get_table(DatabaseName=db, Name="t")["Table"]["StorageDescriptor"]
    assert (kept["Columns"][0].get("Comment"), kept.get("AdditionalLocations")) == ("key", ["/data"])


def test_a_namespace_keeps_its_default_permissions(bergy, front, glue, db):
    rights = [{"Principal": {"DataLakePrincipalIdentifier": "team"}, "Permissions": ["SELECT"]}]
    glue.create_database(DatabaseInput={"Name": db, "CreateTableDefaultPermissions": rights})
    bergy.sql(f"ALTER NAMESPACE {db} SET PROPERTIES ('k' = 'v')")
    (update,) = front.calls("UpdateDatabase")
    assert json.loads(update.body)["DatabaseInput"].get("CreateTableDefaultPermissions") == rights


def test_a_hive_table_is_left_alone(bergy, glue, db, table):
    glue.create_table(DatabaseName=db, TableInput={"Name": "hive", "Parameters": {"k": "v"}})
    assert [row["tableName"] for row in bergy.sql(f"SHOW TABLES IN {db}")] == ["t"]
    assert "no Iceberg table" in bergy.refuses_sql(f"CREATE TABLE {db}.hive (id INT)")
    for statement in (f"DROP TABLE {db}.hive", f"DROP NAMESPACE {db} CASCADE"):
        bergy.refuses_sql(statement)
    assert glue.get_table(DatabaseName=db, Name="hive")["Table"]["Parameters"] == {"k": "v"}


def test_what_glue_cannot_do(bergy, db, table):
    assert "views" in bergy.refuses_sql(f"CREATE VIEW {db}.v AS SELECT 1 AS id")
    assert "one level" in bergy.refuses_sql(f"CREATE NAMESPACE {db}.inner")
    assert "lower case" in bergy.refuses_sql(f"CREATE TABLE {db}.Big (id INT)")
    assert "lower case" in bergy.refuses_sql(f"CREATE TABLE {db}.`Été` (id INT)")
    bergy.sql(f"CREATE TABLE {db}.u (id INT)")
    both = f"BEGIN; INSERT INTO {table} VALUES (2); INSERT INTO {db}.u VALUES (2); COMMIT"
    assert "several tables" in bergy.refuses_sql(both)
    assert ids(bergy, table) == [1]


def test_settings_reach_the_request(bergy, front, table):
    more = {"glue.id": "123456789012", "glue.skip-archive": "false", "glue.session-token": "session"}
    bergy.but(more).sql(f"INSERT INTO {table} VALUES (2)")
    (update,) = front.calls("UpdateTable")
    assert [json.loads(update.body)[key] for key in ("CatalogId", "SkipArchive")] == ["123456789012", False]
    assert "/us-east-1/glue/aws4_request" in update.headers["authorization"]
    assert update.headers["x-amz-security-token"] == "session"


def test_listings_are_paged(bergy, front, db, table):
    first = {"Name": "first", "Parameters": {"table_type": "iceberg", "metadata_location": "/m.json"}}
    front.faults["GetTables"] = [
        lambda _: Reply(200, json.dumps({"TableList": [first], "NextToken": "n"}).encode())
    ]
    assert [row["tableName"] for row in bergy.sql(f"SHOW TABLES IN {db}")] == ["first", "t"]
    assert [json.loads(each.body).get("NextToken") for each in front.calls("GetTables")] == [None, "n"]


def test_a_commit_that_is_overtaken_is_tried_again(bergy, front, table):
    def overtaken(request):
        bergy.sql(f"INSERT INTO {table} VALUES (3)")
        return front.referee(request)

    front.faults["UpdateTable"] = [overtaken]
    bergy.sql(f"INSERT INTO {table} VALUES (2)")
    assert [each.status for each in front.calls("UpdateTable")] == [400, 200, 200]
    assert ids(bergy, table) == [1, 2, 3]


@pytest.mark.parametrize("kind", ["ThrottlingException", "aws#ThrottledException:more"])
def test_throttling_is_waited_out(bergy, front, table, kind):
    front.faults = {action: [refusal(kind)] * 2 for action in ("GetTable", "UpdateTable")}
    bergy.sql(f"INSERT INTO {table} VALUES (2)")
    assert ids(bergy, table) == [1, 2]


def test_a_read_that_times_out_is_asked_again(bergy, front, table):
    front.faults["GetTable"] = [refusal("OperationTimeoutException")] * 2
    assert ids(bergy, table) == [1]


def test_an_answer_that_is_not_glues_does_not_pass_for_a_missing_table(bergy, front, table):
    front.faults["GetTable"] = [SILENCES["garbled"]] * 9
    assert "glue.endpoint" in bergy.refuses_sql(f"DROP TABLE IF EXISTS {table}")


def test_a_listing_that_never_ends(bergy, front):
    front.faults["GetDatabases"] = [lambda _: Reply(200, b'{"DatabaseList": [], "NextToken": "n"}')] * 9
    assert "same page" in bergy.refuses("ls")


SILENCES = {
    "500": refusal("InternalServiceException", 500),
    "timeout": refusal("OperationTimeoutException"),
    "federated": refusal("FederationSourceRetryableException"),
    "garbled": lambda _: Reply(200, b"<html>"),
    "dropped": lambda _: DROP,
}


@pytest.mark.parametrize("fault", SILENCES)
def test_a_commit_without_an_answer_is_found(bergy, front, table, fault):
    front.faults["UpdateTable"] = [lambda request: Request.forward(request) and SILENCES[fault](request)]
    bergy.sql(f"INSERT INTO {table} VALUES (2)")
    assert (ids(bergy, table), len(front.calls("UpdateTable"))) == ([1, 2], 1)


@pytest.mark.parametrize("fault", SILENCES)
def test_a_commit_that_is_not_found_may_still_land(bergy, front, table, fault):
    front.faults["UpdateTable"] = [SILENCES[fault]]
    bergy.refuses_sql(f"INSERT INTO {table} VALUES (2)", code=4)
    assert front.referee(front.calls("UpdateTable")[0]).status == 200
    assert ids(bergy, table) == [1, 2]


def test_wrong_credentials_and_a_closed_port(bergy, front):
    front.faults["GetDatabases"] = [refusal("InvalidSignatureException", message="token: never-shown")]
    message = bergy.but({"glue.session-token": "never-shown"}).refuses("ls")
    assert "glue.secret-access-key" in message and "never-shown" not in message
    assert "must be given together" in bergy.but({"glue.secret-access-key": None}).refuses("ls")
    with closed_port() as port:
        assert "glue.endpoint" in bergy.but({"glue.endpoint": f"http://127.0.0.1:{port}"}).refuses("ls")


def test_a_rename_that_fails_leaves_one_name_or_says_so(bergy, front, db, table):
    front.faults["DeleteTable"] = [refusal("AccessDeniedException")]
    bergy.refuses_sql(f"ALTER TABLE {table} RENAME TO {db}.u")
    assert len(bergy.sql(f"SHOW TABLES IN {db}")) == 1
    front.faults["DeleteTable"] = [refusal("AccessDeniedException")] * 2
    assert "without PURGE" in bergy.refuses_sql(f"ALTER TABLE {table} RENAME TO {db}.u", code=4)


def test_keys_that_differ_in_a_doubled_slash_are_two(moto, tmp_path):
    """MinIO refuses such keys, so moto plays S3."""
    s3 = boto3.Session("key", "secret", region_name="us-east-1").client("s3", endpoint_url=moto)
    s3.create_bucket(Bucket="slashes")
    for id, key in enumerate(["in//a.csv", "in/a.csv"]):
        s3.put_object(Bucket="slashes", Key=key, Body=f"id\n{id}\n")
    bergy = Remote(
        tmp_path, {"s3.endpoint": moto, "s3.access-key-id": "key", "s3.secret-access-key": "secret"}
    )
    bergy.run("load", "db.t", "s3://slashes/in/")
    assert ids(bergy, "db.t") == [0, 1]
