from dataclasses import dataclass
from typing import Generic

from pipeline.llm.parsing import A
from pipeline.llm.placeholders import placeholders


@dataclass(frozen=True)
class Role(Generic[A]):
    """One thing that the LLM is asked to do."""

    name: str
    title: str
    description: str
    answer: type[A]
    required: tuple[str, ...]
    """The placeholders without which the LLM could not see what it is asked about."""
    prompt: str
    form: str
    """Follows every prompt, so that no edit can part the prompt from the parser."""

    @property
    def placeholders(self) -> list[str]:
        return sorted(placeholders(self.prompt))
