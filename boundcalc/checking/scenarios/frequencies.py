"""Draws from a finite alphabet: their frequencies, what they miss, and when they collide. Hashes are such."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from boundcalc.checking.laws.occupancy import occupancy
from boundcalc.checking.scenarios import (
    BOTH_WAYS,
    Atoms,
    Case,
    Cases,
    Setting,
    Simulated,
    Value,
    binomial_log_pmf,
    binomial_mean,
    scenario,
)
from boundcalc.checking.scenarios.nesting import barely_failing, is_common, on_side
from boundcalc.checking.scenarios.sums import HALF, INDEPENDENCE
from boundcalc.foundation.matrices import Floats

_ALPHABET = (*INDEPENDENCE, "finite_alphabet", "countable_alphabet")
#: What the recursion for occupancy may lose to underflow.
_UNDERFLOW = 1e-300


def _equal_categories(s: Setting, error: Callable[[Floats], Floats]) -> Cases:
    """`error` is that of each row of frequencies, against the uniform law."""
    n, size = s.n, s["finite_alphabet"].integer("categories")
    s.require(is_common(s) and 2 < size <= 100 and n < 10**15, "")

    def draw(rng: np.random.Generator, count: int) -> Floats:
        return error(rng.multinomial(n, np.full(size, 1 / size), count) / n)

    yield f"{size} equal categories", Simulated(draw, cost=50 * size)


@scenario({"frequency_total_variation": 1, "frequency_l1_error": 2}, meets=_ALPHABET, milliseconds=1)
def distances(s: Setting, multiple: int) -> Cases:
    """Each is a multiple of the total variation."""
    n, size = s.n, s["finite_alphabet"].integer("categories")
    yield "a fair coin", on_side(s, binomial_mean(n, HALF, multiple))
    if n < size:
        unseen = Atoms([multiple * (1 - Fraction(n, size))], [1])
        yield Case("more equal categories than draws", unseen, from_below=True)
    yield from _equal_categories(s, lambda seen: multiple * np.abs(seen - 1 / size).sum(axis=1) / 2)


def _from_uniform(frequencies: Floats) -> Floats:
    from scipy.special import rel_entr

    return rel_entr(frequencies, 1 / frequencies.shape[1]).sum(axis=1)


@scenario("frequency_relative_entropy", meets=_ALPHABET, milliseconds=1)
def relative_entropies(s: Setting) -> Cases:
    s.require("finite_alphabet" in s, "")
    # If every draw is of a category of chance p, the relative entropy is -ln p.
    rare = barely_failing(s, -s.n * float(s.just_failing))
    yield Case("one rare category, drawn every time", rare, from_below=True)
    s.require(s.n <= 10**4, "")
    heads = np.arange(s.n + 1) / s.n
    errors = _from_uniform(np.c_[heads, 1 - heads])
    yield "a fair coin", Atoms(errors, log_probabilities=binomial_log_pmf(s.n, HALF))
    yield from _equal_categories(s, _from_uniform)


@scenario(
    ("discrepancy_error", "known_law_discrepancy_error"),
    meets=("independent_samples", "iid_examples", "kernel_at_most", "nonnegative_kernel"),
)
def signs_under_a_linear_kernel(s: Setting) -> Cases:
    """The kernel is a multiple of y z, or of 1 + y z, so that the discrepancy is a distance between means."""
    diagonal = s["kernel_at_most"].number("diagonal")
    width = 2 * math.sqrt(diagonal / 2 if "nonnegative_kernel" in s else diagonal)
    yield "fair signs against the constant 0", on_side(s, binomial_mean(s.n, HALF, width))
    s.require("other_n" in s.quantity and s.quantity.exact("other_n") == s.n, "")
    yield "two samples of fair signs", on_side(s, binomial_mean(2 * s.n, HALF, 2 * width))


@scenario("missing_mass_deviation", meets=(*INDEPENDENCE, "countable_alphabet"), milliseconds=2)
def unseen_symbols(s: Setting) -> Cases:
    n, mass = s.n, float(s.level) * 1.001
    if s.side != "lower" and mass < 1:
        # The rest is spread so thinly that the draws see none of its mass.
        log_unseen = n * math.log1p(-mass)
        if mass * -math.expm1(log_unseen) > s.level:
            yield Case(
                "one heavy symbol among countless light ones", barely_failing(s, log_unseen), from_below=True
            )
    s.require(n <= 1000, "n is at most 1,000")
    masses = occupancy(n, n)
    missing = 1 - np.arange(n + 1) / n
    yield "as many equal symbols as draws", Atoms(missing - missing @ masses, masses)


@scenario("count_min_excess", meets=("nonnegative_counts", "hashed_rows"))
def heavy_items(s: Setting) -> Cases:
    """An absent item fails just if it meets another in every row."""
    width, rows = (s["hashed_rows"].integer(name) for name in ("width", "rows"))
    items = math.floor(1 / s.just_failing)
    s.require(items >= 1 and width >= 2, "the level is at most 1, and a row has two counters")
    log_row = math.log(-math.expm1(items * math.log1p(-1 / width)))
    yield "equal items, each just heavy enough", barely_failing(s, rows * log_row)


@scenario("false_positive_chance", meets=("uniform_hashes",), milliseconds=3, directions=BOTH_WAYS)
def set_bits(s: Setting) -> Cases:
    bits, hashes = (s["uniform_hashes"].integer(name) for name in ("bits", "hashes"))
    masses = occupancy(hashes * s.n, bits)
    chance = float(masses @ (np.arange(len(masses)) / bits) ** hashes)
    yield "the exact law of the bits that are set", Value(chance + _UNDERFLOW, error=_UNDERFLOW)


@scenario("missing_coupon_chance", meets=("coupon_draws",), milliseconds=3, directions=BOTH_WAYS)
def equal_coupons(s: Setting) -> Cases:
    coupons, chance = s["coupon_draws"].integer("coupons"), s["coupon_draws"].exact("chance")
    s.require(coupons * chance <= 1, "the chances sum to at most 1")
    missing = occupancy(s.n, coupons, None if coupons * chance == 1 else float(chance))[:coupons].sum()
    s.require(missing > _UNDERFLOW * 1e15, "the chance is within the range of floats")
    yield "coupons of the least chance allowed", Value(missing)


@scenario("collision_chance", meets=(*_ALPHABET, "uniform_draws", "pairs_agree"), directions=BOTH_WAYS)
def equal_values(s: Setting) -> Cases:
    counts = {
        *(term.integer("values") for term in s.each("uniform_draws")),
        *(term.integer("categories") for term in s.each("finite_alphabet")),
        *(math.ceil(1 / term.exact("chance")) for term in s.each("pairs_agree")),
    }
    s.require(len(counts) == 1 and s.n <= 10**5, "one number of values is given, and n is at most 100,000")
    values = counts.pop()
    log_distinct = np.log1p(-np.arange(s.n) / float(values)).sum() if s.n <= values else -math.inf
    yield "equally likely values", Value(-math.expm1(log_distinct))
