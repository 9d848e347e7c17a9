"""Finds work that was lost with a worker or a broker, and sends it again."""

import time
from contextlib import AbstractContextManager
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models.functions import Now
from django.utils import timezone

from workers.dispatch import send
from workers.errands import sweep_errands
from workers.execution import fail
from workers.models import Run, Shard, State, Worker
from workers.threads import repeating
from workers.vitals import alive, silence

LONGEST_RESEND = timedelta(minutes=10)
FORGOTTEN = timedelta(days=1)


def sweep(*, judging: bool = True) -> None:
    now = timezone.now()
    silent = Shard.objects.filter(state=State.RUNNING, beat_at__lt=Now() - silence()).defer("spec")
    for shard in silent if judging else ():
        cause = "its worker stopped answering. It may have been killed for using too much memory."
        fail(shard, silent.filter(pk=shard.pk, attempt=shard.attempt), cause)
    if (gone := Worker.objects.filter(beat_at__lt=Now() - FORGOTTEN)).exists():
        gone.delete()
    sweep_errands()

    def overdue(queued_at: datetime, sent_at: datetime | None) -> bool:
        # A lost message looks like one that waits in a long queue. Doubling the pause keeps the copies few.
        return sent_at is None or now - sent_at > min(max(silence() / 2, sent_at - queued_at), LONGEST_RESEND)

    waiting = Shard.objects.filter(state=State.QUEUED).values_list("pk", "queued_at", "sent_at")
    if keys := [key for key, queued_at, sent_at in waiting if overdue(queued_at, sent_at)]:
        send(keys)


def sweeping() -> AbstractContextManager[None]:
    """While the database is down nobody can beat. So no shard is judged until the workers have had time to again."""
    in_touch_since: float | None = None

    def turn() -> None:
        nonlocal in_touch_since
        since, in_touch_since = in_touch_since or time.monotonic(), None
        sweep(judging=time.monotonic() - since > silence().total_seconds() / 2)
        in_touch_since = since

    return repeating(turn, min(5, settings.TRIAD_SILENCE_SECONDS / 4))


def unattended(run: Run) -> bool:
    """Whether the run waits for a queue that no live worker serves."""
    return run.active and not any(run.parts[0].queue in worker.queues for worker in alive())
