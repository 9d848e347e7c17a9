"""Generates replies for rows that each have their own prompt and steering."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from itertools import groupby

import torch
from torch import Tensor

from pipeline.engine.attention import RowCache, StepLayout, run_packed
from pipeline.engine.hooks import adding
from pipeline.engine.model import Engine
from pipeline.engine.prefill import prefill
from pipeline.engine.rows import Offsets, Reply, Row, check_rows, offsets_by_layer
from pipeline.engine.sampling import Draft, Sampler
from pipeline.errors import TriadError
from pipeline.progress import Progress, silent
from pipeline.reasoning import split_reply


def generate(
    engine: Engine, rows: Sequence[Row], max_new_tokens: int, temperature: float = 0.0, progress: Progress = silent
) -> list[Reply]:
    """One reply per row, greedy at temperature 0. Equal rows are generated once.

    The model's own generation defaults, such as a repetition penalty, are not applied.
    """
    if max_new_tokens < 1 or temperature < 0:
        raise TriadError("A reply needs at least one token, and the temperature can't be negative.")
    check_rows(engine, rows, max_new_tokens)

    distinct: dict[Hashable, Draft] = {}
    drafts = [
        distinct.setdefault((tuple(row.prompt), row.steering_key(), temperature and row.seed), Draft(row))
        for row in rows
    ]
    sampler = Sampler(max_new_tokens, temperature, engine.end_tokens)
    write = _write_packed if engine.packed else _write_padded

    @torch.inference_mode()
    def write_unfinished() -> None:
        waiting = [draft for draft in distinct.values() if not draft.done]
        for draft in waiting:
            draft.tokens.clear()  # begun by a batch that ran out of memory
        waiting.sort(key=lambda draft: (-len(draft.row.prompt), tuple(draft.row.prompt)))
        finished = len(distinct) - len(waiting)
        for batch in _batches(engine, waiting, max_new_tokens):

            def report(batch: list[Draft] = batch, finished: int = finished) -> None:
                written = sum(1 if draft.done else len(draft.tokens) / max_new_tokens for draft in batch)
                progress((finished + written) / len(distinct))

            write(engine, batch, sampler, report)
            finished += len(batch)

    engine.shrinking(write_unfinished)
    return [_reply(engine, draft) for draft in drafts]


def _reply(engine: Engine, draft: Draft) -> Reply:
    opened = engine.ends_in_thinking(draft.row.prompt)
    parts = split_reply(engine.decode(draft.tokens), opened=opened)
    return Reply(tuple(draft.tokens), parts.answer, draft.ended, parts.thinking, parts.cut_off)


def _batches(engine: Engine, drafts: list[Draft], new_tokens: int) -> Iterator[list[Draft]]:
    """Cuts drafts, longest first, into batches that fit the budget."""
    # Recurrent layers would read padding, so the padded path takes prompts of one length at a time.
    groups = [drafts] if engine.packed else [list(g) for _, g in groupby(drafts, lambda d: len(d.row.prompt))]
    budget = engine.held_tokens if engine.packed else 4 * engine.token_budget
    for group in groups:
        while group:
            size = max(1, min(engine.token_budget, budget // (len(group[0].row.prompt) + new_tokens)))
            yield group[:size]
            group = group[size:]


def _write_packed(engine: Engine, drafts: list[Draft], sampler: Sampler, report: Callable[[], None]) -> None:
    rows = [draft.row for draft in drafts]
    cache = RowCache(len(rows), max(len(row.prompt) for row in rows) + sampler.max_new_tokens)
    offsets = offsets_by_layer(rows, engine.device)
    logits = prefill(engine, rows, cache)
    slots = list(range(len(rows)))  # the draft in each slot of the cache
    while True:
        sampler.extend([drafts[index] for index in slots], logits)
        report()
        slots = _drop_finished(engine, cache, slots, drafts)
        if not slots:
            return
        lengths = [len(rows[index].prompt) + len(drafts[index].tokens) for index in slots]
        tokens, positions = engine.tensor([drafts[index].tokens[-1] for index in slots]), engine.tensor(lengths) - 1
        live = engine.tensor(slots)
        with adding(engine, {layer: partial(offset.at, live, positions) for layer, offset in offsets.items()}):
            logits = run_packed(engine, StepLayout(cache, positions, max(lengths)), tokens, positions)


def _drop_finished(engine: Engine, cache: RowCache, slots: list[int], drafts: list[Draft]) -> list[int]:
    """Moves the last unfinished rows into the slots of finished ones, so that only those few are copied."""
    live = [slot for slot, index in enumerate(slots) if not drafts[index].done]
    holes = [slot for slot in range(len(live)) if drafts[slots[slot]].done]
    movers = live[len(live) - len(holes) :]
    if holes:
        cache.move(engine.tensor(movers), engine.tensor(holes))
    moved = dict(zip(holes, movers, strict=True))
    return [slots[moved.get(slot, slot)] for slot in range(len(live))]


def _write_padded(engine: Engine, drafts: list[Draft], sampler: Sampler, report: Callable[[], None]) -> None:
    """Through the model's own `generate` and cache, for architectures that can't be packed."""
    prompts = engine.tensor([list(draft.row.prompt) for draft in drafts])  # type: ignore[misc]
    rows = torch.arange(len(drafts), device=engine.device)[:, None]
    positions = torch.arange(prompts.shape[1], device=engine.device)[None]

    def pick(so_far: Tensor, logits: Tensor) -> Tensor:
        nonlocal positions
        positions = positions[:, -1:] + 1
        picks = engine.tensor(sampler.extend(drafts, logits))
        report()
        return torch.full_like(logits, -torch.inf).scatter(1, picks[:, None], 0)

    def addend(offset: Offsets) -> Tensor:
        return offset.at(rows, positions)

    offsets = offsets_by_layer([draft.row for draft in drafts], engine.device)
    with adding(engine, {layer: partial(addend, offset) for layer, offset in offsets.items()}):
        engine.model.generate(
            input_ids=prompts,
            attention_mask=torch.ones_like(prompts),
            max_new_tokens=sampler.max_new_tokens,
            logits_processor=[pick],
            eos_token_id=list(sampler.end_tokens) or None,
            pad_token_id=0,
            use_cache=True,
        )
