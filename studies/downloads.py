"""Datasets over REST and from the export page."""

from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import render
from rest_framework.decorators import api_view
from rest_framework.request import Request

from accounts.access import READERS, StudyRequest, study_view
from accounts.api import api_study
from accounts.downloads import download
from accounts.models import Study
from studies.exports import DATASETS


def _dataset(study: Study, name: str, format: str) -> HttpResponseBase:
    if name not in DATASETS:
        raise Http404(f"There is no such dataset. Choose among {', '.join(DATASETS)}.")
    return download(DATASETS[name](study), f"{study.slug}-{name}", format, DATASETS[name].columns)


@study_view(READERS)
def export_page(request: StudyRequest) -> HttpResponse:
    return render(request, "studies/exports.html", {"datasets": DATASETS})


@study_view(READERS)
def export_file(request: StudyRequest, name: str, format: str) -> HttpResponseBase:
    return _dataset(request.study, name, format)


@api_view()
def export_route(request: Request, slug: str, name: str, format_name: str) -> HttpResponseBase:
    return _dataset(api_study(request, slug, READERS), name, format_name)
