"""Ray's expressions as filters that keep at least the same rows.

Ray's own expression runs afterwards, so leaving a part out costs time and never changes the answer.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

import pyarrow
from pyarrow import types
from ray.data.expressions import AliasExpr, BinaryExpr, ColumnExpr, Expr, LiteralExpr, UnaryExpr

from bergy.quoting import identifier, literal

_ALL = "true"
_SIGNS = {"EQ": "=", "NE": "!=", "LT": "<", "LE": "<=", "GT": ">", "GE": ">="}
_NEGATED = {"EQ": "NE", "NE": "EQ", "LT": "GE", "LE": "GT", "GT": "LE", "GE": "LT"}
_MIRRORED = {"EQ": "EQ", "NE": "NE", "LT": "GT", "LE": "GE", "GT": "LT", "GE": "LE"}

# Exact classes: a subclass such as pandas' Timestamp may hold more than its text shows.
_COMPARABLE: dict[type, Callable[[Any], bool]] = {
    bool: types.is_boolean,
    int: lambda kind: types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind),
    float: types.is_floating,
    Decimal: types.is_decimal,
    str: lambda kind: types.is_string(kind) or types.is_large_string(kind),
    bytes: lambda kind: types.is_binary(kind) or types.is_large_binary(kind),
    date: types.is_date32,
    time: types.is_time64,
    datetime: types.is_timestamp,
}


def columns_of(expr: Expr) -> set[str] | None:
    """Those that it reads. None if it has a part that is not known here, such as a function."""
    if isinstance(expr, ColumnExpr):
        return {expr.name}
    if isinstance(expr, LiteralExpr):
        return set()
    if isinstance(expr, UnaryExpr):
        return columns_of(expr.operand)
    if isinstance(expr, AliasExpr):
        return columns_of(expr.expr)
    if isinstance(expr, BinaryExpr):
        left, right = columns_of(expr.left), columns_of(expr.right)
        return None if left is None or right is None else left | right
    return None


def covering_filter(expr: Expr, schema: pyarrow.Schema, negated: bool = False) -> str:
    """Keeps every row for which `expr` is true, or with `negated` false."""
    expr = _unaliased(expr)
    if isinstance(expr, ColumnExpr):
        return _comparison(schema.field(expr.name), "EQ", not negated)
    if isinstance(expr, UnaryExpr):
        operand = _unaliased(expr.operand)
        if expr.op.name == "NOT":
            return covering_filter(operand, schema, not negated)
        if expr.op.name in ("IS_NULL", "IS_NOT_NULL") and isinstance(operand, ColumnExpr):
            return _null_test(schema.field(operand.name), (expr.op.name == "IS_NULL") != negated)
    if not isinstance(expr, BinaryExpr):
        return _ALL
    op, left, right = expr.op.name, _unaliased(expr.left), _unaliased(expr.right)
    if op in ("AND", "OR"):
        parts = [covering_filter(side, schema, negated) for side in (left, right)]
        if (op == "AND") != negated:
            return " AND ".join(part for part in parts if part != _ALL) or _ALL
        return _ALL if _ALL in parts else "({} OR {})".format(*parts)
    if op in _SIGNS and isinstance(left, LiteralExpr):
        op, left, right = _MIRRORED[op], right, left
    if not (isinstance(left, ColumnExpr) and isinstance(right, LiteralExpr)):
        return _ALL
    if op in _SIGNS:
        return _comparison(schema.field(left.name), _NEGATED[op] if negated else op, right.value, negated)
    if op in ("IN", "NOT_IN"):
        return _membership(schema.field(left.name), right.value, (op == "IN") != negated)
    return _ALL


def _unaliased(expr: Expr) -> Expr:
    return _unaliased(expr.expr) if isinstance(expr, AliasExpr) else expr


def _null_test(column: pyarrow.Field, is_null: bool) -> str:
    if types.is_nested(column.type) or isinstance(column.type, pyarrow.BaseExtensionType):
        return _ALL
    return f"{identifier(column.name)} IS {'NULL' if is_null else 'NOT NULL'}"


def _comparison(column: pyarrow.Field, op: str, value: object, negated: bool = False) -> str:
    if (constant := _constant(column.type, value)) is None:
        return _ALL
    name = identifier(column.name)
    text = f"{name} {_SIGNS[op]} {constant}"
    # To Arrow, NaN is unequal to everything, and neither less nor greater.
    keeps_nan = types.is_floating(column.type) and (op == "NE" or (negated and op != "EQ"))
    return f"({text} OR {name} IS NAN)" if keeps_nan else text


def _membership(column: pyarrow.Field, values: object, is_in: bool) -> str:
    if not isinstance(values, list) or not values or types.is_floating(column.type):
        return _ALL
    constants = [text for value in values if (text := _constant(column.type, value)) is not None]
    if len(constants) < len(values):
        return _ALL
    name, listed = identifier(column.name), ", ".join(constants)
    # To Arrow, null is not in a list, where SQL does not know.
    return f"{name} IN ({listed})" if is_in else f"({name} NOT IN ({listed}) OR {name} IS NULL)"


def _constant(kind: pyarrow.DataType, value: Any) -> str | None:
    """None unless the column's type holds the value exactly, so that neither side casts."""
    if type(value) not in _COMPARABLE or not _COMPARABLE[type(value)](kind):
        return None
    if isinstance(value, datetime | time) and (value.tzinfo is None) != (getattr(kind, "tz", None) is None):
        return None
    try:
        if isinstance(value, datetime) and value.tzinfo:
            value = value.astimezone(UTC)
        if pyarrow.scalar(value, kind).as_py() != value:
            return None
    except (pyarrow.ArrowException, OverflowError, ValueError, TypeError):
        return None
    return None if isinstance(value, float) and math.isinf(value) else literal(value)
