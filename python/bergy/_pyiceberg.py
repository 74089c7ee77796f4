"""PyIceberg's expressions, partition specs and sort orders as bergy's text.

It is imported only once one of its objects has been given.
"""

from __future__ import annotations

import ctypes
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any
from uuid import UUID

from bergy.errors import NotFoundError, UnsupportedError, ValidationError
from bergy.quoting import dotted, literal

if TYPE_CHECKING:
    from bergy.schema import Schema

_COMPARISONS = {
    "EqualTo": "=",
    "NotEqualTo": "<>",
    "LessThan": "<",
    "LessThanOrEqual": "<=",
    "GreaterThan": ">",
    "GreaterThanOrEqual": ">=",
}
_TESTS = {"IsNull": "IS NULL", "NotNull": "IS NOT NULL", "IsNaN": "IS NAN", "NotNaN": "IS NOT NAN"}
_EPOCH = datetime(1970, 1, 1)


def is_theirs(value: object) -> bool:
    return type(value).__module__.startswith("pyiceberg.")


def filter_text(expression: Any, schema: Schema) -> str:
    """Keeps the rows that PyIceberg's test of each row does, where that differs from SQL on nulls and NaN."""
    kind = type(expression).__name__
    if kind in ("AlwaysTrue", "AlwaysFalse"):
        return kind.removeprefix("Always").upper()
    if kind in ("And", "Or"):
        return (
            "(" + f" {kind.upper()} ".join(filter_text(part, schema) for part in _operands(expression)) + ")"
        )
    if kind == "Not":
        return f"NOT {filter_text(expression.child, schema)}"
    name = getattr(getattr(expression, "term", None), "name", None)
    if not isinstance(name, str):
        raise UnsupportedError(f"PyIceberg's {kind} cannot be a filter")
    # PyIceberg has one spelling for a name with a dot and for a member of a struct.
    path = (name,) if name in schema.column_names else tuple(name.split("."))
    if kind in ("IsNull", "NotNull"):
        return f"{dotted(path)} {_TESTS[kind]}"
    try:
        field_type = schema.find_field(path).field_type
    except NotFoundError:
        raise ValidationError(f"no column {name}") from None
    return _predicate_text(_bound(expression, name, field_type), dotted(path), field_type)


def _operands(junction: Any) -> Iterator[Any]:
    """Of a chain such as `a | b | c`, however long."""
    pending = [junction]
    while pending:
        if type(part := pending.pop()) is type(junction):
            pending += [part.right, part.left]
        else:
            yield part


def _bound(predicate: Any, name: str, field_type: str) -> Any:
    """PyIceberg itself fits the literals to the column, which it sees alone since it lacks some types."""
    from pyiceberg.schema import Schema

    field = {"id": 1, "name": name, "type": field_type, "required": False}
    try:
        return predicate.bind(Schema.model_validate({"fields": [field]}))
    except Exception as error:  # Its classes have no other common parent.
        raise ValidationError(f"column {name}, a {field_type}, cannot take {predicate!r}: {error}") from None


def _predicate_text(bound: Any, column: str, field_type: str) -> str:
    kind = type(bound).__name__.removeprefix("Bound")
    if kind in ("AlwaysTrue", "AlwaysFalse"):
        return kind.removeprefix("Always").upper()
    if kind in _TESTS:
        return f"{column} {_TESTS[kind]}"
    if kind in _COMPARISONS:
        text = f"{column} {_COMPARISONS[kind]} {_constant(bound.literal, field_type)}"
        is_above = kind.startswith("Greater") and field_type in ("float", "double")
        return f"({text} AND {column} IS NOT NAN)" if is_above else text
    if kind in ("In", "NotIn"):
        listed = ", ".join(_constant(each, field_type) for each in bound.literals)
        return "NOT " * (kind == "NotIn") + f"({column} IN ({listed}) AND {column} IS NOT NULL)"
    if kind in ("StartsWith", "NotStartsWith") and field_type == "string":
        return "NOT " * (kind == "NotStartsWith") + starts_with(column, bound.literal.value)
    raise UnsupportedError(f"PyIceberg's {kind} cannot be a filter on a {field_type}")


def _constant(given: Any, field_type: str) -> str:
    match type(given).__name__:
        case "DateLiteral":
            return literal(_EPOCH.date() + timedelta(given.value))
        case "TimeLiteral":
            return literal((_EPOCH + timedelta(microseconds=given.value)).time())
        case "TimestampLiteral":
            moment = _EPOCH + timedelta(microseconds=given.value)
            return literal(moment.replace(tzinfo=UTC) if field_type.startswith("timestamptz") else moment)
        case "FloatLiteral":  # It holds the double that it was made from.
            return literal(ctypes.c_float(given.value).value)
        case "UUIDLiteral":
            return literal(UUID(bytes=given.value))
    return literal(given.value)


def starts_with(column: str, prefix: str) -> str:
    """As a range, since LIKE has no way to escape % and _."""
    lower = f"{column} >= {literal(prefix)}"
    stem = prefix.rstrip("\U0010ffff")
    if not stem:
        return lower
    last = ord(stem[-1]) + 1
    after = stem[:-1] + chr(0xE000 if last == 0xD800 else last)  # Surrogates are no text.
    return f"({lower} AND {column} < {literal(after)})"


def term_text(column: str, transform: object) -> str:
    """`transform` reads as in the spec: "identity", "day" or "bucket[16]"."""
    match = re.fullmatch(r"(\w+)(?:[\[(](\d+)[\])])?", str(transform))
    if not match:
        raise UnsupportedError(f"no transform {transform}")
    name, width = match.groups()
    if name == "identity":
        return dotted(column)
    return f"{name}({width + ', ' if width else ''}{dotted(column)})"


def _source_of(field: Any, schema: Any) -> str:
    name = schema.find_column_name(field.source_id) if is_theirs(schema) else None
    if name is None:
        raise UnsupportedError(
            f"column {field.source_id} needs its PyIceberg Schema; or name it in text, as 'day(ts)'"
        )
    return str(name)


def spec_text(spec: Any, schema: Any) -> str:
    return ", ".join(
        f"{term_text(_source_of(field, schema), field.transform)} AS {dotted([field.name])}"
        for field in spec.fields
    )


def sort_field_text(column: str, transform: object, direction: str, null_order: object) -> str:
    nulls = str(getattr(null_order, "value", null_order)).replace("-", " ")
    if nulls.lower() not in ("nulls first", "nulls last"):
        raise UnsupportedError(f"the null order must be nulls-first or nulls-last, not {null_order}")
    return f"{term_text(column, transform)} {direction} {nulls}"


def order_text(order: Any, schema: Any) -> str:
    return ", ".join(
        sort_field_text(_source_of(field, schema), field.transform, field.direction.value, field.null_order)
        for field in order.fields
    )
