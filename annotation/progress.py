"""How far a round has got, for its admins."""

from typing import Any

from django.db.models import Avg, Count, Max, Q

from accounts.membership import reviewers_of
from annotation.models import Assignment, Item, Round, Seat, Status

UNSETTLED_SHOWN = 50
"""Of each kind."""


def by_status(round: Round) -> dict[str, Any]:
    counts = dict(round.live_items.order_by().values_list("status").annotate(Count("pk")))
    return {
        "total": sum(counts.values()),
        "decided": counts.get(Status.DECIDED, 0),
        "no_majority": counts.get(Status.NO_MAJORITY, 0),
        "statuses": [(status, counts[status]) for status in Status if status in counts],
    }


def voter_count(round: Round) -> int:
    return round.assignments.exclude(blind_label="").values("reviewer").distinct().count()


def by_reviewer(round: Round) -> list[dict[str, Any]]:
    """Everyone who has worked on the round, or could."""
    voted = ~Q(blind_label="")
    rows = round.assignments.values("reviewer").annotate(
        voted=Count("pk", voted),
        finals=Count("pk", ~Q(final_label="")),
        skipped=Count("pk", Q(state=Seat.SKIPPED)),
        mean_seconds=Avg("seconds", filter=voted),
        last=Max("voted_at"),
    )
    found: dict[int, dict[str, Any]] = {row["reviewer"]: dict(row) for row in rows}
    idle = reviewers_of(round.study).exclude(pk__in=found).order_by("pk").values_list("pk", flat=True)
    return [*found.values(), *({"reviewer": key, "voted": 0, "finals": 0, "skipped": 0} for key in idle)]


def unsettled_panels(round: Round) -> list[tuple[Item, list[Assignment]]]:
    """Panels that have no majority, lack a member or wait for one, the deadlocked first, each with its seats."""
    incomplete = round.items.filter(status=Status.OPEN)
    if not round.parent_id:  # here every item starts open, and only one that was reseated lacks a member
        reseated = round.assignments.filter(state__in=[Seat.UNSEATED, Seat.SEATED])
        incomplete = incomplete.filter(pk__in=reseated.values("item"))
    kinds = (round.items.filter(status=Status.NO_MAJORITY), incomplete, round.items.filter(status=Status.DISCUSSION))
    panels = [item for kind in kinds for item in kind[:UNSETTLED_SHOWN]]
    seats = list(Assignment.objects.filter(item__in=panels, slot__isnull=False))
    return [(item, [seat for seat in seats if seat.item_id == item.pk]) for item in panels]
