import logging
from functools import cached_property
from typing import Any

from django.db import models
from django.urls import reverse
from django.utils import timezone

from accounts.models import Study, User


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (State.QUEUED, State.RUNNING)


class Run(models.Model):
    """One execution of a stage. Its rows count only once it is done, so a failed run shows no partial results."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="runs")
    stage = models.CharField(max_length=60)
    product = models.CharField(max_length=60)
    params = models.JSONField()
    inputs = models.JSONField(help_text="The id of the run behind each product that this one reads.")
    input_hashes = models.JSONField(help_text="A hash of each kind of the study's data that it reads.")
    fingerprint = models.CharField(max_length=64)
    environment = models.JSONField(default=dict, help_text="Model revision, dtype, device and library versions.")
    fresh = models.BooleanField(default=False, help_text="Nothing may be reused from earlier runs.")
    then = models.JSONField(default=list, help_text="The [stage, params] to run next, in order.")

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    error = models.TextField(blank=True)
    summary = models.JSONField(default=dict)
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    chosen_at = models.DateTimeField(null=True, help_text="A product's current run is the one chosen last.")

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["study", "fingerprint"], condition=models.Q(state__in=ACTIVE), name="one_active_twin_run"
            )
        ]

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.study.slug, self.pk])

    @property
    def active(self) -> bool:
        return self.state in ACTIVE

    @property
    def seconds(self) -> float | None:
        return ((self.finished_at or timezone.now()) - self.started_at).total_seconds() if self.started_at else None

    @cached_property
    def parts(self) -> list["Shard"]:
        return list(self.shards.defer("spec", "summary"))

    @property
    def progress(self) -> float:
        return sum(part.weight * part.progress for part in self.parts) / sum(part.weight for part in self.parts)

    @property
    def seconds_left(self) -> float | None:
        """From the pace of the work so far, and the number of shards now running."""
        done = sum(part.weight * part.progress for part in self.parts)
        running = sum(part.state == State.RUNNING for part in self.parts)
        if not self.active or self.progress < 0.02:
            return None
        left = sum(part.weight for part in self.parts) - done
        return sum(part.seconds for part in self.parts) / done * left / max(1, running)

    def log(self, text: str, **about: int) -> None:
        logging.getLogger("workers").info(text, extra={"run": self.pk, **about})
        LogLine.objects.create(run=self, text=text)

    def describe(self) -> dict[str, Any]:
        """The run as REST and the commands give it."""
        names = ("stage", "state", "error", "progress", "seconds", "seconds_left", "params", "inputs")
        return {"id": self.pk} | {
            name: getattr(self, name) for name in (*names, "input_hashes", "environment", "summary")
        }


class Shard(models.Model):
    """The unit that a worker claims. The row is the job; a Celery message carries only its id."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="shards")
    label = models.CharField(max_length=200)
    spec = models.JSONField()
    weight = models.FloatField()
    queue = models.CharField(max_length=20)

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    attempt = models.PositiveIntegerField(default=0, help_text="Grows with each claim; only its holder may commit.")
    failures = models.PositiveIntegerField(default=0, help_text="Claimed attempts that crashed or fell silent.")
    worker = models.CharField(max_length=300, blank=True, help_text="The last to claim it.")
    progress = models.FloatField(default=0)
    seconds = models.FloatField(default=0)
    summary = models.JSONField(default=dict)
    queued_at = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(null=True)
    beat_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        # For the sweeper, which reads only unfinished shards.
        indexes = [models.Index(fields=["state"], condition=models.Q(state__in=ACTIVE), name="unfinished_shards")]


class LogLine(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="log_lines")
    at = models.DateTimeField(auto_now_add=True)
    text = models.TextField()

    class Meta:
        ordering = ["id"]


class Plan(models.Model):
    study = models.OneToOneField(Study, models.CASCADE, related_name="plan")
    steps = models.JSONField(default=dict, help_text="By stage: the parameters for its first run.")


class Errand(models.Model):
    """A small job that someone is waiting for. It goes ahead of every shard, is tried once, and is soon forgotten."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="errands")
    created_by = models.ForeignKey(User, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=40)
    spec = models.JSONField()
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    output = models.JSONField(default=dict, help_text="It grows while the errand runs.")
    error = models.TextField(blank=True)
    worker = models.CharField(max_length=300, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    @property
    def active(self) -> bool:
        return self.state in ACTIVE


class Worker(models.Model):
    """A worker process's sign of life, so that a run which nobody will take can say so."""

    name = models.CharField(max_length=300, unique=True)
    queues = models.JSONField()
    device = models.CharField(max_length=200)
    memory = models.JSONField(default=list, help_text="Bytes used and in all, of its RAM and of each card.")
    gauge = models.JSONField(default=dict, help_text="Its device's memory and speed, if it runs models.")
    model = models.CharField(max_length=250, blank=True)
    beat_at = models.DateTimeField()
