"""Closed forms, by peeling invertible operations off an inequality one at a time."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

import sympy

from boundcalc.errors import BoundError
from boundcalc.formula.construction import build, substitute
from boundcalc.formula.nodes import Binder, Ranges, SpecialFunction
from boundcalc.formula.rewriting import extreme, is_exponential, logarithm
from boundcalc.formula.shapes import Powers, as_powers, plus, times
from boundcalc.formula.spans import sign_of, span
from boundcalc.formula.special.minimum import Minimum
from boundcalc.formula.stable import HeldPower, Log1p, written_out


class Isolated(NamedTuple):
    """`core >= level` if `sense` is 1, else `core <= level`; only `core` holds the target.

    It is equivalent to the original inequality wherever every guard is positive.
    """

    core: sympy.Expr
    level: sympy.Expr
    sense: int
    guards: tuple[sympy.Expr, ...] = ()

    def step(self, core: sympy.Expr, level: sympy.Expr, *guards: sympy.Expr, sign: int = 1) -> Isolated:
        return Isolated(core, level, self.sense * sign, (*self.guards, *guards))


def isolate(
    left: sympy.Expr,
    right: sympy.Expr,
    x: sympy.Symbol,
    ranges: Ranges,
    positive: Collection[sympy.Expr] = (),
) -> Isolated:
    """Peel `left <= right` as far as it goes. It is solved if the core is then x.

    The result is to be used only where the expressions in `positive` are so.

    >>> n, eps = sympy.symbols("n eps", positive=True)
    >>> isolate(3 / sympy.sqrt(n), eps, n, {})[:3]
    (n, 9/eps**2, 1)
    """
    if x not in right.free_symbols:
        start = Isolated(left, right, -1)
    elif x not in left.free_symbols:
        start = Isolated(right, left, 1)
    elif is_exponential(left) and sign_of(left, ranges) == 1 == sign_of(right, ranges):
        start = Isolated(logarithm(left, ranges) - logarithm(right, ranges), sympy.S.Zero, -1)
    else:
        start = Isolated(left - right, sympy.S.Zero, -1)
    return _Peeler(x, ranges, positive).peel(start)


class _Peeler:
    def __init__(self, x: sympy.Symbol, ranges: Ranges, positive: Collection[sympy.Expr] = ()) -> None:
        self.x, self.ranges = x, ranges
        self.positive = {node.primitive()[1] for node in positive}

    def peel(self, state: Isolated) -> Isolated:
        seen = {self.x}
        while state.core not in seen and self._moves(state.core):
            seen.add(state.core)
            try:
                following = self._one_operation(state)
                if not isinstance(state.core, sympy.Min | sympy.Max):  # whose branches have tried these
                    following = following or self._quadratic(state) or self._in_logs(state)
            except BoundError:  # the level is out of the operation's reach, as 0 is for 1/x
                break
            if following is None or following.level.has(sympy.zoo, sympy.nan, sympy.I):
                break
            state = following
        # Factors that are positive by their form need no test, and could underflow in one.
        guards = (sympy.Mul(*(f for f in sympy.Mul.make_args(g) if not f.is_positive)) for g in state.guards)
        return state._replace(guards=tuple(guard for guard in dict.fromkeys(guards) if guard != 1))

    def _moves(self, node: sympy.Expr) -> bool:
        return self.x in node.free_symbols

    def _sign(self, node: sympy.Expr) -> int:
        """The proved sign, or else the likely one. The caller guards on it either way."""
        return sign_of(node, self.ranges) or (-1 if node.could_extract_minus_sign() else 1)

    def _nonnegative(self, node: sympy.Expr) -> bool:
        return sign_of(node, self.ranges) == 1 or node.primitive()[1] in self.positive

    def _log(self, node: sympy.Expr) -> sympy.Expr:
        """A log as a person writes it: log(2/delta), not -log(delta/2)."""
        if is_exponential(node):
            return logarithm(node, self.ranges)
        return (
            -sympy.log(1 / node)
            if span(node, self.ranges).value[1] <= 1 and not node.is_Add
            else sympy.log(node)
        )

    def _one_operation(self, state: Isolated) -> Isolated | None:
        core, level = state.core, state.level
        moving = [part for part in core.args if self._moves(part)]
        still = [part for part in core.args if not self._moves(part)]
        if core.is_Add and still:
            return state.step(sympy.Add(*moving), level - sympy.Add(*still))
        if core.is_Mul and still:
            sign = self._sign(factor := sympy.Mul(*still))
            return state.step(sympy.Mul(*moving), level / factor, sign * factor, sign=sign)
        if isinstance(core, sympy.Min | sympy.Max):
            return self._extreme(state, moving, still)
        if len(moving) != 1:
            return self._sub_gamma(state)
        if isinstance(core, Minimum) and moving[0] is core.body and state.sense < 0:
            return self._through_minimum(state)
        if isinstance(core, sympy.exp):
            return state.step(moving[0], self._log(level), level)
        if isinstance(core, sympy.log | Log1p):
            return state.step(moving[0], sympy.exp(level) - int(isinstance(core, Log1p)))
        if isinstance(core, sympy.Pow | HeldPower):
            return self._power(state)
        if isinstance(core, SpecialFunction):
            position = core.args.index(moving[0])
            direction = core.directions_on(*(span(a, self.ranges).value for a in core.args))[position]
            if direction and (found := core.inverse(position, level)):
                return state.step(moving[0], found[0], *found[1], sign=direction)
        return None

    def _power(self, state: Isolated) -> Isolated | None:
        (base, exponent), level = state.core.args, state.level
        if self._moves(exponent):
            sign = self._sign(log_base := self._log(base))
            return state.step(exponent, self._log(level) / log_base, level, base, sign * log_base, sign=sign)
        if exponent.is_even and (-base).primitive()[1] in self.positive:
            base = -base
        if not (self._nonnegative(base) or (exponent.is_Rational and exponent.q > 1)):
            return None
        sign = self._sign(exponent)
        return state.step(base, build(sympy.Pow, level, 1 / exponent), level, sign * exponent, sign=sign)

    def _sub_gamma(self, state: Isolated) -> Isolated | None:
        """A power of t = x/(k + sqrt(k**2 + b x)), which is the root of x = 2 k t + b t**2."""
        powers = state.core.as_powers_dict() if state.core.is_Mul else {}
        power = powers.pop(self.x, sympy.S.Zero)
        if len(powers) != 1 or not (power.is_positive and -power in powers.values()):
            return None
        k, root = next(iter(powers)).as_independent(self.x, as_Add=True)
        line = as_powers(root.base, self.x) if root.is_Pow and root.exp == sympy.S.Half else None
        if not (line and line.keys() == {0, 1} and line[0] == k**2):
            return None
        if not all(map(self._nonnegative, (k, line[1], self.x))):
            return None
        t = build(sympy.Pow, state.level, 1 / power)
        return state.step(self.x, 2 * k * t + line[1] * t**2, state.level)

    def _extreme(self, state: Isolated, moving: list[sympy.Expr], still: list[sympy.Expr]) -> Isolated | None:
        """Solve each branch; a maximum stays under a level if all do, a minimum if any does."""
        is_maximum = isinstance(state.core, sympy.Max)
        branches = []
        for part in sorted(moving, key=lambda part: not part.has(SpecialFunction, Binder)):
            branches.append(self.peel(state.step(part, state.level)))
            if len(moving) > 1 and branches[-1].core != self.x:  # the likeliest to fail were tried first
                return None
        guards = [(state.level - part) * (1 if is_maximum else -1) for part in still]
        if len(branches) == 1:
            return branches[0]._replace(guards=(*branches[0].guards, *guards))
        sense = branches[0].sense
        if any(branch.sense != sense for branch in branches):
            return None
        needs_all = is_maximum == (state.sense < 0)
        level = extreme(sympy.Max if needs_all == (sense > 0) else sympy.Min, *(b.level for b in branches))
        return Isolated(self.x, level, sense, (*guards, *(g for branch in branches for g in branch.guards)))

    def _through_minimum(self, state: Isolated) -> Isolated | None:
        """A minimum is under a level if any of its values is: solve for each, and take the best answer."""
        body, variable, low, high = state.core.args
        if (limit := state.core.at_an_end(self.ranges)) is not None:
            return state.step(limit, state.level)
        if body.has(sympy.ceiling, sympy.floor, sympy.Piecewise):
            return None
        ranges = {
            **self.ranges,
            variable: (span(low, self.ranges).value[0], span(high, self.ranges).value[1]),
        }
        inner = _Peeler(self.x, ranges).peel(Isolated(body, state.level, -1))
        if inner.core != self.x or (inner.sense < 0 and not self._nonnegative(self.x)):
            return None
        positive = [inner.level] if inner.sense < 0 else []
        inner = inner.step(self.x, inner.level, *positive)
        tests = [
            guard for guard in inner.guards if variable in guard.free_symbols and sign_of(guard, ranges) != 1
        ]
        guards = [guard for guard in inner.guards if variable not in guard.free_symbols]
        cost = written_out(inner.level) ** inner.sense
        if tests:
            cost = sympy.Piecewise((cost, sympy.And(*(written_out(t) > 0 for t in tests))), (sympy.oo, True))
            if not cost.free_symbols <= body.free_symbols | state.level.free_symbols | {variable}:
                return None  # SymPy has lifted a test out of an inner minimum, and its variable with it
        best = Minimum(cost, variable, low, high) ** inner.sense
        if inner.sense < 0:
            guards.append(best)
        return Isolated(self.x, best, inner.sense, (*state.guards, *guards))

    def _in_logs(self, state: Isolated) -> Isolated | None:
        if not (is_exponential(state.core) and self._nonnegative(state.core)):
            return None
        core = logarithm(state.core, self.ranges)
        return None if isinstance(core, sympy.log) else state.step(core, self._log(state.level), state.level)

    def _quadratic(self, state: Isolated) -> Isolated | None:
        """Where the target enters through one part y, and the inequality is quadratic in a power of y."""
        y = sympy.Dummy("y", positive=True)
        logs = [part for part in state.core.atoms(sympy.log) if self._moves(part)]
        for part in [*logs[:1], self.x]:
            sign = sign_of(part, self.ranges)
            if sign and not self._moves(core := substitute(state.core, {part: sign * y})):
                powers = self._cleared(core, state.level, y)
                return None if powers is None else self._root_of(state, powers, sign * part)
        return None

    def _cleared(self, core: sympy.Expr, level: sympy.Expr, y: sympy.Symbol) -> Powers | None:
        """core - level, times any denominator that is known to be positive."""
        factors = sympy.Mul.make_args(core)
        below = sympy.Mul(*(f.base for f in factors if f.is_Pow and f.exp == -1 and f.base.is_Add))
        above, powers = as_powers(core * below, y), as_powers(below, y)
        if above is None or powers is None or not self._nonnegative(below):
            return None
        total = plus(above, times(powers, {sympy.S.Zero: -level}))
        return {k: c for k, c in total.items() if c != 0}

    def _root_of(self, state: Isolated, powers: Powers, y: sympy.Expr) -> Isolated | None:
        exponents = sorted(powers)
        if len(exponents) not in (2, 3) or exponents[1] - exponents[0] != exponents[-1] - exponents[-2]:
            return None
        first, last = powers[exponents[0]], powers[exponents[-1]]
        sign = sign_of(last, self.ranges) or -self._sign(first)
        a, c = sign * last, -sign * first  # now a*z**2 + b*z - c, with a and c positive
        if len(exponents) == 2:
            root = c / a
        else:
            b = sign * powers[exponents[1]]
            radical = sympy.sqrt(b**2 + 4 * a * c)
            root = 2 * c / (radical + b) if self._nonnegative(b) else (radical - b) / (2 * a)
        return state.step(y, build(sympy.Pow, root, 1 / (exponents[1] - exponents[0])), a, c, sign=sign)
