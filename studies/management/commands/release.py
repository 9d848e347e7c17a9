import shutil
from pathlib import Path
from typing import Any

from django.core.management import call_command
from django.core.management.base import CommandParser

from accounts.commands import TriadCommand, written_whole
from accounts.membership import find_study
from pipeline.errors import TriadError
from studies.releases.params import STAGE, ReleaseParams

SETTINGS = [name for name in ReleaseParams.model_fields if name != "name"]


class Command(TriadCommand):
    help = "Freezes a named release of a study, or with --fetch saves one that was frozen earlier."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="such as 1.0.0")
        parser.add_argument("--study", required=True)
        for name in SETTINGS:
            parser.add_argument(f"--{name.replace('_', '-')}", help=ReleaseParams.model_fields[name].description)
        parser.add_argument("--out", type=Path, help="save a copy of the zip here")
        parser.add_argument("--fetch", action="store_true", help="freeze nothing: the release exists")
        self.add_json_argument(parser)

    def handle(self, *, name: str, study: str, out: Path | None, fetch: bool, as_json: bool, **options: Any) -> None:
        releases = find_study(study).releases
        if out and (out.is_dir() or not out.parent.is_dir()):  # before the name is used up
            raise TriadError(f"{out} can't be written. Name a file in a folder that exists.")
        if not fetch:
            pairs = [f"name={name}", *(f"{key}={options[key]}" for key in SETTINGS if options[key] is not None)]
            call_command("run", STAGE, study=study, pairs=pairs)
        if (release := releases.filter(name=name.strip()).first()) is None:
            known = ", ".join(releases.values_list("name", flat=True)) or "none yet"
            raise TriadError(f"There is no release “{name}”. Releases: {known}.")
        if out:
            with release.open() as file, written_whole(out) as copy:
                shutil.copyfileobj(file, copy)
        if as_json:
            self.say_json({field: getattr(release, field) for field in ("name", "size", "sha256", "manifest")})
        else:
            self.say(f"{release.sha256}  {out or release.file_name}")
