"""OpenMOSS's Llama Scope and Llama-Scope-R1-Distill. Both scale their input to a mean norm of sqrt(width)."""

import math
from typing import Any

from torch import Tensor

from pipeline.sae.published.checkpoint import Published, Settings, folded, layer_at
from pipeline.sae.published.files import Files


def read_base(files: Files, settings: Settings) -> Published:
    config = _config(files, "hyperparams.json")
    scale = _scale(files, config["dataset_average_activation_norm"]["in"])
    # One threshold for all features, in the model's units.
    biases = files.tensors["encoder.bias"]
    threshold = biases.new_full(biases.shape, config["jump_relu_threshold"] * scale)
    return _read(files, settings, "Llama Scope", config, scale, threshold)


def read_r1_distill(files: Files, settings: Settings) -> Published:
    config = _config(files, "config.json")
    scale = _scale(files, float(files.tensors[f"dataset_average_activation_norm.{config['hook_point_in']}"]))
    # These thresholds were learnt on the scaled input, so they stay as they are.
    threshold = files.tensors["log_jumprelu_threshold"].exp()
    return _read(files, settings, "Llama-Scope-R1-Distill", config, scale, threshold)


def _config(files: Files, file: str) -> dict[str, Any]:
    config = files.config(file)
    if config.get("hook_point_out") not in (None, config["hook_point_in"]):
        raise files.unsupported("is a transcoder")
    if config.get("use_glu_encoder"):
        raise files.unsupported("has a GLU encoder")
    for key, supported in (("act_fn", "jumprelu"), ("norm_activation", "dataset-wise")):
        if config.get(key, supported).lower() != supported:
            raise files.unsupported(f"has {key} “{config[key]}”")
    return config


def _scale(files: Files, mean_norm: float) -> float:
    return math.sqrt(files.tensors["encoder.weight"].shape[1]) / mean_norm


def _read(
    files: Files, settings: Settings, format: str, config: dict[str, Any], scale: float, threshold: Tensor
) -> Published:
    tensors, site, gating = files.tensors, config["hook_point_in"], settings.gating
    decoder = tensors["decoder.weight"].T
    if gating == "checkpoint":
        gating = "decoder_norm" if config.get("sparsity_include_decoder_norm", True) else "plain"
    sae = folded(
        layer_at(files, site),
        tensors["encoder.weight"],
        tensors["encoder.bias"],
        decoder,
        tensors["decoder.bias"] if config.get("use_decoder_bias", True) else decoder.new_zeros(decoder.shape[1]),
        # value x norm > threshold is value > threshold / norm.
        threshold=threshold / decoder.norm(dim=1) if gating == "decoder_norm" else threshold,
        scale=scale,
        subtracts_bias=config.get("apply_decoder_bias_to_pre_encoder", False),
    )
    return Published.of(files, sae, format, site, config.get("top_k"), gating=gating, input_scale=scale)
