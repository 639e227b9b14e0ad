"""Intervals, monitors and complexities, beside what people would otherwise use."""

import math
import warnings

import concentration_lib
import numpy as np
import ville
from scipy.optimize import brentq

import boundcalc as bc
from tests.benchmarks.timing import Comparison, Figure

LAWS = {
    "fair coins": lambda rng, n: rng.random(n) < 0.5,
    "1% coins": lambda rng, n: rng.random(n) < 0.01,
    "uniform": lambda rng, n: rng.random(n),
    "Beta(10, 30)": lambda rng, n: rng.beta(10, 30, n),
    "Beta(0.1, 2)": lambda rng, n: rng.beta(0.1, 2, n),
}
#: The monitor's bets were tuned on the laws above, among others. These were chosen afterwards.
OTHER_LAWS = [
    *(lambda rng, n, p=p: rng.random(n) < p for p in (0.003, 0.05, 0.3, 0.9)),
    *(lambda rng, n, s=s: rng.beta(*s, n) for s in ((5, 1.5), (0.5, 0.5), (1, 20), (40, 3), (60, 60))),
    lambda rng, n: rng.choice(5, n, p=[0.05, 0.1, 0.2, 0.35, 0.3]) / 4,
    lambda rng, n: rng.choice(3, n, p=[0.06, 0.86, 0.08]) / 2,
    lambda rng, n: np.minimum(rng.lognormal(-3, 1, n), 1),
]


def plain_betting(x, delta=0.05):
    """The catalog's betting interval, running maximum included."""
    n, seen = len(x), np.arange(2, len(x) + 2)
    variances = (0.25 + np.cumsum((x - (0.5 + np.cumsum(x)) / seen) ** 2)) / seen
    bets = np.sqrt(2 * math.log(2 / delta) / (n * np.append(0.25, variances[:-1])))

    def lower(values):
        def excess(mean):
            return np.log1p(np.minimum(bets, 0.5 / mean) * (values - mean)).cumsum().max() - math.log(
                2 / delta
            )

        return brentq(excess, 1e-9, values.mean())

    return lower(x), 1 - lower(1 - x)


def hedged_capital(x):
    with warnings.catch_warnings(action="ignore"):  # its products overflow
        return concentration_lib.empirical_hedged_capital_bound(x, 0.05, 1.0, 0.0, side="both")


def plain_rademacher(values, trials=1000):
    signs = np.random.default_rng(0).integers(0, 2, (trials, len(values))) * 2.0 - 1
    return (signs @ values).max(axis=1).mean() / len(values)


def monitored(x):
    return bc.sequence(bounds=(0, 1)).update(x).interval()


def width_ratio(law, n, runs):
    streams = [law(np.random.default_rng(seed), n).astype(float) for seed in range(runs)]
    theirs = sum(np.diff(ville.BettingCS().fit(x).interval())[0] for x in streams)
    return sum(monitored(x).width for x in streams) / theirs


def comparisons():
    rng = np.random.default_rng(0)
    million, values = rng.beta(2, 5, 10**6), rng.random((2000, 500))
    yield Comparison(
        "interval, a million distinct values",
        lambda: bc.interval(million, bounds=(0, 1)),
        "NumPy betting with brentq",
        lambda: plain_betting(million),
        4,
    )
    for name, x in ("Beta(2, 5)", million[:5000]), ("Beta(0.1, 2)", rng.beta(0.1, 2, 5000)):
        yield Comparison(
            f"interval, 5,000 values from {name}",
            lambda x=x: bc.interval(x, bounds=(0, 1)),
            "concentration_lib hedged capital",
            lambda x=x: hedged_capital(x),
            5,
        )
    stream = million[:100_000]
    yield Comparison(
        "sequence, 100,000 values",
        lambda: monitored(stream),
        "ville.BettingCS",
        lambda: ville.BettingCS().fit(stream).interval(),
        2,
    )
    yield Comparison(
        "rademacher, 2,000 by 500",
        lambda: bc.rademacher(values),
        "NumPy signs times matrix",
        lambda: plain_rademacher(values),
        2,
    )
    for n, runs in (1000, 16), (10_000, 8), (100_000, 1):
        worst = max(width_ratio(law, n, runs) for law in LAWS.values())
        yield Figure(f"sequence width at {n:,}, worst of five laws", worst, 1, "of ville's")
        others = [width_ratio(law, n, runs) for law in OTHER_LAWS]
        job = f"sequence width at {n:,}, mean of twelve other laws (the worst is {max(others):.2f})"
        yield Figure(job, np.mean(others), 1, "of ville's")
