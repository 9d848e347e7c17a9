"""A run's profiles, each with the standing of its feature."""

from studies.features.evidence import Evidence
from studies.profiles.models import Profile


def with_status(evidence: Evidence) -> list[tuple[Profile, str]]:
    """`evidence` is that of a run which made profiles."""
    run = evidence.runs["profiles"]
    features = evidence.features(evidence.candidates.filter(profiles__run=run))
    status = {feature.candidate.pk: feature.status for feature in features}
    profiles = run.profiles.select_related("candidate__sae", "candidate__trait")
    return [(profile, status[profile.candidate_id]) for profile in profiles]
