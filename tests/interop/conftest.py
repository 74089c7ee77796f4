"""One warehouse and one Spark serve the whole run. Each test works on tables of its own."""

import itertools
import os
import time

import pytest
from harness import Bergy
from interop.engines import Java, PyIceberg, Spark
from interop.proxy import Proxy
from interop.services import minio_server, postgres_server
from interop.spark_session import spark_session

# PySpark gives instants in the process's zone.
os.environ.update(TZ="UTC", AWS_EC2_METADATA_DISABLED="true")
time.tzset()

NUMBERS = itertools.count(1)


@pytest.fixture(scope="session")
def bergy(tmp_path_factory):
    command = Bergy(tmp_path_factory.mktemp("shared") / "warehouse")
    command.sql("CREATE NAMESPACE db")
    return command


@pytest.fixture(scope="session")
def spark(bergy, tmp_path_factory):
    with spark_session(bergy.warehouse, tmp_path_factory.mktemp("spark")) as session:
        yield Spark(session)


@pytest.fixture(scope="session")
def java(spark):
    return Java(spark.session)


@pytest.fixture(scope="session")
def pyiceberg(bergy):
    return PyIceberg(bergy.warehouse)


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with minio_server(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def bucket(minio):
    return minio.bucket()


@pytest.fixture
def proxy(minio):
    with Proxy(minio.url) as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture(params=["bergy", "spark"])
def writer(request):
    """Runs a test once with each of the engines that speak SQL."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def table():
    """A name that no table has yet."""
    return f"db.t{next(NUMBERS)}"
