import copy
import math
import pickle

import mpmath
import numpy as np
import pytest

import boundcalc as bc
from boundcalc.procedures.engines import portfolio


@pytest.mark.parametrize(("points", "weights"), [((0, 1), (0.8, 0.2)), ((0, 0.3, 1), (0.2, 0.7, 0.1))])
def test_stopping_at_the_first_miss_succeeds_at_most_delta_of_the_time(points, weights):
    mean, delta = np.dot(points, weights), 0.5

    def ever_misses(monitor, depth):
        if monitor.interval().low > mean:
            return 1.0
        if not depth:
            return 0.0
        branches = (copy.deepcopy(monitor).update(point) for point in points)
        return sum(w * ever_misses(branch, depth - 1) for w, branch in zip(weights, branches, strict=True))

    start = bc.sequence(bounds=(0, 1), delta=delta, side="lower")
    assert delta / 10 < ever_misses(start, 9 if len(points) == 2 else 6) <= delta


def test_long_streams_seldom_ever_miss_although_fixed_intervals_do():
    rng, delta, runs = np.random.default_rng(0), 0.2, 30
    running = fixed = 0
    for _ in range(runs):
        stream, monitor = rng.random(400) < 0.3, bc.sequence(delta=delta)
        running += any(0.3 not in monitor.update(batch).interval() for batch in np.split(stream, 20))
        fixed += 0.3 not in bc.interval(successes=np.cumsum(stream), n=np.arange(1, 401), delta=delta)
    assert running <= delta * runs < 0.5 * runs < fixed


def test_batching_does_not_change_the_result():
    values = np.random.default_rng(1).beta(2, 5, 400)
    one_by_one = bc.sequence(bounds=(0, 1))
    for value in values:
        one_by_one.update(value)
    whole = bc.sequence(bounds=(0, 1)).update(values).interval()
    assert tuple(one_by_one.interval()) == pytest.approx(tuple(whole), rel=1e-9)
    assert whole.n == 400
    assert whole.estimate == pytest.approx(values.mean())


def test_shifts_and_scales_with_the_bounds():
    values = np.random.default_rng(2).random(300)
    low, high = bc.sequence(bounds=(0, 1)).update(values).interval()
    moved = bc.sequence(bounds=(5, 15)).update(5 + 10 * values).interval()
    assert tuple(moved) == pytest.approx((5 + 10 * low, 5 + 10 * high), rel=1e-9)


def test_memory_does_not_grow_and_the_width_keeps_shrinking():
    rng, monitor = np.random.default_rng(3), bc.sequence(bounds=(0, 1))
    early = len(pickle.dumps(monitor.update(rng.random(1000))))
    result = monitor.update(rng.random(10**6)).interval()
    assert len(pickle.dumps(monitor)) < 1.5 * early
    assert 0.5 in result
    sizes = np.array([row[0] for row in monitor.trace])
    assert (sizes[1:] <= 2.5 * sizes[:-1]).all()
    assert 1.96 < result.width / 2 / math.sqrt(1 / 12 / result.n) < 4.5


def test_a_sorted_batch_is_judged_whole():
    result = bc.sequence().update(np.arange(1000) >= 700).interval()
    assert 0.3 in result
    assert not result.notes


def test_drift_is_reported_and_the_limits_stay_in_order():
    result = bc.sequence().update([False] * 500).update([True] * 500).interval()
    assert result.low < 0.5 < result.high
    assert "drifted" in result.notes[0]


def test_before_any_value_the_interval_is_the_range():
    assert tuple(bc.sequence(bounds=(1, 5)).update([]).interval()) == (1, 5)


def test_one_side_spends_all_of_delta():
    values = np.random.default_rng(4).random(200)
    upper = bc.sequence(bounds=(0, 1), delta=1e-18, side="upper").update(values).interval()
    assert tuple(upper) == (0, bc.sequence(bounds=(0, 1), delta=2e-18).update(values).interval().high)


@pytest.mark.parametrize(
    ("batch", "message"),
    [([0.5, 2], r"values\[1\] is 2"), ([0.5, math.nan], r"values\[1\] is missing"), ([[0.5]], "flat batch")],
)
def test_a_bad_batch_changes_nothing(batch, message):
    monitor = bc.sequence(bounds=(0, 1)).update([0.2, 0.4])
    before = monitor.interval()
    with pytest.raises(bc.BoundError, match=message):
        monitor.update(batch)
    assert monitor.interval() == before


def test_numbers_need_bounds():
    with pytest.raises(bc.BoundError, match="bounds is required"):
        bc.sequence().update(0.5)


@pytest.mark.parametrize("side", ["two", "lower", "upper"])
def test_drift_is_reported_on_one_side_too(side):
    values = np.random.default_rng(0).random(5000) < np.repeat([0.95, 0.6], [1000, 4000])
    result = bc.sequence(side=side).update(values).interval()
    assert result.estimate in result
    assert "drifted" in result.notes[0]


def test_the_order_within_the_stream_does_not_move_the_limits():
    rows = np.arange(23) < 12
    limits = {tuple(bc.sequence().update(np.roll(rows, k)).interval()) for k in range(0, 23, 4)}
    assert len(limits) == 1


@pytest.mark.parametrize(("n", "ones"), [(1, 1), (23, 12), (1000, 10), (10**6, 300_000), (10**6, 10**6)])
@pytest.mark.parametrize("delta", [0.9, 0.05, 1e-200])
def test_each_limit_is_just_short_of_where_the_capital_reaches_its_threshold(n, ones, delta):
    def capital(mean, ones):
        return mpmath.fsum(
            mpmath.exp(w) * (1 + c) ** ones / (1 + c * mean) ** n
            for w, c in zip(portfolio._LOG_WEIGHTS, map(mpmath.mpf, portfolio._BOLDNESS), strict=True)
        )

    result = bc.sequence(delta=delta).update(np.arange(n) < ones).interval()
    with mpmath.workdps(40):
        assert capital(0, 0) <= 1 + 1e-12
        for limit, count in (mpmath.mpf(result.low), ones), (1 - mpmath.mpf(result.high), n - ones):
            assert limit == 0 or capital(limit, count) >= 2 / delta
            assert capital(limit + 1e-8, count) < 2 / delta
