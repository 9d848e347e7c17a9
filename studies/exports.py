"""The datasets that leave a study. Each yields rows; `pipeline.streams` writes the formats."""

from collections.abc import Callable

from accounts.models import Study
from annotation.exports import vote_rows
from pipeline.streams import Rows
from studies.corpus import exports as corpus
from studies.evaluation import exports as evaluation
from studies.features import exports as features
from studies.llm import exports as llm
from studies.personas import exports as personas
from studies.profiles import exports as profiles

DATASETS: dict[str, Callable[[Study], Rows]] = {
    "traits": corpus.traits,
    "situations": corpus.situations,
    "pairs": corpus.pairs,
    "questions": corpus.questions,
    "features": features.features,
    "families": features.families,
    "votes": vote_rows,
    **llm.DATASETS,
    **profiles.DATASETS,
    **evaluation.DATASETS,
    **personas.DATASETS,
}
