"""From users' values to plain ints, floats and arrays."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from flint import arb, fmpq

from boundcalc.errors import BoundError, NoSolution, quoted
from boundcalc.formula.balls import is_infinite, is_undefined
from boundcalc.formula.symbols import symbol
from boundcalc.foundation.arguments import read_count
from boundcalc.foundation.columns import aligned
from boundcalc.foundation.exact import Real, float_above, show
from boundcalc.foundation.precision import working_precision
from boundcalc.foundation.progress import progress
from boundcalc.inversion.batch import InputColumn
from boundcalc.inversion.scalar import FLOAT_BITS, Edge, as_float, narrowed, solve_point
from boundcalc.inversion.sweep import point_at, solve_sweep
from boundcalc.theorems.binding import given
from boundcalc.theorems.floors import floor_at, floors_in_floats
from boundcalc.theorems.inputs import (
    MAX_POINTS,
    CheckedArray,
    is_array,
    is_formula,
    read_array,
    read_number,
    too_many_points,
)
from boundcalc.theorems.questions import SolveQuestion, question_for
from boundcalc.theorems.solvable import Solvable

MAX_DIGITS = 1_000


def solve(
    relation: Solvable, target: str, values: dict[str, Any], digits: int | None, errors: str, n_sense: int = 1
) -> Any:
    side = values.pop("side", None)
    if bound := {k: v for k, v in values.items() if type(v) not in (int, float) and _binds(relation, k, v)}:
        bound |= {"n": values["n"]} if "n" in values and bound.keys() & relation.lists else {}
        rest = {name: value for name, value in values.items() if name not in bound}
        return solve(given(relation, bound, side), target, rest, digits, errors, n_sense)
    key = (target, n_sense, side if side is None or type(side) is str else repr(side), *values)
    if (asked := relation._questions.get(key)) is None:
        sided = given(relation, {}, side)
        if _is_odd(relation, target):  # the question is which odd number it is
            sided = given(sided, {target: 2 * symbol(target) - 1})
        asked = relation._questions[key] = question_for(sided, target, list(values), n_sense)
    found = _answer(asked, values, digits, errors)
    return 2 * found - 1 if _is_odd(relation, target) else found


def _is_odd(relation: Solvable, target: str) -> bool:
    return target in relation.parameters and relation.parameters[target].odd


def _binds(relation: Solvable, name: str, value: object) -> bool:
    """Whether a value changes the formula, and is not just a number or an array to put into it."""
    return is_formula(value) or name in relation.lists


def _answer(question: SolveQuestion, values: Mapping[str, Any], digits: int | None, errors: str) -> Any:
    if errors not in ("raise", "mask"):
        raise BoundError(f'errors must be "raise" or "mask"; got {quoted(errors)}.')
    if digits is not None:
        digits = read_count(digits, "digits", most=MAX_DIGITS)
    point, columns, parameters = list(question.template), {}, question.relation.parameters
    for name, read, place in question.slots:
        value = values[name]
        if type(value) in (int, float):
            number = read(value)
        elif is_array(value):
            columns[name] = place
            continue
        else:
            number = read_number(value, name, parameters[name])
        if place is not None:
            point[place] = number
    if columns:
        matched = [values[name] for name in columns]
        if len(columns) > 1:
            matched = aligned(dict(zip(columns, matched, strict=True)), broadcast=True)
        arrays = [
            (place, read_array(value, parameters[name], errors == "mask"))
            for value, (name, place) in zip(matched, columns.items(), strict=True)
        ]
        return _swept(question, point, arrays, digits, errors == "mask")
    try:
        if not question.has_inner_search:
            return _one(question, point, digits)
        with progress("Solving"):
            return _one(question, point, digits)
    except NoSolution:
        if errors == "raise":
            raise
        return np.ma.masked


def _one(question: SolveQuestion, point: list[Real], digits: int | None) -> Any:
    bits = FLOAT_BITS if digits is None else max(math.ceil(digits * math.log2(10)) + 12, FLOAT_BITS + 1)
    found = (_guarantee if question.relation.direction == "upper" else floor_at)(question, point, bits)
    if question.inverse.domain.integer and type(found.value) is fmpq:
        return int(found.value.p)
    if digits is None or is_infinite(found.value):
        return as_float(question.inverse, found)
    return _as_mpf(found, bits)


def _guarantee(question: SolveQuestion, point: list[Real], bits: int) -> Edge:
    raced = question.race.at_point(point) if question.race and bits == FLOAT_BITS else None
    found = raced or solve_point(question.inverse, point, bits)
    if found.value is None:
        if question.vacuous is None or found.sense < 0:
            raise _no_solution(question, point, found)
        return Edge(question.vacuous, 1)
    if question.target != "n" or found.sense == question.n_sense:
        return found
    if found.sense > 0:
        raise NoSolution(
            f"{question.relation.id} holds at every n from {show(found.value)} on, so there is no greatest. "
            "For the least, use solve."
        )
    if is_infinite(found.value) and (
        domain := narrowed(question.inverse, question.inverse.limits, point, bits)
    ):
        return Edge(domain.low, 1)  # every n will do
    # Returned as a plain number, this would be read as a sample size that is enough.
    raise NoSolution(
        f"{question.relation.id} weakens as n grows, so no n is enough from then on. "
        f"With these values it holds only up to n = {show(found.value)}, which greatest_n returns."
    )


def _as_mpf(found: Edge, bits: int) -> Any:
    from mpmath import libmp, mp

    with working_precision(bits + 8):
        ball = arb(found.value)
        # A margin far inside the last digit keeps the number safe when it is printed in decimal.
        ball += 0 if ball.is_exact() and ball.bits() < 54 else found.sense * abs(ball) / 2 ** (bits - 3)
        mantissa, exponent = (ball.upper() if found.sense > 0 else ball.lower()).man_exp()
    return mp.make_mpf(libmp.from_man_exp(int(mantissa), int(exponent)))


def _no_solution(question: SolveQuestion, point: list[Real], found: Edge) -> BoundError:
    relation, inverse = question.relation, question.inverse
    if question.target == "n" and question.race and question.race.weakens:
        return NoSolution(
            f"{relation.id} weakens as n grows, so no n is enough from then on. For the last n that it "
            "covers, use greatest_n; or bound a mean in place of a sum."
        )
    best = None if found.nearest is None else inverse.inequality.left_at(inverse.at(point, found.nearest))
    # A formula that is not monotone may hold somewhere, and fail again beyond.
    is_last = inverse.monotone_sense is None and inverse.closed_form is None and not inverse.expected.windowed
    start = (
        f"No {question.target} makes {relation.id} {'keep holding' if is_last else 'hold'} with these values"
    )
    if best is None or is_undefined(best):
        conditions = "; it requires " + " and ".join(relation.requirements) if relation.requirements else ""
        return NoSolution(f"{start}{conditions}.")
    best = fmpq(1) if relation.subject == "delta" and best > 1 else best
    nearest = found.nearest
    where = f"at {question.target} = {show(nearest)}"
    if not 1e-300 < float(abs(arb(nearest))) < 1e300 and not (
        nearest == 0 and nearest in question.inverse.domain
    ):
        where = (
            f"as {question.target} tends to {'0' if abs(nearest) < 1 else 'inf' if nearest > 0 else '-inf'}"
        )
    what = f"The {relation.subject} that it gives" if is_last else f"The best {relation.subject} within reach"
    return NoSolution(f"{start}. {what} is {show(best)}, {where}.", float_above(best))


def _swept(
    question: SolveQuestion,
    point: list[Any],
    arrays: list[tuple[int | None, CheckedArray]],
    digits: int | None,
    masking: bool,
) -> Any:
    shape = _shape([values for _, values in arrays])
    mask: Any = np.False_
    for _, values in arrays:
        mask = mask | values.bad
    chosen = np.flatnonzero(~np.broadcast_to(mask, shape)) if mask.any() else None
    count = math.prod(shape) if chosen is None else len(chosen)
    for place, values in arrays:
        if place is not None:
            point[place] = values.column(shape, chosen)
    if count and all(place is None for place, _ in arrays):  # no array enters the formula
        results, lost = _singly(question, point, 1, digits, False)
        results, lost = results.repeat(count), np.arange(count * len(lost))
    else:
        is_plain = digits is None and count > 0
        at_once = _in_floats if question.relation.direction == "upper" else floors_in_floats
        at_once = _by_branches if question.race else at_once
        results, lost = (is_plain and at_once(question, point, count, not masking)) or _singly(
            question, point, count, digits, not masking
        )
    for index in () if masking else lost.tolist():
        try:  # solved alone, such a point gives its own error message
            found = _one(question, point_at(point, index), digits)
        except BoundError as problem:
            where = np.unravel_index(index if chosen is None else chosen[index], shape)
            problem.args = (
                f'{problem} That is at index {", ".join(map(str, where))}; errors="mask" masks it.',
            )
            raise
        if results.dtype == np.int64 and not abs(found) < 2**63:
            results = results.astype(object)
        results[index] = found
    if not masking and chosen is None:
        return results.reshape(shape)
    whole = np.ma.array(np.zeros(math.prod(shape), results.dtype), mask=True)
    whole[slice(None) if chosen is None else chosen] = results
    if masking:
        whole[lost if chosen is None else chosen[lost]] = np.ma.masked
    return whole.reshape(shape)


def _singly(
    question: SolveQuestion, point: list[Any], count: int, digits: int | None, needs_all: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The results one at a time, and the positions that have none."""
    results: list[Any] = [0] * count
    lost = []
    with progress("Solving point by point", count) as work:
        for index in work.counted(range(count)):
            try:
                results[index] = _one(question, point_at(point, index), digits)
            except BoundError:
                lost.append(index)
                if needs_all:
                    lost += range(index + 1, count)
                    break
    is_integer = question.inverse.domain.integer
    array = _integers(results) if is_integer else np.array(results, float if digits is None else object)
    return array, np.array(lost, int)


def _integers(values: list[Any]) -> np.ndarray:
    return np.array(values, dtype=np.int64 if max(map(abs, values), default=0) < 2**63 else object)


def _shape(arrays: list[CheckedArray]) -> tuple[int, ...]:
    try:
        shape = (
            arrays[0].typed.shape
            if len(arrays) == 1
            else np.broadcast_shapes(*(a.typed.shape for a in arrays))
        )
    except ValueError:
        shapes = ", ".join(f"{values.parameter.name} {values.typed.shape}" for values in arrays)
        raise BoundError(f"The arrays' shapes do not broadcast: {shapes}.") from None
    if math.prod(shape) > MAX_POINTS:
        raise too_many_points()
    return shape


def _by_branches(
    question: SolveQuestion, point: list[Any], count: int, needs_all: bool
) -> tuple[np.ndarray, np.ndarray] | None:
    assert question.race is not None
    best, is_left = question.race.on_arrays(point, count)
    is_lost = np.isinf(best)
    results = np.where(is_lost | is_left, 0, best).astype(
        np.int64 if question.inverse.domain.integer else float
    )
    if len(left := np.flatnonzero(is_left)):
        rest = [value.subset(left) if isinstance(value, InputColumn) else value for value in point]
        values, lost = _in_floats(question, rest, len(left), needs_all) or _singly(
            question, rest, len(left), None, needs_all
        )
        results = results.astype(values.dtype)
        results[left], is_lost[left] = values, False
        is_lost[left[lost]] = True
    return results, np.flatnonzero(is_lost)


def _in_floats(
    question: SolveQuestion, point: list[Any], count: int, needs_all: bool
) -> tuple[np.ndarray, np.ndarray] | None:
    """The results, and the positions that have none; or None if the points must be told apart singly."""
    sweep = solve_sweep(
        question.inverse, point, count, capped=question.vacuous is not None, needs_all=needs_all
    )
    results = sweep.values
    if question.target == "n" and -question.n_sense in sweep.senses:
        is_all_lost = len(sweep.senses) == 1 and not np.isinf(results).any()
        return (np.zeros(count, np.int64), np.arange(count)) if is_all_lost else None
    if question.vacuous is None:
        lost = np.flatnonzero(sweep.is_refused | sweep.is_unreachable)
    else:
        results[sweep.unreachable], lost = float(question.vacuous), sweep.refused
    results[lost] = 0
    if not question.inverse.domain.integer:
        return results, lost
    if not sweep.large and np.isfinite(results.max()):
        return results.astype(np.int64), lost
    exact = [
        sweep.large.get(i) or (int(x) if math.isfinite(x) else x) for i, x in enumerate(results.tolist())
    ]
    return _integers(exact), lost
