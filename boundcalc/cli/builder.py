"""The command of a procedure, made from its record."""

from __future__ import annotations

import inspect
import re
from collections.abc import Collection, Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from boundcalc import procedures
from boundcalc.cli import file_options, file_runs, pilots
from boundcalc.cli.breakdown import Breakdown
from boundcalc.cli.shared import JSON, PLOT, emit, flag, typed_only
from boundcalc.errors import BoundError
from boundcalc.foundation.arguments import read_choice, read_delta, read_float
from boundcalc.foundation.wording import alternatives
from boundcalc.procedures.common.record import Option, Procedure

_OPPOSITES = {"higher_is_better": "--lower-is-better", "paired": "--unpaired"}


def command(name: str) -> click.Command:
    return procedure_command(procedures.find(name.replace("-", "_")))


def procedure_command(record: Procedure) -> click.Command:
    options = {option.name: option for option in record.options if option.name not in record.python_only}
    parameters = file_options.parameters(record) if record.columns else []
    first = next(iter(inspect.signature(record.run).parameters))
    for name, option in options.items():
        if record.columns and name == first:  # what comes before the columns is typed before the file
            help_text = f"{option.help} One of {alternatives(option.choices)}."
            parameters.insert(0, click.Argument([name], help=help_text))
        else:
            parameters.append(parameter(option))
    parameters += pilots.parameters(record)

    def run(as_json: bool, plot: Path | None = None, **typed: Any) -> int:
        typed = typed_only(typed)
        try:
            values = {name: _checked(options[name], typed.pop(name)) for name in options if name in typed}
            result = (file_runs.run_on_files if record.columns else pilots.run)(record, values, typed)
        except BoundError as problem:
            raise BoundError(with_flags(str(problem), options.values())) from None
        if record.columns:
            result = _with_typed_notes(result, options.values())
        if plot is not None and isinstance(result, Breakdown):
            from boundcalc.plots import save

            save(plot, result.as_one())
            plot = None
        emit(result, as_json, plot)
        return 1 if getattr(result, "passed", None) is False else 0

    built = JSON(click.Command(record.name, callback=run, params=parameters, help=record.summary))
    return PLOT(built) if record.has_plot else built


def parameter(option: Option) -> click.Option:
    """Numbers stay text, which the procedure reads exactly. An option that is not typed is None."""
    name, help_text = flag(option.name), option.help
    if option.choices == (False, True):
        has_opposite = option.default is True or option.name in _OPPOSITES
        return file_options.switch(f"{name}/{_opposite(option)}" if has_opposite else name, help_text)
    if option.is_pair or option.is_mapping:
        metavar = "LOW HIGH" if option.is_pair else "PAIRS"
    else:
        metavar = "NAME" if option.choices or option.annotation in (str, Hashable | None) else "NUMBER"
        if not all(choice in help_text for choice in option.choices):
            help_text += f" One of {alternatives(option.choices)}."
        help_text += "" if option.default is None else f" The default is {option.default}."
    names = [name, name[1:]] if len(option.name) == 1 else [name]
    return click.Option(
        names, nargs=2 if option.is_pair else 1, required=option.required, metavar=metavar, help=help_text
    )


def _opposite(option: Option) -> str:
    return _OPPOSITES.get(option.name, flag(f"no_{option.name}"))


def with_flags(advice: str, options: Collection[Option]) -> str:
    """A procedure's advice, such as "pass paired=False", as it is typed here."""
    for option in (option for option in options if option.choices == (False, True)):
        advice = advice.replace(f"{option.name}=True", flag(option.name))
        advice = advice.replace(f"{option.name}=False", _opposite(option))
    for option in options:
        advice = re.sub(rf'\b{option.name}="(\w+)"', rf"{flag(option.name)} \1", advice)
        if "_" in option.name:
            advice = re.sub(rf"(?<![\w'])({option.name})(?![\w'])", flag(option.name), advice)
    return advice


def _with_typed_notes(result: Any, options: Collection[Option]) -> Any:
    if isinstance(result, Breakdown):
        return replace(result, results=[_with_typed_notes(each, options) for each in result.results])
    return replace(result, notes=tuple(with_flags(note, options) for note in result.notes))


def _checked(option: Option, value: Any) -> Any:
    """A slip in an option is reported before a long file is read."""
    if option.name == "delta":
        read_delta(value)
    elif option.name in ("require_above", "require_below", "risk"):
        read_float(value, option.name)
    elif option.choices and isinstance(value, str):
        read_choice(value, option.name if option.required else flag(option.name), option.choices)
    elif option.is_mapping and "=" in value:
        return file_runs.read_pairs([value], flag(option.name), "number", "a=1,b=3")
    return value
