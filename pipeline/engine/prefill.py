"""Runs steered prompts, with the layers below a steering site done once for a prompt."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack
from functools import partial

import numpy as np
import torch
from torch import Tensor

from pipeline.engine.attention import RowCache, TreeLayout, run_packed
from pipeline.engine.hooks import keeping, resuming
from pipeline.engine.model import Engine
from pipeline.engine.rows import Row, offsets_by_layer
from pipeline.engine.tree import TokenTree, next_batch, tree_order

VARIANT = 2**32
"""Added to a token once per kind of steering, so that differently steered tokens are different nodes of a tree."""


Reader = Callable[[np.ndarray, TokenTree, Callable[[np.ndarray], Tensor]], None]
"""Gets some row numbers, their tree, and a function to call once: the logits at the given nodes of that tree."""


def prefill(engine: Engine, rows: Sequence[Row], cache: RowCache) -> Tensor:
    """Fills the rows' slots in the cache, and returns their next-token logits: [rows, vocabulary]."""
    order: list[int] = []
    outputs = []

    def read(batch: np.ndarray, tree: TokenTree, logits_at: Callable[[np.ndarray], Tensor]) -> None:
        ends, which = np.unique(tree.paths[:, -1], return_inverse=True)
        outputs.append(logits_at(ends)[engine.tensor(which)])
        order.extend(batch)

    run_prompts(engine, rows, read, cache)
    return torch.cat(outputs)[engine.tensor(np.argsort(order))]


def run_prompts(engine: Engine, rows: Sequence[Row], read: Reader, cache: RowCache | None = None) -> None:
    """The steering sites cut the model into spans of blocks. Within a span, rows share every token that they have
    reached by the same steering, so the trees fork only where the rows really begin to differ."""
    offsets = offsets_by_layer(rows, engine.device)
    states = torch.empty(0)  # the last span's output, [nodes, width]
    nodes = np.zeros((len(rows), max(len(row.prompt) for row in rows)), dtype=np.int64)  # row, position -> its node
    for below, last in zip([-1, *offsets], [*offsets, None], strict=True):
        sequences = _marked(rows, below)
        order, done, count, outputs = tree_order(sequences), 0, 0, []
        while done < len(order):
            batch = np.array(next_batch(sequences, order, done, engine.token_budget))
            tree = TokenTree(sequences[row] for row in batch)
            layout = TreeLayout(engine, tree, (cache, engine.tensor(batch)) if cache else None)
            owners, positions = batch[tree.owners], engine.tensor(tree.positions)
            run = partial(run_packed, engine, layout, engine.tensor(tree.tokens % VARIANT), positions)
            with ExitStack() as stack:
                if below >= 0:
                    hidden = states[engine.tensor(nodes[owners, tree.positions])]
                    hidden += offsets[below].at(engine.tensor(owners), positions).to(hidden.dtype)
                    stack.enter_context(resuming(engine, below, hidden[None]))
                if last is None:
                    read(batch, tree, run)
                else:
                    with keeping(engine, [last]) as kept:
                        run()
                    outputs.append(kept[last])
            nodes[batch, : tree.paths.shape[1]] = tree.paths + count
            done, count = done + len(batch), count + len(tree.tokens)
        if outputs:
            states = torch.cat(outputs)


def _marked(rows: Sequence[Row], layer: int) -> list[list[int]]:
    """The prompts, with tokens marked by the steering that they have met up to and including `layer`."""
    variants: dict[Hashable, int] = {(): 0}
    sequences = []
    for row in rows:
        mark = variants.setdefault(row.steering_key(layer), len(variants)) * VARIANT
        start = min((at for steer, at in row.active() if steer.layer <= layer), default=0)
        sequences.append([*row.prompt[:start], *(token + mark for token in row.prompt[start:])])
    return sequences
