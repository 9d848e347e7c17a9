"""The parameters that say which LLM serves a stage."""

from collections.abc import Callable
from typing import Annotated

from pydantic import AfterValidator, Field

from pipeline.errors import TriadError
from pipeline.llm.credentials import check_key_variable, check_url
from studies.stage_params import Seed
from workers.params import Params


def _unless_empty(check: Callable[[str], None]) -> AfterValidator:
    def validate(value: str) -> str:
        try:
            if value:
                check(value)
        except TriadError as error:
            raise ValueError(str(error)) from None
        return value

    return AfterValidator(validate)


Address = Annotated[
    str,
    Field(
        description="An OpenAI-compatible address, which usually ends in /v1. Empty runs the model on the worker.",
        max_length=500,
    ),
    _unless_empty(check_url),
]
KeyVariable = Annotated[
    str,
    Field(description="The worker's variable that holds the key, such as TRIAD_LLM_KEY. Empty sends no key."),
    _unless_empty(check_key_variable),
]
MaxTokens = Annotated[int, Field(description="Thinking counts. A reply that is cut off is unparsed.", ge=1, le=131_072)]
Concurrency = Annotated[int, Field(description="To an endpoint, from each worker.", ge=1, le=64)]
SendSchema = Annotated[bool, Field(description="Turn it off if the server refuses it. Replies are checked either way.")]


class LlmParams(Params):
    model: str = Field(
        title="LLM",
        description="Its name at the endpoint. With no endpoint: its name on huggingface.co, or a worker's folder.",
        min_length=1,
        max_length=250,
    )
    endpoint: Address = Field("", title="Endpoint")
    key_variable: KeyVariable = Field("", title="Key variable")
    max_tokens: MaxTokens = Field(2048, title="Longest reply, in tokens")
    temperature: float = Field(0, title="Temperature", description="0 is greedy.", ge=0, le=2)
    seed: Seed = 0
    concurrency: Concurrency = Field(4, title="Calls at once")
    timeout: float = Field(300, title="Seconds to wait for a reply", gt=0, le=3600)
    retries: int = Field(5, title="Retries", description="After a time-out, a 429 or a server's error.", ge=0, le=20)
    send_schema: SendSchema = Field(True, title="Send the endpoint a JSON schema")
