"""`make install` and the archive, as another CMake project finds them."""

import os
import shutil

import pytest
from elsewhere import TOOLCHAIN, away, files_that_name_the_build, run
from harness import ROOT

QUICKSTART = "in Oslo: 2\nafter the rollback: 2\n"
COMPLETIONS = ["bash-completion/completions/bergy", "zsh/site-functions/_bergy"]
COMPLETIONS += ["fish/vendor_completions.d/bergy.fish"]


def test_the_example_builds_against_an_installed_bergy(tmp_path):
    prefix, build = tmp_path / "prefix", tmp_path / "build"
    env = {"PATH": f"{TOOLCHAIN}/bin:{os.environ['PATH']}", "CMAKE_PREFIX_PATH": f"{prefix}:{TOOLCHAIN}"}
    run("cmake", "--install", ROOT / "build", "--prefix", prefix, env=env)
    run("cmake", "-GNinja", "-S", ROOT / "examples", "-B", build, env=env)
    run("cmake", "--build", build, env=env)
    assert run(build / "quickstart", tmp_path / "w") == QUICKSTART
    total = run(prefix / "bin/bergy", "-w", tmp_path / "w", "sql", "-c", "SELECT sum(id) n FROM db.visits")
    assert total == "n\n3\n"


def test_the_example_builds_against_the_archive_with_the_systems_compiler(archive, tmp_path):
    if (
        not (shutil.which("cmake") and shutil.which("g++"))
        or int(run("g++", "-dumpversion").split(".")[0]) < 12
    ):
        pytest.skip("the system lacks CMake, or g++ 12 or newer")
    source, build = shutil.copytree(ROOT / "examples", tmp_path / "examples"), tmp_path / "build"
    run(
        *away(
            "cmake", "-S", source, "-B", build, "-DCMAKE_CXX_COMPILER=g++", f"-DCMAKE_PREFIX_PATH={archive}"
        )
    )
    run(*away("cmake", "--build", build))
    assert run(*away(build / "quickstart", tmp_path / "w")) == QUICKSTART


def test_the_archive_does_not_name_the_build(archive):
    assert files_that_name_the_build(archive) == []


def test_the_archive_has_completions_and_credits(archive):
    for shell, name in zip(("bash", "zsh", "fish"), COMPLETIONS, strict=True):
        assert (archive / "share" / name).read_text() == run(archive / "bin/bergy", "completions", shell)
    assert "libarrow " in (archive / "share/doc/bergy/BUNDLED").read_text()
