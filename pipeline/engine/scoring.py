"""Scores given continuations of steered prompts. A prompt is run once for all its continuations."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from pipeline.engine.hooks import adding
from pipeline.engine.model import Engine
from pipeline.engine.prefill import run_prompts
from pipeline.engine.rows import Row, check_rows, offsets_by_layer
from pipeline.engine.tree import TokenTree, pad, shared_length, tree_order
from pipeline.errors import TriadError
from pipeline.progress import Progress, silent


def log_likelihoods(
    engine: Engine, rows: Sequence[Row], continuations: Sequence[Sequence[int]], progress: Progress = silent
) -> np.ndarray:
    """For each row, the log-probability that its prompt goes on with its continuation: the sum over those tokens."""
    engine.check_lengths([*(row.prompt for row in rows), *continuations])
    # The last token predicts nothing that is scored. A steer's start is fixed before the prompt grows.
    fed = [row.going_on([*row.prompt, *more[:-1]]) for row, more in zip(rows, continuations, strict=True)]
    check_rows(engine, fed)
    totals, sequences = np.zeros(len(rows)), [row.prompt for row in fed]
    order, done = tree_order(sequences), 0

    def add_up(numbers: np.ndarray, paths: np.ndarray, logits_at: Callable[[np.ndarray], Tensor]) -> None:
        ends = [(len(rows[number].prompt) - 1, len(sequences[number])) for number in numbers]
        nodes = np.concatenate([path[start:end] for path, (start, end) in zip(paths, ends, strict=True)])
        wanted, where = np.unique(nodes, return_inverse=True)
        logits, at = logits_at(wanted).float(), engine.tensor(where)
        targets = engine.tensor([token for number in numbers for token in continuations[number]])
        scores = (logits[at, targets] - logits.logsumexp(-1)[at]).cpu().double().numpy()
        totals[numbers] = np.add.reduceat(scores, np.cumsum([0, *(end - start for start, end in ends[:-1])]))

    @torch.inference_mode()
    def one_batch() -> int:
        if not engine.packed:
            size = max(1, engine.token_budget // max(map(len, sequences)))
            numbers = np.array(order[done : done + size])
            _run_padded(engine, [fed[number] for number in numbers], partial(add_up, numbers))
            return len(numbers)
        numbers = np.array(_group(fed, order, done, engine.held_tokens))

        def read(batch: np.ndarray, tree: TokenTree, logits_at: Callable[[np.ndarray], Tensor]) -> None:
            add_up(numbers[batch], tree.paths, logits_at)
            progress(done / len(order))

        run_prompts(engine, [fed[number] for number in numbers], read)
        return len(numbers)

    while done < len(order):
        done += engine.shrinking(one_batch)
        progress(done / len(order))
    if np.isnan(totals).any():
        raise TriadError("The model's outputs overflowed. Use weaker steering, or bfloat16 or float32.")
    return totals


def _group(rows: Sequence[Row], order: Sequence[int], start: int, budget: int) -> list[int]:
    """The rows from `order[start]` on that hold at most `budget` states, each steering having its own."""
    latest: dict[Hashable, Sequence[int]] = {}
    for end in range(start, len(order)):
        row = rows[order[end]]
        steering = tuple((steer.layer, id(steer.vector), steer.strength) for steer in row.steers)
        budget -= len(row.prompt) - shared_length(latest.get(steering, ()), row.prompt)
        if budget < 0 and end > start:
            return list(order[start:end])
        latest[steering] = row.prompt
    return list(order[start:])


def _run_padded(
    engine: Engine, rows: Sequence[Row], read: Callable[[np.ndarray, Callable[[np.ndarray], Tensor]], None]
) -> None:
    tokens = pad([row.prompt for row in rows])
    numbers, positions = engine.tensor(np.indices(tokens.shape))
    offsets = offsets_by_layer(rows, engine.device)
    with adding(engine, {layer: partial(offset.at, numbers, positions) for layer, offset in offsets.items()}):
        logits = engine.model(input_ids=engine.tensor(tokens), use_cache=False).logits.flatten(0, 1)
    read(np.arange(tokens.size).reshape(tokens.shape), lambda nodes: logits[engine.tensor(nodes)])
