"""Parameters that several persona stages share."""

import math
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from studies.stage_params import Seed
from workers.params import Params
from workers.workload import Workload

if TYPE_CHECKING:
    from pipeline.personas.asking import Speech

MANIFOLD, SIMILARITY, STEERING = "Persona manifold", "Behavioural similarity", "Geodesic steering"
"""Sections of the study's page."""
REPLIES_A_BATCH = 400
"""For estimates."""
Validation = Annotated[
    int,
    Field(
        title="Validation personas",
        description="The layer and the tuned distance are chosen on them. They are at most half of all.",
        ge=2,
    ),
]
File = Annotated[str, Field(max_length=1000)]


class SpeechParams(Params):
    max_new_tokens: int = Field(32, title="Longest reply, in tokens", ge=1, le=16_384)
    temperature: float = Field(0, title="Temperature", description="0 is greedy.", ge=0, le=5)
    seed: Seed = 0

    def workload(self, size: str, replies: float, read: float, **rest: Any) -> Workload:
        steps = math.ceil(replies / REPLIES_A_BATCH) * self.max_new_tokens
        return Workload(size, read, written=replies * self.max_new_tokens, steps=steps, **rest)

    @property
    def speech(self) -> "Speech":
        from pipeline.personas.asking import Speech

        return Speech(self.max_new_tokens, self.temperature, self.seed)
