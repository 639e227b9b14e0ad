"""Runs a search for a counterexample, and reports its worst point."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from boundcalc.checking.checker import on_own_cases
from boundcalc.checking.constants import ConstantSearch, free_constant, proved_value, strongest_first
from boundcalc.checking.examination import (
    Measured,
    measurements,
    report_on,
    results_of,
    why_unmeasured,
    with_more_trials,
    worlds_at,
)
from boundcalc.checking.exploration import MAX_POINTS, Search
from boundcalc.checking.judging import OWN_EFFORT, SCENARIO_EFFORT
from boundcalc.checking.points import read_claim
from boundcalc.checking.report import FALSE_ALARM, Constant, Report
from boundcalc.checking.samplers import read_sampler
from boundcalc.checking.simulation import Runner, read_executor
from boundcalc.errors import BoundError
from boundcalc.foundation.arguments import Seed, read_seed
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.progress import progress
from boundcalc.theorems.bound import Relation
from boundcalc.theorems.statement import Statement


@with_default_settings
@progress("Searching for a counterexample")
def falsify(
    claim: Statement,
    /,
    *,
    sample: Callable[..., Any] | None = None,
    seed: Seed = 0,
    executor: Executor | None = None,
    **fixed: Any,
) -> Report:
    """Search for a small counterexample. Without one, report where the claim came nearest to failing.

    Parameters that are passed stay fixed. `sample` is as in `check`: each parameter of the quantity and the
    hypotheses must be fixed, or taken by it. `check(claim, **report.parameters)` repeats what was found.

    >>> import boundcalc as bc
    >>> claim = bc.catalog.hoeffding.conjecture(delta="2*exp(-2.2*n*eps**2/width**2)")
    >>> report = bc.falsify(claim)
    >>> report.verdict, bc.check(claim, **report.parameters).verdict
    ('violated', 'violated')
    """
    claim = read_claim(claim, on_own_law=sample is not None)
    runner = Runner((read_seed(seed),), read_executor(executor))
    if options := fixed.keys() & {"distribution", "method", "trials", "progress"}:
        raise BoundError(f"falsify takes no {min(options)}. Pass it to check, which looks at one point.")
    sampler = None if sample is None else read_sampler(sample, claim)
    stream = runner.stream(0) if sampler else runner
    if (name := free_constant(claim, fixed)) is None:
        return _reported(Search(claim, fixed, stream, sampler), runner)
    values = strongest_first(claim, name, fixed)
    search = ConstantSearch(claim, {**fixed, name: values[0]}, stream, sampler, name=name, left=values)
    report = _reported(search, runner)
    assert isinstance(claim, Relation)
    others = {k: v for k, v in report.parameters.items() if k in fixed or k not in ("n", "delta")}
    is_measured = search.found and report.verdict != "violated"
    proved = proved_value(claim, name, search.left, others) if is_measured else None
    return (
        replace(report, constant=Constant(name, search.fixed[name] if is_measured else None, proved))
        if search.found
        else report
    )


def _reported(search: Search, runner: Runner) -> Report:
    claim, sampler = search.claim, search.sampler
    search.explore()
    if not search.found:
        if search.unmeasured is None:
            raise search.refusals[0]
        remark = why_unmeasured(claim, search.needs[:4])
        return report_on(search.unmeasured, runner.seed[0], [], remark, points=len(search.visited))
    results = search.shrunk() if search.refuted else search.best(1)[0][1]
    point = results[0][1].point
    if sampler:  # the search has few draws for each point, so fresh ones decide
        report = on_own_cases(point, sampler.cases(point), OWN_EFFORT, runner)
        return replace(report, points=len(search.found))
    if results[0][0].verdict == "inconclusive" and not isinstance(search, ConstantSearch):
        results = _as_checked(results, runner)
    return report_on(point, runner.seed[0], results, points=len(search.found))


def _as_checked(results: list[Measured], runner: Runner) -> list[Measured]:
    """The point as `check` measures it, if that includes the world which a few draws left undecided."""
    finding, point = results[0][0], results[0][1].point
    cases = worlds_at(point, runner.seed[0], searching=False).cases if finding.trials else []
    again = results_of(measurements(point, cases, SCENARIO_EFFORT, FALSE_ALARM / MAX_POINTS, runner))
    return with_more_trials(again) if any(each.scenario == finding.scenario for each, _ in again) else results
