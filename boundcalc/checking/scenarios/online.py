"""Adversaries for online learners, lucky arms for bandits, and regression on orthogonal inputs."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from boundcalc.checking.scenarios import (
    Case,
    Cases,
    Law,
    Normal,
    Setting,
    Tail,
    Value,
    binomial_mean,
    rational,
    scenario,
)
from boundcalc.checking.scenarios.nesting import barely_failing, on_side
from boundcalc.checking.scenarios.sums import HALF, normal_length
from boundcalc.foundation.search import least_between

_MOST_ROUNDS = 10**4
_ONLINE = ("iid_examples", "unit_loss", "predictable_predictors")
_ADAPTIVE = ("adaptive_inputs", "input_dim", "inputs_l2")


def _rounds(s: Setting) -> int:
    s.require(s.n <= _MOST_ROUNDS, f"n is at most {_MOST_ROUNDS:,}")
    return s.n


@scenario(
    "cumulative_regret",
    meets=("expert_advice", "unit_loss", "exponential_weights", "slowing_exponential_weights"),
    milliseconds=2,
)
def a_late_leader(s: Setting) -> Cases:
    """Two halves of the experts lose in turn. After some even number of rounds, all but one always lose."""
    from scipy.special import expit

    n, experts = _rounds(s), s["expert_advice"].integer("experts")
    rounds = np.arange(1, n + 1)
    if "slowing_exponential_weights" in s:
        steps = 2 * np.sqrt(math.log(experts) / rounds)
    else:
        steps = np.full(n, s["exponential_weights"].number("step"))
    first = (experts // 2) / experts
    in_turn = np.where(rounds % 2, first, expit(steps + math.log((1 - first) / first))) - 1 / 2

    def regret(start: int) -> float:
        return (
            in_turn[:start].sum() + expit(math.log(experts - 1) - steps[start:] * np.arange(n - start)).sum()
        )

    starts = {int(n - tail) // 2 * 2 for tail in np.geomspace(1, n, 24)}
    yield "experts that lose in turn, until one stops losing", Value(max(map(regret, starts)))


@scenario("cumulative_regret", meets=("convex_losses", "projected_gradient_steps", "comparator_within"))
def linear_losses(s: Setting) -> Cases:
    n, slope = s.n, s["convex_losses"].number("lipschitz")
    radius = s["comparator_within"].number("radius")
    move = s["projected_gradient_steps"].number("step") * slope
    # The learner is orthogonal to each new gradient, and the comparator opposes their sum.
    yield "orthogonal gradients", Value(radius * slope * math.sqrt(n))
    yield "gradients that flip, against the start", Value(n // 2 * move * slope)
    moving = min(n, math.ceil(radius / move))
    yield "one gradient, along a segment", Value(slope * moving * (radius - move * (moving - 1) / 2))


@scenario("perceptron_updates", meets=("inputs_l2", "margin_shortfall"))
def orthogonal_examples(s: Setting) -> Cases:
    """Each one forces an update. The comparator lies along their sum."""
    length, term = s["inputs_l2"].number("input_norm"), s["margin_shortfall"]
    margin, shortfall = term.number("margin"), term.number("shortfall")

    def is_too_many(count: int) -> bool:
        return math.sqrt(count) * (margin - length / math.sqrt(count)) > shortfall

    yield "orthogonal examples", Value(least_between(is_too_many, 0, 2**100) - 1)


def _staying_above(s: Setting, label: str, mean: Law, level: float | Fraction, count: int) -> Case:
    """A failure that follows if `count` independent draws keep their running mean at a level throughout.

    If their whole mean is there, some rotation of their order keeps it there. So the chance is at least
    that for the whole mean, over the count.
    """
    log_chance = mean.log_tail(rational(level), False, 1) - math.log(count)
    return Case(label, barely_failing(s, log_chance), from_below=True)


@scenario("online_risk_gap", meets=_ONLINE)
def constant_predictor(s: Setting) -> Cases:
    yield "one predictor, whose losses are fair coins", binomial_mean(s.n, HALF)


@scenario("online_excess_risk", meets=(*_ONLINE, "cumulative_regret_at_most"))
def lucky_rival(s: Setting) -> Cases:
    """The learner keeps to a rival, whose loss is 1 more or less than the comparator's, until it trails."""
    gap, regret = s.just_failing, s["cumulative_regret_at_most"].exact("regret")
    s.require(gap < 1 and regret >= 1, "the level is under 1, and the regret may reach 1")
    luck = binomial_mean(s.n, (1 - gap) / 2, 2)
    yield _staying_above(s, "a worse predictor that never trails", luck, gap, s.n)


@scenario(
    {"expected_bandit_regret": False, "expected_arm_regret": True},
    meets=("unit_rewards", "least_gap", "ucb1_policy"),
    milliseconds=5,
)
def constant_rewards(s: Setting, is_one_arm: bool) -> Cases:
    """One best arm, and equal rivals, which the policy takes in turn."""
    gap = (s.quantity if is_one_arm else s["least_gap"]).number("gap")
    rivals = 1 if is_one_arm else s["least_gap"].integer("arms") - 1
    s.require(rivals < _rounds(s) and "ucb1_policy" in s, "every arm is pulled")
    best, others = 1, rivals
    for now in range(rivals + 2, s.n + 1):
        bonus = math.sqrt(2 * math.log(now))
        if bonus / math.sqrt(others // rivals) > gap + bonus / math.sqrt(best):
            others += 1
        else:
            best += 1
    yield "constant rewards", Value(gap * others)


@scenario("bandit_regret", meets=("sub_gaussian_rewards", "least_gap", "greatest_gap", "tuned_ucb_policy"))
def lucky_arm(s: Setting) -> Cases:
    """One arm with normal noise trails the others, which are constant and equal.

    If it had fewer pulls than a failure takes, one of the others would have been pulled at a lower index.
    """
    policy, variance = s["tuned_ucb_policy"], s["sub_gaussian_rewards"].number("variance_proxy")
    bonus, others = policy.number("bonus"), policy.integer("arms") - 1
    least, greatest = s.get("least_gap", "gap", 0), s.least("greatest_gap", "max_gap")
    wanted = (float(s.level) / (share * s.n) for share in (0.05, 0.2, 0.5))
    for gap in sorted({min(max(gap, least), greatest) for gap in wanted}):
        pulls = math.floor(s.just_failing / rational(gap)) + 1
        if (elsewhere := (s.n - pulls) // others - 1) >= 1:
            luck = gap + math.sqrt(bonus / elsewhere) - math.sqrt(bonus / pulls)
            label = f"an arm of gap {gap:.3g} that stays lucky"
            yield _staying_above(s, label, Normal(math.sqrt(variance / pulls)), luck, pulls)
    s.require(False, "the regret can reach the level")


@scenario("surviving_gap", meets=("sub_gaussian_rewards", "elimination_policy"))
def lucky_survivor(s: Setting) -> Cases:
    """Two arms with normal noise, a level apart. The others are so poor that they go at once."""
    policy, n = s["elimination_policy"], s.n
    variance, factor = policy.number("variance_proxy"), policy.number("union_factor")
    # The allowance rises and then falls, so it is least in the first round or the last.
    allowance = min(math.sqrt(8 * variance * (math.log(factor) + 2 * math.log(j)) / j) for j in (1, n))
    lead = Normal(math.sqrt(2 * s["sub_gaussian_rewards"].number("variance_proxy") / n))
    yield _staying_above(s, "an arm that keeps up with the best", lead, float(s.just_failing) - allowance, n)


def _axes(s: Setting, count: int, share: float) -> Tail:
    """Normal noise on inputs along `count` axes, on each of which the inputs make up this share of V."""
    return normal_length(count, share * s["adaptive_inputs"].number("variance_proxy"))


@scenario("self_normalized_length", meets=_ADAPTIVE)
def inputs_along_axes(s: Setting) -> Cases:
    for count in sorted({1, min(s["input_dim"].integer("dim"), s.n)}):
        mass = s.n // count * s["inputs_l2"].number("input_norm") ** 2
        law = _axes(s, count, mass / (mass + s.quantity.number("ridge")))
        yield f"inputs that span a space of dimension {count}, at step n alone", law


@scenario("self_normalized_length_given_determinant", meets=("adaptive_inputs",))
def inputs_of_a_given_determinant(s: Setting) -> Cases:
    growth = s.quantity.number("log_determinant")
    for count in sorted({1, math.ceil(growth) or 1}):
        yield f"inputs that span a space of dimension {count}", _axes(s, count, -math.expm1(-growth / count))


@scenario("ridge_error", meets=(*_ADAPTIVE, "linear_responses"))
def one_repeated_input(s: Setting) -> Cases:
    mass, ridge = s.n * s["inputs_l2"].number("input_norm") ** 2, s.quantity.number("ridge")
    spread = math.sqrt(s["adaptive_inputs"].number("variance_proxy") * mass / (mass + ridge))
    bias = ridge * s["linear_responses"].number("weight_norm") / math.sqrt(mass + ridge)
    yield "one repeated input, at step n alone", on_side(s, Normal(spread, bias))
