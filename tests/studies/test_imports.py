import csv
import io
import json
from collections import Counter
from statistics import fmean

import pytest
from django.core.management import CommandError, call_command
from hypothesis import given
from hypothesis import strategies as st

from accounts.models import Study
from pipeline.digest import digest
from studies.corpus.models import ContrastPair
from studies.exports import DATASETS
from studies.imports.columns import Options, Reading
from studies.imports.entries import _digest
from studies.imports.kinds import KINDS
from studies.imports.loading import load
from studies.imports.templates import template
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


def test_columns_can_be_mapped_left_out_or_given_one_value(db, tmp_path, capsys):
    (path := tmp_path / "mine.csv").write_text("Up,Down,facet,Notes\nI dance.,I sit.,nonsense,x\n")
    with pytest.raises(CommandError, match=r"no column “trait” or “high” or “low”.*has Up, Down"):
        call_command("load", "pairs", str(path), study="new")
    chosen = ["--map", "high=up", "--map", "low=Down", "--map", "facet=", "--set", "trait=extraversion"]
    with pytest.raises(CommandError, match="no column “Opening”"):
        call_command("load", "pairs", str(path), *chosen, "--map", "clause=Opening", study="new")
    call_command("load", "pairs", str(path), *chosen, "--credit", "Our lab", study="new")
    assert capsys.readouterr().out == "1 added.\nColumns not read: facet, Notes.\nCredit: Our lab.\n"
    assert content(Study.objects.get()) == [("Extraversion", "General", "", "I dance.", "I sit.")]


def test_a_title_that_is_a_columns_name_is_not_taken_for_the_header(cast, tmp_path):
    assert load_text(cast.study, "situations", "Situation\n\nid,situation\nS1,A party.", tmp_path).added == 1


def test_text_that_a_spreadsheet_turned_into_an_error_is_a_bad_row(cast, tmp_path):
    [problem] = load_text(cast.study, "probes", "probe\nWhy?\n#NAME?", tmp_path).problems
    assert problem["line"] == 3 and "spreadsheet's error" in problem["problem"]


def test_a_repeat_with_one_persona_under_two_names_changes_nothing(cast, tmp_path):
    for expected in ((1, 1, 0), (0, 2, 0)):
        outcome = load_text(cast.study, "personas", "persona,name\nA nurse,Ann\nA nurse,Bea", tmp_path)
        assert (outcome.added, outcome.skipped, outcome.updated) == expected
    assert cast.study.batches.count() == 1


@given(st.lists(st.text() | st.booleans() | st.lists(st.text()), max_size=4))
def test_an_imported_entry_has_the_digest_that_a_stage_would_give_it(identity):
    assert _digest(identity) == digest(identity)


def test_every_template_loads_and_none_is_credited_to_a_published_file(db, tmp_path):
    for kind in KINDS:
        name, text = template(kind)
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        if kind == "votes":
            assert not Reading(KINDS[kind], tmp_path / name, Options()).missing
        else:
            outcome = load(kind=KINDS[kind], path=tmp_path / name, slug="pairs" if kind == "paraphrases" else kind)
            assert (outcome.added, outcome.unread, outcome.credit) == (3, [], ""), kind


@pytest.mark.parametrize(
    ("kind", "file", "added", "credit", "licence"),
    [
        ("personas", "personahub/persona.jsonl", 2500, "PersonaHub", "CC-BY-NC-SA-4.0"),
        ("personas", "coser/Othello.json", 9, "CoSER", "None stated"),
        ("personas", "coser/test_set.sample.json", 2, "CoSER", "None stated"),
        ("inventory", "ipip/questions.json", 120, "International Personality Item Pool", "public domain"),
        ("trait", "trait/TRAIT.sample.json", 3, "TRAIT", "None stated"),
        ("socialeval", "socialeval/iae.json", 193, "SocialEval", "MIT"),
    ],
)
def test_published_files_load_with_their_own_credit(cast, outside_data, kind, file, added, credit, licence):
    first, again = (load(kind=KINDS[kind], path=outside_data / file, slug="lab") for _ in range(2))
    batch = cast.study.batches.get()
    assert (first.added, batch.added, again.added, again.updated) == (added, added, 0, 0)
    assert credit in batch.credit and licence in batch.licence


def test_a_plain_table_gets_no_credit_until_one_is_given(cast, tmp_path):
    (path := tmp_path / "our-personas.jsonl").write_text('{"persona": "A nurse"}')
    assert load(kind=KINDS["personas"], path=path, slug="lab").credit == ""
    load(kind=KINDS["personas"], path=path, slug="lab", credit="Our lab", licence="CC0-1.0")
    assert cast.study.batches.values_list("credit", "licence", "added").get() == ("Our lab", "CC0-1.0", 1)
