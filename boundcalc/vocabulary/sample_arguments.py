"""A sample from the keywords of `variables`, or from its table in a file."""

from __future__ import annotations

import keyword
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import sympy
from flint import fmpq

from boundcalc.errors import BoundError, quoted
from boundcalc.formula.nodes import rational
from boundcalc.formula.parser import as_expression
from boundcalc.formula.symbols import names_in, symbol
from boundcalc.foundation.arguments import read_count, read_flag, read_number, read_pair
from boundcalc.foundation.domains import POSITIVE
from boundcalc.foundation.wording import alternatives
from boundcalc.vocabulary.facts import UNIT_BOUNDS, Facts, Value, read_facts
from boundcalc.vocabulary.samples import N, Sample, numeric

#: The keywords that say something of each variable, and those that say something of the sample.
VARIABLE_KEYS = ("binary", "bounds", "mean", "variance", "variance_proxy")
SAMPLE_KEYS = ("n", "population", "dim", "norm")
_TAKEN = ("n", "eps", "delta", "value", "pi", "inf")


def read_sample(names: object, **keys: object) -> Sample:
    """A sample from the keywords of `variables`. With several names, a list gives one fact for each."""
    listed = _read_names(names)
    if extra := sorted(keys.keys() - {*VARIABLE_KEYS, *SAMPLE_KEYS}):
        known = alternatives([*VARIABLE_KEYS, *SAMPLE_KEYS], "and")
        raise BoundError(f"{quoted(extra[0])} is not a fact about a sample. They are {known}.")
    size, norm, dim = _read_size(keys.get("n")), keys.get("norm"), keys.get("dim")
    population = None if keys.get("population") is None else read_count(keys["population"], "population")
    if population and size.is_number and size > population:
        raise BoundError(f"A sample of {size} cannot be drawn from a population of {population}.")
    stated = {key: keys[key] for key in VARIABLE_KEYS if keys.get(key) is not None and keys[key] is not False}
    if norm is not None or dim is not None:
        if norm is None or stated or population or len(listed) > 1:
            raise BoundError("A sample of vectors takes one name and norm=, and may have dim= and n=.")
        dim = None if dim is None else read_count(dim, "dim")
        return Sample(listed, (Facts(),), size, read_positive(norm, "norm"), dim)
    spread = {key: _for_each(value, key, len(listed)) for key, value in stated.items()}
    facts = []
    for index, name in enumerate(listed):
        try:
            facts.append(_read_facts(population, **{key: values[index] for key, values in spread.items()}))
        except BoundError as problem:
            raise BoundError(f"{name}: {problem}") from None
    return Sample(listed, tuple(facts), size)


def _read_names(names: object) -> tuple[str, ...]:
    listed = names.replace(",", " ").split() if isinstance(names, str) else names
    if not isinstance(listed, list | tuple) or not listed or not all(isinstance(x, str) for x in listed):
        raise BoundError(f'Name the variables, as in "X" or "A B"; got {quoted(names)}.')
    for name in listed:
        symbol(name)
        if name in _TAKEN or keyword.iskeyword(name) or not name.isascii():
            raise BoundError(f"{quoted(name)} cannot name a variable. Choose another name, in ASCII.")
        if listed.count(name) > 1:
            raise BoundError(f"{name} is named twice.")
    return tuple(listed)


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def _for_each(value: Any, key: str, count: int) -> Sequence[Any]:
    if not _is_list(value):
        return [value] * count
    is_nested = any(map(_is_list, value))
    if not is_nested and (key == "bounds" or (key == "mean" and (count == 1 or isinstance(value, tuple)))):
        return [value] * count
    if not is_nested and key == "mean" and count == len(value) == 2:
        raise BoundError(
            f"mean={quoted(value)} could be one range or two means. Write (low, high) for one range, "
            "or [(a, a), (b, b)] for a mean apiece."
        )
    if len(value) != count:
        raise BoundError(f"{key} must be one fact for all the variables, or a list of {count}.")
    return value


def read_limit(value: object, name: str) -> sympy.Expr:
    """A number, which may be infinite, or a formula in parameters."""
    if isinstance(value, float) and math.isinf(value):
        return sympy.oo if value > 0 else -sympy.oo
    if not isinstance(value, str | sympy.Expr):
        return rational(read_number(value, name))
    found = as_expression(value)
    if taken := sorted(names_in(found) & {"eps", "delta", "value"}):
        raise BoundError(f"{name} cannot use {taken[0]}, which has a meaning of its own.")
    return found


def read_positive(value: object, name: str) -> sympy.Expr:
    found = read_limit(value, name)
    if found.is_number and not (found.is_finite and found > 0):
        read_number(float(found), name, POSITIVE)
    return found


def _read_size(value: object) -> sympy.Expr:
    size = N if value is None else read_limit(value, "n")
    if size.is_number:
        return sympy.Integer(read_count(size, "n"))
    counts = {name: sympy.Dummy(integer=True, positive=True) for name in size.free_symbols}
    if not size.xreplace(counts).is_integer:
        raise BoundError(f"n must always be a whole number, as 2*n and ceil(n/2) are; got {quoted(value)}.")
    return size


def _read_facts(
    population: int | None,
    binary: object = False,
    bounds: object = None,
    mean: object = None,
    variance: object = None,
    variance_proxy: object = None,
) -> Facts:
    def end(value: object, name: str) -> Value:
        return None if value is None or (found := read_limit(value, name)).is_infinite else found

    def ceiling(value: object, name: str) -> Value:
        return None if value is None or read_limit(value, name) is sympy.oo else read_positive(value, name)

    is_binary = read_flag(binary, "binary")
    bounds = UNIT_BOUNDS if is_binary and bounds is None else bounds
    facts = Facts(
        is_binary,
        None if bounds is None else read_pair(bounds, "bounds", read_limit),
        read_pair(mean, "mean", end) if _is_list(mean) else (end(mean, "mean"),) * 2,
        ceiling(variance, "variance"),
        ceiling(variance_proxy, "variance_proxy"),
        population,
    )
    bottom, top = facts.bounds or (-sympy.oo, sympy.oo)
    is_bounded = not (bottom.is_infinite or top.is_infinite)
    if is_bounded and isinstance(numeric(facts).bounds[0], fmpq):  # type: ignore[index]
        read_facts(**vars(numeric(facts)))
    if (top - bottom).is_extended_positive is False or bottom == top or (is_binary and not is_bounded):
        raise BoundError(f"bounds must be (low, high) with low below high; got {quoted(bounds)}.")
    ends = [bottom, *(limit for limit in facts.mean if limit is not None), top]
    if any((b - a).is_extended_negative for a, b in pairwise(ends)):
        raise BoundError(f"mean must be (low, high) in order, and within the bounds; got {quoted(mean)}.")
    return replace(facts, bounds=None) if bottom.is_infinite and top.is_infinite else facts
