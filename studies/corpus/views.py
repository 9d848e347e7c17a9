from collections import defaultdict
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render

from accounts.access import StudyRequest
from accounts.paging import page_of
from studies.corpus.contents import in_use
from studies.corpus.gate import Gate, gate_of
from studies.corpus.models import ContrastPair, Facet, ProbingQuestion, Situation, Suggestion
from studies.results import asked_trait, results_view


@results_view
def situations(request: StudyRequest) -> HttpResponse:
    gate, trait = gate_of(request.study), asked_trait(request)
    claims: dict[int, list[Facet]] = defaultdict(list)
    for (situation, _), facet in gate.corpus.claims.items():
        if trait in ("", facet.trait.name):
            claims[situation].append(facet)
    keys = [key for key in in_use(Situation, request.study).values_list("pk", flat=True) if not trait or key in claims]
    page = page_of(request, keys)
    rows = [
        (each, [_label(gate, each.pk, facet.pk) for facet in claims[each.pk]])
        for each in Situation.objects.filter(pk__in=list(page))
    ]
    return render(request, "studies/corpus.html", {"kind": "situations", "page": page, "rows": rows})


@results_view
def entries(request: StudyRequest, kind: str) -> HttpResponse:
    gate = gate_of(request.study)
    found: QuerySet[Any] = in_use(ContrastPair if kind == "pairs" else ProbingQuestion, request.study)
    if trait := asked_trait(request):
        found = found.filter(facet__trait__name=trait)
    page = page_of(request, found)
    rows = [(each, [labelled(gate, each)]) for each in page]
    return render(
        request, "studies/corpus.html", {"kind": kind, "page": page, "rows": rows, "sample": gate.corpus.sample}
    )


def labelled(gate: Gate, entry: Suggestion | ContrastPair | ProbingQuestion) -> dict[str, object]:
    return _label(gate, entry.situation_id, entry.facet_id)


def _label(gate: Gate, situation: int | None, facet: int) -> dict[str, object]:
    about = (situation, facet)
    return {"facet": gate.facets[facet], "status": gate.status(*about), "decision": gate.decision(*about)}
