"""Simulation against drawing every variable with NumPy, and the cost of checks and searches."""

import math
import subprocess
import sys
from collections.abc import Iterator

import numpy as np
from scipy import stats

import boundcalc as bc
from boundcalc import catalog
from tests.benchmarks.timing import Comparison, Deadline, Figure

N = 2000
PEAK_MEMORY = """
import boundcalc as bc
bc.check(bc.catalog.hoeffding, n=2000, eps=0.03, width=1, method="monte_carlo", trials=10**8)
print(next(int(line.split()[1]) for line in open("/proc/self/status") if "VmHWM" in line) / 1024)
"""


def against_numpy(job, law, draw, trials, goal):
    def ours():
        return bc.check(
            catalog.hoeffding, n=N, eps=0.02, width=1, distribution=law, method="monte_carlo", trials=trials
        )

    def peer():
        rng, mean = np.random.default_rng(0), law.mean()
        return sum(
            np.count_nonzero(abs(draw(rng, (100, N)).mean(axis=1) - mean) >= 0.02)
            for _ in range(trials // 100)
        )

    return Comparison(f"Monte Carlo, {job}, n = {N:,}, {trials:,} trials", ours, "NumPy draws", peer, goal)


def comparisons() -> Iterator[Comparison | Deadline | Figure]:
    yield against_numpy(
        "fair coins", stats.bernoulli(0.5), lambda rng, shape: rng.random(shape) < 0.5, 100_000, 50
    )
    yield against_numpy("uniform law", stats.uniform(), lambda rng, shape: rng.random(shape), 100_000, 2)
    yield against_numpy(
        "beta(2, 5) law", stats.beta(2, 5), lambda rng, shape: rng.beta(2, 5, shape), 10_000, 2
    )

    def rare(**values):
        return bc.check(catalog.hoeffding, width=1, side="upper", method="importance", **values)

    truth = sum(math.comb(1000, k) for k in range(621, 1001)) / 2**1000
    ends = rare(n=1000, eps=0.121).interval
    yield Figure(
        f"importance sampling of {truth:.1e}: worst end of the interval",
        100 * max(abs(end / truth - 1) for end in ends),
        5,
        "%",
    )
    yield Deadline("importance sampling, 1,000 coins", lambda: rare(n=1000, eps=0.121), 1)
    yield Deadline(
        "importance sampling, 1,000 uniform draws",
        lambda: rare(n=1000, eps=0.07, distribution=stats.uniform()),
        1,
    )

    if sys.platform == "linux":
        peak = float(
            subprocess.run([sys.executable, "-c", PEAK_MEMORY], capture_output=True, check=True).stdout
        )
        yield Figure("peak memory of a process, 100 million trials", peak, 300, "MB")
    yield Deadline(
        f"check all {len(catalog.ids())} entries",
        lambda: [bc.check(catalog.get(name)) for name in catalog.ids()],
        60,
    )
    for name in ("hoeffding", "dudley", "pac_bayes_kl", "hypergeometric_limit"):
        yield Deadline(f"falsify {name}", lambda name=name: bc.falsify(catalog.get(name)), 5)
    x, y = (bc.variables(name, bounds=(0, 1)) for name in "XY")
    for job, claim in {
        "the derived bound on a product of means": bc.derive(x.mean() * y.mean()),
        "the derived bound on the largest of fifty means": bc.derive(
            bc.maximum([bc.variables(f"X{k}", bounds=(0, 1)).mean() for k in range(50)])
        ),
        "a conjecture on std with a free constant": x.std().conjecture(delta="2*exp(-c*n*eps**2)"),
    }.items():
        yield Deadline(f"falsify {job}", lambda claim=claim: bc.falsify(claim), 10)
