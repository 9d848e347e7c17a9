"""Picks next tokens, so that a row's reply does not depend on its batch."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from pipeline.engine.rows import Row
from pipeline.errors import TriadError


@dataclass(eq=False)
class Draft:
    """A reply being written."""

    row: Row
    tokens: list[int] = field(default_factory=list)
    ended: bool = False
    done: bool = False
    pooled: np.ndarray | None = None
    draws: np.ndarray | None = None  # one for each token, when sampling


@dataclass(frozen=True)
class Sampler:
    max_new_tokens: int
    temperature: float
    end_tokens: frozenset[int]

    def __post_init__(self) -> None:
        if self.max_new_tokens < 1 or self.temperature < 0:
            raise TriadError("A reply needs at least one token, and the temperature can't be negative.")

    def _draw(self, draft: Draft) -> float:
        if draft.draws is None:
            draft.draws = np.random.default_rng(draft.row.seed).random(self.max_new_tokens + 1)
        return float(draft.draws[len(draft.tokens)])

    def extend(self, drafts: Sequence[Draft], logits: Tensor) -> list[int]:
        """Gives each unfinished draft its next token, and returns the picks."""
        best, picks = logits.max(-1)
        if self.temperature:
            draws = [self._draw(draft) for draft in drafts]
            mass = torch.softmax(logits.float() / self.temperature, -1).cumsum(-1)
            picks = torch.searchsorted(mass, mass.new_tensor(draws)[:, None] * mass[:, -1:])[:, 0]
        tokens: list[int] = torch.where(best.isfinite(), picks, -1).tolist()
        if -1 in tokens:
            raise TriadError("The model's outputs overflowed. Use weaker steering, or bfloat16 or float32.")
        for draft, token in zip(drafts, tokens, strict=True):
            if not draft.done:
                draft.ended = token in self.end_tokens
                draft.tokens += [] if draft.ended else [token]
                draft.done = draft.ended or len(draft.tokens) == self.max_new_tokens
        return tokens
