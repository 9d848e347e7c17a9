"""Writes the replies of packed batches, over caches that can outlast them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from pipeline.engine.attention import JoinedLayout, RowCache, RunLayout, StepLayout, run_packed
from pipeline.engine.hooks import adding, keeping
from pipeline.engine.model import Engine
from pipeline.engine.pooling import Pool
from pipeline.engine.prefill import prefill
from pipeline.engine.rows import Row, offsets_by_layer
from pipeline.engine.sampling import Draft, Sampler
from pipeline.engine.tree import shared_length


class Batch:
    """Call `write` again with longer prompts, steered as before, and only what is new goes through the model."""

    def __init__(self, engine: Engine, sampler: Sampler, size: int, capacity: int = 0) -> None:
        self.engine, self.sampler, self.cache = engine, sampler, RowCache(size, capacity)
        self.slots = list(range(size))  # the row in each slot of the cache
        self.cached: list[Sequence[int]] = []  # the tokens of each row that the cache holds
        self.live: list[int] = []  # the rows in the first slots, which are still being written

    def write(self, drafts: Sequence[Draft], report: Callable[[], None]) -> None:
        self.begin(drafts)
        while step([self], report):
            pass

    def begin(self, drafts: Sequence[Draft], pool_at: Sequence[int] = ()) -> None:
        rows = [draft.row for draft in drafts]
        self.drafts, self.pool, self.written = drafts, Pool(self.engine, drafts, pool_at), 0
        self.cache.reserve(max(len(row.prompt) for row in rows) + self.sampler.max_new_tokens)
        self.logits, self.offsets, self.live = self._read(rows), offsets_by_layer(rows, self.engine.device), self.slots

    @property
    def held(self) -> int:
        """The tokens that its live rows have room for."""
        return len(self.live) * self.cache.capacity

    @property
    def full(self) -> bool:
        return self.written == self.sampler.max_new_tokens

    def pick(self) -> None:
        """Gives each live row its next token. Those that this ends leave."""
        self.sampler.extend([self.drafts[row] for row in self.live], self.logits)
        self.written += 1
        if (self.full and not self.pool.layers) or not self._drop_ended():
            self.finish()

    def finish(self) -> None:
        self.pool.finish()
        self.cached = [[*each.row.prompt, *(each.tokens if each.ended else each.tokens[:-1])] for each in self.drafts]
        self.live, self.logits = [], torch.empty(0)

    def _read(self, rows: Sequence[Row]) -> Tensor:
        """Puts the prompts in the cache, and returns their next-token logits, by slot."""
        if not self.cached:
            if not all(row.stem for row in rows):
                return prefill(self.engine, rows, self.cache)
            stems = [row.going_on(row.prompt[: row.stem]) for row in rows]
            prefill(self.engine, stems, self.cache)
            self.cached = [stem.prompt for stem in stems]
        known = [shared_length(self.cached[row], rows[row].prompt[:-1]) for row in self.slots]
        rows = [replace(rows[row], stem=count) for row, count in zip(self.slots, known, strict=True)]
        passes = np.cumsum([len(row.prompt) - row.stem for row in rows]) // self.engine.token_budget
        cuts = [0, *np.flatnonzero(np.diff(passes)) + 1, len(rows)]
        return torch.cat([self._extend(rows[start:end], start) for start, end in pairwise(cuts)])

    def _extend(self, rows: Sequence[Row], first_slot: int) -> Tensor:
        """Runs what follows each row's stem."""
        engine = self.engine
        layout = RunLayout(engine, self.cache, first_slot, [(row.stem, len(row.prompt)) for row in rows])
        tokens = engine.tensor([token for row in rows for token in row.prompt[row.stem :]])
        offsets = offsets_by_layer(rows, engine.device)
        addends = {layer: partial(offset.at, layout.rows, layout.positions) for layer, offset in offsets.items()}
        with adding(engine, addends):
            ends = np.cumsum([len(row.prompt) - row.stem for row in rows]) - 1
            return run_packed(engine, layout, tokens, layout.positions, ends)

    def _drop_ended(self) -> int:
        """The last rows that go on change slots with those that have ended, so that only those few are copied."""
        ended = [self.drafts[row].ended for row in self.live]
        going = [slot for slot, gone in enumerate(ended) if not gone]
        holes = [slot for slot in range(len(going)) if ended[slot]]
        movers = going[len(going) - len(holes) :]
        length = self.cache.capacity - self.sampler.max_new_tokens + self.written
        if holes:
            self.cache.move(self.engine.tensor(movers + holes), self.engine.tensor(holes + movers), length)
        for hole, mover in zip(holes, movers, strict=True):
            self.slots[hole], self.slots[mover] = self.slots[mover], self.slots[hole]
        self.live = self.slots[: len(going)]
        return len(going)


def step(batches: Sequence[Batch], report: Callable[[], None]) -> list[Batch]:
    """One more token for every live row of these batches, in one pass of the model. Returns those that go on."""
    for batch in batches:
        batch.pick()
    report()
    if not (batches := [batch for batch in batches if batch.live]):
        return []
    engine, pool_at, sizes = batches[0].engine, batches[0].pool.layers, [len(batch.live) for batch in batches]
    fed = [(row, batch.drafts[row]) for batch in batches for row in batch.live]
    table = np.array([(row, each.tokens[-1], len(each.row.prompt) + len(each.tokens) - 1) for row, each in fed])
    rows, tokens, positions = engine.tensor(np.ascontiguousarray(table.T))
    parts = list(zip(batches, rows.split(sizes), positions.split(sizes), strict=True))
    lengths = np.maximum.reduceat(table[:, 2], np.cumsum([0, *sizes[:-1]])) + 1
    steps = [StepLayout(batch.cache, at, int(length)) for (batch, _, at), length in zip(parts, lengths, strict=True)]

    def addend(layer: int) -> Tensor:
        return torch.cat(
            [
                batch.offsets[layer].at(own, at)
                if layer in batch.offsets
                else at.new_zeros(len(at), engine.width, dtype=torch.float32)
                for batch, own, at in parts
            ]
        )

    addends = {layer: partial(addend, layer) for batch in batches for layer in batch.offsets}
    logits = torch.empty(len(fed), 0)  # the pass stops short of them if all that is left to do is to pool
    with adding(engine, addends), keeping(engine, pool_at, stop=all(batch.full for batch in batches)) as hidden:
        logits = run_packed(engine, JoinedLayout(steps) if steps[1:] else steps[0], tokens, positions)
    for at, ((batch, own, _), found) in enumerate(zip(parts, logits.split(sizes), strict=True)):
        batch.logits = found
        batch.pool.add(own, {layer: states.split(sizes)[at] for layer, states in hidden.items()})
        if batch.full:
            batch.finish()
    return [batch for batch in batches if batch.live]
