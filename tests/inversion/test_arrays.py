"""Each way of settling an array gives the scalar path's answers, and leaves it few points."""

import math
from decimal import Decimal

import mpmath
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
import sympy
from scipy.special import rel_entr
from scipy.stats import binom

import boundcalc as bc
from boundcalc import catalog
from boundcalc.foundation import threads
from boundcalc.inversion import sweep
from boundcalc.theorems import solving

SGD = {"eps": (0.3, 2), "delta": (1e-4, 0.1), "start": (0.1, 3), "steps": (20, 60)}
SQUARES = {"value": (0.01, 0.9), "steps": (5, 500), "solution_norm": (1, 2)}
SINGULAR = {"least_singular_value": (0.05, 0.9), "greatest_singular_value": (1, 3)}
BOUNDARY = {"exponent": (1.1, 2), "spacing": (1.1, 3), "start": (1, 99), "variance_proxy": (0.1, 2)}
TAYLOR = {"value": (1e-6, 99), "distance": (0.1, 9), "derivative_bound": (1, 2)}
NEAR_ZERO = {"value": (0.9, 1.3), "high": (1, 1.2), "low": (-1, -0.9)}
JOBS = {
    "secant": ("bennett", "variance", {"n": (99, 9999), "eps": (0.1, 0.5), "max_deviation": (1, 2)}),
    "staircase": ("binomial_exact", "eps", {"n": (20, 2000), "mean": (0.1, 0.9)}),
    "ends": ("hoeffding_serfling", "population", {"n": (20, 900), "eps": (0.02, 0.3), "width": (1, 2)}),
    "window": ("least_squares_min_norm", "step_size", SQUARES | SINGULAR),
    "sign of a part": ("noisy_sgd_quadratic", "noise", SGD | {"step_size": (0.2, 0.9)}),
    "peak": ("taylor_remainder", "order", TAYLOR),
    "window with no upper end": (
        "hedge_regret",
        "step",
        {"value": (20, 500), "n": (50, 2000), "experts": (2, 99)},
    ),
    "window of integers": (
        "bloom_filter",
        "hashes",
        {"value": (1e-6, 0.2), "n": (20, 900), "bits": (999, 20_000)},
    ),
    "past a peak": ("bhatia_davis", "mean", {"value": (0.05, 0.24), "high": (2, 3), "low": (0.1, 1)}),
    "under a peak": ("kearns_saul", "mean", {"n": (50, 200), "eps": (0.15, 0.4)}),
    "either side of a peak near zero": ("bhatia_davis", "mean", NEAR_ZERO),
    "undefined below a limit": ("birthday", "values", {"n": (60, 99), "value": (0.3, 0.9)}),
    "a pole at a limit": ("net_operator_norm", "scale", {"value": (1.01, 3), "net_maximum": (0.5, 1)}),
    "subnormal": ("median_of_means", "delta", {"n": (5700, 5900), "eps": (2.1, 9), "variance": (0.1, 1)}),
    "scan from afar": ("stitched_boundary", "n", BOUNDARY | {"eps": (0.05, 5)}),
    "envelope": ("bentkus", "n", {"eps": (0.02, 0.3), "mean": (0.1, 0.9)}),
}


@pytest.fixture
def solved_alone(monkeypatch):
    points, solve_point = [], sweep.solve_point
    monkeypatch.setattr(sweep, "solve_point", lambda *point: points.append(point) or solve_point(*point))
    return points


@pytest.mark.parametrize(("name", "target", "ranges"), JOBS.values(), ids=JOBS)
def test_floats_settle_what_the_scalar_path_would_answer(name, target, ranges, solved_alone):
    entry, rng, columns = catalog.get(name), np.random.default_rng(3), {}
    needs_delta = entry.probabilistic and target != "delta"
    for key, ends in (({"delta": (1e-4, 0.1)} if needs_delta else {}) | ranges).items():
        drawn = np.sign(ends[0]) * np.exp(rng.uniform(*np.sort(np.log(np.abs(ends))), 300))
        columns[key] = drawn.round().astype(int) if entry.parameters[key].domain.integer else drawn
    swept = entry.solve(target, errors="mask", **columns).tolist()
    assert len(solved_alone) <= 3
    for index in range(0, 300, 12):
        try:
            alone = entry.solve(target, **{key: column[index] for key, column in columns.items()})
        except bc.NoSolution:
            alone = None
        assert swept[index] == (
            pytest.approx(alone, rel=1e-9, abs=2e-323) if isinstance(alone, float) else alone
        )


def test_halves_of_whole_numbers_leave_no_point_in_doubt(monkeypatch):
    monkeypatch.setattr(sweep, "in_balls", None)
    n = np.arange(1, 9)
    claim = catalog.hoeffding.conjecture(eps="1 + floor(n/2) + width*(n - 1)/2 + (n/2 - 1/2)*ceil(n/2)")
    expected = 1 + n // 2 + (n - 1) / 2 * (1 + (n + 1) // 2)
    np.testing.assert_allclose(claim.solve("eps", n=n, width=1), expected, rtol=1e-12)


def test_threads_change_no_answer(monkeypatch):
    values = {"n": np.arange(100, 50_100), "eps": 0.2, "delta": 0.05, "max_deviation": 1}
    monkeypatch.setattr(threads, "cores", lambda: 1)
    alone = catalog.bennett.solve("variance", **values)
    monkeypatch.setattr(threads, "cores", lambda: 3)
    monkeypatch.setattr(threads, "_WORTH_A_THREAD", 0)
    assert (catalog.bennett.solve("variance", **values) == alone).all()


def test_an_edge_too_flat_for_floats_is_confirmed_in_balls(solved_alone):
    """The target moves the formula only in its seventh digit."""
    claim = catalog.hoeffding.conjecture(eps="1 + (width + log(1 + width))/1e6")
    widths = np.array([0.5, 1.0, 2.0])
    levels = [round(1 + (w + math.log1p(w)) / 1e6, 10) for w in widths]
    for level, found in zip(levels, claim.solve("width", eps=levels), strict=True):
        with mpmath.workdps(40):
            goal = (mpmath.mpf(str(level)) - 1) * 10**6
            truth = mpmath.findroot(lambda w, goal=goal: w + mpmath.log1p(w) - goal, 1)
            assert 0 <= 1 - found / truth < 1e-9
    assert not solved_alone


def test_a_scan_by_blocks_misses_no_failure(solved_alone):
    rng, n = np.random.default_rng(4), np.arange(1, 12_000)
    eps, mean = rng.uniform(0.015, 0.1, 30), rng.uniform(0.15, 0.85, 30)
    tails = (
        binom.sf(np.ceil(n * (p + e)) - 1, n, p) + binom.cdf(np.floor(n * (p - e)), n, p)
        for e, p in zip(eps, mean, strict=True)
    )
    expected = [1 + n[tail > 0.05].max() for tail in tails]
    assert catalog.binomial_exact.solve("n", eps=eps, mean=mean, delta=0.05).tolist() == expected
    assert not solved_alone


def test_a_bump_beyond_the_edge_of_only_some_points():
    claim = catalog.hoeffding.conjecture(eps="1/n + width*exp(-abs(n - 5000)/10)")
    widths = [0.01, 0.5, 0.02, 3.0]
    expected = [
        1 + max(n for n in range(1, 9999) if 1 / n + w * math.exp(-abs(n - 5000) / 10) > 0.07) for w in widths
    ]
    assert claim.solve("n", eps=0.07, width=widths).tolist() == expected


def test_an_overflow_inside_the_formula_is_not_taken_for_the_edge():
    values = {"n": 100, "delta": 0.05, "dim": 1, "variance_proxy": 0.25, "ridge": 1}
    found = catalog.self_normalized.solve("input_norm", eps=[12, 15, 18, 21], errors="mask", **values)
    expected = [float(mpmath.sqrt((mpmath.exp(4 * eps**2) / 400 - 1) / 100)) for eps in (12, 15, 18)]
    assert found[:3].tolist() == pytest.approx(expected, rel=1e-9) and found.mask[3]


def test_a_window_of_one_point_is_found():
    values = {"n": 100, "radius": 1, "lipschitz": 1}  # the regret is 1/(2 step) + 50 step
    assert catalog.online_gradient_descent.solve("step", value=10, **values) == 0.1
    assert catalog.online_gradient_descent.solve("step", value=[10, 12.5], **values).tolist() == [
        0.1,
        pytest.approx(0.2),
    ]
    with pytest.raises(bc.NoSolution):
        catalog.online_gradient_descent.solve("step", value=9.999999999999, **values)


def test_a_level_just_under_the_peak_is_not_taken_to_hold_everywhere():
    gaps = np.geomspace(1e-14, 1e-2, 25)
    entry = catalog.get("bhatia_davis").given(low=1, high=4)  # (4 - mean)(mean - 1) peaks at 9/4
    under = entry.solve("mean", value=2.25 - gaps)
    assert under == pytest.approx(2.5 + np.sqrt(gaps), rel=1e-8)
    assert entry.solve("mean", value=2.25 + gaps[8:]) == pytest.approx(1)
    proxy = catalog.get("kearns_saul_mgf").given(tilt=2)  # twice the proxy, which peaks at 1/2
    assert (proxy.solve("mean", value=0.5 - gaps) > 0.5).all()
    assert (proxy.solve("mean", value=0.5 + gaps) < 1e-300).all()


def test_a_whole_power_less_one_leaves_no_point_in_doubt(monkeypatch):
    monkeypatch.setattr(sweep, "in_balls", None)
    entry = catalog.get("lipschitz_function_covering_cube").given(lipschitz=1, length=1)
    cells = np.arange(2, 9)  # at a scale above 1 the power is 1, and only ln ceil(2 radius/scale) is left
    found = entry.solve("scale", value=np.log(cells + 0.5), radius=50, dim=cells % 3 + 1)
    assert found == pytest.approx(100 / cells, rel=1e-9)


@pytest.mark.parametrize(
    ("condition", "greatest"),
    [
        ("2*k <= n", lambda n: n // 2),
        ("3*k < n", lambda n: (n - 1) // 3),
        ("log(k) <= n/7", lambda n: math.floor(math.exp(n / 7))),
    ],
)
def test_a_whole_limit_is_rounded_exactly(condition, greatest, solved_alone):
    whole = str(catalog.hoeffding.parameters["n"].domain)
    bound = bc.define(
        "limited",
        quantity="a share of {n}",
        value="k/1e9 + 1/n",
        requires=[condition],
        parameters={"k": whole},
    )
    sizes = range(8, 60)
    assert bound.solve("k", n=sizes, value=1).tolist() == list(map(greatest, sizes))
    assert not solved_alone


def test_edges_at_jumps_and_between_them_in_one_array(solved_alone):
    """The Bentkus term is a staircase in the total, and Hoeffding's term is smooth."""
    rng = np.random.default_rng(6)
    n, eps, delta = rng.integers(50, 500, 200), rng.uniform(0.2, 0.4, 200), 10 ** rng.uniform(-4, -1, 200)
    found = catalog.hoeffding_bentkus.solve("total", n=n, eps=eps, delta=delta)

    def tail(total):
        smooth = np.exp(-n * (rel_entr(total / n, eps) + rel_entr(1 - total / n, 1 - eps)))
        return np.minimum(smooth, np.e * binom.cdf(np.ceil(total), n, eps))

    assert (tail(found) <= delta).all() and (tail(found * (1 + 1e-9)) > delta).all()
    assert 0 < np.isclose(found, found.round(), rtol=1e-8).sum() < 200
    assert not solved_alone


def test_birthdays_among_many_values_stay_in_floats(solved_alone):
    n = np.array([2, 23, 10**4, 10**9])
    with mpmath.workdps(80):
        expected = [float(1 - mpmath.ff(2**64, k) / mpmath.mpf(2) ** (64 * k)) for k in n.tolist()]
    assert catalog.birthday.solve("value", n=n, values=2**64) == pytest.approx(expected, rel=1e-9, abs=0)
    assert not solved_alone


@pytest.mark.parametrize("digits", [None, 20])
def test_a_sweep_stops_at_its_first_error(digits, solved_alone, monkeypatch):
    monkeypatch.setattr(solving, "solve_point", sweep.solve_point)
    with pytest.raises(bc.BoundError, match=r"monotone in mean.*index 0"):
        catalog.chernoff_kl.solve("mean", n=range(100, 3000), eps=0.05, delta=0.05, digits=digits)
    assert len(solved_alone) <= 2


def test_tails_at_either_end_of_the_floats_are_not_searched_alone(solved_alone):
    assert catalog.hoeffding_bentkus.solve("delta", n=100, total=[40, 50], eps=0.3).tolist() == [1, 1]
    assert catalog.convex_order_tail.solve("delta", n=[5, 9], eps=0.01, mean=0.3).tolist() == [1, 1]
    # The normal shortfall at 5e-324 is under 40, so the deviation needed is under 0.02.
    tiny = catalog.gaussian_shortfall.solve("delta", n=range(10**6, 10**6 + 99), eps=0.1, width=1)
    assert (tiny == 5e-324).all()
    assert not solved_alone


def test_a_condition_gives_the_sign_that_a_closed_form_needs():
    bound = catalog.paley_zygmund.given(mean=1, variance=1, delta="1/5")
    assert bound.formula("eps") == sympy.Rational(1, 2)  # (1/4)/(1 + 1/4) is 1/5


def test_a_tail_that_floats_cannot_compute_is_not_taken_for_1():
    assert catalog.convex_order_tail.solve("delta", n=[10**18], eps=0.069, mean=0.01).tolist() == [5e-324]


@pytest.mark.parametrize("root", [7, 10**9 + 1, 10**40 + 1, 10**200 + 1])
def test_a_limit_past_the_integers_of_floats_is_kept_exactly(root):
    whole = str(catalog.hoeffding.parameters["n"].domain)
    common = {"quantity": "a gap", "parameters": {"a": whole, "k": whole}}
    least = bc.define("least", tail="exp(-k*eps)", requires=["k >= a**2"], **common)
    assert least.solve("k", eps=1, delta=0.05, a=[root, 2]).tolist() == [root**2, 4]
    assert least.solve("k", eps=[1, 2], delta=0.05, a=root).tolist() == [root**2] * 2
    most = bc.define("most", value="k/(1 + k)", requires=["k <= a**2"], **common)
    assert most.solve("k", value=2, a=[root, 2]).tolist() == [root**2, 4]
    assert most.solve("k", value=[2, 3], a=root).tolist() == [root**2] * 2


@pytest.mark.parametrize("digits", [60, 160])
def test_an_answer_past_where_floats_look_is_not_masked(digits):
    (n,) = catalog.hoeffding.solve(
        "n", eps=[float(f"1e-{digits}")], delta=0.05, width=1, errors="mask"
    ).tolist()
    with mpmath.workdps(400):
        assert n == int(mpmath.ceil(mpmath.log(40) / 2 * 10 ** (2 * digits)))


def test_the_log_of_a_hinge_that_is_cut_off_is_exactly_zero(solved_alone):
    stepped = bc.define("stepped", value="2 + ceil(log(hinge_bound(n, eps, 0.3)))", quantity="mean_deviation")
    assert stepped.solve("value", n=[5, 9], eps=0.01) == pytest.approx([2, 2])
    assert not solved_alone


@pytest.mark.parametrize(("total", "of"), [("0.1*n", lambda n: n / 10), ("sqrt(n)", np.sqrt)])
def test_a_total_that_grows_with_n(total, of):
    n = np.arange(30, 2000)
    smooth = np.exp(-n * (rel_entr(of(n) / n, 0.2) + rel_entr(1 - of(n) / n, 0.8)))
    least = n[np.minimum(smooth, np.e * binom.cdf(np.ceil(of(n)), n, 0.2)) > 0.05].max() + 1
    bound = catalog.hoeffding_bentkus.given(total=total, delta=0.05)
    assert bound.solve("n", eps=0.2) == bound.solve("n", eps=[0.2])[0] == least


def test_columns_mean_what_was_typed():
    # 0.9**3 is 0.729, which is just too much.
    delta = pa.array([Decimal("0.72899999999999999999")])
    size = pl.Series([1], dtype=pl.Int128)
    assert catalog.realizable_finite.solve("n", size=size, eps=0.1, delta=delta).tolist() == [4]


def test_a_derived_tail_that_underflows_needs_no_search(monkeypatch):
    """Hoeffding's bound alone is under 2 exp(-2000) here."""
    monkeypatch.setattr(sweep, "in_brackets", None)
    bound = bc.derive(bc.variables("X", bounds=(0, 1)).mean())
    assert (bound.solve("delta", n=range(100_000, 100_050), eps=0.1) == 5e-324).all()


def test_a_range_that_ends_past_where_floats_look_is_searched_to_its_end():
    bound = bc.define(
        "far", quantity="a gap", tail="exp(-n*eps)", requires=["n <= a**2"], parameters={"a": "(0, inf)"}
    )
    with mpmath.workdps(200):
        least = int(mpmath.ceil(mpmath.log(20) * 10**120))
    found = bound.solve("n", eps=1e-120, delta=0.05, a=[1e55, 1e80, 1e200], errors="mask")
    assert found.tolist() == [None, least, least]
