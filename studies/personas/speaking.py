"""The model and the prompts of a run's personas, and its shards."""

from collections.abc import Iterable
from itertools import pairwise
from typing import TYPE_CHECKING

from pipeline.errors import TriadError
from pipeline.llm.placeholders import fill
from studies import resources
from workers.attempt import Attempt
from workers.models import Run
from workers.stages import Json, Part

if TYPE_CHECKING:
    from pipeline.engine import Engine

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


def engine_of(attempt: Attempt, vectors: Run) -> "Engine":
    """The very model that the vectors came from."""
    revision = vectors.environment.get("revision", vectors.params["revision"])
    return resources.engine(attempt, vectors.params["model"], revision, vectors.params["dtype"])
