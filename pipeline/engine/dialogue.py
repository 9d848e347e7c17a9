"""Holds one conversation with many differently steered speakers. What has been said is not run again."""

from collections.abc import Sequence

import torch

from pipeline.digest import seed_from
from pipeline.engine.batch import Batch
from pipeline.engine.generation import generate, reply_of
from pipeline.engine.model import Engine
from pipeline.engine.rows import Reply, Row, Steer, check_rows
from pipeline.engine.sampling import Draft, Sampler
from pipeline.progress import Progress, part, silent


def converse(
    engine: Engine,
    speakers: Sequence[Steer],
    turns: Sequence[str],
    max_new_tokens: int,
    temperature: float = 0.0,
    seed: int = 0,
    progress: Progress = silent,
) -> list[list[Reply]]:
    """Each speaker's replies to the user's turns. All share a turn's random draws, so only steering parts them."""
    sampler = Sampler(max_new_tokens, temperature, engine.end_tokens)
    outline = engine.encode_chat([text for turn in turns for text in (turn, "")][:-1])
    longest = len(outline) + len(turns) * max_new_tokens
    check_rows(engine, [Row(outline, [speaker]) for speaker in speakers], longest - len(outline))
    dialogues: list[list[Reply]] = []

    @torch.inference_mode()
    def one_batch() -> list[list[Reply]]:
        done = len(dialogues)
        some = speakers[done : done + max(1, min(engine.token_budget, engine.held_tokens // longest))]
        batch, report = Batch(engine, sampler, len(some), longest), part(progress, 0, 1 / len(speakers))
        said: list[list[Reply]] = [[] for _ in some]
        for number in range(len(turns)):
            rows = [
                Row(engine.encode_chat(_history(turns, replies)), [speaker], seed_from([seed, number]))
                for speaker, replies in zip(some, said, strict=True)
            ]

            def at_turn(number: int = number) -> None:
                report(done + len(some) * number / len(turns))

            if engine.packed:
                batch.write(drafts := [Draft(row) for row in rows], at_turn)
                new = [reply_of(engine, draft) for draft in drafts]
            else:
                new = generate(engine, rows, max_new_tokens, temperature, lambda share: at_turn())
            said = [[*replies, reply] for replies, reply in zip(said, new, strict=True)]
        return said

    while len(dialogues) < len(speakers):
        dialogues += engine.shrinking(one_batch)
    return dialogues


def _history(turns: Sequence[str], replies: Sequence[Reply]) -> list[str]:
    earlier = (text for turn, reply in zip(turns, replies, strict=False) for text in (turn, reply.text))
    return [*earlier, turns[len(replies)]]
