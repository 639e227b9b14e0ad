"""Finding entries by words."""

import pytest

from boundcalc import catalog


@pytest.mark.parametrize("name", ["hoeffding", "bernstein", "markov", "vc_bound", "le_cam"])
def test_an_id_finds_its_entry_first(name):
    assert catalog.search(name).ids[0] == name


def test_a_topic_leads_with_its_members():
    members = {name for name in catalog.ids() if catalog.index.summary(name).topic == "martingales"}
    assert set(catalog.search("martingales").ids[: len(members)]) == members


def test_a_slip_is_forgiven_and_named_but_another_word_is_no_slip():
    assert catalog.search("hoefding").ids[0] == "hoeffding"
    assert "No exact match" in repr(catalog.search("hoefding"))
    assert not catalog.search("abnormal")
    assert "clt" not in catalog.search("conformal")


def test_the_whole_list_is_by_topic():
    assert "\nlower_bounds:\n" in repr(catalog.search())


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("maximum of gaussians", "sub_gaussian_mgf"),
        ("max of subgaussians", "sub_gaussian_mgf"),
        ("Hoeffding's inequality", "hoeffding"),
        ("sampling without replacement", "hoeffding_serfling"),
        ("martingale concentration", "azuma"),
        ("empirical cdf", "dkw_massart"),
        ("chi squared tail", "laurent_massart"),
        ("Rademacher complexity of neural networks", "two_layer_path_norm"),
    ],
)
def test_a_phrase_finds_its_entry_near_the_top(query, name):
    assert name in catalog.search(query).ids[:3]


def test_entries_that_mention_only_some_words_are_labelled_so():
    found = catalog.search("bernstein for zebras")
    assert found.ids[0] == "bernstein" and "No entry mentions every word" in repr(found)
