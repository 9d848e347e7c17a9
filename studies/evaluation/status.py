"""Whether a result that rests on chosen features is provisional, audited or stale."""

from studies.features.evidence import Evidence
from workers.models import Run


def statuses(run: Run) -> tuple[dict[str, str], str]:
    """By trait, and why the run is stale, if it is. A trait's result is audited when its feature is."""
    evidence = Evidence(run.study, run)
    chosen = [each["candidate"] for each in evidence.runs["selection"].summary["features"]]
    features = evidence.features(chosen)
    return {each.candidate.trait.name: each.status for each in features}, evidence.stale
