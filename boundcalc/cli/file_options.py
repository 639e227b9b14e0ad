"""The options that say what to take from a file, which every procedure with columns gets."""

from __future__ import annotations

import click

from boundcalc.cli.shared import flag
from boundcalc.procedures.common.record import GROUPS, Column, Procedure


def _text(name: str, metavar: str, help_text: str, repeatable: bool = False) -> click.Option:
    help_text += " Repeatable." if repeatable else ""
    return click.Option([name], metavar=metavar, multiple=repeatable, help=help_text)


def switch(name: str, help_text: str) -> click.Option:
    return click.Option([name], is_flag=True, default=None, help=help_text)


_EQUALS = _text("--equals", "COLUMN", "Score 1 where a column equals this one, and 0 elsewhere.")
_SCORING = [
    _text("--column", "COLUMN", "The scores: a name, or a path such as samples[].score.", True),
    _text("--labels", "PAIRS", "A score for each label, as in C=1,I=0.", True),
    _EQUALS,
    _text("--missing-value", "CELL", "A cell that stands for no score, such as -1.", True),
    _text("--decimal", ".|,", "The decimal mark, for numbers such as 1,250."),
]
_SELECTING = [
    _text("--where", "CONDITION", "Keep the rows where COLUMN=VALUE; also != < <= > >=.", True),
    _text("--by", "COLUMN", "A result for each value of this column.", True),
    switch("--independent", "Rows are independent, although an item repeats."),
    switch("--count-totals", "Rows that look like totals or averages of the others are observations."),
    _text("--encoding", "NAME", "Encoding of a text file that is not Unicode or cp1252."),
    _text("--sheet", "NAME", "The sheet of a workbook."),
]
_GROUP = _text("--group", "COLUMN", GROUPS.help, True)
_ON = _text("--on", "COLUMN", "The id that pairs the rows of different runs.", True)
_TRUTH = _text("--truth", "COLUMN", "Right answers. A loss is then 1 where a column differs.")
_PILOT = "A pilot, if there is one: scores of other examples from the same source. "
_FORMATS = "CSV, TSV, xlsx, JSON, JSON Lines, Parquet or an Inspect log; - for standard input."
_RUNS = (
    " Runs may be columns (FILE A B), files (A B --column C --on ID), "
    "or values of one column (FILE A B --column C --by MODEL --on ID)."
)


def is_scored(column: Column) -> bool:
    return column.holds in ("scores", "table")


def compares_runs(main: list[Column]) -> bool:
    return main[0].holds == "table" or [each.holds for each in main] == ["scores", "scores"]


def parameters(record: Procedure, is_pilot: bool = False) -> list[click.Parameter]:
    """The file, and the options that say what to take from it."""
    main = record.main_columns
    names = ["COLUMNS"] if main[0].holds == "table" else [each.name.upper() for each in main if len(main) > 1]
    lines = [f"{name}: {each.help}" for name, each in zip(names, main, strict=False)]
    help_text = _PILOT * is_pilot + " ".join([_FORMATS, *lines]) + _RUNS * compares_runs(main)
    metavar = " ".join(["FILE", *names])
    metavar = f"[{metavar}]" if is_pilot or record.counts else metavar
    options: list[click.Parameter] = [click.Argument(["words"], nargs=-1, metavar=metavar, help=help_text)]
    options += _SCORING if any(map(is_scored, main)) else []
    options += [_TRUTH] if main[0].holds == "table" or record.takes("risk") else []
    if record.takes("risk"):  # a match scores 1, so it is no loss
        options.remove(_EQUALS)
    options += [_ON] if compares_runs(main) else []
    for each in (each for each in record.columns if each not in main and each.name not in record.python_only):
        options.append(_GROUP if each.name == GROUPS.name else _text(flag(each.name), "COLUMN", each.help))
    return [*options, *_SELECTING]
