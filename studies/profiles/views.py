import math
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from accounts.access import StudyRequest
from studies import paper
from studies.features.evidence import Evidence
from studies.features.models import Candidate
from studies.profiles.evidence import evidence_of, with_status
from studies.results import asked_trait, requested_run, results_view
from workers.current import Standing, why_stale
from workers.models import State

HEAT_LEVELS = 5  # profile.css has a class for each


@results_view
def profile_list(request: StudyRequest) -> HttpResponse:
    context: dict[str, Any] = {}
    if run := requested_run(request, "profiles"):
        evidence, trait = evidence_of(run), asked_trait(request)
        rows = [row for row in with_status(evidence) if trait in ("", row[0].candidate.trait.name)]
        absent = any(profile.paraphrases is None for profile, _ in rows)
        context = {"run": run, "evidence": evidence, "rows": rows, "absent": absent, "paper": paper}
    return render(request, "studies/profiles.html", context)


def heat(trace: list[tuple[str, float]], top: float) -> list[tuple[str, float, int]]:
    """Each token with its activation and its shade."""
    return [(token, value, math.ceil(HEAT_LEVELS * (value / top)) if value else 0) for token, value in trace]


def profile_context(evidence: Evidence, candidate: Candidate, known: list[Standing]) -> dict[str, Any]:
    """For a feature's page: its profile in the run that was asked for, or else its latest."""
    found = candidate.profiles.filter(run__state=State.DONE)
    if "profiles" in evidence.runs:
        found = found.filter(run=evidence.runs["profiles"])
    profile = found.select_related("run").order_by("run__chosen_at").last()
    if profile is None:
        return {}

    return {
        "profile": profile,
        "profile_stale": "" if evidence.stale else why_stale(evidence.study, [profile.run], known),
        "heat_maps": [
            [("High", heat(high, profile.peak)), ("Low", heat(low, profile.peak))] for high, low in profile.examples
        ],
        "token_tables": [(pole, profile.tokens[pole]) for pole in ("high", "low")],
    }
