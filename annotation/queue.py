"""Hands a reviewer their next item. The cost does not grow with the size of the round."""

import secrets
from datetime import datetime, timedelta

from django.db import IntegrityError, transaction
from django.db.models import Exists, Max, OuterRef, QuerySet
from django.utils import timezone

from accounts.models import User
from annotation import items
from annotation.models import Assignment, Event, Item, Round, Seat, Status
from annotation.tasks import Discussion

COUNT_LIMIT = 1000
"""Items left are counted up to here."""


def mine(round: Round, reviewer: User) -> QuerySet[Assignment]:
    return Assignment.objects.filter(round=round, reviewer=reviewer)


def next_assignment(*, round: Round, reviewer: User) -> Assignment | None:
    """The item that they have open, else one that an admin gave them, else a new one, else a discussion.

    Blind votes come first, so that what a discussion reveals sways as few of them as it can.
    """
    while round.closed_at is None:
        waiting = sorted(
            Assignment.objects.filter(round=round, state__in=[Seat.LEASED, Seat.SEATED]), key=lambda a: a.pk
        )
        if held := next((each for each in waiting if each.reviewer_id == reviewer.pk), None):
            mine(round, reviewer).filter(pk=held.pk, state=Seat.LEASED).update(expires_at=_lease_end(round))
            return held
        for each in waiting:
            if each.expires_at and each.expires_at < timezone.now():
                _expire(each)
        item_id = _available(round, reviewer, ahead=True).first() or _available(round, reviewer, ahead=False).first()
        if item_id is None:
            return discussions(round, reviewer).filter(final_label="", postponed=False).first()
        try:
            with transaction.atomic():
                if leased := take_seat(items.lock(item_id), reviewer, Seat.LEASED):
                    return leased
        except IntegrityError:  # the same reviewer's other tab leased an item first: that one is shown
            if not mine(round, reviewer).filter(state=Seat.LEASED).exists():
                raise
    return None


def _lease_end(round: Round) -> datetime:
    return timezone.now() + timedelta(minutes=round.lease_minutes)


def _available(round: Round, reviewer: User, *, ahead: bool) -> "QuerySet[Item, int]":
    """Items that they could take. With `ahead`, only those past their furthest, which needs no scan of the rest."""
    dealt_with = Assignment.objects.filter(item=OuterRef("pk"), reviewer=reviewer).exclude(state=Seat.EXPIRED)
    found = Item.objects.filter(~Exists(dealt_with), round=round, free__gt=0)
    if ahead:
        found = found.filter(pk__gt=mine(round, reviewer).aggregate(last=Max("item"))["last"] or 0)
    return found.values_list("pk", flat=True)


def take_seat(item: Item, reviewer: User, state: Seat) -> Assignment | None:
    """Gives the reviewer a free slot of a locked item. None if someone else took the last, or they have one."""
    assignments = list(item.assignments.all())
    seat = next((each for each in assignments if each.reviewer_id == reviewer.pk), None)
    if not item.free or (seat and seat.slot is not None):
        return None
    if seat is None:
        swapped = item.round.task.swaps_sides and secrets.choice([False, True])
        assignments.append(seat := Assignment(round=item.round, item=item, reviewer=reviewer, swapped=swapped))
    seat.slot, seat.state = items.free_slot(assignments), state
    seat.expires_at = _lease_end(item.round) if state == Seat.LEASED else None
    seat.save()
    items.settle(item, assignments)
    return seat


def leave_seat(item: Item, assignments: QuerySet[Assignment], state: Seat) -> bool:
    """Frees the slot of a locked item, if `assignments` still finds its holder."""
    left = assignments.filter(item=item).update(state=state, slot=None, expires_at=None)
    items.settle(item)
    return bool(left)


@transaction.atomic
def _expire(lease: Assignment) -> None:
    item = items.lock(lease.item_id)
    # Its holder may have voted, or come back, since it was read.
    overdue = Assignment.objects.filter(pk=lease.pk, state=Seat.LEASED, expires_at__lt=timezone.now())
    if leave_seat(item, overdue, Seat.EXPIRED):
        Event.objects.create(round=item.round, item=item, actor_id=lease.reviewer_id, text="Their lease expired.")


def discussions(round: Round, reviewer: User) -> QuerySet[Assignment]:
    """Their seats on panels that are still at work."""
    if round.task.discussion == Discussion.NEVER:
        return Assignment.objects.none()
    panels = round.items.filter(status__in=[Status.DISCUSSION, Status.NO_MAJORITY])
    return Assignment.objects.filter(item__in=panels, reviewer=reviewer, state=Seat.VOTED).order_by("item")


def items_left(round: Round, reviewer: User) -> int:
    """Blind votes still to cast, the open item included, counted up to just past COUNT_LIMIT."""
    held = mine(round, reviewer).filter(state__in=[Seat.LEASED, Seat.SEATED]).count()
    for ahead in (True, False):  # carried votes, skips and ended leases leave items behind their furthest one
        left = _available(round, reviewer, ahead=ahead).order_by()[: COUNT_LIMIT + 1].count()
        if left > COUNT_LIMIT:
            break
    return held + left


def is_waiting(round: Round, reviewer: User) -> bool:
    """With nothing to do now, might more come to them from what others do?"""
    if round.closed_at:
        return False
    if round.parent and round.parent.items.filter(status=Status.OPEN).exists():
        return True
    seats = Assignment.objects.filter(item=OuterRef("pk"), reviewer=reviewer)
    # Another's lease may expire. Their own votes leave them waiting only where a discussion may follow.
    closed_to_them = seats.exclude(state=Seat.EXPIRED)
    if round.task.discussion != Discussion.NEVER:
        closed_to_them = closed_to_them.exclude(state=Seat.VOTED)
    pending = round.items.filter(~Exists(closed_to_them), status=Status.OPEN)
    return pending.exists() or discussions(round, reviewer).exists()
