"""Tables with a column for each model or setting, from the forms in which people hold them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from boundcalc.errors import BoundError, quoted, suggestion
from boundcalc.foundation.columns import Mask, Numbers, aligned, column_names, read_numbers
from boundcalc.foundation.ids import read_ids
from boundcalc.procedures.common.scores import Missing, Scores, read_names, read_present, read_scores


def read_column(data: object, name: str, missing: Missing) -> np.ma.MaskedArray:
    """A flat array, masked where values are missing."""
    numbers = read_present(data, name, missing)
    if numbers.values.ndim != 1 and numbers.values.shape[1:] != (1,):
        raise BoundError(f"{name} must be one column; got shape {numbers.values.shape}.")
    return _masked(numbers).ravel()


def read_table(
    data: Any,
    name: str,
    noun: str,
    bounds: object,
    missing: Missing,
    groups: Any,
    names: Sequence[str] | None,
) -> tuple[Scores, Any, tuple[str, ...]]:
    """Scores from a matrix, a frame or a mapping of columns, with their groups and columns' names."""
    own: Any = None
    if isinstance(data, Mapping):
        columns = {f"{name}[{quoted(key)}]": column for key, column in data.items()}
        *parts, groups = aligned(columns | {"groups": groups})
        own, numbers = list(data), list(map(read_numbers, parts, columns))
        if len({each.values.shape for each in numbers}) != 1 or not numbers[0].values.ndim:
            raise BoundError(f"Each column of {name} must hold one score for each of the same examples.")
        data = np.ma.stack(list(map(_masked, numbers)), axis=1)
    else:
        data, groups = aligned({name: data, "groups": groups})
    scores = read_scores(data, name, bounds, missing)
    if scores.values.ndim != 2:
        raise BoundError(
            f"{name} must have a row for each example and a column for each {noun}; "
            f"got shape {scores.values.shape}. For one {noun}, use interval."
        )
    own = scores.names if own is None else own
    return scores, groups, read_names(own if names is None else names, scores.values.shape[1])


def pivoted(
    data: Any, column: Any, by: Any, on: Any, groups: Any, missing: Missing
) -> tuple[Any, Any, list[str]]:
    """Rows of one score each, as a table with a column for each id in `by` and a row for each in `on`.

    With `column`, the data are a frame, and each of the others may be a name in it or a list of names.
    The groups of the table's rows and the names of its columns come with it.
    """
    if by is None or on is None:
        raise BoundError("For one score in each row, pass both by (the model) and on (the example's id).")
    if column is not None:
        data, by, on, groups = (_picked(data, each) for each in (column, by, on, groups))
    elif isinstance(by, str) or isinstance(on, str):
        raise BoundError("Name the frame's column of scores with column=, beside by and on.")
    data, by, on, groups = aligned({"scores": data, "by": by, "on": on, "groups": groups})
    numbers = read_numbers(data, "scores")
    if numbers.values.ndim != 1:
        raise BoundError(f"With by and on, the scores must be one column; got shape {numbers.values.shape}.")
    models, items = (read_ids(ids, name, len(numbers.values)) for ids, name in ((by, "by"), (on, "on")))
    shape = len(items.distinct), len(models.distinct)
    if shape[0] * shape[1] > 100 * len(numbers.values):
        raise BoundError("The models share almost no ids in on. Check that by and on name the right columns.")

    def refuse(cells: Mask, fault: str, remedy: str) -> None:
        if len(places := np.argwhere(cells)):
            item, model = places[0]
            who, what = quoted(models.distinct[model]), quoted(items.distinct[item])
            raise BoundError(f"{who} {fault} the example {what}. {remedy}")

    counts = np.bincount(items.codes * shape[1] + models.codes, minlength=shape[0] * shape[1]).reshape(shape)
    refuse(
        counts > 1, "has several scores for", "Add the repeat's number to on, and pass the example as groups."
    )
    table = np.ma.masked_array(np.zeros(shape, numbers.values.dtype), True)
    table[items.codes, models.codes] = _masked(numbers)
    if missing != "worst":
        refuse(
            np.ma.getmaskarray(table),
            "has no score for",
            'Score it, or pass missing="worst" for a result that holds anyway.',
        )
    if groups is not None:
        codes, groups = read_ids(groups, "groups", len(numbers.values)).codes, np.zeros(shape[0], np.intp)
        groups[items.codes] = codes
        if len(split := items.codes[groups[items.codes] != codes]):
            raise BoundError(
                f"The example {quoted(items.distinct[split[0]])} is in two groups. Add the group to on."
            )
    return table, groups, list(map(str, models.distinct))


def _masked(numbers: Numbers) -> np.ma.MaskedArray:
    return np.ma.masked_array(numbers.values, False if numbers.missing is None else numbers.missing)


def _picked(frame: Any, wanted: Any) -> Any:
    """The frame's column or columns of that name. Anything else is already a column."""
    known = list(frame) if isinstance(frame, Mapping) else column_names(frame)
    if known is None:
        raise BoundError(
            "column names the scores in a data frame. For a plain column of scores, leave it out."
        )
    if isinstance(wanted, list | tuple) and all(isinstance(each, str) and each in known for each in wanted):
        parts = (read_ids(frame[each], each, len(frame[each])) for each in wanted)
        return list(zip(*(ids.by_row() for ids in parts), strict=True))
    if not isinstance(wanted, str | int):
        return wanted
    if wanted not in known:
        raise BoundError(
            f"The frame has no column {quoted(wanted)}.{suggestion(str(wanted), [*map(str, known)])}"
        )
    return frame[wanted]
