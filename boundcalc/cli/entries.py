"""`list`, `show` and `solve`."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import click

from boundcalc.cli.shared import ENTRY, JSON, PLOT, VALUES, assignments, emit, entry
from boundcalc.errors import BoundError
from boundcalc.foundation.display import Displayed, Sheet, Table, bulleted


@click.command()
@click.argument("words", nargs=-1, help="Keep the entries that mention these words.")
@JSON
def list_entries(words: tuple[str, ...], as_json: bool) -> None:
    """List or search the catalog."""
    from boundcalc.catalog import search

    emit(search(" ".join(words)), as_json)


@click.command()
@ENTRY
@VALUES
@JSON
def show(name: str, values: tuple[str, ...], as_json: bool) -> None:
    """Print an entry's statement, hypotheses, parameters and source."""
    statement = entry(name)
    emit(statement.given(**assignments(values)) if values else statement, as_json)


@click.command()
@ENTRY
@click.argument("target", help="The parameter to solve for.")
@VALUES
@click.option("--side", metavar="SIDE", help="two (the default), upper or lower.")
@click.option("--digits", type=int, help="Significant digits, beyond those of a float.")
@JSON
@PLOT
@click.option("--against", metavar="NAME", help="The parameter along the picture's x axis.")
def solve(
    name: str,
    target: str,
    values: tuple[str, ...],
    side: str | None,
    digits: int | None,
    as_json: bool,
    plot: Path | None,
    against: str | None,
) -> None:
    """Solve an entry for one parameter, on the safe side."""
    statement, given = entry(name), assignments(values)
    if "=" in target:
        raise BoundError(
            f"Name the parameter to solve for first, as in: boundcalc solve {statement.id} n eps=..."
        )
    if option := next((key for key in ("digits", "errors") if key in given), None):
        raise BoundError(f"{option} is not a parameter of {statement.id}. See --help.")
    if side is not None and given.setdefault("side", side) != side:
        raise BoundError("side is given twice.")
    if against is not None and plot is None:
        raise BoundError("--against is the axis of a picture. Add --plot, or leave it out.")
    result = statement.solve(target, digits=digits, **given)
    if plot is not None:
        from boundcalc.plots import save

        save(plot, statement, target, against or natural_axis(statement, given), **given)
    emit(Solution(statement, target, given, result, digits), as_json)


def natural_axis(statement: Any, given: dict[str, Any]) -> str | None:
    """A parameter given as a list, or else the first that is given as a number."""
    names = [name for name in statement.parameters if isinstance(given.get(name), list | int | Fraction)]
    return min(names, key=lambda name: not isinstance(given[name], list), default=None)


@dataclass(frozen=True, repr=False)
class Solution(Displayed):
    """An answer beside the statement that it rests on."""

    statement: Any
    target: str
    given: dict[str, Any]
    result: Any
    digits: int | None

    def _plain(self, value: Any) -> Any:
        if hasattr(value, "tolist") or isinstance(value, list):
            return [self._plain(item) for item in (value if isinstance(value, list) else value.tolist())]
        if isinstance(value, Fraction):
            return float(value) if Fraction(1, 10**300) < abs(value) < 10**300 else str(value)
        if hasattr(value, "_mpf_") and self.digits:
            import mpmath

            # With four more digits, rounding the print stays within the answer's margin of safety.
            return mpmath.nstr(value, self.digits + 4)
        return value if isinstance(value, int | float | str) else str(value)

    def _is_vacuous(self, value: Any) -> bool:
        if self.statement.direction != "upper":
            return value == 0 and self.target in ("n", self.statement.subject, "delta", "eps")
        return (self.target, value) in (("delta", 1), ("log_delta", 0))

    def _worded(self, result: object, is_vacuous: bool) -> str:
        if is_vacuous:
            return f"{result}  (vacuous: the bound says nothing here)"
        return str(result) if self.statement.direction == "upper" else f"{result}  (necessary, never enough)"

    def to_dict(self) -> dict[str, Any]:
        result = self._plain(self.result)
        stated = self.statement.given(side=self.given.get("side", self.statement.side))
        vacuous = (
            [self._is_vacuous(r) for r in self.result]
            if isinstance(result, list)
            else self._is_vacuous(self.result)
        )
        return {
            "id": stated.id,
            "kind": stated.kind,
            "direction": stated.direction,
            "target": self.target,
            "result": result,
            self.target: result,
            "vacuous": vacuous,
            "given": {name: self._plain(value) for name, value in self.given.items()},
            "side": stated.side,
            "proved": stated.proved,
            "statement": stated.claim().plain,
            "hypotheses": stated.assumptions(),
        }

    def sheet(self) -> Sheet:
        data = self.to_dict()
        stated = self.statement.given(side=data["side"])
        blocks = [
            *stated.caveats(),
            f"By {stated.title}" + (f", side {stated.side}:" if stated.side else ":"),
        ]
        blocks += [
            stated.claim(),
            *bulleted("if:", data["hypotheses"]),
        ]
        if not isinstance(data["result"], list):
            return Sheet(f"{self.target} = {self._worded(data['result'], data['vacuous'])}", blocks)
        swept = {
            k: v for k, v in data["given"].items() if isinstance(v, list) and len(v) == len(data["result"])
        }
        results = list(map(self._worded, data["result"], data["vacuous"]))
        rows = [[str(cell) for cell in row] for row in zip(*swept.values(), results, strict=True)]
        return Sheet("", [Table([*swept, self.target], rows), *blocks])


def command(name: str) -> click.Command:
    return {"list": list_entries, "show": show, "solve": solve}[name]
