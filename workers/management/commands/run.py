import argparse
import contextlib
import textwrap
from collections.abc import Iterator
from functools import cache
from typing import Any

from django.core.management.base import CommandParser

from accounts.commands import TriadCommand
from accounts.membership import find_study
from pipeline.errors import TriadError
from workers.agenda import outlook, run_everything
from workers.embedded import embedded_worker
from workers.following import follow
from workers.forecast import refuse_unfit
from workers.models import Run, State
from workers.params import as_text
from workers.runs import start_run
from workers.stages import PRESETS, all_stages, preset_params
from workers.sweeper import unattended

EVERYTHING = "everything"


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
        parser.add_argument("stage", help=f"a stage, or {EVERYTHING}: all that the study's plan has due")
        parser.add_argument("--study", required=True)
        parser.add_argument("--set", action="extend", nargs="+", default=[], dest="pairs", metavar="NAME=VALUE")
        parser.add_argument("--preset", default="", help=f"start from these parameters: {', '.join(PRESETS)}")
        parser.add_argument("--fresh", action="store_true", help="run even if an identical run has finished")
        self.add_json_argument(parser)

    def handle(self, *, stage: str, study: str, pairs: list[str], fresh: bool, as_json: bool, **options: Any) -> None:
        if bad := [pair for pair in pairs if "=" not in pair]:
            raise TriadError(f"“--set {bad[0]}” has no value. Write --set name=value.")
        if stage == EVERYTHING and (pairs or fresh or options["preset"]):
            raise TriadError("Everything runs with the parameters of the study's plan. To set one, run that stage.")
        found = find_study(study)
        if stage == EVERYTHING:
            first = run_everything(study=found, by=None)
        else:
            params = preset_params(options["preset"], stage) | dict(pair.split("=", 1) for pair in pairs)
            refuse_unfit(found, stage, params)
            first = start_run(study=found, stage=stage, params=params, by=None, fresh=fresh)
        ended = list(self.followed(first, whole_chain=stage == EVERYTHING))
        failed = [run for run in ended if run.state != State.DONE]
        if as_json and stage == EVERYTHING:
            self.say_json({"state": failed[0].state if failed else State.DONE, "runs": [*map(Run.describe, ended)]})
        elif as_json:
            self.say_json(ended[0].describe())
        if failed:
            raise TriadError("\n".join(run.error or "The run was cancelled." for run in failed))
        for entry, forecast in outlook(found) if stage == EVERYTHING else ():
            if forecast and forecast.lacking:
                self.stderr.write(f"“{entry.stage.title}” was passed over. {forecast.refusal}", str)

    def followed(self, run: Run | None, whole_chain: bool) -> Iterator[Run]:
        with contextlib.ExitStack() as stack:
            own_worker = cache(lambda: stack.enter_context(embedded_worker()))
            while run:
                yield (run := follow(run, lambda now: own_worker() if unattended(now) else None))  # workers may leave
                ahead = run.study.runs.filter(pk__gt=run.pk, stage__in=[stage for stage, _ in run.then])
                run = ahead.last() if whole_chain else None
