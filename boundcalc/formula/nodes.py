"""The two kinds of node that extend SymPy: special functions, and operators that bind a variable."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import sympy
from flint import fmpq

from boundcalc.formula import intervals
from boundcalc.formula.intervals import Range, Span
from boundcalc.foundation.exact import Real, exact
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import working_precision

Ranges = Mapping[sympy.Symbol, Range]


class _Opaque:
    @property
    def is_number(self) -> bool:
        return False  # else SymPy would evaluate the node to answer each question about its sign


class SpecialFunction(_Opaque, sympy.Function):
    """A function declared once with all its forms.

    Outside the function's domain, both numerical forms return NaN.
    """

    #: Per argument: 1 if the function never falls in it, -1 if it never rises, None if neither holds.
    directions: ClassVar[tuple[int | None, ...]] = ()
    #: A range that holds every value.
    image: ClassVar[Range] = intervals.EVERYTHING
    #: Per argument, optionally: a range for d log|f| / d log|x|. It sharpens proofs of monotonicity, and
    #: where all are finite it spares the extra evaluations that otherwise estimate rounding errors.
    elasticities: ClassVar[tuple[Range, ...]] = ()
    #: The largest relative error of `array` on exact arguments.
    accuracy: ClassVar[float] = 1e-14
    #: Whether a zero from `array` is exact, and never an underflow.
    exact_zeros: ClassVar[bool] = False
    #: Whether an infinity from `array` is exact, and never an overflow.
    exact_infinities: ClassVar[bool] = True
    #: Whether it has no jumps, so that it may be searched between the integers.
    continuous: ClassVar[bool] = False
    #: The positions of the arguments of which only the floor or the ceiling counts.
    rounds: ClassVar[tuple[int, ...]] = ()
    #: Whether `ball` is so slow that a search should locate its answer in floats first.
    costly: ClassVar[bool] = False

    #: A static method from fmpq or arb arguments to an enclosure at the working precision, or an exact fmpq.
    ball: ClassVar[Callable[..., Real]]
    #: A static method on float arrays or scalars, which broadcast.
    array: ClassVar[Callable[..., Floats]]

    @classmethod
    def tracked(cls, *arguments: Any, **_: Any) -> Any:
        """Optionally, (values, relative errors) from such pairs, in place of the generic estimate."""
        return None

    @classmethod
    def directions_on(cls, *ranges: Range) -> tuple[int | None, ...]:
        """`directions`, for a function whose monotonicity depends on where its arguments lie."""
        return cls.directions

    @classmethod
    def image_on(cls, *ranges: Range) -> Range:
        """A range that holds the function over a box: the two extreme corners, where it is monotone."""
        directions = cls.directions_on(*ranges)
        if cls.costly or any(d is None and r[0] != r[1] for d, r in zip(directions, ranges, strict=True)):
            return cls.image
        ends = list(cls.image)
        for side in (0, 1):
            corner = [r[side if d == 1 else 1 - side] for d, r in zip(directions, ranges, strict=True)]
            if all(abs(x) < 1e300 for x in corner):
                with working_precision():
                    value = cls.ball(*(fmpq(*x.as_integer_ratio()) for x in corner))
                    ends[side] = intervals.around(value)[side]
        return intervals.meet((ends[0], ends[1]), cls.image)

    def logarithm(self) -> sympy.Expr | None:
        """Optionally, the log of this call in a form that cannot underflow."""
        return None

    def least_at(self, position: int) -> sympy.Expr | None:
        """Optionally, the value of an argument up to which the function falls, and from which it rises."""
        return None

    def inverse(self, position: int, level: sympy.Expr) -> tuple[sympy.Expr, list[sympy.Expr]] | None:
        """Optionally, the argument at `position` that gives `level`, and what must be positive for that.

        The function must be continuous and strictly monotone in that argument.
        """
        return None

    def _eval_is_extended_real(self) -> bool:
        return True


class Binder(_Opaque, sympy.Expr):
    """An operator whose second argument is a variable that is bound in its first."""

    is_commutative = True
    is_extended_real = True
    arity: ClassVar[int]
    #: How many of the last arguments are the ends of a range, and so may be infinite.
    range_ends: ClassVar[int] = 2

    @property
    def body(self) -> sympy.Expr:
        return self.args[0]

    @property
    def variable(self) -> sympy.Symbol:
        return self.args[1]

    @property
    def free_symbols(self) -> set[sympy.Symbol]:
        return (self.body.free_symbols - {self.variable}).union(*(a.free_symbols for a in self.args[2:]))

    def lowered(self, ranges: Ranges) -> sympy.Expr:
        """An equal expression that the evaluators can run."""
        raise NotImplementedError

    def span(self, of: Callable[..., Span]) -> Span:
        """Its range and slope. `of(expression, {variable: range})` gives those of a part."""
        raise NotImplementedError


def routine(name: str, **forms: Callable[..., object]) -> type[SpecialFunction]:
    """A special function made at run time, from the numerical forms that a binder has compiled."""
    members: dict[str, object] = {form: staticmethod(function) for form, function in forms.items()}
    return type(name, (SpecialFunction,), members | {"costly": True, "exact_infinities": False})


def rational(value: object) -> sympy.Rational:
    """A number that `exact` accepts, for SymPy."""
    number = exact(value)
    return sympy.Rational.from_coprime_ints(int(number.p), int(number.q))
