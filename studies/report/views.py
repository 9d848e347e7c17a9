from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.safestring import mark_safe

from accounts.access import READERS, StudyRequest, studies_of, study_for
from accounts.downloads import attachment
from accounts.models import Role, Study, User
from annotation.blindness import refuse_reviewer
from pipeline.errors import TriadError
from studies.report.comparing import Comparison, compare
from studies.report.document import Report
from studies.report.formats import cell_html, source_html
from studies.results import results_view


@results_view
def page(request: StudyRequest) -> HttpResponse:
    return render(request, "report/page.html", Report(request.study).context())


def as_file(request: HttpRequest, study: Study, name: str) -> HttpResponseBase:
    try:
        content, media_type = Report(study).file(name, request.build_absolute_uri("/").rstrip("/"))
    except TriadError as error:
        raise Http404(str(error)) from error
    return attachment([content], f"{study.slug}-{name}", media_type)


@results_view
def file(request: StudyRequest, name: str) -> HttpResponseBase:
    return as_file(request, request.study, name)


def compared(user: User, study: Study, slug: str) -> tuple[Study, Comparison]:
    other = study_for(user, slug.replace("\0", ""), READERS)[0]
    refuse_reviewer(other, user)
    return other, compare(study, other)


@results_view
def comparison(request: StudyRequest) -> HttpResponse:
    reviewing = request.user.memberships.filter(role=Role.REVIEWER).values("study")
    others = list(studies_of(request.user).exclude(pk=request.study.pk).exclude(pk__in=reviewing))
    context: dict[str, object] = {"others": others}
    if slug := request.GET.get("with", others[0].slug if len(others) == 1 else ""):
        other, found = compared(request.user, request.study, slug)
        rows = [
            (
                *key,
                [
                    row and (mark_safe(cell_html(row.cells[-1], row.source, "")), source_html(row.source, ""))
                    for row in both
                ],
            )
            for key, both in found.rows.items()
        ]
        context |= {
            "other": other,
            "found": found,
            "rows": rows,
            "heads": zip((request.study, other), found.models, strict=True),
        }
    return render(request, "report/compare.html", context)
