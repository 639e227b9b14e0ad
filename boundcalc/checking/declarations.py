"""Probes the differences that are declared for a Python function. A false one is an error, and no finding."""

from __future__ import annotations

from boundcalc.formula.symbols import names_in
from boundcalc.quantities.claims import Groundwork
from boundcalc.quantities.probing import probe
from boundcalc.vocabulary.expressions import Expression
from boundcalc.vocabulary.statistics import Call, statistics_in


def has_free_differences(expression: Expression) -> bool:
    """Whether the declaration may be true at only some values of the parameters other than sizes."""
    sizes = names_in(*(sample.size for sample in expression.samples))
    is_declared = any(function.differences is not None for function in expression.functions)
    return is_declared and not sizes.issuperset(expression.parameter_names())


def probe_all(expression: Expression) -> None:
    for statistic in statistics_in(expression.formula):
        if isinstance(statistic, Call):
            probe(Groundwork(expression), statistic)
