"""The files that leave a study. A dataset yields rows, and `pipeline.streams` writes the formats."""

from collections.abc import Iterable

from accounts.datasets import Dataset
from accounts.models import Study
from annotation import exports as reviews
from pipeline.errors import TriadError
from pipeline.streams import FORMATS
from studies.corpus import exports as corpus
from studies.evaluation import exports as evaluation
from studies.features import exports as features
from studies.llm import exports as llm
from studies.personas import exports as personas
from studies.profiles import exports as profiles
from studies.vectors import MEDIA_TYPE, SAFETENSORS, VECTORS

SECTIONS: dict[str, dict[str, Dataset]] = {
    "Corpus": corpus.DATASETS,
    "Features": features.DATASETS | profiles.DATASETS,
    "Reviews": reviews.DATASETS,
    "Situation and behaviour": evaluation.DATASETS,
    "Personas": personas.DATASETS,
    "The LLM": llm.DATASETS,
}
DATASETS = {name: each for section in SECTIONS.values() for name, each in section.items()}
NAMES = [*DATASETS, *VECTORS]
MEDIA_TYPES = {name: each.media_type for name, each in FORMATS.items()} | {SAFETENSORS: MEDIA_TYPE}


def formats_of(name: str) -> list[str]:
    """The first is the default."""
    return [SAFETENSORS] if name in VECTORS else list(FORMATS)


def export(*, study: Study, name: str, format: str, names: bool = False) -> Iterable[bytes]:
    """A file's content. With `names`, reviewers appear under their usernames."""
    if format not in formats_of(name):
        raise TriadError(f"“{name}” can't be written as {format}. Choose {' or '.join(formats_of(name))}.")
    if name in VECTORS:
        return VECTORS[name].content(study)
    dataset = DATASETS[name]
    rows = reviews.with_names(dataset(study)) if names and "reviewer" in dataset.columns else dataset(study)
    return FORMATS[format].write(rows, dataset.columns)
