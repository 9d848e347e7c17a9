"""Finds work that was lost with a worker or a broker, and sends it again."""

from contextlib import AbstractContextManager
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from workers.dispatch import send
from workers.execution import fail
from workers.models import Run, Shard, State, Worker
from workers.threads import repeating

LONGEST_RESEND = timedelta(minutes=10)


def silence() -> timedelta:
    return timedelta(seconds=settings.TRIAD_SILENCE_SECONDS)


def sweep() -> None:
    now = timezone.now()
    silent = Shard.objects.filter(state=State.RUNNING, beat_at__lt=now - silence()).defer("spec")
    for shard in silent:
        cause = "its worker stopped answering. It may have been killed for using too much memory."
        fail(shard, silent.filter(pk=shard.pk, attempt=shard.attempt), cause)

    def overdue(queued_at: datetime, sent_at: datetime | None) -> bool:
        # A lost message looks like one that waits in a long queue. Doubling the pause keeps the copies few.
        return sent_at is None or now - sent_at > min(max(silence() / 2, sent_at - queued_at), LONGEST_RESEND)

    waiting = Shard.objects.filter(state=State.QUEUED).values_list("pk", "queued_at", "sent_at")
    if keys := [key for key, queued_at, sent_at in waiting if overdue(queued_at, sent_at)]:
        send(keys)


def sweeping() -> AbstractContextManager[None]:
    return repeating(sweep, min(5, settings.TRIAD_SILENCE_SECONDS / 4))


def unattended(run: Run) -> bool:
    """Whether the run waits for a queue that no live worker serves."""
    alive = Worker.objects.filter(beat_at__gt=timezone.now() - silence() / 3)
    return run.active and not any(run.parts[0].queue in worker.queues for worker in alive)
