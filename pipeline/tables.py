"""Reads a table as people really save it: any common format, separator and encoding, a title on top, empty rows."""

import csv
import io
import json
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from pipeline.errors import TriadError
from pipeline.streams import unescape_cell
from pipeline.table_files import MAX_ROWS, check_cells, packing, parse_json, read_text, unpack

MAX_COLUMNS = 1000
HEADER_WITHIN = 50
SHEET_ROWS = 2**20
SEPARATORS = ",;\t|"

Row = tuple[int, list[str]]
IsHeader = Callable[[list[str]], int]
"""How well a row would do as the header: 0 for not at all."""


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[Row]  # each with its number in the file, and as wide as the header
    unit: str = "Line"  # what those numbers count
    records: Sequence[tuple[int, dict[str, Any]]] = ()  # of a JSON file, as they were nested
    notes: Sequence[str] = ()  # on what was left out
    sheets: Sequence[str] = ()  # of a workbook, beginning with the one that was read


class SeveralSheets(TriadError):
    """More than one would do, and none was chosen."""

    def __init__(self, fitting: Sequence[str], name: str) -> None:
        super().__init__(f"The sheets “{fitting[0]}” and “{fitting[1]}” of {name} both hold such a table. Name one.")
        self.first = fitting[0]


def fold(text: str) -> str:
    """The form in which names are compared: case, spacing, hyphens, underscores and a last full stop aside."""
    return re.sub(r"[\s_\-‐‑–\u200b\ufeff]+", "", unicodedata.normalize("NFKC", text).casefold()).rstrip(".")


def read_table(path: Path, is_header: IsHeader, first: int | None = None, sheet: str = "") -> Table:
    """Reads CSV, TSV, xlsx, JSON, JSON Lines or Parquet, whatever the file is called, or only its `first` rows.

    The header is the row that `is_header` likes best, or else the first that names every column.
    """
    name, format, rows = path.name, packing(path), HEADER_WITHIN + (first or MAX_ROWS) + 1
    if format == "xlsx":
        table = _from_sheets(unpack(path, format, first + 1000 if first else SHEET_ROWS), name, is_header, sheet)
    elif sheet:
        raise TriadError(f"{name} is not a workbook, so it has no sheet “{sheet[:80]}”.")
    elif format == "Parquet":
        header, *values = unpack(path, format, rows)
        _check_header(header, name)
        table = Table(header, [(at, list(map(cell_text, row))) for at, row in enumerate(values, 1)], "Row")
    elif not (text := read_text(path)) or text.isspace():
        raise TriadError(f"{name} is empty.")
    elif re.match(r"\s*(\{\s*[\"}]|\[\s*[\[\]{\"])", text):
        unit, records = parse_json(text, name, MAX_ROWS + 1)  # all of them, since any may bring a new key
        table = from_records(records, name, unit)
    else:
        table = _from_rows(islice(_separated(text, name, is_header), rows), name, is_header, "Line")
    if len(table.rows) > MAX_ROWS:
        raise TriadError(f"{name} is over the limit of {MAX_ROWS:,} rows. Split it.")
    filled = [row for row in table.rows if any(row[1])]
    notes = [f"Empty records were left out: {empty:,}."] if (empty := len(table.rows) - len(filled)) else []
    return replace(table, rows=filled[:first], notes=[*table.notes, *notes])


def cell_text(value: object) -> str:
    if isinstance(value, str):
        return value.strip()
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return json.dumps(value, ensure_ascii=False).removesuffix(".0")


def from_records(records: Sequence[tuple[int, Any]], name: str, unit: str) -> Table:
    """Keys that differ only in case or spacing are one column."""
    if bad := [number for number, record in records if not isinstance(record, dict)]:
        raise TriadError(f"{unit} {bad[0]} of {name} is not a JSON object. Give each value a name.")
    spellings: dict[str, str] = {}
    keys = dict.fromkeys(chain.from_iterable(record for _, record in records))
    _check_width(len(keys), name)
    column_of = {key: spellings.setdefault(fold(key), key) for key in keys}
    header = list(spellings.values())
    check_cells(len(header) * len(records), name)
    if len(header) < len(keys):
        for number, record in records:
            _check_header(list(record), f"{unit} {number}")
        records = [(number, {column_of[key]: value for key, value in record.items()}) for number, record in records]
    return Table(header, [(at, list(map(cell_text, map(each.get, header)))) for at, each in records], unit, records)


def _check_width(columns: int, name: str) -> None:
    if columns > MAX_COLUMNS:
        raise TriadError(f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.")


def _check_header(header: list[str], where: str) -> None:
    _check_width(len(header), where)
    if twice := [name for name, count in Counter(fold(cell) for cell in header if cell).items() if count > 1]:
        raise TriadError(f"{where} should name each column once, and has “{twice[0]}” twice.")


def _from_rows(rows: Iterator[Row], name: str, is_header: IsHeader, unit: str) -> Table:
    top = list(islice(rows, HEADER_WITHIN))
    if not top:
        raise TriadError(f"{name} has only empty rows.")
    named, fits = [sum(map(bool, cells)) for _, cells in top], [is_header(cells) for _, cells in top]
    widest = next(at for at, count in enumerate(named) if count >= max(2, max(named) - 1) or max(named) < 2)
    at = fits.index(max(fits)) if any(fits) else widest
    (number, header), body = top[at], [*top[at + 1 :], *rows]
    _check_header(header, f"{unit} {number}")
    check_cells(len(header) * len(body), name)
    for line, cells in body:
        if len(cells) > len(header):
            raise TriadError(
                f"{unit} {line} has {len(cells)} cells, and the header on {unit.lower()} {number} names {len(header)}. "
                "Name every column, and put quotes around text that holds the separator."
            )
        cells += [""] * (len(header) - len(cells))
    notes = [f"What stands above the header on {unit.lower()} {number} was left out."] if at else []
    return Table(header, [row for row in body if row[1] != header], unit, notes=notes)


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    """The rows that aren't empty, without their trailing empty cells."""
    for number, cells in rows:
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


def _from_sheets(values: list[Any], name: str, is_header: IsHeader, wanted: str) -> Table:
    """The sheet that is wanted, or the one that has the header, or else the first that has anything."""
    sheets: dict[str, list[Row]] = {}
    for value in values:
        if isinstance(value, str):
            rows = sheets[value] = []
        else:
            rows.append((len(rows) + 1, list(map(cell_text, value))))
    sheets = {title: filled for title, rows in sheets.items() if (filled := list(_filled(rows)))}
    fitting = [title for title, rows in sheets.items() if any(is_header(cells) for _, cells in rows[:HEADER_WITHIN])]
    if wanted and not (
        fitting := [wanted] if wanted in sheets else [each for each in sheets if fold(each) == fold(wanted)]
    ):
        raise TriadError(f"{name} has no sheet “{wanted[:80]}”. It has {', '.join(sheets)[:300]}.")
    if len(fitting) > 1:
        raise SeveralSheets(fitting, name)
    chosen = next(chain(fitting, sheets), "")
    table = _from_rows(iter(sheets.get(chosen, [])), name, is_header, "Row")
    notes = [*table.notes, f"Only the sheet “{chosen}” was read."] if len(sheets) > 1 else table.notes
    return replace(table, notes=notes, sheets=list(dict.fromkeys([chosen, *sheets])))


def _separated(text: str, name: str, is_header: IsHeader) -> Iterator[Row]:
    separator = max(SEPARATORS, key=lambda each: _fit(text, each, is_header))
    check_cells(text.count(separator) + max(map(text.count, "\r\n")), name)
    return _filled(_rows(text, separator, strict=True))


def _rows(text: str, separator: str, *, strict: bool) -> Iterator[Row]:
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")  # a StringIO takes four bytes a letter
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict), 1
    try:
        for row in reader:
            yield line, [(unescape_cell(cell) if cell[:1] == "'" else cell).strip() for cell in row]
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise TriadError(f"Line {line} can't be read ({error}). Look for a quote that isn't closed.") from error


def _fit(text: str, separator: str, is_header: IsHeader) -> tuple[int, int]:
    """How well a separator explains the top of the file: it yields a header, and many rows of one width."""
    top = [cells for _, cells in islice(_filled(_rows(text[:500_000], separator, strict=False)), HEADER_WITHIN)]
    return max(map(is_header, top), default=0), sum(len(cells) > 1 for cells in top)
