"""The workers, as one study may see them."""

from collections import Counter
from typing import TypedDict

from django.db.models import F
from django.db.models.functions import Now

from accounts.models import Study, User
from workers.models import Shard, State, Worker
from workers.vitals import alive


class Memory(TypedDict):
    name: str
    used: int
    total: int


class WorkerState(TypedDict):
    name: str
    queues: list[str]
    device: str
    memory: list[Memory]
    model: str
    busy: bool
    run: int | None
    seconds: float
    alive: bool


def roster(study: Study, user: User) -> list[WorkerState]:
    """Another study's run is not named, and nor is its model, except to the site's admins."""
    running = {
        shard.worker: shard.run
        for shard in Shard.objects.filter(state=State.RUNNING).select_related("run").defer("spec")
    }
    own = {"", *study.runs.values_list("params__model", flat=True)}
    living = set(alive().values_list("name", flat=True))
    return [
        WorkerState(
            name=each.name,
            queues=each.queues,
            device=each.device,
            memory=each.memory,
            model=each.model if each.model in own or user.is_superuser else "another study’s",
            busy=each.name in running,
            run=run.pk if (run := running.get(each.name)) and run.study_id == study.pk else None,
            seconds=max(0, each.age.total_seconds()),
            alive=each.name in living,
        )
        for each in Worker.objects.annotate(age=Now() - F("beat_at")).order_by("name")
    ]


def unserved(study: Study) -> Counter[str]:
    """How many of its shards wait on each queue that no live worker serves."""
    served = {queue for each in alive() for queue in each.queues}
    waiting = Shard.objects.filter(run__study=study, state=State.QUEUED).exclude(queue__in=served)
    return Counter(waiting.values_list("queue", flat=True))
