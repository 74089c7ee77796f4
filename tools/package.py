"""Packs the command, the library, its headers and the libraries that they load into one archive.

The archive runs from any folder, on any Linux with the same architecture and a recent C library.
"""

from __future__ import annotations

import argparse
import json
import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def libraries_from(toolchain: Path, program: Path) -> list[Path]:
    paths = map(Path, re.findall(r"=> (.+) \(0x", output_of("ldd", program)))
    return [path for path in paths if path.resolve().is_relative_to(toolchain)]


def credits(toolchain: Path, libraries: list[Path]) -> str:
    """The conda packages that the libraries came from, with their licences."""
    bundled = {str(path.resolve().relative_to(toolchain)) for path in libraries}
    packages = [json.loads(path.read_text()) for path in sorted(toolchain.glob("conda-meta/*.json"))]
    return "".join(
        f"{package['name']} {package['version']}: {package.get('license', 'see its package')}\n"
        for package in packages
        if bundled.intersection(package["files"])
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--into", type=Path, help="the archive's folder (default: the build folder)")
    arguments = parser.parse_args()
    build: Path = arguments.build.resolve()
    toolchain = (build / "env/toolchain").resolve()
    version = output_of(build / "bin/bergy", "--version").split()[-1]
    name = f"bergy-{version}-linux-{platform.machine()}"

    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch) / name
        output_of(toolchain / "bin/cmake", "--install", build, "--prefix", prefix)
        libraries = libraries_from(toolchain, prefix / "bin/bergy")
        for library in libraries:
            shutil.copy(library, prefix / "lib")
        (prefix / "share/doc/bergy/BUNDLED").write_text(credits(toolchain, libraries))
        print(shutil.make_archive(str((arguments.into or build) / name), "gztar", scratch, name))


if __name__ == "__main__":
    main()
