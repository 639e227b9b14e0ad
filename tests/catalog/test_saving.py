"""What a save does to the file that is there, and what of traits and direction comes back."""

import os
import stat

import numpy as np
import pytest

import boundcalc as bc
from boundcalc import catalog as c
from boundcalc import rules as r


@pytest.fixture
def old(tmp_path):
    (path := tmp_path / "kept.toml").write_text("mine")
    return path


def test_a_write_that_fails_part_way_leaves_the_old_file_and_no_other(old):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    entry = c.hoeffding
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(bc.BoundError, match="Cannot write"):
            bc.save(entry, old)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (old.read_text(), list(old.parent.iterdir())) == ("mine", [old])


@pytest.mark.skipif(os.name != "posix", reason="links and modes")
def test_a_link_keeps_its_target_and_a_file_its_permissions(old):
    old.chmod(0o640)
    (link := old.with_name("link.toml")).symlink_to(old)
    bc.save(c.hoeffding, link)
    assert link.is_symlink()
    assert (bc.load(old).id, stat.S_IMODE(old.stat().st_mode)) == ("hoeffding", 0o640)


def test_traits_come_back(old):
    traits = {
        "observed": ["x"],
        "limit": {"on": "regret", "side": "two"},
        "implies": {"bounded": {"width": "x"}},
    }
    mine = bc.define(
        "mine",
        quantity={"text": "a risk", "traits": {"expectation": False}},
        hypotheses=[{"text": "the regret is within {x}", "traits": traits}],
        value="x",
        parameters={"x": "(0, inf)"},
    )
    regret = bc.define("a", quantity={"name": "regret", "text": "regret at {n}"}, value={"two": "1/n"})
    for bound in (mine, r.substitute(mine, x=regret)):
        again = bc.load(bc.save(bound, old))
        assert (again.quantity, again.hypotheses) == (bound.quantity, bound.hypotheses)
        assert again.parameters == bound.parameters
    assert (mine.quantity.expectation, mine.parameters["x"].role) == (False, "observed")


def test_a_role_that_the_terms_would_overrule_comes_back(old):
    total = r.add(r.union(c.hoeffding, prior="1/(n*(n + 1))"), c.hoeffding)
    assert bc.load(bc.save(total, old)).parameters["n"].role == "advance"


def test_an_edited_copy_of_an_entry_is_the_users_own(old):
    bc.save(c.hoeffding.given(width=1), old)
    assert bc.load(old).audited
    old.write_text(old.read_text().replace("exp(-2*", "exp(-3*").replace('fixed]\nwidth = "1"', "fixed]"))
    assert not bc.load(old).audited


@pytest.mark.parametrize(
    ("direction", "formula"),
    [
        ("lower", {"tail": {"upper": "exp(-n*eps)", "lower": "exp(-2*n*eps)"}}),
        ("minimax", {"samples": "1/eps"}),
    ],
)
def test_a_direction_comes_back_and_two_tails_are_not_summed(direction, formula, old):
    floor = bc.define("floor", quantity="mean_deviation", direction=direction, **formula)
    again = bc.load(bc.save(floor, old))
    assert (type(again), again.direction, again.forms) == (type(floor), direction, floor.forms)
    assert "two" not in again.sides


@pytest.mark.parametrize(
    ("message", "keys"),
    [
        ("takes no sides", {"direction": "lower", "value": "1/n", "sides": "symmetric"}),
        ('must be "minimax"', {"samples": "1/eps"}),
        ("only a bound", {"direction": "lower", "value": "1/n", "kind": "estimate"}),
    ],
)
def test_a_direction_that_makes_no_sense_is_refused(message, keys):
    with pytest.raises(bc.BoundError, match=message):
        bc.define("mine", quantity="a gap", **keys)


@pytest.mark.parametrize("size", [2, 200])
def test_a_limit_law_of_your_own_matrices_is_saved(tmp_path, size):
    spectrum = np.diag(np.linspace(1, 3, size))
    for law in (bc.asymptotics.erm(np.eye(size), spectrum), bc.asymptotics.clt(spectrum)):
        again = bc.load(bc.save(law, tmp_path / "law.toml"))
        assert (again.kind, again.hypotheses, again.expression) == (
            "estimate",
            law.hypotheses,
            law.expression,
        )
