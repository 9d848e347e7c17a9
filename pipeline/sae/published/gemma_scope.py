"""Gemma Scope 1 and 2: JumpReLU on the state as it is."""

import re

from pipeline.errors import TriadError
from pipeline.sae.published.checkpoint import Published, Settings, folded, layer_at
from pipeline.sae.published.files import Files


def read_first(files: Files, settings: Settings) -> Published:
    """There is no config: the repository's name gives the site, and the path the layer and L0."""
    site = _site_in_name(files, r"gemma-scope-\w+-(?:pt|it)-([a-z]+).*/(?:layer_(\d+)|embedding)/", "res")
    stated = re.search(r"average_l0_(\d+)", files.name)
    return _read(files, "Gemma Scope", site, int(stated[1]) if stated else None)


def read_second(files: Files, settings: Settings) -> Published:
    if not (files.folder / "config.json").exists():
        site = _site_in_name(files, r".*/([a-z_]+?)(?:_all)?/layer_(\d+)_", "resid_post")
        return _read(files, "Gemma Scope 2", site, None)
    config = files.config("config.json")
    site = config["hf_hook_point_in"]
    if config.get("hf_hook_point_out") not in (None, site) or config.get("affine_connection"):
        raise files.unsupported("is a transcoder")
    if config["architecture"] != "jump_relu":
        raise files.unsupported(f"has the architecture “{config['architecture']}”")
    return _read(files, "Gemma Scope 2", site, config.get("l0"))


def _site_in_name(files: Files, pattern: str, residual: str) -> str:
    found = re.search(pattern, files.name)
    if not found:
        raise TriadError(
            f"Only the names of a Gemma Scope SAE's folders say where it reads, and {files.name} does not. Keep them "
            "as published, such as gemma-scope-2b-pt-res/layer_12/width_16k/average_l0_82."
        )
    kind, layer = found.groups()
    return "embedding" if layer is None else f"model.layers.{layer}.{'output' if kind == residual else kind}"


def _read(files: Files, format: str, site: str, stated_l0: float | None) -> Published:
    tensors = {name.lower(): tensor for name, tensor in files.tensors.items()}
    if "affine_skip_connection" in tensors:
        raise files.unsupported("is a transcoder")
    weights = tensors["w_enc"].T, tensors["b_enc"], tensors["w_dec"], tensors["b_dec"]
    sae = folded(layer_at(files, site), *weights, threshold=tensors["threshold"])
    return Published.of(files, sae, format, site, stated_l0)
