"""The shell, progress and Ctrl-C, on a real pseudo-terminal."""

import os
import pty
import select
import signal
import subprocess
import time

import pytest
from harness import environment

ENDLESS = "SELECT id, md5(id::STRING) AS s FROM range(100000000000)"


class Screen:
    def __init__(self, command, history):
        self.pid, self.terminal = pty.fork()
        if self.pid == 0:
            os.execve(command[0], command, environment(BERGY_HISTORY=str(history), TERM="xterm"))
        self.unread = b""

    def type(self, keys):
        os.write(self.terminal, keys.encode())

    def wait_for(self, text):
        while text.encode() not in self.unread:
            assert select.select([self.terminal], [], [], 60)[0], f"no {text!r} in {self.unread!r}"
            self.unread += os.read(self.terminal, 65536)
        self.unread = self.unread.partition(text.encode())[2]

    def enter(self, keys, answer):
        self.wait_for("bergy> ")
        self.type(keys)
        self.wait_for(answer)

    def exit_code(self):
        status = os.waitpid(self.pid, 0)[1]
        self.pid = None
        return os.waitstatus_to_exitcode(status)


@pytest.fixture
def open_screen(bergy, tmp_path):
    screens = []

    def start(*arguments):
        screens.append(Screen(bergy.command(*arguments), tmp_path / "history"))
        return screens[-1]

    yield start
    for screen in screens:
        if screen.pid:
            os.kill(screen.pid, signal.SIGKILL)
            screen.exit_code()
        os.close(screen.terminal)


def test_the_shell_completes_and_remembers(bergy, open_screen):
    bergy.sql("CREATE TABLE db.events AS SELECT 41 AS temperature")
    first = open_screen("sql")
    first.enter("sel\t oops;\n", "error: ")
    first.enter("FROM db.ev\t\n", "... ")
    first.type("SELECT temp\t + 1 AS é;\n")
    first.wait_for(" é\r\n--\r\n42\r\n(1 row, ")
    first.enter("quit\n", "quit")
    assert first.exit_code() == 0
    open_screen("sql").enter("\x1b[A\n", "42\r\n(1 row, ")


def test_ctrl_c_cancels_a_statement_and_the_shell_goes_on(open_screen):
    screen = open_screen("sql")
    screen.enter(f"SELECT 'begun' || 1; SELECT max(s) FROM ({ENDLESS});\n", "(1 row, ")
    time.sleep(0.3)
    screen.type("\x03")
    screen.wait_for("cancelled")
    screen.enter("SELECT half", "half")
    screen.type("\x03")
    screen.enter("SELECT 6 * 7;\n", "42")


def test_the_shell_stops_a_long_result_and_knows_other_shells_commands(open_screen):
    screen = open_screen("sql")
    screen.enter(f"{ENDLESS};\n", "there are more rows")
    screen.wait_for("(1,000 rows, ")
    screen.enter("FROM range(1000);\n", "999\r\n(1,000 rows, ")
    for command in ("\\dt", "\\d t", ".tables"):
        screen.enter(command + "\n", "SHOW TABLES;")
    open_screen("--format", "csv", "sql").enter("FROM range(1001);\n", "(1,001 rows, ")


def test_a_followed_stream_says_when_it_commits(open_screen, tmp_path):
    (tmp_path / "in").mkdir()
    screen = open_screen("ingest", "db.t", tmp_path / "in", "--follow")
    screen.wait_for(f"following {tmp_path}/in; committing at 1,000,000 records, when one has waited 60 s")


def test_a_slow_load_shows_progress(bergy, open_screen, tmp_path):
    bergy.sql(f"COPY ({ENDLESS} LIMIT 100000) TO '{tmp_path}/rows.json'")
    screen = open_screen("load", "db.t", *[tmp_path / "rows.json"] * 2000)
    screen.wait_for("%\x1b[K")
    screen.type("\x03")
    screen.wait_for("error: cancelled")
    assert screen.exit_code() == 1


def test_an_interrupted_write_leaves_nothing(bergy):
    bergy.sql("CREATE TABLE db.t (id BIGINT, s STRING)")
    before = bergy.contents()
    command = bergy.command("--memory-limit", "120MB", "sql", "-c", f"INSERT INTO db.t {ENDLESS}")
    with subprocess.Popen(command, env=environment(), stderr=subprocess.PIPE) as writer:
        while writer.poll() is None and not any(bergy.warehouse.rglob("*.parquet")):
            time.sleep(0.02)
        assert bergy.value("SELECT count(*) FROM db.t") == 0
        writer.terminate()
        assert writer.communicate()[1] == b"error: cancelled\n"
    assert bergy.contents() == before
