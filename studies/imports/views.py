"""The Import pages: send a file, see how it will be read, and see what came of it."""

from dataclasses import replace
from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django_htmx.http import HttpResponseClientRefresh

from accounts.access import ADMINS, StudyRequest, study_view
from accounts.paging import page_of
from pipeline.errors import TriadError
from pipeline.tables import SeveralSheets
from studies.imports import uploads
from studies.imports.columns import Options, as_text
from studies.imports.forms import TITLES, FileForm, MappingForm
from studies.imports.importer import Outcome
from studies.imports.kinds import KINDS
from studies.imports.models import Upload
from studies.imports.templates import template
from workers.sweeper import unattended

LISTED_AT = {"traits", "situations", "pairs", "questions"}


@study_view(ADMINS, ["GET", "POST"])
def import_page(request: StudyRequest) -> HttpResponse:
    form = FileForm(request.POST or None, request.FILES or None, initial={"kind": request.GET.get("kind", "pairs")})
    if form.is_valid():
        return redirect(uploads.receive(study=request.study, by=request.user, **form.cleaned_data))
    batches = request.study.batches.published().order_by("-pk")
    page = page_of(request, batches)
    context = {"kind": "imports", "form": form, "kinds": TITLES, "page": page}
    return render(request, "imports/start.html", context | {"unfinished": request.study.uploads.exclude(path="")[:10]})


@study_view(ADMINS)
def template_file(request: StudyRequest) -> HttpResponse:
    if (kind := request.GET.get("kind", "pairs")) not in KINDS:
        raise Http404
    name, text = template(kind)
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(text, "text/csv" if name.endswith(".csv") else "application/json", headers=headers)


@study_view(ADMINS, ["GET", "POST"])
def upload_page(request: StudyRequest, key: int) -> HttpResponse:
    upload = get_object_or_404(request.study.uploads, pk=key)
    form = MappingForm(upload.kind, request.POST if request.method == "POST" else None)
    options, action = Options(**upload.options), request.POST.get("action")
    if "sheet" in request.GET:
        options = Options(sheet=request.GET["sheet"])
    if form.is_valid():
        options = form.options(dry_run=action != "import")
        if action:
            if upload.path:
                uploads.begin(upload=upload, options=options, by=request.user)
            return redirect(upload)
    context: dict[str, Any] = {"upload": upload, "title": KINDS[upload.kind].title, "run": upload.run}
    if upload.run and upload.run.active:
        return render(request, "imports/running.html", context | {"unattended": unattended(upload.run)})
    if request.htmx and request.method == "GET":
        return HttpResponseClientRefresh()
    outcome = Outcome(**upload.outcome or {})
    context |= {"outcome": outcome, "page": page_of(request, _by_cause(outcome))}
    if upload.state == "done":
        listed_at = upload.kind if upload.kind in LISTED_AT else "rounds" if upload.kind == "votes" else ""
        return render(request, "imports/done.html", context | {"listed_at": listed_at})
    return render(request, "imports/upload.html", context | _preview(upload, form, options))


def _by_cause(outcome: Outcome) -> list[tuple[str, list[int]]]:
    lines: dict[str, list[int]] = {}
    for each in outcome.problems:
        lines.setdefault(each["problem"], []).extend([each["line"]] if each["line"] else [])
    return list(lines.items())


def _preview(upload: Upload, form: MappingForm, options: Options) -> dict[str, Any]:
    try:
        reading = uploads.preview(upload, upload.kind, options)
    except SeveralSheets as error:  # the page shows which one it has taken, beside the others
        return _preview(upload, form, replace(options, sheet=error.first))
    except TriadError as error:
        return {"unreadable": as_text(str(error))}
    records, unread = reading.shown_records(), reading.unread.values()
    rows = [
        (line, [*record.values()], [as_text(cells[at][:100]) for at in unread])
        for (line, cells), record in zip(reading.table.rows, records, strict=True)
    ]
    context = {"reading": reading, "shown": [*records[0]] if records else [], "rows": rows}
    return context | {"form": form, "controls": form.show(reading), "credits": [form["credit"], form["licence"]]}
