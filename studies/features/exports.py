from collections.abc import Iterator
from typing import Any

from accounts.models import Study
from studies.features.audit import judge_label
from studies.features.evidence import Evidence, Feature
from studies.features.models import FamilyVerdict


def _identity(feature: Feature) -> dict[str, Any]:
    candidate = feature.candidate
    return {
        "trait": candidate.trait.name,
        "sae": candidate.sae.digest,
        "layer": candidate.sae.layer,
        "index": candidate.index,
        "orientation": feature.verdict.orientation if feature.verdict else None,
        "status": feature.status,
    }


def features(study: Study) -> Iterator[dict[str, Any]]:
    evidence = Evidence(study)
    runs = {product: run.pk for product, run in evidence.runs.items()}
    for feature in evidence.features():
        candidate, verdict = feature.candidate, feature.verdict
        yield {
            "id": candidate.pk,
            **_identity(feature),
            **{name: evidence.runs["candidates"].environment[name] for name in ("model", "revision")},
            **{
                name: getattr(candidate, name)
                for name in ("rank", "pairs", "high", "low", "p", "q", "phi", "named", "passes")
            },
            "phi_source": candidate.sae.phi_source,
            "facets": {
                name: dict(zip(("high", "low", "pairs"), counts, strict=True))
                for name, counts in candidate.facets.items()
            },
            "families": feature.families,
            "shifting_families": verdict.shifts if verdict else None,
            "judge_label": judge_label(verdict) if verdict else None,
            "label": feature.label or None,
            "label_source": feature.label_source or None,
            "content_hash": verdict.content_hash if verdict else None,
            "runs": runs,
        }


def families(study: Study) -> Iterator[dict[str, Any]]:
    evidence = Evidence(study)
    identities = {feature.candidate.pk: _identity(feature) for feature in evidence.features()}
    fields = ("finding", "direction", "reason")
    judged = FamilyVerdict.objects.filter(verdict__run=evidence.runs.get("verdicts")).values_list("family", *fields)
    verdicts = {family: dict(zip(fields, rest, strict=True)) for family, *rest in judged}
    columns = ("pk", "candidate", "question__facet__name", "question__text", "alphas", "replies")
    for key, candidate, facet, question, alphas, replies in evidence.families.values_list(*columns).iterator(1000):
        yield {
            "id": key,
            "feature": candidate,
            **identities[candidate],
            "facet": facet,
            "question": question,
            "alphas": alphas,
            "replies": [reply["text"] for reply in replies],
            "ended": [reply["ended"] for reply in replies],
            "judge": verdicts.get(key),
        }
