"""What a check found."""

from __future__ import annotations

from numbers import Real
from typing import TYPE_CHECKING

import numpy as np

from boundcalc.checking import Curve, Report
from boundcalc.checking.report import METHOD_WORDS
from boundcalc.errors import BoundError, quoted
from boundcalc.plots.style import BLUE, GREY, RED, SKY, label, literal, picture_of, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_FINDINGS = 8


@picture_of(Report)
def draw_report(axes: Axes, report: Report) -> None:
    """The observed tail beside the claimed one; for a claim with no probability, each scenario's value."""
    if report.curve is None:
        _draw_findings(axes, report)
    else:
        _draw_tail(axes, report, report.curve)


def _claimed(report: Report) -> str:
    return "claimed" if report.direction == "upper" else "claimed, at least"


def _draw_tail(axes: Axes, report: Report, curve: Curve) -> None:
    seen = np.concatenate([curve.observed, curve.claimed])
    floor = max(seen[seen > 0].min(initial=0.1) / 3, 1e-300)
    how = METHOD_WORDS[report.method or "exact"]
    axes.plot(curve.levels, curve.claimed, color=RED, lw=2, label=_claimed(report))
    axes.plot(
        curve.levels, np.ma.masked_equal(curve.observed, 0), color=BLUE, marker=".", label=f"observed ({how})"
    )
    if np.any(curve.high > curve.low):
        axes.fill_between(
            curve.levels,
            np.maximum(curve.low, floor),
            curve.high,
            color=SKY,
            alpha=0.35,
            lw=0,
            label="confidence band",
        )
    if report.verdict == "violated":
        is_upper = report.direction == "upper"
        broken = curve.low > curve.claimed if is_upper else curve.high < curve.claimed
        where = "above the claim" if is_upper else "below the claim"
        axes.plot(curve.levels[broken], curve.observed[broken], "x", color="black", ms=6, label=where)
    if isinstance(level := report.parameters.get("eps"), Real):
        axes.axvline(float(level), color=GREY, lw=0.8, label="level checked")
    axes.set(yscale="log", ylim=(floor, floor**-0.03 * 1.2))
    point = [
        f"{name} = {value if isinstance(value, str) else quoted(value, 14)}"
        for name, value in report.parameters.items()
        if name not in ("eps", "delta")
    ]
    title = f"{report.claim}: {report.verdict}\n{shortened([report.scenario], 80)[0]}\n{', '.join(point)}"
    label(axes, title, "eps: level", "probability of reaching the level")


def _draw_findings(axes: Axes, report: Report) -> None:
    measured = [f for f in report.findings if f.observed is not None and f.claimed is not None]
    findings = measured[:_MOST_FINDINGS]
    if not findings:
        raise BoundError(f"This report has nothing to draw: {report.note or report.verdict}")
    rows = np.arange(len(findings))
    observed, claimed = (np.array([getattr(f, name) for f in findings]) for name in ("observed", "claimed"))
    low, high = np.array([f.interval or (f.observed, f.observed) for f in findings], dtype=float).T
    axes.barh(rows, observed, height=0.6, color=BLUE, label="observed")
    axes.hlines(rows, low, np.minimum(high, 2 * claimed.max()), color="black", lw=1)
    axes.vlines(claimed, rows - 0.45, rows + 0.45, color=RED, lw=2, label=_claimed(report))
    axes.set_yticks(rows, [literal(shortened([f.scenario], 60)[0], 34) for f in findings], fontsize=8)
    axes.set_ylim(max(len(rows), 3) - 0.4, -1.6)
    part = (
        f"\nthe worst {len(findings)} of {len(measured)} scenarios" if len(measured) > len(findings) else ""
    )
    label(axes, f"{report.claim}: {report.verdict}{part}", report.quantity, "")
