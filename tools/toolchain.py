"""Installs a conda environment or a Python virtual environment, once, and links to it.

Environments live outside the checkout, under a hash of the file that describes them, so clones
share them and a changed file gets a fresh one.
"""

from __future__ import annotations

import argparse
import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Callable

CHANNEL = "conda-forge"

# Runs inside the virtual environment that holds py-rattler. Arguments: prefix, channel, specs.
RATTLER_INSTALL = """
import asyncio, os, sys
from rattler import VirtualPackage, install, solve

async def main(prefix, channel, *specs):
    records = await solve([channel], list(specs), virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix)

asyncio.run(main(*sys.argv[1:]))
os._exit(0)  # rattler's threads can crash an orderly shutdown
"""


def cache_home() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bergy"
    return Path(os.environ.get("BERGY_CACHE") or default)


def run(*command: str | Path) -> None:
    subprocess.run([str(word) for word in command], check=True)


def conda_specs(description: Path) -> list[str]:
    listed = description.read_text().partition("dependencies:")[2].splitlines()
    return [line.strip()[2:] for line in listed if line.strip().startswith("- ")]


def make_venv(prefix: Path, *requirements: str | Path) -> None:
    run(sys.executable, "-m", "venv", prefix)
    run(prefix / "bin/python", "-m", "pip", "install", "--disable-pip-version-check", "-q", *requirements)


def install_conda(description: Path, prefix: Path) -> None:
    specs = conda_specs(description)
    for name in ("micromamba", "mamba", "conda"):
        if installer := shutil.which(name):
            run(installer, "create", "-y", "-p", prefix, "--override-channels", "-c", CHANNEL, *specs)
            return
    rattler = ensure(cache_home() / "rattler", lambda venv: make_venv(venv, "py-rattler"))
    run(rattler / "bin/python", "-c", RATTLER_INSTALL, prefix, CHANNEL, *specs)


def ensure(prefix: Path, install: Callable[[Path], None]) -> Path:
    """Runs `install` unless it has finished before. An interrupted install starts afresh."""
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{prefix}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / ".complete").exists():
            print(f"==> Installing {prefix} (once)", file=sys.stderr, flush=True)
            shutil.rmtree(prefix, ignore_errors=True)
            install(prefix)
            (prefix / ".complete").touch()
    return prefix


def environment(description: Path) -> Path:
    digest = hashlib.sha256(description.read_bytes()).hexdigest()[:10]
    prefix = cache_home() / f"{description.stem}-{digest}"
    if description.suffix == ".yml":
        return ensure(prefix, lambda path: install_conda(description, path))
    return ensure(prefix, lambda path: make_venv(path, "-r", description))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("description", type=Path, help="an environment.yml or a requirements.txt")
    parser.add_argument("link", type=Path, help="a symbolic link to point at the environment")
    arguments = parser.parse_args()
    try:
        prefix = environment(arguments.description)
    except subprocess.CalledProcessError as failure:
        sys.exit(f"could not install {arguments.description}: {failure.cmd[0]} failed, as shown above")
    link: Path = arguments.link
    if link.resolve() != prefix.resolve():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(prefix)


if __name__ == "__main__":
    main()
