import pytest
from django.core.files.storage import default_storage

from pipeline.errors import TriadError
from studies.exports import DATASETS
from studies.features.models import Candidate, SaeFile
from tests.jobs import TINY_CHAIN, finish, load_small_corpus, load_text, run_stage, run_tiny_chain
from workers.current import standings
from workers.models import Run, State


@pytest.fixture
def study(cast, tmp_path):
    load_small_corpus(cast.study, tmp_path)
    return cast.study


def rows(study, dataset):
    return list(DATASETS[dataset](study))


def test_the_chain_runs_and_records_where_each_result_came_from(study, tiny_model):
    runs = run_tiny_chain(study, tiny_model())
    probed = runs["probe"]
    assert probed.inputs == {"candidates": runs["retrieve"].pk}
    assert probed.params["seed"] == 0 and probed.input_hashes["probing questions"]
    assert probed.environment["dtype"] == "float32" and probed.environment["revision"].startswith("folder-")
    assert {"torch", "transformers"} <= probed.environment.keys()
    families = rows(study, "families")
    assert len(families) == 2 * 2 * 2  # traits x candidates x questions: the random directions are not among them
    assert all(len(family["replies"]) == 7 and family["judge"] for family in families)
    assert {feature["status"] for feature in rows(study, "features")} == {"provisional"}
    assert (runs["judge"].summary["judged"], runs["judge"].summary["controls"]) == (4, 2)


def test_an_identical_run_is_reused_and_a_different_one_overwrites_nothing(study, tiny_model):
    first = run_tiny_chain(study, tiny_model(), "probe")
    assert run_tiny_chain(study, tiny_model(), "probe") == first
    wider = finish(study, "probe", **TINY_CHAIN["probe"] | {"top": 3})
    assert wider.summary["reused"] == first["probe"].families.count() == 12
    assert len(rows(study, "families")) == 12
    assert finish(study, "probe", **TINY_CHAIN["probe"]) == first["probe"]
    assert len(rows(study, "families")) == 8


def test_new_pairs_make_every_result_after_the_sae_stale(study, tiny_model, tmp_path):
    run_tiny_chain(study, tiny_model(), "probe")
    load_text(study, "pairs", "trait,clause,high,low\nExtraversion,At noon,I call everyone.,I eat alone.", tmp_path)
    assert [each.stage.name for each in standings(study) if each.stale] == ["retrieve", "probe"]
    assert {feature["status"] for feature in rows(study, "features")} == {"stale"}


def test_staged_probing_sweeps_only_the_questions_that_move_and_their_replies_are_the_same(
    study, tiny_model, monkeypatch
):
    full = run_tiny_chain(study, tiny_model())["probe"].families.all()
    monkeypatch.setattr(
        "pipeline.judges.local.LocalJudge.moves", lambda _, found, least: [at % 2 for at in range(len(found))]
    )
    staged = finish(study, "probe", **TINY_CHAIN["probe"], staged=True).families.all()
    assert [len(each.alphas) for each in staged] == [3, 7] * 6
    for short, whole in zip(staged, full, strict=True):
        assert short.replies == [whole.replies[whole.alphas.index(alpha)] for alpha in short.alphas]
    finish(study, "judge")
    assert {"too little to try" in each.verdicts.get().reason for each in staged[::2]} == {True}
    assert finish(study, "probe", **TINY_CHAIN["probe"] | {"top": 1}, staged=True).summary["reused"] == 8


def assert_failed_cleanly(run, *advice):
    assert run.state == State.FAILED
    assert all(words in run.error for words in advice), run.error
    assert not SaeFile.objects.filter(run=run).exists() and not Candidate.objects.filter(run=run).exists()
    assert max(shard.attempt for shard in run.shards.all()) == 1  # trying again could not help


def test_a_wrong_model_name_says_what_to_check(study):
    assert_failed_cleanly(
        run_stage(study, "train_sae", model="not a model name"), "not a model name", "Check the spelling"
    )


def test_a_folder_that_is_no_model_says_what_is_needed(study, tmp_path):
    assert_failed_cleanly(run_stage(study, "train_sae", model=str(tmp_path)), "safetensors")


def test_a_layer_out_of_range_fails_before_any_layer_is_trained(study, tiny_model):
    run = run_stage(study, "train_sae", model=tiny_model(), layers=[0, 1, 2, 3, 9])
    assert_failed_cleanly(run, "Layer 9", "from 0 to 3")


def test_no_candidates_says_what_to_try(study, tiny_model):
    run_tiny_chain(study, tiny_model(), "train_sae")
    assert_failed_cleanly(run_stage(study, "retrieve", min_difference=1), "Load more pairs", "lower least difference")
    assert rows(study, "features") == []


def test_a_lost_sae_file_is_named(study, tiny_model):
    stored = run_tiny_chain(study, tiny_model(), "train_sae")["train_sae"].saes.first()
    default_storage.delete(stored.path)
    assert_failed_cleanly(run_stage(study, "retrieve"), stored.path)


@pytest.mark.parametrize(
    ("stage", "params", "advice"),
    [
        ("probe", {}, "Retrieve candidate features"),
        ("retrieve", {"layers": "3"}, "Layer 3 has no SAE"),
        ("retrieve", {"traits": "Charm"}, "no trait “Charm”"),
        ("retrieve", {"min_rate": "lots"}, "min_rate"),
        ("retrieve", {"colour": "red"}, "no such parameter"),
    ],
)
def test_what_cannot_work_is_refused_before_a_run_exists(study, tiny_model, stage, params, advice):
    run_tiny_chain(study, tiny_model(), "train_sae")
    with pytest.raises(TriadError, match=advice):
        run_stage(study, stage, **params)
    assert Run.objects.count() == 1
