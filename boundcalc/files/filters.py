"""Which rows count: the user's own filters, and the rows that cannot pass for observations."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from operator import not_

import numpy as np

from boundcalc.errors import BoundError, quoted
from boundcalc.files.cells import Integers, distinct, mapped, meaning, numbers
from boundcalc.files.table import ColumnPath, FileTable, is_epoch
from boundcalc.foundation.arguments import read_float
from boundcalc.foundation.columns import Mask
from boundcalc.foundation.wording import counted, listed

_ORDERS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}


@dataclass(frozen=True)
class Condition:
    """One `--where`."""

    column: ColumnPath
    relation: str
    value: str

    @classmethod
    def read(cls, text: str) -> Condition:
        parts = re.fullmatch(r"(.+?)(!=|<=|>=|==?|<|>)(.*)", text, re.DOTALL)
        if parts is None:
            raise BoundError(
                f"--where takes a condition such as filter=strict or epoch<=3; got {quoted(text)}."
            )
        return cls(ColumnPath(parts[1].strip(), is_id=True), parts[2].replace("==", "="), parts[3].strip())

    def __str__(self) -> str:
        return f"{self.column.path}{self.relation}{self.value}"

    def met(self, table: FileTable, among: Mask, score: ColumnPath) -> Mask:
        cells = table[self.column]
        if self.relation in _ORDERS:
            values = numbers(cells.chunks, lambda _: math.nan)
            if (unknown := np.isnan(values) & among).any():
                place = table.place(int(unknown.argmax()), self.column)
                raise BoundError(
                    f"{place} holds no number for --where {self}. Correct it, or select other rows."
                )
            return _ORDERS[self.relation](values, read_float(self.value, "The limit in --where"))
        wanted = meaning(self.value)
        equal = mapped(cells, lambda text: meaning(text) == wanted, bool)
        if (
            re.fullmatch(r"\d+\.\d*[1-9]\d*", self.value)
            and (exact := mapped(cells, self.value.__eq__, bool)).any()
        ):
            equal = exact  # version 3.1 is not 3.10
        if self.relation == "=" and not equal.any():
            known = dict.fromkeys(map(quoted, distinct(cells[:100_000])[0]))
            raise BoundError(
                f"No row has {quoted(str(self))}. The values there include {listed(list(known))}."
            )
        if self.relation == "=" and re.search(r".\[\]|\*", self.column.path):
            # A case that failed before it had any metric is not another metric, but a missing score.
            equal |= mapped(cells, not_, bool) & mapped(table[score], not_, bool)
        return equal if self.relation == "=" else ~equal


def selected(table: FileTable, conditions: Sequence[Condition], score: ColumnPath) -> Integers:
    """The rows that meet every condition, where several `=` on one column mean any of them."""
    if table.headers:
        place = table.place(table.headers[0])
        raise BoundError(f"{place} repeats the header, as when files are joined end to end. Delete it.")
    kept = np.ones(len(table), bool)
    kept[list(table.blank)] = False
    for column in dict.fromkeys(each.column for each in conditions if each.relation == "="):
        choices = [each for each in conditions if (each.column, each.relation) == (column, "=")]
        kept &= np.any([each.met(table, kept, score) for each in choices], axis=0)
    # An order goes last, since it needs a number in every row that is still kept.
    for each in [c for relation in ("!=", *_ORDERS) for c in conditions if c.relation == relation]:
        kept &= each.met(table, kept, score)
    for file, start, end in zip(table.files, table.starts, table.starts[1:], strict=False):
        if not kept[start:end].any():
            raise BoundError(
                f"No row of {file.name} meets all of {listed([quoted(str(c)) for c in conditions])}."
            )
    return np.arange(len(kept), dtype=np.int32) if kept.all() and len(kept) < 2**31 else np.flatnonzero(kept)


def refuse_repeats(table: FileTable, rows: Integers, is_narrowed: bool, can_group: bool) -> None:
    """Rows on one item are not independent, unless they are all trials of the one item that was chosen."""
    for name, prints in sorted((table.items | table.parents).items(), key=lambda p: bool(is_epoch(p[0]))):
        ids = prints[rows]
        ordered = np.sort(ids[ids != 0])
        twice = ordered[1:][ordered[1:] == ordered[:-1]]
        is_one_allowed = is_narrowed or name in table.parents or is_epoch(name)
        if not twice.size or (ordered[0] == ordered[-1] and is_one_allowed):
            continue
        if is_epoch(name):
            cause, item = f"{quoted(name)} has several values, so items repeat", "with the item's column"
        else:
            first, second = rows[ids == ids[np.isin(ids, twice).argmax()]][:2].tolist()
            cause = "The path runs through a list inside a list, so " if name in table.parents else ""
            cause += f"{quoted(name)} repeats: {table.place(second)} is on the same item as the row "
            cause, item = f"{cause}{counted(second - first, 'place')} above it", quoted(name)
        grouping = f"--group {item} to count each item once, " if can_group else ""
        raise BoundError(
            f"{cause}. Repeats of an item are not independent, so the limits would be too narrow. "
            f"Pass {grouping}--where or --by to take one row for each, "
            "or --independent if the rows are independent after all."
        )
