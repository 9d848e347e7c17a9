"""Writes rows as JSON Lines, CSV or Parquet, and arrays as safetensors, a chunk at a time."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any, TypeAlias, TypeVar

import numpy as np

Rows = Iterable[Mapping[str, Any]]
Kind: TypeAlias = "type | list[Any] | Mapping[str, Any]"
"""str, int, float, bool or datetime; `[kind]` for a list; `{name: kind}` for a record; or JSON. Any may be null."""
Columns = Mapping[str, Kind]
JSON = object
"""The kind of a whole column whose shape varies. Parquet holds it as JSON text."""

CHUNK_ROWS = 500
ROW_GROUP_BYTES = 8 * 2**20
T = TypeVar("T")

_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=datetime.isoformat).encode
# JSON allows these inside a string, but Python's splitlines and some editors would end the line there.
_LINE_BREAKS = {"\x85": "\\u0085", "\u2028": "\\u2028", "\u2029": "\\u2029"}
# Text that already has apostrophes before a formula gets one more, so that taking one off is always right.
_looks_like_formula = re.compile(r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r\n])").match


def chunks(items: Iterable[T], size: int = CHUNK_ROWS) -> Iterator[list[T]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


def json_lines(rows: Rows) -> Iterator[str]:
    for chunk in chunks(rows):
        text = "\n".join(map(_json, chunk)) + "\n"
        for character, escaped in _LINE_BREAKS.items():
            text = text.replace(character, escaped)
        yield text


def escape_cell(text: str) -> str:
    """An apostrophe in front makes a spreadsheet show text that it would otherwise run as a formula."""
    return "'" + text if _looks_like_formula(text) else text


def unescape_cell(text: str) -> str:
    """The exact inverse of `escape_cell`."""
    return text[1:] if text.startswith("'") and _looks_like_formula(text) else text


def _cell(value: object) -> object:
    if isinstance(value, str):
        return escape_cell(value)
    if isinstance(value, datetime):
        return value.isoformat()
    return _json(value) if isinstance(value, list | dict) else value


def csv_text(rows: Rows, header: Iterable[str] = ()) -> Iterator[str]:
    """The header is by default the first row's keys. The byte order mark makes Excel read UTF-8."""
    parts = chunks(rows)
    chunk = next(parts, [])
    names = list(header or (chunk[0] if chunk else ()))
    yield "\ufeff" + ",".join(names) + "\r\n"
    while chunk:
        # All text is quoted, or a spreadsheet that also splits at semicolons could start a formula in mid-cell.
        writer = csv.writer(buffer := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows([_cell(row[name]) for name in names] for row in chunk)
        yield buffer.getvalue()
        chunk = next(parts, [])


def arrow_type(kind: Kind) -> Any:
    import pyarrow as pa

    if isinstance(kind, list):
        return pa.list_(arrow_type(kind[0]))
    if isinstance(kind, Mapping):
        return pa.struct({name: arrow_type(each) for name, each in kind.items()})
    numbers = {int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
    return {str: pa.string(), JSON: pa.string(), datetime: pa.timestamp("us", "UTC"), **numbers}[kind]


class Spool(io.RawIOBase):
    """A file that hands over what was written to it so far."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.pieces.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        taken, self.pieces = b"".join(self.pieces), []
        return taken


def parquet(rows: Rows, columns: Columns) -> Iterator[bytes]:
    """The schema is the declared one, so it is the same whatever the rows hold, and when there are none."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    def column(chunk: list[Mapping[str, Any]], name: str) -> list[Any]:
        values = [row[name] for row in chunk]
        return [None if value is None else _json(value) for value in values] if columns[name] is JSON else values

    schema, spool, group, size = pa.schema(arrow_type(columns)), Spool(), [], 0
    with pq.ParquetWriter(spool, schema) as writer:
        for chunk in chunks(rows):
            group.append(pa.record_batch([column(chunk, name) for name in columns], schema=schema))
            size += group[-1].nbytes
            if size >= ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group, size = [], 0
                yield spool.take()
        if group:
            writer.write_table(pa.Table.from_batches(group))
    yield spool.take()


def safetensors_file(tensors: Mapping[str, np.ndarray], metadata: Mapping[str, str]) -> Iterator[bytes]:
    """In float32, a tensor at a time. The library's writer would hold several copies of the whole file."""
    header: dict[str, object] = {"__metadata__": metadata}
    end = 0
    for name, tensor in tensors.items():
        start, end = end, end + 4 * tensor.size
        header[name] = {"dtype": "F32", "shape": tensor.shape, "data_offsets": [start, end]}
    text = _json(header).encode()
    text += b" " * (-len(text) % 8)
    yield len(text).to_bytes(8, "little") + text
    for tensor in tensors.values():
        yield tensor.astype("<f4", copy=False).tobytes()


def _encoded(texts: Iterator[str]) -> Iterator[bytes]:
    """A generator, so that closing an abandoned download lets go of its database cursor."""
    for text in texts:
        yield text.encode()


@dataclass(frozen=True)
class Format:
    title: str
    media_type: str
    write: Callable[[Rows, Columns], Iterator[bytes]]


FORMATS = {
    "jsonl": Format("JSON Lines", "application/x-ndjson", lambda rows, _: _encoded(json_lines(rows))),
    "csv": Format("CSV", "text/csv", lambda rows, columns: _encoded(csv_text(rows, columns))),
    "parquet": Format("Parquet", "application/vnd.apache.parquet", parquet),
}
