"""Strata, pools, judges, clusters and subgroups, as a user meets them."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom

import boundcalc as bc

RNG = np.random.default_rng(0)
SCORES, OTHER = RNG.beta(4, 2, (2, 120))
CORRECT = RNG.random(120) < 0.7
JUDGE = CORRECT ^ (RNG.random(120) < 0.05)
TASK = np.repeat(["a", "b", "c"], [30, 40, 50])
UNIT = {"bounds": (0, 1)}


def test_a_macro_average_weighs_strata_alike_in_any_order_and_on_any_scale():
    result = bc.interval(SCORES, strata=TASK, **UNIT)
    assert result.estimate == pytest.approx(pd.Series(SCORES).groupby(TASK).mean().mean())
    assert [(each.name, each.n) for each in result.strata] == [("a", 30), ("b", 40), ("c", 50)]
    mixed = pd.Series(TASK).sample(frac=1, random_state=0)
    scaled = bc.interval(
        pd.Series(1 + 4 * SCORES), strata=mixed, weights=dict.fromkeys("abc", 7), bounds=(1, 5)
    )
    assert tuple(scaled) == pytest.approx([1 + 4 * limit for limit in result], rel=1e-6)


def test_a_stratum_of_no_weight_is_left_out_and_one_of_no_rows_counts_at_its_worst():
    low, high = bc.interval(SCORES[:30], **UNIT)
    result = bc.interval(SCORES, strata=TASK, weights={"a": 3, "b": 0, "c": 0, "d": 1}, **UNIT)
    assert tuple(result) == pytest.approx((0.75 * low, 0.75 * high + 0.25))
    assert "No rows for 'd'" in result.notes[0]
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["strata"][3]["estimate"] is None


def test_counts_and_groups_give_what_their_rows_give():
    expected, counts = tuple(bc.interval(CORRECT, strata=TASK)), pd.Series(CORRECT).groupby(TASK)
    assert tuple(bc.interval(successes=counts.sum(), n=counts.size(), strata=list("abc"))) == expected
    twice = bc.interval(np.tile(CORRECT, 2), strata=np.tile(TASK, 2), groups=np.tile(range(120), 2))
    assert tuple(twice) == pytest.approx(expected)


def test_a_tiny_stratum_among_large_ones_takes_hoeffdings_limits():
    result = bc.interval(np.full(2001, 0.5), strata=np.append(np.arange(2000) // 100, 20), **UNIT)
    assert result.width == pytest.approx(math.sqrt(2 * math.log(40) * (20 / 100 + 1)) / 21)


def test_the_type_and_not_the_values_chooses_an_exact_method():
    def method(data, **options):
        return bc.interval(data, population=200, **UNIT, **options).method

    assert method(CORRECT) == method(CORRECT.astype(int)) == "hypergeometric"
    assert method(CORRECT * 1.0, method="clopper_pearson") == "hypergeometric"
    assert method(CORRECT * 1.0) == "horizon_betting"


def test_a_pool_of_outcomes_has_the_hypergeometric_limits():
    marked = np.arange(1001)
    plausible = marked[
        (hypergeom.sf(399, 1000, marked, 500) > 0.025) & (hypergeom.cdf(400, 1000, marked, 500) > 0.025)
    ]
    assert tuple(bc.interval(successes=400, n=500, population=1000)) == (
        plausible[0] / 1000,
        plausible[-1] / 1000,
    )
    assert tuple(bc.interval(CORRECT, population=120)) == (CORRECT.mean(), CORRECT.mean())


def test_the_printed_seed_repeats_a_result_and_a_fixed_one_is_not_trusted_on_sorted_rows():
    options = {"data": np.sort(SCORES), "population": 200} | UNIT
    fresh, fixed = bc.interval(**options), bc.interval(**options, seed=0)
    assert str(fresh.seed) in repr(fresh) and bc.interval(**options, seed=fresh.seed) == fresh
    assert fresh.width < bc.interval(SCORES, **UNIT).width < fixed.width
    other = options | {"data": np.sort(OTHER), "seed": fresh.seed}
    assert all("widened" in repr(each) for each in (fixed, bc.interval(**other)))
    assert "widened" not in repr(bc.interval(SCORES, population=200, seed=0, **UNIT))


@pytest.mark.parametrize("population", [None, 4000])
def test_a_good_judge_narrows_the_limits_and_a_useless_one_costs_little(population):
    rng = np.random.default_rng(1)
    truth = rng.random(4000) < 0.7
    options = {"population": population, "seed": 0}
    alone = bc.interval(truth[:300], **options).width
    for flips, most in (0.05, 0.7), (0.5, 1.1):
        judge = truth ^ (rng.random(4000) < flips)
        result = bc.interval(truth[:300], proxy=judge[:300], unlabelled=judge[300:], **options)
        assert result.width < most * alone
        labels = np.ma.array(truth, mask=np.arange(4000) >= 300)
        assert bc.interval(labels, proxy=judge, unlabelled=True, **options) == result


def test_one_end_may_be_infinite():
    costs = 5 + 1 / SCORES**4
    expected = bc.interval(costs, bounds=(5, 1e9), side="lower").low
    assert tuple(bc.interval(costs, bounds=(5, math.inf), side="lower")) == pytest.approx(
        (expected, math.inf)
    )
    assert tuple(bc.interval(-costs, bounds=(-math.inf, -5), side="upper")) == pytest.approx(
        (-math.inf, -expected)
    )
    assert bc.interval([*costs, None], bounds=(5, math.inf), missing="worst", require_above=6).low < expected
    assert bc.interval([0, 0], bounds=(0, math.inf), side="lower").low == 0


def test_equal_groups_have_one_mean_over_rows_and_over_groups():
    options = {"groups": np.arange(120) // 4} | UNIT
    over_rows = bc.difference(SCORES, OTHER, mean_over="rows", largest_group=4, **options)
    assert tuple(over_rows) == pytest.approx(tuple(bc.difference(SCORES, OTHER, **options)), abs=1e-8)


@pytest.mark.parametrize(
    "options", [{}, {"strata": TASK}, {"paired": False}], ids=["plain", "strata", "unpaired"]
)
def test_simultaneous_columns_share_delta(options):
    first, second = pd.DataFrame({"x": SCORES, "y": OTHER}), pd.DataFrame({"x": OTHER, "y": OTHER / 2})
    result = bc.difference(first, second, axis=0, simultaneous=True, **options, **UNIT)
    alone = bc.difference(OTHER, OTHER / 2, delta=0.025, **options, **UNIT)
    assert (result.low[1], result.high[1]) == pytest.approx(tuple(alone))
    assert (result.names, result.delta) == (("x", "y"), 0.05) and "all at once" in repr(result)


def test_subgroups_keep_their_own_groups_and_strata():
    options = {"groups": np.arange(120) // 2, "strata": np.arange(120) // 2 % 2}
    result = bc.interval(SCORES, subgroups=TASK, **options, **UNIT)
    last = bc.interval(SCORES[70:], **{name: ids[70:] for name, ids in options.items()}, **UNIT)
    assert (result.names[2], result.low[2], result.n[2]) == ("c", last.low, 25)


JUDGED = {"proxy": JUDGE, "unlabelled": JUDGE[:50]}
BY_ROWS = {"groups": np.arange(120) // 4, "mean_over": "rows", "largest_group": 4}
OPEN = {"bounds": (0, math.inf), "side": "lower"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "equal"}, "pass strata"),
        ({"strata": TASK[1:]}, "one id for each"),
        ({"strata": TASK, "weights": {"a": 1, "b": 1, "C": 1}}, "lacks the stratum 'c'"),
        ({"strata": TASK, "weights": {"a": 1, "b": 1, "c": -1}}, "weight of 'c'"),
        ({"strata": TASK, "weights": dict.fromkeys("abc", 0)}, "the weight 0"),
        ({"strata": TASK, "weights": [1, 1, 1]}, "map each stratum"),
        ({"strata": TASK, "groups": np.arange(120) % 30}, "rows in the strata"),
        ({"strata": TASK, "population": 500}, "population together with strata"),
        ({"strata": TASK, "method": "kl"}, "kl is not valid for strata"),
        ({"population": 100}, "fewer than the 120"),
        ({"population": 500, "method": "gaffke"}, "gaffke is not valid"),
        ({"population": 500, "missing": "worst"}, "only for booleans"),
        ({"proxy": JUDGE}, "go together"),
        ({"unlabelled": JUDGE}, "go together"),
        ({"proxy": JUDGE, "unlabelled": True}, "No item is unlabelled"),
        (JUDGED | {"proxy": JUDGE[1:]}, "each of the 120 labelled"),
        (JUDGED | {"unlabelled": [0.5, 7]}, r"unlabelled\[1\] is 7"),
        (JUDGED | {"unlabelled": [0.5, None]}, r"unlabelled\[1\] is missing"),
        (JUDGED | {"population": 50}, "make 170"),
        (JUDGED | {"groups": TASK}, "proxy together with groups"),
        (JUDGED | {"axis": 0}, "proxy together with axis"),
        (BY_ROWS | {"largest_group": None}, "needs groups, and largest_group"),
        (BY_ROWS | {"largest_group": 3}, "has 4 rows"),
        (BY_ROWS | {"mean_over": "groups"}, "serves only"),
        (BY_ROWS | {"strata": TASK}, "strata together with mean_over"),
        ({"simultaneous": True}, "several intervals"),
        (OPEN | {"side": "two"}, "only the lower limit"),
        (OPEN | {"require_below": 2, "side": "two"}, "only the lower limit"),
        (OPEN | {"method": "kl"}, "kl is not valid"),
        (OPEN | {"strata": TASK}, "strata together with an infinite bound"),
        (OPEN | {"bounds": (0.5, math.inf)}, "outside the bounds"),
        (OPEN | {"bounds": (-math.inf, math.inf)}, "must be finite"),
    ],
)
def test_a_slip_or_a_clash_is_named(options, message):
    with pytest.raises(bc.BoundError, match=message):
        bc.interval(SCORES, **(UNIT | options))


def test_separate_samples_take_no_option_that_is_about_pairs():
    with pytest.raises(bc.BoundError, match="strata needs paired rows"):
        bc.difference(CORRECT, JUDGE, paired=False, strata=TASK)


def test_a_judge_never_costs_width_when_the_labels_are_few():
    result = bc.interval(CORRECT[:30], proxy=JUDGE[:30], unlabelled=JUDGE[30:])
    assert tuple(result) == tuple(bc.interval(CORRECT[:30])) and "not used" in result.notes[0]


def test_the_judges_whole_column_is_not_taken_for_unlabelled_items():
    with pytest.raises(bc.BoundError, match="Leave the labelled items out"):
        bc.interval(SCORES[:50], proxy=OTHER[:50], unlabelled=OTHER, **UNIT)
    coarse = np.tile(np.arange(50) / 50, 3)
    assert bc.interval(SCORES[:50], proxy=coarse[:50], unlabelled=coarse[50:], **UNIT).n == 50


@pytest.mark.parametrize("name", ["strata", "subgroups"])
def test_arms_rebuilt_from_each_tasks_counts_are_not_taken_for_pairs(name):
    new, old = ((np.arange(100) < np.c_[counts]).ravel() for counts in ([80, 50], [76, 47]))
    tasks = {name: np.repeat([0, 1], 100)}
    with pytest.raises(bc.BoundError, match=f"sorted within the {name}"):
        bc.difference(new, old, **tasks)
    assert np.sum(bc.difference(new, old, paired=True, **tasks).n) == 200


def test_an_option_that_a_call_lacks_is_refused_with_a_remedy():
    with pytest.raises(bc.BoundError, match=r"threshold takes no groups.*one for each group"):
        bc.threshold(SCORES, CORRECT, risk=0.1, groups=TASK)
    with pytest.raises(bc.BoundError, match=r"metric takes no missing.*failed answer"):
        bc.metric("f1", CORRECT, JUDGE, missing="worst")


@pytest.mark.parametrize("method", ["gaffke", "betting", "kl"])
def test_subgroups_of_like_and_unlike_sizes_each_get_their_own_interval(method):
    rng = np.random.default_rng(0)
    ids = rng.permutation(np.repeat(np.arange(5), [7, 200, 7, 1, 200]))
    scores = np.where(ids == 2, 1.0, rng.random(len(ids)))
    together = bc.interval(scores, subgroups=ids, bounds=(0, 1), method=method)
    for at in range(5):
        alone = bc.interval(scores[ids == at], bounds=(0, 1), method=method)
        assert (together.low[at], together.high[at], together.n[at]) == pytest.approx((*alone, alone.n))


def test_a_stratum_takes_its_weight_in_any_spelling_and_a_merger_is_told():
    scores, ids = [True, False, True, True], ["1.0", "1", 2, 2]
    result = bc.interval(scores, strata=ids, weights={1: 1, "2": 3})
    assert (result.estimate, [each.name for each in result.strata]) == (0.875, ["1", "2"])
    assert "'1.0' and '1'" in result.notes[0]
    assert "'1.0' and '1'" in bc.interval(scores, subgroups=ids).notes[0]
    with pytest.raises(bc.BoundError, match="names a stratum twice"):
        bc.interval(scores, strata=ids, weights={"1": 1, "1.0": 0, 2: 1})
