"""Writes the replies of one packed batch, over a cache that can outlast them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from pipeline.engine.attention import RowCache, RunLayout, StepLayout, run_packed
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

    def write(self, drafts: Sequence[Draft], report: Callable[[], None], pool_at: Sequence[int] = ()) -> None:
        engine, rows, pool = self.engine, [draft.row for draft in drafts], Pool(self.engine, drafts, pool_at)
        self.cache.reserve(max(len(row.prompt) for row in rows) + self.sampler.max_new_tokens)
        logits, offsets, live = self._read(rows), offsets_by_layer(rows, engine.device), self.slots
        for step in range(1, self.sampler.max_new_tokens + 1):
            self.sampler.extend([drafts[row] for row in live], logits)
            report()
            last = step == self.sampler.max_new_tokens
            if (last and not pool_at) or not (live := self._without_ended(live, drafts)):
                break
            lengths = [len(rows[row].prompt) + step for row in live]
            tokens, positions = engine.tensor([drafts[row].tokens[-1] for row in live]), engine.tensor(lengths) - 1
            numbers = engine.tensor(live)
            addends = {layer: partial(offset.at, numbers, positions) for layer, offset in offsets.items()}
            with adding(engine, addends), keeping(engine, pool_at, stop=last) as hidden:
                logits = run_packed(engine, StepLayout(self.cache, positions, max(lengths)), tokens, positions)
            pool.add(numbers, hidden)
        pool.finish()
        self.cached = [[*draft.row.prompt, *(draft.tokens if draft.ended else draft.tokens[:-1])] for draft in drafts]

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

    def _without_ended(self, live: list[int], drafts: Sequence[Draft]) -> list[int]:
        """The last rows that go on change slots with those that have ended, so that only those few are copied."""
        going = [slot for slot, row in enumerate(live) if not drafts[row].ended]
        holes = [slot for slot in range(len(going)) if drafts[live[slot]].ended]
        movers = going[len(going) - len(holes) :]
        if holes:
            self.cache.move(self.engine.tensor(movers + holes), self.engine.tensor(holes + movers))
        for hole, mover in zip(holes, movers, strict=True):
            self.slots[hole], self.slots[mover] = self.slots[mover], self.slots[hole]
        return self.slots[: len(going)]
