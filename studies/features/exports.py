from collections.abc import Iterator
from typing import Any

from accounts.datasets import dataset
from accounts.models import Study
from pipeline.streams import JSON
from studies.features.evidence import Evidence, Feature
from studies.features.models import FamilyVerdict

IDENTITY = {"trait": str, "sae": str, "layer": int, "index": int, "orientation": int, "status": str}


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


@dataset(
    "A candidate feature, with the experts' label or else the judge's.",
    id=int, **IDENTITY, model=str, revision=str, rank=int, pairs=int, high=int, low=int, p=float, q=float, phi=float,
    named=bool, passes=bool, phi_source=str, facets=JSON, families=int, shifting_families=int, judge_label=str,
    label=str, label_source=str, content_hash=str, runs=JSON,
)  # fmt: skip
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
            "judge_label": feature.outline.judge or None,
            "label": feature.label or None,
            "label_source": feature.label_source or None,
            "content_hash": verdict.content_hash if verdict else None,
            "runs": runs,
        }


@dataset(
    "The model's replies to one question as a feature's alpha rises, with the judge's finding.",
    id=int, feature=int, **IDENTITY, facet=str, question=str, alphas=[float], replies=[str], ended=[bool],
    judge={"finding": str, "direction": int, "reason": str}, label_source=str,
)  # fmt: skip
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
            "label_source": "model" if key in verdicts else None,
        }


DATASETS = {"features": features, "families": families}
