"""What votes add up to. `resolve` is the whole rule; everything else here keeps items in step with it."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from statistics import median_low
from typing import NamedTuple

from django.db.models import QuerySet

from accounts.memo import kept_while
from accounts.models import Study
from annotation.models import LIVE, Assignment, Event, Item, Round, Source, Status
from annotation.tasks import UNSURE, Discussion, Task

GOLD_SEATS = 30_000
"""A gold item goes to every reviewer."""


def majority(labels: Sequence[str]) -> str:
    label, count = Counter(labels).most_common(1)[0]
    return label if count > len(labels) / 2 and label != UNSURE else ""


def resolve(task: Task, item: Item, assignments: Iterable[Assignment], panel: Item | None = None) -> None:
    """Sets the item's free seats, status, outcome and source from its assignments, without saving it."""
    seats = [each for each in assignments if each.state in LIVE]
    item.free = (GOLD_SEATS if item.gold_label else task.seats) - len(seats)
    status, outcome, source = _decide(task, item, seats, panel)
    item.status, item.outcome, item.source = status, outcome, source if outcome else ""


def _decide(task: Task, item: Item, seats: list[Assignment], panel: Item | None) -> tuple[Status, str, str]:
    blind = [seat.blind_label for seat in seats if seat.blind_label]
    voters = Source.MAJORITY if len(blind) > 1 else Source.EXPERT
    if item.gold_label:
        confirmed = len(blind) >= task.seats and majority(blind) == item.gold_label
        return Status.DECIDED, item.gold_label, voters if confirmed else Source.GOLD
    if panel and panel.outcome:
        return Status.DECIDED, panel.outcome, Source.PANEL
    if len(blind) < task.seats:
        return Status.OPEN, "", ""
    if task.escalates_to and (blind[0] == UNSURE or blind[0] != item.system_label):
        return Status.ESCALATED, "", ""
    if task.level == "ordinal":
        return Status.DECIDED, median_low(blind), voters  # its labels are single digits, so they sort as numbers
    agreed = len(set(blind)) == 1 and blind[0] != UNSURE and not any(seat.revealed_at for seat in seats)
    if task.discussion == Discussion.NEVER or (task.discussion == Discussion.ON_DISAGREEMENT and agreed):
        outcome, source = majority(blind) or task.without_majority, voters
    elif all(seat.final_label for seat in seats):
        outcome, source = majority([seat.final_label for seat in seats]), Source.PANEL
    else:
        return Status.DISCUSSION, "", ""
    return Status.DECIDED if outcome else Status.NO_MAJORITY, outcome, source


class Decision(NamedTuple):
    label: str
    source: str
    round_id: int
    item_id: int

    @property
    def by(self) -> str:
        return str(Source(self.source).label)


def history_stamp(rounds: QuerySet[Round]) -> Hashable:
    """Whatever changes a vote or an outcome adds a line to its round's history, and no line is ever removed.

    So their number tells any two moments apart. The last id would not: on PostgreSQL, ids commit out of order.
    """
    opened = dict(rounds.filter(opened_at__isnull=False).values_list("pk", "opened_at"))
    return *opened.items(), Event.objects.filter(round__in=opened).count()


def decisions(study: Study, tasks: Iterable[Task]) -> Mapping[str, Decision]:
    """What people have decided, by the hash of the content that they saw. More authority wins, then the later item.

    A gold answer is not a vote, so it counts only once its reviewers' majority has given it too.

    A study asks for this when it needs it, so a label can't fall out of step with an undone vote or a reseated panel.
    """
    return _decisions((study, tuple(tasks)))


def decisions_stamp(asked: tuple[Study, tuple[Task, ...]]) -> Hashable:
    """A panel's votes decide the item that was sent to it."""
    study, tasks = asked
    return history_stamp(
        study.rounds.filter(task_name__in=[n for each in tasks for n in (each.name, each.escalates_to)])
    )


@kept_while(decisions_stamp)
def _decisions(asked: tuple[Study, tuple[Task, ...]]) -> dict[str, Decision]:
    study, tasks = asked
    rounds = study.rounds.filter(task_name__in=[task.name for task in tasks], opened_at__isnull=False)
    decided = Item.objects.filter(round__in=rounds, status=Status.DECIDED).exclude(source=Source.GOLD)
    rows = decided.values_list("content_id", "outcome", "source", "round_id", "id")
    authority = {source: rank for rank, source in enumerate(Source.values)}
    return {row[0]: Decision(*row[1:]) for row in sorted(rows, key=lambda row: authority[row[2]])}
