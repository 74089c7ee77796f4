"""Runs clang-format and clang-tidy over all the C++.

clang-tidy reads the unity build's translation units, so Arrow's headers are parsed once a module. A
unit that passed is remembered, outside the checkout, by a hash of all that could change the verdict.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from toolchain import cache_home

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
INCLUDE_FOLDERS = [ROOT / "include", ROOT / "src", ROOT / "tests"]
INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)


def cpp_files() -> list[Path]:
    folders = [*INCLUDE_FOLDERS, ROOT / "examples", ROOT / "tools"]
    return sorted(path for folder in folders for path in folder.rglob("*") if path.suffix in (".h", ".cc"))


def reachable_files(path: Path, found: set[Path]) -> set[Path]:
    found.add(path)
    for name in INCLUDE.findall(path.read_text()):
        for candidate in (folder / name for folder in INCLUDE_FOLDERS):
            if candidate.exists() and candidate not in found:
                reachable_files(candidate, found)
    return found


def fingerprint(unit: dict[str, str], tools: Path) -> str:
    settings = [ROOT / ".clang-tidy", ROOT / "tests/.clang-tidy", Path(__file__)]
    files = [*settings, *sorted(reachable_files(Path(unit["file"]), set()))]
    text = "\n".join([str(tools.resolve()), unit["command"], *(path.read_text() for path in files)])
    return hashlib.sha256(text.replace(str(ROOT), "").encode()).hexdigest()


def tidy(unit: dict[str, str], tools: Path) -> bool:
    passed = cache_home() / "clang-tidy" / fingerprint(unit, tools)
    if passed.exists():
        return True
    toolchain = Path(unit["command"].split()[0]).parent.parent
    gcc = max(toolchain.glob("lib/gcc/*/*"))
    is_test = Path(unit["file"]).is_relative_to(BUILD / "tests")
    command = [
        str(tools / "clang-tidy"),
        "--quiet",
        f"-p={BUILD}",
        f"--config-file={ROOT / ('tests/.clang-tidy' if is_test else '.clang-tidy')}",
        f"--header-filter=^{re.escape(str(ROOT))}/({'tests' if is_test else 'include|src|examples'})/",
        # clang must read the standard library that GCC builds with.
        f"--extra-arg=--gcc-install-dir={gcc}",
        f"--extra-arg=-isystem{gcc}/include/c++",
        f"--extra-arg=-isystem{gcc}/include/c++/{gcc.parent.name}",
        f"--extra-arg=-isystem{toolchain}/include",
        f"--extra-arg=--sysroot={toolchain / gcc.parent.name / 'sysroot'}",
        "--extra-arg=-Wno-unknown-warning-option",
        "--extra-arg=-w",  # The compiler's own warnings are the build's business.
        unit["file"],
    ]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    print(f"clang-tidy {Path(unit['file']).relative_to(ROOT)}", flush=True)
    if result.returncode != 0:
        print(result.stdout, result.stderr, flush=True)
        return False
    passed.parent.mkdir(parents=True, exist_ok=True)
    passed.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", type=Path, required=True, help="the folder of clang-format and clang-tidy")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--reformat", action="store_true", help="rewrite the files, and check nothing")
    arguments = parser.parse_args()

    mode = ["-i"] if arguments.reformat else ["--dry-run", "--Werror"]
    formatted = subprocess.run([arguments.tools / "clang-format", *mode, *cpp_files()], check=False)
    if arguments.reformat or formatted.returncode != 0:
        return formatted.returncode
    units = json.loads((BUILD / "compile_commands.json").read_text())
    with ThreadPoolExecutor(arguments.jobs) as pool:
        verdicts = list(pool.map(lambda unit: tidy(unit, arguments.tools), units))
    return 0 if units and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
