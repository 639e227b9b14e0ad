"""Named arrays as a table of moderate length."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from boundcalc.foundation.arguments import Number
from boundcalc.foundation.display import Table

_MOST_ROWS = 12


def column_table(columns: Mapping[str, Any]) -> Table:
    """One column for each array. A long table shows evenly spaced rows, and says so."""
    arrays = [np.ravel(values) for values in columns.values()]
    size = len(arrays[0])
    shown = np.linspace(0, size - 1, min(size, _MOST_ROWS)).round().astype(int)
    rows = [[_cell(values[index]) for values in arrays] for index in shown]
    if size > len(shown):
        rows.append([""] * (len(arrays) - 1) + [f"({len(shown)} of {size:,} rows)"])
    return Table(list(columns), rows)


def _cell(value: Number) -> str:
    return str(value) if isinstance(value, np.integer | str) else f"{value:.6g}"
