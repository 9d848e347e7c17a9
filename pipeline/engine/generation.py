"""Generates replies for rows that each have their own prompt and steering."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from pipeline.engine.batch import Batch
from pipeline.engine.hooks import adding, keeping
from pipeline.engine.model import Engine
from pipeline.engine.pooling import Pool
from pipeline.engine.rows import Offsets, Reply, Row, check_rows, offsets_by_layer
from pipeline.engine.sampling import Draft, Sampler
from pipeline.progress import Progress, silent
from pipeline.reasoning import split_reply


def generate(
    engine: Engine,
    rows: Sequence[Row],
    max_new_tokens: int,
    temperature: float = 0.0,
    progress: Progress = silent,
    pool_at: Sequence[int] = (),
) -> list[Reply]:
    """One reply per row, greedy at temperature 0. Equal rows are generated once.

    The model's own generation defaults, such as a repetition penalty, are not applied. With `pool_at`, each reply
    also has its states at those layers.
    """
    sampler = Sampler(max_new_tokens, temperature, engine.end_tokens)
    engine.check_layers(pool_at)
    check_rows(engine, rows, max_new_tokens)

    distinct: dict[Hashable, Draft] = {}
    drafts = [
        distinct.setdefault((tuple(row.prompt), row.steering_key(), temperature and row.seed), Draft(row))
        for row in rows
    ]
    write = _write_packed if engine.packed else _write_padded

    @torch.inference_mode()
    def write_unfinished() -> None:
        waiting = [draft for draft in distinct.values() if not draft.done]
        finished = len(distinct) - len(waiting)
        for batch in _batches(engine, waiting, max_new_tokens):

            def report(batch: list[Draft] = batch, finished: int = finished) -> None:
                written = sum(1 if draft.done else len(draft.tokens) / max_new_tokens for draft in batch)
                progress((finished + written) / len(distinct))

            try:
                write(engine, batch, sampler, report, pool_at)
            except BaseException:
                for draft in batch:  # if memory ran out, they start again
                    draft.tokens, draft.done = [], False
                raise
            finished += len(batch)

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


def _write_packed(
    engine: Engine, drafts: list[Draft], sampler: Sampler, report: Callable[[], None], pool_at: Sequence[int]
) -> None:
    Batch(engine, sampler, len(drafts)).write(drafts, report, pool_at)


def _write_padded(
    engine: Engine, drafts: list[Draft], sampler: Sampler, report: Callable[[], None], pool_at: Sequence[int]
) -> None:
    """Through the model's own `generate` and cache, for architectures that can't be packed."""
    prompts = engine.tensor([list(draft.row.prompt) for draft in drafts])  # type: ignore[misc]
    rows = torch.arange(len(drafts), device=engine.device)[:, None]
    positions = torch.arange(prompts.shape[1], device=engine.device)[None]

    def pick(so_far: Tensor, logits: Tensor) -> Tensor:
        nonlocal positions
        if step := so_far.shape[1] - prompts.shape[1]:
            fed = engine.tensor(np.flatnonzero([len(draft.tokens) >= step for draft in drafts]))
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
