"""What every format's reader is told, and what it gives back."""

import re
from dataclasses import dataclass, field
from typing import Literal

import torch
from torch import Tensor

from pipeline.errors import TriadError
from pipeline.sae.model import Sae
from pipeline.sae.published.files import Files

BLOCK = re.compile(r"(?:\w+\.)*(?:blocks|layers|h)\.(\d+)(?:\.(output|hook_resid_post|hook_resid_pre))?")


@dataclass(frozen=True)
class Settings:
    """What a checkpoint may leave unsaid."""

    gating: Literal["checkpoint", "decoder_norm", "plain"] = "checkpoint"  # Llama Scope
    input_scale: float | None = None  # SAELens
    centre: bool = False  # SAELens


@dataclass(frozen=True)
class Published:
    sae: Sae
    files_name: str
    commit: str
    format: str
    site: str
    stated_l0: float | None = None
    centred: bool = False  # it rebuilds a token's state less that state's own mean
    choices: dict[str, str | float | bool] = field(default_factory=dict)  # how it was read, for the record

    @classmethod
    def of(
        cls,
        files: Files,
        sae: Sae,
        format: str,
        site: str,
        stated_l0: float | None = None,
        **choices: str | float | bool,
    ) -> "Published":
        features, width = sae.encoder.shape
        shapes = [each.shape for each in (sae.decoder, sae.encoder_bias, sae.threshold, sae.decoder_bias)]
        if shapes != [(features, width), (features,), (features,), (width,)] or not 0 < (sae.k or 1) <= features:
            raise ValueError(f"the other shapes don't match an encoder of {features} features by {width} dimensions")
        if not all(each.isfinite().all() for each in (sae.encoder, sae.encoder_bias, sae.decoder, sae.decoder_bias)):
            raise ValueError("some weights are not finite")
        stated = float(stated_l0) if stated_l0 else None
        return cls(sae, files.name, files.commit, format, site, stated, bool(choices.get("centred")), choices)


def layer_at(files: Files, site: str) -> int:
    """The block whose output is the site. One block's input is the output of the block before."""
    found = BLOCK.fullmatch(site)
    layer = int(found[1]) - (found[2] == "hook_resid_pre") if found else -1
    if layer < 0:
        raise TriadError(
            f"{files.name} reads “{site}”, which is not the residual stream after a block. Triad steers only there, "
            "so choose a residual-stream SAE."
        )
    return layer


def folded(
    layer: int,
    encoder: Tensor,  # [features, width]
    encoder_bias: Tensor,
    decoder: Tensor,  # [features, width]
    decoder_bias: Tensor,
    *,
    threshold: Tensor | None = None,
    k: int | None = None,
    scale: float = 1.0,
    subtracts_bias: bool = False,
) -> Sae:
    """An SAE that was trained on `scale` times the state, less `decoder_bias` if it `subtracts_bias`.

    Activations keep the checkpoint's own units. The decoder is put into the model's.
    """
    zeros = torch.zeros_like(encoder_bias)
    return Sae(
        layer=layer,
        encoder=(encoder * scale).contiguous(),
        encoder_bias=encoder_bias - encoder @ decoder_bias if subtracts_bias else encoder_bias,
        decoder=(decoder / scale).contiguous(),
        decoder_bias=decoder_bias / scale,
        threshold=zeros.clone() if threshold is None else threshold.clamp(min=0),
        phi=zeros,
        phi_source="not measured",
        k=k,
    )
