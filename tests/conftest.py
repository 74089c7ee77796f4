import pytest
from harness import Bergy


@pytest.fixture
def bergy(tmp_path):
    return Bergy(tmp_path / "warehouse")
