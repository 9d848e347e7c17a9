"""Small jobs that a person is waiting for. A worker takes them between shards, and shows their output as it comes."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta

from celery import current_app
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.models import Study, User
from pipeline.errors import TriadError
from workers import vitals
from workers.attempt import Interrupted, shutting_down
from workers.models import ACTIVE, Errand, State
from workers.stages import Json

TASK, QUEUE = "workers.serve_errands", "gpu"
KEPT_FOR = timedelta(days=1)
SHOW_SECONDS = 0.1
STOPPED = "The worker stopped before it had finished. Try again."
logger = logging.getLogger(__name__)


@dataclass
class Serving:
    """A worker's hold on one errand."""

    errand: Errand
    device: str
    environment: dict[str, str] = field(default_factory=dict)
    shown_at: float = 0

    def held(self) -> QuerySet[Errand]:
        return Errand.objects.filter(pk=self.errand.pk, state=State.RUNNING)

    def log(self, text: str) -> None:
        self.held().update(output={"note": text[0].upper() + text[1:]})

    def show(self, output: Json) -> None:
        """Cheap enough to call at every token. It is also where the work stops."""
        if time.monotonic() - self.shown_at > SHOW_SECONDS:
            if shutting_down.is_set() or not self.held().update(output=output):
                raise Interrupted
            self.shown_at = time.monotonic()


KINDS: dict[str, Callable[[Serving], Json]] = {}
"""Each returns its errand's whole output."""


@transaction.atomic
def send_errand(*, study: Study, kind: str, spec: Json, by: User) -> Errand:
    """It cancels the sender's last one, so nobody can queue up enough to starve the runs."""
    Errand.objects.filter(created_by=by, state__in=ACTIVE).update(state=State.CANCELLED)
    Errand.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()
    transaction.on_commit(_wake_a_worker)
    return Errand.objects.create(study=study, kind=kind, spec=spec, created_by=by)


def _wake_a_worker() -> None:
    with suppress(Exception):  # each transport has errors of its own, and the sweeper tries again
        current_app.send_task(TASK, queue=QUEUE)


def sweep_errands() -> None:
    if (
        orphans := Errand.objects.filter(state=State.RUNNING).exclude(worker__in=vitals.alive().values("name"))
    ).exists():
        orphans.update(state=State.FAILED, error=STOPPED)
    if Errand.objects.filter(state=State.QUEUED).exists() and served():
        _wake_a_worker()


def served() -> bool:
    return any(QUEUE in worker.queues for worker in vitals.alive())


def serve_errands(device: str) -> None:
    """Those that wait now. One that comes meanwhile has a message of its own, or else follows the next shard."""
    waiting = Errand.objects.filter(state=State.QUEUED)
    for errand in waiting.select_related("study").order_by("pk"):
        # Two workers may have read it: only one of their updates finds it queued.
        if not shutting_down.is_set() and waiting.filter(pk=errand.pk).update(state=State.RUNNING, worker=vitals.NAME):
            serving = Serving(errand, device)
            try:
                serving.held().update(state=State.DONE, output=KINDS[errand.kind](serving))
            except Exception as error:
                if not isinstance(error, TriadError | Interrupted):
                    logger.exception("Errand %s crashed", errand.pk)
                serving.held().update(state=State.FAILED, error=str(error).replace("\0", "") or STOPPED)
