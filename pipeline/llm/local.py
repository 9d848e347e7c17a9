"""An LLM that runs on the worker's own device. Nothing holds it to the schema: the prompt alone asks for JSON."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.digest import seed_from
from pipeline.engine import Engine, Row, generate
from pipeline.llm.calls import Completion, Decoding, Keep
from pipeline.progress import Progress, part, silent

BATCH = 32
"""Replies are kept after each batch, so this is the most that an interruption loses."""


@dataclass(frozen=True)
class LocalLlm:
    engine: Engine

    @property
    def provenance(self) -> dict[str, str]:
        return self.engine.provenance

    def complete(self, prompts: Sequence[str], decoding: Decoding, keep: Keep, progress: Progress = silent) -> None:
        rows = [Row(self.engine.encode_question(prompt), seed=seed_from([decoding.seed, prompt])) for prompt in prompts]
        self.engine.check_lengths([row.prompt for row in rows], decoding.max_tokens)
        for first in range(0, len(rows), BATCH):
            batch = rows[first : first + BATCH]
            step = part(progress, first / len(rows), (first + len(batch)) / len(rows))
            replies = generate(self.engine, batch, decoding.max_tokens, decoding.temperature, step)
            for index, reply in enumerate(replies, first):
                ended = reply.ended and not reply.cut_in_thinking
                keep(index, Completion(reply.text, reply.thinking, ended, len(rows[index].prompt), len(reply.tokens)))
