"""The mean over rows that come in independent groups of unequal size, as a ratio of totals to sizes."""

from __future__ import annotations

from typing import Any

import numpy as np

from boundcalc.errors import BoundError, quoted
from boundcalc.foundation.arguments import Side
from boundcalc.foundation.exact import EPSILON
from boundcalc.foundation.ids import Ids
from boundcalc.foundation.wording import counted
from boundcalc.procedures.common.means import Analysis, from_unit, range_hypothesis
from boundcalc.procedures.common.results import Interval, independent
from boundcalc.procedures.common.scores import Scores
from boundcalc.procedures.engines.ratios import ratio_limit


def over_rows(
    analysis: Analysis, scores: Scores, groups: Ids, largest: int, side: Side, subject: str
) -> Interval[Any, Any]:
    analysis.require("gaffke", "the mean over rows")
    sizes = np.bincount(groups.codes).astype(float)
    if sizes.max() > largest:
        raise BoundError(
            f"The group {quoted(groups.distinct[sizes.argmax()])} has {int(sizes.max()):,} rows, and "
            f"largest_group is {largest:,}. Give the most rows that any group could have."
        )
    corners = np.array([[0, 1], [1, 1], [0, largest], [largest, largest]], float)

    def lower(mirrored: bool, delta: float) -> float:
        unit = 1 - scores.bounds.to_unit(scores.most) if mirrored else scores.bounds.to_unit(scores.least)
        totals = np.bincount(groups.codes, unit).astype(float)
        return ratio_limit(totals, sizes, corners, delta, False, rounding=largest * EPSILON)

    rows = counted(len(groups.codes), "row")
    return analysis.interval(
        (*from_unit(scores, *analysis.each_side(lower, side)), scores.values.mean(), len(sizes)),
        "gaffke",
        side,
        f"{subject} over rows",
        (
            independent("groups"),
            f"none has more than {counted(largest, 'row')}",
            range_hypothesis(scores.bounds, False),
            "the number of groups was fixed in advance",
        ),
        (*scores.notes, f"{rows} fall in {counted(len(sizes), 'group')}. Each group counts by its size."),
    )
