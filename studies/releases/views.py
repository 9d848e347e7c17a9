import re

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import FileResponse, Http404, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render

from accounts.access import READERS, StudyRequest, study_view
from accounts.models import Role, Study, User
from annotation.blindness import refuse_reviewer
from annotation.rounds import rounds_of
from pipeline.errors import TriadError
from studies.releases.models import Release
from studies.releases.params import NAME, STAGE, ReleaseParams
from studies.releases.terms import citation, label_counts
from workers.forms import ParamsForm
from workers.runs import start_run

ZIP = "application/zip"


def release_for(study: Study, user: User, name: str) -> Release:
    refuse_reviewer(study, user)
    if re.fullmatch(NAME, name) and (release := study.releases.filter(name=name).first()):
        return release
    raise Http404("This study has no release of that name.")


def zip_of(release: Release) -> FileResponse:
    return FileResponse(release.open(), as_attachment=True, filename=release.file_name, content_type=ZIP)


@study_view(READERS, ["GET", "POST"])
def release_list(request: StudyRequest) -> HttpResponse:
    study, admin, posted = request.study, request.role == Role.ADMIN, request.method == "POST"
    if posted and not admin:
        raise PermissionDenied("Only a study's admins may freeze a release.")
    refuse_reviewer(study, request.user)
    releases, latest = study.releases.defer("manifest"), study.runs.filter(stage=STAGE).first()
    if asked := next((each for each in releases if str(each.run_id) == request.GET.get("run")), None):
        return redirect(asked)
    form = ParamsForm(ReleaseParams, request.POST if posted else None, latest.params | {"name": ""} if latest else {})
    if form.is_valid():
        try:
            return redirect(start_run(study=study, stage=STAGE, params=form.cleaned_data, by=request.user))
        except TriadError as error:
            form.add_error("name", str(error))
    context = {"releases": releases, "latest": latest, "open_rounds": rounds_of(study).filter(closed_at=None)}
    return render(request, "releases/list.html", context | {"form": form if admin else None})


@study_view(READERS)
def release_page(request: StudyRequest, name: str) -> HttpResponse:
    release = release_for(request.study, request.user, name)
    context = {"release": release, "citation": citation(release.manifest), "datasets": label_counts(release.manifest)}
    return render(request, "releases/release.html", context)


@study_view(READERS)
def release_file(request: StudyRequest, name: str) -> HttpResponseBase:
    release = release_for(request.study, request.user, name)
    try:
        return zip_of(release)
    except TriadError as error:
        messages.error(request, str(error))
        return redirect(release)
