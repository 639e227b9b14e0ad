"""What `plan` returns."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from flint import fmpq

from boundcalc.errors import BoundError
from boundcalc.formula.special.entropy import kl_array
from boundcalc.foundation.arguments import MIRROR, Side
from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.display import Block, Sheet, Table
from boundcalc.foundation.exact import EPSILON, exact, float_above, nearest_float
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.progress import progress
from boundcalc.foundation.wording import delta_slip
from boundcalc.procedures.common.results import FIXED_N, Interval
from boundcalc.procedures.common.scores import Data
from boundcalc.procedures.planning import floors, normal, wording
from boundcalc.procedures.planning.advice import Advice, further_facts
from boundcalc.procedures.planning.fixed import FixedPlan, read_outcomes
from boundcalc.procedures.planning.proofs import CENSUS, Proof, proofs
from boundcalc.procedures.planning.question import LARGEST_EPS, Question, Unknown

_TITLES = {CENSUS: "Every item is examined", normal.METHOD: "The normal approximation"}
_FALSE_ALARM = 1e-6

PlanSide = Literal["two", "overestimate", "underestimate"]
TAILS: dict[PlanSide, Side] = {"two": "two", "overestimate": "upper", "underestimate": "lower"}


@dataclass(frozen=True)
class Row:
    """What one method gives. `value` repeats whichever of n, eps and delta was asked for."""

    method: str
    title: str
    value: int | float
    n: int
    eps: float
    delta: float
    #: False for the normal approximation.
    guarantee: bool


@dataclass(frozen=True, repr=False)
class Plan(FixedPlan):
    """P(error >= eps) <= delta for every law that fits the facts, at any fixed size from n on."""

    eps: float
    delta: float
    #: Whether no smaller figure has the same guarantee for the sample mean.
    optimal: bool
    side: PlanSide
    _question: Question = field(compare=False)
    #: The best proof first, and among the rest the best that rests on no preprint.
    _proofs: tuple[Proof, ...] = field(compare=False)
    _prints_table: bool = field(default=False, compare=False)

    #: A population is always drawn from without replacement. `advice` says if replacement would help.
    with_replacement = False
    exported = (
        *("n", "eps", "delta", "target", "floor", "method", "rests_on_preprint", "refereed", "side"),
        *("optimal", "ratio", "with_replacement", "notes", "guarantee", "assumptions", "relative"),
        *("candidates", "rows", "advice"),
    )

    @classmethod
    def answering(cls, question: Question, side: PlanSide) -> Plan:
        if not (found := _usable_proofs(question, best_only=True)):
            raise BoundError(f"No theorem gives {question.unknown} within the range of floats. Ask for less.")
        best = found[0]
        n, eps, delta = _figures(question, best.value)
        return cls(n, best.method, best.rests_on_preprint, eps, delta, best.optimal, side, question, found)

    @cached_property
    @with_default_settings
    @progress("Trying every method")
    def rows(self) -> tuple[Row, ...]:
        """Every method that applies, best first, and last the normal approximation."""
        from boundcalc.catalog import index

        def row(value: fmpq, method: str) -> Row:
            title = _TITLES.get(method) or index.summary(method).title
            figures = _figures(self._question, value)
            return Row(method, title, self._question.rounded(value), *figures, method != normal.METHOD)

        others = (proof for proof in _usable_proofs(self._question) if proof.method != self.method)
        proved = [row(proof.value, proof.method) for proof in (self._proofs[0], *others)]
        return (*proved, row(normal.normal_answer(self._question), normal.METHOD))

    @cached_property
    @with_default_settings
    def floor(self) -> int | None:
        """With fewer examples than this, no estimator is within eps but for delta. None if none is proved."""
        question = self._question
        known = replace(
            question, eps=question.eps or exact(self.eps), delta=question.delta or exact(self.delta)
        )
        return floors.for_estimate(known, self.n)

    @property
    def refereed(self) -> float:
        best = next(proof for proof in self._proofs if not proof.rests_on_preprint)
        figure: float = self._question.rounded(best.value)
        return figure

    def table(self) -> Plan:
        """The same plan, which prints with every method that applies."""
        return replace(self, _prints_table=True)

    @with_default_settings
    def run(self, data: Data) -> Interval[Any, Any]:
        """The sample mean, and limits that lie eps from it. With candidates, pass a column for each."""
        question, facts = self._question, self._question.facts
        values = read_outcomes(data, "data", facts, self.candidates)
        self._require_size(size := len(values))
        if size > (facts.population or size):
            raise BoundError(f"The population has {facts.population:,} items; got {size:,} rows.")
        if self.delta >= 1:
            raise BoundError("This plan promises nothing, so it has no limits. Plan for more examples.")
        columns = np.ascontiguousarray(values.T)
        mean, slack = columns.mean(axis=-1), 64 * EPSILON * np.abs(columns).mean(axis=-1)
        low, high = self._limits(mean - slack, mean + slack)
        notes: tuple[str, ...] = ()
        least, most = (
            sign * math.inf if end is None else nearest_float(end)
            for sign, end in zip((-1, 1), facts.mean_range, strict=True)
        )
        if np.any((high < least) | (low > most)):
            notes += (
                f"The data contradict the plan's fact that {wording.mean_fact(facts)}. Use bc.interval.",
            )
        if self._varies_too_much(columns):
            notes += ("The data vary far more than the plan's variance allows. Use bc.interval.",)
        theorem = [wording.PREPRINT] if self.rests_on_preprint else []
        low, high, mean = (figure if values.ndim == 2 else float(figure) for figure in (low, high, mean))
        return Interval(
            *(low, high, mean, size, self.method, MIRROR[question.tail], f"the {wording.noun(facts)}"),
            delta=self.delta,
            hypotheses=(*self.assumptions, FIXED_N, *theorem),
            notes=notes,
            simultaneous=values.ndim == 2,
        )

    def _varies_too_much(self, columns: Floats) -> bool:
        """By Chernoff's bound on the mean of (x - true mean)^2, which the sample's variance is under."""
        facts = self._question.facts
        if facts.variance is None or not facts.bounds:
            return False
        seen = (columns / nearest_float(facts.width)).var(axis=-1).max()
        stated = nearest_float(facts.variance_limit / facts.width**2)
        return bool(seen > stated and columns.shape[-1] * kl_array(seen, stated) > -math.log(_FALSE_ALARM))

    def _limits(self, below: Any, above: Any) -> tuple[Any, Any]:
        """The true means that are less than eps from a sample mean, which lies between these two."""
        question, eps = self._question, self.eps * (1 + 4 * EPSILON)
        bottom, top = map(nearest_float, question.facts.bounds or (-math.inf, math.inf))
        low, high = below - eps, above + eps
        if self.relative:
            is_positive = (question.facts.mean_range[0] or 0) > 0
            near, far = (below, above) if is_positive else (-above, -below)
            near, far = near / (1 + eps), far / (1 - eps) if eps < 1 else np.full_like(far, math.inf)
            low, high = (near, far) if is_positive else (-far, -near)
        low = np.full_like(low, bottom) if question.tail == "lower" else np.clip(low, bottom, top)
        return low, np.full_like(high, top) if question.tail == "upper" else np.clip(high, bottom, top)

    @property
    def target(self) -> Unknown:
        """Which of n, eps and delta was asked for."""
        return self._question.unknown

    @property
    def relative(self) -> bool:
        return self._question.relative

    @property
    def candidates(self) -> int:
        return self._question.candidates

    @cached_property
    @with_default_settings
    def ratio(self) -> float | None:
        """The answer over that of the normal approximation; None where that gives 0 or underflows."""
        usual = exact(self._question.rounded(normal.normal_answer(self._question)))
        return nearest_float(self._answer / usual) if 10**300 * usual > max(self._answer, 1) else None

    @property
    def guarantee(self) -> str:
        return wording.guarantee(self._question, self._answer)

    @property
    def assumptions(self) -> list[str]:
        lines = wording.assumptions(self._question.facts)
        if self.candidates > 1:
            lines.append("the candidates are fixed before the examples are seen")
        return lines

    @property
    def notes(self) -> tuple[str, ...]:
        return () if self.target == "delta" else delta_slip(self._question.delta)

    @cached_property
    @with_default_settings
    @progress("Looking for what would help")
    def advice(self) -> tuple[Advice, ...]:
        """Further facts that would improve the answer, most helpful first. Worked out on first use."""
        return further_facts(self._question, self._answer)

    @property
    def _answer(self) -> fmpq:
        return exact(getattr(self, self.target))

    def sheet(self) -> Sheet:
        remarks, name = [self._floor_remark()], wording.noun(self._question.facts)
        if self.optimal:
            remarks.append(f"For the measured {name}, no smaller {self.target} has this guarantee.")
        if self.ratio is not None:
            remarks.append(
                f"The plan is {wording.times(exact(self.ratio))} times what the normal approximation gives."
            )
        blocks: list[Block] = [
            *(f"NOTE: {note}" for note in self.notes),
            self.guarantee,
            " ".join(filter(None, remarks)),
        ]
        if self.rests_on_preprint:
            blocks.append(self._preprint_remark(f"{self.target} = {self._shown(self.refereed)}"))
        if self.advice:
            figures = wording.right_aligned([self._shown(advice.value) for advice in self.advice])
            facts = [f"if {advice.fact}" for advice in self.advice]
            blocks += ["What would help most:", Table((), list(zip(figures, facts, strict=True)))]
        blocks += self._conditions(self.assumptions, self.n == self._question.facts.population)
        if self._prints_table:
            blocks += ["Every method that applies:", self._methods()]
        else:
            blocks.append(f"Method: {self.method}. For every method that applies, use .table() or --table.")
        return Sheet(f"Plan: {self.target} = {self._shown(getattr(self, self.target))}", blocks)

    def _methods(self) -> Table:
        best = self._answer
        ratios = [wording.times(exact(row.value) / best) if 10**300 * best > 1 else "" for row in self.rows]
        header, *lines = zip(
            wording.right_aligned([self.target, *(self._shown(row.value) for row in self.rows)]),
            wording.right_aligned(["x best", *ratios]),
            ["method", *(row.method for row in self.rows)],
            ["", *(row.title if row.guarantee else normal.WARNING for row in self.rows)],
            strict=True,
        )
        return Table(header, lines)

    def _shown(self, value: float) -> str:
        return wording.figure(self._question, exact(value))


def _usable_proofs(question: Question, best_only: bool = False) -> tuple[Proof, ...]:
    found = proofs(question, best_only)
    return tuple(proof for proof in found if question.unknown != "eps" or proof.value <= LARGEST_EPS)


def _figures(question: Question, answer: fmpq) -> tuple[int, float, float]:
    """n, eps and delta, one of which is the answer."""
    value = question.rounded(answer)
    eps, delta = (
        value if given is None else nearest_float(given) or float_above(given)
        for given in (question.eps, question.delta)
    )
    return question.n or value, eps, delta
