"""The boldest of several settings whose mean loss is proved to be within a target."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from boundcalc.errors import quoted
from boundcalc.foundation.arguments import Number, Pair
from boundcalc.foundation.display import Sheet, Table
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.wording import confidence, one_line, rounded_up, verdict
from boundcalc.procedures.common.means import Analysis
from boundcalc.procedures.common.methods import METHODS
from boundcalc.procedures.common.record import GROUPS, Column, Coverage, Procedure
from boundcalc.procedures.common.risks import RiskChoice, read_target
from boundcalc.procedures.common.scores import Data, Missing, read_risk
from boundcalc.procedures.common.tables import read_table

_FIXED = "the settings and their order were fixed without seeing these examples"


@dataclass(frozen=True, repr=False, eq=False)
class RiskControl(RiskChoice):
    """With probability 1 - delta, each setting up to position `chosen` has a mean loss of at most `risk`.

    `chosen` is None if even the first is not proved safe. Each of the limits in `upper` holds on its own.
    """

    chosen: int | None
    risk: float
    upper: Floats
    estimate: Floats
    names: tuple[str, ...]

    def sheet(self) -> Sheet:
        claim = f"a mean loss of at most {self.risk:.15g}"
        safe = 0 if self.chosen is None else self.chosen + 1
        if safe:
            setting = f"the setting {quoted(self.names[safe - 1])}{' and each before it' if safe > 1 else ''}"
            title = f"{confidence(self.delta)}, {setting} has {claim}."
        else:
            title = verdict(False, self.delta, f"even the first setting has {claim}.")
        rows = [
            (
                one_line(self.names[k]),
                f"{self.estimate[k]:.4g}",
                rounded_up(self.upper[k]),
                "yes" if k < safe else "no",
            )
            for k in range(max(safe - 3, 0), min(safe + 1, len(self.names)))
        ]
        count = ("settings", f"{safe:,} of {len(self.names):,} are proved safe")
        facts = self._facts(count, ("n", f"{self.n:,}"), ("method", self.method))
        return Sheet(title, [Table(("setting", "mean loss", "upper limit", "safe"), rows), *facts])


@with_default_settings
def control_risk(
    losses: Data,
    *,
    risk: Number,
    bounds: Pair | None = None,
    delta: Number = 0.05,
    groups: Data | None = None,
    missing: Missing = "error",
    names: Sequence[str] | None = None,
) -> RiskControl:
    """The last of several settings, given safest first, whose mean loss is proved to be at most the risk.

    `losses` has a row for each example and a column for each setting. They are tested in turn, each at the
    whole of delta, up to the first that fails. So their number costs nothing, and the losses need not rise.
    The mean is over all examples. For the error rate among those that a threshold keeps, use `threshold`.

    >>> missed = np.arange(400)[:, None] < [4, 12, 28, 36]
    >>> control_risk(missed, risk=0.1).chosen
    2
    """
    table, groups, labels = read_table(losses, "losses", "setting", bounds, missing, groups, names)
    table, target = table.grouped(groups), read_target(risk, table.bounds)
    limits = Analysis(METHODS["gaffke"], read_risk(delta)).of_scores(table, "upper", "the mean")
    is_under = limits.high < target
    safe, notes = int(np.argmin(np.append(is_under, False))), limits.notes
    if not safe and is_under[-1]:
        notes += ("The last setting looks safer than the first. The columns must come safest first.",)
    return RiskControl(
        safe - 1 if safe else None,
        target,
        limits.high,
        limits.estimate,
        labels,
        passed=safe > 0,
        n=limits.n,
        method="fixed_sequence_risk",
        delta=limits.delta,
        hypotheses=(*limits.hypotheses, _FIXED),
        notes=notes,
    )


PROCEDURE = Procedure(
    control_risk,
    columns=(Column("losses", "One column of losses for each setting, safest first.", "table"), GROUPS),
    help={
        "risk": "The largest mean loss allowed.",
        "bounds": "Range of every possible loss. Booleans need none.",
    },
    coverage=Coverage(
        lambda law, _: law.mean("losses"),
        lambda result, means: not result.passed or means[: result.chosen + 1].max() <= result.risk,
        tried={"risk": (0.6, 0.4), "names": (["a", "b"],)},
    ),
    has_plot=True,
    python_only=("names",),
)
