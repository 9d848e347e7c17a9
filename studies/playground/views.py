from typing import Any

from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, render
from pydantic import ValidationError

from accounts.access import ADMINS, StudyRequest, study_view
from annotation.blindness import refuse_reviewer
from annotation.tasks import VALID
from pipeline.errors import TriadError, complaint
from studies.features.evidence import Evidence, chosen_in
from studies.personas.planning import METHODS
from studies.personas.views import members_numbered
from studies.playground.asking import MAX_FEATURES, MAX_TEXT, MAX_TOKENS, Trial, try_out
from studies.profiles.views import heat
from workers.current import ancestry, current_runs
from workers.errands import served
from workers.models import Errand, Run

OFFERED = 200
MODES = {"features": "Steer with features", "path": "Steer along a persona path", "firing": "See where a feature fires"}
FIELDS = {"text": "The text", "max_new_tokens": "The longest reply", "features": "A feature", "path": "The path"}


def _numbers(request: StudyRequest, name: str) -> list[int]:
    return [int(each) for each in request.GET.getlist(name) if each.isdecimal() and len(each) < 18]


def _features(request: StudyRequest, selection: Run | None) -> dict[str, Any]:
    """Those asked for, the chosen ones, then the kept ones, then the best ranked."""
    evidence, traits = Evidence(request.study), dict(request.study.traits.values_list("pk", "name"))
    asked = [key for key in _numbers(request, "feature") if key in evidence.outlines][:MAX_FEATURES]
    chosen = chosen_in(selection)
    ranked = sorted(
        evidence.outlines.values(),
        key=lambda each: (each.key not in asked, each.key not in chosen, evidence.label(each) != VALID, each.rank),
    )[:OFFERED]
    offered = [
        (traits[each.trait], each, "chosen" if each.key in chosen else "kept" if evidence.label(each) == VALID else "")
        for each in sorted(ranked, key=lambda each: each.trait)
    ]
    return {
        "offered": offered,
        "dials": asked or [each.key for each in ranked[:1]],
        "run": evidence.runs.get("candidates"),
    }


def _path(request: StudyRequest, geometry: Run | None) -> dict[str, Any]:
    if not geometry or not (vectors := ancestry(geometry)["persona vectors"]).params["model"]:
        return {}
    ends = [
        min([*_numbers(request, name), usual][0], geometry.summary["personas"] - 1)
        for usual, name in enumerate(("start", "end"))
    ]
    members = members_numbered(vectors, ends)
    return {"run": vectors, "ends": [members[each] for each in ends], "methods": METHODS}


@study_view(ADMINS)
def playground(request: StudyRequest) -> HttpResponse:
    refuse_reviewer(request.study, request.user)
    runs = current_runs(request.study)
    mode = request.GET.get("mode", "path" if "candidates" not in runs and "manifold" in runs else "")
    mode = mode if mode in MODES else "features"
    context = _path(request, runs.get("manifold")) if mode == "path" else _features(request, runs.get("selection"))
    limits = {"text": MAX_TEXT, "features": MAX_FEATURES, "tokens": MAX_TOKENS}
    return render(request, "playground/page.html", context | {"mode": mode, "modes": MODES, "limits": limits})


def _trial(form: QueryDict) -> Trial:
    values: dict[str, Any] = {
        name: form[name] for name in ("kind", "text", "max_new_tokens", "temperature", "seed") if name in form
    }
    if "share" in form:
        values["path"] = {name: form.get(name) for name in ("start", "end", "share", "alpha", "method")}
    else:
        dials = zip(form.getlist("feature"), form.getlist("alpha") or ["1"] * MAX_FEATURES, strict=False)
        values["features"] = [{"feature": key, "alpha": alpha} for key, alpha in dials]
    try:
        return Trial(**values)
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0]) if first["loc"] else ""
        raise TriadError(f"{FIELDS.get(name, name.capitalize())}: {complaint(first)}".removeprefix(": ")) from error


def _shown(request: StudyRequest, errand: Errand) -> HttpResponse:
    traces = [
        each | {"heat": heat(each["tokens"], max(each["phi"], peak)), "peak": peak}
        for each in errand.output.get("traces", [])
        for peak in [max(value for _, value in each["tokens"])]
    ]
    context = {"errand": errand, "traces": traces, "unattended": errand.active and not served()}
    return render(request, "playground/_result.html", context)


@study_view(ADMINS, ["POST"])
def ask(request: StudyRequest) -> HttpResponse:
    try:
        return _shown(request, try_out(study=request.study, trial=_trial(request.POST), by=request.user))
    except TriadError as error:
        return render(request, "playground/_result.html", {"problem": error})


@study_view(ADMINS)
def result(request: StudyRequest, key: int) -> HttpResponse:
    return _shown(request, get_object_or_404(request.study.errands.defer("spec"), pk=key, created_by=request.user))
