"""PyIceberg's expressions, partition specs and sort orders as bergy's text. It is never imported here."""

import re
from datetime import date, datetime, timedelta
from typing import Any

from bergy.errors import UnsupportedError
from bergy.quoting import dotted, literal

_COMPARISONS = {
    "EqualTo": "=",
    "NotEqualTo": "<>",
    "LessThan": "<",
    "LessThanOrEqual": "<=",
    "GreaterThan": ">",
    "GreaterThanOrEqual": ">=",
}
_TESTS = {"IsNull": "IS NULL", "NotNull": "IS NOT NULL", "IsNaN": "IS NAN"}
_EPOCH = datetime(1970, 1, 1)


def is_theirs(value: object) -> bool:
    return type(value).__module__.startswith("pyiceberg.")


def _constant(given: Any) -> str:
    match type(given).__name__:
        case "DateLiteral":
            return literal(date(1970, 1, 1) + timedelta(given.value))
        case "TimeLiteral":
            return literal((_EPOCH + timedelta(microseconds=given.value)).time())
        case "TimestampLiteral":
            return literal((_EPOCH + timedelta(microseconds=given.value)).isoformat() + "Z")
    return literal(given.value)


def filter_text(expression: Any) -> str:
    """Keeps the rows that PyIceberg's scan does, where that differs from SQL on nulls."""
    kind = type(expression).__name__
    if kind in ("AlwaysTrue", "AlwaysFalse"):
        return kind.removeprefix("Always").upper()
    if kind in ("And", "Or"):
        return f"({filter_text(expression.left)} {kind.upper()} {filter_text(expression.right)})"
    if kind == "Not":
        return filter_text(~expression.child)
    name = getattr(getattr(expression, "term", None), "name", None)
    if not isinstance(name, str):
        raise UnsupportedError(f"PyIceberg's {kind} cannot be a filter")
    column = dotted(name)
    if kind in _COMPARISONS:
        return f"{column} {_COMPARISONS[kind]} {_constant(expression.literal)}"
    if kind in _TESTS:
        return f"{column} {_TESTS[kind]}"
    if kind == "NotNaN":
        return f"{column} IS NOT NAN"
    if kind in ("In", "NotIn"):
        listed = f"{column} IN ({', '.join(map(_constant, expression.literals))})"
        return listed if kind == "In" else f"(NOT {listed} OR {column} IS NULL)"
    if kind in ("StartsWith", "NotStartsWith"):
        return ("" if kind == "StartsWith" else "NOT ") + starts_with(column, expression.literal.value)
    raise UnsupportedError(f"PyIceberg's {kind} cannot be a filter")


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
