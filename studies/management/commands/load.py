from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from accounts.commands import TriadCommand, progress_bar
from pipeline.errors import TriadError
from studies.imports.columns import assignments
from studies.imports.kinds import KINDS
from studies.imports.loading import attempt_load


class Command(TriadCommand):
    help = "Imports a CSV, TSV, xlsx, JSON, JSON Lines or Parquet file, all or nothing. A new study is created."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("kind", choices=KINDS)
        parser.add_argument("file", type=Path)
        parser.add_argument("--study", required=True)
        for flag, dest, metavar, text in (
            ("--map", "columns", "FIELD=COLUMN", "read a field from this column, or with FIELD= from none"),
            ("--set", "values", "FIELD=VALUE", "give a field this value in every row"),
        ):
            parser.add_argument(flag, dest=dest, metavar=metavar, help=text, action="append", default=[])
        parser.add_argument("--sheet", default="", help="the sheet of a workbook to read")
        parser.add_argument("--credit", help="who made the data, as a release should say it")
        parser.add_argument("--licence", "--license", help="the terms on which it may be passed on")
        parser.add_argument(
            "--replace", action="store_true", help="retire what the study has of this kind and the file lacks"
        )
        parser.add_argument("--dry-run", action="store_true", help="check the file, and write nothing")
        self.add_json_argument(parser)

    def handle(self, *, kind: str, file: Path, study: str, as_json: bool, **options: Any) -> None:
        chosen = {name: options[name] for name in ("credit", "licence", "replace", "dry_run", "sheet")}
        chosen |= {name: assignments(options[name]) for name in ("columns", "values")}
        with progress_bar("Importing") as progress:
            outcome = attempt_load(kind=KINDS[kind], path=file, slug=study, progress=progress, **chosen)
        if as_json:
            self.say_json(asdict(outcome))
        if outcome.problems:
            raise TriadError(outcome.refusal)
        if not as_json:
            facts = {
                "Columns not read": ", ".join(outcome.unread),
                "Credit": outcome.credit,
                "Licence": outcome.licence,
            }
            summary = f"{'Dry run, nothing written: ' if options['dry_run'] else ''}{outcome.summary}"
            self.say(
                "\n".join([summary, *outcome.notes, *(f"{name}: {text}." for name, text in facts.items() if text)])
            )
