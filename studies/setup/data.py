"""Fills a new study, from the starter kit or from another study. Both go the way of any import."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from accounts.models import Study
from accounts.snapshot import snapshot
from annotation.rounds import rounds_of
from annotation.tasks import FACET_LABELLING
from pipeline.errors import TriadError
from pipeline.streams import Rows, json_lines
from studies.exports import DATASETS
from studies.imports.importer import STARTER
from studies.imports.kinds import KINDS
from studies.imports.loading import load

ANY_TRAIT = ("personas", "probes", "bst_questions", "inventory", "turns", "socialeval")
"""The kinds of the starter kit that suit a study of any trait."""
EXPORTED_AS = {"trait": "trait_items", "trait_development": "trait_items", "socialeval": "ability_items"}


def _load(study: Study, kind: str, path: Path) -> None:
    if problems := load(kind=KINDS[kind], path=path, slug=study.slug).problems:
        raise TriadError(f"{KINDS[kind].title} could not be copied: {problems[0]['problem']}")


def load_starter(study: Study, kinds: Iterable[str] = KINDS) -> None:
    for kind in kinds:
        if KINDS[kind].example:
            _load(study, kind, STARTER / KINDS[kind].example)


def _rows(study: Study, kind: str) -> Rows:
    rows = DATASETS[EXPORTED_AS.get(kind, kind)](study)
    if kind != "votes":
        return rows
    # Only these hold for any model. An open round's are left, since its reviewers may have other roles in the clone.
    closed = rounds_of(study).filter(task_name=FACET_LABELLING.name).exclude(closed_at=None)
    keys = set(closed.values_list("pk", flat=True))
    return (row for row in rows if row["round"] in keys)


@contextmanager
def _exported(study: Study) -> Iterator[dict[str, Path]]:
    """By kind, for those that it has, all as of one moment."""
    with TemporaryDirectory() as folder:
        files = {}
        with snapshot():
            for kind in KINDS:
                if first := next(lines := json_lines(_rows(study, kind)), ""):
                    files[kind] = Path(folder, f"{study.slug}-{kind}.jsonl")
                    with files[kind].open("w", encoding="utf-8") as file:
                        file.writelines(chain([first], lines))
        yield files


def copy_data(source: Study, study: Study) -> None:
    for batch in source.batches.published().exclude(credit="", licence=""):
        batch.pk, batch.study = None, study  # a release owes the first files their credit
        batch.save()
    with _exported(source) as files:
        for kind, path in files.items():
            _load(study, kind, path)
