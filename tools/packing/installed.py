"""build/installed: a virtual environment for tests, which has the wheel and sees its neighbours."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

from packing.project import BUILD, ENVS, ROOT, output_of, tool_files
from packing.wheel import build_wheel, extensions, own_library, python_files


def state_of_inputs() -> str:
    inputs = [BUILD / "bin/bergy", own_library(), *extensions(), *python_files().values()]
    inputs += [ROOT / "pyproject.toml", *tool_files()]
    return "".join(f"{path} {path.stat().st_mtime_ns}\n" for path in inputs)


def site_packages(venv: Path) -> Path:
    (folder,) = venv.glob("lib/python*/site-packages")
    return folder


def install_for_tests() -> Path:
    venv, neighbours = BUILD / "installed", (ENVS / "neighbours").resolve()
    stamp, state = venv / "inputs.txt", f"{neighbours}\n{state_of_inputs()}"
    if stamp.exists() and stamp.read_text() == state:
        return venv
    with tempfile.TemporaryDirectory() as scratch:
        wheel = build_wheel(Path(scratch), compression=0)
        shutil.rmtree(venv, ignore_errors=True)
        output_of(neighbours / "bin/python", "-m", "venv", "--without-pip", venv)
        (site_packages(venv) / "neighbours.pth").write_text(f"{site_packages(neighbours)}\n")
        output_of(venv / "bin/python", "-m", "pip", "install", "--no-index", "--ignore-installed", wheel)
    stamp.write_text(state)
    return venv
