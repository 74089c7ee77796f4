"""The checkout, its build folder, and what it says of itself."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
ENVS = BUILD / "env"


def version() -> str:
    found: list[str] = re.findall(r"project\(bergy VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    return found[0]


def toolchain() -> Path:
    return (ENVS / "toolchain").resolve()


def tool_files() -> list[Path]:
    own = sorted(path for path in Path(__file__).parent.iterdir() if path.suffix in (".py", ".cc"))
    return [*own, ROOT / "src/base/certificates.h"]  # trust.cc includes it.


def output_of(*command: str | Path) -> str:
    # These would make ldd and Python find what the user has, instead of what was built.
    ignored = ("LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH")
    env = {name: value for name, value in os.environ.items() if name not in ignored} | {"LC_ALL": "C"}
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=env).stdout
