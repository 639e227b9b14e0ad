"""A confidence above which a model's answers are proved to be wrong seldom enough.

Given the (k + 1)th highest confidence and all that lies at or below it, the items above it are independent
draws from those that this cut keeps. So Gaffke's limit on their losses is valid, whatever the scale of the
confidences. The ranks k follow from n, the risk and delta alone, and share delta equally. Ranks that fall on
one cut pool their shares, since which they are depends on nothing above the cut but the count.
"""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boundcalc.errors import BoundError
from boundcalc.foundation.arguments import Number, Pair
from boundcalc.foundation.columns import aligned
from boundcalc.foundation.display import Sheet
from boundcalc.foundation.exact import nearest_float
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.wording import confidence as opening
from boundcalc.foundation.wording import counted, rounded_up
from boundcalc.procedures.common.means import Analysis
from boundcalc.procedures.common.methods import METHODS
from boundcalc.procedures.common.record import Column, Coverage, FiniteLaw, Procedure, refusing_what_it_lacks
from boundcalc.procedures.common.results import FIXED_N, independent
from boundcalc.procedures.common.risks import RiskChoice, read_target
from boundcalc.procedures.common.scores import (
    UNIT,
    Data,
    Missing,
    ordered,
    read_present,
    read_risk,
    read_scores,
)
from boundcalc.procedures.common.tables import read_column

_MOST_RANKS = 40
_UNSEEN = "the model and its confidences were fitted on other examples"


@dataclass(frozen=True, repr=False, eq=False)
class Threshold(RiskChoice):
    """With probability 1 - delta, the error rate at or above `threshold` is at most `risk`.

    It is None if no threshold is proved, and -inf if every item may be kept. Each of `cuts` keeps the items
    above it, a share `kept` of this sample with the error rate `estimate`. The limits `upper` hold at once.
    `chosen` is the position of the cut that `threshold` lies just above.
    """

    threshold: float | None
    risk: float
    chosen: int | None
    cuts: Floats
    kept: Floats
    estimate: Floats
    upper: Floats
    subject: str

    def to_dict(self) -> dict[str, Any]:
        """JSON has no infinity, and null says that nothing is proved."""
        return super().to_dict() | ({"threshold": -sys.float_info.max} if self.threshold == -math.inf else {})

    def sheet(self) -> Sheet:
        claim, at = f"{self.subject} is at most {self.risk:.15g}", self.chosen
        if at is None:
            title = f"Not proved: {opening(self.delta).lower()}, no threshold shows that {claim}."
            at = int(np.argmin(self.upper))
        else:
            title = f"{opening(self.delta)}, among {self.items(at)}, {claim}."
        rows = [
            ("threshold", repr(self.threshold)) if self.passed else ("nearest", self.items(at)),
            ("keeps", f"{self.kept[at]:.1%} of the sample"),
            ("estimate", f"{self.estimate[at]:.4g}, with the upper limit {rounded_up(self.upper[at])}"),
        ]
        return Sheet(title, self._facts(*rows, ("n", f"{self.n:,}"), ("method", self.method)))

    def items(self, at: int) -> str:
        cut = self.cuts[at].item()
        return "all items" if cut == -math.inf else f"items with a confidence above {cut!r}"


@with_default_settings
@refusing_what_it_lacks
def threshold(
    confidence: Data,
    errors: Data,
    *,
    risk: Number,
    bounds: Pair | None = None,
    delta: Number = 0.05,
    missing: Missing = "error",
) -> Threshold:
    """The lowest confidence at or above which the error rate is proved to be at most the risk.

    Each row is an item. `confidence` is on any scale, such as a probability, a logit or a rating, and need
    not be calibrated. `errors` is true or 1 where the answer was wrong, or is a loss within `bounds`.
    With `missing="worst"`, a missing error counts as the worst, and an item with no confidence is never kept.

    >>> sure = np.arange(2000) / 2000
    >>> wrong = np.random.default_rng(0).random(2000) < (1 - sure) ** 3
    >>> round(threshold(sure, wrong, risk=0.05).threshold, 3)
    0.611
    """
    chance = read_risk(delta)
    confidence, errors = aligned({"confidence": confidence, "errors": errors})
    numbers = read_present(confidence, "confidence", missing)
    ranked, levels = ordered(numbers), numbers.values.ravel()
    column = read_column(errors, "errors", missing)
    is_binary = bounds is None and np.isin(column.compressed(), (0, 1)).all()
    if bounds is None and not is_binary:
        raise BoundError(
            "errors holds values other than 0 and 1. For a loss, give its range as bounds. Otherwise check "
            "the order of the two columns: the confidence comes first."
        )
    losses = read_scores(column == 1 if is_binary else column, "errors", bounds, missing, None)
    if len(losses.values) != len(levels) or not len(ranked):
        raise BoundError(
            f"confidence has {counted(len(ranked), 'value')} and errors has {len(losses.values):,}. "
            "Give both for every item."
        )
    known, n, notes = losses.bounds, len(ranked), losses.notes
    if numbers.missing is not None:
        levels = np.where(numbers.missing.ravel(), -np.inf, levels)
        notes += (f"Never kept, for lack of a confidence: {counted(len(levels) - n, 'item')}.",)
    target = read_target(risk, known)
    unit_risk = (target - known.low) / known.width
    ranks = _ranks(n, unit_risk, nearest_float(chance))
    cuts, shares = np.unique(np.insert(ranked, 0, -np.inf)[n - ranks], return_counts=True)
    figures = []
    for cut, share in zip(cuts, shares.tolist(), strict=True):
        if (keep := levels > cut).any():
            analysis = Analysis(METHODS["gaffke"], chance * share / len(ranks))
            limits = analysis.of_scores(losses.at(keep), "upper", "the mean")
            figures.append((limits.n / len(levels), limits.estimate, limits.high))
    kept, estimate, upper = np.array(figures).T
    chosen = int(np.argmax(upper < target)) if (upper < target).any() else None
    if chosen is None and (needed := _fewest(unit_risk, nearest_float(chance))) > n:
        notes += (f"Even with no errors, that risk takes at least {needed:,} items.",)
    elif chosen is None and estimate[-1] > estimate[0]:
        notes += ("Errors are commoner at high confidences. Check that errors marks the wrong answers.",)
    return Threshold(
        None if chosen is None else _just_above(cuts[chosen]),
        target,
        chosen,
        cuts[: len(kept)].astype(float),
        kept,
        estimate,
        upper,
        "the error rate" if known == UNIT and np.isin(losses.most, (0, 1)).all() else "the mean loss",
        passed=chosen is not None,
        n=len(levels),
        method="selective_risk",
        delta=nearest_float(chance),
        hypotheses=(independent("items"), f"the losses lie in {known}", FIXED_N, _UNSEEN),
        notes=notes,
    )


def _fewest(risk: float, delta: float) -> int:
    """How many items without an error prove the risk."""
    return math.floor(min(math.log(delta) / math.log1p(-risk), 1e18)) + 1


def _ranks(n: int, risk: float, delta: float) -> NDArray[np.int64]:
    """How many of the surest items each test keeps: all, and fewer by even steps in the square root.

    The errors allowed have a spread of about sqrt(n risk), so many more steps would repeat each other.
    """
    count = min(math.ceil(2.5 * math.sqrt(n * risk)), _MOST_RANKS)
    while count > 1 and _fewest(risk, delta / count) >= n:
        count -= 1
    roots = np.linspace(math.sqrt(n), math.sqrt(min(_fewest(risk, delta / count), n)), count)
    return np.round(roots**2).astype(np.int64)


def _just_above(cut: np.floating[Any]) -> float:
    """The next number in the confidences' own precision, in which they will be compared with it."""
    return -math.inf if cut == -np.inf else float(np.nextafter(cut, type(cut)(np.inf)))


def _holds_law(result: Threshold, law: FiniteLaw) -> bool:
    kept = law.chances * (
        law.scores["confidence"] >= (math.inf if result.threshold is None else result.threshold)
    )
    return bool(kept @ law.scores["errors"] <= result.risk * kept.sum())


PROCEDURE = Procedure(
    threshold,
    columns=(
        Column("confidence", "How sure the model was, on any scale.", "numbers"),
        Column("errors", "1 where it was wrong, or its loss."),
    ),
    help={
        "risk": "The largest error rate allowed among the items that are kept.",
        "bounds": "Range of every possible loss. Errors of 0 and 1 need none.",
    },
    coverage=Coverage(lambda law, _: law, _holds_law, tried={"risk": (0.4, 0.6)}),
    has_plot=True,
    needs_bounds=False,
)
