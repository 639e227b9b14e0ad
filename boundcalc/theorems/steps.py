"""How a statement was reached: the rule and premises that it records, and the tree that they form."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar, overload

from boundcalc.errors import BoundError
from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.display import Displayed, Math, Sheet, Verbatim
from boundcalc.foundation.wording import counted
from boundcalc.vocabulary.mathematics import explanation, written
from boundcalc.vocabulary.terms import Term

#: The rule of one route to a quantity, and that of a derivation whose premises are several.
ROUTE, BEST_ROUTE = "derive", "best_route"
MAX_DEPTH = 60
_WIDTH = 100


class Step(Protocol):
    """What a derivation reads of a statement."""

    @property
    def id(self) -> str: ...
    @property
    def title(self) -> str: ...
    @property
    def source(self) -> str: ...
    @property
    def proved(self) -> bool: ...
    @property
    def is_assumed(self) -> bool: ...
    @property
    def fixed_text(self) -> str: ...
    @property
    def derivation(self) -> Derivation[Any] | None: ...
    @property
    def uses(self) -> list[Term]: ...
    def claim(self) -> Math: ...


S = TypeVar("S", bound=Step)


@dataclass(frozen=True)
class Derivation(Generic[S]):
    rule: str
    #: Why the conclusion follows from the premises, in a sentence or two.
    #: It may hold formulas, marked as `explanation` reads them.
    reason: str
    premises: tuple[S, ...]

    def __post_init__(self) -> None:
        if self.depth > MAX_DEPTH:
            raise BoundError(
                f"A derivation may be {MAX_DEPTH} rules deep. Define a lemma, and start from it."
            )

    @property
    def text(self) -> str:
        """The reason as plain text."""
        return explanation(self.reason, written).plain

    @cached_property
    def depth(self) -> int:
        return 1 + max((p.derivation.depth for p in self.premises if p.derivation), default=0)


def premises_of(statement: S) -> tuple[S, ...]:
    return statement.derivation.premises if statement.derivation else ()


def in_proof_order(conclusion: S) -> tuple[S, ...]:
    """Every statement of a derivation, once each, with premises before what follows from them."""
    ordered: dict[S, None] = {}

    def visit(statement: S) -> None:
        if statement not in ordered:
            for premise in premises_of(statement):
                visit(premise)
            ordered[statement] = None

    visit(conclusion)
    return tuple(ordered)


def derived_from(premises: Iterable[Step]) -> str:
    """The source of a conclusion: the statements that its proof starts from."""
    leaves = (step.id for premise in premises for step in in_proof_order(premise) if not step.derivation)
    return f"Derived from {', '.join(dict.fromkeys(leaves)) or 'its hypotheses'}"


@dataclass(frozen=True, repr=False)
class Steps(Displayed, Sequence[S]):
    """The statements of a derivation, premises first. It prints as a tree, with the conclusion on top."""

    statements: tuple[S, ...]

    def __len__(self) -> int:
        return len(self.statements)

    @overload
    def __getitem__(self, index: int) -> S: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[S, ...]: ...
    def __getitem__(self, index: int | slice) -> S | tuple[S, ...]:
        return self.statements[index]

    def number(self, statement: S) -> int:
        return self.statements.index(statement) + 1

    def sheet(self) -> Sheet:
        return Sheet(counted(len(self), "step"), [Verbatim("\n".join(self._lines(self[-1], "", "", set())))])

    def _lines(self, statement: S, first: str, rest: str, seen: set[S]) -> Iterator[str]:
        mark = " ASSUMED" if statement.is_assumed else "" if statement.proved else " UNPROVED"
        heading = f"{first}{self.number(statement)}. {statement.title} [{statement.id}]{mark}"
        if statement in seen:
            yield f"{heading}, as above"
            return
        seen.add(statement)
        yield heading
        premises = premises_of(statement)
        indent = rest + ("|  " if premises else "   ")
        why = statement.derivation.text if statement.derivation else f"Source: {statement.source}"
        uses = f"Uses: {listed}." if (listed := "; ".join(term.text for term in statement.uses)) else ""
        values = f"With {fixed}." if (fixed := statement.fixed_text) else ""
        for paragraph in (statement.claim().plain, values, uses, why):
            pieces = textwrap.wrap(paragraph, max(_WIDTH - len(indent), 50), break_long_words=False)
            yield from (indent + piece for piece in pieces)
        for count, premise in enumerate(premises, 1):
            below = "   " if count == len(premises) else "|  "
            yield from self._lines(premise, rest + "+- ", rest + below, seen)

    def to_dict(self) -> dict[str, Any]:
        return {"steps": [self._summary(statement) for statement in self]}

    def _summary(self, statement: S) -> dict[str, Any]:
        derivation = statement.derivation
        return {
            "number": self.number(statement),
            "id": statement.id,
            "statement": statement.claim().plain,
            "rule": derivation.rule if derivation else None,
            "reason": derivation.text if derivation else statement.source,
            "uses": [term.text for term in statement.uses],
            "premises": [self.number(premise) for premise in premises_of(statement)],
            "proved": statement.proved,
            "assumed": statement.is_assumed,
        }
