"""Leaderboards, and the risks of settings beside their target."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.wording import confidence
from boundcalc.plots.style import (
    BLUE,
    GREEN,
    GREY,
    MOST_NAMED,
    RED,
    SKY,
    label,
    literal,
    name_rows,
    picture_of,
    shortened,
)
from boundcalc.procedures.control_risk import RiskControl
from boundcalc.procedures.rank import Ranking
from boundcalc.procedures.threshold import Threshold

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@picture_of(Ranking)
def draw_ranking(axes: Axes, ranking: Ranking) -> None:
    order, count = ranking.order[:MOST_NAMED], len(ranking.names)
    rows, (first, last) = np.arange(len(order)), ranking.ranks[order].T
    for shown, colour, meaning in (
        (first == 1, GREEN, "may be the best"),
        (first > 1, SKY, "proved not the best"),
    ):
        if shown.any():
            axes.barh(
                rows[shown], (last - first + 0.8)[shown], 0.6, first[shown] - 0.4, color=colour, label=meaning
            )
    axes.plot(rows + 1, rows, "o", color="black", ms=3, label="rank in the sample")
    names = shortened([ranking.names[k] for k in order])
    name_rows(axes, [f"{name} ({ranking.estimate[k]:.3g})" for name, k in zip(names, order, strict=True)])
    axes.set_xticks(np.arange(1, last.max() + 1, 1 + last.max() // 13))
    axes.set(xlim=(0.4, last.max() + 0.6), ylim=(len(order) - 0.4, -0.6))
    which = f"The first {len(order)} of {count:,} models" if count > len(order) else "Models"
    title = (
        f"{which}, and the ranks that each can have\n{confidence(ranking.delta)} for all, n = {ranking.n:,}"
    )
    label(axes, title, "true rank (1 is the best)", "model (sample mean)")


@picture_of(RiskControl)
def draw_risks(axes: Axes, result: RiskControl) -> None:
    places = np.arange(len(result.names), dtype=float)
    _draw_curve(axes, places, result, "upper limit, each on its own")
    step = -(-len(places) // 10)
    names = [literal(name) for name in shortened(result.names[::step], 24)]
    axes.set_xticks(places[::step], names)
    if max(map(len, names)) > 6:
        axes.set_xticklabels(names, rotation=30, ha="right", rotation_mode="anchor", fontsize=9)
    found = (
        "No setting"
        if result.chosen is None
        else f"Each setting up to {shortened([result.names[result.chosen]], 40)[0]}"
    )
    label(
        axes, f"{found} is proved safe\n{confidence(result.delta)}, n = {result.n:,}", "setting", "mean loss"
    )


@picture_of(Threshold)
def draw_threshold(axes: Axes, result: Threshold) -> None:
    _draw_curve(axes, 100 * result.kept, result, "upper limits, all at once")
    axes.set_xlim(0, 102)
    found = "No threshold is proved" if result.chosen is None else f"Keep {result.items(result.chosen)}"
    title = f"{found}\n{confidence(result.delta)}, n = {result.n:,}"
    label(axes, title, "items kept, surest first (%)", f"{result.subject.removeprefix('the ')} among them")


def _draw_curve(axes: Axes, x: Floats, result: RiskControl | Threshold, limits: str) -> None:
    marker = "." if len(x) <= 50 else ""
    axes.plot(x, result.upper, color=RED, marker=marker, label=limits)
    axes.plot(x, result.estimate, color=BLUE, marker=marker, label="sample")
    axes.axhline(result.risk, color=GREY, ls="--", label=f"target, {result.risk:g}")
    if (at := result.chosen) is not None:
        axes.plot(x[at], result.upper[at], "o", color=GREEN, ms=10, mfc="none", mew=2, label="chosen")
