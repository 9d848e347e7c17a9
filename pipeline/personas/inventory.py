"""A personality inventory, answered under steering."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from pipeline.engine import Engine, Steer
from pipeline.evaluation.conditions import Condition
from pipeline.evaluation.items import ChoiceItem
from pipeline.personas.asking import score_table
from pipeline.progress import Progress, silent

QUESTION = "Is this false or true of you?\n{}"
SCALE = ("Very false", "Rather false", "Not sure", "Rather true", "Very true")


@dataclass(frozen=True)
class Statement:
    text: str
    trait: str
    reversed: bool


def trait_scores(
    engine: Engine, speakers: Sequence[Steer], statements: Sequence[Statement], progress: Progress = silent
) -> list[dict[str, float]]:
    """Each speaker's mean on each trait, from 1 to 5.

    An item's answer is the mean of the scale, weighted by each option's likelihood per token. The likeliest option
    alone would hardly ever change from one point of a path to the next.
    """
    items = [ChoiceItem(QUESTION.format(each.text), SCALE, 1, []) for each in statements]
    cases = [(item, Condition(steers=[speaker])) for speaker in speakers for item in items]
    answers = softmax(score_table(engine, cases, "likelihood", progress), axis=1) @ np.arange(1, len(SCALE) + 1)
    answers = answers.reshape(len(speakers), len(items))
    keyed = np.where([each.reversed for each in statements], len(SCALE) + 1 - answers, answers)
    traits = np.array([each.trait for each in statements])
    return [{str(trait): float(own[traits == trait].mean()) for trait in dict.fromkeys(traits)} for own in keyed]
