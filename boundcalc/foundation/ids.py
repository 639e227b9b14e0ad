"""Users' columns of ids: of groups, strata, models or classes."""

from __future__ import annotations

import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boundcalc.errors import BoundError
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


@dataclass(frozen=True, eq=False)
class Ids:
    """Row i has the id `distinct[codes[i]]`. The distinct ids are sorted, whatever the order of the rows."""

    codes: Codes
    distinct: list[Any]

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
        return _tidied(ids, sort_text)
    cells, missing = (np.fromiter(data, object), None) if isinstance(data, list | tuple) else cells_of(data)
    _require_shape(cells, name, rows)
    if cells.dtype.kind in "biufmM":
        _refuse_absent(cells != cells, missing, name)
        found, codes = np.unique(cells, return_inverse=True)
        return Ids(codes, found.tolist())
    ids = _encoded(cells.astype(object, copy=False), name)
    _refuse_absent(nulls_among(ids.distinct)[ids.codes], missing, name)
    return _tidied(ids, sort_text)


def _require_shape(cells: NDArray[Any], name: str, rows: int) -> None:
    if cells.shape != (rows,):
        raise BoundError(f"{name} must hold one id for each of the {rows:,} rows; got shape {cells.shape}.")


def _refuse_absent(nulls: Mask, masked: Mask | None, name: str) -> None:
    if (absent := nulls if masked is None else nulls | masked).any():
        raise BoundError(f"{first_cell(name, absent)} is missing (null or NaN). Give every row an id.")


def _encoded_by_library(data: Any) -> Ids | None:
    """A frame library's text in order of first appearance, without making a Python string for each row."""
    if is_from(data, "pandas", "Series", "Index") and re.match("str|large_str|category", data.dtype.name):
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
    if set(map(type, cells)) != {str} or not (cells == cells[firsts]).all():  # unequal ids can share a hash
        places: dict[Any, int] = {}
        firsts = np.fromiter(map(places.setdefault, cells, range(len(cells))), np.intp, len(cells))
    is_first = firsts == rows
    return Ids((np.cumsum(is_first) - 1)[firsts], cells[is_first].tolist())


def _tidied(ids: Ids, sort_text: bool) -> Ids:
    """Sorted, and with one id for all the spellings of a whole number, which joined tables often mix."""
    distinct, codes = ids.distinct, ids.codes
    kinds = set(map(type, distinct))
    if str in kinds and (len(kinds) > 1 or ".0" in "".join(distinct)):
        places: dict[Any, int] = {}
        firsts = [places.setdefault(_whole_or_same(each), at) for at, each in enumerate(distinct)]
        kept, merged = np.unique(firsts, return_inverse=True)
        distinct, codes = [distinct[at] for at in kept.tolist()], merged[codes]
    if kinds == {str} and not sort_text:
        return Ids(codes, distinct)
    try:
        order = sorted(range(len(distinct)), key=distinct.__getitem__)
    except TypeError:
        order = sorted(range(len(distinct)), key=lambda at: str(distinct[at]))
    return Ids(np.argsort(order)[codes], [distinct[at] for at in order])


def _whole_or_same(label: object) -> object:
    whole = isinstance(label, str) and _WHOLE.fullmatch(label)
    return int(whole[1]) if whole else label


def _composite(parts: list[Ids]) -> Ids:
    if len(parts) == 1:
        return parts[0]
    codes = parts[0].codes
    for part in parts[1:]:
        _, rows, codes = np.unique(codes * len(part.distinct) + part.codes, True, True)
    columns = ([part.distinct[code] for code in part.codes[rows].tolist()] for part in parts)
    return Ids(codes, list(zip(*columns, strict=True)))
