import csv
import io
import json
import resource
import subprocess
import sys
import zipfile
from datetime import date

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pipeline import table_files
from pipeline.errors import TriadError
from pipeline.streams import escape_cell, json_lines
from pipeline.tables import read_table

HEADER = ["one", "two"]
CELLS = st.text(st.sampled_from(list("ab ,;\t|\"'\n=-é雨🙂")), min_size=1, max_size=8).map(str.strip).filter(bool)
in_one_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def read(path, data=None, **options):
    if data is not None:
        path.write_bytes(data.encode() if isinstance(data, str) else data)
    return read_table(path, lambda header: header == HEADER, **options)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@given(st.lists(st.lists(CELLS, min_size=2, max_size=2), min_size=1, max_size=5), st.sampled_from(",;\t"))
@in_one_folder
def test_any_cells_survive_any_separator_and_json(tmp_path, rows, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([HEADER, *(map(escape_cell, row) for row in rows)])
    records = [dict(zip(HEADER, row, strict=True)) for row in rows]
    for data in (text.getvalue(), "".join(json_lines(records)), json.dumps({"data": records}, indent=1)):
        assert [cells for _, cells in read(tmp_path / "table", data).rows] == rows


@given(st.binary(max_size=60) | st.text(st.sampled_from(list('{}[]",:;\n\r a1\\')), max_size=40))
@settings(in_one_folder, max_examples=300)
def test_any_bytes_give_a_table_or_a_message(tmp_path, data):
    try:
        table = read(tmp_path / "table", data)
    except TriadError as error:
        assert str(error).endswith(".")
    else:
        assert all(len(cells) == len(table.header) for _, cells in table.rows)


def test_a_workbook_is_read_from_the_sheet_with_the_table_and_rows_keep_their_numbers(tmp_path):
    rows = [["My pairs"], [], HEADER, ["雨\n🙂", 3], [], [date(2026, 1, 31), 2.5], ["'-quoted", "#REF!"]]
    table = read(workbook(tmp_path / "book", notes=[["Read me"]], hidden=[HEADER, ["x", "y"]], data=rows))
    assert table.rows == [(4, ["雨\n🙂", "3"]), (6, ["2026-01-31", "2.5"]), (7, ["'-quoted", "#REF!"])]
    assert table.unit == "Row" and "Only the sheet “data” was read." in table.notes
    with pytest.raises(TriadError, match="“a” and “b”"):
        read(workbook(tmp_path / "book", a=[HEADER, [1, 2]], b=[HEADER, [3, 4]]))


def test_parquet_keeps_lists_and_takes_a_missing_value_as_empty(tmp_path):
    pq.write_table(pa.table({"one": [["雨", "b"], None], "two": [float("nan"), 4.0]}), tmp_path / "table")
    assert read(tmp_path / "table").rows == [(1, ['["雨", "b"]', ""]), (2, ["", "4"])]


def test_keys_that_differ_only_in_case_are_one_column_and_lines_are_the_files_own(tmp_path):
    table = read(tmp_path / "table", '{"one": "a", "two": "b"}\r\n\r\n{"One ": "c", "TWO": "d"}\r\n')
    assert (table.header, table.rows) == (HEADER, [(1, ["a", "b"]), (3, ["c", "d"])])


def test_a_chat_models_fence_is_no_row_and_an_empty_record_is_counted(tmp_path):
    assert read(tmp_path / "table", "```csv\none,two\na,b\n```\n").rows == [(3, ["a", "b"])]
    assert read(tmp_path / "table", '{"one": "a"}\n{"one": null}').notes == ["Empty records were left out: 1."]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ('{"one": ' + "[" * 50 + "]" * 50 + "}", "nested more than 50"),
        ("[" * 100_000, "nested more than 50"),
        ("[[" + "," * 10_000_001, "10,000,000 cells"),
        ("one,two\n" + "," * 10_000_001, "10,000,000 cells"),
        (",".join(f"c{at}" for at in range(1001)), "1,001 columns"),
        ('{"one": 1}\n{"one": ', "line 2"),
        ("PAR1 is how this starts", "damaged"),
    ],
    ids=lambda value: value[:20],
)
def test_past_a_limit_the_message_names_it(tmp_path, data, message):
    with pytest.raises(TriadError, match=message):
        read(tmp_path / "table", data)


def too_long(path):
    with path.open("wb") as file:
        file.truncate(table_files.MAX_BYTES + 1)


def zip_bomb(path):
    workbook(path, data=[HEADER, [1, 2]])
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
        book.open("xl/more.xml", "w") as part,
    ):
        for _ in range(201):
            part.write(b" " * 2**20)


def far_corner(path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "one"
    book.save(path)


def one_text_in_every_row(path):
    """A few kilobytes that say they hold one megabyte, and hold a hundred thousand."""
    column = pa.DictionaryArray.from_arrays(pa.array([0] * 100_000), pa.array(["a" * 2**20]))
    pq.write_table(pa.table({"one": column}), path, dictionary_pagesize_limit=2**22, write_statistics=False)


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
@pytest.mark.parametrize("make", [too_long, zip_bomb, far_corner, one_text_in_every_row])
def test_a_file_counts_at_its_unpacked_size_and_is_refused_under_a_memory_cap(tmp_path, make):
    make(path := tmp_path / "table")
    assert make is too_long or path.stat().st_size < 2**21
    script = "import sys, pathlib, pipeline.tables as t; t.read_table(pathlib.Path(sys.argv[1]), len)"
    cap = (512 * 2**20, resource.getrlimit(resource.RLIMIT_AS)[1])
    ended = subprocess.run(
        [sys.executable, "-c", script, path],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, cap),
        capture_output=True,
        text=True,
    )
    assert "TriadError: table is over the limit of 200 MB" in ended.stderr
