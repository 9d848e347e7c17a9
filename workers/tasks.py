from contextlib import suppress

from celery import current_app, shared_task

from workers import errands
from workers.attempt import Interrupted, shutting_down
from workers.database import wait_for_database
from workers.dispatch import TASK
from workers.execution import execute
from workers.models import Shard, State


@shared_task(name=TASK)  # type: ignore[untyped-decorator]
def execute_shard(shard_id: int) -> None:
    """Then it goes on with whatever else waits, so that no shard sits in a busy worker's hands while this one idles."""
    waiting = Shard.objects.filter(state=State.QUEUED, queue__in=current_app.conf.triad_queues)
    key: int | None = shard_id
    with suppress(Interrupted):
        wait_for_database()
        while key and not shutting_down.is_set():
            if errands.QUEUE in current_app.conf.triad_queues:
                errands.serve_errands(current_app.conf.triad_device)
            execute(key, current_app.conf.triad_device)
            key = waiting.order_by("queued_at", "id").values_list("pk", flat=True).first()


@shared_task(name=errands.TASK)  # type: ignore[untyped-decorator]
def serve_errands() -> None:
    with suppress(Interrupted):
        wait_for_database()
        errands.serve_errands(current_app.conf.triad_device)
