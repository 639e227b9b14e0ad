"""A leaderboard with proof: which models are above which, and which may be the best."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boundcalc.errors import BoundError, quoted
from boundcalc.foundation.arguments import Number, Pair, read_choice, read_flag
from boundcalc.foundation.columns import Mask, column_names
from boundcalc.foundation.display import Sheet, Table
from boundcalc.foundation.exact import EPSILON, float_below, nearest_float
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.progress import progress
from boundcalc.foundation.wording import alternatives, confidence, listed, one_line
from boundcalc.procedures.common.means import Analysis
from boundcalc.procedures.common.methods import METHODS
from boundcalc.procedures.common.record import GROUPS, Column, Coverage, FiniteLaw, Procedure
from boundcalc.procedures.common.results import FIXED_N, MOST_ROWS_SHOWN, Guarantee, independent, left_out
from boundcalc.procedures.common.scores import Data, Missing, Scores, read_risk
from boundcalc.procedures.common.sortedness import looks_sorted
from boundcalc.procedures.common.tables import pivoted, read_table
from boundcalc.procedures.engines.orders import proved_order

_MOST_MODELS = 2000
_TURNED = "There are more models than examples. Check that each column is a model, and each row an example."
_UNSEEN = "the models were made and chosen without seeing these examples"


@dataclass(frozen=True, repr=False, eq=False)
class Ranking(Guarantee):
    """With probability 1 - delta, all of this holds at once.

    `better[i, j]` says that model i has a better true mean than model j. `ranks[i]` are the best and the
    worst rank that it can have, where 1 is the best. `best` has the positions of those that may be the best.
    `passed` says whether `require_best` is proved, and is None if nothing was required.
    """

    ranks: NDArray[np.int64]
    better: Mask
    best: tuple[int, ...]
    estimate: Floats
    names: tuple[str, ...]
    n: int
    method: str
    higher_is_better: bool
    require_best: str | None
    passed: bool | None

    def __bool__(self) -> bool:
        return super().__bool__() if self.passed is None else self.passed

    @property
    def order(self) -> list[int]:
        """The positions, from the best sample mean to the worst. Only `better` is proved."""
        return np.argsort(-self.estimate if self.higher_is_better else self.estimate, kind="stable").tolist()

    def sheet(self) -> Sheet:
        order, word = self.order, "highest" if self.higher_is_better else "lowest"
        leaders = [quoted(self.names[k]) for k in order if k in self.best]
        who = alternatives(leaders) if len(leaders) <= 4 else f"one of {len(leaders):,} models"
        title = f"{confidence(self.delta)}, {who} has the {word} mean, and all these ranks hold at once."
        if self.passed is not None:
            verdict = "Passed: {} is" if self.passed else "Not proved: the data do not show that {} is"
            title = f"{verdict.format(quoted(self.require_best))} the best. {title}"
        rows = [
            (
                one_line(self.names[k]),
                f"{self.estimate[k]:.4g}",
                " to ".join(map(str, np.unique(self.ranks[k]))),
                listed([one_line(self.names[j]) for j in order if self.better[k, j]], 3),
            )
            for k in order[:MOST_ROWS_SHOWN]
        ]
        ordered = f"{self.better.sum():,} of {len(order) * (len(order) - 1) // 2:,} pairs"
        facts = self._facts(("ordered", ordered), ("n", f"{self.n:,}"), ("method", self.method))
        table = Table(("model", "mean", "rank", "proved better than"), rows)
        return Sheet(title, [table, left_out(len(order)), *facts])


@with_default_settings
@progress("Ranking")
def rank(
    scores: Any,
    *,
    column: str | None = None,
    by: Data | None = None,
    on: Data | None = None,
    bounds: Pair | None = None,
    delta: Number = 0.05,
    groups: Data | None = None,
    higher_is_better: bool = True,
    paired: bool | None = None,
    missing: Missing = "error",
    require_best: str | None = None,
    names: Sequence[str] | None = None,
) -> Ranking:
    """A leaderboard with proof: the ranks that each model can have, and which models may be the best.

    `scores` is an n-by-K matrix, a frame or a mapping of columns. For a long frame, with one score in a row,
    name its `column`, the model (`by`) and the example (`on`); or pass the three columns themselves.
    `require_best` names a model, and the result is then true if that one is proved better than all others.

    Columns that are all sorted may have been rebuilt from counts, so they are refused until `paired` says
    whether a row is one example. The other arguments are those of `interval`.

    >>> right = np.random.default_rng(0).random((500, 3)) < [0.6, 0.8, 0.82]
    >>> result = rank(right)
    >>> result.ranks.tolist(), result.best
    ([[3, 3], [1, 2], [1, 2]], (1, 2))
    """
    risk, is_higher = read_risk(delta), read_flag(higher_is_better, "higher_is_better")
    is_paired = paired is None or read_flag(paired, "paired")
    if column is not None or by is not None or on is not None:
        if names is not None or not is_paired:
            raise BoundError(
                "by names the models and on pairs their rows, so leave out names and paired=False."
            )
        scores, groups, names = pivoted(scores, column, by, on, groups, missing)
        paired = True
    try:
        table, groups, labels = read_table(scores, "scores", "model", bounds, missing, groups, names)
    except BoundError as problem:
        if column_names(scores) is None or not str(problem).endswith("not a number."):
            raise
        raise BoundError(f"{problem} For a frame with one score in a row, pass column, by and on.") from None
    if not 2 <= len(labels) <= _MOST_MODELS:
        raise BoundError(
            f"scores must have a row for each example, and 2 to {_MOST_MODELS:,} columns for the models; "
            f"got shape {table.values.shape}."
        )
    if paired is None:
        _refuse_sorted(table)
    if groups is not None and not is_paired:
        raise BoundError(
            "groups needs paired rows. With paired=False, pass the mean of each group as a score."
        )
    wanted = None if require_best is None else read_choice(str(require_best), "require_best", labels)
    if wanted is not None and labels.count(wanted) > 1:
        raise BoundError(f"Several models are called {quoted(wanted)}. Give each a name of its own.")
    table = table.grouped(groups)
    if is_paired:
        known, rounding = table.bounds, 2 * table.rounding + 4 * EPSILON * table.bounds.magnitude
        above = proved_order(table.least, table.most, known.low, known.high, float_below(risk), rounding)
    else:
        low, high = Analysis(METHODS["gaffke"], risk / len(labels)).of_scores(table, "two", "the mean")
        above = low[:, None] > high
    better = above if is_higher else above.T
    best = tuple(np.flatnonzero(~better.any(axis=0)).tolist())
    return Ranking(
        np.stack([1 + better.sum(axis=0), len(labels) - better.sum(axis=1)], axis=1),
        better,
        best,
        table.values.mean(axis=0),
        labels,
        len(table.values),
        "holm_ranking" if is_paired else "gaffke, a union over the models",
        is_higher,
        wanted,
        None if wanted is None else best == (labels.index(wanted),),
        delta=nearest_float(risk),
        hypotheses=(
            "each row holds every model's score on one example" if is_paired else "the rows are not paired",
            independent("examples" if groups is None else "groups"),
            f"the scores lie in {table.bounds}",
            FIXED_N,
            _UNSEEN,
        ),
        notes=table.notes + ((_TURNED,) if len(labels) > len(table.values) else ()),
    )


def _refuse_sorted(table: Scores) -> None:
    is_sorted, is_constant = looks_sorted(table), table.least.max(axis=0) <= table.most.min(axis=0)
    if np.count_nonzero(is_sorted) > 1 and (is_sorted | is_constant).all():
        raise BoundError(
            "Every column of scores is sorted, as if rebuilt from counts, so a row may not be one example. "
            "Pass paired=True if it is, and paired=False if not."
        )


def _holds_law(result: Ranking, law: FiniteLaw) -> bool:
    means = law.mean("scores") * (1 if result.higher_is_better else -1)
    return not (result.better & (means[:, None] <= means + 1e-12)).any()


PROCEDURE = Procedure(
    rank,
    columns=(Column("scores", "One column of scores for each model.", "table"), GROUPS),
    help={
        "higher_is_better": "Whether rank 1 is the highest mean, as it is by default, or the lowest.",
        "paired": "Whether each row holds every model's score on one example.",
        "require_best": "Pass only if this model is proved better than all the others.",
    },
    coverage=Coverage(
        lambda law, _: law,
        _holds_law,
        tried={
            "column": (None,),
            "by": (None,),
            "on": (None,),
            "names": (["a", "b"],),
            "require_best": (None, "a"),
        },
    ),
    has_plot=True,
    python_only=("column", "by", "on", "names"),
)
