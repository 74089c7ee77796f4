"""A scan as a lazy frame of Polars."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import polars
from polars.io.plugins import register_io_source

from bergy._polars_filter import widened_filter
from bergy.errors import UnsupportedError, ValidationError

if TYPE_CHECKING:
    from bergy.scan import Scan


def lazy_frame(scan: Scan) -> polars.LazyFrame:
    schema = scan.limit(0).to_polars().schema

    def batches(
        columns: list[str] | None, predicate: polars.Expr | None, limit: int | None, _: int | None
    ) -> Iterator[polars.DataFrame]:
        chosen = scan if limit is None else scan.limit(limit)
        # Polars' predicate comes after either limit, and a scan's filter would come before it.
        if predicate is not None and chosen._choice.limit is None:
            chosen = chosen.filter(widened_filter(predicate, schema, partial(_takes, scan)))
        # In the schema's order, since the streaming engine of Polars 1.30 takes them by position.
        stream = chosen._with(columns=[name for name in schema if not columns or name in columns])._open()
        while (batch := stream.next_batch()) is not None:
            frame = polars.DataFrame(batch)
            yield frame if predicate is None else frame.filter(predicate)

    return register_io_source(batches, schema=schema)


def _takes(scan: Scan, condition: str) -> bool:
    """Polars' types do not tell a variant from a struct, or a hidden column from a stored one."""
    try:
        scan._with(filter=condition, limit=0)._open()
    except (ValidationError, UnsupportedError):
        return False
    return True
