"""Java, and jars from Maven, for the programs that bergy is tested against."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from tools import toolchain

# The tests' data is tiny, so time goes into starting and compiling, not into rows.
QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]


def provide_java():
    """Puts Java and Maven on the PATH, installing them if the machine lacks one."""
    if shutil.which("java") and shutil.which("mvn"):
        return
    prefix = toolchain.environment(Path(__file__).with_name("environment-jvm.yml"))
    os.environ["PATH"] = f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"
    os.environ["JAVA_HOME"] = str(prefix / "lib/jvm")


def pom(artifacts):
    def identity(artifact):
        return "<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>".format(
            *artifact.split(":")
        )

    listed = "".join(f"<dependency>{identity(artifact)}</dependency>" for artifact in artifacts)
    head = f"<modelVersion>4.0.0</modelVersion>{identity('bergy:jars:1')}"
    return f"<project>{head}<dependencies>{listed}</dependencies></project>"


def jars(artifacts):
    """A cached folder with the jars of each GROUP:NAME:VERSION and of all that it needs."""

    def fetch(folder):
        provide_java()
        folder.mkdir()
        (folder / "pom.xml").write_text(pom(artifacts))
        goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={folder}"]
        subprocess.run(["mvn", "-q", "-B", *goal], cwd=folder, check=True)

    digest = hashlib.sha256(" ".join(artifacts).encode()).hexdigest()[:10]
    return toolchain.ensure(toolchain.cache_home() / "jars" / f"{artifacts[0].split(':')[1]}-{digest}", fetch)


def java_command(artifacts, *arguments):
    """Runs Java on the artifacts' jars. The arguments are its options, then a class or source file."""
    provide_java()
    return [str(word) for word in ("java", *QUICK_START, "-cp", jars(artifacts) / "*", *arguments)]
