"""A list of dictionaries as Arrow, where pyarrow's own way would lose something."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from bergy import _native
from bergy._kinds import Kinds, holds_map, named
from bergy._pandas import shaped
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
            has_map = field is not None and holds_map(field)
            Kinds(field, nan_is_null=has_map).check(values)
            columns[name] = shaped(values, field) if has_map else pyarrow.array(values)
        except (pyarrow.ArrowException, ValueError, TypeError, OverflowError) as error:
            raise ValidationError(f"column {name} cannot be converted: {error}") from error
    return pyarrow.table(columns)
