"""Puts the same questions to many personas. A persona's own prompt is run once for all of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.digest import seed_from
from pipeline.engine import Engine, Reply, Row, generate
from pipeline.engine.tree import shared_length
from pipeline.errors import TriadError
from pipeline.evaluation.answering import Case, Scoring, option_scores
from pipeline.evaluation.conditions import Condition
from pipeline.evaluation.items import ChoiceItem
from pipeline.progress import Progress, silent


@dataclass(frozen=True)
class Speech:
    max_new_tokens: int = 32
    temperature: float = 0
    seed: int = 0


def replies(
    engine: Engine,
    systems: Sequence[str],
    questions: Sequence[str],
    speech: Speech,
    progress: Progress = silent,
    pool_at: Sequence[int] = (),
) -> list[list[Reply]]:
    """[system prompts][questions]. All share a question's random draws, so only the persona parts their replies."""
    rows = []
    for system in systems if questions else ():
        prompts = [engine.encode_question(question, system) for question in questions]
        stem = shared_length(min(prompts)[:-1], max(prompts)[:-1])
        rows += [
            Row(prompt, seed=seed_from([speech.seed, question]), stem=stem)
            for prompt, question in zip(prompts, questions, strict=True)
        ]
    written = iter(generate(engine, rows, speech.max_new_tokens, speech.temperature, progress, pool_at))
    return [[next(written) for _ in questions] for _ in systems]


def preferences(
    engine: Engine,
    systems: Sequence[str],
    questions: Sequence[tuple[str, Sequence[str]]],
    scoring: Scoring,
    progress: Progress = silent,
) -> np.ndarray:
    """[system prompts, questions, most options]: the score of each option, and NaN past a question's last.

    Letters are scored with the options in their order and reversed, which cancels a liking for the first.
    """
    orders = [range(len(options)) for _, options in questions]
    items = [ChoiceItem(*question, 1, [order, order[::-1]]) for question, order in zip(questions, orders, strict=True)]
    cases = [(item, Condition(system=system)) for system in systems for item in items]
    return score_table(engine, cases, scoring, progress).reshape(
        len(systems), len(items), max(map(len, orders), default=1)
    )


def score_table(engine: Engine, cases: Sequence[Case], scoring: Scoring, progress: Progress) -> np.ndarray:
    table = np.full((len(cases), max((len(item.options) for item, _ in cases), default=1)), np.nan)
    for row, scores in zip(table, option_scores(engine, cases, scoring, progress), strict=True):
        if scores is None:
            raise TriadError(f"A persona and a question together are longer than {engine.name} holds. Shorten them.")
        row[: len(scores)] = scores
    return table
