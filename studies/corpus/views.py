from typing import Any

from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render

from accounts.access import READERS, StudyRequest, study_view
from studies.corpus.gate import Gate, in_use
from studies.corpus.models import ContrastPair, ProbingQuestion, Situation, Suggestion

PAGE = 50


@study_view(READERS)
def traits(request: StudyRequest) -> HttpResponse:
    return render(
        request, "studies/traits.html", {"kind": "traits", "traits": request.study.traits.prefetch_related("facets")}
    )


@study_view(READERS)
def situations(request: StudyRequest) -> HttpResponse:
    gate, found, suggestions = Gate(request.study), in_use(Situation, request.study), in_use(Suggestion, request.study)
    if trait := request.GET.get("trait", "").replace("\0", ""):
        found = found.filter(pk__in=suggestions.filter(facet__trait__name=trait).values("situation"))
    page = Paginator(found, PAGE).get_page(request.GET.get("page"))
    shown = list(suggestions.filter(situation__in=list(page)))
    rows = [(each, [labelled(gate, one) for one in shown if one.situation_id == each.pk]) for each in page]
    return render(request, "studies/corpus.html", {"kind": "situations", "page": page, "rows": rows})


@study_view(READERS)
def entries(request: StudyRequest, kind: str) -> HttpResponse:
    gate = Gate(request.study)
    found: QuerySet[Any] = in_use(ContrastPair if kind == "pairs" else ProbingQuestion, request.study)
    if trait := request.GET.get("trait", "").replace("\0", ""):
        found = found.filter(facet__trait__name=trait)
    page = Paginator(found, PAGE).get_page(request.GET.get("page"))
    rows = [(each, [labelled(gate, each)]) for each in page]
    return render(request, "studies/corpus.html", {"kind": kind, "page": page, "rows": rows, "sample": gate.sample})


def labelled(gate: Gate, entry: Suggestion | ContrastPair | ProbingQuestion) -> dict[str, object]:
    about = (entry.situation_id, entry.facet_id)
    return {"facet": gate.facets[entry.facet_id], "status": gate.status(*about), "decision": gate.decision(*about)}
