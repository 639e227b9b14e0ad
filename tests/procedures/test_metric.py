import numpy as np
import pytest
from scipy.stats import beta, mannwhitneyu

import boundcalc as bc
from boundcalc.procedures.engines.auc import block_shares

TRUTH, PREDICTED = (np.repeat(column, [80, 20, 25, 375]) for column in ([1, 1, 0, 0], [1, 0, 1, 0]))
SCORES = np.random.default_rng(0).normal(TRUTH, 1).round(1)


def exact(hits, n, delta=0.05):
    return np.array([beta.ppf(delta / 2, hits, n - hits + 1), beta.isf(delta / 2, hits + 1, n - hits)])


def f1(share):
    return 2 * share / (1 + share)


@pytest.mark.parametrize(
    ("name", "options", "expected", "estimate"),
    [
        ("accuracy", {}, exact(455, 500), 0.91),
        ("precision", {}, exact(80, 105), 80 / 105),
        ("recall", {}, exact(80, 100), 0.8),
        ("recall", {"positive": 0}, exact(375, 400), 375 / 400),
        ("f1", {}, f1(exact(80, 125)), 160 / 205),
        ("f1", {"groups": np.arange(500)}, f1(exact(80, 125)), 160 / 205),
        ("f1", {"average": "macro"}, (f1(exact(80, 125, 0.025)) + f1(exact(375, 420, 0.025))) / 2, 0.861942),
    ],
)
def test_against_the_beta_quantiles(name, options, expected, estimate):
    result = bc.metric(name, TRUTH, PREDICTED, **options)
    assert (*result, result.estimate) == pytest.approx((*expected, estimate), rel=1e-6)


def test_balanced_accuracy_weighs_classes_equally():
    result = bc.metric("balanced_accuracy", ["a"] * 300 + ["b"] * 50 + ["c"] * 50, ["a"] * 300 + ["b"] * 100)
    assert result.estimate == pytest.approx(2 / 3)
    assert 0.55 < result.low < 2 / 3 < result.high < 0.78


@pytest.mark.parametrize(
    ("true_labels", "predicted_labels", "positive"),
    [
        ((False, True), (0.0, 1.0), None),
        ((-1, 1), (-1, 1), None),
        (("no", "Yes"), ("0", "1"), None),
        (("ham", "spam"), ("ham", "spam"), "spam"),
        ((2, 1), ("2", "1"), "1"),
    ],
)
def test_labels_as_people_write_them(true_labels, predicted_labels, positive):
    truth, predicted = np.array(true_labels)[TRUTH], np.array(predicted_labels)[PREDICTED]
    assert tuple(bc.metric("f1", truth, predicted, positive=positive)) == pytest.approx(f1(exact(80, 125)))


def test_a_class_that_is_never_predicted_has_any_precision():
    assert tuple(bc.metric("precision", TRUTH, 0 * TRUTH)) == (0, 1)


def test_a_fresh_seed_repeats_its_result_in_any_order_and_on_no_other_data():
    result, order = bc.metric("auc", TRUTH, SCORES), np.argsort(SCORES)
    assert result.estimate == pytest.approx(mannwhitneyu(SCORES[:100], SCORES[100:]).statistic / 40_000)
    assert str(result.seed) in repr(result)
    assert bc.metric("auc", TRUTH[order], SCORES[order], seed=result.seed) == result
    for truth, scores in (TRUTH[order][1:], SCORES[order][1:]), (TRUTH, np.median(SCORES) < SCORES):
        fixed = [bc.metric("auc", truth, scores, seed=seed) for seed in (0, 1, result.seed)]
        assert {(each.method, *each) for each in fixed} == {("hoeffding_bentkus", *fixed[0])}
    drawn = bc.metric("auc", TRUTH, SCORES, seed=0)
    assert drawn.method == "gaffke" and "in the order drawn" in " ".join(drawn.hypotheses)


@pytest.mark.parametrize("sizes", [(3, 7), (7, 3), (101, 150)])
def test_every_block_is_unbiased_for_the_share_of_all_pairs(sizes):
    rng = np.random.default_rng(0)
    positives, negatives = rng.integers(1, 5, sizes[0]) * 1.0, rng.integers(0, 4, sizes[1]) * 1.0
    shares = np.mean([block_shares(positives, negatives, rng) for _ in range(1500)], axis=0)
    assert shares == pytest.approx(mannwhitneyu(positives, negatives).statistic / np.prod(sizes), abs=0.04)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("F1", {}, "Did you mean f1|name must be"),
        ("f1", {"predicted": SCORES}, "holds scores"),
        ("f1", {"predicted": 2 * PREDICTED - 1}, "same way"),
        ("accuracy", {"predicted": PREDICTED + 1}, "same way"),
        ("accuracy", {"truth": ["cat", "dog"], "predicted": ["Cat", "dog"]}, "same way"),
        ("accuracy", {"predicted": np.array(["cat", "dog"])[PREDICTED]}, "same way"),
        ("f1", {"predicted": PREDICTED[1:]}, "499 labels for 500"),
        ("f1", {"truth": ["a", "b"], "predicted": ["a", "b"]}, "Name the one of interest"),
        ("f1", {"positive": "spam"}, "the labels are"),
        ("f1", {"positive": 1, "average": "macro"}, "either positive"),
        ("f1", {"seed": 1}, "takes no seed"),
        ("f1", {"predicted": np.eye(2)[PREDICTED]}, "argmax"),
        ("auc", {"groups": TRUTH}, "takes no groups"),
        ("auc", {"predicted": np.eye(2)[PREDICTED]}, "positive class's score"),
        ("auc", {"truth": 0 * TRUTH}, "both classes"),
        ("balanced_accuracy", {"truth": 0 * TRUTH}, "two or more"),
    ],
)
def test_bad_input_is_named(name, arguments, message):
    with pytest.raises(bc.BoundError, match=message):
        bc.metric(name, **{"truth": TRUTH, "predicted": PREDICTED} | arguments)


def test_a_class_keeps_its_meaning_in_any_spelling():
    assert bc.metric("accuracy", [0, 1, 2, 1], ["0", "1.0", "2.0", "1"]).estimate == 1
    assert bc.metric("recall", ["1.0", "1", "2"], [1, 2, 2], positive="1").estimate == 0.5
