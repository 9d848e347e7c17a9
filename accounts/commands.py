"""What all of Triad's commands share."""

import json
import signal
import sys
from threading import current_thread, main_thread
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from pipeline.errors import TriadError


class TriadCommand(BaseCommand):
    """Migrates a new home by itself, and turns a TriadError into one message with no traceback."""

    requires_system_checks = []
    suppressed_base_arguments = {
        "--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color", "--force-color"
    }  # fmt: skip
    needs_database = True

    def execute(self, *args: Any, **options: Any) -> Any:
        if current_thread() is main_thread():
            signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that child processes are stopped too
        try:
            if self.needs_database:
                migrate()
            return super().execute(*args, **options)
        except TriadError as error:
            raise CommandError(error) from error
        except OperationalError as error:
            raise CommandError(f"The database can't be used: {error}") from error
        except KeyboardInterrupt:
            sys.exit(130)

    def add_json_argument(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", dest="as_json", help="print one JSON object on stdout")

    def say(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()

    def say_json(self, value: object) -> None:
        self.say(json.dumps(value, ensure_ascii=False, allow_nan=False))


def migrate() -> None:
    with FileLock(settings.TRIAD_HOME / "migrate.lock"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, skip_checks=True)
