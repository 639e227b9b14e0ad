"""What cells say: as numbers, as ids, and for comparison.

Arrow imports pandas, where that is installed, as soon as it converts to or from NumPy or a Python list. That
takes as long as a whole small command, so arrays cross here as buffers.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray

from boundcalc.foundation.columns import TRUTHS, Mask

Integers = NDArray[np.integer[Any]]

ABSENT = ("", "nan", "na", "n/a", "#n/a", "<na>", "null")
_NUMBER = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,4})?"
_AT_ONCE = 100_000
_WHOLE = r"^(-?)0*([0-9]+)(\.0*|,00?)?$"
_SPACED = re.compile(r"(?<=\d)[ '’\xa0\u202f\u2009](?=\d{3}(?!\d))")
_is_whole = re.compile(_WHOLE).fullmatch
_is_number = re.compile(_NUMBER).fullmatch


def from_numpy(values: NDArray[Any]) -> pa.Array:
    if values.dtype == bool:
        return from_numpy(values.view(np.uint8)).cast(pa.bool_())
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)])


def from_values(values: Sequence[object]) -> pa.Array:
    """Numbers or booleans of one type as they are, and anything else as text."""
    kinds = set(map(type, values))
    if kinds in ({float}, {int}, {bool}) and (array := np.array(values)).dtype == type(values[0]):
        return from_numpy(array)
    if len(values) > _AT_ONCE:
        return pa.concat_arrays(
            [text_of(from_values(values[at : at + _AT_ONCE])) for at in range(0, len(values), _AT_ONCE)]
        )
    if bool in kinds:
        values = [str(value).lower() if type(value) is bool else value for value in values]
    encoded = [b"" if value is None else str(value).encode(errors="backslashreplace") for value in values]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return text_of(pa.Array.from_buffers(pa.large_string(), len(encoded), buffers))


def to_numpy(cells: pa.Array | pa.ChunkedArray, dtype: DTypeLike, null: float = 0) -> NDArray[Any]:
    if isinstance(cells, pa.ChunkedArray):
        return np.concatenate([np.empty(0, dtype), *(to_numpy(chunk, dtype, null) for chunk in cells.chunks)])
    stored = np.dtype(np.uint8 if dtype is bool else dtype)
    buffer = cells.cast(pa.from_numpy_dtype(stored)).buffers()[1]
    values = np.frombuffer(buffer, stored)[: len(cells)].view(dtype)
    return (
        np.where(to_numpy(cells.is_null(), bool), null, values).astype(dtype) if cells.null_count else values
    )


def text_of(cells: Any) -> Any:
    return cells.cast(pa.string())


def matches(cells: pa.Array | pa.ChunkedArray, pattern: str) -> Mask:
    return to_numpy(pc.match_substring_regex(cells, f"^(?:{pattern})$"), bool)


def distinct(cells: pa.Array | pa.ChunkedArray) -> tuple[Iterator[str], Integers]:
    """The different texts among some cells, and which of them each cell holds."""
    texts, codes = _encoded(cells)
    batches = (texts[at : at + _AT_ONCE].to_pylist() for at in range(0, len(texts), _AT_ONCE))
    return ((text or "").strip() for batch in batches for text in batch), codes


def mapped(column: pa.ChunkedArray, function: Callable[[str], Any], dtype: DTypeLike) -> NDArray[Any]:
    """A function of each cell's text, called once for each different text."""
    texts, codes = distinct(column)
    return np.fromiter(map(function, texts), dtype)[codes]


def numbers(chunks: Sequence[pa.Array], otherwise: Callable[[str], float]) -> NDArray[np.float64]:
    """Cells as numbers. Arrow reads the plain ones, and `otherwise` the rest."""

    def read(cells: pa.Array) -> NDArray[np.float64]:
        if (cells := converted(cells, pa.float64())).type == pa.float64():
            return to_numpy(cells, np.float64, math.nan)
        texts, codes = _encoded(cells)
        pointed = pc.replace_substring(pc.utf8_trim_whitespace(texts), ",", ".")
        is_plain = pc.match_substring_regex(pointed, f"^{_NUMBER}$")
        values, plain = np.full(len(texts), math.nan), to_numpy(is_plain, bool)
        values[plain] = to_numpy(pointed.filter(is_plain), np.float64)
        others = texts.filter(pc.invert(is_plain), null_selection_behavior="emit_null").to_pylist()
        values[~plain] = [otherwise((text or "").strip()) for text in others]
        return values[codes]

    if len({chunk.type for chunk in chunks}) == 1 and sum(map(len, chunks)) < _AT_ONCE:
        chunks = [pa.concat_arrays(chunks)]  # the blocks of a table of many columns hold few rows
    return np.concatenate([read(chunk) for chunk in chunks])


def number(text: str) -> float | None:
    """
    >>> number("0,25"), number("−1 250.5"), number("Yes"), number("1_0")
    (0.25, -1250.5, 1, None)
    """
    plain = _SPACED.sub("", text).replace(",", ".").replace("−", "-")
    return float(plain) if _is_number(plain) else TRUTHS.get(text.lower())


def meaning(text: str) -> Decimal | int | str:
    """What a cell is for comparison: 1, 1.0 and true are one number, and all else is text.

    >>> meaning("1.0") == meaning("TRUE"), meaning("25") == meaning("25,000")
    (True, False)
    """
    return Decimal(text) if _is_number(text) else TRUTHS.get(text.lower(), normalize("NFC", text))


def id_text(text: str) -> str:
    """7, 7.0 and 7,0 are one id, but 3.1 and 3.10 are two."""
    return whole[1] + whole[2] if (whole := _is_whole(text)) else normalize("NFC", text)


def id_codes(column: pa.ChunkedArray) -> tuple[Integers, Mask]:
    """A whole number for each `id_text`, and where there is none."""
    if not column.null_count and (whole := converted(column, pa.int64())).type == pa.int64():
        return to_numpy(whole, np.int64), np.zeros(len(column), bool)
    texts, codes = _encoded(column)
    texts = pc.utf8_normalize(pc.utf8_trim_whitespace(texts), "NFC")
    texts = pc.replace_substring_regex(texts, _WHOLE, r"\1\2")
    return _encoded(texts)[1][codes], (to_numpy(pc.binary_length(texts), np.int64) == 0)[codes]


def fingerprints(cells: pa.Array) -> Integers:
    """Enough of each cell to tell that it repeats, in a few bytes. An empty cell or -1 gives 0."""
    if not cells.null_count and (whole := converted(cells, pa.int64())).type == pa.int64():
        ids = to_numpy(whole, np.int64) + 1
        return ids.astype(np.int32) if 0 <= ids.min(initial=0) <= ids.max(initial=0) < 2**31 else ids
    texts = text_of(cells)
    hashes = np.fromiter(map(hash, texts.to_pylist()), np.int64, len(cells))
    is_whole = matches(texts, r"-?\d{1,15}(\.0*)?")  # these must match those in blocks of numbers alone
    hashes[is_whole] = to_numpy(texts.filter(from_numpy(is_whole)), np.float64) + 1
    return np.where(hashes == hash(None), 0, hashes)


def _encoded(cells: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, Integers]:
    cells = cells.cast(pa.large_string()) if cells.type == pa.string() else cells  # they may pass 2 GB
    encoded = cells.dictionary_encode(null_encoding="encode")
    encoded = encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded
    return encoded.dictionary.cast(pa.large_string()), to_numpy(encoded.indices, np.int32)


def converted(cells: Any, kind: pa.DataType) -> Any:
    """The cells as numbers of this kind if they all are, and else as they were."""
    if cells.type == kind:
        return cells
    try:
        cells.slice(0, 100).cast(kind)  # Arrow is slow to fail on a whole column of words
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return cells
