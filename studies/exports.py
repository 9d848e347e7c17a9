"""The datasets that leave a study. Each yields rows; `pipeline.streams` writes the formats."""

from accounts.datasets import Dataset
from annotation import exports as reviews
from studies.corpus import exports as corpus
from studies.evaluation import exports as evaluation
from studies.features import exports as features
from studies.llm import exports as llm
from studies.personas import exports as personas
from studies.profiles import exports as profiles

DATASETS: dict[str, Dataset] = {
    **corpus.DATASETS,
    **features.DATASETS,
    **reviews.DATASETS,
    **llm.DATASETS,
    **profiles.DATASETS,
    **evaluation.DATASETS,
    **personas.DATASETS,
}
