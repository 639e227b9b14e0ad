"""Testing what an author has declared, before the solver relies on it.

A shape that intervals can prove is accepted at once. Any other is probed along lines through the domain,
which can refute it and cannot prove it; so the solver still tries its own proof at each question.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np
import sympy

from boundcalc.catalog.reader import Reader, typed
from boundcalc.errors import BoundError, quoted
from boundcalc.formula.evaluation import FloatProgram, is_accurate, value_at
from boundcalc.formula.floats import ROUNDING, scalar
from boundcalc.formula.nodes import Binder, SpecialFunction
from boundcalc.formula.rewriting import runnable
from boundcalc.formula.spans import direction_of
from boundcalc.formula.symbols import names_in, symbol
from boundcalc.foundation.exact import exact, nearest_float
from boundcalc.foundation.matrices import Floats
from boundcalc.theorems import Form, Parameter, Relation, Statement, Term
from boundcalc.theorems.binding import ranges_of
from boundcalc.theorems.parameters import EFFECTS

_NOISE = 1e-8
_MAX_EXACT = 60
Point = dict[str, Any]


def audit(statement: Statement, reader: Reader) -> None:
    if not isinstance(statement, Relation):
        return
    # These tests are of the formula alone, so no role may forbid a question.
    parameters = {name: p.with_role("advance") for name, p in statement.parameters.items()}
    statement = replace(
        statement, parameters=parameters, quantity=Term(statement.quantity.name), hypotheses=(), audited=True
    )
    for side, form in statement.forms.items():
        relation = replace(statement, side=side)
        for name, parameter in relation.parameters.items():
            if parameter.effect and name != relation.subject:
                with reader.at(f"parameters.{name}.effect"):
                    _check_effect(relation, name, parameter.effect)
        if form.envelope is not None:
            with reader.at("envelope"):
                _check_envelope(relation)
        for target in form.inverses:
            with reader.at(f"inverses.{target}"):
                _check_inverse(relation, target)
    if not (statement.derivation or "fixed" in reader.data):
        with reader.at("requires" if statement.conditions else "parameters"):
            _check_usable(statement)
    for index, example in enumerate(statement.examples):
        with reader.at(f"examples[{index}]"):
            given = {"side": statement.usual_side, **example.given}
            for target, expected in example.expect.items():
                _check_example(statement.solve(target, **given), target, typed(expected, (int, float)))


def _points(relation: Relation, count: int) -> Iterator[Point]:
    """The middle of the typical ranges, then seeded points: in those ranges, and up to 100 times beyond."""
    rng = np.random.default_rng(0)
    yield {name: _inside(p, p.ordinary()) for name, p in relation.parameters.items()}
    for index in range(1, count):
        yield {
            name: _inside(p, p.ordinary(rng.random()) * (1 if index % 2 else 100 ** rng.uniform(-1, 1)))
            for name, p in relation.parameters.items()
        }


def _inside(parameter: Parameter, value: float) -> float:
    low, high = parameter.domain.ends
    if parameter.domain.integer:
        return int(min(max(round(value), low), high))
    return float(f"{value:.6g}") if low < value < high else sum(parameter.typical) / 2


def _line(relation: Relation, parameter: Parameter) -> Floats:
    """Rising values: dense in the typical range, and thinning out towards the ends of the domain."""
    is_slow = relation.form.expression.has(SpecialFunction, Binder)
    count, reach = (40, 1e2) if is_slow else (400, 1e9)
    (low, high), (first, last) = parameter.domain.ends, parameter.typical
    sizes = np.geomspace((abs(first) or 1) / reach, (abs(last) or 1) * reach, count)
    runs = [np.linspace(first, last, count), sizes, -sizes, low + sizes, high - sizes]
    if math.isfinite(high - low):
        runs.append(np.linspace(low, high, count))
    if parameter.domain.integer:
        runs = [np.rint(run) for run in (*runs, low + np.arange(count), first + np.arange(count))]
    values = np.unique(np.concatenate(runs))
    return values[(low <= values) & (values <= high) & np.isfinite(values)]


def _along(relation: Relation, point: Point, name: str, line: Floats) -> np.ma.MaskedArray:
    """The formula on a line, masked where it does not apply. A tail is taken in logs, for depth."""
    columns = [line if key == name else scalar(point[key]) for key in relation.parameters]
    inputs = [(values, 0.0 if np.all(values == np.rint(values)) else ROUNDING) for values in columns]
    formula, program = _program(relation)
    (found, errors), *gaps = program.tracked(*inputs)
    values = np.array(np.broadcast_to(found, line.shape), float)
    applies = np.isfinite(values)
    for gap, _ in gaps:
        applies &= gap >= 0
    is_sound = applies & (errors < _NOISE / 10)
    # Floats cannot settle a floor at a tie, and that is just where a formula jumps.
    numbers = {symbol(key): exact(value) for key, value in point.items()}
    for index in np.flatnonzero(applies & ~is_sound & (abs(line) < 1e6))[:_MAX_EXACT]:
        value = value_at(formula, numbers | {symbol(name): exact(float(line[index]))}, bits=40)
        if is_accurate(value, 40):
            values[index], is_sound[index] = nearest_float(value), True
    return np.ma.array(np.minimum(values, 0) if relation.subject == "delta" else values, mask=~is_sound)


@lru_cache(maxsize=4)
def _program(relation: Relation) -> tuple[sympy.Expr, FloatProgram]:
    """The formula; and a program for it and for the room left in each condition on its inputs."""
    formula, ranges = relation.expression, ranges_of(relation.parameters)
    outputs = [sympy.log(formula, evaluate=False) if relation.subject == "delta" else formula]
    outputs += [c.gts - c.lts for c in relation.conditions if relation.subject not in names_in(c)]
    return outputs[0], FloatProgram([runnable(output, ranges) for output in outputs], list(ranges))


def _described(relation: Relation, point: Point, *without: str) -> str:
    values = [f"{key} = {value:g}" for key, value in point.items() if key not in (*without, relation.subject)]
    if relation.side:
        values.append(f"side = {relation.side}")
    return f" (with {', '.join(values)})" if values else ""


def _first_fall(values: Floats) -> tuple[int, int] | None:
    """Two positions, in order, between which the values fall by more than rounding."""
    peaks = np.maximum.accumulate(values)
    falls = np.flatnonzero(peaks - values > _NOISE * np.abs(peaks) + 1e-300)
    return (int(values[: falls[0]].argmax()), int(falls[0])) if len(falls) else None


def _check_effect(relation: Relation, name: str, effect: str) -> None:
    parameter, direction = relation.parameters[name], EFFECTS[effect]
    if direction_of(relation.expression, ranges_of(relation.parameters), parameter.symbol) in (0, direction):
        return
    line = _line(relation, parameter)
    for point in _points(relation, 9):
        found = _along(relation, point, name, line)
        where, values = line[~np.ma.getmaskarray(found)], direction * found.compressed()
        turn = int(values.argmin()) if " then " in effect and len(values) else 0
        # Before its one turn, the formula must move the other way.
        for start, part, sign in ((turn, values[turn:], direction), (0, -values[:turn], -direction)):
            if pair := _first_fall(part):
                a, b = (where[start + position] for position in pair)
                raise BoundError(
                    f'it says "{effect}", but the formula {"falls" if sign > 0 else "rises"} from '
                    f"{name} = {a:.10g} to {b:.10g}{_described(relation, point, name)}."
                )


def _check_envelope(relation: Relation) -> None:
    form = relation.form
    smooth = replace(relation, forms={relation.side: Form(form.envelope, form.conditions)})
    counts = [p for p in relation.parameters.values() if p.domain.integer]
    if not counts:
        raise BoundError("it serves a parameter that is a whole number, and the entry has none.")
    for parameter in counts:
        line = _line(relation, parameter)
        for point in _points(relation, 5):
            below, above = (_along(r, point, parameter.name, line) for r in (relation, smooth))
            if len(broken := np.flatnonzero((below - above > _NOISE * abs(below)).filled(False))):
                raise BoundError(
                    f"it lies below the formula at {parameter.name} = {line[broken[0]]:.10g}"
                    f"{_described(relation, point, parameter.name)}."
                )
    if "n" in relation.parameters:
        _check_effect(smooth, "n", "decreasing")


def _check_inverse(relation: Relation, target: str) -> None:
    domain, tested = relation.parameter(target).domain, 0
    roundings = {"up", "down"}
    for point in _points(relation, 25):
        others = {name: value for name, value in point.items() if name != target}
        try:
            solved = relation.solve(target, **others)
        except BoundError:
            continue
        if not (domain.ends[0] + 1e-290 < solved < min(domain.ends[1], 1e290)):
            continue  # held at an end of its range, which no formula shows
        claimed = nearest_float(relation.evaluate(relation.form.inverses[target], **others))
        tested += 1
        gap, slack = solved - claimed, 10 * _NOISE * abs(solved)
        whole = 1 if domain.integer else 0
        roundings &= {way for way, sign in (("up", 1), ("down", -1)) if -slack <= sign * gap <= whole + slack}
        if not roundings:
            values = ", ".join(f"{name} = {value:g}" for name, value in others.items())
            raise BoundError(f"it gives {claimed:.10g} at {values}, where the formula needs {solved:.10g}.")
    if not tested:
        raise BoundError(f"it could not be tested, since no typical values can be solved for {target}.")


def _check_usable(relation: Relation) -> None:
    problem = None
    for point in _points(relation, 200):
        try:
            relation.solve(relation.subject, **{k: v for k, v in point.items() if k != relation.subject})
        except BoundError as found:
            problem = problem or found
        else:
            return
    raise BoundError(f"the entry applies at no typical values that were tried. {problem}")


def _check_example(answer: Any, target: str, expected: float) -> None:
    """A float must agree to its last digit as typed, and to at least one part in a thousand."""
    if np.ndim(answer):
        raise BoundError("an example takes one value for each parameter.")
    slack = 0.0
    if isinstance(answer, float) and abs(expected) < 1e308:
        last_digit = 10.0 ** int(Decimal(repr(expected)).as_tuple().exponent)
        slack = max(min(last_digit, 1e-3 * abs(expected)), 1e-9 * abs(expected))
    if answer != expected and not (slack and abs(answer - expected) <= slack):
        raise BoundError(f"it expects {target} = {quoted(expected)}, but the formula gives {quoted(answer)}.")
