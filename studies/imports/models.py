from django.db import models

from accounts.models import Study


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

    class Meta:
        ordering = ["id"]
