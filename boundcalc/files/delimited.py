"""CSV, TSV and the like. Arrow splits the text, and every row below the header must fit it."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from boundcalc.errors import BoundError, quoted
from boundcalc.files.header import LINES_SEARCHED, Line, find_header
from boundcalc.files.table import CLOSING_ROWS, ColumnPath, Contents, RowBlock, Wanted, flat_block, unknown
from boundcalc.foundation.wording import counted

BLOCK_SIZE = 2**20
_LONGEST_ROW = 2**26
_LABEL_COLUMNS = 4  # a total is named, or left without a name, among the first few
_THREADS = min(pa.cpu_count(), 8)
_QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'
_TOTAL = "(grand |sub-?|macro |micro |weighted )?(totals?|sum|average|avg|mean|overall|median|std|stdev)"
_TOTAL += r"( [a-z]+| \([^)]*\))?[ .:]*"


def read_delimited(text: TextIO, name: str, wanted: Wanted) -> Contents:
    first = list(islice(text, 2 * LINES_SEARCHED))
    header = find_header(first, [column.path for column in wanted.columns], wanted.labels)
    places = wanted.places(header.cells)
    for column in wanted.columns:
        if column not in places:
            raise unknown(column.path, header.cells)
    parser = _Parser(name, header, places, wanted.items(header.cells))
    bytes(24 * BLOCK_SIZE)  # once it has freed so much at once, glibc reuses the memory of each block
    blocks: list[RowBlock] = []
    with ThreadPoolExecutor(_THREADS) as threads:
        pending: deque[Future[RowBlock]] = deque()
        for rows, line in parser.whole_rows("".join(first[header.end :]), text):
            pending.append(threads.submit(parser.block, rows, line))
            if len(pending) > _THREADS:
                blocks.append(pending.popleft().result())
        blocks += [block.result() for block in pending]
    if blocks:
        parser.mark_closing_rows(blocks[-1], rows, line)
    contents = Contents(name, blocks, "Data row", has_semicolons=header.separator == ";" and parser.width > 1)
    if titles := sum(bool(line.strip().strip(header.separator)) for line in first[: header.start]):
        contents.notes.append(f"Skipped {counted(titles, 'line')} above the header.")
    if not wanted.columns[0].path and header.cells[0]:
        contents.notes.append(f"Took {quoted(header.cells[0])} as the column's name.")
    return contents


@dataclass(frozen=True)
class _Parser:
    name: str
    header: Line
    places: dict[ColumnPath, int]
    items: dict[str, int]

    @property
    def width(self) -> int:
        return len(self.header.cells)

    def whole_rows(self, held: str, text: TextIO) -> Iterator[tuple[bytes, int]]:
        """Blocks that end between rows, each with the number of its first line.

        Arrow lets an unclosed quote swallow the rows below it, so a block ends where quoting goes wrong.
        """
        edge = re.escape(self.header.separator) + r"\n"
        quotes = rf'(?<=[^{edge}])"|{_QUOTED}(?=[{edge}])|"(?:[^"{edge}]|"")*+"'
        well_quoted = re.compile(rf'(?:[^"\n]*+(?:(?:{quotes})[^"\n]*+)*+\n)*+')
        line, more = self.header.end + 1, True
        while more and len(held) < _LONGEST_ROW:
            rows = "".join([held, fresh := text.read(max(BLOCK_SIZE, len(held))), text.readline()])
            rows += "\n" if rows[-1:] not in ("", "\n") else ""
            end = (well_quoted.match(rows) or [""])[0] if '"' in rows else rows
            held, more = rows[len(end) :], bool(fresh)
            if end:
                self._refuse_swallowed_rows(end, line)
                yield (data := end.encode()), line
                line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        if held:
            raise BoundError(
                f"Line {line} of {self.name} opens a quote that is not closed at the end of its cell. "
                'Close it, and write a quote inside a cell as "".'
            )

    def _refuse_swallowed_rows(self, rows: str, line: int) -> None:
        """Tab-separated text is often written without escaping quotes, and two stray ones make a pair."""
        if self.header.separator == "\t" and '"' in rows:
            for cell in re.finditer(rf"(?<![^\t\n]){_QUOTED}", rows):
                if 0 < cell[0].count("\n") * (self.width - 1) == cell[0].count("\t"):
                    line += rows.count("\n", 0, cell.start())
                    raise BoundError(
                        f"Line {line} of {self.name} has a quote that seems to swallow the rows below it. "
                        "Remove the quote, or save as CSV."
                    )

    def block(self, rows: bytes, line: int) -> RowBlock:
        cells = self._parsed(rows, line, {0, *self.places.values(), *self.items.values()})
        block = flat_block(cells, self.places, self.items)
        if self.width > 1 and pc.ascii_is_decimal(cells[0]).false_count:
            # Only a row that starts so can be blank, a total or another header.
            start = rf'^[\s\pZ\x{{feff}}"]*({_TOTAL}|{re.escape(self.header.cells[0][:200])})?[\s\pZ"]*$'
            if (odd := pc.match_substring_regex(cells[0], start, ignore_case=True)).true_count:
                whole = [each.filter(odd) for each in self._parsed(rows, line, range(self.width)).values()]
                for row, *texts in zip(
                    *(c.to_pylist() for c in [pc.indices_nonzero(odd), *whole]), strict=True
                ):
                    self._classify(block, row, [text.lstrip("\ufeff").strip().strip('"') for text in texts])
        return block

    def mark_closing_rows(self, block: RowBlock, rows: bytes, line: int) -> None:
        """Rows that end the table and are unlike those just above: by a label such as All, or by lacking one.

        All, or a word such as Average after a row number, could also be a category, but that would recur.
        """
        score = next(iter(self.places.values()))
        beside = [at for at in range(min(self.width, _LABEL_COLUMNS)) if at != score]
        parsed = self._parsed(rows, line, beside).values() if beside else ()
        columns = [[text.strip() for text in each[-LINES_SEARCHED:].to_pylist()] for each in parsed]
        last = zip(reversed(range(len(block))), *map(reversed, columns), strict=False)
        blank = set(block.blank)
        last_rows = [(row, cells) for row, *cells in last if row not in blank]
        for back, (row, cells) in enumerate(last_rows[:CLOSING_ROWS] if beside else ()):
            at = int(len(cells) > 1 and not cells[0].strip("0123456789"))
            if (
                re.fullmatch(rf"{_TOTAL}|all( [a-z]+s)?", cells[at], re.IGNORECASE)
                and columns[at].count(cells[at]) == 1
            ):
                block.totals[row] = cells[at]
            elif any(_lacks_label([other[k] for _, other in last_rows[back:]]) for k in range(len(cells))):
                block.unlabelled.append(row)
            elif cells[at]:
                break

    def _classify(self, block: RowBlock, row: int, texts: list[str]) -> None:
        lead = next((at for at, text in enumerate(texts) if text), None)
        if lead is None:
            block.blank.append(row)
        elif texts == self.header.cells and self.header.filled > 1:
            block.headers.append(row)
        elif re.fullmatch(_TOTAL, texts[lead], re.IGNORECASE) and lead != next(iter(self.places.values())):
            block.totals[row] = texts[lead]

    def _parsed(self, rows: bytes, line: int, wanted: Collection[int]) -> dict[int, pa.Array]:
        misfits = []

        def skip_if_blank(row: csv.InvalidRow) -> str:
            if row.text.replace(self.header.separator, "").strip():
                misfits.append(row)
            return "error" if misfits else "skip"

        names, types = list(map(str, range(self.width))), {str(at): pa.string() for at in wanted}
        try:
            table = csv.read_csv(
                pa.py_buffer(rows),
                csv.ReadOptions(use_threads=False, block_size=len(rows) + 1, column_names=names),
                csv.ParseOptions(
                    delimiter=self.header.separator,
                    quote_char='"' if b'"' in rows else False,  # without, Arrow is a tenth quicker
                    newlines_in_values=True,
                    ignore_empty_lines=self.width > 1,  # in a lone column, an empty line is an empty cell
                    invalid_row_handler=skip_if_blank,
                ),
                csv.ConvertOptions(check_utf8=False, include_columns=list(types), column_types=types),
            )
        except pa.ArrowInvalid:
            if not misfits:
                raise
            text, count = misfits[0].text, misfits[0].actual_columns
            line += rows.count(b"\n", 0, (b"\n" + rows).find(f"\n{text}\n".encode()))
            raise BoundError(
                f"Line {line} of {self.name} has too {'many' if count > self.width else 'few'} cells, "
                f"{count} under a header of {self.width}: {quoted(text)}. Correct it, and put quotes around "
                f"any cell that holds {self.header.separator!r}."
            ) from None
        return {at: table[str(at)].chunk(0) for at in wanted}


def _lacks_label(upwards: list[str]) -> bool:
    """Whether a column, read upwards from a row, is empty for a short run and then never again."""
    run = upwards.count("")
    return 0 < 2 * run <= len(upwards) and not any(upwards[:run])
