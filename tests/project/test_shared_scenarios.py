"""The scenarios recorded from Spark, if they are beside the checkout."""

import subprocess
import sys

import pytest
from harness import BERGY, ROOT, environment

SCENARIOS = ROOT.parent / "shared/scenarios"


@pytest.mark.skipif(not SCENARIOS.exists(), reason="../shared/scenarios is not there")
def test_basics():
    command = [sys.executable, SCENARIOS / "run", "--bergy", BERGY, SCENARIOS / "basics"]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
