"""Reads a table as people really save it: any common separator and encoding, a title on top, empty rows."""

import csv
import io
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer

from pipeline.errors import TriadError

MAX_BYTES = 200 * 2**20
MAX_COLUMNS = 1000
HEADER_WITHIN = 50
SEPARATORS = ",;\t|"
ENCODINGS = ["utf_8", "utf_16", "cp1252", "gb18030"]

IsHeader = Callable[[list[str]], bool]


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[tuple[int, list[str]]]  # each with its line in the file, and as wide as the header


def fold(text: str) -> str:
    """The form in which names are compared: case, spacing, hyphens, underscores and a last full stop aside."""
    return re.sub(r"[\s_\-‐‑–]+", "", unicodedata.normalize("NFKC", text).casefold()).rstrip(".")


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise TriadError(f"{path} can't be read: {error.strerror}.") from error
    if len(data) > MAX_BYTES:
        raise TriadError(f"{path.name} is over the limit of {MAX_BYTES // 2**20} MB. Split it.")
    # Bytes that are valid UTF-8 are UTF-8, however unusual the text looks to the library's ranking.
    readings = charset_normalizer.from_bytes(data, threshold=10, cp_isolation=ENCODINGS, preemptive_behaviour=False)
    text = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)
    if text is None or "\0" in str(text):
        raise TriadError(f"{path.name} is not a text file that can be read. Save it as CSV in UTF-8.")
    return str(text).removeprefix("\ufeff")


def parse_json(text: str, name: str) -> list[tuple[int, Any]]:
    """The records of a JSON array or of JSON Lines, each with its number."""

    def parse(source: str, where: str) -> Any:
        try:
            return json.loads(source)
        except RecursionError as error:
            raise TriadError(f"{where} is nested too deeply.") from error
        except ValueError as error:
            raise TriadError(f"{where} is not valid JSON: {error}.") from error

    if text.lstrip().startswith("["):
        return list(enumerate(parse(text, name), 1))
    lines = enumerate(re.split("\r\n?|\n", text), 1)
    return [(number, parse(line, f"Line {number} of {name}")) for number, line in lines if line.strip()]


def read_table(path: Path, is_header: IsHeader) -> Table:
    """Reads CSV, TSV, JSON or JSON Lines. The header is the first row that `is_header` accepts, or else the first
    that names every column."""
    text = read_text(path)
    if not text.strip():
        raise TriadError(f"{path.name} is empty.")
    if re.match(r"\s*(\[\s*)?\{\s*\"", text):
        return _from_records(parse_json(text, path.name), path.name)
    rows = _rows(text, max(SEPARATORS, key=lambda separator: _fit(text, separator, is_header)), strict=True)
    top = list(islice(rows, HEADER_WITHIN))
    if not top:
        raise TriadError(f"{path.name} has only empty rows.")
    named = [sum(map(bool, cells)) for _, cells in top]
    widest = next(at for at, count in enumerate(named) if count >= max(2, max(named) - 1) or max(named) < 2)
    at = next((at for at, (_, cells) in enumerate(top) if is_header(cells)), widest)
    header, body = top[at][1], [*top[at + 1 :], *rows]
    if len(header) > MAX_COLUMNS:
        raise TriadError(f"{path.name} has {len(header):,} columns, and the limit is {MAX_COLUMNS:,}.")
    if twice := [name for name, count in Counter(fold(cell) for cell in header if cell).items() if count > 1]:
        raise TriadError(f"Line {top[at][0]} should name each column once, and has “{twice[0]}” twice.")
    for line, cells in body:
        if len(cells) > len(header):
            raise TriadError(
                f"Line {line} has {len(cells)} cells, and the header on line {top[at][0]} names {len(header)}. "
                "Name every column, and put quotes around text that holds the separator."
            )
        cells += [""] * (len(header) - len(cells))
    return Table(header, [(line, cells) for line, cells in body if cells != header])


def _rows(text: str, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """The rows that aren't empty, without their trailing empty cells."""
    reader, line = (
        csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict),
        1,
    )
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise TriadError(f"Line {line} can't be read ({error}). Look for a quote that isn't closed.") from error


def _fit(text: str, separator: str, is_header: IsHeader) -> tuple[bool, int]:
    """How well a separator explains the top of the file: it yields a header, and many rows of one width."""
    top = [cells for _, cells in islice(_rows(text[:500_000], separator, strict=False), HEADER_WITHIN)]
    return any(map(is_header, top)), sum(len(cells) > 1 for cells in top)


def _from_records(records: list[tuple[int, Any]], name: str) -> Table:
    if bad := [number for number, record in records if not isinstance(record, dict)]:
        raise TriadError(f"Record {bad[0]} of {name} is not a JSON object.")
    header = list(dict.fromkeys(key for _, record in records for key in record))
    if len(header) > MAX_COLUMNS:
        raise TriadError(f"{name} has {len(header):,} different keys, and the limit is {MAX_COLUMNS:,}.")

    def cell(value: object) -> str:
        return "" if value is None else value.strip() if isinstance(value, str) else json.dumps(value)

    return Table(header, [(number, [cell(record.get(key)) for key in header]) for number, record in records])
