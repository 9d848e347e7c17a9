"""A study's first page: the chain of stages and reviews, each with its state and the next thing to do."""

from itertools import groupby
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRefresh

from accounts.access import StudyRequest, study_view
from accounts.membership import reviewers_of
from accounts.models import Role, Study
from annotation import progress
from annotation.rounds import rounds_of
from annotation.tasks import FACET_LABELLING, JUDGE_AUDIT, JUDGE_RELIABILITY, NATURALNESS, TRIPLET_VALIDATION, Task
from studies.corpus.contents import count_of
from studies.corpus.gate import STALE
from studies.corpus.models import ContrastPair, ProbingQuestion, Situation
from studies.personas.material import BstQuestion, Persona, Probe
from studies.personas.params import MANIFOLD, SIMILARITY, STEERING
from studies.reviews import REVIEWS
from studies.status import Statuses
from workers.agenda import planned
from workers.current import Standing
from workers.models import Run, State
from workers.stages import stage_named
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


def _waiting(study: Study, sections: list[dict[str, Any]]) -> dict[str, Any]:
    """What the experts have yet to do: rounds with items left, and results that no round has been opened on."""
    reviews = [section["review"] for section in sections if section["review"]]
    return {
        "rounds": [
            (round, left)
            for review in reviews
            for round, counts in review["rounds"]
            if not round.closed_at and (left := counts["total"] - counts["decided"])
        ],
        "unopened": [review for review in reviews if review["reviews"] and not review["rounds"]],
        "reviewers": reviewers_of(study).count(),
    }


def _sections(study: Study, latest: dict[str, Run], has_pairs: bool) -> list[dict[str, Any]]:
    """A stage that has not run is only listed, not drawn, where imports or another stage can do its job."""
    statuses, plan = Statuses(study), planned(study)
    found = [each for each in statuses.standings if each.stage.section]
    drawn: dict[str, Standing] = {}
    for each in found:
        if each.stage.makes not in drawn or each.run or (each.stage.name in plan and not drawn[each.stage.makes].run):
            drawn[each.stage.makes] = each
    made = {product for product, each in drawn.items() if each.run}
    reviews = {
        CORPUS: _review(study, "Label the situations", FACET_LABELLING, ready=bool(count_of(study, Situation))),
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
            if (
                each.run
                or needed
                or (drawn[each.stage.makes] is each and each.stage.name in plan)
                or (run and run.state != State.DONE)
            ):
                steps.append(
                    {"standing": each, "latest": run, "status": statuses.of(each.stage.makes) if each.run else ""}
                )
            elif not each.missing:
                others.append(each.stage)
        sections.append({"title": title, "steps": steps, "others": others, "review": reviews.get(title)})
        if title == MANIFOLD:
            sections[-1]["material"] = [count_of(study, model) for model in (Persona, Probe, BstQuestion)]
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
    counts = [count_of(study, model) for model in (Situation, ContrastPair, ProbingQuestion)]
    sections = _sections(study, latest, bool(counts[1]))
    context = {
        "counts": counts,
        "sections": sections,
        "stale": any(step["status"] == STALE for section in sections for step in section["steps"]),
        "active": [(run, stage_named(run.stage)) for run in active],
        "failed": next(
            (
                (run, stage_named(name))
                for name, run in latest.items()
                if run.state == State.FAILED and stage_named(name).plannable
            ),
            None,
        ),
        "made": any(step["standing"].run for section in sections for step in section["steps"]),
        "to_run": any(not step["standing"].run for section in sections for step in section["steps"]),
        "has_data": counts[1] or count_of(study, Persona),
        "waiting": _waiting(study, sections),
        "unattended": any(map(unattended, active)),
    }
    return render(request, "studies/_chain.html" if request.htmx else "studies/home.html", context)
