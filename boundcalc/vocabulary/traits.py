"""What a quantity or hypothesis means, as far as rules, plans and checks need to know.

A trait that is not declared is taken not to hold.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, get_args

from boundcalc.errors import BoundError, quoted, suggestion
from boundcalc.foundation.arguments import SIDES, Side

Group = Literal["quantities", "hypotheses"]
About = Literal["class", "sample"]
Centres = Literal["inside", "anywhere"]
Setting = Literal["both_sides", "almost_surely", "losses", "functions", "parameters"]
Sampling = Literal["independent", "dependent"]


@dataclass(frozen=True)
class Limit:
    """A hypothesis says that the quantity named `on`, taken on this side, is at most one of its arguments."""

    on: str
    argument: str
    side: Side = "upper"
    #: If that argument is a function: the argument of the quantity, at every value of which it holds.
    at_every: str = ""


@dataclass(frozen=True)
class Traits:
    #: Arguments that are measured on the sample drawn.
    observed: tuple[str, ...] = ()
    #: Arguments whose values are all covered at once, so that one may be chosen after seeing the data.
    simultaneous: tuple[str, ...] = ()
    #: Arguments under which claims are nested: a bound at one value covers every smaller value; or larger.
    covers_smaller: tuple[str, ...] = ()
    covers_larger: tuple[str, ...] = ()

    #: The quantity is an expectation, so that draws of what it averages may exceed a true bound.
    #: It is None for a user's own quantity that does not say.
    expectation: bool | None = None
    #: The quantity is a sum or a multiple of those inside it.
    linear: bool = False
    #: The quantity of which this one is the mean over samples.
    expectation_of: str = ""
    #: The quantity is the largest value of something over a class, so that it grows with the class.
    supremum: bool = False
    #: The quantity is never below 0.
    nonnegative: bool = False
    #: The quantity is never above 1.
    probability: bool = False
    #: The quantity is a difference of two averages, so that it is never above a hypothesis's `width`.
    gap: bool = False
    #: The quantity is the error of any method at all. This names what it is for one usual method.
    for_one_method: str = ""
    #: Another name for the quantity, by which only a user's own hypotheses may limit it.
    alias: str = ""

    #: The hypothesis holds for -X whenever it does for X, if those inside it do.
    symmetric: bool = False
    #: Said of many variables, the hypothesis holds for each by itself, and not just on average.
    each_variable: bool = False
    #: Whether the hypothesis speaks only of the class, or of the sample.
    about: About | None = None
    #: The hypothesis says how the sample is drawn.
    sampling: Sampling | None = None
    #: The hypothesis says how the claim is used, and nothing of any law.
    procedural: bool = False
    #: The hypotheses inside this one are asked only of the sample that was drawn.
    drawn: bool = False
    #: The hypothesis describes a map or a loss that may be chosen anew for each class of a nested family.
    follows_class: bool = False
    #: The hypothesis describes a step, so that saying it twice means taking it twice.
    step: bool = False
    #: The argument that is the length of an interval that holds every value.
    width: str = ""
    #: The stem of any number of further arguments, such as weight for weight_1, weight_2, ...
    numbered: str = ""
    #: The argument that is one of many weights, which sum to at most 1.
    weight: str = ""
    #: Covers of the set are in a metric that no data enter, with centres inside the set or anywhere.
    centres: Centres | None = None
    limit: Limit | None = None
    #: Hypotheses that follow from this one, with a formula for each argument that is not just passed on.
    implies: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    #: The hypothesis, with the same arguments, that takes its place in another setting.
    restated: Mapping[Setting, str] = field(default_factory=dict)

    def declared(self) -> dict[str, Any]:
        """The traits that hold, as a file writes them."""
        found = {
            f.name: value
            for f in fields(self)
            if (value := getattr(self, f.name)) != getattr(Traits(), f.name)
        }
        return found | ({"limit": {k: v for k, v in vars(self.limit).items() if v}} if self.limit else {})


_ARGUMENT_LISTS = ("observed", "simultaneous", "covers_smaller", "covers_larger")
_OF_QUANTITIES = (
    "expectation",
    "linear",
    "expectation_of",
    "supremum",
    "nonnegative",
    "probability",
    "gap",
    "for_one_method",
    "alias",
)
_CHOICES = {"about": About, "centres": Centres, "sampling": Sampling}
_ALLOWED = {
    "quantities": (*_ARGUMENT_LISTS, *_OF_QUANTITIES),
    "hypotheses": tuple(f.name for f in fields(Traits) if f.name not in _OF_QUANTITIES),
}


def read_traits(written: object, group: Group, arguments: Collection[str]) -> Traits:
    """The traits in a term's table, for a term with these arguments."""
    found: dict[str, Any] = {}
    for key, value in _table(written, "traits", _ALLOWED[group]).items():
        name, default = f"traits.{key}", getattr(Traits(), key)
        if key == "limit":
            found[key] = _limit(value, arguments)
        elif key in _CHOICES:
            found[key] = _word(value, name, get_args(_CHOICES[key]))
        elif key == "restated":
            found[key] = {k: _word(v, name) for k, v in _table(value, name, get_args(Setting)).items()}
        elif key == "implies":
            found[key] = _implications(value)
        elif isinstance(default, tuple):
            if not isinstance(value, list | tuple):
                raise BoundError(f"{name} must be a list of names; got {quoted(value)}.")
            found[key] = tuple(_word(v, name, arguments) for v in value)
        elif isinstance(default, str):
            found[key] = _word(value, name, arguments if key in ("width", "weight") else None)
        elif isinstance(value, bool):
            found[key] = value
        else:
            raise BoundError(f"{name} must be true or false; got {quoted(value)}.")
    return Traits(**found)


def _implications(written: object) -> dict[str, dict[str, str]]:
    if isinstance(written, list | tuple):
        return {_word(name, "traits.implies"): {} for name in written}
    return {
        name: {key: _word(text, f"traits.implies.{name}") for key, text in _table(values, name).items()}
        for name, values in _table(written, "traits.implies").items()
    }


def _limit(written: object, arguments: Collection[str]) -> Limit:
    """The argument may be left out where there is only one."""
    table = _table(written, "traits.limit", [f.name for f in fields(Limit)])
    only = next(iter(arguments)) if len(arguments) == 1 else None
    return Limit(
        _word(table.get("on"), "traits.limit.on"),
        _word(table.get("argument", only), "traits.limit.argument", arguments),
        _word(table.get("side", "upper"), "traits.limit.side", SIDES),
        _word(table.get("at_every", ""), "traits.limit.at_every"),
    )


def _table(written: object, name: str, keys: Collection[str] | None = None) -> Mapping[str, Any]:
    if not isinstance(written, Mapping):
        raise BoundError(f"{name} must be a table; got {quoted(written)}.")
    for key in written:
        if keys is not None and key not in keys:
            hint = suggestion(str(key), keys) or f" Use {', '.join(keys)}."
            raise BoundError(f"{name} has no key {quoted(key)} for this kind of term.{hint}")
    return written


def _word(value: object, name: str, options: Collection[str] | None = None) -> Any:
    if not isinstance(value, str) or (options is not None and value not in options):
        wanted = "text in quotes" if options is None else " or ".join(map(repr, options)) or "no argument"
        raise BoundError(f"{name} takes {wanted}; got {quoted(value)}.")
    return value
