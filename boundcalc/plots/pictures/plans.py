"""A plan's methods, side by side."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from boundcalc.foundation.wording import rounded_up
from boundcalc.plots.style import BLUE, GREEN, GREY, label, name_rows, picture_of, scale_for
from boundcalc.procedures.plan_interval import IntervalPlan
from boundcalc.procedures.planning.decisions import PowerPlan
from boundcalc.procedures.planning.results import Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@picture_of(Plan)
def draw_plan(axes: Axes, plan: Plan) -> None:
    """Each method's answer beside the floor. The chosen one is green, and one with no guarantee hatched."""
    draw_figures(
        axes,
        [row.method if row.guarantee else "normal (no guarantee)" for row in plan.rows],
        [row.value for row in plan.rows],
        [GREEN, *(BLUE if row.guarantee else "white" for row in plan.rows[1:])],
    )
    if plan.target == "n" and plan.floor:
        floor = f"floor: no method can do with fewer than {plan.floor:,}"
        axes.axvline(plan.floor, color="black", lw=1, ls="--", label=floor)
    known = ", ".join(
        f"{name} = {getattr(plan, name):g}" for name in ("n", "eps", "delta") if name != plan.target
    )
    meaning = {
        "n": "n: examples needed",
        "eps": "eps: error guaranteed",
        "delta": "delta: failure probability",
    }
    label(axes, f"Every method that applies\n{known}, side: {plan.side}", meaning[plan.target], "")


@picture_of(IntervalPlan)
@picture_of(PowerPlan)
def draw_fixed_plan(axes: Axes, plan: IntervalPlan | PowerPlan) -> None:
    """Its size beside the floor, and the other sizes that it reports."""
    rows = [("this plan" if plan.proved else "this plan (estimated)", plan.n, GREEN)]
    if plan.rests_on_preprint:
        rows.append(("by refereed theorems", int(plan.refereed), BLUE))
    if isinstance(plan, PowerPlan):
        rows.append(("normal (no guarantee)", plan.normal_n, "white"))
    elif plan.n < plan.any_data_n:
        rows.append(("on any data", plan.any_data_n, BLUE))
    if plan.floor:
        rows.append(("floor for any method", plan.floor, GREY))
    names, sizes, colours = zip(*rows, strict=True)
    draw_figures(axes, names, sizes, colours)
    aim = f"power = {plan.power:g}" if isinstance(plan, PowerPlan) else f"eps = {plan.eps:g}"
    label(axes, f"Plan of a fixed size\n{aim}, delta = {plan.delta:g}", "n: examples needed", "")


def draw_figures(axes: Axes, names: Sequence[str], values: Sequence[float], colours: Sequence[str]) -> None:
    """One row for each figure: a bar, or a dot where the axis is logarithmic and a length would mislead."""
    figures, rows = np.array([float(min(value, 1e300)) for value in values]), np.arange(len(values))
    edges = [GREY if colour == "white" else colour for colour in colours]
    axes.set_xscale(scale_for(figures, 30))
    if axes.get_xscale() == "log":
        axes.scatter(figures, rows, 50, colours, edgecolors=edges, zorder=3)
    else:
        hatches = ["///" if colour == "white" else "" for colour in colours]
        axes.barh(rows, figures, color=colours, edgecolor=edges, hatch=hatches)
    for row, value in enumerate(values):
        text = f"{value:,}" if isinstance(value, int) and value < 10**15 else rounded_up(figures[row])
        axes.annotate(text, (figures[row], row), (6, 0), textcoords="offset points", va="center", fontsize=9)
    name_rows(axes, names)
    axes.margins(x=0.15)
    axes.invert_yaxis()
