import contextlib
from threading import Event
from typing import Any

from django.core.management.base import CommandParser

from accounts.commands import TriadCommand
from triadsite.server import add_address_arguments, greeting, serving
from workers.embedded import embedded_worker
from workers.sweeper import sweeping


class Command(TriadCommand):
    help = "Serves the pages and the API, with one worker."

    def add_arguments(self, parser: CommandParser) -> None:
        add_address_arguments(parser)
        parser.add_argument("--no-worker", action="store_true", help="leave jobs to workers started elsewhere")

    def handle(self, *, host: str, port: int | None, no_worker: bool, **options: Any) -> None:
        worker = contextlib.nullcontext() if no_worker else embedded_worker()
        with contextlib.suppress(KeyboardInterrupt), serving(host, port) as url, worker, sweeping():
            self.say(greeting(url))
            Event().wait()
