"""Turns a file that someone brings into text or JSON values, within stated limits."""

import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer

from pipeline import unpack as unpacker
from pipeline.errors import TriadError

MAX_BYTES = 200 * 2**20
MAX_ROWS = 1_000_000
MAX_CELLS = 10_000_000
MAX_DEPTH = 50
ENCODINGS = ["utf_8", "utf_16", "cp1252", "gb18030"]
PACKED = {b"PK\3\4": "xlsx", b"PAR1": "Parquet"}
# Under a cap on address space, a library may not reserve room for each core.
ONE_THREAD = {"ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}
_NOT_BLANK = re.compile(r"\S")


def packing(path: Path) -> str:
    """“xlsx”, “Parquet”, or "" for anything else. A file that is too large is refused before it is read."""
    try:
        with path.open("rb") as file:
            start = file.read(4)
    except OSError as error:
        raise TriadError(f"{path} can't be read: {error.strerror}.") from error
    if not path.is_file():
        raise TriadError(f"{path} is a pipe or a device. Save the data as a file.")
    check_size(path.stat().st_size, path.name)
    return PACKED.get(start, "")


def check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise TriadError(f"{name} is over the limit of {MAX_BYTES // 2**20} MB. Split it.")


def check_cells(count: int, name: str) -> None:
    if count > MAX_CELLS:
        raise TriadError(f"{name} is over the limit of {MAX_CELLS:,} cells. Split it, or drop columns.")


def read_text(path: Path) -> str:
    # Bytes that are valid UTF-8 are UTF-8, however unusual the text looks to the library's ranking.
    readings = charset_normalizer.from_bytes(
        path.read_bytes(), threshold=10, cp_isolation=ENCODINGS, preemptive_behaviour=False
    )
    text = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)
    if text is None or "\0" in str(text):
        raise TriadError(
            f"{path.name} is not a file that can be read. Save it as xlsx, or as CSV in UTF-8, with no password."
        )
    return _unfenced(str(text).removeprefix("\ufeff"))


def _unfenced(text: str) -> str:
    """Without the Markdown fence that a chat model puts round a table. The lines keep their numbers."""
    return text[opening.end() :].rstrip().removesuffix("```") if (opening := re.match(r"```\w*(?=\s)", text)) else text


def unpack(path: Path, format: str, rows: int) -> list[Any]:
    """The values that `pipeline.unpack` prints for the first rows of the file."""
    command = [sys.executable, "-P", unpacker.__file__, format, str(path), str(MAX_BYTES), str(rows)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | ONE_THREAD, **pipes) as process:  # type: ignore[call-overload]
        chunks, size, cells = [], 0, 0
        while size <= MAX_BYTES and cells <= MAX_CELLS and (chunk := process.stdout.read(2**20)):
            chunks.append(chunk)
            size, cells = size + len(chunk), cells + chunk.count(b",")
        if size > MAX_BYTES or cells > MAX_CELLS:
            process.kill()
    # Rust aborts when it gets no memory.
    if size > MAX_BYTES or process.returncode in (unpacker.TOO_LARGE, -signal.SIGABRT):
        raise TriadError(
            f"{path.name} is over the limit of {MAX_BYTES // 2**20} MB once it is unpacked. "
            "Split it, or delete any cells that lie far outside the table."
        )
    check_cells(cells, path.name)
    if process.returncode:
        raise TriadError(f"{path.name} starts like {format}, but is damaged or something else. Save it as CSV.")
    return [value for _, value in parse_json_lines(b"".join(chunks).decode(), path.name, None)]


def parse_json(text: str, name: str, rows: int) -> tuple[str, list[tuple[int, Any]]]:
    """The first records of a JSON array, of JSON Lines or of one object, each with its number, and what that counts."""
    check_cells(sum(map(text.count, ",[{")), name)
    values = parse_json_lines(text, name, rows)
    if len(values) == 1:
        whole = values[0][1]
        if isinstance(whole, dict) and len(whole) == 1:  # such as {"data": [...]}
            [whole] = whole.values()
        if isinstance(whole, list):
            return "Record", list(enumerate(whole[:rows], 1))
    return "Line", values


def parse_json_lines(text: str, name: str, rows: int | None) -> list[tuple[int, Any]]:
    values = list(islice(_values(text, name), rows))
    level = [value for _, value in values if isinstance(value, (dict, list))]
    for _ in range(MAX_DEPTH):
        inside = (each.values() if isinstance(each, dict) else each for each in level)
        level = [value for each in inside for value in each if isinstance(value, (dict, list))]
    if level:
        raise _too_deep(name)
    return values


def _values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """Each with the line on which it starts."""
    decode, line, start, end = json.JSONDecoder().raw_decode, 1, 0, 0
    while found := _NOT_BLANK.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decode(text, start)
        except RecursionError as error:
            raise _too_deep(name) from error
        except ValueError as error:
            raise TriadError(f"{name} is not valid JSON: {error}.") from error
        yield line, value


def _too_deep(name: str) -> TriadError:
    return TriadError(f"{name} is nested more than {MAX_DEPTH} levels deep. Flatten it.")
