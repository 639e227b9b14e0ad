"""Assertions on draws from finitely many outcomes, in total variation distance."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Set
from itertools import islice
from typing import Any

import numpy as np

from boundcalc.errors import BoundError, quoted
from boundcalc.formula.special.binomial import Counts
from boundcalc.foundation.arguments import Number, Seed, read_float
from boundcalc.foundation.domains import NONNEGATIVE
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.progress import progress
from boundcalc.foundation.search import least_count
from boundcalc.testing.contract import (
    FLAKE_RATE,
    LARGEST_BATCH,
    MAX_DRAWS,
    Passed,
    Promise,
    Sample,
    Source,
    require_feasible,
)

_MOST_OUTCOMES = 200_000  # that two functions are compared on
_MOST_LISTED = 10**6
_PLAIN = frozenset({int, str, float, bool})


@with_default_settings
def assert_categorical(
    sample: Sample,
    outcomes: Iterable[Any] | Mapping[Any, Number],
    *,
    tolerance: Number,
    flake_rate: Number = FLAKE_RATE,
    seed: Seed = None,
) -> Passed:
    """Assert that draws are uniform on a list of outcomes, or follow a mapping from outcomes to chances.

    The distance is total variation: the greatest error in the chance of any set of outcomes. A list or an
    array counts as the tuple of its entries. A draw that is none of the outcomes fails the test.

    >>> from itertools import permutations
    >>> assert_categorical(lambda rng: rng.permutation(3), permutations(range(3)), tolerance=0.05, seed=0)
    Passed: off by ... of ... allowed, on ... draws.
    """
    __tracebackhide__ = True
    law, promise = _read_law(outcomes), Promise.read(tolerance, flake_rate, seed)
    chances = np.array(list(law.values()))
    promise.require_fallible(promise.tolerance < 1)
    n, allowed = categorical_design(chances, promise)
    tally = _tally(Source(sample, promise.seed), n, law)
    if len(tally) > len(law):
        stray = list(tally)[len(law)]
        raise AssertionError(f"The draw {quoted(stray)} is not possible. Repeat with seed={promise.seed}.")
    errors = np.array(list(tally.values())) / n - chances
    worst = list(law)[np.abs(errors).argmax()]
    finding = (
        f"{len(+tally):,} of the {len(law):,} outcomes came up, and the share of {quoted(worst)} is "
        f"{tally[worst] / n:.4g}, not {law[worst]:.4g}. In total variation"
    )
    return promise.conclude(finding, float(np.abs(errors).sum() / 2), n, allowed)


def categorical_design(chances: Floats, promise: Promise) -> tuple[int, float]:
    """The number of draws, and the distance that passes.

    The distance of a correct sample is over its mean by `slack` with chance at most the flake rate, by
    McDiarmid's inequality. A wrong law is off on one fixed set, which Hoeffding's inequality covers.
    """
    level, tolerance = -math.log(promise.flake_rate), promise.tolerance
    rates, repeats = np.unique(chances[chances < 1], return_counts=True)

    def slack(n: int) -> float:
        return math.sqrt(level / (2 * n))

    def noise(n: int) -> float:  # De Moivre's formula for the mean deviation of a binomial count
        hits = np.minimum(np.floor(n * rates) + 1, n)
        masses = np.exp(Counts(hits, n - hits, n * rates, n * (1 - rates), hits - n * rates).log_mass())
        return float(repeats @ (hits * (1 - rates) * masses)) / n * (1 + 1e-6)

    require_feasible(least := level / 2 / tolerance / tolerance, MAX_DRAWS)
    n = least_count(lambda n: noise(n) + 2 * slack(n) < 2 * tolerance, math.ceil(least))
    require_feasible(n, MAX_DRAWS)
    return n, noise(n) + slack(n)


def compare_outcomes(ours: Source, theirs: Source, promise: Promise) -> Passed:
    """Rounds of doubling size, each with half of the flake rate that is left, until one decides.

    By convexity the distance between two samples is on average at least that between their laws, so
    McDiarmid's inequality limits the true one however many outcomes there are. A difference is proved on the
    set of outcomes that earlier rounds picked, by Hoeffding's inequality on this round alone.
    """
    __tracebackhide__ = True
    tolerance, level, n = promise.tolerance, -math.log(promise.flake_rate), 0
    excess: Counter[Hashable] = Counter()
    halvings = 0
    while True:
        halvings += 1
        size = math.ceil(level / tolerance**2 * 2 ** (halvings - 3))
        first, second = _tally(ours, size), _tally(theirs, size)
        first.subtract(second)
        picked = [outcome for outcome, surplus in excess.items() if surplus > 0]
        lead = sum(first[outcome] for outcome in picked) / size
        excess.update(first)
        n, risk = n + size, level + halvings * math.log(2)
        if lead > max(tolerance, math.sqrt(risk / size)):
            finding = (
                f"{len(picked):,} of the outcomes, such as {quoted(max(picked, key=excess.__getitem__))}, "
                "come up more often than in the reference"
            )
            return promise.conclude(finding, lead, n)
        distance, allowed = sum(map(abs, excess.values())) / (2 * n), 2 * tolerance - math.sqrt(risk / n)
        if distance < allowed:
            return promise.conclude("", distance, n, allowed)
        _require_few(len(excess))


def _require_few(outcomes: int) -> None:
    if outcomes > _MOST_OUTCOMES:
        raise BoundError(
            f"There are over {_MOST_OUTCOMES:,} different outcomes, too many to compare one by one. "
            "Compare a number computed from each draw, or use a smaller case."
        )


def _read_law(outcomes: Any) -> dict[Hashable, float]:
    """The outcomes that are possible, and their chances. One that is listed twice is twice as likely."""
    if isinstance(outcomes, Mapping) or hasattr(outcomes, "iloc"):
        pairs = [
            (_key(outcome), read_float(chance, f"The chance of {quoted(outcome)}", NONNEGATIVE))
            for outcome, chance in outcomes.items()
        ]
    elif isinstance(outcomes, Iterable):
        if len(listed := [*islice(outcomes, _MOST_LISTED + 1)]) > _MOST_LISTED:
            raise BoundError(
                f"There are over {_MOST_LISTED:,} outcomes, which is the limit. Use a smaller case."
            )
        pairs = [(_key(outcome), 1 / len(listed)) for outcome in listed]
    else:
        raise BoundError(f"outcomes must be a list, or a mapping to chances; got {quoted(outcomes)}.")
    if abs((total := math.fsum(chance for _, chance in pairs)) - 1) > 1e-6:
        raise BoundError(
            f"The chances of the outcomes must sum to 1; got {total:.9g}. Divide weights by their sum."
        )
    law: dict[Hashable, float] = {}
    for key, chance in (pair for pair in pairs if pair[1]):
        law[key] = law.get(key, 0) + chance / total
    return law


def _tally(source: Source, n: int, possible: Collection[Hashable] = ()) -> Counter[Hashable]:
    """The possible outcomes come first, in their order. It ends early at any other."""
    tally = Counter(dict.fromkeys(possible, 0))
    with progress("Drawing", n / LARGEST_BATCH) as work:
        for batch in work.counted(source.batches(n)):
            tally.update(_keys(batch))
            if not possible:
                _require_few(len(tally))
            elif len(tally) > len(possible):
                break
    return tally


def _keys(batch: Any) -> Iterable[Hashable]:
    if isinstance(batch, np.ndarray) and batch.dtype.kind in "biufU" and batch.ndim <= 2 and batch.size:
        return batch.tolist() if batch.ndim == 1 else zip(*batch.T.tolist(), strict=True)
    return map(_key, batch.tolist() if hasattr(batch, "tolist") else batch)


def _key(outcome: Any) -> Hashable:
    if hasattr(outcome, "tolist"):
        outcome = outcome.tolist()
    if isinstance(outcome, list | tuple):
        return tuple(outcome) if _PLAIN.issuperset(map(type, outcome)) else tuple(map(_key, outcome))
    if isinstance(outcome, Set):
        return frozenset(outcome)
    if not isinstance(outcome, Hashable):
        raise BoundError(f"An outcome must be hashable, or a list, set or array; got {quoted(outcome)}.")
    return outcome
