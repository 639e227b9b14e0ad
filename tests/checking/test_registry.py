"""How scenarios are found, those from outside the package included."""

import subprocess
import sys
from importlib import import_module
from pkgutil import iter_modules

import pytest

import boundcalc as bc
from boundcalc.checking import scenarios
from boundcalc.checking.registry import Scenario
from boundcalc.checking.scenario_index import SERVED
from boundcalc.checking.scenarios import Binomial, Value, binomial_mean, scenario
from boundcalc.vocabulary.definitions import definitions


@pytest.fixture
def register():
    made = []
    yield lambda build, *terms, **options: made.append(scenario(*terms, **options)(build))
    for each in made:
        each.unregister()


@pytest.mark.parametrize("module", [found.name for found in iter_modules(scenarios.__path__)])
def test_the_index_lists_what_each_file_serves_and_the_names_exist(module):
    loaded = import_module(f"{scenarios.__name__}.{module}")
    own = [
        s for s in vars(loaded).values() if isinstance(s, Scenario) and s.build.__module__ == loaded.__name__
    ]
    served = {term for each in own for term in each.served}
    assert served == set(SERVED.get(module, "").split())
    assert served - {"expression_error", "asserted"} <= definitions("quantities").keys()
    met = {name for each in own for name in each.meets or ()}
    assert met - {"sample_fact"} <= definitions("hypotheses").keys()


def test_only_the_files_of_the_quantity_are_imported():
    code = "import sys, boundcalc as bc; bc.check(bc.catalog.markov); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "scenarios.concentration" in loaded and "scenarios.landscapes" not in loaded


def test_a_scenario_from_outside_joins_later_checks(register):
    def labels():
        return [found.scenario for found in bc.check(bc.catalog.hoeffding, n=100, eps=0.1, width=1).findings]

    def rare_ones(s):
        yield "mine", binomial_mean(s.n, 0.01, s["bounded"].exact("width"))

    assert "mine" not in labels()
    for _ in range(2):  # as when a cell of a notebook is run again
        register(rare_ones, "mean_deviation", meets=("independent", "bounded"))
    assert labels().count("mine") == 1


def test_a_scenario_serves_terms_of_the_users_own(register):
    bound = bc.define(
        "heads",
        quantity={"name": "heads", "text": "the heads in {n} tosses"},
        hypotheses=[{"name": "fair", "text": "the coin is fair"}],
        level="n/2 + sqrt(n*log(1/delta)/2)",
    )
    assert bc.check(bound, n=10, delta=0.05).verdict == "inconclusive"
    register(lambda s: [("tosses", Binomial(s.n, 0.5))], "heads", meets="fair")
    assert bc.check(bound, n=10, delta=0.05).observed == pytest.approx(11 / 1024)
    assert bc.falsify(bound.conjecture(eps="n/2 + sqrt(n*log(1/delta)/3)")).verdict == "violated"
    assert bc.check(bc.rules.union(bound, size=2), n=10, delta=0.05).findings


def test_a_scenario_gets_the_detail_of_the_quantity_that_it_serves(register):
    register(
        lambda s, label: [(label, Binomial(1, 0))], {"mean_deviation": "a", "absolute_value": "b"}, meets=None
    )
    for entry, wanted in (bc.catalog.hoeffding, {"a"}), (bc.catalog.markov, {"b"}):
        assert {found.scenario for found in bc.check(entry).findings} & {"a", "b"} == wanted


def test_a_faulty_scenario_is_named(register):
    register(lambda s: [Value(1)], "absolute_value", meets=None)
    with pytest.raises(bc.BoundError, match="must yield a label and an outcome"):
        bc.check(bc.catalog.markov)
    with pytest.raises(bc.BoundError, match="directions must be"):
        register(lambda s: [], "absolute_value", directions="both")
