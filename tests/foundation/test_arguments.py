"""Each kind of argument, in every form in which users hold it."""

import math
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from flint import fmpq

from boundcalc import BoundError
from boundcalc.formula.parser import parse
from boundcalc.foundation.arguments import (
    read_bounds,
    read_count,
    read_flag,
    read_float,
    read_generator,
    read_number,
    read_seed,
)
from boundcalc.foundation.domains import Domain

EXTENDED = Domain.parse("[-inf, inf]")
ONE_TWENTIETH = [
    *(0.05, "5%", " 5 %", "1/20", "0.05", "5e-2", "20^-1", "(1 + 1) / 40", np.str_("5%")),
    *(np.array(0.05), np.float32(0.05), np.array(0.05, np.float32), np.ma.array(0.05)),
    *(Fraction(1, 20), Decimal("0.05"), sympy.Rational(1, 20), sympy.Float(0.05), mpmath.mpf(0.05)),
]


@pytest.mark.parametrize("value", ONE_TWENTIETH, ids=repr)
def test_every_form_of_a_number_is_the_same_rational(value):
    assert read_number(value, "delta") == fmpq(1, 20)


@pytest.mark.parametrize("value", ["exp(-5)", "1/exp(1)^5", "sqrt(exp(-10))", sympy.exp(-5)], ids=str)
def test_an_irrational_constant_is_read_far_beyond_a_float(value):
    number = read_number(value, "delta")
    with mpmath.workdps(60):
        assert abs(mpmath.mpf(int(number.p)) / int(number.q) * mpmath.exp(5) - 1) < 1e-36


@pytest.mark.parametrize(
    "text", ["2.5%", "-2^2", "2^-3^2", "1/2/4 - 1e-3", "ln(3)*log2(5)/pi", "sqrt(exp(1))"]
)
def test_a_number_means_what_it_does_in_a_formula(text):
    assert float(read_number(text, "x")) == pytest.approx(float(parse(text)), 1e-15)


def test_long_whole_numbers_are_exact():
    assert read_count("2^2000 + 1", "size") == 2**2000 + 1
    assert read_count("1_000", "n") == read_count("sqrt(1e6)", "n") == 1000


@pytest.mark.parametrize(
    "value",
    [
        *("", "x", "nan", "nan%", "inf", "1/0", "0^-1", "log(0)", "sqrt(-1)", "0,05", "1 # 2", "True", "1j"),
        *("9^9^9", "1e9999999", "exp(1e30)", "sqrt(2) - sqrt(2)", "-" * 3000 + "1", "__import__('os')"),
        *(None, True, [1], np.array([1.0]), np.ma.masked, math.nan, math.inf, sympy.I, sympy.Symbol("x")),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_what_is_no_finite_number_is_refused(value):
    with pytest.raises(BoundError):
        read_number(value, "delta")


def test_numpy_print_options_change_no_number():
    with np.printoptions(legacy="1.13"):
        assert read_float(np.float64(0.1234567890123456), "eps") == 0.1234567890123456


@pytest.mark.parametrize("value", ["1e400", "1e-400"])
def test_a_float_is_never_rounded_to_zero_or_infinity(value):
    with pytest.raises(BoundError, match="range of floats"):
        read_float(value, "ridge")


def test_bounds():
    assert read_bounds(("0", "50%")) == read_bounds(np.array([0, 0.5])) == (0, fmpq(1, 2))
    assert read_bounds((0, "inf"), domain=EXTENDED) == (0, math.inf)
    assert read_bounds((-sympy.oo, 1), domain=EXTENDED) == (-math.inf, 1)
    for value in (1, 0), (1, 1), "01", {0, 1}, {0: 0, 1: 1}, 3, (0, 1, 2), (math.inf, 0), (math.inf, "inf"):
        with pytest.raises(BoundError, match="bounds"):
            read_bounds(value, domain=EXTENDED)


def test_flags_are_truth_values_only():
    assert read_flag(np.True_, "binary") is True
    for value in 1, "no", None, np.array([True]):
        with pytest.raises(BoundError, match="True or False"):
            read_flag(value, "binary")


def test_seeds():
    assert read_seed(np.int64(7)) == 7
    assert len({read_seed(None) for _ in range(4)}) > 1
    assert read_generator(3).random() == np.random.default_rng(3).random()
    for value in -1, 0.5, True, "x":
        with pytest.raises(BoundError, match="seed"):
            read_seed(value)
