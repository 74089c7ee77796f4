"""`verify` on the tables that other engines wrote, if they are beside the checkout."""

import json

import pytest
from harness import ROOT

CORPUS = ROOT.parent / "shared/corpus"
TABLES = json.loads((CORPUS / "index.json").read_text()) if CORPUS.exists() else []
# The kind of fault, and whether it is of a manifest or list. The other oddities are none.
FAULTS = {
    "wrong-file-size": ("size", False),
    "wrong-record-count": ("row-count", False),
    "wrong-manifest-length": ("size", True),
    "older-snapshots-incomplete": ("missing", True),
}


@pytest.mark.skipif(not CORPUS.exists(), reason="../shared/corpus is not there")
@pytest.mark.parametrize("table", TABLES, ids=lambda table: table["path"])
def test_the_listed_oddities_are_found_and_nothing_else(bergy, table):
    expected = {FAULTS[oddity] for oddity in table["oddities"] if oddity in FAULTS}
    # The recorded locations must never be opened.
    recorded = {table["location"], *table["path_prefixes"]}
    relocations = [f"--relocate={prefix}={CORPUS / table['path']}" for prefix in sorted(recorded)]
    (report,) = bergy.rows(*relocations, "verify", CORPUS / table["metadata"], code=5 if expected else 0)
    assert {(fault["kind"], "/metadata/" in fault["file"]) for fault in report["faults"]} == expected
    if "delete-paths-differ-from-manifest-paths" in table["oddities"]:
        assert {note["kind"] for note in report["notes"]} == {"dangling-deletes"}
