from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import render

from accounts.access import READERS, StudyRequest, study_view
from pipeline.evaluation.items import ChoiceItem
from studies import paper
from studies.corpus.gate import in_use
from studies.evaluation import charts
from studies.evaluation.models import AbilityItem, TraitItem
from studies.evaluation.running import SCORINGS
from studies.evaluation.status import statuses
from studies.results import requested_run
from workers.current import ancestry
from workers.models import Run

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


@study_view(READERS)
def selection(request: StudyRequest) -> HttpResponse:
    return render(request, "evaluation/selection.html", _page(request, "selection"))


@study_view(READERS)
def situation(request: StudyRequest) -> HttpResponse:
    context = _page(request, "situation results")
    for table in context["tables"]:
        table["chart"] = charts.dose_response(table)
        for row in table["rows"]:
            row["paper"] = paper.SITUATION.get(table["trait"], {}).get((row["method"], row["alpha"]))
            row["change"] = row[f"{table['measure']}_change"]
    return render(request, "evaluation/situation.html", context)


@study_view(READERS)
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


@study_view(READERS)
def responses(request: StudyRequest) -> HttpResponse:
    run: Run | None = requested_run(request)
    if run is None or "tables" not in run.summary:
        raise Http404
    context, trait = _page(request, run.product), request.GET.get("trait", "").replace("\0", "")
    found = run.responses.filter(scoring=context["scoring"], trait__in=["", trait])
    if request.GET.get("only") == "invalid":
        found = found.exclude(invalid="")
    page = Paginator(found.order_by("item").values_list("item", flat=True).distinct(), ITEMS_PER_PAGE).get_page(
        request.GET.get("page")
    )
    items: dict[int, ChoiceItem]
    if run.product == "situation results":
        items = {item.pk: item.as_choice(0) for item in TraitItem.objects.filter(pk__in=list(page))}
    else:
        items = {item.pk: item.as_choice() for item in AbilityItem.objects.filter(pk__in=list(page))}
    shown = list(found.filter(item__in=items))
    cases = [(item, [each for each in shown if each.item == key]) for key, item in items.items()]
    return render(request, "evaluation/responses.html", context | {"page": page, "cases": cases, "trait": trait})
