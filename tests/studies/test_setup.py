import json

import pytest
from django.db.models.functions import Now
from django.test import Client

from accounts.models import Study, User
from annotation.rounds import set_closed
from annotation.tasks import FACET_LABELLING
from pipeline.errors import TriadError
from pipeline.footprint import model_shape
from studies.corpus.gate import gate_of
from studies.corpus.models import ContrastPair
from studies.exports import DATASETS
from studies.reviews import open_review
from studies.setup.creating import Naming, NewStudy, clone_study, create_study
from studies.setup.presets import PRESETS
from tests.api.filled import Api, vote
from tests.jobs import TINY_CHAIN, drain, finish, load_persona_material, load_small_corpus, load_text, run_tiny_chain
from tests.studies.exports.taking import example
from workers import stages
from workers.agenda import outlook, plan_stage, planned, run_everything
from workers.current import current_runs
from workers.models import Run, State, Worker


def worker(memory=2**34, flops=1e11):
    gauge = {"kind": "cpu", "memory": memory, "weight_bytes": 4, "flops": flops}
    state = {"queues": ["gpu", "cpu"], "memory": [{"total": memory}], "gauge": gauge, "beat_at": Now()}
    Worker.objects.update_or_create(name="one", defaults=state)


def forecasts(study):
    return {entry.stage.name: forecast for entry, forecast in outlook(study)}


@pytest.fixture
def study(cast, tmp_path, tiny_model):
    load_small_corpus(cast.study, tmp_path)
    for stage, params in TINY_CHAIN.items():
        plan_stage(
            study=cast.study, stage=stage, params=params | ({"model": tiny_model()} if stage == "train_sae" else {})
        )
    return cast.study


@pytest.fixture
def large_model(tmp_path):
    (folder := tmp_path / "large").mkdir()
    shape = {"num_hidden_layers": 32, "hidden_size": 4096, "num_attention_heads": 32, "num_key_value_heads": 8}
    rest = {"intermediate_size": 14336, "vocab_size": 128256, "tie_word_embeddings": False, "hidden_act": "silu"}
    (folder / "config.json").write_text(json.dumps(shape | rest))
    return str(folder)


@pytest.mark.parametrize("kind", ["llama", "qwen2", "gemma2", "gpt2"])
def test_a_models_size_is_read_from_its_config_alone(tiny_model, kind):
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(tiny_model(kind))
    positions = 1024 * 32 * (kind == "gpt2")
    assert model_shape(tiny_model(kind)).weights == pytest.approx(model.num_parameters() - positions, rel=0.04)


@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset_makes_a_study_without_the_network(db, preset, monkeypatch):
    monkeypatch.setattr("pipeline.footprint.config_file", None)
    plan = planned(create_study(NewStudy(name="My study", preset=preset)))
    assert Study.objects.get().slug == "my-study"
    assert ("load_sae" in plan) == (preset == "paper")
    if preset == "paper-qwen":
        assert plan["train_sae"]["model"] == plan["extract_personas"]["model"] == "Qwen/Qwen2.5-7B-Instruct"
        assert (plan["train_sae"]["layers"], plan["persona_geometry"]["layer"]) == ([11, 14, 16], 16)


def test_on_another_model_layers_keep_their_depth_and_published_features_go(db, tiny_model):
    plan = planned(create_study(NewStudy(slug="small", preset="paper", model=tiny_model())))
    assert "load_sae" not in plan and plan["train_sae"]["layers"] == [1, 2]
    assert plan["persona_geometry"]["layer"] == 2 and not plan["retrieve"]["also"] + plan["select_features"]["features"]


def test_only_a_site_admin_starts_a_study_and_a_wrong_model_or_name_makes_none(cast):
    (client := Client()).force_login(cast.admin)
    form = {"name": "Lab", "slug": "new", "preset": "quick", "saes": "train", "starter": "no"}
    assert client.post("/new/", form).status_code == client.post("/studies/lab/clone/", form).status_code == 403
    client.force_login(User.objects.create_superuser("root"))
    for change, problem in (
        ({"model": "not a model"}, "Check the spelling"),
        ({"slug": ""}, "already a study"),
        ({"slug": "", "name": "研究"}, "short name"),
        ({"saes": "published"}, "Published SAEs need this"),
        ({"saes": "published", "sae_source": "a/b", "sae_layers": "1, 2"}, "The path must hold"),
    ):
        assert problem in client.post("/new/", form | change).text
    assert Study.objects.count() == 2
    assert client.post("/new/", form | {"model": "/on/a/worker", "unchecked": "on"}).url == "/studies/new/plan/"


def test_the_plan_says_what_is_lacking_and_estimates_the_rest(study):
    assert "No worker" in forecasts(study)["probe"].unknown
    worker()
    found = forecasts(study)
    assert found["probe"].size == "4 candidates, 72 replies of up to 6 tokens"
    assert (found["situation"].lacking, found["extract_personas"].lacking) == ("trait", "personas")
    assert "waits for “Extract persona vectors”" in found["mine_triplets"].refusal
    worker(flops=1e10)
    assert forecasts(study)["probe"].seconds == pytest.approx(10 * found["probe"].seconds)


def test_what_cannot_fit_is_refused_before_it_runs(cast, study, large_model):
    worker()
    params = {"model": large_model}
    problem = Api(cast.admin).send("stages/train_sae/runs/", params, 400)["detail"]
    assert "needs at least 31." in problem and "16.0" in problem and not Run.objects.exists()
    plan_stage(study=study, stage="train_sae", params=params)
    with pytest.raises(TriadError, match="needs at least"):
        run_everything(study=study, by=None)
    assert "out of range" in Api(cast.admin).send("stages/train_sae/plan/", params | {"layers": [32]})["refusal"]
    worker(memory=2**35)
    Api(cast.admin).send("stages/train_sae/runs/", params | {"dtype": "bfloat16"}, 202)


def test_everything_runs_past_a_failure_and_a_second_time_only_what_is_left(study, tmp_path, tiny_model):
    load_persona_material(study, tmp_path)
    plan_stage(study=study, stage="retrieve", params={"min_difference": 1})
    extraction = {
        "model": tiny_model(),
        "personas": 40,
        "probes": 2,
        "layers": [1],
        "other_layers": [],
        "max_new_tokens": 2,
    }
    plan_stage(study=study, stage="extract_personas", params=extraction)
    for stage in ("persona_geometry", "pilot_bst"):  # they can't start, which only starting them shows
        plan_stage(
            study=study,
            stage=stage,
            params={"layer": 3} if "geo" in stage else {"choice_questions": 0, "open_questions": 0},
        )
    assert run_everything(study=study, by=None) == run_everything(study=study, by=None)
    drain()
    states = dict(study.runs.values_list("stage", "state"))
    assert states == {"train_sae": State.DONE, "retrieve": State.FAILED, "extract_personas": State.DONE}
    assert study.runs.first().log_lines.filter(text__contains="Layer 3 was not read").exists()
    plan_stage(study=study, stage="retrieve", params=TINY_CHAIN["retrieve"])
    run_everything(study=study, by=None)
    drain()
    assert {"verdicts", "profiles"} <= current_runs(study).keys() and study.runs.filter(stage="train_sae").count() == 1


def test_the_manuals_new_stage_takes_one_file_and_joins_the_plan(study, monkeypatch):
    monkeypatch.setattr("workers.stages._stages", dict(stages._stages))
    exec(example("architecture.md", 0), {"__name__": __name__})
    run_everything(study=study, by=None)
    drain()
    assert current_runs(study)["strong count"].summary["headline"].endswith("features are strong.")


def test_a_clone_has_the_data_the_closed_votes_and_the_credit_and_can_be_compared(cast, study, tmp_path, tiny_model):
    load_text(study, "probes", "probe\nWhy?", tmp_path, credit="Our lab", licence="CC0-1.0")
    run_tiny_chain(study, tiny_model())
    round = open_review(study=study, task=FACET_LABELLING, values={}, by=cast.admin)
    for reviewer in cast.reviewers[:3]:
        vote(round, reviewer, -1)
    assert not list(DATASETS["votes"](clone_study(study, Naming(slug="early"))))
    set_closed(round=round, closed=True, by=cast.admin)
    clone = clone_study(study, Naming(slug="twin", model=tiny_model("qwen2")))
    own, copied = ([each.digest for each in gate_of(one).usable(ContrastPair)] for one in (study, clone))
    assert own == copied and len(list(DATASETS["votes"](clone))) == 3 and not clone.memberships.exists()
    assert clone.batches.filter(credit="Our lab", licence="CC0-1.0").exists()
    assert planned(clone)["probe"] == current_runs(study)["families"].params
    finish(study, "retrieve", **TINY_CHAIN["retrieve"])
    for stage in ("train_sae", "retrieve"):
        finish(clone, stage, **planned(clone)[stage] | ({"max_q": 0.99} if stage == "retrieve" else {}))
    found = Api(User.objects.create_superuser("root")).read("compare/twin/")
    assert found["rows"][0]["other"]["value"] == current_runs(clone)["candidates"].summary["candidates"]["Extraversion"]
    assert [each for each in found["differences"] if "Retrieve" in each] == [
        "“Retrieve candidate features” differs in “Largest q value”."
    ]
    assert Api(cast.admin).get("/api/v1/studies/lab/compare/twin/").status_code == 404
