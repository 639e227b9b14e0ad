"""The record of a procedure, from which its command, its help and its coverage test follow."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import wraps
from types import NoneType, UnionType
from typing import Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from boundcalc.errors import BoundError
from boundcalc.foundation.caching import cached_property

_Arguments = ParamSpec("_Arguments")
_Returned = TypeVar("_Returned")
_REMEDIES = {
    "groups": "It needs independent rows, so pass one for each group, chosen without looking at its scores.",
    "missing": 'Give each failed answer a value: the worst score, or a label such as "none".',
}
# At run time, simpler types stand for these. The first two are text, for type checkers. The members of the
# others depend on NumPy's version, and in some include bool, which would make an option a switch.
_ALIASES = {"Pair": tuple, "Seed": int | None, "ArrayLike": list, "Data": list}
_SHARED_HELP = {
    "bounds": "Range of every possible score. Booleans need none.",
    "delta": "Chance of being wrong: 0.05, 5% or 1/20.",
    "side": "Both limits, or only the upper or the lower one.",
    "missing": "What to do with missing scores. worst gives limits that hold whatever they were.",
    "require_above": "Pass only if the true value is proved to be above this.",
    "require_below": "Pass only if the true value is proved to be below this.",
}


@dataclass(frozen=True)
class Column:
    """An argument with an entry for each row: a score, a row of scores (a table), an id, or a number.

    Scores lie within the procedure's `bounds`. Numbers are on a scale of their own.
    """

    name: str
    help: str
    holds: Literal["scores", "table", "ids", "numbers"] = "scores"


GROUPS = Column("groups", "Ids. Rows that share one count as one.", "ids")


@dataclass(frozen=True)
class Option:
    """Any other argument. `choices` are the values of a Literal, or False and True for a flag."""

    name: str
    help: str
    annotation: Any
    default: Any
    required: bool
    choices: tuple[Any, ...]

    @property
    def is_pair(self) -> bool:
        return tuple in _members(self.annotation)

    @property
    def is_mapping(self) -> bool:
        return any(get_origin(part) is Mapping for part in _members(self.annotation))


@dataclass(frozen=True, eq=False)
class FiniteLaw:
    """A law on finitely many rows: row i has the chance `chances[i]`, and the scores `scores[column][i]`."""

    scores: Mapping[str, NDArray[np.float64]]
    chances: NDArray[np.float64]

    def mean(self, column: str) -> Any:
        return self.chances @ self.scores[column]


@dataclass(frozen=True, eq=False)
class Coverage:
    """What a procedure promises, in a form that can be tested by enumerating samples of scores in [0, 1].

    `holds(result, target(law, arguments))` is false with probability at most delta. Literal options, flags
    and the options that procedures share are varied unaided; `tried` has values for the others. `run` stands
    in for a function that cannot be called on the columns directly. `atoms` gives each column's values in
    the rows of a law, where two points that move against each other would not do.
    """

    target: Callable[[FiniteLaw, Mapping[str, Any]], Any]
    holds: Callable[[Any, Any], bool] = operator.contains
    tried: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    run: Callable[..., Any] | None = None
    rows: int = 24  # enough for the result to say something
    atoms: Mapping[str, Sequence[float]] = field(default_factory=dict)
    can_miss: bool = True  # false if the limits on so few rows hold all of [0, 1]


@dataclass(frozen=True, eq=False)
class Procedure:
    """The module `procedures/NAME.py` defines the function NAME, and its record as PROCEDURE.

    `help` has a line for each option that procedures do not share. A plan has no columns and no `coverage`.
    """

    run: Callable[..., Any]
    columns: tuple[Column, ...] = ()
    counts: tuple[str, ...] = ()  # options that together stand in for the columns
    help: Mapping[str, str] = field(default_factory=dict)
    coverage: Coverage | None = None
    has_plot: bool = False
    needs_bounds: bool = True
    python_only: tuple[str, ...] = ()  # arguments that the command leaves out

    @property
    def name(self) -> str:
        return self.run.__name__

    @property
    def summary(self) -> str:
        return inspect.cleandoc(self.run.__doc__ or "").partition("\n\n")[0].replace("\n", " ")

    @property
    def results(self) -> tuple[type, ...]:
        """The classes that the function returns, which the package exports."""
        returned = get_type_hints(self.run, localns=_ALIASES)["return"]
        return tuple(get_origin(each) or each for each in _members(returned))

    @cached_property
    def main_columns(self) -> list[Column]:
        """Those that the function takes by position. In its command, each of the others is an option."""
        parameters = inspect.signature(self.run).parameters
        return [each for each in self.columns if parameters[each.name].kind != inspect.Parameter.KEYWORD_ONLY]

    def takes(self, option: str) -> bool:
        return any(each.name == option for each in self.options)

    @cached_property
    def options(self) -> tuple[Option, ...]:
        """The function's arguments other than its columns, read from its signature."""
        hints, lines = get_type_hints(self.run, localns=_ALIASES), {**_SHARED_HELP, **self.help}
        columns = {column.name for column in self.columns}
        return tuple(
            Option(
                name,
                lines.get(name, ""),
                hints[name],
                None if each.default is each.empty else each.default,
                each.default is each.empty,
                _choices(hints[name]),
            )
            for name, each in inspect.signature(self.run).parameters.items()
            if name not in columns
        )


def refusing_what_it_lacks(run: Callable[_Arguments, _Returned]) -> Callable[_Arguments, _Returned]:
    """For a procedure without an option that most have: asking for it gets a remedy, not a TypeError."""
    lacks = _REMEDIES.keys() - inspect.signature(run).parameters.keys()

    @wraps(run)
    def checked(*values: _Arguments.args, **options: _Arguments.kwargs) -> _Returned:
        if asked := lacks & options.keys():
            name = min(asked)
            raise BoundError(f"{run.__name__} takes no {name}. {_REMEDIES[name]}")
        return run(*values, **options)

    return checked


def _members(annotation: Any) -> list[Any]:
    """The types of a union, without None."""
    parts = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    return [part for part in parts if part is not NoneType]


def _choices(annotation: Any) -> tuple[Any, ...]:
    parts = _members(annotation)
    if bool in parts:
        return False, True
    if not all(get_origin(part) is Literal for part in parts):
        return ()
    return tuple(value for part in parts for value in get_args(part))
