"""Worlds in which to check the limits for strata and pools. Miss rates are exact sums over all samples."""

from __future__ import annotations

import math
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.special import comb

from boundcalc.checking.scenarios import AtMost, Cases, Setting, scenario
from boundcalc.checking.scenarios.misses import some_delta
from boundcalc.foundation.matrices import Floats
from boundcalc.procedures.engines.horizon import horizon_lower
from boundcalc.procedures.interval import interval


@scenario("stratified_miss", meets=("independent", "common_mean_in_strata", "unit_interval"), milliseconds=60)
def unequal_strata_of_scores(s: Setting) -> Cases:
    top, delta = s.rng.uniform(0.3, 1) if s.searching else 0.9, some_delta(s)
    yield f"strata of 2 and 7 values, each 0 or {top:.3g}", AtMost(_strata_misses(top, delta), delta)


@scenario("buehler_miss", meets=("independent", "common_mean_in_strata", "binary"), milliseconds=40)
def unequal_strata_of_coins(s: Setting) -> Cases:
    delta = some_delta(s)
    yield "strata of 2 and 7 coins", AtMost(_strata_misses(True, delta), delta)


@scenario("hypergeometric_miss", meets=("without_replacement", "binary"), milliseconds=10)
def every_pool_of_outcomes(s: Setting) -> Cases:
    pool, delta = int(s["without_replacement"].number("population")), some_delta(s)
    s.require(pool <= 10_000, "the population is at most 10,000")
    counts = np.arange((n := min(12, pool)) + 1)
    lows = interval(successes=counts, n=n, population=pool, delta=delta, side="lower").low
    yield f"{n} of {pool} items", AtMost(_pool_misses(lows, counts, n, pool, 1.0).sum(axis=1), delta)


@scenario("horizon_miss", meets=("random_order", "unit_interval"), milliseconds=40)
def every_order_from_a_pool(s: Setting) -> Cases:
    pool, delta = int(s.rng.integers(7, 60)) if s.searching else 15, some_delta(s)
    orders = np.array(list(product((0, 1), repeat=6)))
    lows, counts = np.array([horizon_lower(0.8 * each, delta, pool) for each in orders]), orders.sum(axis=1)
    misses = _pool_misses(lows, counts, 6, pool, 0.8) @ [1 / math.comb(6, count) for count in counts]
    yield f"6 of {pool} items that are 0 or 0.8", AtMost(misses, delta)


def _strata_misses(top: float, delta: float) -> Floats:
    """For each pair of rates on a grid, the chance that the lower limit is above the weighted mean."""
    sizes, weights, ids = (2, 7), {0: 0.25, 1: 0.75}, np.repeat([0, 1], (2, 7))
    counts = np.array(list(product(range(3), range(8))))
    places = np.append(np.arange(2), np.arange(7))
    samples = (places < counts[:, ids]) * top
    lows = interval(
        samples, bounds=(0, 1), strata=ids, weights=weights, delta=delta, side="lower", axis=1
    ).low
    rates = np.array(list(product(np.linspace(0, 1, 61), repeat=2)))
    chances = (
        comb(sizes, counts) * rates[:, None] ** counts * (1 - rates[:, None]) ** (sizes - counts)
    ).prod(axis=-1)
    return (chances * (lows > top * (rates @ list(weights.values()))[:, None])).sum(axis=1)


def _pool_misses(lows: Floats, counts: NDArray[np.integer], n: int, pool: int, top: float) -> Floats:
    """For each number of marked items, the chance of each count whose limit is above the pool's mean."""
    marked = np.arange(pool + 1)[:, None]
    return (
        comb(marked, counts) * comb(pool - marked, n - counts) / comb(pool, n) * (lows > top * marked / pool)
    )
