"""One reader for each kind of argument. Each returns a checked value, or raises an error that names it."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any, Literal, SupportsFloat, TypeAlias, TypeVar, get_args

from flint import fmpq

from boundcalc.errors import BoundError, quoted, suggestion
from boundcalc.foundation.constants import constant
from boundcalc.foundation.domains import PROBABILITY, REAL, Domain
from boundcalc.foundation.exact import exact, nearest_float
from boundcalc.foundation.wording import alternatives

if TYPE_CHECKING:
    import numpy as np

#: An int, float, Fraction, Decimal, NumPy scalar or 0-d array, SymPy constant, or text such as "5%".
Number: TypeAlias = SupportsFloat | str
Pair: TypeAlias = "Sequence[Number] | np.ndarray[Any, Any]"
Seed: TypeAlias = "int | np.integer[Any] | np.random.Generator | None"
Side = Literal["two", "upper", "lower"]
SIDES: tuple[Side, ...] = get_args(Side)
#: The side of -X that each side of X is.
MIRROR: dict[Side, Side] = {"two": "two", "upper": "lower", "lower": "upper"}
#: The positions in (low, high) that each side asks for.
ENDS: dict[Side, list[int]] = {"two": [0, 1], "lower": [0], "upper": [1]}

_Choice = TypeVar("_Choice", bound=str)
_End = TypeVar("_End")
_INFINITIES = {"inf": math.inf, "+inf": math.inf, "-inf": -math.inf}


def read_number(value: object, name: str, domain: Domain = REAL) -> fmpq:
    """A number of the domain, as the rational that was typed.

    Infinity passes, as a float, only where the domain has a closed infinite end.

    >>> read_number("5%", "delta"), read_number(0.05, "delta")
    (1/20, 1/20)
    """
    if type(value) not in (int, float):
        value = _unwrapped(value, name)
    return domain.read(value, name)


def _unwrapped(value: Any, name: str) -> object:
    if getattr(value, "ndim", None) == 0 and not isinstance(value, numbers.Number | str):
        import numpy as np

        value = None if np.ma.is_masked(value) else np.asarray(value)[()]
    if isinstance(value, str):
        return _INFINITIES.get(value.strip()) or constant(value, name)
    if getattr(value, "is_number", None) is True and not value.is_Rational and not value.is_Float:  # SymPy's
        return float(value) if value.is_infinite and value.is_extended_real else value.evalf(40)
    return value


def read_float(value: object, name: str, domain: Domain = REAL) -> float:
    """A number of the domain, as the nearest float."""
    number = read_number(value, name, domain)
    result = nearest_float(number)
    if type(number) is fmpq and (math.isinf(result) or (result == 0) != (number == 0)):
        raise BoundError(f"{name} is beyond the range of floats; got {quoted(value)}. Rescale it.")
    return result


def read_count(value: object, name: str, least: int = 1, most: int | None = None) -> int:
    """A whole number between two limits.

    >>> read_count("1e6", "n")
    1000000
    """
    top = None if most is None else exact(most)
    return int(read_number(value, name, Domain(exact(least), top, True, top is not None, integer=True)))


def read_delta(value: object, name: str = "delta") -> fmpq:
    """A probability strictly between 0 and 1."""
    return read_number(value, name, PROBABILITY)


def read_pair(value: Any, name: str, read_end: Callable[[Any, str], _End]) -> tuple[_End, _End]:
    """Two values, low then high, each read by `read_end`. The caller compares them."""
    try:
        low, high = None if isinstance(value, str | bytes | Mapping | Set) else value  # type: ignore[misc]
    except (TypeError, ValueError):
        raise BoundError(f"{name} must be a pair (low, high), such as (0, 1); got {quoted(value)}.") from None
    return read_end(low, f"The low end of {name}"), read_end(high, f"The high end of {name}")


def read_bounds(value: object, name: str = "bounds", domain: Domain = REAL) -> tuple[fmpq, fmpq]:
    """The least and the greatest value that could occur."""
    low, high = read_pair(value, name, lambda end, label: read_number(end, label, domain))
    if not (low == -math.inf != high or low != math.inf == high or (type(low) is type(high) and low < high)):
        shown = ", ".join(f"{nearest_float(end):g}" for end in (low, high))
        raise BoundError(f"{name} must be (low, high) with low below high; got ({shown}).")
    return low, high


def read_choice(value: object, name: str, allowed: Collection[_Choice]) -> _Choice:
    """One of a few words.

    >>> read_choice("uper", "side", SIDES)
    Traceback (most recent call last):
    boundcalc.errors.BoundError: side must be two, upper or lower; got 'uper'. Did you mean upper?
    """
    for choice in allowed if isinstance(value, str) else ():
        if value == choice:
            return choice
    hint = suggestion(value, allowed) if isinstance(value, str) else ""
    raise BoundError(f"{name} must be {alternatives(list(allowed))}; got {quoted(value)}.{hint}")


def read_side(value: object) -> Side:
    return read_choice(value, "side", SIDES)


def per_side(delta: fmpq, side: Side) -> fmpq:
    """The delta of each limit: two share it equally."""
    return delta / 2 if side == "two" else delta


def read_flag(value: object, name: str) -> bool:
    if not isinstance(value, bool) and not (
        getattr(value, "dtype", None) == "bool" and getattr(value, "ndim", None) == 0
    ):
        raise BoundError(f"{name} must be True or False; got {quoted(value)}.")
    return bool(value)


def read_seed(value: object) -> int:
    """A whole number that reproduces a run. None asks for a fresh one, and a generator supplies one."""
    import secrets

    import numpy as np

    if value is None:
        return secrets.randbits(32)
    if isinstance(value, np.random.Generator | np.random.BitGenerator | np.random.SeedSequence):
        return int(np.random.default_rng(value).integers(2**63))
    try:
        return read_count(value, "seed", least=0)
    except BoundError:
        raise BoundError(
            f"seed must be a whole number from 0 up, or a NumPy generator; got {quoted(value)}."
        ) from None


def read_generator(value: object) -> np.random.Generator:
    """The caller's own generator, or one from a seed."""
    import numpy as np

    return value if isinstance(value, np.random.Generator) else np.random.default_rng(read_seed(value))
