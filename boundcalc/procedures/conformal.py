"""A conformal threshold whose coverage is guaranteed given the calibration set, and not only on average."""

from __future__ import annotations

import math
from dataclasses import dataclass

from boundcalc.foundation.arguments import Number, read_delta
from boundcalc.foundation.display import Sheet
from boundcalc.foundation.exact import nearest_float
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.wording import confidence, rounded_down, rounded_up
from boundcalc.procedures.common.record import Column, Coverage, Procedure, refusing_what_it_lacks
from boundcalc.procedures.common.results import FIXED_N, independent
from boundcalc.procedures.common.risks import RiskChoice
from boundcalc.procedures.common.scores import Data, Missing, read_present, read_risk
from boundcalc.procedures.quantile import quantile_limits


@dataclass(frozen=True, repr=False, eq=False)
class Conformal(RiskChoice):
    """With probability 1 - delta, at least a share `coverage` of new scores are at most `threshold`.

    With too few scores the threshold is infinite, and the result is false.
    """

    threshold: float
    coverage: float

    def sheet(self) -> Sheet:
        share = f"at least {rounded_down(100 * read_delta(self.coverage), 12)}%"
        opening = confidence(self.delta)
        if self.passed:
            title = (
                f"{opening}, {share} of new examples have a score of at most {rounded_up(self.threshold, 6)}."
            )
        else:
            title = f"Not proved: no finite threshold covers {share} of new examples {opening.lower()}."
        return Sheet(title, self._facts(("n", f"{self.n:,}"), ("method", self.method)))


@with_default_settings
@refusing_what_it_lacks
def conformal(
    scores: Data, *, coverage: Number, delta: Number = 0.05, missing: Missing = "error"
) -> Conformal:
    """A threshold for prediction sets that cover the true answer often enough, given this calibration set.

    `scores` are those of the true answers, where higher is stranger: 1 minus the probability of the true
    label, say, or the size of a residual. The set for a new example is every answer that scores at most
    `threshold`. The usual conformal quantile covers on average only: about half of all calibration sets fall
    short of it.

    >>> conformal(range(1, 1001), coverage=0.9).threshold
    916.0
    """
    level = read_delta(coverage, "coverage")
    limits = quantile_limits(read_present(scores, "scores", missing), read_risk(delta), None)(level, "upper")
    slip = (
        ("coverage is the share to cover, such as 0.9, and not the share to miss.",) if 2 * level < 1 else ()
    )
    return Conformal(
        limits.high,
        nearest_float(level),
        passed=math.isfinite(limits.high),
        n=limits.n,
        method=limits.method,
        delta=limits.delta,
        hypotheses=(
            independent("calibration examples and the new ones"),
            "the score was fitted on other examples",
            FIXED_N,
        ),
        notes=limits.notes + slip,
    )


PROCEDURE = Procedure(
    conformal,
    columns=(Column("scores", "The scores of the true answers, where higher is stranger."),),
    help={"coverage": "The share of new examples to cover, such as 90%."},
    coverage=Coverage(
        lambda law, _: law,
        lambda result, law: (
            law.chances @ (law.scores["scores"] <= result.threshold) >= result.coverage - 1e-12
        ),
        tried={"coverage": (0.6, 0.3)},
    ),
    needs_bounds=False,
)
