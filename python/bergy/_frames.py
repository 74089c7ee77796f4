"""Other libraries' frames as Arrow streams. A library is only touched when one of its objects is given."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sized
from typing import Any, Protocol

from bergy import _native
from bergy._pandas import pandas_as_arrow
from bergy._records import is_records, records_as_arrow
from bergy.errors import UnsupportedError


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Frame = ArrowStream | Iterable[Any]
"""A pandas, Polars, DuckDB or PyArrow frame or reader, a scan, a query's rows, or an iterable of those.
A list of dictionaries is rows too, with pyarrow installed.

A Ray dataset is written on its cluster, but for an upsert, which streams it through this process."""


def library_of(value: object) -> str:
    return next(
        (name for kind in type(value).__mro__ if (name := kind.__module__.split(".")[0]) in _KNOWN), ""
    )


_KNOWN = ("pandas", "polars", "pyarrow")


def is_ray_dataset(value: object) -> bool:
    module = sys.modules.get("ray.data")
    return module is not None and isinstance(value, module.Dataset)


def capsules_of(frame: Any, target: _native.Schema | None = None) -> Iterator[object]:
    """`target` has the columns that the rows are for, if that is known."""
    library = library_of(frame)
    if is_ray_dataset(frame):
        yield from capsules_of(frame.iter_batches(batch_size=None, batch_format="pyarrow"))
    elif hasattr(frame, "to_frame") and library:
        raise TypeError("rows cannot come from a Series: give its to_frame()")
    elif library == "pandas" and hasattr(frame, "columns"):
        yield from capsules_of(pandas_as_arrow(frame, target))
    elif library == "polars" and hasattr(frame, "collect_batches"):
        yield from capsules_of(frame.clear().collect())
        for batch in frame.collect_batches():
            yield from capsules_of(batch)
    elif library == "polars" and hasattr(frame, "schema"):
        _check_polars_types(frame.schema)
        yield frame.__arrow_c_stream__()
    elif hasattr(frame, "__arrow_c_stream__"):
        yield frame.__arrow_c_stream__()
    elif library == "pyarrow":
        yield from _pyarrow_capsules(frame)
    elif is_records(frame):
        yield from capsules_of(records_as_arrow(frame, target))
    elif isinstance(frame, Iterable) and not isinstance(frame, str | bytes | Mapping):
        for piece in frame:
            yield from capsules_of(piece, target)
    else:
        raise TypeError(
            f"rows cannot come from {type(frame).__name__}: give a pandas, Polars, DuckDB or PyArrow frame, "
            "an iterable of them, or a list with a dictionary for each row"
        )


def _check_polars_types(schema: Mapping[str, Any]) -> None:
    for name, kind in schema.items():
        # An Object would be stored as its address.
        if str(kind) in ("Object", "Int128", "UInt128"):
            raise UnsupportedError(f"column {name} is of the type {kind}, which Iceberg lacks: cast it")


def _pyarrow_capsules(frame: Any) -> Iterator[object]:
    """Of datasets and scanners, and of pyarrow 13 and older."""
    import pyarrow

    if isinstance(frame, pyarrow.RecordBatchReader):
        capsule = _native.empty_stream()
        frame._export_to_c(_native.address_of(capsule))
        yield capsule
    elif isinstance(frame, pyarrow.RecordBatch):
        yield from capsules_of(pyarrow.Table.from_batches([frame]))
    elif hasattr(frame, "scanner") or hasattr(frame, "to_reader"):
        yield from capsules_of(frame.scanner() if hasattr(frame, "scanner") else frame.to_reader())
    else:
        raise TypeError(f"rows cannot come from pyarrow's {type(frame).__name__}")


def can_be_read_again(frame: object) -> bool:
    """A reader that is read twice gives nothing the second time, and an overwrite would commit that."""
    if isinstance(frame, list | tuple):
        return is_records(frame) or all(map(can_be_read_again, frame))
    return bool(library_of(frame)) and isinstance(frame, Sized)


def rows_in_memory(value: Any) -> int:
    """0 for a schema, and for whatever would have to be read to tell."""
    is_frame = library_of(value) and (hasattr(value, "shape") or hasattr(value, "num_rows"))
    return len(value) if is_frame or is_records(value) else 0


def pyarrow_reader(stream: _native.Stream) -> Any:
    import pyarrow

    if hasattr(pyarrow.RecordBatchReader, "from_stream"):
        return pyarrow.RecordBatchReader.from_stream(stream)
    capsule = stream.__arrow_c_stream__()
    return pyarrow.RecordBatchReader._import_from_c(_native.address_of(capsule))
