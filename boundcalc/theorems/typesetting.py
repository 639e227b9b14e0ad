"""A theorem and its proof as LaTeX that needs amsmath only."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import sympy

from boundcalc.formula import printing
from boundcalc.formula.construction import substitute
from boundcalc.formula.named import NamedFunction
from boundcalc.formula.nodes import rational
from boundcalc.formula.printing import latex_text
from boundcalc.formula.spans import sign_of
from boundcalc.formula.symbols import names_in, symbol
from boundcalc.foundation.display import Math
from boundcalc.foundation.wording import alternatives
from boundcalc.theorems import rendering
from boundcalc.theorems.binding import ranges_of
from boundcalc.theorems.breaking import LINE, Breaker, width
from boundcalc.theorems.letters import assigned, conventions
from boundcalc.theorems.parameters import SUBJECTS, Parameter
from boundcalc.theorems.solvable import Solvable
from boundcalc.theorems.statement import Statement
from boundcalc.theorems.steps import premises_of
from boundcalc.vocabulary.mathematics import explanation, letters_in
from boundcalc.vocabulary.terms import Term

_HEADINGS = {"estimate": "Estimate", "fact": "Fact", "lower bound": "Lower bound"}
#: The width of a quantity's notation, in letters, for each character of its plain form.
_SQUEEZE = 0.85


def _values(step: Solvable) -> tuple[dict[sympy.Symbol, sympy.Expr], list[tuple[sympy.Symbol, sympy.Expr]]]:
    """The fixed values that are written into the formula, and those that are clearer beside it."""
    written, beside = {}, []
    for name, value in step.fixed.items():
        if value.is_Number and (
            name in SUBJECTS or not (value.is_Rational and value.q <= 12 and abs(value) <= 10**9)
        ):
            beside.append((symbol(name), value))
        elif value.is_Number:
            written[symbol(name)] = value
    return written, beside


def _formula(step: Solvable) -> sympy.Expr:
    return rendering.formula_of(step, substitute(step.form.expression, _values(step)[0]))


def _conditions(step: Statement) -> list[sympy.Basic]:
    """Those that the ranges of the parameters do not settle."""
    if not isinstance(step, Solvable):
        return []
    ranges = ranges_of(step.parameters)
    positive = {p.symbol for p in step.parameters.values() if p.is_positive}

    def is_settled(condition: sympy.Basic) -> bool:
        if condition.rel_op in ("<=", ">="):
            return sign_of(condition.gts - condition.lts, ranges) == 1
        bases = (condition.lhs - condition.rhs).as_powers_dict()
        is_nonzero = all(base.is_Rational or base in positive for base in bases)
        return (
            condition.rel_op in ("<", ">")
            and is_nonzero
            and sign_of(condition.gts - condition.lts, ranges) == 1
        )

    return [condition for condition in dict.fromkeys(step.conditions) if not is_settled(condition)]


def _stated(step: Statement) -> list[Parameter]:
    """The free parameters, but for the one whose place the formula takes."""
    subject = step.subject if isinstance(step, Solvable) else None
    inside = names_in(
        *(value for term in step.terms() for value in term.arguments.values()), *_conditions(step)
    )
    return [p for name, p in step.parameters.items() if name != subject or name in inside]


def _expressions(step: Statement) -> Iterator[sympy.Basic]:
    yield from (value for term in step.terms() for value in term.arguments.values())
    yield from (parameter.symbol for parameter in _stated(step))
    if isinstance(step, Solvable):
        yield from (_formula(step), *_conditions(step))
        pairs = rendering.fixed_values(step) if step.derivation else _values(step)[1]
        yield from (each for pair in pairs for each in pair)
        yield from (symbol(name) for name in ("eps", "delta") if name in step.parameters)


def _lettering(statement: Statement) -> tuple[dict[str, str], set[str]]:
    """The LaTeX for each name of a parameter or a function, and the letters that other things have."""
    steps = statement.steps[::-1]
    expressions = [expression for step in steps for expression in _expressions(step)]
    names = dict.fromkeys(s.name for e in expressions for s in sorted(e.atoms(sympy.Symbol), key=str))
    functions = {call.spelling for e in expressions for call in e.atoms(NamedFunction)}
    known = {name: each["latex"] for name, each in conventions()["functions"].items() if name in functions}

    def blank(value: sympy.Basic) -> Math:
        return Math("", printing.latex(value, dict.fromkeys([*names, *functions], "0")))

    declared = [blank(e).latex for e in expressions if not e.is_Atom]
    own: list[str] = []
    for step in steps:
        reason = step.derivation.reason if step.derivation else ""
        texts = [explanation(reason, blank), *(t.worded(blank) for t in step.terms() if t.math)]
        declared += [formula for text in texts for formula in re.split(r"(?<!\\)\$", text.latex)[1::2]]
        if isinstance(step, Solvable):
            for term in (term for term in step.terms() if term.notations):
                latex = term.notation(step.side, blank)[1]
                (declared if (term.math and not term.parts) or len(latex) == 1 else own).append(latex)
    # In the catalog n is always the sample size, and a user's own symbol may mention their parameters.
    taken = (letters_in(" ".join(declared)) - {"n"}) | (
        letters_in(" ".join(own)) - set(map(printing.letter_of, names))
    )
    chosen = {name: letter for step in statement.steps for name, letter in step.letters.items()}
    return assigned(names, chosen, taken) | known, taken


def letters_of(statement: Statement) -> dict[str, str]:
    """The LaTeX that the statement's document has for each name."""
    return _lettering(statement)[0]


def _title(step: Statement) -> str:
    return latex_text(
        step.title.replace("_", " ") if step.title == step.id or step.derivation else step.title
    )


def _listed(clauses: Sequence[str]) -> str:
    """Clauses may hold commas of their own."""
    if any(re.search("[,;] [a-z]{3}", clause) for clause in clauses) and clauses[1:]:
        return f"{'; '.join(clauses[:-1])}; and {clauses[-1]}"
    return alternatives(clauses, "and")


class _Typesetter:
    def __init__(self, statement: Statement) -> None:
        self._statement, self._steps = statement, statement.steps
        self._letters, taken = _lettering(statement)
        taken |= letters_in(" ".join(self._letters.values()))
        spare = [letter for letter in "AZWUVYCGHJ" if letter not in taken]
        part, self._whole, *_ = *spare, r"\Xi", r"\Upsilon"
        self._breaker = Breaker(part, self._latex)
        self._quantities: dict[str, str] = {}
        self._defined: set[str] = set()

    def _latex(self, expression: sympy.Basic) -> str:
        return printing.latex(expression, self._letters)

    def _write(self, expression: sympy.Basic) -> Math:
        return Math(printing.text(expression), self._latex(expression))

    def _suppositions(self, terms: Sequence[Term], conditions: Sequence[sympy.Basic]) -> list[str]:
        return [
            *(term.worded(self._write).latex for term in terms),
            *(f"${self._latex(c)}$" for c in conditions),
        ]

    def _equations(self, pairs: Sequence[tuple[sympy.Symbol, sympy.Expr]]) -> list[str]:
        def value(number: sympy.Expr) -> str:
            return (
                text
                if re.fullmatch(r"[-0-9.]{1,12}", text := rendering.typed(number))
                else self._latex(number)
            )

        return [f"${self._latex(x)} = {value(v)}$" for x, v in pairs]

    def _range(self, parameter: Parameter) -> str:
        x, domain = self._latex(parameter.symbol), parameter.domain
        low, high = (None if end is None else self._latex(rational(end)) for end in (domain.low, domain.high))
        below, above = (r"\le" if closed else "<" for closed in (domain.low_closed, domain.high_closed))
        if high:
            x = f"{low} {below} {x} {above} {high}" if low else f"{x} {above} {high}"
        elif low:
            x += rf" \ge {low}" if domain.low_closed else f" > {low}"
        # A meaning that holds notation of its own would bring in letters that the document does not have.
        words = parameter.meaning.partition(",")[0]
        if not re.fullmatch(r"(?!enters through)[-A-Za-z' ]{3,45}", words) or any(
            printing.letter_of(word) for word in words.split() if word != "a"
        ):
            words = parameter.name.replace("_", " ")
        notes = [] if printing.letter_of(words) else [latex_text(words)]
        notes += ["an integer"] if domain.integer else []
        return f"${x}$" + (f" ({', '.join(notes)})" if notes else "")

    def _claim(self, step: Statement, opening: str) -> Iterator[str]:
        """A sentence that ends in the claim on display, and then what is new in its notation."""
        if not isinstance(step, Solvable):
            claim = step.claim()
            if claim.latex == rf"\text{{{latex_text(claim.plain)}}}":
                yield f"{opening} the following holds. {latex_text(claim.plain)}"
            else:  # remarks that stand side by side on a screen get a line each
                rows = re.split(r"\\q?quad\b", claim.latex) if len(claim.latex) > 2 * LINE else [claim.latex]
                yield (
                    rf"{opening} \begin{{gather*}} "
                    + r" \\ ".join(filter(str.strip, rows))
                    + r" \end{gather*}"
                )
            return
        plain, latex = step.quantity.notation(step.side, self._write)
        shown, term = rendering.explained(step, self._write)
        clauses = []
        if (meaning := f"${shown.latex}$ is {term.worded(self._write).latex}") not in self._defined:
            clauses += [meaning] if shown.latex != self._latex(_formula(step)) else []
        if (size := len(plain) * _SQUEEZE) > LINE * 0.6:
            name = self._quantities.setdefault(latex, f"{self._whole}_{{{len(self._quantities) + 1}}}")
            clauses = [
                f"${name} = {latex}$" + (f", and {c}" if shown.latex != latex else c[len(latex) + 2 :])
                for c in clauses
            ]
            latex, size = name, 2
        self._defined.add(meaning)
        (left, remarks), formula = rendering.parts(step, Math(plain, latex), self._write), _formula(step)
        size = 4 if step.subject == "n" else size + (10 if step.subject == "delta" else 2)
        room = LINE - (4 if step is not self._statement else 0)
        is_broken = size > 14 and room - size < width(formula) and (width(formula) <= room - 4 or size > 26)
        definitions: list[str] = []
        rows = self._breaker.lines(formula, room - (4 if is_broken else size), definitions)
        for spelling in sorted({call.spelling for call in formula.atoms(NamedFunction)} - self._defined):
            self._defined.add(spelling)
            clauses += [known["text"]] if (known := conventions()["functions"].get(spelling)) else []
        clauses += self._equations(_values(step)[1])
        phrases = [words + (f" ${more.latex}$" if more else "") for words, more in reversed(remarks)]
        yield ", ".join([opening.rstrip(","), *phrases]) + ("," if phrases else "")
        end = "," if clauses or definitions else "."
        quantity, _, sign = left.latex.rpartition(" ")
        if is_broken or rows[1:]:
            start = rf"&{quantity} \\ &\quad {sign} " if is_broken else f"{quantity} &{sign} "
            yield r"\begin{align*} " + start + r" \\ &\qquad".join(rows) + end + r" \end{align*}"
        else:
            yield rf"\[ {left.latex} {rows[0]}{end} \]"
        if definitions:
            yield (
                r"with \begin{align*}"
                + ", \\\\\n".join(definitions)
                + ("," if clauses else ".")
                + r"\end{align*}"
            )
        if clauses:
            yield f"where {_listed(clauses)}."

    def theorem(self) -> Iterator[str]:
        statement = self._statement
        heading = _HEADINGS.get(statement.kind, "Theorem")
        heading = "Conjecture" if not statement.proved else "Assumption" if statement.is_assumed else heading
        yield rf"\paragraph{{{heading} ({_title(statement)}).}}"
        if ranges := list(map(self._range, _stated(statement))):
            yield f"Let {alternatives(ranges, 'and')}."
        assumed = self._suppositions(statement.hypotheses, _conditions(statement))
        assumed += [
            rf"\emph{{{_title(step)}}} holds, as stated in step {self._steps.number(step)}"
            for step in statement.assumed
        ]
        if assumed[1:]:
            items = ";\n".join(rf"\item{{}} {line}" for line in assumed)
            yield f"Suppose that\n\\begin{{itemize}}\n{items}.\n\\end{{itemize}}"
        elif assumed:
            yield f"Suppose that {assumed[0]}."
        yield from self._claim(statement, "Then" if assumed or ranges else "In general,")
        for label, _, rest in (c.partition(":") for c in statement.caveats() if isinstance(c, str)):
            yield rf"\par\smallskip\noindent\textsc{{\MakeLowercase{{{label}}}}}:{latex_text(rest)}"

    def proof(self) -> Iterator[str]:
        last = self._statement
        if not last.derivation:
            if last.proved and not (last.is_assumed and last.source == "your own"):
                yield rf"\paragraph{{Source.}} {latex_text(last.source.rstrip('.'))}."
            return
        yield r"\paragraph{Proof.}" if last.proved else r"\paragraph{Derivation.}"
        yield r"\begin{enumerate}"
        for step in self._steps:
            mark = " (assumption)" if step.is_assumed else "" if step.proved else " (unproved)"
            title = _title(step)
            yield rf"\item \emph{{{title[:1].upper()}{title[1:]}}}{mark}{self._basis(step)}"
            if step.derivation and isinstance(step, Solvable) and step.fixed:
                yield f"Put {alternatives(self._equations(rendering.fixed_values(step)), 'and')}."
            if step is last:
                yield "This gives the claim."
                continue
            earlier = [c for premise in premises_of(step) for c in _conditions(premise)]
            if assumed := self._suppositions(step.uses, [c for c in _conditions(step) if c not in earlier]):
                yield f"Suppose {'also ' if premises_of(step) else ''}that {_listed(assumed)}."
            yield from self._claim(step, "Then" if assumed else "Hence" if premises_of(step) else "We have")
        yield r"\end{enumerate}"

    def _basis(self, step: Statement) -> str:
        """The rest of the sentence that opens with the step's title, and the reason."""
        if not step.derivation:
            return "." if step.source == "your own" else f" [{latex_text(step.source.rstrip('.'))}]."
        numbers = [str(number) for number in sorted(set(map(self._steps.number, premises_of(step))))]
        basis = (
            f", from {'steps' if numbers[1:] else 'step'} {alternatives(numbers, 'and')}" if numbers else ""
        )
        return f"{basis}. {explanation(step.derivation.reason, self._write).latex}"


def typeset(statement: Statement, document: bool) -> str:
    setter = _Typesetter(statement)
    # Blackboard bold is in amssymb, which the reader may not have loaded.
    lines = [r"\providecommand{\mathbb}{\mathbf}", *setter.theorem(), *setter.proof()]
    if document:
        preamble = [r"\documentclass{article}", r"\usepackage{amsmath}", r"\begin{document}", r"\sloppy"]
        lines = [*preamble, r"\allowdisplaybreaks", *lines, r"\end{document}"]
    return "\n".join(lines) + "\n"
