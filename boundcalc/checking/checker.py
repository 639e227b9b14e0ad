"""Checks a claim at one point."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from boundcalc.checking.examination import (
    Measured,
    measurements,
    report_on,
    results_of,
    why_unmeasured,
    with_more_trials,
    worlds_at,
)
from boundcalc.checking.judging import OWN_EFFORT, SCENARIO_EFFORT, SEARCH_EFFORT, Effort
from boundcalc.checking.outcomes import Case
from boundcalc.checking.points import Point, example_values, point_at, read_claim
from boundcalc.checking.report import FALSE_ALARM, METHODS, Method, Report
from boundcalc.checking.samplers import read_sampler
from boundcalc.checking.simulation import Runner, read_executor
from boundcalc.errors import BoundError
from boundcalc.foundation.arguments import Number, Seed, read_choice, read_count, read_flag, read_seed
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.progress import progress as showing_progress
from boundcalc.theorems.statement import Statement


@with_default_settings
def check(
    claim: Statement,
    /,
    *,
    distribution: Any = None,
    sample: Callable[..., Any] | None = None,
    method: Method | None = None,
    trials: Number | None = None,
    seed: Seed = 0,
    executor: Executor | None = None,
    progress: bool | None = None,
    **parameters: Any,
) -> Report:
    """Compare a claim with what really happens, in the worst scenarios known for its quantity and hypotheses.

    Pass every parameter but one, or none to use the claim's own example. `distribution` is a SciPy
    distribution for each variable, which is first tested against the hypotheses. `sample` is a function of
    (rng) that draws the quantity, or of (rng, count) that draws an array of it; it may also take the
    parameters by name. `method` forces "exact", "importance" or "monte_carlo". The report depends on
    `seed`, and never on `executor`.

    >>> import boundcalc as bc
    >>> claim = bc.catalog.hoeffding.conjecture(delta="2*exp(-3*n*eps**2/width**2)")
    >>> bc.check(claim, n=1000, eps=0.1, width=1).verdict
    'violated'
    """
    if distribution is not None and sample is not None:
        raise BoundError("Pass distribution or sample, not both.")
    on_own_law = distribution is not None or sample is not None
    claim = read_claim(claim, on_own_law=on_own_law)
    sampler = None if sample is None else read_sampler(sample, claim)
    effort = replace(
        OWN_EFFORT if on_own_law else SCENARIO_EFFORT,
        method=None if method is None else read_choice(method, "method", METHODS),
        trials=None if trials is None else read_count(trials, "trials", most=10**12),
    )
    progress = None if progress is None else read_flag(progress, "progress")
    runner = Runner((read_seed(seed),), read_executor(executor))

    def examine(point: Point) -> Report:
        if sampler is not None:
            return on_own_cases(point, sampler.cases(point), effort, runner)
        if distribution is not None:
            return _on_distribution(point, distribution, effort, runner)
        return _in_scenarios(point, effort, runner)

    with showing_progress("Checking", shown=progress):
        if parameters.keys() - {"side"}:
            return examine(point_at(claim, parameters))
        return _at_an_example(claim, parameters, examine)


def _at_an_example(claim: Statement, side: Mapping[str, Any], examine: Callable[[Point], Report]) -> Report:
    """The first example at which the claim says something and a scenario applies."""
    reports, problems = [], []
    for values in example_values(claim):
        try:
            point = point_at(claim, values | dict(side))
        except BoundError as problem:
            problems.append(problem)
            continue
        report = examine(point)
        if (report.findings or report.broken) and not point.vacuous:
            return report
        reports.append((point.vacuous, report))
    if not reports:
        raise problems[0]
    return min(reports, key=lambda item: item[0])[1]


def _in_scenarios(point: Point, effort: Effort, runner: Runner) -> Report:
    seed = runner.seed[0]
    worlds = worlds_at(point, seed, searching=False)
    results = results_of(measurements(point, worlds.cases, effort, FALSE_ALARM / 2, runner))
    if not (effort.method or effort.trials):
        results = with_more_trials(results)
    is_refuted = results and results[0][0].verdict == "violated"
    if not is_refuted and (effort.method is None or not worlds.cases):
        # The wider family of a search is reported only if it refutes, so that every counterexample replays.
        wider = worlds_at(point, seed, searching=True, among=worlds.wider).cases
        wider += [case for case in worlds.unvarying if effort.method_for(case, point.target) != "exact"]
        planned = measurements(
            point, wider, replace(SEARCH_EFFORT, method=effort.method), FALSE_ALARM / 4, runner
        )
        results = [result for result in results_of(planned) if result[0].verdict == "violated"] + results
    if not results and effort.method and worlds.cases:
        _refuse_method(point, worlds.cases, effort)
    remark = _unused_trials(effort, results) if results else why_unmeasured(point.claim, worlds.needs)
    return report_on(point, seed, results, remark)


def _on_distribution(point: Point, distribution: Any, effort: Effort, runner: Runner) -> Report:
    from boundcalc.checking.own_laws import broken_hypotheses, distribution_case

    if broken := broken_hypotheses(point, distribution):
        remark = f"The distribution breaks the hypotheses, so it cannot test the claim: {'; '.join(broken)}."
        return report_on(point, runner.seed[0], [], remark, broken=broken)
    return on_own_cases(point, [distribution_case(point, distribution)], effort, runner)


def on_own_cases(point: Point, cases: list[Case], effort: Effort, runner: Runner) -> Report:
    planned = measurements(point, cases, effort, FALSE_ALARM, runner)
    if not planned:
        _refuse_method(point, cases, effort)
    results = results_of(planned)
    return report_on(point, runner.seed[0], results, _unused_trials(effort, results))


def _unused_trials(effort: Effort, results: list[Measured]) -> str:
    is_unused = effort.trials and not any(finding.trials for finding, _ in results)
    return "Everything was computed exactly, so trials had no effect." if is_unused else ""


def _refuse_method(point: Point, cases: list[Case], effort: Effort) -> None:
    offered = [
        m for m in METHODS if any(replace(effort, method=m).method_for(c, point.target) for c in cases)
    ]
    if offered:
        raise BoundError(
            f"method {effort.method!r} does not apply here. Use {' or '.join(map(repr, offered))}."
        )
