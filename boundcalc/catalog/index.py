"""Where the entries are. An entry's formula is built when it is first asked for."""

from __future__ import annotations

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from boundcalc.catalog.reader import UNNAMED, Reader, hypothesis_tables, term_table
from boundcalc.errors import BoundError, quoted, suggestion
from boundcalc.vocabulary.definitions import ROOT

if TYPE_CHECKING:
    from boundcalc.theorems import Bound

#: What a file holds is known only once it is read. Checkers take it for a `Bound`, and let it be narrowed.
Entry: TypeAlias = "Bound | Any"


class UnknownEntry(BoundError, AttributeError):
    """No entry has this id. It is an AttributeError too, for `hasattr(catalog, name)`."""


@cache
def paths() -> dict[str, Path]:
    return {path.stem: path for path in sorted(ROOT.glob("*/[a-z]*.toml"), key=lambda path: path.stem)}


def ids() -> list[str]:
    """Every id, in alphabetical order."""
    return list(paths())


@cache
def _text(entry_id: str) -> str:
    return paths()[entry_id].read_text(encoding="utf-8")


@cache
def table(entry_id: str) -> dict[str, Any]:
    """An entry's file as plain data, with no formula built."""
    return tomllib.loads(_text(entry_id))


@dataclass(frozen=True)
class Summary:
    """What can be known of an entry without building its formula."""

    id: str
    topic: str
    kind: str
    title: str
    #: The names of its terms. An expression in X, with no samples listed, goes by its text.
    quantity: str
    is_expression: bool
    hypotheses: frozenset[str]
    direction: str
    #: Whether its proof is Markov's inequality on a convex function of the sum. Such a bound carries over
    #: to draws without replacement (Hoeffding 1963, theorem 4).
    convex: bool


@cache
def summary(entry_id: str) -> Summary:
    """An entry in brief.

    >>> sorted(summary("hoeffding").hypotheses)
    ['bounded', 'independent']
    """
    reader = Reader(table(entry_id), f"{entry_id}.toml")
    direction = reader.get("direction", str, "upper")
    about = term_table(reader.get("quantity", (str, dict)))
    return Summary(
        id=entry_id,
        topic=paths()[entry_id].parent.name,
        kind=reader.get("kind", str, "bound") if direction == "upper" else "lower bound",
        title=reader.get("title", str),
        quantity=about.get("name", UNNAMED if "samples" in about else about.get("expression", UNNAMED)),
        is_expression="expression" in about and about.keys().isdisjoint(("name", "samples")),
        hypotheses=frozenset(
            UNNAMED if "text" in term else term["name"] for term in hypothesis_tables(reader).values()
        ),
        direction=direction,
        convex=reader.get("convex", bool, False),
    )


def summaries_about(quantity: str) -> tuple[Summary, ...]:
    """Those of the entries on one quantity."""
    return tuple(entry for entry in _mentioning(quantity) if entry.quantity == quantity)


def summaries_of_expressions() -> tuple[Summary, ...]:
    """Those of the entries whose quantity is written as an expression in X."""
    return tuple(entry for entry in _mentioning("expression") if entry.is_expression)


def _mentioning(word: str) -> Iterator[Summary]:
    """Parsing is the slow part, so a file must hold the word first."""
    return (summary(entry_id) for entry_id in paths() if word in _text(entry_id))


def get(entry_id: str) -> Entry:
    """The `Bound`, `Estimate` or `Fact` of that id. Hyphens may stand for underscores.

    >>> get("hoefding")
    Traceback (most recent call last):
    boundcalc.catalog.index.UnknownEntry: The catalog has no 'hoefding'. Did you mean hoeffding...?
    """
    name = str(entry_id).replace("-", "_")
    if name not in paths():
        hint = suggestion(name, paths()) or " Try a search, or list the ids."
        raise UnknownEntry(f"The catalog has no {quoted(entry_id)}.{hint}")
    return _built(name)


@cache
def _built(entry_id: str) -> Entry:
    from boundcalc.catalog.schema import entry_from

    return entry_from(table(entry_id), entry_id, f"{entry_id}.toml", audited=True)
