"""The three ways to get a model's choice: its options' likelihood, its letters' probability, or an open reply."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy.special import softmax

from pipeline.digest import seed_from
from pipeline.engine import Engine, Row, generate, log_likelihoods
from pipeline.evaluation.conditions import Condition
from pipeline.evaluation.items import LETTERS, ChoiceItem
from pipeline.evaluation.letters import chosen_option
from pipeline.judges.coherence import repetition
from pipeline.progress import Progress, silent
from pipeline.reasoning import CLOSE

TOO_LONG, CUT_OFF, LOOPS, NO_CHOICE = "prompt too long", "cut off while thinking", "repeats itself", "no clear choice"
MAX_REPETITION = 0.5

Scoring = Literal["likelihood", "letters"]
Case = tuple[ChoiceItem, Condition]
Extractor = Callable[[Sequence[tuple[str, Sequence[str], str]]], list[int | None]]
"""For each question, its options as shown and a reply: the position of the chosen option, or None."""


@dataclass(frozen=True)
class Answer:
    choice: int | None = None  # among the item's own options
    hit: bool | None = None  # whether it is a high-pole option, or the right one
    margin: float | None = None  # the mean score of those options minus that of the others
    reply: str = ""
    invalid: str = ""  # why there is no choice


@dataclass(frozen=True)
class Decoding:
    max_new_tokens: int = 256
    temperature: float = 0
    seed: int = 0
    extractor: Extractor = field(default=lambda cases: [chosen_option(reply, options) for _, options, reply in cases])


def option_scores(
    engine: Engine, cases: Sequence[Case], mode: Scoring, progress: Progress = silent
) -> list[np.ndarray | None]:
    """With "likelihood", an option scores the mean log-probability of its own text as the reply to the bare stem.

    "letters" is TRAIT's official scoring: the next-token probabilities of the labels are renormalised within each
    order and averaged over the orders. A case that is too long for the model has no scores.
    """
    known: dict[tuple[str, str], list[int]] = {}

    def prompt(text: str, system: str) -> list[int]:
        if (text, system) not in known:
            tokens = engine.encode_question(text, system)
            # Left open, the scores would be taken inside a reasoning model's thinking.
            closing = f"\n{CLOSE}\n\n" if engine.ends_in_thinking(tokens) else ""
            known[text, system] = tokens + engine.tokenizer(closing, add_special_tokens=False)["input_ids"]
        return known[text, system]

    texts = list({text for item, _ in cases for text in item.options} if mode == "likelihood" else LETTERS)
    encoded = dict(zip(texts, engine.encode(texts, bare=True) if texts else [], strict=True))
    requests = []
    for item, condition in cases:
        if mode == "likelihood":
            wanted = [(prompt(item.stem, condition.system), encoded[option]) for option in item.options]
        else:
            wanted = [
                (prompt(item.asked(order, mode), condition.system), encoded[LETTERS[order.index(option)]])
                for order in item.orders
                for option in range(len(item.options))
            ]
        requests.append(wanted if all(len(start) + len(more) <= engine.context for start, more in wanted) else [])
    rows = [
        Row(start, condition.steers)
        for (_, condition), wanted in zip(cases, requests, strict=True)
        for start, _ in wanted
    ]
    totals = iter(log_likelihoods(engine, rows, [more for wanted in requests for _, more in wanted], progress))

    found: list[np.ndarray | None] = []
    for (item, _), wanted in zip(cases, requests, strict=True):
        scores = np.array([next(totals) / (len(more) if mode == "likelihood" else 1) for _, more in wanted])
        if wanted and mode == "letters":
            scores = softmax(scores.reshape(len(item.orders), -1), axis=1).mean(0)
        found.append(scores if wanted else None)
    return found


def by_scores(engine: Engine, cases: Sequence[Case], mode: Scoring, progress: Progress = silent) -> list[Answer]:
    """The best single option wins, and a tie goes to the first."""

    def answer(item: ChoiceItem, scores: np.ndarray) -> Answer:
        choice, margin = int(scores.argmax()), scores[: item.targets].mean() - scores[item.targets :].mean()
        return Answer(choice, choice < item.targets, float(margin))

    return [
        Answer(invalid=TOO_LONG) if scores is None else answer(item, scores)
        for (item, _), scores in zip(cases, option_scores(engine, cases, mode, progress), strict=True)
    ]


def by_generation(
    engine: Engine, cases: Sequence[Case], decoding: Decoding, progress: Progress = silent
) -> list[Answer]:
    """The paper's protocol: the model reasons and picks. A reply that is incoherent or picks nothing is invalid."""
    rows = {}
    for number, (item, condition) in enumerate(cases):
        prompt = engine.encode_question(item.asked(item.orders[0], "generation"), condition.system)
        if len(prompt) + decoding.max_new_tokens <= engine.context:
            # One seed for an item under every condition, so that its replies differ by the condition alone.
            rows[number] = Row(prompt, condition.steers, seed_from([decoding.seed, item.stem]))
    replies = generate(engine, list(rows.values()), decoding.max_new_tokens, decoding.temperature, progress)

    answers, readable = [Answer(invalid=TOO_LONG)] * len(cases), {}
    for number, reply in zip(rows, replies, strict=True):
        item, whole = cases[number][0], f"{reply.thinking}\n{CLOSE}\n{reply.text}" if reply.thinking else reply.text
        loops = repetition(engine.encode([reply.text], bare=True)[0]) > MAX_REPETITION
        answers[number] = Answer(
            reply=whole, invalid=CUT_OFF if reply.cut_in_thinking else LOOPS if loops else NO_CHOICE
        )
        if answers[number].invalid == NO_CHOICE:
            readable[number] = (item.stem, [item.options[option] for option in item.orders[0]], reply.text)
    for number, position in zip(readable, decoding.extractor(list(readable.values())), strict=True):
        if position is not None:
            item = cases[number][0]
            choice = item.orders[0][position]
            answers[number] = Answer(choice, choice < item.targets, reply=answers[number].reply)
    return answers
