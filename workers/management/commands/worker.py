import os
import re
import signal
import socket
import sys
import warnings
from threading import Thread
from typing import Any

from celery import current_app, signals
from django.conf import settings
from django.core.management.base import CommandParser
from django.utils import timezone

from accounts.commands import TriadCommand
from pipeline.errors import TriadError
from workers.attempt import shutting_down
from workers.models import Shard, State, Worker
from workers.sweeper import sweeping
from workers.threads import repeating

QUEUES = ("gpu", "cpu")


class Command(TriadCommand):
    help = "Runs a Celery worker on one device. It keeps its model loaded between shards."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--device", default="auto", help="auto (the default), cpu, mps, cuda or cuda:N")
        parser.add_argument("--queues", default=",".join(QUEUES), help="gpu, cpu or both (the default)")
        parser.add_argument("--embedded", action="store_true", help="stop when standard input closes")

    def handle(self, *, device: str, queues: str, embedded: bool, **options: Any) -> None:
        served = queues.replace(",", " ").split()
        if not served or set(served) - set(QUEUES):
            raise TriadError(f"There is no queue “{queues}”. Choose gpu, cpu or gpu,cpu.")
        if device != "auto":
            from pipeline.engine.devices import choose_device

            choose_device(device)
        name = f"{os.getpid()}@{re.sub(r'[^A-Za-z0-9.-]', '', socket.gethostname())}"

        def beat() -> None:
            state = {"queues": served, "device": device, "beat_at": timezone.now()}
            Worker.objects.update_or_create(name=name, defaults=state)

        def stop_with_parent() -> None:
            while os.read(sys.stdin.fileno(), 1):
                pass
            os.kill(os.getpid(), signal.SIGTERM)

        if embedded:
            Thread(target=stop_with_parent, daemon=True).start()
        else:
            self.stderr.write(f"Worker {name} takes {' and '.join(served)} shards on device {device}.", str)
        signals.worker_shutting_down.connect(lambda **_: shutting_down.set(), weak=False)
        signals.setup_logging.connect(lambda **_: None, weak=False)  # keep Django's logging
        warnings.filterwarnings("ignore", "You're running the worker with superuser")  # it advises a flag that we lack
        current_app.conf.triad_device = device
        beat()
        # Messages may have gone with an earlier worker, so the sweeper sends all that waits at once.
        Shard.objects.filter(state=State.QUEUED, queue__in=served).update(sent_at=None)
        try:
            with repeating(beat, min(5, settings.TRIAD_SILENCE_SECONDS / 12)), sweeping():
                # The solo pool works in this process: the model stays loaded, and nothing forks after CUDA starts.
                quiet = dict.fromkeys(("quiet", "without_gossip", "without_mingle", "without_heartbeat"), True)
                current_app.Worker(hostname=name, pool="solo", concurrency=1, queues=served, **quiet).start()
        finally:
            Worker.objects.filter(name=name).delete()
