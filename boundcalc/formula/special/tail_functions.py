"""Binomial and normal tails and the bounds built on them, as formula text calls them."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import ClassVar

import numpy as np
import sympy
from flint import arb

from boundcalc.formula.floats import Tracked, margin
from boundcalc.formula.named import NamedFunction
from boundcalc.formula.special import binomial, normal, normal_approximation, overshoot
from boundcalc.foundation.exact import Real
from boundcalc.foundation.matrices import Floats


class _Probability(NamedFunction):
    """A probability given by `ball` and `log_array`. Its log is a function too, which cannot underflow."""

    image, accuracy = (0.0, 1.0), 4e-12
    log_array: ClassVar[Callable[..., Floats]]
    _log: ClassVar[type[NamedFunction]]

    def __init_subclass__(cls, **options: object) -> None:
        super().__init_subclass__(**options)

        def log_ball(*arguments: Real) -> Real:
            value = cls.ball(*arguments)
            return arb.neg_inf() if value == 0 else value - 1 if value == 1 else arb(value).log()

        forms = {"ball": staticmethod(log_ball), "array": staticmethod(cls.log_array)}
        forms["tracked"] = staticmethod(cls.log_tracked)
        shape = {"directions": cls.directions, "image": (-math.inf, 0.0), "accuracy": 2e-12}
        shape |= {"continuous": cls.continuous, "rounds": cls.rounds}
        names = {"spelling": f"log_{cls.spelling}", "nargs": len(cls.directions), "__module__": __name__}
        cls._log = globals()[f"Log{cls.__name__}"] = type(
            f"Log{cls.__name__}", (NamedFunction,), forms | shape | names
        )

    @classmethod
    def array(cls, *arguments: Floats) -> Floats:
        return np.exp(cls.log_array(*arguments))

    @classmethod
    def tracked(cls, *arguments: Tracked) -> Tracked | None:
        if (logged := cls.log_tracked(*arguments)) is None:
            return None
        return np.exp(logged[0]), np.abs(logged[0]) * logged[1] + 1e-15

    @staticmethod
    def log_tracked(*arguments: Tracked) -> Tracked | None:
        """Optionally, `tracked` for the log."""
        return None

    def logarithm(self) -> sympy.Expr:
        return self._log(*self.args)


def _log_binomial_tracked(
    n: Tracked, k: Tracked, p: Tracked, log_array: Callable[..., Floats], to_whole: np.ufunc
) -> Tracked | None:
    """The slope of a log tail in ln p is E(B - n p | tail)/(1 - p), which is under the gap plus a spread."""
    if np.any(n[1] != 0):
        return None
    value, mean = log_array(n[0], k[0], p[0]), n[0] * p[0]
    gain = (np.abs(k[0] - mean) + 2 * np.sqrt(mean) + 2) / (1 - p[0])
    error = 2e-12 + 2 * gain * (p[1] + 4e-16) / np.maximum(-value, 1)
    return value, np.where(to_whole(k[0] - margin(k)) == to_whole(k[0] + margin(k)), error, np.inf)


class BinomialTail(_Probability):
    """P(Bin(n, p) >= k), called with (n, k, p)."""

    spelling, nargs, directions, rounds = "binomial_tail", 3, (1, -1, 1), (0, 1)
    ball = staticmethod(binomial.binomial_tail_ball)
    log_array = staticmethod(binomial.log_binomial_tail_array)
    log_tracked = staticmethod(partial(_log_binomial_tracked, log_array=log_array, to_whole=np.ceil))


class BinomialCdf(_Probability):
    """P(Bin(n, p) <= k), called with (n, k, p)."""

    spelling, nargs, directions, rounds = "binomial_cdf", 3, (-1, 1, -1), (0, 1)
    ball, log_array = staticmethod(binomial.binomial_cdf_ball), staticmethod(binomial.log_binomial_cdf_array)
    log_tracked = staticmethod(partial(_log_binomial_tracked, log_array=log_array, to_whole=np.floor))


def _log_hinge_tracked(n: Tracked, eps: Tracked, p: Tracked, power: int) -> Tracked | None:
    """One evaluation in place of the five that moving each argument would take."""
    if np.any(n[1] != 0):
        return None
    value, gain = overshoot.log_hinge_bound_and_gain(n[0], eps[0], p[0], power)
    error = 2e-12 + gain * (np.maximum(eps[1], p[1]) + 2e-16) / np.abs(value)
    # The bound is cut off at 1, so its log is exactly 0 where the ratio is beyond doubt above that.
    is_cut = (value > 1e-9) & (error < 0.02)
    return np.minimum(value, 0), np.where(is_cut, 0, np.where(value < 0, error, np.inf))


class HingeBound(_Probability):
    """Of (n, eps, p): the least E(B - h)_+ / (t - h), for B ~ Bin(n, p) and n p <= h < t = n (p + eps)."""

    spelling, nargs, directions = "hinge_bound", 3, (-1, -1, None)
    ball = staticmethod(partial(overshoot.hinge_bound_ball, power=1))
    log_array = staticmethod(partial(overshoot.log_hinge_bound_array, power=1))
    log_tracked = staticmethod(partial(_log_hinge_tracked, power=1))


class SquaredHingeBound(_Probability):
    """`hinge_bound` with both parts of the ratio squared."""

    spelling, nargs, directions = "squared_hinge_bound", 3, (-1, -1, None)
    ball = staticmethod(partial(overshoot.hinge_bound_ball, power=2))
    log_array = staticmethod(partial(overshoot.log_hinge_bound_array, power=2))
    log_tracked = staticmethod(partial(_log_hinge_tracked, power=2))


class CorrectedNormalTail(_Probability):
    """Of (n, eps, variance, bend): the normal tail plus its Berry-Esseen error, at the worst variance."""

    continuous = True
    spelling, nargs, directions = "corrected_normal_tail", 4, (-1, -1, 1, -1)
    ball = staticmethod(normal_approximation.corrected_normal_ball)
    log_array = staticmethod(normal_approximation.log_corrected_normal_array)


class NormalTail(_Probability):
    """P(Z >= z) for a standard normal Z."""

    continuous = True
    spelling, latex_name, nargs, directions = "normal_tail", "Q", 1, (-1,)
    ball, log_array = staticmethod(normal.normal_tail_ball), staticmethod(normal.log_normal_tail_array)

    @staticmethod
    def log_tracked(*arguments: Tracked) -> Tracked:
        ((z, error),) = arguments
        # By Mills' ratio, the elasticity of ln Q is at most 2 for z >= 0, and 2 (1 + z^2) below.
        gain = 2 + 2 * np.minimum(z, 0) ** 2
        return normal.log_normal_tail_array(z), gain * (error + 6e-16)

    def inverse(self, position: int, level: sympy.Expr) -> tuple[sympy.Expr, list[sympy.Expr]]:
        return NormalQuantile(level), [level, 1 - level]


class NormalQuantile(NamedFunction):
    """The z with P(Z >= z) = delta."""

    continuous = True
    spelling, latex_name, nargs, directions = "normal_quantile", "Q^{-1}", 1, (-1,)
    ball, array = staticmethod(normal.normal_quantile_ball), staticmethod(normal.normal_quantile_array)

    def inverse(self, position: int, level: sympy.Expr) -> tuple[sympy.Expr, list[sympy.Expr]]:
        return NormalTail(level), []


class NormalShortfall(NamedFunction):
    """The mean of the top share delta of a standard normal law."""

    continuous = True
    spelling, nargs, directions, image, accuracy = "normal_shortfall", 1, (-1,), (0.0, math.inf), 1e-13
    ball, array = staticmethod(normal.normal_shortfall_ball), staticmethod(normal.normal_shortfall_array)

    @classmethod
    def tracked(cls, delta: Tracked) -> Tracked | None:
        # The elasticity is z/shortfall - 1, where z is the quantile, which is negative only past 1/2.
        return (cls.array(delta[0]), cls.accuracy + delta[1]) if np.all(delta[0] <= 0.5) else None

    def inverse(self, position: int, level: sympy.Expr) -> tuple[sympy.Expr, list[sympy.Expr]]:
        return NormalShortfallInverse(level), [2 * level - 1]


class NormalShortfallInverse(_Probability):
    """The delta at which `normal_shortfall` takes a value of 1/2 or more."""

    continuous = True
    spelling, nargs, directions = "normal_shortfall_inverse", 1, (-1,)
    ball = staticmethod(normal.shortfall_inverse_ball)
    log_array = staticmethod(normal.log_shortfall_inverse_array)

    @staticmethod
    def log_tracked(*arguments: Tracked) -> Tracked:
        ((s, error),) = arguments
        return normal.log_shortfall_inverse_array(s), 3 * error + 1e-14  # the elasticity is near 2 at most


class Zeta(NamedFunction):
    """Riemann's zeta, for arguments above 1."""

    continuous = True
    spelling, latex_name, nargs, directions, image = "zeta", r"\zeta", 1, (-1,), (1.0, math.inf)
    ball, array = staticmethod(normal.zeta_ball), staticmethod(normal.zeta_array)
