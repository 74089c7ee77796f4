"""Arguments, in the several forms that Python allows, as the library takes them."""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta, timezone, tzinfo
from typing import Protocol

from bergy import _native, _pyiceberg
from bergy.errors import ValidationError
from bergy.schema import Schema

Version = int | str | datetime
"""A snapshot's id, a branch or tag, or a time."""

Properties = Mapping[str, str | int | float | bool]


class BooleanExpression(Protocol):
    """One of `pyiceberg.expressions`."""

    def __invert__(self) -> object: ...


Filter = str | BooleanExpression
"""As `"ts >= '2024-01-15' AND kind IN ('a', 'b')"`. `bergy.literal` quotes a value for it."""


def filter_text(given: Filter, schema: Callable[[], Schema]) -> str:
    if _pyiceberg.is_theirs(given):
        return _pyiceberg.filter_text(given, schema())
    if not isinstance(given, str):
        raise TypeError(f"a filter is text or a PyIceberg expression, not {type(given).__name__}")
    # One that was joined from no parts would delete every row.
    if not given.strip():
        raise ValidationError("the filter is empty; 'true' takes every row")
    return given


def version_text(given: Version | None) -> str:
    if isinstance(given, datetime):
        return (given if given.utcoffset() is not None else given.astimezone()).isoformat()
    if given == "":
        raise ValidationError("the version is empty; 'main' is the current one")
    return "" if given is None else str(given)


def properties_text(given: Properties | None) -> dict[str, str]:
    for key, value in (given or {}).items():
        if not isinstance(value, str | int | float):
            raise TypeError(f"property {key} must be text, a number or a boolean, not {type(value).__name__}")
    return {
        key: str(value).lower() if isinstance(value, bool) else str(value)
        for key, value in (given or {}).items()
    }


def names_list(given: str | Iterable[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def append_options(zone: str | tzinfo, allow_rounding: bool) -> _native.AppendOptions:
    if isinstance(zone, timezone):  # Its name is only a label, and "CET" would bring summer time along.
        zone = timezone(zone.utcoffset(None))
    # A fixed offset prints as "UTC+08:00".
    return _native.AppendOptions(
        re.sub("^UTC(?=[+-])", "", str(zone)) if isinstance(zone, tzinfo) else zone,
        allow_rounding,
    )


def milliseconds(name: str, given: datetime | timedelta | None, kind: type) -> int | None:
    """Since 1970, or of a span. Either would pass for the other as a number, so `kind` says which."""
    if given is None:
        return None
    if not isinstance(given, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, not {type(given).__name__}")
    return int((given.timestamp() if isinstance(given, datetime) else given.total_seconds()) * 1000)
