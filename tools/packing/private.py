"""Gives libraries and their symbols names that nothing else in a Python process has.

The process may hold another libstdc++, Arrow, SQLite or OpenSSL. The loader would take that one for ours if
the file names matched, and bind us to its symbols if it was loaded with RTLD_GLOBAL, as Ray and torch do, or
if they are GNU_UNIQUE.
"""

from __future__ import annotations

import functools
import re
from pathlib import Path

from packing import elf
from packing.libraries import system_libraries

PYTHON_SYMBOL = re.compile(r"_?Py[A-Z_]")


def private_name(library: str) -> str:
    return f"bergy-{library}"


@functools.cache
def system_symbols() -> set[str]:
    return set().union(*(elf.symbols(library, "--defined-only") for library in system_libraries()))


def make_private(binary: Path) -> None:
    """Renames what the binary defines and what it asks for alike, so each file can be done alone."""
    ours = {name for name in elf.symbols(binary) - system_symbols() if not PYTHON_SYMBOL.match(name)}
    # Debuggers and profilers still demangle a name with such an ending.
    elf.rename_symbols(binary, {name: f"{name}.bergy" for name in ours})

    system = {library.name for library in system_libraries()}
    needed = [name for name in elf.needed_by(binary) if name not in system]
    edits = [word for name in needed for word in ("--replace-needed", name, private_name(name))]
    if binary.name.startswith(private_name("")):
        edits += ["--set-soname", binary.name]
    elf.patchelf(*edits, binary)
