"""Reads the residual stream at many layers in one pass, which stops after the deepest."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from pipeline.engine.attention import TreeLayout, run_packed
from pipeline.engine.hooks import keeping
from pipeline.engine.model import Engine
from pipeline.engine.tree import TokenTree, next_batch, pad, tree_order
from pipeline.progress import Progress, silent

T = TypeVar("T")


@dataclass(frozen=True)
class Captured:
    """One batch. The state of `rows[i]` at position p is `hidden[layer][paths[i, p]]`; shared tokens stand once."""

    rows: list[int]
    hidden: dict[int, Tensor]  # [nodes, width], in the model's dtype
    paths: np.ndarray  # [rows, longest]; past its end, a row repeats its last node
    content: np.ndarray  # [nodes]: False at special tokens and at the first position, an attention sink


def capture(
    engine: Engine,
    sequences: Sequence[Sequence[int]],
    layers: Collection[int],
    reduce: Callable[[Captured], T],
    progress: Progress = silent,
) -> Iterator[T]:
    """Yields `reduce(batch)` for batches that together hold each sequence once, in no fixed order.

    A batch that runs out of memory, in the model or in `reduce`, is done again smaller.
    """
    engine.check_layers(layers)
    engine.check_lengths(sequences)
    order, done = tree_order(sequences), 0

    @torch.inference_mode()
    def one_batch() -> tuple[int, T]:
        rows = next_batch(sequences, order, done, engine.token_budget)
        return len(rows), reduce(_capture_batch(engine, rows, [sequences[row] for row in rows], layers))

    while done < len(order):
        count, reduced = engine.shrinking(one_batch)
        done += count
        progress(done / len(order))
        yield reduced


def _capture_batch(
    engine: Engine, rows: list[int], sequences: Sequence[Sequence[int]], layers: Collection[int]
) -> Captured:
    with keeping(engine, layers) as hidden:
        if engine.packed:
            tree = TokenTree(sequences)
            tokens, positions, paths = tree.tokens, tree.positions, tree.paths
            run_packed(engine, TreeLayout(engine, tree), engine.tensor(tokens), engine.tensor(positions))
        else:
            # Padding on the right needs no mask in a causal model, recurrent ones included.
            padded = pad(sequences)
            longest = padded.shape[1]
            tokens, positions = padded.ravel(), np.arange(padded.size) % longest
            paths = pad([range(row * longest, row * longest + len(each)) for row, each in enumerate(sequences)])
            engine.model(input_ids=engine.tensor(padded), use_cache=False)
    content = np.zeros(len(tokens), dtype=bool)
    content[paths] = True
    content &= (positions > 0) & ~np.isin(tokens, engine.tokenizer.all_special_ids)
    return Captured(rows, hidden, paths, content)
