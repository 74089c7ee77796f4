"""What every catalog must do, and what is particular to PostgreSQL."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
import requests
from harness import Bergy, environment
from interop.engines import ids
from interop.glue_services import GlueFront, glue_settings
from interop.proxy import Proxy, Relay, lose_reply, lose_request
from interop.services import PASSWORD, Remote, closed_port
from pyiceberg.catalog.sql import SqlCatalog
from served import serving

pytest_plugins = ["interop.rest_services"]

KINDS = ["sqlite", "postgresql", "bucket", "rest", "glue", "served"]
TWO_TABLES = "CREATE TABLE db.a AS SELECT 1 AS id; CREATE TABLE db.b AS SELECT 2 AS id"
MOVE = "BEGIN; INSERT INTO db.b SELECT * FROM db.a; DELETE FROM db.a; COMMIT"


def all_but(*kinds):
    return pytest.mark.parametrize("bergy", [kind for kind in KINDS if kind not in kinds], indirect=True)


every_catalog = all_but()
# Glue has no views, transactions or nested namespaces.
not_glue = all_but("glue")
over_a_network = all_but("sqlite")


@pytest.fixture
def bergy(request):
    """An empty catalog. Its `lose` takes lose_reply or lose_request, for the next commit to a table."""
    return request.getfixturevalue(f"on_{request.param}")


@pytest.fixture
def on_sqlite(tmp_path):
    return Remote(tmp_path / "warehouse", {"fsync": "false"})


@pytest.fixture
def on_postgresql(postgres, minio):
    with Relay(postgres.port) as relay:

        def lose(how):
            relay.cut, relay.delivers = [b"UPDATE iceberg_tables", b"COMMIT\0"], how is lose_reply

        bergy = Remote(minio.bucket(), minio.settings, postgres.url(postgres.database(), relay.port))
        bergy.lose = lose
        yield bergy
        assert relay.cut == []


def losing(bergy, proxy, method, is_commit):
    """A request that is lost is lost again when it is repeated."""

    def lose(how):
        proxy.on(method, is_commit, how, times=1 if how is lose_reply else 100)

    bergy.lose = lose
    yield bergy
    assert not proxy.rules or any(request.status is None for request in proxy.requests)


@pytest.fixture
def on_bucket(minio):
    with Proxy(minio.url) as proxy:
        bergy = Remote(f"{minio.bucket()}/warehouse", minio.settings | {"s3.endpoint": proxy.url})
        yield from losing(bergy, proxy, "PUT", "/catalog.json$")


def before_rest(url):
    with Proxy(url) as proxy:
        bergy = Remote(None, {"fsync": "false"}, proxy.url)
        yield from losing(bergy, proxy, "POST", lambda request: b'"updates"' in request.body)


@pytest.fixture
def on_rest(rest_url):
    yield from before_rest(rest_url)


@pytest.fixture
def on_served(tmp_path):
    with serving(Bergy(tmp_path / "warehouse")) as server:
        yield from before_rest(server.url)


@pytest.fixture
def on_glue(moto, tmp_path):
    requests.post(f"{moto}/moto-api/reset").raise_for_status()
    with GlueFront(moto) as front:
        bergy = Remote(tmp_path / "warehouse", glue_settings(front.url) | {"fsync": "false"}, "glue:")
        bergy.lose = lambda how: front.faults.update(UpdateTable=[how])
        yield bergy
        assert not any(front.faults.values())


def error(bergy, statement):
    return bergy.refuses_sql(statement).splitlines()[0].removeprefix("error: ")


def names(bergy, query):
    return [row.get("tableName") or row["viewName"] for row in bergy.sql(query)]


def described(bergy, table):
    (description,) = bergy.rows("describe", table)
    return description


def race(bergy, scripts):
    """Runs them all at once. Gives each one's exit code and standard error."""

    def run(script):
        command = bergy.command("sql", "-c", script)
        done = subprocess.run(command, capture_output=True, text=True, env=environment(), check=False)
        return done.returncode, done.stderr

    with ThreadPoolExecutor(len(scripts)) as pool:
        return list(pool.map(run, scripts))


@every_catalog
def test_namespaces_and_their_properties(bergy):
    assert bergy.sql("SHOW NAMESPACES") == []
    rows = bergy.sql("""CREATE NAMESPACE db WITH PROPERTIES ('team' = 'ice', 'old' = '1', 'kept' = 'é''?1');
        ALTER NAMESPACE db SET PROPERTIES ('team' = 'fire'); ALTER NAMESPACE db UNSET PROPERTIES ('old');
        CREATE NAMESPACE IF NOT EXISTS db; CREATE NAMESPACE other; DESCRIBE NAMESPACE db""")
    found = {row["info_name"]: row["info_value"] for row in rows}
    assert [found.get(key) for key in ("team", "old", "kept")] == ["fire", None, "é'?1"]
    assert error(bergy, "CREATE NAMESPACE db") == "namespace db already exists"
    assert bergy.column("DROP NAMESPACE db; SHOW NAMESPACES") == ["other"]
    assert error(bergy, "DROP NAMESPACE db") == "no namespace db"


@not_glue
def test_nested_namespaces(bergy):
    bergy.sql("CREATE NAMESPACE db; CREATE NAMESPACE db2; CREATE TABLE db.sub.t AS SELECT 1 AS id")
    listed = [(row["namespace"], row["table"]) for row in bergy.rows("ls")]
    assert listed == [("db", None), ("db.sub", "db.sub.t"), ("db2", None)]
    assert error(bergy, "DROP NAMESPACE db") == "namespace db is not empty"
    assert bergy.column("DROP NAMESPACE db CASCADE; SHOW NAMESPACES") == ["db2"]


@every_catalog
def test_create_rename_drop_and_register(bergy):
    bergy.sql(f"{TWO_TABLES}; CREATE NAMESPACE other")
    assert error(bergy, "CREATE TABLE db.a (id INT)") == "table db.a already exists"
    assert error(bergy, "DROP NAMESPACE db") == "namespace db is not empty"
    assert error(bergy, "ALTER TABLE db.a RENAME TO db.b").endswith("db.b already exists")
    assert error(bergy, "ALTER TABLE db.a RENAME TO nowhere.a") == "no namespace nowhere"
    bergy.sql("ALTER TABLE db.a RENAME TO other.c; INSERT INTO other.c VALUES (3)")
    assert names(bergy, "SHOW TABLES IN db; SHOW TABLES IN other") == ["b", "c"]
    file = described(bergy, "other.c")["metadata_location"]
    assert error(bergy, "DROP TABLE other.c; DROP TABLE other.c") == "statement 2 (line 1): no table other.c"
    bergy.sql(f"CALL system.register_table('db.d', '{file}'); INSERT INTO db.d VALUES (4)")
    assert ids(bergy, "db.d") == [1, 3, 4]


@every_catalog
def test_a_table_changes_in_every_way(bergy):
    bergy.sql("""CREATE TABLE db.t AS SELECT id FROM range(4); ALTER TABLE db.t CREATE TAG first;
        ALTER TABLE db.t ADD COLUMN v STRING; ALTER TABLE db.t ADD PARTITION FIELD v;
        ALTER TABLE db.t SET TBLPROPERTIES ('format-version' = '3', 'write.delete.mode' = 'merge-on-read');
        DELETE FROM db.t WHERE id = 0; UPDATE db.t SET v = 'x' WHERE id = 1;
        CALL system.expire_snapshots('db.t', older_than => now(), retain_last => 1)""")
    assert bergy.column("SELECT concat(id, v) FROM db.t ORDER BY id") == ["1x", "2", "3"]
    assert ids(bergy, "db.t.tag_first") == [0, 1, 2, 3]
    (report,) = bergy.rows("verify", "db.t")
    assert (report["faults"], report["snapshots"]) == ([], 2)


@every_catalog
def test_a_create_that_fails_leaves_no_table(bergy):
    bergy.refuses_sql("CREATE NAMESPACE db; CREATE TABLE db.t AS SELECT error('no')::INT AS id FROM range(3)")
    assert bergy.sql("SHOW TABLES IN db") == []


@not_glue
def test_views(bergy):
    bergy.sql(f"{TWO_TABLES}; CREATE VIEW db.v AS SELECT id FROM db.a")
    assert names(bergy, "SHOW VIEWS IN db; SHOW TABLES IN db") == ["v", "a", "b"]
    assert error(bergy, "CREATE TABLE db.v (id INT)") == "view db.v already exists"
    assert error(bergy, "CREATE VIEW db.a AS SELECT 1 AS id") == "table db.a already exists"
    assert error(bergy, "DROP TABLE db.v") == "no table db.v"
    bergy.sql("CREATE OR REPLACE VIEW db.v AS SELECT id FROM db.b; ALTER VIEW db.v RENAME TO db.w")
    assert ids(bergy, "db.w") == [2]
    assert bergy.sql("DROP VIEW db.w; SHOW VIEWS IN db") == []


@not_glue
def test_a_transaction_of_two_tables(bergy):
    bergy.sql(f"{TWO_TABLES}; BEGIN; DELETE FROM db.a; DELETE FROM db.b; ROLLBACK; {MOVE}")
    assert (ids(bergy, "db.a"), ids(bergy, "db.b")) == ([], [1, 2])


@every_catalog
def test_racing_writers_lose_no_row(bergy):
    bergy.sql("CREATE TABLE db.t (id INT)")
    scripts = [";".join(f"INSERT INTO db.t VALUES ({4 * n + i})" for i in range(4)) for n in range(4)]
    assert [code for code, _ in race(bergy, scripts)] == [0] * 4
    assert ids(bergy, "db.t") == list(range(16))
    assert bergy.value("SELECT count(*) FROM db.t.snapshots") == 16


@not_glue
def test_racing_transactions_commit_both_tables_or_neither(bergy):
    bergy.sql(TWO_TABLES)
    transfer = "BEGIN; UPDATE db.{} SET id = id + 1; UPDATE db.{} SET id = id + 1; COMMIT"
    codes = [code for code, _ in race(bergy, [transfer.format(*order) for order in ["ab", "ba"] * 2])]
    won = codes.count(0)
    assert won >= 1 and codes.count(3) == 4 - won
    assert (ids(bergy, "db.a"), ids(bergy, "db.b")) == ([1 + won], [2 + won])


@every_catalog
def test_one_of_racing_creates_wins(bergy):
    outcomes = race(bergy, [f"CREATE TABLE db.t AS SELECT {n} AS id" for n in range(4)])
    assert ids(bergy, "db.t") == [n for n, (code, _) in enumerate(outcomes) if code == 0]
    losers = [(code, "table db.t already exists" in message) for code, message in outcomes if code]
    assert losers == [(1, True)] * 3, outcomes


@over_a_network
def test_a_commit_whose_reply_is_lost_is_found(bergy):
    bergy.sql("CREATE TABLE db.t AS SELECT 1 AS id")
    bergy.lose(lose_reply)
    bergy.sql("INSERT INTO db.t VALUES (2)")
    assert ids(bergy, "db.t") == [1, 2]


@all_but("sqlite", "glue")
def test_a_transaction_whose_reply_is_lost_is_found(bergy):
    bergy.sql(TWO_TABLES)
    bergy.lose(lose_reply)
    bergy.sql(MOVE)
    assert (ids(bergy, "db.a"), ids(bergy, "db.b")) == ([], [1, 2])


@over_a_network
def test_a_commit_that_never_arrives_is_unknown(bergy):
    bergy.sql("CREATE TABLE db.t TBLPROPERTIES ('commit.status-check.num-retries' = '1') AS SELECT 1 AS id")
    bergy.lose(lose_request)
    assert "no file was deleted" in bergy.refuses_sql("INSERT INTO db.t VALUES (2)", code=4)
    assert ids(bergy, "db.t") == [1]


@pytest.fixture
def database(postgres):
    return postgres.database()


def test_postgresql_is_shared_with_pyiceberg(postgres, database, minio):
    warehouse, uri = minio.bucket(), postgres.url(database).replace(":", "+psycopg2:", 1)
    bergy = Remote(warehouse, minio.settings | {"catalog-name": "shared"}, uri)
    bergy.sql("CREATE TABLE db.ours AS SELECT 1::BIGINT AS id; CREATE VIEW db.v AS SELECT 1 AS id")
    catalog = SqlCatalog("shared", uri=uri, warehouse=warehouse, **minio.settings)
    rows = pa.table({"id": [2]})
    catalog.load_table("db.ours").append(rows)
    catalog.create_table("db.theirs", rows.schema).append(rows)
    bergy.sql("INSERT INTO db.theirs SELECT id + 10 FROM db.ours")
    assert sorted(catalog.load_table("db.theirs").scan().to_arrow()["id"].to_pylist()) == [2, 11, 12]
    assert names(bergy, "SHOW TABLES IN db") == ["ours", "theirs"]
    assert bergy.but({"catalog-name": "another"}).rows("ls") == []
    catalog.close()


def test_the_spellings_of_postgresql(postgres, database, tmp_path):
    Remote(tmp_path, {}, postgres.url(database)).sql("CREATE NAMESPACE db")
    place = f"127.0.0.1:{postgres.port}/{database}"
    for uri, settings, variables in [
        (f"postgres://test:{PASSWORD.replace('-', '%2D')}@{place}", {}, {}),
        (f"jdbc:postgresql://{place}?user=test&password={PASSWORD}", {}, {}),
        (f"jdbc:postgresql://{place}", {"jdbc.user": "test", "jdbc.password": PASSWORD}, {}),
        (f"postgresql://{place}", {}, {"PGUSER": "test", "PGPASSWORD": PASSWORD}),
    ]:
        assert Remote(None, settings, uri).column("SHOW NAMESPACES", env=variables) == ["db"]


def at_commit(postgres, database, statement):
    """Has PostgreSQL run this when a change to a table's row is committed."""
    postgres.sql(
        database,
        f"""CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {statement}; END $$;
        CREATE CONSTRAINT TRIGGER f AFTER UPDATE ON iceberg_tables INITIALLY DEFERRED
          FOR EACH ROW EXECUTE FUNCTION f()""",
    )


@pytest.mark.parametrize(("state", "code"), [("23514", 1), ("40001", 3), ("40003", 4), ("08007", 4)])
def test_only_a_sure_rollback_in_postgresql_deletes_files(postgres, database, tmp_path, state, code):
    bergy = Remote(tmp_path, {}, postgres.url(database))
    bergy.sql("CREATE TABLE db.t (id INT) TBLPROPERTIES ('commit.retry.num-retries' = '1')")
    at_commit(postgres, database, f"RAISE SQLSTATE '{state}'")
    bergy.refuses_sql("INSERT INTO db.t VALUES (1)", code=code)
    assert len(list(tmp_path.rglob("*.parquet"))) == (code == 4)


@pytest.mark.parametrize(("options", "expected"), [("", "1min"), ("-c lock_timeout=7s", "7s")])
def test_postgresql_waits_for_a_lock_only_so_long(postgres, database, tmp_path, options, expected):
    bergy = Remote(tmp_path, {}, postgres.url(database))
    bergy.sql("CREATE TABLE db.t (id INT)")
    at_commit(postgres, database, "RAISE check_violation USING MESSAGE = current_setting('lock_timeout')")
    assert expected in bergy.refuses_sql("INSERT INTO db.t VALUES (1)", env={"PGOPTIONS": options})


def test_postgresql_is_sent_utf8_and_no_more_than_it_holds(postgres, database, tmp_path):
    bergy = Remote(tmp_path, {}, postgres.url(database) + "?client_encoding=LATIN1")
    bergy.sql("CREATE NAMESPACE `é`")
    assert postgres.sql(database, "SELECT length(namespace) FROM iceberg_namespace_properties") == ["1"]
    message = bergy.refuses_sql(f"CREATE NAMESPACE db WITH PROPERTIES ('k' = '{'v' * 1001}')")
    assert "a location or a property's value" in message
    assert len(bergy.sql("SHOW NAMESPACES")) == 1


def test_reading_postgresql_creates_nothing_and_a_table_needs_a_place(postgres, database, tmp_path):
    bergy = Remote(None, {}, postgres.url(database))
    assert bergy.rows("ls") == []
    assert postgres.sql(database, "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'") == ["0"]
    assert "give --warehouse" in bergy.refuses_sql("CREATE TABLE db.t (id INT)", cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []
    bergy.sql(f"CREATE NAMESPACE db LOCATION '{tmp_path}'; CREATE TABLE db.t (id INT)")
    assert described(bergy, "db.t")["location"] == f"{tmp_path}/t"


@pytest.mark.parametrize(
    "uri, expected",
    [
        ("test:{password}x@127.0.0.1:{port}/postgres", "password authentication failed"),
        ("test:{password}@127.0.0.1:{port}/nothing", 'database "nothing" does not exist'),
        ("test:{password}@127.0.0.1:{closed}/postgres", "Connection refused"),
        ("test:{password}@127.0.0.1:{port}/postgres?sslmode=require", "does not support SSL"),
        ("test:{password}%zz@127.0.0.1:{port}/postgres", "is not postgresql://USER:PASSWORD@"),
        # With a slash in the password, libpq takes the user for the host.
        ("127.0.0.1:{password}/x@127.0.0.1:{port}/postgres", "is not postgresql://USER:PASSWORD@"),
    ],
)
def test_postgresql_that_cannot_be_used_is_explained_without_the_password(postgres, uri, expected):
    with closed_port() as closed:
        uri = "postgresql://" + uri.format(password=PASSWORD, port=postgres.port, closed=closed)
        message = Remote(None, {}, uri).refuses("ls")
    assert expected in message and PASSWORD not in message
