"""Reads a structured answer out of a reply. Servers may ignore a schema, so it is always checked here."""

import json
from collections.abc import Iterator
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from pipeline.errors import complaint
from pipeline.llm.calls import Completion

A = TypeVar("A", bound=BaseModel)


class Unparsed(Exception):
    """The reply holds no usable answer. That says nothing of what the answer would have been."""


def parse(completion: Completion, schema: type[A]) -> A:
    """The one JSON object in the reply that fits the schema. Prose and code fences around it are ignored."""
    if not completion.ended:
        # Where the chat template opens the thinking, a draft inside it looks just like an answer.
        where = " while still thinking" if completion.thinking and not completion.text else ""
        raise Unparsed(f"It was cut off at the token limit{where}.")
    answers, problem = [], "It holds no JSON object." if completion.text.strip() else "It holds no answer."
    for found in _objects(completion.text):
        try:
            answers.append(schema.model_validate(found))
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "its answer"
            problem = f"In {place}: {complaint(first)}"
    if not answers:
        raise Unparsed(problem)
    if any(answer != answers[0] for answer in answers):
        raise Unparsed("It holds several answers that differ.")
    return answers[0]


def _objects(text: str) -> Iterator[object]:
    decoder, at = json.JSONDecoder(strict=False), 0  # models put bare line breaks in strings
    while (at := text.find("{", at)) >= 0:
        try:
            found, at = decoder.raw_decode(text, at)
        except (ValueError, RecursionError):
            at += 1
        else:
            yield found
