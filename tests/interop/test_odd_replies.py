"""A catalog's replies, each with one value spoiled. bergy may refuse, but never crash or damage the table."""

import itertools
import json
import math
import os
import random
import subprocess

import pytest
from harness import Bergy, environment
from interop.glue_services import glue_settings
from interop.proxy import Proxy, Reply
from interop.services import Remote
from served import serving

pytest_plugins = ["interop.rest_services"]

MISSING = object()
ODD = [MISSING, None, True, -1, 2**31, 2**63 - 1, 1e99, "", [], [None], {}]
SCRIPT = """SHOW NAMESPACES; SHOW TABLES IN odd; SELECT count(*) FROM odd.t WHERE id > 1;
            INSERT INTO odd.t VALUES (5, 'a'); ALTER TABLE odd.t SET TBLPROPERTIES ('k' = 'v')"""


def place_in(value, rng):
    """A container within it, and one of its keys. Every depth is likely, since few leaves matter."""
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    goes_on = value[key] and isinstance(value[key], dict | list) and rng.random() < 0.7
    return place_in(value[key], rng) if goes_on else (value, key)


class Spoiler:
    """Spoils the reply of one number, among those that have values."""

    def __init__(self, number, rng):
        self.number, self.rng, self.replies, self.done = number, rng, itertools.count(), None

    def __call__(self, request):
        reply = request.forward()
        body = json.loads(reply.body or "{}")
        if not body or next(self.replies) != self.number:
            return reply
        (parent, key), odd = place_in(body, self.rng), self.rng.choice(ODD)
        self.done = f"{request.target}: {key} is {'missing' if odd is MISSING else json.dumps(odd)}"
        if odd is MISSING:
            del parent[key]
        else:
            parent[key] = odd
        return Reply(reply.status, json.dumps(body).encode())


@pytest.fixture(params=["rest", "glue"])
def catalog(request, tmp_path):
    """The command, and the proxy that it calls."""
    if request.param == "glue":
        with Proxy(request.getfixturevalue("moto")) as proxy:
            yield Remote(tmp_path, glue_settings(proxy.url), "glue:"), proxy
    else:
        with serving(Bergy(tmp_path), "--plan-scans") as server, Proxy(server.url) as proxy:
            yield Remote(None, {}, proxy.url), proxy


def test_a_spoiled_reply_ends_in_a_result_or_a_message(catalog, tmp_path):
    bergy, proxy = catalog
    bergy.sql("""CREATE TABLE odd.t PARTITIONED BY (s) TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')
                 AS SELECT id, 'a' AS s FROM range(4); DELETE FROM odd.t WHERE id = 0""")

    def run(spoiler):
        proxy.on(None, "", spoiler, times=math.inf)
        options = {"capture_output": True, "text": True, "env": environment(), "cwd": tmp_path}
        done = subprocess.run(bergy.command("sql", "-c", SCRIPT), check=False, timeout=120, **options)
        proxy.reset()
        return done

    counter = Spoiler(None, None)
    assert run(counter).returncode == 0
    replies, rows, refusals = next(counter.replies), [1, 2, 3, 5], 0
    for seed in range(int(os.environ.get("BERGY_SEEDS", "40"))):
        spoiler = Spoiler(seed % replies, random.Random(seed))
        done = run(spoiler)
        told = f"seed {seed}, {spoiler.done}: {done.stderr}"
        assert done.returncode == 0 or (done.returncode in (1, 3, 4) and "error:" in done.stderr), told
        before, rows = rows, bergy.column("SELECT id FROM odd.t ORDER BY id")
        assert rows == [*before, 5] or (rows == before and done.returncode != 0), told
        refusals += done.returncode != 0
    assert refusals > 0
