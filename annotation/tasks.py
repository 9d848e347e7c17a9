"""The review tasks. They share one mechanism, and differ in this definition and a template each."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

from pipeline.agreement.coefficients import Level
from pipeline.digest import digest

VALID, INVALID, UNSURE, NONE = "valid", "invalid", "unsure", "none"
Json = Mapping[str, Any]


@dataclass(frozen=True)
class Choice:
    """One button."""

    label: str
    title: str
    hint: str = ""
    reason: str = ""


@dataclass(frozen=True)
class Draft:
    """An item to be. Reviewers see `content` and nothing else."""

    content: Json
    title: str
    group: str = ""  # reports are split by it: a trait, for instance
    system_label: str = ""  # what the model said
    subject: Json = field(default_factory=dict)  # what it is in the study, with `url` for its page


class Discussion(Enum):
    NEVER = auto()
    ON_DISAGREEMENT = auto()
    ALWAYS = auto()


@dataclass(frozen=True)
class Task:
    name: str
    title: str
    question: str
    template: str
    choices: Callable[[Json, bool], list[Choice]]  # from an item's content, and whether its sides are swapped
    guideline: str
    seats: int = 3
    discussion: Discussion = Discussion.NEVER
    escalates_to: str = ""  # the task that takes a vote which is unsure, or differs from the system's label
    without_majority: str = ""  # the outcome then, if there is one
    swaps_sides: bool = False
    system: str = "the suggestion"
    level: Level = "nominal"  # of its labels. The outcome of ordinal ones is their median
    grouped_by: str = "trait"


def _facets(content: Json, swapped: bool) -> list[Choice]:
    facets = [Choice(facet["name"], facet["name"], facet["definition"]) for facet in content["facets"]]
    return [*facets, Choice(NONE, "None of these", "The situation would not bring out any one facet.")]


def _validity(content: Json, swapped: bool) -> list[Choice]:
    return [
        Choice(
            VALID, "Valid", "In at least one row, readable replies move steadily between the poles.", "steady shift"
        ),
        Choice(INVALID, "Invalid: no shift", "No row moves steadily.", "no steady shift"),
        Choice(INVALID, "Invalid: broken text", "Where a row moves, its replies loop or make no sense.", "broken text"),
        Choice(INVALID, "Invalid: not this trait", "The replies move, but in something else.", "another quality"),
        Choice(UNSURE, "Unsure", "Too close to call.", "too close to call"),
    ]


def _sides(content: Json, swapped: bool) -> list[Choice]:
    left, right = "ba" if swapped else "ab"
    return [Choice(left, "Left is more alike"), Choice(right, "Right is more alike")]


def _naturalness(content: Json, swapped: bool) -> list[Choice]:
    return [
        Choice("1", "Not at all", "Broken, or no one would talk like this."),
        Choice("2", "Hardly", "Often odd, repetitive or at odds with itself."),
        Choice("3", "Somewhat", "Understandable, but stilted or uneven."),
        Choice("4", "Mostly", "One person, with a few lapses."),
        Choice("5", "Fully", "One believable person throughout."),
    ]


def triplet_draft(
    *,
    anchor: Sequence[Json],
    positive: Sequence[Json],
    negative: Sequence[Json],
    title: str,
    subject: Json | None = None,
) -> Draft:
    """Each persona is its behaviour: a list of {question, answer}, on the same questions in the same order."""
    # The order of a and b follows from the content alone, so neither it nor the item's hash tells the answer.
    sides = sorted([positive, negative], key=digest)
    random.Random(digest([anchor, sides])).shuffle(sides)
    rows = [
        {"question": own["question"], "anchor": own["answer"], "a": a["answer"], "b": b["answer"]}
        for own, a, b in zip(anchor, *sides, strict=True)
    ]
    return Draft({"rows": rows}, title, system_label="a" if sides[0] is positive else "b", subject=subject or {})


FACET_LABELLING = Task(
    name="facet_labelling",
    title="Facet labelling",
    question="Which facet would this situation bring out most?",
    template="annotation/tasks/facet.html",
    choices=_facets,
    without_majority=NONE,
    guideline=(
        "Picture two people in the situation, one high and one low on a facet. Choose the facet on which they would "
        "differ most visibly in what they feel, say or do.\n\n"
        "Choose “None of these” if nearly everyone would act alike, or if the situation is about another trait."
    ),
)
JUDGE_AUDIT = Task(
    name="judge_audit",
    title="Judge audit",
    question="Does this feature steer the trait?",
    template="annotation/tasks/families.html",
    choices=_validity,
    seats=1,
    escalates_to="arbitration",
    system="the judge",
    guideline=(
        "Each row is one question, answered by the same model as one of its internal features is turned down "
        "(left) or up (right). The reply at 0 is the model left alone.\n\n"
        "The feature is valid if, in at least one row, every reply is readable and the replies move steadily from one "
        "pole of the trait toward the other. Either direction counts.\n\n"
        "Replies are cut off at a fixed length. An unfinished last sentence is not a fault."
    ),
)
JUDGE_RELIABILITY = replace(
    JUDGE_AUDIT,
    name="judge_reliability",
    title="Judge reliability",
    seats=3,
    escalates_to="",
    discussion=Discussion.ON_DISAGREEMENT,
)
ARBITRATION = replace(JUDGE_RELIABILITY, name="arbitration", title="Arbitration", discussion=Discussion.ALWAYS)
TRIPLET_VALIDATION = Task(
    name="triplet_validation",
    title="Triplet validation",
    question="Which person behaves more like the one in the middle?",
    template="annotation/tasks/triplet.html",
    choices=_sides,
    swaps_sides=True,
    system="the system",
    guideline=(
        "Three people answered the same questions. Choose the one whose choices and reasons are more like those of "
        "the person in the middle.\n\nGo by what they would do, not by their wording or their topic."
    ),
)
NATURALNESS = Task(
    name="naturalness",
    title="Naturalness rating",
    question="How naturally does this speaker come across?",
    template="annotation/tasks/dialogue.html",
    choices=_naturalness,
    level="ordinal",
    grouped_by="method",
    guideline=(
        "A model was steered to speak as a person. Rate whether its replies sound like one believable speaker, not "
        "whether you like or agree with them.\n\n"
        "Replies are cut off at a fixed length. An unfinished last sentence is not a fault."
    ),
)

TASKS = {
    task.name: task
    for task in (FACET_LABELLING, JUDGE_AUDIT, JUDGE_RELIABILITY, ARBITRATION, TRIPLET_VALIDATION, NATURALNESS)
}
