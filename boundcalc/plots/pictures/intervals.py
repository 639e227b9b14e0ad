"""Intervals side by side: several samples, or strata above their weighted mean."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.wording import confidence, rounded_down, rounded_up
from boundcalc.plots.style import BLUE, GREY, MOST_NAMED, RED, SKY, label, name_rows, picture_of, shortened
from boundcalc.procedures.common.results import Decision, Interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@picture_of(Interval)
@picture_of(Decision)
def draw_intervals(axes: Axes, result: Interval[Any, Any] | Decision[Any, Any]) -> None:
    title = confidence(result.delta)
    if result.strata:
        parts = sorted(result.strata, key=lambda each: -each.estimate if each.n else np.inf)
        names = [
            f"{name} (n = {each.n:,}, {100 * each.weight:.3g}%)"
            for name, each in zip(shortened([each.name for each in parts], 24), parts, strict=True)
        ]
        limits = np.array([(each.low, each.estimate, each.high) for each in parts]).T
        axes.axvspan(result.low, result.high, color=RED, alpha=0.2, lw=0, label="limits on the weighted mean")
        axes.axvline(result.estimate, color=RED, lw=1)
        _draw_rows(axes, limits, names, "each stratum on its own", "strata, by their means")
    else:
        limits = np.reshape([result.low, result.estimate, result.high], (3, -1))
        names = list(result.names or map(str, range(limits.shape[1]))) if np.ndim(result.low) else [""]
        if len(names) > MOST_NAMED:
            limits = limits[:, np.argsort(-limits[1])]
        scope = "all at once" if result.simultaneous else "each on its own"
        meaning = f"limits, {scope}" if len(names) > 1 else "limits"
        _draw_rows(axes, limits, shortened(names), meaning, "samples, by their estimates")
    if isinstance(result, Decision):
        title += f"\n{'Proved' if result.passed else 'Not proved'} to be {result.requirement}"
        for required in {result.require_above, result.require_below} - {None}:
            axes.axvline(required or 0, color=GREY, ls="--", label=f"required, {required:g}")
    label(axes, title, result.subject, axes.get_ylabel())


def _draw_rows(axes: Axes, limits: Floats, names: list[str], meaning: str, what: str) -> None:
    """An infinite limit ends in an arrow."""
    finite, rows, is_named = limits[np.isfinite(limits)], np.arange(len(names)), len(names) <= MOST_NAMED
    room = np.ptp(finite) / 2 or 1.0
    placed = np.clip(limits, finite.min() - room, finite.max() + room)
    axes.hlines(rows, placed[0], placed[2], color=SKY, lw=3 if is_named else 1.5, label=meaning)
    axes.plot(placed[1], rows, "o", color=BLUE, ms=5 if is_named else 2, label="estimate")
    for end, arrow in (0, "<"), (2, ">"):
        if (is_open := np.isinf(limits[end])).any():
            axes.plot(placed[end, is_open], rows[is_open], arrow, color=SKY, ms=9, label="no limit")
    if len(names) == 1:
        low, estimate, high = limits[:, 0]
        texts = rounded_down(low), f"{estimate:.4g}", rounded_up(high)
        for text, place, rise in zip(texts, placed[:, 0], (-16, 9, -16), strict=True):
            axes.annotate(text, (place, 0), (0, rise), textcoords="offset points", ha="center")
    axes.set_ylim(len(names) - 0.5, -0.5 - 0.3 * len(names))  # with room for the legend
    name_rows(axes, names if is_named and any(names) else [])
    axes.set_ylabel("" if is_named else f"{len(names):,} {what}")
