"""What every entry has, and the kind that has nothing to solve."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import sympy

from boundcalc.errors import BoundError, quoted, suggestion
from boundcalc.formula import printing
from boundcalc.formula.balls import is_undefined
from boundcalc.formula.evaluation import value_at
from boundcalc.foundation.display import Block, Displayed, Math, Sheet, Table, bulleted
from boundcalc.foundation.exact import Real
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.wording import alternatives
from boundcalc.theorems.inputs import read_number
from boundcalc.theorems.parameters import ROLE_WORDS, Parameter
from boundcalc.theorems.steps import Derivation, Steps, in_proof_order, premises_of
from boundcalc.vocabulary.terms import Term, walk

#: A quantity is at most so large; it is at least so large on every law; or every method fails on some law.
Direction = Literal["upper", "lower", "minimax"]


@dataclass(frozen=True)
class Example:
    given: Mapping[str, Any]
    expect: Mapping[str, Any]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Statement(Displayed):
    """A claim about a quantity, under hypotheses."""

    kind: ClassVar[str]
    direction: ClassVar[Direction] = "upper"

    id: str
    title: str
    source: str
    quantity: Term
    hypotheses: tuple[Term, ...]
    #: The parameters that are still free.
    parameters: Mapping[str, Parameter]
    notes: str = ""
    examples: tuple[Example, ...] = ()
    #: What `given` has done: the original parameters, and their values in the free ones.
    declared: Mapping[str, Parameter] = field(default_factory=dict)
    fixed: Mapping[str, sympy.Expr] = field(default_factory=dict)
    #: False for a conjecture, and for whatever rests on one.
    proved: bool = True
    #: The function or rule that applies this statement, if there is one.
    carried_out_by: str = ""
    #: The rule and premises behind a derived statement.
    derivation: Derivation[Statement] | None = None
    #: The LaTeX for parameters that are not to have their conventional letters.
    letters: Mapping[str, str] = field(default_factory=dict)

    @property
    def steps(self) -> Steps[Statement]:
        """The derivation: a sequence of statements, premises first, that prints as a tree.

        >>> from boundcalc import catalog, rules
        >>> [step.id for step in rules.union(catalog.hoeffding, size=10).steps]
        ['hoeffding', 'union']
        """
        return Steps(in_proof_order(self))

    @property
    def is_assumed(self) -> bool:
        """Whether it is taken on its author's word: neither the catalog nor a rule vouches for it."""
        return False

    @property
    def assumed(self) -> tuple[Statement, ...]:
        """The users' own premises on which a derived statement rests."""
        return tuple(step for step in self.steps[:-1] if step.is_assumed)

    @property
    def uses(self) -> list[Term]:
        """The hypotheses that this step needs beyond those of its premises."""
        known = [term for premise in premises_of(self) for term in premise.terms()]

        def is_new(term: Term) -> bool:
            is_list = term.wording.endswith(": {parts}") and not term.traits.drawn
            return term not in known and (not is_list or any(map(is_new, term.parts)))

        return list(filter(is_new, self.hypotheses))

    @property
    def fixed_text(self) -> str:
        """The values that the claim does not show by itself."""
        return ""

    def latex(self, *, document: bool = False) -> str:
        r"""The theorem and its proof, for a paper that loads amsmath; or as a whole `document`.

        >>> from boundcalc.catalog import hoeffding
        >>> hoeffding.latex().splitlines()[1]
        "\\paragraph{Theorem (Hoeffding's inequality).}"
        """
        raise NotImplementedError

    def parameter(self, name: str) -> Parameter:
        """The free parameter of that name, or an error that lists those there are."""
        if name not in self.parameters:
            hint = suggestion(name, self.accepted_names()) or f" It takes {', '.join(self.accepted_names())}."
            raise BoundError(f"{self.id} has no parameter {quoted(name)}.{hint}")
        return self.parameters[name]

    def terms(self) -> list[Term]:
        """The quantity, the hypotheses, and every term inside them."""
        return walk((self.quantity, *self.hypotheses))

    def accepted_names(self) -> Iterable[str]:
        return self.parameters

    @with_default_settings
    def evaluate(self, expression: sympy.Expr, /, **values: object) -> Real:
        """An expression in the parameters, such as a term's argument, as an exact rational or a ball."""
        point = {}
        for name in sorted(expression.free_symbols, key=str):
            if name.name not in values:
                raise BoundError(f"{self.id} needs a value for {name}.")
            point[name] = read_number(values[name.name], name.name, self.parameters.get(name.name))
        result = value_at(expression, point)
        if is_undefined(result):
            raise BoundError(f"{printing.text(expression)} is not defined at these values.")
        return result

    def claim(self) -> Math:
        """The statement itself, in one line."""
        raise NotImplementedError

    def caveats(self) -> list[Block]:
        caveats: list[Block] = [] if self.proved else ["UNPROVED: this is a conjecture, or rests on one."]
        if titles := [step.title for step in self.assumed]:
            names = alternatives(list(dict.fromkeys(titles)), "and")
            caveats.append(f"ASSUMPTION: this rests on your own {names}, which is not proved here.")
        return caveats

    def assumptions(self) -> list[str]:
        own = [f"{step.id} is assumed: {' '.join(step.claim().plain.split())}" for step in self.assumed]
        return [*(hypothesis.text for hypothesis in self.hypotheses), *dict.fromkeys(own)]

    def _glossary(self) -> list[Block]:
        return []

    @with_default_settings
    def sheet(self) -> Sheet:
        blocks: list[Block] = [*self.caveats(), self.claim(), *self._glossary()]
        blocks += bulleted("Hypotheses:", self.assumptions())
        if self.parameters:
            rows = [(p.name, str(p.domain), _described(p)) for p in self.parameters.values()]
            blocks += ["Parameters:", Table((), rows)]
        pointer = f"Carried out by {self.carried_out_by}." if self.carried_out_by else ""
        return Sheet(f"{self.title} [{self.id}]", [*blocks, self.notes, pointer, f"Source: {self.source}"])

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self.claim().latex}$"

    def to_dict(self) -> dict[str, Any]:
        claim = self.claim()
        return {
            "id": self.id,
            "kind": self.kind,
            "direction": self.direction,
            "title": self.title,
            "statement": claim.plain,
            "latex": claim.latex,
            "proved": self.proved,
            "assumed": list(dict.fromkeys(step.id for step in self.assumed)),
            "quantity": self.quantity.to_dict(),
            "hypotheses": [hypothesis.to_dict() for hypothesis in self.hypotheses],
            "parameters": {name: parameter.to_dict() for name, parameter in self.parameters.items()},
            "notes": self.notes,
            "source": self.source,
        } | (self.steps.to_dict() if self.derivation else {})


def _described(parameter: Parameter) -> str:
    if parameter.per_variable:
        return f"{parameter.meaning}; or pass {parameter.per_variable}, one per variable, which fixes n"
    if parameter.function_of:
        return f"{parameter.meaning}; a number, or a formula in {parameter.function_of}"
    if parameter.role != "advance":
        return f"{parameter.meaning}; {ROLE_WORDS[parameter.role]}"
    return parameter.meaning
