"""Running a procedure on the samples that its file options describe."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from boundcalc.cli.breakdown import Breakdown
from boundcalc.cli.file_options import compares_runs, is_scored
from boundcalc.cli.shared import flag
from boundcalc.errors import BoundError, quoted
from boundcalc.foundation.arguments import read_choice, read_delta, read_float
from boundcalc.foundation.exact import nearest_float
from boundcalc.foundation.progress import each_of
from boundcalc.procedures.common.record import GROUPS, Column, Procedure

if TYPE_CHECKING:
    from boundcalc.files import FileSample, Request


def run_on_files(record: Procedure, values: dict[str, Any], typed: dict[str, Any]) -> Any:
    """Run a procedure with the options `values`, on the samples that the file options `typed` describe."""
    words = list(typed.pop("words", ()))
    if values.keys() & set(record.counts):
        counts = " and ".join(map(flag, record.counts))
        if extras := [*map(quoted, words), *map(flag, typed)]:
            raise BoundError(f"{counts} take the place of a file, so leave out {extras[0]}.")
        if not values.keys() >= set(record.counts):
            raise BoundError(f"Give both {counts}, or else a file of results.")
        return record.run(**values)
    if not words:
        raise BoundError("Name a file of results, or - for standard input. See --help.")
    try:
        from boundcalc.files import read_samples
    except ModuleNotFoundError as problem:
        raise BoundError(
            f"Reading files needs {problem.name}. Install the extra: boundcalc[files]."
        ) from None

    request = _request(record, values, typed, words)
    values = (
        values
        | _direction(record, values, typed)
        | ({"paired": True} if request.on and record.takes("paired") else {})
    )
    values |= _as_file_ids(values)
    samples = [part for sample in read_samples(request) for part in _parts(record, request, sample)]
    if record.takes("weights") and "bounds" not in values and {*request.scoring.labels.values()} <= {0, 1}:
        samples = list(map(_as_booleans, samples))
    if values.pop("simultaneous", False):
        if not samples[0].by:
            raise BoundError("--simultaneous is for several results. Add --by or a second --column.")
        delta = read_delta(values.get("delta", next(o.default for o in record.options if o.name == "delta")))
        results = _run_each(record, values | {"delta": delta / len(samples)}, samples)
        results = [replace(result, delta=nearest_float(delta), simultaneous=True) for result in results]
    else:
        results = _run_each(record, values, samples)
    return Breakdown([sample.by for sample in samples], results) if samples[0].by else results[0]


def _as_file_ids(values: dict[str, Any]) -> dict[str, Any]:
    """The options that name ids, spelt as the ids of a file are, in which 01 is 1."""
    from boundcalc.files.cells import id_text

    named: dict[str, Any] = {"positive": id_text(values["positive"])} if "positive" in values else {}
    if isinstance(weights := values.get("weights"), dict):
        named["weights"] = {id_text(name): weight for name, weight in weights.items()}
        if len(named["weights"]) < len(weights):
            raise BoundError("--weights names a stratum twice: 1, 01 and 1.0 are one id. Keep one.")
    return named


def _run_each(record: Procedure, values: dict[str, Any], samples: list[FileSample]) -> list[Any]:
    return each_of(lambda sample: _run(record, values, sample), samples, "Computing")


def _as_booleans(sample: FileSample) -> FileSample:
    """Scores that need no bounds are true or false, and a mean's exact methods go by that type."""
    import numpy as np

    return replace(sample, scores=[np.ma.array(each == 1, mask=np.isnan(each)) for each in sample.scores])


def _request(record: Procedure, values: dict[str, Any], typed: dict[str, Any], words: list[str]) -> Request:
    from boundcalc.files import ColumnPath, Request, Scoring
    from boundcalc.procedures.common.scores import Bounds

    if "equals" in typed and "truth" in typed:
        raise BoundError("Give either --equals, which scores a match as 1, or --truth, which counts errors.")
    truth = typed.get("equals", typed.get("truth"))
    scoring = Scoring(
        Bounds.read(values["bounds"], may_be_open=True) if "bounds" in values else None,
        read_pairs(typed.get("labels", []), "--labels", "score", "C=1,I=0"),
        None if truth is None else ColumnPath(truth),
        typed.get("missing_value", ()),
        values.get("missing") == "worst" or values.get("unlabelled", False),
        read_choice(typed["decimal"], "--decimal", (".", ",")) if "decimal" in typed else None,
        record.needs_bounds,
        counts_errors="truth" in typed,
        can_allow_missing=record.takes("missing"),
    )
    passed_on = ("where", "by", "group", "on", "independent", "count_totals", "encoding", "sheet", "growing")
    request = Request(
        words[:1],
        scoring=scoring,
        can_group=GROUPS in record.columns,
        **{name: typed[name] for name in passed_on if name in typed},
    )
    main, columns = record.main_columns, list(typed.get("column", ()))
    named = {each: typed[each.name] for each in record.columns if each not in main and each.name in typed}
    if compares_runs(main) and len(columns) == 1:
        request = _runs(request, words, columns[0], main[0].holds == "table")
        _check_pairing(request, values.get("paired"), [flag(each.name) for each in named])
    else:
        if request.on:
            raise BoundError(
                "--on pairs the rows of different runs. Name their scores with one --column, or leave it out."
            )
        columns = _columns(main, words[1:], columns)
        pairs = list(zip(main, columns, strict=False))
        named |= {each: path for each, path in pairs if not is_scored(each)}
        request = replace(
            request, columns=[path for each, path in pairs if is_scored(each)] + columns[len(main) :]
        )
    return replace(
        request,
        others={each.name: ColumnPath(path, each.holds == "ids") for each, path in named.items()},
        unscored=[each.name for each in named if each.holds == "numbers"],
    )


def _columns(main: list[Column], words: list[str], options: list[str]) -> list[str]:
    """The columns that are named after the file, or with --column."""
    takes_one = [each.holds for each in main] == ["scores"]
    if words and (options or takes_one):
        raise BoundError(f"Give one file, and name the scores with --column; got {quoted(words[0])} as well.")
    columns = words or options or ([""] if takes_one else [])
    if not columns or (len(main) > 1 and len(columns) != len(main)):
        wanted = "the columns" if len(main) == 1 else " and ".join(each.name.upper() for each in main)
        raise BoundError(f"Name {wanted} after the file. For runs in files or rows of their own, see --help.")
    return columns


def _runs(request: Request, words: list[str], column: str, takes_many: bool) -> Request:
    """Runs in files of their own, or in the rows of one file, where the first --by tells them apart."""
    are_files = all(map(os.path.isfile, words[1:])) if takes_many else len(words) == 2
    if len(words) > 1 and (are_files or not request.by):
        request, runs = replace(request, files=words), words
    elif request.by:
        request = replace(request, run=request.by[0], by=request.by[1:], runs=words[1:])
        runs = words[1:]
    else:
        raise BoundError("Give a file for each run, or name the column that tells them apart with --by.")
    if len(set(runs)) < len(runs) or not (takes_many or len(runs) == 2):
        raise BoundError(
            f"Name {'each run once' if takes_many else 'two different runs'} to compare. See --help."
        )
    return replace(request, columns=[column])


def _check_pairing(request: Request, paired: bool | None, others: list[str]) -> None:
    if request.on and paired is False:
        raise BoundError("Give either --on or --unpaired.")
    if not request.on and paired is not False:
        raise BoundError("Name the id that pairs the rows of the runs with --on, as in --on doc_id.")
    if not request.on and (request.group or others):
        name = "--group" if request.group else others[0]
        raise BoundError(f"{name} needs runs that are paired with --on.")


def _direction(record: Procedure, values: dict[str, Any], typed: dict[str, Any]) -> dict[str, bool]:
    """Whether higher is better, where the scoring says so. Labels and runs can mean either."""
    if not record.takes("higher_is_better"):
        return {}
    for name, is_higher in ("equals", True), ("truth", False):
        if name in typed:
            if values.get("higher_is_better", is_higher) != is_higher:
                raise BoundError(
                    f"With {flag(name)}, {'higher' if is_higher else 'lower'} is better. Leave out the "
                    "other option."
                )
            return {"higher_is_better": is_higher}
    is_usual = any(each.name == "higher_is_better" and each.default for each in record.options)
    if ("labels" in typed or "on" in typed) and "higher_is_better" not in values and not is_usual:
        raise BoundError("Say what the scores are: --higher-is-better, or --lower-is-better for losses.")
    return {}


def _parts(record: Procedure, request: Request, sample: FileSample) -> list[FileSample]:
    """A procedure of one column, given several, runs on each."""
    main = record.main_columns
    if [each.holds for each in main] != ["scores"] or len(request.columns) == 1:
        return [sample]
    return [
        replace(
            sample,
            by={**sample.by, "column": name},
            scores=[scores],
            source={**sample.source, "columns": [name]},
        )
        for name, scores in zip(sample.names, sample.scores, strict=True)
    ]


def _run(record: Procedure, values: dict[str, Any], sample: FileSample) -> Any:
    import numpy as np

    arguments: dict[str, Any] = dict(sample.others) | (
        {} if sample.groups is None else {GROUPS.name: sample.groups}
    )
    scored = [each for each in record.main_columns if is_scored(each)]
    tables = sample.scores
    if scored and scored[0].holds == "table":
        if len(set(map(len, tables))) > 1:
            raise BoundError(
                "The runs differ in length. For separate samples, use interval --by --simultaneous."
            )
        tables = [np.stack(tables, axis=1)]
    arguments |= {each.name: scores for each, scores in zip(scored, tables, strict=True)}
    known = {
        "names": tuple(sample.names),
        "bounds": sample.bounds and (sample.bounds.low, sample.bounds.high),
    }
    arguments |= {option.name: known[option.name] for option in record.options if option.name in known}
    try:
        result = record.run(**(arguments | values))
    except BoundError as problem:
        where = ", ".join(f"{name}={value}" for name, value in sample.by.items())
        raise BoundError(f"For {quoted(where)}: {problem}") if where else problem from None
    return replace(result, source=sample.source, notes=sample.notes + result.notes)


def read_pairs(texts: Iterable[str], option: str, noun: str, example: str) -> dict[str, float]:
    """A number for each name, typed as in the example."""
    numbers: dict[str, float] = {}
    for pair in (pair for text in texts for pair in text.split(",")):
        name, _, text = (part.strip() for part in pair.rpartition("="))
        if not name:
            raise BoundError(f"{option} takes pairs such as {example}; got {quoted(pair)}.")
        number = read_float(text, f"The {noun} of {quoted(name)}")
        if numbers.setdefault(name, number) != number:
            raise BoundError(f"{option} gives {quoted(name)} two {noun}s. Keep one.")
    return numbers
