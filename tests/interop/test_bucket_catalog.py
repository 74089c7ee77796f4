"""The catalog that is one object in a bucket."""

import json

import pytest
from interop.engines import ids
from interop.proxy import DROP, aged, lose_reply, round_trips, s3_error, throttle, without
from interop.services import SECRET, Remote
from pyiceberg.table import StaticTable

CATALOG = "/catalog.json$"
PRUNED = "'write.metadata.delete-after-commit.enabled' = 'true', 'write.metadata.previous-versions-max' = '1'"


@pytest.fixture
def direct(minio):
    """Goes around the proxy."""
    bergy = Remote(f"{minio.bucket()}/w", minio.settings)
    bergy.sql(f"CREATE TABLE db.t TBLPROPERTIES ({PRUNED}) AS SELECT 1 AS id")
    return bergy


@pytest.fixture
def bergy(direct, proxy):
    return direct.but({"s3.endpoint": proxy.url})


def metadata_file(bergy, table="db.t"):
    return bergy.rows("describe", table)[0]["metadata_location"]


def after(bergy, statements):
    """Holds a request back while another writer runs."""

    def forward(request):
        bergy.sql(statements)
        return request.forward()

    return forward


def test_the_object_is_as_documented(direct, minio):
    direct.sql("CREATE NAMESPACE db.sub WITH PROPERTIES ('a' = 'b'); CREATE VIEW db.sub.v AS SELECT 1 AS id")
    state = json.loads(minio.get(f"{direct.warehouse}/catalog.json"))
    (view,) = minio.list(f"{direct.warehouse}/db/sub/v/")
    assert len(set(state.pop("write-ids"))) == 3
    assert state == {
        "bergy-catalog-version": 1,
        "homes": [direct.warehouse],
        "namespaces": [
            {"name": "db", "properties": {}, "tables": {"t": metadata_file(direct)}, "views": {}},
            {"name": "db.sub", "properties": {"a": "b"}, "tables": {}, "views": {"v": view}},
        ],
    }
    assert list(minio.list(f"{direct.warehouse}/catalog")) == [f"{direct.warehouse}/catalog.json"]


def test_a_cold_point_query_takes_few_round_trips(direct, bergy, proxy):
    direct.sql("INSERT INTO db.t VALUES (2); INSERT INTO db.t VALUES (3)")
    assert ids(bergy, "db.t", "id = 2") == [2]
    assert {request.method for request in proxy.requests} == {"GET"}
    assert (len(proxy.seen(part=".avro")), len(proxy.seen(part=".parquet"))) == (4, 1)
    assert round_trips(proxy.requests) <= 8


def test_conditions_are_checked_once_a_process(bergy, proxy):
    bergy.sql("INSERT INTO db.t VALUES (2); INSERT INTO db.t VALUES (3)")
    assert [request.status for request in proxy.seen(part=".probe-")] == [200, 412, 412, 204]
    assert ["if-match" in request.headers for request in proxy.seen("PUT", CATALOG)] == [True, True]


@pytest.mark.parametrize(
    "store",
    [
        without("if-match"),
        without("if-none-match"),
        s3_error(501, "NotImplemented"),
    ],
)
def test_a_store_that_ignores_conditions_is_read_but_not_written(bergy, proxy, minio, store):
    before = minio.list(bergy.warehouse)
    proxy.on("PUT", "/catalog.json", store, times=100)
    assert "does not honour conditional writes" in bergy.refuses_sql("INSERT INTO db.t VALUES (2)")
    assert minio.list(bergy.warehouse) == before
    assert ids(bergy, "db.t") == [1]


def test_a_stalled_writer_is_fenced_after_its_base_is_pruned(direct, bergy, proxy, minio):
    base = metadata_file(direct)
    proxy.on("PUT", CATALOG, after(direct, ";".join(f"INSERT INTO db.t VALUES ({n})" for n in (2, 3, 4))))
    bergy.sql("INSERT INTO db.t VALUES (5)")
    assert [request.status for request in proxy.seen("PUT", CATALOG)] == [412, 200]
    assert base not in minio.list(direct.warehouse)
    assert ids(direct, "db.t") == [1, 2, 3, 4, 5]


def test_a_commit_that_arrives_after_its_writer_gave_up_is_whole_or_refused(direct, bergy, proxy):
    proxy.on("PUT", CATALOG, lambda _: DROP, times=100)
    bergy.refuses_sql("INSERT INTO db.t VALUES (2)", code=4)
    late = proxy.seen("PUT", CATALOG)[0]
    assert late.forward().status == 200
    direct.sql("INSERT INTO db.t VALUES (3)")
    assert late.forward().status == 412
    assert ids(direct, "db.t") == [1, 2, 3]


def test_a_stalled_writer_does_not_touch_a_new_table_of_the_same_name(direct, bergy, proxy):
    proxy.on("PUT", CATALOG, after(direct, "DROP TABLE db.t PURGE; CREATE TABLE db.t AS SELECT 7 AS id"))
    bergy.refuses_sql("INSERT INTO db.t VALUES (2)", code=3)
    assert ids(direct, "db.t") == [7]


def test_a_commit_to_another_table_costs_no_new_files(direct, bergy, proxy):
    proxy.on("PUT", CATALOG, after(direct, "CREATE TABLE db.u AS SELECT 7 AS id"))
    bergy.sql("INSERT INTO db.t VALUES (2)")
    assert len(proxy.seen("PUT", ".metadata.json")) == 1
    assert (ids(direct, "db.t"), ids(direct, "db.u")) == ([1, 2], [7])


def test_two_first_writers_keep_each_others_tables(minio, proxy):
    direct = Remote(minio.bucket(), minio.settings)
    proxy.on("PUT", CATALOG, after(direct, "CREATE TABLE db.u (id INT)"))
    direct.but({"s3.endpoint": proxy.url}).sql("CREATE TABLE db.t (id INT)")
    assert [row["table"] for row in direct.rows("ls")] == ["db.t", "db.u"]


def test_a_lost_reply_is_settled_though_others_have_committed_since(direct, bergy, proxy):
    def overtaken(request):
        request.forward()
        direct.sql("INSERT INTO db.t VALUES (3); INSERT INTO db.t VALUES (4); INSERT INTO db.t VALUES (5)")
        return DROP

    proxy.on("PUT", CATALOG, overtaken)
    bergy.sql("INSERT INTO db.t VALUES (2)")
    assert ids(direct, "db.t") == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    "statement",
    [
        "ALTER TABLE db.t SET TBLPROPERTIES ('a' = 'b')",
        "ALTER TABLE db.t RENAME TO db.u",
        "CREATE VIEW db.v AS SELECT 1 AS id",
    ],
)
def test_a_change_without_a_snapshot_survives_a_lost_reply(bergy, proxy, statement):
    proxy.on("PUT", CATALOG, lose_reply)
    bergy.sql(statement)
    assert [request.status for request in proxy.seen("PUT", CATALOG)].count(200) == 0


@pytest.mark.parametrize(
    "part, fault",
    [
        (CATALOG, throttle),
        (CATALOG, s3_error(409, "ConditionalRequestConflict")),
        (CATALOG, s3_error(409, "OperationAborted")),
        (CATALOG, s3_error(500, "InternalError")),
        (".probe-", lose_reply),
    ],
)
def test_a_passing_fault_does_not_fail_a_commit(bergy, proxy, part, fault):
    proxy.on("PUT", part, fault)
    bergy.sql("INSERT INTO db.t VALUES (2)")
    assert ids(bergy, "db.t") == [1, 2]


def test_others_read_a_table_by_its_folder_or_file(direct, minio):
    direct.sql("INSERT INTO db.t VALUES (2)")
    for path in (f"{direct.warehouse}/db/t", metadata_file(direct)):
        assert sorted(
            StaticTable.from_metadata(path, minio.settings).scan().to_arrow()["id"].to_pylist()
        ) == [1, 2]
        assert ids(direct, f"iceberg_scan('{path}')") == [1, 2]


def test_a_slow_hint_does_not_hide_a_later_commit(direct, bergy, proxy, minio):
    proxy.on("PUT", "version-hint.text", after(direct, "INSERT INTO db.t VALUES (3)"))
    bergy.sql("INSERT INTO db.t VALUES (2)")
    folder = f"{direct.warehouse}/db/t/metadata"
    assert f"{folder}/{minio.get(f'{folder}/version-hint.text').decode()}.metadata.json" == metadata_file(
        direct
    )


def test_purging_leaves_only_the_catalog(direct, minio):
    direct.sql("DROP TABLE db.t PURGE")
    assert list(minio.list(direct.warehouse)) == [f"{direct.warehouse}/catalog.json"]


def test_the_catalog_is_no_orphan_of_a_table_around_it(minio, proxy):
    bergy = Remote(f"{minio.bucket()}/w", minio.settings | {"s3.endpoint": proxy.url})
    bergy.sql(f"CREATE TABLE db.t LOCATION '{bergy.warehouse}' AS SELECT 1 AS id")
    proxy.on("GET", "list-type", aged, times=100)
    assert bergy.sql("CALL system.remove_orphan_files('db.t')") == []
    assert ids(bergy, "db.t") == [1]


@pytest.mark.parametrize("content", [b"", b'{"bergy-catalog-version": 2}', b'{"datasets": []}', b"[1"])
def test_a_catalog_that_cannot_be_read_is_never_replaced(minio, content):
    bergy = Remote(minio.bucket(), minio.settings)
    minio.put(f"{bergy.warehouse}/catalog.json", content)
    assert f"{bergy.warehouse}/catalog.json" in bergy.refuses_sql("CREATE NAMESPACE db")
    assert minio.get(f"{bergy.warehouse}/catalog.json") == content


def test_a_bucket_may_be_a_named_catalog(direct, minio, tmp_path):
    settings = minio.settings | {"type": "bucket", "warehouse": direct.warehouse}
    (tmp_path / ".bergy.yaml").write_text(json.dumps({"catalog": {"side": settings}}))
    assert Remote(None, {}, "side").column("SELECT id FROM db.t", cwd=tmp_path) == [1]


def test_no_secret_is_stored(direct, minio):
    assert [url for url in minio.list(direct.warehouse) if SECRET.encode() in minio.get(url)] == []


def test_nothing_that_is_done_to_a_copy_touches_the_original(direct, minio):
    outside = minio.bucket()
    direct.sql(
        f"CREATE TABLE db.u AS SELECT 2 AS id; CREATE TABLE db.far LOCATION '{outside}/far' AS SELECT 3 AS id"
    )
    before = minio.list(direct.warehouse) | minio.list(outside)
    copy = Remote(f"{minio.bucket()}/staging", minio.settings)
    minio.sync(direct.warehouse, copy.warehouse)
    assert "bergy relocate db.t" in copy.refuses_sql("INSERT INTO db.t VALUES (4)")
    assert "belongs to the original" in copy.refuses_sql("INSERT INTO db.far VALUES (4)")
    copy.sql("DROP TABLE db.u PURGE; DROP TABLE db.far PURGE")
    assert minio.list(f"{copy.warehouse}/db/u/") == {}
    copy.run("relocate")
    copy.sql("INSERT OVERWRITE db.t VALUES (4)")
    copy.run("maintain", "db.t", "--keep-days", 0, "--keep-snapshots", 1)
    assert (ids(copy, "db.t"), ids(direct, "db.t")) == ([4], [1])
    assert minio.list(direct.warehouse) | minio.list(outside) == before


def test_a_table_elsewhere_has_a_hint_and_one_that_fails_is_told(bergy, proxy, minio):
    folder = f"{minio.bucket()}/far"
    bergy.sql(f"CREATE TABLE db.far LOCATION '{folder}' AS SELECT 3 AS id")
    assert minio.get(f"{folder}/metadata/version-hint.text").decode() in metadata_file(bergy, "db.far")
    proxy.on("PUT", "version-hint", s3_error(403, "AccessDenied"))
    assert "by its folder" in bergy.run("sql", "-c", "INSERT INTO db.far VALUES (4)").stderr
