"""Linear models and two-layer ReLU networks, read from their weight arrays."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boundcalc.errors import BoundError, quoted
from boundcalc.foundation.ids import id_key, read_ids
from boundcalc.foundation.matrices import Floats, finite_array, matrix, require, vector

_ONE_EACH = "The weights must score each class against the rest, as LinearSVC's do and SVC's do not."


@dataclass(frozen=True, eq=False)
class Layer:
    weights: Floats  # inputs by outputs
    biases: Floats


@dataclass(frozen=True, eq=False)
class Classifier:
    """One output, whose sign is the class, or one for each of three or more classes."""

    hidden: Layer | None
    last: Layer
    has_bias: bool

    @property
    def is_network(self) -> bool:
        return self.hidden is not None

    @property
    def outputs(self) -> int:
        return self.last.weights.shape[1]

    @property
    def terms(self) -> int:
        """At least the number of roundings between an input and its normalised score."""
        return 2 * (len(self.last.weights) + (len(self.hidden.weights) if self.hidden else 0)) + 16

    def scores(self, inputs: Floats) -> Floats:
        if self.hidden:
            inputs = np.maximum(inputs @ self.hidden.weights + self.hidden.biases, 0)
        return inputs @ self.last.weights + self.last.biases

    def norms(self) -> Floats:
        """Each output's Euclidean or path norm, on inputs with a 1 appended.

        A network's last bias is one more hidden unit, which sees only that 1.
        """
        first = self.hidden or self.last
        lengths = np.hypot.reduce(np.vstack([first.biases, first.weights]), axis=0)
        return lengths @ np.abs(self.last.weights) + np.abs(self.last.biases) if self.hidden else lengths


def read_classifier(weights: Any, biases: Any, features: int) -> Classifier:
    is_layered = (
        isinstance(weights, list | tuple)
        and len(weights) > 0
        and finite_array(weights[0], "weights").ndim == 2
    )
    if not is_layered:
        rows = matrix(np.atleast_2d(finite_array(weights, "weights")), "weights", columns=features)
        hidden, last = None, _layer(rows.T, biases, "")
    elif len(weights) != 2:
        raise BoundError(
            f"weights must be one array, or a list of two for a network with one hidden layer; "
            f"got {len(weights)}. For deeper networks, see catalog.deep_frobenius."
        )
    elif biases is not None and (not isinstance(biases, list | tuple) or len(biases) != 2):
        raise BoundError("For a network, biases must be a list of two: the hidden layer's and the output's.")
    else:
        inner, outer = (None, None) if biases is None else biases
        hidden = _layer(matrix(weights[0], "weights[0]", rows=features), inner, "[0]")
        top = finite_array(weights[1], "weights[1]")
        last = _layer(
            matrix(top[:, None] if top.ndim == 1 else top, "weights[1]", rows=len(hidden.biases)),
            outer,
            "[1]",
        )
    if len(last.biases) == 2:  # of two scores, only the difference matters
        last = Layer(np.diff(last.weights), np.diff(last.biases))
    return Classifier(hidden, last, biases is not None)


def _layer(weights: Floats, biases: Any, place: str) -> Layer:
    size = weights.shape[1]
    biases = 0.0 if biases is None else biases
    offsets = vector(np.full(size, biases) if np.isscalar(biases) else biases, f"biases{place}", size)
    for name, values in ("weights", weights), ("biases", offsets):
        require(np.abs(values) <= 1e50, values, name + place, "be at most 1e50 in size", "Rescale the model.")
    if 0 < np.abs(weights).max() < 1e-50:
        raise BoundError(f"weights{place} are all below 1e-50 in size. Rescale the model.")
    return Layer(weights, offsets)


def class_indices(labels: Any, classes: Any, rows: int, count: int) -> NDArray[np.intp]:
    """Each label's position among the classes. Of two, the second is the one with positive scores."""
    ids = read_ids(labels, "labels", rows)
    keys = list(map(id_key, ids.distinct))
    usual = [-1, 1] if count == 2 and -1 in keys else range(count)
    names = usual if classes is None else np.ravel(classes).tolist()
    positions = {id_key(name): index for index, name in enumerate(names)}
    if not len(positions) == len(names) == count:
        raise BoundError(
            f"classes must name the model's {count} classes, once each; got {quoted(classes)}. " + _ONE_EACH
        )
    indices = np.array([positions.get(key, -1) for key in keys])[ids.codes]
    if indices.min() < 0:
        row = int(indices.argmin())
        label = ids.distinct[ids.codes[row]]
        raise BoundError(
            f"labels[{row}] is {quoted(label)}, which is not among {quoted(list(names))}. "
            "Pass the model's classes, in its order, as classes=."
        )
    return indices


def training_error(scores: Floats, truth: NDArray[np.intp]) -> float:
    """The share of examples that are not strictly right. Scores that are plainly of pairs are refused."""
    rows, outputs = np.arange(len(truth)), scores.shape[1]
    if outputs == 1:
        return float(np.mean((2 * truth - 1) * scores[:, 0] <= 0))
    error = float(np.mean((scores >= scores[rows, truth, None]).sum(axis=1) > 1))
    first, second = np.triu_indices(round((2 * outputs) ** 0.5 + 0.5), 1)
    if len(first) == outputs and truth.max() <= second.max():
        wins = (np.where(scores > 0, first, second) == truth[:, None]).sum(axis=1)
        if np.mean(wins < second.max()) < error / 2 and error > 0.2:
            raise BoundError(
                f"The weights fit the labels only as votes of one class against one. {_ONE_EACH}"
            )
    return error
