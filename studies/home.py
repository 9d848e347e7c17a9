"""A study's first page: the chain of stages and reviews, each with its state and the next thing to do."""

from itertools import groupby
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRefresh

from accounts.access import StudyRequest, study_view
from accounts.models import Role, Study
from annotation import progress
from annotation.rounds import rounds_of
from annotation.tasks import FACET_LABELLING, JUDGE_AUDIT, JUDGE_RELIABILITY, NATURALNESS, TRIPLET_VALIDATION, Task
from studies.corpus.gate import AUDITED, PROVISIONAL, STALE, in_use
from studies.corpus.models import ContrastPair, ProbingQuestion, Situation
from studies.features.evidence import Evidence
from studies.personas.material import BstQuestion, Persona, Probe
from studies.personas.params import MANIFOLD, SIMILARITY, STEERING
from studies.personas.triplets import validation_of
from studies.reviews import REVIEWS
from workers.current import Standing, ancestry, standings
from workers.models import Run, State
from workers.sweeper import unattended

CORPUS = "Corpus"


def _review(study: Study, title: str, *tasks: Task, ready: bool = True) -> dict[str, Any]:
    names = [name for task in tasks for name in (task.name, task.escalates_to)]
    rounds = list(rounds_of(study).filter(task_name__in=names))
    shown = [each for each in rounds if not each.closed_at] or [each for each in rounds if not each.parent_id][-1:]
    return {
        "title": title,
        "about": REVIEWS[tasks[-1].name].description,
        "rounds": [(each, progress.by_status(each)) for each in shown],
        "reviews": [] if not ready or (shown and not shown[0].closed_at) else [REVIEWS[task.name] for task in tasks],
    }


def status_of(standing: Standing, evidence: Evidence) -> str:
    """The corpus stages and SAEs rest on no label, candidates on the facet labels, and verdicts on the audit too."""
    if standing.run is None or standing.stale:
        return STALE if standing.stale else ""
    made_from = ancestry(standing.run)
    if "triplets" in made_from:
        return validation_of(made_from["triplets"]).status
    if "selection" in made_from:
        chosen = evidence.candidates.filter(
            pk__in=[each["candidate"] for each in made_from["selection"].summary["features"]]
        )
        audited = {each.status for each in evidence.features(chosen)} == {AUDITED}
    elif "verdicts" in made_from:
        judged = [each for each in evidence.features() if each.verdict and (each.verdict.selected or each.decision)]
        audited = {each.status for each in judged} == {AUDITED}
    elif "candidates" in made_from:
        audited = set(made_from["candidates"].candidates.values_list("trait", flat=True)) <= evidence.audited_traits
    else:
        return ""
    return AUDITED if audited else PROVISIONAL


def _sections(study: Study, latest: dict[str, Run], has_pairs: bool) -> list[dict[str, Any]]:
    """A stage that has not run is only listed, not drawn, where imports or another stage can do its job."""
    evidence, found = Evidence(study), [each for each in standings(study) if each.stage.section]
    evidence.stale = ""  # it is asked only about stages that `found` shows not to be
    drawn: dict[str, Standing] = {}
    for each in found:
        if each.stage.makes not in drawn or each.run:
            drawn[each.stage.makes] = each
    made = {product for product, each in drawn.items() if each.run}
    reviews = {
        CORPUS: _review(study, "Label the situations", FACET_LABELLING),
        "Person": _review(study, "Audit the features", JUDGE_AUDIT, JUDGE_RELIABILITY, ready="verdicts" in made),
        SIMILARITY: _review(study, "Validate the triplets", TRIPLET_VALIDATION, ready="triplets" in made),
        STEERING: _review(study, "Rate the dialogues", NATURALNESS, ready="dialogues" in made),
    }
    sections: list[dict[str, Any]] = []
    for title, members in groupby(found, lambda each: each.stage.section):
        steps, others = [], []
        for each in members:
            needed = drawn[each.stage.makes] is each and not (each.stage.optional or (title == CORPUS and has_pairs))
            run = latest.get(each.stage.name)
            if each.run or needed or (run and run.state != State.DONE):
                steps.append({"standing": each, "latest": run, "status": status_of(each, evidence)})
            elif not each.missing:
                others.append(each.stage)
        sections.append({"title": title, "steps": steps, "others": others, "review": reviews.get(title)})
        if title == MANIFOLD:
            sections[-1]["material"] = [in_use(model, study).count() for model in (Persona, Probe, BstQuestion)]
    return sections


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
    counts = [in_use(model, study).count() for model in (Situation, ContrastPair, ProbingQuestion)]
    sections = _sections(study, latest, bool(counts[1]))
    context = {
        "counts": counts,
        "sections": sections,
        "stale": any(step["status"] == STALE for section in sections for step in section["steps"]),
        "active": active,
        "unattended": any(map(unattended, active)),
    }
    return render(request, "studies/_chain.html" if request.htmx else "studies/home.html", context)
