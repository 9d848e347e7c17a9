from typing import Any

from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render

from accounts.access import StudyRequest
from studies.corpus.contents import in_use
from studies.corpus.gate import Gate, gate_of
from studies.corpus.models import ContrastPair, ProbingQuestion, Situation, Suggestion
from studies.results import asked_trait, results_view

PAGE = 50


@results_view
def situations(request: StudyRequest) -> HttpResponse:
    gate, found, suggestions = (
        gate_of(request.study),
        in_use(Situation, request.study),
        in_use(Suggestion, request.study),
    )
    if trait := asked_trait(request):
        found = found.filter(pk__in=suggestions.filter(facet__trait__name=trait).values("situation"))
    page = Paginator(found, PAGE).get_page(request.GET.get("page"))
    shown = list(suggestions.filter(situation__in=list(page)))
    rows = [(each, [labelled(gate, one) for one in shown if one.situation_id == each.pk]) for each in page]
    return render(request, "studies/corpus.html", {"kind": "situations", "page": page, "rows": rows})


@results_view
def entries(request: StudyRequest, kind: str) -> HttpResponse:
    gate = gate_of(request.study)
    found: QuerySet[Any] = in_use(ContrastPair if kind == "pairs" else ProbingQuestion, request.study)
    if trait := asked_trait(request):
        found = found.filter(facet__trait__name=trait)
    page = Paginator(found, PAGE).get_page(request.GET.get("page"))
    rows = [(each, [labelled(gate, each)]) for each in page]
    return render(
        request, "studies/corpus.html", {"kind": kind, "page": page, "rows": rows, "sample": gate.corpus.sample}
    )


def labelled(gate: Gate, entry: Suggestion | ContrastPair | ProbingQuestion) -> dict[str, object]:
    about = (entry.situation_id, entry.facet_id)
    return {"facet": gate.facets[entry.facet_id], "status": gate.status(*about), "decision": gate.decision(*about)}
