"""Generates replies for rows that each have their own prompt and steering."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from pipeline.engine.batch import Batch, step
from pipeline.engine.hooks import adding, keeping
from pipeline.engine.model import Engine
from pipeline.engine.pooling import Pool
from pipeline.engine.rows import Offsets, Reply, Row, check_rows, offsets_by_layer
from pipeline.engine.sampling import Draft, Sampler
from pipeline.progress import Progress, silent
from pipeline.reasoning import split_reply

STRAGGLERS = 0.25
"""The share of a batch that is carried along with the next."""


def generate(
    engine: Engine,
    rows: Sequence[Row],
    max_new_tokens: int,
    temperature: float = 0.0,
    progress: Progress = silent,
    pool_at: Sequence[int] = (),
    watch: Callable[[list[Reply]], None] | None = None,
) -> list[Reply]:
    """One reply per row, greedy at temperature 0. Equal rows are generated once.

    The model's own generation defaults, such as a repetition penalty, are not applied. With `pool_at`, each reply
    also has its states at those layers. `watch` is given the replies so far, after each token.
    """
    sampler = Sampler(max_new_tokens, temperature, engine.end_tokens)
    engine.check_layers(pool_at)
    check_rows(engine, rows, max_new_tokens)

    distinct: dict[Hashable, Draft] = {}
    drafts = [
        distinct.setdefault((tuple(row.prompt), row.steering_key(), temperature and row.seed), Draft(row))
        for row in rows
    ]
    begun: list[Draft] = []
    finished = 0

    def report() -> None:
        progress(
            (finished + sum(1 if each.done else len(each.tokens) / max_new_tokens for each in begun)) / len(distinct)
        )
        if watch:
            watch([reply_of(engine, draft) for draft in drafts])

    @torch.inference_mode()
    def write_unfinished() -> None:
        nonlocal finished
        for draft in begun:  # memory ran out, so they start again
            draft.tokens, draft.done, draft.ended = [], False, False
        begun.clear()
        waiting, writing = [draft for draft in distinct.values() if not draft.done], list[Batch]()
        left = len(waiting)
        for batch in _batches(engine, waiting, max_new_tokens):
            begun[:] = [*(draft for each in writing for draft in each.drafts), *batch]
            left -= len(batch)
            finished = len(distinct) - left - len(begun)
            if engine.packed:
                writing = _joined(writing, Batch(engine, sampler, len(batch)), batch, report, pool_at)
            else:
                _write_padded(engine, batch, sampler, report, pool_at)
        while writing:
            writing = step(writing, report)

    engine.shrinking(write_unfinished)
    return [reply_of(engine, draft) for draft in drafts]


def reply_of(engine: Engine, draft: Draft) -> Reply:
    opened = engine.ends_in_thinking(draft.row.prompt)
    parts = split_reply(engine.decode(draft.tokens), opened=opened)
    return Reply(tuple(draft.tokens), parts.answer, draft.ended, parts.thinking, parts.cut_off, draft.pooled)


def _batches(engine: Engine, drafts: list[Draft], new_tokens: int) -> Iterator[list[Draft]]:
    """Cuts drafts, longest first, into batches that fit the budget. Rows with one stem stay together if they can."""
    budget = engine.held_tokens if engine.packed else 4 * engine.token_budget
    stems: dict[Hashable, list[Draft]] = {}
    for draft in drafts:
        stems.setdefault((engine.packed and tuple(draft.row.prompt[: draft.row.stem])) or draft, []).append(draft)
    ranked = [(max(len(each.row.prompt) for each in group), group) for group in stems.values()]
    batch: list[Draft] = []
    size = width = 0
    for length, group in sorted(ranked, key=lambda each: (-each[0], tuple(each[1][0].row.prompt))):
        # Recurrent layers would read padding, so the padded path takes prompts of one length at a time.
        if len(batch) + len(group) > size or (length != width and not engine.packed):
            if batch:
                yield batch
            batch, width, size = [], length, max(1, min(engine.token_budget, budget // (length + new_tokens)))
        batch += group
        while len(batch) > 2 * size:
            yield batch[:size]
            batch = batch[size:]
    if batch:
        yield batch


def _joined(
    writing: list[Batch], new: Batch, drafts: list[Draft], report: Callable[[], None], pool_at: Sequence[int]
) -> list[Batch]:
    """Writes a new batch along with what is left of earlier ones, until so few rows go on that another can join."""
    new.begin(drafts, pool_at)
    writing, room = [*writing, new], min(new.engine.held_tokens, new.held) * STRAGGLERS
    while sum(batch.held for batch in writing) > room:
        writing = step(writing, report)
    for batch in writing:
        batch.cache.keep(len(batch.live))
    return writing


def _write_padded(
    engine: Engine, drafts: list[Draft], sampler: Sampler, report: Callable[[], None], pool_at: Sequence[int]
) -> None:
    """Through the model's own `generate` and cache, for architectures that can't be packed."""
    prompts = engine.tensor([list(draft.row.prompt) for draft in drafts])  # type: ignore[misc]
    rows = torch.arange(len(drafts), device=engine.device)[:, None]
    positions = torch.arange(prompts.shape[1], device=engine.device)[None]

    def pick(so_far: Tensor, logits: Tensor) -> Tensor:
        nonlocal positions
        if written := so_far.shape[1] - prompts.shape[1]:
            fed = engine.tensor(np.flatnonzero([len(draft.tokens) >= written for draft in drafts]))
            pool.add(fed, {layer: states[fed] for layer, states in hidden.items()})
        positions = positions[:, -1:] + 1
        picks = engine.tensor(sampler.extend(drafts, logits))
        report()
        return torch.full_like(logits, -torch.inf).scatter(1, picks[:, None], 0)

    def addend(offset: Offsets) -> Tensor:
        return offset.at(rows, positions)

    offsets = offsets_by_layer([draft.row for draft in drafts], engine.device)
    addends, pool = {layer: partial(addend, each) for layer, each in offsets.items()}, Pool(engine, drafts, pool_at)
    with adding(engine, addends), keeping(engine, pool_at, stop=False) as hidden:
        engine.model.generate(
            input_ids=prompts,
            attention_mask=torch.ones_like(prompts),
            max_new_tokens=sampler.max_new_tokens + bool(pool_at),
            logits_processor=[pick],
            eos_token_id=list(sampler.end_tokens) or None,
            pad_token_id=0,
            use_cache=True,
        )
    pool.finish()
