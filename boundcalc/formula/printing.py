"""Expressions as text that the parser reads back, and as LaTeX."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache

import sympy
from flint import fmpq
from sympy.printing.latex import LatexPrinter, greek_letters_set
from sympy.printing.printer import Printer
from sympy.printing.str import StrPrinter

from boundcalc.errors import BoundError, quoted
from boundcalc.formula.named import NamedFunction
from boundcalc.formula.nodes import Binder, SpecialFunction
from boundcalc.formula.parser import parse, parse_condition
from boundcalc.formula.stable import HeldPower
from boundcalc.formula.symbols import bound_variable, names_in
from boundcalc.foundation.exact import show

_GREEK = {*greek_letters_set - {"omicron", "lamda"}, "lambda", "ell", "varepsilon", "varphi", "vartheta"}
_GREEK |= {"Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Upsilon", "Phi", "Psi", "Omega"}
_LATEX_SPECIALS = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
_NOTATION = """
    frac tfrac dfrac binom sqrt left right big Big bigl bigr Bigl Bigr middle
    text mathrm mathbf mathbb mathcal mathsf
    boldsymbol operatorname hat widehat bar overline tilde widetilde dot vec sum prod int sup inf max min arg
    lim limsup liminf log ln exp sin cos tanh det dim Pr le ge leq geq ne neq approx sim equiv propto preceq
    succeq prec succ in notin subset subseteq cup cap to mapsto rightarrow Rightarrow implies iff xrightarrow
    exists forall cdot cdots dots ldots times otimes odot circ pm mid top perp ast star prime dagger infty
    nabla partial ell langle rangle lfloor rfloor lceil rceil lvert rvert lVert rVert quad qquad colon
    varepsilon varphi vartheta lambda Lambda textbackslash textasciitilde textasciicircum textless textgreater
    textbar ensuremath H v c , ; : ! | { } _ & % $ # ` ' ^ ~ "
"""
_LATEX_COMMANDS = {*_NOTATION.split(), " "}
_LATEX_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030b\u030c\u0327", "`'^~\"Hvc", strict=True))
_LATEX_SIGNS = {"≤": r"\le", "≥": r"\ge", "±": r"\pm", "×": r"\times", "∞": r"\infty", "∈": r"\in"}


def text(expression: sympy.Basic) -> str:
    """Formula text, with roots gathered as a person would write them.

    >>> from boundcalc.formula.parser import parse
    >>> text(parse("width*sqrt(log(2/delta)/(2*n))"))
    'width*sqrt(log(2/delta)/(2*n))'
    """
    return _Text().doprint(_presentable(expression))


@lru_cache(maxsize=256)
def exact_text(expression: sympy.Basic) -> str:
    """Formula text for a file. Roots are gathered only where the parser scatters them again."""
    read = parse_condition if expression.is_Relational else parse
    readable = text(expression)
    return (
        readable if read(readable) == expression else _Text().doprint(_presentable(expression, gather=False))
    )


def latex(expression: sympy.Basic, letters: Mapping[str, str] | None = None) -> str:
    """LaTeX that needs amsmath only. `letters` has the LaTeX for the names of parameters and functions."""
    printer = _Latex({"ln_notation": True})
    printer.letters = letters or {}
    return printer.doprint(_presentable(expression))


def letter_of(name: str) -> str | None:
    r"""The LaTeX for a name that spells one letter, perhaps with a short index.

    >>> [letter_of(name) for name in ("b", "sigma_x", "n2", "width")]
    ['b', '\\sigma_{x}', 'n_{2}', None]
    """
    found = re.fullmatch(r"([A-Za-z]+)(?:_?([0-9]+)|_([A-Za-z]))?", name)
    stem = {"eps": "varepsilon", "lamda": "lambda"}.get(found[1], found[1]) if found else ""
    if not found or not (len(stem) == 1 or stem in _GREEK):
        return None
    index = found[2] or found[3]
    return (f"\\{stem}" if stem in _GREEK else stem) + (f"_{{{index}}}" if index else "")


def pretty(expression: sympy.Basic, unicode: bool = True) -> str:
    """The formula drawn in two dimensions, if that fits a terminal; otherwise as text."""
    if expression.has(Binder, SpecialFunction, HeldPower):
        return text(expression)
    drawn = sympy.pretty(_presentable(expression), use_unicode=unicode, wrap_line=False)
    return drawn if max(map(len, drawn.splitlines())) <= 100 else text(expression)


def latex_text(words: str) -> str:
    """Words escaped for LaTeX's text mode."""
    return "".join(_LATEX_SPECIALS.get(c) or _latex_character(c) for c in words)


def _latex_character(character: str) -> str:
    """LaTeX's default fonts hold ASCII and most accented letters, and stop at anything else."""
    if not character.isprintable():
        return " "
    base, *marks = list(unicodedata.normalize("NFD", character))
    if character.isascii() or character in "ßøØłŁæÆœŒ–—‘’“”":
        return character
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _LATEX_ACCENTS:
        return f"\\{_LATEX_ACCENTS[marks[0]]}{{{base}}}"
    name = unicodedata.name(character, "").removeprefix("GREEK SMALL LETTER ").lower()
    if name in greek_letters_set | {"lamda"} and name != "omicron":
        return rf"\ensuremath{{\{name.replace('lamda', 'lambda')}}}"
    return (
        rf"\ensuremath{{{_LATEX_SIGNS[character]}}}"
        if character in _LATEX_SIGNS
        else f"(U+{ord(character):X})"
    )


def checked_latex(source: str) -> str:
    """An author's LaTeX for a formula, if it is notation only: it cannot leave its place, or read files."""
    depth = 0
    for token in re.findall(r"\\[A-Za-z]+|\\.|\^\^|.", source, re.DOTALL):
        depth += (token == "{") - (token == "}")
        if token[0] == "\\":
            is_safe = token[1:] in _LATEX_COMMANDS or token[1:].lower() in greek_letters_set
        else:
            is_safe = (
                token not in ("^^", *"$%#&") and token.isascii() and (token.isprintable() or token == "\n")
            )
        if depth < 0 or not is_safe:
            raise BoundError(f"its LaTeX may hold only plain mathematical notation; got {quoted(token)}.")
    if depth:
        raise BoundError("its LaTeX has a brace that is never closed.")
    return source


def _presentable(node: sympy.Basic, gather: bool = True) -> sympy.Basic:
    if isinstance(node, Binder):
        name = node.variable.name
        while name in names_in(node.body):
            name += "_"
        if (variable := bound_variable(name)) != node.variable:
            node = node.xreplace({node.variable: variable})
    if not node.args:
        return node
    arguments = [_presentable(argument, gather) for argument in node.args]
    if node.is_Mul:
        return _with_one_root(arguments) if gather else _product(arguments)
    if arguments == list(node.args):
        return node
    plain = (
        node.is_Add
        or node.is_Pow
        or node.is_Relational
        or isinstance(node, sympy.Function | sympy.Min | sympy.Max)
    )
    return node.func(*arguments, evaluate=False) if plain else node.func(*arguments)


def _with_one_root(factors: list[sympy.Expr]) -> sympy.Expr:
    """SymPy scatters sqrt(x/(2*n)) into sqrt(2)*sqrt(x)/(2*sqrt(n)); this gathers it again."""
    roots = [f for f in factors if f.is_Pow and f.exp in (sympy.S.Half, -sympy.S.Half)]
    rest = [f for f in factors if f not in roots]
    if len(roots) > 1 and any(f.exp > 0 and not f.base.is_Number for f in roots):
        inside = [f.base if f.exp > 0 else sympy.Pow(f.base, -1, evaluate=False) for f in roots]
        if rest and rest[0].is_Rational and rest[0].q > 1 and (whole := sympy.Integer(rest[0].q)) in inside:
            inside[inside.index(whole)], rest[0] = 1 / whole, rest[0] * whole
        inside = [part for factor in inside for part in sympy.Mul.make_args(factor)]
        factors = [*rest, sympy.Pow(_product(inside), sympy.S.Half, evaluate=False)]
    return _product(factors)


def _product(factors: list[sympy.Expr]) -> sympy.Expr:
    number = sympy.Mul(*(f for f in factors if f.is_Rational))
    rest = [f for f in factors if not f.is_Rational]
    return sympy.Mul._from_args(rest if number == 1 else [number, *rest])


def _integer(value: int, power: str) -> str:
    """Digits; or, for a long integer that ends in many zeros in base 10 or 2, a power."""
    if abs(value) >= 10**30:
        digits = str(fmpq(value))
        head = digits.rstrip("0")
        twos = (value & -value).bit_length() - 1
        for factor, base, count in ((head, 10, len(digits) - len(head)), (str(fmpq(value >> twos)), 2, twos)):
            if len(factor) < 20:
                return ("" if factor == "1" else f"{factor}*") + power.format(base, count)
    return str(fmpq(value))


class _AddedFirst(Printer):
    """Writes mean - eps, where SymPy's alphabetical order gives -eps + mean."""

    def _as_ordered_terms(self, node: sympy.Expr, order: str | None = None) -> list[sympy.Expr]:
        terms = super()._as_ordered_terms(node, order)
        first = next((term for term in terms if not term.could_extract_minus_sign()), terms[0])
        return [first, *(term for term in terms if term is not first)]


class _Text(_AddedFirst, StrPrinter):
    def _print_Rational(self, number: sympy.Rational) -> str:
        above, below = (_integer(part, "{}**{}") for part in (number.p, number.q))
        result = above if number.q == 1 else f"{above}/({below})" if "*" in below else f"{above}/{below}"
        return f"({result})" if "*" in above and self._print_level > 1 else result

    _print_Integer = _print_Rational

    def _print_Function(self, call: sympy.Function) -> str:
        name = call.spelling if isinstance(call, NamedFunction) else type(call).__name__.lower()
        return f"{name.replace('ceiling', 'ceil')}({self.stringify(call.args, ', ')})"

    _print_Min = _print_Max = _print_Function

    def _print_Piecewise(self, node: sympy.Piecewise) -> str:
        branches = [
            self._print(v) + ("" if c is sympy.true else f" if {self._print(c)}") for v, c in node.args
        ]
        return f"({' else '.join(branches)})"

    def _print_And(self, node: sympy.Basic) -> str:
        return f"({self.stringify(node.args, ' and ' if isinstance(node, sympy.And) else ' or ')})"

    _print_Or = _print_And

    def _print_Exp1(self, _: sympy.Expr) -> str:
        return "exp(1)"

    def _print_Infinity(self, _: sympy.Expr) -> str:
        return "inf"

    def _print_NegativeInfinity(self, _: sympy.Expr) -> str:
        return "-inf"


class _Latex(_AddedFirst, LatexPrinter):
    letters: Mapping[str, str]

    def _print_Symbol(self, node: sympy.Symbol, style: str = "plain") -> str:
        name = node.name
        if name not in self.letters and name.rstrip("_") in self.letters:  # see _presentable
            return rf"\tilde{{{self.letters[name.rstrip('_')]}}}"
        letter = self.letters.get(name) or letter_of(name)
        return letter or rf"\{'mathrm' if name.isascii() else 'text'}{{{latex_text(name)}}}"

    def _print_log(self, call: sympy.Function, exp: str | None = None) -> str:
        """As ln(2/delta), which takes one line where a stacked fraction takes two."""
        above, below = sympy.fraction(call.args[0])
        if call.args[0].is_Integer or call.args[0].is_Symbol:
            inside = f"({self._print(call.args[0])})"
        elif above.is_Atom and below.is_Atom and below != 1:
            inside = f"({self._print(above)}/{self._print(below)})"
        else:
            inside = rf"\left({self._print(call.args[0])}\right)"
        return rf"\ln{inside}" if exp is None else rf"\ln^{{{exp}}}{inside}"

    def _print_Mul(self, node: sympy.Expr) -> str:
        # SymPy tests whether an exponent is constant by putting 0 into it, which a min or max of 1/n refuses.
        held = [f for f in node.args if isinstance(f, sympy.exp) and f.has(sympy.Min, sympy.Max)]
        if held and node.is_Mul:
            node = sympy.Mul._from_args([sympy.UnevaluatedExpr(f) if f in held else f for f in node.args])
        # Names of several letters run together unless they are spaced.
        product = re.sub(r"(\w) (?=\\mathrm)", r"\1 \\, ", super()._print_Mul(node))
        return re.sub(r"(\\mathrm\{[^{}]*\}(?:\^\{\w+\})?) (?=[\w\\])(?!\\right)", r"\1 \\, ", product)

    def _print_Rational(self, number: sympy.Rational) -> str:
        if max(abs(number.p), number.q) < 10**30:
            return super()._print_Rational(number)
        mantissa, _, exponent = show(fmpq(number.p, number.q), 12).partition("e")
        return rf"\left({mantissa} \cdot 10^{{{int(exponent)}}}\right)" if exponent else mantissa

    def _print_ExpBase(self, node: sympy.Expr, exp: str | None = None) -> str:
        return self._do_exponent(rf"\exp\left({self._print(node.args[0])}\right)", exp)

    def _print_Function(self, call: sympy.Function, exp: str | None = None) -> str:
        if not isinstance(call, NamedFunction):
            return super()._print_Function(call, exp)
        name = self.letters.get(call.spelling) or call.latex_name
        name = name or rf"\operatorname{{{latex_text(call.spelling)}}}"
        return self._do_exponent(rf"{name}\left({', '.join(map(self._print, call.args))}\right)", exp)
