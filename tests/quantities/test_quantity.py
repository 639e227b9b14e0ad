"""Expressions evaluate themselves, know their true values, and travel inside a bound."""

import itertools
import pickle

import numpy as np
import pytest

import boundcalc as bc
from boundcalc.quantities import DiscreteLaw, Quantity, from_text, maximum, statistic, u_statistic, variables

X = variables("X", bounds=(0, 1))
A, B = variables("A B", bounds=[(0, 1), (1, 2)], variance=[0.2, None])
W = variables("W", bounds=(0, 1), n=3)
V = variables("V", norm=5, dim=2)
LAWS = (
    DiscreteLaw({"X": [0, 1]}, [0.75, 0.25]),
    DiscreteLaw({"A": [0, 1], "B": [2, 1]}, [0.5, 0.5]),
    DiscreteLaw({"W": [0, 1]}, [0.5, 0.5]),
    DiscreteLaw({"V": [[3, 4], [0, 0]]}, [0.2, 0.8]),
)
DRAWS = {"X": [0, 1, 1], "A": [0, 0, 1], "B": [2, 2, 1], "W": [1, 0, 1], "V": [[3, 4], [3, 4], [0, 0]]}
#: A quantity, its value on those draws, and its true value, by hand.
CASES = [
    (X.mean() - 2 * A.mean(), 0, -0.75),
    (A.mean() / B.mean(), 0.2, 1 / 3),
    ((A * X).mean(), 1 / 3, 0.125),
    (((A < X) | (B == 1)).mean(), 2 / 3, 0.625),
    (np.log(B).mean(), np.log(4) / 3, np.log(2) / 2),
    (X.sum(), 2, 0.75),
    (W.mean(weights=[1, 2, 5]), 0.75, 0.5),
    (W.sum(weights=[1, -2, 5]), 6, 2),
    (X.var(), 1 / 3, 3 / 16),
    (X.std(), 3**-0.5, 3**0.5 / 4),
    (A.cov(B), -1 / 3, -0.25),
    (u_statistic(lambda x, y: abs(x - y), X), 2 / 3, 0.375),
    (u_statistic(lambda p, q, r: p[0] * q[1] * r[1], A, B), 4 / 3, 1.125),
    (maximum(X.mean(), A.mean()), 2 / 3, 0.5),
    (A.running_max(), -0.5, 0),
    (A.running_max(absolute=True), 1, 0),
    (V.mean().norm(), 10 / 3, 1),
    (V.mean().distance(), 7 / 3, 0),
    (statistic(lambda x, w: x.max() + w[0], X, W), 2, 1.5 - 0.75**3),
]


@pytest.mark.parametrize(("quantity", "value", "truth"), CASES, ids=str)
def test_value_and_true_value(quantity, value, truth):
    repeated = {name: np.array([rows, rows]) for name, rows in DRAWS.items()}
    assert quantity.evaluate(repeated, *LAWS) == pytest.approx([value, value])
    sized = quantity.given(n=3) if "n" in quantity.expression.parameter_names() else quantity
    assert sized.true_value(*LAWS) == pytest.approx(truth)


@pytest.mark.parametrize("quantity", [case[0] for case in CASES], ids=str)
def test_a_file_keeps_the_quantity_and_its_facts(quantity, tmp_path):
    claim = quantity.conjecture(delta="exp(-c*eps**2)")
    again = bc.load(bc.save(claim, tmp_path / "claim.toml"))
    assert Quantity.of(again).expression == quantity.expression
    assert again.hypotheses == claim.hypotheses
    assert again.latex() == claim.latex()


def test_values_reach_the_facts_through_given_rules_and_files(tmp_path):
    Z = variables("Z", bounds=(0, "top"), mean=(None, "top/2"), n="2*n")
    claim = (bc.symbols.cut < Z).mean().conjecture(delta="exp(-n*eps**2)").given(top=3, cut=1)
    total = bc.rules.add(bc.rules.union(claim, size=4), bc.catalog.hoeffding).given(n=10)
    for each in (bc.load(bc.save(total, tmp_path / "total.toml")), pickle.loads(pickle.dumps(total))):
        (term,) = [term for term in each.terms() if term.expression]
        rebuilt = Quantity.of(term)
        (sample,) = rebuilt.expression.samples
        assert (repr(rebuilt), sample.size) == ("mean(Z > 1)", 20)
        assert (sample.facts[0].bounds, 2 * sample.facts[0].mean[1]) == ((0, 3), 3)


def test_an_entry_states_its_quantity_as_an_expression():
    keys = {"tail": "2*exp(-n*eps**2)", "sides": "symmetric"}
    short = bc.define(
        "a", quantity={"expression": "std(X)"}, hypotheses=["iid_sample", "unit_interval"], **keys
    )
    full = bc.define(
        "b", quantity={"expression": "std(X)", "samples": [{"names": "X", "bounds": [0, 1]}]}, **keys
    )
    assert Quantity.of(short).expression == Quantity.of(full).expression == X.std().expression
    assert len(short.hypotheses) == 2
    assert "X lies in [0, 1]" in full.assumptions()


def test_text_is_the_same_quantity():
    written = from_text("mean(0.2 < A <= 0.5)/B.mean() + cov(A, B)", A)
    assert written.expression == (((A > 0.2) & (A <= 0.5)).mean() / B.mean() + A.cov(B)).expression


def test_a_u_statistic_averages_over_ordered_rows():
    rows = np.random.default_rng(0).random(6)
    expected = np.mean([a * (b > c) for a, b, c in itertools.permutations(rows, 3)])
    assert u_statistic(lambda a, b, c: a * (b > c), X).evaluate({"X": rows}) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: X + variables("X", bounds=(0, 1)), "Two samples have a variable named X"),
        (lambda: (X + W).mean(), "different sizes"),
        (lambda: (X - X.mean()).mean(), "cannot hold another statistic"),
        (lambda: max(X.mean(), A.mean()), "boundcalc.maximum"),
        (lambda: X.mean(weights=[1, 2]), "with n=2"),
        (lambda: X.conjecture(delta=0.5), "Take a statistic"),
        (lambda: V.var(), "sample of vectors"),
        (lambda: variables("Z", bounds=(1, 0)), "low below high"),
        (lambda: variables("Z", bounds=(0, 1), mean=5), "For 5%"),
        (lambda: variables("Y Z", mean=[0.2, 0.5]), "one range or two means"),
        (lambda: variables("Y Z", variance=[1, 2, 3]), "a list of 2"),
        (lambda: variables("Z", n="n/2"), "whole number"),
        (lambda: variables("n"), "cannot name a variable"),
        (lambda: from_text("maen(X)", X), "Did you mean mean"),
        (lambda: X.mean().evaluate({"Y": [1]}), "draws for X"),
        (lambda: X.running_max().evaluate({"X": [1]}), "law of X"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(bc.BoundError, match=message):
        mistake()


def test_a_covariance_is_evaluated_on_many_rows():
    first, second = bc.variables("F S", bounds=(0, 1))
    f, s = np.random.default_rng(0).random((2, 20_000))
    found = (3 * first + second**2).cov(second > 0.5).evaluate({"F": f, "S": s})
    assert found == pytest.approx(np.cov(3 * f + s**2, s > 0.5)[0, 1], rel=1e-12)
