"""The include graph of docs/architecture.md."""

import re

import pytest
from harness import ROOT

MAY_USE = {
    "base": [],
    "schema": ["base"],
    "expr": ["schema"],
    "metadata": ["schema"],
    "storage": ["base"],
    "cloud": ["storage"],
    "avro": ["schema"],
    "manifest": ["metadata", "storage", "expr", "avro"],
    "catalog": ["metadata", "storage"],
    "columns": ["expr"],
    "datafile": ["columns", "metadata", "storage", "avro"],
    "scan": ["manifest", "datafile"],
    "write": ["datafile"],
    "commit": ["manifest", "catalog"],
    "table": ["scan", "write", "commit", "cloud"],
    "maintain": ["table"],
    "tasks": ["maintain"],
    "load": ["table"],
    "ingest": ["load", "maintain"],
    "sql": ["load", "maintain"],
    "server": ["maintain"],
    "cli": [],
    "python": [],
}


def reach(module):
    return {module}.union(*map(reach, MAY_USE[module]))


def included_folders(folder):
    text = "".join(path.read_text() for path in folder.iterdir() if path.is_file())
    return set(re.findall(r'^#include ["<](\w+)/', text, re.MULTILINE))


@pytest.mark.parametrize("module", sorted(path.name for path in (ROOT / "src").iterdir() if path.is_dir()))
def test_a_module_includes_only_what_it_may(module):
    included = included_folders(ROOT / "src" / module)
    assert included & set(MAY_USE) <= reach(module)
    if "columns" not in reach(module) and module not in ("cli", "cloud", "python"):
        assert not included & {"arrow", "parquet"}


def test_public_headers_include_only_each_other():
    assert included_folders(ROOT / "include/bergy") == {"bergy"}
