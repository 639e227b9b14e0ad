"""Users' columns and tables, from lists, NumPy, pandas, Polars or Arrow.

None, NaN, a null and a masked entry all mean missing. No frame library is imported here: data of its types
can only arrive once the user has imported it. Nothing is changed in place.
"""

from __future__ import annotations

import math
import numbers
import sys
from collections.abc import Iterator, Mapping, Set, Sized, ValuesView
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boundcalc.errors import BoundError, quoted

Mask = NDArray[np.bool_]
#: The words that stand for 1 and 0, in lower case.
TRUTHS = {"true": 1, "yes": 1, "false": 0, "no": 0}
_UNLABELLED = frozenset({np.ndarray, list, tuple, float, int, bool, str, type(None)})
_Cells = tuple[NDArray[Any], Mask | None]  # values, and which of them are nulls if any is


@dataclass(frozen=True, eq=False)
class Numbers:
    """Booleans, integers or floats in the type that they came in. Where `missing`, the value means nothing.

    `missing` is None if nothing is. `names` are a table's column names, or a pandas column's row labels.
    """

    name: str
    values: NDArray[Any]
    missing: Mask | None
    names: Any = None

    def complete(self, remedy: str = "Give it a value, or remove it.") -> NDArray[Any]:
        """The values, or an error that names the first missing one."""
        if self.missing is not None:
            raise BoundError(f"{first_cell(self.name, self.missing)} is missing (null or NaN). {remedy}")
        return self.values


def read_numbers(data: Any, name: str, *, exact: bool = False) -> Numbers:
    """A number, column, table or array of any shape. An array is not copied. Infinities pass.

    With `exact`, decimals and integers that floats would round stay as Python's own objects.

    >>> read_numbers([True, None, False], "scores").complete()
    Traceback (most recent call last):
    boundcalc.errors.BoundError: scores[1] is missing (null or NaN). Give it a value, or remove it.
    """
    if type(data) in (np.ndarray, float, bool) and (values := np.asarray(data)).dtype.kind in "biuf":
        missing, names = None, None
    else:
        values, missing = _numeric_cells(in_order(data, name, "numbers"), name, exact)
        names = data.index if is_from(data, "pandas", "Series") else column_names(data)
    if values.dtype.kind == "f" and values.size and math.isnan(values.min()):
        missing = np.isnan(values) if missing is None else missing | np.isnan(values)
    return Numbers(name, values, missing if missing is not None and missing.any() else None, names)


def aligned(columns: Mapping[str, Any], *, broadcast: bool = False) -> list[Any]:
    """The arguments of one call, with labelled rows and columns put in one order so that positions pair up.

    Labels that cannot be matched one to one are refused. With `broadcast`, a pandas column beside a frame
    runs along the frame's columns, as it would in NumPy. Anything without labels is returned as it is.
    """
    result = dict(columns)
    if sum(type(each) not in _UNLABELLED for each in result.values()) < 2:
        return list(result.values())
    tables = [name for name, each in result.items() if column_names(each) is not None]
    series = [name for name, each in result.items() if is_from(each, "pandas", "Series")]
    indexed = [name for name in result if name in series or is_from(result[name], "pandas", "DataFrame")]
    across = series if broadcast and tables else []
    down = [name for name in indexed if name not in across]
    for name in down[1:]:
        if not result[name].index.equals(result[down[0]].index):
            order = _matching(down[0], name, list(result[down[0]].index), list(result[name].index))
            _require_labels(result, indexed, name)
            result[name] = result[name].take(order)
    for name in tables[1:] + across:
        wanted = list(column_names(result[tables[0]]))
        given = list(result[name].index if name in across else column_names(result[name]))
        if given != wanted and (name in across or set(given) & set(wanted)):
            order = _matching(tables[0], name, wanted, given)
            each = result[name]
            result[name] = each.take(order, axis=each.ndim - 1) if name in indexed else each.select(wanted)
    return list(result.values())


def column_names(data: Any) -> Any:
    """A table's column names, or None for anything that has none."""
    if is_from(data, "pandas", "DataFrame") or is_from(data, "polars", "DataFrame"):
        return data.columns
    return data.column_names if is_from(data, "pyarrow", "Table", "RecordBatch") else None


def first_cell(name: str, where: Mask) -> str:
    """The first true entry of a mask, as in `losses[3, 0]`."""
    index = np.unravel_index(np.argmax(where), np.shape(where))
    return f"{name}[{', '.join(map(str, index))}]" if index else name


def _matching(first: str, second: str, wanted: list[Any], given: list[Any]) -> list[int]:
    places = {label: place for place, label in enumerate(given)}
    if not len(places) == len(given) == len(wanted) or places.keys() != set(wanted):
        strays = [label for label in wanted if label not in places] or list(places.keys() - set(wanted))
        cause = f"only one has {quoted(strays[0])}" if strays else "some repeat"
        raise BoundError(
            f"The labels of {first} and {second} cannot be matched: {cause}. "
            "Align them, or pass arrays to pair them by position."
        )
    return [places[label] for label in wanted]


def _require_labels(columns: Mapping[str, Any], indexed: list[str], moved: str) -> None:
    """Where labelled columns disagree on the order, nothing says which of them a plain one follows."""
    for name, each in columns.items():
        is_column = isinstance(each, Sized) and not isinstance(each, str) and getattr(each, "ndim", 1) > 0
        if is_column and name not in indexed:
            raise BoundError(
                f"The labels of {indexed[0]} and {moved} are in different orders, and {name} has none. "
                "Align them, or pass arrays to pair them by position."
            )


def is_from(data: Any, library: str, *classes: str) -> bool:
    """Whether the data are of one of a library's classes. The library is not imported."""
    module = sys.modules.get(library)
    return module is not None and isinstance(data, tuple(getattr(module, name) for name in classes))


def nulls_among(cells: list[Any]) -> Mask:
    if set(map(type, cells)) <= {str, int, bool}:
        return np.zeros(len(cells), bool)
    return np.fromiter(map(_is_null, cells), bool, len(cells))


def _is_null(cell: Any) -> bool:
    if isinstance(cell, tuple):
        return any(map(_is_null, cell))
    if isinstance(cell, float | Decimal | np.generic):
        return cell.is_nan() if isinstance(cell, Decimal) else bool(cell != cell)
    pandas = sys.modules.get("pandas")
    return (
        cell is None
        or cell is np.ma.masked
        or (pandas is not None and (cell is pandas.NA or cell is pandas.NaT))
    )


def in_order(data: Any, name: str, holding: str) -> Any:
    """Data that have an order, in a form that can be read twice."""
    if data is None or isinstance(data, str | bytes | Mapping | Set):
        raise BoundError(f"{name} must be a list, array or column of {holding}; got {quoted(data)}.")
    return list(data) if isinstance(data, Iterator | ValuesView) else data


def table_columns(data: Any) -> list[Any]:
    if is_from(data, "pandas", "DataFrame"):
        return [column for _, column in data.items()]
    if is_from(data, "polars", "DataFrame"):
        return list(data.get_columns())
    return list(data.columns) if is_from(data, "pyarrow", "Table", "RecordBatch") else []


def cells_of(data: Any) -> _Cells:
    """A column or array as NumPy values. Numbers and booleans with nulls keep their type."""
    if isinstance(data, np.ma.MaskedArray):
        return np.asarray(data.data), np.ma.getmaskarray(data)
    if is_from(data, "pyarrow", "Array", "ChunkedArray"):
        types = sys.modules["pyarrow"].types
        data = data.cast(data.type.value_type) if types.is_dictionary(data.type) else data
        if not (types.is_boolean(data.type) or types.is_integer(data.type) or types.is_floating(data.type)):
            return np.fromiter(data.to_pylist(), object), None
        if data.null_count:
            zero = False if types.is_boolean(data.type) else 0
            return np.asarray(data.fill_null(zero)), np.asarray(data.is_null())
    elif is_from(data, "polars", "Series"):
        if _is_too_wide(data.dtype):
            return np.fromiter(data.to_list(), object), None
        if data.has_nulls() and (data.dtype.is_numeric() or data.dtype.to_python() is bool):
            return data.fill_null(strategy="zero").to_numpy(), data.is_null().to_numpy()
    elif is_from(data, "pandas", "Series", "Index") and not isinstance(data.dtype, np.dtype):
        plain = getattr(data.dtype, "numpy_dtype", np.dtype(object))
        if plain.kind in "biuf":
            nulls = np.asarray(data.array.isna())
            return data.array.to_numpy(plain, na_value=plain.type(0)), nulls if nulls.any() else None
        if hasattr(data.array, "__arrow_array__") and hasattr(data.dtype, "pyarrow_dtype"):
            return cells_of(data.array.__arrow_array__())
    return np.asarray(data), None


def _is_too_wide(polars_type: object) -> bool:
    """Whether it holds integers of 128 bits, at any depth. NumPy has no such type."""
    return "Int128" in str(polars_type)


def _uniform_frame(data: Any) -> NDArray[Any] | None:
    """A frame of one numeric type in one call, which saves the cost of taking out each column.

    None for any other data, and for booleans or integers with nulls.
    """
    is_pandas = is_from(data, "pandas", "DataFrame")
    if not (is_pandas or is_from(data, "polars", "DataFrame")) or len(types := set(data.dtypes)) != 1:
        return None
    [only] = types
    if not is_pandas:
        is_plain = only.to_python() in (bool, int, float) and not any(data.null_count().row(0))
        return data.to_numpy() if is_plain and not _is_too_wide(only) else None
    if isinstance(plain := getattr(only, "numpy_dtype", only), np.dtype) and plain.kind in "biuf":
        with suppress(TypeError, ValueError):  # how pandas refuses a null
            return data.to_numpy(plain)
    return None


def _numeric_cells(data: Any, name: str, exact: bool) -> _Cells:
    cells_in = partial(_numeric_cells, exact=exact)
    try:
        if (whole := _uniform_frame(data)) is not None:
            return whole, None
        if columns := table_columns(data):
            labels = (f"{name}[{quoted(each)}]" for each in column_names(data))
            values, missing = _stacked(list(map(cells_in, columns, labels)), exact)
            return values.T, None if missing is None else missing.T
        if isinstance(data, list | tuple):
            kinds = set(map(type, data))
            if kinds in ({float}, {bool}):
                return np.fromiter(data, kinds.pop(), len(data)), None
            if any(issubclass(kind, Sized) and kind not in (list, tuple, str, np.ndarray) for kind in kinds):
                rows = {f"{name}[{i}]": row for i, row in enumerate(data)}
                return _stacked(list(map(cells_in, aligned(rows), rows)), exact)
        values, missing = cells_of(data)
    except ValueError as error:
        if isinstance(error, BoundError):
            raise
        raise BoundError(f"The rows of {name} differ in length. Give every row the same columns.") from None
    if values.dtype.kind in "biuf":
        return values, missing
    if values.dtype.kind in "mM":
        raise BoundError(f"{name} holds dates or durations. Convert them to numbers, such as seconds.")
    # NumPy turns a list of numbers and text into text, which would blame the wrong cell.
    cells = np.asarray(data, object) if isinstance(data, list | tuple) else values.astype(object)
    if (
        cells.ndim == 1
        and cells.size
        and all(isinstance(cell, list | np.ndarray) and np.ndim(cell) for cell in cells)
    ):
        return cells_in(cells.tolist(), name)
    return _from_objects(cells, missing, name, exact)


def _from_objects(cells: NDArray[Any], missing: Mask | None, name: str, exact: bool) -> _Cells:
    nulls = nulls_among(cells.ravel().tolist()).reshape(cells.shape)
    missing = nulls if missing is None else nulls | missing
    kinds = set(map(type, cells[~missing]))
    if strange := {kind for kind in kinds if not issubclass(kind, numbers.Real | Decimal | np.bool_)}:
        found = [type(cell) in strange and not _is_real_constant(cell) for cell in cells.flat]
        if (wrong := np.reshape(found, cells.shape) & ~missing).any():
            raise BoundError(
                f"{first_cell(name, wrong)} is {quoted(cells[wrong][0])}, which is not a number."
            )
    if exact and not kinds <= {bool, np.bool_, float}:
        return np.where(missing, 0, cells), missing
    try:
        return np.where(missing, False, cells).astype(bool if kinds <= {bool, np.bool_} else float), missing
    except OverflowError:
        raise BoundError(f"{name} holds a number that no float can hold. Rescale or replace it.") from None


def _is_real_constant(cell: Any) -> bool:
    return is_from(cell, "sympy", "Expr") and bool(cell.is_number and cell.is_real)


def _stacked(parts: list[_Cells], exact: bool) -> _Cells:
    values = np.stack([part for part, _ in parts])
    if exact and values.dtype.kind == "f" and (np.abs(values) >= 2.0**53).any():
        values = np.stack([part.astype(object) for part, _ in parts])
    if not any(mask is not None and mask.any() for _, mask in parts):
        return values, None
    return values, np.stack([np.zeros(part.shape, bool) if mask is None else mask for part, mask in parts])
