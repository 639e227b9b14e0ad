"""The eigenvalues of a kernel under a distribution of inputs."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boundcalc.errors import BoundError
from boundcalc.foundation import matrices
from boundcalc.foundation.arguments import read_count
from boundcalc.foundation.columns import aligned
from boundcalc.foundation.display import Sheet
from boundcalc.foundation.domains import NONNEGATIVE, Domain
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.progress import progress
from boundcalc.foundation.result import Result
from boundcalc.kernels import arguments
from boundcalc.kernels.columns import column_table

MAX_MODES = 10_000_000
_LEAST_MODE = 1e-280


@dataclass(frozen=True, repr=False, eq=False)
class Spectrum(Result):
    """Eigenvalues under a probability measure, one for each level, in any order.

    A truncated spectrum gives the sum of the eigenvalues left out as `missing_trace`, and the largest of
    them as `missing_largest` (by default, the least one kept). `rounding` is the size under which a computed
    eigenvalue was set to 0, and `trace_error` the sum of the errors in all of them. `caveats` are passed on
    to every estimate made from the spectrum.

    >>> Spectrum([0.5, 0.125], multiplicities=[1, 4]).trace
    1.0
    """

    eigenvalues: Floats
    multiplicities: Any = None
    _: KW_ONLY
    missing_trace: float = 0.0
    missing_largest: float | None = None
    rounding: float = 0.0
    trace_error: float = 0.0
    name: str = "Spectrum"
    caveats: tuple[str, ...] = ()

    exported = ("name", "eigenvalues", "multiplicities", "missing_trace", "trace", "caveats")

    def __post_init__(self) -> None:
        eigenvalues = matrices.nonnegative_eigenvalues(self.eigenvalues, "eigenvalues")
        counts = np.ones(len(eigenvalues))
        if self.multiplicities is not None:
            counts = matrices.vector(self.multiplicities, "multiplicities", len(eigenvalues)).copy()
            arguments.whole_numbers(counts, "multiplicities", most=1e100)
        counts.flags.writeable = False
        object.__setattr__(self, "eigenvalues", arguments.moderate(eigenvalues, "eigenvalues"))
        object.__setattr__(self, "multiplicities", counts)
        if self.missing_largest is None:
            object.__setattr__(self, "missing_largest", eigenvalues.min())
        for name in ("missing_trace", "missing_largest", "rounding", "trace_error"):
            object.__setattr__(self, name, arguments.number(getattr(self, name), name, NONNEGATIVE))
        caveats = [self.caveats] if isinstance(self.caveats, str) else self.caveats
        object.__setattr__(self, "caveats", tuple(map(str, caveats)))
        object.__setattr__(self, "name", str(self.name))
        if not eigenvalues.any():
            raise BoundError("eigenvalues are all 0. A kernel needs at least one that is positive.")

    @property
    def trace(self) -> float:
        """The mean of k(x, x)."""
        return float(self.eigenvalues @ self.multiplicities + self.missing_trace)

    @property
    def rank(self) -> float:
        """The number of positive eigenvalues listed, with multiplicity."""
        return float(self.multiplicities[self.eigenvalues > 0].sum())

    def sheet(self) -> Sheet:
        levels = np.arange(len(self.eigenvalues))
        table = {"level": levels, "eigenvalue": self.eigenvalues, "multiplicity": self.multiplicities}
        trace = f"Trace {self.trace:.6g}"
        if self.missing_trace:
            trace += f", of which {self.missing_trace:.6g} lies beyond these levels"
        return Sheet(self.name, [column_table(table), f"{trace}.", *self.caveats])


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class GramSpectrum(Spectrum):
    """The spectrum under the uniform measure on a sample. It is not that of the population."""

    eigenvectors: Floats

    @with_default_settings
    def target_power(self, labels: ArrayLike) -> Floats:
        """The squared coefficient of the labels on each eigenfunction. These sum to their mean square."""
        size = len(self.eigenvectors)
        return (arguments.labels_of(labels, size) @ self.eigenvectors) ** 2 / size


def as_spectrum(eigenvalues: ArrayLike | Spectrum, multiplicities: ArrayLike | None = None) -> Spectrum:
    if not isinstance(eigenvalues, Spectrum):
        eigenvalues, multiplicities = aligned({"eigenvalues": eigenvalues, "multiplicities": multiplicities})
        return Spectrum(matrices.nonnegative_eigenvalues(eigenvalues, "eigenvalues"), multiplicities)
    if multiplicities is not None:
        raise BoundError("A Spectrum holds its own multiplicities. Leave multiplicities out.")
    return eigenvalues


@progress("Decomposing")
def gram_system(gram: ArrayLike, name: str = "gram") -> matrices.Eigensystem:
    """A user's Gram matrix, decomposed."""
    arguments.check_decomposable(len(arguments.points(gram, name)), name)
    return matrices.positive_semidefinite(gram, name)


@with_default_settings
def gram_spectrum(gram: ArrayLike) -> GramSpectrum:
    """The eigenvalues of gram / N, largest first, for the Gram matrix of N points.

    >>> spectrum = gram_spectrum([[2, 1], [1, 2]])
    >>> spectrum.eigenvalues, spectrum.target_power([3, 1])
    (array([1.5, 0.5]), array([4., 1.]))
    """
    system = gram_system(gram)
    size = len(system.matrix)
    caveat = (
        f"The {size:,} points stand for the whole population here, training points included, so the error "
        "falls to 0 as n nears their number. For the error on new points, use pilot_curve."
    )
    return GramSpectrum(
        system.eigenvalues / size,
        rounding=system.rounding / size,
        trace_error=system.rounding,
        name=f"Spectrum of a Gram matrix of {size:,} points",
        caveats=(caveat,),
        eigenvectors=system.eigenvectors,
    )


@with_default_settings
def power_law(exponent: float, *, modes: int = 100_000, scale: float = 1.0) -> Spectrum:
    """The endless spectrum scale * i**-exponent: the first `modes` listed, the rest as missing trace.

    >>> round(power_law(2).trace, 10)  # pi**2 / 6
    1.6449340668
    """
    from scipy.special import zeta

    exponent = arguments.number(exponent, "exponent", Domain.parse("(1, 100]"))
    modes, scale = read_count(modes, "modes", most=MAX_MODES), arguments.scale(scale, "scale")
    # Modes that underflowed would make an endless spectrum pass for one of finite rank.
    if (reach := (math.log(scale) - math.log(_LEAST_MODE)) / exponent) < math.log(modes):
        raise BoundError(
            f"With exponent {exponent:g}, the eigenvalues fall under {_LEAST_MODE:g} before mode {modes:,}. "
            f"Pass modes={int(math.exp(reach))} or fewer."
        )
    return Spectrum(
        scale * np.arange(1.0, modes + 1) ** -exponent,
        missing_trace=scale * float(zeta(exponent, modes + 1)),
        missing_largest=scale * (modes + 1.0) ** -exponent,
        name=f"Power-law spectrum with exponent {exponent:g}",
    )
