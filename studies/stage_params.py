"""Parameters that several stages share."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from workers.params import Params

DEMO_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"

Seed = Annotated[int, Field(title="Seed", ge=0, lt=2**31)]
Traits = Annotated[list[str], Field(title="Traits", description="Separated by commas. Leave it empty for all.")]
Layers = Annotated[
    list[Annotated[int, Field(ge=0)]], Field(max_length=256), AfterValidator(lambda each: sorted(set(each)))
]


class ModelParams(Params):
    model: str = Field(
        DEMO_MODEL,
        title="Model",
        description="A causal language model: its name on huggingface.co, or a folder on the worker.",
        min_length=1,
        max_length=250,
    )
    revision: str = Field(
        "main", title="Model revision", description="A branch, tag or commit.", min_length=1, max_length=100
    )
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = Field(
        "auto", title="Precision", description="auto is bfloat16 on a GPU and float32 on a CPU. Later stages follow it."
    )

    @property
    def facts(self) -> dict[str, object]:
        """For a workload."""
        return {"model": (self.model, self.revision, self.dtype)}
