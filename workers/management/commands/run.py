import argparse
import contextlib
import textwrap
from functools import cache
from typing import Any

from django.core.management.base import CommandParser

from accounts.commands import TriadCommand
from accounts.membership import find_study
from pipeline.errors import TriadError
from workers.embedded import embedded_worker
from workers.following import follow
from workers.models import State
from workers.params import as_text
from workers.runs import start_run
from workers.stages import PRESETS, all_stages, preset_params
from workers.sweeper import unattended


def stage_reference() -> str:
    lines = ["stages and their parameters:"]
    for stage in all_stages():
        lines += ["", f"  {stage.name}: {stage.title}"]
        for name, field in stage.params.model_fields.items():
            default = "(required)" if field.is_required() else as_text(field.default).replace(", ", ",")
            text = f"{name}={default}  {field.title}. {field.description or ''}"
            lines.append(textwrap.fill(text, 100, initial_indent=" " * 4, subsequent_indent=" " * 8))
    return "\n".join(lines).replace("%(", "%%(")


class Command(TriadCommand):
    help = "Starts a stage and follows it. If no worker is running, it starts one for the length of the run."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.formatter_class, parser.epilog = argparse.RawDescriptionHelpFormatter, stage_reference()
        parser.add_argument("stage")
        parser.add_argument("--study", required=True)
        parser.add_argument("--set", action="extend", nargs="+", default=[], dest="pairs", metavar="NAME=VALUE")
        parser.add_argument("--preset", default="", help=f"start from these parameters: {', '.join(PRESETS)}")
        parser.add_argument("--fresh", action="store_true", help="run even if an identical run has finished")
        self.add_json_argument(parser)

    def handle(self, *, stage: str, study: str, pairs: list[str], fresh: bool, as_json: bool, **options: Any) -> None:
        if bad := [pair for pair in pairs if "=" not in pair]:
            raise TriadError(f"“--set {bad[0]}” has no value. Write --set name=value.")
        params = preset_params(options["preset"], stage) | dict(pair.split("=", 1) for pair in pairs)
        run = start_run(study=find_study(study), stage=stage, params=params, by=None, fresh=fresh)
        with contextlib.ExitStack() as stack:
            own_worker = cache(lambda: stack.enter_context(embedded_worker()))
            run = follow(run, lambda now: own_worker() if unattended(now) else None)  # others' workers may leave
        if as_json:
            self.say_json(run.describe())
        if run.state != State.DONE:
            raise TriadError(run.error or "The run was cancelled.")
