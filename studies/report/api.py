from typing import TypedDict

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import READERS
from accounts.api import api_study, caller
from accounts.api.schema import Json, answers
from accounts.models import Study
from annotation.blindness import refuse_reviewer
from studies.report import views
from studies.report.document import Report
from studies.report.exhibits import Number, Row, Table
from studies.report.formats import records

SECTION = "Report"
MEDIA_TYPES = ("text/html", "text/csv", "application/x-tex", "image/svg+xml")


def _study(request: Request, slug: str) -> Study:
    refuse_reviewer(study := api_study(request, slug, READERS), caller(request))
    return study


class Contents(TypedDict):
    files: list[str]
    tables: dict[str, list[Json]]


@extend_schema(responses=answers(Contents), tags=[SECTION])
@api_view()
def contents(request: Request, slug: str) -> Response:
    """The report. `tables` has the rows of each table, and `files` what can be downloaded."""
    report = Report(_study(request, slug))
    tables = {
        each.name: records(each) for found in report.sections.values() for each in found if isinstance(each, Table)
    }
    return Response(Contents(files=report.file_names(), tables=tables))


@extend_schema(responses={(200, each): OpenApiTypes.BINARY for each in MEDIA_TYPES}, tags=[SECTION])
@api_view()
def file(request: Request, slug: str, file_name: str) -> HttpResponseBase:
    """Download the report as HTML, a table as LaTeX or CSV, or a figure as SVG."""
    return views.as_file(request, _study(request, slug), file_name)


class Compared(TypedDict):
    rows: list[Json]
    differences: list[str]


def _result(row: Row | None) -> Json | None:
    if row is None:
        return None
    cell, run = row.cells[-1], row.source.run
    found = {"value": cell.value, "low": cell.low, "high": cell.high} if isinstance(cell, Number) else {"value": cell}
    return found | {"status": row.source.status or None, "run": run and run.pk}


@extend_schema(responses=answers(Compared), tags=[SECTION])
@api_view()
def comparison(request: Request, slug: str, other: str) -> Response:
    """The main results of this study and another. `differences` are those of data and parameters, besides the model."""
    found = views.compared(caller(request), _study(request, slug), other)[1]
    rows = [
        {"about": about, "measure": measure, "this": _result(mine), "other": _result(theirs)}
        for (about, measure), (mine, theirs) in found.rows.items()
    ]
    return Response(Compared(rows=rows, differences=found.differences))
