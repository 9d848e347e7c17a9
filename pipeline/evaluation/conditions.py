"""The interventions that are compared: a feature, CAA, a persona prompt and random directions."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from pipeline.engine import Captured, Engine, Steer, capture
from pipeline.engine.tree import shared_length
from pipeline.progress import Progress, silent


@dataclass(frozen=True, eq=False)
class Condition:
    method: str = "baseline"
    alpha: float = 0  # positive is always toward the high pole
    steers: Sequence[Steer] = ()
    system: str = ""


def steered(
    method: str, layer: int, vector: Tensor, alphas: Sequence[float], *, reply_only: bool = False
) -> list[Condition]:
    return [Condition(method, alpha, [Steer(layer, vector, alpha, -1 if reply_only else 0)]) for alpha in alphas]


def caa_vector(
    engine: Engine,
    pairs: Sequence[tuple[str, str]],
    layer: int,
    *,
    last_token: bool = False,
    progress: Progress = silent,
) -> Tensor:
    """Contrastive activation addition: the mean over pairs of the high text's state minus the low text's.

    A text's state is the mean over the tokens after the two texts part, or else that of its last token.
    """
    sequences = engine.encode([text for pair in pairs for text in pair])

    def signed_sum(batch: Captured) -> Tensor:
        total = torch.zeros(engine.width, device=engine.device)
        for row, path in zip(batch.rows, batch.paths, strict=True):
            end = len(sequences[row])
            start = end - 1 if last_token else min(max(1, shared_length(sequences[row], sequences[row ^ 1])), end - 1)
            total += (-1) ** row * batch.hidden[layer][engine.tensor(path[start:end])].float().mean(0)
        return total

    return (torch.stack(list(capture(engine, sequences, [layer], signed_sum, progress))).sum(0) / len(pairs)).cpu()
