"""Samples that are known only through facts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import sympy

from boundcalc.errors import BoundError
from boundcalc.formula.construction import substitute
from boundcalc.formula.symbols import symbol
from boundcalc.foundation.exact import exact
from boundcalc.foundation.wording import alternatives
from boundcalc.vocabulary.facts import Facts, Value
from boundcalc.vocabulary.terms import Term, consequences

N = symbol("n")
Substitution = Mapping[sympy.Symbol, sympy.Expr]


def mapped(facts: Facts, change: Callable[[Value], Value]) -> Facts:
    """The facts with each limit changed."""

    def each(*limits: Value) -> Any:
        return tuple(None if limit is None else change(limit) for limit in limits)

    variance, proxy = each(facts.variance, facts.variance_proxy)
    bounds = facts.bounds and each(*facts.bounds)
    return replace(facts, bounds=bounds, mean=each(*facts.mean), variance=variance, variance_proxy=proxy)


def limits_of(facts: Facts) -> list[Value]:
    found = (*(facts.bounds or ()), *facts.mean, facts.variance, facts.variance_proxy)
    return [limit for limit in found if limit is not None]


def numeric(facts: Facts) -> Facts:
    """The facts as rationals, if they all are."""
    return mapped(facts, exact) if all(limit.is_Rational for limit in limits_of(facts)) else facts


@dataclass(frozen=True)
class Sample:
    """Rows that are drawn alike. Its columns may depend on each other in any way; other samples may not."""

    names: tuple[str, ...]
    #: One for each name, with SymPy's numbers. The ends of `bounds` may be infinite.
    facts: tuple[Facts, ...]
    size: sympy.Expr = N
    #: For a sample of vectors: a limit on their Euclidean norm, and their dimension if it is known.
    norm: sympy.Expr | None = None
    dim: int | None = None

    @property
    def population(self) -> int | None:
        return self.facts[0].population

    def expressions(self) -> list[sympy.Expr]:
        limits = [limit for facts in self.facts for limit in limits_of(facts)]
        return [self.size, *limits, *([] if self.norm is None else [self.norm])]

    def substituted(self, values: Substitution) -> Sample:
        return replace(
            self,
            facts=tuple(mapped(facts, lambda limit: substitute(limit, values)) for facts in self.facts),
            size=substitute(self.size, values),
            norm=self.norm and substitute(self.norm, values),
        )

    def hypotheses(self) -> Iterator[Term]:
        shown = [f"${name}$" if len(name) == 1 and name.isascii() else name for name in self.names]
        source = "independent draws from one distribution"
        if self.population:
            source = f"draws without replacement from {self.population} items"
        if len(shown) == 1:
            yield sample_fact(f"{shown[0]} is a sample of {{n}} {source}", n=self.size)
        else:
            names = alternatives(shown, "and")
            yield sample_fact(
                f"{names} are columns of {{n}} {source}, and may depend on each other", n=self.size
            )
        if self.norm is not None:
            space = f"a vector of {self.dim} numbers" if self.dim else "a vector"
            yield sample_fact(f"{shown[0]} is {space}, of Euclidean norm at most {{norm}}", norm=self.norm)
        for name, facts in zip(shown, self.facts, strict=True):
            yield from _stated(name, facts)


def sample_fact(wording: str, **arguments: sympy.Expr) -> Term:
    return Term("sample_fact", arguments, wording, math=True)


def _within(subject: str, low: Value, high: Value) -> Iterator[Term]:
    low, high = (None if end is None or end.is_infinite else end for end in (low, high))
    if low is not None and low == high:
        yield sample_fact(f"{subject} is {{low}}", low=low)
    elif low is not None and high is not None:
        yield sample_fact(f"{subject} lies in $[{{low}}, {{high}}]$", low=low, high=high)
    elif low is not None:
        yield sample_fact(f"{subject} is at least {{low}}", low=low)
    elif high is not None:
        yield sample_fact(f"{subject} is at most {{high}}", high=high)


def _stated(name: str, facts: Facts) -> Iterator[Term]:
    low, high = facts.bounds or (None, None)
    if facts.binary:
        yield sample_fact(f"{name} is {{low}} or {{high}}", low=low, high=high)
    else:
        yield from _within(name, low, high)
    yield from _within(f"the true mean of {name}", *facts.mean)
    yield from _within(f"the variance of {name}", None, facts.variance)
    if facts.variance_proxy is not None:
        yield sample_fact(
            f"{name} is sub-Gaussian, with variance proxy {{proxy}}", proxy=facts.variance_proxy
        )


def sample_meeting(name: str, hypotheses: Iterable[Term]) -> Sample:
    """The sample of one variable that these hypotheses of the shared vocabulary describe."""
    known = {term.name: term.arguments for term in reversed(consequences(hypotheses))}
    size = known.get("without_replacement", {}).get("population")
    if not (size and size.is_Integer) and not {"independent", "identically_distributed"} <= known.keys():
        raise BoundError("without samples, it needs the hypothesis iid_sample.")
    mean = known.get("mean_at_least", {}).get("mean")
    facts = Facts(
        "binary" in known,
        (sympy.S.Zero, known["bounded"]["width"]) if "bounded" in known else None,
        (mean, mean if "mean_equals" in known else None),
        known.get("variance_at_most", {}).get("variance"),
        known.get("sub_gaussian", {}).get("variance_proxy"),
        size and int(size),
    )
    return Sample((name,), (facts,))
