"""Adds items to a round, with the votes that carry over, and keeps an item in step with its assignments."""

from collections import defaultdict
from collections.abc import Sequence

from annotation.models import LIVE, Assignment, Content, Event, Item, Phase, Post, Round, Seat, Status, Vote
from annotation.outcomes import resolve
from annotation.tasks import Draft
from pipeline.digest import digest

STATE = ("free", "status", "outcome", "source")


def lock(item_id: int) -> Item:
    """Every change to an item's seats starts here. An audit item and its panel share one lock.

    On SQLite the transaction already holds the write lock. The constraints on assignments hold on both databases.
    """
    items = Item.objects.select_related("round").select_for_update(of=["self"], no_key=True)
    if origin := Item.objects.filter(pk=item_id).values_list("origin_id", flat=True).get():
        items.get(pk=origin)
    return items.get(pk=item_id)


def free_slot(assignments: Sequence[Assignment]) -> int:
    taken = {each.slot for each in assignments}
    return next(slot for slot in range(len(taken) + 1) if slot not in taken)


def settle(item: Item, assignments: Sequence[Assignment] | None = None) -> None:
    """Brings a locked item, and the audit item or panel that goes with it, in step with the votes."""
    task = item.round.task
    panel = Item.objects.filter(origin=item).first() if task.escalates_to else None
    resolve(task, item, item.assignments.all() if assignments is None else assignments, panel)
    item.save(update_fields=STATE)
    if item.origin:
        settle(item.origin)
    elif item.status == Status.ESCALATED and panel is None:
        _escalate([item])
    elif panel and item.status == Status.ESCALATED and panel.status == Status.WITHDRAWN:
        settle(panel)
    elif panel and item.status != Status.ESCALATED and not panel.assignments.filter(state__in=LIVE).exists():
        Item.objects.filter(pk=panel.pk).update(status=Status.WITHDRAWN, free=0)  # the auditor changed their mind


def add_items(round: Round, drafts: Sequence[Draft]) -> None:
    """The drafts' contents must differ."""
    contents = [Content(digest=digest(draft.content), body=draft.content) for draft in drafts]
    Content.objects.bulk_create(contents, ignore_conflicts=True)
    items = [
        Item(
            round=round,
            content_id=content.digest,
            title=draft.title[:300],
            group=draft.group,
            subject=draft.subject,
            system_label=draft.system_label,
        )
        for draft, content in zip(drafts, contents, strict=True)
    ]
    _create(round, items, {})
    _escalate([item for item in items if item.status == Status.ESCALATED])


def _escalate(items: Sequence[Item]) -> None:
    if not items:
        return
    round = items[0].round.arbitration
    shared = ("content_id", "title", "group", "subject", "system_label")
    panels = [Item(round=round, origin=item, **{name: getattr(item, name) for name in shared}) for item in items]
    # An auditor who met their own case again would know that the judge had disagreed with them.
    auditors = Assignment.objects.filter(item__in=items, state=Seat.VOTED).values_list("item__content", "reviewer")
    _create(round, panels, dict(auditors))
    Event.objects.bulk_create(Event(round=item.round, item=item, text="Sent to arbitration.") for item in items)
    for panel in panels:
        if panel.outcome and panel.origin:
            settle(panel.origin)


def _create(round: Round, items: Sequence[Item], auditors: dict[str, int]) -> None:
    """Saves new items. A reviewer's blind vote on the same content, in an earlier round, carries over."""
    earlier = _earlier_seats(round, [item.content_id for item in items]) if round.carries_votes else {}
    assignments, votes, posts = [], [], []
    for item in items:
        found = [each for each in earlier.get(item.content_id, []) if each.reviewer_id != auditors.get(item.content_id)]
        if found and not item.origin:
            item.gold_label = found[0].item.gold_label
        found = found if item.gold_label else found[: round.task.seats]
        # A discussion and its final votes belong to one panel, so they carry over only with all of it.
        whole_panel = len(found) == round.task.seats > 1 and len({each.item_id for each in found}) == 1
        seats = []
        for slot, old in enumerate(found):
            kept = ("reviewer_id", "state", "swapped", "blind_label", "voted_at", "seconds", "revealed_at")
            seat = Assignment(round=round, item=item, slot=slot, **{name: getattr(old, name) for name in kept})
            seat.final_label = old.final_label if whole_panel else ""
            latest = {vote.phase: vote for vote in sorted(old.votes.all(), key=lambda vote: vote.pk)}
            votes += [_carried(vote, seat) for vote in latest.values() if whole_panel or vote.phase == Phase.BLIND]
            seats.append(seat)
        if whole_panel and any(seat.revealed_at for seat in seats):
            posts.append((found[0].item, item))
        if auditor := auditors.get(item.content_id):
            seats.append(Assignment(round=round, item=item, reviewer_id=auditor, state=Seat.AUDITOR))
        resolve(round.task, item, seats)
        assignments += seats
    Item.objects.bulk_create(items)
    Assignment.objects.bulk_create(assignments)
    Vote.objects.bulk_create(votes)
    for old_item, item in posts:
        copies: dict[int | None, Post] = {}
        for post in old_item.posts.order_by("pk"):
            said = {"author_id": post.author_id, "text": post.text, "created_at": post.created_at}
            copies[post.pk] = Post.objects.create(item=item, parent=copies.get(post.parent_id), **said)


def _earlier_seats(round: Round, contents: Sequence[str]) -> dict[str, list[Assignment]]:
    """By content: each reviewer's latest voted assignment, those of the latest item first."""
    rounds = round.study.rounds.filter(opened_at__isnull=False).exclude(pk__in=[round.pk, round.parent_id or 0])
    items = Item.objects.filter(content__in=contents, round__in=rounds)
    voted = Assignment.objects.filter(item__in=items, state=Seat.VOTED).select_related("item__round")
    voted = voted.prefetch_related("votes")
    found: dict[str, dict[int, Assignment]] = defaultdict(dict)
    # An audit item is followed by its panel: a new audit takes the auditor's vote, and a new panel the panel's.
    for each in sorted(
        voted, key=lambda each: (each.item.round.task_name != round.task_name, -each.item_id, each.slot)
    ):
        found[each.item.content_id].setdefault(each.reviewer_id, each)
    return {content: list(seats.values()) for content, seats in found.items()}


def _carried(vote: Vote, seat: Assignment) -> Vote:
    kept = ("phase", "label", "reason", "comment", "seconds", "guideline_id", "created_at")
    original = vote.carried_from_id or vote.pk
    return Vote(assignment=seat, carried_from_id=original, **{name: getattr(vote, name) for name in kept})
