"""Rules that bound a Rademacher complexity or a covering number."""

from __future__ import annotations

from dataclasses import replace

import sympy

from boundcalc.errors import BoundError
from boundcalc.formula.construction import build
from boundcalc.formula.symbols import bound_variable, names_in, symbol
from boundcalc.foundation.precision import with_default_settings
from boundcalc.rules.inference import Argument, Claim, Inference, positive
from boundcalc.rules.premises import Premise, same_size
from boundcalc.rules.samples import in_expectation
from boundcalc.rules.splitting import summed
from boundcalc.rules.substitution import resting_on
from boundcalc.theorems import Bound, Form, Statement, Term
from boundcalc.theorems.parameters import STANDARD
from boundcalc.vocabulary.terms import hypothesis, quantity

COMPLEXITIES = ("empirical_rademacher", "rademacher")


@with_default_settings
def massart(
    growth: Bound | None = None,
    *,
    radius: Argument,
    size: Argument | None = None,
    log_size: Argument | None = None,
) -> Bound:
    """The complexity of a class that shows few patterns on the sample, all within `radius` of one function.

    Pass a bound on the growth function, or else a `size` or a `log_size`, which may depend on n.

    >>> from boundcalc import catalog
    >>> round(massart(catalog.sauer_shelah, radius=0.5).solve("value", n=1000, vc_dim=10), 6)
    0.167409
    """
    step = Inference("massart")
    if sum(value is not None for value in (growth, size, log_size)) != 1:
        raise BoundError("massart takes exactly one of a bound on the growth function, size and log_size.")
    n = symbol("n")
    if growth is not None:
        premise = step.premise(growth, "log_growth").sure()
        n, entropy, hypotheses = premise.n, premise.level(), premise.hypotheses
    else:
        if size is None:
            entropy = Form(step.argument(log_size, STANDARD["log_size"]))
            count = build(sympy.exp, entropy.expression)
        else:
            count = step.argument(size, STANDARD["size"])
            entropy = Form(build(sympy.log, count))
        name = "patterns_at_most" if n in count.free_symbols else "finite_class"
        hypotheses = (hypothesis(name, size=count),)
    lemma = step.theorem("massart")
    reach = step.argument(
        radius, replace(lemma.parameters["radius"], meaning="largest distance from one function")
    )
    step.touched |= names_in(n)
    value = lemma.form.expression.xreplace({sympy.log(symbol("size")): symbol("log_size")})
    form = Form(value).substituted(
        {symbol("log_size"): entropy.expression, symbol("radius"): reach, symbol("n"): n}
    )
    claim = Claim(
        quantity("empirical_rademacher", n=n),
        (hypothesis("class_spread", radius=reach),),
        "value",
        {None: form},
    )
    return step.conclude(
        "Complexity from the number of patterns",
        "Only the patterns on the sample count, and shifting them all by one function changes nothing.",
        resting_on(claim, hypotheses, entropy),
    )


def _from_covering(step: Inference, entry_id: str, covering: Bound | Argument, radius: Argument) -> Claim:
    n = symbol("n")
    if isinstance(covering, Statement):
        premise = step.premise(covering, "log_covering")
        scale, entropy = premise.at_every("scale")
        theorem = step.theorem(entry_id)
        entropy = entropy.substituted({scale: bound_variable("scale")})
        hypotheses = tuple(term.restated("functions") for term in premise.hypotheses)
        n = premise.quantity.arguments.get("n", premise.stated.fixed.get("n", n))
    else:
        theorem = step.theorem(entry_id)
        entropy = Form(step.argument(covering, theorem.parameters["log_covering"], variable="scale"))
        hypotheses = (hypothesis("covering_at_most", log_covering=entropy.expression),)
    reach = step.argument(radius, theorem.parameters["radius"])
    if "scale" in names_in(reach):
        raise BoundError("radius describes the whole class, so it cannot depend on scale.")
    values = {"log_covering": entropy.expression, "radius": reach, "n": n}
    return resting_on(step.instance(theorem, values, "log_covering"), hypotheses, entropy)


@with_default_settings
def discretize(covering: Bound | Argument, *, radius: Argument) -> Bound:
    """The complexity of functions of size at most `radius`, from one cover at the best scale.

    `covering` is a bound on the log covering number, or an expression in `scale`.

    >>> round(discretize("3*log(1 + 2/scale)", radius=1).solve("value", n=1000), 6)
    0.186273
    """
    step = Inference("discretize")
    claim = _from_covering(step, "one_step_discretization", covering, radius)
    return step.conclude("Complexity from one cover", "Massart's lemma is applied to the centres.", claim)


@with_default_settings
def dudley(covering: Bound | Argument, *, radius: Argument) -> Bound:
    """The complexity of a class within `radius` of one function, by chaining covers at all scales.

    `covering` is a bound on the log covering number, or an expression in `scale`.

    >>> round(dudley("1/scale**2", radius=1).solve("value", n=1000), 6)
    0.807317
    """
    step = Inference("dudley")
    claim = _from_covering(step, "dudley", covering, radius)
    return step.conclude(
        "Complexity by chaining", "The covering number goes into the entropy integral.", claim
    )


def _times(premise: Premise, factor: sympy.Expr, hypotheses: tuple[Term, ...]) -> Claim:
    """What holds on each sample holds in expectation, so these rules serve R_S and R_n alike."""
    return Claim(premise.quantity, hypotheses, "value", {None: premise.scaled(premise.bound.side, factor)})


@with_default_settings
def contract(complexity: Bound, lipschitz: Argument) -> Bound:
    """The complexity after each function passes through a Lipschitz map, such as a loss.

    >>> from boundcalc import catalog
    >>> contract(catalog.linear_l2_rademacher, lipschitz=2).formula("value")
    2*input_norm*weight_norm/sqrt(n)
    """
    return contracted(Inference("contract"), complexity, lipschitz)


def contracted(step: Inference, complexity: Bound, lipschitz: Argument) -> Bound:
    premise = step.premise(complexity, *COMPLEXITIES).sure()
    slope = step.argument(lipschitz, step.theorem("talagrand_contraction").parameters["lipschitz"])
    return step.conclude(
        "Complexity after a Lipschitz map",
        "The map multiplies the complexity by at most its Lipschitz constant.",
        _times(premise, slope, (*premise.hypotheses, hypothesis("contraction", lipschitz=slope))),
    )


@with_default_settings
def convex_hull(complexity: Bound) -> Bound:
    """The complexity of all the weighted averages of a class, which is that of the class.

    >>> from boundcalc import catalog
    >>> convex_hull(catalog.massart).expression == catalog.massart.expression
    True
    """
    step = Inference("convex_hull")
    premise = step.premise(complexity, *COMPLEXITIES).sure()
    return step.conclude(
        "Complexity of the convex hull",
        "A linear function has the same supremum over a set as over its convex hull.",
        _times(premise, sympy.S.One, (hypothesis("convex_hull", *premise.hypotheses),)),
    )


@with_default_settings
def layer(complexity: Bound, *, weight_norm: Argument, lipschitz: Argument) -> Bound:
    """The complexity after one more layer, of any width, whose weights have l1 norm at most `weight_norm`.

    The activation fixes 0 and has this Lipschitz constant, which is 1 for ReLU and tanh.

    >>> from boundcalc import catalog
    >>> layer(catalog.linear_l2_rademacher.given(weight_norm=1), weight_norm=3, lipschitz=1).formula("value")
    6*input_norm/sqrt(n)
    """
    step = Inference("layer")
    premise = step.premise(complexity, *COMPLEXITIES).sure()
    slope = step.argument(lipschitz, step.theorem("talagrand_contraction").parameters["lipschitz"])
    norm = step.argument(weight_norm, positive("weight_norm", "largest l1 norm of the new layer's weights"))
    network = hypothesis("network_layer", *premise.hypotheses, weight_norm=norm, lipschitz=slope)
    return step.conclude(
        "Complexity after one more layer",
        "The best weights sit on one unit, with either sign. The zero function keeps both suprema "
        "nonnegative, so the two signs cost a factor of 2, and the activation is a contraction.",
        _times(premise, 2 * norm * slope, (network,)),
    )


@with_default_settings
def add_classes(first: Bound, second: Bound) -> Bound:
    """The complexity of the sums f + g, with f from one class and g from another.

    >>> from boundcalc import catalog
    >>> both = add_classes(catalog.linear_l2_rademacher, catalog.two_layer_path_norm)
    >>> both.solve("value", n=64, weight_norm=2, path_norm=1, input_norm=1)
    0.5
    """
    step = Inference("add_classes")
    a, b = (step.premise(value, *COMPLEXITIES).sure() for value in (first, second))
    same_size(step.rule, a.n, b.n)
    is_alike = a.quantity.name == b.quantity.name
    sides = [p.hypotheses if is_alike else in_expectation(step, p) for p in (a, b)]
    both = hypothesis("class_sum", hypothesis("first_term", *sides[0]), hypothesis("second_term", *sides[1]))
    form = summed([a.level(), b.level()])
    return step.conclude(
        "Complexity of a sum of classes",
        "The supremum over $f + g$ is the sum of the two suprema.",
        Claim(a.quantity if is_alike else quantity("rademacher", n=a.n), (both,), "value", {None: form}),
    )


def parametrised(cover: Premise, slope: sympy.Expr) -> Term:
    """The hypothesis that functions are Lipschitz in a parameter from the set that is covered."""
    if len(cover.hypotheses) == 1 and (name := cover.hypotheses[0].traits.restated.get("parameters")):
        return hypothesis(name, **cover.hypotheses[0].arguments, lipschitz=slope)
    return hypothesis("parametrised_by", *cover.hypotheses, lipschitz=slope)


@with_default_settings
def lipschitz_cover(covering: Bound, lipschitz: Argument) -> Bound:
    """The covering number of functions that are Lipschitz in a parameter, from that of the parameters.

    >>> from boundcalc import catalog
    >>> lipschitz_cover(catalog.ball_covering, lipschitz=3).formula("value")
    dim*log(6*radius/scale + 1)
    """
    step = Inference("lipschitz_cover")
    premise = step.premise(covering, "log_covering").sure()
    scale = premise.variable("scale")
    slope = step.argument(lipschitz, positive("lipschitz", "Lipschitz constant in the parameters"))
    if scale.name in names_in(slope):
        raise BoundError("lipschitz describes the whole class, so it cannot depend on scale.")
    form = premise.level().requiring(*premise.limits(scale.name)).substituted({scale: scale / slope})
    step.parameters[scale.name] = replace(STANDARD["scale"], name=scale.name)
    step.touched.add(scale.name)
    return step.conclude(
        "Covering number from a Lipschitz parametrisation",
        "A cover of the parameters gives one of the functions, at a scale larger by the Lipschitz constant.",
        Claim(premise.quantity, (parametrised(premise, slope),), "value", {None: form}),
        premise.bound.parameters["value"],
    )
