"""Votes and the items that they were cast on."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db.models import F

from accounts.datasets import dataset
from accounts.models import Study, User
from annotation.models import Seat, Source, Vote
from annotation.reports.report import pseudonym
from annotation.rounds import rounds_of
from pipeline.streams import JSON, Rows

Row = dict[str, Any]


def with_names(rows: Rows) -> Rows:
    """Usernames in place of the pseudonyms in `reviewer`."""
    names = {pseudonym(key): name for key, name in User.objects.values_list("pk", "username")}
    return ({**row, "reviewer": names.get(row["reviewer"], row["reviewer"])} for row in rows)


@dataset(
    "A vote, including those that a reviewer later changed.",
    id=int, phase=str, label=str, reason=str, comment=str, seconds=float, supersedes=int, carried_from=int,
    created_at=datetime, round=int, task=str, item=int, content_hash=str, title=str, trait=str, system_label=str,
    gold_label=str, outcome=str, outcome_source=str, status=str, reviewer=str, sides_swapped=bool,
    guideline_version=int, seated=bool, current=bool, imported_from=str, label_source=str,
)  # fmt: skip
def vote_rows(study: Study) -> Iterator[Row]:
    through_item = {
        "item": "id",
        "content_hash": "content_id",
        "title": "title",
        "trait": "group",
        "system_label": "system_label",
        "gold_label": "gold_label",
        "outcome": "outcome",
        "outcome_source": "source",
        "status": "status",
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
        "imported_from": F("assignment__round__imported_from"),
    }
    own = ("id", "phase", "label", "reason", "comment", "seconds", "supersedes", "carried_from", "created_at")
    votes = Vote.objects.filter(assignment__round__study=study, assignment__round__opened_at__isnull=False)
    imported, expert = Source.IMPORTED.value, Source.EXPERT.value
    for row in votes.order_by("pk").values(*own, **columns).iterator(2000):
        yield row | {
            "reviewer": pseudonym(row["reviewer"]),
            "seated": row["seated"] == Seat.VOTED,
            "current": not row["current"],
            "label_source": imported if row["imported_from"] else expert,
        }


@dataset(
    "An item of a review round: exactly what reviewers saw, and what their votes add up to.",
    id=int, round=int, task=str, title=str, trait=str, system_label=str, gold_label=str, status=str, label=str,
    label_source=str, content_hash=str, content=JSON,
)  # fmt: skip
def review_items(study: Study) -> Iterator[Row]:
    fields = ("id", "round", "round__task_name", "title", "group", "system_label", "gold_label", "status", "outcome")
    for round in rounds_of(study):
        items = round.live_items
        for values in items.values_list(*fields, "source", "content", "content__body").iterator(200):
            yield dict(zip(review_items.columns, values, strict=True))


DATASETS = {"votes": vote_rows, "review_items": review_items}
