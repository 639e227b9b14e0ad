"""One parameter against another, for one bound or several."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy

from boundcalc.errors import BoundError, NoSolution, quoted, suggestion
from boundcalc.formula.symbols import names_in
from boundcalc.foundation.arguments import read_float, read_number
from boundcalc.foundation.exact import nearest_float, show
from boundcalc.foundation.matrices import Floats
from boundcalc.plots.style import COLOURS, GREY, label, literal, scale_for
from boundcalc.theorems import Parameter, Relation
from boundcalc.theorems.inputs import is_array
from boundcalc.theorems.parameters import LOG_NAMES, STANDARD
from boundcalc.vocabulary.terms import trivial_level

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POINTS = 240
_LARGEST = 1e200  # Matplotlib overflows in placing ticks well before floats do


def draw_bounds(axes: Axes, bounds: Mapping[str, Relation], y: Any, x: Any, values: dict[str, Any]) -> None:
    """A single number passed for x is marked, and centres the range."""
    accepted = {name for bound in bounds.values() for name in bound.accepted_names()}
    for name in (*values, *(str(axis) for axis in (y, x) if axis is not None)):
        if name not in accepted:
            raise BoundError(f"No bound here has a parameter {quoted(name)}.{suggestion(name, accepted)}")
    first = next(iter(bounds.values()))
    y, x = _axis_names(first, y, x, values)
    given = values.pop(x, None)
    grid = np.asarray(given) if is_array(given) else _grid(_parameter(first, x), given)
    if grid.ndim != 1 or grid.size < 2:
        raise BoundError(f"{x} must be a flat list of at least two values to draw against.")
    fixed = {
        name: b.given(**{k: v for k, v in values.items() if k in b.accepted_names()})
        for name, b in bounds.items()
    }
    curves = {name: _curve(bound, y, x, grid) for name, bound in fixed.items()}
    across = _floats(grid)
    if not (np.abs(across) < _LARGEST).all():
        raise BoundError(f"{x} is too large to draw against. Choose another parameter.")
    styles = itertools.cycle(itertools.product(("-", "-.", ":"), COLOURS))
    for (name, curve), (dashes, colour) in zip(
        curves.items(), itertools.islice(styles, len(axes.lines), None), strict=False
    ):
        caveat = _caveat(fixed[name])
        axes.plot(
            across,
            curve,
            "--" if caveat else dashes,
            color=colour,
            lw=2,
            label=literal(name.lstrip("_") + caveat, 45),
        )
    if given is not None and not is_array(given):
        axes.axvline(read_float(given, x), color=GREY, lw=0.8)
    heights = np.ma.concatenate(list(curves.values()))
    if not heights.count() or np.abs(heights).max() > _LARGEST:
        raise BoundError(f"{y} is too large to draw at these values.")
    axes.set(
        xscale=scale_for(across),
        yscale="log" if y == "delta" else scale_for(heights, 3),
        xlim=(across.min(), across.max()),
    )
    if y == "delta":
        least = min(max(heights.min(), 1e-12), 0.01)
        axes.set_ylim(least, least**-0.07)
    _shade_vacuous(axes, list(fixed.values()), y, x, across, list(curves.values()))
    sides = {bound.side for bound in fixed.values()} - {None}
    settings = [f"{name} = {_shown(value)}" for name, value in values.items() if name != "side"]
    if sides:
        settings.append(f"side: {', '.join(sorted(map(str, sides)))}")
    heading = first.title if len(bounds) == 1 else first.quantity.notation(fixed[next(iter(fixed))].side)[0]
    meanings = {name: _parameter(first, name).meaning for name in (x, y)}
    meanings["value"] = f"limit on {first.quantity.notation(first.side)[0]}"
    if all(bound.direction != "upper" for bound in fixed.values()):
        meanings["delta"] = "least probability of the event"
    label(axes, f"{heading}\n{', '.join(settings)}", f"{x}: {meanings[x]}", f"{y}: {meanings[y]}")


def _caveat(bound: Relation) -> str:
    """What keeps a curve from being a guarantee, for its label."""
    if bound.kind == "estimate":
        return " (no guarantee)"
    if bound.direction != "upper":
        return " (lower bound)" if bound.proved else " (lower bound, unproved)"
    return "" if bound.proved else " (unproved)"


def _axis_names(bound: Relation, y: Any, x: Any, values: Mapping[str, Any]) -> tuple[str, str]:
    named = {LOG_NAMES.get(str(name), str(name)) for name in (*values, y, x)}
    used = names_in(bound.expression) | {bound.subject}
    free = [name for name in bound.parameters if name in used - named]
    arrays = [
        name for name, value in values.items() if is_array(value) and name in (*bound.parameters, *LOG_NAMES)
    ]
    x = x or (arrays[0] if arrays else free.pop(0) if free else None)
    y = y or (free.pop() if len(free) == 1 else None)
    if x is None or y is None or str(x) == str(y):
        raise BoundError(
            'Name two parameters, as in plot(bound, "eps", "n"), '
            f"and give the rest of {', '.join(bound.parameters)}."
        )
    return str(y), str(x)


def _parameter(bound: Relation, name: str) -> Parameter:
    return STANDARD[name] if name in LOG_NAMES else bound.parameter(name)


def _grid(parameter: Parameter, centre: object) -> Floats:
    (low, high), (least, most) = parameter.typical, parameter.domain.ends
    if centre is not None:
        middle = nearest_float(read_number(centre, parameter.name, parameter.domain))
        if not abs(middle) < _LARGEST:
            raise BoundError(f"{parameter.name} is too large to draw against. Choose another parameter.")
        low, high = (
            (middle / 10, middle * 10) if middle > 0 else (min(low, 2 * middle), max(high, middle / 2))
        )
    elif low > 0:
        low, high = low / 10, high * 10
    low, high = max(low, least), min(high, most)
    grid = np.geomspace(low, high, _POINTS) if low > 0 else np.linspace(low, high, _POINTS)
    return np.unique(np.rint(grid)) if parameter.domain.integer else grid


def _floats(values: np.ndarray) -> Floats:
    if values.dtype.kind in "iuf":
        return values.astype(float)
    floats = [
        v if isinstance(v, float) else nearest_float(read_number(v, "a value")) for v in values.tolist()
    ]
    return np.array(floats)


def _curve(bound: Relation, y: str, x: str, grid: Any) -> np.ma.MaskedArray:
    if x not in bound.accepted_names():
        return np.ma.array(np.full(len(grid), float(bound.solve(y))))
    solved = bound.solve(y, errors="mask", **{x: grid})
    if solved.count() == 0:
        bound.solve(y, **{x: grid[len(grid) // 2]})  # raises the reason
        raise NoSolution(f"{bound.id} gives no {y} anywhere in this range of {x}.")
    return np.ma.masked_invalid(np.ma.array(_floats(solved.data), mask=np.ma.getmaskarray(solved)))


def _trivial_level(bound: Relation) -> float:
    """The level that holds with no theorem at all, where the hypotheses give one as a number."""
    level = trivial_level(bound.quantity, bound.hypotheses)
    return math.inf if level is None or level.free_symbols else float(level)


def _shade_vacuous(
    axes: Axes, bounds: list[Relation], y: str, x: str, across: Floats, curves: list[np.ma.MaskedArray]
) -> None:
    """Where a probability is 1, where no value is enough, and where a level is beyond the data's range."""
    shading: dict[str, Any] = {"color": GREY, "alpha": 0.16, "lw": 0, "label": "vacuous"}
    trivial, (bottom, top) = min(map(_trivial_level, bounds)), axes.get_ylim()
    cap = {"delta": 1.0, "log_delta": 0.0, "eps": trivial, "value": trivial}.get(y, math.inf)
    if all(bound.direction != "upper" for bound in bounds):  # the higher these lie, the more they say
        trivial = cap = math.inf
    silent = np.all([np.ma.filled(curve >= cap, True) for curve in curves], axis=0)
    silent |= across >= trivial if x in ("eps", "value") else False
    if y in ("eps", "value") and cap < top:
        axes.axhspan(max(cap, bottom), top, **shading)
    elif silent.any():
        axes.fill_between(across, 0, 1, where=silent, transform=axes.get_xaxis_transform(), **shading)
    axes.set_ylim(bottom, top)


def _shown(value: Any) -> str:
    if is_array(value):
        return f"{len(value)} values"
    return (
        quoted(value, 30).strip("'")
        if isinstance(value, str | sympy.Expr) or value == math.inf
        else show(read_number(value, "a value"))
    )
