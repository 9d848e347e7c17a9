"""The persona stages' material, under the names that `load` reads, and their results."""

import math
from collections.abc import Iterator
from typing import Any

from django.db.models import F

from accounts.datasets import dataset
from accounts.models import Study
from pipeline.streams import JSON, Rows
from studies.corpus.contents import in_use
from studies.personas import arrays
from studies.personas.bst import answered
from studies.personas.comparison import MEASURES
from studies.personas.material import BstQuestion, InventoryItem, Persona, Probe, Turn
from studies.personas.sampling import UNTYPED
from studies.personas.tables import expression_of
from studies.personas.triplets import standing_of
from workers.current import current_runs
from workers.models import Run

Row = dict[str, Any]
CHUNK = 2000
ESTIMATE = {"value": float, "low": float, "high": float}
RUN = {"run": int, "sample": int, "status": str}
PATH = {"start": int, "end": int, "group": str, "deviation": float, "method": str, "layer": int}


def _current(study: Study, product: str) -> Iterator[tuple[Run, Row]]:
    """The product's run, if there is one, and the columns that name it."""
    if run := current_runs(study).get(product):
        yield run, {"run": run.pk, **standing_of(run)}


@dataset("A persona in use.", id=int, persona=str, name=str, type=str, group=str, source=str)
def personas(study: Study) -> Rows:
    return in_use(Persona, study).values("id", "name", "type", "group", "source", persona=F("text")).iterator(CHUNK)


@dataset("An open question that personas answer while their vectors are read.", probe=str, source=str)
def probes(study: Study) -> Rows:
    return in_use(Probe, study).values("source", probe=F("text")).iterator(CHUNK)


@dataset(
    "A question of the behaviour test. An open one has no options.",
    construct=str,
    question=str,
    options=[str],
    source=str,
)
def bst_questions(study: Study) -> Rows:
    return in_use(BstQuestion, study).values("construct", "options", "source", question=F("text")).iterator(CHUNK)


@dataset("An inventory item.", item=str, trait=str, keyed=str, source=str)
def inventory(study: Study) -> Iterator[Row]:
    for each in in_use(InventoryItem, study).iterator(CHUNK):
        yield {
            "item": each.text,
            "trait": each.trait,
            "keyed": "minus" if each.reversed else "plus",
            "source": each.source,
        }


@dataset("What the user says at one turn of every steered dialogue.", turn=str, source=str)
def turns(study: Study) -> Rows:
    return in_use(Turn, study).order_by("position").values("source", turn=F("text")).iterator(CHUNK)


@dataset(
    "A persona in the sample, with its replies to the probes. Other datasets name it by its number.",
    **RUN, number=int, persona_id=int, persona=str, type=str, type_source=str, validation=bool, curvature=float,
    replies=[str],
)  # fmt: skip
def persona_sample(study: Study) -> Iterator[Row]:
    for run, about in _current(study, "persona vectors"):
        geometry = current_runs(study).get("manifold")
        measured = (
            arrays.fetch(geometry, "curvature").tolist()
            if geometry and geometry.inputs["persona vectors"] == run.pk
            else []
        )
        curvature = {number: value for number, value in enumerate(measured) if not math.isnan(value)}
        columns = ("number", "persona_id", "type", "validation", "replies")
        for row in run.members.values(*columns, text=F("persona__text"), own=F("persona__type")).iterator(500):
            source = "import" if row["own"] else None if row["type"] in ("", UNTYPED) else "model"
            more = {"persona": row["text"], "type_source": source, "curvature": curvature.get(row["number"])}
            yield about | {name: row[name] for name in columns} | more


@dataset("A persona's answer to one question of the behaviour test.", **RUN, number=int, question=str, answer=str)
def bst_answers(study: Study) -> Iterator[Row]:
    for run, about in _current(study, "BST answers"):
        for number, *own in run.bst_answers.values_list("number", "choices", "replies").iterator(200):
            yield from (about | {"number": number} | each for each in answered(run, *own))


@dataset(
    "Three personas' numbers: by the model's behaviour, the positive is nearer to the anchor than the negative.",
    **RUN, labels=str, label_source=str, margin=float, anchor=int, positive=int, negative=int, near=float, far=float,
)  # fmt: skip
def triplets(study: Study) -> Iterator[Row]:
    for run, about in _current(study, "triplets"):
        for each in run.summary["sets"]:
            shared = about | {"label_source": "model" if "margin" in each else "import", "margin": each.get("margin")}
            rows = run.triplets.filter(labels=each["labels"])
            yield from (
                shared | row
                for row in rows.values("labels", "anchor", "positive", "negative", "near", "far").iterator(CHUNK)
            )


@dataset(
    "A distance's triplet consistency rate, and its gain over the first row of its table, with 95% intervals.",
    **RUN, table=str, labels=str, distance=str, tcr=ESTIMATE, gain=ESTIMATE,
)  # fmt: skip
def tcr(study: Study) -> Iterator[Row]:
    def rows(about: Row, table: str, labels: str, rates: list[Row]) -> Iterator[Row]:
        return (about | {"table": table, "labels": labels} | each for each in rates)

    for run, about in _current(study, "triplet consistency"):
        for each in run.summary["tables"]:
            yield from rows(about, "distances", each["labels"], each["rates"])
        for at, each in enumerate(run.summary["quartiles"], 1):
            yield from rows(about, f"deviation quartile {at}", run.summary["main"], each["rates"])
        yield from rows(about, "ablations", run.summary["main"], run.summary["ablations"])
    for run, about in _current(study, "tuned distance"):
        for each in run.summary["tables"]:
            yield from rows(about, "held out: pooling and layer", each["labels"], each["reading"])
            yield from rows(about, "held out: metric", each["labels"], each["metric"])


@dataset(
    "A steering method's mean scores on a group of pairs, and their differences from the geodesic's.",
    **RUN, group=str, method=str, pairs=int,
    **{name + ending: ESTIMATE for name in MEASURES for ending in ("", "_change")},
)  # fmt: skip
def steering(study: Study) -> Iterator[Row]:
    for run, about in _current(study, "dialogues"):
        yield from (about | row for row in run.summary["table"])


@dataset(
    "What the steered model said at one point of a path. The expression score is an LLM's.",
    **RUN, id=int, **PATH, point=int, share=float, turns=[str], replies=[str], traits=JSON, consistency=float,
    repetition=float, expression=int,
)  # fmt: skip
def dialogues(study: Study) -> Iterator[Row]:
    for run, about in _current(study, "dialogues"):
        judged = expression_of(run)
        scores = dict(judged.expressions.values_list("dialogue", "score")) if judged else {}
        own = ("id", "point", "share", "replies", "traits", "consistency", "repetition")
        for row in run.dialogues.values(*own, **{name: F(f"path__{name}") for name in PATH}).iterator(200):
            yield about | row | {"turns": run.summary["turns"], "expression": scores.get(row["id"])}


DATASETS = {
    "personas": personas,
    "probes": probes,
    "bst_questions": bst_questions,
    "inventory": inventory,
    "turns": turns,
    "persona_sample": persona_sample,
    "bst_answers": bst_answers,
    "triplets": triplets,
    "tcr": tcr,
    "steering": steering,
    "dialogues": dialogues,
}
