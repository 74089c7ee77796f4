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
FALSE_ALARMS = {"name_mapping": "a column that the name mapping has lost counts as nulls"} | dict.fromkeys(
    [
        "iceberg_legacy_partition_schema_evolution_orc",
        "iceberg_v3_all_types",
        "test_complex_default",
        "trino_variant",
        "merch_v1",
    ],
    "the files that a snapshot added are not found in its manifests",
)


def case(table):
    reason = FALSE_ALARMS.get(table["path"].rpartition("/")[2], "")
    return pytest.param(
        table, id=table["path"], marks=pytest.mark.xfail(bool(reason), strict=True, reason=reason)
    )


@pytest.mark.skipif(not CORPUS.exists(), reason="../shared/corpus is not there")
@pytest.mark.parametrize("table", [case(table) for table in TABLES])
def test_the_listed_oddities_are_found_and_nothing_else(bergy, table):
    expected = {FAULTS[oddity] for oddity in table["oddities"] if oddity in FAULTS}
    # The recorded locations must never be opened.
    recorded = {table["location"], *table["path_prefixes"]}
    relocations = [f"--relocate={prefix}={CORPUS / table['path']}" for prefix in sorted(recorded)]
    (report,) = bergy.rows(*relocations, "verify", CORPUS / table["metadata"], code=5 if expected else 0)
    assert {(fault["kind"], "/metadata/" in fault["file"]) for fault in report["faults"]} == expected
    if "delete-paths-differ-from-manifest-paths" in table["oddities"]:
        assert {note["kind"] for note in report["notes"]} == {"dangling-deletes"}
