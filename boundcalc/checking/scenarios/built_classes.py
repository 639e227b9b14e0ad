"""Classes that the rules build, restated as simpler classes that lie inside them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from boundcalc.checking.scenarios import Cases, Setting, scenario
from boundcalc.checking.scenarios.built_variables import largest_sign
from boundcalc.checking.scenarios.classes import CLASS_HYPOTHESES, amplitude
from boundcalc.checking.scenarios.composites import independent_copies
from boundcalc.checking.scenarios.nesting import cases_of, meeting, replacing, restated, stated
from boundcalc.checking.setting import Arguments


def _segment(s: Setting, term: Arguments, *classes: Arguments) -> list[Arguments]:
    """Two opposite functions in the sum of these classes. Every activation and map is taken to be linear."""
    inner = (simplified(restated(s, each.parts)) for each in classes or [term])
    reach = sum(amplitude(meeting(each, CLASS_HYPOTHESES)) for each in inner)
    factors = [term.number(name) for name in ("weight_norm", "lipschitz") if name in term]
    return [stated("lipschitz_parametrised", dim=1, radius=reach * math.prod(factors), lipschitz=1)]


#: For each hypothesis: stronger ones, which the basic scenarios know.
RESTATED: dict[str, Callable[[Setting, Arguments], Sequence[Arguments]]] = {
    "class_sum": lambda s, term: _segment(s, term, *term.parts),
    "convex_hull": _segment,
    "network_layer": _segment,
    "parametrised_by": _segment,
    # 2^d functions cannot shatter more than d points.
    "vc_dimension": lambda s, term: [stated("finite_class", size=2 ** min(term.integer("vc_dim"), 1000))],
    "patterns_at_most": lambda s, term: [stated("finite_class", size=term.integer("size"))],
    "function_ball": lambda s, term: [
        stated("lipschitz_parametrised", lipschitz=1, dim=term.exact("dim"), radius=term.exact("radius"))
    ],
    "each_member": lambda s, term: [stated("bounded_loss", width=2 * largest_sign(term.parts))],
    "on_sample_drawn": lambda s, term: simplified(restated(s, term.parts)).hypotheses,
    "chosen_after_data": lambda s, term: [],  # a value may also be chosen without a look at the data
}


def simplified(s: Setting) -> Setting:
    terms: list[Arguments] = []
    for term in s.hypotheses:
        terms += RESTATED[term.name](s, term) if term.name in RESTATED else [term]
    return restated(s, terms)


@scenario(
    dict.fromkeys(
        ("empirical_rademacher", "rademacher", "uniform_deviation", "expected_uniform_deviation"), False
    )
    | {"excess_risk": True},
    meets=(*CLASS_HYPOTHESES, *RESTATED),
    milliseconds=6,
)
def simpler_class(s: Setting, tilts_coins: bool) -> Cases:
    s.require(any(name in s for name in RESTATED), "the class is built from others")
    if "each_member" in s and tilts_coins:
        # A tilt keeps the range of a coin, and not its distance from the mean.
        s = replacing(s, "each_member", stated("bounded_loss", width=largest_sign(s["each_member"].parts)))
    if "bounded_loss" in (s := simplified(s)):
        s = replacing(s, "bounded_loss", stated("bounded_loss", width=s.least("bounded_loss", "width")))
    yield from cases_of(s)


@scenario(
    "uniform_deviation", meets=("iid_sample", "bounded_loss", "finite_class", "each_member"), milliseconds=3
)
def independent_losses_of_a_kind(s: Setting) -> Cases:
    widths = [stated("bounded", width=term.exact("width")) for term in s.each("bounded_loss")]
    each = (stated("independent"), stated("identically_distributed"), *widths, *s["each_member"].parts)
    s.require((count := s["finite_class"].integer("size")) >= 1, "there is a member")
    yield from independent_copies(restated(s, each, stated("mean_deviation", n=s.n)), math.log(count))


@scenario("log_covering", meets=("parametrised_by",), milliseconds=1)
def stretched_parameters(s: Setting) -> Cases:
    term = s["parametrised_by"]
    scale = stated("log_covering", scale=s.quantity.exact("scale") / term.exact("lipschitz"))
    yield from cases_of(restated(s, term.parts, scale))
