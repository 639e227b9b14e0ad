"""Your own entries: from a file, from Python, and back to a file."""

from __future__ import annotations

import os
import secrets
import shutil
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, overload

import sympy
import tomli_w

from boundcalc.catalog.audit import audit
from boundcalc.catalog.format_1 import given_in_format_1, reviewed, with_names, with_traits
from boundcalc.catalog.index import Entry, get, paths
from boundcalc.catalog.reader import Reader, typed
from boundcalc.catalog.schema import FORMAT, entry_from, read_format
from boundcalc.catalog.term_tables import formula
from boundcalc.catalog.writing import claim_of, data_of
from boundcalc.errors import BoundError, quoted
from boundcalc.foundation.domains import POSITIVE
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.progress import progress
from boundcalc.theorems import Bound, Estimate, Fact, LowerBound, Relation, Statement
from boundcalc.theorems.best import BestBound, with_routes
from boundcalc.theorems.steps import Derivation

MAX_BYTES = 1_000_000
_MAX_STEPS = 300
_OF_THE_FILE = ("id", "steps", "derivation", "fixed")


@with_default_settings
@progress("Loading")
def load(path: str | os.PathLike[str]) -> Entry:
    """The `Bound`, `Estimate` or `Fact` in a TOML file, once its declarations and examples are tested.

    >>> load("missing.toml")
    Traceback (most recent call last):
    boundcalc.errors.BoundError: Cannot read missing.toml: No such file or directory.
    """
    file = _path(path)
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except (OSError, ValueError) as problem:
        raise BoundError(f"Cannot read {file}: {getattr(problem, 'strerror', None) or problem}.") from None
    return _parsed(content, file)


@overload
def define(
    id: str, /, *, kind: Literal["fact"], direction: Literal["upper"] = ..., **keys: object
) -> Fact: ...
@overload
def define(
    id: str, /, *, kind: Literal["estimate"], direction: Literal["upper"] = ..., **keys: object
) -> Estimate: ...
@overload
def define(
    id: str, /, *, kind: Literal["bound"] = ..., direction: Literal["lower", "minimax"], **keys: object
) -> LowerBound: ...
@overload
def define(
    id: str, /, *, kind: Literal["bound"] = ..., direction: Literal["upper"] = ..., **keys: object
) -> Bound: ...
@with_default_settings
def define(id: str, /, **keys: object) -> Statement:
    """An entry from Python, with the keys of a file. Formulas and conditions may be SymPy expressions.

    >>> from boundcalc import symbols as s
    >>> mine = define(
    ...     "regret",
    ...     quantity="the average regret after {n} rounds",
    ...     value=s.spread / s.n**0.5,
    ...     hypotheses=["the losses are convex"],
    ...     parameters={"spread": "(0, inf)"},
    ... )
    >>> mine.solve("n", value=0.1, spread=2)
    400
    """
    if not isinstance(id, str):
        raise BoundError(f"define takes the entry's id first, as text; got {quoted(id)}.")
    data = {"format": FORMAT, "title": id, "source": "your own", **with_names(_as_toml(keys))}
    return _statement(data, id, f"The definition of {quoted(id)}")


@with_default_settings
@progress("Saving")
def save(statement: Statement, path: str | os.PathLike[str]) -> Path:
    """Write a statement, with its derivation, to a file that `load` reads back. It replaces the file.

    If the write fails, the old file is left as it was.

    >>> import tempfile
    >>> from boundcalc import catalog, rules
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     again = load(save(rules.union(catalog.hoeffding, size=100), f"{folder}/mine.toml"))
    >>> again.solve("n", eps=0.05, delta=0.05, width=1), len(again.steps)
    (1659, 2)
    """
    if not isinstance(statement, Statement):
        raise BoundError(f"save takes a bound, an estimate or a fact first; got {quoted(statement)}.")
    file = _path(path)
    try:
        content = tomli_w.dumps(data_of(statement)).encode()
        _parsed(content, file)
    except (BoundError, TypeError, UnicodeError) as problem:
        raise BoundError(f"{statement.id} was not saved, since it would not load again. {problem}") from None
    try:
        _write_whole(file, content)
    except (OSError, ValueError) as problem:
        raise BoundError(f"Cannot write {file}: {getattr(problem, 'strerror', None) or problem}.") from None
    return file


def _write_whole(file: Path, content: bytes) -> None:
    """Write beside the file, then swap it in. A link keeps its target, and the file its permissions."""
    if file.exists() and not file.is_file():  # a device or a pipe holds nothing to lose
        file.write_bytes(content)
        return
    target = Path(os.path.realpath(file))
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        draft.touch(exist_ok=False)
        if os.path.lexists(target):
            os.close(os.open(target, os.O_WRONLY))  # a swap alone would ignore that it is read-only
            shutil.copymode(target, draft)
        with draft.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise BoundError(f"Pass the path of a TOML file; got {quoted(path)}.")
    return Path(path)


def _as_toml(value: object) -> Any:
    """Tuples as lists, and symbols as names where they are keys."""
    if isinstance(value, Mapping):
        return {str(key): _as_toml(item) for key, item in value.items()}
    return [_as_toml(item) for item in value] if isinstance(value, list | tuple) else value


def _parsed(content: bytes, file: Path) -> Statement:
    if len(content) > MAX_BYTES:
        raise BoundError(f"{file} is larger than {MAX_BYTES:,} bytes, the limit for an entry.")
    try:
        data = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise BoundError(f"{file} is not UTF-8 text. Save it with that encoding.") from None
    except (ValueError, RecursionError) as problem:
        raise BoundError(f"{file} is not valid TOML: {quoted(problem, 200)}.") from None
    return _statement(data, file.stem, str(file))


def _statement(data: Mapping[str, object], default_id: str, origin: str) -> Statement:
    reader, steps = Reader(data, origin), []
    version = read_format(reader)
    written = reader.get("steps", list, [])
    for number, step in enumerate(written, 1):
        with reader.at("steps"):
            if len(written) > _MAX_STEPS:
                raise BoundError(f"a file may hold {_MAX_STEPS} steps.")
            inner = Reader({**typed(step, dict), "format": version}, f"{origin}, step {number}")
        if "entry" in step:
            inner.only(step, ("entry",))
            with inner.at("entry"):
                steps.append(get(typed(step["entry"], str)))
        else:
            steps.append(_step(inner, f"step_{number}", steps))
    return _step(reader, default_id, steps)


def _step(reader: Reader, default_id: str, earlier: list[Statement]) -> Statement:
    is_old = read_format(reader) == 1
    own = {key: value for key, value in reader.data.items() if key not in _OF_THE_FILE}
    own = with_traits(own) if is_old else own
    statement = entry_from(own, reader.get("id", str, default_id), reader.origin)
    if "derivation" in reader.data:
        derivation = _derivation(reader, statement, earlier)
        proved = statement.proved and all(premise.proved for premise in derivation.premises)
        statement = replace(statement, derivation=derivation, proved=proved)
    statement = with_routes(statement)
    if not isinstance(statement, BestBound):  # which has no author's declarations to test
        audit(statement, reader)
    values = {}
    if fixed := reader.get("fixed", dict, {}):
        with reader.at("fixed"):
            if not isinstance(statement, Relation):
                raise BoundError("a fact has no values to fix.")
            values = {statement.parameter(name).name: formula(value) for name, value in fixed.items()}
            statement = given_in_format_1(statement, values) if is_old else statement.given(**values)
    if isinstance(statement, Relation) and any(
        _is_from_catalog(statement, each) for each in (values, _with_signs(statement, values))
    ):
        return replace(statement, audited=True)
    return reviewed(statement) if is_old else statement


def _with_signs(relation: Relation, values: Mapping[str, sympy.Expr]) -> dict[str, sympy.Expr]:
    """The values as they were, if they were given in SymPy's positive symbols, which need no conditions."""
    positive = (p for p in relation.parameters.values() if p.domain == POSITIVE)
    signed = {p.symbol: sympy.Symbol(p.name, positive=True) for p in positive}
    return {name: value.xreplace(signed) for name, value in values.items()}


def _is_from_catalog(relation: Relation, values: Mapping[str, object]) -> bool:
    """Whether it says just what the catalog's entry of its id says at these values. The id is no proof."""
    if relation.id not in paths() or not isinstance(original := get(relation.id), Relation):
        return False
    fixed: dict[str, Any] = {**values, "side": relation.side}
    try:
        claims = [claim_of(each) for each in (original.given(**fixed), relation)]
    except BoundError:
        return False
    # The conditions keep each value in its domain, whatever range the names inside it are given.
    for name in relation.parameters.keys() - original.parameters.keys():
        for claim in claims:
            claim["parameters"].get(name, {}).pop("domain", None)
    return claims[0] == claims[1]


def _derivation(reader: Reader, conclusion: Statement, earlier: list[Statement]) -> Derivation:
    written = reader.get("derivation", dict)
    reader.only(written, ("rule", "reason", "premises"), "derivation.")
    with reader.at("derivation"):
        numbers = [typed(number, int) for number in typed(written.get("premises", []), list)]
        if not all(1 <= number <= len(earlier) for number in numbers):
            raise BoundError(f"its premises must be earlier steps, counted from 1; got {quoted(numbers)}.")
        premises = tuple(earlier[number - 1] for number in numbers)
        if any(premise.kind == "estimate" for premise in premises) and conclusion.kind != "estimate":
            raise BoundError("only an estimate can rest on an estimate.")
        if any(premise.direction != conclusion.direction for premise in premises):
            raise BoundError("a bound and its premises must have the same direction.")
        rule, reason = (typed(written.get(key, ""), str) for key in ("rule", "reason"))
        return Derivation(rule, reason, premises)
