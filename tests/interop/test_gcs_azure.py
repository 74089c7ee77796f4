"""GCS and Azure, as their emulators play them. Every command has an endpoint and a credential of its own."""

import base64
import hmac
import itertools
import math
import os
import shutil
import subprocess
from dataclasses import dataclass
from urllib.parse import urlencode

import pytest
from harness import Bergy
from interop.engines import ids
from interop.proxy import Proxy, Reply, lose_request, most_in_flight
from interop.rest_services import HERE, emulator, serving
from interop.services import Remote
from pyarrow import fs

from tools import toolchain

AZURITE = "3.35.0"
KEY = base64.b64encode(b"never-shown-key").decode()
NUMBERS = itertools.count(1)


@dataclass
class Cloud:
    """`spellings` are the URLs of the bucket "lake", which `files` sees too."""

    url: str
    spellings: list
    settings_for: object
    files: fs.FileSystem

    def put(self, key, content):
        with self.files.open_output_stream(f"lake/{key}") as stream:
            stream.write(content)

    def keys(self, folder):
        found = self.files.get_file_info(
            fs.FileSelector(f"lake/{folder}", allow_not_found=True, recursive=True)
        )
        return sorted(each.path.removeprefix("lake/") for each in found if each.is_file)


def gcs_settings(url):
    return {"gcs.service.host": url, "gcs.no-auth": "true"}


def azure_settings(url):
    settings = {"adls.account-name": "test", "adls.account-key": KEY}
    for service in ("blob", "dfs"):
        settings[f"adls.{service}-storage-authority"] = url.removeprefix("http://")
        settings[f"adls.{service}-storage-scheme"] = "http"
    return settings


@pytest.fixture(scope="module")
def gcs(tmp_path_factory):
    options = "start -H 127.0.0.1 --in-memory --default-bucket lake --port"
    command = [emulator("gcp-storage-emulator"), *options.split()]
    # It has one thread, which a download that is not read to its end would block.
    with serving(command, tmp_path_factory.mktemp("gcs")) as behind, Proxy(behind) as front:
        url = front.url
        files = fs.GcsFileSystem(anonymous=True, scheme="http", endpoint_override=url.removeprefix("http://"))
        yield Cloud(url, ["gs://lake", "gcs://lake"], gcs_settings, files)


def azurite():
    if not shutil.which("npm"):
        os.environ["PATH"] += f"{os.pathsep}{toolchain.environment(HERE / 'environment-node.yml') / 'bin'}"

    def install(folder):
        options = "--silent --no-audit --no-fund --no-update-notifier --ignore-scripts"
        subprocess.run(
            ["npm", "install", *options.split(), "--prefix", folder, f"azurite@{AZURITE}"], check=True
        )

    return (
        toolchain.ensure(toolchain.cache_home() / f"azurite-{AZURITE}", install)
        / "node_modules/.bin/azurite-blob"
    )


@pytest.fixture(scope="module")
def azure(tmp_path_factory):
    options = "--inMemoryPersistence --disableTelemetry --skipApiVersionCheck --blobHost 127.0.0.1 --blobPort"
    with serving(
        [azurite(), *options.split()], tmp_path_factory.mktemp("azure"), AZURITE_ACCOUNTS=f"test:{KEY}"
    ) as url:
        named = {
            key.removeprefix("adls.").replace("-", "_"): value for key, value in azure_settings(url).items()
        }
        files = fs.AzureFileSystem(**named)
        files.create_dir("lake")
        spellings = [f"{scheme}://lake@test.dfs.core.windows.net" for scheme in ("abfss", "abfs")]
        spellings += [f"{scheme}://lake@test.blob.core.windows.net" for scheme in ("wasbs", "wasb")]
        yield Cloud(url, [*spellings, "az://lake", "abfs://lake"], azure_settings, files)


@pytest.fixture(params=["gcs", "azure"])
def cloud(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def folder():
    return f"w{next(NUMBERS)}"


def command(cloud, folder, tmp_path):
    return Remote(
        f"{cloud.spellings[0]}/{folder}", cloud.settings_for(cloud.url), f"sqlite:///{tmp_path}/catalog.db"
    )


@pytest.fixture
def bergy(cloud, folder, tmp_path):
    return command(cloud, folder, tmp_path)


def test_a_table_from_load_to_purge(bergy, cloud, folder):
    for name, content in {
        "1.csv": b"id,s\n1,a b\n2,x/y\n",
        "2.csv": b"id,s\n3,a b\n",
        "no.txt": b"?",
    }.items():
        cloud.put(f"{folder}/drop/{name}", content)
    bergy.run("load", "db.t", f"{bergy.warehouse}/drop/*.csv", "--partition-by", "s")
    bergy.sql("INSERT INTO db.t VALUES (4, 'a b'); DELETE FROM db.t WHERE id = 1")
    assert bergy.rows("scan", "db.t", "--where", "s = 'x/y'") == [{"id": 2, "s": "x/y"}]
    bergy.sql("CALL system.rewrite_data_files('db.t', options => map('rewrite-all', 'true'))")
    bergy.run("maintain", "db.t", "--keep-days", 0, "--keep-snapshots", 1)
    assert sum(key.endswith(".parquet") for key in cloud.keys(folder)) == 2
    assert ids(bergy, "db.t") == [2, 3, 4]
    bergy.run("verify", "db.t")
    bergy.sql("DROP TABLE db.t PURGE")
    assert cloud.keys(folder) == [f"{folder}/drop/{name}" for name in ("1.csv", "2.csv", "no.txt")]


def test_a_backup_reads_under_every_spelling_and_restores(bergy, cloud, folder, tmp_path):
    local = Remote(tmp_path / "local", bergy.settings)
    local.sql("CREATE TABLE db.t AS SELECT id FROM range(3)")
    local.run("copy", "db.t", bergy.warehouse)
    for spelling in cloud.spellings:
        assert local.rows("scan", f"{spelling}/{folder}") == [{"id": 0}, {"id": 1}, {"id": 2}]
    local.run("copy", bergy.warehouse, "db.restored")
    assert ids(Bergy(local.warehouse), "db.restored") == [0, 1, 2]


def test_a_copy_from_one_cloud_to_the_other(gcs, azure, folder, tmp_path):
    bergy = command(gcs, folder, tmp_path).but(azure_settings(azure.url))
    bergy.sql("CREATE TABLE db.t AS SELECT 1 AS id")
    bergy.run("copy", "db.t", f"az://lake/{folder}")
    assert bergy.but({"gcs.service.host": azure.url}).rows("scan", f"az://lake/{folder}") == [{"id": 1}]


def size_probes(front):
    """GCS gives an object's bytes for alt=media, and else its size."""
    return [
        each
        for each in front.requests
        if each.method == "HEAD" or (each.path.startswith("/storage/") and "alt=media" not in each.query)
    ]


def test_small_files_take_one_request_each(bergy, cloud):
    bergy.sql("CREATE TABLE db.t PARTITIONED BY (id) AS SELECT id, 'x' AS s FROM range(20)")
    with Proxy(cloud.url) as front:
        front.delay = 0.1
        assert bergy.but(cloud.settings_for(front.url)).value("SELECT count(s) FROM db.t") == 20
    assert (len(front.requests), size_probes(front)) == (3 + 20, [])
    assert most_in_flight(front.requests) >= 8


def test_an_empty_object_is_told_from_a_missing_one(bergy, cloud, folder):
    bergy.sql("CREATE TABLE db.t AS SELECT 1 AS id")
    (key,) = (key for key in cloud.keys(folder) if key.endswith(".parquet"))
    cloud.put(key, b"")
    assert "it has 0 bytes" in bergy.run("verify", "db.t", code=5).stdout


def test_a_large_file_is_written_in_parts_and_read_in_ranges(bergy, cloud):
    bergy.sql("CREATE TABLE db.t AS SELECT id, unhex(sha256(id::VARCHAR)) AS noise FROM range(400000)")
    assert bergy.value("SELECT max(file_size_in_bytes) FROM db.t.files") > 10 << 20
    with Proxy(cloud.url) as front:
        query = "SELECT count(*) FROM db.t WHERE noise = unhex(sha256(id::VARCHAR))"
        assert bergy.but(cloud.settings_for(front.url)).value(query) == 400_000
    assert len(size_probes(front)) == bergy.warehouse.startswith("gs:")


def test_verify_finds_a_missing_file(bergy, cloud, folder):
    bergy.sql("CREATE TABLE db.t AS SELECT 1 AS id")
    (key,) = (key for key in cloud.keys(folder) if key.endswith(".parquet"))
    cloud.files.delete_file(f"lake/{key}")
    assert key in bergy.run("verify", "db.t", code=5).stdout
    assert key in bergy.refuses("scan", "db.t")


def test_a_warehouse_needs_a_catalog(bergy):
    assert "needs --catalog" in Remote(bergy.warehouse, bergy.settings).refuses("ls")


def test_a_missing_bucket(bergy):
    elsewhere = Remote(bergy.warehouse.replace("lake", "absent"), bergy.settings, bergy.catalog)
    assert "absent" in elsewhere.refuses_sql("CREATE TABLE db.t AS SELECT 1 AS id")
    assert bergy.sql("SHOW NAMESPACES") in ([], [{"namespace": "db"}])


def test_a_store_that_hangs_up_is_soon_given_up(bergy, cloud):
    with Proxy(cloud.url) as front:
        front.on(None, "", lose_request, math.inf)
        message = bergy.but(cloud.settings_for(front.url)).refuses_sql("CREATE TABLE db.t (id INT)")
    # Four tries, in each of which Azure's SDK connects ten times.
    assert 0 < len(front.requests) <= (4 if bergy.warehouse.startswith("gs:") else 40)
    assert "gcs.service.host" in message or "adls.blob-storage-authority" in message


def test_a_gcs_token_is_sent_and_never_shown(gcs, folder, tmp_path):
    with Proxy(gcs.url) as front:
        front.on(None, "", lambda _: Reply(401, b'{"error": {"message": "Invalid Credentials"}}'), math.inf)
        bergy = command(gcs, folder, tmp_path).but({"gcs.service.host": front.url, "gcs.oauth2.token": KEY})
        message = bergy.refuses_sql("CREATE TABLE db.t (id INT)")
    assert {each.headers["authorization"] for each in front.requests} == {f"Bearer {KEY}"}
    assert "gcs.oauth2.token" in message and KEY not in message


def shared_signature(key):
    fields = {"sp": "rwdlac", "ss": "b", "srt": "sco", "se": "2099-01-01T00:00:00Z", "sv": "2019-12-12"}
    text = "test\n{sp}\n{ss}\n{srt}\n\n{se}\n\n\n{sv}\n".format(**fields)
    return urlencode(fields | {"sig": base64.b64encode(hmac.digest(key, text.encode(), "sha256"))})


@pytest.mark.parametrize("name", ["adls.sas-token", "adls.sas-token.test.dfs.core.windows.net"])
def test_an_azure_signature(azure, folder, tmp_path, name):
    bergy = command(azure, folder, tmp_path).but({"adls.account-key": "d3Jvbmc="})
    signed = bergy.but({name: shared_signature(base64.b64decode(KEY))})
    assert signed.sql("CREATE TABLE db.t AS SELECT 1 AS id; SELECT * FROM db.t")[-1] == {"id": 1}
    wrong = shared_signature(b"wrong")
    message = bergy.but({name: wrong}).refuses("scan", "db.t")
    assert "adls.sas-token" in message and wrong[-20:] not in message


def test_an_azure_connection_string(azure, folder, tmp_path):
    words = f"DefaultEndpointsProtocol=http;AccountName=test;AccountKey={KEY};BlobEndpoint={azure.url}/test;"
    bergy = Remote(
        f"az://lake/{folder}", {"adls.connection-string": words}, f"sqlite:///{tmp_path}/catalog.db"
    )
    bergy.sql("CREATE TABLE db.t AS SELECT 1 AS id")
    assert ids(bergy, "db.t") == [1]


@pytest.mark.parametrize("key", ["d3Jvbmcta2V5", "not base64!"])
def test_a_wrong_azure_key(azure, folder, tmp_path, key):
    message = (
        command(azure, folder, tmp_path)
        .but({"adls.account-key": key})
        .refuses_sql("CREATE TABLE db.t (id INT)")
    )
    assert "adls.account-key" in message and key not in message
