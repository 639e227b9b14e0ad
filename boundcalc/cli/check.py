"""The commands that test a claim: `check` and `falsify`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from boundcalc.cli.shared import ENTRY, JSON, PLOT, VALUES, assignments, emit, entry
from boundcalc.errors import BoundError, quoted

_SEED = click.option("--seed", default=0, show_default=True, help="The same seed gives the same report.")
_CONJECTURE = click.option(
    "--conjecture", metavar="NAME=FORMULA", help="Test your own formula for delta, eps or value instead."
)
# Keywords of the Python calls, which a name=value word must not reach.
_OPTIONS = {"distribution", "sample", "method", "trials", "seed", "executor", "progress"}


@click.command()
@ENTRY
@VALUES
@_CONJECTURE
@click.option("--method", metavar="NAME", help="exact, importance or monte_carlo.")
@click.option("--trials", metavar="NUMBER", help="Trials for each simulated scenario.")
@_SEED
@JSON
@PLOT
def check(
    name: str,
    values: tuple[str, ...],
    conjecture: str | None,
    as_json: bool,
    plot: Path | None,
    **options: Any,
) -> int:
    """Compare a bound with exact laws and simulations.

    With no values, it uses the entry's example. The exit status is 1 if the bound is violated.
    """
    from boundcalc import checking

    claim, parameters = _read(name, values, conjecture)
    report = checking.check(claim, **options, **parameters)
    emit(report, as_json, plot)
    return int(report.verdict == "violated")


@click.command()
@ENTRY
@VALUES
@_CONJECTURE
@_SEED
@JSON
@PLOT
def falsify(
    name: str, values: tuple[str, ...], conjecture: str | None, seed: int, as_json: bool, plot: Path | None
) -> int:
    """Search for a counterexample to a bound.

    Values that you give stay fixed. The exit status is 1 if there is a counterexample.
    """
    return search(*_read(name, values, conjecture), seed, as_json, plot)


def search(claim: Any, fixed: dict[str, Any], seed: int, as_json: bool, plot: Path | None) -> int:
    from boundcalc import checking

    _refuse_options(claim, fixed)
    report = checking.falsify(claim, seed=seed, **fixed)
    emit(report, as_json, plot)
    return int(report.verdict == "violated")


def _read(name: str, words: tuple[str, ...], conjecture: str | None) -> tuple[Any, dict[str, Any]]:
    claim, values = entry(name), assignments(words)
    _refuse_options(claim, values)
    if conjecture is None:
        return claim, values
    if claim.kind == "fact":
        raise BoundError(f"{claim.id} is a fact, and has no formula to replace.")
    if "side" in values:  # a conjecture is about one side, so choose it first
        claim = claim.given(side=values["side"])
    return claim.conjecture(**read_conjecture(conjecture)), values


def _refuse_options(claim: Any, values: dict[str, Any]) -> None:
    if options := _OPTIONS & values.keys():
        raise BoundError(f"{min(options)} is not a parameter of {claim.id}. See --help for the options.")


def read_conjecture(text: str) -> dict[str, Any]:
    subject, sign, formula = text.partition("=")
    if not sign:
        raise BoundError(f"Write the conjecture as delta=FORMULA, eps=... or value=...; got {quoted(text)}.")
    return {subject.strip(): formula}


def command(name: str) -> click.Command:
    return {"check": check, "falsify": falsify}[name]
