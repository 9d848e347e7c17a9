"""Datasets and vectors over REST and from the export page."""

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request

from accounts.access import READERS, StudyRequest, study_for, study_view
from accounts.api import caller
from accounts.api.reading import query_of, read_query
from accounts.downloads import attachment
from accounts.models import Role, Study, User
from annotation.blindness import refuse_reviewer
from pipeline.errors import TriadError
from pipeline.streams import FORMATS
from studies.exports import MEDIA_TYPES, NAMES, SECTIONS, export, formats_of
from studies.vectors import VECTORS

SECTION = "Exports and releases"
ExportQuery = query_of({"names": serializers.BooleanField(help_text="For admins: usernames in place of pseudonyms.")})


def _file(study: Study, user: User, role: str, name: str, format: str, names: bool) -> HttpResponseBase:
    refuse_reviewer(study, user)
    if name not in NAMES:
        raise Http404(f"There is no such dataset. Choose among {', '.join(NAMES)}.")
    if format not in formats_of(name):
        raise Http404(f"“{name}” does not come in that format. Choose {' or '.join(formats_of(name))}.")
    if names and role != Role.ADMIN:
        raise PermissionDenied("Only a study's admins may see reviewers' names.")
    content = export(study=study, name=name, format=format, names=names)
    return attachment(content, f"{study.slug}-{name}{'-with-names' if names else ''}.{format}", MEDIA_TYPES[format])


@study_view(READERS)
def export_page(request: StudyRequest) -> HttpResponse:
    refuse_reviewer(request.study, request.user)
    return render(request, "studies/exports.html", {"sections": SECTIONS, "formats": FORMATS, "vectors": VECTORS})


@study_view(READERS)
def export_file(request: StudyRequest, name: str, format: str) -> HttpResponseBase:
    try:
        return _file(request.study, request.user, request.role, name, format, request.GET.get("names") == "true")
    except TriadError as error:
        messages.error(request, str(error))
        return redirect("exports", request.study.slug)


@extend_schema(
    tags=[SECTION],
    parameters=[
        OpenApiParameter("name", str, "path", enum=NAMES),
        OpenApiParameter("format_name", str, "path", enum=list(MEDIA_TYPES)),
        ExportQuery,
    ],
    responses={(200, media_type): OpenApiTypes.BINARY for media_type in MEDIA_TYPES.values()},
)
@api_view()
def export_route(request: Request, slug: str, name: str, format_name: str) -> HttpResponseBase:
    """Download a dataset or vectors. Vectors come as safetensors, and datasets in the other formats."""
    study, role = study_for(caller(request), slug, READERS)
    names = read_query(request, ExportQuery).get("names", False)
    return _file(study, caller(request), role, name, format_name, names)
