from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db.models import F

from accounts.datasets import dataset
from accounts.models import Study
from annotation.models import Seat, Vote
from annotation.reports.report import pseudonym


@dataset(
    "A vote ever cast. `current` marks a reviewer's latest on an item, in each phase.",
    id=int, phase=str, label=str, reason=str, comment=str, seconds=float, supersedes=int, carried_from=int,
    created_at=datetime, round=int, task=str, item=int, content_hash=str, title=str, trait=str, system_label=str,
    gold_label=str, outcome=str, outcome_source=str, reviewer=str, sides_swapped=bool, guideline_version=int,
    seated=bool, current=bool,
)  # fmt: skip
def vote_rows(study: Study) -> Iterator[dict[str, Any]]:
    through_item = {
        "item": "id",
        "content_hash": "content_id",
        "title": "title",
        "trait": "group",
        "system_label": "system_label",
        "gold_label": "gold_label",
        "outcome": "outcome",
        "outcome_source": "source",
    }
    columns = {
        "round": F("assignment__round_id"),
        "task": F("assignment__round__task_name"),
        **{name: F(f"assignment__item__{field}") for name, field in through_item.items()},
        "reviewer": F("assignment__reviewer_id"),
        "sides_swapped": F("assignment__swapped"),
        "guideline_version": F("guideline__version"),
        "seated": F("assignment__state"),
        "current": F("superseded_by"),
    }
    own = ("id", "phase", "label", "reason", "comment", "seconds", "supersedes", "carried_from", "created_at")
    votes = Vote.objects.filter(assignment__round__study=study, assignment__round__opened_at__isnull=False)
    for row in votes.order_by("pk").values(*own, **columns).iterator(2000):
        yield row | {
            "reviewer": pseudonym(row["reviewer"]),
            "seated": row["seated"] == Seat.VOTED,
            "current": not row["current"],
        }
