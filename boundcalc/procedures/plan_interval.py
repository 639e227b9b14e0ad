"""How many examples make the limits of `interval` lie close to the estimate."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypedDict, Unpack, overload

from flint import fmpq

from boundcalc.errors import BoundError
from boundcalc.foundation.arguments import Number, Pair, Side, read_delta, read_flag, read_number, read_side
from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.display import Block, Sheet
from boundcalc.foundation.domains import POSITIVE
from boundcalc.foundation.exact import EPSILON, exact, nearest_float, show
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.progress import progress
from boundcalc.foundation.wording import counted, delta_slip
from boundcalc.procedures.common.record import Procedure
from boundcalc.procedures.common.results import OneInterval
from boundcalc.procedures.common.scores import Bounds, Data, read_risk
from boundcalc.procedures.interval import interval
from boundcalc.procedures.planning import floors, pilots, wording
from boundcalc.procedures.planning.fixed import FixedPlan, read_outcomes
from boundcalc.procedures.planning.proofs import SCANS, WORST_DATA
from boundcalc.procedures.planning.question import Question
from boundcalc.procedures.planning.widths import Width
from boundcalc.procedures.stopping import designs
from boundcalc.procedures.stopping.plan import SequentialPlan
from boundcalc.vocabulary.facts import read_facts

_USUAL_ASSURANCE = fmpq(9, 10)
_LEAST_MISS = fmpq(1, 10**100)


@dataclass(frozen=True, repr=False)
class IntervalPlan(FixedPlan):
    """From n examples on, the limits of `interval` lie within eps of the estimate, with this assurance."""

    eps: float
    delta: float
    side: Side
    #: The chance that the limits are so close: 1 for a plan that holds on any data.
    assurance: float
    #: False if the assurance is estimated from a pilot. The interval is valid either way.
    proved: bool
    #: The size that needs no guess.
    any_data_n: int
    guarantee: str
    assumptions: tuple[str, ...]
    notes: tuple[str, ...]
    _question: Question = field(compare=False)
    _width: Width = field(compare=False)

    exported = (
        *("n", "eps", "delta", "side", "assurance", "proved", "any_data_n", "floor", "method"),
        *("rests_on_preprint", "refereed", "guarantee", "assumptions", "notes"),
    )

    @cached_property
    @with_default_settings
    def floor(self) -> int | None:
        """With fewer examples, no valid interval is always so narrow. None for a plan from a guess."""
        return floors.for_estimate(self._question, self.n) if self.n == self.any_data_n else None

    @cached_property
    @with_default_settings
    def refereed(self) -> int:
        """For scores, the size at which the method hoeffding_bentkus is as narrow on any data."""
        return self._width.by_refereed_theorems() if self.rests_on_preprint else self.n

    def run(self, data: Data) -> OneInterval:
        """The interval that the plan was sized for."""
        facts = self._question.facts
        values = read_outcomes(data, "data", facts)
        self._require_size(len(values))
        scores = values == 1 if facts.binary and facts.bounds == (0, 1) else values
        return interval(scores, bounds=facts.bounds, delta=self._question.delta, side=self.side)

    def sheet(self) -> Sheet:
        blocks: list[Block] = [
            *(f"NOTE: {note}" for note in self.notes),
            self.guarantee,
            self._floor_remark(),
        ]
        if self.n < self.any_data_n:
            blocks.append(
                "If the scores turn out to vary more, the interval is wider, and still valid. "
                f"On any data, {wording.count(self.any_data_n)} examples are enough."
            )
        if self.rests_on_preprint:
            figure = f"n = {wording.count(self.refereed)}, on any data, with the method hoeffding_bentkus"
            blocks.append(self._preprint_remark(figure))
        return Sheet(f"Plan: n = {wording.count(self.n)}", [*blocks, *self._conditions(self.assumptions)])


class _Options(TypedDict, total=False):
    binary: bool
    bounds: Pair | None
    side: Side
    mean: Number | Sequence[Number | None] | Pair | None
    variance: Number | None
    pilot: Data | None
    assurance: Number | None


@overload
def plan_interval(
    *, eps: Number, delta: Number, sequential: Literal[False] = ..., **options: Unpack[_Options]
) -> IntervalPlan: ...


@overload
def plan_interval(
    *, eps: Number, delta: Number, sequential: Literal[True], **options: Unpack[_Options]
) -> SequentialPlan[OneInterval]: ...


@with_default_settings
@progress("Planning")
def plan_interval(
    *,
    eps: Number,
    delta: Number,
    binary: bool = False,
    bounds: Pair | None = None,
    side: Side = "two",
    mean: Number | Sequence[Number | None] | Pair | None = None,
    variance: Number | None = None,
    pilot: Data | None = None,
    assurance: Number | None = None,
    sequential: bool = False,
) -> IntervalPlan | SequentialPlan[OneInterval]:
    """How many examples put the limits of `interval` within eps of the estimate.

    With no guess, that holds on any data. A guess or a pilot saves examples, and the limits are then so close
    with probability `assurance`, by default 0.9. A wrong guess makes the interval wider, never invalid.

    binary, bounds: what one outcome can be, as in `plan`.
    side: "upper" or "lower" if only that limit is wanted, as in `interval`.
    mean, variance: guesses. The mean is a number or a range (low, high), and the variance an upper limit.
    pilot: scores of other examples from the same source. They are not part of the sample.
    sequential: stop as soon as the answer is proved. The result is then a `SequentialPlan`.

    >>> plan_interval(eps=0.01, delta=0.05, binary=True).n
    9704
    >>> plan_interval(eps=0.01, delta=0.05, binary=True, mean=0.02).n < 1400
    True
    """
    if not read_flag(binary, "binary") and bounds is None:
        raise BoundError("An interval needs to know what a score can be. Say binary=True, or give bounds.")
    facts, guess = read_facts(binary, bounds), read_facts(binary, bounds, mean, variance)
    question = Question(
        facts, None, read_number(eps, "eps", POSITIVE), read_risk(delta), side := read_side(side)
    )
    is_guessed = mean is not None or variance is not None
    miss = _read_miss(assurance, is_guessed, pilot is not None)
    known = Bounds.read(facts.bounds)
    # The limits are rounded outward, by far less than this.
    reach = (question.eps * (1 - fmpq(1, 10**8)) - exact(128 * EPSILON * known.magnitude)) / facts.width
    if reach * facts.width < question.eps / 2:
        raise BoundError(f"Floats within {known} are too coarse for an eps of {show(question.eps)}. Rescale.")
    limits: tuple[Side, ...] = ("lower", "upper") if side == "two" else (side,)
    width = Width(
        exact(nearest_float(min(reach, fmpq(1)))), question.delta / len(limits), limits, facts.binary
    )
    if read_flag(sequential, "sequential"):
        if assurance is not None:
            raise BoundError("A sequential run always ends with limits that close. Leave out assurance.")
        tried = None if pilot is None else read_outcomes(pilot, "pilot", facts)
        return designs.sequential_interval(question, width, guess, tried)
    n = most = width.for_any_data()
    if pilot is not None:
        scores = known.to_unit(read_outcomes(pilot, "pilot", facts))
        shape = pilots.Shape.of_pilot(scores, facts.binary)
        n = pilots.interval_size(shape, nearest_float(width.eps), width.level, limits, miss, most)
        when = (
            f"about {wording.percent(1 - miss)} of the time. That is estimated from a pilot of "
            f"{counted(len(scores), 'example')}, with an allowance for its own noise"
        )
    elif is_guessed:
        n = min(most, width.for_guess(guess.normalised(), miss))
        when = f"{wording.assurance(miss)}, if {' and '.join(wording.beyond_bounds(guess))}"
    notes = delta_slip(question.delta)
    if n == most:
        notes += (f"The {'guess' if is_guessed else 'pilot'} saves no examples.",) if miss else ()
        when, miss = "whatever the data are", fmpq(0)
    subject = "both limits" if side == "two" else f"the {side} limit"
    return IntervalPlan(
        n=n,
        method=SCANS[0] if facts.binary else WORST_DATA,
        rests_on_preprint=not facts.binary,
        eps=nearest_float(question.eps),
        delta=nearest_float(question.delta),
        side=side,
        assurance=nearest_float(1 - miss),
        proved=pilot is None or n == most,
        any_data_n=most,
        guarantee=(
            f"{wording.examples(n, facts)}, bc.interval at delta = {wording.typed(question.delta)} puts "
            f"{subject} within {wording.typed(question.eps)} of the measured {wording.noun(facts)}, {when}."
        ),
        assumptions=tuple(wording.assumptions(facts)),
        notes=notes,
        _question=question,
        _width=width,
    )


def _read_miss(assurance: object, is_guessed: bool, has_pilot: bool) -> fmpq:
    """The chance that the interval may be too wide."""
    if is_guessed and has_pilot:
        raise BoundError("A pilot takes the place of a guess. Leave out pilot, or mean and variance.")
    if not is_guessed and not has_pilot:
        if assurance is not None:
            raise BoundError(
                "assurance goes with a guess (mean or variance) or a pilot. Give one, or leave assurance out "
                "for a plan that holds on any data."
            )
        return fmpq(0)
    miss = 1 - (_USUAL_ASSURANCE if assurance is None else read_delta(assurance, "assurance"))
    if not _LEAST_MISS <= miss <= fmpq(1, 2):
        raise BoundError(
            "assurance is the chance that the interval is narrow enough, from 0.5 to 1 - 1e-100; got "
            f"{show(1 - miss)}. 0.9 is usual."
        )
    return miss


PROCEDURE = Procedure(
    plan_interval,
    help=wording.FACT_HELP
    | designs.HELP
    | {
        "eps": "How far a limit may lie from the estimate.",
        "mean": "A guess: the true mean lies between these.",
        "variance": "A guess: the variance of one outcome is at most this.",
        "assurance": "With a guess or a pilot, the chance that the limits are so close. The default is 90%.",
    },
    python_only=("pilot",),
)
