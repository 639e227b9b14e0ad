"""How the rows were drawn, and which mean is wanted. `interval` and `difference` share these options."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, get_args

import numpy as np
from numpy.typing import NDArray

from boundcalc.errors import BoundError, quoted
from boundcalc.foundation.arguments import Number, Pair, Seed, Side, read_choice, read_count, read_flag
from boundcalc.foundation.exact import nearest_float
from boundcalc.foundation.ids import Ids, read_ids
from boundcalc.foundation.progress import each_of, progress
from boundcalc.procedures.common.means import Analysis
from boundcalc.procedures.common.methods import MethodName
from boundcalc.procedures.common.record import GROUPS, Column
from boundcalc.procedures.common.results import Interval, stacked
from boundcalc.procedures.common.scores import Data, Missing, Scores, read_risk

if TYPE_CHECKING:
    from boundcalc.procedures.common.pools import Judge

Weights: TypeAlias = Literal["equal"] | Mapping[Any, Number]
MeanOver = Literal["groups", "rows"]
IntervalBySide: TypeAlias = Callable[[Side], Interval[Any, Any]]

ID_COLUMNS = (
    GROUPS,
    Column("strata", "The task or class of each row. Each counts by its weight, whatever its size.", "ids"),
    Column("subgroups", "Ids. There is an interval for each.", "ids"),
)
HELP = {
    "method": "How the limits are found. Choose it before seeing the results, or leave it out.",
    "seed": "Seed for the shuffle that betting uses.",
    "axis": "The axis of a table along which the observations run.",
    "weights": "The weight of each stratum, as in easy=1,hard=3. The default is equal.",
    "population": "The rows, or groups, were drawn without replacement from so many. The mean is over those.",
    "mean_over": "Whether each of the groups counts once, or each of their rows.",
    "largest_group": "The most rows that a group could have, which the mean over rows needs.",
    "simultaneous": "Several intervals hold all at once, and not each on its own.",
}
_LARGEST_POPULATION = 10**15
_ROWS, _OPEN = 'mean_over="rows"', "an infinite bound"
# Options that have no method in common.
_APART = {
    "population": ("strata", "subgroups", _ROWS, _OPEN),
    "proxy": ("strata", "subgroups", "groups", "axis", _OPEN),
    "strata": (_ROWS, _OPEN),
    "subgroups": ("axis",),
    _ROWS: (_OPEN,),
}


class MeanOptions(TypedDict, total=False):
    """The options that do not change the type of the result."""

    bounds: Pair | None
    delta: Number
    side: Side
    method: MethodName | None
    groups: Data | None
    mean_over: MeanOver
    largest_group: int | None
    strata: Data | None
    weights: Weights | None
    population: int | None
    simultaneous: bool
    missing: Missing
    seed: Seed


@dataclass(frozen=True, eq=False)
class Sampling:
    """The columns of ids are as the user gave them, in the order of the scores."""

    groups: Any
    strata: Any
    subgroups: Any
    weights: object
    population: int | None
    largest_group: int | None  # set if the mean is over rows
    simultaneous: bool

    @classmethod
    def read(
        cls,
        ids: Sequence[Any],
        weights: object,
        population: object,
        mean_over: object,
        largest_group: object,
        simultaneous: object,
    ) -> Sampling:
        groups, strata, subgroups = ids
        is_over_rows = read_choice(mean_over, "mean_over", get_args(MeanOver)) == "rows"
        if weights is not None and strata is None:
            raise BoundError("weights are those of strata, so pass strata too: the stratum of each row.")
        if is_over_rows and (groups is None or largest_group is None):
            raise BoundError(
                f"{_ROWS} needs groups, and largest_group: the most rows that a group could have. The "
                "largest in the sample would not give a valid guarantee."
            )
        if largest_group is not None and not is_over_rows:
            raise BoundError(f"largest_group serves only the mean over rows. Pass {_ROWS}, or leave it out.")
        return cls(
            groups,
            strata,
            subgroups,
            weights,
            None if population is None else read_count(population, "population", most=_LARGEST_POPULATION),
            None if largest_group is None else read_count(largest_group, "largest_group", most=10**9),
            read_flag(simultaneous, "simultaneous"),
        )

    @property
    def given(self) -> list[str]:
        """The names of the options that say something about the rows."""
        options = {name: getattr(self, name) for name in ("groups", "strata", "subgroups", "population")}
        return [name for name, value in (options | {_ROWS: self.largest_group}).items() if value is not None]

    def refuse_clashes(self, *others: str) -> None:
        given = {*self.given, *others}
        for first, second in ((name, other) for name, apart in _APART.items() for other in apart):
            if first in given and second in given:
                raise BoundError(
                    f"No method here is valid for {first} together with {second}. Leave out one."
                )

    def jointly(
        self, analysis: Analysis, count: int | None, limits: Callable[[Analysis], IntervalBySide]
    ) -> IntervalBySide:
        """So many intervals, or one for None. If they must hold at once, they share delta equally."""
        if not self.simultaneous:
            return limits(analysis)
        if count is None:
            raise BoundError(
                "simultaneous is for several intervals. Pass axis or subgroups, or leave it out."
            )
        each = limits(replace(analysis, delta=read_risk(analysis.delta / count)))
        return lambda side: replace(each(side), delta=nearest_float(analysis.delta), simultaneous=True)

    def limits(
        self, analysis: Analysis, scores: Scores, subject: str, missing: Missing, judge: Judge | None = None
    ) -> IntervalBySide:
        """The interval for any side."""
        rows, shape = len(scores.values), scores.values.shape[1:]
        flags = {"proxy": judge is not None, "axis": bool(shape), _OPEN: scores.open_bounds is not None}
        self.refuse_clashes(*(name for name, is_set in flags.items() if is_set))
        if self.subgroups is None:
            count = int(np.prod(shape)) if shape else None
            return self.jointly(
                analysis, count, lambda each: self._of_all(each, scores, subject, missing, judge)
            )
        ids = read_ids(self.subgroups, "subgroups", rows)
        names, sizes = tuple(map(str, ids.distinct)), np.bincount(ids.codes)
        order, starts = np.argsort(ids.codes, kind="stable"), np.cumsum(sizes) - sizes
        columns: dict[str, Any] = {
            name: read_ids(column, name, rows).by_row()
            for name, column in (("groups", self.groups), ("strata", self.strata))
            if column is not None
        }

        def as_tables(each: Analysis, side: Side) -> Interval[Any, Any]:
            """Subgroups of one size are the columns of a table, which is far quicker than each alone."""
            figures = np.empty((3, len(sizes)))
            with progress("Subgroups", len(different := np.unique(sizes))) as work:
                for size in work.counted(different):
                    table = scores.at(order[starts[sizes == size] + np.arange(size)[:, None]])
                    result = each.of_scores(table, side, subject)
                    figures[:, sizes == size] = result.low, result.high, result.estimate
            return replace(result, low=figures[0], high=figures[1], estimate=figures[2], n=sizes, names=names)

        def one_by_one(each: Analysis, side: Side) -> Interval[Any, Any]:
            def limits(own: NDArray[np.intp]) -> Interval[Any, Any]:
                sampling = replace(self, **{name: column[own] for name, column in columns.items()})
                return sampling._of_all(each, scores.at(own), subject, missing, None)(side)

            return stacked(each_of(limits, np.split(order, starts[1:]), "Subgroups"), names)

        def noted(each: Analysis, side: Side) -> Interval[Any, Any]:
            result = (one_by_one if columns else as_tables)(each, side)
            return replace(result, notes=result.notes + ids.notes)

        return self.jointly(analysis, len(sizes), lambda each: partial(noted, each))

    def _of_all(
        self, analysis: Analysis, scores: Scores, subject: str, missing: Missing, judge: Judge | None
    ) -> IntervalBySide:
        """The modules for the rarer options are imported on demand, since they load SciPy."""
        if self.largest_group is not None:
            from boundcalc.procedures.common.clusters import over_rows

            groups, largest = read_ids(self.groups, "groups", len(scores.values)), self.largest_group
            return by_column(lambda x, side: over_rows(analysis, x, groups, largest, side, subject), scores)
        units = scores.grouped(
            self.groups, in_order=analysis.method.uses_order or self.population is not None
        )
        if self.strata is not None:
            from boundcalc.procedures.common.weighted import over_strata

            ids = self._strata_of_groups(len(scores.values))
            return by_column(
                lambda x, side: over_strata(analysis, x, ids, self.weights, side, subject), units
            )
        if self.population is not None or judge is not None:
            from boundcalc.procedures.common.pools import Sampled

            sampled = Sampled.of(analysis, self.population, judge, units, missing)
            return by_column(lambda x, side: sampled.interval(x, side, subject), units)
        return lambda side: analysis.of_scores(units, side, subject)

    def _strata_of_groups(self, rows: int) -> Ids:
        strata = read_ids(self.strata, "strata", rows)
        if self.groups is None:
            return strata
        groups = read_ids(self.groups, "groups", rows, sort_text=False)
        codes = np.zeros(len(groups.distinct), np.intp)
        codes[groups.codes] = strata.codes
        if len(strays := np.flatnonzero(codes[groups.codes] != strata.codes)):
            row = strays[0]
            one, other = (
                quoted(strata.distinct[code]) for code in (strata.codes[row], codes[groups.codes[row]])
            )
            raise BoundError(
                f"A group has rows in the strata {one} and {other}, which must be independent. If ids start "
                "afresh in each stratum, group by both the stratum and the id."
            )
        return replace(strata, codes=codes)


def by_column(limits: Callable[..., Interval[Any, Any]], *tables: Scores) -> IntervalBySide:
    """For a method that takes one column of each table at a time, and then the side."""
    if not (shape := tables[0].values.shape[1:]):
        return partial(limits, *tables)
    columns = [[table.at((slice(None), *at)) for table in tables] for at in np.ndindex(shape)]
    return lambda side: stacked(each_of(lambda each: limits(*each, side), columns, "Columns"), (), shape)
