"""The results page of each stage that builds the corpus."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render

from accounts.access import StudyRequest
from accounts.paging import page_of
from studies.corpus.gate import Gate, gate_of
from studies.corpus.models import ContrastPair, Paraphrase, ProbingQuestion, Suggestion
from studies.corpus.views import labelled
from studies.llm.usage import usage
from studies.results import asked_trait, requested_run, results_view
from workers.current import why_stale
from workers.models import Run
from workers.stages import all_stages

KINDS = {
    "suggestions": "situations",
    "pairs": "pairs",
    "sample": "pairs",
    "questions": "questions",
    "paraphrases": "pairs",
}
"""For each product, the corpus table that its rows are shown in."""


def _rows(run: Run) -> QuerySet[Any]:
    made: dict[str, QuerySet[Any]] = {
        "suggestions": Suggestion.objects.filter(run=run).select_related("situation"),
        "pairs": ContrastPair.objects.filter(run=run),
        "sample": ContrastPair.objects.filter(pk__in=run.sampled_pairs.values("pair")),
        "questions": ProbingQuestion.objects.filter(run=run),
        "paraphrases": Paraphrase.objects.filter(run=run).select_related("pair"),
    }
    return made[run.product]


def _shown(gate: Gate, row: Any) -> tuple[object, list[dict[str, object]]]:
    entry = {"text": row.situation.text, "source": row.source} if isinstance(row, Suggestion) else row
    return entry, [labelled(gate, row.pair if isinstance(row, Paraphrase) else row)]


@results_view
def corpus_run(request: StudyRequest, product: str) -> HttpResponse:
    run, trait = requested_run(request, product), asked_trait(request)
    stage = next(each for each in all_stages() if each.makes == product)
    context: dict[str, Any] = {"stage": stage, "run": run, "kind": KINDS[product]}
    if run:
        gate, found = gate_of(request.study), _rows(run)
        if trait:
            found = found.filter(**{f"{'pair__' if found.model is Paraphrase else ''}facet__trait__name": trait})
        page = page_of(request, found)
        context |= {
            "page": page,
            "rows": [_shown(gate, row) for row in page],
            "facets": [each for each in run.summary["facets"] if trait in ("", each["trait"])],
            "stale": why_stale(request.study, [run]),
            "usage": usage(run.llm_calls.all()),
        }
    return render(request, "llm/corpus_run.html", context)
