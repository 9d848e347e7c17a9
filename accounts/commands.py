"""What all of Triad's commands share."""

import json
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import current_thread, main_thread
from typing import IO, Any

import rich.progress
from django.conf import settings
from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock
from rich.console import Console

from pipeline.errors import TriadError
from pipeline.progress import Progress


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
            raise CommandError(
                f"The database can't be used. Check DATABASE_URL, or TRIAD_HOME for SQLite: {error}"
            ) from error
        except KeyboardInterrupt:
            sys.exit(130)

    def add_json_argument(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", dest="as_json", help="print one JSON object on stdout")

    def say(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()

    def say_json(self, value: object) -> None:
        self.say(json.dumps(value, ensure_ascii=False, allow_nan=False))


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """On stderr, if that is a terminal."""
    console = Console(stderr=True)
    with rich.progress.Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=1)
        yield lambda share: bar.update(task, completed=share)


@contextmanager
def written_whole(path: Path, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """Written aside and then renamed, so that a failure never leaves half a file."""
    partial = path.parent / f".{path.name}.{os.getpid()}"
    try:
        partial.touch(mode)
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise TriadError(f"{path} can't be written: {error.strerror}.") from error
    finally:
        if os.path.exists(partial):  # noqa: PTH110, as Path.exists raises on a name that is too long
            partial.unlink()


@contextmanager
def migration_lock() -> Iterator[None]:
    """The processes of a lab start together, on machines that share only the database."""
    if connection.vendor == "sqlite":
        with FileLock(settings.TRIAD_HOME / "migrate.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(hashtext('triad migrations'))")
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock_all()")


def migrate() -> None:
    with migration_lock():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, skip_checks=True)
