"""Builds tables straight from the specification, in shapes that no engine at hand would write."""

import bz2
import io
import itertools
import json
import lzma
import struct
import zlib
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import orc


def column(id, name, type="long", **more):
    return {"id": id, "name": name, "type": type, "required": False} | {
        key.replace("_", "-"): value for key, value in more.items()
    }


def struct_of(*fields):
    return {"type": "struct", "fields": list(fields)}


def list_of(id, element):
    return {"type": "list", "element-id": id, "element": element, "element-required": False}


def map_of(id, key, value):
    ids = {"key-id": id, "value-id": id + 1}
    return {"type": "map", "key": key, "value": value, "value-required": False} | ids


def part(source, transform="identity", type="string", id=1000, name=None):
    """A partition field. `type` is its Avro type in manifests."""
    name = name or f"p{id}"
    return {"source-id": source, "field-id": id, "name": name, "transform": transform, "avro": type}


ID = column(1, "id")
NAME = column(2, "name", "string")
POSITION_COLUMNS = [column(2147483546, "file_path", "string"), column(2147483545, "pos")]
ARROW_TYPES = {"int": "int32", "long": "int64", "date": "date32", "timestamp": "timestamp[us]"}
AVRO_CODECS = {
    "null": bytes,
    "deflate": lambda block: zlib.compress(block)[2:-4],
    "snappy": lambda block: pa.compress(block, "snappy", asbytes=True) + struct.pack(">I", zlib.crc32(block)),
    "zstandard": lambda block: pa.compress(block, "zstd", asbytes=True),
    "bzip2": bz2.compress,
    "xz": lzma.compress,
}


def arrow_field(id, name, type):
    if isinstance(type, pa.DataType):
        stored = type
    elif isinstance(type, str):
        stored = pa.type_for_alias(ARROW_TYPES.get(type, type))
    elif type["type"] == "struct":
        stored = pa.struct(arrow_schema(type["fields"]))
    elif type["type"] == "list":
        stored = pa.list_(arrow_field(type["element-id"], "element", type["element"]))
    else:
        key = arrow_field(type["key-id"], "key", type["key"]).with_nullable(False)
        stored = pa.map_(key, arrow_field(type["value-id"], "value", type["value"]))
    return pa.field(name, stored, metadata={"PARQUET:field_id": str(id), "iceberg.id": str(id)} if id else {})


def arrow_schema(columns):
    return pa.schema(arrow_field(each["id"], each["name"], each["type"]) for each in columns)


def record(name, *fields):
    """An Avro record of (id, name, type). A type in a list is optional."""
    members = [
        {"name": member, "type": ["null", *type] if isinstance(type, list) else type}
        | ({} if id is None else {"field-id": id})
        for id, member, type in fields
    ]
    return {"type": "record", "name": name, "fields": members}


def avro_bytes(schema, rows, codec="null", header=None, block_rows=100):
    """fastavro has no snappy or zstandard without more packages, so the container is made here."""
    marker = b"0123456789abcdef"
    header = {"avro.schema": json.dumps(schema), "avro.codec": codec} | (header or {})
    parsed = fastavro.parse_schema(schema)
    out = io.BytesIO()
    out.write(b"Obj\x01")
    fastavro.schemaless_writer(out, {"type": "map", "values": "string"}, header)
    out.write(marker)
    for start in range(0, len(rows), block_rows):
        block = io.BytesIO()
        for row in rows[start : start + block_rows]:
            fastavro.schemaless_writer(block, parsed, row)
        fastavro.schemaless_writer(out, "long", min(block_rows, len(rows) - start))
        fastavro.schemaless_writer(out, "bytes", AVRO_CODECS[codec](block.getvalue()))
        out.write(marker)
    return out.getvalue()


def vector_blob(positions):
    """A deletion vector of a few positions below 65536: one bitmap of one array container."""
    bitmap = struct.pack(f"<IIHHI{len(positions)}H", 12346, 1, 0, len(positions) - 1, 16, *sorted(positions))
    body = b"\xd1\xd3\x39\x64" + struct.pack("<QI", 1, 0) + bitmap
    return struct.pack(">I", len(body)) + body + struct.pack(">I", zlib.crc32(body))


def metric(id, name, key_id, type):
    pair = record(f"k{key_id}", (key_id, "key", "int"), (key_id + 1, "value", type))
    return id, name, [{"type": "array", "logicalType": "map", "items": pair}]


METRICS = [
    metric(109, "value_counts", 119, "long"),
    metric(110, "null_value_counts", 121, "long"),
    metric(137, "nan_value_counts", 138, "long"),
    metric(125, "lower_bounds", 126, "bytes"),
    metric(128, "upper_bounds", 129, "bytes"),
]
ADDED, EXISTING, DELETED = 1, 0, 2


def entry_schema(spec, version):
    partition = record("r102", *((each["field-id"], f"f{each['field-id']}", [each["avro"]]) for each in spec))
    file = [
        (100, "file_path", "string"),
        (101, "file_format", "string"),
        (102, "partition", partition),
        (103, "record_count", "long"),
        (104, "file_size_in_bytes", "long"),
        *METRICS,
        (132, "split_offsets", [{"type": "array", "items": "long", "element-id": 133}]),
    ]
    entry = [(0, "status", "int"), (1, "snapshot_id", ["long"])]
    if version > 1:
        entry += [(3, "sequence_number", ["long"]), (4, "file_sequence_number", ["long"])]
        file += [
            (134, "content", "int"),
            (135, "equality_ids", [{"type": "array", "items": "int", "element-id": 136}]),
            (142, "first_row_id", ["long"]),
            (143, "referenced_data_file", ["string"]),
            (144, "content_offset", ["long"]),
            (145, "content_size_in_bytes", ["long"]),
        ]
    return record("manifest_entry", *entry, (2, "data_file", record("r2", *file)))


def list_schema(version):
    fields = [
        (500, "manifest_path", "string"),
        (501, "manifest_length", "long"),
        (502, "partition_spec_id", "int"),
        (503, "added_snapshot_id", "long"),
    ]
    later = [
        (517, "content", "int"),
        (515, "sequence_number", "long"),
        (516, "min_sequence_number", "long"),
        *((504 + i, f"{word}_files_count", "int") for i, word in enumerate(["added", "existing", "deleted"])),
        *((512 + i, f"{word}_rows_count", "long") for i, word in enumerate(["added", "existing", "deleted"])),
        (520, "first_row_id", ["long"]),
    ]
    return record("manifest_file", *fields, *(later if version > 1 else []))


class Table:
    """Snapshot n has sequence number n.

    The methods that write a file return its entry, for `commit`. They pass on `partition`, `spec`,
    `status`, `sequence_number` and any field of a data file.
    """

    def __init__(self, folder, columns=(ID, NAME), specs=((),), version=2, properties=None):
        self.folder, self.specs, self.version = Path(folder), specs, version
        self.schemas = [list(columns)]
        self.properties = properties or {}
        self.manifests, self.snapshots, self.next_row_id = [], [], 0
        self.numbers = itertools.count()

    def __str__(self):
        return str(self.folder)

    def put(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return str(path)

    def file(self, stored, format, rows, name=None, **more):
        path = self.put(name or f"data/{next(self.numbers)}.{format}", stored)
        sizes = {"record_count": rows, "file_size_in_bytes": len(stored)}
        defaults = {"content": 0, "spec": 0, "partition": (), "status": ADDED}
        return {"file_path": path, "file_format": format.upper()} | sizes | defaults | more

    def data(self, rows, columns=None, format="parquet", options=None, **more):
        """`rows` are tuples in the order of `columns`, or an Arrow table. Avro takes flat columns only."""
        columns = columns or self.schemas[-1]
        if not isinstance(rows, pa.Table):
            rows = [dict(zip((each["name"] for each in columns), row, strict=True)) for row in rows]
            rows = pa.Table.from_pylist(rows, arrow_schema(columns))
        out = io.BytesIO()
        if format == "avro":
            schema = record("row", *((each["id"], each["name"], [each["type"]]) for each in columns))
            out.write(avro_bytes(schema, rows.to_pylist(), **(options or {})))
        elif format == "orc":
            orc.write_table(rows, out, **(options or {}))
        else:
            pq.write_table(rows, out, store_schema=False, **(options or {}))
        return self.file(out.getvalue(), format, len(rows), **more)

    def equalities(self, rows, columns=(ID,), keys=None, **more):
        return self.data(rows, columns, content=2, equality_ids=keys or [c["id"] for c in columns], **more)

    def positions(self, *rows, **more):
        """Each of `rows` is a data file's entry and a position."""
        rows = sorted((file["file_path"], position) for file, position in rows)
        return self.data(rows, POSITION_COLUMNS, content=1, **more)

    def vectors(self, *targets, bare=False, **more):
        """One file, and an entry for each of `targets`: a data file's entry and its positions."""
        stored, blobs = b"" if bare else b"PFA1", []
        for file, positions in targets:
            blob = vector_blob(positions)
            about = {"referenced-data-file": file["file_path"], "cardinality": str(len(positions))}
            fixed = {"type": "deletion-vector-v1", "fields": [], "snapshot-id": -1, "sequence-number": -1}
            blobs.append(fixed | {"offset": len(stored), "length": len(blob), "properties": about})
            stored += blob
        footer = json.dumps({"blobs": blobs}).encode()
        stored += b"" if bare else b"PFA1" + footer + struct.pack("<II", len(footer), 0) + b"PFA1"
        entry = self.file(stored, "puffin", 0, content=1, **more)
        return [
            entry
            | {"referenced_data_file": file["file_path"], "record_count": len(positions)}
            | {"content_offset": blob["offset"], "content_size_in_bytes": blob["length"]}
            for blob, (file, positions) in zip(blobs, targets, strict=True)
        ]

    def manifest(self, files, deletes, spec_id, snapshot):
        spec, entries = self.specs[spec_id], []
        for file in files:
            values = {f"f{each['field-id']}": v for each, v in zip(spec, file["partition"], strict=True)}
            metrics = {
                name: [{"key": key, "value": value} for key, value in file[name].items()]
                for _, name, _ in METRICS
                if name in file
            }
            entries.append(
                {"status": file["status"], "snapshot_id": snapshot}
                | dict.fromkeys(["sequence_number", "file_sequence_number"], file.get("sequence_number"))
                | {"data_file": file | metrics | {"partition": values}}
            )
        header = {
            "schema": json.dumps(struct_of(*self.schemas[-1])),
            "partition-spec": json.dumps(self.fields_of(spec)),
            "partition-spec-id": str(spec_id),
            "format-version": str(self.version),
            "content": "deletes" if deletes else "data",
        }
        stored = avro_bytes(entry_schema(spec, self.version), entries, "deflate", header)
        listed = {
            "manifest_path": self.put(f"metadata/manifest-{next(self.numbers)}.avro", stored),
            "manifest_length": len(stored),
            "partition_spec_id": spec_id,
            "added_snapshot_id": snapshot,
            "content": int(deletes),
            "sequence_number": snapshot,
            "min_sequence_number": min(file.get("sequence_number", snapshot) for file in files),
        }
        for word, status in [("added", ADDED), ("existing", EXISTING), ("deleted", DELETED)]:
            rows = [file["record_count"] for file in files if file["status"] == status]
            listed |= {f"{word}_files_count": len(rows), f"{word}_rows_count": sum(rows)}
        if self.version == 3 and not deletes:
            listed["first_row_id"] = self.next_row_id
            self.next_row_id += listed["added_rows_count"] + listed["existing_rows_count"]
        return listed

    def commit(self, *files, **metadata):
        number, first_row_id = len(self.snapshots) + 1, self.next_row_id
        groups = {}
        for file in files:
            groups.setdefault((file["content"] > 0, file["spec"]), []).append(file)
        self.manifests += [self.manifest(group, *key, number) for key, group in groups.items()]
        stored = avro_bytes(list_schema(self.version), self.manifests, "deflate")
        snapshot = {
            "snapshot-id": number,
            "timestamp-ms": number * 1000,
            "summary": {"operation": "overwrite"},
            "manifest-list": self.put(f"metadata/snap-{number}.avro", stored),
            "schema-id": len(self.schemas) - 1,
        }
        if self.version > 1:
            snapshot["sequence-number"] = number
        if self.version == 3:
            snapshot |= {"first-row-id": first_row_id, "added-rows": self.next_row_id - first_row_id}
        self.snapshots.append(snapshot)
        return self.save(**metadata)

    def evolve(self, *columns):
        self.schemas.append(list(columns))
        return self.save()

    @staticmethod
    def fields_of(spec):
        return [{key: value for key, value in field.items() if key != "avro"} for field in spec]

    def save(self, **more):
        """Writes the metadata file of the newest snapshot, with `more` in place of what it would hold."""
        number = len(self.snapshots)
        metadata = {
            "format-version": self.version,
            "table-uuid": "9c12d441-03fe-4693-9a96-a0705ddf69c1",
            "location": str(self.folder),
            "last-sequence-number": number if self.version > 1 else 0,
            "last-updated-ms": number * 1000,
            "last-column-id": 99,
            "schemas": [struct_of(*columns) | {"schema-id": id} for id, columns in enumerate(self.schemas)],
            "current-schema-id": len(self.schemas) - 1,
            "partition-specs": [
                {"spec-id": id, "fields": self.fields_of(spec)} for id, spec in enumerate(self.specs)
            ],
            "default-spec-id": len(self.specs) - 1,
            "last-partition-id": 1009,
            "sort-orders": [{"order-id": 0, "fields": []}],
            "default-sort-order-id": 0,
            "properties": self.properties,
            "current-snapshot-id": number or -1,
            "snapshots": self.snapshots,
            "next-row-id": self.next_row_id if self.version == 3 else None,
        } | {key.replace("_", "-"): value for key, value in more.items()}
        text = json.dumps({key: value for key, value in metadata.items() if value is not None})
        self.metadata = Path(self.put(f"metadata/v{number}.metadata.json", text.encode()))
        return self


def ids(bergy, table, where=None, *more):
    """The sorted id column."""
    found = bergy.rows("scan", table, "--select", "id", *(["--where", where] if where else []), *more)
    return sorted(row["id"] for row in found)


def tuples(bergy, table, select="*", where="true"):
    """Sorted rows through SQL, once count(*), which may take a short cut, is seen to agree."""
    source = f"FROM iceberg_scan('{table}') WHERE {where}"
    *rows, count = bergy.sql(f"SELECT {select} {source} ORDER BY 1; SELECT count(*) AS n {source}")
    assert count == {"n": len(rows)}
    return [tuple(row.values()) for row in rows]
