"""Class labels as people hold them: numbers, booleans or text, not always alike in two columns."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boundcalc.errors import BoundError, quoted
from boundcalc.foundation.columns import TRUTHS, Mask
from boundcalc.foundation.ids import id_key, read_ids
from boundcalc.foundation.wording import listed

_NO_LABEL = 'Leaving it out could bias the result. Give it a label, such as "none" for a failed answer.'


@dataclass(frozen=True, eq=False)
class Labels:
    """Row i is of the class `codes[i]`. `places` has each class's code, and `names` its label as written."""

    codes: NDArray[np.intp]
    places: dict[Hashable, int]
    names: list[Any]

    @classmethod
    def read(cls, data: Any, name: str, like: Labels | None = None) -> Labels:
        """With `like`, a label keeps the code that it has there, and new ones follow."""
        data = data if isinstance(data, Sized) or not hasattr(data, "__iter__") else list(data)
        shape = getattr(data, "shape", ())
        if shape[1:] not in ((), (1,)) or (isinstance(data, list) and data and isinstance(data[0], list)):
            raise BoundError(f"{name} must be one column of labels. For a row of scores, pass its argmax.")
        if not (rows := len(data) if isinstance(data, Sized) else 0):
            raise BoundError(f"{name} must be a list, array or column of at least one label.")
        if like is not None and rows != len(like.codes):
            raise BoundError(f"{name} has {rows:,} labels for {len(like.codes):,} items. Give one for each.")
        try:
            ids = read_ids(data, name, rows)
        except BoundError as problem:
            raise BoundError(str(problem).replace("Give every row an id.", _NO_LABEL)) from None
        places, names = ({}, []) if like is None else (dict(like.places), list(like.names))
        for label in ids.distinct:
            if places.setdefault(_meaning(label), len(names)) == len(names):
                names.append(label)
        return cls(np.array([places[_meaning(label)] for label in ids.distinct])[ids.codes], places, names)

    @property
    def listing(self) -> str:
        return listed([*map(quoted, self.names)], 6)

    def positive(self, label: object, among: Labels) -> tuple[int, str]:
        """The code in `among` of the class of interest, and its name. Left out, it is 1, true or yes."""
        is_binary = self.places.keys() <= {0, 1} or self.places.keys() <= {-1, 1}
        if label is None and not is_binary:
            raise BoundError(f"The classes are {self.listing}. Name the one of interest as positive.")
        key = 1 if label is None else _meaning(label)
        if not isinstance(key, Hashable) or not (key in among.places or (is_binary and key in (0, 1))):
            raise BoundError(f"positive is {quoted(label)}, but the labels are {among.listing}.")
        code = among.places.get(key, -1)
        return code, quoted(key if code < 0 else among.names[code])


def read_predictions(data: Any, truth: Labels) -> Labels:
    """Labels in the codes of the truth. Other ways of writing its classes are refused."""
    both = Labels.read(data, "predicted", truth)
    is_used: Mask = np.bincount(both.codes, minlength=len(both.names)) > 0
    known, strays = len(truth.names), both.names[len(truth.names) :]
    unused = {
        str(name).strip().casefold() for name, used in zip(truth.names, is_used, strict=False) if not used
    }
    if known <= 2 and any(re.fullmatch(r"-?\d*\.\d*[1-9]\d*(e[-+]?\d+)?", str(each)) for each in strays):
        raise BoundError("predicted holds scores, not labels. Apply your threshold first, or ask for auc.")
    is_respelt = any(str(each).strip().casefold() in unused for each in strays)
    is_renumbered = known == 2 == is_used.sum() and any(isinstance(_meaning(x), int | float) for x in strays)
    if is_respelt or is_renumbered or (len(both.names) > 2 and not is_used[:known].any()):
        raise BoundError(
            f"predicted has the label {quoted(strays[0])}, and truth has {truth.listing}. "
            "Write the classes in the same way in both."
        )
    return both


def _meaning(label: Any) -> Any:
    """1, 1.0, "1", true and yes are one label."""
    if not isinstance(label, str):
        return label
    text = label.strip().casefold()
    return whole if isinstance(whole := id_key(text), int) else TRUTHS.get(text, label)
