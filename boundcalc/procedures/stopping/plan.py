"""The result of planning with `sequential=True`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic

from flint import fmpq

from boundcalc.errors import BoundError
from boundcalc.foundation.arguments import Number, read_number
from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.display import Block, Sheet, Table, bulleted
from boundcalc.foundation.domains import POSITIVE, UNIT_INTERVAL, Domain
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.result import Result
from boundcalc.procedures.common.scores import Bounds, Data
from boundcalc.procedures.common.streams import Resumable
from boundcalc.procedures.planning import wording
from boundcalc.procedures.stopping.costs import UnitLaw, mean_n
from boundcalc.procedures.stopping.counts import Corridor
from boundcalc.procedures.stopping.goals import Goal
from boundcalc.procedures.stopping.rule import Rule
from boundcalc.procedures.stopping.run import Run, RunResult

_SIMULATED_UNASKED = 300_000  # the greatest cap


@dataclass(frozen=True, repr=False, kw_only=True)
class SequentialPlan(Resumable, Result, Generic[RunResult]):
    """A rule that stops as soon as the answer is proved, and after `n` examples at the latest."""

    n: int
    delta: float
    method: str
    guarantee: str
    hypotheses: tuple[str, ...]
    notes: tuple[str, ...] = ()
    #: For an interval, how far a limit can be from the estimate.
    eps: float | None = None
    #: For a test, the power, which is proved.
    power: float | None = None
    #: For a test, a mean n at the expected value that none can beat on every law. None if none is proved.
    floor: float | None = None
    _goal: Goal = field(compare=False)
    _rule: Rule = field(compare=False)
    #: The laws whose cost is printed, by their descriptions.
    _cases: Mapping[str, UnitLaw] = field(compare=False)
    _fixed_n: Callable[[], int] = field(compare=False)
    _disagreement: fmpq | None = None

    exported = (
        *("n", "costs", "fixed_n", "floor", "eps", "delta", "power"),
        *("method", "guarantee", "hypotheses", "notes"),
    )

    def start(self) -> Run[RunResult]:
        """A run with no examples yet."""
        return Run(self._goal, self._rule)

    def run(self, first: Data, second: Data | None = None, /) -> RunResult:
        """The result on examples in their order of arrival: one column, or for a comparison two."""
        return self.start().update(first, second).result()

    @with_default_settings
    def expected_n(
        self,
        at: Number | Data,
        second: Data | None = None,
        /,
        *,
        variance: Number | None = None,
        disagreement: Number | None = None,
    ) -> float:
        """The mean number of examples, at a true mean or on pilot data. For a comparison, at a lead.

        At a mean, scores are taken to vary as much as they can, given `variance` and `disagreement`.
        The figure is exact where the method is an exact sum, and else simulated, usually to within 10%.
        """
        goal = self._goal
        if second is None and (isinstance(at, str) or not hasattr(at, "__iter__") or _is_scalar(at)):
            return mean_n(self._rule, self._law_at(at, variance, disagreement))
        if variance is not None or disagreement is not None:
            raise BoundError("Pilot data take the place of variance and disagreement. Leave those out.")
        is_pair = goal.is_paired and second is None and isinstance(at, tuple | list) and len(at) == 2
        columns: Any = at if is_pair else (at, second)
        return mean_n(self._rule, pilot_law(goal, goal.read(columns[0], columns[1], "pilot")))

    @cached_property
    @with_default_settings
    def costs(self) -> dict[str, float]:
        """The mean n in the cases that the plan was asked about."""
        is_quick = self.n <= _SIMULATED_UNASKED or isinstance(self._rule, Corridor)
        return {case: mean_n(self._rule, law) for case, law in self._cases.items() if is_quick}

    @cached_property
    @with_default_settings
    def fixed_n(self) -> int:
        """The size of the plan that makes the same promise and cannot stop early."""
        return self._fixed_n()

    def sheet(self) -> Sheet:
        sizes = wording.right_aligned([f"{cost:,.0f}" for cost in self.costs.values()] or [""])
        blocks: list[Block] = [self.guarantee, *self.notes]
        if self.costs:
            blocks += ["On average it takes:", Table((), list(zip(sizes, self.costs, strict=True)))]
        if self.floor:
            blocks.append(f"In the first case, no test can always average under {int(self.floor):,}.")
        blocks += [
            f"With no early stop, the same promise takes {wording.count(self.fixed_n)}.",
            *bulleted("Assuming that:", self.hypotheses),
            f"Method: {self.method}.",
            "Run it with .start() or .run(data); for a file, give the same options to a stop- command.",
        ]
        return Sheet(f"Sequential plan: at most n = {wording.count(self.n)}", blocks)

    def _law_at(self, mean: object, variance: object, disagreement: object) -> UnitLaw:
        goal, share = self._goal, self._disagreement
        known = goal.values if goal.is_paired else goal.scores
        centre = goal.sign * read_number(mean, "The true mean", Domain(*known.mean_range, True, True))
        if disagreement is not None:
            if not goal.is_paired:
                raise BoundError("disagreement is about two models, and this plan has one. Leave it out.")
            share = read_number(disagreement, "disagreement", UNIT_INTERVAL)
        if variance is not None and goal.scores.binary:
            raise BoundError("The variance of binary outcomes follows from their rates. Leave out variance.")
        spread = None if variance is None else read_number(variance, "variance", POSITIVE)
        return UnitLaw.at_mean(goal.values, centre, spread, share)


def pilot_law(goal: Goal, values: Floats) -> UnitLaw:
    return UnitLaw.of_pilot(Bounds.read(goal.values.bounds).to_unit(values))


def _is_scalar(value: object) -> bool:
    return getattr(value, "ndim", None) == 0
