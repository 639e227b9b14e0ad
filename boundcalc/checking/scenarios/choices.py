"""Worlds in which to check ratios, ranks and chosen settings. Miss rates are exact sums over all samples."""

from __future__ import annotations

import math
from itertools import permutations, product
from typing import Any

import numpy as np

from boundcalc.checking.scenarios import AtMost, Cases, Setting, scenario
from boundcalc.checking.scenarios.misses import miss_rates, point_and_delta
from boundcalc.checking.scenarios.sums import IID
from boundcalc.foundation.matrices import Floats
from boundcalc.procedures.control_risk import control_risk
from boundcalc.procedures.interval import interval
from boundcalc.procedures.rank import rank
from boundcalc.procedures.ratio import ratio
from boundcalc.procedures.threshold import threshold


@scenario("ratio_miss", meets=(*IID, "bounded_pairs"), milliseconds=60)
def unequal_wholes(s: Setting) -> Cases:
    size, delta = point_and_delta(s)
    rows = np.array([(0, 1), (size, size), (size / 2, 1)])

    def is_wrong(sample: Floats, laws: Floats) -> Any:
        low = ratio(sample[:, 0], sample[:, 1], bounds=(0, 1), delta=delta, side="lower").low
        return laws @ rows[:, 0] < low * (laws @ rows[:, 1])

    yield f"four pairs, with wholes of {size:.3g} and 1", AtMost(miss_rates(rows, 4, is_wrong), delta)


@scenario("ranking_miss", meets=(*IID, "unit_interval"), milliseconds=60)
def close_rivals(s: Setting) -> Cases:
    middle, delta = point_and_delta(s)
    rows = np.array([(1, 0, middle), (0, 1, middle)])

    def is_wrong(sample: Floats, laws: Floats) -> Any:
        means, better = laws @ rows, rank(sample, bounds=(0, 1), delta=delta, paired=True).better
        return (better & (means[:, :, None] <= means[:, None, :])).any(axis=(1, 2))

    yield f"three models, one always scoring {middle:.3g}", AtMost(miss_rates(rows, 10, is_wrong), delta)


@scenario("risk_control_miss", meets=(*IID, "unit_interval"), milliseconds=20)
def risks_out_of_order(s: Setting) -> Cases:
    risk, delta = point_and_delta(s)
    rows = np.array([(0.0, 0.0), (1, 0), (0, 1)])

    def is_wrong(sample: Floats, laws: Floats) -> Any:
        chosen = control_risk(sample, risk=risk, bounds=(0, 1), delta=delta).chosen
        return ((laws @ rows)[:, : 0 if chosen is None else chosen + 1] > risk).any(axis=1)

    yield f"two settings and a target of {risk:.3g}", AtMost(miss_rates(rows, 6, is_wrong), delta)


@scenario("selective_miss", meets=(*IID, "unit_interval"), milliseconds=60)
def telling_confidences(s: Setting) -> Cases:
    """Each confidence gives its item's error away, which defeats a start that is chosen from the counts."""
    risk, delta = point_and_delta(s)
    rows = np.array([(3.0, 1.0), (2, 0), (1, 1)])

    def is_wrong(sample: Floats, laws: Floats) -> Any:
        cut = threshold(sample[:, 0], sample[:, 1], risk=risk, delta=delta).threshold
        return laws @ ((rows[:, 1] - risk) * (rows[:, 0] >= (math.inf if cut is None else cut))) > 1e-12

    yield f"eight items and a target of {risk:.3g}", AtMost(miss_rates(rows, 8, is_wrong), delta)


@scenario("auc_miss", meets=IID, milliseconds=10)
def every_pairing(s: Setting) -> Cases:
    """Three items of each class with scores of 0 or 1, paired in every way."""
    delta, scores = point_and_delta(s)[1], np.array(list(product((0, 1), repeat=6)))
    shares = [(1 + scores[:, :3] - scores[:, list(order)]) / 2 for order in permutations((3, 4, 5))]
    lows = interval(np.array(shares), bounds=(0, 1), delta=delta, side="lower", axis=2).low
    rates = np.array(list(product(np.linspace(0, 1, 41), repeat=2)))
    ones = rates.repeat(3, axis=1)[:, None, :]
    areas, chances = (1 + rates[:, 0] - rates[:, 1]) / 2, np.where(scores, ones, 1 - ones).prod(axis=2)
    misses = (chances * (areas[:, None, None] < lows).mean(axis=1)).sum(axis=1)
    yield "three items of each class", AtMost(misses, delta)
