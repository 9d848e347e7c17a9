"""Votes that were cast elsewhere. They stand in closed rounds of their own, and never fill a seat in Triad's."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache

from django.contrib.auth.hashers import make_password
from django.db.models import QuerySet
from django.utils import timezone

from accounts.models import Study, User
from annotation.items import new_items
from annotation.models import Assignment, Event, Guideline, Item, Phase, Round, Seat, Source, Vote
from annotation.outcomes import resolve
from annotation.rounds import rounds_of
from annotation.tasks import Draft, Task

NO_GUIDELINE = "These votes were cast outside Triad, which has no record of the guideline that their raters had."


@dataclass(frozen=True)
class OutsideVote:
    label: str
    reason: str = ""
    comment: str = ""
    seconds: float = 0
    created_at: datetime | None = None
    seated: bool = True
    swapped: bool = False


@dataclass
class Case:
    """One item, with its votes by task, rater and phase. The task is the round's, or that of its arbitration."""

    draft: Draft
    gold_label: str = ""
    votes: dict[tuple[str, str, str], OutsideVote] = field(default_factory=dict)


def _mark(source: str) -> str:
    """It follows a rater's name wherever that is shown. No account can be given a name with a space or a bracket."""
    return f" [imported: {source}]"


def _shown(study: Study, task: Task, source: str) -> QuerySet[Round]:
    return rounds_of(study).filter(imported_from=source, task_name__in=[task.name, task.escalates_to])


def stored_cases(study: Study, task: Task, source: str) -> dict[str, Case]:
    """What has been imported from this source so far, by content hash."""
    rounds = list(_shown(study, task, source))
    cases: dict[str, Case] = {}
    for item in Item.objects.filter(round__in=rounds).select_related("content").iterator(1000):
        draft = Draft(item.content.body, item.title, item.group, item.system_label, item.subject)
        cases.setdefault(item.content_id, Case(draft, item.gold_label))
    seat = ("item__content", "round__task_name", "reviewer__username", "state", "swapped")
    said = ("phase", "label", "reason", "comment", "seconds", "created_at")
    votes = Vote.objects.filter(assignment__round__in=rounds).order_by("pk")
    for content, name, rater, state, swapped, phase, *rest in votes.values_list(
        *(f"assignment__{each}" for each in seat), *said
    ):
        vote = replace(OutsideVote(*rest), seated=state == Seat.VOTED, swapped=swapped)
        cases[content].votes[name, rater.removesuffix(_mark(source)), phase] = vote
    return cases


class ImportedRound:
    """`begin`, `add` the cases a few at a time, and `publish`. Until then nobody sees it."""

    def __init__(self, study: Study, task: Task, source: str) -> None:
        self.study, self.task, self.source = study, task, source
        self.rounds: list[Round] = []
        self._rater = cache(self._name_only)

    def _name_only(self, name: str) -> int:
        """A seat needs a user's key. This one has no password and no role, and is inactive, so it is no login."""
        barred = {"is_active": False, "password": make_password(None)}
        return User.objects.get_or_create(username=name + _mark(self.source), defaults=barred)[0].pk

    def begin(self, size: int, population: Iterable[Draft]) -> None:
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for draft in population:
            counts[draft.group][draft.system_label] += 1
        for name in filter(None, (self.task.name, self.task.escalates_to)):
            guideline, _ = Guideline.objects.get_or_create(study=self.study, task=name, version=0, text=NO_GUIDELINE)
            parent = self.rounds[0] if self.rounds else None
            round = Round(study=self.study, task_name=name, parent=parent, guideline=guideline)
            round.imported_from, round.closed_at = self.source, timezone.now()
            round.lease_minutes, round.carries_votes, round.seed = 0, False, 0
            round.size, round.population = (0, {}) if parent else (size, counts)
            round.save()
            self.rounds.append(round)

    def add(self, cases: Sequence[Case]) -> None:
        items = new_items(self.rounds[0], [case.draft for case in cases])
        panels: list[Item] = []
        votes: list[Vote] = []
        for case, item in zip(cases, items, strict=True):
            item.gold_label, panel = case.gold_label, None
            if any(name != self.task.name for name, _, _ in case.votes):
                panels.append(panel := item.panel_in(self.rounds[1]))
                votes += self._seat(case, panel, None)
            votes += self._seat(case, item, panel)
        Item.objects.bulk_create(items)
        Item.objects.bulk_create(panels)
        Assignment.objects.bulk_create(vote.assignment for vote in votes if vote.phase == Phase.BLIND)
        Vote.objects.bulk_create(votes)

    def _seat(self, case: Case, item: Item, panel: Item | None) -> Iterator[Vote]:
        """Yields the item's votes, and settles it by the rule for Triad's own. It may have more raters than seats."""
        round, seats = item.round, dict[str, Assignment]()
        for (name, rater, phase), vote in case.votes.items():
            if name == round.task_name:
                seat = seats.setdefault(rater, Assignment(round=round, item=item, reviewer_id=self._rater(rater)))
                seat.state, seat.slot = (Seat.VOTED, list(seats).index(rater)) if vote.seated else (Seat.UNSEATED, None)
                seat.swapped, seat.voted_at, seat.seconds = vote.swapped, vote.created_at, seat.seconds + vote.seconds
                setattr(seat, f"{phase}_label", vote.label)
                if phase == Phase.FINAL:
                    seat.revealed_at = round.closed_at
                said = {name: getattr(vote, name) for name in ("label", "reason", "comment", "seconds")}
                when = vote.created_at or timezone.now()
                yield Vote(assignment=seat, phase=phase, guideline=round.guideline, created_at=when, **said)
        resolve(round.task, item, seats.values(), panel)
        item.free = 0
        if item.source and item.source != Source.GOLD:
            item.source = Source.IMPORTED

    def publish(self, file_name: str) -> None:
        """It takes the place of the source's last round, whose votes it holds too, so that none is counted twice."""
        _shown(self.study, self.task, self.source).update(opened_at=None)
        Round.objects.filter(pk__in=[round.pk for round in self.rounds]).update(opened_at=timezone.now())
        Event.objects.create(round=self.rounds[0], text=f"Imported {file_name}. No vote here was cast in Triad.")
