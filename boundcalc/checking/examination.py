"""Measures a point's cases, and turns the worst of them into a report."""

from __future__ import annotations

import contextlib
import math
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from boundcalc.catalog.reader import UNNAMED
from boundcalc.checking import estimators
from boundcalc.checking.judging import Effort, draw_cost, judge, tail_limits
from boundcalc.checking.laws.base import MOST_LISTED_SAMPLES, Inapplicable, Law
from boundcalc.checking.outcomes import Case
from boundcalc.checking.points import Point, constraining
from boundcalc.checking.registry import Scenario, scenarios_for
from boundcalc.checking.report import Curve, Finding, Method, Report
from boundcalc.checking.simulation import Runner
from boundcalc.theorems.statement import Statement

_MILLISECONDS_PER_ELEMENT = 1e-5
_MILLISECONDS_PER_VARIABLE = 2
_CURVE_LEVELS = 48
_MILLISECONDS_TO_DECIDE = 5000


def fitting_scenarios(claim: Statement) -> list[Scenario]:
    names = (hypothesis.name for hypothesis in constraining(claim.hypotheses))
    return scenarios_for(claim.quantity.name, names, claim.direction, claim.kind not in ("estimate", "fact"))


def why_unmeasured(claim: Statement, needs: list[str]) -> str:
    if not fitting_scenarios(claim):
        lack = f"No scenario for {claim.quantity.name} meets these hypotheses"
        if claim.direction != "upper":
            return f"{lack} and can test this direction. Register one with directions={claim.direction!r}."
        return _in_words_alone(claim) or f"{lack}. Pass sample= to draw it yourself."
    unmet = f" One would if: {'; '.join(dict.fromkeys(needs))}." if needs else ""
    return _in_words_alone(claim) or f"No scenario applies at these values.{unmet}"


def _in_words_alone(claim: Statement) -> str:
    own = [term.text for term in claim.quantity.walk() if term.name == UNNAMED]
    if own and claim.direction == "upper":
        return f"Words alone do not say how to draw {own[0]}. Pass sample=, which draws the whole quantity."
    return ""


@dataclass
class Worlds:
    """The cases that fit a point, what the withdrawn scenarios needed, and the nominal cost of it all."""

    cases: list[Case] = field(default_factory=list)
    needs: list[str] = field(default_factory=list)
    milliseconds: float = 0.0
    #: The scenarios that have other worlds for a search, and the cases of those that have none.
    wider: list[Scenario] = field(default_factory=list)
    unvarying: list[Case] = field(default_factory=list)


def worlds_at(point: Point, seed: int, searching: bool, among: list[Scenario] | None = None) -> Worlds:
    worlds = Worlds()
    for scenario in fitting_scenarios(point.claim) if among is None else among:
        before, setting = len(worlds.cases), point.setting((seed, _code(scenario.name)), searching)
        try:
            for case in scenario.cases(setting):
                worlds.cases.append(case)  # those yielded before a withdrawal stand
        except Inapplicable as need:
            worlds.needs += filter(None, [str(need)])
        except OverflowError:
            worlds.needs.append("the numbers are within the range of floats")
        worlds.milliseconds += scenario.milliseconds if len(worlds.cases) > before else 0.1
        if setting.breadth.was_asked:
            worlds.wider.append(scenario)
        else:
            worlds.unvarying += worlds.cases[before:]
    if worlds.cases and (written := point.claim.quantity.expression):
        # Each law is fitted to the facts variable by variable. Where none can be listed, fewer are tried.
        variables = sum(len(sample.names) for sample in written.samples)
        share = 1 if len(written.samples) <= MOST_LISTED_SAMPLES else 1 / 3
        worlds.milliseconds += _MILLISECONDS_PER_VARIABLE * share * (variables - 1)
    return worlds


def _code(text: str) -> int:
    """Streams are named, not numbered, so that adding a scenario leaves the others' draws alone."""
    return zlib.crc32(text.encode())


@dataclass(frozen=True)
class Measurement:
    """One case at one point, with all that decides its result."""

    point: Point
    case: Case
    method: Method
    trials: int
    alpha: float
    runner: Runner

    @property
    def milliseconds(self) -> float:
        if self.trials:
            return 1 + self.trials * draw_cost(self.case.outcome) * _MILLISECONDS_PER_ELEMENT
        law = self.case.outcome
        return law.exact_milliseconds * len(self.point.target.event.signs) if isinstance(law, Law) else 0.05

    def finding(self) -> Finding:
        return judge(self.case, self.point.target, self.method, self.trials, self.alpha, self.runner)

    def curve(self) -> Curve:
        law, event, runner = self.case.outcome, self.point.target.event, replace(self.runner, executor=None)
        assert isinstance(law, Law)
        # Rational levels, among them the claim's own, so that the curve passes through the reported point.
        levels = [event.level * Fraction(3 * step, 2 * _CURVE_LEVELS) for step in range(1, _CURVE_LEVELS + 1)]
        events = [replace(event, level=level) for level in levels]
        if self.method == "monte_carlo":
            limits = estimators.by_monte_carlo(law, events, min(self.trials, 10**6), self.alpha, runner)
        else:
            limits = [
                tail_limits(law, e, self.method, min(self.trials, 5000), self.alpha, runner) for e in events
            ]
        low, observed, high = np.exp([(each.low, each.value, each.high) for each in limits]).T
        claimed = np.array([self.point.claimed_at(float(level)) for level in levels])
        return Curve(np.array(levels, dtype=float), observed, low, high, claimed)


def measurements(
    point: Point, cases: Iterable[Case], effort: Effort, alpha: float, runner: Runner
) -> list[Measurement]:
    """How each case that bears on the claim is to be measured. Those that are simulated share `alpha`."""
    chosen = [(case, method) for case in cases if (method := effort.method_for(case, point.target))]
    share = alpha / max(sum(method != "exact" for _, method in chosen), 1)
    return [
        Measurement(
            point,
            case,
            method,
            effort.trials_for(case.outcome, method),
            share,
            runner.stream(_code(case.label)),
        )
        for case, method in chosen
    ]


Measured = tuple[Finding, Measurement]


def results_of(planned: Iterable[Measurement]) -> list[Measured]:
    """The findings, worst first."""
    results = []
    for measurement in planned:
        with contextlib.suppress(Inapplicable, OverflowError):
            results.append((measurement.finding(), measurement))
    return _worst_first(results)


def _worst_first(results: list[Measured]) -> list[Measured]:
    return sorted(results, key=lambda result: result[0].rank, reverse=True)


def with_more_trials(results: list[Measured]) -> list[Measured]:
    """The findings once the worst has been drawn again, for as long as more trials are likely to decide it.

    The chances that the new limits mislead sum to half that of the first.
    """
    left, share = float(_MILLISECONDS_TO_DECIDE), 0.5
    while results:
        finding, measurement = results[0]
        wanted = _trials_to_decide(finding)
        affordable = measurement.trials * left / measurement.milliseconds if wanted < math.inf else 0
        # The gap is itself an estimate, so a guess that is somewhat past the budget is still tried.
        if affordable < max(2 * finding.trials, wanted / 4):
            break
        share /= 2
        # The draws so far chose the number of trials, so limits that counted them again would not be valid.
        fresh = measurement.runner.stream(_code("again"))
        more = replace(measurement, trials=int(min(wanted, affordable)), runner=fresh)
        left -= more.milliseconds
        if not (again := results_of([replace(more, alpha=more.alpha * share)])):
            break
        results = _worst_first([*again, *results[1:]])
    return results


def _trials_to_decide(finding: Finding) -> float:
    """A guess, from the claim's distance to the estimate; infinite if the interval is not what is wanting."""
    if finding.verdict != "inconclusive" or not finding.trials:
        return math.inf
    assert finding.interval and finding.claimed is not None and finding.observed is not None
    (low, high), claimed = finding.interval, finding.claimed
    if not low < claimed < high:
        return math.inf
    radius = (high if claimed > finding.observed else low) - finding.observed
    if finding.log_claimed is not None and not finding.observed:  # the limit then falls as 1 / trials
        return 4 * finding.trials * high / claimed
    # A gap under a fifth of the radius is lost in the estimate's own noise.
    return finding.trials * max(2 / max((claimed - finding.observed) / radius, 0.2) ** 2, 4)


def report_on(point: Point, seed: int, results: Sequence[Measured], remark: str = "", **more: Any) -> Report:
    """The report whose headline is the first result. With no results, `remark` says why."""
    claim = point.claim
    worst = results[0][0] if results else Finding(scenario="", verdict="inconclusive")
    notes = [worst.note, remark]
    if point.vacuous and point.target.kind == "bound" and not more.get("broken"):
        worst = replace(worst, verdict="held", claimed=point.target.delta)
        note = results[0][1].case.note if results else ""
        notes = [note, f"The claim is vacuous here: it allows a probability of {point.target.delta:g}."]
    if results:
        more["_repeater"] = partial(_repeated, point, seed, results[0][1], remark)
        if point.target.log_delta is not None and isinstance(results[0][1].case.outcome, Law):
            more["_tracer"] = results[0][1].curve
    return Report(
        **vars(replace(worst, note=" ".join(note for note in notes if note))),
        claim=claim.id,
        quantity=claim.quantity.text,
        hypotheses=tuple(hypothesis.text for hypothesis in claim.hypotheses),
        parameters=dict(point.parameters),
        side=getattr(claim, "side", None),
        seed=seed,
        direction=claim.direction,
        findings=tuple(finding for finding, _ in results),
        **more,
    )


def _repeated(point: Point, seed: int, measurement: Measurement, remark: str) -> Report:
    local = replace(measurement, runner=replace(measurement.runner, executor=None))
    return report_on(point, seed, results_of([local]), remark)
