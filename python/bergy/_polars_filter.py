"""A predicate of Polars as a filter that keeps at least its rows.

Polars' serialized form changes between versions, so only exact shapes are matched, and all else keeps every
row. Both sides order NaN above every number and equal to itself, and take -0.0 for 0.0.
"""

import io
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import polars

from bergy._pyiceberg import starts_with
from bergy.quoting import identifier, literal

_EVERY_ROW = "true"
_MAX_DEPTH = 50  # Well within what the filter's parser takes.
_JUNCTIONS = {"And": "AND", "LogicalAnd": "AND", "Or": "OR", "LogicalOr": "OR"}
_COMPARISONS = {"Eq": "=", "NotEq": "<>", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}
_MIRRORED = {"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_TESTS = {"IsNull": "IS NULL", "IsNotNull": "IS NOT NULL", "IsNan": "IS NAN", "IsNotNan": "IS NOT NAN"}
_ENDS = {"Both": (">=", "<="), "Left": (">=", "<"), "Right": (">", "<="), "None": (">", "<")}
_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}


class _NotUnderstood(Exception):
    pass


@dataclass(frozen=True)
class _Column:
    path: tuple[str, ...]
    dtype: polars.DataType

    def __str__(self) -> str:
        return identifier(*self.path)


def widened_filter(predicate: polars.Expr, schema: polars.Schema, takes: Callable[[str], bool]) -> str:
    """`takes` says whether the scan can have a condition on one column."""

    def rows_where(node: Any, outcome: bool, depth: int) -> str:
        """At least those for which `node` gives `outcome`. Negation goes to the leaves, which are exact."""
        if depth > _MAX_DEPTH:
            return _EVERY_ROW
        match node:
            case {"Function": {"function": {"Boolean": "Not"}, "input": [inner]}}:
                return rows_where(inner, not outcome, depth + 1)
            case {"BinaryExpr": {"op": str(op)}} if op in _JUNCTIONS:
                parts = [rows_where(part, outcome, depth + 1) for part in _operands(node, op)]
                return _all_of(parts) if (_JUNCTIONS[op] == "AND") == outcome else _any_of(parts)
        try:
            condition = _condition(node, schema)
        except _NotUnderstood:
            return _EVERY_ROW
        return ("" if outcome else "NOT ") + f"({condition})" if takes(condition) else _EVERY_ROW

    try:
        tree = json.loads(predicate.meta.serialize(format="json"))
    except (polars.exceptions.PolarsError, RecursionError, ValueError):
        return _EVERY_ROW
    return rows_where(tree, True, 0)


def _all_of(parts: list[str]) -> str:
    known = [part for part in parts if part != _EVERY_ROW]
    return f"({' AND '.join(known)})" if known else _EVERY_ROW


def _any_of(parts: list[str]) -> str:
    return _EVERY_ROW if _EVERY_ROW in parts else f"({' OR '.join(parts)})"


def _operands(node: Any, op: str) -> Iterator[Any]:
    """Of a chain such as `a | b | c`, however long."""
    pending = [node]
    while pending:
        match pending.pop():
            case {"BinaryExpr": {"left": left, "op": found, "right": right}} if found == op:
                pending += [right, left]
            case other:
                yield other


def _condition(node: Any, schema: polars.Schema) -> str:
    """True wherever the node is, and false wherever it is."""
    match node:
        case {"BinaryExpr": {"left": left, "op": str(op), "right": right}} if op in _COMPARISONS:
            sign = _COMPARISONS[op]
            if "Literal" in left:
                left, sign, right = right, _MIRRORED[sign], left
            column = _column(left, schema)
            return f"{column} {sign} {_constant(right, column)}"
        case {"BinaryExpr": {"left": left, "op": "EqValidity" | "NotEqValidity" as op, "right": right}}:
            column = _column(left, schema)
            equal = f"({column} = {_constant(right, column)} AND {column} IS NOT NULL)"
            return equal if op == "EqValidity" else f"NOT {equal}"
        case {"Function": {"function": function, "input": [first, *rest]}} if "StructExpr" not in function:
            return _call(function, _column(first, schema), rest)
    column = _column(node, schema)
    if column.dtype != polars.Boolean:
        raise _NotUnderstood
    return f"{column} = TRUE"


def _call(function: Any, column: _Column, arguments: list[Any]) -> str:
    match function, arguments:
        case {"Boolean": str(test)}, [] if test in _TESTS:
            return f"{column} {_TESTS[test]}"
        case {"Boolean": {"IsBetween": {"closed": str(closed)}}}, [low, high] if closed in _ENDS:
            above, below = _ENDS[closed]
            return f"{column} {above} {_constant(low, column)} AND {column} {below} {_constant(high, column)}"
        case {"Boolean": {"IsIn": {"nulls_equal": bool(nulls_equal)}}}, [listed]:
            return _is_in(column, _series(listed), nulls_equal)
        case {"StringExpr": "StartsWith"}, [prefix] if column.dtype == polars.String:
            match _series(prefix).to_list():
                case [str(text)]:
                    return starts_with(str(column), text)
    raise _NotUnderstood


def _is_in(column: _Column, listed: polars.Series, nulls_equal: bool) -> str:
    if listed.dtype != polars.List or len(listed) != 1 or listed.null_count():
        raise _NotUnderstood
    values: polars.Series = listed[0]
    # Unlike in SQL, a null in the list does not spoil the negation.
    texts = _texts(values.drop_nulls(), column)
    found = f"{column} IN ({', '.join(texts)})" if texts else "FALSE"
    if not nulls_equal:
        return found
    return f"{found} OR {column} IS NULL" if values.null_count() else f"{found} AND {column} IS NOT NULL"


def _column(node: Any, schema: polars.Schema) -> _Column:
    match node:
        case {"Column": str(name)} if name in schema:
            return _Column((name,), schema[name])
        case {"Function": {"function": {"StructExpr": {"FieldByName": str(name)}}, "input": [inner]}}:
            parent = _column(inner, schema)
            if isinstance(parent.dtype, polars.Struct) and name in (members := parent.dtype.to_schema()):
                return _Column((*parent.path, name), polars.Schema(members)[name])
        case {"Cast": {"expr": inner, "dtype": "Int64" | {"Literal": "Int64"}}}:
            if (column := _column(inner, schema)).dtype.is_signed_integer():
                return column
    raise _NotUnderstood


def _series(node: Any) -> polars.Series:
    """Polars itself reads a literal, so that its many encodings need not be known here."""
    if "Literal" not in node:
        raise _NotUnderstood
    try:
        expression = polars.Expr.deserialize(io.StringIO(json.dumps(node)), format="json")
        # JSON has no NaN or infinity, and its parser may miss a float's last digit.
        if json.loads(expression.meta.serialize(format="json")) != node:
            raise _NotUnderstood
        return polars.select(expression).to_series()
    except polars.exceptions.PolarsError:
        raise _NotUnderstood from None


def _constant(node: Any, column: _Column) -> str:
    values = _series(node)
    if len(values) != 1 or values.null_count():
        raise _NotUnderstood
    return _texts(values, column)[0]


def _texts(values: polars.Series, column: _Column) -> list[str]:
    """Only where Polars compares without rounding either side."""
    ours, theirs = column.dtype, values.dtype
    try:
        if isinstance(ours, polars.Datetime) and isinstance(theirs, polars.Datetime):
            if ours.time_unit == theirs.time_unit and bool(ours.time_zone) == bool(theirs.time_zone):
                return [_timestamp(ticks, ours) for ticks in values.to_physical()]
        elif ours == theirs == polars.Date:
            return [literal(datetime(1970, 1, 1).date() + timedelta(days)) for days in values.to_physical()]
        elif ours == theirs == polars.Time:
            if not any(nanoseconds % 1000 for nanoseconds in values.to_physical()):
                return list(map(literal, values))
        elif (
            (ours.is_signed_integer() and theirs.is_signed_integer())
            or (ours.is_decimal() and theirs.is_decimal())
            or (
                ours == theirs and (ours.is_float() or ours in (polars.String, polars.Binary, polars.Boolean))
            )
        ):
            return list(map(literal, values))
    except OverflowError:  # Beyond Python's years.
        pass
    raise _NotUnderstood


def _timestamp(ticks: int, dtype: polars.Datetime) -> str:
    per_second = _PER_SECOND[dtype.time_unit]
    seconds, fraction = divmod(ticks, per_second)
    text = (datetime(1970, 1, 1) + timedelta(seconds=seconds)).isoformat()
    return f"'{text}.{fraction * 10**9 // per_second:09}{'Z' if dtype.time_zone else ''}'"
