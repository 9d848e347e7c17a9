"""What goes into generation and what comes out."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from pipeline.engine.model import Engine
from pipeline.errors import TriadError


@dataclass(frozen=True, eq=False)
class Steer:
    """Adds `strength * vector` to the output of block `layer`, at position `start` and after (triad paper, eq. 7).

    A negative `start` counts from the end of the prompt: -1 steers the reply alone.
    """

    layer: int
    vector: Tensor  # [width]
    strength: float = 1.0
    start: int = 0


@dataclass(frozen=True, eq=False)
class Row:
    """One prompt under its own steering. When sampling, `seed` alone decides its random draws."""

    prompt: Sequence[int]
    steers: Sequence[Steer] = ()
    seed: int = 0
    stem: int = 0
    """How many of its first tokens other rows have too. However long they are, they are then run once for all."""

    def going_on(self, prompt: Sequence[int]) -> "Row":
        """Another prompt, steered from the same positions as this one."""
        return Row(prompt, [replace(steer, start=at) for steer, at in self.active()])

    def active(self) -> list[tuple[Steer, int]]:
        """The steers that change something, each with its first position."""
        length = len(self.prompt)
        return [(s, s.start if s.start >= 0 else max(0, length + s.start)) for s in self.steers if s.strength]

    def steering_key(self, up_to_layer: float = np.inf) -> Hashable:
        """Equal for rows that are steered alike up to that layer."""
        return tuple((s.layer, id(s.vector), s.strength, at) for s, at in self.active() if s.layer <= up_to_layer)


@dataclass(frozen=True)
class Reply:
    tokens: tuple[int, ...]
    text: str  # the answer: a reasoning model's thinking is not in it
    ended: bool  # False when the token limit cut it off
    thinking: str = ""
    cut_in_thinking: bool = False  # then it has no answer, and is invalid
    pooled: np.ndarray | None = field(default=None, compare=False)
    """[2, layers, width]: the states of its last token, and their mean over its tokens. An empty reply has none."""


def check_rows(engine: Engine, rows: Sequence[Row], new_tokens: int = 0) -> None:
    engine.check_lengths([row.prompt for row in rows], new_tokens)
    engine.check_layers(steer.layer for row in rows for steer in row.steers)
    if any(steer.vector.shape != (engine.width,) for row in rows for steer in row.steers):
        raise TriadError(f"A steering vector does not have the width of {engine.name}, {engine.width}.")


class Offsets:
    """The steering of a batch of rows at one layer, as tensors, so that applying it never loops over rows."""

    def __init__(self, rows: Sequence[Row], layer: int, device: torch.device) -> None:
        found = [[(steer, at) for steer, at in row.active() if steer.layer == layer] for row in rows]
        distinct = {id(steer.vector): steer.vector for steers in found for steer, _ in steers}
        numbers, shape = {key: number for number, key in enumerate(distinct)}, (len(rows), max(map(len, found)))
        which, starts, strengths = np.zeros(shape, np.int64), np.zeros(shape, np.int64), np.zeros(shape, np.float32)
        for row, steers in enumerate(found):
            for column, (steer, at) in enumerate(steers):
                which[row, column], starts[row, column] = numbers[id(steer.vector)], at
                strengths[row, column] = steer.strength
        vectors = torch.stack(list(distinct.values())).to(device, torch.float32)
        which_of, self.starts, scale = (torch.as_tensor(each, device=device) for each in (which, starts, strengths))
        self.vectors = scale[..., None] * vectors[which_of]

    def at(self, rows: Tensor, positions: Tensor) -> Tensor:
        """What to add to each token, given its row and position: [..., width]."""
        return (self.vectors[rows] * (positions[..., None] >= self.starts[rows])[..., None]).sum(-2)


def offsets_by_layer(rows: Sequence[Row], device: torch.device) -> dict[int, Offsets]:
    layers = sorted({steer.layer for row in rows for steer, _ in row.active()})
    return {layer: Offsets(rows, layer, device) for layer in layers}
