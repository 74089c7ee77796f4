"""Rows of every type, as SQL that bergy and Spark both take, and as the values that must come back."""

from datetime import UTC, date, datetime
from decimal import Decimal

# Column: (type, [(literal, value), ...]). Row 3 is null in every column but `id`.
PRIMITIVES = {
    "flag": ("BOOLEAN", [("false", False), ("true", True)]),
    "i": ("INT", [("-2147483647", -2147483647), ("2147483647", 2**31 - 1)]),
    "l": ("BIGINT", [("-9007199254740993", -(2**53) - 1), ("9223372036854775807", 2**63 - 1)]),
    "f": ("FLOAT", [("-1.5", -1.5), ("0.25", 0.25)]),
    "d": ("DOUBLE", [("-1e300", -1e300), ("0.1", 0.1)]),
    "small": ("DECIMAL(9, 2)", [("-1.28", Decimal("-1.28")), ("9999999.99", Decimal("9999999.99"))]),
    "medium": ("DECIMAL(18, 4)", [("-0.0001", Decimal("-0.0001")), ("1.28", Decimal("1.2800"))]),
    "large": (
        "DECIMAL(38, 10)",
        [("-12.5", Decimal("-12.5000000000")), (f"{10**27}.0000000001", Decimal(f"{10**27}.0000000001"))],
    ),
    "dt": ("DATE", [("DATE '1969-12-31'", date(1969, 12, 31)), ("DATE '2024-02-29'", date(2024, 2, 29))]),
    "tz": (
        "TIMESTAMP",
        [
            ("TIMESTAMP '1969-12-31 23:59:59.999999'", datetime(1969, 12, 31, 23, 59, 59, 999999, UTC)),
            ("TIMESTAMP '2024-01-15 18:00:00+08:00'", datetime(2024, 1, 15, 10, tzinfo=UTC)),
        ],
    ),
    "ntz": (
        "TIMESTAMP_NTZ",
        [
            ("TIMESTAMP_NTZ '1900-01-01 00:00:00'", datetime(1900, 1, 1)),
            ("TIMESTAMP_NTZ '2024-01-15 10:20:30.123'", datetime(2024, 1, 15, 10, 20, 30, 123000)),
        ],
    ),
    # The second values are longer than the 16 characters or bytes that a bound keeps.
    "s": ("STRING", [("''", ""), (f"'ü{'🧊' * 20}'", "ü" + "🧊" * 20)]),
    "b": ("BINARY", [("X'00FF'", b"\x00\xff"), (f"X'01{'FF' * 20}'", b"\x01" + b"\xff" * 20)]),
}

NESTED = {
    "point": (
        "STRUCT<x: INT, tag: STRING>",
        [
            ("named_struct('x', 1, 'tag', 'a')", {"x": 1, "tag": "a"}),
            ("named_struct('x', 2, 'tag', CAST(NULL AS STRING))", {"x": 2, "tag": None}),
        ],
    ),
    "numbers": ("ARRAY<INT>", [("array(1, NULL, 3)", [1, None, 3]), ("array()", [])]),
    "counts": (
        "MAP<STRING, INT>",
        [("map('a', 1, 'b', NULL)", {"a": 1, "b": None}), ("map('', 0)", {"": 0})],
    ),
    # The list is inside a struct because PyIceberg turns a null list of structs into an empty one.
    "deep": (
        "STRUCT<items: ARRAY<STRUCT<m: MAP<INT, ARRAY<DATE>>>>>",
        [
            (
                "named_struct('items', array(named_struct('m', map(7, array(DATE '2024-01-15')))))",
                {"items": [{"m": {7: [date(2024, 1, 15)]}}]},
            ),
            ("named_struct('items', array(NULL))", {"items": [None]}),
        ],
    ),
}

EVERYTHING = PRIMITIVES | NESTED


def fill(engine, table, columns, clauses=""):
    """Creates the table, and inserts its three rows in one commit and one task."""
    declared = ", ".join(f"{name} {kind}" for name, (kind, _) in columns.items())
    engine.sql(f"CREATE TABLE {table} (id INT NOT NULL, {declared}) USING iceberg {clauses}")
    rows = [[cells[n][0] for _, cells in columns.values()] for n in range(2)] + [["NULL"] * len(columns)]
    tuples = ", ".join(f"({n}, {', '.join(row)})" for n, row in enumerate(rows, 1))
    engine.sql(f"INSERT INTO {table} VALUES {tuples}")


def values(columns):
    rows = [{name: cells[n][1] for name, (_, cells) in columns.items()} for n in range(2)]
    return [{"id": n} | row for n, row in enumerate([*rows, dict.fromkeys(columns)], 1)]
