"""Where a quantity starts: variables, a kernel, a Python function or text."""

from __future__ import annotations

import inspect
import re
import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import sympy

from boundcalc.errors import BoundError, quoted
from boundcalc.formula.symbols import symbol
from boundcalc.foundation.arguments import Number
from boundcalc.quantities.quantity import Quantity, applied, checked
from boundcalc.vocabulary import statistics as nodes
from boundcalc.vocabulary.expressions import Expression, Function
from boundcalc.vocabulary.sample_arguments import read_positive, read_sample
from boundcalc.vocabulary.well_formed import (
    loose_columns,
    samples_under,
)

_MAX_ORDER = 12


def variables(
    names: str | Sequence[str],
    /,
    *,
    binary: bool | Sequence[bool] = False,
    bounds: object = None,
    mean: object = None,
    variance: object = None,
    variance_proxy: object = None,
    n: Number | sympy.Expr | None = None,
    population: Number | None = None,
    norm: Number | sympy.Expr | None = None,
    dim: Number | None = None,
) -> Any:
    """A sample of n independent rows, known only through these facts, which may be symbolic.

    One name gives a `Quantity`. Several give a tuple: columns of the same rows, dependent in any way, with
    one fact for all or a list of one for each. Another call is another sample, independent of this one.
    `n` sets its size: a number, or a formula such as "2*n". With `norm`, the rows are vectors.

    >>> A, B = variables("A B", bounds=[(0, 1), (1, 2)])
    >>> A.mean() / B.mean()
    mean(A)/mean(B)
    """
    spread = {"bounds": bounds, "mean": mean, "variance": variance, "variance_proxy": variance_proxy}
    sample = read_sample(names, binary=binary, n=n, population=population, norm=norm, dim=dim, **spread)
    origins = dict.fromkeys(sample.names, secrets.token_hex(8))
    found = tuple(Quantity(Expression(nodes.column(name), (sample,)), origins) for name in sample.names)
    return found if len(found) > 1 else found[0]


def _require_columns(columns: Sequence[object], call: str) -> None:
    for each in columns or [None]:
        if not isinstance(each, Quantity) or not loose_columns(each.expression.formula):
            raise BoundError(f"{call} takes a function, and then variables; got {quoted(each)}.")


def u_statistic(kernel: Callable[..., Quantity], /, *columns: Quantity) -> Quantity:
    """The average of a kernel over all choices of distinct rows. It takes one argument for each row.

    With several columns, each argument is a tuple.

    >>> u_statistic(lambda x, y: abs(x - y), variables("X", bounds=(0, 1)))
    u_statistic(abs(X[1] - X[2]))
    """
    _require_columns(columns if callable(kernel) else [kernel], "u_statistic")
    order = sum(p.default is p.empty for p in inspect.signature(kernel).parameters.values())
    if not 1 <= order <= _MAX_ORDER:
        raise BoundError(f"A kernel takes one argument for each row, from 1 to {_MAX_ORDER}.")
    rows = [
        tuple(applied(partial(nodes.in_row, row=row + 1), each) for each in columns) for row in range(order)
    ]
    return checked(applied(nodes.UStatistic, kernel(*(row if row[1:] else row[0] for row in rows))))


def statistic(
    function: Callable[..., Any],
    /,
    *columns: Quantity,
    differences: Number | sympy.Expr | None = None,
    name: str | None = None,
) -> Quantity:
    """Any Python function of whole columns, each passed as an array. Its true value is its expectation.

    `differences` declares the most that replacing one row can change it, such as "1/n". `derive` needs it.

    >>> statistic(lambda x: x.max(), variables("X", bounds=(0, 1)), name="top")
    top(X)
    """
    _require_columns(columns if callable(function) else [function], "statistic")
    own = getattr(function, "__name__", "")
    label = symbol(name or (own if re.fullmatch("[A-Za-z]\\w{0,59}", own, re.ASCII) else "f")).name
    limit = None if differences is None else read_positive(differences, "differences")
    call = applied(partial(nodes.Call, nodes.Label(label, real=True)), *columns)
    for each in columns:
        if len({sample.size for sample in samples_under(each.expression.formula, call.expression)}) > 1:
            raise BoundError(f"{each!r} mixes samples of different sizes. Pass each by itself.")
    whole = replace(call.expression, functions=(Function(label, limit, function),))
    return checked(Quantity(whole, call.origins))


def from_text(text: str, *columns: Quantity) -> Quantity:
    """A quantity from text, in these variables. Any other name is a parameter.

    >>> from_text("mean(X)/std(X)", variables("X", bounds=(1, 2)))
    mean(X)/std(X)
    """
    names = {name for each in columns for sample in each.expression.samples for name in sample.names}
    return applied(lambda *_: nodes.parse_quantity(text, names), *columns)
