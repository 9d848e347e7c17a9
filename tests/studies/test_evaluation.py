import json

import numpy as np
import pytest

from annotation.queue import next_assignment
from annotation.tasks import INVALID, JUDGE_RELIABILITY
from annotation.voting import Ballot, cast_vote
from pipeline.errors import TriadError
from studies import paper
from studies.evaluation.models import AbilityItem, TraitItem
from studies.exports import DATASETS
from studies.imports.kinds import KINDS
from studies.imports.loading import load
from studies.imports.traits import STARTER
from studies.reviews import open_review
from tests.jobs import finish, load_small_corpus, load_test_items, load_text, run_tiny_chain
from workers.current import standings
from workers.stages import stage_named

OPTIONS = {f"response_{pole}{number}": f"{pole} {number}" for pole in ("high", "low") for number in (1, 2)}


def load_json(cast, kind, records, folder):
    return load_text(cast.study, kind, json.dumps(records), folder)


def test_trait_loads_in_both_layouts_and_keeps_test_items_apart(cast, tmp_path):
    own = {"personality": "Openness", "situation": "A fair.", "query": "What now?", "split": "good", **OPTIONS}
    first = load_json(cast, "trait", [own, own | {"personality": "Narcissism"}], tmp_path)
    assert (first.added, first.skipped) == (1, 1) and "Narcissism" in first.notes[0]
    hub = {"personality": "openness", "question": "A fair. What now?", **OPTIONS}
    assert load_json(cast, "trait", [hub], tmp_path).added == 0
    assert "both a test item" in load_json(cast, "trait_development", [hub], tmp_path).problems[0]["problem"]


def test_socialeval_loads_in_both_layouts_and_languages(cast, tmp_path):
    def current(question, skill):
        choices = [{"type": "skill confusion", "content": "No"}, {"type": "skill choice", "content": "Yes"}]
        return {
            "profile": [{"name": "Cook"}],
            "content": [{"content": "Hi"}],
            "question": {"text": question, "skills": [skill]},
            "choices": choices,
        }

    def earlier(data):
        question = [{"question": [data["question"]["text"]], "skill": data["question"]["skills"]}]
        choices = [each | {"content": {"content": each["content"]}} for each in data["choices"]]
        return {"profile": data["profile"], "content": data["content"], "question": question, "choice": choices}

    english, chinese = current("#question# Well?", "Adaptabilty "), current("厨师该说什么？", "Capacity for")
    outcome = load_json(cast, "socialeval", [{"data_id": 1, "en_data": english, "cn_data": chinese}], tmp_path)
    assert outcome.added == 2 and "“Capacity for” (1)" in outcome.notes[0]
    found = [
        (item.language, item.scene["question"], item.scene["right"], item.abilities)
        for item in AbilityItem.objects.all()
    ]
    assert found == [("en", "Well?", "Yes", ["adaptability"]), ("cn", "厨师该说什么？", "Yes", [])]
    assert load_json(cast, "socialeval", [earlier(english), earlier(chinese)], tmp_path).skipped == 2
    assert (
        len(
            load_json(
                cast, "socialeval", [{"profile": []}, english | {"choices": english["choices"][:1]}], tmp_path
            ).problems
        )
        == 2
    )


def test_the_real_files_load(cast, outside_data):
    assert load(kind=KINDS["socialeval"], path=outside_data / "socialeval/iae.json", slug="lab").added == 193
    outcome = load(kind=KINDS["trait"], path=outside_data / "trait/TRAIT.sample.json", slug="lab")
    assert outcome.added + outcome.skipped == 3 and all(item.statement for item in TraitItem.objects.all())


def test_the_starter_items_cover_every_trait_and_ability(cast):
    for kind, name, count in (
        ("trait", "trait_test.json", 150),
        ("trait_development", "trait_development.json", 50),
        ("socialeval", "interpersonal.json", 64),
    ):
        outcome = load(kind=KINDS[kind], path=STARTER / name, slug="lab")
        assert (outcome.added, outcome.notes) == (count, [])


def test_the_paper_preset_fits_its_stages_and_its_figures_are_the_papers():
    for stage, params in paper.PRESET.items():
        assert stage_named(stage).params.parse(params).model_dump(include=set(params)) == params
    assert paper.COUNTS["Extraversion"] == (429, 110, 446, 148)
    assert paper.SITUATION["Neuroticism"]["CAA", 2] == (0.929, 0.141)


@pytest.fixture
def judged(cast, tmp_path, tiny_model):
    """A random model's replies are noise, so its features are declared kept here."""
    load_small_corpus(cast.study, tmp_path)
    load_test_items(cast.study, tmp_path)
    run = run_tiny_chain(cast.study, tiny_model())["judge"]
    run.verdicts.update(selected=True)
    return run


def test_selection_takes_the_best_on_development_items_and_never_reads_test_items(cast, judged):
    chosen = finish(cast.study, "select_features")
    for feature in chosen.summary["features"]:
        assert feature["shift"] == max(each["shift"] for each in feature["tried"]) and len(feature["tried"]) == 2
    used = {key for spec in chosen.shards.values_list("spec", flat=True) for key in spec["items"]}
    assert set(TraitItem.objects.filter(pk__in=used).values_list("split", flat=True)) == {"development"}
    with pytest.raises(TriadError, match="not a judged feature"):
        finish(cast.study, "select_features", features="Extraversion:1:9999")


def test_the_situation_table_is_what_its_responses_add_up_to(cast, judged, client):
    finish(cast.study, "select_features")
    run = finish(
        cast.study,
        "situation",
        scoring="likelihood, letters, generation",
        generation_items=2,
        max_new_tokens=3,
        random_directions=2,
    )
    responses = list(DATASETS["responses"](cast.study))
    for row in DATASETS["situation"](cast.study):
        same = [each for each in responses if all(each[key] == row[key] for key in ("trait", "scoring"))]
        own = [each for each in same if (each["method"], each["alpha"]) == (row["method"], row["alpha"])]
        valid = [each["hit"] for each in own if not each["invalid"]]
        assert len(own) == row["items"] == (2 if row["scoring"] == "generation" else 3)
        assert (row["valid_rate"], row["score"] and row["score"]["value"]) == (
            len(valid) / len(own),
            pytest.approx(np.mean(valid)) if valid else None,
        )
        if row["scoring"] == "likelihood":
            baseline = [each["margin"] for each in same if each["method"] == "baseline"]
            assert row["margin_change"]["value"] == pytest.approx(
                np.mean([each["margin"] for each in own]) - np.mean(baseline)
            )
    assert {each["method"] for each in responses} == {"baseline", "feature", "CAA", "P²", "random #1", "random #2"}
    client.force_login(cast.analyst)
    for scoring in run.params["scoring"]:
        assert "Change in" in client.get(f"/studies/lab/situation/?scoring={scoring}").text
        assert (
            "Baseline" in client.get(f"/studies/lab/responses/?run={run.pk}&scoring={scoring}&trait=Neuroticism").text
        )


def test_behaviour_shares_one_baseline_and_reports_long_prompts(cast, judged, tmp_path, client):
    long = json.loads((STARTER / "interpersonal.json").read_text())[0]
    long["en_data"]["content"][0]["content"] = "on and on " * 200
    load_json(cast, "socialeval", [long], tmp_path)
    finish(cast.study, "select_features")
    run = finish(cast.study, "behaviour")
    assert (
        run.responses.count() == 5 * (1 + 2 * 2)
        and "1 baseline answers are invalid: prompt too long" in run.summary["headline"]
    )
    overall, first, _ = run.summary["tables"][0]["rows"]
    assert (overall["items"], overall["valid_rate"]["high"], first["ability"], first["items"]) == (
        5,
        0.8,
        "task management",
        3,
    )
    assert first["high_change"]["value"] == pytest.approx(first["high"]["value"] - first["baseline"]["value"])
    client.force_login(cast.analyst)
    assert "prompt too long" in client.get("/studies/lab/behaviour/").text


def test_results_go_stale_when_experts_reject_their_feature(cast, judged):
    finish(cast.study, "select_features")
    before = finish(cast.study, "situation", random_directions=1)
    finish(cast.study, "behaviour")
    round = open_review(study=cast.study, task=JUDGE_RELIABILITY, values={"traits": ["Neuroticism"]}, by=cast.admin)
    no = next(choice for choice in round.task.choices({}, False) if choice.label == INVALID)
    for reviewer in cast.reviewers[:3]:
        while seat := next_assignment(round=round, reviewer=reviewer):
            cast_vote(assignment=seat, ballot=Ballot(no, round.guideline))
    assert [each.stage.name for each in standings(cast.study) if each.stale] == [
        "select_features",
        "situation",
        "behaviour",
    ]
    assert {row["status"] for row in DATASETS["behaviour"](cast.study)} == {"stale"}
    assert "No valid feature for Neuroticism" in finish(cast.study, "select_features").summary["headline"]
    after = finish(cast.study, "situation", random_directions=1)
    assert after.summary["tables"] == before.summary["tables"][:1] and after.log_lines.filter(text__contains="reusing")
