"""SAELens's own layout, before and since version 6: standard, JumpReLU, TopK and gated SAEs."""

from typing import Any

from pipeline.errors import TriadError
from pipeline.sae.published.checkpoint import Published, Settings, folded, layer_at
from pipeline.sae.published.files import Files


def read(files: Files, settings: Settings) -> Published:
    config, tensors = files.config("cfg.json"), files.tensors
    config |= config.get("metadata") or {}
    site = config.get("hook_name") or config["hook_point"]
    layer, (architecture, k) = layer_at(files, site), _architecture(files, config)
    if any((tensor != 1).any() for name, tensor in tensors.items() if name.endswith("scaling_factor")):
        raise files.unsupported("has fine-tuned scaling factors")

    encoder, decoder = tensors["W_enc"].T, tensors["W_dec"]
    bias = tensors["b_mag" if architecture == "gated" else "b_enc"]
    threshold = tensors["threshold"] if architecture == "jumprelu" else None
    if architecture == "gated":
        # Gate and magnitude share a direction, so the gate opens just where the magnitude passes a threshold.
        gain = tensors["r_mag"].exp()
        encoder, threshold = encoder * gain[:, None], bias - gain * tensors["b_gate"]
    if k and config.get("rescale_acts_by_decoder_norm"):
        norms = decoder.norm(dim=1)
        encoder, bias, decoder = encoder * norms[:, None], bias * norms, decoder / norms[:, None]
    if config.get("apply_b_dec_to_input", True):
        bias = bias - encoder @ tensors["b_dec"]  # before the centring, which applies to the state alone
    centred = settings.centre or bool((config.get("model_from_pretrained_kwargs") or {}).get("center_writing_weights"))
    if centred:
        encoder = encoder - encoder.mean(1, keepdim=True)

    scale = _scale(files, config, settings)
    sae = folded(layer, encoder, bias, decoder, tensors["b_dec"], threshold=threshold, k=k, scale=scale)
    return Published.of(files, sae, f"SAELens, {architecture}", site, k, input_scale=scale, centred=centred)


def _architecture(files: Files, config: dict[str, Any]) -> tuple[str, int | None]:
    architecture = config.get("architecture", "standard")
    # Older files name TopK as the activation of a standard SAE.
    activation = config.get("activation_fn_str") or config.get("activation_fn") or "relu"
    options = config.get("activation_fn_kwargs") or {}
    if architecture not in ("standard", "jumprelu", "topk", "gated"):
        raise files.unsupported(f"has the architecture “{architecture}”")
    if activation not in ("relu", "topk") or options.get("signed"):
        raise files.unsupported(f"has the activation “{'signed ' * bool(options.get('signed'))}{activation}”")
    if "topk" in (architecture, activation):
        return "topk", int(options.get("k") or config["k"])
    return architecture, None


def _scale(files: Files, config: dict[str, Any], settings: Settings) -> float:
    normalisation = config.get("normalize_activations") or "none"
    if normalisation == "none":
        return 1.0
    if normalisation not in (True, "expected_average_only_in"):
        # A feature would then have a different length in the residual stream at every token.
        raise files.unsupported(f"normalises its input by “{normalisation}”")
    if settings.input_scale is None:
        raise TriadError(
            f"{files.name} was trained on scaled activations, and its files don't hold the factor. Give it as the "
            "input scale: it is this SAE's norm_scaling_factor in SAELens's pretrained_saes.yaml."
        )
    return settings.input_scale
