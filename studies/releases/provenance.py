"""Where a release's data came from: imported files, runs and review rounds. No person, endpoint or folder is named."""

from collections.abc import Mapping
from typing import Any

from accounts.models import Study
from annotation.models import Round, Status
from annotation.progress import voter_count
from studies.releases.public import public_name, public_settings
from workers.current import standings
from workers.models import State
from workers.stages import Json

COEFFICIENTS = ("fleiss_kappa", "krippendorff_alpha")
NOT_RESEARCH = ("release", "import")
"""The products of stages that only move data."""


def imports(study: Study) -> list[Json]:
    batches = study.batches.published().values("kind", "file_name", "sha256", "added", "credit", "licence")
    return [{**each, "file_name": public_name(each["file_name"])} for each in batches]


def runs(study: Study) -> list[Json]:
    """Every finished run, since rows may name one that is no longer the current one."""
    current = {each.run.pk: each for each in standings(study) if each.run}
    finished = study.runs.filter(state=State.DONE).exclude(product__in=NOT_RESEARCH).defer("summary")
    checksums = dict(finished.values_list("pk", "summary__sha256"))  # of the files that a run loaded
    return [
        {
            "id": run.pk,
            "stage": run.stage,
            "current": run.pk in current,
            "stale": run.pk in current and bool(current[run.pk].stale),
            "params": public_settings(run.params),
            "inputs": run.inputs,
            "input_hashes": run.input_hashes | (checksums[run.pk] or {}),
            "environment": public_settings(run.environment),
        }
        for run in finished.order_by("pk")
    ]


def round_summary(round: Round, report: Mapping[str, Any]) -> Json:
    pooled = {
        each["statistic"]: None if each["value"] is None else {name: each[name] for name in ("value", "low", "high")}
        for each in reversed(report["figures"])  # the figures of all groups pooled come first
        if each["section"] == "agreement"
    }
    items = round.live_items
    return {
        "id": round.pk,
        "task": round.task.title,
        "imported_from": round.imported_from,
        "open": round.closed_at is None,
        "items": items.count(),
        "decided": items.filter(status=Status.DECIDED).count(),
        "reviewers": voter_count(round),
        **{name: pooled.get(name) for name in COEFFICIENTS},
    }
