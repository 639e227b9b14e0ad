"""Mathematics that a term declares, from which come both its plain text and its LaTeX.

A sentence holds LaTeX between dollar signs. There and in a quantity's notation, a {slot} stands for
an argument or for a term inside, and gets brackets where it needs them.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache

import sympy

from boundcalc.errors import BoundError
from boundcalc.formula import printing
from boundcalc.foundation.display import Math
from boundcalc.vocabulary.definitions import PLACEHOLDER, SLOT
from boundcalc.vocabulary.statistics import parse_quantity

#: How an argument is written.
Writer = Callable[[sympy.Basic], Math]

_GROUP = r"\{([^{}]*)\}"
#: From LaTeX to plain text, in order. The rules on groups work outwards, so they are repeated.
_GROUPS = {
    rf"\\[td]?frac{_GROUP}{_GROUP}": r"(\1)/(\2)",
    r"([_^])\{(-?\w+)\}": r"\1\2",
    rf"\\(?:text|math\w+|operatorname|boldsymbol) ?{_GROUP}": r"\1",
    rf"\\(?:wide)?(hat|bar|tilde) ?{_GROUP}": r"\2\1",
    rf"(?:(?<=[_^])|(?<=sqrt)){_GROUP}": r"(\1)",
}
_SIGNS = {
    r"\\(?:(?:left|right|[bB]ig[lr]?)\b|math\w+ |!)": "",
    r"\\(hat|bar|tilde) \\?([A-Za-z]+)": r"\2\1",
    r"\^\\top": "'",
    r"\^\*": "*",
    r"\\leq?\b": "<=",
    r"\\geq?\b": ">=",
    r"\\neq?\b": "!=",
    r"\\langle ?": "<",
    r" ?\\rangle": ">",
    r"\\(?:\||[lr]Vert)": "||",
    r"\\(?:[lr]vert|mid)": "|",
    r"\\[lc]?dots": "...",
    r"\\(?:cdot|times)": "*",
    r"\\to\b": "->",
    r"\\infty": "inf",
    r"\\Pr": "P",
    r"\\varepsilon": "eps",
    r" ?\\[,;: ] ?": " ",
    r"\\": "",
}
#: A slot that multiplies a letter or a number, and so is left out if it is 1.
_UNIT_FACTOR = r"(?<![/^_]){0} (?=[A-Za-z]\b|\|\w)|(?<=\d) {0}(?![_^])"
_TERM = Math("({0})", r"\left({0}\right)")
_UPRIGHT = re.compile(r"\\(?:text|math\w+|operatorname)(?:\{[^{}]*\}| \w)")
_OPENS = re.compile(r"((^|[(\[{,=<>+]|\\[lg]e)\s*|(^|[\s(]|left)\|)$")
_CLOSES = re.compile(r"\||\s*($|[-)\]},=<>+]|\\[lg]e\b|\\right)")
_ENCLOSED = re.compile(r"\([^()]*\)|\[[^][]*\]|\{[^{}]*\}|\|\|[^|]+\|\||\|[^|]+\|")


@cache
def plain(latex: str) -> str:
    r"""A formula as it would be typed in ASCII.

    >>> plain(r"\mathbb{E} \|\hat w - w^*\|_2 \le \sqrt{\ln(1/\delta)}")
    'E ||what - w*||_2 <= sqrt(ln(1/delta))'
    """
    before = None
    while before != latex:
        before = latex
        for pattern, replacement in _GROUPS.items():
            latex = re.sub(pattern, replacement, latex)
    for pattern, replacement in _SIGNS.items():
        latex = re.sub(pattern, replacement, latex)
    return latex


def checked(sentence: str) -> str:
    """An author's sentence, if its dollar signs pair up around plain mathematical notation."""
    pieces = sentence.split("$")
    if len(pieces) % 2 == 0 or not all(map(str.strip, pieces[1::2])):
        raise BoundError("each formula in its text must stand between two single dollar signs.")
    for formula in pieces[1::2]:
        printing.checked_latex(formula)
    return sentence


def is_sum(text: str) -> bool:
    """Whether a plain formula has a sign outside all its brackets."""
    count = 1
    while count:
        text, count = _ENCLOSED.subn("x", text)
    return text.startswith("-") or " + " in text or " - " in text


def is_size(text: str, side: str | None) -> bool:
    """Whether it is an absolute value or a norm already, so that both sides need no more bars."""
    return side == "two" and text.startswith("|") and _ENCLOSED.fullmatch(text) is not None


def _needs_brackets(text: str, before: str, after: str) -> bool:
    opens, closes = _OPENS.search(before), _CLOSES.match(after)
    if (opens and closes) or (before.endswith("- ") and text.isdigit()):
        return False
    is_held = before.rstrip().endswith("/") or after.startswith(("^", "_")) or (not closes and "/" in text)
    return is_sum(text) or (not opens and text[:1].isdigit()) or (is_held and not re.fullmatch(r"\w+", text))


def written(expression: sympy.Basic) -> Math:
    return Math(printing.text(expression), printing.latex(expression))


def joined(separator: str, pieces: Sequence[Math]) -> Math:
    return Math(separator.join(p.plain for p in pieces), separator.join(p.latex for p in pieces))


def both(template: Math, slots: Mapping[str, Math]) -> Math:
    """Both forms of a template, with each slot written in."""

    def filled(form: str, brackets: str) -> str:
        def value(slot: re.Match[str]) -> str:
            if slot[1] not in slots:
                return slot[0]
            around = slot.string[: slot.start()], slot.string[slot.end() :]
            text: str = getattr(slots[slot[1]], form)
            return (
                brackets.format(text) if _needs_brackets(slots[slot[1]].plain.strip("`"), *around) else text
            )

        source: str = getattr(template, form)
        for name in (name for name, each in slots.items() if each.plain == "1"):
            source = re.sub(_UNIT_FACTOR.format(rf"\{{{name}\}}"), "", source)
        return SLOT.sub(value, source)

    return Math(filled("plain", "({})"), filled("latex", r"\left({}\right)"))


def sentence(wording: str, values: Mapping[str, Math], phrases: Mapping[str, Math], math: bool) -> Math:
    r"""Words with formulas and phrases in their slots. Without `math`, a dollar sign is a dollar sign.

    >>> sentence(r"50% have $\|w\| \le 2 {b}$", {"b": Math("a + 1", "a + 1")}, {}, math=True)
    Math(plain='50% have ||w|| <= 2 (a + 1)', latex='50\\% have $\\|w\\| \\le 2 \\left(a + 1\\right)$')
    """
    slots = {name: Math(value.plain, f"${value.latex}$") for name, value in values.items()} | dict(phrases)
    pieces = []
    for count, stretch in enumerate(wording.split("$") if math else [wording]):
        if count % 2:
            # Other brackets keep the slots from being read as LaTeX's groups.
            text = plain(SLOT.sub(r"⟦\1⟧", stretch)).replace("⟦", "{").replace("⟧", "}")
            formula = both(Math(text, stretch), values)
            pieces.append(Math(formula.plain, f"${formula.latex}$"))
            continue
        for index, piece in enumerate((SLOT if math else PLACEHOLDER).split(stretch)):
            words = f"{{{piece}}}" if index % 2 else piece
            pieces.append((index % 2 and slots.get(piece)) or Math(words, printing.latex_text(words)))
    return joined("", pieces)


def explanation(reason: str, write: Writer) -> Math:
    """A rule's reason, with LaTeX between dollar signs and formulas in the parameters between backticks."""
    words = reason.split("`")
    try:
        values = {f"v{count}": write(parse_quantity(text)) for count, text in enumerate(words[1::2])}
        words[1::2] = (f"{{{name}}}" for name in values)
        return sentence(checked("".join(words)), values, {}, math=True)
    except BoundError:  # a file may hold any text
        return Math(reason, printing.latex_text(reason))


def indexed(form: Math, indices: Sequence[str], is_marked: bool) -> Math:
    """A notation with its indices: at each @ that it declares, or else on the whole."""
    short, full = "".join(indices), ",".join(indices)
    if is_marked and "@" in form.latex:
        # A letter that has a subscript already takes them above.
        text = re.sub(r"(_\w+)@", rf"\1^({short})" if indices else r"\1", form.plain)
        latex = re.sub(r"(_\w|_\{\{?\w+\}?\})@", rf"\1^{{({full})}}" if indices else r"\1", form.latex)
        return Math(text.replace("@", short and f"_{short}"), latex.replace("@", full and f"_{{{full}}}"))
    if not indices:
        return form
    if form.plain.isalpha() and "_" not in form.latex:
        return Math(f"{form.plain}_{short}", f"{{{form.latex}}}_{{{full}}}")
    return Math(f"({form.plain})_{short}", rf"\left({form.latex}\right)_{{{full}}}")


def composed(
    form: Math,
    values: Mapping[str, Math],
    parts: Sequence[Callable[[tuple[str, ...]], tuple[str, str]]],
    indices: tuple[str, ...],
) -> Math:
    """A notation with those of its parts, each of which is a function of its indices.

    A # is a new index that the parts carry. Of "{0} + ...", each part is a term, numbered if it has a twin.
    """
    inner = [Math(*part(indices)) for part in parts]
    form = indexed(form, indices, is_marked=True) if "@" in form.latex else form
    if form.plain.endswith(" + ..."):
        numbered = [
            Math(*part((*indices, str(count)))) if inner.count(each) > 1 else each
            for count, (part, each) in enumerate(zip(parts, inner, strict=True), 1)
        ]
        return joined(" + ", [both(_TERM, {"0": each}) if is_sum(each.plain) else each for each in numbered])
    if "#" in form.plain:
        used = letters_in(" ".join([*indices, *(each.latex for each in (*inner, *values.values()))]))
        index = next((letter for letter in "kjilmqr" if letter not in used), f"k_{{{len(indices)}}}")
        inner = [Math(*part((*indices, index))) for part in parts]
        form = Math(*(text.replace("}#", "}").replace("#", index) for text in (form.plain, form.latex)))
    return both(form, {**values, **{str(count): each for count, each in enumerate(inner)}})


def letters_in(latex: str) -> set[str]:
    r"""The Latin and Greek letters that a formula uses, outside its slots, words and operators.

    >>> sorted(letters_in(r"\mathbb{E} \sup_h \operatorname{err}(h) \le \gamma {n}"))
    ['\\gamma', 'h']
    """
    tokens = re.findall(r"\\[A-Za-z]+|[A-Za-z]", _UPRIGHT.sub(" ", SLOT.sub(" ", latex)))
    return {t for t in tokens if len(t) == 1 or printing.letter_of(t[1:])}
