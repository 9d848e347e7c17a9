from typing import ClassVar, Self, TypeVar

from django.db import models
from django.urls import reverse
from django.utils import timezone

from accounts.models import Study, User
from workers.models import Run

M = TypeVar("M", bound=models.Model)


class Batches(models.QuerySet["Batch"]):
    def published(self) -> Self:
        return self.exclude(published_at=None)


class Batch(models.Model):
    """One imported file, with the credit that a release owes for it."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="batches")
    kind = models.CharField(max_length=40)
    file_name = models.CharField(max_length=255)
    sha256 = models.CharField(max_length=64)
    credit = models.TextField(blank=True)
    licence = models.CharField(max_length=200, blank=True)
    added = models.PositiveIntegerField(default=0)
    published_at = models.DateTimeField(null=True, help_text="Until then, its rows are hidden.")
    beat_at = models.DateTimeField(null=True, default=timezone.now, help_text="Null once it has been given up.")

    objects = Batches.as_manager()

    class Meta:
        ordering = ["id"]


class Published(models.Manager[M]):
    """Leaves out the rows of an import that is still being written, or that never finished."""

    def get_queryset(self) -> models.QuerySet[M]:
        return super().get_queryset().exclude(batch__in=Batch.objects.filter(published_at=None))


class Importable(models.Model):
    # With no index, which would slow every import for the sake of clearing up a failed one.
    batch = models.ForeignKey(Batch, models.DO_NOTHING, null=True, related_name="+", db_index=False)

    objects: ClassVar[models.Manager[Self]] = Published()

    class Meta:
        abstract = True


class Upload(models.Model):
    """A file sent by the page or over REST, what was asked for it, and what came of that."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="uploads")
    kind = models.CharField(max_length=40)
    file_name = models.CharField(max_length=255)
    path = models.CharField(max_length=200, blank=True, help_text="In storage. Empty once the file is deleted.")
    options = models.JSONField(default=dict)
    outcome = models.JSONField(null=True)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+", help_text="For a large file.")
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def get_absolute_url(self) -> str:
        return reverse("upload", args=[self.study.slug, self.pk])

    @property
    def state(self) -> str:
        """It is waiting until its columns are confirmed, and checked after a dry run that found nothing wrong."""
        if self.outcome:
            return "refused" if self.outcome["problems"] else "checked" if self.options["dry_run"] else "done"
        return self.run.state if self.run else "waiting"
