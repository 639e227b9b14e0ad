"""The failure event of a tail bound, and what a law must offer to be measured on it."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from boundcalc.errors import BoundError
from boundcalc.foundation.exact import exact
from boundcalc.foundation.matrices import Floats

Number = int | float | Fraction
Draw = Callable[[np.random.Generator, int], Any]

# A float this close to the level, relatively, may be a tie that rounding has moved.
TIE = 1e-11
#: More independent samples than this have too many joint outcomes to list, unless most are constant.
MOST_LISTED_SAMPLES = 20


class Inapplicable(BoundError):
    """A scenario cannot meet the hypotheses at these values. The message says what it needs."""


def require(condition: object, need: str) -> None:
    """Withdraw the running scenario unless the condition holds."""
    if not condition:
        raise Inapplicable(need)


def rational(value: Any) -> Fraction:
    """A number as a fraction; a float means its shortest decimal."""
    if isinstance(value, Fraction):
        return value
    require(not isinstance(value, float) or math.isfinite(value), "numbers within the range of floats")
    number = exact(value)
    return Fraction(int(number.p), int(number.q))


def is_ordinary(value: Fraction) -> bool:
    """Whether it is 0, or about 1e-300 to 1e300 in size. A comparison with those floats would be slow."""
    return abs(value.numerator.bit_length() - value.denominator.bit_length()) < 997


def log_of(value: Number) -> float:
    """The logarithm of a nonnegative number, even one beyond the range of floats."""
    if value <= 0:
        return -math.inf
    if isinstance(value, Fraction) and not is_ordinary(value):
        return math.log(value.numerator) - math.log(value.denominator)
    return math.log(value)


def log_complement(log_probability: float) -> float:
    """ln(1 - p) from ln p, accurate at both ends."""
    if log_probability >= 0:
        return -math.inf
    if log_probability > -math.log(2):
        return math.log(-math.expm1(log_probability))
    return math.log1p(-math.exp(log_probability))


def log_any(log_each: Any, log_count: float) -> Floats:
    """ln P(at least one of exp(log_count) independent events happens), from ln P(each)."""
    # 1 - (1 - q)^K = 1 - exp(-hazard), with the hazard in logs since q and K may both be extreme.
    with np.errstate(divide="ignore"):
        log_hazard = log_count + np.where(log_each < -40, log_each, np.log(-np.log1p(-np.exp(log_each))))
        return np.where(log_hazard < -40, log_hazard, np.log(-np.expm1(-np.exp(np.minimum(log_hazard, 700)))))


def log_series(ratio: Callable[[Floats], Floats], count: float, block: int) -> float:
    """ln(1 + r(0) + r(0) r(1) + ...), with at most `count` ratios, for terms that die away."""
    total, term, done = 1.0, 1.0, 0
    block = min(block, 1 << 16)
    while done < count and abs(term) > 1e-22 * total:
        terms = term * np.cumprod(ratio(np.arange(done, min(done + block, count), dtype=float)))
        total, term, done = total + float(terms.sum()), float(terms[-1]), done + block
    return math.log(total)


@dataclass(frozen=True)
class Event:
    """The quantity reaches `level` on the given side, or passes it if `strict`."""

    level: Fraction
    side: str = "upper"
    strict: bool = False

    @property
    def signs(self) -> tuple[int, ...]:
        return {"upper": (1,), "lower": (-1,), "two": (1, -1)}[self.side]


@dataclass(frozen=True)
class Tilt:
    """A law reweighted by exp(slope * x - log_mgf), under which a rare event is common."""

    law: Law
    slope: float
    log_mgf: float


class Law:
    """The law of a quantity. In every method, `sign` = -1 asks about the quantity negated."""

    @property
    def methods(self) -> tuple[str, ...]:
        """The ways in which it can be measured, strongest first."""
        return ("exact", "importance", "monte_carlo")

    @property
    def draw_cost(self) -> float:
        """Array elements touched by one draw."""
        return 6

    @property
    def exact_milliseconds(self) -> float:
        """A nominal cost of one exact tail, by which a search shares out its budget."""
        return 0.15

    @property
    def error(self) -> tuple[float, float]:
        """How far a draw may lie from the true quantity, and ln of the chance that it lies farther."""
        return 0.0, -math.inf

    def signs(self, event: Event) -> tuple[int, ...]:
        """The directions in which a draw can fail."""
        return event.signs

    def log_probability(self, event: Event) -> float:
        """ln P(event), exactly."""
        tails = [self.log_tail(event.level, event.strict, sign) for sign in event.signs]
        # The two tails overlap only at a level of 0 or less, where they cover everything.
        return min(0.0, float(np.logaddexp.reduce(tails)))

    def log_tail(self, level: Fraction, strict: bool, sign: int) -> float:
        raise NotImplementedError

    def cut(self, level: Fraction, strict: bool, sign: int) -> float:
        """The float with which draws are compared. A discrete law moves it clear of its atoms."""
        return float(level)

    def next_atom(self, event: Event) -> Fraction | None:
        """The least size that occurs and fails, if the law lies on a lattice."""
        return None

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        raise NotImplementedError

    def tilted(self, mean: float) -> Tilt:
        """The member of this law's exponential family whose mean is nearest to `mean`."""
        raise NotImplementedError


@dataclass(frozen=True)
class Tail(Law):
    """A failure probability worked out by the scenario: level -> ln P(failure), side included."""

    log_failure: Callable[[Fraction], float]

    methods = ("exact",)

    def log_probability(self, event: Event) -> float:
        return min(float(self.log_failure(event.level)), 0.0)


@dataclass(frozen=True)
class Maximum(Law):
    """The worst of exp(log_count) independent copies of an exact law."""

    law: Law
    log_count: float

    @property
    def methods(self) -> tuple[str, ...]:
        return ("exact",) if "exact" in self.law.methods else ()

    @property
    def exact_milliseconds(self) -> float:
        return self.law.exact_milliseconds

    def next_atom(self, event: Event) -> Fraction | None:
        return self.law.next_atom(event)

    def log_probability(self, event: Event) -> float:
        return float(log_any(self.law.log_probability(event), self.log_count))


@dataclass(frozen=True)
class Simulated(Law):
    """A law known only through `draw(rng, count)`. If not `signed`, the draws have taken the side."""

    draw: Draw
    cost: float = 1
    signed: bool = True

    methods = ("monte_carlo",)

    @property
    def draw_cost(self) -> float:
        return self.cost

    def signs(self, event: Event) -> tuple[int, ...]:
        return event.signs if self.signed else (1,)

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return checked_draws(self.draw, rng, count)


def checked_draws(draw: Draw, rng: np.random.Generator, count: int) -> Floats:
    """Exactly `count` real draws. A NaN would fail no comparison, and so pass every check."""
    values = draw(rng, count)
    try:
        values = np.asarray(values)
    except ValueError:
        values = np.empty(0, dtype=object)
    if values.dtype.kind not in "biuf":
        raise BoundError("The sampling function must return real numbers, one for each draw.")
    if values.shape != (count,):
        raise BoundError(
            f"{count} draws came back with shape {values.shape}. A function of (rng) must return one "
            "number, and a function of (rng, count) an array of count numbers."
        )
    if np.isnan(values).any():
        raise BoundError("The sampling function returned NaN. Every draw must be a real number.")
    return values.astype(float, copy=False)
