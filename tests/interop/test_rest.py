"""The REST client, against Apache's reference server. A proxy in front adds what that server lacks."""

import json
import re
import shutil
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, parse_qsl

import pyarrow as pa
import pytest
import requests
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from interop.engines import by_id, contents, from_arrow, ids
from interop.proxy import Proxy, Reply, Request, keep_silent, lose_reply, lose_request
from interop.rest_services import after, always, answer, edited, error
from interop.services import Remote, closed_port
from pyiceberg.catalog.rest import RestCatalog

pytest_plugins = ["interop.rest_services"]

SECRET = "never-shown-s3cr3t"
CREATE = "CREATE TABLE db.t AS SELECT 1::BIGINT AS id"
INSERT = "INSERT INTO db.t VALUES (2)"
COMMIT = ("POST", "/tables/t$")


@pytest.fixture
def front(rest_url):
    with Proxy(rest_url) as proxy:
        yield proxy


@pytest.fixture
def bergy(front):
    return Remote(None, {}, front.url)


@pytest.fixture
def rival(rest_url):
    """Goes round the proxy. It has made db.t, with the id 1."""
    command = Remote(None, {}, rest_url)
    command.sql(CREATE)
    return command


@pytest.fixture
def pyiceberg(rest_url):
    return RestCatalog("rest", uri=rest_url)


def metadata(url, name="t"):
    return requests.get(f"{url}/v1/namespaces/db/tables/{name}").json()["metadata"]


def rows_in(catalog, name="db.t"):
    return by_id(from_arrow(catalog.load_table(name).scan().to_arrow()))


def files(folder):
    return {path for path in folder.rglob("*") if path.suffix in (".parquet", ".avro")}


# Configuration


def test_the_warehouse_is_passed_on_only_if_it_was_given(bergy, front):
    bergy.run("ls")
    Remote("my lake/a&b", {}, front.url).run("ls")
    assert [each.query for each in front.seen("GET", "/config")] == ["", "warehouse=my%20lake%2Fa%26b"]


@pytest.mark.parametrize("prefix", ["main", "ws/main%7Clake"])
def test_the_prefix_is_on_every_path(bergy, front, prefix):
    def strip(request):
        if not request.target.startswith(f"/v1/{prefix}/"):
            return error(400)(request)
        request.target = request.target.replace(f"/{prefix}", "", 1)
        return request.forward()

    always(front, edited(lambda _: {"overrides": {"prefix": prefix}}), part="/config")
    always(front, strip)
    bergy.sql(f"{CREATE}; {INSERT}; ALTER TABLE db.t RENAME TO db.u")
    assert ids(bergy, "db.u") == [1, 2]


def test_overrides_win_over_settings_and_those_over_defaults(bergy, front):
    config = {
        "defaults": {"header.A": "default", "header.B": "default"},
        "overrides": {"header.C": "override"},
    }
    always(front, edited(lambda _: config), part="/config")
    bergy.but({"header.B": "mine", "header.C": "mine"}).run("ls")
    assert [front.requests[-1].headers[name] for name in "abc"] == ["default", "mine", "override"]


def test_a_named_catalog_has_pyicebergs_settings(front, rival, tmp_path):
    (tmp_path / ".pyiceberg.yaml").write_text(f"catalog:\n  prod:\n    uri: {front.url}/\n    token: abc\n")
    assert Remote(None, {}, "prod").column("SELECT id FROM db.t", cwd=tmp_path) == [1]
    assert {each.headers["authorization"] for each in front.requests} == {"Bearer abc"}


def test_a_query_takes_two_requests(bergy, front, rival):
    assert ids(bergy, "db.t") == [1]
    assert [each.path for each in front.requests] == ["/v1/config", "/v1/namespaces/db/tables/t"]


def test_routes_that_are_not_offered_are_not_called(bergy, front, rival):
    def fewer(config):
        return {
            "endpoints": [each for each in config["endpoints"] if not re.search("view|transactions", each)]
        }

    always(front, edited(fewer), part="/config")
    bergy.sql("CREATE TABLE db.u (id BIGINT)")
    bergy.run("ls")
    assert "has no views" in bergy.refuses_sql("CREATE VIEW db.v AS SELECT 1 AS id")
    assert "several tables" in bergy.refuses_sql(f"BEGIN; {INSERT}; INSERT INTO db.u VALUES (2); COMMIT")
    assert front.seen(part="view") + front.seen(part="transactions") == []


def test_a_change_that_is_not_offered_is_refused_by_name(bergy, front, rival):
    def but_renaming(config):
        return {"endpoints": [each for each in config["endpoints"] if "rename" not in each]}

    always(front, edited(but_renaming), part="/config")
    always(front, error(404), part="/rename")
    assert "does not offer POST tables/rename" in bergy.refuses_sql("ALTER TABLE db.t RENAME TO db.u")


def test_a_url_that_is_no_catalog(bergy, front):
    front.on("GET", "/config", lambda _: Reply(200, b"<html>"))
    assert "is no REST catalog" in bergy.refuses("ls")
    front.on("GET", "/config", lambda _: Reply(404, b"<html>"))
    assert "check the catalog's URI" in bergy.refuses("scan", "db.t")
    with closed_port() as port:
        message = Remote(None, {}, f"http://me:{SECRET}@127.0.0.1:{port}").refuses("ls")
    assert "check the catalog's URI" in message and SECRET not in message


def test_a_busy_server_is_asked_again(bergy, front, rival):
    front.on("GET", "/tables/t", error(503), times=2)
    front.on(*COMMIT, error(429), times=2)
    bergy.sql(INSERT)
    assert [each.status for each in front.seen(*COMMIT)] == [429, 429, 200]
    assert ids(rival, "db.t") == [1, 2]


def busy_for(seconds, status):
    return lambda _: Reply(status, b"{}", [("retry-after", seconds)])


@pytest.mark.parametrize(("call", "status"), [(("GET", "/tables/t"), 503), (COMMIT, 429)])
def test_a_server_is_left_alone_for_as_long_as_it_asks(bergy, front, rival, call, status):
    times = []
    front.on(*call, after(lambda _: times.append(time.monotonic()), busy_for(1, status)))
    front.on(*call, after(lambda _: times.append(time.monotonic())))
    bergy.sql(INSERT)
    assert times[1] - times[0] >= 1
    front.reset()
    front.on(*call, busy_for(3600, status))
    assert "3600 s" in bergy.refuses_sql(INSERT)
    assert len(front.seen(*call)) == 1


# Who is calling


def test_a_token_is_sent_and_never_shown(bergy, front):
    front.on("GET", "", error(401, f"bad token {SECRET}"))
    front.on("GET", "", error(403, f"Bearer {SECRET} may not"))
    for status in ("401", "403"):
        message = bergy.but({"token": SECRET}).refuses("ls")
        assert status in message and "check token" in message and SECRET not in message
    assert [each.headers["authorization"] for each in front.requests] == [f"Bearer {SECRET}"] * 2


def test_pyicebergs_ways_to_log_in(bergy, front):
    bergy.but({"auth.type": "basic", "auth.basic.username": "me", "auth.basic.password": "a:b"}).run("ls")
    assert front.requests[-1].headers["authorization"] == "Basic bWU6YTpi"
    front.on("POST", "/login", lambda _: answer({"access_token": "granted"}))
    login = {"client_id": "me", "client_secret": SECRET, "token_url": f"{front.url}/login", "scope": "all"}
    bergy.but({"auth.type": "oauth2"} | {f"auth.oauth2.{key}": value for key, value in login.items()}).run(
        "ls"
    )
    form = dict(parse_qsl(front.seen("POST", "/login")[0].body.decode()))
    assert (form["client_id"], form["client_secret"], form["scope"]) == ("me", SECRET, "all")
    assert front.requests[-1].headers["authorization"] == "Bearer granted"
    assert "type google is not supported" in bergy.but({"auth.type": "google"}).refuses("ls")


def test_a_secret_in_a_header_is_never_shown(bergy, front):
    front.on("GET", "", error(403, f"Bearer {SECRET} may not"))
    assert SECRET not in bergy.but({"header.Authorization": f"Bearer {SECRET}"}).refuses("ls")


class OAuth:
    """Only its newest token is good."""

    def __init__(self, issuer, front, seconds=3600):
        self.forms, self.good, self.seconds = [], None, seconds
        always(issuer, self.issue, "POST", "/oauth/tokens")
        always(front, self.guard)

    def issue(self, request):
        self.forms.append({key: value for key, (value,) in parse_qs(request.body.decode()).items()})
        if self.forms[-1]["client_secret"] != f"{SECRET}:&+":
            return answer({"error": "invalid_client", "error_description": request.body.decode()}, 401)
        self.good = f"token-{len(self.forms)}"
        return answer({"access_token": self.good, "token_type": "bearer", "expires_in": self.seconds})

    def guard(self, request):
        is_known = request.headers.get("authorization") == f"Bearer {self.good}"
        return request.forward() if is_known else error(401)(request)


LOGIN = {"credential": f"me:{SECRET}:&+"}


def test_one_oauth_token_serves_a_run(bergy, front, rest_url):
    oauth = OAuth(front, front)
    bergy.but(LOGIN).sql(f"{CREATE}; {INSERT}")
    form = {"grant_type": "client_credentials", "client_id": "me", "client_secret": f"{SECRET}:&+"}
    assert oauth.forms == [form | {"scope": "catalog"}]
    assert SECRET not in json.dumps(metadata(rest_url))


def test_the_secret_goes_only_to_the_token_server(bergy, front, rest_url):
    asked = {"scope": "PRINCIPAL_ROLE:ALL x", "audience": "lake", "resource": "urn:lake"}
    with Proxy(rest_url) as issuer:
        oauth = OAuth(issuer, front)
        bergy.but(LOGIN | asked | {"oauth2-server-uri": f"{issuer.url}/oauth/tokens"}).run("ls")
    assert [{key: form[key] for key in asked} for form in oauth.forms] == [asked]
    assert SECRET not in repr(front.requests)


def test_a_token_is_renewed_before_it_expires(bergy, front, rival):
    front.on("GET", "/tables/t", after(lambda _: time.sleep(1)))
    oauth = OAuth(front, front, seconds=1)
    bergy.but(LOGIN).sql(INSERT)
    assert front.seen(*COMMIT)[0].headers["authorization"] != "Bearer token-1"
    assert len(oauth.forms) > 1 and {each.status for each in front.requests} == {200}


def test_a_tables_own_token_serves_its_commits_while_it_lasts(bergy, front, rival):
    always(front, edited(lambda _: {"config": {"token": SECRET}}), "GET", "/tables/t$")
    front.on(*COMMIT, error(403, f"{SECRET} may not"))
    assert SECRET not in bergy.but({"token": "mine"}).refuses_sql(INSERT)
    front.on(*COMMIT, error(401))
    bergy.but({"token": "mine"}).sql(INSERT)
    sent = [each.headers["authorization"].split()[1] for each in front.seen(*COMMIT)]
    assert sent == [SECRET, SECRET, "mine"]
    assert {each.headers["authorization"] for each in front.seen("GET")} == {"Bearer mine"}


@pytest.mark.parametrize("status", [401, 419])
def test_a_revoked_token_is_replaced_in_the_middle_of_a_commit(bergy, front, rival, status):
    front.on(*COMMIT, error(status))
    OAuth(front, front)
    bergy.but(LOGIN).sql(INSERT)
    assert [each.headers["authorization"] for each in front.seen(*COMMIT)] == [
        "Bearer token-1",
        "Bearer token-2",
    ]
    assert ids(rival, "db.t") == [1, 2]


def test_a_wrong_credential(bergy, front):
    oauth = OAuth(front, front)
    message = bergy.but({"credential": f"me:{SECRET}"}).refuses("ls")
    assert "invalid_client" in message and "check credential" in message and SECRET not in message
    assert len(oauth.forms) == 1


def signature_is_right(request):
    """As AWS's own library would have signed it."""
    form = r"AWS4-HMAC-SHA256 Credential=key/.*/glue/aws4_request, ?SignedHeaders=(.*), ?Signature=(.*)"
    names, given = re.fullmatch(form, request.headers["authorization"]).groups()
    headers = {name: request.headers[name] for name in names.split(";")}
    url, query = f"http://{headers['host']}{request.target}", parse_qsl(request.query, keep_blank_values=True)
    signed = AWSRequest(request.method, url, headers, request.body, params=dict(query))
    signed.context["timestamp"] = headers["x-amz-date"]
    signer = SigV4Auth(Credentials("key", SECRET), "glue", "eu-west-1")
    text = signer.string_to_sign(signed, signer.canonical_request(signed))
    return given == signer.signature(text, signed) and headers["x-amz-security-token"] == "session"


@pytest.mark.parametrize(
    "prefix", ["", "catalogs/123:s3tablescatalog", "arn%3Aaws%3As3tables%3Abucket%2Flake"]
)
def test_sigv4(front, prefix):
    def check(request):
        if not signature_is_right(request):
            return error(403, f"wrong signature of {request.target}")(request)
        request.target = request.target.replace(f"/v1/{prefix}/", "/v1/")
        is_config = request.path == "/v1/config"
        configure = edited(lambda config: {"defaults": {"prefix": prefix}})
        return configure(request) if is_config else request.forward()

    always(front, check)
    settings = {"rest.sigv4-enabled": "true", "rest.signing-region": "eu-west-1", "rest.signing-name": "glue"}
    keys = {
        "client.access-key-id": "key",
        "client.secret-access-key": SECRET,
        "client.session-token": "session",
    }
    bergy = Remote("arn:aws:s3tables:bucket/lake", settings | keys, front.url)
    bergy.sql(f"{CREATE}; CREATE TABLE db.inner.t (id INT); DROP TABLE db.inner.t")
    bergy.run("ls")
    assert ids(bergy, "db.t") == [1]


def test_tls_is_verified_both_ways(rest_url, rival, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -nodes -newkey ed25519 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    tls.load_verify_locations(certificate)
    with Proxy(rest_url, tls) as front:
        bergy = Remote(None, {"token": SECRET}, front.url)
        trusting = bergy.but({"ssl.cabundle": certificate})
        assert "ssl.cabundle" in bergy.refuses("ls")
        misnamed = Remote(None, trusting.settings, front.url.replace("127.0.0.1", "localhost"))
        assert "certificate" in misnamed.refuses("ls")
        assert front.requests == []
        assert ids(trusting, "db.t") == [1]
        tls.verify_mode = ssl.CERT_REQUIRED
        trusting.refuses("ls")
        assert ids(trusting.but({"ssl.client.cert": certificate, "ssl.client.key": key}), "db.t") == [1]


# Names


def test_listings_are_paged(bergy, front):
    bergy.sql("; ".join(f"CREATE TABLE db.t{n} (id INT); CREATE NAMESPACE n{n}" for n in range(3)))
    front.reset()
    paged = bergy.but({"rest-page-size": 2})
    assert paged.column("SHOW NAMESPACES") == ["db", "n0", "n1", "n2"]
    assert [row["tableName"] for row in paged.sql("SHOW TABLES IN db")] == ["t0", "t1", "t2"]
    pages = [each.query for each in front.seen("GET", "/db/tables?")]
    assert pages == ["pageToken=&pageSize=2", "pageToken=2&pageSize=2"]


def test_a_listing_that_never_ends(bergy, front):
    always(front, lambda _: answer({"namespaces": [], "next-page-token": "a+b="}), part="/namespaces")
    assert "same page" in bergy.refuses("ls")
    assert front.requests[-1].query == "pageToken=a%2Bb%3D"


def test_nested_namespaces(bergy, pyiceberg):
    bergy.sql("CREATE NAMESPACE a.b.c WITH PROPERTIES ('k' = 'v'); CREATE TABLE a.b.c.t AS SELECT 1 AS id")
    assert pyiceberg.load_namespace_properties("a.b.c")["k"] == "v"
    assert rows_in(pyiceberg, "a.b.c.t") == [{"id": 1}]
    assert "a.b.c" in bergy.run("ls").stdout
    assert "not empty" in bergy.refuses_sql("DROP NAMESPACE a.b.c")
    bergy.sql("DROP NAMESPACE a.b.c CASCADE")
    assert not pyiceberg.namespace_exists("a.b.c")


def test_levels_are_joined_by_the_unit_separator_by_default(bergy, front):
    always(front, lambda _: answer({"defaults": {}, "overrides": {}}), part="/config")
    always(front, error(404))
    assert "no table" in bergy.refuses("scan", "a.b.t")
    assert front.requests[1].target == "/v1/namespaces/a%1Fb/tables/t"


def test_a_level_with_the_separator_in_it_is_not_taken_for_two(bergy, front):
    bergy.sql("CREATE TABLE a.b.t AS SELECT 1 AS id")
    always(front, edited(lambda _: {"overrides": {"namespace-separator": "%2E"}}), part="/config")
    assert "separates levels" in bergy.refuses_sql("DROP TABLE `a.b`.t")
    assert ids(bergy, "a.b.t") == [1]


@pytest.mark.parametrize("name", ["two words", "größe", "a+b?c#d"])
def test_odd_names(bergy, pyiceberg, name):
    bergy.sql(f"CREATE TABLE `{name}`.`{name}` (id INT); INSERT INTO `{name}`.`{name}` VALUES (1)")
    assert ids(bergy, f"`{name}`.`{name}`") == [1]
    assert pyiceberg.list_tables((name,)) == [(name, name)]


def test_rename_drop_register_and_purge(rival, pyiceberg, tmp_path):
    rival.sql("CREATE TABLE db.taken (id INT); ALTER TABLE db.t RENAME TO db.u")
    assert "already exists" in rival.refuses_sql("ALTER TABLE db.u RENAME TO db.taken")
    location = pyiceberg.load_table("db.u").metadata_location
    rival.sql(f"DROP TABLE db.u; CALL system.register_table('other.v', '{location}')")
    assert rows_in(pyiceberg, "other.v") == [{"id": 1}]
    rival.sql("DROP TABLE other.v PURGE")
    assert files(tmp_path) == set()


def test_a_registered_copy_never_touches_its_original(rival, pyiceberg, tmp_path):
    table = pyiceberg.load_table("db.t")
    shutil.copytree(table.location(), tmp_path / "copy")
    rival.sql(f"CALL system.register_table('db.copy', '{tmp_path}/copy')")
    assert "is a copy" in rival.refuses_sql("INSERT INTO db.copy VALUES (2)")
    rival.sql("DROP TABLE db.copy PURGE")
    assert (ids(rival, "db.t"), files(tmp_path / "copy")) == ([1], set())


def test_a_silent_server_is_asked_once(bergy, front):
    always(front, keep_silent)
    assert "http.timeout" in bergy.but({"http.timeout": 2}).refuses("ls")
    assert len(front.requests) == 1


def test_views(rival, pyiceberg):
    rival.sql("CREATE VIEW db.v AS SELECT id + 1 AS id FROM db.t")
    assert ids(rival, "db.v") == [2]
    rival.sql("CREATE OR REPLACE VIEW db.v AS SELECT id + 2 AS id, 'x' AS s FROM db.t")
    rival.sql("ALTER VIEW db.v SET TBLPROPERTIES ('a' = '1', 'b' = '2')")
    rival.sql("ALTER VIEW db.v UNSET TBLPROPERTIES ('a'); ALTER VIEW db.v RENAME TO db.w")
    assert contents(rival, "db.w") == [{"id": 3, "s": "x"}]
    view = pyiceberg.load_view("db.w").metadata
    assert (view.current_version_id, view.properties.get("a"), view.properties["b"]) == (2, None, "2")
    assert "already exists" in rival.refuses_sql("CREATE VIEW db.t AS SELECT 1 AS id")
    assert "already exists" in rival.refuses_sql("CREATE TABLE db.w (id INT)")
    rival.sql("DROP VIEW db.w")
    assert pyiceberg.list_views("db") == []


# Creating


def test_a_table_appears_with_its_rows_or_not_at_all(bergy, front, pyiceberg, tmp_path):
    bergy.sql("CREATE NAMESPACE db")
    bergy.refuses_sql("CREATE TABLE db.t AS SELECT if(id = 5000, error('no'), id) AS id FROM range(5001)")
    assert (pyiceberg.list_tables("db"), files(tmp_path)) == ([], set())
    bergy.sql(CREATE)
    (commit,) = front.seen(*COMMIT)
    assert json.loads(commit.body)["requirements"] == [{"type": "assert-create"}]
    assert rows_in(pyiceberg) == [{"id": 1}]


def test_a_staged_table_keeps_what_the_server_gave_it(bergy, front, rest_url):
    staged = {}

    def with_default(content):
        staged.update(content["metadata"], properties={"team": "lake"})
        return {"metadata": staged}

    front.on("POST", "/tables$", edited(with_default))
    bergy.sql(CREATE)
    made = metadata(rest_url)
    assert (made["table-uuid"], made["properties"].get("team")) == (staged["table-uuid"], "lake")


def test_of_two_creators_one_wins(bergy, front, rest_url):
    front.on(*COMMIT, after(lambda _: Remote(None, {}, rest_url).sql(CREATE)))
    assert "already exists" in bergy.refuses_sql("CREATE TABLE db.t AS SELECT 2 AS id")
    assert ids(bergy, "db.t") == [1]


# Updates


@pytest.mark.parametrize("version", [1, 2, 3])
def test_every_kind_of_update(bergy, rest_url, pyiceberg, version):
    bergy.sql(f"""
        CREATE TABLE db.t (id INT NOT NULL, p STRUCT<x: INT>, gone STRING) PARTITIONED BY (bucket(2, id))
          WRITE ORDERED BY (id) TBLPROPERTIES ('format-version' = '{version}', 'a' = '1');
        INSERT INTO db.t (id) VALUES (1), (2);
        ALTER TABLE db.t ADD COLUMN s STRING; ALTER TABLE db.t DROP COLUMN gone;
        ALTER TABLE db.t ALTER COLUMN id TYPE BIGINT; ALTER TABLE db.t SET IDENTIFIER FIELDS id;
        ALTER TABLE db.t ADD PARTITION FIELD s; ALTER TABLE db.t WRITE UNORDERED;
        ALTER TABLE db.t WRITE ORDERED BY s DESC;
        ALTER TABLE db.t SET TBLPROPERTIES ('b' = '2'); ALTER TABLE db.t UNSET TBLPROPERTIES ('a');
        ALTER TABLE db.t CREATE TAG old; ALTER TABLE db.t CREATE BRANCH b RETAIN 7 DAYS;
        INSERT INTO db.t.branch_b (id, s) VALUES (3, 'x'); CALL system.fast_forward('db.t', 'main', 'b');
        ALTER TABLE db.t DROP TAG old; DELETE FROM db.t WHERE id = 1;
        CALL system.rewrite_data_files('db.t', options => map('rewrite-all', 'true'));
        CALL system.compute_table_stats('db.t'); CALL system.compute_partition_stats('db.t')""")
    made = metadata(rest_url)
    assert (made["format-version"], made["properties"].get("a"), made["properties"]["b"]) == (
        version,
        None,
        "2",
    )
    assert (made["refs"].keys(), made["refs"]["b"]["max-ref-age-ms"]) == ({"main", "b"}, 7 * 86_400_000)
    for kind in ("statistics", "partition-statistics"):
        assert [each["snapshot-id"] for each in made[kind]] == [made["current-snapshot-id"]]
    table = pyiceberg.load_table("db.t")
    assert [field.name for field in table.spec().fields] == ["id_bucket", "s"]
    assert [field.source_id for field in table.sort_order().fields] == [
        table.schema().find_field("s").field_id
    ]
    bergy.sql("""
        ALTER TABLE db.t DROP BRANCH b; INSERT INTO db.t (id) VALUES (4);
        CALL system.expire_snapshots('db.t', older_than => now(), clean_expired_metadata => true)""")
    left = metadata(rest_url)
    # The last schema to know the dropped column stays.
    assert [len(left[kind]) for kind in ("snapshots", "schemas", "statistics")] == [1, 2, 0]
    expected = [{"id": id, "p": None, "s": s} for id, s in [(2, None), (3, "x"), (4, None)]]
    assert contents(bergy, "db.t") == rows_in(pyiceberg) == expected
    bergy.run("verify", "db.t")


def test_a_table_and_a_view_go_back_to_what_they_were(rival, rest_url):
    rival.sql("""
        ALTER TABLE db.t ADD COLUMN n INT; ALTER TABLE db.t DROP COLUMN n;
        ALTER TABLE db.t ADD PARTITION FIELD id; ALTER TABLE db.t DROP PARTITION FIELD id;
        ALTER TABLE db.t WRITE ORDERED BY id; ALTER TABLE db.t WRITE UNORDERED""")
    now = metadata(rest_url)
    assert [now[key] for key in ("current-schema-id", "default-spec-id", "default-sort-order-id")] == [
        0,
        0,
        0,
    ]
    for query, expected in [("1 AS a", 1), ("1 AS a", 1), ("2 AS a", 2), ("3 AS b", 3), ("1 AS a", 1)]:
        assert rival.value(f"CREATE OR REPLACE VIEW db.v AS SELECT {query}; SELECT * FROM db.v") == expected


def test_format_3(rival, rest_url):
    rival.sql("""
        ALTER TABLE db.t SET TBLPROPERTIES ('format-version' = '3', 'write.delete.mode' = 'merge-on-read');
        ALTER TABLE db.t ADD COLUMN n INT DEFAULT 7; INSERT INTO db.t (id) VALUES (2), (3);
        DELETE FROM db.t WHERE id = 2;
        CREATE TABLE db.u (v VARIANT, t TIMESTAMP_NS, n INT DEFAULT 1) TBLPROPERTIES ('format-version' = '3');
        INSERT INTO db.u (v) VALUES ('{"a": 5}')""")
    assert contents(rival, "db.t") == [{"id": 1, "n": 7}, {"id": 3, "n": 7}]
    assert rival.sql("SELECT v->>'$.a' AS a, n, _row_id FROM db.u") == [{"a": "5", "n": 1, "_row_id": 0}]
    assert metadata(rest_url)["next-row-id"] == 3
    rival.run("verify", "db.t")


def test_replace_rollback_and_copy(rival, pyiceberg, tmp_path):
    first = pyiceberg.load_table("db.t").current_snapshot().snapshot_id
    rival.sql(INSERT)
    rival.run("rollback", "db.t", "--to", first)
    rival.run("copy", "db.t", tmp_path / "backup")
    rival.sql("REPLACE TABLE db.t PARTITIONED BY (s) AS SELECT 5 AS id, 'x' AS s")
    assert rows_in(pyiceberg) == [{"id": 5, "s": "x"}]
    rival.run("copy", tmp_path / "backup", "db.restored")
    assert rows_in(pyiceberg, "db.restored") == [{"id": 1}]


def test_pyiceberg_and_bergy_write_in_turn(bergy, pyiceberg):
    pyiceberg.create_namespace("db")
    table = pyiceberg.create_table("db.t", pa.schema({"id": pa.int64()}))
    table.append(pa.table({"id": [1, 3]}))
    bergy.sql(INSERT)
    table.refresh().delete("id = 3")
    bergy.run("maintain", "db")
    assert contents(bergy, "db.t") == rows_in(pyiceberg) == [{"id": 1}, {"id": 2}]


# Commits


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(("target", "expected"), [("db.t", [1, 2, 3]), ("db.t.branch_b", [1, 2])])
def test_an_append_that_is_overtaken_is_tried_again(bergy, front, rival, version, target, expected):
    rival.sql(f"ALTER TABLE db.t SET TBLPROPERTIES ('format-version' = '{version}')")
    rival.sql("ALTER TABLE db.t CREATE BRANCH b")
    front.on(*COMMIT, after(lambda _: rival.sql(f"INSERT INTO {target} VALUES (3)")))
    bergy.sql(INSERT)
    assert ids(rival, "db.t") == expected
    rival.run("verify", "db.t")


def test_a_null_does_not_slip_past_a_new_constraint(bergy, front, rival):
    front.on(*COMMIT, after(lambda _: rival.sql("ALTER TABLE db.t ALTER COLUMN id SET NOT NULL")))
    assert "NOT NULL" in bergy.refuses_sql("INSERT INTO db.t VALUES (NULL)")
    assert ids(rival, "db.t") == [1]


def test_a_constraint_does_not_slip_past_a_new_null(bergy, front, rival):
    front.on(*COMMIT, after(lambda _: rival.sql("INSERT INTO db.t VALUES (NULL)")))
    assert "holds nulls" in bergy.refuses_sql("ALTER TABLE db.t ALTER COLUMN id SET NOT NULL")


def test_an_append_does_not_land_in_a_namesake(bergy, front, rival):
    front.on(*COMMIT, after(lambda _: rival.sql(f"DROP TABLE db.t; {CREATE}")))
    bergy.refuses_sql(INSERT, code=3)
    assert ids(rival, "db.t") == [1]


def test_expiry_spares_a_snapshot_that_was_made_current_meanwhile(bergy, front, rival, rest_url):
    first = metadata(rest_url)["current-snapshot-id"]
    rival.sql("INSERT OVERWRITE db.t VALUES (2)")
    front.on(*COMMIT, after(lambda _: rival.run("rollback", "db.t", "--to", first)))
    bergy.sql("CALL system.expire_snapshots('db.t', older_than => now())")
    assert ids(rival, "db.t") == [1]


def test_expiry_spares_the_files_of_a_branch_that_was_made_meanwhile(bergy, front, rival, rest_url):
    first = metadata(rest_url)["current-snapshot-id"]
    rival.sql("INSERT OVERWRITE db.t VALUES (2)")
    branch = f"ALTER TABLE db.t CREATE BRANCH b AS OF VERSION {first}; INSERT INTO db.t.branch_b VALUES (3)"
    front.on(*COMMIT, after(lambda _: rival.sql(branch)))
    bergy.sql("CALL system.expire_snapshots('db.t', older_than => now())")
    assert ids(rival, "db.t.branch_b") == [1, 3]


LANDED = {
    "500": after(Request.forward, error(500)),
    "504": after(Request.forward, lambda _: Reply(504, b"<html>")),
    "garbled": after(Request.forward, lambda _: Reply(200, b"<html>")),
    "dropped": lose_reply,
    "timeout": after(Request.forward, keep_silent),
}
NOT_LANDED = {
    "500": error(500),
    "503": error(503),
    "dropped": lose_request,
    "timeout": keep_silent,
}


def impatient(bergy, fault):
    return bergy.but({"http.timeout": 2 if fault == "timeout" else None})


@pytest.mark.parametrize("fault", LANDED)
def test_a_commit_without_an_answer_is_found(bergy, front, rival, fault):
    front.on(*COMMIT, LANDED[fault])
    impatient(bergy, fault).sql(INSERT)
    assert (ids(rival, "db.t"), len(front.seen(*COMMIT))) == ([1, 2], 1)


@pytest.mark.parametrize("fault", NOT_LANDED)
def test_a_commit_that_is_not_found_may_still_land(bergy, front, rival, fault):
    front.on(*COMMIT, NOT_LANDED[fault])
    impatient(bergy, fault).refuses_sql(INSERT, code=4)
    (commit,) = front.seen(*COMMIT)
    assert ids(rival, "db.t") == [1]
    assert commit.forward().status == 200
    assert ids(rival, "db.t") == [1, 2]


def test_a_commit_that_a_gateway_sends_twice_counts_once(bergy, front, rival):
    front.on(*COMMIT, after(Request.forward))
    bergy.sql(INSERT)
    assert ids(rival, "db.t") == [1, 2]


@pytest.mark.parametrize("fault", [LANDED["500"], after(Request.forward)], ids=["500", "twice"])
def test_a_creation_without_its_answer_is_found(bergy, front, fault):
    front.on(*COMMIT, fault)
    bergy.sql(CREATE)
    assert ids(bergy, "db.t") == [1]


def test_a_change_of_schema_without_an_answer_is_unknown(bergy, front, rival):
    front.on(*COMMIT, LANDED["500"])
    bergy.refuses_sql("ALTER TABLE db.t ADD COLUMN n INT", code=4)
    assert contents(rival, "db.t") == [{"id": 1, "n": None}]


@pytest.mark.parametrize("status", [400, 403])
def test_a_refused_commit_leaves_no_file(bergy, front, rival, tmp_path, status):
    before = files(tmp_path)
    front.on(*COMMIT, error(status, "the table is frozen"))
    assert "the table is frozen" in bergy.refuses_sql(INSERT)
    assert files(tmp_path) == before


MOVE = "BEGIN; INSERT INTO db.u SELECT * FROM db.t; DELETE FROM db.t; COMMIT"


@pytest.mark.parametrize("action", [Request.forward, LANDED["500"]], ids=["answered", "500"])
def test_a_transaction_is_one_request(bergy, front, rival, action):
    rival.sql("CREATE TABLE db.u (id BIGINT)")
    front.on("POST", "/transactions/commit", action)
    bergy.sql(MOVE)
    assert [each.path for each in front.seen("POST")] == ["/v1/transactions/commit"]
    assert (ids(rival, "db.t"), ids(rival, "db.u")) == ([], [1])


def test_a_transaction_that_conflicts_changes_no_table(bergy, front, rival):
    rival.sql("CREATE TABLE db.u (id BIGINT)")
    front.on("POST", "/transactions/commit", after(lambda _: rival.sql(INSERT)))
    bergy.refuses_sql(MOVE, code=3)
    assert (ids(rival, "db.t"), ids(rival, "db.u")) == ([1, 2], [])


# Streams


def lines(*numbers):
    return "".join(f'{{"id": {n}}}\n' for n in numbers)


INGEST = ("ingest", "db.t", "--id", "s", "--batch-rows", 1)


def test_a_stream_resumes_after_an_unknown_outcome(bergy, front, rival):
    bergy.run(*INGEST, input=lines(2))
    front.on(*COMMIT, Request.forward)  # The new epoch.
    front.on(*COMMIT, error(500))
    bergy.refuses(*INGEST, input=lines(2, 3, 4), code=4)
    assert front.seen(*COMMIT)[-1].forward().status == 200
    bergy.run(*INGEST, input=lines(2, 3, 4))
    assert ids(rival, "db.t") == [1, 2, 3, 4]


def test_a_stalled_stream_is_fenced_by_a_successor_that_has_no_rows_yet(bergy, front, rival):
    front.on(*COMMIT, Request.forward)
    front.on(*COMMIT, after(lambda _: rival.run(*INGEST, input="")))
    bergy.refuses(*INGEST, input=lines(2, 3))
    rival.run(*INGEST, input=lines(2, 3))
    assert ids(rival, "db.t") == [1, 2, 3]


def test_two_runs_of_one_stream_repeat_no_record(rival):
    def run(_):
        given = lines(*range(2, 8))
        return subprocess.run(
            rival.command(*INGEST), input=given, text=True, capture_output=True, check=False
        )

    with ThreadPoolExecutor() as pool:
        assert {done.returncode for done in pool.map(run, range(2))} <= {0, 1, 3}
    assert run(None).returncode == 0
    assert ids(rival, "db.t") == list(range(1, 8))


# Vended credentials


@pytest.fixture
def on_minio(start_rest, minio):
    """A proxy before a catalog whose tables are on MinIO."""
    with Proxy(start_rest(minio.bucket(), minio.java_settings)) as front:
        yield front


WRONG_KEYS = {"s3.access-key-id": "nobody", "s3.secret-access-key": SECRET, "s3.region": "us-east-1"}


def vending(settings):
    def credentials(content):
        fitting = [("s3://", WRONG_KEYS), (content["metadata"]["location"], settings())]
        return {"storage-credentials": [{"prefix": prefix, "config": keys} for prefix, keys in fitting]}

    return edited(credentials)


@pytest.mark.parametrize("place", ["config", "storage-credentials"])
def test_vended_credentials_win_over_ones_own(on_minio, minio, place):
    vend = (
        edited(lambda _: {"config": minio.settings}) if place == "config" else vending(lambda: minio.settings)
    )
    always(on_minio, vend, "POST", "/tables$")
    always(on_minio, vend, "GET", "/tables/t")
    bergy = Remote(None, WRONG_KEYS | {"s3.endpoint": minio.url, "s3.session-token": "mine"}, on_minio.url)
    bergy.sql(
        f"{CREATE}; {INSERT}; CALL system.rewrite_data_files('db.t', options => map('rewrite-all', 'true'))"
    )
    assert ids(bergy, "db.t") == [1, 2]
    assert (
        on_minio.seen("GET", "/tables/t")[-1].headers["x-iceberg-access-delegation"] == "vended-credentials"
    )
    bergy.run("verify", "db.t")
    bergy.run("maintain", "db.t")
    assert minio.settings["s3.secret-access-key"] not in bergy.run("describe", "db.t").stdout
    location = metadata(on_minio.url)["location"]
    bergy.sql("DROP TABLE db.t PURGE")
    assert minio.list(location) == {}


@pytest.mark.parametrize("has_route", [False, True])
def test_vended_credentials_are_renewed(on_minio, minio, has_route):
    def expired():
        return WRONG_KEYS | {"s3.session-token-expires-at-ms": str(int(time.time() * 1000))}

    def late(request):
        reply = request.forward()
        time.sleep(0.2)
        return reply

    route = "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}/credentials"
    Remote(None, minio.settings, on_minio.url).sql(f"{CREATE}; CREATE TABLE db.u (id INT)")
    always(
        on_minio,
        edited(lambda config: {"endpoints": config["endpoints"] + [route] * has_route}),
        part="/config",
    )
    renewed = answer({"storage-credentials": [{"prefix": "s3://", "config": minio.settings}]})
    always(on_minio, lambda _: renewed, "GET", "/t/credentials" if has_route else "/t?snapshots=refs")
    always(on_minio, vending(expired), "GET", "/tables/t")
    always(on_minio, late, "GET", "/tables/u")
    bergy = Remote(None, WRONG_KEYS | {"s3.endpoint": minio.url}, on_minio.url)
    assert bergy.column("SELECT id FROM db.t UNION ALL SELECT id FROM db.u") == [1]
