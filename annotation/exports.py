from collections.abc import Iterator
from typing import Any

from django.db.models import F

from accounts.models import Study
from annotation.models import Seat, Vote
from annotation.reports.report import pseudonym


def vote_rows(study: Study) -> Iterator[dict[str, Any]]:
    """Every vote ever cast, under pseudonyms. `current` marks each reviewer's latest on an item, in each phase."""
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
