"""pandas to Arrow and back, where pyarrow's own way would lose something."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, chain
from typing import Any

from bergy import _native
from bergy._kinds import Field, Kinds, holds_map, named
from bergy.errors import ValidationError

_OBJECT_ROWS = 16_384


def arrow_as_pandas(rows: Any, options: Mapping[str, Any]) -> Any:
    import pandas
    import pyarrow

    inexact = [
        (i, column) for i, column in enumerate(rows.columns) if any(map(_has_null_long, column.chunks))
    ]
    frame = rows.to_pandas(**options)
    for i, column in inexact:
        if frame.dtypes.iloc[i].name == "float64":
            kind = pandas.UInt64Dtype() if column.type == "uint64" else pandas.Int64Dtype()
            frame.isetitem(i, kind.__from_arrow__(column))
        elif frame.dtypes.iloc[i].name == "object":
            exact = pyarrow.table({"column": column}).to_pandas(**{**options, "integer_object_nulls": True})
            frame.isetitem(i, exact["column"].to_numpy())
    return frame


def _has_null_long(array: Any) -> bool:
    """At any depth. pyarrow would make floats of it and its neighbours."""
    import pyarrow

    if pyarrow.types.is_struct(array.type):
        return any(map(_has_null_long, array.flatten()))
    if array.type.num_fields == 1 and hasattr(array, "values"):
        return _has_null_long(array.values)
    return bool(array.type in ("int64", "uint64") and array.null_count)


def pandas_as_arrow(
    frame: Any, target: _native.Schema | None = None, *, in_pieces: bool = True
) -> Iterator[Any]:
    """`target` has the columns that the rows are for, which alone tell a map from a list or a struct."""
    import pyarrow  # pandas needs it for its own export too.

    # A level of the index without a name is only row numbers.
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    objects = [i for i, kind in enumerate(frame.dtypes) if kind.name == "object"]
    fields = target.fields() if target and objects else []
    _check_objects(frame, fields)
    maps = {i: field for i in objects if (field := named(fields, frame.columns[i])) and holds_map(field)}
    # Python's objects are copied, so they go a few at a time.
    step = _OBJECT_ROWS if in_pieces and objects else len(frame) or 1
    for first in range(0, len(frame) or 1, step):
        try:
            piece = pyarrow.Table.from_pandas(
                _with_maps(frame.iloc[first : first + step], maps), preserve_index=False
            )
        except (pyarrow.ArrowException, ValueError, OverflowError) as error:
            raise ValidationError(
                "pyarrow cannot convert the frame: " + "; ".join(map(str, error.args))
            ) from error
        yield piece


def _check_objects(frame: Any, fields: Sequence[Field]) -> None:
    import pandas

    for i, (name, kind) in enumerate(frame.dtypes.items()):
        if kind.name == "object":
            values = frame.iloc[:, i].to_numpy()
        elif kind.name == "category" and kind.categories.dtype.name == "object":
            values = kind.categories.to_numpy()
        else:
            continue
        if pandas.api.types.infer_dtype(values, skipna=True) == "string":
            continue
        kinds = Kinds(named(fields, name), nan_is_null=True)
        try:
            for first in range(0, len(values), _OBJECT_ROWS):
                kinds.check(values[first : first + _OBJECT_ROWS].tolist())
        except (ValueError, TypeError, ArithmeticError) as error:
            raise ValidationError(f"column {name} cannot be converted: {error}") from error


def _with_maps(piece: Any, maps: Mapping[int, Field]) -> Any:
    import pandas
    import pyarrow

    piece = piece.copy(deep=False) if maps else piece
    for i, field in maps.items():
        try:
            piece.isetitem(i, pandas.arrays.ArrowExtensionArray(shaped(list(piece.iloc[:, i]), field)))
        except (pyarrow.ArrowException, ValueError, OverflowError) as error:
            raise ValueError(*error.args, f"in column {piece.columns[i]}") from error
    return piece


def shaped(values: list[Any], field: Field | None) -> Any:
    """Only the shape is the field's. Given its types too, pyarrow would cut 1.5 to 1 without a word."""
    import numpy
    import pandas
    import pyarrow

    if field is None or not holds_map(field):
        keeps_nan = field is not None and field["field_type"] in ("float", "double")
        return pyarrow.array(
            [None if each is pandas.NA else each for each in values], from_pandas=not keeps_nan
        )

    kind = field["field_type"].partition("<")[0]
    nulls = [pandas.api.types.is_scalar(each) and bool(pandas.isna(each)) for each in values]
    filled = [
        ({} if kind == "struct" else ()) if is_null else each
        for each, is_null in zip(values, nulls, strict=True)
    ]
    if kind == "map":
        filled = [list(each.items()) if isinstance(each, Mapping) else each for each in filled]
    for each in filled:
        if not isinstance(each, Mapping if kind == "struct" else (list, tuple, numpy.ndarray)):
            raise ValueError(f"a {kind} cannot be made from {type(each).__name__}")

    if kind == "struct":
        names = list(dict.fromkeys(chain.from_iterable(filled))) or [field["fields"][0]["name"]]
        members = [
            shaped([each.get(name) for each in filled], named(field["fields"], name)) for name in names
        ]
        return pyarrow.StructArray.from_arrays(
            members, list(map(str, names)), mask=pyarrow.array(nulls, "bool")
        )
    starts = accumulate(map(len, filled), initial=0)
    offsets = pyarrow.array(
        [None if is_null else at for at, is_null in zip(starts, [*nulls, False], strict=True)], "int32"
    )
    items = list(chain.from_iterable(filled))
    if kind == "list":
        return pyarrow.ListArray.from_arrays(offsets, shaped(items, field["fields"][0]))
    if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in items):
        raise ValueError("a map is a dictionary, or a list of pairs")
    keys, held = (shaped([pair[i] for pair in items], field["fields"][i]) for i in (0, 1))
    # Where there is no key its type is a guess, and must not be null.
    return pyarrow.MapArray.from_arrays(offsets, keys if items else pyarrow.array([], "string"), held)
