"""Registers scenarios, and finds those that fit a claim."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from typing import get_args

from boundcalc.checking.outcomes import Case, Outcome
from boundcalc.checking.scenario_index import SERVED
from boundcalc.checking.setting import Setting
from boundcalc.errors import BoundError, quoted
from boundcalc.foundation.arguments import read_choice
from boundcalc.theorems.statement import Direction

Cases = Iterator[Case | tuple[str, Outcome]]
Builder = Callable[..., Cases]

BOTH_WAYS: tuple[Direction, ...] = ("upper", "lower")
#: By the term that it serves, then by the scenario's name.
_REGISTERED: dict[str, dict[str, Scenario]] = {}


@dataclass(frozen=True)
class Scenario:
    """A family of worlds for some quantities. Its fields are the arguments of `scenario`."""

    build: Builder
    #: For each term that it serves, what `build` gets after the setting.
    served: Mapping[str, tuple[object, ...]]
    meets: frozenset[str] | None
    tolerance: float | None
    milliseconds: float
    directions: tuple[str, ...]

    @property
    def name(self) -> str:
        return f"{self.build.__module__}.{self.build.__qualname__}"

    def cases(self, setting: Setting) -> Iterator[Case]:
        for item in self.build(setting, *self.served.get(setting.quantity.name, ())):
            case = Case(*item) if isinstance(item, tuple) and len(item) == 2 else item
            if not isinstance(case, Case) or not isinstance(case.outcome, Outcome):
                raise BoundError(
                    f"{self.name} must yield a label and an outcome, such as a Binomial or a Value; "
                    f"got {quoted(item)}."
                )
            yield replace(case, tolerance=self.tolerance) if self.tolerance and not case.tolerance else case

    def unregister(self) -> None:
        """Leave this scenario out of later checks."""
        for term in self.served:
            _REGISTERED[term].pop(self.name, None)


def scenario(
    quantity: str | Iterable[str] | Mapping[str, object],
    meets: str | Iterable[str] | None = (),
    tolerance: float | None = None,
    milliseconds: float = 0.3,
    directions: Direction | Iterable[Direction] = "upper",
) -> Callable[[Builder], Scenario]:
    """Register a generator of (label, outcome) pairs for a quantity, in place of any of the same name.

    It serves every claim whose hypotheses are all named in `meets`, and each world that it yields must
    satisfy them; with None it is offered every claim, and must read the hypotheses itself. `tolerance` is
    the relative agreement asked of an estimate. `milliseconds` is the nominal cost of one call, by which a
    search shares out its budget without consulting a clock. `directions` names the bounds that it can
    test: for "lower", no outcome may understate the quantity, as one for part of a class would; for
    "minimax", each is what the best of all methods achieves.

    If `quantity` is a mapping, the generator gets the value for the claim's quantity as a second argument.
    A hypothesis in place of a quantity stands for every quantity that is claimed under it.
    """

    def register(build: Builder) -> Scenario:
        for direction in _names(directions):
            read_choice(direction, "directions", get_args(Direction))
        met = None if meets is None else frozenset(_names(meets))
        served = {
            name: (quantity[name],) if isinstance(quantity, Mapping) else () for name in _names(quantity)
        }
        made = Scenario(build, served, met, tolerance, milliseconds, _names(directions))
        for name in served:
            _REGISTERED.setdefault(name, {})[made.name] = made
        return made

    return register


def _names(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


@cache
def _import_scenarios_of(term: str) -> None:
    for module, terms in SERVED.items():
        if term in terms.split():
            import_module(f"{__package__}.scenarios.{module}")


def scenarios_for(
    quantity: str, hypotheses: Iterable[str], direction: Direction = "upper", is_bound: bool = True
) -> list[Scenario]:
    """Those that can meet every hypothesis. One with a tolerance may rest on a limit, so no bound gets it."""
    names = set(hypotheses)
    terms = sorted({quantity, *names})
    for term in terms:
        _import_scenarios_of(term)
    offered = [each for term in terms for each in _REGISTERED.get(term, {}).values()]
    # Sorted by file, so that a report does not depend on what was imported before.
    return [
        each
        for each in sorted(offered, key=lambda each: each.build.__module__)
        if (each.meets is None or names <= each.meets)
        and direction in each.directions
        and not (is_bound and each.tolerance)
    ]
