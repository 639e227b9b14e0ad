"""Finding entries by words, without building their formulas."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from itertools import groupby
from typing import Any

from boundcalc.catalog.index import Summary, get, paths, summary, table
from boundcalc.foundation.display import Block, Displayed, Sheet, Table
from boundcalc.vocabulary.definitions import definitions

_COLUMNS = ("id", "topic", "kind", "title")
_MOST_PARTIAL = 10
_FILLERS = {"a", "an", "and", "by", "for", "how", "in", "is", "of", "on", "s", "the", "to", "what", "with"}
#: Beside other words, these fit nearly every entry, whether or not it uses them.
_GENERAL = {"bound", "concentration", "inequality", "many", "multi", "theorem"}
#: What people type, and the word under which it is looked up.
_SYNONYMS = {
    **dict.fromkeys(("max", "maxima", "maximal", "largest"), "maximum"),
    "sampling": "sample",
    "normal": "gaussian",
    "matrice": "matrix",
    "inequalitie": "inequality",
    "squared": "square",
    "histogram": "multinomial",
    "neural": "network",
    "bandit": "arm",
    "armed": "arm",
}


@dataclass(frozen=True, repr=False)
class Listing(Displayed, Sequence[Any]):
    """A sequence of entries that prints as a table. `in` takes an entry or an id."""

    ids: tuple[str, ...]
    #: Whether it prints under the headings of its topics, and not with the best match first.
    by_topic: bool = False
    note: str = ""

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: Any) -> Any:
        return Listing(self.ids[index]) if isinstance(index, slice) else get(self.ids[index])

    def __contains__(self, entry: object) -> bool:
        return getattr(entry, "id", entry) in self.ids

    def to_dict(self) -> dict[str, Any]:
        return {"entries": [_summary(entry_id) for entry_id in self.ids]}

    def sheet(self) -> Sheet:
        entries = [summary(entry_id) for entry_id in self.ids]
        blocks: list[Block] = [self.note]
        if self.by_topic:
            for topic, members in groupby(entries, lambda entry: entry.topic):
                blocks += [f"{topic}:", Table((), [(entry.id, _described(entry)) for entry in members])]
        elif entries:
            blocks.append(Table(("id", "topic", "title"), [(e.id, e.topic, _described(e)) for e in entries]))
        return Sheet(f"{len(entries)} {'entry' if len(entries) == 1 else 'entries'}", blocks)


def _described(entry: Summary) -> str:
    return entry.title if entry.kind == "bound" else f"{entry.title} ({entry.kind})"


def _summary(entry_id: str) -> dict[str, str]:
    return {key: getattr(summary(entry_id), key) for key in _COLUMNS}


def _words(data: object) -> list[str]:
    """The words that carry meaning, in the singular and in one spelling."""
    if isinstance(data, dict):
        return [word for item in data.items() for word in _words(item)]
    if isinstance(data, list | tuple):
        return [word for item in data for word in _words(item)]
    unaccented = "".join(c for c in unicodedata.normalize("NFKD", str(data)) if not unicodedata.combining(c))
    text = re.sub(r"\bsub(?=gauss|exp|gamma)", "sub ", unaccented.lower().replace("iz", "is"))
    words = (re.sub(r"(?<=..[^siu])s$", "", w) for w in re.findall(r"[^\W_]+", text) if w not in _FILLERS)
    return [_SYNONYMS.get(word, word) for word in words]


@cache
def _fields(entry_id: str) -> tuple[set[str], set[str]]:
    """The words of its summary; and all its words, with those that define its quantity and hypotheses."""
    entry = summary(entry_id)
    terms = [definitions("hypotheses").get(name) for name in entry.hypotheses]
    texts = [term.text for term in (definitions("quantities").get(entry.quantity), *terms) if term]
    return {*_words([*_summary(entry_id).values()])}, {*_words([entry_id, table(entry_id), texts])}


def search(text: str = "") -> Listing:
    """The entries that mention every word: first an id or a topic of that name, then rare and whole words.

    A word that no entry mentions is taken for a slip, if a known word is very like it. If no entry mentions
    all the words, the best of those that mention some are listed.

    >>> search("bounded differences")[0].id
    'mcdiarmid'
    """
    topics = {name: path.parent.name for name, path in paths().items()}
    if not text.strip():
        return Listing(tuple(sorted(topics, key=topics.__getitem__)), by_topic=True)
    typed = _words(text[:200])
    fields = {name: _fields(name) for name in topics}
    vocabulary = sorted({word for groups in fields.values() for group in groups for word in group})
    wanted = [_corrected(word, vocabulary) for word in typed]
    sought = [word for word in wanted if word not in _GENERAL] or wanted
    scores, counts = dict.fromkeys(topics, 0.0), dict.fromkeys(topics, 0)
    for word in sought:
        matches = {name: 2 * _match(word, a) + _match(word, b) for name, (a, b) in fields.items()}
        for name in (found := [name for name in topics if matches[name]]):
            scores[name] += matches[name] * math.log(1 + len(topics) / len(found))
            counts[name] += 1

    def rank(name: str) -> tuple[bool, bool, float, bool, int]:
        """Among equal matches, a short id is the basic theorem and a long one a variant."""
        words = _words(name)
        return (
            words not in (wanted, sought),
            _words(topics[name]) != wanted,
            -scores[name],
            not {*sought} <= {*words},
            len(words),
        )

    ranked = sorted((name for name in topics if counts[name]), key=rank)
    if complete := [name for name in ranked if counts[name] == len(sought)]:
        slips = ", ".join(word for word in wanted if word not in typed)
        return Listing(tuple(complete), note=f"No exact match. These mention {slips}." if slips else "")
    note = "No entry mentions every word. These mention some." if ranked else ""
    return Listing(tuple(ranked[:_MOST_PARTIAL]), note=note)


def _corrected(word: str, vocabulary: list[str]) -> str:
    """A slip keeps the first letter and nearly the length: "conformal" is no slip for "normal"."""
    if any(known.startswith(word) for known in vocabulary):
        return word
    alike = [each for each in vocabulary if each[0] == word[0] and abs(len(each) - len(word)) <= 2]
    return next(iter(get_close_matches(word, alike, n=1, cutoff=0.8)), word)


def _match(word: str, known: set[str]) -> float:
    """1 for the whole word, and less for the start of one."""
    return 1 if word in known else 0.25 if any(each.startswith(word) for each in known) else 0
