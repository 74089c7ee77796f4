"""Tables on S3, as MinIO serves it: what works there, how many requests it takes, and how it fails."""

import io
import random
import re
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime, timedelta
from email.utils import formatdate

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from interop import crafted
from interop.engines import ids
from interop.proxy import (
    Proxy,
    Reply,
    aged,
    lose_reply,
    most_in_flight,
    round_trips,
    s3_error,
    throttle,
    without,
)
from interop.services import KEY, SECRET, Remote, closed_port, programs
from pyiceberg.table import StaticTable

MB = 1 << 20


@pytest.fixture
def bergy(minio, bucket, proxy):
    return Remote(f"{bucket}/w", minio.settings | {"s3.endpoint": proxy.url})


@pytest.fixture
def local(bergy, tmp_path):
    return Remote(tmp_path / "warehouse", bergy.settings | {"fsync": "false"})


class Crafted(crafted.Table):
    def __init__(self, minio, folder):
        super().__init__("")
        self.minio, self.folder = minio, folder

    def put(self, name, content):
        self.minio.put(f"{self.folder}/{name}", content)
        return f"{self.folder}/{name}"


def metadata_file(bergy, table="db.t"):
    return bergy.rows("describe", table)[0]["metadata_location"]


def faults(bergy, table, code=0):
    return [fault["kind"] for fault in bergy.rows("verify", table, code=code)[0]["faults"]]


def read_by_pyiceberg(minio, path):
    return StaticTable.from_metadata(path, minio.settings).scan().to_arrow().sort_by("id").to_pylist()


def parquet(table):
    out = io.BytesIO()
    pq.write_table(table, out)
    return out.getvalue()


def test_all_spellings_name_one_table(bergy, bucket, minio):
    for n, scheme in enumerate(["s3a", "s3n", "s3"]):
        spelled = Remote(f"{bucket.replace('s3', scheme)}/w/", bergy.settings)
        spelled.sql(f"CREATE TABLE IF NOT EXISTS db.t (id INT); INSERT INTO db.t VALUES ({n})")
    assert ids(bergy, f"iceberg_scan('{bucket}/w/db/t')") == [0, 1, 2]
    bergy.sql("DROP TABLE db.t PURGE")
    assert [url for url in minio.list(bucket) if url.endswith((".parquet", ".avro"))] == []


def test_credentials_come_from_each_usual_place(bergy, proxy, tmp_path):
    bergy.sql("CREATE NAMESPACE db")
    keyless = bergy.but({"s3.access-key-id": None, "s3.secret-access-key": None})
    (tmp_path / "keys").write_text(f"[lake]\naws_access_key_id={KEY}\naws_secret_access_key={SECRET}\n")
    file = {"AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "keys")}
    variables = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}
    for settings, env in [
        ({"client.access-key-id": KEY, "client.secret-access-key": SECRET}, {}),
        ({"s3.profile-name": "lake"}, file),
        ({}, file | {"AWS_PROFILE": "lake"}),
        ({}, variables),
    ]:
        assert keyless.but(settings).column("SHOW NAMESPACES", env=env) == ["db"]


def test_load_takes_objects_folders_and_patterns(local, bucket, minio):
    for n, name in enumerate(["a b+%.csv", "b.csv", "deep/c.csv", "_hidden.csv"]):
        minio.put(f"{bucket}/drop/{name}", f"id\n{n}\n".encode())
    minio.put(f"{bucket}/drop/d.parquet", parquet(pa.table({"id": [4]})))
    minio.put(f"{bucket}/drop-not/e.csv", b"id\n5\n")
    for source, expected in [
        ("drop/a b+%.csv", [0]),
        ("drop/*.csv", [0, 1]),
        ("drop/**/*.csv", [0, 1, 2]),
        ("drop", [0, 1, 2, 4]),
    ]:
        local.run("load", "db.t", f"{bucket}/{source}", "--overwrite")
        assert ids(local, "db.t") == expected
    assert f"no file matches {bucket}/drop/*.orc" in local.refuses("load", "db.t", f"{bucket}/drop/*.orc")
    assert f"{bucket}/absent.csv" in local.refuses("load", "db.t", f"{bucket}/absent.csv")


def test_two_stars_stand_for_whole_folders(local, bucket, minio):
    for id, key in enumerate(["a.csv", "x/y/a.csv", "data.csv", "x/b.csv"]):
        minio.put(f"{bucket}/drop/{key}", f"id\n{id}\n".encode())
    local.run("load", "db.t", f"{bucket}/drop/**/a.csv")
    assert ids(local, "db.t") == [0, 1]


def test_loading_keeps_many_requests_in_flight(bergy, proxy, bucket, minio):
    for id in range(60):
        minio.put(f"{bucket}/drop/{id}.csv", f"id\n{id}\n".encode())
    proxy.delay = 0.1
    bergy.run("load", "db.t", f"{bucket}/drop/", "--partition-by", "id")
    assert round_trips(proxy.seen("GET", ".csv")) <= 30
    assert round_trips(proxy.seen("PUT", ".parquet")) <= 15
    assert ids(bergy, "db.t") == list(range(60))


def test_adopted_objects_outlive_the_table(bergy, bucket, minio):
    minio.put(f"{bucket}/old/year=2024/a.parquet", parquet(pa.table({"id": [1]})))
    bergy.sql(f"""CREATE TABLE db.t (id BIGINT, year INT) PARTITIONED BY (year);
        CALL system.add_files('db.t', '{bucket}/old')""")
    assert bergy.sql("SELECT * FROM db.t; DROP TABLE db.t PURGE") == [{"id": 1, "year": 2024}]
    assert len(minio.list(f"{bucket}/old")) == 1


@pytest.mark.parametrize("version", [2, 3])
def test_a_copy_goes_from_disk_to_bucket_to_bucket_and_back(local, bergy, minio, tmp_path, version):
    settings = f"'format-version' = '{version}', 'write.delete.mode' = 'merge-on-read'"
    local.sql(f"CREATE TABLE db.t TBLPROPERTIES ({settings}) AS SELECT id FROM range(3)")
    local.sql("DELETE FROM db.t WHERE id = 1")
    backup = f"{minio.bucket()}/backup"
    assert local.rows("copy", "db.t", backup)[0]["files"] == 1
    assert local.rows("copy", "db.t", backup)[0]["files"] == 0
    assert read_by_pyiceberg(minio, backup) == [{"id": 0}, {"id": 2}]
    bergy.run("copy", backup, "db.t")
    bergy.sql("INSERT INTO db.t VALUES (3)")
    assert [row["id"] for row in read_by_pyiceberg(minio, f"{bergy.warehouse}/db/t")] == [0, 2, 3]
    bergy.run("copy", "db.t", tmp_path / "back")
    assert ids(local, f"iceberg_scan('{tmp_path}/back')") == [0, 2, 3]
    assert faults(local, tmp_path / "back") == []


def test_ingest_resumes_and_maintain_compacts(bergy, bucket, minio, tmp_path):
    source = tmp_path / "log.jsonl"
    for count in (3, 6):
        source.write_text("".join(f'{{"id": {n}}}\n' for n in range(count)))
        bergy.run("ingest", "db.t", source, "--id", "s", "--batch-rows", "1", "--no-upkeep")
    bergy.run("maintain", "db.t", "--keep-days", "0", "--keep-snapshots", "1")
    assert list(minio.list(f"{bucket}/w/db/t/data/")) == bergy.column("SELECT file_path FROM db.t.files")
    assert bergy.value("SELECT count(*) FROM db.t.files") == 1
    assert (ids(bergy, "db.t"), faults(bergy, "db.t")) == (list(range(6)), [])


def test_verify_finds_objects_that_are_gone_empty_or_changed(bergy, bucket, minio):
    bergy.sql("CREATE TABLE db.t PARTITIONED BY (id) AS SELECT id FROM range(4)")
    gone, empty, changed, _ = minio.list(f"{bucket}/w/db/t/data/")
    minio.delete(gone)
    minio.put(empty, b"")
    minio.put(changed, re.sub(b"version", b"VERSION", minio.get(changed)))
    found = {(fault["file"], fault["kind"]) for fault in bergy.rows("verify", "db.t", code=5)[0]["faults"]}
    assert {(gone, "missing"), (empty, "size"), (changed, "checksum")} <= found
    assert gone in bergy.refuses_sql("SELECT * FROM db.t WHERE id < 1")
    bergy.run("repair", "db.t", "--drop-lost")
    assert ids(bergy, "db.t") == [3]


def test_odd_names_and_partition_values(bergy, bucket, minio):
    values = ["a b", "a+b", "a/b", "100%", "%2F", "é☃", "?#&=<>", "..", "", None, "line\nbreak"]
    rows = [{"id": n, "p": value} for n, value in enumerate(values)]
    minio.put(f"{bucket}/rows.parquet", parquet(pa.Table.from_pylist(rows)))
    bergy.run("load", "db.t", f"{bucket}/rows.parquet", "--partition-by", "p")
    assert read_by_pyiceberg(minio, metadata_file(bergy)) == rows
    odd = "db.`é +%41&<x>?#`"
    bergy.sql(f"CREATE TABLE {odd} PARTITIONED BY (p) AS SELECT * FROM db.t; DROP TABLE db.t PURGE")
    assert bergy.sql(f"SELECT * FROM {odd} ORDER BY id") == rows
    stored = [url for url in minio.list(f"{bucket}/w") if url.endswith(".parquet")]
    assert stored == sorted(bergy.column(f"SELECT file_path FROM {odd}.files"))
    bergy.sql(f"DROP TABLE {odd} PURGE")
    assert [url for url in minio.list(f"{bucket}/w") if url.endswith(".parquet")] == []


def test_the_hashed_layout_in_another_bucket(bergy, minio):
    data = f"{minio.bucket()}/data"
    settings = f"'write.object-storage.enabled' = 'true', 'write.data.path' = '{data}/'"
    bergy.sql(f"CREATE TABLE db.t PARTITIONED BY (id) TBLPROPERTIES ({settings}) AS SELECT id FROM range(3)")
    layout = data + r"/(?:[01]{4}/){3}[01]{8}/id=(\d)/[^/]+\.parquet"
    assert sorted(re.fullmatch(layout, url)[1] for url in minio.list(data)) == ["0", "1", "2"]
    assert read_by_pyiceberg(minio, metadata_file(bergy)) == [{"id": n} for n in range(3)]
    bergy.sql("DROP TABLE db.t PURGE")
    assert minio.list(data) == {}


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """20 MB that do not compress, nearly all in one column."""
    noise = random.Random(1)
    rows = pa.table({"id": range(20_000), "noise": [noise.randbytes(1000) for _ in range(20_000)]})
    path = tmp_path_factory.mktemp("large") / "rows.parquet"
    pq.write_table(rows, path)
    return path


def test_a_large_file_goes_in_parts_and_comes_by_column(bergy, proxy, large, tmp_path):
    proxy.on("PUT", "partNumber=2", throttle)
    bergy.run("load", "db.t", large)
    parts = [request for request in proxy.seen("PUT", ".parquet") if request.status == 200]
    assert sorted(len(part.body) for part in parts)[1:] == [8 * MB] * 2
    assert all("content-md5" in request.headers for request in proxy.seen("PUT"))
    proxy.reset()
    assert bergy.value("SELECT sum(id) FROM db.t") == sum(range(20_000))
    reads = proxy.seen(part=".parquet")
    assert len(reads) == 2 and sum(read.received for read in reads) < MB
    proxy.reset()
    bergy.run("scan", "db.t", "-o", tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pydict() == pq.read_table(large).to_pydict()
    reads = proxy.seen(part=".parquet")
    assert len(reads) <= 8 and sum(read.received for read in reads) < 21 * MB


@pytest.mark.parametrize("format", ["orc", "avro"])
def test_large_files_of_other_formats_take_few_requests(bergy, proxy, large, format):
    bergy.run("load", "db.t", large, "--property", f"write.format.default={format}")
    proxy.reset()
    assert bergy.value("SELECT sum(id + octet_length(noise)) FROM db.t") == sum(range(1000, 21_000))
    reads = proxy.seen(part="/data/")
    assert len(reads) <= 12 and sum(read.received for read in reads) < 25 * MB


def test_a_failed_upload_is_aborted(bergy, proxy, bucket, minio, large):
    proxy.on("PUT", "partNumber=2", s3_error(403, "AccessDenied"))
    assert "AccessDenied" in bergy.refuses("load", "db.t", large)
    assert b"<Upload>" not in minio.send("GET", bucket, "uploads=")
    assert [request.status for request in proxy.seen("DELETE", "uploadId")] == [204]
    assert minio.list(f"{bucket}/w/db") == {}


@pytest.mark.parametrize("body", [b"  <Error><Code>InternalError</Code></Error>", b"<?xml version="])
def test_an_upload_that_fails_after_its_status_is_completed_again(bergy, proxy, large, body):
    proxy.on("POST", "uploadId", lambda _: Reply(200, body))
    bergy.run("load", "db.t", large)
    assert (faults(bergy, "db.t"), len(proxy.seen("POST", "uploadId"))) == ([], 2)


def test_an_upload_is_not_complete_by_its_status_alone(bergy, proxy, large):
    proxy.on("POST", "uploadId", lambda _: Reply(200))
    assert "does not say that the upload is complete" in bergy.refuses("load", "db.t", large)
    assert bergy.rows("ls") == []


def test_another_object_of_the_same_size_does_not_pass_for_an_upload(bergy, proxy, minio, large):
    def refuse_and_leave_another(request):
        size = sum(len(part.body) for part in proxy.seen("PUT", "partNumber"))
        minio.put("s3:/" + request.path, bytes(size))
        return s3_error(400, "InvalidPart")(request)

    proxy.on("POST", "uploadId", refuse_and_leave_another)
    assert "InvalidPart" in bergy.refuses("load", "db.t", large)
    assert bergy.rows("ls") == []


def test_an_upload_survives_the_loss_of_its_last_reply(bergy, proxy, large):
    proxy.on("POST", "uploadId", lose_reply)
    bergy.run("load", "db.t", large)
    assert faults(bergy, "db.t") == []


@pytest.mark.parametrize("format", ["parquet", "orc", "avro"])
def test_wrong_sizes_in_manifests_do_no_harm(bergy, proxy, bucket, minio, format):
    table, noise = Crafted(minio, f"{bucket}/t"), random.Random(1)
    files = [table.data([(n, "x")], format=format, file_size_in_bytes=n) for n in (0, 9, 100 * MB)]
    files.append(table.data([(1, noise.randbytes(5 * MB).hex())], format=format, file_size_in_bytes=99))
    table.manifests = [table.manifest(files, False, 0, 1) | {"manifest_length": 7}]
    table.commit()
    query = f"SELECT id + length(name) FROM iceberg_scan('{table}') ORDER BY id"
    assert bergy.column(query) == [1, 1 + 10 * MB, 10, 100 * MB + 1]
    # Only a read past the end does not tell the size.
    assert len(proxy.seen("HEAD", "/data/")) == (format != "avro")


@pytest.fixture(scope="module")
def scattered(minio):
    """The metadata file of 200 manifests, each with one small file."""
    table = Crafted(minio, f"{minio.bucket()}/t")
    table.manifests = [table.manifest([table.data([(n, "x")])], False, 0, 1) for n in range(200)]
    table.commit()
    (file,) = [url for url in minio.list(f"{table}/metadata/") if url.endswith(".metadata.json")]
    return file


def test_planning_keeps_many_requests_in_flight_and_counts_them(bergy, proxy, scattered):
    proxy.delay = 0.2
    (plan,) = bergy.rows("--threads", "1", "plan", scattered)
    manifests = proxy.seen(part="/manifest-")
    assert (plan["files"], len(manifests), len(proxy.requests)) == (200, 200, 202)
    assert round_trips(manifests) <= 20 and most_in_flight(manifests) <= 64
    assert (plan["requests"], plan["bytes_fetched"]) == (
        201,
        sum(each.received for each in proxy.requests[1:]),
    )


def test_a_scan_keeps_many_requests_in_flight(bergy, proxy, scattered):
    proxy.delay = 0.2
    query = f"SELECT sum(id) FROM iceberg_scan('{scattered}')"
    assert bergy.rows("--threads", "1", "sql", "-c", query) == [{"sum(id)": sum(range(200))}]
    files = proxy.seen(part=".parquet")
    assert (len(files), len(proxy.seen(part="/manifest-"))) == (200, 200)
    assert round_trips(files) <= 20


def test_verify_keeps_many_requests_in_flight(bergy, proxy, scattered):
    proxy.delay = 0.1
    bergy.run("--threads", "2", "verify", scattered, "--quick")
    assert round_trips(proxy.requests) <= 60
    assert sum(read.received for read in proxy.seen(part=".parquet")) == 0


def test_explain_analyze_counts_requests(bergy):
    bergy.sql("CREATE TABLE db.t AS SELECT id FROM range(3)")
    lines = bergy.column("EXPLAIN ANALYZE SELECT sum(id) FROM db.t")
    assert [re.search(r"\d+ requests", line)[0] for line in lines if "request" in line] == ["3 requests"]


def test_orphans_are_listed_in_pages_and_deleted_in_bulk(bergy, proxy, bucket, minio):
    bergy.sql("CREATE TABLE db.t AS SELECT id FROM range(3)")
    before = minio.list(bucket)
    orphans = [f"{bucket}/w/db/t/data/{n:04} &+.parquet" for n in range(1005)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(minio.put, orphans, [b"x"] * len(orphans)))
    proxy.reset()
    proxy.on("GET", "list-type", aged, times=100)
    assert sorted(bergy.column("CALL system.remove_orphan_files('db.t')")) == orphans
    assert [request.body.count(b"<Key>") for request in proxy.seen("POST", "delete")] == [1000, 5]
    assert proxy.seen(part="continuation-token") and len(proxy.requests) < 20
    assert minio.list(bucket) == before


@pytest.mark.parametrize("has_bulk", [True, False])
def test_purging_deletes_in_bulk_if_the_store_can(bergy, proxy, bucket, minio, has_bulk):
    bergy.sql("CREATE TABLE db.t PARTITIONED BY (id) AS SELECT id FROM range(5)")
    proxy.on("POST", "delete", s3_error(501, "NotImplemented"), times=0 if has_bulk else 1)
    bergy.sql("DROP TABLE db.t PURGE")
    assert len(proxy.seen("DELETE", ".parquet")) == (0 if has_bulk else 5)
    assert minio.list(f"{bucket}/w/db/t/data") == {}


@pytest.mark.parametrize("is_allowed", [True, False])
def test_a_key_that_a_bulk_deletion_leaves_is_deleted_alone(bergy, proxy, bucket, minio, is_allowed):
    def but_for_one(request):
        request.forward()
        minio.put(left, b"x")
        error = f"<Error><Key>{left.removeprefix(f'{bucket}/')}</Key><Code>InternalError</Code></Error>"
        return Reply(200, f"<DeleteResult>{error}</DeleteResult>".encode())

    bergy.sql("CREATE TABLE db.t PARTITIONED BY (id) AS SELECT id FROM range(5)")
    left = min(minio.list(f"{bucket}/w/db/t/data"))
    proxy.on("POST", lambda request: b".parquet" in request.body, but_for_one)
    proxy.on("DELETE", ".parquet", s3_error(403, "AccessDenied"), times=0 if is_allowed else 1)
    done = bergy.run("sql", "-c", "DROP TABLE db.t PURGE", code=0 if is_allowed else 1)
    assert len(proxy.seen("DELETE", ".parquet")) == 1
    assert (left in minio.list(bucket), left in done.stderr) == (not is_allowed, not is_allowed)


def test_keys_that_xml_cannot_carry(bergy, proxy, bucket, minio):
    bergy.sql("CREATE TABLE db.t AS SELECT 1 AS id")
    before = minio.list(bucket)
    orphans = sorted(f"{bucket}/w/db/t/data/a{odd}b" for odd in ["\x01", "\r", "\n", "&#xA;", "%2B+ ", ""])
    for url in orphans:
        minio.put(url, b"x")
    proxy.on("GET", "list-type", aged, times=100)
    assert sorted(bergy.column("CALL system.remove_orphan_files('db.t')")) == orphans
    assert minio.list(bucket) == before


def test_a_listing_that_never_ends(local, proxy, bucket):
    page = "<IsTruncated>true</IsTruncated><NextContinuationToken>a</NextContinuationToken>"
    proxy.on(
        "GET", "list-type", lambda _: Reply(200, f"<ListBucketResult>{page}</ListBucketResult>".encode()), 9
    )
    assert "the listing is cut short" in local.refuses("load", "db.t", f"{bucket}/drop/*.csv")


def test_the_buckets_region_is_learned(bergy, proxy):
    proxy.on("GET", "", throttle)
    proxy.on("GET", "", lambda _: Reply(301, b"", [("x-amz-bucket-region", "us-east-1")]))
    bergy.but({"s3.region": "eu-west-1"}).run("ls")
    regions = [request.headers["authorization"].split("/")[2] for request in proxy.requests]
    assert regions[:3] == ["eu-west-1", "eu-west-1", "us-east-1"]


def test_a_wrong_clock_is_corrected(bergy, proxy):
    ahead = [("date", formatdate(time.time() + 600, usegmt=True))]
    proxy.on(
        "GET", "", lambda request: replace(s3_error(403, "RequestTimeTooSkewed")(request), headers=ahead)
    )
    bergy.run("ls")
    first, second = (datetime.fromisoformat(each.headers["x-amz-date"]) for each in proxy.requests[:2])
    assert second - first > timedelta(minutes=5)


def cut_short(request):
    reply = request.forward()
    return Reply(reply.status, reply.body[:10], reply.headers)


@pytest.mark.parametrize("fault", [throttle, s3_error(429, "TooManyRequests"), lose_reply, cut_short])
def test_passing_faults_are_retried(bergy, proxy, fault):
    for method, part in [("PUT", ".parquet"), ("GET", ".parquet"), ("GET", ".avro"), ("GET", "list-type")]:
        proxy.on(method, part, fault, times=2)
    bergy.sql("CREATE TABLE db.t AS SELECT id FROM range(3)")
    assert ids(bergy, "db.t") == [0, 1, 2]
    assert len(proxy.seen("GET", ".parquet")) == 3


def test_a_server_that_ignores_ranges_is_read_rightly(bergy, proxy, large):
    bergy.run("load", "db.t", large)
    proxy.on("GET", "", without("range"), times=100)
    assert bergy.value("SELECT sum(id) FROM db.t") == sum(range(20_000))


def test_encryption_is_asked_for(local, proxy, bucket):
    proxy.on("PUT", "", s3_error(403, "AccessDenied"))
    encrypted = local.but({"s3.sse.type": "kms", "s3.sse.key": "alias/lake"})
    encrypted.refuses_sql(f"CREATE TABLE db.t LOCATION '{bucket}/t' AS SELECT 1 AS id")
    headers = proxy.seen("PUT")[0].headers
    assert headers["x-amz-server-side-encryption"] == "aws:kms"
    assert headers["x-amz-server-side-encryption-aws-kms-key-id"] == "alias/lake"


@pytest.mark.parametrize(
    "settings, expected",
    [
        ({"s3.secret-access-key": f"{SECRET}x"}, "(SignatureDoesNotMatch); check s3.access-key-id"),
        ({"s3.access-key-id": "stranger"}, "(InvalidAccessKeyId); check s3.access-key-id"),
        ({"s3.session-token": f"{SECRET}-token"}, "s3.session-token"),
        ({"s3.anonymous": "true"}, "(AccessDenied); check s3.access-key-id"),
        ({"s3.access-key-id": None}, "must be given together"),
        ({"s3.remote-signing-enabled": "true"}, "remote signing"),
        ({"s3.sse.type": "custom", "s3.sse.key": SECRET}, "s3.sse.type=custom is not supported"),
        ({"s3.request-timeout": "soon"}, "s3.request-timeout"),
    ],
)
def test_wrong_settings_are_named_and_secrets_are_not(bergy, proxy, settings, expected):
    message = bergy.but(settings).refuses("ls")
    assert expected in message and SECRET not in message
    assert len(proxy.requests) <= 1


def test_a_missing_bucket_is_not_taken_for_an_empty_one(local):
    assert "there is no bucket absent" in Remote("s3://absent/w", local.settings).refuses("ls")
    for command in (["load", "db.t", "s3://absent/a.csv"], ["scan", "s3://absent/t"]):
        assert "there is no bucket absent" in local.refuses(*command)


@pytest.mark.parametrize("url", [f"s3://key:a/{SECRET}@lake/w", f"az://lake/w?sv=1&sig={SECRET}"])
def test_a_url_with_a_secret_is_refused(local, url):
    local.sql("CREATE TABLE db.t AS SELECT 1 AS id")
    for message in (
        Remote(url, local.settings).refuses("ls"),
        local.refuses("scan", url),
        local.refuses("load", "db.t", url),
        local.refuses("copy", "db.t", url),
        local.refuses_sql(f"CREATE TABLE db.u (id INT) LOCATION '{url}'"),
        local.refuses_sql(f"ALTER TABLE db.t SET TBLPROPERTIES ('write.data.path' = '{url}')"),
    ):
        assert "must not hold credentials" in message and SECRET not in message


def test_a_closed_port(bergy):
    with closed_port() as port:
        message = bergy.but({"s3.endpoint": f"http://127.0.0.1:{port}"}).refuses("ls")
    assert f"cannot reach http://127.0.0.1:{port}" in message and "check s3.endpoint" in message


def test_certificates_are_verified(bergy, minio, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [programs() / "bin/openssl", *request.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, capture_output=True, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Proxy(minio.url, tls) as proxy:
        secure = bergy.but({"s3.endpoint": proxy.url})
        assert "check ssl.cabundle" in secure.refuses("ls")
        assert proxy.requests == []
        trusting = secure.but({"ssl.cabundle": certificate})
        trusting.sql("CREATE TABLE db.t AS SELECT id FROM range(3)")
        assert ids(trusting, "db.t") == [0, 1, 2]


def test_a_local_warehouse_sends_no_request(local, proxy):
    local.sql("CREATE TABLE db.t AS SELECT id FROM range(3)")
    assert local.rows("plan", "db.t")[0]["requests"] == 0
    assert proxy.requests == []
