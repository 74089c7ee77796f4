"""The scenarios recorded from Spark, with their tables on MinIO, if they are beside the checkout.

A few of them run in each catalog, or all with BERGY_SCENARIOS=all. Their own runner knows only local
warehouses, so it reads the steps and judges the answers, and the `files` steps are done here.
"""

import json
import os
import re
import runpy
import subprocess
from decimal import Decimal
from types import SimpleNamespace
from urllib.parse import unquote_plus

import pytest
from harness import ROOT, environment
from interop.proxy import Proxy
from interop.services import Remote
from served import serving

pytest_plugins = ["interop.rest_services"]

SCENARIOS = ROOT.parent / "shared/scenarios"
if not SCENARIOS.exists():
    pytest.skip("../shared/scenarios is not there", allow_module_level=True)

runner = SimpleNamespace(**runpy.run_path(str(SCENARIOS / "run")))

ALL = sorted(f"{path.parent.name}/{path.stem}" for path in SCENARIOS.glob("*/*.sql"))
# Between them, these make each kind of change to a catalog, and each kind of request to a store.
FEW = [
    "changes/deletion-vectors-merge",
    "evolution/replace-table",
    "history/views",
    "history/write-audit-publish",
    "maintenance/expire-snapshots",
    "maintenance/orphan-files",
    "maintenance/register-table",
]


class Files:
    """Does the `files` steps in a bucket. An object's date cannot be set, so a proxy alters the listings."""

    def __init__(self, minio, proxy, bergy):
        self.minio, self.proxy, self.bergy = minio, proxy, bergy
        self.aged = set()

    def below(self, url):
        return [each for each in self.minio.list(url) if each == url or each.startswith(f"{url}/")]

    def create(self, url):
        self.minio.put(url, b"debris\n")

    def copy(self, source, target):
        self.present(source)
        for url in self.below(source):
            self.minio.put(target + url.removeprefix(source), self.minio.get(url))

    def remove(self, url):
        self.present(url)
        for each in self.below(url):
            self.minio.delete(each)

    def present(self, url):
        assert self.below(url)

    def absent(self, url):
        assert not self.below(url)

    def age(self, url):
        self.aged.update(each.split("/", 3)[3] for each in self.below(url))
        self.bergy.settings = self.bergy.settings | {"s3.endpoint": self.proxy.url}
        self.proxy.on("GET", "list-type", self.backdated, times=1000)

    def backdated(self, request):
        def entry(match):
            return match[1] + b"2001" if unquote_plus(match[2].decode()) in self.aged else match[0]

        reply = request.forward()
        reply.body = re.sub(rb"(<Key>([^<]*)</Key><LastModified>)\d{4}", entry, reply.body)
        return reply


@pytest.fixture
def server(minio, bucket, tmp_path):
    behind = Remote(f"{bucket}/warehouse", minio.settings, f"sqlite:///{tmp_path}/catalog.db")
    with serving(behind, "--allow-location", f"{bucket}/scratch", "--plan-scans") as server:
        yield server


@pytest.fixture(params=["postgresql", "bucket", "rest", "served"])
def bergy(request, minio, bucket):
    warehouse = f"{bucket}/warehouse"
    if request.param == "postgresql":
        postgres = request.getfixturevalue("postgres")
        return Remote(warehouse, minio.settings, postgres.url(postgres.database()))
    if request.param == "served":
        return Remote(None, minio.settings, request.getfixturevalue("server").url)
    if request.param == "rest":
        url = request.getfixturevalue("start_rest")(warehouse, minio.java_settings)
        return Remote(None, minio.settings, url)
    return Remote(warehouse, minio.settings)


def engine(bergy):
    def execute(sql):
        command = bergy.command("sql", "--format", "jsonl", "-c", sql)
        done = subprocess.run(command, capture_output=True, env=environment(), check=False, timeout=120)
        if done.returncode > 0 and done.stderr:
            raise runner.Refused(done.stderr.decode())
        assert done.returncode == 0, done.stderr
        return [json.loads(line, parse_float=Decimal) for line in done.stdout.splitlines()]

    return lambda _warehouse: execute


@pytest.mark.parametrize("name", ALL if os.environ.get("BERGY_SCENARIOS") == "all" else FEW)
def test_scenario(bergy, name, minio, bucket, tmp_path):
    scenario = runner.Scenario(tmp_path, {"bergy": engine(bergy)}, record=False)
    scenario.values.update(WAREHOUSE=f"{bucket}/warehouse", SCRATCH=f"{bucket}/scratch")
    with Proxy(minio.url) as proxy:
        files = Files(minio, proxy, bergy)
        for step in runner.parse((SCENARIOS / f"{name}.sql").read_text(encoding="utf-8").split("\n")):
            kind, *words = step.head
            try:
                if kind == "files":
                    getattr(files, words[0])(*map(scenario.expand, words[1:]))
                else:
                    scenario.play(step)
            except runner.Failed as failure:
                expected, actual = failure.args
                where = f"{name}.sql:{step.line}\n{step.sql}"
                raise AssertionError(f"{where}\nexpected:\n{expected}\nactual:\n{actual}") from None
