"""A study's first page: the chain of stages and reviews, each with its state and the next thing to do."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRefresh

from accounts.access import StudyRequest, study_view
from accounts.models import Role, Study
from annotation import progress
from annotation.rounds import rounds_of
from annotation.tasks import FACET_LABELLING, JUDGE_AUDIT, JUDGE_RELIABILITY, Task
from studies.corpus.gate import AUDITED, PROVISIONAL, STALE, Gate, in_use
from studies.corpus.models import ContrastPair, ProbingQuestion, Situation
from studies.features.evidence import Evidence
from studies.reviews import REVIEWS
from workers.current import Standing, standings
from workers.models import Run
from workers.sweeper import unattended


def _review(study: Study, *tasks: Task) -> dict[str, Any]:
    names = [name for task in tasks for name in (task.name, task.escalates_to)]
    rounds = list(rounds_of(study).filter(task_name__in=names))
    shown = [each for each in rounds if not each.closed_at] or [each for each in rounds if not each.parent_id][-1:]
    return {
        "rounds": [(each, progress.by_status(each)) for each in shown],
        "reviews": [] if shown and not shown[0].closed_at else [REVIEWS[task.name] for task in tasks],
    }


def _status(standing: Standing, facets_audited: bool, features_audited: bool) -> str:
    """SAEs rest on no label, candidates and families on the facet labels, and later results on the audit too."""
    if standing.run is None or standing.stale:
        return STALE if standing.stale else ""
    if standing.stage.makes == "saes":
        return ""
    gates = facets_audited and (features_audited or standing.stage.makes in ("candidates", "families"))
    return AUDITED if gates else PROVISIONAL


@study_view(Role.values)
def study_home(request: StudyRequest) -> HttpResponse:
    study = request.study
    if request.role == Role.REVIEWER:
        return redirect("desk", study.slug)
    latest: dict[str, Run] = {}
    for run in study.runs.defer("summary")[:200]:
        latest.setdefault(run.stage, run)
    active = [run for run in latest.values() if run.active]
    if request.htmx and not active:
        return HttpResponseClientRefresh()
    gate, evidence = Gate(study), Evidence(study)
    selections = gate.usable(ContrastPair)
    facets_audited = bool(selections) and {each.trait.pk for each in selections} <= evidence.audited_traits
    judged = [feature for feature in evidence.features() if feature.verdict]
    features_audited = bool(judged) and all(
        feature.decision for feature in judged if feature.verdict and feature.verdict.selected
    )
    steps = [
        {
            "standing": each,
            "latest": latest.get(each.stage.name),
            "status": _status(each, facets_audited, features_audited),
        }
        for each in standings(study)
    ]
    context = {
        "counts": [in_use(model, study).count() for model in (Situation, ContrastPair, ProbingQuestion)],
        "facet_review": _review(study, FACET_LABELLING),
        "feature_review": _review(study, JUDGE_AUDIT, JUDGE_RELIABILITY) if judged else None,
        "steps": steps,
        "stale": any(step["status"] == STALE for step in steps),
        "active": active,
        "unattended": any(map(unattended, active)),
    }
    return render(request, "studies/_chain.html" if request.htmx else "studies/home.html", context)
