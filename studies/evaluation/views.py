from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import render

from accounts.access import StudyRequest
from accounts.paging import page_of
from pipeline.evaluation.items import ChoiceItem
from studies import paper
from studies.corpus.contents import in_use
from studies.evaluation import charts
from studies.evaluation.models import AbilityItem, TraitItem
from studies.evaluation.running import SCORINGS
from studies.evaluation.status import statuses
from studies.evaluation.tables import random_count
from studies.features.models import Candidate
from studies.results import asked_trait, requested_run, results_view
from workers.current import Standing, ancestry, why_stale
from workers.models import Run, State

ITEMS_PER_PAGE = 10


def _page(request: StudyRequest, product: str) -> dict[str, Any]:
    """The run, and its tables in the chosen scoring mode, each with its feature and status."""
    run = requested_run(request, product)
    if run is None:
        return {"tables": []}
    status, stale = statuses(run)
    features = {
        each["name"]: each | {"status": status[each["name"]]} for each in ancestry(run)["selection"].summary["features"]
    }
    modes = {name: SCORINGS[name] for name in run.params.get("scoring", [])}
    scoring = request.GET.get("scoring") if request.GET.get("scoring") in modes else next(iter(modes), "")
    tables = [
        each | {"feature": features[each["trait"]]}
        for each in run.summary.get("tables", [])
        if each["scoring"] == scoring
    ]
    return {
        "run": run,
        "stale": stale,
        "features": features.values(),
        "modes": modes,
        "scoring": scoring,
        "tables": tables,
        "paper_model": paper.MODEL,
    }


def _shift(table: dict[str, Any]) -> dict[str, Any]:
    """A trait's Situation table, for a page."""
    published = paper.SITUATION.get(table["trait"], {})
    rows = [
        row | {"paper": published.get((row["method"], row["alpha"])), "change": row[f"{table['measure']}_change"]}
        for row in table["rows"]
    ]
    return table | {
        "rows": rows,
        "published": bool(published),
        "randoms": random_count(table),
        "chart": charts.dose_response(table),
    }


def evaluation_context(candidate: Candidate, known: list[Standing]) -> dict[str, Any]:
    """For a feature's page: its development score, and the latest tests in which it stood for its trait."""
    study, context = candidate.run.study, dict[str, Any]()
    done, chosen = study.runs.filter(state=State.DONE).order_by("-chosen_at"), []
    for choice in done.filter(product="selection"):
        for trait in choice.summary["features"]:
            if tried := next((each for each in trait["tried"] if each["candidate"] == candidate.pk), None):
                context.setdefault("trial", tried | {"run": choice, "chosen": trait["candidate"] == candidate.pk})
                chosen += [choice.pk] if trait["candidate"] == candidate.pk else []
    tests = list(done.filter(product__in=("situation results", "behaviour results")).defer("summary")) if chosen else []
    for name in ("situation", "behaviour"):
        own = (run for run in tests if run.product == f"{name} results" and run.inputs["selection"] in chosen)
        if run := next(own, None):
            tables = [each for each in run.summary["tables"] if each["trait"] == candidate.trait.name]
            for table in sorted(tables, key=lambda each: run.params["scoring"].index(each["scoring"]))[:1]:
                shown = _shift(table) if name == "situation" else table | {"chart": charts.gains_and_costs(table, 10)}
                context[name] = shown | {"run": run, "stale": why_stale(study, [run], known)}
    return context


@results_view
def selection(request: StudyRequest) -> HttpResponse:
    return render(request, "evaluation/selection.html", _page(request, "selection"))


@results_view
def situation(request: StudyRequest) -> HttpResponse:
    context = _page(request, "situation results")
    for table in context["tables"]:
        table |= _shift(table)
    return render(
        request,
        "evaluation/situation.html",
        context | {"published": any(each["published"] for each in context["tables"])},
    )


@results_view
def behaviour(request: StudyRequest) -> HttpResponse:
    context = _page(request, "behaviour results")
    table = next(
        (each for each in context["tables"] if each["trait"] == request.GET.get("trait")),
        next(iter(context["tables"]), None),
    )
    for row in table["rows"] if table else []:
        row["paper"] = paper.BEHAVIOUR.get(table["trait"] if table else "", {}).get(row["ability"])
        row["changes"] = [(row[name], charts.gain_bar(row[name])) for name in ("low_change", "high_change")]
    unknown = in_use(AbilityItem, request.study).exclude(unknown_labels=[]).values_list("unknown_labels", flat=True)
    return render(
        request,
        "evaluation/behaviour.html",
        context | {"table": table, "unknown": sorted({label for labels in unknown for label in labels})},
    )


@results_view
def responses(request: StudyRequest) -> HttpResponse:
    run: Run | None = requested_run(request)
    if run is None or "tables" not in run.summary:
        raise Http404
    context, trait = _page(request, run.product), asked_trait(request)
    found = run.responses.filter(scoring=context["scoring"], trait__in=["", trait])
    if request.GET.get("only") == "invalid":
        found = found.exclude(invalid="")
    page = page_of(request, found.order_by("item").values_list("item", flat=True).distinct(), ITEMS_PER_PAGE)
    items: dict[int, ChoiceItem]
    if run.product == "situation results":
        items = {item.pk: item.as_choice(0) for item in TraitItem.objects.filter(pk__in=list(page))}
    else:
        items = {item.pk: item.as_choice() for item in AbilityItem.objects.filter(pk__in=list(page))}
    shown = list(found.filter(item__in=items))
    cases = [(item, [each for each in shown if each.item == key]) for key, item in items.items()]
    return render(request, "evaluation/responses.html", context | {"page": page, "cases": cases, "trait": trait})
