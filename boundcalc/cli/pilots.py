"""A plan's pilot, which its command reads from a file of results as any other procedure's scores are."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, get_args, get_origin

import click

from boundcalc.cli import file_options, file_runs
from boundcalc.cli.shared import flag
from boundcalc.errors import BoundError
from boundcalc.foundation.arguments import Pair
from boundcalc.foundation.display import printable
from boundcalc.procedures.common.record import GROUPS, Column, Procedure
from boundcalc.procedures.common.scores import Data, read_scores


@dataclass(frozen=True)
class _PilotScores:
    scores: Any
    notes: tuple[str, ...]
    source: Mapping[str, Any] = field(default_factory=dict)


def _one(data: Data, *, bounds: Pair | None = None, groups: Data | None = None) -> _PilotScores:
    scores = read_scores(data, "The pilot", bounds, "error").grouped(groups)
    return _PilotScores(scores.values, scores.notes)


def _two(
    first: Data, second: Data, *, bounds: Pair | None = None, groups: Data | None = None
) -> _PilotScores:
    one, other = (_one(each, bounds=bounds, groups=groups) for each in (first, second))
    return _PilotScores((one.scores, other.scores), one.notes)


_ONE = Procedure(_one, (Column("data", ""), GROUPS))
_TWO = Procedure(_two, (Column("first", "One model's scores."), Column("second", "The other's."), GROUPS))


def _reader(record: Procedure) -> Procedure | None:
    """The procedure that only reads this one's pilot, if it takes any."""
    pilot = next((option.annotation for option in record.options if option.name == "pilot"), None)
    return pilot and (_TWO if any(get_origin(each) is tuple for each in get_args(pilot)) else _ONE)


def parameters(record: Procedure) -> list[click.Parameter]:
    return [] if (reader := _reader(record)) is None else file_options.parameters(reader, is_pilot=True)


def run(record: Procedure, values: dict[str, Any], typed: dict[str, Any]) -> Any:
    """Run a procedure that has no columns, with the pilot that the file options `typed` describe."""
    if not typed or (reader := _reader(record)) is None:
        return record.run(**values)
    if "words" not in typed:
        raise BoundError(f"{flag(next(iter(typed)))} is for a pilot. Name its file, or leave that out.")
    bounds = values.get("bounds", (0, 1) if values.get("binary") else None)
    pilot = file_runs.run_on_files(reader, {} if bounds is None else {"bounds": bounds}, typed)
    if not isinstance(pilot, _PilotScores):
        raise BoundError(
            "A plan takes one pilot. Pick its rows with --where, and its scores with one --column."
        )
    for note in pilot.notes:
        print("pilot:", printable(note), file=sys.stderr)
    return record.run(**values, pilot=pilot.scores)
