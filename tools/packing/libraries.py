"""The libraries that bergy loads: those that a package brings, and those that every system has."""

from __future__ import annotations

import functools
from pathlib import Path

from packing import elf
from packing.project import BUILD, toolchain


@functools.cache
def all_libraries() -> list[Path]:
    return [path for path in elf.loaded_by(BUILD / "bin/bergy") if not path.name.startswith("libbergy.")]


def is_bundled(library: Path) -> bool:
    # A process must have only one unwinder, and glibc loads the system's.
    return library.resolve().is_relative_to(toolchain()) and library.name != "libgcc_s.so.1"


def bundled_libraries() -> list[Path]:
    return [library for library in all_libraries() if is_bundled(library)]


def system_libraries() -> list[Path]:
    return [library for library in all_libraries() if not is_bundled(library)]
