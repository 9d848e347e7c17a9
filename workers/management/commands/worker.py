import logging
import os
import signal
import sys
import warnings
from dataclasses import asdict
from functools import partial
from threading import Thread
from typing import Any

from celery import current_app, signals
from django.conf import settings
from django.core.management.base import CommandParser

from accounts.commands import TriadCommand
from pipeline.errors import TriadError
from workers import vitals
from workers.attempt import shutting_down
from workers.database import reachable
from workers.models import Shard, State, Worker
from workers.services import check_services
from workers.sweeper import sweeping
from workers.threads import repeating

QUEUES = ("gpu", "cpu")
logger = logging.getLogger(__name__)


class Command(TriadCommand):
    help = "Runs a Celery worker on one device. It keeps its model loaded between shards."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--device",
            default="auto",
            help="auto (the default), cpu, mps, cuda, cuda:N, or several cards for one large model: cuda:0,cuda:1",
        )
        parser.add_argument("--queues", help="gpu, cpu or both (the default, where torch is installed)")
        parser.add_argument("--embedded", action="store_true", help="stop when standard input closes")

    def handle(self, *, device: str, queues: str | None, embedded: bool, **options: Any) -> None:
        if queues is None:
            queues = ",".join(QUEUES) if vitals.can_run_models() else "cpu"
            if queues == "cpu":
                logger.warning("This worker takes only the cpu queue. %s", vitals.NO_TORCH)
        served = queues.replace(",", " ").split()
        if not served or set(served) - set(QUEUES):
            raise TriadError(f"There is no queue “{queues}”. Choose gpu, cpu or gpu,cpu.")
        if ("gpu" in served or device != "auto") and not vitals.can_run_models():
            raise TriadError(vitals.NO_TORCH)
        if "gpu" in served or device != "auto":
            from pipeline.gauge import gauge

            vitals.loaded["gauge"] = asdict(gauge(device))
        check_services()
        name, beat = vitals.NAME, partial(vitals.beat, served, device)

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
        current_app.conf.update(triad_device=device, triad_queues=served)
        beat()
        # Messages may have gone with an earlier worker, so the sweeper sends all that waits at once.
        Shard.objects.filter(state=State.QUEUED, queue__in=served).update(sent_at=None)
        try:
            with repeating(beat, min(5, settings.TRIAD_SILENCE_SECONDS / 12)), sweeping():
                # The solo pool works in this process: the model stays loaded, and nothing forks after CUDA starts.
                # With its event loop, Celery stays deaf for good if Redis restarts during a shard.
                quiet = dict.fromkeys(("quiet", "without_gossip", "without_mingle", "without_heartbeat"), True)
                current_app.Worker(
                    hostname=name, pool="solo", concurrency=1, queues=served, use_eventloop=False, **quiet
                ).start()
        finally:
            if reachable():
                Worker.objects.filter(name=name).delete()
