"""Rows that sum up the others, and must not count as observations."""

from __future__ import annotations

import math
from decimal import Decimal
from itertools import pairwise

import numpy as np

from boundcalc.errors import BoundError, quoted
from boundcalc.files.cells import Integers
from boundcalc.files.table import CLOSING_ROWS, ColumnPath, FileTable
from boundcalc.foundation.matrices import Floats

_FEWEST_SUMMED = 5  # of fewer scores, a further one is too often the mean by chance
_REMEDY = (
    "so it looks like a total or an average of other rows. Delete it or leave it out with --where. If such "
    "rows are observations, pass --count-totals."
)


def refuse_named_totals(table: FileTable, rows: Integers) -> None:
    for row, text in table.totals.items():
        if _is_among(row, rows):
            raise BoundError(f"{table.place(row)} is headed {quoted(text)}, {_REMEDY}")


def refuse_unnamed_totals(table: FileTable, column: ColumnPath, scores: Floats, rows: Integers) -> None:
    """One of a file's last rows whose score is the mean or the sum of those above, and hardly by chance."""
    for start, end in pairwise(table.starts.tolist()):
        stop = next(row for row in range(end, start, -1) if row - 1 not in table.blank)
        first = max(stop - CLOSING_ROWS, start)
        count, total = first - start, scores[start:first].sum()
        if not math.isfinite(total):
            known = scores[start:first][np.isfinite(scores[start:first])]
            count, total = len(known), known.sum()
        closing = [
            row for row in range(first, stop) if math.isfinite(scores[row]) and row not in table.totals
        ]
        for at, row in enumerate(closing):
            is_unlabelled = row in table.unlabelled
            if not ((row >= stop - 2 or is_unlabelled) and _is_among(row, rows)):
                continue
            # An unlabelled row above may be an observation, or another summary, such as the greatest score.
            for above in closing[:at], [each for each in closing[:at] if each not in table.unlabelled]:
                known_total, known_count = total + scores[above].sum(), count + len(above)
                if known_count > 1 and (
                    kind := _summary(scores[start : row + 1], known_total, known_count, is_unlabelled)
                ):
                    raise BoundError(
                        f"{table.place(row, column)} is the {kind} of the scores above, {_REMEDY}"
                    )


def _summary(scores: Floats, total: float, count: int, is_unlabelled: bool) -> str | None:
    """What the last score is of the others, of which `count` are known and have this total.

    In a row that lacks no cell, the score must also be unlike the rest: it is twice their size, has a decimal
    more and is no quarter mark, or matches to a ten-thousandth of their spread.
    """
    last = float(scores[-1])
    decimals = max(-int(Decimal(f"{last:.12g}").as_tuple().exponent), 0)
    rounding = (0.5 * 10.0**-decimals if decimals or abs(last) > 10 else 0) + 1e-7 * abs(last)
    figures = {"mean": total / count, "sum": total}
    kind = next((kind for kind, figure in figures.items() if abs(figure - last) <= rounding), None)
    if kind is None or is_unlabelled:
        return kind
    others = scores[:-1][np.isfinite(scores[:-1])]
    if kind == "sum":
        is_unlike = abs(last) > 2 * np.abs(others).max()
    else:
        is_finer = (others.round(decimals - 1) == others).all()
        is_unlike = last % 0.25 and (is_finer or 1e4 * rounding < others.std())
    return kind if is_unlike and count >= _FEWEST_SUMMED and last not in others else None


def _is_among(row: int, rows: Integers) -> bool:
    return bool(row <= rows[-1] and rows[rows.searchsorted(rows.dtype.type(row))] == row)
