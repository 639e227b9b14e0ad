"""Reading the keys of an entry's plain data, with errors that name the file and the key."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from boundcalc.errors import BoundError, quoted, suggestion

#: The name of a term that its author has only put into words.
UNNAMED = "own"
_TYPE_NAMES = {
    str: "text in quotes",
    dict: "a table",
    list: "a list",
    int: "a whole number",
    bool: "true or false",
}


class Reader:
    def __init__(self, data: Mapping[str, object], origin: str) -> None:
        self.data, self.origin = data, origin

    @contextmanager
    def at(self, key: str) -> Iterator[None]:
        try:
            yield
        except BoundError as problem:
            if str(problem).startswith(f"{self.origin}, "):  # an inner key has been named already
                raise
            raise BoundError(f"{self.origin}, key {quoted(key)}: {problem}") from None

    def get(self, key: str, kind: type | tuple[type, ...], default: object = None) -> Any:
        with self.at(key):
            if key not in self.data and default is None:
                raise BoundError("it is missing.")
            return typed(self.data.get(key, default), kind)

    def choice(self, key: str, options: tuple[str, ...], default: str) -> str:
        value = self.get(key, str, default)
        with self.at(key):
            if value != default and value not in options:
                raise BoundError(f"it must be {' or '.join(map(repr, options))}; got {quoted(value)}.")
        return value

    def only(self, table: Mapping[str, object], allowed: Collection[str], prefix: str = "") -> None:
        for key in table:
            with self.at(f"{prefix}{key}"):
                if key not in allowed:
                    options = f" Use {', '.join(allowed)}." if allowed else ""
                    raise BoundError(f"it is not known.{suggestion(str(key), allowed) or options}")


def typed(value: object, kind: type | tuple[type, ...]) -> Any:
    kinds = kind if isinstance(kind, tuple) else (kind,)
    if not isinstance(value, kinds) or (isinstance(value, bool) and bool not in kinds):
        wanted = " or ".join(_TYPE_NAMES[k] for k in kinds if k in _TYPE_NAMES)
        raise BoundError(f"it must be {wanted}; got {quoted(value)}.")
    return value


def term_table(written: Any) -> dict[str, Any]:
    """A term in its longest form. One word is a name from the vocabulary, and several are a text."""
    if isinstance(typed(written, (str, dict)), str):
        return {"text" if " " in written.strip() else "name": written}
    return dict(written)


def hypothesis_tables(reader: Reader) -> dict[str, dict[str, Any]]:
    """Each hypothesis in its longest form, under the key by which messages name it."""
    listed, tables = reader.get("hypotheses", (dict, list), {}), {}
    for key, item in listed.items() if isinstance(listed, dict) else enumerate(listed):
        place = f"hypotheses.{key}" if isinstance(listed, dict) else f"hypotheses[{key}]"
        with reader.at(place):
            if isinstance(listed, dict):
                item = {"name": key, **({"text": item} if isinstance(item, str) else typed(item, dict))}
            tables[place] = term_table(item)
    return tables
