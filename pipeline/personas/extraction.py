"""Persona vectors: the mean over probes of a persona's activation, less that of the model with no persona."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.engine import Engine, Reply
from pipeline.errors import TriadError
from pipeline.manifold.reliability import sums_of_squares
from pipeline.personas.asking import Speech, replies
from pipeline.progress import Progress, part, silent


@dataclass(frozen=True)
class Extraction:
    vectors: np.ndarray  # [personas, 2, layers, width]: at the reply's last token, then the mean over the reply
    replies: list[list[Reply]]  # [personas][probes]
    squares: np.ndarray  # for `reliability`


def neutral_replies(
    engine: Engine, probes: Sequence[str], layers: Sequence[int], speech: Speech, progress: Progress = silent
) -> list[Reply]:
    """With no persona. In a batch of their own they round alike on every worker, and so can't set shards apart."""
    return replies(engine, [""], probes, speech, progress, layers)[0]


def extract(
    engine: Engine,
    systems: Sequence[str],
    probes: Sequence[str],
    layers: Sequence[int],
    speech: Speech,
    progress: Progress = silent,
    neutral: Sequence[Reply] = (),
) -> Extraction:
    """Each system prompt sets one persona. A probe that gets an empty reply is left out of that persona's mean.

    Several calls with the same probes, layers and speech can share their `neutral_replies`.
    """
    neutral = neutral or neutral_replies(engine, probes, layers, speech, part(progress, 0, 0.05))
    said = replies(engine, systems, probes, speech, part(progress, 0.05, 1), layers)
    shifts = np.empty((len(systems), len(probes), 2, len(layers), engine.width), dtype=np.float32)
    for system, own, row in zip(systems, said, shifts, strict=True):
        answered = {
            probe: reply.pooled - base.pooled
            for probe, (reply, base) in enumerate(zip(own, neutral, strict=True))
            if reply.pooled is not None and base.pooled is not None
        }
        if not answered:
            raise TriadError(f"Every probe got an empty reply, with no persona or with this one: “{system[:120]}”.")
        row[:] = np.mean(list(answered.values()), axis=0)
        row[list(answered)] = list(answered.values())
    return Extraction(shifts.mean(1), said, sums_of_squares(shifts))
