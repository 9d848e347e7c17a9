"""Panels: the reveal, the discussion, and reseating."""

from collections import defaultdict
from collections.abc import Callable

from django.db import transaction
from django.utils import timezone

from accounts.membership import reviewers_of
from accounts.models import User
from annotation import items
from annotation.models import LIVE, Assignment, Event, Item, Phase, Post, Seat, Status, Vote
from annotation.queue import leave_seat, take_seat
from annotation.tasks import Discussion
from annotation.voting import blind_vote_is_locked
from pipeline.errors import TriadError


@transaction.atomic
def reveal(*, assignment: Assignment) -> bool:
    """Opens the discussion to a member, if all the blind votes are in. From then on, none of them can change."""
    item = items.lock(assignment.item_id)
    assignment.refresh_from_db()
    if assignment.state != Seat.VOTED or item.round.task.discussion == Discussion.NEVER:
        return False
    if not assignment.revealed_at and item.status == Status.DISCUSSION:
        assignment.revealed_at = timezone.now()
        assignment.save(update_fields=["revealed_at"])
        Event.objects.create(round=item.round, item=item, actor=assignment.reviewer, text="Saw the blind votes.")
    # A vote that carried over from another panel keeps its reveal, but this panel's may not be complete yet.
    return bool(assignment.revealed_at) and item.status != Status.OPEN


def can_change_blind_vote(assignment: Assignment) -> bool:
    return not blind_vote_is_locked(assignment, list(assignment.item.assignments.all()))


def blind_votes(item: Item) -> list[Vote]:
    votes = Vote.objects.filter(assignment__item=item, phase=Phase.BLIND, superseded_by=None)
    return list(votes.select_related("assignment__reviewer").order_by("assignment"))


def threads(item: Item, name: Callable[[int], str] | None = None) -> list[list[tuple[str, Post]]]:
    """Each opening post followed by its replies, with their authors' names."""
    found: dict[int, list[tuple[str, Post]]] = defaultdict(list)
    for post in item.posts.select_related("author").order_by("pk"):
        found[post.parent_id or post.pk].append((name(post.author_id) if name else post.author.username, post))
    return list(found.values())


@transaction.atomic
def add_post(*, assignment: Assignment, text: str, thread: int | None = None) -> None:
    if not reveal(assignment=assignment) or assignment.round.closed_at:
        raise TriadError("This discussion is not open to you.")
    posts = assignment.item.posts
    if thread and not posts.filter(pk=thread, parent=None).exists():
        raise TriadError("The message that you replied to is not in this discussion.")
    last = posts.filter(author=assignment.reviewer).order_by("pk").last()
    if not last or (last.text, last.parent_id) != (text, thread):  # a double click sends it once
        posts.create(author=assignment.reviewer, text=text, parent_id=thread)


@transaction.atomic
def reseat(*, item: Item, leaving: User | None, joining: User | None, by: User) -> None:
    """Unseats a member, seats a reviewer, or both. A seat left free goes to the next reviewer who comes.

    The newcomer votes blind before seeing anything. The leaver's blind vote still counts toward agreement, so that
    reseating can't raise kappa.
    """
    item = items.lock(item.pk)
    if item.round.task.discussion == Discussion.NEVER or item.status in (Status.DECIDED, Status.WITHDRAWN):
        raise TriadError("Only a panel that has not decided can be reseated.")
    if leaving == joining:
        raise TriadError("Choose a member to unseat, a different reviewer to seat, or both.")
    if leaving and not leave_seat(item, item.assignments.filter(reviewer=leaving, state__in=LIVE), Seat.UNSEATED):
        raise TriadError(f"{leaving.username} is not on this panel.")
    if joining:
        voted_before = item.assignments.filter(reviewer=joining).exclude(blind_label="").exists()
        if not reviewers_of(item.round.study).filter(pk=joining.pk).exists():
            raise TriadError(f"{joining.username} is not a reviewer of this study.")
        if take_seat(item, joining, Seat.VOTED if voted_before else Seat.SEATED) is None:
            raise TriadError(f"The panel is full, or {joining.username} is on it already. Unseat a member first.")
    for action, user in (("Unseated", leaving), ("Seated", joining)):
        if user:
            Event.objects.create(round=item.round, item=item, actor=by, text=f"{action} {user.username}.")
