"""The installed library, as another project finds it."""

import subprocess
import sys

from harness import ROOT, environment

TOOLCHAIN = (ROOT / "build/env/toolchain").resolve()


def run(*command):
    env = environment()
    env["PATH"] = f"{TOOLCHAIN}/bin:{env['PATH']}"
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_example_builds_against_an_installed_bergy(tmp_path):
    prefix, build = tmp_path / "prefix", tmp_path / "build"
    run("cmake", "--install", ROOT / "build", "--prefix", prefix)
    run("cmake", "-GNinja", "-S", ROOT / "examples", "-B", build, f"-DCMAKE_PREFIX_PATH={prefix};{TOOLCHAIN}")
    run("cmake", "--build", build)
    assert run(build / "quickstart", tmp_path / "w") == "in Oslo: 2\nafter the rollback: 2\n"
    assert (
        run(prefix / "bin/bergy", "-w", tmp_path / "w", "sql", "-c", "SELECT sum(id) n FROM db.visits")
        == "n\n3\n"
    )


def test_the_package_needs_nothing_of_the_toolchain(tmp_path):
    archive = run(sys.executable, ROOT / "tools/package.py", "archive", "--into", tmp_path).strip()
    run("tar", "-xf", archive, "-C", tmp_path)
    (program,) = tmp_path.glob("*/bin/bergy")
    assert str(TOOLCHAIN) not in run("ldd", program)
    assert run(program, "-w", tmp_path / "w", "sql", "-c", "SELECT 6 * 7 AS n") == "n\n42\n"
    assert "libarrow " in (program.parents[1] / "share/doc/bergy/BUNDLED").read_text()
