"""The kinds of statement, with the methods that users call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from typing import Any, ClassVar, Literal, NoReturn, Protocol, Self, TypeAlias, overload

import numpy as np
import sympy
from numpy.typing import ArrayLike, NDArray

from boundcalc.errors import BoundError, quoted, suggestion
from boundcalc.formula import printing
from boundcalc.formula.parser import as_expression
from boundcalc.formula.symbols import names_in
from boundcalc.foundation.arguments import Side
from boundcalc.foundation.display import Block, Math
from boundcalc.foundation.precision import with_default_settings
from boundcalc.inversion import Root, solution
from boundcalc.theorems import binding, comparison, optimising, rates, rendering, solving
from boundcalc.theorems.letters import read_letters
from boundcalc.theorems.questions import expression_for, inverse_for, question_for
from boundcalc.theorems.solvable import Form, Solvable
from boundcalc.theorems.statement import Direction, Statement
from boundcalc.theorems.tidying import in_closed_form, readable
from boundcalc.theorems.typesetting import letters_of, typeset


class Symbolic(Protocol):
    """A SymPy expression. SymPy's own classes have no types, so they would match anything."""

    @property
    def free_symbols(self) -> Any: ...


Name: TypeAlias = str | Symbolic
#: A number, or a formula as text or in SymPy.
Scalar: TypeAlias = "float | Fraction | Decimal | np.number[Any] | str | Symbolic"
Values: TypeAlias = "Scalar | ArrayLike | Sequence[Scalar]"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Relation(Solvable):
    """A statement that can be solved: a bound, a lower bound or an estimate."""

    @overload
    def solve(  # type: ignore[overload-overlap]
        self,
        target: Literal["n"],
        /,
        *,
        side: Side | None = ...,
        digits: None = ...,
        errors: Literal["raise"] = ...,
        **values: Scalar,
    ) -> int: ...
    @overload
    def solve(  # type: ignore[overload-overlap]
        self,
        target: Name,
        /,
        *,
        side: Side | None = ...,
        digits: None = ...,
        errors: Literal["raise"] = ...,
        **values: Scalar,
    ) -> float: ...
    @overload
    def solve(
        self,
        target: Name,
        /,
        *,
        side: Side | None = ...,
        digits: None = ...,
        errors: Literal["raise"] = ...,
        **values: Values,
    ) -> NDArray[Any]: ...
    @overload
    def solve(
        self,
        target: Name,
        /,
        *,
        side: Side | None = ...,
        digits: int | None = ...,
        errors: Literal["raise", "mask"] = ...,
        **values: Values,
    ) -> Any: ...
    @with_default_settings
    def solve(
        self, target: Name, /, *, digits: int | None = None, errors: str = "raise", **values: Any
    ) -> Any:
        """The extreme value of `target` at which the guarantee holds, rounded to the safe side.

        For a lower bound it is the edge of what is ruled out. Arrays broadcast, and labelled columns
        follow the order of the first. `digits` asks for an mpmath number; `errors="mask"` masks the
        points of a sweep that are missing, invalid or out of reach.

        >>> from boundcalc.catalog import hoeffding
        >>> hoeffding.solve("n", eps=[0.1, 0.01], delta=0.05, width=1)
        array([  185, 18445])
        """
        return solving.solve(self, str(target), values, digits, errors)

    @with_default_settings
    def formula(
        self, target: Name, /, *, side: Side | None = None, **values: Scalar | Sequence[Scalar]
    ) -> sympy.Expr:
        """`target` as an expression in the parameters not passed, before any rounding or cap.

        Where there is no closed form, it is an unevaluated root that answers `evalf`.

        >>> from boundcalc.catalog import hoeffding
        >>> hoeffding.formula("n", width=1)
        log(2/delta)/(2*eps**2)
        """
        target = str(target)
        relation = binding.with_log_names(self.given(side=side, **values), {target})
        question_for(relation, target, [name for name in relation.parameters if name != target])
        found = solution(inverse_for(relation, target))
        is_untouched = target not in names_in(*relation.fixed.values())
        if found.has(Root) and is_untouched and target in relation.form.inverses:
            found = relation.resolved(relation.form.inverses[target])
        ranges = binding.ranges_of(relation.parameters)
        limits = [limit for limit in relation.limits if target not in names_in(limit)]
        return readable(in_closed_form(found, ranges), ranges, limits)

    @with_default_settings
    def rate(self, parameter: Name = "n", /, *, of: Name | None = None) -> sympy.Expr:
        """The leading order of the level in one parameter, with its log factors and without constants.

        The parameter grows; but eps, delta, value, a scale and a margin shrink to 0. `of` names what
        is measured, if not the level; in eps or value it is n. An order that cannot be proved is refused.

        >>> from boundcalc import catalog
        >>> catalog.vc_bound.rate("n"), catalog.hoeffding.rate("eps")
        (sqrt(log(n))/sqrt(n), eps**(-2))
        """
        return rates.rate(self, str(parameter), None if of is None else str(of))

    @with_default_settings
    def minimize(self, parameter: Name, /) -> Self:
        """The statement at the best value of a free parameter, in closed form where there is one.

        It is refused where that value would depend on the data, and the theorem does not allow it.

        >>> from boundcalc.catalog import hoeffding
        >>> hoeffding.minimize("width")
        Traceback (most recent call last):
        boundcalc.errors.BoundError: width is not free to choose: it is part of the claim...
        """
        return optimising.minimized(self, str(parameter))

    @with_default_settings
    def minimizer(self, parameter: Name, /, *, side: Side | None = None, **values: Scalar) -> Any:
        """The best value of a free parameter: a number, or a closed form in the parameters not passed.

        >>> from boundcalc.catalog import pac_bayes_catoni
        >>> pac_bayes_catoni.minimizer("tradeoff", n=10_000, delta=0.05, kl=500, empirical_risk=0.02)
        1.68...
        """
        return optimising.minimizer(self.given(side=side), str(parameter), values)

    @with_default_settings
    def compare(
        self, other: Relation, /, *, side: Side | None = None, **values: Scalar
    ) -> comparison.Comparison[Relation]:
        """The ratio of this level to another's, and the n at which one overtakes the other.

        >>> from boundcalc.catalog import bernstein, hoeffding
        >>> bernstein.compare(hoeffding, delta=0.05, width=1, variance=0.2, max_deviation=1).crossover
        82
        """
        return comparison.compare(self, other, side, values)

    @with_default_settings
    def given(self, *, side: Side | None = None, **values: Values) -> Self:
        """The same statement with some parameters, or the side, fixed. Values may be expressions.

        What must be fixed in advance cannot be given a value that depends on the data.

        >>> from boundcalc import catalog, symbols
        >>> catalog.mcdiarmid.given(difference=1 / symbols.n).solve("n", eps=0.1, delta=0.05)
        185
        """
        return binding.given(self, values, side)

    @with_default_settings
    def conjecture(self, **formula: Scalar) -> Self:
        """Your own formula for the same quantity, side and hypotheses, marked unproved.

        >>> from boundcalc.catalog import hoeffding
        >>> hoeffding.conjecture(delta="2*exp(-3*n*eps**2/width**2)").proved
        False
        """
        subjects = dict.fromkeys(("delta", "eps", self.subject) if self.probabilistic else ("value",))
        if len(formula) != 1 or next(iter(formula)) not in subjects:
            raise BoundError(f"A conjecture on {self.id} takes one formula, as {'= or '.join(subjects)}=.")
        ((subject, written),) = formula.items()
        expression, declared = as_expression(written), self.declared or self.parameters
        if self.fixed.keys() & self.parameters.keys():
            raise BoundError("A parameter has been redefined in terms of itself. Make the conjecture first.")
        allowed = {**self.parameters, **declared}
        if strays := names_in(expression) - (allowed.keys() - {subject}):
            name = min(strays)
            hint = suggestion(name, usable := allowed.keys() - {subject}) or (
                f" It may use {', '.join(sorted(usable))}. For a free constant, start from a quantity, "
                "as in X.mean().conjecture(...)."
            )
            raise BoundError(f"The formula for {subject} cannot use {name}.{hint}")
        plain = {name: replace(parameter, effect=None) for name, parameter in allowed.items()}
        return replace(
            self,
            id=f"{self.id}_conjecture",
            title=f"Conjecture after {self.title}",
            source="conjecture",
            notes="",
            subject=subject,
            forms={self.side: Form(expression, self.form.conditions)},
            parameters={name: plain[name] for name in self.parameters},
            declared=plain if self.fixed else {},
            proved=False,
            audited=False,
            derivation=None,
        )

    @with_default_settings
    def level(self) -> sympy.Expr:
        """`eps` or `value` as an expression that can stand inside another bound."""
        return expression_for(self, self.level_name)

    @with_default_settings
    def tail(self) -> sympy.Expr:
        """`delta` as an expression that can stand inside another bound. It may exceed 1."""
        return expression_for(self, "delta")

    @with_default_settings
    def latex(self, *, document: bool = False) -> str:
        return typeset(self, document)

    @with_default_settings
    def with_letters(self, **letters: str) -> Self:
        r"""The same statement, whose `latex` writes these letters for parameters, its proof's included.

        >>> from boundcalc.catalog import hoeffding
        >>> r"\frac{2 \varepsilon^{2} m}{c^{2}}" in hoeffding.with_letters(n="m", width="c").latex()
        True
        """
        known = {*letters_of(self), *self.parameters}
        if strays := letters.keys() - known:
            name = min(strays)
            raise BoundError(
                f"The proof of {self.id} has no parameter {quoted(name)}.{suggestion(name, known)}"
            )
        lettered = replace(self, letters=read_letters({**self.letters, **letters}))
        given = letters_of(lettered)
        for name in letters:
            if given.get(name, lettered.letters[name]) != lettered.letters[name]:
                raise BoundError(
                    f"{quoted(letters[name])} means something else in {self.id}. Give {name} another letter."
                )
        return lettered

    @property
    def fixed_text(self) -> str:
        return rendering.fixed_text(self)

    def claim(self) -> Math:
        return rendering.claim(self)

    def _glossary(self) -> list[Block]:
        return rendering.glossary(self)

    def assumptions(self) -> list[str]:
        return [*super().assumptions(), *self.requirements]

    @with_default_settings
    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "subject": self.subject,
            "formula": printing.text(self.form.expression),
            "fixed": {name: printing.text(value) for name, value in self.fixed.items()},
            "requires": self.requirements,
            "side": self.side,
            "sides": list(self.sides),
        }


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Bound(Relation):
    """Under these hypotheses, this quantity stays under this level: surely, or with probability 1 - delta."""

    kind = "bound"

    @with_default_settings
    def greatest_n(self, /, *, errors: Literal["raise", "mask"] = "raise", **values: Values) -> Any:
        """The greatest n up to which a bound holds that weakens as n grows. Arrays broadcast, as in `solve`.

        >>> from boundcalc.catalog import azuma
        >>> azuma.greatest_n(eps=100, delta=0.05, width=2)
        1355
        """
        return solving.solve(self, "n", values, None, errors, n_sense=-1)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Estimate(Relation):
    """A limit or an approximation. It solves like a `Bound`, but guarantees nothing, and no rule takes it."""

    kind = "estimate"

    def caveats(self) -> list[Block]:
        return [*super().caveats(), "NO GUARANTEE: this is a limit or an approximation."]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class LowerBound(Relation):
    """Under these hypotheses, this quantity is at least so large. It is no `Bound`, and no rule takes it.

    `solve` returns the edge of what is ruled out. Reaching that is necessary, and never enough.
    """

    kind = "lower bound"
    direction: ClassVar[Direction] = "lower"

    def caveats(self) -> list[Block]:
        scope = (
            "every law that meets" if self.direction == "lower" else "some law, perhaps not yours, that meets"
        )
        return [
            *super().caveats(),
            f"LOWER BOUND, NO GUARANTEE: it says what is ruled out, on {scope} the hypotheses. "
            "Reaching it is necessary, and never enough.",
        ]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class MinimaxBound(LowerBound):
    """Every method, even a randomised one, does at least this badly on some law that meets the hypotheses."""

    direction = "minimax"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Fact(Statement):
    """A statement that can be checked, and has nothing to solve."""

    kind = "fact"

    statement: str
    statement_latex: str = ""

    def claim(self) -> Math:
        return Math(
            self.statement, self.statement_latex or rf"\text{{{printing.latex_text(self.statement)}}}"
        )

    def latex(self, *, document: bool = False) -> str:
        return typeset(self, document)

    def solve(self, *_: Any, **__: Any) -> NoReturn:
        """Always an error, which says what to do instead."""
        remedy = f"Call {self.carried_out_by}, or check it" if self.carried_out_by else "It can be checked"
        raise BoundError(f"{self.id} is a fact, with nothing to solve. {remedy} with boundcalc.check.")

    formula = given = conjecture = solve


#: The class of a bound, by its direction.
BOUNDS: dict[Direction, type[Relation]] = {"upper": Bound, "lower": LowerBound, "minimax": MinimaxBound}
