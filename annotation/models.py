from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from accounts.models import Study, User
from annotation.ledger import Ledger
from annotation.tasks import TASKS, Task
from pipeline.errors import TriadError


class Guideline(Ledger):
    study = models.ForeignKey(Study, models.PROTECT, related_name="guidelines")
    task = models.CharField(max_length=40)
    version = models.PositiveIntegerField()
    text = models.TextField()
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")  # None for Triad's own wording
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "task", "version"], name="one_guideline_per_version")]


class Round(models.Model):
    study = models.ForeignKey(Study, models.PROTECT, related_name="rounds")
    task_name = models.CharField(max_length=40)
    parent = models.OneToOneField("self", models.PROTECT, null=True, related_name="arbitration")
    guideline = models.ForeignKey(Guideline, models.PROTECT, related_name="+")
    lease_minutes = models.PositiveIntegerField()
    carries_votes = models.BooleanField()
    size = models.PositiveIntegerField(default=0, help_text="The items that it opened with.")
    population = models.JSONField(help_text="What the items were drawn from: a count per group and system label.")
    seed = models.PositiveIntegerField()
    imported_from = models.CharField(max_length=50, blank=True, help_text="Where its votes were cast, if not in Triad.")
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")  # None if it was imported
    opened_at = models.DateTimeField(null=True, help_text="Null while items are being written: nobody sees it yet.")
    closed_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.task.title}, round {self.pk}" + (self.imported_from and f" (imported from {self.imported_from})")

    def get_absolute_url(self) -> str:
        return reverse("round", args=[self.study.slug, self.pk])

    @property
    def task(self) -> Task:
        return TASKS[self.task_name]

    @property
    def live_items(self) -> "models.QuerySet[Item]":
        return self.items.exclude(status=Status.WITHDRAWN)

    def refuse_if_imported(self) -> None:
        if self.imported_from:
            raise TriadError("These votes were cast elsewhere, so only another import can change their round.")


class Content(Ledger):
    """Exactly what a reviewer saw, under its own hash, so that it can't change."""

    digest = models.CharField(max_length=64, primary_key=True)
    body = models.JSONField()


class Status(models.TextChoices):
    OPEN = "open", "Waiting for votes"
    DISCUSSION = "discussion", "In discussion"
    ESCALATED = "escalated", "With the panel"
    NO_MAJORITY = "no_majority", "No majority"
    DECIDED = "decided", "Decided"
    WITHDRAWN = "withdrawn", "Withdrawn"


class Source(models.TextChoices):
    """Who decided, from the least authority to the most."""

    GOLD = "gold", "an admin’s gold answer"
    IMPORTED = "imported", "imported votes"
    EXPERT = "expert", "one expert"
    MAJORITY = "majority", "a majority of experts"
    PANEL = "panel", "a panel"


class Item(models.Model):
    round = models.ForeignKey(Round, models.PROTECT, related_name="items")
    content = models.ForeignKey(Content, models.PROTECT, related_name="items")
    title = models.CharField(max_length=300)
    group = models.CharField(max_length=100)
    subject = models.JSONField()
    system_label = models.CharField(max_length=100, blank=True)
    gold_label = models.CharField(max_length=100, blank=True)
    origin = models.OneToOneField("self", models.PROTECT, null=True, related_name="panel")

    # These follow from the assignments, and `outcomes.resolve` alone writes them.
    free = models.PositiveIntegerField(default=0)
    status = models.CharField(max_length=12, choices=Status, default=Status.OPEN)
    outcome = models.CharField(max_length=100, blank=True)
    source = models.CharField(max_length=10, choices=Source, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["round", "content"], name="one_item_per_content")]
        indexes = [
            # For `queue.next_assignment`: the first item with a free seat past a reviewer's last one.
            models.Index(fields=["round", "id"], condition=Q(free__gt=0), name="items_with_a_free_seat"),
            models.Index(fields=["round", "status"], name="items_by_status"),
        ]

    def get_absolute_url(self) -> str:
        return reverse("item", args=[self.round.study.slug, self.round_id, self.pk])

    def panel_in(self, round: Round) -> "Item":
        shared = ("content_id", "title", "group", "subject", "system_label")
        return Item(round=round, origin=self, **{name: getattr(self, name) for name in shared})


class Seat(models.TextChoices):
    LEASED = "leased", "Reading it now"
    SEATED = "seated", "Seated by an admin"
    VOTED = "voted", "Voted"
    SKIPPED = "skipped", "Skipped"
    EXPIRED = "expired", "Lease ended"
    UNSEATED = "unseated", "Unseated by an admin"
    AUDITOR = "auditor", "Audited it, so not on its panel"


LIVE = (Seat.LEASED, Seat.SEATED, Seat.VOTED)


class Assignment(models.Model):
    """All that one reviewer has to do with one item. A live one holds one of the item's slots."""

    round = models.ForeignKey(Round, models.PROTECT, related_name="assignments", db_index=False)
    item = models.ForeignKey(Item, models.PROTECT, related_name="assignments", db_index=False)
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="assignments")
    state = models.CharField(max_length=10, choices=Seat)
    slot = models.PositiveSmallIntegerField(null=True)
    swapped = models.BooleanField(default=False)
    expires_at = models.DateTimeField(null=True)
    revealed_at = models.DateTimeField(null=True, help_text="When this reviewer first saw the others' votes.")
    postponed = models.BooleanField(default=False)

    # The latest vote of each phase, copied from the ledger so that a report is one scan.
    blind_label = models.CharField(max_length=100, blank=True)
    final_label = models.CharField(max_length=100, blank=True)
    voted_at = models.DateTimeField(null=True)
    seconds = models.FloatField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["item", "reviewer"], name="one_seat_per_reviewer"),
            models.UniqueConstraint(fields=["item", "slot"], name="one_reviewer_per_slot"),
            models.CheckConstraint(
                condition=Q(state__in=LIVE, slot__isnull=False) | (~Q(state__in=LIVE) & Q(slot__isnull=True)),
                name="only_live_assignments_hold_slots",
            ),
            models.UniqueConstraint(fields=["round", "reviewer"], condition=Q(state=Seat.LEASED), name="one_lease"),
        ]
        indexes = [
            # A reviewer's furthest item, their seats in one state, and their latest vote.
            models.Index(fields=["round", "reviewer", "item"], name="assignments_by_item"),
            models.Index(fields=["round", "state", "reviewer"], name="assignments_by_state"),
            models.Index(fields=["round", "reviewer", "voted_at"], name="assignments_by_time"),
        ]


class Phase(models.TextChoices):
    BLIND = "blind"
    FINAL = "final", "After discussion"


class Vote(Ledger):
    assignment = models.ForeignKey(Assignment, models.PROTECT, related_name="votes")
    phase = models.CharField(max_length=5, choices=Phase)
    label = models.CharField(max_length=100)
    reason = models.CharField(max_length=100, blank=True)
    comment = models.TextField(blank=True)
    seconds = models.FloatField()
    guideline = models.ForeignKey(Guideline, models.PROTECT, related_name="+", db_index=False)
    supersedes = models.OneToOneField("self", models.PROTECT, null=True, related_name="superseded_by")
    carried_from = models.ForeignKey("self", models.PROTECT, null=True, related_name="+", db_index=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            # With `supersedes` unique too, the votes of one phase form a single chain.
            models.UniqueConstraint(fields=["assignment", "phase"], condition=Q(supersedes=None), name="one_first_vote")
        ]


class Post(Ledger):
    """A message in a panel's discussion."""

    item = models.ForeignKey(Item, models.PROTECT, related_name="posts")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)


class Event(Ledger):
    """A line of a round's history."""

    round = models.ForeignKey(Round, models.PROTECT, related_name="events")
    item = models.ForeignKey(Item, models.PROTECT, null=True, related_name="events")
    actor = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    text = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)
