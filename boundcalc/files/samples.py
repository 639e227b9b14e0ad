"""From a table to the samples that a procedure is run on: split, paired, grouped and scored."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boundcalc.errors import BoundError, NoRows, quoted
from boundcalc.files.cells import Integers, distinct, id_codes, id_text, mapped
from boundcalc.files.filters import Condition, refuse_repeats, selected
from boundcalc.files.formats import read_file
from boundcalc.files.scores import Scoring
from boundcalc.files.table import ColumnPath, FileTable, Wanted, folded, is_epoch
from boundcalc.files.totals import refuse_named_totals, refuse_unnamed_totals
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.wording import counted, listed
from boundcalc.procedures.common.scores import Bounds

_MOST_RESULTS = 10_000


@dataclass(frozen=True)
class Request:
    """What to take from the files. A column is a name or a path, or "" for the only one.

    Runs are compared when there are several `files`, or when `run` names the column that tells them apart;
    `runs` then picks some of its values. Their rows are paired by `on`, if it is given. `others` names
    further columns, of scores or of ids, which are read from the first run. Those in `unscored` are plain
    numbers, to which the scoring's bounds and labels do not apply.
    """

    files: Sequence[str]
    columns: Sequence[str] = ("",)
    scoring: Scoring = field(default_factory=Scoring)
    where: Sequence[str] = ()
    by: Sequence[str] = ()
    group: Sequence[str] = ()
    on: Sequence[str] = ()
    run: str | None = None
    runs: Sequence[str] = ()
    others: Mapping[str, ColumnPath] = field(default_factory=dict)
    unscored: Sequence[str] = ()
    independent: bool = False
    count_totals: bool = False
    encoding: str | None = None
    sheet: str | None = None
    #: Whether the files are still being written, so that a last line or a pair may be unfinished.
    growing: bool = False
    #: Whether the command takes --group, so that an error may advise it.
    can_group: bool = True


@dataclass(frozen=True)
class FileSample:
    """The scores of each column or run, for one value of `by`. `source` says where they came from."""

    by: Mapping[str, str]
    names: list[str]
    scores: list[Floats]
    bounds: Bounds | None
    groups: Integers | None
    others: Mapping[str, NDArray[Any]]
    notes: tuple[str, ...]
    source: Mapping[str, Any]


def read_samples(request: Request) -> list[FileSample]:
    """Every row of the files is in a sample, is left out by the request's own filters, or raises an error.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (path := pathlib.Path(folder, "run.csv")).write_text("id;Correct\\n1;TRUE\\n2;false\\n")
    ...     read_samples(Request([str(path)], ["correct"]))[0].scores
    [array([1., 0.])]
    """
    conditions = [Condition.read(text) for text in request.where]
    columns = [ColumnPath(path, is_number=request.scoring.reads_plain_numbers) for path in request.columns]
    run = [request.run] if request.run else []
    keys = [*request.others.values(), *_ids([*request.by, *request.group, *request.on, *run])]
    others = [*keys, *(each.column for each in conditions), *filter(None, [request.scoring.truth])]
    if others and not all(request.columns):
        raise BoundError("Say which column holds the scores with --column.")
    if request.independent and request.group:
        raise BoundError("Give either --group or --independent: rows of one item count once, or each counts.")
    checks_items = not (request.independent or request.group)
    wanted = Wanted(list(dict.fromkeys([*columns, *others])), request.scoring.labels, checks_items)
    table = FileTable(
        [read_file(file, wanted, request.encoding, request.sheet, request.growing) for file in request.files]
    )
    rows = _Rows(table, request)
    kept = selected(table, conditions, [*columns, *keys][0])
    if not request.count_totals:
        refuse_named_totals(table, kept)
    runs = rows.runs(kept)
    parts = rows.parts(runs)
    for part in parts.values():
        for own in part:
            refuse_repeats(table, own, bool(conditions or request.by), request.can_group)
    used = np.sort(np.concatenate(list(runs.values()))) if len(runs) > 1 else next(iter(runs.values()))
    scores, bounds, notes = request.scoring.read(table, columns, used)
    if not (request.count_totals or request.growing):
        for column, values in zip(columns, scores, strict=True):
            refuse_unnamed_totals(table, column, values, used)
    notes = [note for file in table.files for note in file.notes] + notes + _cautions(request, conditions)
    if table.blank:
        notes.append(f"Skipped {counted(len(table.blank), 'row')} with nothing in any column.")
    beside = {name: rows.cells(name, used) for name in request.others}
    samples = []
    for label, part in parts.items():
        part = rows.paired(part, list(runs)) if request.on else part
        by = dict(zip(request.by, label, strict=True))
        source = {
            "files": list(request.files),
            "columns": [path for path in request.columns if path],
            "equals": request.scoring.truth and request.scoring.truth.path,
            "runs": [f"{request.run}={name}" for name in runs] if request.run else [],
            **{name: column.path for name, column in request.others.items()},
            "where": [str(each) for each in conditions],
            "by": [f"{path}={value}" for path, value in by.items()],
            "on": list(request.on),
            "groups": list(request.group),
            "rows": f"{sum(map(len, part)):,} of {len(table) - len(table.blank):,}"
            + (", declared independent" if request.independent else ""),
        }
        samples.append(
            FileSample(
                by,
                list(runs if len(runs) > 1 else request.columns),
                [
                    values if len(runs) == 1 and len(run) == len(values) else values[run]
                    for values in scores
                    for run in part
                ],
                bounds,
                rows.codes(request.group, part[0]) if request.group else None,
                {name: cells[part[0]] for name, cells in beside.items()},
                tuple(notes),
                {key: value for key, value in source.items() if value},
            )
        )
    return samples


def _cautions(request: Request, conditions: Sequence[Condition]) -> list[str]:
    """Options that are taken as typed, but seldom mean what they seem to."""
    scored = set(map(folded, request.columns))
    return [
        f"--where {each} selects by the score itself, so the result says nothing of the rows left out."
        for each in conditions
        if folded(each.column.path) in scored
    ] + [
        f"With --group {path}, an item's repeats fall in different groups and count as independent."
        for path in request.group
        if is_epoch(path)
    ]


@dataclass
class _Rows:
    """Sets of a table's rows, told apart by the ids in its columns."""

    table: FileTable
    request: Request
    _codes: dict[ColumnPath, tuple[Integers, NDArray[np.bool_]]] = field(default_factory=dict)

    def codes(self, paths: Sequence[str], rows: Integers) -> Integers:
        """A whole number for each row, the same where all these columns are."""
        combined: Integers | None = None
        for column in _ids(paths):
            if column not in self._codes:
                self._codes[column] = id_codes(self.table[column])
            codes, empty = self._codes[column][0][rows], self._codes[column][1][rows]
            if empty.any():
                place = self.table.place(int(rows[empty.argmax()]), column)
                raise BoundError(
                    f"{place} is empty. Give every row an id, or leave such rows out with --where."
                )
            combined = codes if combined is None else np.add(_ranks(combined) * len(rows), _ranks(codes))
        return np.zeros(len(rows), np.int64) if combined is None else combined

    def cells(self, name: str, rows: Integers) -> NDArray[Any]:
        """A whole column of ids as text, or of scores, checked in these rows."""
        column, scoring = self.request.others[name], self.request.scoring
        if name in self.request.unscored:
            scoring = replace(scoring, bounds=None, labels={}, truth=None, needs_bounds=False)
        if not column.is_id:
            return scoring.read(self.table, [column], rows)[0][0]
        self.codes([column.path], rows)
        self._refuse_lookalikes(column, rows)
        return mapped(self.table[column], id_text, object)

    def _refuse_lookalikes(self, column: ColumnPath, rows: Integers) -> None:
        """In one file, 01 and 1 may be two codes, and 1,0 and 1 two lists. As names, they must not merge."""
        texts, codes = distinct(self.table[column])
        spellings = list(texts)
        for own in self._by_file(rows):
            firsts: dict[str, str] = {}
            for text in (spellings[at] for at in np.flatnonzero(np.bincount(codes[own]))):
                first = firsts.setdefault(id_text(text), text)
                if text.isascii() and first.partition(".")[0] != text.partition(".")[0]:
                    raise BoundError(
                        f"{quoted(column.path)} has both {quoted(first)} and {quoted(text)}, which may be "
                        "one id or two. Write them alike, or put a letter before each."
                    )

    def _by_file(self, rows: Integers) -> list[Integers]:
        return np.split(rows, rows.searchsorted(self.table.starts[1:-1].astype(rows.dtype)))

    def label(self, paths: Sequence[str], row: int) -> tuple[str, ...]:
        return tuple(id_text(self.table.cell(column, row)) for column in _ids(paths))

    def split(self, rows: Integers, paths: Sequence[str]) -> dict[tuple[str, ...], Integers]:
        """The rows of each value of these columns, in the order of the file."""
        if not paths:
            return {(): rows}
        codes = self.codes(paths, rows)
        order = np.argsort(codes, kind="stable")
        if len(cuts := np.flatnonzero(np.diff(codes[order])) + 1) >= _MOST_RESULTS:
            raise BoundError(
                f"{listed([quoted(path) for path in paths])} has {len(cuts) + 1:,} values, and at most "
                f"{_MOST_RESULTS:,} are told apart. For the ids of items, use --group or --on."
            )
        for column in _ids(paths):
            self._refuse_lookalikes(column, rows)
        return {
            self.label(paths, part[0]): part
            for part in sorted(np.split(rows[order], cuts), key=lambda p: p[0])
        }

    def runs(self, rows: Integers) -> dict[str, Integers]:
        if self.request.run is None:
            return dict(zip(self.request.files, self._by_file(rows), strict=True))
        found = {name: part for (name,), part in self.split(rows, [self.request.run]).items()}
        for name in self.request.runs:
            if id_text(name) not in found:
                raise BoundError(
                    f"No row has {quoted(f'{self.request.run}={name}')}. The values there are "
                    f"{listed([*map(quoted, found)])}."
                )
        return {name: found[id_text(name)] for name in self.request.runs} or found

    def parts(self, runs: dict[str, Integers]) -> dict[tuple[str, ...], list[Integers]]:
        """For each value of `by`, the rows of each run."""
        splits = {name: self.split(rows, self.request.by) for name, rows in runs.items()}
        labels = dict.fromkeys(label for split in splits.values() for label in split)
        if gaps := [(name, label) for name in runs for label in labels if label not in splits[name]]:
            name, label = gaps[0]
            raise BoundError(
                f"{quoted(name, 200)} has no row with {_named(self.request.by, label)}, and another run has. "
                "Score it in every run, or leave it out with --where."
            )
        return {label: [split[label] for split in splits.values()] for label in labels}

    def _finished(self, runs: list[Integers]) -> list[Integers]:
        """The rows for the first run's ids, up to the first id that another run has not reached."""
        on = self.request.on
        ids = np.split(self.codes(on, np.concatenate(runs)), np.cumsum([*map(len, runs)])[:-1])
        is_shared = np.logical_and.reduce([np.isin(ids[0], other) for other in ids])
        if not len(ready := ids[0][np.logical_and.accumulate(is_shared)]):
            raise NoRows(f"Not every run has the first id, {_named(on, self.label(on, runs[0][0]))}.")
        return [rows[np.isin(own, ready)] for rows, own in zip(runs, ids, strict=True)]

    def paired(self, runs: list[Integers], names: list[str]) -> list[Integers]:
        """Each run's rows, in the order of the first run's ids."""
        on = self.request.on
        runs = self._finished(runs) if self.request.growing else runs
        ids = _ranks(self.codes(on, np.concatenate(runs)))
        own = np.split(ids, np.cumsum([len(rows) for rows in runs])[:-1])
        paired = []
        for name, rows, codes in zip(names, runs, own, strict=True):
            counts = np.bincount(codes, minlength=ids.max() + 1)
            if counts.max() > 1:
                row = int(rows[counts[codes] > 1][-1])
                raise BoundError(
                    f"{self.table.place(row)} repeats {_named(on, self.label(on, row))} within "
                    f"{quoted(name, 200)}. Keep one row for each with --where, or add an --on, such as the "
                    "epoch, with --group for the item."
                )
            if not counts.all():
                row = int(np.concatenate(runs)[(counts[ids] == 0).argmax()])
                raise BoundError(
                    f"{self.table.place(row)} has {_named(on, self.label(on, row))}, which "
                    f"{quoted(name, 200)} lacks ({counted(int((counts == 0).sum()), 'id')} in all). Every "
                    "run must score the same items: add the rows, with empty scores and --missing worst if "
                    "they failed."
                )
            paired.append(rows[np.argsort(codes)][own[0]])
        for path in (
            *self.request.group,
            *(each.path for each in self.request.others.values() if each.is_id),
        ):
            for rows in paired[1:]:
                if (differs := self.codes([path], rows) != self.codes([path], paired[0])).any():
                    place = self.table.place(int(rows[differs.argmax()]), ColumnPath(path))
                    raise BoundError(f"{place} differs from the row that it is paired with. Add it to --on.")
        return paired


def _ids(paths: Sequence[str]) -> list[ColumnPath]:
    return [ColumnPath(path, is_id=True) for path in paths]


def _ranks(codes: Integers) -> Integers:
    return np.unique(codes, return_inverse=True)[1]


def _named(paths: Sequence[str], label: Sequence[str]) -> str:
    return " and ".join(quoted(f"{path}={value}") for path, value in zip(paths, label, strict=True))
