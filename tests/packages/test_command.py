"""The command of each package, on a machine that never built it."""

import os
import pty
import select
import shutil
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from elsewhere import TOOLCHAIN, away, can_mount, check_main_job, run
from harness import environment


def test_the_main_job(command, tmp_path):
    check_main_job(command, tmp_path)


def test_the_shell_knows_the_terminal(command, tmp_path):
    ours, theirs = pty.openpty()
    env = environment(TERM="xterm", BERGY_HISTORY=str(tmp_path / "history"))
    line = away(command, "-w", tmp_path / "w", "sql")
    shell = subprocess.Popen(line, stdin=theirs, stdout=theirs, stderr=theirs, env=env)
    try:
        # Ctrl-L clears the screen in the way that terminfo gives.
        for keys, answer in [(b"", b"bergy> "), (b"\x0c", b"\x1b[H\x1b[2J"), (b"sel\t 6 * 7;\n", b"42\r\n")]:
            os.write(ours, keys)
            seen = b""
            while answer not in seen:
                assert select.select([ours], [], [], 60)[0], seen
                seen += os.read(ours, 65536)
    finally:
        shell.kill()
        shell.wait()
        os.close(ours)
        os.close(theirs)


class Refusing(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_error(403)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def https(tmp_path):
    """A server whose certificate is `tmp_path`/ca.pem. It counts the requests of clients that trust it."""
    make = "req -x509 -nodes -newkey ed25519 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    run(TOOLCHAIN / "bin/openssl", *make.split(), "-out", tmp_path / "ca.pem", "-keyout", tmp_path / "key")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        server.socket, server.requests = tls.wrap_socket(server.socket, server_side=True), 0
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


CLIENTS = {
    "rest": "--catalog {url} ls",
    "s3": "--set s3.endpoint={url} --set s3.region=us-east-1 --set s3.access-key-id=a"
    " --set s3.secret-access-key=b scan s3://lake/v1.metadata.json",
    "gcs": "--set gcs.service.host={url} --set gcs.no-auth=true scan gs://lake/v1.metadata.json",
    "azure": "--set adls.blob-endpoint={url} --set adls.account-name=a --set adls.account-key=Yg=="
    " scan az://lake/v1.metadata.json",
}


@pytest.mark.parametrize("place", ["ssl/certs/ca-certificates.crt", "pki/tls/certs/ca-bundle.crt"])
def test_https_trusts_the_systems_certificates(command, https, place, tmp_path, monkeypatch):
    if not can_mount():
        pytest.skip("replacing /etc needs a mount namespace")
    for variable in ("AWS_CA_BUNDLE", "SSL_CERT_FILE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(variable, raising=False)
    etc = tmp_path / "etc"
    (etc / place).parent.mkdir(parents=True)
    shutil.copy("/etc/ld.so.cache", etc)

    def is_reached_by(client):
        https.requests = 0
        arguments = CLIENTS[client].format(url=f"https://127.0.0.1:{https.server_port}").split()
        run(*away(command, "-w", tmp_path / "w", *arguments, etc=etc), code=1)
        return https.requests > 0

    shutil.copy(TOOLCHAIN / "ssl/cacert.pem", etc / place)
    assert not is_reached_by("rest")
    shutil.copy(tmp_path / "ca.pem", etc / place)
    assert [client for client in CLIENTS if not is_reached_by(client)] == []
