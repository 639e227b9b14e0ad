"""The central limit theorem and the limit law of the excess risk, for a user's own matrices."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import Any, cast

import numpy as np
import sympy
from numpy.typing import ArrayLike

from boundcalc import catalog
from boundcalc.asymptotics.sandwich import sandwiches
from boundcalc.errors import BoundError
from boundcalc.formula.nodes import rational
from boundcalc.formula.special.chi_square import ChiSquareTail, WeightedChiSquareTail
from boundcalc.formula.symbols import names_in, symbol
from boundcalc.foundation import matrices
from boundcalc.foundation.arguments import read_count
from boundcalc.foundation.display import Block, Math
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.progress import progress
from boundcalc.theorems import Bound, Estimate, Example, Form, Term
from boundcalc.theorems.parameters import ASKED
from boundcalc.vocabulary.terms import hypothesis, quantity

# Computed eigenvalues are good to about this many digits. Rounding there lets equal ones be seen as equal.
_DIGITS = 14
_SHOWN = 8
_EXAMPLE_N = 10_000


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class WeightedLaw(Estimate):
    """An estimate whose tail is that of a sum of squared normal variables, weighted by `eigenvalues`."""

    eigenvalues: Floats
    #: The point at which that tail is taken, in the declared parameters.
    threshold: sympy.Expr

    def claim(self) -> Math:
        if not self.proved:
            return super().claim()
        # The weights can run to thousands, so the statement names them and the glossary lists some.
        short = WeightedChiSquareTail(self.threshold, symbol("w"))
        return Estimate.claim(replace(self, forms={None: Form(short)}))

    def _glossary(self) -> list[Block]:
        weights = self.eigenvalues[self.eigenvalues > 0]
        shown = ", ".join(f"{weight:.6g}" for weight in weights[:_SHOWN])
        rest = f" and {len(weights) - _SHOWN} more" if len(weights) > _SHOWN else ""
        return [*super()._glossary(), f"Weights w: {shown}{rest}. They sum to {weights.sum():.6g}."]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"eigenvalues": self.eigenvalues.tolist()}


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ExcessRiskLaw(WeightedLaw):
    """What `erm` returns. `eigenvalues` are those of H^-1 V, largest first."""

    #: H^-1 V H^-1, the limiting covariance of sqrt(n) times the error in the parameters.
    covariance: Floats

    @property
    def mean(self) -> Estimate:
        """The mean excess risk, tr(H^-1 V) / (2 n), as an estimate over `n` and `value`.

        >>> erm(2, 4).mean.solve("n", value=0.001)
        1000
        """
        return _estimate("erm_mean_excess").given(trace=_rounded(self.eigenvalues.sum()))

    def mean_excess(self, n: ArrayLike) -> Any:
        """The mean excess risk at a sample size, or at an array of them.

        >>> erm(2, 4).mean_excess(8)
        0.125
        """
        return self.mean.solve("value", n=n)

    @with_default_settings
    def standard_errors(self, n: int) -> Floats:
        """The standard deviation of each fitted parameter at a sample size.

        >>> erm(2, 4).standard_errors(100)
        array([0.1])
        """
        count = matrices.vector(read_count(n, "n"), "n")
        return np.sqrt(np.diag(self.covariance) / count)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"covariance": self.covariance.tolist()}


@with_default_settings
@progress("Decomposing")
def erm(hessian: ArrayLike, gradient_covariance: ArrayLike) -> ExcessRiskLaw:
    """The limit law of an empirical risk minimiser's excess risk, over `n`, `eps` and `delta`.

    Both matrices are taken at the best parameters: H is the Hessian of the risk, and V the covariance of
    one example's gradient. The model need not be well specified.

    >>> law = erm(hessian=2, gradient_covariance=4)  # the loss (theta - z)**2 on standard normal z
    >>> law.covariance, round(law.solve("eps", n=100, delta=0.05), 6)
    (array([[1.]]), 0.038415)
    """
    covariance, eigenvalues = sandwiches(hessian, gradient_covariance)
    entry, trace = _estimate("erm_asymptotics"), float(eigenvalues.sum())
    law = _weighted(entry, eigenvalues, 2 * symbol("n") * symbol("eps"), trace / (2 * _EXAMPLE_N))
    law |= {"id": "erm", "hypotheses": _hypotheses(entry, "sandwich_spectrum", eigenvalues)}
    return ExcessRiskLaw(**law, covariance=covariance)


@with_default_settings
def clt(variance: Any) -> Estimate:
    """The normal approximation to the error of a mean, over `n`, `eps` and `delta`.

    Given a covariance matrix, it describes the Euclidean length of the error of a mean vector.

    >>> clt(0.25).solve("n", eps=0.01, delta=0.05), clt([[1, 0], [0, 1]]).solve("n", eps=0.1, delta=0.05)
    (9604, 600)
    """
    entry = _estimate("clt")
    if isinstance(variance, str | sympy.Expr) or np.asarray(variance, dtype=object).ndim == 0:
        return entry.given(variance=variance)
    system = matrices.positive_semidefinite(variance, "variance", vectors=False)
    if not system.rank:
        raise BoundError("variance is the zero matrix, so the mean has no error to describe.")
    typical = float(np.sqrt((system.eigenvalues / _EXAMPLE_N).sum()))
    law = _weighted(entry, system.eigenvalues, symbol("n") * symbol("eps") ** 2, typical)
    law["hypotheses"] = _hypotheses(entry, "covariance_spectrum", system.eigenvalues)
    law["quantity"] = quantity("mean_vector_error")
    return WeightedLaw(**law)


@with_default_settings
def berry_esseen(variance: Any, third_moment: Any) -> Bound:
    """The finite-sample form of `clt`: a guarantee, given a limit on E |X - E X|^3.

    >>> berry_esseen(variance=0.25, third_moment=0.125).solve("n", eps=0.01, delta=0.05)
    10470
    """
    return catalog.get("berry_esseen_tail").given(variance=variance, third_moment=third_moment)


def _estimate(entry_id: str) -> Estimate:
    return cast(Estimate, catalog.get(entry_id))


def _rounded(number: float) -> sympy.Rational:
    return rational(float(f"{number:.{_DIGITS}g}"))


def _weights(eigenvalues: Floats) -> list[sympy.Rational]:
    if not 1e-290 < eigenvalues[0] < 1e290:
        raise BoundError(
            "The eigenvalues that weight the law are beyond the range of floats. Rescale the input."
        )
    return [_rounded(value) for value in eigenvalues if value > 0]


def _hypotheses(entry: Estimate, spectrum: str, eigenvalues: Floats) -> tuple[Term, ...]:
    """The entry's, with the spectrum in place of those on its parameters. A scenario reads the weights."""
    general = [term for term in entry.hypotheses if names_in(*term.expressions()) <= set(ASKED)]
    weights = {f"weight_{j}": weight for j, weight in enumerate(_weights(eigenvalues), 1)}
    return (*general, replace(hypothesis(spectrum), arguments=weights))


def _weighted(entry: Estimate, eigenvalues: Floats, threshold: sympy.Expr, level: float) -> dict[str, Any]:
    """The fields of a catalog entry with a weighted law for its tail. `level` is an ordinary eps."""
    weights = _weights(eigenvalues)
    if weights[0] == weights[-1]:
        tail = ChiSquareTail(threshold / weights[0], len(weights))
    else:
        tail = WeightedChiSquareTail(threshold, *weights)
    parameters = {name: entry.parameters[name] for name in ASKED}
    parameters["eps"] = replace(parameters["eps"], typical=(level, 10 * level))
    return {field.name: getattr(entry, field.name) for field in fields(entry) if field.init} | {
        "forms": {None: Form(tail)},
        "side": None,
        "parameters": parameters,
        "examples": (Example({"n": _EXAMPLE_N, "delta": 0.05}, {}),),
        "notes": "",
        "carried_out_by": "",
        "eigenvalues": eigenvalues,
        "threshold": threshold,
    }
