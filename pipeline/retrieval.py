"""Encodes texts with SAEs and pools each over its tokens (triad paper, eq. 3)."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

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


def pooled_activations(
    engine: Engine, saes: Sequence[Sae], texts: Sequence[str], progress: Progress = silent
) -> list[sparse.csr_array]:
    """For each SAE, [texts, features]: the maximum over a text's tokens, special ones and the first aside.

    Only the sparse results outlive a batch.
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
        pooled = [sae.max_pool(batch.hidden[sae.layer], nodes) for sae in saes]
        return batch.rows, [sparse.csr_array(each.cpu().numpy()) for each in pooled]

    batches = list(capture(engine, engine.encode(texts), {sae.layer for sae in saes}, pool, progress))
    order = np.argsort([row for rows, _ in batches for row in rows])
    return [sparse.vstack([each[number] for _, each in batches], format="csr")[order] for number in range(len(saes))]
