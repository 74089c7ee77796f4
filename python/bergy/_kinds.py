"""Refuses Python values that pyarrow would change: it bends each to fit the kind that it guessed."""

import sys
from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from numbers import Integral, Number
from types import NoneType
from typing import Any
from uuid import UUID

Field = Mapping[str, Any]
"""As `_native.Schema.fields` gives it."""

_NAIVE, _ZONED = "times without a zone", "times with a zone"
_MIDNIGHT = "times at midnight"  # Without a zone. They lose nothing among dates.


def named(fields: Sequence[Field], name: object) -> Field | None:
    alike = [field for field in fields if field["name"].lower() == str(name).lower()]
    return min(alike, key=lambda field: field["name"] != name, default=None)


def holds_map(field: Field) -> bool:
    return field["field_type"].startswith("map<") or any(map(holds_map, field["fields"]))


class Kinds:
    """What a column has held so far, at every depth. `field` is where it goes, if that is known."""

    def __init__(self, field: Field | None, *, nan_is_null: bool) -> None:
        self._inner: Sequence[Field] = field["fields"] if field else []
        self._is_map = field is not None and field["field_type"].startswith("map<")
        self._nan_is_null = nan_is_null
        self._keeps_nan = False
        self._seen: set[str] = set()
        self._members: dict[object, Kinds] = {}  # By their names, or else by their places in the field.

    def check(self, values: Collection[Any]) -> None:
        """Raises ValueError if these are of several kinds, or not of the kind of the earlier ones."""
        classes = set(map(type, values))
        members: dict[object, list[Any]] = {}
        for each in classes - {NoneType}:
            kind = _kind_of(each)
            if kind in ("text", "booleans") or issubclass(each, int):
                self._seen.add(kind)
                continue
            alike: Collection[Any] = (
                values if len(classes) == 1 else [value for value in values if type(value) is each]
            )
            if each.__name__ == "MaskedArray" and any(value.mask.any() for value in alike):
                raise ValueError("a masked array would lose its mask; give its tolist()")
            if kind in ("lists", "dictionaries"):
                self._seen.add("maps" if self._is_map else kind)
                self._take_apart(alike, kind, members)
            else:
                self._seen |= self._kinds_of_scalars(alike, each, kind)
        if self._seen & {"dates", _NAIVE}:
            self._seen.discard(_MIDNIGHT)
        if len(self._seen) > 1:
            raise ValueError("it mixes " + " and ".join(sorted(self._seen)))
        if any(each.__name__ == "float16" for each in classes) and any(
            issubclass(each, Integral) for each in classes
        ):
            raise ValueError("it mixes float16 and integers")  # All would become integers.
        for key, held in members.items():
            self._member(key).check(held)

    def _kinds_of_scalars(self, values: Collection[Any], each: type, kind: str) -> set[str]:
        if each.__name__ in ("NAType", "NaTType") and self._nan_is_null:
            return set()
        if issubclass(each, datetime):
            for value in values if hasattr(each, "nanosecond") else ():
                if value.nanosecond > 0:
                    raise ValueError(f"{value} would lose its nanoseconds; give a column of datetime64[ns]")
            return {
                _ZONED if value.tzinfo else _NAIVE if value.time() != time() else _MIDNIGHT
                for value in values
            }
        for value in values if issubclass(each, time) else ():
            if value.tzinfo is not None:
                raise ValueError(f"{value} would lose its zone")
        may_be_null = self._nan_is_null and not self._keeps_nan and issubclass(each, float | Decimal)
        if may_be_null and all(value != value for value in values):
            return set()
        return {kind}

    def _take_apart(self, values: Collection[Any], kind: str, members: dict[object, list[Any]]) -> None:
        if self._is_map:
            for value in values:
                for pair in value.items() if kind == "dictionaries" else value:
                    for half, member in enumerate(pair if isinstance(pair, list | tuple) else ()):
                        members.setdefault(half, []).append(member)
        elif kind == "dictionaries":
            for value in values:
                for key, member in value.items():
                    members.setdefault(key, []).append(member)
        else:
            members.setdefault(0, []).extend(_items_of(values))

    def _member(self, key: object) -> "Kinds":
        if key not in self._members:
            inner = self._inner
            field = inner[key] if isinstance(key, int) and 0 <= key < len(inner) else named(inner, key)
            member = self._members[key] = Kinds(field, nan_is_null=self._nan_is_null)
            # As `shaped` does, where a NaN would make 1.0 of a True after it.
            member._keeps_nan = field is not None and field["field_type"] in ("float", "double")
        return self._members[key]


def _items_of(lists: Collection[Any]) -> list[Any]:
    """One zero stands for all the numpy arrays of a dtype."""
    numpy = sys.modules.get("numpy")
    if numpy is None:
        return list(chain.from_iterable(lists))
    items: list[Any] = []
    filled: set[Any] = set()
    empty: set[Any] = set()
    for each in lists:
        if isinstance(each, numpy.ndarray) and not each.dtype.hasobject:
            (filled if each.size else empty).add(each.dtype)
        else:
            items.extend(each)
    # An empty array has no kind, but one of floats after one of times crashes pyarrow.
    counted = filled | empty if any(dtype.kind == "M" for dtype in filled | empty) else filled
    return items + [numpy.zeros(1, dtype)[0] for dtype in counted]


def _kind_of(each: type) -> str:
    numpy = sys.modules.get("numpy")
    # Each comes before its base class.
    kinds: list[tuple[Any, str]] = [
        (str | bytes | bytearray | memoryview, "text"),
        ((bool, numpy.bool_) if numpy else bool, "booleans"),
        ((timedelta, numpy.timedelta64) if numpy else timedelta, "durations"),
        (Number, "numbers"),
        ((datetime, numpy.datetime64) if numpy else datetime, _NAIVE),
        (date, "dates"),
        (time, "times of day"),
        (UUID, "UUIDs"),
        (Mapping, "dictionaries"),
        (Collection, "lists"),
    ]
    return next((kind for base, kind in kinds if issubclass(each, base)), "other objects")
