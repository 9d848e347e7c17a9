"""The first gate: which of the corpus the experts' facet labels let through. Stages may run ahead of them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from accounts.memo import kept_while
from accounts.models import Study
from annotation.outcomes import Decision, decisions, decisions_stamp
from annotation.tasks import FACET_LABELLING, NONE, Draft
from pipeline.digest import digest
from studies.corpus.contents import Corpus, corpus_of, data_stamp, traits_named
from studies.corpus.models import GENERAL, ContrastPair, Facet, ProbingQuestion, Trait

PROVISIONAL, AUDITED, REJECTED, STALE = "provisional", "audited", "rejected", "stale"


@dataclass(frozen=True)
class Selection:
    """The entries of one trait that stages may use."""

    trait: Trait
    ids: list[int]
    digest: str
    audited: bool


class Gate:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus, self.study, self.facets = corpus, corpus.study, corpus.facets
        self._decided = decisions(self.study, [FACET_LABELLING])
        self.status, self._selections = cache(self._status), cache(self._select)

    def decision(self, situation: int | None, facet: int) -> Decision | None:
        """What experts said of the situation, for the facet's trait."""
        if situation is None or not self._decided:
            return None
        return self._decided.get(self.corpus.content_hash(self.facets[facet].trait_id, situation))

    def _status(self, situation: int | None, facet: int) -> str:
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

    def usable(
        self, model: type[ContrastPair | ProbingQuestion], traits: Sequence[str] = (), *, sampled: bool = True
    ) -> list[Selection]:
        """For each of these traits that has any. Pairs keep to the current sample, unless `sampled` is off."""
        found = self._selections(model, sampled and model is ContrastPair and self.corpus.sample is not None)
        return [Selection(each, *found[each.pk]) for each in traits_named(self.study, traits) if each.pk in found]

    def _select(
        self, model: type[ContrastPair | ProbingQuestion], sampled: bool
    ) -> dict[int, tuple[list[int], str, bool]]:
        sample, traits = self.corpus.sample or set(), {key: facet.trait_id for key, facet in self.facets.items()}
        found: dict[int, list[tuple[int, str, bool]]] = defaultdict(list)
        for key, content, situation, facet in self.corpus.rows(model):
            if (status := self.status(situation, facet)) != REJECTED and (not sampled or content in sample):
                found[traits[facet]].append((key, content, status == AUDITED or situation is None))
        columns = {trait: list(zip(*rows, strict=True)) for trait, rows in found.items()}
        return {trait: (sorted(keys), digest(texts), all(audited)) for trait, (keys, texts, audited) in columns.items()}

    def audited_traits(self) -> set[int]:
        """Those whose every pair and question in use rests on a situation that experts have kept."""
        selections = [*self.usable(ContrastPair), *self.usable(ProbingQuestion)]
        return {each.trait.pk for each in selections} - {each.trait.pk for each in selections if not each.audited}

    def drafts(self) -> list[Draft]:
        texts = self.corpus.texts
        return [
            Draft(
                self.corpus.content(trait, texts[situation]),
                texts[situation],
                facet.trait.name,
                "" if facet.name == GENERAL else facet.name,
                {"situation": situation},
            )
            for (situation, trait), facet in sorted(self.corpus.claims.items())
        ]


@kept_while(lambda study: (data_stamp(study), decisions_stamp((study, (FACET_LABELLING,)))), 4)
def gate_of(study: Study) -> Gate:
    return Gate(corpus_of(study))


def selection_hash(selections: Sequence[Selection]) -> str:
    return digest([each.digest for each in selections])
