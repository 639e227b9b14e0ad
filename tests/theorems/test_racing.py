"""A derived bound is solved by its routes, and must answer as well as the best of them."""

import numpy as np
import pytest

import boundcalc as bc

X = bc.variables("X", bounds=(0, 1))
RARE = bc.variables("R", binary=True, mean=(0, 0.1))


@pytest.mark.parametrize("quantity", [RARE.mean(), X.var()], ids=str)
def test_an_array_gets_the_answer_of_the_best_route_at_each_point(quantity):
    bound, levels, deltas = bc.derive(quantity), [0.003, 0.05, 1e-9], [0.05, 1e-9, 0.1]
    routes = [bound.routes(eps=eps, delta=delta) for eps, delta in zip(levels[:2], deltas, strict=False)]
    sizes = bound.solve("n", eps=levels, delta=deltas)
    assert list(sizes[:2]) == [found.figures[0] for found in routes]
    assert sizes[2] == bound.solve("n", eps=levels[2], delta=deltas[2])
    assert np.all(bound.solve("eps", n=sizes[:2].astype(int), delta=deltas[:2]) <= levels[:2])


def test_a_sum_has_no_least_n_and_says_what_to_ask():
    bound = bc.derive(X.sum())
    with pytest.raises(bc.NoSolution, match="greatest_n"):
        bound.solve("n", eps=50, delta=0.05)
    assert bound.solve("n", eps=np.linspace(1, 99, 500), delta=0.05, errors="mask").mask.all()


def test_a_running_maximum_has_a_greatest_n():
    bound = bc.derive(X.running_max())
    last = bound.greatest_n(eps=50, delta=0.05)
    deltas = bound.solve("delta", n=np.arange(last - 300, last + 2), eps=50)
    assert last >= 2 * 50**2 / np.log(40) and deltas[:-1].max() <= 0.05 < deltas[-1]


def test_a_best_split_of_three_parts_is_solved_for_eps():
    A, B = bc.variables("A B", bounds=[(0, 1), (1, 2)])
    bound = bc.derive(X.std() + B.mean().log() + abs(A.mean() - 0.5), route="best_split")
    assert bound.solve("delta", n=1000, eps=bound.solve("eps", n=1000, delta=0.05)) == pytest.approx(0.05)


def test_no_title_or_reason_keeps_typed_mathematics_in_latex():
    source = bc.derive((2 * X**2).sum() / "n").latex()
    assert "**" not in source and "mean(" not in source and "sum(" not in source


def least_of(*branches):
    return bc.define("least", quantity="a gap", tail=f"min(normal_tail(eps*sqrt(n)), {', '.join(branches)})")


@pytest.mark.parametrize(("other", "least"), [("(n - 40)**2/1000", 33), ("n/1000", 1)])
def test_a_branch_that_holds_until_another_does_lowers_the_answer(other, least):
    # The normal tail holds from 44 on; the other branch from 33 to 47, or from 1 to 50.
    bound = least_of(other)
    assert bound.solve("n", eps=0.25, delta=0.05) == least
    assert bound.solve("n", eps=[0.25, 0.1], delta=0.05).tolist() == [least, 271]


@pytest.mark.parametrize("errors", ["raise", "mask"])
def test_a_branch_that_weakens_does_not_hide_a_far_answer(errors):
    (size,) = least_of("n/1000").solve("n", eps=[1e-12], delta=0.05, errors=errors)
    assert size == pytest.approx(1.6448536269514722e12**2, rel=1e-12)


def test_a_branch_that_is_undefined_leaves_no_answer():
    bound = least_of("sqrt(1 - eps)/n")
    assert bound.solve("n", eps=2, delta=0.05, errors="mask") is np.ma.masked
    assert bound.solve("n", eps=[2, 0.19], delta=0.05, errors="mask").tolist() == [None, 18]
