"""Packs what has been built, and prints the path of the result."""

from __future__ import annotations

import argparse
from pathlib import Path

from packing.archive import build_archive
from packing.installed import install_for_tests
from packing.project import BUILD
from packing.wheel import build_wheel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["wheel", "archive", "installed"])
    parser.add_argument("--into", type=Path, default=BUILD, help="the folder of a wheel or an archive")
    parser.add_argument("--compression", type=int, choices=range(10), default=6, help="0 is none")
    arguments = parser.parse_args()
    if arguments.what == "installed":
        print(install_for_tests())
    else:
        arguments.into.mkdir(parents=True, exist_ok=True)
        build = build_wheel if arguments.what == "wheel" else build_archive
        print(build(arguments.into, arguments.compression))


if __name__ == "__main__":
    main()
