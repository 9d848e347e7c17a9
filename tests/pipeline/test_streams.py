import csv
import io
import json
from datetime import UTC, datetime

import numpy as np
import pyarrow.parquet as pq
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from pipeline import streams
from pipeline.streams import FORMATS, JSON, escape_cell, unescape_cell

COLUMNS = {"text": str, "n": int, "x": float, "at": datetime, "xs": [float], "pair": {"ok": bool}, "any": JSON}
awkward = st.text("'=+-@＝ \t\r\n\",;a好😀\u2028\x85") | st.text()
row = st.fixed_dictionaries(
    {
        "text": st.none() | awkward,
        "n": st.none() | st.integers(-(2**63), 2**63 - 1),
        "x": st.none() | st.floats(allow_nan=False, allow_infinity=False),
        "at": st.none() | st.datetimes(datetime(2000, 1, 1), timezones=st.just(UTC)),
        "xs": st.none() | st.lists(st.floats(-1, 1), max_size=2),
        "pair": st.none() | st.fixed_dictionaries({"ok": st.booleans()}),
        "any": st.none() | st.dictionaries(awkward, st.integers() | awkward, max_size=2),
    }
)


def written(format, rows, columns=COLUMNS):
    return b"".join(FORMATS[format].write(rows, columns))


@given(st.lists(awkward, min_size=10))
def test_escaping_is_reversible_and_leaves_no_formula(texts):
    for text in texts:
        assert unescape_cell(escape_cell(text)) == text
        assert not escape_cell(text).lstrip().startswith(tuple("=+-@＝"))


@pytest.mark.parametrize(
    ("text", "cell"), [("=1", "'=1"), ("'=1", "''=1"), (" -a", "' -a"), ("\ta", "'\ta"), ("'Tis", "'Tis"), ("", "")]
)
def test_only_what_could_be_a_formula_is_escaped(text, cell):
    assert (escape_cell(text), unescape_cell(cell)) == (cell, text)


@given(st.lists(row, max_size=4))
def test_json_lines_and_parquet_are_exact(rows):
    lines = [json.loads(line) for line in written("jsonl", rows).decode().splitlines()]
    assert [each | {"at": each["at"] and datetime.fromisoformat(each["at"])} for each in lines] == rows
    table = pq.read_table(io.BytesIO(written("parquet", rows))).to_pylist()
    assert [each | {"any": each["any"] and json.loads(each["any"])} for each in table] == rows


@given(st.lists(row, max_size=4))
def test_csv_gives_back_its_text_and_numbers(rows):
    reader = csv.DictReader(io.StringIO(written("csv", rows).decode("utf-8-sig"), newline=""))
    found = [(unescape_cell(each["text"]), float(each["x"]) if each["x"] else None) for each in reader]
    assert found == [(each["text"] or "", each["x"]) for each in rows]
    assert reader.fieldnames == list(COLUMNS)


def test_a_semicolon_cannot_start_a_formula():
    assert written("csv", [{"text": "a;=1+1"}], {"text": str}).endswith(b'"a;=1+1"\r\n')


def test_the_parquet_schema_is_the_same_when_empty_and_when_early_rows_are_null(monkeypatch):
    monkeypatch.setattr(streams, "ROW_GROUP_BYTES", 1)
    rows = [dict.fromkeys(COLUMNS)] * 1200 + [dict.fromkeys(COLUMNS) | {"n": 1, "xs": [1]}]
    empty, late = (pq.ParquetFile(io.BytesIO(written("parquet", each))) for each in ([], rows))
    assert empty.schema_arrow == late.schema_arrow and str(empty.schema_arrow.field("n").type) == "int64"
    assert late.num_row_groups == 3 and late.read().to_pylist() == rows


@pytest.mark.parametrize("format", FORMATS)
def test_bytes_leave_before_the_rows_end(format):
    rows = ({"text": f"{number:1000}"} for number in range(100_000))
    next(FORMATS[format].write(rows, {"text": str}))
    assert int(next(rows)["text"]) < 10_000


def test_the_library_reads_our_safetensors_whatever_the_arrays_layout():
    grid = np.arange(12.0).reshape(3, 4)
    tensors = {"外向性:1": grid.T, "half": grid[::2].astype(np.float16), "row": grid[1].astype(np.float32)}
    read = safetensors.numpy.load(b"".join(streams.safetensors_file(tensors, {"model": "😀"})))
    assert {name: each.tolist() for name, each in read.items()} == {
        name: each.tolist() for name, each in tensors.items()
    }
