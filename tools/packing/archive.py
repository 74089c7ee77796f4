"""The archive: what `make install` installs, with Arrow's headers and every library that is loaded."""

from __future__ import annotations

import platform
import shutil
import tarfile
import tempfile
from pathlib import Path

from packing.bundled import bundle
from packing.portable import copy_portable
from packing.project import BUILD, ROOT, output_of, toolchain, version


def fill_prefix(prefix: Path) -> None:
    shutil.copytree(bundle(private=False), prefix, ignore=shutil.ignore_patterns(".complete"))
    output_of(toolchain() / "bin/cmake", "--install", BUILD, "--prefix", prefix)
    copy_portable(BUILD / "bin/bergy", prefix / "bin/bergy", "../lib")
    library = f"lib/libbergy.so.{version()}"
    copy_portable(BUILD / library, prefix / library, ".")

    shutil.copytree(toolchain() / "include/arrow", prefix / "include/arrow")
    (arrow,) = prefix.glob("lib/libarrow.so.*")
    (prefix / "lib/libarrow.so").symlink_to(arrow.name)
    shutil.copy(ROOT / "cmake/bergy-bundled.cmake", prefix / "lib/cmake/bergy")


def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    return entry.replace(uid=0, gid=0, uname="root", gname="root", deep=False)


def build_archive(into: Path, compression: int) -> Path:
    name = f"bergy-{version()}-linux-{platform.machine()}"
    target = into / f"{name}.tar.gz"
    with tempfile.TemporaryDirectory() as scratch:
        fill_prefix(Path(scratch) / name)
        with tarfile.open(target, "w:gz", compresslevel=compression) as archive:
            archive.add(Path(scratch) / name, name, filter=without_owner)
    return target
