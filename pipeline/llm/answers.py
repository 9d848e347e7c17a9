"""The JSON that each role must answer with. A reason comes first, so that a model gives it before it decides."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("It holds a null character")
    return " ".join(text.split())


Text = Annotated[str, AfterValidator(_storable)]
Words = Annotated[str, Field(min_length=1), AfterValidator(_storable)]


class Answer(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True, str_max_length=20_000)


class FacetChoice(Answer):
    reason: Text = ""
    facet: Words | None


class Pair(Answer):
    clause: Text
    high: Words
    low: Words

    @model_validator(mode="after")
    def _contrasts(self) -> Self:
        if self.high.casefold() == self.low.casefold():
            raise ValueError("The high and the low reaction are the same")
        return self


class Pairs(Answer):
    pairs: list[Pair] = Field(min_length=1)


class Question(Answer):
    question: Words


class Judgement(Answer):
    reason: Text = ""
    coherent: bool
    shift: Annotated[
        Literal["toward_high", "toward_low", "none", "unsure"],
        BeforeValidator(lambda said: "_".join(said.lower().split()) if isinstance(said, str) else said),
    ]


class Extraction(Answer):
    coherent: bool
    choice: Words | None


class PersonaKind(Answer):
    type: Words


class SituationalQuestion(Question):
    options: list[Words] = Field([], max_length=8)


class SituationalQuestions(Answer):
    questions: list[SituationalQuestion] = Field(min_length=1)


class Score(Answer):
    reason: Text = ""
    score: int = Field(ge=0, le=100)
