from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from accounts.commands import TriadCommand, progress_bar, written_whole
from triadsite.backups import back_up


class Command(TriadCommand):
    help = "Writes the database and the stored files to one zip. People can go on working meanwhile."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        self.add_json_argument(parser)

    def handle(self, *, file: Path, as_json: bool, **options: Any) -> None:
        # It holds password hashes and everyone's votes, so only its owner can read it.
        with written_whole(file, 0o600) as out, progress_bar("Backing up") as progress:
            manifest = back_up(out, progress)
        if as_json:
            self.say_json(manifest)
        else:
            self.say(f"{sum(manifest['rows'].values()):,} rows and {manifest['files']:,} files are in {file}.")
