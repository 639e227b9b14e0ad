"""Risk limits that hold for every candidate at once, so that the best may be picked afterwards."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
from flint import fmpq

from boundcalc.errors import BoundError, quoted
from boundcalc.foundation.arguments import Number, Pair, Seed, read_choice, read_count, read_flag, read_seed
from boundcalc.foundation.display import Sheet, Table
from boundcalc.foundation.exact import nearest_float, show
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.progress import progress
from boundcalc.foundation.wording import confidence, one_line, rounded_down, rounded_up
from boundcalc.procedures.common.means import Analysis
from boundcalc.procedures.common.methods import METHODS, entry
from boundcalc.procedures.common.record import GROUPS, Column, Coverage, Procedure
from boundcalc.procedures.common.results import FIXED_N, MOST_ROWS_SHOWN, Guarantee, independent, left_out
from boundcalc.procedures.common.samples import Samples
from boundcalc.procedures.common.scores import Data, Missing, Scores, read_risk
from boundcalc.procedures.common.tables import read_table

if TYPE_CHECKING:
    from boundcalc.procedures.rademacher import Complexity

_MethodName = Literal["auto", "union", "rademacher"]
_SHARE_FOR_SIGNS = fmpq(1, 20)
# Even at zero complexity, the Rademacher margin is wider than a union over so few, at any n and delta.
_FEW_CANDIDATES = 2**18
_GOOD = re.compile(r"\b(ok|correct|right|pass(ed)?|success|solved|acc(uracy)?|match|f1|reward)\b")
_BAD = re.compile(r"\b(no[nt]?|minus|loss(es)?|err(ors?)?|wrong|fail(ed)?|miss(ed)?)\b")
_UNSEEN = "the candidates were made without seeing these examples"


@dataclass(frozen=True, repr=False, eq=False)
class Certificate(Guarantee):
    """With probability 1 - delta, every candidate's mean lies between its entries of `lower` and `upper`.

    `side` says which of them were computed: upper for losses, lower for scores. `best` is the position of the
    candidate with the best limit, which is not proved to have the best mean.
    """

    lower: Floats
    upper: Floats
    estimate: Floats
    best: int
    side: Literal["upper", "lower"]
    method: str
    n: int
    names: tuple[str, ...]

    def sheet(self) -> Sheet:
        if self.side == "upper":
            limits, rounded, word, header = self.upper, rounded_up, "lowest", ("mean loss", "risk at most")
        else:
            limits, rounded, word = self.lower, rounded_down, "highest"
            header = "mean score", "mean at least"
        title = (
            f"{confidence(self.delta)}, all these limits hold at once. The {word} is for "
            f"{quoted(self.names[self.best])}: {header[1]} {rounded(limits[self.best])}."
        )
        rows = [
            (one_line(self.names[k]), f"{self.estimate[k]:.4g}", rounded(limits[k]))
            for k in _ranked(limits, self.estimate, self.side)[:MOST_ROWS_SHOWN]
        ]
        facts = self._facts(("n", f"{self.n:,}"), ("method", self.method))
        return Sheet(title, [Table(("candidate", *header), rows), left_out(len(limits)), *facts])


@with_default_settings
@progress("Certifying")
def certify(
    losses: Data,
    *,
    bounds: Pair | None = None,
    delta: Number = 0.05,
    method: _MethodName = "auto",
    candidates: Number | None = None,
    exhaustive: bool = False,
    groups: Data | None = None,
    seed: Seed = None,
    higher_is_better: bool | None = None,
    missing: Missing = "error",
    names: Sequence[str] | None = None,
) -> Certificate:
    """Upper limits on the risks of K candidates, all at once, from an n-by-K matrix of their losses.
    A risk is the mean over all examples: for the error rate among those that a confidence threshold keeps,
    use `threshold`.

    To prove one better than another use `rank`, and to tune one setting to a target use `control_risk`.
    For scores such as accuracy, `higher_is_better=True` gives lower limits on their means instead.
    If the columns are a shortlist, `candidates` is how many were tried. `exhaustive=True` says that every
    member of a larger class, such as all rules "x >= t", has the losses of some column on these rows;
    `candidates` is then the size of that class, and is left out if it is infinite.

    `method="union"` takes Gaffke's limit at delta over the number of candidates. `"rademacher"` adds one
    margin to every mean, which does not grow with the number of near-copies. `"auto"` is the union, unless
    the class is so large that the other could win; then each gets half of delta.

    >>> errors = np.arange(1000)[:, None] < [80, 50, 65]
    >>> result = certify(errors)
    >>> result.best, result.upper.round(4).tolist()
    (1, [0.1002, 0.0668, 0.0836])
    """
    scores, groups, labels = read_table(losses, "losses", "candidate", bounds, missing, groups, names)
    if higher_is_better is None:
        _refuse_scores(labels)
    is_score = higher_is_better is not None and read_flag(higher_is_better, "higher_is_better")
    side: Literal["upper", "lower"] = "lower" if is_score else "upper"
    risk, shown, exhaustive = read_risk(delta), scores.values.shape[1], read_flag(exhaustive, "exhaustive")
    tried = None if exhaustive else shown
    if candidates is not None and (tried := read_count(candidates, "candidates")) < shown:
        raise BoundError(f"candidates must be at least the {shown} columns of losses; got {tried}.")
    scores, start = scores.grouped(groups), None if seed is None else read_seed(seed)
    n, known, notes = len(scores.values), scores.bounds, scores.notes
    method = read_choice(method, "method", get_args(_MethodName))
    parts = _chosen(method, n, risk, tried, exhaustive or tried == shown)
    share, lower, upper = risk / len(parts), np.full(shown, known.low), np.full(shown, known.high)
    hypotheses = [independent(scores.noun), f"they lie in {known}", FIXED_N, _UNSEEN]
    if "union" in parts:
        union = Analysis(METHODS["gaffke"], share / tried).of_scores(scores, side, "the mean")
        lower, upper, estimate = union.low, union.high, union.estimate
    if "rademacher" in parts:
        low, high, signs = _uniform_limits(scores, share, side, start)
        lower = np.maximum(lower, low)
        upper = np.minimum(upper, high)
        estimate = Samples.of(scores.values, known).mean
        notes += (f"The random signs came from the seed {signs.seed}.",)
        hypotheses += signs.hypotheses[1:]
    elif seed is not None:
        notes += ("The union draws no random numbers, so the seed has no effect.",)
    if lower.max() <= known.low and upper.min() >= known.high:
        notes += ("VACUOUS: no limit is inside the bounds.",)
    if higher_is_better is None and estimate.min() > known.point(0.5):
        notes += ("Every mean loss is high. For scores such as right answers, pass higher_is_better=True.",)
    if tried is not None:
        hypotheses.append(f"their number is at most {show(fmpq(tried))}")
    if exhaustive:
        hypotheses.append("on these examples, each has the losses of some column")
    best = _ranked(lower if is_score else upper, estimate, side)[0]
    return Certificate(
        lower,
        upper,
        estimate,
        best,
        side,
        " and ".join(parts),
        n,
        labels,
        delta=nearest_float(risk),
        hypotheses=tuple(hypotheses),
        notes=notes,
    )


def _refuse_scores(names: Sequence[str]) -> None:
    """Right answers taken for losses would make the worst candidate look the best."""
    for name in names:
        words = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name).lower()
        if _GOOD.search(words) and not _BAD.search(words):
            raise BoundError(
                f"{quoted(name)} is named like a score, but would be read as a loss. "
                "Pass higher_is_better=True, or higher_is_better=False if it is a loss."
            )


def _ranked(limits: Floats, estimate: Floats, side: str) -> list[int]:
    """The candidates' positions, best limit first."""
    return np.lexsort((estimate, limits) if side == "upper" else (-estimate, -limits)).tolist()


def _chosen(method: str, n: int, delta: fmpq, size: int | None, is_whole: bool) -> list[str]:
    """The methods that share delta. The choice looks at no loss, so it is free."""
    is_countable = size is not None and delta / size > fmpq(2, 10**300)
    if method == "rademacher" or (method == "auto" and is_whole and not is_countable):
        if not is_whole:
            raise BoundError(
                "The Rademacher bound needs every candidate's losses. For a shortlist, use the union."
            )
        return ["rademacher"]
    if not is_countable:
        raise BoundError(
            "The union needs delta over candidates to be above 2e-300. For more, use catalog.occam."
        )
    if method == "union" or not is_whole or size is None or size < _FEW_CANDIDATES:
        return ["union"]
    # Gaffke's union is never wider than Hoeffding's, so the other can win only if it does at zero complexity.
    widest = entry("finite_class_uniform").solve("eps", n=n, size=size, delta=delta, width=1, side="lower")
    return ["union", "rademacher"] if _margin(n, 0.0, delta / 2) < widest else ["union"]


def _margin(n: int, complexity: float, delta: fmpq) -> float:
    remainder = delta * (1 - _SHARE_FOR_SIGNS)
    return entry("rademacher_empirical").solve(
        "eps", n=n, complexity=complexity, delta=remainder, width=1, side="lower"
    )


def _uniform_limits(
    scores: Scores, delta: fmpq, side: str, seed: int | None
) -> tuple[Floats, Floats, Complexity]:
    from boundcalc.procedures.rademacher import rademacher  # loads SymPy

    if not scores.is_complete:
        raise BoundError(
            "The Rademacher bound needs every score, since a missing one can change the complexity. With "
            'missing scores, pass method="union" for a finite class.'
        )
    bounds, samples = scores.bounds, Samples.of(scores.values, scores.bounds)
    unit = scores.values if scores.values.dtype == bool else bounds.to_unit(scores.values)
    signs = rademacher(unit, delta=delta * _SHARE_FOR_SIGNS, seed=seed)
    reach = (samples.total(side == "upper") / samples.n + _margin(samples.n, signs.upper, delta)) * (
        1 + 1e-15
    )
    low, high = (0 * reach, reach) if side == "upper" else (1 - reach - 1e-15, 0 * reach + 1)
    return *bounds.widened(*bounds.from_unit(low, high), scores.rounding, scores.rounding), signs


PROCEDURE = Procedure(
    certify,
    columns=(Column("losses", "One column of losses for each candidate.", "table"), GROUPS),
    help={
        "method": "A union over the candidates, one margin from their Rademacher complexity, or the better.",
        "candidates": "How many were tried, if more than are given.",
        "exhaustive": "Each member of a larger class has the losses of some column.",
        "seed": "Seed for the Rademacher method's signs. The default is a fresh one.",
        "higher_is_better": "Whether the columns are scores, such as accuracy, rather than losses.",
        "names": "A name for each column.",
    },
    coverage=Coverage(
        lambda law, _: law.mean("losses"),
        lambda result, means: bool(np.all((result.lower <= means) & (means <= result.upper))),
        tried={"candidates": (None, 3), "names": (["a", "b"],)},
    ),
    has_plot=True,
    python_only=("names",),
)
