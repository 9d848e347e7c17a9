"""What a reviewer does with an item: vote, change a vote, or skip."""

from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone

from accounts.models import User
from annotation import items
from annotation.models import Assignment, Event, Guideline, Item, Phase, Round, Seat, Vote
from annotation.queue import leave_seat, mine, take_seat
from annotation.tasks import Choice
from pipeline.errors import TriadError

MAX_COMMENT = 5000


class NotCounted(TriadError):
    """The vote came too late. Trying again can't help, so the reviewer is told and moves on."""


@dataclass(frozen=True)
class Ballot:
    choice: Choice
    guideline: Guideline
    phase: str = Phase.BLIND
    comment: str = ""
    seconds: float = 0
    replaces: int | None = None  # the vote that was on screen, which tells a changed mind from a repeated request


def cast_vote(*, assignment: Assignment, ballot: Ballot) -> Vote:
    """Records a vote, once however often it is sent. One that can't count is kept in the history, and raises."""
    try:
        return _cast(assignment, ballot)
    except NotCounted as error:
        text = f"Voted “{ballot.choice.label}”, which was not counted. {error} {ballot.comment}".strip()
        Event.objects.create(round=assignment.round, item=assignment.item, actor=assignment.reviewer, text=text)
        raise


@transaction.atomic
def _cast(assignment: Assignment, ballot: Ballot) -> Vote:
    item = items.lock(assignment.item_id)
    seats = list(item.assignments.all())
    seat = next(each for each in seats if each.pk == assignment.pk)
    chain = sorted(seat.votes.filter(phase=ballot.phase), key=lambda vote: vote.pk) if seat.blind_label else []
    said = (ballot.choice.label, ballot.choice.reason, ballot.comment)
    for vote in chain:
        if (vote.label, vote.reason, vote.comment) == said and (
            vote.supersedes_id == ballot.replaces or vote is chain[-1]
        ):
            return vote
    _check(item, seat, seats, ballot.phase)
    if seat.slot is None:
        # Their lease had ended. The vote still counts if nobody has taken the seat since.
        if take_seat(item, seat.reviewer, Seat.SEATED) is None:
            raise NotCounted("The item was open so long that it had passed to another reviewer.")
        seat.refresh_from_db()

    vote = Vote(assignment=seat, phase=ballot.phase, guideline=ballot.guideline, seconds=ballot.seconds)
    vote.label, vote.reason, vote.comment = said
    vote.supersedes = chain[-1] if chain else None
    vote.save()
    setattr(seat, f"{ballot.phase}_label", vote.label)
    seat.state = Seat.VOTED
    seat.expires_at = None
    seat.voted_at = timezone.now()
    seat.seconds += vote.seconds
    seat.save(update_fields=["state", "expires_at", "voted_at", "seconds", f"{ballot.phase}_label"])
    action = "Changed their vote to" if chain else "Voted"
    text = f"{action} “{vote.label}” ({Phase(ballot.phase).label.lower()})."
    Event.objects.create(round_id=item.round_id, item=item, actor_id=seat.reviewer_id, text=text)
    items.settle(item, seats)
    return vote


def _check(item: Item, seat: Assignment, seats: list[Assignment], phase: str) -> None:
    if item.round.closed_at:
        raise NotCounted("The round had been closed.")
    if seat.state in (Seat.UNSEATED, Seat.AUDITOR):
        raise NotCounted("An admin had given this seat to someone else.")
    if phase == Phase.FINAL and not seat.revealed_at:
        raise NotCounted("A final vote comes after the discussion has opened.")
    if phase == Phase.BLIND and blind_vote_is_locked(seat, seats):
        raise NotCounted("The blind votes had already been shown to the panel, so they can't change.")


def blind_vote_is_locked(seat: Assignment, seats: list[Assignment]) -> bool:
    return bool(seat.blind_label) and any(each.revealed_at for each in seats)


@transaction.atomic
def skip(*, assignment: Assignment, comment: str = "") -> None:
    """Passes the item on, which is no label. A discussion is put off instead, and a vote already cast stands."""
    item, seat = items.lock(assignment.item_id), Assignment.objects.filter(pk=assignment.pk)
    if leave_seat(item, seat.filter(state__in=[Seat.LEASED, Seat.SEATED, Seat.EXPIRED]), Seat.SKIPPED):
        Event.objects.create(round=item.round, item=item, actor=assignment.reviewer, text=f"Skipped. {comment}".strip())
    seat.filter(revealed_at__isnull=False).update(postponed=True)


def take_back_skips(*, round: Round, reviewer: User) -> None:
    """Offers them their skipped items again."""
    mine(round, reviewer).filter(state=Seat.SKIPPED).update(state=Seat.EXPIRED)
