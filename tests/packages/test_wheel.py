"""The wheel in plain virtual environments, and beside other native packages."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from elsewhere import ENVS, away, check_main_job, files_that_name_the_build, pip_install, run
from harness import BERGY, ROOT

MAIN_JOB = """
import sys, bergy
catalog = bergy.connect(warehouse=sys.argv[1])
catalog.sql("INSERT INTO db.visits SELECT * REPLACE (id + 10 AS id) FROM db.visits")
for version in ("", f"VERSION AS OF {sys.argv[2]}"):
    print(catalog.sql(f"SELECT sum(id)::BIGINT AS n FROM db.visits {version}").to_pylist())
print(open("/proc/self/maps").read())
"""


def check_installation(venv, folder):
    check_main_job(venv / "bin/bergy", folder)
    log = run(*away(venv / "bin/python", "-m", "bergy", "-w", folder / "w", "log", "db.visits"))
    first = log.splitlines()[-1].partition(",")[0]
    output = run(*away(venv / "bin/python", "-c", MAIN_JOB, folder / "w", first))
    assert output.startswith("[{'n': 42}]\n[{'n': 3}]\n")
    assert str((ENVS / "toolchain").resolve()) not in output and f"{ROOT}/" not in output


@pytest.mark.parametrize("version", ["3.11", "3.12"])
def test_the_main_job(venvs, version, tmp_path):
    check_installation(venvs[version], tmp_path)


def test_pip_builds_and_installs_a_repository(scratch, tmp_path):
    # Of the files as they are now: the last commit may be other code, which ccache would not know.
    repository = tmp_path / "repository"
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split(
        "\0"
    ):
        if (ROOT / name).is_file():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, repository / name)
    for words in ("init", "add .", "-c user.name=t -c user.email=t@t commit --no-gpg-sign -m all"):
        run("git", *words.split(), cwd=repository)
    venv = pip_install(scratch / "from-git", f"git+file://{repository}")
    shutil.rmtree(repository)
    check_installation(venv, tmp_path)


def test_the_source_archive_has_what_cmake_needs(tmp_path):
    build = f"from packing.backend import build_sdist; print(build_sdist({str(tmp_path)!r}))"
    with tarfile.open(tmp_path / run(sys.executable, "-c", build, cwd=ROOT / "tools").strip()) as archive:
        archive.extractall(tmp_path / "out", filter="data")
    (source,) = (tmp_path / "out").iterdir()
    assert "Name: bergy\n" in (source / "PKG-INFO").read_text()
    run("make", "toolchain", "pythons", cwd=source)
    toolchain = (ENVS / "toolchain").resolve()
    env = {"BERGY_TOOLCHAIN": str(toolchain), "PATH": f"{toolchain}/bin:{os.environ['PATH']}"}
    run("cmake", "--preset", "release", cwd=source, env=env)


def test_the_wheel_says_what_it_is(wheel, venvs):
    version = run(BERGY, "--version").split()[-1]
    assert re.fullmatch(rf"bergy-{version}-cp311-abi3-manylinux_2_\d+_\w+\.whl", wheel.name)
    show = "import bergy, importlib.metadata as m; print(bergy.__version__, m.version('bergy'))"
    assert run(venvs["3.12"] / "bin/python", "-c", show, cwd="/").split() == [version, version]
    (package,) = venvs["3.12"].glob("lib/*/site-packages/bergy")
    assert (package / "py.typed").exists()
    assert "libarrow " in (package / "_bundle/share/doc/bergy/BUNDLED").read_text()
    assert files_that_name_the_build(package) == []


def test_the_command_inherits_no_ignored_signal_from_python(venvs, tmp_path):
    def ending(program):
        line = [program, "-w", tmp_path, "sql", "-c", "FROM range(100000000)"]
        with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            process.stdout.read(1)
            status = Path(f"/proc/{process.pid}/status").read_text()
            process.stdout.close()
            return re.findall(r"SigIgn.*", status), process.stderr.read(), process.wait()

    assert ending(venvs["3.11"] / "bin/bergy") == ending(BERGY)


BESIDE = """
import ctypes, importlib, os, sys
if sys.argv[2] == "global":
    sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
    ctypes.CDLL("libstdc++.so.6", os.RTLD_GLOBAL)
for name in sys.argv[3:]:
    importlib.import_module(name)
import bergy, duckdb, polars, pyarrow, pyarrow.parquet

catalog = bergy.connect(warehouse=sys.argv[1])
table = catalog.create_table("db.t", schema={"id": "long"})
table.append(pyarrow.table({"id": [1]}))
table.append(polars.DataFrame({"id": [2]}))
table.append(duckdb.sql("SELECT 3::BIGINT AS id"))
rows = table.scan().to_arrow()
assert duckdb.sql("SELECT sum(id) FROM rows").fetchall() == [(6,)]
assert polars.from_arrow(rows)["id"].sum() == 6
assert catalog.sql("SELECT max(id) AS n FROM db.t").to_pylist() == [{"n": 3}]

# Each throws and catches a C++ exception within itself.
for fail, error in [
    (lambda: catalog.sql("SELECT CAST(id || 'x' AS INT) FROM db.t").to_pylist(), bergy.BergyError),
    (lambda: duckdb.sql("SELECT CAST('x' AS INT)").fetchall(), duckdb.Error),
    (lambda: pyarrow.parquet.read_metadata(pyarrow.BufferReader(b"not parquet")), pyarrow.ArrowException),
]:
    try:
        fail()
    except error:
        print("caught")
"""
NEIGHBOURS = ["sqlite3", "ssl", "pyarrow.parquet", "polars", "duckdb"]


@pytest.mark.parametrize("scope", ["local", "global"])
@pytest.mark.parametrize("order", [["bergy", *NEIGHBOURS], [*NEIGHBOURS, "bergy"]], ids=["first", "last"])
def test_it_works_beside_other_native_packages(order, scope, tmp_path):
    python = ROOT / "build/installed/bin/python"
    assert run(python, "-c", BESIDE, tmp_path / "w", scope, *order, cwd=tmp_path) == "caught\n" * 3


def test_no_symbol_is_bound_to_a_stranger(tmp_path):
    """The loader's own account, with the same libraries under their usual names in the global scope."""
    load = f"import ctypes, os; ctypes.CDLL('{ROOT}/build/lib/libbergy.so', os.RTLD_GLOBAL); import bergy"
    env = {"LD_DEBUG": "bindings", "LD_BIND_NOW": "1", "LD_DEBUG_OUTPUT": str(tmp_path / "log")}
    run(ROOT / "build/installed/bin/python", "-c", load, env=env, cwd=tmp_path)
    log = "".join(path.read_text() for path in tmp_path.glob("log.*"))
    pairs = set(re.findall(r"binding file (\S+) \[0\] to (\S+) ", log))
    providers = {to for asker, to in pairs if "site-packages/bergy/" in asker}
    assert any("libarrow" in path for path in providers)
    strangers = {os.path.basename(path) for path in providers if "site-packages/bergy/" not in path}
    allowed = r"(ld-linux|libc\.|libm\.|libgcc_s\.|libresolv\.|libpython|python)"
    assert [name for name in strangers if not re.match(allowed, name)] == []


def test_no_page_says_to_install_from_pypi():
    by_name = re.compile(r"""(pipx?3? install|uv add) +(-\S+ +)*["']?bergy(?![-/\w])""")
    assert by_name.search("pip install -U 'bergy[ray]'")
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("python/**/*.py*")]
    assert [page for page in pages if by_name.search(page.read_text(errors="replace"))] == []
