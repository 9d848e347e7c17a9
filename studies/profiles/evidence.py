"""A run's profiles, each with the standing of its feature."""

from studies.features.evidence import Evidence
from studies.profiles.models import Profile
from workers.current import ancestry, why_stale
from workers.models import Run


def evidence_of(run: Run) -> Evidence:
    """Profiles rest on retrieval alone, so they don't turn stale with the probing or judging that followed it."""
    evidence = Evidence(run.study, run)
    evidence.stale = why_stale(run.study, ancestry(run).values())
    return evidence


def with_status(evidence: Evidence) -> list[tuple[Profile, str]]:
    """`evidence` is that of a run which made profiles."""
    run = evidence.runs["profiles"]
    profiles = run.profiles.select_related("candidate__sae", "candidate__trait")
    return [(profile, evidence.status(evidence.outlines[profile.candidate_id])) for profile in profiles]
