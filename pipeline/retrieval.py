"""Encodes texts with SAEs and pools each over its tokens (triad paper, eq. 3)."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from pipeline.devices import tf32_products
from pipeline.engine import Captured, Engine, capture
from pipeline.errors import TriadError
from pipeline.progress import Progress, silent
from pipeline.sae import Sae
from pipeline.sae.checks import check_width

BYTES_PER_WEIGHT = 12
"""In float32: the encoder, the decoder, and the packed copy of the encoder that a CPU multiplies with."""


def layer_groups(features: Mapping[int, int], width: int, gigabytes: float) -> list[list[int]]:
    """Layers whose SAEs fit in memory together, given each one's features. A group costs one pass of the model."""
    groups: list[list[int]] = []
    for layer in sorted(features):
        held = sum(features[each] for each in groups[-1]) if groups else 0
        if not groups or (held + features[layer]) * width * BYTES_PER_WEIGHT > gigabytes * 2**30:
            groups.append([])
        groups[-1].append(layer)
    return groups


def _sparse(matrices: Sequence[Tensor]) -> list[sparse.csr_array]:
    """Only what fired leaves the device, and all at once, so that it is not waited for at each layer."""
    flat = torch.cat([each.flatten() for each in matrices])
    fired = flat.nonzero()[:, 0]
    places, values = fired.cpu().numpy(), flat[fired].cpu().numpy()
    found, start = [], 0
    for rows, width in (each.shape for each in matrices):
        bounds = places.searchsorted(start + width * np.arange(rows + 1))
        own = slice(bounds[0], bounds[-1])
        columns, pointers = ((places[own] - start) % width).astype(np.int32), (bounds - bounds[0]).astype(np.int32)
        found.append(sparse.csr_array((values[own], columns, pointers), (rows, width)))
        start += rows * width
    return found


def pooled_activations(
    engine: Engine, saes: Sequence[Sae], texts: Sequence[str], progress: Progress = silent, *, tf32: bool = False
) -> list[sparse.csr_array]:
    """For each SAE, [texts, features]: the maximum over a text's tokens, special ones and the first aside.

    Only the sparse results outlive a batch. With `tf32`, a CUDA device rounds the encoder's inputs to 10 bits of
    mantissa, which is several times as fast.
    """
    for sae in saes:
        check_width(engine, sae)
    saes = [sae.to(engine.device) for sae in saes]

    def pool(batch: Captured) -> tuple[list[int], list[sparse.csr_array]]:
        content = batch.content[batch.paths]
        if not content.any(1).all():
            short = texts[batch.rows[int(content.any(1).argmin())]]
            raise TriadError(f"The text “{short}” is too short: its first token is always masked. Write a sentence.")
        # A masked token is replaced by one of the same text that counts, which leaves the maximum as it is.
        stand_in = batch.paths[np.arange(len(content)), content.argmax(1)]
        nodes = engine.tensor(np.where(content, batch.paths, stand_in[:, None]))
        with tf32_products(tf32 and engine.device.type == "cuda"):
            return batch.rows, _sparse([sae.max_pool(batch.hidden[sae.layer], nodes) for sae in saes])

    batches = list(capture(engine, engine.encode(texts), {sae.layer for sae in saes}, pool, progress))
    order = np.argsort([row for rows, _ in batches for row in rows])
    return [sparse.vstack([each[number] for _, each in batches], format="csr")[order] for number in range(len(saes))]
