"""A formula in statistics of samples, and the term that names its error."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import sympy

from boundcalc.errors import BoundError, quoted
from boundcalc.formula import printing
from boundcalc.formula.construction import substitute
from boundcalc.formula.symbols import names_in, symbol
from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.display import Math
from boundcalc.foundation.wording import alternatives
from boundcalc.vocabulary.facts import Facts
from boundcalc.vocabulary.samples import Sample, Substitution, sample_fact
from boundcalc.vocabulary.statistics import Call, RunningMaximum, shortened, true_value_of
from boundcalc.vocabulary.terms import Term
from boundcalc.vocabulary.traits import Traits

#: The name of the quantity's term, by which a scenario attaches to it.
EXPRESSION = "expression_error"
_LONGEST_NOTATION = 70


@dataclass(frozen=True)
class Function:
    """A Python function of whole columns. A file keeps its name and differences, and not its code."""

    name: str
    #: The most that replacing one row can change it.
    differences: sympy.Expr | None = None
    code: Callable[..., Any] | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Expression:
    """A formula in statistics, with the samples and functions that it names."""

    formula: sympy.Expr
    samples: tuple[Sample, ...]
    functions: tuple[Function, ...] = ()

    def sample_of(self, variable: str) -> Sample:
        return next(sample for sample in self.samples if variable in sample.names)

    def facts_of(self, variable: str) -> Facts:
        sample = self.sample_of(variable)
        return sample.facts[sample.names.index(variable)]

    def function(self, call: Call) -> Function:
        return next(function for function in self.functions if function.name == call.args[0].name)

    def parameter_names(self) -> list[str]:
        differences = [f.differences for f in self.functions if f.differences is not None]
        return sorted(
            names_in(self.formula, *differences, *(e for s in self.samples for e in s.expressions()))
        )

    def substituted(self, values: Substitution) -> Expression:
        return Expression(
            substitute(self.formula, values),
            tuple(sample.substituted(values) for sample in self.samples),
            tuple(
                replace(f, differences=f.differences and substitute(f.differences, values))
                for f in self.functions
            ),
        )

    def hypotheses(self) -> tuple[Term, ...]:
        """The facts, in words."""
        found = [term for sample in self.samples for term in sample.hypotheses()]
        if len(self.samples) > 1:
            names = [s.names[0] if len(s.names) == 1 else f"({', '.join(s.names)})" for s in self.samples]
            found.append(
                sample_fact(f"the samples {alternatives(names, 'and')} are independent of each other")
            )
        for function in self.functions:
            if function.differences is not None:
                wording = f"replacing any one row changes {function.name} by at most {{difference}}"
                found.append(sample_fact(wording, difference=function.differences))
        return tuple(found)

    @cached_property
    def phrase(self) -> Math:
        """What stands for {0} in the wording of its term."""
        shown = shortened(self.formula)
        shown = shown.formula if isinstance(shown, RunningMaximum) else shown
        return Math(printing.text(shown), f"${printing.latex(shown)}$")

    def term(self) -> Term:
        """The formula minus its true value. Each parameter is an argument, so that `given` reaches it."""
        shown = shortened(self.formula)
        truth, plain, latex = true_value_of(shown), printing.text(shown), printing.latex(shown)
        if truth != 0:
            is_sum = truth.is_Add or truth.could_extract_minus_sign()
            plain += (" - ({})" if is_sum else " - {}").format(printing.text(truth))
            latex += (r" - \left({}\right)" if is_sum else " - {}").format(printing.latex(truth))
        if len(plain) > _LONGEST_NOTATION:
            plain, latex = "T - theta", r"T - \theta"
        wording = "{0} minus its true (population) value"
        if shown.has(Call):
            wording += ", and for a Python function its expectation"
        if shown.has(RunningMaximum):
            wording += ", and 0 for a running maximum of centred sums"
        if isinstance(shown, RunningMaximum):
            wording = "the largest of the centred sums of the first 1, 2, ... values of {0}"
            wording += "" if type(shown) is RunningMaximum else ", in absolute value"
        wording += "".join(f", where {name} is {{{name}}}" for name in sorted(names_in(shown)))
        arguments = {name: symbol(name) for name in self.parameter_names()}
        return Term(
            EXPRESSION,
            arguments,
            wording,
            {"": (plain, latex)},
            traits=Traits(expectation=False),
            expression=self,
        )


def expression_of(term: Term) -> Expression:
    """What a term says, with the values that `given` and the rules have put for its parameters."""
    if term.expression is None:
        raise BoundError(f"{quoted(term.text)} is not written as an expression in samples.")
    return term.expression.substituted({symbol(name): value for name, value in term.arguments.items()})
