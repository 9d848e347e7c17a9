"""A run's triplets as arrays, and their sample for experts."""

import random
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from django.db.models import Count, F, Q

from accounts.models import Study
from annotation.models import Item, Status
from annotation.rounds import rounds_of
from annotation.tasks import TRIPLET_VALIDATION, Draft, triplet_draft
from pipeline.errors import TriadError
from studies.corpus.gate import AUDITED, PROVISIONAL, STALE
from studies.personas.bst import answered
from workers.current import ancestry, current_runs, why_stale
from workers.models import Run
from workers.stages import Json

QUESTIONS_SHOWN = 6


def triplets_of(run: Run) -> dict[str, np.ndarray]:
    """By kind of label."""
    rows = run.triplets.values_list("anchor", "positive", "negative")
    return {
        each["labels"]: np.array(list(rows.filter(labels=each["labels"])))
        for each in run.summary["sets"]
        if each["triplets"]
    }


def drafts(study: Study) -> list[Draft]:
    """Of the main kind of label. Experts see a random few questions, not those that favour the system's answer."""
    run = current_runs(study).get("triplets")
    answers = run and ancestry(run).get("BST answers")
    if not run or not answers or not answers.bst_answers.exists():
        raise TriadError("There are no triplets with answers to read. Run the stages up to “Mine triplets” first.")
    return list(_drafts(run, answers))


def _drafts(run: Run, answers: Run) -> Iterator[Draft]:
    said = {
        number: answered(answers, *own)
        for number, *own in answers.bst_answers.values_list("number", "choices", "replies")
    }
    questions = len(said[0])
    for triplet in run.triplets.filter(labels=run.summary["main"]).values_list("anchor", "positive", "negative"):
        shown = sorted(random.Random(str(triplet)).sample(range(questions), min(QUESTIONS_SHOWN, questions)))
        anchor, positive, negative = ([said[number][at] for at in shown] for number in triplet)
        if positive != negative:
            title, subject = "Personas {}, {} and {}".format(triplet[0], *sorted(triplet[1:])), {"run": run.pk}
            yield triplet_draft(anchor=anchor, positive=positive, negative=negative, title=title, subject=subject)


@dataclass(frozen=True)
class Validation:
    """How far experts have come with the latest sample of a run's triplets."""

    round: int | None = None
    items: int = 0
    decided: int = 0
    agreeing: int = 0

    @property
    def status(self) -> str:
        return AUDITED if self.items and self.decided == self.items else PROVISIONAL


def validation_of(triplets: Run) -> Validation:
    rounds = rounds_of(triplets.study).filter(task_name=TRIPLET_VALIDATION.name)
    items = Item.objects.filter(round__in=rounds, subject__run=triplets.pk, gold_label="")
    decided = Q(status=Status.DECIDED)
    counts = {
        "items": Count("id"),
        "decided": Count("id", filter=decided),
        "agreeing": Count("id", filter=decided & Q(outcome=F("system_label"))),
    }
    latest = items.values("round").annotate(**counts).order_by("round").last()
    return Validation(**latest) if latest else Validation()


def standing_of(run: Run) -> Json:
    """Of any persona result: the run that numbers its personas, and its status, if it is stale or rests on triplets."""
    runs = ancestry(run)
    gate = validation_of(runs["triplets"]).status if "triplets" in runs else None
    return {"sample": runs["persona vectors"].pk, "status": STALE if why_stale(run.study, [run]) else gate}
