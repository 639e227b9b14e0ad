"""A limit on a trained classifier's true error, from its margins on its own training data.

Dividing a model by its norm changes no prediction, so the norm and the margin enter only as their ratio. One
union over a grid of that ratio, fixed in advance, pays for choosing both after training.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from flint import fmpq
from numpy.typing import ArrayLike

from boundcalc.catalog import get
from boundcalc.foundation.arguments import Number, read_number
from boundcalc.foundation.columns import aligned, column_names
from boundcalc.foundation.display import Sheet
from boundcalc.foundation.domains import POSITIVE
from boundcalc.foundation.exact import EPSILON, float_above, float_below, nearest_float
from boundcalc.foundation.matrices import Floats, matrix, require
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.progress import progress
from boundcalc.foundation.wording import confidence, rounded_up
from boundcalc.procedures.common.record import Column, Coverage, Procedure
from boundcalc.procedures.common.results import Guarantee, independent
from boundcalc.procedures.common.scores import Data, read_risk
from boundcalc.procedures.engines.classifiers import (
    Classifier,
    class_indices,
    read_classifier,
    training_error,
)

_STEPS_PER_DOUBLING = 4
_SLACK = 1 + 1e-12
_SINGLE_ROUNDING = 1 + 1e-6  # admits unit vectors that were normalised in float32


@dataclass(frozen=True, repr=False, eq=False)
class MarginCertificate(Guarantee):
    """With probability 1 - delta, the true error is at most `upper`.

    `bound` is the figure before it is capped at 1: `margin_error`, the share of training examples with a
    margin of at most `margin`, plus a penalty. With more than two classes, both are summed over one problem
    for each class against the rest, and `margin` and `norm` have an entry for each.
    """

    upper: float
    bound: float
    training_error: float
    margin_error: float
    margin: float | list[float]
    norm: float | list[float]
    chance: float  # the error of guessing a class at random
    n: int
    method: str
    side: Literal["upper"] = "upper"

    @property
    def vacuous(self) -> bool:
        return self.bound >= 1

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"vacuous": self.vacuous}

    def sheet(self) -> Sheet:
        title = f"{confidence(self.delta)}, the true error is at most {rounded_up(self.upper)}."
        advice = "An interval from held-out examples will be far tighter."
        verdict = f"That is no better than guessing. {advice}" if self.upper >= self.chance else ""
        if self.vacuous:
            title = f"VACUOUS: the bound on the error is {rounded_up(self.bound)}, and no error can exceed 1."
            verdict = f"It proves nothing about this model, good or bad. {advice}"
        rows = [
            ("training error", f"{self.training_error:.4g}"),
            ("within the margin", f"{self.margin_error:.4g}"),
            ("penalty", f"{self.bound - self.margin_error:.4g}"),
            *(
                (name, ", ".join(f"{x:.4g}" for x in np.atleast_1d(getattr(self, name))))
                for name in ("margin", "norm")
            ),
            ("n", f"{self.n:,}"),
            ("method", self.method),
        ]
        return Sheet(title, [verdict, *self._facts(*rows)])


@with_default_settings
@progress("Certifying")
def margin_certificate(
    inputs: ArrayLike,
    labels: Data,
    *,
    weights: ArrayLike | Sequence[ArrayLike],
    biases: ArrayLike | Sequence[ArrayLike] | None = None,
    classes: ArrayLike | None = None,
    input_norm: Number | None = None,
    delta: Number = 0.05,
) -> MarginCertificate:
    """A limit on the true error of a linear model or two-layer ReLU network, from its training data.

    The arrays are laid out as scikit-learn's: `coef_` and `intercept_` for a linear model, the lists `coefs_`
    and `intercepts_` for a network, and `classes_` unless the labels are 0/1, -1/+1 or positions. If the
    Euclidean norm of every possible input is known beforehand to be at most `input_norm`, that is used.
    Of three or more classes, the highest score must win: `SVC`'s one-against-one weights do not fit.

    >>> labels = np.arange(10_000) % 2
    >>> result = margin_certificate(2.0 * labels[:, None] - 1, labels, weights=[3.0], input_norm=1)
    >>> result.training_error, round(result.upper, 3)
    (0.0, 0.039)
    """
    inputs, labels = aligned({"inputs": inputs, "labels": labels})
    if column_names(weights) is None or not np.array_equal(column_names(weights), column_names(inputs)):
        inputs, weights = aligned({"inputs": inputs, "weights": weights}, broadcast=True)
    points, risk = matrix(inputs, "inputs"), read_risk(delta)
    require(np.abs(points) <= 1e100, points, "inputs", "be at most 1e100 in size", "Rescale them.")
    model = read_classifier(weights, biases, points.shape[1])
    truth = class_indices(labels, classes, len(points), max(model.outputs, 2))
    lengths = np.linalg.norm(points, axis=1)
    hypotheses: tuple[str, ...] = (
        independent("examples"),
        "the features, and their scaling, were chosen without them",
    )
    if model.is_network:
        hypotheses += ("the hidden units are ReLUs",)
    if model.outputs > 1:
        hypotheses += (
            "the class with the highest score is predicted (one against the rest, not against one)",
        )
    known = None
    if input_norm is not None:
        known = float_above(read_number(input_norm, "input_norm", POSITIVE)) * _SINGLE_ROUNDING
        require(
            lengths <= known, lengths, "the norms of inputs", "be at most input_norm", "Raise input_norm."
        )
        hypotheses += (f"no input has a norm above {known:.5g}",)
        known = math.hypot(known, model.has_bias)
    lengths = np.hypot(lengths, float(model.has_bias))  # a bias is the weight of a constant input, 1

    scores, norms = model.scores(points), model.norms()
    signs = np.where(truth[:, None] == (np.arange(model.outputs) if model.outputs > 1 else 1), 1.0, -1.0)
    # The margins are lowered by a bound on their rounding, so that none counts as larger than it is.
    margins = (
        signs * scores / np.where(norms > 0, norms * _SLACK, 1) - (model.terms * EPSILON * lengths)[:, None]
    )
    complexity = _unit_complexity(model, lengths, known)
    entry = "margin_bound_empirical" if known is None else "margin_bound"
    # A wrong class wins only if some output has the wrong sign, so the outputs' errors add up to a limit.
    bounds, within, chosen = np.transpose(
        [_best_on_grid(column, entry, complexity, known, risk / model.outputs) for column in margins.T]
    )
    bound = float(bounds.sum()) * _SLACK
    return MarginCertificate(
        min(bound, 1.0),
        bound,
        training_error(scores, truth),
        float(within.sum()),
        (chosen * norms).squeeze().tolist(),
        norms.squeeze().tolist(),
        1 - 1 / max(model.outputs, 2),
        len(points),
        entry,
        delta=nearest_float(risk),
        hypotheses=hypotheses,
    )


def _unit_complexity(model: Classifier, lengths: Floats, known: float | None) -> float:
    """The Rademacher complexity of the models of norm 1: on any sample if the inputs' norm is known."""
    n = len(lengths)
    entry, name = (
        ("two_layer_path_norm", "path_norm") if model.is_network else ("linear_l2_rademacher", "weight_norm")
    )
    measured = math.sqrt(float(lengths @ lengths) / n)
    reach = max(known or measured, 1e-100) * (1 + (n + model.terms) * EPSILON)
    unit_norm: dict[str, Any] = {name: 1}
    return get(entry).solve("value", n=n, input_norm=reach, **unit_norm)


def _best_on_grid(
    margins: Floats, entry: str, complexity: float, largest: float | None, delta: fmpq
) -> tuple[float, float, float]:
    """The least bound over the grid, its share within the margin, and its margin.

    Step k from the start has the share 1/((k + 1)(k + 2)) of delta, and those add up to 1. The grid runs down
    from the largest possible margin if that is known, and otherwise both ways from 1, on half of delta each.
    """
    start, share = (largest, delta) if largest else (1.0, delta / 2)
    # Margins below the complexity give a penalty above 2, and those above the largest leave nothing outside.
    top = max(float(margins.max()), complexity)
    ends = [
        math.floor(_STEPS_PER_DOUBLING * math.log2(end / start)) for end in (min(complexity, top / 16), top)
    ]
    steps = np.arange(ends[0], ends[1] + 1)
    steps = np.minimum(steps, 0) if largest else steps
    grid = start * 2.0 ** (steps / _STEPS_PER_DOUBLING)
    k = np.where(steps > 0, steps - 1, -steps)
    deltas = float_below(share) / ((k + 1) * (k + 2) * _SLACK)
    within = np.searchsorted(np.sort(margins), grid * _SLACK, "right") / len(margins)
    bounds = within + get(entry).solve(
        "eps", n=len(margins), delta=deltas, margin=grid, complexity=complexity
    )
    best = int(bounds.argmin())
    return float(bounds[best]), float(within[best]), float(grid[best])


PROCEDURE = Procedure(
    margin_certificate,
    columns=(
        Column("inputs", "One column for each feature.", "table"),
        Column("labels", "Each row's class."),
    ),
    coverage=Coverage(
        lambda law, given: (
            law.chances
            @ ((law.scores["inputs"] @ given["weights"] + given["biases"] > 0) != law.scores["labels"])
        ),
        lambda result, error: error <= result.upper,
        tried={
            "weights": ([0, 1], [-1, 3]),
            "biases": (2,),
            "classes": ([0, 1],),
            "input_norm": (None, 1.5),
        },
        rows=150,
    ),
)
