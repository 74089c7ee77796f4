import tempfile
from pathlib import Path

import pytest
from elsewhere import ENVS, pack, pip_install, run


@pytest.fixture(scope="session")
def scratch():
    """For a gigabyte of packages, which pytest's own folders would keep for three runs."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture(scope="session")
def wheel(scratch):
    return Path(pack("wheel", scratch))


@pytest.fixture(scope="session")
def venvs(wheel, scratch):
    """A plain virtual environment with the wheel, by the version of its Python."""
    pythons = {version: (ENVS / f"python{version}/bin/python").resolve() for version in ("3.11", "3.12")}
    return {version: pip_install(scratch / version, wheel, python) for version, python in pythons.items()}


@pytest.fixture(scope="session")
def archive(scratch):
    """Unpacked, and moved to a folder with a space in its name."""
    folder = scratch / "archive"
    run("tar", "-xf", pack("archive", folder), "-C", folder)
    (unpacked,) = (path for path in folder.iterdir() if path.is_dir())
    return unpacked.rename(folder / "moved away")


@pytest.fixture(params=["wheel", "archive"])
def command(request):
    if request.param == "wheel":
        return request.getfixturevalue("venvs")["3.11"] / "bin/bergy"
    return request.getfixturevalue("archive") / "bin/bergy"
