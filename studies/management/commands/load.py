from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from accounts.commands import TriadCommand
from pipeline.errors import TriadError
from studies.imports.kinds import KINDS
from studies.imports.loading import Outcome, load

PROBLEMS_SHOWN = 20


class Command(TriadCommand):
    help = "Imports a CSV, TSV, JSON or JSON Lines file, all or nothing. A new study is created."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("kind", choices=KINDS)
        parser.add_argument("file", type=Path)
        parser.add_argument("--study", required=True)
        parser.add_argument(
            "--replace", action="store_true", help="retire what the study has of this kind and the file lacks"
        )
        parser.add_argument("--dry-run", action="store_true", help="check the file, and write nothing")
        self.add_json_argument(parser)

    def handle(
        self, *, kind: str, file: Path, study: str, replace: bool, dry_run: bool, as_json: bool, **options: Any
    ) -> None:
        try:
            outcome = load(kind=KINDS[kind], path=file, slug=study, replace=replace, dry_run=dry_run)
        except TriadError as error:
            outcome = Outcome(problems=[{"line": None, "problem": str(error)}])
        if as_json:
            self.say_json(asdict(outcome))
        if outcome.problems:
            lines = [
                f"Line {each['line']}: {each['problem']}" if each["line"] else each["problem"]
                for each in outcome.problems
            ]
            more = [f"…and {len(lines) - PROBLEMS_SHOWN:,} more."] if len(lines) > PROBLEMS_SHOWN else []
            raise TriadError("\n".join(["Nothing was imported.", *lines[:PROBLEMS_SHOWN], *more]))
        if not as_json:
            counts = {
                "added": outcome.added,
                "already there": outcome.skipped,
                "mended": outcome.updated,
                "retired": outcome.retired,
            }
            summary = ", ".join(f"{number:,} {name}" for name, number in counts.items() if number or name == "added")
            self.say("\n".join([f"{'Dry run, nothing written: ' if dry_run else ''}{summary}.", *outcome.notes]))
