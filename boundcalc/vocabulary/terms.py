"""Quantities and hypotheses in structured form, so that rules and scenarios can read them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple, dataclass, field, replace
from functools import partial
from itertools import count, takewhile
from typing import TYPE_CHECKING, Any, Literal

import sympy

from boundcalc.errors import BoundError, quoted
from boundcalc.formula import printing
from boundcalc.formula.construction import substitute
from boundcalc.formula.parser import as_expression
from boundcalc.formula.symbols import names_in, symbol
from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.display import Math
from boundcalc.vocabulary import mathematics
from boundcalc.vocabulary.definitions import SLOT, arguments_in, definition
from boundcalc.vocabulary.mathematics import Writer
from boundcalc.vocabulary.traits import Group, Setting, Traits

if TYPE_CHECKING:
    from boundcalc.vocabulary.expressions import Expression

_Loose = Literal["observed", "simultaneous"]
_TAKEN = {"two": ", in both directions", "lower": ", in the other direction"}
_SIDED = {"two": Math("|{0}|", r"\left|{0}\right|"), "lower": Math("-{0}", "-{0}")}
_NOTHING = "nothing more is assumed"


@dataclass(frozen=True)
class Term:
    """A named quantity or hypothesis, with arguments that are expressions in a theorem's parameters."""

    name: str
    arguments: Mapping[str, sympy.Expr] = field(default_factory=dict)
    #: A sentence with a {placeholder} per argument; {0}, {1} and {parts} stand for the terms inside.
    wording: str = ""
    #: For a quantity: its plain and LaTeX notation, under "" and under any side that differs.
    notations: Mapping[str, tuple[str, str]] = field(default_factory=dict, compare=False)
    #: The terms that a rule has built this one from.
    parts: tuple[Term, ...] = ()
    #: For a quantity inside another: the side on which it is taken, if not that of the whole.
    side: str | None = None
    #: Whether a hypothesis about one sample is asked of almost every sample.
    almost_surely: bool = False
    traits: Traits = field(default_factory=Traits)
    #: For a quantity that is written as an expression in samples. Its parameters are the arguments.
    expression: Expression | None = None
    #: Whether the wording holds LaTeX between dollar signs. If not, it is text throughout.
    math: bool = False

    @cached_property
    def text(self) -> str:
        """Formulas stand in backticks, which tells the parameter `radius` from the word."""
        return self.worded(_quoted).plain

    def worded(self, write: Writer) -> Math:
        """The sentence, as plain text and for LaTeX's text mode."""
        inner = [part.worded(write) for part in self._listed()]
        values = {name: write(value) for name, value in self.arguments.items()}
        phrases = {str(index): phrase for index, phrase in enumerate(inner)}
        phrases |= {"0": self.expression.phrase} if self.expression else {}
        phrases["parts"] = mathematics.joined("; ", inner or [Math(_NOTHING, _NOTHING)])
        if self.notations and inner[1:]:  # the terms of a sum
            is_alike = len(set(inner)) == 1
            opening = f"{len(inner)} terms" + (", each " if is_alike else ": ")
            listed = inner[0] if is_alike else phrases["parts"]
            phrases["parts"] = mathematics.joined("", [Math(opening, opening), listed])
        wording = self.wording or self.name
        if self.almost_surely:
            wording += ", for almost every sample"
        if self.side == "two" and not self.parts and "two" not in self.notations:
            wording = f"the absolute value of {wording}"
        else:
            wording += _TAKEN.get(self.side or "", "")
        return mathematics.sentence(wording, values, phrases, self.math)

    def _listed(self) -> Iterator[Term]:
        """The parts. One that only repeats the opening words of the whole gives way to its own parts."""
        for part in self.parts:
            is_echo = part.wording == self.wording and not (part.arguments or part.almost_surely)
            yield from part._listed() if is_echo and self.wording.endswith(": {parts}") else [part]

    def notation(
        self, side: str | None, write: Writer = mathematics.written, indices: tuple[str, ...] = ()
    ) -> tuple[str, str]:
        """The quantity on one side, as plain text and as LaTeX. `indices` tell it from others like it."""
        side = self.side or side
        form = Math(*self.notations.get(side or "", self.notations.get("", ("Z", "Z"))))
        names = SLOT.findall(form.plain + " " + form.latex) if self.math else []
        values = {name: write(self.arguments[name]) for name in names if name in self.arguments}
        if self.parts and self.notations:
            parts = [partial(part.notation, side, write) for part in self.parts]
            return astuple(mathematics.composed(form, values, parts, indices))
        form = mathematics.both(mathematics.indexed(form, indices, self.math), values)
        if side in _SIDED and side not in self.notations and not mathematics.is_size(form.plain, side):
            form = mathematics.both(_SIDED[side], {"0": form})
        return astuple(form)

    @property
    def observed(self) -> bool:
        """Whether an argument of it may be known only once the data are seen."""
        return bool(self.traits.observed or self.traits.simultaneous or self.traits.drawn)

    @property
    def expectation(self) -> bool | None:
        """Whether the quantity is an expectation; None if that is not declared, or only a part is one."""
        answers = {part.expectation for part in self.parts if self.traits.linear} or {self.traits.expectation}
        return answers.pop() if len(answers) == 1 else None

    def on_almost_every_sample(self) -> Term:
        """A limit that holds on almost every sample is not measured on the one drawn."""
        return replace(self, almost_surely=True, traits=replace(self.traits, observed=()))

    def restated(self, setting: Setting) -> Term:
        """The hypothesis, and each inside it, as it is said in another setting."""
        if name := self.traits.restated.get(setting):
            return replace(hypothesis(name, **self.arguments), almost_surely=self.almost_surely)
        return replace(self, parts=tuple(part.restated(setting) for part in self.parts))

    def walk(self) -> Iterator[Term]:
        """This term, and every term inside it."""
        yield self
        for part in self.parts:
            yield from part.walk()

    def expressions(self) -> list[sympy.Expr]:
        """Every argument, those of the terms inside included."""
        return [value for term in self.walk() for value in term.arguments.values()]

    def substituted(self, values: Mapping[sympy.Symbol, sympy.Expr]) -> Term:
        return replace(
            self,
            arguments={name: substitute(e, values) for name, e in self.arguments.items()},
            parts=tuple(part.substituted(values) for part in self.parts),
        )

    def to_dict(self) -> dict[str, Any]:
        arguments = {name: printing.text(e) for name, e in self.arguments.items()}
        parts = {"parts": [part.to_dict() for part in self.parts]} if self.parts else {}
        return {"name": self.name, "arguments": arguments, "text": self.text} | parts


def _quoted(value: sympy.Expr) -> Math:
    return Math(f"`{printing.text(value)}`" if value.free_symbols else printing.text(value), "")


def walk(terms: Iterable[Term]) -> list[Term]:
    """These terms, and every term inside them."""
    return [term for top in terms for term in top.walk()]


def consequences(hypotheses: Iterable[Term]) -> list[Term]:
    """These hypotheses, then all that follow from them, once each.

    >>> [term.name for term in consequences([hypothesis("binary")])]
    ['binary', 'unit_interval', 'common_interval', 'bounded']
    """
    found = list(hypotheses)
    for term in found:
        values = {symbol(name): value for name, value in term.arguments.items()}
        for name, formulas in term.traits.implies.items():
            if (implied := hypothesis(name, **formulas).substituted(values)) not in found:
                found.append(implied)
    return found


def trivial_level(about: Term, hypotheses: Iterable[Term]) -> sympy.Expr | None:
    """A level that the quantity stays under with no theorem at all, if the traits give one.

    >>> trivial_level(quantity("mean_deviation"), [hypothesis("binary")])
    1
    """
    if about.traits.probability:
        return sympy.S.One
    widths = [term.arguments[term.traits.width] for term in consequences(hypotheses) if term.traits.width]
    return sympy.Min(*widths) if widths and about.traits.gap else None


def hypothesis(name: str, /, *parts: Term, **arguments: object) -> Term:
    """A hypothesis of the shared vocabulary.

    >>> hypothesis("bounded", width=4).text
    'each variable lies in an interval of length 4'
    """
    return shared_term("hypotheses", name, arguments, parts)


def quantity(name: str, /, *parts: Term, **arguments: object) -> Term:
    """A quantity of the shared vocabulary."""
    return shared_term("quantities", name, arguments, parts)


def shared_term(
    group: Group, name: str, arguments: Mapping[str, object], parts: tuple[Term, ...] = ()
) -> Term:
    """An argument that is left out is the parameter of the same name. Any quantity may be given an n."""
    known = definition(group, name)
    wanted = arguments_in(known.text, math=True)
    if group == "quantities" and "n" in arguments and "n" not in wanted:
        wanted.append("n")
    if stem := known.traits.numbered:
        wanted += takewhile(arguments.__contains__, (f"{stem}_{number}" for number in count(1)))
    if extra := sorted(arguments.keys() - set(wanted)):
        raise BoundError(
            f"{name} has no argument {quoted(extra[0])}; it takes {', '.join(wanted) or 'none'}."
        )
    values = {key: as_expression(arguments[key]) if key in arguments else symbol(key) for key in wanted}
    return Term(name, values, known.text, known.notations, parts, traits=known.traits, math=True)


def roles_in(terms: Iterable[Term]) -> dict[str, _Loose]:
    """The parameters that these terms declare not to be fixed in advance.

    That is one that stands alone for such an argument, or one that stands in no other kind of argument.

    >>> roles_in([quantity("true_mean_given_total", total="n*rate")])
    {'rate': 'observed'}
    """
    loose: dict[str, _Loose] = {}
    alone: dict[str, _Loose] = {}
    fixed = {"n", "eps", "delta", "value"}

    def visit(term: Term, is_drawn: bool) -> None:
        for argument, value in term.arguments.items():
            if argument in term.traits.observed or argument in term.traits.simultaneous:
                role: _Loose = "observed" if argument in term.traits.observed else "simultaneous"
                (alone if value.is_Symbol else loose).update(dict.fromkeys(names_in(value), role))
            elif is_drawn:
                loose.update(dict.fromkeys(names_in(value), "observed"))
            else:
                fixed.update(names_in(value))
        for part in term.parts:
            visit(part, is_drawn or term.traits.drawn)

    for term in terms:
        visit(term, False)
    return {name: role for name, role in loose.items() if name not in fixed} | alone
