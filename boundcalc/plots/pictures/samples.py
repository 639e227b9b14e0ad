"""Guarantees from data."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from boundcalc.errors import BoundError
from boundcalc.plots.style import (
    BLUE,
    GREY,
    MOST_NAMED,
    RED,
    SKY,
    label,
    name_rows,
    picture_of,
    scale_for,
    shortened,
)
from boundcalc.procedures.cdf_band import Band
from boundcalc.procedures.certify import Certificate
from boundcalc.procedures.sequence import Monitor
from boundcalc.procedures.sequence_difference import DifferenceMonitor

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Steps lower than one in so many are under a pixel.
_STEPS = 4000


@picture_of(Monitor)
@picture_of(DifferenceMonitor)
def draw_monitor(axes: Axes, monitor: Monitor | DifferenceMonitor) -> None:
    if monitor.n == 0:
        raise BoundError("The sequence has no values yet. Call update first.")
    if isinstance(monitor, DifferenceMonitor) and not monitor.paired:
        raise BoundError("Separate streams have no common n to draw against. Draw a bc.sequence of each.")
    now = monitor.interval()
    n, estimate, low, high = np.array([*monitor.trace, (now.n, now.estimate, now.low, now.high)]).T
    # An interval stays valid until the next look, so the band steps and is never interpolated.
    axes.fill_between(
        n, low, high, step="post", color=SKY, alpha=0.4, lw=0, label="interval, valid at every look"
    )
    axes.plot(n, estimate, color=BLUE, lw=2, label="running mean", marker="o", markevery=[-1])
    axes.vlines(now.n, now.low, now.high, color=BLUE, lw=1)
    axes.set_xscale(scale_for(n))
    axes.margins(x=0.02)
    # The first few intervals would dwarf the rest.
    shown = np.array([low, estimate, high])[:, n * n >= n[-1]]
    if room := 0.05 * np.ptp(shown := shown[np.isfinite(shown)]):
        axes.set_ylim(shown.min() - room, shown.max() + room)
    if isinstance(monitor, DifferenceMonitor):
        axes.axhline(0, color=GREY, lw=1, ls="--", label="no difference")
    title = f"Running interval\ndelta = {monitor.delta:g}, side: {monitor.side}"
    label(
        axes, title, "n: values seen", "mean difference" if isinstance(monitor, DifferenceMonitor) else "mean"
    )


@picture_of(Band)
def draw_band(axes: Axes, band: Band) -> None:
    axes.set_xscale(scale_for(band.x, 1000))
    kept = np.unique(np.searchsorted(band.estimate, np.linspace(0, 1, _STEPS)))
    (sample,) = axes.step(band.x[kept], band.estimate[kept], where="post", color=BLUE, label="sample")
    left, right = axes.set_xlim(axes.get_xlim())
    x = np.r_[left, band.x[kept], right]  # both go on past the least value and the greatest
    sample.set_data(x, np.r_[0, band.estimate[kept], 1])
    axes.fill_between(x, *band.at(x), step="post", color=SKY, alpha=0.4, lw=0, label="band, valid at every x")
    label(
        axes,
        f"Distribution function\nn = {band.n:,}, delta = {band.delta:g}, side: {band.side}",
        "x",
        "P(X <= x)",
    )


@picture_of(Certificate)
def draw_certificate(axes: Axes, certificate: Certificate) -> None:
    is_loss = certificate.side == "upper"
    limits = certificate.upper if is_loss else certificate.lower
    best = np.argsort(limits if is_loss else -limits, kind="stable")[:MOST_NAMED]
    rows = np.arange(len(best))
    mean, limit = ("mean loss", "risk at most") if is_loss else ("mean score", "true mean at least")
    axes.hlines(rows, certificate.estimate[best], limits[best], color=SKY, lw=3)
    axes.plot(certificate.estimate[best], rows, "o", color=BLUE, label=mean)
    axes.plot(limits[best], rows, "|", color=RED, ms=10, mew=2, label=limit)
    name_rows(axes, shortened([certificate.names[k] for k in best]))
    axes.invert_yaxis()
    shown = (
        f"The first {len(best)} of {len(limits):,} candidates" if len(limits) > len(best) else "Candidates"
    )
    title = f"{shown}, with limits that hold together\nn = {certificate.n:,}, delta = {certificate.delta:g}"
    label(axes, title, "risk" if is_loss else "mean score", "")
