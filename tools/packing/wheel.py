"""The wheel: the Python package, with the command and all libraries in bergy/_bundle."""

from __future__ import annotations

import base64
import hashlib
import platform
import stat
import tempfile
import zipfile
from pathlib import Path

from packing import elf
from packing.bundled import bundle, files_in
from packing.metadata import dist_info, metadata_files
from packing.portable import copy_portable
from packing.private import make_private, private_name
from packing.project import BUILD, ROOT, version

BUNDLE = "bergy/_bundle"


def add_binary(source: Path, target: Path, libraries: str) -> None:
    copy_portable(source, target, libraries)
    make_private(target)


def python_files() -> dict[str, Path]:
    files = files_in(ROOT / "python")
    return {name: path for name, path in files.items() if name.endswith((".py", ".pyi", "py.typed"))}


def extensions() -> list[Path]:
    return sorted(BUILD.glob("python/_native.*.so"))


def own_library() -> Path:
    return BUILD / f"lib/libbergy.so.{version().split('.')[0]}"


def add_own_binaries(folder: Path) -> None:
    add_binary(own_library(), folder / BUNDLE / "lib" / private_name(own_library().name), ".")
    add_binary(BUILD / "bin/bergy", folder / BUNDLE / "bin/bergy", "../lib")
    for extension in extensions():
        add_binary(extension, folder / "bergy" / extension.name, "_bundle/lib")


def write_zip(target: Path, files: dict[str, Path], texts: dict[str, str], compression: int) -> None:
    record = []
    with zipfile.ZipFile(target, "w") as wheel:

        def add(name: str, content: bytes, mode: int = 0o644) -> None:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | mode) << 16
            wheel.writestr(
                entry, content, zipfile.ZIP_DEFLATED if compression else zipfile.ZIP_STORED, compression
            )
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
            record.append(f"{name},sha256={digest},{len(content)}\n")

        for name, path in sorted(files.items()):
            add(name, path.read_bytes(), 0o755 if path.stat().st_mode & stat.S_IXUSR else 0o644)
        for name, text in texts.items():
            add(name, text.encode())
        add(f"{dist_info()}/RECORD", "".join([*record, f"{dist_info()}/RECORD,,\n"]).encode())


def build_wheel(into: Path, compression: int) -> Path:
    files = python_files()
    files |= {f"{BUNDLE}/{name}": path for name, path in files_in(bundle(private=True)).items()}
    with tempfile.TemporaryDirectory() as scratch:
        add_own_binaries(Path(scratch))
        files |= files_in(Path(scratch))
        binaries = [path for name, path in files.items() if ".so" in path.name or name.endswith("bin/bergy")]
        tag = f"cp311-abi3-manylinux_2_{elf.glibc_needed(binaries)}_{platform.machine()}"
        about = f"Wheel-Version: 1.0\nGenerator: bergy\nRoot-Is-Purelib: false\nTag: {tag}\n"
        target = into / f"bergy-{version()}-{tag}.whl"
        write_zip(target, files, metadata_files() | {f"{dist_info()}/WHEEL": about}, compression)
    return target
