"""How many random features are enough: for one pair of points, for a data set, and for a function."""

from __future__ import annotations

from collections.abc import Mapping, Sized
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from boundcalc import catalog
from boundcalc.errors import BoundError
from boundcalc.foundation.arguments import Number, read_count, read_delta, read_number
from boundcalc.foundation.display import Sheet, Table
from boundcalc.foundation.domains import POSITIVE
from boundcalc.foundation.exact import show
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.progress import progress
from boundcalc.foundation.result import Result
from boundcalc.kernels import arguments
from boundcalc.kernels.fourier import Form, columns_per_frequency, fourier_variance, stationary
from boundcalc.kernels.geometry import tiles
from boundcalc.kernels.stationary import StationaryKernel

_ENTRIES = {
    "paired": ["random_fourier_kernel"],
    "phase": ["random_fourier_phase", "random_fourier_phase_sharp"],
}
# How far one frequency's term can be from its mean: it lies in [-1, 1] or in [-2, 2], and the mean in [0, 1].
_MAX_DEVIATION = {"paired": 2, "phase": 3}


@dataclass(frozen=True, repr=False)
class FeatureCount(Result):
    """A number of columns that is enough. `rows` has the number that each applicable bound asks for."""

    guarantee: str
    rows: Mapping[str, int]

    exported = ("features", "method", "guarantee", "rows")

    @property
    def method(self) -> str:
        return min(self.rows, key=self.rows.__getitem__)

    @property
    def features(self) -> int:
        return self.rows[self.method]

    def __index__(self) -> int:
        return self.features

    def sheet(self) -> Sheet:
        table = Table(["bound", "features"], [[name, f"{count:,}"] for name, count in self.rows.items()])
        return Sheet(f"{self.features:,} random features are enough", [self.guarantee, table])


@with_default_settings
def features_for_pair(*, eps: float, delta: float, form: Form = "paired") -> FeatureCount:
    """The Fourier features that put the kernel of one fixed pair within eps, for any stationary kernel.

    >>> features_for_pair(eps=0.1, delta=0.05).features
    1476
    """
    return _for_pairs(1, "the estimated kernel of one fixed pair is", eps, delta, form)


@with_default_settings
@progress("Counting features")
def features_for_dataset(
    inputs: ArrayLike,
    *,
    eps: float,
    delta: float,
    kernel: StationaryKernel | None = None,
    form: Form = "paired",
) -> FeatureCount:
    """The Fourier features that put every entry of a Gram matrix within eps.

    `inputs` is the matrix of points, or their number. Given the points and the kernel, the largest variance
    over the pairs is used too, which usually lowers the count.

    >>> features_for_dataset(1000, eps=0.1, delta=0.05).features
    6726
    """
    columns, variance = columns_per_frequency(form), None
    if isinstance(inputs, Sized) and not isinstance(inputs, str) and getattr(inputs, "ndim", None) != 0:
        x = arguments.points(inputs, "inputs")
        size = len(x)
        if kernel is not None:
            arguments.check_size(size, size // 2, "Half of the Gram matrix")
            largest = max(
                fourier_variance(kernel, x[i], x[j], form=form).max() for i, j in tiles(size, size, True)
            )
            variance = float(largest) / columns + 1e-12  # above its rounding error
    elif kernel is not None:
        raise BoundError(f"{stationary(kernel)} helps only with the points. Pass them, or leave kernel out.")
    else:
        size = read_count(inputs, "inputs, as a number of points,", most=arguments.MAX_SAMPLES)
    # Paired features have length 1, so the diagonal is exact. With phases it is random too.
    pairs = max(1, size * (size - 1 if form == "paired" else size + 1) // 2)
    subject = f"all entries of the estimated Gram matrix of {size:,} fixed points are"
    return _for_pairs(pairs, subject, eps, delta, form, variance)


@with_default_settings
def features_for_function(*, eps: float, delta: float, max_coefficient: float) -> FeatureCount:
    """The random features whose span comes within eps, in L2(P), of one function f = E a(w) phi(w; .).

    It needs |phi| <= 1 and |a| <= max_coefficient. eps bounds the norm, not its square.

    >>> features_for_function(eps=0.1, delta=0.05, max_coefficient=1).features
    1189
    """
    size = read_number(max_coefficient, "max_coefficient", POSITIVE)
    level, risk = read_number(eps, "eps", POSITIVE), read_delta(delta)
    entry = catalog.get("random_features_approximation")
    guarantee = (
        f"Except with probability {show(risk)}, a combination of the features is within {show(level)} in "
        f"L2(P) of one fixed f = E a(w) phi(w; .), where |phi| <= 1 and |a| <= {show(size)}."
    )
    return FeatureCount(guarantee, {entry.id: entry.solve("n", eps=level, delta=risk, max_coefficient=size)})


def _for_pairs(
    pairs: int, subject: str, eps: Number, delta: Number, form: Form, variance: float | None = None
) -> FeatureCount:
    columns = columns_per_frequency(form)
    level, risk = read_number(eps, "eps", POSITIVE), read_delta(delta)
    extras: dict[str, dict[str, Any]] = {name: {} for name in _ENTRIES[form]}
    if variance is not None:
        extras["bennett"] = {"variance": variance, "max_deviation": _MAX_DEVIATION[form]}
    rows = {
        name: columns * catalog.get(name).solve("n", eps=level, delta=risk / pairs, **extra)
        for name, extra in extras.items()
    }
    kernel = "a real stationary kernel with k(x, x) = 1" if variance is None else "the kernel given"
    guarantee = (
        f"Except with probability {show(risk)}, {subject} within {show(level)} of the truth, on both sides. "
        f"This is for the form {form!r}, and {kernel}."
    )
    return FeatureCount(guarantee, rows)
