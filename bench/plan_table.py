"""Builds `db.events` for planning: manifests with full statistics, and no data files behind them."""

import io
import json
import random
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import fastavro
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table.refs import SnapshotRefType
from pyiceberg.table.snapshots import Operation, Snapshot, Summary
from pyiceberg.table.update import AddSnapshotUpdate, SetSnapshotRefUpdate
from pyiceberg.transforms import DayTransform
from pyiceberg.types import LongType, NestedField, TimestampType

from bench.manifest_schemas import MANIFEST, MANIFEST_LIST
from bench.own_data import catalog
from bench.workloads import PLAN_ACCOUNT

Record = dict[str, Any]

NAMES = ["account_id", *(f"measure_{n}" for n in range(18))]
SCHEMA = Schema(
    NestedField(1, "ts", TimestampType()),
    *(NestedField(n, name, LongType()) for n, name in enumerate(NAMES, 2)),
)
SPEC = PartitionSpec(PartitionField(1, 1000, DayTransform(), "ts_day"))
FIRST_DAY, DAYS, MICROS_PER_DAY = 19_723, 1000, 86_400_000_000
MANIFESTS, SNAPSHOT_ID, ROWS_PER_FILE = 40, 1, 1_000_000
# Entries that are compressed once, and then repeated to fill the one large manifest.
REPEATED_ENTRIES = 2000


def entry(location: str, day: int, slot: int, slots: int) -> Record:
    """One of a day's `slots` files, which share the accounts among them."""
    chance = random.Random(day * slots + slot)
    accounts = 2 * PLAN_ACCOUNT
    lows = [day * MICROS_PER_DAY, accounts * slot // slots, *(chance.getrandbits(16) for _ in NAMES[1:])]
    highs = [(day + 1) * MICROS_PER_DAY - 1, accounts * (slot + 1) // slots - 1]
    highs += (low + chance.getrandbits(24) for low in lows[2:])

    def by_column(values: Iterable[object]) -> list[Record]:
        return [{"key": key, "value": value} for key, value in enumerate(values, 1)]

    file = {
        "content": 0,
        "file_path": f"{location}/data/ts_day={day}/{chance.getrandbits(128):032x}.parquet",
        "file_format": "PARQUET",
        "partition": {"ts_day": day},
        "record_count": ROWS_PER_FILE,
        "file_size_in_bytes": chance.randrange(60_000_000, 100_000_000),
        "column_sizes": by_column(chance.getrandbits(22) for _ in lows),
        "value_counts": by_column(ROWS_PER_FILE for _ in lows),
        "null_value_counts": by_column(0 for _ in lows),
        "lower_bounds": by_column(struct.pack("<q", low) for low in lows),
        "upper_bounds": by_column(struct.pack("<q", high) for high in highs),
    }
    return {"status": 1, "snapshot_id": SNAPSHOT_ID, "data_file": file}


def encode(entries: Iterable[Record]) -> bytes:
    metadata = {
        "schema": SCHEMA.model_dump_json(),
        "partition-spec": json.dumps(json.loads(SPEC.model_dump_json())["fields"]),
        "partition-spec-id": "0",
        "format-version": "2",
        "content": "data",
    }
    buffer = io.BytesIO()
    # The fixed marker lets blocks be repeated. The block size is Java's.
    fastavro.writer(buffer, MANIFEST, entries, "deflate", 64_000, metadata, sync_marker=bytes(range(16)))
    return buffer.getvalue()


def write_manifest(path: Path, content: bytes, files: int, days: list[int]) -> Record:
    """Gives the manifest's row in the manifest list."""
    path.write_bytes(content)
    low, high = (struct.pack("<i", day) for day in (min(days), max(days)))
    return {field["name"]: 0 for field in MANIFEST_LIST["fields"]} | {
        "manifest_path": str(path),
        "manifest_length": len(content),
        "sequence_number": 1,
        "min_sequence_number": 1,
        "added_snapshot_id": SNAPSHOT_ID,
        "added_files_count": files,
        "added_rows_count": files * ROWS_PER_FILE,
        "partitions": [{"contains_null": False, "lower_bound": low, "upper_bound": high}],
    }


def create(folder: Path) -> tuple[Any, Path]:
    """The empty table, and its metadata folder."""
    table = catalog(folder).create_table("db.events", SCHEMA, partition_spec=SPEC)
    return table, Path(table.location()) / "metadata"


def commit(table: Any, path: Path, manifests: list[Record]) -> None:
    with open(path, "wb") as file:
        fastavro.writer(file, MANIFEST_LIST, manifests, "deflate", metadata={"format-version": "2"})
    fields = {"snapshot-id": SNAPSHOT_ID, "sequence-number": 1, "manifest-list": str(path), "schema-id": 0}
    snapshot = Snapshot.model_validate(fields | {"summary": Summary(Operation.APPEND)})
    main = {"ref-name": "main", "type": SnapshotRefType.BRANCH, "snapshot-id": SNAPSHOT_ID}
    updates = (AddSnapshotUpdate(snapshot=snapshot), SetSnapshotRefUpdate.model_validate(main))
    table.catalog.commit_table(table, (), updates)


def make_many_manifests(folder: Path, files: int) -> None:
    table, metadata = create(folder)
    slots = -(-files // DAYS)
    size = -(-files // MANIFESTS)
    manifests = []
    for start in range(0, files, size):
        numbers = range(start, min(start + size, files))
        days = [FIRST_DAY + n // slots for n in numbers]
        content = encode(entry(table.location(), FIRST_DAY + n // slots, n % slots, slots) for n in numbers)
        manifests.append(write_manifest(metadata / f"m{start}.avro", content, len(numbers), days))
    commit(table, metadata / "list.avro", manifests)


def make_one_manifest(folder: Path, size: int) -> None:
    """Also writes the plan's right answer to `answer.json`."""
    table, metadata = create(folder)
    header = encode([])
    entries = (entry(table.location(), FIRST_DAY, n, REPEATED_ENTRIES) for n in range(REPEATED_ENTRIES))
    blocks = encode(entries).removeprefix(header)
    repeats = -(-size // len(blocks))
    files = repeats * REPEATED_ENTRIES
    manifest = write_manifest(metadata / "m0.avro", header + blocks * repeats, files, [FIRST_DAY])
    commit(table, metadata / "list.avro", [manifest])
    (folder / "answer.json").write_text(json.dumps([files, files * ROWS_PER_FILE]))
