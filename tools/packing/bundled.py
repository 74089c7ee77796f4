"""What a package takes from the toolchain: libraries, time zones and their licences."""

from __future__ import annotations

import hashlib
import json
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from toolchain import cache_home, ensure

from packing.libraries import bundled_libraries
from packing.portable import copy_portable
from packing.private import make_private, private_name
from packing.project import tool_files, toolchain
from packing.trust import compile_trust, redirect_to_trust

# conda's libstdc++ looks for these beside its own folder.
TIME_ZONES = ["share/zoneinfo/tzdata.zi", "share/zoneinfo/leapseconds"]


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


def add_library(library: Path, folder: Path, private: bool) -> None:
    target = folder / (private_name(library.name) if private else library.name)
    copy_portable(library, target, ".")
    redirect_to_trust(target)
    if private:
        make_private(target)


def fill(prefix: Path, private: bool) -> None:
    for folder in ("lib", "share/zoneinfo", "share/doc/bergy"):
        (prefix / folder).mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(4) as pool:
        libraries = [*bundled_libraries(), compile_trust(Path(scratch))]
        list(pool.map(lambda library: add_library(library, prefix / "lib", private), libraries))
    for name in TIME_ZONES:
        shutil.copyfile(toolchain() / name, prefix / name)
    write_credits(prefix / "share/doc/bergy")


def bundle(private: bool) -> Path:
    """A prefix with all of it, made once for a toolchain and a state of these tools."""
    inputs = [*(path.read_text() for path in tool_files()), *sorted(map(str, bundled_libraries()))]
    digest = hashlib.sha256(repr((inputs, private)).encode()).hexdigest()[:10]
    return ensure(cache_home() / f"bundle-{digest}", lambda prefix: fill(prefix, private))


def files_in(prefix: Path) -> dict[str, Path]:
    found = (path for path in sorted(prefix.rglob("*")) if path.is_file() and path.name != ".complete")
    return {str(path.relative_to(prefix)): path for path in found}
