"""Builds `db.history`: a metadata file with many snapshots, and no manifests behind them."""

import json
import random
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

from bench.own_data import catalog
from bench.plan_table import SCHEMA, SPEC, Record

FIRST_MS, MS_APART = 1_704_067_200_000, 60_000
COMPACTLY = json.JSONEncoder(separators=(",", ":"))
WRITER = {
    "engine-name": "spark",
    "engine-version": "4.1.4",
    "app-id": "application_1704067200000_0042",
    "iceberg-version": "Apache Iceberg 1.12.0",
}


def snapshots(location: str, count: int) -> Iterator[Record]:
    """An append a minute, as Spark records it."""
    chance = random.Random(0)
    parent: Record = {}
    files = rows = size = 0
    for number in range(1, count + 1):
        snapshot_id, commit_id = chance.getrandbits(63), uuid.UUID(int=chance.getrandbits(128))
        new_files, new_rows = chance.randint(1, 8), chance.randint(1000, 500_000)
        files, rows, size = files + new_files, rows + new_rows, size + 37 * new_rows
        counts = {
            "added-data-files": new_files,
            "added-records": new_rows,
            "added-files-size": 37 * new_rows,
            "changed-partition-count": 1,
            "total-records": rows,
            "total-files-size": size,
            "total-data-files": files,
            "total-delete-files": 0,
            "total-position-deletes": 0,
            "total-equality-deletes": 0,
        }
        yield {
            "sequence-number": number,
            "snapshot-id": snapshot_id,
            **parent,
            "timestamp-ms": FIRST_MS + number * MS_APART,
            "summary": {"operation": "append"} | {key: str(n) for key, n in counts.items()} | WRITER,
            "manifest-list": f"{location}/metadata/snap-{snapshot_id}-1-{commit_id}.avro",
            "schema-id": 0,
        }
        parent = {"parent-snapshot-id": snapshot_id}


def write_array(file: TextIO, name: str, items: Iterable[Record]) -> Record:
    """An item at a time, since a million would take gigabytes as objects. Gives the last."""
    file.write(f'"{name}":[')
    for number, item in enumerate(items):
        file.write(("," if number else "") + COMPACTLY.encode(item))
    file.write("],")
    return item


def metadata_file(folder: Path) -> Path:
    return next(folder.glob("warehouse/**/*.metadata.json"))


def make(folder: Path, count: int) -> None:
    """Also writes the current snapshot's id and rows to `answer.json`."""
    location = catalog(folder).create_table("db.history", SCHEMA, partition_spec=SPEC).location()
    path = metadata_file(folder)
    rest = json.loads(path.read_text())
    del rest["snapshots"], rest["snapshot-log"]
    log = ({key: one[key] for key in ("timestamp-ms", "snapshot-id")} for one in snapshots(location, count))
    with open(path, "w") as file:
        file.write("{")
        last = write_array(file, "snapshots", snapshots(location, count))
        write_array(file, "snapshot-log", log)
        rest |= {
            "last-sequence-number": count,
            "last-updated-ms": last["timestamp-ms"],
            "current-snapshot-id": last["snapshot-id"],
            "refs": {"main": {"snapshot-id": last["snapshot-id"], "type": "branch"}},
        }
        file.write(COMPACTLY.encode(rest).removeprefix("{"))
    (folder / "answer.json").write_text(json.dumps([last["snapshot-id"], last["summary"]["total-records"]]))
