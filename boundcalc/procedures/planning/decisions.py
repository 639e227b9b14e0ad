"""What the plans for a test share: the result, the two error rates, and a threshold on the sample mean."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from flint import fmpq

from boundcalc.errors import BoundError
from boundcalc.foundation.arguments import Side, read_delta
from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.display import Block, Sheet
from boundcalc.foundation.exact import exact, float_above, nearest_float, show
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.search import balanced_split
from boundcalc.foundation.wording import counted, delta_slip, rounded_up
from boundcalc.procedures.common.results import FIXED_N
from boundcalc.procedures.common.scores import Data
from boundcalc.procedures.planning import pilots, wording
from boundcalc.procedures.planning.fixed import FixedPlan
from boundcalc.procedures.planning.proofs import Proof, proofs
from boundcalc.procedures.planning.question import Question
from boundcalc.procedures.planning.trials import (
    ByMean,
    Conclusion,
    FixedRule,
    Trial,
    by_count,
    by_limit,
    target_test,
)

HELP = {
    "delta": "The greatest chance of a false finding, such as 5%.",
    "power": "The least chance of the true finding, such as 80%.",
}
PILOT_NEEDS_BOUNDS = "A plan from a pilot tests by a confidence limit, which needs bounds. Give them."
_NEEDS_VARIANCE = (
    "With no bounds, the limit on a false finding needs the variance to be true. If that is only a guess, "
    "give bounds too."
)
_LEAST_CHANCE = fmpq(1, 10**100)


class Design(NamedTuple):
    """A rule and its size."""

    n: int
    method: str
    decide: FixedRule
    rule: str
    threshold: int | float | None = None
    optimal: bool = False
    rests_on_preprint: bool = False
    #: False if the power is an estimate.
    proved: bool = True
    #: What the power rests on, beyond the assumptions.
    note: str = ""


@dataclass(frozen=True, repr=False)
class PowerPlan(FixedPlan):
    """A test that errs with probability at most delta, and has this power at any fixed size from n on."""

    delta: float
    power: float
    #: False if the power is estimated, as from a pilot. The limit on a false finding is proved either way.
    proved: bool
    #: The count or mean at which the rule passes; None for a rule that has no single one.
    threshold: int | float | None
    rule: str
    guarantee: str
    assumptions: tuple[str, ...]
    notes: tuple[str, ...]
    #: Whether the test can find the mean, or the first model's lead, to be high ("upper"), low, or either.
    side: Side
    #: What the normal approximation gives. It guarantees nothing.
    normal_n: int
    #: Whether this test has the power from no smaller size on.
    optimal: bool
    _trial: Trial = field(compare=False)
    _decide: FixedRule = field(compare=False)
    _floor: Callable[[], int | None] | None = field(compare=False)

    exported = (
        *("n", "smallest_n", "floor", "delta", "power", "proved", "method", "rests_on_preprint", "refereed"),
        *("threshold", "rule", "guarantee", "assumptions", "notes", "side", "normal_n", "optimal"),
    )

    @classmethod
    def of(
        cls,
        trial: Trial,
        design: Design,
        events: tuple[str, str],
        assumptions: Sequence[str],
        guesses: Sequence[str],
        **fields: Any,
    ) -> PowerPlan:
        """`events` are the true finding and the false one, and `guesses` what was stated of the spread."""
        (finding, mistake), notes = events, [design.note]
        if not trial.values.bounds:
            assumptions = [*assumptions, *guesses]
            notes.append(_NEEDS_VARIANCE)
        elif guesses and design.proved:
            notes.append(f"The power holds if {' and '.join(guesses)}. If not, only the power suffers.")
        power = (
            wording.assurance(trial.miss)
            if design.proved
            else f"about {wording.percent(1 - trial.miss)} of the time"
        )
        sides: dict[str, Side] = {"under": "lower", "either": "two"}
        return cls(
            n=design.n,
            method=design.method,
            rests_on_preprint=design.rests_on_preprint,
            delta=nearest_float(trial.risk),
            power=nearest_float(1 - trial.miss),
            proved=design.proved,
            threshold=design.threshold,
            rule=design.rule,
            guarantee=(
                f"{wording.examples(design.n, trial.scores)}, {finding} {power}. {mistake} with probability "
                f"at most {chance(trial.risk)}."
            ),
            assumptions=tuple(assumptions),
            notes=tuple(filter(None, notes)),
            side=sides.get(trial.aim, "upper"),
            optimal=design.optimal,
            _trial=trial,
            _decide=design.decide,
            **fields,
        )

    @cached_property
    @with_default_settings
    def floor(self) -> int | None:
        """With fewer examples than this, no test of this delta has the power. None if no floor is proved."""
        return None if self._floor is None else self._floor()

    @cached_property
    @with_default_settings
    def refereed(self) -> int:
        """The size of a test whose level and power are proved by refereed theorems alone."""
        return split_gap(self._trial, refereed_only=True)[0] if self.rests_on_preprint else self.n

    @cached_property
    @with_default_settings
    def smallest_n(self) -> int:
        """The least size at which the exact binomial test has the power, though the next may not. Else n."""
        is_exact = self._decide is by_count and self.optimal
        return target_test(self._trial).smallest_n(self.floor or 1, self.n) if is_exact else self.n

    @with_default_settings
    def run(self, first: Data, second: Data | None = None, /) -> Conclusion:
        """The test that the plan was sized for, on one column of scores, or for a comparison on two."""
        trial, values = self._trial, self._trial.read(first, second)
        self._require_size(len(values))
        direction = trial.direction(self._decide, values)
        theorem = (wording.PREPRINT,) if self.rests_on_preprint else ()
        return trial.conclusion(values, direction, self.method, (*self.assumptions, FIXED_N, *theorem))

    def _covers(self, size: int) -> bool:
        return size >= self.n or size == self.smallest_n

    def sheet(self) -> Sheet:
        remarks = [self._floor_remark()]
        if self.smallest_n < self.n:
            remarks.append(
                f"Exactly {wording.count(self.smallest_n)} have the power too, though not every size between."
            )
        remarks.append(
            f"The normal approximation, which guarantees nothing, gives {wording.count(self.normal_n)}."
        )
        blocks: list[Block] = [self.guarantee, *self.notes, " ".join(filter(None, remarks))]
        if self.rests_on_preprint:
            needed = ", if what was stated of the spread is true" if self.refereed < self.n else ""
            blocks.append(self._preprint_remark(f"n = {wording.count(self.refereed)}{needed}"))
        blocks += [f"The rule, which .run applies: {self.rule}", *self._conditions(self.assumptions)]
        return Sheet(f"Plan: n = {wording.count(self.n)}", [*blocks, f"Method: {self.method}."])


def read_error_rates(delta: object, power: object) -> tuple[fmpq, fmpq]:
    """The probabilities of a false finding and of a miss."""
    risk, miss = read_delta(delta), 1 - read_delta(power, "power")
    if not _LEAST_CHANCE <= risk < fmpq(1, 2):
        hint = " ".join(delta_slip(risk)) or "0.05 is usual."
        raise BoundError(f"delta must lie in [1e-100, 0.5) for a test; got {show(risk)}. {hint}")
    if miss > fmpq(1, 2):
        raise BoundError(
            f"power is the chance of the true finding, and must be at least 0.5; got {show(1 - miss)}. "
            f"To miss it {wording.percent(1 - miss)} of the time, pass power={show(miss, 12)}."
        )
    if miss < _LEAST_CHANCE:
        raise BoundError("power must be at most 1 - 1e-100. 0.8 is usual.")
    return risk, miss


def chance(probability: fmpq) -> str:
    return wording.percent(probability) if 10_000 * probability >= 1 else rounded_up(probability, 12)


def check_gap(trial: Trial) -> None:
    for question in trial.questions:
        if question.facts.variance_limit > 0:
            replace(question, eps=trial.gap).check_limits("the gap")


def threshold_test(
    trial: Trial, rule: str, refereed_only: bool = False, confirming: Callable[[fmpq], int] | None = None
) -> Design:
    """A test that compares the sample mean with a threshold, which takes the place of {} in `rule`."""
    n, margin, used = split_gap(trial, refereed_only, confirming)
    edge = trial.null + margin
    threshold = nearest_float(edge)
    # If it has no short decimal, it moves away from a false pass.
    if exact(threshold, "The threshold") != edge:
        threshold = float_above(edge)
    if abs(exact(threshold, "The threshold") - edge) > trial.gap / 10**6:
        raise BoundError(
            f"Floats near {show(abs(edge))} are too coarse for a threshold in a gap of {show(trial.gap)}. "
            "Subtract a constant from the outcomes, or rescale them."
        )
    threshold = 0.0 - threshold if trial.aim == "under" else threshold
    method = " and ".join(dict.fromkeys(proof.method for proof in used))
    needs_preprint = any(proof.rests_on_preprint for proof in used)
    return Design(
        n, method, ByMean(edge), rule.format(threshold), threshold, rests_on_preprint=needs_preprint
    )


def limit_test(trial: Trial, shape: pilots.Shape, proved: Design, rule: str, source: str) -> Design:
    """A test by Gaffke's limit, sized for values of this shape, unless the proved design is no larger."""
    null, alternative = (nearest_float(trial.to_unit(mean)) for mean in (trial.null, trial.alternative))
    n = pilots.power_size(shape, null, alternative, trial.level, trial.miss, proved.n)
    if n == proved.n:
        return proved._replace(note=f"Planning from {source} saves no examples.")
    note = f"The power is estimated from {source}. If the scores vary more than that, only the power suffers."
    return Design(n, "gaffke_interval", by_limit, rule, rests_on_preprint=True, proved=False, note=note)


def pilot_test(trial: Trial, values: Floats, proved: Design, rule: str) -> Design:
    """The same from the values of a pilot."""
    bottom, width = nearest_float(trial.values.mean_range[0]), nearest_float(trial.values.width)
    shape = pilots.Shape.of_pilot((values - bottom) / width)
    source = f"a pilot of {counted(len(values), 'example')}, with an allowance for its own noise"
    return limit_test(trial, shape, proved, rule, source)


def split_gap(
    trial: Trial, refereed_only: bool = False, confirming: Callable[[fmpq], int] | None = None
) -> tuple[int, fmpq, list[Proof]]:
    """The size of a test by a threshold, the threshold's distance from the null mean, and the proofs.

    Each question fixes the mean at the edge of its hypothesis. That covers the rest: an outcome whose mean is
    beyond the edge can be shrunk towards a bound, or shifted, until its mean is on it.
    `confirming` gives a further size that each distance needs.
    """
    null, alternative = trial.questions
    found: dict[tuple[Side, fmpq], Proof] = {}

    def size(question: Question, eps: fmpq) -> int:
        if question.facts.variance_limit == 0:
            return 1
        known = proofs(replace(question, eps=eps), best_only=True)
        found[question.tail, eps] = best = next(
            p for p in known if not (refereed_only and p.rests_on_preprint)
        )
        return int(best.value.p)

    def to_rise(eps: fmpq) -> int:
        return max(size(null, eps), confirming(eps) if confirming else 1)

    n, margin = balanced_split(to_rise, lambda eps: size(alternative, eps), trial.gap)
    keys = (null.tail, margin), (alternative.tail, trial.gap - margin)
    return n, margin, [found[key] for key in keys if key in found]
