"""A predicted learning curve, and the sample size at which it reaches an error."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from boundcalc.errors import BoundError, NoSolution, quoted
from boundcalc.foundation.arguments import Number
from boundcalc.foundation.display import Sheet
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.progress import progress
from boundcalc.foundation.result import Result
from boundcalc.kernels import arguments
from boundcalc.kernels.columns import column_table
from boundcalc.kernels.simulation import Simulation

_MAX_POINTS = 1_000_000
_SCAN = 128


class Prediction(NamedTuple):
    """One entry for each sample size."""

    kappa: Floats
    overfitting: Floats
    learnability: Floats
    test_mse: Floats
    train_mse: Floats


class CurveModel(Protocol):
    """What a learning curve is predicted from."""

    @property
    def ridge(self) -> float: ...

    @property
    def description(self) -> str: ...

    def predict(self, n: Floats) -> Prediction: ...

    def caveats(self, n: Floats, prediction: Prediction) -> list[str]: ...

    def mode_learnabilities(self, kappa: Floats) -> Floats: ...

    def landmarks(self) -> Floats:
        """Increasing sizes from 1 to the last that can be predicted, with no peak hidden between two."""

    def out_of_reach(self, largest: int) -> str:
        """Why an error that is not reached at the last landmark cannot be offered."""


@dataclass(frozen=True, repr=False, eq=False)
class LearningCurve(Result):
    """The expected errors of kernel ridge regression: an estimate, not a guarantee.

    The numbers are floats for one n, and arrays of the shape of n otherwise. `test_mse` includes the label
    noise. `learnability` is E[f fhat] / E[f^2], and `overfitting` the factor by which sampling inflates
    what is not learned. `caveats` say where the estimate is poor. `simulation` holds measured errors to
    draw beside it, once `beside` has attached them.
    """

    n: Any
    kappa: Any
    overfitting: Any
    learnability: Any
    test_mse: Any
    train_mse: Any
    caveats: tuple[str, ...]
    model: CurveModel
    simulation: Simulation | None = None

    kind = "estimate"
    exported = ("n", *Prediction._fields, "ridge", "kind", "description", "caveats", "simulation")

    @classmethod
    @with_default_settings
    @progress("Predicting")
    def of(cls, model: CurveModel, n: ArrayLike) -> LearningCurve:
        sizes = arguments.whole_numbers(n, "n")
        if sizes.size > _MAX_POINTS:
            raise BoundError(f"n has {sizes.size:,} values, and the limit is {_MAX_POINTS:,}. Pass fewer.")
        prediction = model.predict(sizes.ravel())
        shaped = [values.reshape(sizes.shape) for values in (sizes.astype(np.int64), *prediction)]
        fields = dict(zip(("n", *Prediction._fields), shaped, strict=True))
        numbers: dict[str, Any] = {name: v if sizes.ndim else v.item() for name, v in fields.items()}
        caveats = (*model.caveats(sizes.ravel(), prediction), *_shared_caveats(sizes.ravel(), prediction))
        return cls(**numbers, caveats=caveats, model=model)

    @property
    def ridge(self) -> float:
        return self.model.ridge

    @property
    def description(self) -> str:
        return self.model.description

    @property
    @with_default_settings
    def mode_learnabilities(self) -> Floats:
        """eigenvalue / (eigenvalue + kappa), with the levels along the last axis."""
        return self.model.mode_learnabilities(np.asarray(self.kappa))

    def at(self, n: ArrayLike) -> LearningCurve:
        """The same prediction at other sample sizes."""
        return replace(LearningCurve.of(self.model, n), simulation=self.simulation)

    def beside(self, simulation: Simulation) -> LearningCurve:
        """This curve with measured errors attached, for printing and plotting."""
        if not isinstance(simulation, Simulation):
            raise BoundError(
                f"simulation must come from simulate or simulate_holdout; got {quoted(simulation)}."
            )
        if simulation.ridge != self.ridge:
            raise BoundError(
                f"The simulation has ridge {simulation.ridge:g} and the curve {self.ridge:g}. Use the same."
            )
        return replace(self, simulation=simulation)

    @with_default_settings
    def samples_needed(self, test_mse: float) -> int:
        """The least n from which on the predicted error is at most test_mse, as far as the curve reaches."""
        return least_size(self.model, test_mse)

    def sheet(self) -> Sheet:
        table = column_table({name: getattr(self, name) for name in ("n", *Prediction._fields)})
        measured = Sheet("") if self.simulation is None else self.simulation.sheet()
        title = "Kernel regression by eigenlearning: an estimate, not a guarantee"
        return Sheet(title, [self.description, table, measured.title, *measured.blocks, *self.caveats])


def least_size(model: CurveModel, test_mse: Number) -> int:
    """The size after the last at which the error is too high. A curve can fall, peak and fall again."""
    target = arguments.number(test_mse, "test_mse")
    sizes = model.landmarks()
    last = float(model.predict(sizes[-1:]).test_mse[0])
    if last > target:
        errors = model.predict(sizes).test_mse
        best, dip = float(errors.min()), ""
        if best <= target:
            dip = f" It dips to {best:.6g} at n = {sizes[errors.argmin()]:.0f}, and rises again."
        raise NoSolution(
            f"The predicted test_mse does not settle under {target:g}: it is {last:.6g} at n = "
            f"{sizes[-1]:g}.{dip} {model.out_of_reach(int(sizes[-1]))}",
            best=last,
        )
    while True:
        failure = _last_failure(model, sizes[:-1], target)
        if failure is None:
            return int(sizes[0])
        low, high = sizes[failure], sizes[failure + 1]
        if high - low == 1:
            return int(high)
        sizes = np.unique(np.linspace(low + 1, high, 32).round())


def _last_failure(model: CurveModel, sizes: Floats, target: float) -> int | None:
    for end in range(len(sizes), 0, -_SCAN):
        start = max(0, end - _SCAN)
        failures = np.flatnonzero(model.predict(sizes[start:end]).test_mse > target)
        if len(failures):
            return start + int(failures[-1])
    return None


def _shared_caveats(n: Floats, prediction: Prediction) -> list[str]:
    caveats = []
    if n.min() < 10:
        caveats.append("Below n = 10, single training sets stray far from the mean that is estimated.")
    if prediction.overfitting.max() > 10:
        caveats.append(
            f"Near n = {n[prediction.overfitting.argmax()]:.0f} the fit barely interpolates, so real errors "
            "scatter widely and their mean may be infinite. A ridge removes the peak."
        )
    return caveats
