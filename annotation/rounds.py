"""What an admin does with rounds: open, close, reword the guideline, and mark gold items."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.models import Study, User
from annotation import items
from annotation.models import LIVE, Event, Guideline, Item, Round
from annotation.tasks import TASKS, UNSURE, Draft, Task
from pipeline.digest import digest
from pipeline.errors import TriadError

CHUNK = 1000
LEASE_MINUTES = 30
Sampler = Callable[[list[Draft], random.Random], list[Draft]]


def rounds_of(study: Study) -> QuerySet[Round]:
    return study.rounds.filter(opened_at__isnull=False)


def open_round(
    *,
    study: Study,
    task: Task,
    drafts: Iterable[Draft],
    by: User,
    sample: Sampler | None = None,
    lease_minutes: int = LEASE_MINUTES,
    carry_votes: bool = True,
    seed: int = 0,
) -> Round:
    """Freezes the drafts, or a sample of them, into items in a random order.

    Items are written in short transactions while the round is hidden, so that votes elsewhere never wait long.
    """
    _refuse_rival(study, task)
    chosen, generator = list({digest(draft.content): draft for draft in drafts}.values()), random.Random(seed)
    population: dict[str, Counter[str]] = defaultdict(Counter)
    for draft in chosen:
        population[draft.group][draft.system_label] += 1
    chosen = sample(chosen, generator) if sample else chosen
    if not chosen:
        raise TriadError("There is nothing to review with these settings.")
    generator.shuffle(chosen)

    def create(task: Task, parent: Round | None) -> Round:
        return Round.objects.create(
            study=study,
            task_name=task.name,
            parent=parent,
            guideline=_guideline(study, task),
            lease_minutes=lease_minutes,
            carries_votes=carry_votes,
            size=0 if parent else len(chosen),
            population={} if parent else population,
            seed=seed,
            created_by=by,
        )

    round = create(task, None)
    if task.escalates_to:
        create(TASKS[task.escalates_to], round)
    for start in range(0, len(chosen), CHUNK):
        with transaction.atomic():
            items.add_items(round, chosen[start : start + CHUNK])
    with transaction.atomic():
        _refuse_rival(Study.objects.select_for_update(no_key=True).get(pk=study.pk), task)
        _with_arbitration(round).update(opened_at=timezone.now())
        Event.objects.create(round=round, actor=by, text=f"Opened the round with {len(chosen):,} items.")
    round.refresh_from_db()
    return round


def per_group(counts: Callable[[str, int], int]) -> Sampler:
    """Draws `counts(system label, available)` items at random from each group and system label."""

    def sample(drafts: list[Draft], generator: random.Random) -> list[Draft]:
        strata: dict[tuple[str, str], list[Draft]] = defaultdict(list)
        for draft in drafts:
            strata[draft.group, draft.system_label].append(draft)
        drawn: Iterable[Sequence[Draft]] = (
            generator.sample(members, counts(label, len(members))) for (_, label), members in strata.items()
        )
        return [draft for members in drawn for draft in members]

    return sample


def open_rival(study: Study, task: Task) -> Round | None:
    """The open round that shows the same kind of item. With two, a reveal in one would unblind the other."""
    alike = [name for name, other in TASKS.items() if other.template == task.template]
    return rounds_of(study).filter(task_name__in=alike, closed_at=None).first()


def _refuse_rival(study: Study, task: Task) -> None:
    if rival := open_rival(study, task):
        raise TriadError(f"“{rival}” is still open. Close it first: its votes carry over to items that are unchanged.")


def _with_arbitration(round: Round) -> QuerySet[Round]:
    first = round.parent_id or round.pk
    return Round.objects.filter(Q(pk=first) | Q(parent=first))


@transaction.atomic
def set_closed(*, round: Round, closed: bool, by: User) -> None:
    """An audit and its arbitration close and reopen together."""
    round.refuse_if_imported()
    study = Study.objects.select_for_update(no_key=True).get(pk=round.study_id)
    if not _with_arbitration(round).filter(closed_at__isnull=closed).exists():
        return  # a double click
    if not closed:
        _refuse_rival(study, round.task)
    _with_arbitration(round).update(closed_at=timezone.now() if closed else None)
    Event.objects.create(round=round, actor=by, text="Closed the round." if closed else "Reopened the round.")


def _guideline(study: Study, task: Task) -> Guideline:
    Guideline.objects.get_or_create(study=study, task=task.name, version=1, defaults={"text": task.guideline})
    latest: Guideline = study.guidelines.filter(task=task.name).latest("version")
    return latest


@transaction.atomic
def revise_guideline(*, round: Round, text: str, by: User) -> None:
    """Adds a version. Each vote records the version that was on screen."""
    round.refuse_if_imported()
    if text.split() != round.guideline.text.split():
        version = _guideline(round.study, round.task).version + 1
        new = Guideline.objects.create(study=round.study, task=round.task_name, version=version, text=text, author=by)
        Round.objects.filter(pk=round.pk).update(guideline=new)
        Event.objects.create(round=round, actor=by, text=f"Wrote version {version} of the guideline.")


def gold_labels(item: Item) -> list[str]:
    """The answers that the item could be given as gold: none for a panel's item, or once anyone has a seat on it."""
    if item.origin_id or item.assignments.filter(state__in=LIVE).exists():
        return []
    choices = item.round.task.choices(item.content.body, False)
    return list(dict.fromkeys(choice.label for choice in choices if choice.label != UNSURE))


@transaction.atomic
def set_gold(*, item: Item, label: str, by: User) -> None:
    """Gives an item a known answer, or with "" takes it away. A gold item tests reviewers, and is not in agreement."""
    item = items.lock(item.pk)
    if not (allowed := gold_labels(item)):
        raise TriadError("Only an item that no reviewer has opened can change, or votes could be picked out of kappa.")
    if label not in [*allowed, ""]:
        raise TriadError(f"Choose one of {', '.join(allowed)}.")
    item.gold_label = label
    item.save(update_fields=["gold_label"])
    items.settle(item)
    Event.objects.create(round=item.round, item=item, actor=by, text=f"Set the gold answer to “{label or 'nothing'}”.")
