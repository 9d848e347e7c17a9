from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from accounts.access import READERS, StudyRequest, study_view
from accounts.paging import page_of
from annotation.models import Item
from annotation.reports.report import namer
from annotation.rounds import rounds_of
from annotation.tasks import VALID
from studies.evaluation.views import evaluation_context
from studies.features import listing
from studies.features.evidence import Evidence
from studies.features.models import Candidate
from studies.features.neuronpedia import dashboard
from studies.profiles.views import profile_context
from studies.results import asked_trait, requested_run, results_view
from workers.current import current_run_ids, standings, why_stale
from workers.models import State

SHOW = {"probed": "Probed", "valid": "Kept", "all": "All candidates"}


@study_view(READERS)
def saes(request: StudyRequest) -> HttpResponse:
    return render(request, "studies/saes.html", {"run": requested_run(request, "saes")})


@results_view
def feature_list(request: StudyRequest) -> HttpResponse:
    evidence, query = Evidence(request.study, run := requested_run(request)), request.GET.get("q", "")
    traits = dict(request.study.traits.values_list("pk", "name"))
    wanted = {key for key, name in traits.items() if asked_trait(request) in ("", name)}
    found = listing.search(
        evidence, [each for each in evidence.outlines.values() if each.trait in wanted], query, traits
    )
    lists = {
        "probed": [each for each in found if each.families],
        "valid": [each for each in found if evidence.label(each) == VALID],
        "all": found,
    }
    show, sort = request.GET.get("show", ""), request.GET.get("sort", "")
    show = show if show in SHOW else "probed" if "families" in evidence.runs and not query else "all"
    shown = sorted(lists[show], key=listing.SORTS.get(sort, listing.SORTS["rank"])[1])
    page = page_of(request, shown)

    def link(key: int) -> str:
        return reverse("feature", args=[request.study.slug, key], query={"run": run.pk} if run else {})

    context = {
        "evidence": evidence,
        "show": show,
        "tabs": [(name, title, len(lists[name])) for name, title in SHOW.items()],
        "sorts": {name: title for name, (title, _) in listing.SORTS.items()},
        "page": page,
        "features": evidence.features([each.key for each in page]),
        "plot": listing.by_layer(evidence, shown, traits, link) if shown else "",
    }
    return render(request, "studies/features.html", context)


@results_view
def feature_page(request: StudyRequest, key: int) -> HttpResponse:
    candidate = get_object_or_404(Candidate, pk=key, control=False, run__study=request.study, run__state=State.DONE)
    evidence = Evidence(request.study, requested_run(request))
    if evidence.runs.get("candidates") != candidate.run:
        evidence = Evidence(request.study, candidate.run)
    known = standings(request.study, ("verdicts", "profiles", "situation results", "behaviour results"))
    evidence.stale = why_stale(request.study, evidence.runs.values(), known)
    [feature], name = evidence.features([key]), namer(request.role)
    findings = {each.family_id: each for each in feature.verdict.families.all()} if feature.verdict else {}
    families = evidence.families.filter(candidate=candidate).select_related("question__facet")
    reviewed = Item.objects.filter(round__in=rounds_of(request.study), content=feature.outline.content_hash)
    context = {
        "evidence": evidence,
        "feature": feature,
        "candidate": feature.candidate,
        "families": [(family, findings.get(family.pk)) for family in families],
        "items": [
            (item, [(name(seat.reviewer_id), seat) for seat in item.assignments.all() if seat.blind_label])
            for item in reviewed.select_related("round__study").prefetch_related("assignments")
        ],
        "against": feature.verdict
        and feature.verdict.orientation * candidate.difference < 0
        and ("high", "low")[candidate.difference < 0],
        "facets_audited": candidate.trait_id in evidence.audited_traits,
        "is_current": current_run_ids(request.study).get("candidates") == candidate.run_id,
        "neuronpedia": dashboard(feature.candidate),
        **profile_context(evidence, candidate, known),
        **evaluation_context(feature.candidate, known),
    }
    return render(request, "studies/feature.html", context)
