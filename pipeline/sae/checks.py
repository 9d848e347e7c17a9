"""Tries a published SAE on the model. One that is read wrongly still gives numbers, so a mismatch is refused."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np
import torch
from torch import Tensor

from pipeline.engine import Captured, Engine, capture
from pipeline.errors import TriadError
from pipeline.progress import Progress, silent
from pipeline.sae.model import Sae
from pipeline.sae.published import Published
from pipeline.sae.training import CHUNK, SINK_NORM

MAX_PHI_RATIO = 2
"""A maximum from a large corpus is seldom passed on a few pairs. If most features double theirs, the units are off."""


@dataclass(frozen=True)
class Limits:
    min_explained_variance: float = 0.3
    l0_factor: float = 4.0  # how far L0 may lie from the published one, either way


@dataclass(frozen=True)
class Checks:
    width: int
    tokens: int
    explained_variance: float
    l0: float
    l0_range: tuple[float, float]
    dead_features: int  # never active on the texts
    without_phi: int
    phi_ratio: float | None  # where phi came with the SAE: the median of a feature's maximum on the texts over its phi


@dataclass(frozen=True)
class _Sums:
    tokens: int
    active: int
    error: float
    squares: float
    states: Tensor  # [width]
    maxima: Tensor  # [features]

    def __add__(self, other: "_Sums") -> "_Sums":
        return _Sums(
            self.tokens + other.tokens,
            self.active + other.active,
            self.error + other.error,
            self.squares + other.squares,
            self.states + other.states,
            self.maxima.maximum(other.maxima),
        )


def check_published(
    engine: Engine, published: Published, layer: int, texts: Sequence[str], limits: Limits, progress: Progress = silent
) -> tuple[Sae, Checks]:
    """The SAE, if it fits the output of block `layer`. One that has no phi gets its maxima on the texts."""
    sae, name = published.sae, published.files_name
    if sae.layer != layer:
        advice = "Write {layer+1} in the path." if sae.layer + 1 == layer else "Check the path."
        raise TriadError(f"{name} reads {published.site}, the output of layer {sae.layer}, not of {layer}. {advice}")
    check_width(engine, sae)
    sums = _measure(engine, sae.to(engine.device), texts, published.centred, progress)
    variance = sums.squares - float(sums.states.square().sum()) / max(sums.tokens, 1)
    if sums.tokens < 2 or variance <= 0:
        raise TriadError("The pairs are too short to try the SAE on. Load more, or longer, pairs.")
    explained, l0, stated = 1 - sums.error / variance, sums.active / sums.tokens, published.stated_l0

    advice = "Check that it was trained on this model, and its gating, input scale and centring settings."
    # With no published figure: a code with more active features than the state has dimensions is not sparse.
    low, high = (stated / limits.l0_factor, stated * limits.l0_factor) if stated else (1.0, float(engine.width))
    if not low <= l0 <= high:
        raise TriadError(
            f"{name} has {l0:,.1f} active features per token on {engine.name}, and {low:g} to {high:g} are expected. "
            + advice
        )
    if not explained >= limits.min_explained_variance:
        raise TriadError(
            f"{name} explains {explained:.0%} of the variance at layer {layer} of {engine.name}, and at least "
            f"{limits.min_explained_variance:.0%} is required. {advice}"
        )

    both = (sae.phi > 0) & (sums.maxima > 0)
    ratio = float((sums.maxima / sae.phi)[both].median()) if both.any() else None
    if ratio and ratio > MAX_PHI_RATIO:
        raise TriadError(
            f"On the pairs, a typical feature of {name} reaches {ratio:.1f} times its phi, the {sae.phi_source}. "
            "Choose the other units, or leave the export out to measure phi on the pairs."
        )
    if not sae.phi.any():
        sae = replace(sae, phi=sums.maxima, phi_source=f"maximum over {sums.tokens:,} tokens of the contrast pairs")
    dead, without_phi = int((sums.maxima == 0).sum()), int((sae.phi == 0).sum())
    return sae, Checks(engine.width, sums.tokens, explained, l0, (low, high), dead, without_phi, ratio)


def check_width(engine: Engine, sae: Sae) -> None:
    if sae.encoder.shape[1] != engine.width:
        raise TriadError(
            f"The SAE of layer {sae.layer} reads {sae.encoder.shape[1]} dimensions, and {engine.name} has "
            f"{engine.width}. Use an SAE that was trained on this model."
        )


def _measure(engine: Engine, sae: Sae, texts: Sequence[str], centred: bool, progress: Progress) -> _Sums:
    sequences = engine.encode(texts)
    nothing = _Sums(0, 0, 0, 0, torch.zeros(engine.width, dtype=torch.float64), torch.zeros(len(sae.phi)))

    def measure(batch: Captured) -> _Sums:
        # A shared token counts once for each text, so that the result doesn't depend on the batches.
        nodes = np.concatenate([path[: len(sequences[row])] for row, path in zip(batch.rows, batch.paths, strict=True)])
        states = batch.hidden[sae.layer][engine.tensor(nodes[batch.content[nodes]])].float()
        if not len(states):
            return nothing
        norms = states.norm(dim=1)
        states = states[norms < SINK_NORM * norms.median()]
        if centred:
            states = states - states.mean(1, keepdim=True)
        return reduce(add, (_sums(sae, chunk) for chunk in states.split(CHUNK)))

    return reduce(add, capture(engine, sequences, [sae.layer], measure, progress), nothing)


def _sums(sae: Sae, states: Tensor) -> _Sums:
    features, exact = sae.encode(states), states.cpu().double()
    error = float((sae.decode(features) - states).square().sum())
    active = int((features > 0).sum())
    return _Sums(len(states), active, error, float(exact.square().sum()), exact.sum(0), features.amax(0).cpu())
