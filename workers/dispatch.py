"""Tells the broker about shards. A message that is lost does no harm: the sweeper sends it again."""

import logging
from functools import partial

from celery import current_app
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from workers.models import Shard, State

TASK = "workers.execute_shard"
logger = logging.getLogger(__name__)


def enqueue(shards: QuerySet[Shard]) -> None:
    """Puts shards in the queue, and sends their ids once that is committed."""
    keys = list(shards.values_list("pk", flat=True))
    shards.update(state=State.QUEUED, progress=0, seconds=0, queued_at=timezone.now(), sent_at=None)
    transaction.on_commit(partial(send, keys))


def send(keys: list[int]) -> None:
    shards = Shard.objects.filter(pk__in=keys)
    try:
        for key, queue in list(shards.values_list("pk", "queue")):
            current_app.send_task(TASK, [key], queue=queue)
    except Exception as error:  # each transport has errors of its own
        logger.warning("The broker can't be reached (%s). The shards stay queued, and will be sent again.", error)
    else:
        shards.update(sent_at=timezone.now())
