from collections.abc import Callable

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from accounts.access import READERS, StudyRequest, study_view
from annotation.models import Item
from annotation.rounds import rounds_of
from annotation.tasks import VALID
from studies.features.evidence import Evidence, Feature
from studies.features.models import Candidate
from studies.profiles.views import profile_context
from studies.results import requested_run
from workers.models import State

SHOW: dict[str, tuple[str, Callable[[Feature], object]]] = {
    "probed": ("Probed", lambda feature: feature.families),
    "valid": ("Kept", lambda feature: feature.label == VALID),
    "all": ("All candidates", lambda feature: True),
}


@study_view(READERS)
def saes(request: StudyRequest) -> HttpResponse:
    return render(request, "studies/saes.html", {"run": requested_run(request, "saes")})


@study_view(READERS)
def feature_list(request: StudyRequest) -> HttpResponse:
    evidence, trait = Evidence(request.study, requested_run(request)), request.GET.get("trait")
    features = [feature for feature in evidence.features() if trait in (None, "", feature.candidate.trait.name)]
    show = request.GET.get("show", "")
    show = show if show in SHOW else "probed" if "families" in evidence.runs else "all"
    context = {
        "evidence": evidence,
        "show": show,
        "tabs": [(name, title, sum(bool(test(each)) for each in features)) for name, (title, test) in SHOW.items()],
        "page": Paginator(list(filter(SHOW[show][1], features)), 100).get_page(request.GET.get("page")),
    }
    return render(request, "studies/features.html", context)


@study_view(READERS)
def feature_page(request: StudyRequest, key: int) -> HttpResponse:
    candidate = get_object_or_404(Candidate, pk=key, control=False, run__study=request.study, run__state=State.DONE)
    evidence = Evidence(request.study, requested_run(request))
    if evidence.runs.get("candidates") != candidate.run:
        evidence = Evidence(request.study, candidate.run)
    [feature] = evidence.features(evidence.candidates.filter(pk=key))
    verdict = feature.verdict
    findings = {each.family_id: each for each in verdict.families.all()} if verdict else {}
    families = evidence.families.filter(candidate=candidate).select_related("question__facet")
    reviewed = Item.objects.filter(round__in=rounds_of(request.study), content=verdict.content_hash if verdict else "")
    context = {
        "evidence": evidence,
        "feature": feature,
        "candidate": feature.candidate,
        "families": [(family, findings.get(family.pk)) for family in families],
        "items": reviewed.select_related("round__study").prefetch_related("assignments"),
        "facets_audited": candidate.trait_id in evidence.audited_traits,
        **profile_context(evidence, candidate),
    }
    return render(request, "studies/feature.html", context)
