"""Read a table as spreadsheets and ticket systems export it, and guard cells to be written.

A table is an Excel workbook, or text in UTF-8, UTF-16 or Windows-1252 whose cells are parted by
commas, semicolons, tabs or bars. Whatever cannot be read raises InputError with the file and the
line; nothing is skipped in silence but empty rows and what stands above the header.
"""

import csv
import datetime
import io
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from mailfilter.errors import InputError
from mailfilter.mail.inputs.records import Record, field_name, line_error
from mailfilter.mail.inputs.sources import Item
from mailfilter.mail.stamp import Raw

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")  # the last two to be refused by name
_TABLE_SUFFIXES = (".csv", ".tsv", *_WORKBOOK_SUFFIXES)
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")

_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 20
_START_BYTES = 4096
_WESTERN = "windows-1252"
# Nearly any bytes decode as Windows-1252, but another script or damaged UTF-8 comes out so.
_GARBLED = re.compile("[\xa1-\xff]{5}|Ã[\xa0-\xbf]|â[€‚]")
# Where a spreadsheet would see a formula begin; some split at semicolons and lines, quoted or not.
_CELL_START, _FORMULA_START = r"(?:^|(?<=[;\n]))", r"(?='*(?:[^\S\n]|\")*[-+=@－＋＝＠])"
_FORMULA = re.compile(_CELL_START + _FORMULA_START)
_GUARD = re.compile(f"{_CELL_START}'{_FORMULA_START}")
_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
csv.field_size_limit(1 << 26)  # the default of 128 KB is less than a long document


class _Header(NamedTuple):
    known: int  # how many of its names are
    line: int
    cells: list[str]
    separator: str = ""


def read_table(
    path: Path, known: Collection[str], report: Callable[[str], None] = lambda _: None
) -> Iterator[Record]:
    """The rows below the header, which is the line that names most of the `known` columns.

    `report` hears of an encoding that had to be assumed, or a sheet that had to be chosen.
    """
    if path.suffix.lower() in _WORKBOOK_SUFFIXES:
        header, rows = _sheet(path, known, report)
        return table_records(path, header, rows, "row")
    text = _decoded(data, str(path), report) if (data := path.read_bytes()) else ""
    lines = io.StringIO(text, newline=None)
    if not (found := _text_header(lines, known)):
        raise InputError(f"{path} is empty")
    lines.seek(0)
    return table_records(path, found.cells, _text_rows(path, lines, found), "line")


def table_records(
    path: Path, header: Sequence[str], rows: Iterable[tuple[int, Sequence[str]]], unit: str
) -> Iterator[Record]:
    """From numbered rows. The cells of columns that share a name come as one tuple."""
    places: dict[str, list[int]] = {}
    for place, cell in enumerate(header):
        if name := field_name(cell):
            places.setdefault(name, []).append(place)
    spelled = {name: header[at[0]].strip() for name, at in places.items()}
    for number, row in rows:
        cells = [_GUARD.sub("", cell.strip()) if "'" in cell else cell.strip() for cell in row]
        if any(cells):
            cells += [""] * (len(header) - len(cells))
            fields = {
                name: tuple(cells[place] for place in at) if at[1:] else cells[at[0]]
                for name, at in places.items()
            }
            yield Record(path, number, fields, spelled, unit)


def is_table(path: Path, known: Collection[str], may_be_conll: bool = False) -> bool:
    """By its suffix, or else by how it starts. CoNLL files are called .tsv too."""
    suffix = path.suffix.lower()
    if suffix in _TABLE_SUFFIXES and not (may_be_conll and suffix == ".tsv"):
        return True
    if not path.is_file():  # a pipe could not be read again
        return False
    with path.open("rb") as file:
        return _starts_as_table(file.read(_START_BYTES), known)


def refuse_table(item: Item, known: Collection[str]) -> None:
    """A table that comes where a message is expected would pass for one long text."""
    if _starts_as_table(bytes(item.raw[:_START_BYTES]), known):
        raise InputError(f"{item.source}: a table must be named by itself, not piped or packed")


def as_message(item: Item) -> Raw:
    """A text file in UTF-16, as Windows saves them, is given as UTF-8."""
    is_utf16 = item.raw[:2] in _UTF16_MARKS
    return _decoded(bytes(item.raw), item.source).encode() if is_utf16 else item.raw


def _starts_as_table(data: bytes, known: Collection[str]) -> bool:
    """Whether it is neither a message nor JSON, and one of its first lines is a header."""
    is_utf16 = data.startswith(_UTF16_MARKS)
    lines = data.decode("utf-16" if is_utf16 else "utf-8-sig", "replace").splitlines()
    if not lines or re.match(r"From |[\w-]+: |\s*\[?\s*\{", lines[0]):
        return False
    if is_utf16 and "\t" in lines[0].strip():  # Excel's "Unicode Text"
        return True
    header = _text_header(lines[:3], known)
    if not header or len(header.cells) < 2:
        return False
    # One usual name is enough in the first line, unless that reads as a sentence.
    return header.known > (header.line > 1 or f"{header.separator} " in lines[0])


def _decoded(data: bytes, source: str, report: Callable[[str], None] = lambda _: None) -> str:
    """A byte-order mark decides; without one it is UTF-8 if it can be, and else Windows-1252."""
    # Statistical detectors take some valid UTF-8 for Windows-1252. This one goes in order.
    from bs4.dammit import UnicodeDammit

    found = UnicodeDammit(data, user_encodings=["utf-8", _WESTERN])
    text, encoding = found.unicode_markup or "", found.original_encoding or "utf-8"
    is_western = encoding == _WESTERN and not _GARBLED.search(text)
    is_unicode = encoding.startswith("utf") and not found.contains_replacement_characters
    if not (is_western or is_unicode) or "\0" in text[:4]:
        raise InputError(f"{source}: not UTF-8, UTF-16 or Windows-1252; save the file as UTF-8")
    if is_western:
        report(f"{source}: read as Windows-1252")
    return text


def cell_text(value: Any) -> str:
    """A workbook's or data frame's value as a person would type it."""
    if value is None or (not isinstance(value, str) and str(value) in ("nan", "NaT", "<NA>")):
        return ""
    if isinstance(value, datetime.datetime | datetime.time):
        return str(value).removesuffix(" 00:00:00").removesuffix(":00")
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def guarded(cells: Iterable[str]) -> list[str]:
    """Cells in which a spreadsheet sees no formula. `read_table` takes the guards off again."""
    return [_FORMULA.sub("'", _CONTROL.sub("\ufffd", cell.replace("\f", ""))) for cell in cells]


def _best_header(
    rows: Iterable[tuple[int, list[str], str]], known: Collection[str]
) -> _Header | None:
    """The first of those with most known names; a title is told from it by having one cell."""
    headers = (
        _Header(len({*map(field_name, cells)}.intersection(known)), number, cells, separator)
        for number, cells, separator in rows
        if any(map(str.strip, cells))
    )

    def merit(header: _Header) -> tuple[int, bool, int, int]:
        width = sum(bool(cell.strip()) for cell in header.cells)
        return header.known, width > 1, -header.line, width

    return max(headers, key=merit, default=None)


def _text_header(lines: Iterable[str], known: Collection[str]) -> _Header | None:
    rows = (
        (number, cells, separator)
        for number, line in enumerate(islice(lines, _LINES_ABOVE_HEADER), 1)
        for separator in _SEPARATORS
        for cells in csv.reader([line], delimiter=separator, skipinitialspace=True)
    )
    return _best_header(rows, known)


def _text_rows(
    path: Path, lines: Iterable[str], header: _Header
) -> Iterator[tuple[int, list[str]]]:
    width = max(column for column, cell in enumerate(header.cells, 1) if cell.strip())
    below, line = islice(lines, header.line, None), header.line + 1
    rows = csv.reader(below, delimiter=header.separator, skipinitialspace=True, strict=True)
    try:
        for row in rows:
            if "".join(row[len(header.cells) :] if len(row) >= width else row).strip():
                cause = f"{len(row)} fields where the header has {len(header.cells)}"
                raise line_error(path, line, f"{cause}; quote text that holds {header.separator!r}")
            yield line, row
            line = header.line + rows.line_num + 1
    except csv.Error as error:
        raise line_error(path, line, f"a quotation mark is out of place ({error})") from None


def _sheet(
    path: Path, known: Collection[str], report: Callable[[str], None]
) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The header and the numbered rows of the visible sheet that names most known columns."""
    sheets = _visible_sheets(path)
    headers = {}
    for name, rows in sheets.items():
        top = ((number, row, "") for number, row in enumerate(rows[:_LINES_ABOVE_HEADER], 1))
        if header := _best_header(top, known):
            headers[name] = header
    if not headers:
        raise InputError(f"{path} is empty")
    most = max(header.known for header in headers.values())
    name, *rivals = (name for name, header in headers.items() if header.known == most)
    if rivals and most:
        both = f"the sheets {name!r} and {rivals[0]!r}"
        raise InputError(f"{path}: {both} could both be meant; hide or remove one")
    if len(headers) > 1:
        report(f"{path}: read the sheet {name!r}")
    return headers[name].cells, islice(enumerate(sheets[name], 1), headers[name].line, None)


def _visible_sheets(path: Path) -> dict[str, list[list[str]]]:
    import openpyxl
    from openpyxl.utils.escape import unescape

    def text(value: Any) -> str:
        """Excel writes a carriage return as _x000D_."""
        return re.sub("\r\n?", "\n", unescape(cell_text(value)))

    sheets = {}
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # about styles
        try:
            workbook: Any = openpyxl.load_workbook(file, read_only=True, data_only=True)
            for sheet in workbook.worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # exporters often state them wrongly
                    sheets[sheet.title] = [list(map(text, row)) for row in sheet.values]
        except Exception:  # a damaged file raises whatever the zip or XML parser does
            cause = "damaged, locked or not an .xlsx workbook; save it as .xlsx or CSV"
            raise InputError(f"{path}: {cause}") from None
    return sheets
