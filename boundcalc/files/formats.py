"""Opening a file, telling its format from its content, and handing it to the library that reads it."""

from __future__ import annotations

import csv
import gzip
import io
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, Literal, TextIO

import charset_normalizer
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, load_workbook

from boundcalc.errors import BoundError, NoRows, quoted
from boundcalc.files.cells import text_of
from boundcalc.files.delimited import read_delimited
from boundcalc.files.documents import DECODER, read_json
from boundcalc.files.nested import Paths
from boundcalc.files.table import Contents, RowBlock, Wanted, flat_block, folded, position, unknown
from boundcalc.foundation.progress import progress
from boundcalc.foundation.wording import listed

if sys.version_info >= (3, 14):
    import zipfile
else:  # Inspect compresses its logs with Zstandard
    from backports.zstd import zipfile

# Arrow's own allocator gives memory back after each block, and fetching it again is slow.
pa.set_memory_pool(pa.system_memory_pool())

_SAMPLE_SIZE = 2**20
_SPREADSHEET_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_ZIP, _OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_OTHER_FORMATS = {
    rb"SQLite format": "a SQLite database",
    rb".{8}DUCK": "a DuckDB database",
    rb"ARROW1|FEA1|\xff{4}": "an Arrow or Feather file",
    rb"ORC[\x00-\x1f]": "an ORC file",
    rb"Obj\x01": "an Avro file",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x89HDF": "an HDF5 file",
    rb"RD[XA][23]\n|X\n\0\0": "an R data file",
    rb"%PDF": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff": "an image",
    rb"BZh\d1AY": "compressed with bzip2",
    rb"\xfd7zXZ": "compressed with xz",
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    rb"7z\xbc\xaf": "a 7z archive",
    rb".{257}ustar": "a tar archive",
    rb"version https://git-lfs": "a Git LFS pointer, which stands for a file that was not fetched",
    rb"(\xef\xbb\xbf)?\s*<(\?xml|!DOCTYPE|!doctype|html|table|testsuite)": "XML or HTML",
    rb"%YAML|(---\r?\n)?(- )?\w+:( [^\n,;\t]*)?\r?\n +(- )?\w+:|\w+:\r?\n- ": "YAML",
    rb"\|[^\n]*\n\| ?:?--": "a Markdown table",
}
_UNCALCULATED = re.compile(
    rb'<c r="[A-Z]+(\d+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)
_OTHER_ENDINGS = {".yaml": "YAML", ".yml": "YAML", ".toml": "TOML"}
# A title in brackets over a table is no JSON: what follows the bracket must be able to go on as JSON.
_JSON = re.compile(
    r'\{\s*["}]|\[\s*([{\["\]]|(-?[\d.]+([eE][-+]?\d+)?|true|false|null|NaN)\s*(,|\]\s*(\[|\Z)))'
)
_JSON_AFTER_TEXT = re.compile(r'((```|//|#).*\n+)+(\[\s*)?\{\s*"')


def read_file(
    source: str, wanted: Wanted, encoding: str | None = None, sheet: str | None = None, growing: bool = False
) -> Contents:
    """Read a file, or standard input for `-`. Of one that is `growing`, only the finished lines are read."""
    name = "standard input" if source == "-" else quoted(source, 200)
    try:
        with _opened(source) as stream:
            kind = _kind(stream, name, source)
            if encoding and kind != "text":
                raise BoundError(f"{name} is not a text file, so leave out --encoding.")
            if sheet is not None and kind != "workbook":
                raise BoundError(f"{name} is not a workbook, so leave out --sheet.")
            if kind == "text" and growing and not source.lower().endswith((".json", ".json.gz")):
                contents = _finished_lines(stream.read(), name, wanted, encoding)
            elif kind == "text":
                with _decoded(stream, encoding) as text:
                    contents = _text(text, name, wanted)
            elif kind == "workbook":
                contents = _workbook(stream, name, wanted, sheet)
            else:
                contents = Contents(name, (_parquet if kind == "parquet" else _log)(stream, wanted))
    except BoundError:
        raise
    except UnicodeError:
        raise BoundError(
            f"{name} is not text in the expected encoding. Save it as UTF-8, or name its encoding with "
            "--encoding, such as cp1252, cp932 or utf-16-le."
        ) from None
    except RecursionError:
        raise BoundError(f"{name} is nested too deeply to be a file of results.") from None
    except (zipfile.BadZipFile, RuntimeError) as error:
        raise BoundError(f"Cannot read the zip archive {name}: {error}.") from None
    except (OSError, EOFError, ValueError, zlib.error, pa.ArrowException, CalamineError) as error:
        reason = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise BoundError(f"Cannot read {name}: {reason}.") from None
    if all(len(block) == len(block.blank) for block in contents.blocks):
        raise NoRows(f"{name} has no rows of data.")
    return contents


def _kind(stream: Any, name: str, source: str) -> Literal["text", "workbook", "parquet", "log"]:
    if not (start := _start(stream)).strip():
        raise NoRows(f"{name} is empty.")
    others = [kind for mark, kind in _OTHER_FORMATS.items() if re.match(mark, start, re.DOTALL)]
    others += [kind for end, kind in _OTHER_ENDINGS.items() if source.lower().endswith(end)]
    if start.startswith(_ZIP):
        members = zipfile.ZipFile(stream).namelist()
        if any(member.startswith("xl/") or member == "content.xml" for member in members):
            return "workbook"
        if any(member == "header.json" or member.startswith("_journal/") for member in members):
            return "log"
        others = [f"a zip archive of {listed([quoted(member) for member in members], 3)}"]
    if others:
        raise BoundError(
            f"{name} is {others[0]}. Give CSV, TSV, xlsx, JSON, JSON Lines, Parquet or an Inspect log."
        )
    return "workbook" if start.startswith(_OFFICE) else "parquet" if start.startswith(b"PAR1") else "text"


def _finished_lines(data: bytes, name: str, wanted: Wanted, encoding: str | None) -> Contents:
    """Half of a number is a number too, so a line counts only once it has its end."""
    end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
    end += data[end : end + 1] == b"\0"  # the other half of a line end in UTF-16
    if not data[:end].strip():
        raise NoRows(f"{name} has no finished line.")
    contents = _text(_decoded(io.BytesIO(data[:end]), encoding), name, wanted)
    if data[end:].strip():
        contents.notes.append(f"The last line of {name} has no line end yet, so it was not read.")
    return contents


def _text(text: TextIO, name: str, wanted: Wanted) -> Contents:
    opening = text.read(4096)
    text.seek(0)
    text.read(opening.startswith("\ufeff"))
    opening = opening.removeprefix("\ufeff").lstrip()
    if 5 * opening.count("\0") > len(opening):
        raise UnicodeError
    if _JSON.match(opening):
        return Contents(name, read_json(text, name, wanted))
    if _JSON_AFTER_TEXT.match(opening):
        raise BoundError(f"{name} seems to be JSON below a comment or a code fence. Remove those lines.")
    return read_delimited(text, name, wanted)


def _parquet(stream: Any, wanted: Wanted) -> list[RowBlock]:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(stream, pre_buffer=False)
    names, nested = file.schema_arrow.names, [pa.types.is_nested(kind) for kind in file.schema_arrow.types]
    places = wanted.places(names)
    items = {name: at for name, at in wanted.items(names).items() if not nested[at]}
    needed = set(items)
    for column in wanted.columns:
        path = folded(column.path.removeprefix("[]").removeprefix("."))
        starts = [other for other in names if path.startswith(folded(other)) or path[:1] == "*"]
        if not starts and (path or len(names) > 1):
            raise unknown(column.path, names)
        needed.update(starts or names)
    batches = file.iter_batches(columns=sorted(needed), use_threads=False)
    if len(places) < len(wanted.columns) or any(nested[at] for at in places.values()):
        return Paths(wanted).blocks(batch.to_pylist(maps_as_pydicts="strict") for batch in batches)
    used = {*places.values(), *items.values()}
    return [flat_block({at: _plain(batch[names[at]]) for at in used}, places, items) for batch in batches]


def _log(stream: Any, wanted: Wanted) -> list[RowBlock]:
    """Inspect writes a file for each sample. One that is written again replaces the first."""
    archive = zipfile.ZipFile(stream)
    samples = [each for each in dict.fromkeys(archive.namelist()) if re.fullmatch(r"samples/.*\.json", each)]
    return Paths(wanted, within="samples").blocks(
        [DECODER.decode(archive.read(member).decode()) for member in samples[at : at + 50]]
        for at in range(0, len(samples), 50)
    )


def _workbook(stream: Any, name: str, wanted: Wanted, sheet: str | None) -> Contents:
    stream.seek(0)
    book = load_workbook(stream)
    found = {each: book.get_sheet_by_name(each, load_merged_cells=False) for each in book.sheet_names}
    sheets = {title: each.to_python() for title, each in found.items()}
    titles = holding = [title for title, rows in sheets.items() if rows] or list(sheets)
    if sheet is not None:
        holding = [] if (at := position(sheet, titles)) is None else [titles[at]]
    elif len(titles) > 1:
        names = {folded(column.path) for column in wanted.columns}
        holding = [t for t in titles if any(names <= {*map(folded, _shown(row))} for row in sheets[t][:51])]
    if len(holding) != 1:
        raise BoundError(f"{name} has the sheets {listed([*map(quoted, titles)])}. Choose one with --sheet.")
    _refuse_uncalculated(stream, name, book.sheet_names.index(holding[0]), found[holding[0]])
    # As text, a sheet meets the same rules on titles, totals and empty rows as its CSV export.
    csv.writer(text := io.StringIO(newline=None)).writerows(map(_shown, sheets[holding[0]]))
    text.seek(0)
    contents = read_delimited(text, name, wanted)
    if len(titles) > 1:
        contents.notes.append(f"Read the sheet {quoted(holding[0])}, one of {len(titles)}.")
    return contents


def _refuse_uncalculated(stream: Any, name: str, place: int, sheet: CalamineSheet) -> None:
    """A formula with no saved value reads as an empty cell, so a row of them would go unseen."""
    member = f"xl/worksheets/sheet{place + 1}.xml"
    if zipfile.is_zipfile(stream) and member in (archive := zipfile.ZipFile(stream)).namelist():
        numbers = sorted({*map(int, _UNCALCULATED.findall(archive.read(member)))})
        rows = sheet.to_python(skip_empty_area=False) if numbers else []
        for number in numbers:
            if number > len(rows) or not any(_shown(rows[number - 1])):
                raise BoundError(
                    f"Row {number} of {name} holds only formulas that were never calculated. Open it in a "
                    "spreadsheet program and save it, or write their values."
                )


@contextmanager
def _opened(source: str) -> Iterator[Any]:
    """A stream that can be rewound. A pipe goes to a file with no name, which cannot outlive the process."""
    if source == "-" and sys.stdin is None:
        raise BoundError("Standard input is closed. Name a file, or pipe one in.")
    with ExitStack() as stack:
        stream: Any = sys.stdin.buffer if source == "-" else stack.enter_context(open(source, "rb"))
        if source == "-" or not stream.seekable():
            shutil.copyfileobj(stream, stream := stack.enter_context(tempfile.TemporaryFile()))
            stream.seek(0)
        work = stack.enter_context(progress("Reading", os.fstat(stream.fileno()).st_size))
        work.poll = stream.raw.tell
        yield stack.enter_context(gzip.open(stream)) if stream.peek(2).startswith(b"\x1f\x8b") else stream


def _start(stream: Any) -> bytes:
    """The first megabyte. It ends after a whole character, in each encoding that spreadsheets save."""
    start: bytes = stream.read(_SAMPLE_SIZE)
    stream.seek(0)
    ends = (end for end in range(len(start), 0, -4) if start[end - 1] < 128)
    return start[: next(ends, None)] if len(start) == _SAMPLE_SIZE else start


def _decoded(stream: Any, encoding: str | None) -> TextIO:
    if encoding is None:
        found = charset_normalizer.from_bytes(
            _start(stream), threshold=100, cp_isolation=_SPREADSHEET_ENCODINGS, preemptive_behaviour=False
        ).best()
        if found is None:
            raise UnicodeError
        # An odd byte past the sample stays itself: it spoils no other cell, and is never taken for a score.
        return io.TextIOWrapper(stream, found.encoding, errors="backslashreplace")
    try:
        return io.TextIOWrapper(stream, encoding)
    except LookupError:
        raise BoundError(f"{quoted(encoding)} is not a text encoding. Try utf-8, utf-16 or cp1252.") from None


def _plain(cells: pa.Array) -> pa.Array:
    """Other types become text, so that a 32-bit 0.1 is 0.1 and a decimal keeps its digits."""
    return cells if cells.type in (pa.float64(), pa.int64(), pa.bool_()) else text_of(cells)


def _shown(row: Sequence[object]) -> list[str]:
    return [str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell) for cell in row]
