from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from accounts.commands import TriadCommand, migrate, migration_lock, progress_bar
from pipeline.errors import TriadError
from triadsite.backups import restore


class Command(TriadCommand):
    help = "Fills an empty site from a backup, whichever database and storage each uses."
    needs_database = False  # it migrates after the rows are in

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        self.add_json_argument(parser)

    def handle(self, *, file: Path, as_json: bool, **options: Any) -> None:
        try:
            with file.open("rb") as source, migration_lock(), progress_bar("Restoring") as progress:
                manifest = restore(source, progress)
        except OSError as error:
            raise TriadError(f"{file} can't be restored: {error.strerror}.") from error
        migrate()
        if as_json:
            self.say_json(manifest)
        else:
            self.say(f"{sum(manifest['rows'].values()):,} rows and {manifest['files']:,} files were restored.")
