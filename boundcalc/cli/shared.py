"""What the commands share: how values are typed, and how results are printed."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any

import click

from boundcalc.errors import BoundError, quoted
from boundcalc.foundation.result import plain

ENTRY = click.argument("name", metavar="ID", help="A catalog id, or the path of your own .toml entry.")
VALUES = click.argument("values", nargs=-1, metavar="[NAME=VALUE]...", help="Such as eps=1% size=2^100.")
JSON = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
PLOT = click.option("--plot", type=Path, metavar="FILE", help="Also draw it: .png, .svg or .pdf.")


def flag(name: str) -> str:
    """The option for a keyword."""
    return "--" + name.replace("_", "-")


def typed_only(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were typed."""
    return {name: value for name, value in options.items() if value is not None and value != ()}


def _number(text: str, name: str) -> int | Fraction:
    """A value typed as 0.05, 5%, 1/20, 1e-9 or 2^1000, exactly: an int or a Fraction."""
    value = _value(text, name)
    if not isinstance(value, int | Fraction):
        raise BoundError(f"{name} must be a number such as 0.05, 5%, 1/20 or 2^10; got {quoted(text)}.")
    return value


def _value(text: str, name: str) -> Any:
    from boundcalc.formula.parser import parse

    if text.strip().lower() == "nan":
        raise BoundError(f"{name} must be a finite real number; got nan.")
    try:
        value = parse(text)
    except BoundError as problem:
        raise BoundError(f"{name}: {problem}") from None
    return value if not value.is_Rational else int(value) if value.is_Integer else Fraction(value.p, value.q)


def assignments(words: Iterable[str]) -> dict[str, Any]:
    """Read `name=value` words. A value is a number, a formula, or a list in brackets such as [1,2,4]."""
    values: dict[str, Any] = {}
    for word in words:
        name, sign, text = (part.strip() for part in word.partition("="))
        if not (name and sign and text):
            raise BoundError(f"Write each value as name=value, with no spaces; got {quoted(word)}.")
        if name in values:
            raise BoundError(f"{quoted(name)} is given twice.")
        if name == "side":
            values[name] = text
        elif text.startswith("[") and text.endswith("]"):
            values[name] = [_number(item, name) for item in text[1:-1].split(",")]
        elif "," in text and "(" not in text:  # 0,05 and 10,000 would be misread as lists
            raise BoundError(f"{quoted(word)} has a comma. Write 0.05 or 10000, or a list as [100,1000].")
        else:
            values[name] = _value(text, name)
    return values


def entry(name: str) -> Any:
    """A catalog id, or the path of an entry of the user's own."""
    from boundcalc import catalog

    return catalog.load(name) if name.lower().endswith(".toml") else catalog.get(name)


def emit(result: Any, as_json: bool, plot: Path | None = None) -> None:
    if plot is not None:
        from boundcalc.plots import save

        save(plot, result)
    print(json.dumps(plain(result), indent=2) if as_json else repr(result))
