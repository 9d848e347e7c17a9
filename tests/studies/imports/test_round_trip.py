"""What leaves one study loads into an empty one with equal content."""

import json

import pytest
from django.core.management import call_command

from annotation.rounds import set_closed
from annotation.tasks import FACET_LABELLING
from studies.exports import DATASETS
from studies.imports.importer import STARTER
from studies.imports.kinds import KINDS
from studies.imports.loading import load
from studies.reviews import open_review
from tests.annotation.reviewing import Tab
from tests.jobs import load_test_items, load_text

AWKWARD = ["=1+1", "-下雨了", "我想\n为什么 🤔", "'=quoted", '@a, "b"; c\td', "+0012", "a\u2028b", "1e5"]
FILES = {
    "traits": [{"trait": "Flattery", "definition": AWKWARD[0], "high": AWKWARD[1], "low": AWKWARD[2]}],
    "situations": [
        {"id": f"00{at}", "situation": text, "category": "-", "trait": "Openness", "facet": "Ideas"}
        for at, text in enumerate(AWKWARD)
    ],
    "pairs": [{"trait": "Flattery", "clause": text, "high": text, "low": "No."} for text in AWKWARD[:4]]
    + [{"trait": "Openness", "facet": "Ideas", "situation_id": "001", "high": text, "low": "-"} for text in AWKWARD],
    "paraphrases": [{"original_clause": AWKWARD[0], "clause": AWKWARD[2], "high": AWKWARD[1], "low": AWKWARD[3]}],
    "portraits": [{"trait": "Flattery", "high": AWKWARD[1], "low": AWKWARD[2]}],
    "questions": [{"trait": "Openness", "question": text, "source": "=me"} for text in AWKWARD],
    "personas": [{"persona": text, "name": "-N", "type": "literary", "group": "=Book"} for text in AWKWARD],
    "probes": [{"probe": text} for text in AWKWARD],
    "bst_questions": [{"construct": "Risk", "question": "Well?", "options": AWKWARD}],
    "inventory": [{"item": text, "trait": "N", "keyed": "-"} for text in AWKWARD],
    "turns": [{"turn": text} for text in AWKWARD],
}
READ_AS = {"trait_items": ["trait", "trait_development"], "ability_items": ["socialeval"]}
VOTE = ("task", "content_hash", "title", "phase", "label", "reason", "comment", "seconds", "created_at", "outcome")


def content(study, name):
    rows = DATASETS[name](study)
    if name == "votes":
        return sorted([row[key] for key in VOTE] for row in rows if row["current"])
    # A decision is “imported” in the second study, and only a situation's id is its own.
    differing = ("label_source",) if name == "situations" else ("label_source", "id", "pair")
    return [{key: value for key, value in row.items() if key not in differing} for row in rows]


@pytest.mark.parametrize("format", ["jsonl", "csv", "parquet"])
def test_what_is_exported_loads_into_an_empty_study_unchanged(cast, tmp_path, format):
    for kind, records in FILES.items():
        assert load_text(cast.study, kind, json.dumps(records), tmp_path).added == len(records)
    load_test_items(cast.study, tmp_path)
    round = open_review(study=cast.study, task=FACET_LABELLING, values={"traits": "Openness"}, by=cast.admin)
    for reviewer, label in zip(cast.reviewers, ("Ideas", "Ideas", "none"), strict=False):
        Tab(reviewer, round).vote("Fantasy").look("undo").vote(label, comment=AWKWARD[1] + AWKWARD[2]).vote("none")
    set_closed(round=round, closed=True, by=cast.admin)

    names = [*FILES, *READ_AS, "votes"]
    for name in names:
        call_command("export", name, study="lab", format=format, out=(path := tmp_path / f"{name}.{format}"))
        for kind in READ_AS.get(name, [name]):
            assert load(kind=KINDS[kind], path=path, slug="other").problems == []
    for name in names:
        assert content(cast.other, name) == content(cast.study, name) != [], name
    assert [row["situation"] for row in content(cast.other, "situations")][: len(AWKWARD)] == AWKWARD


def test_pairs_that_are_their_own_situations_need_no_other_file(cast, tmp_path):
    load(kind=KINDS["pairs"], path=STARTER / "pairs.csv", slug="lab", columns={"situation_id": ""})
    call_command("export", "pairs", study="lab", out=tmp_path / "pairs.jsonl")
    assert load(kind=KINDS["pairs"], path=tmp_path / "pairs.jsonl", slug="other").added == 600
    assert content(cast.other, "pairs") == content(cast.study, "pairs")
