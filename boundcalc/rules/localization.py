"""Fast rates: the critical radius, and the law that carries an error from the sample to the population."""

from __future__ import annotations

from dataclasses import replace

import sympy

from boundcalc.catalog.index import get
from boundcalc.errors import BoundError
from boundcalc.formula.construction import substitute
from boundcalc.formula.spans import sign_of
from boundcalc.formula.stable import written_out
from boundcalc.formula.symbols import bound_variable, names_in, symbol
from boundcalc.foundation.domains import NONNEGATIVE
from boundcalc.foundation.precision import with_default_settings
from boundcalc.inversion import Root
from boundcalc.inversion.peeling import isolate
from boundcalc.rules.inference import Argument, Claim, Inference, combined, positive
from boundcalc.rules.premises import same_size
from boundcalc.rules.samples import require_fixed_class
from boundcalc.rules.splitting import split
from boundcalc.rules.substitution import resting_on
from boundcalc.theorems import Bound, Form, Statement
from boundcalc.theorems.flattening import fresh_variable
from boundcalc.vocabulary.terms import hypothesis, quantity

_LOCAL = replace(positive("local_complexity", "limit on R_n(radius)"), domain=NONNEGATIVE)


@with_default_settings
def critical_radius(local_complexity: Bound | Argument, sup_norm: Argument) -> Bound:
    """The r at which a local complexity meets r**2 / (16 sup_norm), for a star-shaped class.

    `local_complexity` is a bound on it, or an expression in `radius` and `n`.

    >>> from boundcalc import catalog
    >>> critical_radius(catalog.linear_local_complexity, sup_norm=1).formula("value")
    16*sqrt(dim)/sqrt(n)
    >>> critical_radius("sqrt(radius/n)", sup_norm=1).rate("n")
    n**(-1/3)
    """
    step = Inference("critical_radius")
    if isinstance(local_complexity, Statement):
        premise = step.premise(local_complexity, "local_rademacher")
        (x, local), n, hypotheses = premise.at_every("radius"), premise.n, premise.hypotheses
    else:
        x, n = bound_variable("radius"), symbol("n")
        local = Form(step.argument(local_complexity, _LOCAL, variable="radius"))
        hypotheses = (hypothesis("local_complexity_at_most", complexity=local.expression),)
    size = step.argument(sup_norm, get("critical_radius").parameters["sup_norm"])
    if x.name in names_in(size):
        raise BoundError(f"sup_norm describes the whole class, so it cannot depend on {x.name}.")
    r = fresh_variable("r", local.expression, size)
    ranges = {**step.ranges, r: (0.0, float("inf"))}
    # With r known to be positive, SymPy cancels its powers.
    y = sympy.Dummy(positive=True)
    ratio = sympy.expand_mul(substitute(local.expression, {x: y}) / y**2)
    found = isolate(ratio, 1 / (16 * size), y, ranges)
    if found.core == y and found.sense > 0 and all(sign_of(guard, ranges) == 1 for guard in found.guards):
        radius = written_out(found.level)
    else:
        radius = Root(substitute(ratio, {y: r}), r, 1 / (16 * size), sympy.S.Zero, sympy.oo)
    shape = hypothesis("star_shaped"), hypothesis("bounded_class", radius=size)
    about = quantity("critical_radius", n=n, sup_norm=size)
    return step.conclude(
        "Critical radius",
        "Any radius at which the bound on the local complexity meets the defining inequality is critical.",
        resting_on(Claim(about, shape, "value", {None: Form(radius)}), hypotheses, local),
    )


@with_default_settings
def localized_law(critical: Bound, fixed_design: Bound | None = None) -> Bound:
    """The population mean square of a function, from its mean square on the sample.

    With a bound on the `fixed_design` error of a fit, it bounds the random-design error. The class
    of `critical` must then hold the differences f - f*, and its `sup_norm` must limit those.

    >>> from boundcalc import catalog
    >>> localized_law(catalog.critical_radius, catalog.least_squares_fixed_design).rate("n")
    1/n
    """
    step = Inference("localized_law")
    premise = step.premise(critical, "critical_radius").sure()
    require_fixed_class(premise, is_measured=False)
    fit = None if fixed_design is None else step.premise(fixed_design, "fixed_design_error").upper()
    radius, error = premise.level(), fresh_variable("error")
    values = {"critical_radius": radius.expression, **premise.quantity.arguments}
    values |= {} if fit is None else {"empirical_error": error}
    theorem = step.theorem("localized_uniform_law")
    claim = resting_on(step.instance(theorem, values, "critical_radius"), premise.hypotheses, radius)
    if fit is None:
        return step.conclude(
            "Localised law for the class", "Every radius above a critical one is critical.", claim
        )
    same_size(step.rule, premise.n, fit.n)
    require_fixed_class(fit, is_measured=True)
    law, level, how = claim.forms[None], fit.level(), ""
    if fit.bound.probabilistic:
        form, how = split(law, level, lambda a, b: substitute(a, {error: b}), bool(fit.varying))
    else:
        form = law.substituted({error: level.expression}).requiring(*level.conditions)
    # The two premises speak of two classes, the fits and their differences from f*.
    sample = [term for term in claim.hypotheses if term.traits.sampling]
    differences = hypothesis("holds_differences", *(term for term in claim.hypotheses if term not in sample))
    return step.conclude(
        "Random-design error",
        rf"The law covers the whole class at once, so it covers $g = \hat f - f^*$. {how}".strip(),
        Claim(
            quantity("regression_error", n=fit.n),
            (*combined(sample, fit.hypotheses), differences),
            "eps",
            {None: form},
        ),
    )
