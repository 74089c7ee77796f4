"""Starts a local Spark on a warehouse, after fetching the Java and the jars that it needs."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from pyspark.sql import SparkSession

from tools import toolchain

ARTIFACTS = ["org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0", "org.xerial:sqlite-jdbc:3.53.4.0"]


def provide_java():
    if shutil.which("java") and shutil.which("mvn"):
        return
    prefix = toolchain.environment(Path(__file__).with_name("environment-jvm.yml"))
    os.environ["PATH"] = f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"
    os.environ["JAVA_HOME"] = str(prefix / "lib/jvm")


def jar(artifact):
    def fetch(folder):
        options = [f"-Dartifact={artifact}", f"-DoutputDirectory={folder}"]
        subprocess.run(["mvn", "-q", "-B", "dependency:copy", *options], cwd=folder.parent, check=True)

    folder = toolchain.ensure(toolchain.cache_home() / "jars" / artifact.replace(":", "-"), fetch)
    (path,) = folder.glob("*.jar")
    return str(path)


def settings(warehouse, scratch):
    catalog = {
        "type": "jdbc",
        "uri": f"jdbc:sqlite:{warehouse}/catalog.db",
        "jdbc.schema-version": "V1",
        "warehouse": str(warehouse),
        "cache-enabled": "false",
    }
    return {f"spark.sql.catalog.bergy.{key}": value for key, value in catalog.items()} | {
        "spark.sql.catalog.bergy": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.defaultCatalog": "bergy",
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.driver.extraClassPath": os.pathsep.join(jar(artifact) for artifact in ARTIFACTS),
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.local.dir": str(scratch),
        "spark.sql.warehouse.dir": str(scratch / "unused"),
        "spark.sql.session.timeZone": "UTC",
        # The tables are tiny, so time goes into compiling and scheduling, not into rows.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
    }


@contextmanager
def spark_session(warehouse, scratch):
    provide_java()
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    session = SparkSession.builder.master("local[1]").config(map=settings(warehouse, scratch)).getOrCreate()
    gateway = session.sparkContext._gateway
    try:
        yield session
    finally:
        session.stop()
        gateway.shutdown()
        gateway.proc.stdin.close()  # The JVM exits when its input ends.
        gateway.proc.wait(timeout=60)
