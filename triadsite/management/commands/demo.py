import contextlib
import time
from threading import Event
from typing import Any

from django.core.management.base import CommandParser

from accounts.commands import TriadCommand
from accounts.models import Study, User
from pipeline.errors import TriadError
from triadsite import demo
from triadsite.server import DEFAULT_PORT, add_address_arguments, first_login, greeting, serving
from workers import vitals
from workers.embedded import embedded_worker
from workers.following import follow
from workers.models import State
from workers.runs import start_run
from workers.sweeper import sweeping


class Command(TriadCommand):
    help = "Runs the starter study on a small real model, and serves it. What is already done is reused."

    def add_arguments(self, parser: CommandParser) -> None:
        add_address_arguments(parser)
        parser.add_argument("--no-serve", action="store_true", help="run the stages to the end and exit")
        parser.add_argument("--quick", action="store_true", help="every stage at a tiny size")
        self.add_json_argument(parser)

    def handle(
        self, *, host: str, port: int | None, no_serve: bool, quick: bool, as_json: bool, **options: Any
    ) -> None:
        if not vitals.can_run_models():
            raise TriadError(vitals.NO_TORCH)
        admin, _ = first_login()
        study = demo.starter_study(admin)
        web = contextlib.nullcontext(f"http://{host}:{port or DEFAULT_PORT}") if no_serve else serving(host, port)
        with web as url, embedded_worker(), sweeping():
            links = [f"  {url}{each.get_absolute_url()}" for each in demo.reviewer_invitations(study, admin)]
            welcome = "\n".join([greeting(url), "Reviewer invitations, one for each person:", *links])
            tell = (lambda text: self.stderr.write(text, str)) if as_json else self.say
            tell(("After `triadsite serve`:\n" if no_serve else "") + welcome)
            stages, error = self.run_stages(study, admin, demo.QUICK if quick else demo.FULL)
            if as_json:
                self.say_json({"study": study.slug, "stages": stages})
            if no_serve and error:
                raise TriadError(error)
            if not no_serve:
                ending = error or "The stages are done, and features, triplets and dialogues wait for reviewers."
                tell(f"\n{ending}\n{welcome}\nCtrl-C stops Triad.")
                with contextlib.suppress(KeyboardInterrupt):
                    Event().wait()

    def run_stages(
        self, study: Study, admin: User, steps: dict[str, dict[str, Any]]
    ) -> tuple[list[dict[str, Any]], str]:
        """Each stage's outcome, and the error that stopped them, if any."""
        stages: list[dict[str, Any]] = []
        for name, params in steps.items():
            began = time.monotonic()
            try:
                run = start_run(study=study, stage=name, params=params, by=admin)
            except TriadError as error:
                return [*stages, {"name": name, "state": State.FAILED, "seconds": 0, "reused": False}], str(error)
            reused, run = not run.active, follow(run)
            stages.append(
                {"name": name, "state": run.state, "seconds": round(time.monotonic() - began, 1), "reused": reused}
            )
            if run.state != State.DONE:
                return stages, run.error or f"The stage {name} was cancelled."
            try:
                demo.put_to_review(run, admin)
            except TriadError as error:  # such as dialogues that every method gave word for word
                self.stderr.write(f"  No review round was opened. {error}", str)
        return stages, ""
