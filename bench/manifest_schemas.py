"""The Avro schemas of format version 2, as far as the planning table fills them."""

from typing import Any


def field(field_id: int, name: str, kind: object) -> dict[str, Any]:
    return {"name": name, "type": kind, "field-id": field_id}


def optional(field_id: int, name: str, kind: object) -> dict[str, Any]:
    return field(field_id, name, ["null", kind]) | {"default": None}


def record(name: str, *fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "record", "name": name, "fields": list(fields)}


def by_column(field_id: int, name: str, key_id: int, kind: str) -> dict[str, Any]:
    pair = record(f"k{key_id}_v{key_id + 1}", field(key_id, "key", "int"), field(key_id + 1, "value", kind))
    return optional(field_id, name, {"type": "array", "logicalType": "map", "items": pair})


DATA_FILE = record(
    "r2",
    field(134, "content", "int"),
    field(100, "file_path", "string"),
    field(101, "file_format", "string"),
    field(102, "partition", record("r102", optional(1000, "ts_day", {"type": "int", "logicalType": "date"}))),
    field(103, "record_count", "long"),
    field(104, "file_size_in_bytes", "long"),
    by_column(108, "column_sizes", 117, "long"),
    by_column(109, "value_counts", 119, "long"),
    by_column(110, "null_value_counts", 121, "long"),
    by_column(125, "lower_bounds", 126, "bytes"),
    by_column(128, "upper_bounds", 129, "bytes"),
)

MANIFEST = record(
    "manifest_entry",
    field(0, "status", "int"),
    optional(1, "snapshot_id", "long"),
    optional(3, "sequence_number", "long"),
    optional(4, "file_sequence_number", "long"),
    field(2, "data_file", DATA_FILE),
)

PARTITION_SUMMARY = record(
    "r508",
    field(509, "contains_null", "boolean"),
    optional(510, "lower_bound", "bytes"),
    optional(511, "upper_bound", "bytes"),
)

MANIFEST_LIST = record(
    "manifest_file",
    field(500, "manifest_path", "string"),
    field(501, "manifest_length", "long"),
    field(502, "partition_spec_id", "int"),
    field(517, "content", "int"),
    field(515, "sequence_number", "long"),
    field(516, "min_sequence_number", "long"),
    field(503, "added_snapshot_id", "long"),
    field(504, "added_files_count", "int"),
    field(505, "existing_files_count", "int"),
    field(506, "deleted_files_count", "int"),
    field(512, "added_rows_count", "long"),
    field(513, "existing_rows_count", "long"),
    field(514, "deleted_rows_count", "long"),
    optional(507, "partitions", {"type": "array", "element-id": 508, "items": PARTITION_SUMMARY}),
)
