"""What a stage says of its work before it runs, and what that costs on a worker."""

from dataclasses import dataclass, field
from typing import Any

from pipeline.errors import TriadError
from pipeline.footprint import Shape

READING, WRITING = 0.8, 0.55
"""How fast given tokens and new ones go, as shares of the matrix-multiply rate. Fitted to the demo, on a CPU."""
STEP_TOKENS = {"cpu": 12, "cuda": 300, "mps": 60}
"""Each step of generation reads all the weights, which takes as long as working on this many tokens."""
RUNTIME_BYTES = 2**30
WEIGHT_BYTES = {"float32": 4, "bfloat16": 2, "float16": 2}


class Lacking(TriadError):
    """The study has no data of a kind that the stage reads."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


@dataclass(frozen=True)
class Workload:
    """In units that hold for any model."""

    size: str
    read: float = 0  # tokens that go through the model
    depth: int | None = None  # the last layer that they reach, if not all
    written: float = 0  # tokens generated
    steps: float = 0  # of generation, one after another
    products: float = 0  # further dot products of the model's width, such as an SAE's
    vectors: float = 0  # float32 vectors of the model's width that must be held at once
    longest: int = 0  # tokens in one text
    seconds: float = 0  # of other work, on two cores
    facts: dict[str, Any] = field(default_factory=dict)
    """For its own estimate, and those of the stages that follow.

    `model` is the name, revision and dtype, and `layers` those that it reads.
    """

    def flops(self, shape: Shape) -> tuple[float, float]:
        """Of reading, and of writing."""
        reach = 1 if self.depth is None else min(1, (self.depth + 1) / shape.layers)
        reading = 2 * (self.read * reach * shape.active + self.products * shape.width)
        return reading, 2 * self.written * (shape.active + shape.head)

    def time(self, shape: Shape, gauge: dict[str, Any]) -> float:
        reading, writing = self.flops(shape)
        writing += 2 * self.steps * STEP_TOKENS[gauge["kind"]] * (shape.active + shape.head)
        return self.seconds + float((reading / READING + writing / WRITING) / gauge["flops"])

    def memory(self, shape: Shape, dtype: str, gauge: dict[str, Any]) -> int:
        """The least that will do. Batches shrink to fit whatever is left."""
        weights = WEIGHT_BYTES.get(dtype, gauge["weight_bytes"]) * (shape.weights + self.longest * shape.cached)
        return int(RUNTIME_BYTES + weights * bool(self.read or self.written) + 4 * self.vectors * shape.width)
