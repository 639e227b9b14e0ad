"""A user's own random quantities, and their bounds."""

from boundcalc.quantities.declaring import from_text, statistic, u_statistic, variables
from boundcalc.quantities.derivation import derive
from boundcalc.quantities.evaluation import DiscreteLaw
from boundcalc.quantities.quantity import Quantity, maximum, minimum
from boundcalc.theorems.best import BestBound, Routes

__all__ = [
    "BestBound",
    "DiscreteLaw",
    "Quantity",
    "Routes",
    "derive",
    "from_text",
    "maximum",
    "minimum",
    "statistic",
    "u_statistic",
    "variables",
]
