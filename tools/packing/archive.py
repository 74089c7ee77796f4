"""The archive: the command, the library, its headers and the libraries that they load."""

from __future__ import annotations

import platform
import shutil
import tempfile
from pathlib import Path

from packing import elf
from packing.bundled import bundle
from packing.paths import forget_toolchain
from packing.project import BUILD, output_of, toolchain, version


def add_binary(source: Path, target: Path, libraries: str) -> None:
    elf.copy_stripped(source, target)
    elf.set_search_path(target, libraries)
    forget_toolchain(target)


def add_library(library: Path, folder: Path) -> None:
    add_binary(library, folder / library.name, ".")


def build_archive(into: Path) -> Path:
    name = f"bergy-{version()}-linux-{platform.machine()}"
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch) / name
        shutil.copytree(bundle("archive", add_library), prefix, ignore=shutil.ignore_patterns(".complete"))
        output_of(toolchain() / "bin/cmake", "--install", BUILD, "--prefix", prefix)
        add_binary(BUILD / "bin/bergy", prefix / "bin/bergy", "../lib")
        add_library(BUILD / f"lib/libbergy.so.{version()}", prefix / "lib")
        return Path(shutil.make_archive(str(into / name), "gztar", scratch, name))
