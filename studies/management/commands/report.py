from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from accounts.commands import TriadCommand, written_whole
from accounts.membership import find_study
from pipeline.errors import TriadError
from studies.report.document import Report


class Command(TriadCommand):
    help = "Writes a study's report into a folder: as HTML, each table as LaTeX and CSV, and each figure as SVG."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path)
        parser.add_argument("--study", required=True)
        parser.add_argument(
            "--url", default=settings.TRIAD_URL or "http://127.0.0.1:8000", help="the server that its numbers link to"
        )

    def handle(self, *, folder: Path, study: str, url: str, **options: Any) -> None:
        report = Report(find_study(study))
        files = {name: report.file(name, url.rstrip("/"))[0] for name in report.file_names()}
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise TriadError(f"The folder {folder} can't be made: {error.strerror}.") from error
        for name, content in files.items():
            with written_whole(folder / name) as file:
                file.write(content)
        self.say(f"Wrote {len(files)} files to {folder}.")
