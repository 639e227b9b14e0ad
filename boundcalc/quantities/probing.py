"""A search for two samples, one row apart, on which a Python function differs by more than is declared."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import sympy

from boundcalc.errors import BoundError, quoted
from boundcalc.foundation.matrices import Floats
from boundcalc.quantities.claims import Groundwork
from boundcalc.quantities.evaluation import on_draws
from boundcalc.vocabulary.expressions import Expression
from boundcalc.vocabulary.samples import Sample
from boundcalc.vocabulary.statistics import Call
from boundcalc.vocabulary.well_formed import samples_under

_SIZES = (2, 3, 7, 30, 200)
_PAIRS = 60
#: The most numbers that are drawn for one size.
_MAX_NUMBERS = 20_000_000


def probe(groundwork: Groundwork, call: Call) -> None:
    """It can refute the declaration, and cannot prove it."""
    whole, rng = replace(groundwork.expression, formula=call), np.random.default_rng(0)
    if (function := whole.function(call)).differences is None or function.code is None:
        return
    names = [name for name in whole.parameter_names() if name in groundwork.parameters]
    problem, is_tested = None, False
    for size in _SIZES if "n" in names else (0,):
        values = {name: size if name == "n" else groundwork.parameters[name].ordinary() for name in names}
        fixed = whole.substituted(
            {groundwork.parameters[k].symbol: sympy.Rational(str(v)) for k, v in values.items()}
        )
        for before, after in _neighbours(fixed, rng):
            try:
                first, second = (on_draws(fixed, draws, ()) for draws in (before, after))
            except Exception as failure:  # it may need more rows than this
                problem = failure
                break
            is_tested = True
            _judge(fixed, call, (before, after), (float(first), float(second)))
    if not is_tested:
        raise BoundError(
            f"{function.name} fails on the draws that its facts allow: {quoted(problem, 200)}"
        ) from problem


def _judge(
    fixed: Expression, call: Call, draws: tuple[dict[str, Floats], ...], values: tuple[float, float]
) -> None:
    function = fixed.function(call)
    limit, change = float(function.differences or 0), abs(values[0] - values[1])
    if not change <= limit * (1 + 1e-9) + 1e-12 * max(map(abs, values)) < np.inf:
        shown = [
            ", ".join(f"{k} = {np.array2string(v, threshold=8, precision=4)}" for k, v in d.items())
            for d in draws
        ]
        raise BoundError(
            f"One row can change {function.name} by more than the {limit:.6g} that is declared: it is "
            f"{values[0]:.6g} at {shown[0]}, and {values[1]:.6g} at {shown[1]}. "
            "Raise differences=, or narrow the bounds."
        )


def _neighbours(
    fixed: Expression, rng: np.random.Generator
) -> Iterator[tuple[dict[str, Floats], dict[str, Floats]]]:
    samples = samples_under(fixed.formula, fixed)
    numbers = sum(int(sample.size) * (sample.dim or len(sample.names)) for sample in samples)
    if numbers > _MAX_NUMBERS:
        raise BoundError(f"A declaration is probed on at most {_MAX_NUMBERS:,} numbers. Write the size as n.")
    for pair in range(min(_PAIRS * len(samples), max(_MAX_NUMBERS // numbers, 6))):
        style, changed = pair // len(samples) % 4, samples[pair % len(samples)]
        before = {k: v for sample in samples for k, v in _rows(sample, int(sample.size), style, rng).items()}
        after = {name: column.copy() for name, column in before.items()}
        row = (0, -1, int(rng.integers(int(changed.size))))[rng.integers(3)]
        for name, column in _rows(changed, 1, 0, rng).items():
            after[name][row] = column[0]
        yield before, after


def _rows(sample: Sample, count: int, style: int, rng: np.random.Generator) -> dict[str, Floats]:
    """By style: all at one corner, each at a corner, half at each of two corners, or anywhere."""
    if sample.norm is not None:
        directions = rng.normal(size=(1 if style == 0 else count, sample.dim or 3))
        directions *= float(sample.norm) / np.linalg.norm(directions, axis=1, keepdims=True)
        return {sample.names[0]: np.resize(directions, (count, directions.shape[1]))}
    drawn = {}
    for name, facts in zip(sample.names, sample.facts, strict=True):
        low, high = map(float, facts.bounds or (-sympy.oo, sympy.oo))
        # No limit on a variance rules out a rare value that is far away.
        far = 10.0 ** rng.integers(0, 7)
        low = low if np.isfinite(low) else min(high, 0) - far
        high = high if np.isfinite(high) else max(low, 0) + far
        shares = (
            np.full(count, rng.integers(2)),
            rng.integers(2, size=count),
            np.arange(count) % 2,
            rng.random(count).round() if facts.binary else rng.random(count),
        )[style]
        drawn[name] = np.where(shares == 1, high, low + (high - low) * shares)
    return drawn
