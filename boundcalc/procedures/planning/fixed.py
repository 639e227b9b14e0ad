"""What every plan of a fixed size shares: its floor, its theorems, and the data that it accepts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from boundcalc.errors import BoundError
from boundcalc.foundation.columns import first_cell
from boundcalc.foundation.display import Block, bulleted
from boundcalc.foundation.exact import nearest_float
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.result import Result
from boundcalc.procedures.common.scores import Bounds, Data, read_present, within
from boundcalc.procedures.planning import wording
from boundcalc.vocabulary.facts import Facts

_LARGEST_SCORE = 1e290


@dataclass(frozen=True, repr=False)
class FixedPlan(Result):
    """A sample size that is chosen before any result is seen. `run` carries out its analysis."""

    n: int
    #: The id of the catalog entry that proves it, or the name of the test.
    method: str
    #: Whether it needs Gaffke's theorem for scores that are not 0/1, whose proof is a preprint.
    rests_on_preprint: bool

    @property
    def floor(self) -> int | None:
        """With fewer examples than this, no method can make the promise. None if no floor is proved."""
        raise NotImplementedError

    @property
    def refereed(self) -> float:
        """The best figure that refereed theorems alone prove."""
        raise NotImplementedError

    def _covers(self, size: int) -> bool:
        return size >= self.n

    def _require_size(self, size: int) -> None:
        if not self._covers(size):
            raise BoundError(
                f"The plan needs {wording.count(self.n)} or more examples; got {size:,}. Collect the other "
                f"{wording.count(self.n - size)}, or use bc.interval for what these alone show."
            )

    def _floor_remark(self) -> str:
        return f"No method can do with fewer than {wording.count(self.floor)} examples." if self.floor else ""

    def _preprint_remark(self, figure: str) -> str:
        """`figure` is `refereed`, in words."""
        return f"This rests on {wording.PREPRINT}. Refereed theorems alone give {figure}."

    @staticmethod
    def _conditions(assumptions: Sequence[str], is_census: bool = False) -> list[Block]:
        return [*bulleted("Assuming that:", assumptions), "" if is_census else wording.LOOK_ONCE]


def read_outcomes(data: Data, name: str, facts: Facts, most_columns: int = 1) -> Floats:
    """One column of outcomes that fit the facts, or a table of them where several are allowed."""
    numbers = read_present(data, name, None)
    shape = numbers.values.shape
    if not 0 < len(shape) <= 2 or (len(shape) == 2 and shape[1] > most_columns):
        wanted = "one column" if most_columns == 1 else f"a table of at most {most_columns:,} columns"
        raise BoundError(f"{name} must be {wanted}, with a row for each example; got shape {shape}.")
    bounds = Bounds(*map(nearest_float, facts.bounds or (-_LARGEST_SCORE, _LARGEST_SCORE)))
    values = within(numbers, bounds).astype(float, copy=False)
    if facts.binary and (between := (values != bounds.low) & (values != bounds.high)).any():
        raise BoundError(
            f"{first_cell(name, between)} is {values[between][0]:.15g}, but the plan's outcomes are "
            f"{bounds.low:g} or {bounds.high:g}. Plan again with bounds, and without binary."
        )
    return values.ravel() if values.shape[1:] == (1,) else values
