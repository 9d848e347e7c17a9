import json
import weakref

import pytest
import torch
from django.urls import reverse
from safetensors.torch import save_file

from pipeline.errors import TriadError
from pipeline.sae.checks import Limits, check_published
from pipeline.sae.published import Settings, load_published
from studies import resources
from tests.jobs import TINY_CHAIN, finish, load_small_corpus, run_stage
from tests.tiny import WIDTH
from workers.models import State

PATH = "L{layer}R"


def save_checkpoint(root, layer, width=WIDTH, *, site=None, gain=1.0, top_k=WIDTH, threshold=0.01):
    """Llama-Scope-R1-Distill's layout. A feature for each sign of each dimension rebuilds any state."""
    site, folder = site or f"blocks.{layer}.hook_resid_post", root / f"L{layer}R"
    axes = torch.cat([torch.eye(width), -torch.eye(width)])
    tensors = {
        "encoder.weight": axes,
        "encoder.bias": torch.zeros(2 * width),
        "decoder.weight": (gain * axes.T).contiguous(),
        "decoder.bias": torch.zeros(width),
        "log_jumprelu_threshold": torch.full([2 * width], threshold).log(),
        f"dataset_average_activation_norm.{site}": torch.tensor(2 * width**0.5),
    }
    folder.mkdir(exist_ok=True)
    save_file(tensors, folder / "sae_weights.safetensors")
    (folder / "config.json").write_text(json.dumps({"hook_point_in": site, "top_k": top_k}))


@pytest.fixture
def study(cast, tmp_path):
    load_small_corpus(cast.study, tmp_path)
    return cast.study


@pytest.fixture
def params(tiny_model, tmp_path):
    return {"model": tiny_model(), "source": str(tmp_path), "path": PATH, "layers": [1]}


@pytest.fixture
def three_layers(study, params, tmp_path):
    for layer in range(3):
        save_checkpoint(tmp_path, layer, threshold=4.0, top_k=None)
    return finish(study, "load_sae", **params | {"layers": [0, 1, 2], "min_explained_variance": 0})


def test_the_checks_equal_a_plain_pass_without_the_sinks(engine, tmp_path):
    save_checkpoint(tmp_path, 1, gain=0.5)
    engine.model.get_input_embeddings().weight[engine.encode(["#"])[0][-1]] *= 1e4
    texts = ["We go out # tonight.", "We go home."]
    states = [engine.model(torch.tensor([each]), output_hidden_states=True) for each in engine.encode(texts)]
    states = torch.cat([each.hidden_states[2][0, 1:] for each in states])
    states = states[[character != "#" for character in "".join(texts)]]

    sae, checks = check_published(engine, load_published(str(tmp_path), "L1R", Settings()), 1, texts, Limits())
    expected = 1 - (states / 2).square().sum() / (states - states.mean(0)).square().sum()
    assert (checks.tokens, checks.explained_variance) == (len(states), pytest.approx(float(expected), abs=1e-3))
    assert checks.l0 == pytest.approx(float((states.abs() / 2 * 0.5 > 0.01).sum(1).float().mean()), abs=0.1)
    assert sae.phi.tolist() == pytest.approx((torch.cat([states, -states], 1).amax(0).relu() / 2).tolist(), abs=0.03)


def test_later_stages_run_on_loaded_saes_and_the_page_shows_the_checks(study, cast, client, three_layers):
    finish(study, "retrieve", **TINY_CHAIN["retrieve"])
    assert finish(study, "probe", **TINY_CHAIN["probe"]).summary["candidates"] == 4
    client.force_login(cast.analyst)
    page = client.get(reverse("saes", args=[study.slug])).text
    assert all(words in page for words in ("blocks.2.hook_resid_post", "Gating: decoder_norm", "Input scale: 0.500"))


def test_a_small_budget_holds_one_sae_at_a_time_and_finds_the_same(study, three_layers, monkeypatch):
    def found(**budget):
        run = finish(study, "retrieve", **TINY_CHAIN["retrieve"], **budget)
        return list(run.candidates.values_list("sae", "index", "high", "low", "q", "phi"))

    def counting(stored, read=resources.sae):
        alive.add(sae := read(stored))
        held.append(len(alive))
        return sae

    alive, held = weakref.WeakSet(), []
    monkeypatch.setattr(resources, "sae", counting)
    together = found()
    assert max(held) == 3 and len({row[0] for row in together}) > 1
    held.clear()
    assert found(sae_memory=1e-9) == together
    finish(study, "probe", top=0, controls=0, max_new_tokens=1, alphas=[-1, 0, 1], traits=["Extraversion"])
    finish(study, "characterise", top=50)
    assert max(held) == 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"width": 16}, "reads 16 dimensions"),
        ({"site": "blocks.2.hook_resid_post"}, "the output of layer 2, not of 1"),
        ({"site": "blocks.1.hook_resid_pre"}, "Write {layer+1}"),
        ({"top_k": 2}, "and 0.5 to 8 are expected"),
        ({"gain": 3}, "at least 30% is required"),
    ],
)
def test_a_mismatch_with_the_model_is_refused(study, params, tmp_path, fault, cause):
    save_checkpoint(tmp_path, 1, **fault)
    run = run_stage(study, "load_sae", **params)
    assert run.state == State.FAILED and cause in run.error, run.error
    assert not run.saes.exists()


def test_exported_phi_is_kept_unless_the_pairs_contradict_it(study, params, tmp_path):
    def run(maximum):
        record = {"layer": "1-scope", "index": "5", "maxActApprox": maximum}
        (tmp_path / "1.jsonl").write_text(json.dumps(record))
        return run_stage(study, "load_sae", **params, neuronpedia=str(tmp_path / "{layer}.jsonl"))

    save_checkpoint(tmp_path, 1)
    stored = run(100).saes.get()
    assert float(resources.sae(stored).steering_vector(5).norm()) == pytest.approx(100)
    assert "Neuronpedia" in stored.phi_source and stored.quality["without_phi"] == 63
    assert "Choose the other units" in run(0.001).error


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"path": "L1R", "layers": "1,2"}, "must hold"),
        ({"path": "a,b,c", "layers": "1,2"}, "one folder for each layer"),
        ({"path": "../L{layer}R"}, "inside the source"),
        ({"input_scales": "1,2"}, "one input scale for each layer"),
    ],
)
def test_paths_that_cannot_work_are_refused_before_a_run_exists(study, params, change, advice):
    with pytest.raises(TriadError, match=advice):
        run_stage(study, "load_sae", **params | change)
