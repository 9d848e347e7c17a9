import os
import sys
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from accounts.commands import TriadCommand, written_whole
from accounts.membership import find_study
from pipeline.errors import TriadError
from studies.exports import MEDIA_TYPES, NAMES, export, formats_of


class Command(TriadCommand):
    help = "Writes a dataset or the vectors of a study to stdout or a file."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("dataset", choices=NAMES)
        parser.add_argument("--study", required=True)
        parser.add_argument("--format", choices=MEDIA_TYPES, help="default: that of --out's ending, or jsonl")
        parser.add_argument("--out", type=Path)
        parser.add_argument("--names", action="store_true", help="give reviewers' usernames, not their pseudonyms")

    def handle(self, *, dataset: str, study: str, format: str | None, out: Path | None, **options: Any) -> None:
        ending = out.suffix[1:].lower() if out else ""
        if not format and ending in ("xlsx", "xls", "tsv"):
            raise TriadError(f"Triad does not write {ending}. A spreadsheet opens a file that ends in .csv.")
        format = format or (ending if ending in MEDIA_TYPES else formats_of(dataset)[0])
        content = export(study=find_study(study), name=dataset, format=format, names=options["names"])
        if out:
            with written_whole(out) as file:
                file.writelines(content)
        elif format not in ("jsonl", "csv") and sys.stdout.isatty():
            raise TriadError(f"A terminal can't show {format}. Add --out {dataset}.{format}.")
        else:
            try:
                sys.stdout.buffer.writelines(content)
                sys.stdout.flush()
            except BrokenPipeError:  # as with `| head`
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
