"""Writes the tiny checkpoints under checkpoints/, each with what the real library makes of it.

Run it with no argument, once in an environment that has sae-lens and once in one that has eai-sparsify. The files
here come from sae-lens 6.61.5 and eai-sparsify 1.3.3. Their weights are random.
"""

import json
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from safetensors.torch import load_file, save_file

ROOT = Path(__file__).parent / "checkpoints"
WIDTH, FEATURES, TOKENS = 6, 12, 10
SITE = "blocks.2.hook_resid_post"


def write(path, file, content):
    file = ROOT / path / file
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.suffix == ".json":
        file.write_text(json.dumps(content))
    elif file.suffix == ".npz":
        np.savez(file, **{name: tensor.numpy() for name, tensor in content.items()})
    else:
        save_file({name: tensor.contiguous() for name, tensor in content.items()}, file)


def record(path, encode, decode):
    states = 1 + 2 * torch.randn(TOKENS, WIDTH)
    features = encode(states)
    assert 0 < (features > 0).float().mean() < 0.6
    write(path, "reference.safetensors", {"states": states, "features": features, "rebuilt": decode(features)})


def randomised(module):
    for parameter in module.parameters():
        parameter.copy_(torch.randn_like(parameter))
    return module


def native_saelens():
    import sae_lens
    from sae_lens.saes.sae import SAEMetadata

    kinds = {
        "standard": ("Standard", {}),
        "scaled": ("Standard", {"normalize_activations": "expected_average_only_in"}),
        "jumprelu": ("JumpReLU", {"apply_b_dec_to_input": False}),
        "gated": ("Gated", {}),
        "topk": ("TopK", {"k": 3}),
        "topk-rescaled": ("TopK", {"k": 3, "rescale_acts_by_decoder_norm": True}),
    }
    for name, (kind, options) in kinds.items():
        config = getattr(sae_lens, f"{kind}SAEConfig")(WIDTH, FEATURES, metadata=SAEMetadata(hook_name=SITE), **options)
        randomised(getattr(sae_lens, f"{kind}SAE")(config)).save_model(ROOT / "saelens" / name)
        sae = sae_lens.SAE.load_from_disk(ROOT / "saelens" / name)
        if name == "scaled":
            sae.fold_activation_norm_scaling_factor(0.4)
        record(f"saelens/{name}", sae.encode, sae.decode)

    old = {"d_in": WIDTH, "d_sae": FEATURES, "dtype": "float32", "normalize_activations": False}
    old |= {"hook_point": "blocks.3.hook_resid_pre", "activation_fn_str": "topk", "activation_fn_kwargs": {"k": 2}}
    weights = load_file(ROOT / "saelens/standard/sae_weights.safetensors") | {"scaling_factor": torch.ones(FEATURES)}
    write("saelens/old", "cfg.json", old | {"architecture": "standard"})
    write("saelens/old", "sae_weights.safetensors", weights)
    sae = sae_lens.SAE.load_from_disk(ROOT / "saelens/old")
    record("saelens/old", sae.encode, sae.decode)


def through_saelens(loader, source, path, scale=None):
    """Reads a foreign layout with SAELens's loader for it, with the local files in place of the Hub's."""
    from sae_lens import SAE
    from sae_lens.loading import pretrained_sae_loaders as loaders

    def download(repo_id, filename, subfolder="", **options):
        return str(ROOT / source / subfolder / filename)

    shapes = {"w_enc": (WIDTH, FEATURES)}
    with patch.multiple(loaders, hf_hub_download=download, get_safetensors_tensor_shapes=lambda *_: shapes):
        overrides = {"d_in": WIDTH, "d_sae": FEATURES, "dtype": "float32"}
        config, weights, _ = getattr(loaders, f"{loader}_sae_huggingface_loader")(source, path, cfg_overrides=overrides)
    sae = SAE.from_dict(loaders.handle_config_defaulting(config))
    sae.load_state_dict(weights)
    if scale:
        sae.fold_activation_norm_scaling_factor(scale)
    record(f"{source}/{path}", sae.encode, sae.decode)


def llama_scope():
    shapes = {"encoder.weight": (FEATURES, WIDTH), "encoder.bias": (FEATURES,)}
    shapes |= {"decoder.weight": (WIDTH, FEATURES), "decoder.bias": (WIDTH,)}
    weights, norm = {name: torch.randn(shape).bfloat16() for name, shape in shapes.items()}, 5.0
    config = {"d_model": WIDTH, "hook_point_in": SITE, "hook_point_out": SITE, "top_k": 4}
    config |= {"act_fn": "jumprelu", "norm_activation": "dataset-wise"}

    base = {"d_sae": FEATURES, "jump_relu_threshold": 3.0, "dataset_average_activation_norm": {"in": norm, "out": norm}}
    write("llama-scope/L2R-8x", "hyperparams.json", config | base)
    write("llama-scope/L2R-8x", "checkpoints/final.safetensors", weights)
    through_saelens("llama_scope", "llama-scope", "L2R-8x", WIDTH**0.5 / norm)

    weights["log_jumprelu_threshold"] = torch.rand(FEATURES)
    weights[f"dataset_average_activation_norm.{SITE}"] = torch.tensor(norm)
    write("llama-scope-r1/L2R", "config.json", config | {"expansion_factor": 2, "jump_relu_threshold": 0.0})
    write("llama-scope-r1/L2R", "sae_weights.safetensors", weights)
    through_saelens("llama_scope_r1_distill", "llama-scope-r1", "L2R", WIDTH**0.5 / norm)


def gemma_scope():
    weights = {"W_enc": torch.randn(WIDTH, FEATURES), "W_dec": torch.randn(FEATURES, WIDTH)}
    weights |= {"b_enc": torch.randn(FEATURES), "b_dec": torch.randn(WIDTH), "threshold": 3 * torch.rand(FEATURES)}
    source, path = "gemma-scope-2b-pt-res", "layer_2/width_16k/average_l0_4"
    write(f"{source}/{path}", "params.npz", weights)
    through_saelens("gemma_2", source, path)

    source, path = "gemma-scope-2-1b-pt", "resid_post/layer_2_width_16k_l0_small"
    config = {"architecture": "jump_relu", "model_name": "google/gemma-3-1b-pt", "affine_connection": False}
    site = dict.fromkeys(("hf_hook_point_in", "hf_hook_point_out"), "model.layers.2.output")
    write(f"{source}/{path}", "config.json", config | site)
    write(f"{source}/{path}", "params.safetensors", {name.lower(): tensor for name, tensor in weights.items()})
    through_saelens("gemma_3", source, path)


def sparsify():
    from sparsify import SparseCoder, SparseCoderConfig

    folder = ROOT / "sparsify/layers.2"
    randomised(SparseCoder(WIDTH, SparseCoderConfig(expansion_factor=2, k=3))).save_to_disk(folder)
    sae = SparseCoder.load_from_disk(folder)

    def encode(states):
        found = sae.encode(states)
        return torch.zeros(len(states), FEATURES).scatter(1, found.top_indices, found.top_acts)

    record("sparsify/layers.2", encode, lambda features: sae.decode(*features.topk(3)))


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    for make in (native_saelens, llama_scope, gemma_scope) if find_spec("sae_lens") else (sparsify,):
        make()
