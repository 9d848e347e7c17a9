"""The corpus as rows, under the column names that `load` reads."""

from collections.abc import Callable, Iterable, Iterator
from heapq import merge
from itertools import groupby
from operator import itemgetter
from typing import Any, TypeVar

from django.db.models import QuerySet

from accounts.datasets import dataset
from accounts.models import Study
from pipeline.streams import CHUNK_ROWS, chunks
from studies.corpus.contents import Corpus, in_use
from studies.corpus.gate import Gate
from studies.corpus.models import ContrastPair, Paraphrase, ProbingQuestion, Situation, Suggestion

Rows = Iterator[dict[str, Any]]
LABEL = dict.fromkeys(("trait", "facet", "status", "label_source", "expert_facet"), str)
UNLABELLED = dict.fromkeys(LABEL, "")
T = TypeVar("T")


class ChunkGate(Gate):
    """Holds the texts of a few situations at a time, where a plain gate holds them all."""

    def __init__(self, study: Study) -> None:
        super().__init__(Corpus(study))

    def along(self, rows: Iterable[T], situation: Callable[[T], int | None]) -> Iterator[T]:
        """Yields each row while the gate can be asked about its situation."""
        for chunk in chunks(rows):
            if self._decided:
                texts = Situation.objects.filter(pk__in=set(filter(None, map(situation, chunk)))).values_list(
                    "pk", "text"
                )
                self.corpus.texts = dict(texts)
                self.corpus.content_hash.cache_clear()
            self.status.cache_clear()
            yield from chunk


def label(gate: Gate, situation: int | None, facet_id: int, source: str) -> dict[str, str]:
    facet, decision = gate.facets[facet_id], gate.decision(situation, facet_id)
    return {
        "trait": facet.trait.name,
        "facet": facet.name,
        "status": gate.status(situation, facet_id),
        "label_source": decision.source if decision else "model" if source.startswith("model") else "import",
        "expert_facet": decision.label if decision else "",
    }


@dataset(
    "A trait or one of its facets, with both poles.",
    trait=str, facet=str, also_called=str, definition=str, high=str, low=str, source=str,
)  # fmt: skip
def traits(study: Study) -> Rows:
    for trait in study.traits.prefetch_related("facets"):
        for each in (trait, *trait.facets.all()):
            names = {"trait": trait.name, "facet": "" if each is trait else each.name}
            yield names | {name: getattr(each, name) for name in ("also_called", "definition", "high", "low", "source")}


@dataset(
    "A situation, once for each facet that is suggested for it, or that its pairs have.",
    id=str, category=str, situation=str, source=str, **LABEL,
)  # fmt: skip
def situations(study: Study) -> Rows:
    gate = ChunkGate(study)
    for key, row, claims in gate.along(_with_suggestions(study), itemgetter(0)):
        yield from (row | labelled for labelled in [label(gate, key, *claim) for claim in claims] or [UNLABELLED])


def _with_suggestions(study: Study) -> Iterator[tuple[int, dict[str, Any], list[tuple[int, str]]]]:
    """One with no suggestion has its pairs' facets, or its questions'. All are read in order, so none is held."""
    sources: list[QuerySet[Any]] = [in_use(model, study) for model in (ProbingQuestion, ContrastPair, Suggestion)]
    entries = in_use(Situation, study).values_list("pk", "key", "category", "text", "source")
    readers = [
        groupby(
            each.exclude(situation=None)
            .order_by("situation", "pk")
            .values_list("situation", "facet", "source")
            .iterator(CHUNK_ROWS),
            itemgetter(0),
        )
        for each in sources
    ]
    claimed = merge(
        *(((key, {row[1]: row[2] for row in rows}) for key, rows in each) for each in readers), key=itemgetter(0)
    )
    claim = next(claimed, None)
    for key, *values in entries.iterator(CHUNK_ROWS):
        claims = {}
        while claim and claim[0] <= key:
            claims, claim = claim[1] if claim[0] == key else {}, next(claimed, None)
        yield key, dict(zip(("id", "category", "situation", "source"), values, strict=True)), list(claims.items())


def _entries(gate: ChunkGate, model: type[ContrastPair | ProbingQuestion], columns: dict[str, str]) -> Rows:
    columns = {"situation_id": "situation__key", **columns, "source": "source"}
    rows = in_use(model, gate.study).values_list("pk", "situation", "facet", *columns.values()).iterator(CHUNK_ROWS)
    for key, situation, facet, *values in gate.along(rows, itemgetter(1)):
        yield {"id": key} | label(gate, situation, facet, values[-1]) | dict(zip(columns, values, strict=True))


@dataset(
    "A contrast pair: a clause with a high and a low reaction.",
    id=int, **LABEL, situation_id=str, clause=str, high=str, low=str, source=str, in_sample=bool,
)  # fmt: skip
def pairs(study: Study) -> Rows:
    gate = ChunkGate(study)
    for row in _entries(gate, ContrastPair, {name: name for name in ("clause", "high", "low", "digest")}):
        content = row.pop("digest")
        yield row | {"in_sample": None if gate.corpus.sample is None else content in gate.corpus.sample}


@dataset("An open question for probing.", id=int, **LABEL, situation_id=str, question=str, source=str)
def questions(study: Study) -> Rows:
    return _entries(ChunkGate(study), ProbingQuestion, {"question": "text"})


@dataset(
    "A contrast pair in other words.",
    id=int, pair=int, original_clause=str, original_high=str, clause=str, high=str, low=str, source=str,
)  # fmt: skip
def paraphrases(study: Study) -> Rows:
    fields = ("id", "pair", "pair__clause", "pair__high", "clause", "high", "low", "source")
    for values in in_use(Paraphrase, study).filter(pair__retired=False).values_list(*fields).iterator(CHUNK_ROWS):
        yield dict(zip(paraphrases.columns, values, strict=True))


DATASETS = {
    "traits": traits,
    "situations": situations,
    "pairs": pairs,
    "paraphrases": paraphrases,
    "questions": questions,
}
