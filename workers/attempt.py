"""A worker's hold on one shard, as a stage's `compute` sees it."""

import time
from dataclasses import dataclass, field
from threading import Event
from typing import IO, Any

from django.core.files.base import ContentFile, File
from django.core.files.storage import default_storage
from django.db.models import QuerySet
from django.db.models.functions import Now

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
        self.lost = not self.held().update(beat_at=Now(), progress=self.share, seconds=self.seconds)

    def log(self, text: str) -> None:
        self.run.log(f"{self.shard.label}: {text}", shard=self.shard.pk, attempt=self.shard.attempt)

    def save_file(self, name: str, content: bytes | IO[bytes]) -> str:
        """Stores a file under this attempt's own name, so that a rival attempt can't overwrite it."""
        path = f"runs/{self.run.pk}/shard-{self.shard.pk}-attempt-{self.shard.attempt}-{name}"
        self.files.append(path)  # before the write, so that half a file is removed too
        self.files[-1] = default_storage.save(
            path, ContentFile(content) if isinstance(content, bytes) else File(content)
        )
        return self.files[-1]

    def discard_files(self) -> None:
        """Unless its results were committed. It asks, since a commit can succeed and its answer be lost."""
        if not Shard.objects.filter(pk=self.shard.pk, attempt=self.shard.attempt, state=State.DONE).exists():
            for path in self.files:
                default_storage.delete(path)
