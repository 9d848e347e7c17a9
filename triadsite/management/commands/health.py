from typing import Any

from django.core.management.base import CommandParser

from accounts.commands import TriadCommand
from pipeline.errors import TriadError
from workers import vitals
from workers.services import check_services


class Command(TriadCommand):
    help = "Tries the settings, the database, the broker and the storage, and names the first that fails."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--worker", action="store_true", help="also require a live worker on this machine")

    def handle(self, *, worker: bool, **options: Any) -> None:
        check_services()
        if worker and not vitals.alive().filter(name__endswith=f"@{vitals.HOST}").exists():
            raise TriadError("No worker on this machine has beaten lately.")
        self.say(f"The database, the broker and the storage work. Live workers: {vitals.alive().count()}.")
