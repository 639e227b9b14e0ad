"""A sequential plan under way."""

from __future__ import annotations

from array import array
from dataclasses import replace
from itertools import zip_longest
from typing import Any, Generic, TypeVar, cast

import numpy as np

from boundcalc.errors import BoundError
from boundcalc.foundation.columns import read_numbers
from boundcalc.foundation.display import Sheet
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.result import Result
from boundcalc.procedures.common.results import Guarantee
from boundcalc.procedures.common.scores import Bounds, Data
from boundcalc.procedures.common.sortedness import is_ordered
from boundcalc.procedures.common.streams import Resumable, is_plain
from boundcalc.procedures.stopping.goals import Goal
from boundcalc.procedures.stopping.rule import Rule

RunResult = TypeVar("RunResult", bound=Guarantee)

_FEW, _CHUNK = 16, 2**14
_NOT_RANDOM = "are sorted, or drift from start to end, so an early stop on them proves nothing."


class Run(Resumable, Result, Generic[RunResult]):
    """Takes examples in their order of arrival until `done`. It can be pickled, and then goes on as before.

    >>> from boundcalc import plan_target
    >>> plan = plan_target(target=0.5, expected=0.7, delta=0.05, power=0.8, binary=True, sequential=True)
    >>> run = plan.start()
    >>> while not run.done:
    ...     _ = run.update(True)
    >>> run.result().passed
    True
    """

    def __init__(self, goal: Goal, rule: Rule) -> None:
        self.goal, self.rule, self._walk = goal, rule, rule.start()
        self._scores, self._range = Bounds.read(goal.scores.bounds), Bounds.read(goal.values.bounds)
        self._values = array("d")  # those used, then later ones for the check of their order

    @property
    def n(self) -> int:
        """The examples used. Those that come after the stop are not."""
        return self._walk.n

    @property
    def done(self) -> bool:
        return self._walk.done

    def update(self, first: Data | float, second: Data | float | None = None, /) -> Run[RunResult]:
        """Take one example or a batch; for a comparison, the scores of both models.

        A batch has the effect of its examples one by one. One that is refused changes nothing.
        """
        firsts, seconds = self._few_plain(first), self._few_plain(second)
        if firsts and (len(firsts) == len(seconds) if self.goal.is_paired else second is None):
            sign, low, width = self.goal.sign, self._range.low, self._range.width
            values = [sign * one - other for one, other in zip_longest(firsts, seconds, fillvalue=0.0)]
            self._walk.take([(value - low) / width for value in values])
            self._values.extend(values[: max(2 * self.rule.cap - len(self._values), 0)])
        else:
            self._take_batch(first, second)
        return self

    @with_default_settings
    def result(self) -> RunResult:
        """The interval or the decision. There is none until the run is done."""
        if not self.done:
            raise BoundError(
                f"The run is not done: it has {self.n:,} examples, and may need up to {self.rule.cap:,}. "
                "Give it more with update, on a run from plan.start()."
            )
        values = np.array(self._values)
        if is_ordered(values[: self.n]):
            raise BoundError(f"The examples {_NOT_RANDOM} Start again, with the examples in a random order.")
        result = self.goal.result(self._walk, values[: self.n])
        if len(values) > self.n and is_ordered(values):
            warning = (
                "WARNING: the examples that came after the stop differ from those before it. "
                "The guarantee does not hold if they were sorted, or if their source has changed."
            )
            result = replace(result, notes=(*result.notes, warning))
        return cast(RunResult, result)

    @property
    def path(self) -> Floats:
        """The values used, on the scale from 0 to 1 that the rule works on."""
        return self._range.to_unit(np.array(self._values[: self.n]))

    def sheet(self) -> Sheet:
        if not self.done:
            return Sheet(f"Go on: {self.n:,} of at most {self.rule.cap:,} examples so far.")
        try:
            sheet = self.result().sheet()
        except BoundError as problem:
            sheet = Sheet(f"No result. {problem}")
        return Sheet(f"Stop: {self.n:,} examples were used.", [sheet.title, *sheet.blocks])

    def to_dict(self) -> dict[str, Any]:
        result = self.result().to_dict() if self.done else None
        return {"done": self.done, "n": self.n, "cap": self.rule.cap, "result": result}

    def _few_plain(self, data: Any) -> list[float]:
        """A few valid scores as floats, without the work of reading a batch. For anything else, none."""
        if type(data) is np.ndarray and data.size <= _FEW:
            data = data.tolist()
        cells, bounds = data if type(data) in (list, tuple) and len(data) <= _FEW else (data,), self._scores
        scores = [float(cell) for cell in cells if is_plain(cell, bounds)]
        is_valid = not self.goal.scores.binary or {bounds.low, bounds.high}.issuperset(scores)
        return scores if is_valid and len(scores) == len(cells) else []

    @with_default_settings
    def _take_batch(self, first: Any, second: Any) -> None:
        columns = [_column(first, "first" if self.goal.is_paired else "data")]
        columns += [] if second is None else [_column(second, "second")]
        if len(columns) == 1 + self.goal.is_paired and not any(map(len, columns)):
            return
        values = self.goal.read(*columns)
        scores = [
            np.ravel(read_numbers(each, "").values).astype(float) for each in columns if second is not None
        ]
        if not self.done and any(map(is_ordered, [values, *scores])):
            raise BoundError(
                f"These examples {_NOT_RANDOM} Give them in the order in which they were drawn, or shuffled."
            )
        self._values.frombytes(values[: max(2 * self.rule.cap - len(self._values), 0)].tobytes())
        for start in range(0, len(values), _CHUNK):
            if not self.done:
                self._walk.take(self._range.to_unit(values[start : start + _CHUNK]).tolist())


def _column(data: Any, name: str) -> Any:
    """A single score or an iterator as an array. A pandas column keeps its labels, by which rows pair up."""
    if hasattr(data, "iloc"):
        return data
    return np.atleast_1d(
        read_numbers(data, name).complete("Give it a value: skipping it could bias the run.")
    )
