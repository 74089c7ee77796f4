"""The scenarios recorded from Spark and the tables of other engines, if they are beside the checkout."""

import subprocess
import sys

import pytest
from harness import BERGY, ROOT, environment

SCENARIOS = ROOT.parent / "shared/scenarios"
CORPUS = ROOT.parent / "shared/corpus"


def check(script, *arguments):
    command = [sys.executable, script, "--bergy", BERGY, *arguments]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.skipif(not SCENARIOS.exists(), reason="../shared/scenarios is not there")
@pytest.mark.parametrize("group", ["basics", "evolution", "changes", "history", "maintenance"])
def test_scenarios(group):
    check(SCENARIOS / "run", SCENARIOS / group)


@pytest.mark.skipif(not CORPUS.exists(), reason="../shared/corpus is not there")
def test_tables_that_other_engines_wrote():
    check(CORPUS / "check")
