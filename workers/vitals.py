"""What a worker says of itself at each beat, and who is alive."""

import os
import re
import socket
import sys
from datetime import timedelta
from importlib.util import find_spec
from typing import Any

import psutil
from django.conf import settings
from django.db.models import QuerySet
from django.db.models.functions import Now

from workers.models import Worker

HOST = re.sub(r"[^A-Za-z0-9.-]", "", socket.gethostname())
NAME = f"{os.getpid()}@{HOST}"
NO_TORCH = "This installation has no torch, so it can't run models. Install Triad with its extra: `.[worker]`."

loaded: dict[str, Any] = {"model": "", "gauge": {}}
"""Set by whoever loads a model, and when the worker starts."""


def can_run_models() -> bool:
    return find_spec("torch") is not None


def silence() -> timedelta:
    return timedelta(seconds=settings.TRIAD_SILENCE_SECONDS)


def alive() -> QuerySet[Worker]:
    """By the database's clock, since the clocks of a lab's machines differ."""
    return Worker.objects.filter(beat_at__gt=Now() - silence() / 3)


def beat(queues: list[str], device: str) -> None:
    memory = [{"name": "RAM", "used": psutil.Process().memory_info().rss, "total": psutil.virtual_memory().total}]
    # Only once a shard has started CUDA. torch may be half imported by that shard at this moment.
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if cuda and getattr(cuda, "is_initialized", bool)():
        memory += [
            {"name": f"cuda:{card}, {about.name}", "used": used, "total": about.total_memory}
            for card in range(cuda.device_count())
            if (used := cuda.memory_reserved(card)) and (about := cuda.get_device_properties(card))
        ]
    state = {"queues": queues, "device": device, "memory": memory, "beat_at": Now(), **loaded}
    Worker.objects.update_or_create(name=NAME, defaults=state)
