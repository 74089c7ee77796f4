"""These tests run on the installed wheel: see `make installed`."""

import os

import pytest

import bergy as package

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture
def catalog(tmp_path):
    return package.connect(tmp_path / "warehouse", properties={"fsync": False})
