"""Fitting a formula to the page: a sum is broken into lines, and other wide parts get names."""

from __future__ import annotations

from collections.abc import Callable

import sympy
from sympy.printing.printer import Printer

from boundcalc.formula.construction import substitute
from boundcalc.formula.nodes import Binder
from boundcalc.formula.special.best_split import BestSplit, Terms
from boundcalc.formula.symbols import BoundVariable

#: The room on a line of an ordinary page, in letters.
LINE = 50


class _Abbreviation(sympy.Expr):
    """A name, then the variables of any integral or minimum around the part that it stands for."""

    is_commutative = True
    is_extended_real = True

    def _latex(self, printer: Printer) -> str:
        name, *variables = self.args
        return name.name + (f"({', '.join(map(printer._print, variables))})" if variables else "")


def width(node: sympy.Basic) -> float:
    """Roughly, in letters; fractions and cases are stacked."""
    if node.is_Rational:
        return min(max(abs(node.p), node.q).bit_length() * 0.27 + 0.7, 20)
    if node.is_Atom:
        return 1.3
    if node.is_Mul:
        below = [f.base if f.exp == -1 else f for f in node.args if f.is_Pow and f.exp.is_negative]
        above = [f for f in node.args if not (f.is_Pow and f.exp.is_negative)]
        return max(sum(map(width, above)), sum(map(width, below)) + 1) + 0.5
    if node.is_Pow:
        return width(node.base) + 0.7 * width(node.exp) + (0 if node.base.is_Atom else 1.5)
    if isinstance(node, sympy.Piecewise):
        return max(map(width, node.args)) + 6
    parts = sum(map(width, node.args))
    if isinstance(node, Binder):
        return parts + (9 if isinstance(node, BestSplit) else 14)
    return parts + (
        2 * (len(node.args) - 1) if node.is_Add or isinstance(node, Terms) else 4 + len(node.args) / 2
    )


def _widest_part(formula: sympy.Expr) -> sympy.Expr | None:
    """The widest part that fits a line."""
    parts = [
        part
        for node in sympy.preorder_traversal(formula)
        for part in node.args
        if isinstance(part, sympy.Expr) and not isinstance(part, Terms | _Abbreviation) and width(part) > 10
    ]
    # A root stays, so that it can be gathered with the roots beside it.
    fitting = [
        part for part in parts if width(part) <= LINE - 6 and not (part.is_Pow and part.exp == sympy.S.Half)
    ]
    # A sum of many short terms fits on several lines.
    return max(fitting or [part for part in parts if part.is_Add], key=width, default=None)


class Breaker:
    """The abbreviations of one document. Each is defined once, where it first appears."""

    def __init__(self, letter: str, latex: Callable[[sympy.Basic], str]) -> None:
        self._letter, self._latex = letter, latex
        self._names: dict[sympy.Expr, _Abbreviation] = {}

    def lines(self, formula: sympy.Expr, room: float, definitions: list[str]) -> list[str]:
        """The formula in lines of that width. Rows of an `align` for new names go into `definitions`."""
        if not formula.is_Add or width(formula) <= room:
            return [self._latex(self._shortened(formula, room, definitions))]
        lines, used = [""], 0.0
        for term in sorted(formula.as_ordered_terms(), key=lambda term: term.could_extract_minus_sign()):
            is_negative = term.could_extract_minus_sign()
            short = self._shortened(-term if is_negative else term, room - 4, definitions)
            if used and used + width(short) > room - 2:
                lines, used = [*lines, ""], 2
            text = self._latex(short)
            lines[-1] += " - " if is_negative else " + " if used else ""
            lines[-1] += rf"\left({text}\right)" if short.is_Add else text
            used += width(short) + 2
        return lines

    def _shortened(self, formula: sympy.Expr, room: float, definitions: list[str]) -> sympy.Expr:
        while width(formula) > room and (part := _widest_part(formula)) is not None:
            if part not in self._names:
                variables = sorted((s for s in part.free_symbols if isinstance(s, BoundVariable)), key=str)
                name = sympy.Symbol(f"{self._letter}_{{{len(self._names) + 1}}}")
                self._names[part] = _Abbreviation(name, *variables)
                rows = self.lines(part, LINE - 6, definitions)
                definitions.append(f"{self._latex(self._names[part])} &= " + r" \\ &\quad".join(rows))
            formula = substitute(formula, {part: self._names[part]})
        return formula
