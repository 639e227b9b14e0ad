"""The look that all pictures share."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from boundcalc.errors import BoundError
from boundcalc.foundation.display import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette, which stays distinct under colour blindness.
COLOURS = BLUE, RED, GREEN, ORANGE, PURPLE, SKY = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#CC79A7",
    "#56B4E9",
)
GREY = "#777777"
#: The most rows of a picture that have room for a name each.
MOST_NAMED = 25

PICTURES: dict[type, Callable[[Axes, Any], None]] = {}
_Draw = TypeVar("_Draw", bound=Callable[..., None])


def picture_of(kind: type) -> Callable[[_Draw], _Draw]:
    """Declare the function that draws a kind of result on given axes."""

    def declare(draw: _Draw) -> _Draw:
        PICTURES[kind] = draw
        return draw

    return declare


def new_axes(managed: bool) -> Axes:
    """A managed figure belongs to pyplot, so notebooks and `pyplot.show` display it."""
    try:
        if managed:
            from matplotlib.pyplot import figure
        else:
            from matplotlib.figure import Figure as figure  # type: ignore[assignment]
    except ModuleNotFoundError:
        raise BoundError("Pictures need Matplotlib. Install it with: pip install matplotlib") from None
    return figure(figsize=(7, 4.3), layout="constrained").add_subplot()


def literal(text: str, width: int = 80) -> str:
    """Users' words for a label: wrapped, and never read as mathtext."""
    return "\n".join(
        textwrap.fill(line, width) for line in printable(text).replace("`", "").splitlines()
    ).replace("$", r"\$")


def shortened(names: Sequence[str], width: int = 30) -> list[str]:
    """Names on one line each. Long ones lose the start that all share, then their middle."""
    if len(names) > 1 and max(map(len, names)) > width:
        shared = sum(1 for _ in takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False)))
        shared = min(shared, max(map(len, names)) - width + 1)
        names = [f"…{name[shared:]}" for name in names] if shared > 1 else names
    names = [" ".join(name.split()) for name in names]
    return [n if len(n) <= width else f"{n[: width // 2 - 1]}…{n[-(width // 2) :]}" for n in names]


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(
        range(len(names)), [literal(name, 48) for name in names], fontsize=9 if len(names) < 20 else 8
    )


def label(axes: Axes, title: str, x: str, y: str) -> None:
    axes.set_title(literal(title), loc="left", fontsize=10, wrap=True)
    axes.set(xlabel=literal(x, 70), ylabel=literal(y, 45))


def scale_for(values: Any, ratio: float = 12) -> str:
    """Log for positive values that span more than the ratio."""
    finite = np.ma.masked_invalid(values).compressed()
    return "log" if finite.size and finite.min() > 0 and finite.max() / ratio > finite.min() else "linear"


def finish(axes: Axes) -> None:
    from matplotlib.ticker import LogLocator, NullFormatter

    axes.spines[["top", "right"]].set_visible(False)
    axes.set_axisbelow(True)
    for axis in (axes.xaxis, axes.yaxis):
        low, high = sorted(axis.get_view_interval())
        if axis.get_scale() == "log" and 1e-4 < low < high < min(300 * low, 1e6):
            # Powers of ten alone are too few here, and Matplotlib's own labels between them collide.
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axis.set_major_formatter("{x:,g}")
            axis.set_minor_formatter(NullFormatter())
    if axes.get_legend_handles_labels()[0]:
        axes.legend(fontsize=9, framealpha=0.9, edgecolor="none")
    if not axes.containers or axes.lines:
        axes.grid(alpha=0.25)
