from typing import IO

from django.db import models
from django.urls import reverse

from accounts.models import Study
from annotation.ledger import Ledger
from workers.files import open_file
from workers.models import Run


class Release(Ledger):
    """A zip of the study at one moment. Neither the row nor the file ever changes."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="releases")
    name = models.CharField(max_length=60)
    run = models.OneToOneField(Run, models.PROTECT, related_name="release")
    path = models.CharField(max_length=300)
    size = models.PositiveBigIntegerField()
    sha256 = models.CharField(max_length=64)
    manifest = models.JSONField(help_text="The same as in the zip.")
    frozen_at = models.DateTimeField()

    class Meta:
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="one_release_per_name")]

    def get_absolute_url(self) -> str:
        return reverse("release", args=[self.study.slug, self.name])

    @property
    def file_name(self) -> str:
        return f"{self.manifest['folder']}.zip"

    def open(self) -> IO[bytes]:
        return open_file(self.path)
