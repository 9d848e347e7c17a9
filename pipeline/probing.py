"""Sweeps features' steering strength over probing questions, into response families (triad paper, section 4.2)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress

import torch
from torch import Tensor

from pipeline.digest import seed_from
from pipeline.engine import Engine, Reply, Row, Steer, generate
from pipeline.progress import Progress, part, silent

PAPER_ALPHAS = (-1.0, -0.5, -0.25, 0.0, 0.25, 0.5, 1.0)


@dataclass(frozen=True, eq=False)
class Probe:
    """One feature and one question. Give a feature's probes the same `vector` object, and they share work."""

    layer: int
    vector: Tensor  # what alpha = 1 adds
    question: str


def random_direction(like: Tensor, seed: object) -> Tensor:
    """A control for a steering vector: the same norm, in a direction that only `seed` (any JSON value) decides."""
    direction = torch.randn(len(like), generator=torch.Generator().manual_seed(seed_from(seed)))
    scaled: Tensor = direction * (like.norm() / direction.norm())
    return scaled


def response_families(
    engine: Engine,
    probes: Sequence[Probe],
    alphas: Sequence[float] = PAPER_ALPHAS,
    progress: Progress = silent,
    *,
    max_new_tokens: int = 64,
    reply_only: bool = False,
    temperature: float = 0.0,
    seed: int = 0,
) -> list[list[Reply]]:
    """For each probe, its replies in the order of `alphas`.

    When sampling, all replies to a question use the same random draws, so that they differ by steering alone.
    """
    prompts = {question: engine.encode_question(question) for question in {probe.question for probe in probes}}
    seeds = {question: seed_from([seed, question]) for question in prompts}
    start = -1 if reply_only else 0
    rows = [
        Row(prompts[probe.question], [Steer(probe.layer, probe.vector, alpha, start)], seeds[probe.question])
        for probe in probes
        for alpha in alphas
    ]
    replies = generate(engine, rows, max_new_tokens, temperature, progress)
    return [replies[first : first + len(alphas)] for first in range(0, len(replies), len(alphas))]


def staged_families(
    sweep: Callable[[Sequence[Probe], Sequence[float], Progress], list[list[Reply]]],
    probes: Sequence[Probe],
    alphas: Sequence[float],
    moves: Callable[[list[list[str]]], Sequence[bool]],
    progress: Progress = silent,
) -> list[dict[float, Reply]]:
    """For each probe, its replies by alpha. All get the lowest, the middle and the highest alpha. Only those whose
    three replies `moves` get the rest.

    `sweep` is `response_families` with its engine and its decoding given.
    """
    first = [alphas[0], alphas[len(alphas) // 2], alphas[-1]]
    rest, screened = [each for each in alphas if each not in first], sweep(probes, first, part(progress, 0, 0.6))
    families = [dict(zip(first, replies, strict=True)) for replies in screened]
    moving = list(
        compress(range(len(probes)), moves([[each.text for each in own] for own in screened]) if probes else [])
    )
    if rest:
        for at, replies in zip(moving, sweep([probes[at] for at in moving], rest, part(progress, 0.6, 1)), strict=True):
            families[at] |= zip(rest, replies, strict=True)
    return [dict(sorted(family.items())) for family in families]
