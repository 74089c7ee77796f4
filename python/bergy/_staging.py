"""Frames as temporary tables, which SQL reads by their paths.

They are Iceberg tables, so that a frame's types and values are taken by the same rules as in `append`.
"""

import os
import re
import shutil
import tempfile
import weakref
from typing import Any

from bergy import _native
from bergy._arguments import append_options
from bergy._frames import capsules_of, library_of, pyarrow_reader
from bergy._records import is_records, records_as_arrow
from bergy.errors import BergyError
from bergy.quoting import literal
from bergy.schema import native_schema


class Staging:
    """A private folder, which is deleted by `remove`, or else when nothing refers to this any more."""

    def __init__(self, threads: int, memory_limit: int) -> None:
        self._folder = tempfile.mkdtemp(prefix="bergy-frames-")
        self._limits = threads, memory_limit
        self._count = 0
        self.remove = weakref.finalize(self, _remove, self._folder, os.getpid())

    def add(self, name: str, frame: Any) -> str:
        """Writes the rows, and returns the SQL that reads them."""
        try:
            return f"iceberg_scan({literal(self._written(frame).metadata_location())})"
        except (BergyError, TypeError) as error:
            error.add_note(f"in the frame {name}")
            raise

    def _written(self, frame: Any) -> _native.Table:
        frame = _with_schema(frame)
        self._count += 1
        name, schema = f"t{self._count}", _columns_of(frame)
        # The catalog is named, so that none from the user's configuration is taken.
        warehouse = _native.Warehouse.open(
            self._folder, f"sqlite:///{self._folder}/catalog.db", {"fsync": "false"}, {}, *self._limits
        )
        transaction = warehouse.stage_table(f"frames.{name}", schema, "", "", {"format-version": "3"}, "")
        try:
            transaction.append(capsules_of(frame, schema), append_options("UTC", False))
            (table,) = _native.commit([transaction])
        finally:
            transaction.abort()
        return table


def _with_schema(frame: Any) -> Any:
    """The same rows, in a form that tells its columns and still has them all afterwards."""
    if is_records(frame):
        return records_as_arrow(frame)
    if library_of(frame):
        return frame
    if not hasattr(frame, "__arrow_c_stream__"):
        raise TypeError(f"SQL reads a frame, a stream or a list of dictionaries, not {type(frame).__name__}")
    return frame if hasattr(frame, "__arrow_c_schema__") else pyarrow_reader(frame)


def _columns_of(frame: Any) -> _native.Schema:
    # SQL shows a timestamptz_ns without its zone, which would confuse the hour that repeats in autumn.
    text = native_schema(frame, 3).to_json()
    return _native.Schema.parse(re.sub(r'("(?:type|element|key|value)": ?"timestamptz)_ns"', r'\1"', text))


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # A forked child leaves its parent's files alone.
        shutil.rmtree(folder, ignore_errors=True)
