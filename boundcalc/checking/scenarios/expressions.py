"""Any quantity that is written as an expression in samples, under the laws that its facts allow."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction

import numpy as np
import sympy

from boundcalc.checking.allowed_laws import (
    HALF,
    ONE,
    ZERO,
    ExactFacts,
    LawShape,
    critical_masses,
    described,
    discrete_law,
    in_fractions,
    normal_law,
    short,
)
from boundcalc.checking.declarations import has_free_differences, probe_all
from boundcalc.checking.error_laws import Evaluator
from boundcalc.checking.laws.rows import RowLaw
from boundcalc.checking.scenarios import Case, Cases, Inapplicable, Setting, scenario
from boundcalc.checking.scenarios.sums import INDEPENDENCE
from boundcalc.errors import BoundError
from boundcalc.formula.symbols import symbol
from boundcalc.quantities.evaluation import computed
from boundcalc.vocabulary.expressions import EXPRESSION, Expression
from boundcalc.vocabulary.statistics import SampleMean, Total, column

_RANGES = ("bounded", "common_interval", "unit_interval")
#: The hypotheses of an entry from which the facts about its sample are read.
_READ = (
    *INDEPENDENCE,
    *_RANGES,
    "without_replacement",
    "binary",
    "mean_equals",
    "mean_at_least",
    "variance_at_most",
    "sub_gaussian",
)
_MASSES = tuple(map(Fraction, ("0.3", "0.7", "0.1", "0.9", "0.02", "0.98")))
_RANDOM_SHAPES = 8
Shapes = Mapping[str, LawShape]


@scenario(EXPRESSION, meets=("sample_fact", *_READ), milliseconds=10)
def allowed_laws(s: Setting) -> Cases:
    evaluator = Evaluator(_fixed(s))
    # Array elements of work for one law that is listed, and how many laws are simulated.
    elements, spare = (6e5, 3) if s.searching else (3e6, 4)
    if s.searching and s.log_delta <= math.log(1e-3):  # draws can then show only a gross error
        spare = 0 if evaluator.may_list else 1
    seen, need = set(), "the facts allow a law"
    for laws in _laws(s, evaluator):
        if not (evaluator.may_list or spare):
            break
        if (label := described(laws)) in seen:
            continue
        seen.add(label)
        try:
            found = evaluator.listed(laws, s.log_delta - 25, elements)
            if found is None and spare:
                found, spare = evaluator.simulated(laws, s.event, s.rng, 2 * elements), spare - 1
        except Inapplicable as problem:
            need = str(problem)
            continue
        if found:
            need = ""
            yield Case(
                label, found.law, note=found.note, from_below=found.is_partial, doubt=found.doubt, laws=laws
            )
    s.require(not need, need)


def _fixed(s: Setting) -> Expression:
    """The expression at the values of this point."""
    written = s.quantity.expression
    assert written is not None
    is_once = all(len(s.each(name)) < 2 for name in _READ) and sum(name in s for name in _RANGES) < 2
    s.require(is_once, "each fact is stated once")
    fixed = written.substituted(
        {symbol(name): sympy.Rational(s.quantity.exact(name)) for name in s.quantity.expressions}
    )
    for sample in fixed.samples:
        is_whole = sample.size.is_Integer and 1 <= sample.size <= (sample.population or 10**15)
        s.require(is_whole, "each sample's size is a whole number, at most 1e15")
    for function in fixed.functions:
        s.require(function.code, f"{function.name} had its code, which a file does not keep")
        s.require(
            sum(sample.size for sample in fixed.samples) <= 10**5, "a function gets at most 100,000 rows"
        )
    if has_free_differences(written):
        try:
            probe_all(fixed)
        except BoundError:
            raise Inapplicable("the function keeps to the differences that are declared") from None
    return fixed


def _laws(s: Setting, evaluator: Evaluator) -> Iterator[tuple[RowLaw, ...]]:
    """A law for each sample. The likeliest to do harm come first."""
    samples = evaluator.expression.samples
    facts = {
        name: in_fractions(own) for each in samples for name, own in zip(each.names, each.facts, strict=True)
    }
    n, signs = max(int(sample.size) for sample in samples), _signs(evaluator, facts)
    far = short(min(max(4 * n * abs(float(s.level)), 1), 1e30), 1)
    normals = [normal_law(sample, facts, signs) for sample in samples]
    for index, shapes in enumerate(_shapes(s, facts, signs, n)):
        laws = [discrete_law(sample, facts, shapes, far) for sample in samples]
        if all(laws):
            yield tuple(filter(None, laws))
            if index == 0 and any(normals) and evaluator.is_polynomial:
                yield tuple(filter(None, (normal or law for normal, law in zip(normals, laws, strict=True))))


def _signs(evaluator: Evaluator, facts: Mapping[str, ExactFacts]) -> dict[str, int]:
    """Whether the quantity rises or falls with each variable, at one point inside the ranges."""
    leaves = {}
    for index, (name, own) in enumerate(facts.items()):
        low, high = own.mean
        low = low if low > -math.inf else min(high, 1) - 1
        high = high if high < math.inf else low + 1
        leaves[column(name)] = float(low) + float(high - low) * (
            0.55 + 0.2 * (np.arange(len(facts) + 1) == index)
        )
    statistics = {
        each: computed(each.formula, leaves) if isinstance(each, SampleMean | Total) else np.ones(())
        for each in evaluator.statistics
    }
    values = computed(evaluator.expression.formula, statistics) + np.zeros(len(facts) + 1)
    return {name: -1 if values[index] < values[-1] else 1 for index, name in enumerate(facts)}


def _shapes(
    s: Setting, facts: Mapping[str, ExactFacts], signs: Mapping[str, int], n: int
) -> Iterator[Shapes]:
    def together(mass: Fraction, turns: Mapping[str, int] = signs, is_centred: bool = False) -> Shapes:
        """Two opposite corners of the box."""
        rising = LawShape(mass, ZERO, is_centred, is_on_top=mass > HALF)
        falling = (
            LawShape(mass, mass / 2, True) if is_centred else LawShape(1 - mass, mass, is_on_top=mass < HALF)
        )
        return {name: rising if turn > 0 else falling for name, turn in turns.items()}

    yield together(HALF)
    critical = [mass for own in facts.values() for mass in critical_masses(own) if 0 < mass < 1]
    # One rare value, or none of a value that is expected, may be just likelier than the claim allows.
    rates = [math.exp(s.log_delta) * 1.5 / n, 1 / (n + 1), -math.expm1(0.95 * s.log_delta / n)]
    rare = [short(rate) for rate in rates if 1e-12 < rate < 0.999]
    yield from map(together, (*[*dict.fromkeys(critical)][:6], *_MASSES))
    yield together(HALF, {name: (-1) ** index for index, name in enumerate(facts)})
    yield together(HALF, dict.fromkeys(facts, 1))
    yield from (together(each) for mass in rare for each in (mass, 1 - mass))
    yield from (together(mass, is_centred=True) for mass in (*rare[:1], HALF))
    # The stream is the point's own, so that a search meets new laws and a check meets the same again.
    rng = np.random.default_rng((*s.seed, n))
    masses = [ZERO, ONE, HALF, HALF, *critical, *_MASSES[:4]]
    for _ in range(_RANDOM_SHAPES):
        shared, shapes = Fraction(int(rng.integers(1, 20)), 20), {}
        for name in facts:
            mass, start = [(shared, ZERO), (1 - shared, shared), (masses[rng.integers(len(masses))], ZERO)][
                rng.integers(3)
            ]
            cut = Fraction(int(rng.choice([5, 5, *range(1, 10)])), 10)
            span = [(ZERO, ONE), (ZERO, cut), (cut, ONE)][rng.integers(3)]
            shapes[name] = LawShape(mass, start, span=span, is_on_top=bool(rng.integers(2)))
        yield shapes
