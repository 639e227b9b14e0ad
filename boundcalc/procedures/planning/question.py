"""A question about the error of the sample mean, and its restatements on the scales that theorems use."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

from flint import arb, fmpq

from boundcalc.errors import BoundError
from boundcalc.foundation.arguments import MIRROR, Side
from boundcalc.foundation.exact import Real, float_above, midpoint, show
from boundcalc.foundation.precision import working_precision
from boundcalc.vocabulary.facts import LEAST_VARIANCE, Facts

Unknown = Literal["n", "eps", "delta"]

LARGEST_EPS = 10**300
_LARGEST_N = 10**30
_LEAST_DELTA = fmpq(1, 10**2000)
#: The range of eps, in standard deviations of one outcome.
_FINEST, _COARSEST = fmpq(1, 10**12), fmpq(10**30)


@dataclass(frozen=True)
class Question:
    """Two of n, eps and delta, and what is known. The third is None."""

    facts: Facts
    n: Any = None
    eps: Any = None
    delta: Any = None
    #: "upper" counts only a sample mean that is too high.
    tail: Side = "two"
    candidates: int = 1
    relative: bool = False

    @property
    def unknown(self) -> Unknown:
        return "n" if self.n is None else "eps" if self.eps is None else "delta"

    def rounded(self, answer: fmpq) -> Any:
        """An answer as the user gets it: an int for n, or else the next float up."""
        return int(answer.p) if self.unknown == "n" else float_above(answer)

    def restatements(self) -> list[Restatement]:
        """An answer to any of these answers the question. The first is the one with the worst variance."""
        if not self.relative:
            return [self._as_absolute(self.facts, self.tail, fmpq(1))]
        facts, tail = self.facts, self.tail
        if facts.mean_range[0] is None or facts.mean_range[0] <= 0:
            facts, tail = facts.negated(), MIRROR[tail]
        least, most = facts.mean_range
        # For a true mean mu, X least/mu has the same relative error as X, a known mean and no more spread.
        bounds = facts.bounds and (min(facts.bounds[0], facts.bounds[0] * least / most), facts.bounds[1])
        found = [
            self._as_absolute(replace(facts, binary=False, bounds=bounds, mean=(least, least)), tail, least)
        ]
        if not facts.bounds:
            return found
        bottom, top = facts.bounds
        if bottom >= 0:  # theorems on relative errors take outcomes in [0, 1]
            from_zero = replace(
                facts, binary=facts.binary and bottom == 0, bounds=(fmpq(0), top), mean=(least, most)
            )
            found.append(Restatement(self, from_zero.normalised(), tail, fmpq(1), relative=True))
        if bottom > 0 or (bottom < 0 and facts.binary):  # the others lose the width, or the two values
            found.append(self._as_absolute(facts, tail, least))
        return found

    def _as_absolute(self, facts: Facts, tail: Side, error_per_eps: fmpq) -> Restatement:
        unit_facts = facts.normalised()
        # Floats hold small means better than means near 1.
        if facts.bounds and sum(unit_facts.mean_range) > 1:
            unit_facts, tail = unit_facts.negated().normalised(), MIRROR[tail]
        return Restatement(self, unit_facts, tail, facts.width / error_per_eps)

    def check_limits(self, eps_name: str = "eps") -> None:
        """Refuse figures beyond those that the engines are built for."""
        remedy = "Solve a catalog entry instead."
        if self.n is not None and self.n > _LARGEST_N:
            raise BoundError(f"The planner takes n up to 1e30; got {show(fmpq(self.n))}. {remedy}")
        if self.delta is not None and self.delta < _LEAST_DELTA * self.candidates:
            raise BoundError(f"The planner takes delta/candidates down to 1e-2000. {remedy}")
        if self.eps is not None and self.eps > LARGEST_EPS:
            raise BoundError(f"{eps_name} must be at most 1e300; got {show(self.eps)}. Rescale the outcomes.")
        first = self.restatements()[0]
        variance = first.facts.variance_limit
        if first.facts.bounds and variance < LEAST_VARIANCE:
            raise BoundError("The mean allows a spread under 1e-15 of the bounds, which is the limit.")
        if self.eps is not None and not _FINEST**2 <= first.given["eps"] ** 2 / variance <= _COARSEST**2:
            raise BoundError(
                f"The planner takes {eps_name} from 1e-12 to 1e30 standard deviations of an outcome; "
                f"got {show(self.eps)}. {remedy}"
            )


@dataclass(frozen=True)
class Restatement:
    """The question for one candidate, about outcomes whose bounds, if they have any, are [0, 1]."""

    question: Question
    facts: Facts
    tail: Side
    #: The question's eps for each unit of eps here.
    scale: fmpq
    relative: bool = False

    @property
    def quantity(self) -> str:
        """The term that the catalog has for this error."""
        return "relative_mean_deviation" if self.relative else "mean_deviation"

    @property
    def given(self) -> dict[str, Any]:
        """The two known figures, on this scale."""
        asked = self.question
        eps, delta = asked.eps and asked.eps / self.scale, asked.delta and asked.delta / asked.candidates
        return {name: x for name, x in {"n": asked.n, "eps": eps, "delta": delta}.items() if x is not None}

    def answer(self, value: Real) -> fmpq:
        """The third figure, taken from this scale back to the question's."""
        unknown, candidates = self.question.unknown, self.question.candidates
        if type(value) is arb:
            with working_precision():
                # Far below the least float, only the fact that it is negligible matters.
                value = midpoint(value.max(arb(2) ** -(2000 + candidates.bit_length())).upper())
        if unknown == "delta":
            return min(value * candidates, fmpq(1))
        return fmpq(value) if unknown == "n" else value * self.scale

    def tightened(self, factor: fmpq) -> Restatement:
        """The same with an eps that is smaller by this factor."""
        return replace(self, scale=self.scale * factor)
