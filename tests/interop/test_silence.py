"""A server that takes a request and never answers."""

import math
import subprocess

import pytest
from harness import environment
from interop.glue_services import glue_settings
from interop.proxy import Proxy, keep_silent
from interop.services import Remote

S3_KEYS = {"s3.region": "us-east-1", "s3.access-key-id": "a", "s3.secret-access-key": "b"}
AZURE_KEYS = {"adls.account-name": "a", "adls.account-key": "Yg=="}

# For the server's URL: the settings, the catalog and a table.
CLIENTS = {
    "rest": lambda url: ({}, url, "db.t"),
    "glue": lambda url: (glue_settings(url), "glue:", "db.t"),
    "s3": lambda url: (S3_KEYS | {"s3.endpoint": url}, None, "s3://lake/t"),
    "gcs": lambda url: ({"gcs.service.host": url, "gcs.no-auth": "true"}, None, "gs://lake/t"),
    "azure": lambda url: (AZURE_KEYS | {"adls.blob-endpoint": url}, None, "az://lake/t"),
}


@pytest.mark.parametrize("client", CLIENTS)
def test_the_user_is_told_what_is_waited_for(client, tmp_path):
    with Proxy("") as server:
        server.on(None, "", keep_silent, math.inf)
        settings, catalog, table = CLIENTS[client](server.url)
        command = Remote(tmp_path, settings, catalog).command("scan", table)
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment()) as bergy:
            first_line = bergy.stderr.readline()
            bergy.kill()
    assert first_line.startswith(f"warning: still waiting for {server.url if catalog else table}")
