"""Runs programs as on a user's machine, which has neither the checkout nor the build environment."""

import functools
import os
import shlex
import subprocess
import sys

from harness import ROOT, environment

from tools.toolchain import cache_home

ENVS = ROOT / "build/env"
TOOLCHAIN = (ENVS / "toolchain").resolve()
UNSHARE = ["unshare", "--mount"] + ["--map-root-user"] * (os.geteuid() != 0)


def run(*command, code=0, env=None, **options):
    """Standard output, or with a `code`, standard error."""
    done = subprocess.run(
        [str(word) for word in command],
        env=environment(BERGY_CACHE=str(cache_home()), **(env or {})),
        capture_output=True,
        text=True,
        check=False,
        timeout=3600,
        **options,
    )
    assert done.returncode == code, done.stdout + done.stderr
    return done.stderr if code else done.stdout


def pack(what, folder):
    """Compression would only take time."""
    tool = [ENVS / "python3.12/bin/python", ROOT / "tools/package.py"]
    return run(*tool, what, "--into", folder, "--compression", "0").strip()


def pip_install(venv, what, python=sys.executable):
    run(python, "-m", "venv", "--without-pip", venv)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python"]
    run(*pip, "install", "--no-index", "--no-cache-dir", what, env={"BERGY_COMPRESSION": "0"})
    return venv


@functools.cache
def can_mount():
    command = [*UNSHARE, "mount", "-t", "tmpfs", "none", str(ROOT)]
    return subprocess.run(shlex.join(command), shell=True, capture_output=True, check=False).returncode == 0


def away(*command, etc=None):
    """The command, in a mount namespace if there can be one.

    It hides the checkout, the system's time zones, and all of the cache but its Pythons. `etc` replaces /etc.
    """
    if not can_mount():
        return [str(word) for word in command]
    kept = [(ENVS / f"python{version}").resolve() for version in ("3.11", "3.12")]
    cached = [path for path in cache_home().resolve().iterdir() if path not in kept]
    hidden = [path for path in (*cached, ROOT, "/usr/share/zoneinfo") if os.path.isdir(path)]
    steps = [["mount", "-t", "tmpfs", "none", path] for path in hidden]
    steps += [["mount", "--bind", etc, "/etc"]] if etc else []
    script = " && ".join([*(shlex.join(map(str, step)) for step in steps), 'cd / && exec "$@"'])
    return [*UNSHARE, "sh", "-c", script, "sh", *map(str, command)]


def check_main_job(bergy, folder):
    """Loads twice, queries, and travels in time. Leaves db.visits in `folder`/w."""
    (folder / "a.csv").write_text("id,city,ts\n1,Oslo,2024-07-01 12:00:00\n2,Lima,2024-01-01 12:00:00\n")
    (folder / "b.csv").write_text("id,city,ts\n3,Oslo,2024-07-02 12:00:00\n")

    def command(*arguments, **options):
        return run(*away(bergy, "-w", folder / "w", *arguments), **options)

    command("load", "db.visits", folder / "a.csv", "--partition-by", "city")
    command("load", "db.visits", folder / "b.csv")
    first = command("log", "db.visits").splitlines()[-1].partition(",")[0]
    assert command("sql", "-c", "SELECT sum(id) AS n FROM db.visits") == "n\n6\n"
    assert command("sql", "-c", f"SELECT sum(id) AS n FROM db.visits VERSION AS OF {first}") == "n\n3\n"
    assert "nothing" in command("sql", "-c", "SELECT nothing FROM db.visits", code=1)

    # bergy and DuckDB each have their own time zones.
    command("sql", "-c", "CREATE TABLE db.zoned (id BIGINT, city STRING, ts TIMESTAMPTZ)")
    command("load", "db.zoned", folder / "a.csv", "--timezone", "Europe/Oslo")
    hours = "SELECT hour(ts AT TIME ZONE 'Asia/Tokyo') AS h FROM db.zoned ORDER BY id"
    assert command("sql", "-c", hours) == "h\n19\n20\n"


def files_that_name_the_build(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    places = [bytes(cache_home().resolve()), bytes(ROOT) + b"/"]
    return [path for path in files if any(map(path.read_bytes().__contains__, places))]
