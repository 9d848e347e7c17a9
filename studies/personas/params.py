"""Parameters that several persona stages share."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from studies.stage_params import Seed
from workers.params import Params

if TYPE_CHECKING:
    from pipeline.personas.asking import Speech

MANIFOLD, SIMILARITY, STEERING = "Persona manifold", "Behavioural similarity", "Geodesic steering"
"""Sections of the study's page."""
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

    @property
    def speech(self) -> "Speech":
        from pipeline.personas.asking import Speech

        return Speech(self.max_new_tokens, self.temperature, self.seed)
