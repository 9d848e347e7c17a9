"""What the pilot and the main run of the behavioural similarity test share."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from accounts.models import Study
from pipeline.manifold.behaviour import Behaviour
from pipeline.progress import part
from studies import resources
from studies.corpus.contents import in_use
from studies.personas import arrays
from studies.personas.material import BstQuestion
from studies.personas.params import SpeechParams
from studies.personas.speaking import system_prompts
from studies.sizes import CHAT_TOKENS, size_of
from studies.stage_params import EMBEDDER
from workers.attempt import Attempt
from workers.models import Run
from workers.stages import Json
from workers.workload import Workload


class PilotParams(SpeechParams):
    personas: int = Field(500, title="Personas in the pilot", description="Validation personas come first.", ge=4)
    choice_questions: int = Field(
        60, title="Forced-choice questions", description="At most. The constructs share them evenly.", ge=0
    )
    open_questions: int = Field(120, title="Open questions", description="At most, likewise.", ge=0)
    scoring: Literal["relative", "likelihood", "letters"] = Field(
        "relative",
        title="How a choice is read",
        description="letters: the likeliest label. likelihood: the likeliest option text. relative: the text that "
        "this persona makes likeliest, against the pilot's mean. On small models only that varies with the persona.",
    )
    min_entropy: float = Field(
        0.8, title="Least entropy of the choices", description="In nats. Two options can't reach 0.7.", ge=0
    )
    min_variance: float = Field(0.05, title="Least variance of the replies' embeddings", ge=0, le=1)
    embedder: str = Field(EMBEDDER, title="Sentence embedder", min_length=1, max_length=250)

    def test_of(self, study: Study, personas: int, known: Json) -> Workload:
        """As if the pilot dropped no question."""
        questions = size_of(study, "bst_questions")
        free = in_use(BstQuestion, study).filter(options=[]).count()
        choice, free = min(self.choice_questions, questions.count - free), min(self.open_questions, free)
        tokens = 2 * known["persona_tokens"] + (1.5 * choice + free) * (questions.tokens + CHAT_TOKENS)
        size = f"{personas:,} personas, {choice + free} questions"
        return self.workload(size, personas * free, personas * tokens, facts={"pilot": self})


@dataclass(frozen=True)
class Answers:
    scores: np.ndarray  # [personas, forced-choice questions, options], and NaN past a question's last
    replies: list[list[str]]
    embeddings: np.ndarray


def administer(attempt: Attempt, vectors: Run, params: PilotParams, choice: list[Json], free: list[Json]) -> Answers:
    """Puts the questions to the shard's personas."""
    from pipeline.personas import asking

    engine, embedder = resources.engine_of(attempt, vectors), resources.embedder(attempt, params.embedder)
    members = vectors.members.filter(number__gte=attempt.spec["first"], number__lt=attempt.spec["end"])
    systems = system_prompts(vectors.params["template"], members.values_list("persona__text", flat=True))
    share = len(choice) / (len(choice) + len(free))
    scores = asking.preferences(
        engine,
        systems,
        [(each["text"], each["options"]) for each in choice],
        "letters" if params.scoring == "letters" else "likelihood",
        part(attempt.progress, 0, share),
    )
    said = asking.replies(
        engine, systems, [each["text"] for each in free], params.speech, part(attempt.progress, share, 0.98)
    )
    replies = [[reply.text for reply in own] for own in said]
    embeddings = embedder.embed([text for own in replies for text in own]) if free else np.zeros((0, 1))
    return Answers(scores, replies, embeddings.reshape(len(systems), len(free), embeddings.shape[1]).astype(np.float32))


def chosen(scores: np.ndarray, questions: list[Json]) -> np.ndarray:
    """[personas, questions]: the option whose score lies farthest above its `baseline`."""
    columns = [
        (scores[:, at, : len(each["options"])] - each["baseline"]).argmax(1) for at, each in enumerate(questions)
    ]
    return np.array(columns, dtype=np.int64).reshape(len(questions), len(scores)).T


def answered(answers: Run, choices: list[int], replies: list[str]) -> list[Json]:
    """One persona's answers in words, each with its question."""
    picked = [each["options"][pick] for each, pick in zip(answers.summary["choice"], choices, strict=True)]
    questions = [*answers.summary["choice"], *answers.summary["open"]]
    return [
        {"question": each["text"], "answer": text} for each, text in zip(questions, [*picked, *replies], strict=True)
    ]


def behaviour_of(answers: Run) -> Behaviour:
    return Behaviour(arrays.fetch(answers, "choices"), arrays.fetch(answers, "embeddings"))
