"""A scan as a lazy frame of Polars."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import polars
from polars.io.plugins import register_io_source

if TYPE_CHECKING:
    from bergy.scan import Scan


def lazy_frame(scan: Scan) -> polars.LazyFrame:
    schema = scan.limit(0).to_polars().schema

    def batches(
        columns: list[str] | None, predicate: polars.Expr | None, limit: int | None, _: int | None
    ) -> Iterator[polars.DataFrame]:
        chosen = scan if limit is None else scan.limit(limit)
        stream = (chosen.select(*columns) if columns else chosen)._open()
        while (batch := stream.next_batch()) is not None:
            frame = polars.DataFrame(batch)
            yield frame if predicate is None else frame.filter(predicate)

    return register_io_source(batches, schema=schema)
