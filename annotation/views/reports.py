"""A round's report as pages, JSON and CSV."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from django.http import HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import render

from accounts.access import READERS, StudyRequest, study_view
from accounts.downloads import download
from annotation.models import Round
from annotation.reports import experts, report
from annotation.reports.data import RoundData
from annotation.reports.figure import Figure
from annotation.views.rounds import revealed_round


def _page(
    request: StudyRequest, round: Round, figures: Callable[[str], Iterable[Figure]], template: str
) -> HttpResponse:
    """`figures` gives those of a group, or more."""
    named = round.live_items.exclude(group="").order_by("group")
    groups = list(named.values_list("group", flat=True).distinct())
    group = request.GET.get("group", "") if request.GET.get("group") in groups else ""
    sections: dict[str, list[Figure]] = defaultdict(list)
    for figure in figures(group):
        if figure.group == group:
            sections[figure.section].append(figure)
        if not group and figure.group and (figure.section, figure.statistic) == ("agreement", "fleiss_kappa"):
            sections["groups"].append(figure)
    context: dict[str, Any] = {"round": round, "groups": groups, "group": group, "method": report.METHOD}
    return render(request, template, context | {"sections": dict(sections)})


@study_view(READERS)
def agreement(request: StudyRequest, number: int) -> HttpResponse:
    round = revealed_round(request, number)
    return _page(request, round, lambda _: report.round_overview(round), "annotation/report.html")


@study_view(READERS)
def reviewers(request: StudyRequest, number: int) -> HttpResponse:
    """The pairs grow with the square of the reviewers, so the page opens without them and then asks for them."""
    data, name = RoundData(revealed_round(request, number)), report.namer(request.role)
    part = experts.pairs if "pairs" in request.GET else experts.reviewers
    return _page(request, data.round, lambda group: part(data, group, name), "annotation/reviewers.html")


def as_file(round: Round, format: str) -> HttpResponseBase:
    """Files travel, so they carry pseudonyms whoever asks."""
    if format == "json":
        return JsonResponse(report.as_json(round, report.pseudonym))
    rows = (figure.as_row() for figure in report.all_figures(round, report.pseudonym))
    return download(rows, f"{round.study.slug}-round-{round.pk}-report", format)


@study_view(READERS)
def report_file(request: StudyRequest, number: int, format: str) -> HttpResponseBase:
    return as_file(revealed_round(request, number), format)
