"""The model and the prompts of a run's personas, and its shards."""

from collections.abc import Iterable
from itertools import pairwise

from pipeline.errors import TriadError
from pipeline.llm.placeholders import fill
from workers.models import Run
from workers.stages import Json, Part

REPLIES_PER_SHARD = 1000


def by_personas(start: int, end: int, questions: int, spec: Json) -> list[Part]:
    """Shards of about equal size, each with its `first` and `end` number."""
    shards = min(end - start, -((start - end) * questions // REPLIES_PER_SHARD))
    cuts = [start + (end - start) * at // max(1, shards) for at in range(shards + 1)]
    return [
        Part(f"Personas {first + 1:,} to {last:,}", spec | {"first": first, "end": last}, (last - first) * questions)
        for first, last in pairwise(cuts)
    ]


def system_prompts(template: str, personas: Iterable[str]) -> list[str]:
    return [fill(template, {"persona": text}) for text in personas]


def require_model(vectors: Run) -> None:
    if not vectors.params["model"]:
        raise TriadError("The vectors were loaded with no model named. Load them again with their model and layer.")
