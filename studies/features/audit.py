"""The second gate: what experts see of a candidate feature."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from django.urls import reverse

from annotation.tasks import INVALID, VALID, Draft
from pipeline.judges.verdicts import Finding
from studies.features.models import ResponseFamily
from workers.models import Run

UNPARSED = Finding.UNPARSED.value


def audit_content(trait: Mapping[str, str], families: Sequence[ResponseFamily]) -> dict[str, Any]:
    """Nothing in it tells the judge's verdict: the replies are in the order of the raw alphas."""
    rows = [
        {"question": family.question.text, "alphas": family.alphas, "replies": family.replies} for family in families
    ]
    return {"trait": trait, "families": rows}


def judge_label(selected: bool, unparsed: int) -> str:
    return VALID if selected else UNPARSED if unparsed else INVALID


def by_candidate(families: Sequence[ResponseFamily]) -> dict[int, list[ResponseFamily]]:
    found = defaultdict(list)
    for family in families:
        found[family.candidate_id].append(family)
    return found


def drafts(judged: Run) -> list[Draft]:
    families = by_candidate(
        list(ResponseFamily.objects.filter(run=judged.inputs["families"]).select_related("question"))
    )
    return [
        Draft(
            content=audit_content(verdict.trait, families[verdict.candidate_id]),
            title=str(verdict.candidate),
            group=verdict.trait["name"],
            system_label=judge_label(verdict.selected, verdict.unparsed),
            subject={"url": reverse("feature", args=[judged.study.slug, verdict.candidate_id]) + f"?run={judged.pk}"},
        )
        for verdict in judged.verdicts.filter(candidate__control=False)
        .select_related("candidate__sae")
        .order_by("candidate")
    ]
