"""What a study's data holds now. Whatever takes reading all of it is kept until an import or a run changes it."""

from collections.abc import Hashable, Sequence
from functools import cache, cached_property, partial
from typing import Any, TypeVar

from django.db.models import Q, QuerySet

from accounts.memo import kept_while
from accounts.models import Study
from pipeline.digest import digest, digester
from pipeline.errors import TriadError
from pipeline.tables import fold
from studies.corpus.models import (
    GENERAL,
    ContrastPair,
    Entry,
    Facet,
    ProbingQuestion,
    SampledPair,
    Situation,
    Suggestion,
    Trait,
)
from workers.current import current_run_ids
from workers.models import State

E = TypeVar("E", bound=Entry)
WRITTEN = ("suggestions", "pairs", "questions", "paraphrases", "sample", "BST questions", "persona types")
"""The products that are data."""


def data_stamp(study: Study) -> Hashable:
    """Data changes only when an import is published, or a run that wrote some is chosen."""
    imports = study.batches.published().values_list("published_at", flat=True)
    written = study.runs.filter(state=State.DONE, product__in=WRITTEN).values_list("chosen_at", flat=True)
    return study.created_at, *imports, *written


def in_use(model: type[E], study: Study) -> QuerySet[E]:
    """What was imported, and what the current runs wrote. What is both counts once, as the import."""
    live: QuerySet[Any] = model._default_manager.filter(study=study, retired=False)
    if not (runs := [key for product, key in current_run_ids(study).items() if product in WRITTEN]):
        return live.filter(run=None)
    return live.filter(Q(run=None) | (Q(run__in=runs) & ~Q(digest__in=live.filter(run=None).values("digest"))))


@kept_while(data_stamp, 64)
def count_of(study: Study, model: type[Entry]) -> int:
    return in_use(model, study).count()


@kept_while(data_stamp, 64)
def hash_of(study: Study, model: type[Entry]) -> str:
    """Of all such entries in use, whatever experts have said of them."""
    return digest(list(in_use(model, study).values_list("digest", flat=True)))


def traits_named(study: Study, names: Sequence[str]) -> list[Trait]:
    """In the study's order. No names means all of them."""
    traits, wanted = list(study.traits.all()), {fold(name): name for name in names}
    known = {fold(name) for trait in traits for name in (trait.name, trait.also_called)}
    if unknown := [name for key, name in wanted.items() if key not in known]:
        raise TriadError(f"This study has no trait “{unknown[0]}”. It has {', '.join(map(str, traits)) or 'none yet'}.")
    return [trait for trait in traits if not wanted or wanted.keys() & {fold(trait.name), fold(trait.also_called)}]


class Corpus:
    """The pairs and questions, and what experts are shown of their situations."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.facets = {facet.pk: facet for facet in Facet.objects.filter(trait__study=study).select_related("trait")}
        self._shown: dict[int, dict[str, Any]] = {}
        for facet in self.facets.values():
            shown = self._shown.setdefault(facet.trait_id, {"trait": facet.trait.description(), "facets": []})
            shown["facets"].append(facet.description())
        for shown in self._shown.values():
            # It appears with the first row that names no facet, which must not change what experts have voted on.
            shown["facets"] = [each for each in shown["facets"] if each["name"] != GENERAL] or shown["facets"]
        self._digesters = {trait: digester(partial(self.content, trait)) for trait in self._shown}
        self.content_hash, self.rows = cache(self._content_hash), cache(self._rows)

    @cached_property
    def texts(self) -> dict[int, str]:
        return dict(Situation.objects.filter(study=self.study).values_list("pk", "text"))

    def content(self, trait: int, situation: str) -> dict[str, Any]:
        return {"situation": situation} | self._shown[trait]

    def _content_hash(self, trait: int, situation: int) -> str:
        return self._digesters[trait](self.texts[situation])

    def _rows(self, model: type[ContrastPair | ProbingQuestion]) -> list[tuple[int, str, int | None, int]]:
        """The id, digest, situation and facet of each, by digest: the shards that write them end in any order."""
        rows: QuerySet[Any] = in_use(model, self.study)
        return sorted(rows.order_by().values_list("pk", "digest", "situation", "facet"), key=lambda row: row[1])

    @cached_property
    def claims(self) -> dict[tuple[int, int], Facet]:
        """By situation and trait, the facet that anything claims for it."""
        sources: list[QuerySet[Any]] = [
            in_use(model, self.study) for model in (ProbingQuestion, ContrastPair, Suggestion)
        ]
        return {
            (situation, self.facets[facet].trait_id): self.facets[facet]
            for entries in sources
            for situation, facet in entries.values_list("situation", "facet").order_by().distinct()
            if situation
        }

    @cached_property
    def sample(self) -> set[str] | None:
        """The digests of the pairs in the current sample, if there is one."""
        run = current_run_ids(self.study).get("sample")
        return set(SampledPair.objects.filter(run=run).values_list("pair__digest", flat=True)) if run else None


@kept_while(data_stamp, 4)
def corpus_of(study: Study) -> Corpus:
    return Corpus(study)
