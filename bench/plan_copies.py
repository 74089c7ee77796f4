"""Reads the planning table's manifest list without bergy, and makes a larger table from it."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import fastavro

from bench.own_data import catalog
from bench.plan_table import Record


def local(location: str) -> Path:
    return Path(location.removeprefix("file:"))


def current_state(folder: Path) -> tuple[Record, Record]:
    """The metadata of `db.events`, and the current snapshot within it."""
    with closing(sqlite3.connect(folder / "warehouse/catalog.db")) as database:
        query = "SELECT metadata_location FROM iceberg_tables WHERE table_name = 'events'"
        metadata = json.loads(local(database.execute(query).fetchone()[0]).read_text())
    snapshots = {snapshot["snapshot-id"]: snapshot for snapshot in metadata["snapshots"]}
    return metadata, snapshots[metadata["current-snapshot-id"]]


def read_list(snapshot: Record) -> tuple[Any, list[Record]]:
    """The list's schema, and its rows."""
    with open(local(snapshot["manifest-list"]), "rb") as file:
        reader: Any = fastavro.reader(file)
        return json.loads(reader.metadata["avro.schema"]), list(reader)


def listed_totals(folder: Path) -> list[int]:
    """Files and rows."""
    manifests = read_list(current_state(folder)[1])[1]
    return [
        sum(manifest[f"added_{what}_count"] + manifest[f"existing_{what}_count"] for manifest in manifests)
        for what in ("files", "rows")
    ]


def link(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def make_repeated(folder: Path, source: Path, times: int) -> None:
    """`db.events` with each manifest of the one in `source` under several names."""
    metadata, snapshot = current_state(source)
    schema, manifests = read_list(snapshot)
    copies = []
    for number, manifest in enumerate(manifests * times):
        path = folder / f"m{number}.avro"
        link(local(manifest["manifest_path"]), path)
        copies.append(manifest | {"manifest_path": str(path)})
    snapshot["manifest-list"] = str(folder / "list.avro")
    with open(snapshot["manifest-list"], "wb") as file:
        fastavro.writer(file, schema, copies, "deflate", metadata={"format-version": "2"})
    summary = snapshot["summary"]
    summary |= {key: str(times * int(total)) for key, total in summary.items() if key.startswith("total-")}
    path = folder / "repeated.metadata.json"
    path.write_text(json.dumps(metadata))
    catalog(folder).register_table("db.events", str(path))
