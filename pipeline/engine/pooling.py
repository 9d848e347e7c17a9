"""Pools the residual stream over each reply while it is being written."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from pipeline.engine.model import Engine
from pipeline.engine.sampling import Draft


class Pool:
    """A token's state is known once it has been fed back, so a reply that is cut off takes one more step."""

    def __init__(self, engine: Engine, drafts: Sequence[Draft], layers: Sequence[int]) -> None:
        self.drafts, self.layers = drafts, layers
        self.last, self.total = torch.zeros(2, len(drafts), len(layers), engine.width, device=engine.device)

    def add(self, rows: Tensor, hidden: Mapping[int, Tensor]) -> None:
        """`hidden` has, for each layer, the states of these rows' newest tokens."""
        if self.layers:
            states = torch.stack([hidden[layer] for layer in self.layers], 1).float()
            self.last[rows] = states
            self.total[rows] += states

    def finish(self) -> None:
        pooled = torch.stack([self.last, self.total], 1).cpu().numpy()
        for draft, states in zip(self.drafts, pooled, strict=True):
            if self.layers and draft.tokens:
                states[1] /= len(draft.tokens)
                draft.pooled = states
