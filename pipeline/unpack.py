"""Prints an xlsx or Parquet file as JSON Lines. `table_files.unpack` runs it as a process of its own.

What a packed file says of its size can't be relied on: one stored text may stand in a million cells, and one cell in a
sheet's far corner makes billions. So this process has a cap on its memory, and its reader one on what it prints.
"""

import json
import math
import resource
import sys
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

MAX_MEMORY = 1536 * 2**20
TOO_LARGE, DAMAGED = 3, 4


def _plain(value: object) -> object:
    if isinstance(value, float):
        return None if math.isnan(value) else int(value) if value.is_integer() else value
    return value


def _as_text(value: Any) -> object:
    return value.decode() if isinstance(value, bytes) else str(value)


def xlsx(path: str, max_bytes: int, rows: int) -> Iterator[object]:
    """Each visible sheet's name, and then its rows."""
    from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > max_bytes:
            raise MemoryError
    with open(path, "rb") as file:  # noqa: PTH123 - by its content, whatever its name ends in
        book = CalamineWorkbook.from_filelike(file)
    for sheet in book.sheets_metadata:
        if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible):
            yield sheet.name
            cells = book.get_sheet_by_name(sheet.name)
            for row in cells.to_python(skip_empty_area=False, nrows=rows, preserve_errors=True):
                yield [cell.value if isinstance(cell, CellError) else _plain(cell) for cell in row]


def parquet(path: str, max_bytes: int, rows: int) -> Iterator[object]:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(path)
    if sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups)) > max_bytes:
        raise MemoryError
    records = (record for batch in file.iter_batches(256, use_threads=False) for record in batch.to_pylist())
    yield file.schema_arrow.names
    for record in islice(records, rows):
        yield list(map(_plain, record.values()))


def main(format: str, path: str, max_bytes: str, rows: str) -> int:
    if sys.platform == "linux":  # macOS has no such cap
        cap = min({MAX_MEMORY, resource.getrlimit(resource.RLIMIT_AS)[0]} - {resource.RLIM_INFINITY})
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_as_text).encode
    try:
        for value in {"xlsx": xlsx, "Parquet": parquet}[format](path, int(max_bytes), int(rows)):
            sys.stdout.buffer.write(encode(value).encode() + b"\n")
    except MemoryError:
        return TOO_LARGE
    except Exception as error:  # each library has errors of its own
        return TOO_LARGE if "Cell limit exceeded" in str(error) else DAMAGED
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
