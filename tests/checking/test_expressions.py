"""Expressions are checked under laws that meet their facts, and the figures agree with plain enumeration."""

import itertools
import math

import numpy as np
import pytest

import boundcalc as bc
from boundcalc.checking.examination import Measurement

X, Y = bc.variables("X", bounds=(0, 1)), bc.variables("Y", bounds=(0, 1))
A, B = bc.variables("A B", bounds=[(0, 1), (1, 2)])
GUESS = "2*exp(-3*n*eps**2)"


@pytest.mark.parametrize(
    "quantity",
    [X.std(), A.mean() / B.mean(), A.cov(B), A.running_max(), bc.statistic(np.median, X)],
    ids=repr,
)
def test_each_exact_figure_is_that_of_listing_every_sample(quantity):
    n, eps = 4, 0.21371
    findings = bc.check(quantity.conjecture(delta="exp(-n*eps)"), n=n, eps=eps).findings
    assert len(findings) > 5
    for finding in findings:
        (law,) = finding.laws
        picks = np.array(list(itertools.product(range(len(law.masses)), repeat=n)))
        values = quantity.evaluate({k: np.array(v)[picks] for k, v in law.values.items()}, law)
        failing = abs(values - quantity.given(n=n).true_value(law)) >= eps
        assert finding.observed == pytest.approx(np.array(law.masses)[picks].prod(1) @ failing)


@pytest.mark.parametrize(
    "facts",
    [
        {"bounds": (-1, 3), "mean": (0, 0.5), "variance": 0.3},
        {"binary": True, "variance": 0.1},
        {"bounds": (0, math.inf), "mean": (1, 2), "variance_proxy": 2},
    ],
)
def test_every_law_meets_the_facts(facts):
    report = bc.check(bc.variables("Z", **facts).mean().conjecture(delta="exp(-n*eps)"), n=9, eps=0.3)
    assert len(report.findings) > 3
    for (law,) in (finding.laws for finding in report.findings):
        values, masses = np.array(law.values["Z"]), np.array(law.masses)
        (low, high), (least, most) = facts.get("bounds", (0, 1)), facts.get("mean", (0, 1))
        mean, tilts = masses @ values, np.linspace(-8, 8, 161)
        assert low <= values.min() <= values.max() <= high
        assert least - 1e-12 <= mean <= most + 1e-12
        assert masses @ (values - mean) ** 2 <= facts.get("variance", math.inf) + 1e-12
        if proxy := facts.get("variance_proxy"):
            log_mgf = np.logaddexp.reduce(np.outer(tilts, values - mean) + np.log(masses), axis=1)
            assert (log_mgf <= proxy * tilts**2 / 2 + 1e-9).all()


def test_a_counterexample_gives_its_law_and_replays():
    claim = X.std().conjecture(delta=GUESS)
    found = bc.falsify(claim)
    assert (
        found.verdict == found.replay().verdict == bc.check(claim, **found.parameters).verdict == "violated"
    )
    assert found.to_dict()["laws"][0]["masses"] == list(found.laws[0].masses)


def test_an_outcome_on_the_level_fails():
    report = bc.check(X.mean().conjecture(delta="exp(-n*eps**2)", side="upper"), n=100, eps=0.1)
    fair = next(f for f in report.findings if f.scenario == "X = 0, 1 with masses 0.5, 0.5")
    assert fair.observed == pytest.approx(sum(math.comb(100, k) for k in range(60, 101)) / 2**100)


def test_the_free_constant_of_a_difference_is_near_that_of_hoeffding():
    best = bc.falsify((X.mean() - Y.mean()).conjecture(delta="2*exp(-c*n*eps**2)"), n=100).constant
    assert 1 <= best.proved <= best.unrefuted < 1.2


def test_a_false_declaration_is_an_error():
    with pytest.raises(bc.BoundError, match="One row can change"):
        bc.falsify(bc.statistic(np.max, X, differences="1/n").conjecture(delta=GUESS))


def test_an_estimated_expectation_refutes_only_with_declared_differences():
    def verdict(**declared):
        half = bc.statistic(lambda x: x[::2].mean(), X, **declared)
        return bc.check(half.conjecture(delta="exp(-30*n*eps**2)"), n=40, eps=0.06).verdict

    assert (verdict(), verdict(differences="2/n")) == ("inconclusive", "violated")


def test_a_bound_with_many_routes_is_searched_at_many_points():
    report = bc.falsify(bc.derive(X.mean() * Y.mean()))
    assert report.verdict == "held" and report.points > 100


def test_a_near_miss_in_a_search_is_decided_with_more_draws():
    largest = bc.maximum(*(bc.variables(name, bounds=(0, 1), variance=0.1).mean() for name in "CDFGH"))
    report = bc.falsify(bc.derive(largest, side="upper"), n=640_000, eps=0.00066)
    assert report.verdict == "held" and report.trials > 10_000


def test_a_nearly_attained_bound_on_many_means_is_decided():
    """The chance is 0.241, by the normal limit. The first few thousand draws cannot tell that from 0.25."""
    means = [bc.variables(f"X{k}", bounds=(0, 1)).mean() for k in range(25)]
    claim = sum(means).conjecture(eps="2.5*c/sqrt(4*n*delta)", side="upper")
    report = bc.check(claim, n=10**6, delta=0.25, c=0.703)
    assert report.verdict == "held" and report.interval[0] < 0.241 < report.interval[1]
    assert bc.check(claim, n=10**6, delta=0.25, c=0.703, trials=5000).verdict == "inconclusive"
    assert bc.check(claim, n=10**6, delta=0.25, c=0.64).verdict == "violated"


def test_the_proved_constant_holds_at_the_largest_error():
    rare = bc.variables("X", bounds=(0, 1), variance=0.01)
    best = bc.falsify(rare.mean().conjecture(delta="2*exp(-c*n*eps**2)"), n=100).constant
    # With a mass of 0.0101 on 1, every value is 1 with chance 0.0101**n, and the error is then 0.9899.
    assert 4 < best.proved <= math.log(2 / 0.0101**100) / (100 * 0.9899**2)


@pytest.mark.parametrize("fixed", [{"delta": "5%"}, {"log_delta": -3}], ids=str)
def test_a_free_constant_is_found_however_delta_is_typed(fixed):
    best = bc.falsify(X.mean().conjecture(delta="2*exp(-c*n*eps**2)"), n=40, **fixed).constant
    assert 2 <= best.proved <= best.unrefuted


def test_further_trials_do_not_reuse_the_draws_that_chose_their_number(monkeypatch):
    simulated, measure = [], Measurement.finding
    monkeypatch.setattr(Measurement, "finding", lambda self: simulated.append(self) or measure(self))
    total = sum(bc.variables(f"X{i}", bounds=(0, 1)).mean() for i in range(21))
    # 15 or more of 21 fair coins fall heads with chance 0.0392, which a first run cannot tell from 0.0425.
    report = bc.check(total.conjecture(delta="0.17/eps", side="upper"), n=1, eps=4)
    first, *later = (each for each in simulated if each.case.label == report.scenario)
    again = [each.runner for each in later if each.trials > first.trials]
    assert report.verdict == "held" and again and len({first.runner, *again}) == len(again) + 1


@pytest.mark.parametrize("fixed", [{"delta": 0.05}, {"log_delta": math.log(0.05)}], ids=str)
def test_a_constant_is_proved_for_a_formula_without_delta(fixed):
    best = bc.falsify(X.mean().conjecture(eps="c/sqrt(n)"), n=40, **fixed).constant
    assert best.unrefuted <= best.proved <= 1.36  # Hoeffding's is sqrt(log(40)/2)


def test_the_proved_constant_holds_where_one_route_takes_over_from_another():
    claim = X.mean().conjecture(delta="c/(n*eps**2)**1.5")
    proved, eps = bc.falsify(claim, n=100).constant.proved, np.linspace(0.03, 0.2, 300)
    derived = bc.derive(X.mean()).solve("delta", n=100, eps=eps)
    assert 0.98 < (derived / np.minimum(proved / (100 * eps**2) ** 1.5, 1))[eps > 0.06].max() <= 1
