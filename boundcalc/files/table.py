"""The table that every format becomes, and how its columns are named."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from boundcalc.errors import BoundError, quoted, suggestion
from boundcalc.files.cells import Integers, converted, fingerprints, text_of
from boundcalc.foundation.wording import listed

CLOSING_ROWS = 8  # the most summaries, such as a mean and a median, that are looked for at a table's end
_ITEMS = "doc|question|sample|task|item|example|instance|problem|prompt|query|case|test( ?case)?|conversation"
_ITEM_ID = re.compile(rf"(({_ITEMS}) ?)?(id|uid|uuid|idx)|({_ITEMS}) ?(index|number)|qid")
_ITEM_TEXT = re.compile("item|question|problem|query|prompt|instruction|user input")
is_epoch = re.compile(
    r"(.*\.)?(epoch|repeat|repetition|rollout)([ _]?(id|idx|index))?", re.IGNORECASE
).fullmatch


class ColumnPath(NamedTuple):
    """A name or path as the user typed it, or "" for the only column.

    For an id, a path that ends at `*` means the key, and one that ends at a record in a list its position.
    """

    path: str
    is_id: bool = False
    is_number: bool = False  # its spelling does not matter, so plain numbers may be kept without their text


@dataclass
class RowBlock:
    """Consecutive rows of a file. `items` and `parents` hold fingerprints, with 0 for none."""

    cells: dict[ColumnPath, pa.Array]
    items: dict[str, Integers] = field(default_factory=dict)  # of columns that name the item scored
    parents: dict[str, Integers] = field(default_factory=dict)  # of the outer list's element
    blank: list[int] = field(default_factory=list)
    headers: list[int] = field(default_factory=list)
    totals: dict[int, str] = field(default_factory=dict)
    unlabelled: list[int] = field(
        default_factory=list
    )  # closing rows that lack a cell which those above have

    def __len__(self) -> int:
        return len(next(iter(self.cells.values())))


@dataclass(frozen=True)
class Wanted:
    """What to take from a file of any format. `labels` tell a lone column's first cell from a header."""

    columns: Sequence[ColumnPath]
    labels: Collection[str] = ()
    checks_items: bool = True

    def places(self, names: Sequence[str]) -> dict[ColumnPath, int]:
        """Where the columns stand in a flat table, for those that it has."""
        found = {column: position(column.path, names) if column.path else 0 for column in self.columns}
        return {column: at for column, at in found.items() if at is not None}

    def items(self, names: Sequence[str]) -> dict[str, int]:
        """The columns that show whether an item repeats: those that name it, then those of its epochs."""
        if not self.checks_items:
            return {}
        named = {names[at]: at for at in item_columns(names)}
        return named | {name: at for at, name in enumerate(names) if is_epoch(name)}


def flat_block(
    cells: Mapping[int, pa.Array], places: dict[ColumnPath, int], items: dict[str, int]
) -> RowBlock:
    """The block for rows of a flat table, whose columns are known by their positions."""
    block = RowBlock({column: cells[at] for column, at in places.items()})
    for column, texts in block.cells.items():
        if column.is_number and texts.type == pa.string():
            block.cells[column] = converted(texts, pa.float64())
    block.items = {name: fingerprints(cells[at]) for name, at in items.items()}
    return block


@dataclass
class Contents:
    """One file: the columns that were asked for, in every row."""

    name: str
    blocks: list[RowBlock]
    noun: str = "Record"
    notes: list[str] = field(default_factory=list)
    has_semicolons: bool = False  # a sign that points may mark thousands


class FileTable:
    """The rows of one or more files, end to end."""

    def __init__(self, files: Sequence[Contents]) -> None:
        self.files = files
        self.starts = np.cumsum([0, *(sum(map(len, file.blocks)) for file in files)])
        self._blocks = [block for file in files for block in file.blocks if len(block)]
        self._block_starts = list(accumulate(map(len, self._blocks), initial=0))
        placed = list(zip(self._block_starts, self._blocks, strict=False))
        self.blank = {start + row for start, block in placed for row in block.blank}
        self.headers = [start + row for start, block in placed for row in block.headers]
        self.unlabelled = [start + row for start, block in placed for row in block.unlabelled]
        self.totals = {start + row: text for start, block in placed for row, text in block.totals.items()}
        self.items = self._joined([block.items for block in self._blocks])
        self.parents = self._joined([block.parents for block in self._blocks])

    def __len__(self) -> int:
        return int(self.starts[-1])

    def __getitem__(self, column: ColumnPath) -> pa.ChunkedArray:
        chunks = self.chunks(column)
        is_mixed = len({chunk.type for chunk in chunks}) > 1
        return pa.chunked_array([text_of(chunk) for chunk in chunks] if is_mixed else chunks)

    def chunks(self, column: ColumnPath) -> list[pa.Array]:
        """A column's cells in each block. Some may be numbers where others are text."""
        return [block.cells[column] for block in self._blocks]

    def cell(self, column: ColumnPath, row: int) -> str:
        at = bisect_right(self._block_starts, row) - 1
        cells = self._blocks[at].cells[column].slice(row - self._block_starts[at], 1)
        return (text_of(cells).to_pylist()[0] or "").strip()

    def place(self, row: int, column: ColumnPath | None = None) -> str:
        """Where a row is, to open a sentence."""
        at = int(np.searchsorted(self.starts, row, side="right")) - 1
        place = f"{self.files[at].noun} {row - self.starts[at] + 1} of {self.files[at].name}"
        return f"{place}, column {quoted(column.path)}," if column and column.path else place

    def _joined(self, parts: list[dict[str, Integers]]) -> dict[str, Integers]:
        """Whole columns of fingerprints, but for those that only rise, and so never repeat."""
        joined = {}
        for name in dict.fromkeys(name for part in parts for name in part):
            pairs = zip(parts, self._blocks, strict=True)
            ids = [part.pop(name, np.zeros(len(block), np.int64)) for part, block in pairs]
            rises = all((each[1:] > each[:-1]).all() for each in ids)
            if not (rises and all(one[-1] < after[0] for one, after in pairwise(ids))):
                joined[name] = np.concatenate(ids)
        return joined


def folded(name: str) -> str:
    """A name without its letter case, its spacing or its choice among equivalent characters."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def position(name: str, known: Sequence[str]) -> int | None:
    """Where a name stands: as typed if it is there so, else in any letter case."""
    found = [at for at, other in enumerate(known) if other.strip() == name]
    found = found or [at for at, other in enumerate(known) if folded(other) == folded(name)]
    if len(found) > 1:
        twins = listed([quoted(known[at]) for at in found])
        raise BoundError(f"{quoted(name)} matches more than one column: {twins}. Rename all but one.")
    return found[0] if found else None


def item_columns(names: Sequence[str]) -> list[int]:
    """The positions of the columns that name the item scored: its ids, or else its text.

    >>> item_columns(["doc_id", "question", "run_id"]), item_columns(["model", "Question"])
    ([0], [1])
    """
    plain = [folded(name).replace("-", " ") for name in names]
    ids = [at for at, name in enumerate(plain) if _ITEM_ID.fullmatch(name)]
    if "testidx" in plain:  # to promptfoo, a prompt is a template that every test shares
        ids = [at for at in ids if not plain[at].startswith("prompt")]
    return ids or [at for at, name in enumerate(plain) if _ITEM_TEXT.fullmatch(name)]


def unknown(name: str, known: Iterable[str], within: str = "") -> BoundError:
    """The error for a column that is not there, or that was not named."""
    names = [other.strip() for other in known if other.strip()]
    choices = f" The columns{within} are {listed([quoted(other) for other in names], 30)}." if names else ""
    if not name:
        return BoundError(f"Say which column to read with --column.{choices}")
    return BoundError(f"There is no column {quoted(name)}{within}.{suggestion(name, names)}{choices}")
