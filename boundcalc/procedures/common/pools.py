"""The mean of a pool that was sampled without replacement, and means with the help of a judge's scores."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boundcalc.errors import BoundError
from boundcalc.foundation.arguments import Side, per_side
from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.columns import read_numbers
from boundcalc.foundation.exact import float_below
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.progress import progress
from boundcalc.foundation.wording import counted
from boundcalc.procedures.common.means import Analysis, binary_advice, from_unit, range_hypothesis
from boundcalc.procedures.common.results import FIXED_N, Interval, independent
from boundcalc.procedures.common.samples import Samples
from boundcalc.procedures.common.scores import Missing, Scores, within
from boundcalc.procedures.common.seeds import UNARRANGED, Chance, log_chance, may_be_arranged
from boundcalc.procedures.engines.buehler import MOST_TRIALS, Tally, buehler_lower
from boundcalc.procedures.engines.counts import MOST_DRAWS, Draws, fewest_marked
from boundcalc.procedures.engines.gaffke import GaffkeLimits
from boundcalc.procedures.engines.horizon import Control, any_order_lower, horizon_lower

_MANY_SCORES = 30
_FEWEST_HELPED = 40  # with fewer labels and no pool, even a perfect judge was measured to widen the limits
_JUDGE = (
    "no labelled item is among the unlabelled",
    "the judge was made without these labels, and played no part in choosing the items to label",
)
_WIDENED = (
    "A fixed seed cannot be trusted to shuffle rows that look sorted, are few or have few different scores, "
    "so the limits were widened to hold in any order. Leave out seed for narrower ones."
)


@dataclass(frozen=True, eq=False)
class Judge:
    """A judge's scores on [0, 1], for the labelled items and for the others."""

    labelled: Floats
    others: Floats

    @classmethod
    def read(cls, proxy: object, unlabelled: object, labels: Scores, pool: int | None) -> Judge:
        columns = []
        for name, data in ("proxy", proxy), ("unlabelled", unlabelled):
            numbers = read_numbers(data, name)
            if not numbers.values.ndim or numbers.values.shape[1:] not in ((), (1,)):
                raise BoundError(
                    f"{name} must be one column of the judge's scores; got shape {numbers.values.shape}."
                )
            numbers.complete("Any fixed score will do where the judge failed, and keeps the limits valid.")
            values = within(numbers, labels.bounds) if numbers.values.size else numbers.values
            columns.append(labels.bounds.to_unit(values.ravel()))
        judge, n = cls(*columns), len(labels.values)
        if len(judge.labelled) != n:
            raise BoundError(
                f"proxy must hold the judge's score for each of the {n:,} labelled rows; got "
                f"{len(judge.labelled):,}. Its scores for the other items go in unlabelled."
            )
        if pool is not None and pool != n + len(judge.others):
            raise BoundError(
                f"population is {pool:,}, but {n:,} labelled and {len(judge.others):,} unlabelled items make "
                f"{n + len(judge.others):,}. unlabelled must hold every item without a label, and no other."
            )
        if pool is None and not len(judge.others):
            raise BoundError("No item is unlabelled, so the judge can add nothing. Leave out proxy.")
        if pool is None and judge._overlaps():
            raise BoundError("unlabelled repeats every score in proxy. Leave the labelled items out of it.")
        return judge

    @cached_property
    def everything(self) -> Floats:
        return np.append(self.labelled, self.others)

    def _overlaps(self) -> bool:
        """Whether the labelled items are among the others. Only scores that seldom repeat can show it."""
        if len(np.unique(self.labelled)) < _MANY_SCORES:
            return False
        scores, counts = np.unique(self.others, return_counts=True)
        return bool(2 * np.sum(counts == 1) > len(self.others) and np.isin(self.labelled, scores).all())

    def joined(self, labels: Floats) -> Floats:
        """One number for each pair of a label and the judge's score."""
        return labels + math.pi * self.labelled

    def correction(self, labels: Scores) -> float:
        """What the regression on the judge adds to the labels' mean."""
        centred, width = self.labelled - self.labelled.mean(), labels.bounds.width
        slope = centred @ (labels.values - labels.values.mean()) / max(centred @ centred, 1e-12)
        return float(np.clip(slope, -width, width) * (self.everything.mean() - self.labelled.mean()))


@progress("Computing limits")
def of_counted_pool(analysis: Analysis, counts: Samples, pool: int, side: Side) -> Interval[Any, Any]:
    analysis.require("clopper_pearson", "counts drawn without replacement")
    limits = np.vectorize(lambda k, n: _exact(analysis, int(k), int(k), int(n), pool, side), "dd")
    return analysis.interval(
        (*limits(counts.successes, counts.n), counts.mean, counts.n),
        "hypergeometric",
        side,
        f"the rate over all {pool:,} items",
        (_drawn("items", pool), FIXED_N),
    )


@dataclass(frozen=True, eq=False)
class Sampled:
    """Scores drawn from a pool, or beside a judge's, or both."""

    analysis: Analysis
    pool: int | None
    judge: Judge | None
    shuffle: Chance
    missing: Missing

    @classmethod
    def of(
        cls, analysis: Analysis, pool: int | None, judge: Judge | None, scores: Scores, missing: Missing
    ) -> Sampled:
        """The shuffle depends on all the data but not on their order, so it differs from sample to sample."""
        values = scores.values
        if judge is not None:
            values = np.append(judge.joined(scores.bounds.to_unit(values)), -1 - judge.others)
        return cls(analysis, pool, judge, Chance.of(values, analysis.seed), missing)

    def interval(self, scores: Scores, side: Side, subject: str) -> Interval[Any, Any]:
        """Exact limits for 0/1 outcomes in a pool, and otherwise betting."""
        n, noun, pool = len(scores.values), "groups" if scores.noun == "groups" else "items", self.pool
        if pool is None and n < _FEWEST_HELPED and not self.analysis.is_named:
            few = f"The judge was not used: it cannot help with fewer than {_FEWEST_HELPED} labels."
            return self.analysis.of_scores(replace(scores, notes=(*scores.notes, few)), side, subject)
        drawn, notes, seed = independent("labelled and unlabelled items"), scores.notes, None
        if pool is not None:
            _require_room(n, pool, noun)
            drawn, subject = _drawn(noun, pool), f"{subject} over all {pool:,} {noun}"
        is_exact = self.analysis.takes_as_binary(scores) and self._has_exact_limits
        hypotheses: tuple[str, ...] = (drawn, range_hypothesis(scores.bounds, is_exact), FIXED_N)
        if is_exact:
            method = "hypergeometric" if self.judge is None else "buehler"
            limits = self._counted(scores, side)
        else:
            values = scores.bounds.to_unit(scores.values)
            needs_floor = not self.shuffle.is_fresh and self._may_be_arranged(values)
            method, limits, seed = "horizon_betting", self._bet(values, needs_floor, side), self.shuffle.seed
            notes += ((_WIDENED,) if needs_floor else ()) + (
                binary_advice(scores) if self._has_exact_limits else ()
            )
            hypotheses += () if self.shuffle.is_fresh or needs_floor else (UNARRANGED,)
        (low, high), estimate = from_unit(scores, *limits), float(scores.values.mean())
        if self.judge is not None:
            hypotheses += _JUDGE
            notes += (
                "The limits are for the mean label, however wrong the judge is. The labels alone average "
                f"{estimate:.4g}, and the judge scored {counted(len(self.judge.others), 'more item')}.",
            )
            estimate = min(max(estimate + self.judge.correction(scores), low), high)
        return self.analysis.interval(
            (low, high, estimate, n), method, side, subject, hypotheses, notes, seed
        )

    @cached_property
    def _has_exact_limits(self) -> bool:
        """A pool's judge scores are fixed, whichever items are drawn, so they may choose the method."""
        if self.pool is None or self.judge is None:
            return self.pool is not None
        scores = self.judge.everything
        is_two_valued = ((scores == scores.min()) | (scores == scores.max())).all()
        return bool(is_two_valued) and len(self.judge.labelled) <= MOST_TRIALS

    def _counted(self, scores: Scores, side: Side) -> tuple[float, float]:
        """Given how many were drawn from each of the judge's classes, their counts are independent."""
        least, most = map(scores.bounds.to_unit, (scores.least, scores.most))
        n, pool = len(least), self.pool or 0
        if self.judge is None or np.ptp(self.judge.everything) == 0:
            return _exact(self.analysis, int(least.sum()), int(most.sum()), n, pool, side)
        is_high = self.judge.everything == self.judge.everything.max()

        def lower(mirrored: bool, delta: float) -> float:
            hits = 1 - most if mirrored else least
            tallies = [
                Tally(int(hits[rows[:n]].sum()), Draws(int(rows[:n].sum()), int(rows.sum())), rows.mean())
                for rows in (is_high, ~is_high)
            ]
            return max(math.ceil(buehler_lower(tallies, delta) * pool), int(hits.sum())) / pool

        low, high = self.analysis.each_side(lower, side)
        return low, round(high * pool) / pool

    @progress("Betting")
    def _bet(self, values: Floats, needs_floor: bool, side: Side) -> tuple[float, float]:
        """The bettors' limits. With a floor, they are widened to hold limits that ignore the order."""
        pool, judge = self.pool, self.judge
        self.analysis.require("betting", f"these scores with {'population' if judge is None else 'proxy'}")
        if self.missing == "worst":
            raise BoundError(
                'missing="worst" goes with population or proxy only for booleans in a population. Other '
                "scores take betting, whose limits can fall when a score rises."
            )
        rng = self.shuffle.generator()
        order, control = rng.permutation(len(values)), None
        if judge is not None and pool is not None:
            control = Control.from_pool(judge.labelled[order], judge.others)
        elif judge is not None:
            control = Control.from_law(judge.labelled[order], rng.permutation(judge.others))

        def lower(mirrored: bool, delta: float) -> float:
            drawn = 1 - values[order] if mirrored else values[order]
            limit = horizon_lower(drawn, delta, pool, control.mirrored() if control and mirrored else control)
            if not needs_floor:
                return limit
            floor = any_order_lower(drawn, delta, pool) if pool else GaffkeLimits(drawn, 0, 1).lower(delta)
            return min(limit, floor)

        return self.analysis.each_side(lower, side)

    def _may_be_arranged(self, values: Floats) -> bool:
        judge, columns = self.judge, [values] if self.judge is None else [values, self.judge.labelled]
        unseen = 1 - len(values) / (self.pool or math.inf)
        rarity = log_chance(values if judge is None else judge.joined(values), unseen)
        if judge is not None and not self.pool:  # of a pool's other items, only the sum is used
            columns, rarity = [*columns, judge.others], rarity + log_chance(judge.others)
        return may_be_arranged(columns, rarity, float_below(self.analysis.delta))


def _drawn(noun: str, pool: int) -> str:
    return f"the {noun} were drawn uniformly, without replacement, from {pool:,}"


def _require_room(n: int, pool: int, noun: str) -> None:
    if n > pool:
        raise BoundError(
            f"population is {pool:,}, fewer than the {n:,} {noun} drawn from it. It counts all of them, "
            "drawn or not."
        )
    if n > MOST_DRAWS:
        raise BoundError(f"With population, n must be at most {MOST_DRAWS:,}; got {n:,}.")


def _exact(analysis: Analysis, least: int, most: int, n: int, pool: int, side: Side) -> tuple[float, float]:
    _require_room(n, pool, "items")
    delta = float_below(per_side(analysis.delta, side))
    return (
        0.0 if side == "upper" else fewest_marked(least, n, pool, delta) / pool,
        1.0 if side == "lower" else (pool - fewest_marked(n - most, n, pool, delta)) / pool,
    )
