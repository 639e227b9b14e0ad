"""`boundcalc derive`: the best bound on a quantity that is written as text."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from boundcalc.cli.check import read_conjecture, search
from boundcalc.cli.entries import Solution, natural_axis
from boundcalc.cli.shared import JSON, PLOT, assignments, emit
from boundcalc.errors import BoundError, quoted, suggestion
from boundcalc.foundation.display import Displayed, Sheet

if TYPE_CHECKING:
    from boundcalc.quantities import BestBound, Quantity, Routes

_ASKED = ("n", "eps", "delta")


@click.command()
@click.argument("quantity", help='Such as "mean(X) - mean(Y)" or "std(X)".')
@click.argument(
    "words",
    nargs=-1,
    metavar="[NAME=VALUE]...",
    help="Values, such as eps=2%; and facts about one variable, such as B.bounds=[1,2] or Y.n=500.",
)
@click.option("--n", "-n", metavar="NUMBER", help="The sample size.")
@click.option("--eps", metavar="NUMBER", help="The error to stay within.")
@click.option("--delta", metavar="NUMBER", help="The chance of failing to, such as 5%.")
@click.option("--binary", is_flag=True, help="Each variable is 0 or 1.")
@click.option("--bounds", nargs=2, metavar="LOW HIGH", help="Each variable lies between these.")
@click.option("--mean", nargs=2, metavar="LOW HIGH", help="Each true mean lies between these; inf is open.")
@click.option("--variance", metavar="NUMBER", help="An upper limit on the variance of each variable.")
@click.option("--variance-proxy", metavar="NUMBER", help="A sub-Gaussian variance proxy for each.")
@click.option(
    "--independent",
    is_flag=True,
    help="Each variable is a sample of its own. Otherwise they share their rows.",
)
@click.option(
    "--sample",
    multiple=True,
    metavar="NAMES",
    help='These variables, such as "A B", are a sample of their own.',
)
@click.option("--side", metavar="SIDE", help="two (the default), upper or lower.")
@click.option("--route", metavar="ID", help="Use only this route, or those through this theorem.")
@click.option("--closed-form", is_flag=True, help="Use the best elementary formula.")
@click.option("--routes", "every_route", is_flag=True, help="Also list what each route proves.")
@click.option("--latex", is_flag=True, help="Print the theorem and its proof as LaTeX.")
@click.option("--save", type=Path, metavar="FILE", help="Also write the bound to this .toml file.")
@click.option("--falsify", is_flag=True, help="Search for a counterexample to the bound.")
@click.option(
    "--conjecture", metavar="NAME=FORMULA", help="Search for a counterexample to your own delta or eps."
)
@JSON
@PLOT
def derive(
    quantity: str,
    words: tuple[str, ...],
    independent: bool,
    sample: tuple[str, ...],
    route: str | None,
    closed_form: bool,
    every_route: bool,
    latex: bool,
    save: Path | None,
    falsify: bool,
    conjecture: str | None,
    as_json: bool,
    plot: Path | None,
    **shared: Any,
) -> int:
    """Bound any quantity that you write, such as "mean(X) - mean(Y)".

    With all but one of n, eps and delta, it solves for that one. Otherwise it prints the theorem.
    """
    from boundcalc import catalog, plots, quantities

    options = {
        name: shared.pop(name) for name in (*_ASKED, "side")
    }  # the rest are facts about every variable
    own = [word for word in words if "." in word.partition("=")[0]]
    typed = [f"{name}={text}" for name, text in options.items() if text is not None]
    values = assignments([*(word for word in words if word not in own), *typed])
    written = _quantity(quantity, shared, own, sample, independent, set(values))
    chosen = values.pop("side", "two")
    if falsify or conjecture:
        if latex or save or every_route or (conjecture and (route or closed_form)):
            raise BoundError(
                "A search prints its report alone. Leave out the options that shape the theorem."
            )
        claim = (
            written.conjecture(side=chosen, **read_conjecture(conjecture))
            if conjecture
            else quantities.derive(written, side=chosen, route=route, closed_form=closed_form)
        )
        return search(claim, values, 0, as_json, plot)
    bound = quantities.derive(written, side=chosen, route=route, closed_form=closed_form)
    missing = [
        name for name in _ASKED if name in bound.parameters and not values.keys() & {name, f"log_{name}"}
    ]
    unset = bound.parameters.keys() - {*_ASKED, *values}
    is_sweep = any(isinstance(value, list) for value in values.values())
    target = missing[0] if len(missing) == 1 and (is_sweep or not unset) else None
    if not missing:
        raise BoundError("Leave out one of n, eps and delta, to solve for it.")
    if (plot and not target) or (every_route and (is_sweep or not target)):
        raise BoundError(
            "--plot and --routes need one value for every parameter but one of n, eps and delta."
        )
    if latex and (as_json or every_route):
        raise BoundError("--latex prints the theorem alone. Leave out --json and --routes.")
    solution = target and Solution(bound, target, values, bound.solve(target, **values), None)
    stated = bound.given(**{name: value for name, value in values.items() if not isinstance(value, list)})
    if not target and is_sweep:
        raise BoundError("A list needs a value for all but one of n, eps and delta.")
    if plot is not None:
        plots.save(plot, bound, target, natural_axis(bound, values), **values)
    if save is not None:
        catalog.save(bound, save)
    if latex:
        print(stated.latex(), end="")
    else:
        emit(_Derived(stated, solution or None, bound.routes(**values) if every_route else None), as_json)
    return 0


def _quantity(
    text: str,
    shared: dict[str, Any],
    own: list[str],
    samples: tuple[str, ...],
    independent: bool,
    parameters: set[str],
) -> Quantity:
    """Every name inside a statistic is a variable, unless it is given a value."""
    from boundcalc.quantities import from_text, variables
    from boundcalc.vocabulary.sample_arguments import SAMPLE_KEYS, VARIABLE_KEYS
    from boundcalc.vocabulary.statistics import columns_in, parse_quantity

    names = list(
        dict.fromkeys(x.variable for x in columns_in(parse_quantity(text)) if x.variable not in parameters)
    )
    if not names:
        raise BoundError(f"{quoted(text)} holds no statistic of a variable, such as mean(X).")
    facts = _own_facts(own, names)
    groups = [group.replace(",", " ").split() for group in samples]
    listed = [name for group in groups for name in group]
    for name in listed:
        if name not in names or listed.count(name) > 1:
            raise BoundError(f"--sample must name variables of the quantity, once each; got {quoted(name)}.")
    rest = [name for name in names if name not in listed]
    groups += [[name] for name in rest] if independent else [rest] if rest else []
    made: list[Quantity] = []
    for group in groups:
        keys: dict[str, Any] = {}
        for key in VARIABLE_KEYS:
            each = [facts[name].get(key, shared[key]) for name in group]
            if key in ("bounds", "mean"):
                each = [
                    x if isinstance(x, tuple) or (x is None and key == "bounds") else (x, x) for x in each
                ]
            keys[key] = (each if any(each) else None) if len(group) > 1 else each[0]
        for key in SAMPLE_KEYS:
            if len(stated := {facts[name].get(key) for name in group}) > 1:
                raise BoundError(
                    f"{' and '.join(group)} share rows, so their {key} too. Pass --independent or --sample."
                )
            keys[key] = stated.pop()
        if keys["norm"]:  # the shared facts are about numbers
            keys = {key: keys[key] if key in SAMPLE_KEYS else facts[group[0]].get(key) for key in keys}
        columns = variables(group, **{key: value for key, value in keys.items() if value})
        made += columns if len(group) > 1 else [columns]
    return from_text(text, *made)


def _own_facts(words: list[str], names: list[str]) -> dict[str, dict[str, Any]]:
    from boundcalc.vocabulary.sample_arguments import SAMPLE_KEYS, VARIABLE_KEYS

    facts: dict[str, dict[str, Any]] = {name: {} for name in names}
    for word in words:
        place, _, text = word.partition("=")
        name, _, key = place.strip().replace("-", "_").partition(".")
        for found, known in ((name, names), (key, [*VARIABLE_KEYS, *SAMPLE_KEYS])):
            if found not in known:
                hint = suggestion(found, known) or f" Use {', '.join(known)}."
                raise BoundError(f"{quoted(word)} speaks of {quoted(found)}, which is not known.{hint}")
        if key in facts[name] or not text:
            raise BoundError(f"Give {place} once, with a value.")
        is_pair = text.startswith("[") and text.endswith("]")
        flag = {"true": True, "false": False}.get(text.lower(), text)
        facts[name][key] = tuple(text[1:-1].split(",")) if is_pair else flag
    return facts


@dataclass(frozen=True, repr=False)
class _Derived(Displayed):
    """The bound at the values that were passed, with the answer that they ask for."""

    bound: BestBound
    solution: Solution | None
    routes: Routes | None

    def _shown(self) -> Solution | BestBound:
        return self.bound if self.solution is None else replace(self.solution, statement=self.bound)

    def sheet(self) -> Sheet:
        from boundcalc.theorems.rendering import glossary

        main, proof = self._shown().sheet(), self.bound.winner.steps.sheet()
        table = None if self.routes is None else self.routes.sheet()
        listing = [] if table is None else [f"{table.title}:", *table.blocks]
        meaning = glossary(self.bound)[0] if self.solution else ""  # the theorem's own sheet has it
        blocks = [*main.blocks, meaning, f"Proof, in {proof.title}:", *proof.blocks, *listing]
        return Sheet(main.title, blocks)

    def to_dict(self) -> dict[str, Any]:
        winner = self.bound.winner
        listing = {} if self.routes is None else {"routes": self.routes.to_dict()["routes"]}
        return self._shown().to_dict() | {"route": winner.id} | winner.steps.to_dict() | listing


def command(name: str) -> click.Command:
    return derive
