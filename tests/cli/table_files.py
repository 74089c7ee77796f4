"""Looks at a table's files behind bergy's back, and falsifies them as a careless writer would."""

import io
import json
import os
import sqlite3
import struct
import subprocess
import time
import zlib
from contextlib import closing, contextmanager
from pathlib import Path

from harness import environment

DAY_MS = 86_400_000


def attempt(bergy, *arguments):
    """Runs a command that may fail."""
    command = bergy.command("--format", "jsonl", *arguments)
    return subprocess.run(
        command, capture_output=True, errors="replace", env=environment(), timeout=120, check=False
    )


def bytes_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def make_old(*places, days=10):
    then = time.time() - days * 86_400
    for place in places:
        for path in (place, *place.rglob("*")):
            os.utime(path, (then, then), follow_symlinks=False)


def flip(path, offset, bit=0):
    content = bytearray(path.read_bytes())
    content[offset] ^= 1 << bit
    path.write_bytes(content)


def paths(bergy, query):
    return [Path(path) for path in bergy.column(query)]


def data_files(bergy, table="db.t"):
    return sorted(paths(bergy, f"SELECT file_path FROM {table}.data_files"))


def snapshots(bergy):
    return json.loads(metadata_file(bergy).read_text()).get("snapshots", [])


def snapshot_ids(bergy):
    return [snapshot["snapshot-id"] for snapshot in snapshots(bergy)]


def manifest_lists(bergy):
    return [Path(snapshot["manifest-list"]) for snapshot in snapshots(bergy)]


def verify(bergy, *more, table="db.t", code=0):
    (report,) = bergy.rows("verify", table, *more, code=code)
    return report


def metadata_file(bergy):
    query = "SELECT metadata_location FROM iceberg_tables WHERE table_namespace = 'db' AND table_name = 't'"
    with closing(sqlite3.connect(bergy.warehouse / "catalog.db")) as catalog:
        return Path(catalog.execute(query).fetchone()[0])


@contextmanager
def changing_metadata(bergy):
    path = metadata_file(bergy)
    metadata = json.loads(path.read_text())
    yield metadata
    path.write_text(json.dumps(metadata))


def make_snapshots_old(bergy, days, count=None):
    """Dates the first `count` snapshots of db.t back."""
    with changing_metadata(bergy) as metadata:
        for each in metadata["snapshots"][:count] + metadata["snapshot-log"][:count]:
            each["timestamp-ms"] -= days * DAY_MS


def read_long(stream):
    number = shift = 0
    while (byte := stream.read(1)[0]) & 0x80:
        number |= (byte & 0x7F) << shift
        shift += 7
    number |= byte << shift
    return (number >> 1) ^ -(number & 1)


def long_bytes(number):
    number = (number << 1) ^ (number >> 63)
    more = bytearray()
    while number > 0x7F:
        more.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*more, number])


def decode(schema, stream):
    """As much of Avro as the manifests of these tests need. A map is a list of pairs."""
    match schema:
        case ["null", other]:
            return decode(other, stream) if read_long(stream) else None
        case {"type": "record", "fields": fields}:
            return {field["name"]: decode(field["type"], stream) for field in fields}
        case {"type": "array", "items": item}:
            items = []
            while count := read_long(stream):
                items += [decode(item, stream) for _ in range(count)]
            return items
        case {"type": plain}:
            return decode(plain, stream)
        case "int" | "long" | "boolean":
            return stream.read(1) == b"\1" if schema == "boolean" else read_long(stream)
    content = stream.read(read_long(stream))
    return content.decode() if schema == "string" else content


def encode(schema, value):
    match schema:
        case ["null", other]:
            return b"\0" if value is None else b"\2" + encode(other, value)
        case {"type": "record", "fields": fields}:
            return b"".join(encode(field["type"], value[field["name"]]) for field in fields)
        case {"type": "array", "items": item}:
            items = b"".join(encode(item, each) for each in value)
            return (long_bytes(len(value)) + items if value else b"") + b"\0"
        case {"type": plain}:
            return encode(plain, value)
        case "int" | "long" | "boolean":
            return bytes([value]) if schema == "boolean" else long_bytes(value)
    content = value.encode() if schema == "string" else value
    return long_bytes(len(content)) + content


PAIR = {"type": "record", "fields": [{"name": "key", "type": "string"}, {"name": "value", "type": "string"}]}
HEADER = {"type": "array", "items": PAIR}


@contextmanager
def changing_avro(path):
    """Yields the records, and writes them back without bergy's checksums, as another engine would."""
    stream = io.BytesIO(path.read_bytes()[4:])
    header = {pair["key"]: pair["value"] for pair in decode(HEADER, stream)}
    schema = json.loads(header["avro.schema"])
    marker = stream.read(16)
    records = []
    while stream.tell() < len(stream.getvalue()):
        count = read_long(stream)
        block = io.BytesIO(zlib.decompress(decode("bytes", stream), -15))
        records += [decode(schema, block) for _ in range(count)]
        stream.read(16)
    yield records
    pairs = [{"key": key, "value": value} for key, value in header.items() if not key.startswith("bergy.")]
    block = zlib.compress(b"".join(encode(schema, record) for record in records))[2:-4]
    body = long_bytes(len(records)) + encode("bytes", block) + marker
    path.write_bytes(b"Obj\1" + encode(HEADER, pairs) + marker + body)


@contextmanager
def changing_entries(bergy, manifest):
    """Yields a manifest's entries. Afterwards the lists have its new length and agree with its row counts."""
    with changing_avro(manifest) as entries:
        yield entries
    rows = {
        f"{name}_rows_count": sum(e["data_file"]["record_count"] for e in entries if e["status"] == status)
        for status, name in enumerate(["existing", "added", "deleted"])
    }
    for path in manifest_lists(bergy):
        with changing_avro(path) as listed:
            for each in listed:
                if each["manifest_path"] == str(manifest):
                    each.update(rows, manifest_length=manifest.stat().st_size)


def change_every_file(bergy, change=lambda file: None):
    """Passes each file's description to `change`. No file of db.t is sealed afterwards."""
    for manifest in (bergy.warehouse / "db/t/metadata").glob("*-m*.avro"):
        with changing_entries(bergy, manifest) as entries:
            for entry in entries:
                change(entry["data_file"])


def set_metric(file, name, field_id, value):
    """A bound is given as a long."""
    (pair,) = (pair for pair in file[name] if pair["key"] == field_id)
    pair["value"] = struct.pack("<q", value) if name.endswith("bounds") else value
