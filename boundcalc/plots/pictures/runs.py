"""The path of a sequential run between its boundaries."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from boundcalc.errors import BoundError
from boundcalc.foundation.matrices import Floats
from boundcalc.plots.pictures.plans import draw_figures
from boundcalc.plots.style import BLUE, GREEN, GREY, ORANGE, RED, SKY, label, picture_of
from boundcalc.procedures.common.scores import Bounds
from boundcalc.procedures.planning.wording import noun, typed
from boundcalc.procedures.stopping.betting_test import BettingTest
from boundcalc.procedures.stopping.counts import Corridor
from boundcalc.procedures.stopping.goals import Deciding
from boundcalc.procedures.stopping.plan import SequentialPlan
from boundcalc.procedures.stopping.run import Run

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POINTS = 800


@picture_of(SequentialPlan)
def draw_sequential_plan(axes: Axes, plan: SequentialPlan[Any]) -> None:
    """Its boundaries, where they do not depend on the data; otherwise its costs."""
    run, title = plan.start(), f"Sequential plan\nat most {plan.n:,} examples"
    if isinstance(run.rule, Corridor):
        label(axes, title, "n: examples seen", _draw_counts(axes, run, run.rule))
        axes.set_xlim(left=0)
        return
    costs = {f"on average, {case}": round(cost) for case, cost in plan.costs.items()}
    figures = costs | {"at most": plan.n, "with a fixed n": plan.fixed_n}
    draw_figures(axes, list(figures), list(figures.values()), [*[GREEN] * len(costs), BLUE, SKY])
    label(axes, title, "n: examples", "")


@picture_of(Run)
def draw_run(axes: Axes, run: Run[Any]) -> None:
    if run.n == 0:
        raise BoundError("The run has no examples yet. Call update first.")
    if isinstance(run.rule, Corridor):
        measure = _draw_counts(axes, run, run.rule)
    elif isinstance(run.rule, BettingTest):
        measure = _draw_evidence(axes, run, run.rule)
    else:
        measure = _draw_limits(axes, run)
    axes.set_xlim(left=0)
    state = f"stopped at {run.n:,}" if run.done else f"{run.n:,} so far"
    label(axes, f"Sequential run\n{state}, of at most {run.rule.cap:,}", "n: examples seen", measure)


def _draw_path(axes: Axes, sizes: ArrayLike, heights: ArrayLike, colour: str, name: str) -> None:
    axes.plot(sizes, heights, color=colour, lw=1.6, label=name, marker="o", markevery=[-1], zorder=3)


def _draw_counts(axes: Axes, run: Run[Any], corridor: Corridor) -> str:
    """As shares, in which a long corridor stays wide enough to see."""
    goal, bounds = run.goal, Bounds.read(run.goal.values.bounds)
    looks, lows, highs = map(np.array, (corridor.looks, corridor.lows, corridor.highs))

    def scaled(shares: Floats) -> Floats:
        return goal.sign * (bounds.low + bounds.width * shares)

    is_test = isinstance(goal, Deciding)
    edges = (
        [(highs, GREEN, "stop: passed"), (lows, RED, "stop: not proved")]
        if is_test
        else [(highs, GREEN, "stop: narrow enough"), (lows, GREEN, None)]
    )
    for counts, colour, name in edges:
        is_possible = (counts >= 0) & (counts <= looks)
        axes.plot(looks[is_possible], scaled(counts / looks)[is_possible], color=colour, lw=1.2, label=name)
    low, high = (scaled(np.clip(counts / looks, 0, 1)) for counts in (lows, highs))
    axes.fill_between(looks, low, high, color=SKY, alpha=0.25, lw=0, label="go on")
    sizes = np.unique(np.linspace(1, run.n, _POINTS if run.n else 0).astype(int))
    means = scaled(np.cumsum(run.path)[sizes - 1] / sizes)
    if run.n:
        _draw_path(axes, sizes, means, BLUE, "the run")
    if is_test:  # the first few shares would dwarf the rest
        at = np.searchsorted(looks, corridor.cap / 12)
        shown = np.r_[low[at:], high[at:], means[-1:]]
        axes.set_ylim(shown.min() - 0.05 * np.ptp(shown), shown.max() + 0.05 * np.ptp(shown))
    return f"running {noun(goal.scores)}"


def _draw_evidence(axes: Axes, run: Run[Any], test: BettingTest) -> str:
    assert isinstance(run.goal, Deciding)
    trial, sign = run.goal.trial, run.goal.sign
    sizes, capitals = zip(*((walk.n, walk.capitals) for walk in _replayed(run)), strict=True)
    shares = np.log(np.maximum(capitals, 1e-300)) / np.log(test.goals * 2)
    name = "lead" if trial.is_paired else noun(trial.scores)
    towards, away = ("over", "under") if sign > 0 else ("under", "over")
    bettors = [
        (BLUE, f"{name} is {towards} {typed(sign * trial.null)}"),
        (RED, f"{name} is {away} {typed(sign * trial.alternative)}"),
        (SKY, f"{name} is under {typed(-trial.null)}"),
        (ORANGE, f"{name} is over {typed(-trial.alternative)}"),
    ]
    for heights, (colour, claim) in zip(shares.T, bettors[: 4 if test.mirrored else 2], strict=False):
        _draw_path(axes, sizes, heights, colour, claim)
    axes.axhline(1, color=GREEN, lw=1.2, label="proved")
    axes.set_ylim(-1.5, 1.2)
    return "evidence, as a share of a proof"


def _draw_limits(axes: Axes, run: Run[Any]) -> str:
    assert not isinstance(run.goal, Deciding)
    bounds, question = Bounds.read(run.goal.scores.bounds), run.goal.question
    sizes, low, high = np.array([(walk.n, *walk.limits()) for walk in _replayed(run)]).T
    means = bounds.low + bounds.width * np.cumsum(run.path)[sizes.astype(int) - 1] / sizes
    low, high = bounds.from_unit(low * (question.tail != "upper"), np.maximum(high, question.tail == "lower"))
    axes.fill_between(sizes, low, high, step="post", color=SKY, alpha=0.4, lw=0, label="means not ruled out")
    _draw_path(axes, sizes, means, BLUE, "running mean")
    eps = float(question.eps)
    for edge, name in (means - eps, f"within {typed(question.eps)}"), (means + eps, None):
        axes.plot(sizes, edge, color=GREY, lw=1, ls="--", label=name)
    reach = max(8 * eps, (high[-1] - low[-1]) * (question.tail == "two"))
    axes.set_ylim(max(means[-1] - reach, bounds.low), min(means[-1] + reach, bounds.high))
    return "mean"


def _replayed(run: Run[Any]) -> Iterator[Any]:
    walk, path, step = run.rule.start(), run.path, math.ceil(run.n / _POINTS)
    for start in range(0, run.n, step):
        walk.take(path[start : start + step].tolist())
        yield walk
