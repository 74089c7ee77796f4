"""Python's values and names as text for filters and SQL, so that they stay values and names."""

import math
import numbers
import re
from collections.abc import Sequence
from datetime import date, datetime, time
from decimal import Decimal
from itertools import accumulate
from typing import Any
from uuid import UUID

Name = str | Sequence[str]
"""Dotted, as "db.events", or its parts, which may then hold dots."""

_PART = re.compile(r'`((?:[^`]|``)*)`|"((?:[^"]|"")*)"|([^.`"]*)')


def identifier(*parts: str) -> str:
    """A quoted name of one or more parts: `identifier("db", "odd name")`."""
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)


def literal(value: object) -> str:
    """A constant for a filter or for SQL: `f"city = {literal(text)}"`. A list gives `(a, b)`, for IN.

    NaN, the infinities and pandas' times with nanoseconds are text, which takes its column's type.
    """
    match value:
        case None:
            return "NULL"
        case bool():
            return "TRUE" if value else "FALSE"
        case str():
            return "'" + str.replace(value, "'", "''") + "'"
        case bytes() | bytearray():
            return f"X'{value.hex()}'"
        case datetime() if getattr(value, "nanosecond", 0) > 0:
            return f"'{value.isoformat()}'"  # SQL would cut a typed literal to microseconds.
        case datetime():
            if value == value:  # pandas' NaT is a datetime too.
                kind = "TIMESTAMP_NTZ" if value.utcoffset() is None else "TIMESTAMP"
                return f"{kind} '{value.isoformat()}'"
        case date():
            return f"DATE '{value.isoformat()}'"
        case time() if value.tzinfo is None:
            return f"TIME '{value.isoformat()}'"
        case UUID():
            return f"UUID '{value}'"
        # NumPy counts its durations among the integers.
        case numbers.Integral() | float() | Decimal() if type(value).__name__ != "timedelta64":
            # The space keeps "a -{literal(-1)}" from starting a comment.
            return re.sub("^-", " -", _number(value))
        case list() | tuple() | set() | frozenset() if value:
            return "(" + ", ".join(map(literal, value)) + ")"
    scalar: Any = value
    # NumPy's times are left out, since some give integers.
    if type(scalar).__module__ == "numpy" and scalar.shape == () and scalar.dtype.char in "?efd":
        return literal(scalar.item())
    raise TypeError(f"{value!r} cannot be written as a literal")


def _number(value: numbers.Integral | float | Decimal) -> str:
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if not math.isfinite(value):
        return f"'{float(value)}'"
    if isinstance(value, Decimal):
        # SQL counts a leading zero as a digit, and takes more than 38 for a double.
        return re.sub(r"^(-?)0(?=\.\d{38})", r"\1", f"{value:f}")
    text = repr(float(value))
    return text if "e" in text else text + "e0"  # Or SQL takes it for a decimal.


def parts_of(name: Name) -> tuple[str, ...]:
    """Splits at the dots that are outside quotes."""
    if not isinstance(name, str):
        return tuple(name)
    parts: list[str] = []
    position = 0
    while match := _PART.match(name, position):
        ticked, quoted, bare = match.groups()
        parts.append(
            ticked.replace("``", "`") if ticked else quoted.replace('""', '"') if quoted else bare or ""
        )
        position = match.end() + 1
        if name[match.end() : position] != ".":
            break
    return tuple(parts) if position > len(name) else tuple(name.split("."))


def is_balanced(text: str) -> bool:
    """Whether its parentheses pair up, so that it stays one term when more are put around it."""
    marks = re.findall(r"""'[^']*'|"[^"]*"|`[^`]*`|--.*|/\*[\s\S]*?\*/|([()])""", text)
    depths = [0, *accumulate(1 if mark == "(" else -1 for mark in marks if mark)]
    return min(depths) == depths[-1] == 0


def is_path(name: str) -> bool:
    """Whether a table's name is the path or URL of its folder or metadata file."""
    return re.match(r'[^`"]*/', name) is not None


def dotted(name: Name) -> str:
    """As the library takes a name."""
    return identifier(*parts_of(name))
