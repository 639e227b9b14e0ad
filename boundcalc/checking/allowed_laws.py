"""Laws with a few rows, built in rationals so that they meet the facts about a sample."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from boundcalc.checking.laws.base import rational
from boundcalc.checking.laws.lattice import coin_proxy
from boundcalc.checking.laws.rows import NormalLaw, RowLaw
from boundcalc.quantities.evaluation import DiscreteLaw
from boundcalc.vocabulary.facts import Facts, Value
from boundcalc.vocabulary.samples import Sample, mapped

ZERO, HALF, ONE = Fraction(0), Fraction(1, 2), Fraction(1)


@dataclass(frozen=True)
class LawShape:
    """A column as a function of one point on a circle of length 1, which all the columns of a row share.

    It is high on the arc of length `mass` from `start`, and low elsewhere. With `is_centred` it has three
    values: it is high on half of that arc, low on the other half, and midway elsewhere.
    """

    mass: Fraction
    start: Fraction = ZERO
    is_centred: bool = False
    #: The part of its range that it may use, and whether it sits at the top of that or at the bottom.
    span: tuple[Fraction, Fraction] = (ZERO, ONE)
    is_on_top: bool = False

    def cuts(self) -> list[Fraction]:
        shares = (0, HALF, 1) if self.is_centred else (0, 1)
        return [(self.start + self.mass * share) % 1 for share in shares]

    def at(self, point: Fraction) -> Fraction:
        along = (point - self.start) % 1
        if self.is_centred:
            return HALF if along >= self.mass else Fraction(2 * along < self.mass)
        return Fraction(along < self.mass)


@dataclass(frozen=True)
class ExactFacts(Facts):
    """Facts in fractions. Both bounds and both limits on the mean are there, as infinite floats if open."""

    bounds: tuple[Value, Value] = (-math.inf, math.inf)
    mean: tuple[Value, Value] = (-math.inf, math.inf)

    @property
    def is_unbounded(self) -> bool:
        return any(isinstance(end, float) for end in self.bounds)


def in_fractions(facts: Facts) -> ExactFacts:
    found = mapped(facts, lambda limit: float(limit) if limit.is_infinite else as_fraction(limit))
    bottom, top = found.bounds or (-math.inf, math.inf)
    low, high = found.mean
    mean = (bottom if low is None else max(low, bottom), top if high is None else min(high, top))
    return ExactFacts(
        found.binary, (bottom, top), mean, found.variance, found.variance_proxy, found.population
    )


def as_fraction(number: Any) -> Fraction:
    return Fraction(int(number.p), int(number.q)) if number.is_Rational else Fraction(str(number.evalf(30)))


def short(value: float, digits: int = 3) -> Fraction:
    return Fraction(f"{value:.{digits}g}")


def critical_masses(facts: ExactFacts) -> Iterator[Fraction]:
    """Those at which a two-point law is stopped by two facts at once."""
    (bottom, top), variance = facts.bounds, facts.variance
    if (width := top - bottom) < math.inf:
        yield from ((mean - bottom) / width for mean in facts.mean)
        if variance is not None and 4 * variance < width**2:
            yield (p := _rare_mass(variance / width**2))
            yield 1 - p
    for mean in facts.mean if variance is not None else ():
        if abs(top - mean) < math.inf:
            yield variance / (variance + (top - mean) ** 2)
        if abs(mean - bottom) < math.inf:
            yield 1 - variance / (variance + (mean - bottom) ** 2)


def _rare_mass(variance: Fraction) -> Fraction:
    """Just under the lesser rate of a coin with this variance."""
    return short(2 * variance / (1 + math.sqrt(1 - 4 * variance)) * (1 - 1e-5), 6)


def _feasible(shape: LawShape, facts: ExactFacts) -> LawShape:
    """The nearest shape whose mass a binary variable, or a finite population, can have."""
    mass, start, size = shape.mass, shape.start, facts.population
    least, most = ZERO, ONE
    if facts.binary:
        width = facts.width
        least, most = ((mean - facts.bounds[0]) / width for mean in facts.mean)
        mass = min(max(mass, least), most)
        if facts.variance is not None and mass * (1 - mass) * width**2 > facts.variance:
            rare = _rare_mass(facts.variance / width**2)
            mass = rare if (mass <= HALF and rare >= least) or 1 - rare > most else 1 - rare
    if size:
        step = Fraction(2 if shape.is_centred else 1, size)
        mass = (mass // step + (mass // step * step < least)) * step
        start = Fraction(math.floor(start * size), size)
    return LawShape(min(mass, ONE), start, shape.is_centred and not facts.binary, shape.span, shape.is_on_top)


def _root_below(square: Fraction | float) -> Fraction:
    root = short(math.sqrt(square), 9)
    return root if root**2 <= square else short(math.sqrt(square) * (1 - 1e-8), 9)


@lru_cache(maxsize=4096)
def _fitted(
    shape: LawShape, cuts: tuple[Fraction, ...], facts: ExactFacts, far: Fraction
) -> tuple[Fraction, ...] | None:
    """The widest image a + b * shape that meets the facts. `far` is the width where nothing limits it."""
    units, masses = [shape.at(cut) for cut in cuts[:-1]], [end - start for start, end in pairwise(cuts)]
    bottom, top = facts.bounds
    if top - bottom < math.inf and not facts.binary:
        bottom, top = (bottom + share * (top - bottom) for share in shape.span)
    least, most = max(facts.mean[0], bottom), min(facts.mean[1], top)
    if least > most:
        return None
    centre = sum(u * mass for u, mass in zip(units, masses, strict=True))
    spread = sum((u - centre) ** 2 * mass for u, mass in zip(units, masses, strict=True))
    widths = [top - bottom]
    widths += [(most - bottom) / centre] if centre else []
    widths += [(top - least) / (1 - centre)] if centre < 1 else []
    if spread and facts.variance is not None:
        widths.append(_root_below(facts.variance / spread))
    if spread and facts.variance_proxy is not None:
        # A law in [0, 1] is less spread out than the coin with its mean.
        proxy = 0.25 if centre == HALF else coin_proxy(float(min(centre, 1 - centre))) * (1 + 1e-7)
        widths.append(_root_below(facts.variance_proxy / rational(proxy)))
    width = far if min(widths) == math.inf else min(widths)
    if facts.binary and width != top - bottom:
        return None
    means = (max(least, bottom + width * centre), min(most, top - width * (1 - centre)))
    mean = next((m for m in means[:: -1 if shape.is_on_top else 1] if abs(m) < math.inf), ZERO)
    values = tuple(mean + width * (u - centre) for u in units)
    # They are used as floats, which must not move them by much beside their distance apart.
    is_kept = all(abs(x) < 1e100 and abs(Fraction(float(x)) - x) * 10**11 <= (width or 1) for x in values)
    return values if is_kept else None


def discrete_law(
    sample: Sample, facts: Mapping[str, ExactFacts], shapes: Mapping[str, LawShape], far: Fraction
) -> DiscreteLaw | None:
    """The law of the columns with these shapes, or None if the facts allow none."""
    shapes = {name: _feasible(shapes[name], facts[name]) for name in sample.names}
    cuts = sorted({ZERO, ONE, *(cut for shape in shapes.values() for cut in shape.cuts())})
    masses = [end - start for start, end in pairwise(cuts)]
    if sample.population and any((mass * sample.population).denominator > 1 for mass in masses):
        return None
    if sample.norm is not None:
        return _of_vectors(sample, shapes[sample.names[0]], cuts[:-1], masses)
    columns = [
        _fitted(shape, tuple(cuts), facts[name], far if facts[name].is_unbounded else ONE)
        for name, shape in shapes.items()
    ]
    if not all(columns):
        return None
    rows: dict[tuple[Fraction, ...], Fraction] = {}
    for row, mass in zip(zip(*columns, strict=True), masses, strict=True):
        rows[row] = rows.get(row, ZERO) + mass
    ordered = sorted(rows)
    values = {name: tuple(float(row[i]) for row in ordered) for i, name in enumerate(sample.names)}
    return DiscreteLaw(values, tuple(float(rows[row]) for row in ordered))


def _of_vectors(
    sample: Sample, shape: LawShape, points: Sequence[Fraction], masses: Sequence[Fraction]
) -> DiscreteLaw:
    """Two opposite vectors, and for a third value one at right angles to them."""
    axes = np.eye(2, min(sample.dim or 2, 1000)) * float(sample.norm or 0)
    vectors = [axes[1] if (u := shape.at(point)) == HALF else axes[0] * float(2 * u - 1) for point in points]
    return DiscreteLaw(
        {sample.names[0]: tuple(tuple((v + 0.0).tolist()) for v in vectors)}, tuple(map(float, masses))
    )


def normal_law(sample: Sample, facts: Mapping[str, ExactFacts], signs: Mapping[str, int]) -> NormalLaw | None:
    """The widest that the facts allow, if they allow one and limit its width."""
    means, slopes = {}, {}
    for name in sample.names:
        own = facts[name]
        limits = [limit for limit in (own.variance, own.variance_proxy) if limit is not None]
        if not limits or own.population or own.bounds != (-math.inf, math.inf):
            return None
        means[name] = float(min(max(ZERO, own.mean[0]), own.mean[1]))
        slopes[name] = signs[name] * float(_root_below(min(limits)))
    return NormalLaw(means, slopes)


def described(laws: Sequence[RowLaw]) -> str:
    """The laws of independent samples in words. Those that differ only in name are said once.

    >>> described([DiscreteLaw({"A": [0, 1], "B": [2, 1]}, [0.25, 0.75])])
    '(A, B) = (0, 2), (1, 1) with masses 0.25, 0.75'
    >>> described([DiscreteLaw({name: [0, 1]}, [0.5, 0.5]) for name in "XY"])
    'X and Y each = 0, 1 with masses 0.5, 0.5'
    """
    named: dict[str, list[str]] = {}
    for law in laws:
        name, text = _in_words(law).split(" = ", 1)
        named.setdefault(text, []).append(name)
    return "; ".join(
        f"{', '.join(others)} and {last} each = {text}" if others else f"{last} = {text}"
        for text, (*others, last) in named.items()
    )


def _in_words(law: RowLaw) -> str:
    if isinstance(law, NormalLaw):
        lines = [f"{name} = {mean:.9g} {law.slopes[name]:+.9g} Z" for name, mean in law.means.items()]
        return f"{', '.join(lines)} for a standard normal Z"
    rows = [
        _joined([_joined(np.ravel(value)) for value in row])
        for row in zip(*map(np.asarray, law.values.values()), strict=True)
    ]
    masses = ", ".join(f"{mass:.9g}" for mass in np.asarray(law.masses))
    return f"{_joined(list(law.values))} = {', '.join(rows)}" + (f" with masses {masses}" if rows[1:] else "")


def _joined(items: Any) -> str:
    texts = [item if isinstance(item, str) else f"{item:.9g}" for item in items]
    return f"({', '.join(texts)})" if texts[1:] else texts[0]
