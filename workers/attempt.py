"""A worker's hold on one shard, as a stage's `compute` sees it."""

import time
from dataclasses import dataclass, field
from threading import Event
from typing import Any

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import QuerySet
from django.utils import timezone

from workers.models import Run, Shard, State

shutting_down = Event()


class Interrupted(Exception):
    """The shard was cancelled or passed to another worker, or this worker is shutting down."""


@dataclass
class Attempt:
    shard: Shard
    device: str
    share: float = 0
    environment: dict[str, str] = field(default_factory=dict)
    """Recorded with the run. All its shards must agree on it."""
    files: list[str] = field(default_factory=list)
    lost: bool = False
    began: float = field(default_factory=time.monotonic)

    @property
    def run(self) -> Run:
        return self.shard.run

    @property
    def spec(self) -> dict[str, Any]:
        return dict(self.shard.spec)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began

    def held(self) -> QuerySet[Shard]:
        """The shard, if this attempt still holds it."""
        return Shard.objects.filter(pk=self.shard.pk, attempt=self.shard.attempt, state=State.RUNNING)

    def progress(self, share: float) -> None:
        """Cheap enough to call at every step. It is also where the work stops."""
        self.share = share
        if self.lost or shutting_down.is_set():
            raise Interrupted

    def beat(self) -> None:
        self.lost = not self.held().update(beat_at=timezone.now(), progress=self.share, seconds=self.seconds)

    def log(self, text: str) -> None:
        self.run.log(f"{self.shard.label}: {text}")

    def save_file(self, name: str, content: bytes) -> str:
        """Stores a file under this attempt's own name, so that a rival attempt can't overwrite it."""
        path = f"runs/{self.run.pk}/shard-{self.shard.pk}-attempt-{self.shard.attempt}-{name}"
        self.files.append(path)  # before the write, so that half a file is removed too
        self.files[-1] = default_storage.save(path, ContentFile(content))
        return self.files[-1]

    def discard_files(self) -> None:
        for path in self.files:
            default_storage.delete(path)
