"""The statement of a bound on an expression: its quantity, hypotheses, parameters and conditions."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import sympy

from boundcalc.errors import BoundError
from boundcalc.formula.spans import sign_of
from boundcalc.formula.symbols import names_in
from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.domains import COUNT, POSITIVE
from boundcalc.theorems import Form, Parameter, Term
from boundcalc.theorems.binding import ranges_of
from boundcalc.theorems.parameters import RESERVED, STANDARD, new_parameter
from boundcalc.vocabulary.expressions import Expression
from boundcalc.vocabulary.statistics import order_of, statistics_in
from boundcalc.vocabulary.well_formed import require_quantity, samples_under


class Groundwork:
    """What every claim about one expression has in common."""

    def __init__(self, expression: Expression) -> None:
        require_quantity(expression)
        if taken := sorted({*expression.parameter_names()} & {*RESERVED, "log_delta"}):
            raise BoundError(f"{taken[0]} is an option of solve or check. Choose another name.")
        self.expression = expression
        self.parameters = self._parameters()
        self.ranges = ranges_of(self.parameters)

    def _parameters(self) -> dict[str, Parameter]:
        found = {name: STANDARD[name] for name in {"n"} & {*self.expression.parameter_names()}}
        found |= {name: STANDARD[name] for name in ("eps", "delta")}
        for parameter in self._described():
            old = found.setdefault(parameter.name, parameter)
            if old.domain.low is None and parameter.domain.low is not None:
                found[old.name] = parameter
        rest = [name for name in self.expression.parameter_names() if name not in found]
        return found | {name: new_parameter(name, "enters the quantity or its facts") for name in rest}

    def _described(self) -> Iterator[Parameter]:
        """A name that stands alone for a fact takes its meaning and its sign from that fact."""
        limits = [
            (f.differences, f"most that one row changes {f.name}", True) for f in self.expression.functions
        ]
        for sample in self.expression.samples:
            for name in sorted(names_in(sample.size)):
                yield Parameter(
                    name, f"sets the size of the sample of {sample.names[0]}", COUNT, (20, 10_000)
                )
            limits.append((sample.norm, f"limit on the norm of {sample.names[0]}", True))
            for name, facts in zip(sample.names, sample.facts, strict=True):
                low, high = facts.bounds or (-sympy.oo, None)
                is_positive = bool(low.is_number and low >= 0)
                limits += [
                    (facts.variance, f"limit on the variance of {name}", True),
                    (facts.variance_proxy, f"variance proxy of {name}", True),
                    (high, f"greatest value of {name}", is_positive),
                ]
                for limit, what in (
                    (low, f"least value of {name}"),
                    *((m, f"limit on the mean of {name}") for m in facts.mean),
                ):
                    if limit is not None and limit.is_Symbol:
                        parameter = new_parameter(limit.name, what, is_positive)
                        yield replace(
                            parameter, meaning=what, typical=(0.1, 0.2) if limit is low else (0.25, 0.45)
                        )
        for limit, meaning, is_positive in limits:
            if limit is not None and limit.is_Symbol:
                parameter = replace(new_parameter(limit.name, meaning, is_positive), meaning=meaning)
                yield replace(parameter, typical=(0.01, 0.1)) if "variance" in meaning else parameter

    @cached_property
    def conditions(self) -> tuple[sympy.Basic, ...]:
        """What the parameters must satisfy for the facts and the statistics to make sense."""
        strict = [f.differences for f in self.expression.functions]
        ordered = [
            (order_of(s), samples_under(s, self.expression)[0].size)
            for s in statistics_in(self.expression.formula)
        ]
        for sample in self.expression.samples:
            ordered += [(1, sample.size), *([(sample.size, sample.population)] if sample.population else [])]
            strict.append(sample.norm)
            for facts in sample.facts:
                low, high = facts.bounds or (None, None)
                ends = [end for end in (low, *facts.mean, high) if end is not None and not end.is_infinite]
                ordered += pairwise(ends)
                strict += [facts.variance, facts.variance_proxy, facts.bounds and facts.width]
        found = [
            sympy.Gt(limit, 0)
            for limit in strict
            if limit is not None and limit.free_symbols and not self._is_positive(limit)
        ]
        for small, large in dict.fromkeys(ordered):
            gap = sympy.S.Zero + large - small
            if sign_of(gap, self.ranges) not in (0, 1) and gap not in strict:
                found.append(
                    sympy.Le(small, large) if sympy.S(small).free_symbols else sympy.Ge(large, small)
                )
        return Form(sympy.S.Zero).requiring(*found).conditions

    def _is_positive(self, limit: sympy.Expr) -> bool:
        positive = [p.symbol for p in self.parameters.values() if p.domain in (POSITIVE, COUNT)]
        return bool(limit.xreplace({x: sympy.Dummy(positive=True) for x in positive}).is_extended_positive)

    @cached_property
    def quantity(self) -> Term:
        return self.expression.term()

    @cached_property
    def hypotheses(self) -> tuple[Term, ...]:
        return self.expression.hypotheses()
