"""Exact miss rates of every procedure under every pair of values of its options.

Every sample of a small law is enumerated, up to order, and arranged in a way that depends on its values. The
results do not depend on the chances of the law's points, so one enumeration serves a grid of laws.
"""

import math
import random
from collections import defaultdict
from itertools import combinations_with_replacement, product

import numpy as np
import pytest

import boundcalc as bc
from boundcalc.procedures.common.methods import METHODS
from tests.procedures.records import (
    RECORDS,
    call_on,
    law_on,
    run,
    shapes_of,
    size_of,
    steady_seeds,
    usual_values,
    values_of,
)

pytestmark = pytest.mark.usefixtures(steady_seeds.__name__)
# Its chance lies in its own random signs; test_rademacher.py holds it to exact complexities.
WITHOUT_A_LAW = ["rademacher"]
COVERED = [record for record in RECORDS if record.name not in WITHOUT_A_LAW]
ORDERS = {
    "rising": np.arange,
    "falling": lambda n: np.arange(n)[::-1],
    "nearly sorted": lambda n: np.roll(np.arange(n), 1),
    "shuffled": lambda n: np.random.default_rng(n).permutation(n),
}
ORDERED_METHODS = [name for name, method in METHODS.items() if method.uses_order]
ENDS = (0, 1)


def all_samples(size, n):
    """Sorted samples as indices into the points, each point's count, and how many orders each stands for."""
    draws = np.array(list(combinations_with_replacement(range(size), n)))
    counts = np.array([np.bincount(row, minlength=size) for row in draws])
    return (
        draws,
        counts,
        np.array([math.factorial(n) / math.prod(map(math.factorial, c)) for c in counts.tolist()]),
    )


def chances_on(size, steps):
    cuts = np.array(list(combinations_with_replacement(np.arange(0.5, steps), size - 1)))
    return np.diff(cuts, prepend=0, append=steps) / steps


def reshaped(record, law, arguments, shape):
    if shape == "counts":
        (column,) = (arguments.pop(name) for name in law.scores)
        return arguments | dict(zip(record.counts, (column.sum(), len(column)), strict=True))
    if shape == "table":
        return arguments | {name: arguments[name][:, None] for name in law.scores} | {"axis": 0}
    return arguments


def is_wrong(record, result, target):
    if isinstance(result, bc.Decision):
        above, below = result.require_above, result.require_below
        return result.passed and not np.all(
            (above is None or target > above) & (below is None or target < below)
        )
    return not record.coverage.holds(result, target)


def worst_miss(record, options, points, n, order, shape="rows", steps=12):
    """The largest miss rate over the laws, or None if every sample is refused. A refusal is no miss."""
    size = size_of(record, points)
    draws, counts, ways = all_samples(size, n)
    grid = chances_on(size, steps if size < 4 else 6)
    laws = [law_on(record, points, chances) for chances in grid if chances.all() or not record.coverage.atoms]
    results = {}
    for index, row in enumerate(draws):
        try:
            results[index] = run(
                record, reshaped(record, laws[0], call_on(laws[0], row, options, ORDERS[order]), shape)
            )
        except bc.BoundError:
            continue
    worst = 0.0 if results else None
    for law in laws if results else ():
        target, chances = record.coverage.target(law, options), ways * (law.chances**counts).prod(axis=1)
        worst = max(
            worst, sum(chances[i] for i, result in results.items() if is_wrong(record, result, target))
        )
    return worst


@pytest.mark.parametrize("record", COVERED, ids=lambda record: record.name)
def test_every_pair_of_options_covers_or_is_refused(record):
    values, rng, answered, met = values_of(record), random.Random(0), set(), set()
    everything = list(product(*values.values()))
    sizes = {2: 6 if record.coverage.can_miss else record.coverage.rows, 3: 3, 4: 2}
    for combination in rng.sample(everything, len(everything)):
        options = dict(zip(values, combination, strict=True))
        settings = [(name, str(value)) for name, value in options.items()]
        if (pairs := set(combinations_with_replacement(settings, 2))) <= met:
            continue
        if options.get("seed"):
            options["seed"] = rng.randint(1, 4)
        points, order = rng.choice([ENDS, ENDS, ENDS, (0.3, 1)]), rng.choice(list(ORDERS))
        miss = worst_miss(record, options, points, sizes[size_of(record, points)], order, steps=6)
        if miss is not None:
            assert miss <= options["delta"], (options, points, order)
            answered, met = answered | set(settings), met | pairs
    assert answered == {(name, str(value)) for name in values for value in values[name]}


@pytest.mark.parametrize("record", COVERED, ids=lambda record: record.name)
def test_each_option_covers_on_longer_samples_where_it_can_miss(record):
    """One option moves at a time, the seed with the method. A check that cannot miss proves nothing."""
    values, usual, n = values_of(record), usual_values(record), record.coverage.rows
    changes = [{name: value} for name in values for value in values[name] if value != usual[name]]
    changes += [
        {"method": m, "seed": seed} for m in values.get("method", ()) for seed in (1, 2) if "seed" in values
    ]
    worst = defaultdict(float)
    for change in [{}, *changes]:
        orders = ORDERS if change.get("method") in ORDERED_METHODS else ["falling", "shuffled"]
        cases = [
            *((ENDS, n, order, "rows") for order in orders),
            ((0, 0.4, 1), 5, "nearly sorted", "rows"),
            *((ENDS, n, "shuffled", shape) for shape in shapes_of(record)[1:] if "seed" not in change),
        ]
        for points, size, order, shape in cases[: 1 if record.coverage.atoms else None]:
            # That every option is answered with some others is tested above.
            if (miss := worst_miss(record, usual | change, points, size, order, shape)) is not None:
                assert miss <= usual["delta"], (change, points, order, shape)
                for key in str(change), shape:
                    worst[key] = max(worst[key], miss)
    assert worst
    assert [key for key, miss in worst.items() if bool(miss) != record.coverage.can_miss] == []


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: record.name)
def test_a_record_is_complete(record):
    assert record.run is getattr(bc, record.name)
    assert all(getattr(bc, result.__name__) is result for result in record.results)


def test_the_type_of_method_names_every_method():
    assert values_of(bc.procedures.find("interval"))["method"] == tuple(METHODS)


@pytest.mark.parametrize(("points", "n"), [(ENDS, 40), ((0, 0.4, 1), 8)])
def test_gaffke_uses_all_of_delta_and_the_enumeration_would_catch_more(points, n):
    draws, counts, ways = all_samples(len(points), n)
    high = bc.interval(np.array(points)[draws], bounds=ENDS, side="upper", axis=1).high

    def worst(limits):
        """The worst law has its mean just beyond some limit."""
        middle = np.linspace(0, 1, 60) if len(points) == 3 else np.zeros(1)
        for mean in limits[limits < 1] + 1e-12:
            top = mean - middle * points[1]
            laws = np.stack([1 - middle - top, *[middle] * (len(points) - 2), top], axis=1)
            laws = laws[(laws >= 0).all(axis=1)]
            yield ((laws[:, None, :] ** counts).prod(axis=2) @ (ways * (mean > limits))).max()

    assert 0.0499 < max(worst(high)) <= 0.05 < max(worst(high - 0.002))


@pytest.mark.parametrize("name", ["clopper_pearson", "hoeffding_bentkus", "empirical_bernstein"])
def test_the_scenarios_refute_an_entry_made_too_strong(name):
    stronger = {
        "clopper_pearson": {"delta": "binomial_cdf(n, successes, eps)/2"},
        "hoeffding_bentkus": {"delta": "binomial_cdf(n, total, eps)"},  # true only of 0/1 values
        "empirical_bernstein": {"eps": "sqrt(2*sample_variance*log(2/delta)/n) + width/(100*n)"},
    }[name]
    point = {
        "clopper_pearson": {"n": 50, "successes": 2, "eps": 0.1},
        "hoeffding_bentkus": {"n": 2, "total": 1, "eps": 0.55},
        "empirical_bernstein": {"n": 50, "sample_variance": 0, "width": 1, "delta": 0.05},
    }[name]
    entry = bc.catalog.get(name)
    assert bc.check(entry, seed=0, **point).verdict == "held"
    assert bc.check(entry.conjecture(**stronger), seed=0, **point).verdict == "violated"
