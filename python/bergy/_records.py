"""A list of dictionaries as Arrow, where pyarrow's own way would lose something."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, time
from itertools import chain
from typing import Any

from bergy import _native
from bergy._pandas import Field, holds_map, named, shaped
from bergy.errors import ValidationError


def is_records(value: object) -> bool:
    return isinstance(value, list | tuple) and bool(value) and all(isinstance(row, Mapping) for row in value)


def records_as_arrow(rows: Sequence[Mapping[str, Any]], target: _native.Schema | None = None) -> Any:
    """The columns are the keys of all the rows, not just of the first."""
    try:
        import pyarrow
    except ImportError as error:
        raise ImportError("rows that are dictionaries need pyarrow: install it, or give a frame") from error

    names = list(dict.fromkeys(chain.from_iterable(rows)))
    if not names or not all(isinstance(name, str) for name in names):
        raise ValidationError("the keys of rows that are dictionaries must be the names of columns")
    fields = target.fields() if target else []
    columns = {}
    for name in names:
        values, field = [row.get(name) for row in rows], named(fields, name)
        try:
            _check_kinds(values, field)
            columns[name] = shaped(values, field) if field and holds_map(field) else pyarrow.array(values)
        except (pyarrow.ArrowException, ValueError, TypeError, OverflowError) as error:
            raise ValidationError(f"column {name} cannot be converted: {error}") from error
    return pyarrow.table(columns)


def _check_kinds(values: Sequence[Any], field: Field | None) -> None:
    """At any depth. pyarrow bends each value to fit the kind that it guessed, without a word."""
    kinds = set()
    members: dict[object, list[Any]] = {}  # By their names, or else by their places in the field.
    is_map = field is not None and field["field_type"].startswith("map<")
    for value in values:
        if isinstance(value, datetime):
            if getattr(value, "nanosecond", 0) > 0:
                raise ValueError(f"{value} would lose its nanoseconds; give a frame")
            kinds.add("times without a zone" if value.tzinfo is None else "times with a zone")
        elif isinstance(value, date):
            kinds.add("dates")
        elif isinstance(value, time):
            if value.tzinfo is not None:
                raise ValueError(f"{value} would lose its zone")
            kinds.add("times of day")
        elif isinstance(value, int | float):
            kinds.add("booleans" if isinstance(value, bool) else "numbers")
        elif is_map and isinstance(value, Mapping | list | tuple):
            for pair in value.items() if isinstance(value, Mapping) else value:
                for half, member in enumerate(pair):
                    members.setdefault(half, []).append(member)
        elif isinstance(value, Mapping):
            for key, member in value.items():
                members.setdefault(key, []).append(member)
        elif isinstance(value, list | tuple | set):
            members.setdefault(0, []).extend(value)
    if len(kinds) > 1:
        raise ValueError("it mixes " + " and ".join(sorted(kinds)))
    inner = field["fields"] if field else []
    for key, each in members.items():
        _check_kinds(each, inner[key] if isinstance(key, int) and key < len(inner) else named(inner, key))
