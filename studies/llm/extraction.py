"""Has an LLM read which option a free reply chose, for the stages that score such replies."""

import json
from collections.abc import Sequence
from functools import partial
from string import ascii_uppercase

from pydantic import Field

from accounts.models import Study
from pipeline.llm.answers import Extraction
from pipeline.llm.parsing import Unparsed
from studies.llm.asking import Query, ask
from studies.llm.params import Address, Concurrency, KeyVariable, LlmParams, MaxTokens, SendSchema
from studies.llm.prompts import prompt_hash
from studies.llm.roles import EXTRACTOR
from workers.attempt import Attempt
from workers.params import Params


class ExtractorParams(Params):
    extractor_model: str = Field(
        "",
        title="Answer extractor",
        description="An LLM that reads which option a reply chose. Leave it empty to use none.",
        max_length=250,
    )
    extractor_endpoint: Address = Field("", title="Extractor's endpoint")
    extractor_key_variable: KeyVariable = Field("", title="Extractor's key variable")
    extractor_max_tokens: MaxTokens = Field(1024, title="Extractor's longest reply, in tokens")
    extractor_concurrency: Concurrency = Field(4, title="Extractor's calls at once")
    extractor_send_schema: SendSchema = Field(True, title="Send the extractor's endpoint a JSON schema")


def extractor_hash(study: Study, params: ExtractorParams) -> dict[str, str]:
    """For the `hashes` of any stage that calls `extract_choices`."""
    return prompt_hash(study, EXTRACTOR) if params.extractor_model else {}


def extract_choices(
    attempt: Attempt, params: ExtractorParams, cases: Sequence[tuple[str, Sequence[str], str]]
) -> list[int | None]:
    """For each (question, options, reply), the index of the chosen option.

    The options are bare texts, in the order in which they were lettered A, B, ... None stands for a reply that is
    empty, incoherent or chooses nothing, and for one on which the extractor's own reply is unparsed.
    """
    llm = LlmParams.parse(
        {name.removeprefix("extractor_"): getattr(params, name) for name in ExtractorParams.model_fields}
    )
    queries = {at: _query(*case) for at, case in enumerate(cases) if case[2].strip()}
    chosen: list[int | None] = [None] * len(cases)
    answers = ask(attempt, llm, EXTRACTOR, list(queries.values()))
    for at, answer in zip(queries, answers, strict=True):
        if not isinstance(answer, Unparsed):
            chosen[at] = _index(len(cases[at][1]), answer)
    if unparsed := sum(isinstance(answer, Unparsed) for answer in answers):
        attempt.log(f"{unparsed:,} of the extractor's {len(answers):,} replies are unparsed. See the LLM calls.")
    return chosen


def _query(question: str, options: Sequence[str], reply: str) -> Query[Extraction]:
    lettered = "\n".join(f"{letter}. {option}" for letter, option in zip(ascii_uppercase, options, strict=False))
    values = {"question": question, "options": lettered, "reply": json.dumps(reply, ensure_ascii=False)}
    return Query(question, values, partial(_index, len(options)))


def _index(options: int, answer: Extraction) -> int | None:
    if not answer.coherent or answer.choice is None:
        return None
    letters, letter = list(ascii_uppercase[:options]), answer.choice.strip("().").upper()
    if letter not in letters:
        raise Unparsed(f"Its choice is not a letter from A to {letters[-1]}.")
    return letters.index(letter)
