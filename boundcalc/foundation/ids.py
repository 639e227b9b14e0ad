"""Users' columns of ids: of groups, strata, models or classes."""

from __future__ import annotations

import re
from collections.abc import Hashable
from dataclasses import dataclass
from decimal import Decimal
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boundcalc.errors import BoundError, quoted
from boundcalc.foundation.columns import (
    Mask,
    cells_of,
    first_cell,
    in_order,
    is_from,
    nulls_among,
    table_columns,
)

Codes = NDArray[np.intp]
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,99})(\.0+)?")
_PADDED = re.compile("0[0-9]{1,99}")
_PANDAS_TEXT = re.compile(r"category|(large_)?str(ing)?(\[pyarrow\])?")


@dataclass(frozen=True, eq=False)
class Ids:
    """Row i has the id `distinct[codes[i]]`. The distinct ids are sorted, whatever the order of the rows."""

    codes: Codes
    distinct: list[Any]
    #: For a result that names the ids, in case two that were merged were meant to differ.
    notes: tuple[str, ...] = ()

    def by_row(self) -> NDArray[np.object_]:
        return np.fromiter(self.distinct, object)[self.codes]


def read_ids(data: Any, name: str, rows: int, *, sort_text: bool = True) -> Ids:
    """One id for each row. 7, 7.0, "7" and "7.0" are one id. Tuples, or a table's columns, make a composite.

    Sorting is most of the time that text takes. Without `sort_text`, it stays in order of first appearance.

    >>> ids = read_ids([7, 3, 7.0], "groups", 3)
    >>> ids.codes.tolist(), ids.distinct
    ([1, 0, 1], [3, 7])
    """
    data = in_order(data, name, "ids")
    if parts := table_columns(data) or (getattr(data, "ndim", 1) == 2 and list(data.T)):
        return _composite([read_ids(part, name, rows) for part in parts])
    if (ids := _encoded_by_library(data)) is not None:
        _require_shape(ids.codes, name, rows)
        _refuse_absent(nulls_among(ids.distinct)[ids.codes], None, name)
        return _tidied(ids, name, sort_text)
    cells, missing = (np.fromiter(data, object), None) if isinstance(data, list | tuple) else cells_of(data)
    _require_shape(cells, name, rows)
    if cells.dtype.kind in "biufmM":
        _refuse_absent(cells != cells, missing, name)
        found, codes = np.unique(cells, return_inverse=True)
        return Ids(codes, found.tolist())
    ids = _encoded(cells.astype(object, copy=False), name)
    _refuse_absent(nulls_among(ids.distinct)[ids.codes], missing, name)
    return _tidied(ids, name, sort_text)


def id_key(label: object) -> Any:
    """What the spellings of one id share. An id that the user names elsewhere is looked up by this.

    >>> id_key(("7.0", "3.10"))
    (7, '3.10')
    """
    if isinstance(label, tuple):
        return tuple(map(id_key, label))
    whole = isinstance(label, str) and _WHOLE.fullmatch(label)
    return int(whole[1]) if whole else label


def _require_shape(cells: NDArray[Any], name: str, rows: int) -> None:
    if cells.shape != (rows,):
        raise BoundError(f"{name} must hold one id for each of the {rows:,} rows; got shape {cells.shape}.")


def _refuse_absent(nulls: Mask, masked: Mask | None, name: str) -> None:
    if (absent := nulls if masked is None else nulls | masked).any():
        raise BoundError(f"{first_cell(name, absent)} is missing (null or NaN). Give every row an id.")


def _encoded_by_library(data: Any) -> Ids | None:
    """A frame library's text in order of first appearance, without making a Python string for each row."""
    if is_from(data, "pandas", "Series", "Index") and _PANDAS_TEXT.fullmatch(data.dtype.name):
        codes, found = data.factorize(use_na_sentinel=False)
        return Ids(codes, found.tolist())
    if is_from(data, "pyarrow", "Array", "ChunkedArray") and str(data.type) in ("string", "large_string"):
        whole = data.combine_chunks() if hasattr(data, "chunks") else data
        encoded = whole.dictionary_encode(null_encoding="encode")
        return Ids(np.asarray(encoded.indices, np.intp), encoded.dictionary.to_pylist())
    if is_from(data, "polars", "Series") and len(data) and data.dtype.to_python() is str:
        found = data.unique(maintain_order=True)
        return Ids(np.asarray(data.replace_strict(found, np.arange(len(found))), np.intp), found.to_list())
    return None


def _encoded(cells: NDArray[np.object_], name: str) -> Ids:
    """Any ids, in order of first appearance. On a long column, sorting hashes is quicker than a dict."""
    try:
        hashes = np.fromiter(map(hash, cells), np.int64, len(cells))
    except TypeError:
        if all(isinstance(each, list) for each in cells):
            return _encoded(np.fromiter(map(tuple, cells), object), name)
        if any(each is np.ma.masked for each in cells):
            return _encoded(np.fromiter((None if x is np.ma.masked else x for x in cells), object), name)
        wrong = np.array([not isinstance(each, Hashable) for each in cells])
        raise BoundError(f"{first_cell(name, wrong)} is not an id. Use numbers, text or tuples.") from None
    found, codes = np.unique(hashes, return_inverse=True)
    rows, firsts = np.arange(len(cells)), np.full(len(found), len(cells))
    np.minimum.at(firsts, codes, rows)
    firsts = firsts[codes]
    if Decimal in (kinds := set(map(type, cells))):  # which cannot be compared with NumPy's integers
        cells = np.fromiter((x.item() if isinstance(x, np.generic) else x for x in cells), object)
    if kinds != {str} or not (cells == cells[firsts]).all():  # unequal ids can share a hash
        places: dict[Any, int] = {}
        firsts = np.fromiter(map(places.setdefault, cells, range(len(cells))), np.intp, len(cells))
    is_first = firsts == rows
    return Ids((np.cumsum(is_first) - 1)[firsts], cells[is_first].tolist())


def _tidied(ids: Ids, name: str, sort_text: bool) -> Ids:
    """Sorted, and with one id for all the spellings of a whole number, which joined tables often mix."""
    if (keys := _keys(ids.distinct)) is not None:
        ids = _merged(ids, keys, name)
    distinct = ids.distinct
    if not sort_text and set(map(type, distinct)) == {str}:
        return ids
    try:
        order = sorted(range(len(distinct)), key=distinct.__getitem__)
    except TypeError:
        order = sorted(range(len(distinct)), key=lambda at: (str(distinct[at]), repr(distinct[at])))
    return Ids(np.argsort(order)[ids.codes], [distinct[at] for at in order], ids.notes)


def _keys(labels: list[Any]) -> list[Any] | None:
    """What tells each label apart, or None if that is the label itself.

    "007" is not "7". Beside the number 7 it is that number: a reader has dropped the zeros of some rows.
    """
    kinds = set(map(type, labels))
    if all(issubclass(kind, tuple) for kind in kinds) and len(widths := set(map(len, labels))) == 1:
        columns = [list(map(itemgetter(at), labels)) for at in range(widths.pop())]
        keys = list(map(_keys, columns))
        parts = (own or column for own, column in zip(keys, columns, strict=True))
        return list(zip(*parts, strict=True)) if any(keys) else None
    is_text = {issubclass(kind, str) for kind in kinds}
    if True not in is_text or (is_text == {True} and ".0" not in "".join(labels)):
        return None
    numbers = {label for label in labels if not isinstance(label, str)}

    def key(label: object) -> object:
        padded = numbers and isinstance(label, str) and _PADDED.fullmatch(label)
        return int(padded[0]) if padded and int(padded[0]) in numbers else id_key(label)

    return list(map(key, labels))


def _merged(ids: Ids, keys: list[Any], name: str) -> Ids:
    """Labels with one key become the plainest of them, whichever came first."""
    places: dict[Any, int] = {}
    merged = [places.setdefault(key, len(places)) for key in keys]
    if len(places) == len(keys):
        return ids
    spellings: list[list[Any]] = [[] for _ in places]
    for code, label in zip(merged, ids.distinct, strict=True):
        spellings[code].append(label)
    distinct = [min(each, key=lambda label: (isinstance(label, str), len(str(label)))) for each in spellings]
    one, other, *_ = next(each for each in spellings if len(each) > 1)
    note = f"In {name}, spellings of one number, such as {quoted(one)} and {quoted(other)}, count as one id."
    return Ids(np.array(merged)[ids.codes], distinct, (note,))


def _composite(parts: list[Ids]) -> Ids:
    if len(parts) == 1:
        return parts[0]
    codes = parts[0].codes
    for part in parts[1:]:
        _, rows, codes = np.unique(codes * len(part.distinct) + part.codes, True, True)
    columns = ([part.distinct[code] for code in part.codes[rows].tolist()] for part in parts)
    return Ids(
        codes, list(zip(*columns, strict=True)), next(filter(None, (part.notes for part in parts)), ())
    )
