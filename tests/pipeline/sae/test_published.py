import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.testing import assert_close

from pipeline.errors import TriadError
from pipeline.sae import Sae
from pipeline.sae.published import Settings, load_published
from pipeline.sae.published.neuronpedia import with_exported_phi

CHECKPOINTS = Path(__file__).parent / "checkpoints"  # made by make_checkpoints.py
BASE, R1, SPARSIFY = "llama-scope/L2R-8x", "llama-scope-r1/L2R", "sparsify/layers.2"
GEMMA = "gemma-scope-2b-pt-res/layer_2/width_16k/average_l0_4"
GEMMA_2 = "gemma-scope-2-1b-pt/resid_post/layer_2_width_16k_l0_small"
STANDARD = "saelens/standard"


def load(path, root=CHECKPOINTS, **settings):
    return load_published(str(root), path, Settings(**settings))


def reference(path):
    return load_file(CHECKPOINTS / path / "reference.safetensors")


def altered(path, root, to=None, **config):
    folder = shutil.copytree(CHECKPOINTS / path, root / (to or path))
    for file in folder.glob("*.json"):
        file.write_text(json.dumps(json.loads(file.read_text()) | config))
    return folder


@pytest.mark.parametrize(
    ("path", "format", "settings"),
    [
        (BASE, "Llama Scope", {}),
        (R1, "Llama-Scope-R1-Distill", {"gating": "plain"}),
        (GEMMA, "Gemma Scope", {}),
        (GEMMA_2, "Gemma Scope 2", {}),
        (SPARSIFY, "sparsify", {}),
        (STANDARD, "SAELens, standard", {}),
        ("saelens/scaled", "SAELens, standard", {"input_scale": 0.4}),
        ("saelens/jumprelu", "SAELens, jumprelu", {}),
        ("saelens/gated", "SAELens, gated", {}),
        ("saelens/topk", "SAELens, topk", {}),
        ("saelens/topk-rescaled", "SAELens, topk", {}),
        ("saelens/old", "SAELens, topk", {}),  # it reads the input of block 3
    ],
)
def test_each_format_reproduces_the_real_library(path, format, settings):
    published, expected = load(path, **settings), reference(path)
    sae = Sae.from_bytes(published.sae.to_bytes())
    assert (published.format, sae.layer) == (format, 2)
    features = sae.encode(expected["states"])
    assert torch.equal(features > 0, expected["features"] > 0)
    assert_close(features, expected["features"], atol=1e-4, rtol=1e-4)
    assert_close(sae.decode(features), expected["rebuilt"], atol=1e-4, rtol=1e-4)
    pooled = sae.max_pool(expected["states"], torch.arange(10).reshape(2, 5))
    assert_close(pooled, features.reshape(2, 5, -1).amax(1))


@pytest.mark.parametrize("path", [BASE, R1])
@pytest.mark.parametrize("gating", ["checkpoint", "decoder_norm", "plain"])
def test_llama_scope_gating_follows_its_formula_and_is_recorded(path, gating):
    file = "sae_weights.safetensors" if path == R1 else "checkpoints/final.safetensors"
    weights = {name: each.float() for name, each in load_file(CHECKPOINTS / path / file).items()}
    states, scale = reference(path)["states"], 6**0.5 / 5
    values = scale * states @ weights["encoder.weight"].T + weights["encoder.bias"]
    threshold = weights["log_jumprelu_threshold"].exp() if path == R1 else 3 * scale
    plain, normed = values > threshold, values * weights["decoder.weight"].norm(dim=0) > threshold
    assert not torch.equal(plain, normed)

    published = load(path, gating=gating)
    assert_close(published.sae.encode(states), values * (plain if gating == "plain" else normed))
    assert published.choices["gating"] == ("plain" if gating == "plain" else "decoder_norm")


def test_the_checkpoints_own_flag_decides_the_default_gating(tmp_path):
    altered(R1, tmp_path, sparsity_include_decoder_norm=False)
    assert_close(load(R1, tmp_path).sae.encode(reference(R1)["states"]), reference(R1)["features"])


def test_a_centred_sae_reads_each_state_less_its_own_mean():
    states = reference(STANDARD)["states"]
    expected = load(STANDARD).sae.encode(states - states.mean(1, keepdim=True))
    assert_close(load(STANDARD, centre=True).sae.encode(states), expected)


def test_gemma_scope_2_needs_no_config(tmp_path):
    (altered(GEMMA_2, tmp_path) / "config.json").unlink()
    assert load(GEMMA_2, tmp_path).sae.to_bytes() == load(GEMMA_2).sae.to_bytes()


@pytest.mark.parametrize(
    ("path", "to", "config", "cause"),
    [
        (STANDARD, None, {"metadata": {"hook_name": "blocks.2.hook_mlp_out"}}, "not the residual stream"),
        (STANDARD, None, {"metadata": {"hook_name": "blocks.2.hook_resid_mid"}}, "not the residual stream"),
        (STANDARD, None, {"metadata": {"hook_name": "blocks.0.hook_resid_pre"}}, "not the residual stream"),
        (STANDARD, None, {"architecture": "transcoder"}, "architecture “transcoder”"),
        (STANDARD, None, {"activation_fn_str": "tanh-relu"}, "activation “tanh-relu”"),
        (STANDARD, None, {"normalize_activations": "layer_norm"}, "layer_norm"),
        (STANDARD, None, {"normalize_activations": True}, "norm_scaling_factor"),
        (STANDARD, None, {"architecture": "jumprelu"}, "lacks “threshold”"),
        (R1, None, {"hook_point_out": "blocks.2.hook_mlp_out"}, "transcoder"),
        (R1, None, {"norm_activation": "token-wise"}, "token-wise"),
        (BASE, None, {"use_glu_encoder": True}, "GLU"),
        (BASE, None, {"jump_relu_threshold": "high"}, "don't fit together"),
        (SPARSIFY, "layers.2.mlp", {}, "not the residual stream"),
        (SPARSIFY, None, {"transcode": True}, "transcoder"),
        (SPARSIFY, None, {"activation": "groupmax"}, "groupmax"),
        (SPARSIFY, None, {"k": 13}, "don't fit together"),
        (GEMMA, GEMMA.replace("-res", "-mlp"), {}, "not the residual stream"),
        (GEMMA, GEMMA.replace("layer_2", "embedding"), {}, "not the residual stream"),
        (GEMMA, "renamed", {}, "Keep them as published"),
        (GEMMA_2, None, {"affine_connection": True}, "transcoder"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(tmp_path, path, to, config, cause):
    altered(path, tmp_path, to, **config)
    with pytest.raises(TriadError, match=cause):
        load(to or path, tmp_path)


@pytest.mark.parametrize(
    ("file", "write", "cause"),
    [
        ("sae.pt", lambda file: torch.save({}, file), "Pickle files"),
        ("params.npz", lambda file: np.savez(file, W_enc=np.array([{}])), "other than arrays of numbers"),
        ("sae.safetensors", lambda file: file.write_bytes(b"half a download"), "damaged"),
        ("sae.safetensors", lambda file: save_file({"W_E": torch.ones(1)}, file), r"\(W_E\) fit no format"),
        ("sae.safetensors", lambda file: save_file({"W_enc": torch.ones(1)}, file), "no readable cfg.json"),
    ],
)
def test_unusable_files_are_named(tmp_path, file, write, cause):
    write(tmp_path / file)
    with pytest.raises(TriadError, match=cause):
        load("", tmp_path)


def test_only_one_saes_files_are_asked_of_the_hub_and_the_commit_is_kept(tmp_path, monkeypatch):
    def snapshot_download(source, revision, allow_patterns):
        assert (source, revision) == ("google/gemma-scope-2b-pt-res", "v1")
        assert f"{path}/params.npz" in allow_patterns and all(each.startswith(path) for each in allow_patterns)
        return shutil.copytree(CHECKPOINTS / "gemma-scope-2b-pt-res", tmp_path / "0123abc")

    path = GEMMA.split("/", 1)[1]
    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    published = load_published("google/gemma-scope-2b-pt-res", path, Settings(), "v1")
    assert (published.commit, published.sae.layer, published.stated_l0) == ("0123abc", 2, 4)


def export(folder, *maxima, source="2-llamascope-res-32k", start=0):
    records = [{"layer": source, "index": str(at), "maxActApprox": each} for at, each in enumerate(maxima, start)]
    (folder / "batch-0.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, records)).encode()))
    return folder


def test_exported_phi_steers_in_the_stated_units_and_zero_is_refused(tmp_path):
    column = load_file(CHECKPOINTS / R1 / "sae_weights.safetensors")["decoder.weight"][:, 0].float()
    unit, raw = (with_exported_phi(load(R1), export(tmp_path, 7, 0, None), each) for each in ("unit_decoder", "raw"))
    assert_close(unit.steering_vector(0), 7 * column / column.norm())
    assert_close(raw.steering_vector(0), 7 * column / (6**0.5 / 5))
    assert "unit decoder" in unit.phi_source and "own units" in raw.phi_source
    for index in (1, 2, 3):  # zero, null and absent
        with pytest.raises(TriadError, match="no maximum activation"):
            unit.steering_vector(index)


@pytest.mark.parametrize(
    ("maxima", "options", "cause"),
    [
        ([0, None], {}, "no feature a maxActApprox above zero"),
        ([1], {"source": "3-llamascope-res-32k"}, "describes 3-llamascope"),
        ([1], {"start": 12}, "has feature 12"),
        (["much"], {}, "not a Neuronpedia features file"),
    ],
)
def test_a_wrong_export_is_refused(tmp_path, maxima, options, cause):
    with pytest.raises(TriadError, match=cause):
        with_exported_phi(load(R1), export(tmp_path, *maxima, **options), "raw")
