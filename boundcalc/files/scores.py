"""From cells to checked scores. A cell that is no score is named in an error."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from boundcalc.errors import BoundError, quoted
from boundcalc.files.cells import ABSENT, Integers, mapped, matches, meaning, number, numbers
from boundcalc.files.table import ColumnPath, FileTable
from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.columns import TRUTHS, Mask
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.wording import counted, listed
from boundcalc.procedures.common.scores import UNIT, Bounds, admitted

_UNREADABLE = math.inf
_MISSING = (
    ". Leaving it out could bias the result. Give it a value{}. If the row is no observation, leave it out "
    "with --where."
)
_OR_WORST = ", or pass --missing worst for limits that hold whatever it was"
_OUTSIDE = (
    "Correct it, give bounds that hold every possible score, or map it with --labels. "
    "If it stands for no score, name it with --missing-value."
)
# By its decimal mark: a number with marks between thousands, and one that can be read in no other way.
_GROUPED = {".": r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", ",": r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"}
_TELLING = {
    mark: rf"[-+]?(\d+([{other}]\d{{3}}){{2,}}|[\d{other}]*[{mark}](\d\d?|\d{{4,}})"
    rf"|(0|\d{{4,}}|\d+([{other}]\d+)+)[{mark}]\d+)"
    for mark, other in (".,", ",.")
}


@dataclass(frozen=True)
class Scoring:
    """How cells become scores.

    With `truth`, a score is whether the cell equals that column's, or differs if `counts_errors`. `absent`
    lists further cells that mean "no score". A missing score is an error, or NaN if `allows_missing`.
    """

    bounds: Bounds | None = None
    labels: Mapping[str, float] = field(default_factory=dict)
    truth: ColumnPath | None = None
    absent: Sequence[str] = ()
    allows_missing: bool = False
    decimal: str | None = None
    needs_bounds: bool = True
    counts_errors: bool = False
    #: Whether the command takes --missing, so that an error may advise it.
    can_allow_missing: bool = True

    def __post_init__(self) -> None:
        if self.labels and self.truth:
            raise BoundError(
                "Give either --labels or a column to compare with, which is already true or false."
            )
        for label, score in self.labels.items():
            if self.bounds and not self.bounds.low <= score <= self.bounds.high:
                raise BoundError(
                    f"The label {quoted(label)} stands for {score:g}, outside the bounds {self.bounds}."
                )
            if self._meanings[meaning(label.casefold())] != score:
                raise BoundError(f"The label {quoted(label)} and another match the same cells. Keep one.")

    def read(
        self, table: FileTable, columns: Sequence[ColumnPath], rows: Integers
    ) -> tuple[list[Floats], Bounds | None, list[str]]:
        """The scores in every row, checked in `rows`; their range, if it is known; and notes."""
        scores, notes = [], []
        for column in columns:
            if self.truth:
                values, near = self._compared(table[column], table[self.truth])
                if count := np.count_nonzero(near[rows]):
                    notes.append(
                        f"Counted as unequal: {counted(int(count), 'pair')} that differ only in case or "
                        "punctuation."
                    )
            elif self._meanings:
                values = mapped(self._without_thousands(table, column, rows), self._score, float)
            elif self._may_have_thousands:
                values = numbers(self._without_thousands(table, column, rows).chunks, self._score)
            else:
                values = numbers(table.chunks(column), self._score)
            self._check(table, column, values if len(rows) == len(values) else values[rows], rows)
            scores.append(values)
        bounds = self.bounds or self._implied_bounds(table, columns, scores, rows)
        if bounds is None and self.needs_bounds:
            raise BoundError(
                "--bounds is required: the least and greatest scores that could occur, such as --bounds 0 1. "
                "The range of the file itself would not give a valid guarantee."
            )
        return scores, bounds, notes

    @property
    def reads_plain_numbers(self) -> bool:
        return not (self.truth or self._meanings or self._may_have_thousands)

    @property
    def _may_have_thousands(self) -> bool:
        return bool(self.decimal) or (self.bounds.magnitude >= 1000 if self.bounds else not self.needs_bounds)

    @cached_property
    def _meanings(self) -> dict[object, float]:
        pairs = [*self.labels.items(), *((text, math.nan) for text in self.absent)]
        return {meaning(text.strip().casefold()): score for text, score in pairs}

    @cached_property
    def _takes_numbers(self) -> bool:
        """Among codes such as 1=0,2=1, a number left out is a slip. But -1=1 only replaces a sentinel."""
        if not (self.labels and self.bounds):
            return not self.labels
        codes = (number(label) for label in self.labels)
        return not any(code is not None and self.bounds.low <= code <= self.bounds.high for code in codes)

    def _score(self, text: str) -> float:
        value = number(text)
        for key in meaning(text.casefold()), meaning(str(value)) if value is not None else None:
            if key in self._meanings:
                return self._meanings[key]
        if text.lower() in (*ABSENT, "none", "#div/0!", "#value!"):
            return math.nan
        # On any other scale, 85% could mean 85 as well as 0.85.
        if text.endswith("%") and (self.bounds or UNIT).magnitude <= 1:
            value = None if (share := number(text[:-1].strip())) is None else share / 100
        return value if value is not None and self._takes_numbers else _UNREADABLE

    def _is_absent(self, text: str) -> bool:
        return text.lower() in ABSENT or meaning(text.casefold()) in self._meanings

    def _compared(self, answers: pa.ChunkedArray, truths: pa.ChunkedArray) -> tuple[Floats, Mask]:
        """The scores, and where two unequal cells differ only in case or punctuation."""
        keys: dict[object, int] = {}

        @cache
        def keyed(text: str) -> tuple[int, int]:
            exact, rough = map(meaning, (text, text.casefold().rstrip(".!").replace(",", "")))
            return -1 if self._is_absent(text) else keys.setdefault(exact, len(keys)), keys.setdefault(
                rough, len(keys)
            )

        given, right = (mapped(column, keyed, np.dtype((np.int32, 2))).T for column in (answers, truths))
        equal, alike = given == right
        return np.where(
            (given[0] < 0) | (right[0] < 0), math.nan, equal != self.counts_errors
        ), alike & ~equal

    def _without_thousands(self, table: FileTable, column: ColumnPath, rows: Integers) -> pa.ChunkedArray:
        """1,250 could be 1.25 or 1250. The bounds, the column's other cells or the user must tell which."""
        cells, mark = table[column], self.decimal
        if cells.type != pa.string() or not self._may_have_thousands:
            return cells
        texts = pc.utf8_trim_whitespace(cells)
        if mark is None:
            commas, points = (matches(texts, _GROUPED[each])[rows] for each in ".,")
            if not (commas | points).any():
                return cells
            told = [each for each in ".," if matches(texts, _TELLING[each]).any()]
            if not (commas.any() or "," in told or any(file.has_semicolons for file in table.files)):
                return cells
            if len(told) != 1 or len(table.files) > 1:
                row = int(rows[(commas | points).argmax()])
                raise BoundError(
                    f"{table.place(row, column)} is {quoted(table.cell(column, row))}, whose mark could "
                    "stand for thousands or decimals. Name the decimal mark, as in --decimal . or --decimal ,"
                )
            mark = told[0]
        bare = pc.replace_substring(texts, "," if mark == "." else ".", "")
        return pc.if_else(pc.match_substring_regex(texts, f"^{_GROUPED[mark]}$"), bare, texts)

    def _implied_bounds(
        self, table: FileTable, columns: Sequence[ColumnPath], scores: list[Floats], rows: Integers
    ) -> Bounds | None:
        """The range that is known without looking at the scores: of the labels' scores, or of booleans."""
        if ends := set(self.labels.values()):
            return Bounds.read((min(ends), max(ends))) if len(ends) > 1 else None
        for column, values in [] if self.truth else zip(columns, scores, strict=True):
            if (values[rows[:1000]] % 1 > 0).any():  # which spares a look at every different number
                return None
            if not (mapped(table[column], _is_boolean, bool) | np.isnan(values))[rows].all():
                return None
        return UNIT

    def _check(self, table: FileTable, column: ColumnPath, values: Floats, rows: Integers) -> None:
        least, most = (np.fmin, np.fmax) if self.allows_missing else (np.minimum, np.maximum)
        if (
            self.bounds
            and self.bounds.low <= least.reduce(values)
            and most.reduce(values) <= self.bounds.high
        ):
            return
        missing = np.isnan(values)
        good = np.isfinite(values) & (admitted(values, self.bounds) if self.bounds else True)
        if (good := good | missing if self.allows_missing and not missing.all() else good).all():
            return
        at = int(good.argmin())
        row = int(rows[at])
        if self.truth and not self._is_absent(table.cell(column, row)) and missing[at]:
            column = self.truth
        cell = table.cell(column, row)
        if missing.all() and len(values) > 1:
            problem = ". No row has a score there. Check the column's name and the run that wrote it."
        elif missing[at]:
            problem = _MISSING.format(_OR_WORST if self.can_allow_missing else "")
        elif math.isfinite(values[at]):
            problem = f", outside the bounds {self.bounds}. {_OUTSIDE}"
        elif self.labels:
            known = listed([quoted(label) for label in self.labels])
            problem = f", which is not among the labels {known}. Add it to --labels."
        elif cell.endswith("%"):
            problem = ", a percentage. Percentages are read as fractions, so they need --bounds 0 1."
        else:
            problem = ", which is not a number. Correct it, or give labels scores, as in --labels C=1,I=0."
        if not column.path and row < 5 and not math.isfinite(values[at]):
            problem += " If a title stands above the header, name the column with --column."
        raise BoundError(f"{table.place(row, column)} is {quoted(cell) if cell else 'empty'}{problem}")


def _is_boolean(text: str) -> bool:
    return text.lower() in TRUTHS
