"""What pip calls (PEP 517). `make` installs the toolchain and builds. There are no editable installs."""

from __future__ import annotations

import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from packing.metadata import dist_info, metadata_files
from packing.project import ROOT, version

SOURCES = ["cmake", "examples", "include", "python", "src", "tests", "tools", "CMakeLists.txt"]
SOURCES += ["CMakePresets.json", "environment.yml", "LICENSE", "Makefile", "pyproject.toml", "README.md"]


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: object = None) -> str:
    for name, text in metadata_files().items():
        path = Path(metadata_directory, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return dist_info()


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    if sys.platform != "linux":
        sys.exit("bergy builds only on Linux")
    # pip isolates a build through PYTHONPATH, which would also hide the packages of the toolchain's Pythons.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    env["BERGY_PACKAGES"] = os.path.abspath(wheel_directory)
    subprocess.run(["make", "wheel", f"PYTHON={sys.executable}"], cwd=ROOT, env=env, check=True)
    return max(Path(wheel_directory).glob("bergy-*.whl"), key=os.path.getmtime).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    name = f"bergy-{version()}"
    with tarfile.open(Path(sdist_directory, f"{name}.tar.gz"), "w:gz") as archive:
        for source in SOURCES:
            archive.add(ROOT / source, f"{name}/{source}", filter=unless_cached)
        with tempfile.TemporaryDirectory() as scratch:
            archive.add(
                Path(scratch, prepare_metadata_for_build_wheel(scratch), "METADATA"), f"{name}/PKG-INFO"
            )
    return f"{name}.tar.gz"


def unless_cached(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if entry.name.endswith("__pycache__") else entry
