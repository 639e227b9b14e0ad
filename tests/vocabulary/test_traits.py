"""The declared meaning of terms."""

import pytest

import boundcalc as bc
from boundcalc.catalog import index
from boundcalc.vocabulary.definitions import arguments_in, definitions
from boundcalc.vocabulary.terms import consequences, hypothesis, quantity


def test_every_trait_names_terms_and_arguments_that_exist():
    quantities, hypotheses = definitions("quantities"), definitions("hypotheses")
    assert not quantities.keys() & hypotheses.keys()
    assert {d.traits.expectation_of for d in quantities.values()} <= {"", *quantities}
    for name, definition in hypotheses.items():
        traits, arguments = definition.traits, set(arguments_in(definition.text, math=True))
        assert traits.limit is None or traits.limit.on in quantities
        for setting, other in traits.restated.items():
            added = {"lipschitz"} if setting == "parameters" else set()
            assert set(arguments_in(hypotheses[other].text, math=True)) == arguments | added
        for term in consequences([hypothesis(name)]):
            assert {str(x) for value in term.expressions() for x in value.free_symbols} <= arguments


def test_the_index_agrees_with_the_entries():
    for summary in map(index.summary, index.ids()):
        entry = bc.catalog.get(summary.id)
        assert (summary.kind, summary.direction) == (entry.kind, entry.direction)
        written = bc.catalog.index.table(summary.id)["quantity"]
        assert summary.quantity == (written["expression"] if "(" in summary.quantity else entry.quantity.name)
        assert summary.hypotheses == {term.name for term in entry.hypotheses}


def test_a_sum_is_an_expectation_only_if_all_its_parts_are():
    mean, draw = quantity("rademacher"), quantity("deviation")
    sums = [quantity("total", *parts) for parts in ((mean, mean), (mean, draw), (draw, draw))]
    assert [total.expectation for total in sums] == [True, None, False]


@pytest.mark.parametrize(
    ("message", "traits"),
    [
        ("Did you mean symmetric", {"symetric": True}),
        ("no key 'supremum' for this kind", {"supremum": True}),
        ("true or false", {"symmetric": "yes"}),
        ("list of names", {"observed": "x"}),
        ("takes 'x'; got 'y'", {"observed": ["y"]}),
        ("limit.on", {"limit": {}}),
        ("not among the known", {"implies": ["boundedd"]}),
        ("no argument width to pass on", {"implies": ["bounded"]}),
    ],
)
def test_a_bad_trait_is_named(message, traits):
    hypotheses = [{"text": "it is under {x}", "traits": traits}]
    with pytest.raises(bc.BoundError, match=message):
        bc.define("mine", quantity="a gap", value="x", hypotheses=hypotheses, parameters={"x": "(0, 1)"})
