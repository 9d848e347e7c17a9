"""Attention over packed tokens, plugged into transformers' attention interface.

The model sees one long row of tokens with their positions. Everything but attention treats tokens one by one,
so only the layouts here need to know which tokens belong together.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from pipeline.engine.model import Engine
from pipeline.engine.tree import TokenTree

IMPLEMENTATION = "triad_packed"


@dataclass(frozen=True)
class Options:
    scale: float
    window: int | None
    softcap: float | None


class Layout(Protocol):
    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, options: Options) -> Tensor:
        """Takes and returns [tokens, heads, head width]."""


class CausalRows:
    """Causal attention for rows whose keys stand at their positions, and whose queries are at `positions`."""

    def __init__(self, positions: Tensor, length: int) -> None:
        self.distance = positions[:, None, :, None] - torch.arange(length, device=positions.device)
        self.masks: dict[tuple[int | None, int], Tensor] = {}

    def __call__(self, query: Tensor, key: Tensor, value: Tensor, options: Options) -> Tensor:
        """query [rows, queries, heads, width]; key and value [rows, key heads, length, width]."""
        rows, queries, heads, width = query.shape
        group = heads // key.shape[1]
        if (options.window, group) not in self.masks:
            seen = (self.distance >= 0) & (self.distance < (options.window or key.shape[2]))
            self.masks[options.window, group] = torch.where(seen, 0, -torch.inf).to(query).repeat(1, 1, group, 1)
        mask = self.masks[options.window, group]
        # Heads that share a key head become further queries of it, so that no key is copied.
        query = query.transpose(1, 2).reshape(rows, -1, group * queries, width)
        if options.softcap:
            scores = torch.tanh(query @ key.mT * options.scale / options.softcap) * options.softcap
            mixed = torch.softmax(scores + mask, -1, dtype=torch.float32).to(value.dtype) @ value
        else:
            mixed = nn.functional.scaled_dot_product_attention(query, key, value, mask, scale=options.scale)
        return mixed.reshape(rows, heads, queries, -1).transpose(1, 2).flatten(0, 1)


class RowCache:
    """Keys and values of the rows being generated. Allocated once; a step writes one position of each row."""

    def __init__(self, slots: int, capacity: int) -> None:
        self.slots, self.capacity = slots, capacity
        self.layers: dict[int, list[Tensor]] = {}

    def buffers(self, layer: int, key: Tensor, value: Tensor) -> list[Tensor]:
        if layer not in self.layers:
            self.layers[layer] = [t.new_zeros(self.slots, t.shape[1], self.capacity, t.shape[2]) for t in (key, value)]
        return self.layers[layer]

    def reserve(self, capacity: int) -> None:
        if capacity > self.capacity:
            for buffers in self.layers.values():
                buffers[:] = [nn.functional.pad(each, (0, 0, 0, capacity - self.capacity)) for each in buffers]
            self.capacity = capacity

    def move(self, sources: Tensor, targets: Tensor, length: int) -> None:
        for buffers in self.layers.values():
            for buffer in buffers:
                buffer[targets, :, :length] = buffer[sources, :, :length]

    def keep(self, slots: int) -> None:
        """Frees all but the first slots."""
        if slots < self.slots:
            for buffers in self.layers.values():
                buffers[:] = [each[:slots].clone() for each in buffers]
            self.slots = slots


class TreeLayout:
    """Each node of a tree attends to its path. With a cache, each row's keys and values go to its slot."""

    def __init__(self, engine: Engine, tree: TokenTree, cache: tuple[RowCache, Tensor] | None = None) -> None:
        self.cache, self.paths = cache, engine.tensor(tree.paths)
        self.groups: list[tuple[Tensor, Tensor, CausalRows]] = []
        # Rows that own a like number of nodes attend together, which keeps padding under a half.
        sizes = np.frexp(tree.owned)[1]
        placed = []
        for size in np.unique(sizes[tree.owned > 0]):
            rows = np.flatnonzero(sizes == size)
            lengths, owned = tree.lengths[rows, None], tree.owned[rows, None]
            positions = np.minimum(lengths - owned + np.arange(owned.max()), lengths - 1)
            queries, keys = tree.paths[rows[:, None], positions], tree.paths[rows, : lengths.max()]
            attention = CausalRows(engine.tensor(positions), keys.shape[1])
            self.groups.append((engine.tensor(queries), engine.tensor(keys), attention))
            placed.append(queries.ravel())
        self.order = engine.tensor(np.unique(np.concatenate(placed), return_index=True)[1])

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, options: Options) -> Tensor:
        if self.cache:
            cache, slots = self.cache
            for buffer, states in zip(cache.buffers(layer, key, value), (key, value), strict=True):
                buffer[slots, :, : self.paths.shape[1]] = _take(states, self.paths).transpose(1, 2)
        mixed = [
            attention(
                _take(query, queries), _take(key, keys).transpose(1, 2), _take(value, keys).transpose(1, 2), options
            )
            for queries, keys, attention in self.groups
        ]
        return torch.cat(mixed).index_select(0, self.order)


class StepLayout:
    """One new token for each of the first rows of a cache."""

    def __init__(self, cache: RowCache, positions: Tensor, length: int) -> None:
        self.cache, self.positions, self.length = cache, positions, length
        self.slots = torch.arange(len(positions), device=positions.device)
        self.attention = CausalRows(positions[:, None], length)

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, options: Options) -> Tensor:
        keys, values = (buffer[: len(query), :, : self.length] for buffer in self.cache.buffers(layer, key, value))
        keys[self.slots, :, self.positions] = key
        values[self.slots, :, self.positions] = value
        return self.attention(query[:, None], keys, values, options)


class JoinedLayout:
    """The steps of several caches in one pass. Each attends over its own length, so short rows never wait on long."""

    def __init__(self, steps: Sequence[StepLayout]) -> None:
        self.steps, self.sizes = steps, [len(each.positions) for each in steps]

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, options: Options) -> Tensor:
        parts = zip(self.steps, *(each.split(self.sizes) for each in (query, key, value)), strict=True)
        return torch.cat([step.attend(layer, queries, keys, values, options) for step, queries, keys, values in parts])


class RunLayout:
    """A run of new tokens for each of some neighbouring rows of a cache. A span is the positions of a row's run."""

    def __init__(self, engine: Engine, cache: RowCache, first_slot: int, spans: Sequence[tuple[int, int]]) -> None:
        starts, ends = np.array(spans).T[:, :, None]
        grid = starts + np.arange((ends - starts).max())  # [rows, longest run]
        real, grid = grid < ends, np.minimum(grid, ends - 1)
        self.cache, self.slots, self.length = cache, slice(first_slot, first_slot + len(spans)), int(ends.max())
        self.rows, self.positions = engine.tensor(np.nonzero(real)[0]), engine.tensor(grid[real])
        self.queries = engine.tensor(real.cumsum().reshape(real.shape) - 1)
        self.real = engine.tensor(np.flatnonzero(real))
        self.attention = CausalRows(engine.tensor(grid), self.length)

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, options: Options) -> Tensor:
        keys, values = (buffer[self.slots, :, : self.length] for buffer in self.cache.buffers(layer, key, value))
        keys[self.rows, :, self.positions] = key
        values[self.rows, :, self.positions] = value
        return self.attention(_take(query, self.queries), keys, values, options).index_select(0, self.real)


def _take(states: Tensor, nodes: Tensor) -> Tensor:
    return states.index_select(0, nodes.flatten()).unflatten(0, nodes.shape)  # type: ignore[no-any-return]


def _packed_attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: object, *, layout: Layout, **kwargs: Any
) -> tuple[Tensor, None]:
    if kwargs.get("s_aux") is not None or kwargs.get("position_bias") is not None:
        raise NotImplementedError("attention sinks and position biases need the model's own attention")
    scale = kwargs.get("scaling") or query.shape[-1] ** -0.5
    options = Options(scale, kwargs.get("sliding_window"), kwargs.get("softcap"))
    query, key, value = (states[0].transpose(0, 1) for states in (query, key, value))
    return layout.attend(module.layer_idx, query, key, value, options)[None], None


AttentionInterface.register(IMPLEMENTATION, _packed_attention)


def run_packed(
    engine: Engine, layout: Layout, tokens: Tensor, positions: Tensor, logits_at: np.ndarray | None = None
) -> Tensor:
    """One pass over packed tokens. Returns the logits at the tokens `logits_at`, or at all of them."""
    usual = engine.config._attn_implementation
    engine.config._attn_implementation = IMPLEMENTATION
    try:
        output = engine.model(
            input_ids=tokens[None],
            position_ids=positions[None],
            use_cache=False,
            logits_to_keep=0 if logits_at is None else engine.tensor(logits_at),
            layout=layout,
        )
    finally:
        engine.config._attn_implementation = usual
    logits: Tensor = output.logits[0]
    return logits
