"""What a package takes from the toolchain: libraries, time zones and their licences."""

from __future__ import annotations

import functools
import hashlib
import json
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from toolchain import cache_home, ensure

from packing import elf
from packing.project import BUILD, toolchain

# conda's libstdc++ looks for these beside its own folder.
TIME_ZONES = ["share/zoneinfo/tzdata.zi", "share/zoneinfo/leapseconds"]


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


def write_credits(folder: Path) -> None:
    """Lists the conda packages that are bundled, and copies the licences that conda's cache still has."""
    files = {*TIME_ZONES, *(str(path.resolve().relative_to(toolchain())) for path in bundled_libraries())}
    lines = []
    for record in sorted(toolchain().glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        if files.isdisjoint(package["files"]):
            continue
        lines.append(f"{package['name']} {package['version']}: {package.get('license', 'see its package')}\n")
        texts = Path(package.get("extracted_package_dir") or record) / "info/licenses"
        if texts.is_dir():
            shutil.copytree(texts, folder / "licenses" / package["name"])
    (folder / "BUNDLED").write_text("".join(lines))


def bundle(kind: str, add_library: Callable[[Path, Path], None]) -> Path:
    """A prefix with all of it, made once. `add_library` puts a library into the folder that it is given."""

    def fill(prefix: Path) -> None:
        for folder in ("lib", "share/zoneinfo", "share/doc/bergy"):
            (prefix / folder).mkdir(parents=True)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda library: add_library(library, prefix / "lib"), bundled_libraries()))
        for name in TIME_ZONES:
            shutil.copyfile(toolchain() / name, prefix / name)
        write_credits(prefix / "share/doc/bergy")

    tools = [path.read_text() for path in sorted(Path(__file__).parent.glob("*.py"))]
    digest = hashlib.sha256("\n".join([*tools, *sorted(map(str, bundled_libraries()))]).encode()).hexdigest()
    return ensure(cache_home() / f"bundle-{kind}-{digest[:10]}", fill)


def files_in(prefix: Path) -> dict[str, Path]:
    found = (path for path in sorted(prefix.rglob("*")) if path.is_file() and path.name != ".complete")
    return {str(path.relative_to(prefix)): path for path in found}
