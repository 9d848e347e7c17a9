"""Writes rows as JSON Lines or CSV, a chunk at a time."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from itertools import islice
from typing import Any

Rows = Iterable[Mapping[str, Any]]
CHUNK_ROWS = 500

_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=datetime.isoformat).encode
# JSON allows these inside a string, but Python's splitlines and some editors would end the line there.
_LINE_BREAKS = {0x85: "\\u0085", 0x2028: "\\u2028", 0x2029: "\\u2029"}


def _chunks(rows: Rows) -> Iterator[list[Mapping[str, Any]]]:
    remaining = iter(rows)
    while chunk := list(islice(remaining, CHUNK_ROWS)):
        yield chunk


def json_lines(rows: Rows) -> Iterator[str]:
    for chunk in _chunks(rows):
        text = "".join(_json(row) + "\n" for row in chunk)
        yield text if text.isascii() else text.translate(_LINE_BREAKS)


def _cell(value: object) -> object:
    if isinstance(value, list | dict):
        return _json(value)
    # A spreadsheet would run such text as a formula. The apostrophe makes it show the text.
    return "'" + value if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value


def csv_text(rows: Rows) -> Iterator[str]:
    """All rows have the first one's keys. The byte order mark makes Excel read UTF-8."""
    for number, chunk in enumerate(_chunks(rows)):
        writer = csv.writer(buffer := io.StringIO())
        if not number:
            buffer.write("\ufeff")
            writer.writerow(chunk[0])
        writer.writerows(map(_cell, row.values()) for row in chunk)
        yield buffer.getvalue()


FORMATS: dict[str, tuple[Callable[[Rows], Iterator[str]], str]] = {
    "jsonl": (json_lines, "application/x-ndjson; charset=utf-8"),
    "csv": (csv_text, "text/csv; charset=utf-8"),
}
