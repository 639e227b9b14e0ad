"""Limits on the mean of scores, under the options that the procedures for means share."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from flint import fmpq

from boundcalc.errors import BoundError
from boundcalc.foundation.arguments import Side, per_side, read_choice, read_seed
from boundcalc.foundation.exact import EPSILON, float_below, nearest_float
from boundcalc.procedures.common.methods import METHODS, Method, require_ends
from boundcalc.procedures.common.results import FIXED_N, Interval, independent
from boundcalc.procedures.common.samples import Samples
from boundcalc.procedures.common.scores import Bounds, Scores, read_risk


@dataclass(frozen=True)
class Analysis:
    """A method at a delta, and the seed of its shuffle if there is one."""

    method: Method
    delta: fmpq
    seed: int | None = None
    is_named: bool = True  # the user chose the method; otherwise the way of sampling may choose another

    @classmethod
    def read(cls, method: object, delta: object, missing: object, seed: object) -> Analysis:
        chosen = METHODS[read_choice("gaffke" if method is None else method, "method", METHODS)]
        if isinstance(missing, str) and missing == "worst" and not chosen.is_monotone:
            raise BoundError(
                f'missing="worst" is not valid with the method {chosen.name}, whose limits can fall when a '
                "score rises. Use the default method."
            )
        return cls(chosen, read_risk(delta), None if seed is None else read_seed(seed), method is not None)

    def of_scores(self, scores: Scores, side: Side, subject: str) -> Interval[Any, Any]:
        shuffles = self.seed is not None and self.method.uses_order
        if shuffles:
            scores = scores.at(np.random.default_rng(self.seed).permutation(len(scores.values)))
        bounds = scores.bounds
        samples = Samples.of(scores.values, bounds)
        if scores.is_complete:
            low, high = self._limits(samples, side)
        else:
            each = replace(self, delta=per_side(self.delta, side))
            low = each._limits(Samples.of(scores.least, bounds), "upper" if side == "upper" else "lower")[0]
            high = each._limits(Samples.of(scores.most, bounds), "lower" if side == "lower" else "upper")[1]
        if scores.rounding:
            low, high = bounds.widened(low, high, scores.rounding, scores.rounding)
        if scores.open_bounds:
            self.require("gaffke", "a range with an infinite end")
            low, high = _opened(low, high, scores.open_bounds, side)
        they = "their differences" if scores.noun == "pairs" else "they"
        within = f"{they} {self.method.values_must} {scores.open_bounds or bounds}"
        return self.interval(
            (low, high, samples.mean, samples.n),
            self.method.name,
            side,
            subject,
            (independent(scores.noun), within, FIXED_N),
            scores.notes,
            seed=self.seed if shuffles else None,
        )

    def of_counts(self, counts: Samples, side: Side) -> Interval[Any, Any]:
        hypotheses = ("the trials are independent, with one chance of success", FIXED_N)
        figures = (*self._limits(counts, side), counts.mean, counts.n)
        return self.interval(figures, self.method.name, side, "the rate", hypotheses)

    def _limits(self, samples: Samples, side: Side) -> tuple[Any, Any]:
        return self.method.limits(samples, per_side(self.delta, side), side)

    def require(self, method: str, purpose: str) -> None:
        """Refuse a method that was named, unless it is this one."""
        if self.is_named and self.method.name != method:
            raise BoundError(f"The method {self.method.name} is not valid for {purpose}. Leave out method.")

    def takes_as_binary(self, *samples: Scores) -> bool:
        """Whether only the two ends of the range can occur. That is declared, never read off the scores."""
        if self.method.name != "clopper_pearson":
            return not self.is_named and all(each.is_binary for each in samples)
        for each in samples:
            require_ends(Samples.of(each.least, each.bounds))
        return True

    def interval(
        self,
        figures: tuple[Any, Any, Any, Any],
        method: str,
        side: Side,
        subject: str,
        hypotheses: tuple[str, ...],
        notes: tuple[str, ...] = (),
        seed: int | None = None,
    ) -> Interval[Any, Any]:
        """The result, from low, high, the estimate and n. `seed` is that of the shuffle, if there was one."""
        if seed is not None:
            notes += (f"The rows were shuffled with the seed {seed}.",)
        elif self.seed is not None:
            notes += (f"{method} ignores the order of the rows, so the seed has no effect.",)
        low, high, estimate, n = map(unwrapped, figures)
        facts: dict[str, Any] = {"delta": nearest_float(self.delta), "hypotheses": hypotheses, "notes": notes}
        return Interval(low, high, estimate, n, method, side, subject, seed=seed, **facts)

    def each_side(self, lower: Callable[[bool, float], float], side: Side) -> tuple[float, float]:
        """Limits on [0, 1] from `lower(mirrored, delta)`, a lower limit for the values or 1 minus them."""
        delta = float_below(per_side(self.delta, side))
        return (
            0.0 if side == "upper" else lower(False, delta),
            1.0 if side == "lower" else min(1 - lower(True, delta) + EPSILON, 1.0),
        )


def _opened(low: Any, high: Any, bounds: Bounds, side: Side) -> tuple[Any, Any]:
    """The limit on the bounded side, and the infinite end."""
    possible, gate = ("lower", "require_above") if math.isinf(bounds.high) else ("upper", "require_below")
    if side != possible:
        raise BoundError(
            f"In {bounds}, a value too rare to have been seen can move the mean without end, so only the "
            f'{possible} limit exists. Pass side="{possible}" or {gate}, or give finite bounds.'
        )
    return (
        (low, np.full_like(low, bounds.high)) if side == "lower" else (np.full_like(high, bounds.low), high)
    )


def from_unit(scores: Scores, low: float, high: float) -> tuple[Any, Any]:
    """Limits on [0, 1] as limits on the mean that the scores stand for."""
    return scores.bounds.widened(*scores.bounds.from_unit(low, high), scores.rounding, scores.rounding)


def range_hypothesis(bounds: Bounds, is_binary: bool) -> str:
    return (
        f"every value {f'is {bounds.low:.15g} or {bounds.high:.15g}' if is_binary else f'lies in {bounds}'}"
    )


def binary_advice(*samples: Scores) -> tuple[str, ...]:
    """A note for scores that look like 0/1 outcomes, where declaring so would narrow the limits."""
    if any(
        each.noun != "values" or each.is_binary or np.isnan(Samples.of(each.least, each.bounds).ones)
        for each in samples
    ):
        return ()
    return (
        'Every score is at an end of the range. If no other could occur, pass method="clopper_pearson" '
        "for narrower limits.",
    )


def unwrapped(value: Any) -> Any:
    """A Python number for one sample, and an array for several."""
    array = np.asarray(value)
    return array if array.ndim else array.item()


def along_columns(axis: object) -> bool:
    """Whether the observations of a table run along its columns."""
    return isinstance(axis, int | np.integer) and axis in (1, -1)


def sample_names(data: Any, scores: Scores, axis: object) -> tuple[str, ...]:
    """The names of a table's samples, if it is labelled."""
    if scores.values.ndim != 2 or scores.names is None:
        return ()
    names = list(getattr(data, "index", ()) if along_columns(axis) else scores.names)
    return () if names == list(range(len(names))) else tuple(map(str, names))
