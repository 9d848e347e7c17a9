from celery import current_app, shared_task
from django.db import close_old_connections

from workers.dispatch import TASK
from workers.execution import execute


@shared_task(name=TASK)  # type: ignore[untyped-decorator]
def execute_shard(shard_id: int) -> None:
    close_old_connections()
    execute(shard_id, current_app.conf.get("triad_device", "auto"))
