"""The persona stages' data and results as pages."""

from collections.abc import Collection
from typing import Any

from django.db.models import Count, OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from accounts.access import StudyRequest
from accounts.paging import page_of
from studies.corpus.contents import in_use
from studies.personas import charts, paper
from studies.personas.bst import answered
from studies.personas.material import BstQuestion, InventoryItem, Persona, Probe, Turn
from studies.personas.models import Member, PersonaType
from studies.personas.tables import expression_of, steering_groups, tcr_tables
from studies.personas.triplets import validation_of
from studies.results import requested_run, results_view
from workers.current import ancestry, current_run_ids, why_stale
from workers.models import Run, State

MATERIAL: dict[str, Any] = {
    "personas": Persona,
    "probes": Probe,
    "bst_questions": BstQuestion,
    "inventory": InventoryItem,
    "turns": Turn,
}
Context = dict[str, Any]


def about(request: StudyRequest, run: Run | None) -> Context:
    """What every results page says of its run."""
    if run is None:
        return {}
    runs = ancestry(run)
    vectors = runs["persona vectors"]
    context = {"run": run, "vectors": vectors, "runs": runs, "stale": why_stale(request.study, [run])}
    context["paper"] = paper.nearest_to(vectors.params["model"])
    return context | ({"validation": validation_of(runs["triplets"])} if "triplets" in runs else {})


def _either(request: StudyRequest, *products: str) -> Run | None:
    """The run asked for, or else the current one of the first of these products that has any."""
    if (asked := requested_run(request)) and asked.product in products:
        return asked
    return next(filter(None, (requested_run(request, each) for each in products)), None)


def members_numbered(vectors: Run, numbers: Collection[int]) -> dict[int, Member]:
    found = vectors.members.filter(number__in=numbers).select_related("persona").defer("replies")
    return {each.number: each for each in found}


@results_view
def material(request: StudyRequest, kind: str) -> HttpResponse:
    rows, context = in_use(MATERIAL[kind], request.study), dict[str, Any](kind=kind)
    if kind == "personas":
        labelled = PersonaType.objects.filter(run=current_run_ids(request.study).get("persona types", 0))
        context["types"] = rows.values("type").annotate(count=Count("id")).order_by("-count")[:12]
        rows = rows.annotate(labelled=Subquery(labelled.filter(persona=OuterRef("pk")).values("type")))
    return render(
        request,
        "personas/material.html",
        context | {"page": page_of(request, rows.order_by("position") if kind == "turns" else rows)},
    )


@results_view
def vectors(request: StudyRequest) -> HttpResponse:
    context = about(request, run := requested_run(request, "persona vectors"))
    if run:
        context["page"] = page_of(request, run.members.select_related("persona").defer("replies"))
    return render(request, "personas/vectors.html", context)


@results_view
def member(request: StudyRequest, number: int) -> HttpResponse:
    """One persona, with all that it said."""
    run = requested_run(request, "persona vectors")
    found = get_object_or_404(Member.objects.select_related("persona"), run=run, number=number)
    context: Context = {"member": found, "probes": zip(found.run.summary.get("probes", []), found.replies, strict=True)}
    tests = request.study.runs.filter(product="BST answers", state=State.DONE).order_by("-chosen_at")
    answers = next((each for each in tests if each.inputs["persona vectors"] == found.run_id), None)
    if answers and (own := answers.bst_answers.filter(number=number).first()):
        context["answers"] = answered(answers, own.choices, own.replies)
    return render(request, "personas/member.html", context)


@results_view
def geometry(request: StudyRequest) -> HttpResponse:
    context = about(request, run := requested_run(request, "manifold"))
    if run:
        context |= charts.geometry_charts(run.summary)
    return render(request, "personas/geometry.html", context)


@results_view
def bst(request: StudyRequest) -> HttpResponse:
    context = about(request, run := _either(request, "BST answers", "BST pilot"))
    return render(request, "personas/bst.html", context | {"pilot": run and context["runs"].get("BST pilot")})


@results_view
def triplets(request: StudyRequest) -> HttpResponse:
    context = about(request, run := requested_run(request, "triplets"))
    if run:
        page = page_of(request, run.triplets.filter(labels=run.summary["main"]))
        named = {number for each in page for number in (each.anchor, each.positive, each.negative)}
        members = members_numbered(context["vectors"], named)
        rows = [([members[number] for number in (each.anchor, each.positive, each.negative)], each) for each in page]
        context |= {"page": page, "rows": rows}
    return render(request, "personas/triplets.html", context)


@results_view
def tcr(request: StudyRequest) -> HttpResponse:
    context = about(request, run := requested_run(request, "triplet consistency"))
    if run:
        context |= tcr_tables(run.summary, context["runs"]["triplets"].summary["sets"], context["paper"])
    return render(request, "personas/tcr.html", context)


@results_view
def tuned(request: StudyRequest) -> HttpResponse:
    return render(request, "personas/tuned.html", about(request, requested_run(request, "tuned distance")))


@results_view
def steering(request: StudyRequest) -> HttpResponse:
    run = _either(request, "dialogues", "paths", "expression scores")
    context = about(request, run)
    if run:
        runs = context["runs"]
        if spoken := runs.get("dialogues"):
            judged = runs.get("expression scores") or expression_of(spoken)
            context |= {"spoken": spoken, "judged": judged, "groups": steering_groups(spoken, judged, context["paper"])}
        context["page"] = page_of(request, runs["paths"].paths.filter(method="geodesic"))
        named = {number for each in context["page"] for number in (each.start, each.end)}
        members = members_numbered(context["vectors"], named)
        context["pairs"] = [(members[each.start], members[each.end], each) for each in context["page"]]
    return render(request, "personas/steering.html", context)
