"""The corpus as rows, under the column names that `load` reads."""

from collections.abc import Iterator
from typing import Any

from accounts.datasets import dataset
from accounts.models import Study
from studies.corpus.gate import Gate, in_use
from studies.corpus.models import ContrastPair, ProbingQuestion, Situation, Suggestion

Rows = Iterator[dict[str, Any]]
LABEL = dict.fromkeys(("trait", "facet", "status", "label_source", "expert_facet"), str)
UNLABELLED = dict.fromkeys(LABEL, "")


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
    "A situation, once for each facet that it is suggested for.",
    id=str, category=str, situation=str, source=str, **LABEL,
)  # fmt: skip
def situations(study: Study) -> Rows:
    gate, suggested = Gate(study), dict[int, list[tuple[int, str]]]()
    for situation, facet, source in in_use(Suggestion, study).values_list("situation", "facet", "source"):
        suggested.setdefault(situation, []).append((facet, source))
    for each in in_use(Situation, study).iterator(2000):
        row = {"id": each.key, "category": each.category, "situation": each.text, "source": each.source}
        labels = [label(gate, each.pk, *suggestion) for suggestion in suggested.get(each.pk, [])]
        yield from (row | labelled for labelled in labels or [UNLABELLED])


def _entries(gate: Gate, model: type[ContrastPair | ProbingQuestion], columns: dict[str, str]) -> Rows:
    columns = {"situation_id": "situation__key", **columns, "source": "source"}
    for key, situation, facet, *values in (
        in_use(model, gate.study).values_list("pk", "situation", "facet", *columns.values()).iterator(2000)
    ):
        yield {"id": key} | label(gate, situation, facet, values[-1]) | dict(zip(columns, values, strict=True))


@dataset(
    "A contrast pair: a clause with a high and a low reaction.",
    id=int, **LABEL, situation_id=str, clause=str, high=str, low=str, source=str, in_sample=bool,
)  # fmt: skip
def pairs(study: Study) -> Rows:
    gate = Gate(study)
    for row in _entries(gate, ContrastPair, {name: name for name in ("clause", "high", "low", "digest")}):
        content = row.pop("digest")
        yield row | {"in_sample": None if gate.sample is None else content in gate.sample}


@dataset("An open question for probing.", id=int, **LABEL, situation_id=str, question=str, source=str)
def questions(study: Study) -> Rows:
    return _entries(Gate(study), ProbingQuestion, {"question": "text"})


DATASETS = {"traits": traits, "situations": situations, "pairs": pairs, "questions": questions}
