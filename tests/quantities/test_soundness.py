"""No derived bound is ever violated, on random expressions and facts.

Each expression is built twice: as a quantity, and as a plain function of how often each row was drawn.
"""

import itertools
import math
import operator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
import sympy
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st
from scipy import stats

import boundcalc as bc
from boundcalc.quantities.claims import Groundwork
from boundcalc.quantities.normal_form import row_form
from boundcalc.quantities.rows import Rows

VALUES = st.sampled_from([-2, -1, -0.5, 0, 0, 0.25, 0.5, 1, 1, 2, 3])
MASSES = st.sampled_from([0.5, 0.5, 0.25, 0.75, 0.125, 0.03125, 0.96875])
NUMBERS = st.sampled_from([-2, -1, -0.5, 0.5, 1, 2, 3])
BINARY = [operator.add, operator.sub, operator.mul, operator.truediv, np.maximum, np.minimum]
UNARY = [abs, np.square, np.exp, np.sqrt, np.log, operator.neg, lambda x: x**3, lambda x: x * x + 1]
#: The rows of (A, B) and of X pair off into four atoms. T has a size of its own.
_PAIRED = np.array(list(itertools.product((0, 1), repeat=2))).T


@dataclass
class World:
    variables: dict
    #: Each variable's value at the atoms of its rows; and the atoms' masses, for the paired rows and for T.
    values: dict
    masses: tuple
    size_of_t: object


def true_facts(draw, values, mass):
    """Facts that hold of a law on two values. Most are as tight as they can be."""
    low, high = min(values), max(values)
    mean = mass * values[0] + (1 - mass) * values[1]
    facts = {"bounds": (low - draw(st.sampled_from([0, 0, 0, 1])), high + draw(st.sampled_from([0, 0, 0.5])))}
    facts["binary"] = facts["bounds"] == (low, high) and draw(st.booleans())
    facts["mean"] = draw(st.sampled_from([None, None, (mean, mean), (mean, None), (low, mean)]))
    facts["variance"] = draw(st.sampled_from([None, Fraction(mass * (1 - mass) * (high - low) ** 2)]))
    proxy = (1 - 2 * mass) / (2 * math.log(1 / mass - 1)) if mass != 0.5 else 0.25  # Kearns and Saul
    facts["variance_proxy"] = draw(st.sampled_from([None, None, round(proxy * (high - low) ** 2 + 1e-4, 4)]))
    if (facts["variance"] or facts["variance_proxy"]) and draw(st.integers(0, 5)) == 0:
        facts |= {"bounds": draw(st.sampled_from([None, (low, math.inf)])), "binary": False}
    return facts


@st.composite
def worlds(draw):
    values = {name: draw(st.lists(VALUES, min_size=2, max_size=2, unique=True)) for name in "ABXT"}
    p, q, r = (draw(MASSES) for _ in range(3))
    facts = {
        name: true_facts(draw, values[name], mass) for name, mass in zip("ABXT", (p, p, q, r), strict=True)
    }
    size = draw(st.sampled_from(["n", "2*n", "n + 3", 9]))
    pair = {key: [facts["A"][key], facts["B"][key]] for key in facts["A"]}
    pair |= {key: [each or (None, None) for each in pair[key]] for key in ["mean"]}
    pair["bounds"] = [each or (-math.inf, math.inf) for each in pair["bounds"]]
    made = (
        *bc.variables("A B", **pair),
        bc.variables("X", **facts["X"]),
        bc.variables("T", n=size, **facts["T"]),
    )
    at_atoms = {name: np.array(values[name], float)[_PAIRED[int(name == "X")]] for name in "ABX"}
    masses = np.array([p, 1 - p])[_PAIRED[0]] * np.array([q, 1 - q])[_PAIRED[1]], np.array([r, 1 - r])
    return World(
        dict(zip("ABXT", made, strict=True)), at_atoms | {"T": np.array(values["T"], float)}, masses, size
    )


def made_by(function, *operands):
    """SymPy cancels x/x and exp(log(x)) as they are typed, and the plain function would not."""

    def risks(written):
        calls = written.expression.formula.atoms(sympy.Pow, sympy.log)
        return {call.args[0] for call in calls if not (call.is_Pow and call.exp.is_Integer and call.exp > 0)}

    result = function(*operands)
    parts = [*operands, 1 / operands[1]] if function is operator.truediv else operands
    assume(set().union(*map(risks, parts)) <= risks(result))
    return result


def row(draw, world, names, depth):
    """A row formula, and its value at each atom."""
    kind = draw(st.sampled_from(["leaf", "leaf", "binary", "unary", "scaled", "test"])) if depth else "leaf"
    if kind == "leaf":
        name = draw(st.sampled_from(names))
        return world.variables[name], world.values[name]
    first, number = row(draw, world, names, depth - 1), draw(NUMBERS)
    if kind == "binary":
        function, second = draw(st.sampled_from([*BINARY, operator.gt])), row(draw, world, names, depth - 1)
        return made_by(function, first[0], second[0]), 1.0 * function(first[1], second[1])
    tests = [lambda x: x >= number, lambda x: x < number, lambda x: x == number]
    options = {"unary": UNARY, "scaled": [lambda x: number * x, lambda x: number - x], "test": tests}[kind]
    function = draw(st.sampled_from(options))
    return made_by(function, first[0]), 1.0 * function(first[1])


def statistic(draw, world):
    """A statistic, and a function of the atoms' shares and the sizes. With no sizes, it is the true value."""
    which = int(draw(st.integers(0, 3)) == 0)
    formula, values = row(draw, world, ["ABX", "T"][which], draw(st.integers(0, 2)))
    kind = draw(st.sampled_from(["mean"] * 6 + ["var", "std", "kernel", "cov"]))
    second, others = row(draw, world, ["ABX", "T"][which], 1) if kind == "cov" else (None, values)
    kernel = (values[:, None] - values) * (others[:, None] - others) / 2
    kernel = abs(values[:, None] - 2 * values) if kind == "kernel" else kernel

    def of(shares, sizes):
        share, size = shares[which], sizes and sizes[which]
        if kind == "mean":
            return share @ values
        pairs = ((share @ kernel) * share).sum(-1)
        pairs = (size * pairs - share @ kernel.diagonal()) / (size - 1) if size else pairs
        return np.sqrt(np.maximum(pairs, 0)) if kind == "std" else pairs

    if kind == "kernel":
        return bc.u_statistic(lambda x, y: abs(x - 2 * y), formula), of
    return formula.cov(second) if kind == "cov" else getattr(formula, kind)(), of


def quantity(draw, world, depth):
    kind = (
        draw(st.sampled_from(["leaf", "binary", "binary", "binary", "unary", "scaled"])) if depth else "leaf"
    )
    if kind == "leaf":
        return statistic(draw, world)
    first, f = quantity(draw, world, depth - 1)
    if kind == "binary":
        function, (second, g) = draw(st.sampled_from(BINARY)), quantity(draw, world, depth - 1)
        return made_by(function, first, second), lambda *at: function(f(*at), g(*at))
    number = draw(NUMBERS)
    function = draw(
        st.sampled_from(UNARY if kind == "unary" else [lambda x: number * x + 1, lambda x: x + 4])
    )
    return made_by(function, first), lambda *at: function(f(*at))


@cache
def compositions(size, parts):
    cuts = np.array(list(itertools.combinations(range(size + parts - 1), parts - 1)))
    return np.diff(cuts, prepend=-1, append=size + parts - 1) - 1


def outcomes(world, n, is_exact):
    """The shares of the atoms in each outcome, its chance, and the two sizes."""
    sizes = n, {"n": n, "2*n": 2 * n, "n + 3": n + 3}.get(world.size_of_t, world.size_of_t)
    if not is_exact:
        rng = np.random.default_rng(n)
        shares = [
            rng.multinomial(size, mass, 20_000) / size for size, mass in zip(sizes, world.masses, strict=True)
        ]
        return shares, np.full(20_000, 1 / 20_000), sizes
    first, second = (compositions(size, len(mass)) for size, mass in zip(sizes, world.masses, strict=True))
    chances = np.outer(
        *(stats.multinomial.pmf(*x) for x in zip((first, second), sizes, world.masses, strict=True))
    )
    return (first[:, None] / sizes[0], second[None] / sizes[1]), chances, sizes


def assert_holds(bound, values, errors, chances, is_exact):
    """At levels from the middle of the error's law to its far tail. An error that is NaN is a failure."""
    errors = {"two": abs(errors), "upper": errors, "lower": -errors}[bound.side]
    errors, chances = (np.ravel(x) for x in np.broadcast_arrays(np.nan_to_num(errors, nan=np.inf), chances))
    order = np.argsort(-errors)
    errors, beyond = errors[order], np.cumsum(chances[order])
    for place in {np.searchsorted(beyond, share) for share in (0.3, 0.05, 0.003, 1e-6, 0)}:
        if (level := min(errors[place], 1e6)) > 1e-6:
            claimed, chance = (
                bound.solve("delta", eps=level * (1 - 1e-7), **values),
                beyond[errors >= level][-1],
            )
            if is_exact:
                assert chance <= claimed * (1 + 1e-9), (level, values)
            else:
                assert stats.binom.sf(round(chance * len(errors)) - 1, len(errors), claimed) > 1e-9, (
                    level,
                    values,
                )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(phases=[Phase.generate])  # shrinking takes minutes
@given(st.data(), worlds(), st.sampled_from(["two", "upper", "lower"]))
def test_no_derived_bound_is_violated(data, world, side):
    try:
        written, of = quantity(data.draw, world, data.draw(st.sampled_from([0, 1, 1, 2, 2])))
        bound = bc.derive(written, side=side)
    except bc.BoundError:
        assume(False)
    truth = of(world.masses, None)
    assume(not np.isinf(truth))  # beyond the range of floats
    for n, is_exact in ((data.draw(st.integers(2, 6)), True), (24, True), (400, False), (20_000, False)):
        shares, chances, sizes = outcomes(world, n, is_exact)
        values = {"n": n} if "n" in bound.parameters else {}
        assert_holds(bound, values, of(shares, sizes) - truth, chances, is_exact)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.data(), worlds())
def test_what_is_carried_to_a_row_formula_is_true_of_it(data, world):
    try:
        formula, values = row(data.draw, world, "ABX", 3)
        rows = Rows(Groundwork(formula.mean().expression))
        rows.range(formula.expression.formula)
        limits = rows.of(row_form(formula.expression.formula))
    except bc.BoundError:
        assume(False)
    assume(np.isfinite(values).all() and abs(values).max() < 1e6)
    masses, slack = world.masses[0], 1e-9 * (1 + abs(values).max()) ** 2
    mean = masses @ values
    assert limits.bounds[0] - slack <= values.min() and values.max() <= limits.bounds[1] + slack
    assert limits.mean[0] - slack <= mean <= limits.mean[1] + slack
    assert masses @ (values - mean) ** 2 <= limits.variance + slack
    assert not limits.binary or all(min(abs(x - end) for end in limits.bounds) <= slack for x in values)
    for tilt in np.outer((-1, 1), (0.1, 1, 3, 8)).ravel() / (np.ptp(values) + 1e-3):
        assert np.log(masses @ np.exp(tilt * (values - mean))) <= tilt**2 * (limits.proxy + slack) / 2 + 1e-12


@pytest.mark.parametrize("side", ["two", "upper", "lower"])
def test_statistics_that_see_the_order_of_the_rows(side):
    n, rate = 14, 0.25
    X = bc.variables("X", binary=True, mean=rate, n=n)
    rows, weights = np.array(list(itertools.product((0, 1), repeat=n))), np.arange(n) - 3
    chances, sums = np.where(rows, rate, 1 - rate).prod(1), (rows - rate).cumsum(1)
    changes = (np.diff(rows) != 0).sum(1)
    for written, errors in (
        (X.running_max(), sums.max(1)),
        (X.running_max(absolute=True), abs(sums).max(1)),
        (X.sum(weights=weights) + X.sum(), (rows - rate) @ (weights + 1)),
        (bc.statistic(lambda x: (np.diff(x) != 0).sum(), X, differences=2), changes - chances @ changes),
    ):
        assert_holds(bc.derive(written, side=side), {}, errors, chances, True)


def test_vectors_and_populations():
    n, counts = 60, np.arange(61)
    V, X = bc.variables("V", norm=2), bc.variables("X", bounds=(0, 1), population=100)
    assert_holds(
        bc.derive(V.mean().norm()), {"n": n}, abs(4 * counts / n - 2), stats.binom.pmf(counts, n, 0.5), True
    )
    errors = (counts / n) ** 2 - 0.7**2
    assert_holds(bc.derive(X.mean() ** 2), {"n": n}, errors, stats.hypergeom.pmf(counts, 100, 70, n), True)


def test_the_oracle_rejects_columns_that_are_taken_as_independent():
    n, counts = 400, np.arange(401)
    wrong = bc.derive(bc.variables("A", bounds=(0, 1)).mean() + bc.variables("B", bounds=(0, 1)).mean())
    with pytest.raises(AssertionError):
        assert_holds(wrong, {"n": n}, 2 * counts / n - 1, stats.binom.pmf(counts, n, 0.5), True)
