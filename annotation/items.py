"""Adds items to a round, and keeps an item in step with its assignments."""

from collections.abc import Sequence

from annotation.carry_over import CarryOver
from annotation.models import LIVE, Assignment, Content, Event, Item, Round, Seat, Status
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
    item = items.get(pk=item_id)
    item.round.refuse_if_imported()
    return item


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
    items = new_items(round, drafts)
    _create(round, items, {})
    _escalate([item for item in items if item.status == Status.ESCALATED])


def new_items(round: Round, drafts: Sequence[Draft]) -> list[Item]:
    """Unsaved, with their contents saved."""
    contents = [Content(digest=digest(draft.content), body=draft.content) for draft in drafts]
    Content.objects.bulk_create(contents, ignore_conflicts=True)
    return [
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


def _escalate(items: Sequence[Item]) -> None:
    if not items:
        return
    round = items[0].round.arbitration
    panels = [item.panel_in(round) for item in items]
    # An auditor who met their own case again would know that the judge had disagreed with them.
    auditors = Assignment.objects.filter(item__in=items, state=Seat.VOTED).values_list("item__content", "reviewer")
    _create(round, panels, dict(auditors))
    Event.objects.bulk_create(Event(round=item.round, item=item, text="Sent to arbitration.") for item in items)
    for panel in panels:
        if panel.outcome and panel.origin:
            settle(panel.origin)


def _create(round: Round, items: Sequence[Item], auditors: dict[str, int]) -> None:
    """Saves new items, with the votes that carry over. `auditors` names, by content, who is kept off each."""
    carry_over, assignments = CarryOver(round, items), []
    for item in items:
        auditor = auditors.get(item.content_id)
        seats = carry_over.seats(item, without=auditor)
        if auditor:
            seats.append(Assignment(round=round, item=item, reviewer_id=auditor, state=Seat.AUDITOR))
        resolve(round.task, item, seats)
        assignments += seats
    Item.objects.bulk_create(items)
    Assignment.objects.bulk_create(assignments)
    carry_over.save()
