"""What goes to an LLM and what comes back, whatever serves it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from pipeline.progress import Progress


@dataclass(frozen=True)
class Decoding:
    max_tokens: int = 2048  # thinking included
    temperature: float = 0.0
    seed: int = 0
    schema: Mapping[str, Any] | None = None  # a JSON schema, for a server that can hold its model to one


@dataclass(frozen=True)
class Completion:
    text: str  # the answer: a reasoning model's thinking is not in it
    thinking: str = ""
    ended: bool = True  # False when the token limit cut it off
    prompt_tokens: int | None = None  # None if the server does not count
    reply_tokens: int | None = None


Keep = Callable[[int, Completion], None]
"""Takes a prompt's index and its completion, as soon as there is one, on the caller's own thread."""


class Llm(Protocol):
    @property
    def provenance(self) -> dict[str, str]:
        """What tells this LLM from any other."""

    def complete(self, prompts: Sequence[str], decoding: Decoding, keep: Keep, progress: Progress) -> None: ...
