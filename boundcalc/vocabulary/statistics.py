"""The nodes of a quantity's expression, and its text.

An expression is SymPy's, in three storeys: columns; row formulas of them, which may hold comparisons; and
any formula of statistics, each of which turns a row formula into one number.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Collection, Mapping
from typing import ClassVar

import sympy
from sympy.printing.printer import Printer

from boundcalc.errors import BoundError, suggestion
from boundcalc.formula import printing
from boundcalc.formula.parser import Grammar
from boundcalc.formula.rewriting import rebuilt
from boundcalc.formula.symbols import BoundVariable

#: Room for some ten thousand weights.
_MAX_LENGTH = 200_000
_LONGEST_LIST = 6


class RowValue(BoundVariable):
    """One draw of a variable. In a kernel, X[2] is the draw in its second row."""

    __slots__ = ()

    @property
    def variable(self) -> str:
        return self.name.partition("[")[0]

    @property
    def row(self) -> int:
        """Counted from 1; or 0, outside a kernel."""
        return int(self.name.partition("[")[2][:-1] or 0)

    def _latex(self, printer: Printer) -> str:
        name = printing.latex(sympy.Symbol(self.variable))
        name = re.sub(r"^\\mathrm\{([A-Za-z])(\d+)\}$", r"\1_{\2}", name)
        return f"{{{name}}}^{{({self.row})}}" if self.row else name


def column(variable: str, row: int = 0) -> RowValue:
    return RowValue(f"{variable}[{row}]" if row else variable, real=True)


def columns_in(expression: sympy.Basic) -> list[RowValue]:
    return sorted(expression.atoms(RowValue), key=lambda found: found.name)


def replaced(formula: sympy.Expr, parts: Mapping[sympy.Expr, sympy.Expr]) -> sympy.Expr:
    """As `xreplace`, which takes seconds to compare the arguments of a long maximum."""
    if formula in parts:
        return parts[formula]
    return rebuilt(formula, (replaced(argument, parts) for argument in formula.args))


def in_row(formula: sympy.Expr, row: int) -> sympy.Expr:
    return replaced(formula, {found: column(found.variable, row) for found in columns_in(formula)})


class Node(sympy.Function):
    is_real = True
    is_number = False


class Indicator(Node):
    """1 where it holds, and 0 elsewhere."""

    sign: ClassVar[str]
    latex_sign: ClassVar[str]

    def _sympystr(self, printer: Printer) -> str:
        return f"({printer.doprint(self.args[0])} {self.sign} {printer.doprint(self.args[1])})"

    def _latex(self, printer: Printer, exp: str | None = None) -> str:
        left, right = map(printer._print, self.args)
        return rf"\mathbf{{1}}\left[{left} {self.latex_sign} {right}\right]"


class Above(Indicator):
    sign = latex_sign = ">"


class AtLeast(Indicator):
    sign, latex_sign = ">=", r"\ge"


class Same(Indicator):
    sign, latex_sign = "==", "="


class Statistic(Node):
    """One number from all the rows. Its first argument is the row formula."""

    spelling: ClassVar[str]
    #: How it is written in LaTeX; and how its true value is written, as text and in LaTeX.
    notation: ClassVar[str] = ""
    truth: ClassVar[tuple[str, str]] = ("E {call}", r"\mathbb{{E}}\, {call}")

    @property
    def formula(self) -> sympy.Expr:
        return self.args[0]

    def _sympystr(self, printer: Printer) -> str:
        return f"{self.spelling}({', '.join(_bare(printer, argument) for argument in self.args)})"

    def _latex(self, printer: Printer, exp: str | None = None) -> str:
        inside, name = ", ".join(map(printer._print, self.args)), printing.latex_text(self.spelling)
        call = (self.notation or r"\operatorname{{{name}}}\left({0}\right)").format(inside, name=name)
        return call if exp is None else rf"\left({call}\right)^{{{exp}}}"


def _bare(printer: Printer, node: sympy.Expr) -> str:
    text = printer.doprint(node)
    return text[1:-1] if isinstance(node, Indicator) else text


class SampleMean(Statistic):
    spelling, notation = "mean", r"\,\overline{{{0}}}"  # or the bars of a product would join
    truth = "E[{0}]", r"\mathbb{{E}}\left[{0}\right]"


class Total(Statistic):
    spelling = "sum"


class WeightedSum(Statistic):
    """Its other arguments are the weights, one for each row."""

    spelling = "weighted_sum"


class Variance(Statistic):
    """The unbiased sample variance."""

    spelling = "var"
    truth = "Var[{0}]", r"\operatorname{{Var}}\left[{0}\right]"


class StandardDeviation(Statistic):
    spelling = "std"
    truth = "sqrt(Var[{0}])", r"\sqrt{{\operatorname{{Var}}\left[{0}\right]}}"


class UStatistic(Statistic):
    """The average of a kernel over all ordered choices of distinct rows."""

    spelling = "u_statistic"
    truth = SampleMean.truth


class RunningMaximum(Statistic):
    """The largest of the centred sums of the first 1, 2, ... rows. Its true value is taken as 0."""

    spelling, truth = "running_max", ("0", "0")


class RunningAbsoluteMaximum(RunningMaximum):
    spelling = "running_abs_max"


class MeanNorm(Statistic):
    """The Euclidean norm of a mean of vectors."""

    spelling, notation = "norm_of_mean", r"\left\|\overline{{{0}}}\right\|"
    truth = "||E[{0}]||", r"\left\|\mathbb{{E}}\left[{0}\right]\right\|"


class MeanDistance(Statistic):
    """The Euclidean distance from a mean of vectors to its expectation."""

    spelling, notation = "distance_of_mean", r"\left\|\overline{{{0}}} - \mathbb{{E}}\left[{0}\right]\right\|"
    truth = "0", "0"


class Label(BoundVariable):
    """The name of a Python function."""

    __slots__ = ()


class Call(Statistic):
    """A Python function of whole columns. Its first argument is a `Label`."""

    spelling = "call"


class _ReadableCall(Call):
    """Written as f(X). The parser needs call(f, X), to tell a Python function from a slip."""

    def _sympystr(self, printer: Printer) -> str:
        return f"{self.args[0].name}({', '.join(_bare(printer, argument) for argument in self.args[1:])})"

    def _latex(self, printer: Printer, exp: str | None = None) -> str:
        name, inside = printing.latex_text(self.args[0].name), ", ".join(map(printer._print, self.args[1:]))
        call = rf"\operatorname{{{name}}}\left({inside}\right)"
        return call if exp is None else rf"\left({call}\right)^{{{exp}}}"


_OF_ONE_FORMULA = (SampleMean, Total, Variance, StandardDeviation, UStatistic, RunningMaximum)
STATISTICS: dict[str, type[Statistic]] = {
    kind.spelling: kind
    for kind in (*_OF_ONE_FORMULA, RunningAbsoluteMaximum, MeanNorm, MeanDistance, WeightedSum, Call)
}
COMPARISONS: dict[type, Callable[[sympy.Expr, sympy.Expr], sympy.Expr]] = {
    ast.Gt: Above,
    ast.GtE: AtLeast,
    ast.Lt: lambda left, right: Above(right, left),
    ast.LtE: lambda left, right: AtLeast(right, left),
    ast.Eq: Same,
    ast.NotEq: lambda left, right: 1 - Same(left, right),
}


def statistics_in(expression: sympy.Basic) -> list[Statistic]:
    return sorted(expression.atoms(Statistic), key=sympy.default_sort_key)


def order_of(statistic: Statistic) -> int:
    """How many rows one of its terms takes."""
    if isinstance(statistic, Variance | StandardDeviation):
        return 2
    return max([1, *(found.row for found in columns_in(statistic))])


def shortened(expression: sympy.Expr) -> sympy.Expr:
    """For reading only: a long list of weights is cut short, and a function is written f(X)."""
    long = [node for node in expression.atoms(WeightedSum) if len(node.args) > _LONGEST_LIST + 1]
    parts = {node: WeightedSum(*node.args[:4], _Written("...", r"\dots")) for node in long}
    parts |= {node: _ReadableCall(*node.args) for node in expression.atoms(Call)}
    return replaced(expression, parts)


def true_value_of(expression: sympy.Expr) -> sympy.Expr:
    """For reading only: the expression with each statistic replaced by its true value."""

    def written(node: Statistic) -> sympy.Expr:
        if node.truth[0] == "0":
            return sympy.S.Zero
        plain = printing.text(node.formula)
        plain = plain[1:-1] if isinstance(node.formula, Indicator) else plain
        return _Written(
            node.truth[0].format(plain, call=printing.text(node)),
            node.truth[1].format(printing.latex(node.formula), call=printing.latex(node)),
        )

    return replaced(expression, {node: written(node) for node in expression.atoms(Statistic)})


class _Written(sympy.Function):
    """A piece of notation, as text and in LaTeX."""

    is_number = False

    def __new__(cls, *forms: str | sympy.Symbol, **_: object) -> _Written:
        return super().__new__(cls, *(sympy.Symbol(str(form)) for form in forms))

    def _sympystr(self, _: Printer) -> str:
        return self.args[0].name

    def _latex(self, _: Printer, exp: str | None = None) -> str:
        return self.args[1].name if exp is None else rf"\left({self.args[1].name}\right)^{{{exp}}}"


def parse_quantity(text: str, variables: Collection[str] | None = None) -> sympy.Expr:
    """Read a quantity. Names other than `variables` are parameters; with None, those outside a statistic.

    >>> printing.text(parse_quantity("mean(X > 0.5) - c*Y.var()"))
    'mean(X > 1/2) - c*var(Y)'
    """
    grammar = _QuantityGrammar(text, variables)
    return grammar.value(grammar.tree, 0)


class _QuantityGrammar(Grammar):
    longest = _MAX_LENGTH

    def __init__(self, text: str, variables: Collection[str] | None) -> None:
        super().__init__(text)
        self._variables, self._is_inside = variables, False

    def extended(self, node: ast.expr, depth: int) -> sympy.Expr:
        match node:
            case ast.Name(id=name) if self._is_variable(name):
                return column(name)
            case ast.Subscript(value=ast.Name(id=name), slice=ast.Constant(value=int(row))) if row > 0:
                if self._is_variable(name):
                    return column(name, int(row))
            case ast.Compare(left=left, ops=signs, comparators=rest) if all(
                type(sign) in COMPARISONS for sign in signs
            ):
                sides = [self.value(side, depth + 1) for side in (left, *rest)]
                links = zip(signs, sides, sides[1:], strict=False)
                return sympy.Mul(*(COMPARISONS[type(sign)](a, b) for sign, a, b in links))
            case ast.Call(func=ast.Attribute(value=subject, attr=name), args=rest, keywords=[]):
                return self._statistic(name, [subject, *rest], depth + 1)
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if name in _SPELLINGS:
                return self._statistic(name, arguments, depth + 1)
        return super().extended(node, depth)

    def _is_variable(self, name: str) -> bool:
        if self._variables is None:
            return self._is_inside and name not in ("pi", "inf", "n")
        return name in self._variables

    def unknown_function(self, name: str, known: Collection[str]) -> BoundError:
        return super().unknown_function(name, [*_SPELLINGS, *known])

    def _statistic(self, name: str, nodes: list[ast.expr], depth: int) -> sympy.Expr:
        if name not in _SPELLINGS:
            raise self.refusal(f"{name} is not a known statistic.{suggestion(name, _SPELLINGS)}")
        count = _SPELLINGS[name]
        if len(nodes) != count if count else len(nodes) < 2:
            wanted = {0: "two arguments or more", 1: "one argument", 2: "two arguments"}[count]
            raise self.refusal(f"{name} takes {wanted}, not {len(nodes)}")
        was_inside, self._is_inside = self._is_inside, True
        arguments = [self.value(node, depth) for node in nodes]
        self._is_inside = was_inside
        if name == "call":
            if not isinstance(nodes[0], ast.Name):
                raise self.refusal("call takes the name of a function first")
            arguments[0] = Label(nodes[0].id, real=True)
        return (_SHORTHANDS.get(name) or STATISTICS[name])(*arguments)


def covariance(first: sympy.Expr, second: sympy.Expr) -> sympy.Expr:
    """The unbiased sample covariance."""
    if first == second:
        return Variance(first)
    return UStatistic((in_row(first, 1) - in_row(first, 2)) * (in_row(second, 1) - in_row(second, 2)) / 2)


def covaried(kernel: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr] | None:
    """f and g in the first row, if the kernel is (f(1) - f(2)) (g(1) - g(2))."""
    constant, product = kernel.as_independent(RowValue, as_Add=False)
    if not product.is_Mul or len(product.args) != 2:
        return None
    later = [found for found in columns_in(kernel) if found.row > 1]
    f, g = (factor.as_independent(*later, as_Add=True)[0] for factor in product.args) if later else (0, 0)
    is_product = f != 0 != g and product.args == (f - in_row(f, 2), g - in_row(g, 2))
    return (constant * f, g) if is_product else None


def weighted_mean(formula: sympy.Expr, *weights: sympy.Expr) -> sympy.Expr:
    if not all(weight.is_Rational for weight in weights) or (total := sum(weights)) == 0:
        raise BoundError("The weights of a mean must be numbers, with a sum other than 0.")
    return WeightedSum(formula, *(weight / total for weight in weights))


_SHORTHANDS: dict[str, Callable[..., sympy.Expr]] = {"cov": covariance, "weighted_mean": weighted_mean}
#: How many arguments each takes; 0 for a list.
_SPELLINGS = dict.fromkeys(STATISTICS, 1) | {"cov": 2, "weighted_sum": 0, "weighted_mean": 0, "call": 0}
