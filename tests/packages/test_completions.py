"""Tab, pressed in real shells."""

import os
import pty
import re
import select
import subprocess
from pathlib import Path

import pytest
from elsewhere import run
from harness import BERGY, environment

from tools import toolchain

# What is typed, and the last word after Tab.
CASES = {
    "bergy roll": "rollback",
    "bergy --wareh": "--warehouse",
    "bergy -w . load db.t --partition-": "--partition-by",
    "bergy load db.t visi": "visits.csv",
    "bergy scan db.t --format ta": "table",
    "bergy --format=ta": "--format=table",
    "bergy rollback db.t --an": "--any",
    "bergy log db.t --an": "--an",
    "bergy completions z": "zsh",
}


@pytest.fixture
def folder(tmp_path):
    """It is the home too. Its `bergy` prints its last argument."""
    (tmp_path / "visits.csv").touch()
    (tmp_path / "bergy").write_text('#!/bin/sh\nfor last; do :; done\necho "got<$last>"\n')
    (tmp_path / "bergy").chmod(0o755)
    return tmp_path


def shells():
    return toolchain.environment(Path(__file__).with_name("environment-shells.yml")) / "bin"


def variables(folder):
    return {"HOME": str(folder), "PATH": f"{folder}:{os.environ['PATH']}", "TERM": "xterm", "PS1": "ready> "}


def completed(shell, setup, folder):
    ours, theirs = pty.openpty()
    terminal = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "start_new_session": True}
    process = subprocess.Popen(shell, cwd=folder, env=environment(**variables(folder)), **terminal)

    def answer(keys, pattern):
        os.write(ours, keys.encode())
        seen = b""
        while not (found := re.search(pattern, seen, re.DOTALL)):
            assert select.select([ours], [], [], 60)[0], seen
            seen += os.read(ours, 65536)
        return found[1].decode()

    try:
        answer("", rb"(ready> )")
        answer(f"{setup}; bergy set\n", rb"got<(set)>.*ready> ")
        # zsh ends an option that takes a value with =.
        return {line: answer(f"{line}\t\n", rb"got<(.*?)=?>.*ready> ") for line in CASES}
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def test_bash(folder):
    (folder / "script").write_text(run(BERGY, "completions", "bash"))
    assert completed(["bash", "--norc", "-i"], "source ./script", folder) == CASES


@pytest.mark.parametrize("setup", ["fpath+=($PWD); compinit -uD", "compinit -uD; source ./_bergy"])
def test_zsh(folder, setup):
    (folder / "_bergy").write_text(run(BERGY, "completions", "zsh"))
    assert completed([shells() / "zsh", "-fi"], f"autoload compinit; {setup}", folder) == CASES


def test_fish(folder):
    (folder / "script").write_text(run(BERGY, "completions", "fish"))
    for line, word in CASES.items():
        script = f"source script; complete --do-complete '{line}'"
        offers = run(shells() / "fish", "--no-config", "-c", script, cwd=folder, env=variables(folder))
        # It also offers names that merely have those letters.
        typed = line.split()[-1]
        words = [offer.partition("\t")[0] for offer in offers.splitlines() if offer.startswith(typed)]
        assert (words or [typed]) == [word]
