import os
import sys
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from accounts.commands import TriadCommand
from accounts.membership import find_study
from pipeline.errors import TriadError
from pipeline.streams import FORMATS
from studies.exports import DATASETS


class Command(TriadCommand):
    help = "Writes a dataset of a study to stdout or a file."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("dataset", choices=DATASETS)
        parser.add_argument("--study", required=True)
        parser.add_argument("--format", choices=FORMATS, help="default: that of --out's ending, or jsonl")
        parser.add_argument("--out", type=Path)

    def handle(self, *, dataset: str, study: str, format: str | None, out: Path | None, **options: Any) -> None:
        chosen = FORMATS.get(format or (out.suffix[1:].lower() if out else ""), FORMATS["jsonl"])
        chunks = chosen.write(DATASETS[dataset](find_study(study)), DATASETS[dataset].columns)
        if out is None:
            try:
                sys.stdout.buffer.writelines(chunks)
                sys.stdout.flush()
            except BrokenPipeError:  # as with `| head`
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return
        # Written aside and then renamed, so that a failure never leaves half a file.
        partial = out.parent / f".{out.name}.{os.getpid()}"
        try:
            with partial.open("wb") as file:
                file.writelines(chunks)
            partial.replace(out)
        except OSError as error:
            raise TriadError(f"{out} can't be written: {error.strerror}.") from error
        finally:
            if partial.exists():
                partial.unlink()
