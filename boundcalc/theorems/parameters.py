"""A theorem's parameters, and the meanings that the common names have everywhere."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

import sympy
from flint import fmpq

from boundcalc.formula.symbols import symbol
from boundcalc.foundation.domains import COUNT, NONNEGATIVE, POSITIVE, PROBABILITY, REAL, Domain

#: A value is fixed in advance, observed on the sample, or covered for all values at once.
Role = Literal["advance", "observed", "simultaneous"]
ROLE_WORDS: dict[Role, str] = {
    "advance": "fixed in advance",
    "observed": "observed on the sample",
    "simultaneous": "covered for all values at once",
}
#: How a formula may be declared to move as a parameter grows: its direction in the end.
EFFECTS = {"increasing": 1, "decreasing": -1, "rises then falls": -1, "falls then rises": 1}
#: What a formula can give.
SUBJECTS = ("eps", "delta", "value")
#: A question on a tail bound gives two of these, and asks for the third.
ASKED = ("n", "eps", "delta")
LEVELS = ("eps", "value")
#: In a rate, these shrink to 0 and all else grows.
SHRINKING = (*SUBJECTS, "scale", "margin")
#: Options of solve and check, and constants of the formula language.
RESERVED = (
    "side",
    "digits",
    "errors",
    "pi",
    "inf",
    "seed",
    "trials",
    "method",
    "sample",
    "distribution",
    "executor",
)
#: Names that stand for the log of another, as input and as target.
LOG_NAMES = {"log_delta": "delta", "log_size": "size"}


@dataclass(frozen=True)
class Parameter:
    name: str
    meaning: str
    domain: Domain
    #: A range of ordinary values, from which tests and plots draw.
    typical: tuple[float, float]
    effect: str | None = None
    #: The name of a list with one value per variable. It sets n, and this to its root mean square.
    per_variable: str | None = None
    #: For a parameter that may be a function: the name of its argument, and where the formula applies it.
    function_of: str | None = None
    applied_at: str | None = None
    #: Whether such a function must be proved never to fall.
    nondecreasing: bool = False
    #: Whether its value is measured on the sample, so that no choice may be based on it.
    observed: bool = False
    #: Whether one event covers all its values at once, so that it may be chosen after seeing the data.
    simultaneous: bool = False
    #: Whether each even value is worse than the odd one before it, so that `solve` looks only at odd ones.
    odd: bool = False

    @property
    def symbol(self) -> sympy.Symbol:
        return symbol(self.name)

    @property
    def is_positive(self) -> bool:
        return self.domain.ends[0] >= 0 and fmpq(0) not in self.domain

    @property
    def role(self) -> Role:
        return "observed" if self.observed else "simultaneous" if self.simultaneous else "advance"

    def with_role(self, role: Role) -> Parameter:
        if role == self.role:
            return self
        return replace(self, observed=role == "observed", simultaneous=role == "simultaneous")

    def ordinary(self, share: float = 0.5) -> int | float:
        """A short number at this share of the way through the typical range."""
        low, high = self.typical
        value = low ** (1 - share) * high**share if low > 0 else low + share * (high - low)
        value = min(max(float(f"{value:.2g}"), low), high)
        return round(value) if self.domain.integer or value == round(value) else value

    def to_dict(self) -> dict[str, Any]:
        return {
            "meaning": self.meaning,
            "domain": str(self.domain),
            "typical": list(self.typical),
            "role": self.role,
        }


STANDARD = {
    parameter.name: parameter
    for parameter in (
        Parameter("n", "sample size", COUNT, (20, 10_000)),
        Parameter("eps", "level of the deviation", POSITIVE, (0.02, 0.3)),
        Parameter("delta", "failure probability", PROBABILITY, (1e-6, 0.2)),
        Parameter("value", "level that the quantity stays under", NONNEGATIVE, (0.01, 1)),
        Parameter("size", "number of members of the class", COUNT, (2, 1_000)),
        Parameter("dim", "dimension", COUNT, (1, 100)),
        Parameter("scale", "radius of the covering balls", POSITIVE, (0.05, 1)),
        Parameter(
            "log_delta", "natural log of the failure probability", Domain.parse("(-inf, 0)"), (-14, -2)
        ),
        Parameter("log_size", "natural log of the number of members", NONNEGATIVE, (0.7, 7)),
    )
}


def new_parameter(name: str, meaning: str, positive: bool = False) -> Parameter:
    """A parameter for a name that an expression has brought in."""
    domain = POSITIVE if positive or symbol(name).is_positive else REAL
    return STANDARD.get(name) or Parameter(name, meaning, domain, (0.5, 2))
