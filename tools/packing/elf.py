"""Reads and edits programs and shared libraries."""

from __future__ import annotations

import platform
import re
import tempfile
from pathlib import Path

from packing.project import ENVS, output_of, toolchain


def binutils(name: str, *arguments: str | Path) -> str:
    return output_of(toolchain() / f"bin/{platform.machine()}-conda-linux-gnu-{name}", *arguments)


def patchelf(*arguments: str | Path) -> str:
    return output_of(ENVS / "python3.12/bin/patchelf", *arguments)


def loaded_by(binary: Path) -> list[Path]:
    """Every library, at any depth, under the name by which it is asked for."""
    return [Path(path) for path in re.findall(r"^\s*(?:\S+ => )?(/.+) \(0x", output_of("ldd", binary), re.M)]


def needed_by(binary: Path) -> list[str]:
    return patchelf("--print-needed", binary).split()


def symbols(binary: Path, *options: str) -> set[str]:
    listing = binutils("nm", "--dynamic", "--portability", "--without-symbol-versions", *options, binary)
    # Absolute symbols are the names of versions.
    return {name for name, kind, *_ in map(str.split, listing.splitlines()) if kind != "A"}


def glibc_needed(binaries: list[Path]) -> int:
    """The x of the oldest glibc 2.x that loads them all."""
    return max(map(int, re.findall(r" GLIBC_2\.(\d+)", binutils("objdump", "-p", *binaries))))


def copy_stripped(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    binutils("strip", "--strip-unneeded", "-o", target, source)
    target.chmod(0o755)


def set_search_path(binary: Path, folder: str) -> None:
    """To a folder relative to the binary's own. RPATH, unlike RUNPATH, goes before LD_LIBRARY_PATH."""
    patchelf("--force-rpath", "--set-rpath", f"$ORIGIN/{folder}", binary)


def rename_symbols(binary: Path, names: dict[str, str]) -> None:
    with tempfile.NamedTemporaryFile("w") as listing:
        listing.writelines(f"{old} {new}\n" for old, new in sorted(names.items()))
        listing.flush()
        patchelf("--rename-dynamic-symbols", listing.name, binary)
