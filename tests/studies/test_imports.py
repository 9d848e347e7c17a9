import csv
import io
import json
from collections import Counter
from statistics import fmean

import pytest
from django.core.management import CommandError, call_command
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from accounts.models import Study
from pipeline.streams import escape_cell, json_lines
from pipeline.tables import read_table
from studies.corpus.models import ContrastPair
from studies.exports import DATASETS
from studies.imports.columns import Options, Reading
from studies.imports.kinds import KINDS
from studies.imports.loading import load
from studies.imports.traits import STARTER
from tests.jobs import load_text

PAIRS = (
    "trait,facet,clause,high,low\n"
    'Extraversion,Warmth,"At the café,",I hug everyone; we laugh.,I nod and sit.\n'
    "Openness,Ideas,=1+1,I wonder “why”.,I don’t.\n"
)
CONTENT = ("trait", "facet", "clause", "high", "low")
EXPECTED = [tuple(row) for row in csv.reader(io.StringIO(PAIRS))][1:]


def content(study, names=CONTENT):
    return [tuple(row[name] for name in names) for row in DATASETS["pairs"](study)]


def saved(rows, encoding="utf-8", **dialect):
    csv.writer(buffer := io.StringIO(), **dialect).writerows(rows)
    return buffer.getvalue().encode(encoding)


@pytest.mark.parametrize(
    "data",
    [
        saved([CONTENT, *EXPECTED], "utf-8-sig"),
        saved([["Pairs, first draft"], [], CONTENT, [""] * 5, *EXPECTED, []], "cp1252", delimiter=";"),
        saved([CONTENT, *EXPECTED], "utf-16", delimiter="\t"),
        saved(
            [
                ["Notes", " TRAIT", "Facet ", "Situation", "High", "Low"],
                ["", "extraversion", "friendliness", *EXPECTED[0][2:]],
                ["x", "Openness to Experience", "INTELLECT", *EXPECTED[1][2:]],
            ]
        ),
        json.dumps([dict(zip(CONTENT, row, strict=True)) for row in EXPECTED], indent=1).encode(),
    ],
)
def test_pairs_as_people_save_them(cast, tmp_path, data):
    (path := tmp_path / "pairs").write_bytes(data)
    assert load(kind=KINDS["pairs"], path=path, slug="lab").added == 2
    assert content(cast.study) == EXPECTED


def test_a_repeat_adds_nothing_and_replace_retires_what_the_file_lacks(cast, tmp_path):
    load_text(cast.study, "pairs", PAIRS, tmp_path)
    again = load_text(cast.study, "pairs", PAIRS, tmp_path)
    assert (again.added, again.skipped) == (0, 2)
    mended = load_text(cast.study, "pairs", PAIRS.replace("I nod", "I bow"), tmp_path, replace=True)
    assert (mended.added, mended.retired, ContrastPair.objects.count()) == (1, 1, 3)
    assert "I nod and sit." not in str(content(cast.study))


def test_each_bad_row_is_named_and_nothing_is_written(db, tmp_path, capsys):
    (path := tmp_path / "pairs.csv").write_text(PAIRS + "Charm,,x,a,b\nOpenness,Warmth,x,a,b\nOpenness,Ideas,x,a,\n")
    with pytest.raises(
        CommandError, match=r"(?s)Line 4: “Charm”.*Line 5: Openness has no facet.*Line 6: “low” is empty"
    ):
        call_command("load", "pairs", str(path), study="new", as_json=True)
    assert json.loads(capsys.readouterr().out)["added"] == 0
    assert not Study.objects.exists()


def test_a_dry_run_counts_and_writes_nothing(cast, tmp_path):
    assert load_text(cast.study, "pairs", PAIRS, tmp_path, dry_run=True).added == 2
    assert not ContrastPair.objects.exists() and not cast.study.traits.exists()


def test_a_trait_of_ones_own_needs_no_facets(cast, tmp_path):
    load_text(
        cast.study, "traits", "trait,definition,high,low\nFlattery,Praising to please.,Gushes.,Is frank.", tmp_path
    )
    load_text(cast.study, "pairs", "trait,high,low\nflattery,What a genius you are!,It needs work.", tmp_path)
    assert content(cast.study) == [("Flattery", "General", "", "What a genius you are!", "It needs work.")]


def test_what_is_exported_loads_into_an_empty_study_unchanged(cast, tmp_path):
    load_text(cast.study, "pairs", PAIRS + 'Openness,Ideas,-下雨了,"我想\n为什么 🤔",我不想\u2028了。\n', tmp_path)
    for kind in ("traits", "situations", "pairs"):
        call_command("export", kind, study="lab", out=tmp_path / f"{kind}.jsonl")
        call_command("load", kind, str(tmp_path / f"{kind}.jsonl"), study="other")
    assert content(cast.other) == content(cast.study) and len(content(cast.other)) == 3


CELLS = st.text(st.sampled_from(list("ab ,;\t|\"'\né雨🙂")), min_size=1, max_size=8).map(str.strip).filter(bool)


@given(st.lists(st.lists(CELLS, min_size=2, max_size=2), min_size=1, max_size=5), st.sampled_from(",;\t"))
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_any_cells_survive_any_separator_and_json_lines(tmp_path, rows, separator):
    lines = "".join(json_lines({"one": one, "two": two} for one, two in rows)).encode()
    for data in (saved([["one", "two"], *(map(escape_cell, row) for row in rows)], delimiter=separator), lines):
        (path := tmp_path / "table").write_bytes(data)
        assert [cells for _, cells in read_table(path, lambda header: header == ["one", "two"]).rows] == rows


def test_the_starter_pairs_are_even_and_differ_in_neither_length_nor_one_word():
    pairs = [record for _, record in Reading(KINDS["pairs"], STARTER / "pairs.csv", Options()).records()]
    assert list(Counter(pair["facet"] for pair in pairs).values()) == [20] * 30
    assert {pair["source"] for pair in pairs} == {"model-written"}
    for trait in {pair["trait"] for pair in pairs}:
        high, low = (
            [pair[pole].lower().strip(".").split() for pair in pairs if pair["trait"] == trait]
            for pole in ("high", "low")
        )
        assert abs(fmean(map(len, high)) - fmean(map(len, low))) < 0.5
        gaps = Counter(word for words in high for word in set(words))
        gaps.subtract(word for words in low for word in set(words))
        assert max(map(abs, gaps.values())) / len(high) <= 0.125


def test_pairs_follow_a_corrected_situation_id_and_a_reworded_situation(cast, tmp_path):
    load_text(cast.study, "situations", "id,situation\nS1,A party.\nS2,A qiuet night.", tmp_path)
    pair = "trait,situation_id,high,low\nExtraversion,{},I call a friend.,I read."
    load_text(cast.study, "pairs", pair.format("S1"), tmp_path)
    assert load_text(cast.study, "pairs", pair.format("S2"), tmp_path).updated == 1
    load_text(cast.study, "situations", "id,situation\nS1,A party.\nS2,A quiet night.", tmp_path, replace=True)
    assert ContrastPair.objects.get().situation.text == "A quiet night."
