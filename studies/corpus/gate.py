"""The first gate: which of the corpus the experts' facet labels let through. Stages may run ahead of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from django.db.models import Q, QuerySet

from accounts.models import Study
from annotation.outcomes import Decision, decisions
from annotation.tasks import FACET_LABELLING, NONE, Draft
from pipeline.digest import digest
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

PROVISIONAL, AUDITED, REJECTED, STALE = "provisional", "audited", "rejected", "stale"
E = TypeVar("E", bound=Entry)


def in_use(model: type[E], study: Study) -> QuerySet[E]:
    """What was imported, and what the current runs wrote. What is both counts once, as the import."""
    live: QuerySet[Any] = model._default_manager.filter(study=study, retired=False)
    written = Q(run__in=current_run_ids(study).values()) & ~Q(digest__in=live.filter(run=None).values("digest"))
    return live.filter(Q(run=None) | written)


def traits_named(study: Study, names: Sequence[str]) -> list[Trait]:
    """In the study's order. No names means all of them."""
    traits, wanted = list(study.traits.all()), {fold(name): name for name in names}
    known = {fold(name) for trait in traits for name in (trait.name, trait.also_called)}
    if unknown := [name for key, name in wanted.items() if key not in known]:
        raise TriadError(f"This study has no trait “{unknown[0]}”. It has {', '.join(map(str, traits)) or 'none yet'}.")
    return [trait for trait in traits if not wanted or wanted.keys() & {fold(trait.name), fold(trait.also_called)}]


@dataclass(frozen=True)
class Selection:
    """The entries of one trait that stages may use."""

    trait: Trait
    ids: list[int]
    digest: str
    audited: bool


class Gate:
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
        self._decided = decisions(study, [FACET_LABELLING])
        self._known: dict[tuple[int, int], Decision | None] = {}

    @cached_property
    def _texts(self) -> dict[int, str]:
        return dict(Situation.objects.filter(study=self.study).values_list("pk", "text"))

    def _content(self, situation: int, trait: int) -> dict[str, Any]:
        return {"situation": self._texts[situation]} | self._shown[trait]

    def decision(self, situation: int | None, facet: int) -> Decision | None:
        """What experts said of the situation, for the facet's trait."""
        if situation is None or not self._decided:
            return None
        key = (situation, self.facets[facet].trait_id)
        if key not in self._known:
            self._known[key] = self._decided.get(digest(self._content(*key)))
        return self._known[key]

    def status(self, situation: int | None, facet: int) -> str:
        """Text written for one facet is rejected if experts gave its situation another facet, or none."""
        decision = self.decision(situation, facet)
        if decision is None:
            return PROVISIONAL
        name = self.facets[facet].name
        return AUDITED if decision.label == name or (name == GENERAL and decision.label != NONE) else REJECTED

    def kept_facet(self, situation: int, facet: int) -> Facet | None:
        """The facet under which a suggested situation stands: the experts' choice, once they have made one."""
        suggested, decision = self.facets[facet], self.decision(situation, facet)
        if decision is None:
            return suggested
        chosen = (suggested.trait_id, decision.label)
        return next((each for each in self.facets.values() if (each.trait_id, each.name) == chosen), None)

    @cached_property
    def sample(self) -> set[str] | None:
        """The digests of the pairs in the current sample, if there is one."""
        run = current_run_ids(self.study).get("sample")
        return set(SampledPair.objects.filter(run=run).values_list("pair__digest", flat=True)) if run else None

    def usable(
        self, model: type[ContrastPair | ProbingQuestion], traits: Sequence[str] = (), *, sampled: bool = True
    ) -> list[Selection]:
        """For each of these traits that has any. Pairs keep to the current sample, unless `sampled` is off."""
        sample = self.sample if sampled and model is ContrastPair else None
        found: dict[Trait, list[tuple[int, str, bool]]] = {trait: [] for trait in traits_named(self.study, traits)}
        rows = in_use(model, self.study).values_list("pk", "digest", "situation", "facet")
        for key, content, situation, facet in rows:
            status, trait = self.status(situation, facet), self.facets[facet].trait
            if status != REJECTED and trait in found and (sample is None or content in sample):
                found[trait].append((key, content, status == AUDITED or situation is None))
        # The digests are sorted, since the shards of a run that writes pairs may finish in any order.
        return [
            Selection(
                trait, [row[0] for row in rows], digest(sorted(row[1] for row in rows)), all(row[2] for row in rows)
            )
            for trait, rows in found.items()
            if rows
        ]

    def audited_traits(self) -> set[int]:
        """Those whose every pair and question in use rests on a situation that experts have kept."""
        selections = [*self.usable(ContrastPair), *self.usable(ProbingQuestion)]
        return {each.trait.pk for each in selections} - {each.trait.pk for each in selections if not each.audited}

    def drafts(self) -> list[Draft]:
        """One item for each situation and each trait that anything claims it for."""
        claims = {}
        sources: list[QuerySet[Any]] = [
            in_use(model, self.study) for model in (ProbingQuestion, ContrastPair, Suggestion)
        ]
        for entries in sources:
            for situation, facet in entries.values_list("situation", "facet").order_by().distinct():
                if situation:
                    claims[situation, self.facets[facet].trait_id] = self.facets[facet]
        return [
            Draft(
                self._content(*key),
                self._texts[key[0]],
                facet.trait.name,
                "" if facet.name == GENERAL else facet.name,
                {"situation": key[0]},
            )
            for key, facet in sorted(claims.items())
        ]


def selection_hash(selections: Sequence[Selection]) -> str:
    return digest([each.digest for each in selections])
