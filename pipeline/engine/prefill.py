"""Runs prompts up to their first new token, with the layers below a steering site done once for a prompt."""

from collections.abc import Hashable, Sequence
from contextlib import ExitStack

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


def prefill(engine: Engine, rows: Sequence[Row], cache: RowCache, first_slot: int = 0) -> Tensor:
    """Fills the rows' slots in the cache, and returns their next-token logits: [rows, vocabulary].

    The steering sites cut the model into spans of blocks. Within a span, rows share every token that they have
    reached by the same steering, so the trees fork only where the rows really begin to differ.
    """
    offsets = offsets_by_layer(rows, engine.device)
    states = torch.empty(0)  # the last span's output, [nodes, width]
    nodes = np.zeros((len(rows), max(len(row.prompt) for row in rows)), dtype=np.int64)  # row, position -> its node
    for below, last in zip([-1, *offsets], [*offsets, None], strict=True):
        sequences = _marked(rows, below)
        order, done, count, outputs = tree_order(sequences), 0, 0, []
        while done < len(order):
            batch = np.array(next_batch(sequences, order, done, engine.token_budget))
            tree = TokenTree(sequences[row] for row in batch)
            layout = TreeLayout(engine, tree, (cache, engine.tensor(batch + first_slot)))
            owners, positions = batch[tree.owners], engine.tensor(tree.positions)
            with ExitStack() as stack:
                if below >= 0:
                    hidden = states[engine.tensor(nodes[owners, tree.positions])]
                    hidden += offsets[below].at(engine.tensor(owners), positions).to(hidden.dtype)
                    stack.enter_context(resuming(engine, below, hidden[None]))
                kept = {} if last is None else stack.enter_context(keeping(engine, [last]))
                ends = engine.tensor(tree.paths[:, -1].copy())
                logits = run_packed(engine, layout, engine.tensor(tree.tokens % VARIANT), positions, ends)
            outputs.append(logits if last is None else kept[last])
            nodes[batch, : tree.paths.shape[1]] = tree.paths + count
            done, count = done + len(batch), count + len(tree.tokens)
        states = torch.cat(outputs)
    return states[engine.tensor(np.argsort(order))]


def _marked(rows: Sequence[Row], layer: int) -> list[list[int]]:
    """The prompts, with tokens marked by the steering that they have met up to and including `layer`."""
    variants: dict[Hashable, int] = {(): 0}
    sequences = []
    for row in rows:
        mark = variants.setdefault(row.steering_key(layer), len(variants)) * VARIANT
        start = min((at for steer, at in row.active() if steer.layer <= layer), default=0)
        sequences.append([*row.prompt[:start], *(token + mark for token in row.prompt[start:])])
    return sequences
