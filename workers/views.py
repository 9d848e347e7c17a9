from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django_htmx.http import HttpResponseClientRefresh

from accounts.access import ADMINS, READERS, StudyRequest, study_view
from accounts.paging import page_of
from pipeline.errors import TriadError
from workers import runs
from workers.agenda import plan_stage, planned, run_everything
from workers.current import current_run_ids, current_runs
from workers.forecast import Forecaster, refuse_unfit
from workers.forms import ParamsForm
from workers.params import as_text
from workers.roster import roster, unserved
from workers.stages import PRESETS, Json, all_stages, stage_named
from workers.sweeper import unattended

LOG_LINES = 200


@study_view(ADMINS, ["GET", "POST"])
def start(request: StudyRequest, name: str) -> HttpResponse:
    stage = next((stage for stage in all_stages() if stage.name == name), None)
    if stage is None:
        raise Http404
    study, last = request.study, request.study.runs.filter(stage=name).first()
    presets = {title: preset[name] for title, preset in PRESETS.items() if preset.get(name)}
    plannable = stage.makes not in current_run_ids(study) and stage.plannable
    usual = planned(study).get(name) if plannable or not last else None
    initial = presets.get(request.GET.get("preset", ""), usual or (last.params if last else {}))
    form = ParamsForm(stage.params, request.POST if request.method == "POST" else None, initial)
    if request.htmx:
        forecast = Forecaster(study).forecast(stage, stage.params.parse(form.cleaned_data)) if form.is_valid() else None
        return render(request, "workers/_forecast.html", {"forecast": forecast})
    if form.is_valid():
        try:
            return _started(request, name, form.cleaned_data, plannable)
        except TriadError as error:
            form.add_error(None, str(error))
    context = {"stage": stage, "form": form, "last": last, "presets": presets, "plannable": plannable}
    return render(request, "workers/start.html", context | {"from_last": last and initial == last.params})


def _started(request: StudyRequest, stage: str, params: Json, plannable: bool) -> HttpResponse:
    """Until a stage has run, the plan keeps what was last asked of it."""
    asked: Json = {"study": request.study, "stage": stage, "params": params}
    if plannable and "_plan" in request.POST:
        plan_stage(**asked)
        return redirect("plan", request.study.slug)
    refuse_unfit(**asked)
    run = runs.start_run(**asked, by=request.user, fresh="_fresh" in request.POST)
    if plannable:
        plan_stage(**asked)
    if not run.active:
        messages.info(request, "An identical run had already finished, so its result is reused.")
    return redirect(run)


@study_view(READERS)
def run_list(request: StudyRequest) -> HttpResponse:
    page = page_of(request, request.study.runs.all())
    rows = [(run, stage_named(run.stage)) for run in page]
    context = {"page": page, "rows": rows, "current": current_runs(request.study).values()}
    return render(request, "workers/runs.html", context)


@study_view(READERS)
def run_page(request: StudyRequest, number: int) -> HttpResponse:
    run = get_object_or_404(request.study.runs, pk=number)
    if request.htmx and not run.active:
        return HttpResponseClientRefresh()
    stage = stage_named(run.stage)
    context = {
        "run": run,
        "stage": stage,
        "unattended": unattended(run),
        "log": list(run.log_lines.reverse()[:LOG_LINES])[::-1],
        "params": [(field.title, as_text(run.params.get(name, ""))) for name, field in stage.params.in_order()],
        "is_current": run in current_runs(request.study).values(),
    }
    return render(request, "workers/_progress.html" if request.htmx else "workers/run.html", context)


@study_view(READERS)
def worker_list(request: StudyRequest) -> HttpResponse:
    context = {"workers": roster(request.study, request.user), "unserved": unserved(request.study).items()}
    return render(request, "workers/workers.html", context)


@study_view(ADMINS, ["POST"])
def act(request: StudyRequest, number: int, action: str) -> HttpResponse:
    run = get_object_or_404(request.study.runs, pk=number)
    if action == "choose":
        runs.choose_run(run=run)
    else:
        (runs.cancel_run if action == "cancel" else runs.retry_run)(run=run, by=request.user)
    return redirect(run)


@study_view(ADMINS, ["POST"])
def run_all(request: StudyRequest, stale_only: bool) -> HttpResponse:
    if not run_everything(study=request.study, by=request.user, stale_only=stale_only):
        messages.info(request, "Every stage is up to date.")
    return redirect(request.study)
