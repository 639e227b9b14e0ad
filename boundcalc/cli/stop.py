"""The commands that read a growing file of results, and say whether a sequential plan is done.

They keep no state. Each call walks the file from its start, so it stops where a run in Python would.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import click

from boundcalc import procedures
from boundcalc.cli import builder, file_options, file_runs
from boundcalc.cli.shared import JSON, PLOT, emit, typed_only
from boundcalc.errors import BoundError, NoRows
from boundcalc.foundation.display import Sheet
from boundcalc.foundation.result import Result
from boundcalc.procedures.common.record import Column, Procedure
from boundcalc.procedures.stopping.run import Run

_NOT_PROVED, _GO_ON = 1, 3
_STATUSES = """
The rows must be in the order in which their examples were drawn, and the options the same at every call.
The exit status is 0 to stop with the answer, 1 to stop with nothing proved, 3 to go on, and 2 for bad input.
"""
# By kind of plan: the command's summary, and the options that change nothing in a run.
_KINDS = {
    "interval": (
        "Say whether a growing file gives a mean to within eps yet.",
        ("mean", "variance", "assurance"),
    ),
    "target": ("Say whether a growing file settles a test against a target yet.", ()),
    "comparison": ("Say whether growing results settle which model is better yet.", ()),
}


@dataclass(frozen=True, repr=False)
class _RunOnFile(Result):
    """A run, and the file that it came from."""

    run: Run[Any]
    notes: tuple[str, ...] = ()
    source: Mapping[str, Any] = field(default_factory=dict)

    def sheet(self) -> Sheet:
        sheet = self.run.sheet()
        return replace(sheet, blocks=[*sheet.blocks, *self.notes])

    def to_dict(self) -> dict[str, Any]:
        return self.run.to_dict() | {"notes": list(self.notes), "source": dict(self.source)}


def command(name: str) -> click.Command:
    kind = name.removeprefix("stop-")
    (summary, unused), record, is_paired = _KINDS[kind], procedures.find(f"plan_{kind}"), kind == "comparison"
    left_out = {"pilot", "sequential", *unused, *record.python_only}
    planning = [each for each in record.options if each.name not in left_out]

    def stop(as_json: bool, plot: Path | None, **typed: Any) -> int:
        typed = typed_only(typed)
        options = {each.name: typed.pop(each.name) for each in planning if each.name in typed}
        try:
            plan = record.run(**options, sequential=True)
        except BoundError as problem:
            raise BoundError(builder.with_flags(str(problem), record.options)) from None
        runs: list[Run[Any]] = []
        reading, bounds = _reading(is_paired, plan.start, runs), options.keys() & {"bounds"}
        try:
            report = file_runs.run_on_files(
                reading, {name: options[name] for name in bounds}, typed | {"growing": True}
            )
        except NoRows as problem:
            report = _RunOnFile(plan.start(), (str(problem),))
        answers = [run.result() for run in runs if run.done]
        if plot is not None and runs:
            from boundcalc.plots import save

            if len(runs) > 1:
                raise BoundError("--plot draws one run. Name one column, and choose the rows with --where.")
            save(plot, runs[0])
        emit(report, as_json)
        if not runs or len(answers) < len(runs):
            return _GO_ON
        return 0 if all(getattr(answer, "passed", True) for answer in answers) else _NOT_PROVED

    parameters = [*map(builder.parameter, planning), *file_options.parameters(_reading(is_paired, list, []))]
    return PLOT(JSON(click.Command(name, callback=stop, params=parameters, help=f"{summary}\n{_STATUSES}")))


def _reading(is_paired: bool, start: Callable[[], Any], runs: list[Run[Any]]) -> Procedure:
    """A procedure that gives a file's scores to a new run, and adds it to `runs`. The plan has the bounds."""

    def feed(first: Any, second: Any = None, bounds: Any = None) -> _RunOnFile:
        runs.append(start().update(first, second))
        return _RunOnFile(runs[-1])

    columns = Column("first", "The scores."), Column("second", "The other model's scores.")
    return Procedure(feed, columns[: 1 + is_paired], needs_bounds=False)
