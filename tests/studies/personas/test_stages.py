"""The persona stages on a tiny random model. The raters here are simulated."""

import json
import re
from collections import Counter

import numpy as np
import pytest
import safetensors.numpy

from annotation.reports import report
from annotation.tasks import NATURALNESS, TRIPLET_VALIDATION
from pipeline.engine import Row, Steer, generate
from pipeline.errors import TriadError
from studies.corpus.contents import in_use
from studies.exports import DATASETS, export
from studies.imports.kinds import KINDS
from studies.imports.loading import load
from studies.personas import arrays, exports, speaking
from studies.personas.bst import behaviour_of
from studies.personas.material import BstQuestion, InventoryItem, Persona
from studies.personas.paper import MODELS
from studies.personas.sampling import draw_personas
from studies.reviews import open_review
from tests.annotation.reviewing import Tab, client_of
from tests.fake_llm import fake_llm
from tests.jobs import (
    TINY_PERSONA_CHAIN,
    drain,
    finish,
    load_persona_material,
    load_text,
    run_stage,
    run_tiny_persona_chain,
)
from workers.current import standings
from workers.execution import execute
from workers.runs import cancel_run, retry_run, start_run
from workers.stages import PRESETS, stage_named

PAGES = "/studies/lab/manifold/"


@pytest.fixture
def study(cast, tmp_path):
    load_persona_material(cast.study, tmp_path)
    return cast.study


def rows(study, name):
    return [json.loads(line) for line in b"".join(export(study=study, name=name, format="jsonl")).splitlines()]


def test_the_whole_chain_from_personas_to_experts_votes(cast, study, tiny_model, engine):
    runs, admin = run_tiny_persona_chain(study, tiny_model()), client_of(cast.admin)
    assert [each["text"] for each in runs["answer_bst"].summary["open"]] == ["How?", "Who?"]  # "why?" is a probe
    for name, dataset in exports.DATASETS.items():
        found = rows(study, name)
        assert found and all(row.keys() == dataset.columns.keys() for row in found), name
        assert b"".join(export(study=study, name=name, format="parquet")).startswith(b"PAR1")

    # A triplet's distances are those of the answers, and its status follows the experts' sample.
    far = behaviour_of(runs["answer_bst"]).distances()
    for each in rows(study, "triplets"):
        assert far[each["labels"]][each["anchor"], [each["positive"], each["negative"]]] == pytest.approx(
            [each["near"], each["far"]]
        )
        assert each["far"] >= each["margin"] * each["near"] - 1e-9 and each["status"] == "provisional"
    round = open_review(study=study, task=TRIPLET_VALIDATION, values={"items": 2}, by=cast.admin)
    for reviewer in cast.reviewers[:3]:
        tab = Tab(reviewer, round)
        while tab.seat:
            assert "person " not in tab.html.split("workbench")[1].split("<aside>")[0].replace("The person in", "")
            tab.vote(tab.seat.item.system_label)
    assert {each["status"] for each in rows(study, "tcr")} == {"audited"}
    assert "agree with the system on 2" in admin.get(f"{PAGES}distances/").text

    # An exported path, applied by hand, says what the stage recorded.
    import torch

    tensors = safetensors.numpy.load(b"".join(export(study=study, name="paths", format="safetensors")))
    said = rows(study, "dialogues")
    assert {each["method"] for each in said} > {"geodesic", "linear", "slerp", "chain", "no spline", "shallow layer"}
    for each in said[::7]:
        steer = Steer(each["layer"], torch.tensor(tensors["{start}:{end}:{method}".format(**each)][each["point"]]))
        assert generate(engine, [Row(engine.encode_question("Hello."), [steer])], 4)[0].text == each["replies"][0]

    round = open_review(study=study, task=NATURALNESS, values={"items": 4}, by=cast.admin)
    given = {"geodesic": "455", "linear": "122", "slerp": "345", "chain": "112"}
    for at, reviewer in enumerate(cast.reviewers[:3]):
        tab = Tab(reviewer, round)
        while tab.seat:
            assert not re.search("|".join(given), tab.html)
            tab.vote(given[tab.seat.item.group][at])
    assert all(item.outcome == given[item.group][1] for item in round.items.all())  # the median
    figures = {(each["group"], each["statistic"]): each["value"] for each in report.as_json(round, str)["figures"]}
    for method in set(round.items.values_list("group", flat=True)):
        assert figures[method, "mean_rating"] == pytest.approx(np.mean([*map(int, given[method])]))
    assert figures["all, pooled", "krippendorff_alpha"] > 0.6  # the nominal one is near 0.2
    assert "Mean rating" in admin.get(f"/studies/lab/rounds/{round.pk}/report/").text

    with fake_llm() as llm:
        llm.answer = lambda prompt: {"score": int(re.search(r"(\d+)% of the way", prompt)[1])}
        judged = finish(study, "judge_expression", model="judge", endpoint=llm.url, points=1)
    assert {row["expression"]["value"] for row in judged.summary["table"]} == {67}
    assert not any(re.search("|".join(given), each.prompt) for each in llm.requests)
    assert "Expression</th>" in admin.get(f"{PAGES}steering/").text


def test_an_interrupted_extraction_in_small_shards_gives_the_same_vectors(cast, study, tiny_model, monkeypatch):
    params = TINY_PERSONA_CHAIN["extract_personas"] | {"model": tiny_model()}
    whole = finish(study, "extract_personas", **params)
    monkeypatch.setattr(speaking, "REPLIES_PER_SHARD", 16)
    run = start_run(study=study, stage="extract_personas", params=params, by=None, fresh=True)
    execute(run.shards.last().pk, "cpu")
    cancel_run(run=run, by=cast.admin)
    retry_run(run=run, by=cast.admin)
    drain()
    assert list(run.shards.values_list("attempt", flat=True)) == [1] * 6
    for name in ("last-1", "mean-2"):
        np.testing.assert_allclose(arrays.fetch(run, name), arrays.fetch(whole, name), atol=2e-3)
    assert list(run.members.values_list("persona", "validation")) == list(
        whole.members.values_list("persona", "validation")
    )


def test_with_no_choice_question_left_embeddings_stand_alone_and_the_page_says_so(cast, study, tiny_model):
    run_tiny_persona_chain(study, tiny_model(), "extract_personas")
    params = TINY_PERSONA_CHAIN["pilot_bst"] | {"min_entropy": 2}
    assert "every question alike" in run_stage(study, "pilot_bst", **params, min_variance=1).error
    finish(study, "pilot_bst", **params)
    finish(study, "answer_bst")
    mined = finish(study, "mine_triplets", margin=2.5, enough=300)
    assert [each["labels"] for each in mined.summary["sets"]] == ["embedding"]
    admin = client_of(cast.admin)
    assert "by embeddings alone" in admin.get(f"{PAGES}bst/").text
    assert "not the paper’s 3" in admin.get(f"{PAGES}triplets/").text


def test_results_on_different_samples_are_never_mixed(study, tiny_model, tmp_path):
    run_tiny_persona_chain(study, tiny_model(), "mine_triplets")
    load_text(study, "personas", "persona\nA newcomer", tmp_path)
    assert {each.stage.name for each in standings(study) if each.stale} == {*list(TINY_PERSONA_CHAIN)[:5]}
    run_tiny_persona_chain(study, tiny_model(), "persona_geometry")
    for stage, source in (("compare_distances", "Mine triplets"), ("answer_bst", "Pilot the behaviour test")):
        with pytest.raises(TriadError, match=f"“{source}” was run on other persona vectors"):
            start_run(study=study, stage=stage, params={}, by=None)


def test_a_sample_is_even_over_types_and_books_unless_a_count_is_fixed(cast, tmp_path):
    lines = [
        f"p{at},{kind},{book}"
        for at, (kind, book) in enumerate(
            [("a", "")] * 50 + [("b", "")] * 4 + [("Lit", "big")] * 30 + [("lit", "small")] * 6
        )
    ]
    load_text(cast.study, "personas", "\n".join(["persona,type,book", *lines]), tmp_path)
    assert Counter(kind for _, kind in draw_personas(cast.study, 24, {}, 0)) == {"a": 10, "b": 4, "lit": 10}
    drawn = draw_personas(cast.study, 20, {"lit": 12}, 0)
    assert Counter(Persona.objects.get(pk=key).group for key, kind in drawn if kind == "lit") == {"big": 6, "small": 6}
    assert drawn == draw_personas(cast.study, 20, {"lit": 12}, 0) != draw_personas(cast.study, 20, {"lit": 12}, 1)
    with pytest.raises(TriadError, match="500 personas of the type “lit” are asked for, and the study has 36"):
        draw_personas(cast.study, 2000, {"lit": 500}, 0)


def test_an_llm_types_personas_and_writes_questions(cast, tmp_path):
    load_text(cast.study, "personas", "persona,type\nA nurse,\nA vegan,\nA cloud,\nIago,literary", tmp_path)
    with fake_llm() as llm:
        kinds = {"A nurse": "Professional", "A vegan": "values", "A cloud": "weather"}
        llm.answer = lambda prompt: {"type": kinds[re.search("The description: (.*)", prompt)[1]]}
        assert finish(cast.study, "label_personas", model="m", endpoint=llm.url).summary["unparsed"] == 1
        assert sorted(kind for _, kind in draw_personas(cast.study, 9, {}, 0)) == ["literary", "professional", "values"]

        def questions(prompt):
            options = ["Go", "Stay"] if "Risk" in prompt else ["Go", "Stay", "Ask"]
            return {"questions": [{"question": f"{hash(prompt)} {at}?", "options": options} for at in range(5)]}

        llm.answer = questions
        run = finish(cast.study, "write_bst", model="m", endpoint=llm.url, choice_questions=1, open_questions=2)
    assert run.summary["headline"].startswith("17 questions were written, of 18")
    assert Counter((len(each.options), each.source) for each in in_use(BstQuestion, cast.study)) == {
        (3, "model m"): 5,
        (0, "model m"): 12,
    }


def test_the_authors_arrays_go_through_the_same_stages(cast, tmp_path):
    generator = np.random.default_rng(0)
    traits, neutral = generator.normal(size=(60, 1, 3)) @ generator.normal(size=(3, 16)), generator.normal(size=(4, 16))
    files = {
        "vectors": traits + neutral,
        "neutral": neutral,
        "choices": (traits[:, 0] > 0) * 1,
        "embeddings": traits,
        "triplets": [[0, 1, 2]],
    }
    paths = {name: str(tmp_path / f"{name}.npy") for name in files}
    for name, array in files.items():
        np.save(paths[name], array)
    loaded = finish(cast.study, "load_vectors", vectors=paths["vectors"], neutral=paths["neutral"], layer=16)
    np.testing.assert_allclose(arrays.fetch(loaded, "last-16"), traits[:, 0], atol=1e-9)
    finish(cast.study, "load_answers", choices=paths["choices"], embeddings=paths["embeddings"])
    for stage in ("persona_geometry", "mine_triplets", "tune_distance"):
        finish(cast.study, stage)
    assert finish(cast.study, "compare_distances").summary["tables"][-1]["rates"][0]["tcr"]["value"] > 0.8
    finish(cast.study, "plan_paths", high=1, low=1, random=1)
    admin = client_of(cast.admin)
    for page in (
        "map/",
        "map/points/",
        "map/path/?start=0&end=9",
        "vectors/3/",
        "bst/",
        "triplets/",
        "tuned/",
        "steering/",
    ):
        assert admin.get(PAGES + page).status_code == 200, page
    assert all(b"".join(export(study=cast.study, name=name, format="parquet")) for name in DATASETS)
    with pytest.raises(TriadError, match="no prompts"):
        start_run(study=cast.study, stage="pilot_bst", params={}, by=None)

    # A file that has changed is read again.
    assert finish(cast.study, "load_triplets", triplets=paths["triplets"]).triplets.count() == 1
    np.save(paths["triplets"], [[0, 1, 2], [3, 4, 60]])
    assert "personas count from 0 to 59" in run_stage(cast.study, "load_triplets", triplets=paths["triplets"]).error


def test_the_real_files_load(db, outside_data):
    for kind, name, added in (
        ("personas", "personahub/persona.jsonl", 2500),
        ("personas", "coser/Othello.json", 9),
        ("personas", "coser/test_set.sample.json", 2),
        ("inventory", "ipip/questions.json", 120),
    ):
        assert load(kind=KINDS[kind], path=outside_data / name, slug="real").added == added
    assert Counter(Persona.objects.values_list("type", "group")) == {
        ("", ""): 2500,
        ("literary", "Othello"): 9,
        ("literary", "Pride and Prejudice"): 2,
    }
    assert InventoryItem.objects.filter(reversed=True).count() == 55
    assert InventoryItem.objects.filter(trait="Neuroticism").count() == 24


@pytest.mark.parametrize("published", MODELS, ids=lambda each: each.preset)
def test_the_papers_presets_are_valid(published):
    parsed = {stage: stage_named(stage).params.parse(values) for stage, values in PRESETS[published.preset].items()}
    extract = parsed["extract_personas"]
    assert (extract.model, extract.personas, extract.counts) == (published.model, 2000, {"literary": 500})
    assert parsed["persona_geometry"].layer in extract.layers
