"""The arguments that kernel functions share, and the limits on their size."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boundcalc.errors import BoundError, quoted
from boundcalc.foundation import matrices
from boundcalc.foundation.arguments import Number, read_float
from boundcalc.foundation.columns import aligned, column_names
from boundcalc.foundation.domains import POSITIVE, Domain
from boundcalc.foundation.matrices import Floats

# Anything that maps two matrices of points, one point a row, to the matrix of kernel values.
KernelFunction = Callable[[Floats, Floats], Any]

MAX_ENTRIES = 500_000_000  # 4 GB of float64
MAX_DECOMPOSED = 10_000  # an eigendecomposition of this size takes minutes
MAX_SAMPLES = 10**15  # floats count exactly up to here
ROUND_UP = 1 + 1e-12  # a factor above the rounding error of a norm or a square root
_LARGEST = 1e100  # so that squares and their sums stay finite


def number(value: Number, name: str, domain: Domain = POSITIVE) -> float:
    """One real number of a domain, small enough to square."""
    if abs(result := read_float(value, name, domain)) > _LARGEST:
        raise BoundError(f"{name} must be at most {_LARGEST:g} in size; got {quoted(value)}. Rescale it.")
    return result


def scale(value: Number, name: str) -> float:
    """A positive number whose products with others of its kind cannot underflow."""
    if (result := number(value, name)) < 1 / _LARGEST:
        raise BoundError(f"{name} must be at least {1 / _LARGEST:g}; got {quoted(value)}. Rescale it.")
    return result


def moderate(array: Floats, name: str) -> Floats:
    """The array, if its entries can be squared and summed."""
    matrices.require(
        np.abs(array) <= _LARGEST, array, name, f"be at most {_LARGEST:g} in size", "Rescale it."
    )
    return array


def points(values: ArrayLike, name: str, dim: int | None = None) -> Floats:
    """A matrix with one point a row."""
    return moderate(matrices.matrix(values, name, columns=dim), name)


def labels_of(values: ArrayLike, length: int, name: str = "labels") -> Floats:
    """One real label a point."""
    return moderate(matrices.vector(values, name, length), name)


def examples(inputs: ArrayLike, labels: ArrayLike, dim: int | None = None) -> tuple[Floats, Floats]:
    """Points and their labels, paired by index where both have one."""
    inputs, labels = aligned({"inputs": inputs, "labels": labels})
    x = points(inputs, "inputs", dim)
    return x, labels_of(labels, len(x))


def point_pair(x: ArrayLike, y: ArrayLike | None) -> tuple[Floats, Floats]:
    """The two arguments of a kernel. They are one object if the Gram matrix is wanted."""
    names = [list(each) for each in map(column_names, (x, y)) if each is not None]
    if len(names) == 2 and names[0] != names[1] and set(names[0]) & set(names[1]):
        raise BoundError("x and y have different columns, or the same in another order. Align them.")
    left = points(x, "x")
    right = left if y is None or y is x else points(y, "y", left.shape[1])
    check_size(len(left), len(right), "The kernel matrix")
    return left, right


def whole_numbers(values: ArrayLike, name: str, least: int = 1, most: float = MAX_SAMPLES) -> Floats:
    """Whole numbers in any shape, held as floats."""
    array = matrices.finite_array(values, name)
    if np.asarray(values).dtype.kind == "b":
        raise BoundError(
            f"{name} must hold whole numbers; got truth values. For a mask, pass numpy.flatnonzero(mask)."
        )
    matrices.require(array == np.floor(array), array, name, "be whole", "Round it.")
    matrices.require((array >= least) & (array <= most), array, name, f"lie between {least} and {most:g}")
    return array


def check_size(rows: int, columns: int, what: str) -> None:
    if rows * columns > MAX_ENTRIES:
        raise BoundError(
            f"{what} would have {rows:,} by {columns:,} entries, and the limit is {MAX_ENTRIES:,}. "
            "Work in batches, or on a subsample."
        )


def check_decomposable(size: int, name: str) -> None:
    if size > MAX_DECOMPOSED:
        raise BoundError(
            f"{name} has {size:,} points, and the limit is {MAX_DECOMPOSED:,}. Pass a subsample."
        )


def kernel_matrix(kernel: KernelFunction, x: Floats, y: Floats) -> Floats:
    """What a user's kernel returns, checked."""
    if not callable(kernel) or isinstance(kernel, type):
        raise BoundError(
            "kernel must be a function of two matrices of points, such as Gaussian(bandwidth=1); "
            f"got {quoted(kernel)}."
        )
    try:
        values = kernel(x, y)
    except BoundError:
        raise
    except (TypeError, ValueError) as problem:
        raise BoundError(
            "kernel must take two matrices of points, one point a row, and return the matrix of its values. "
            f"On shapes {x.shape} and {y.shape} it raised {quoted(problem, 100)}."
        ) from problem
    return matrices.matrix(values, "the kernel matrix", len(x), len(y))
