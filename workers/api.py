"""Stages and their runs over REST."""

from collections import ChainMap
from typing import Any, TypedDict

from django.db.models import Prefetch, Q, QuerySet, prefetch_related_objects
from django.http import Http404
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action, api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import READERS
from accounts.api import api_study, caller
from accounts.api.reading import query_of, read_body
from accounts.api.records import StudyRecords, column, detail, where
from accounts.api.schema import Json, Variant
from workers import runs, sweeper
from workers.agenda import run_everything
from workers.current import current_run_ids
from workers.forecast import refuse_unfit
from workers.models import LogLine, Run, Shard
from workers.roster import WorkerState, roster
from workers.stages import PRESETS, all_stages, preset_params

SECTION = "Stages and runs"


def _presets(stage: str) -> dict[str, Json]:
    return {title: preset[stage] for title, preset in PRESETS.items() if stage in preset}


class DeclaredStage(TypedDict):
    name: str
    title: str
    description: str
    needs: list[str]
    makes: str
    params: Json
    presets: dict[str, Json]


@extend_schema(responses=list[DeclaredStage], tags=[SECTION])
@api_view()
def stages(request: Request) -> Response:
    """The stages, in an order in which they can run. `params` is the JSON schema of a stage's parameters."""
    return Response(
        [
            {name: getattr(stage, name) for name in ("name", "title", "description", "needs", "makes")}
            | {"params": stage.params.model_json_schema()}
            | {"presets": _presets(stage.name)}
            for stage in all_stages()
        ]
    )


@extend_schema(responses=list[WorkerState], tags=[SECTION])
@api_view()
def workers(request: Request, slug: str) -> Response:
    """The workers. `seconds` is the time since one's last heartbeat, and `run` is what it does for this study."""
    return Response(roster(api_study(request, slug, READERS), caller(request)))


class Runs(StudyRecords):
    """The study's runs. To follow one, read it until `active` is false."""

    model, section, lookup_url_kwarg = Run, SECTION, "number"
    fields = ["stage", "product", "state", "error", "params", "inputs", "input_hashes", "environment", "fresh"]
    fields += ["created_at", "started_at", "finished_at"]
    through = {"created_by": "created_by__username"}
    shapes = {"params": Json, "inputs": dict[str, int], "input_hashes": dict[str, str], "environment": Json}
    filters = ["stage", "product", "state"]
    params = {"current": serializers.BooleanField()}

    def rows(self) -> QuerySet[Run]:
        return self.study.runs.defer("summary")

    def listed(self) -> QuerySet[Run]:
        return where(self.rows(), Q(pk__in=current_run_ids(self.study).values()), self.query.get("current"))

    def prepare(self, rows: Any) -> None:
        prefetch_related_objects(rows, Prefetch("shards", Shard.objects.defer("spec", "summary")))
        for row in rows:
            row.parts = list(row.shards.all())
        self.chosen = set(current_run_ids(self.study).values())

    @column
    def active(self, row: Run) -> bool:
        return row.active

    @column
    def current(self, row: Run) -> bool:
        """Pages, exports and later stages read this run of its product."""
        return row.pk in self.chosen

    @column
    def progress(self, row: Run) -> float:
        """From 0 to 1."""
        return row.progress

    @column
    def seconds(self, row: Run) -> float | None:
        return row.seconds

    @column
    def seconds_left(self, row: Run) -> float | None:
        return row.seconds_left

    @detail
    def summary(self, row: Run) -> Json:
        return dict(row.summary)

    @detail
    def unattended(self, row: Run) -> bool:
        """It waits, and no live worker serves its queue."""
        return sweeper.unattended(row)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def cancel(self, request: Request, **address: Any) -> Response:
        """Cancel a run."""
        runs.cancel_run(run=self.row(), by=caller(request))
        return self.show()

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def retry(self, request: Request, **address: Any) -> Response:
        """Retry a failed or cancelled run. It keeps its finished shards."""
        runs.retry_run(run=self.row(), by=caller(request))
        return self.show()

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def choose(self, request: Request, **address: Any) -> Response:
        """Make a finished run the current one of its product."""
        runs.choose_run(run=self.row())
        return self.show()


STARTED = {200: Runs.serializer(alone=True), 202: Runs.serializer(alone=True)}


class Rerunning(Runs):
    def _run_all(self, stale_only: bool) -> Response:
        run = run_everything(study=self.study, by=caller(self.request), stale_only=stale_only)
        return self.show(run.pk, 202) if run else Response(status=204)

    @extend_schema(request=None, responses={202: STARTED[202], 204: None})
    def stale(self, request: Request, **address: Any) -> Response:
        """Rerun what is stale. It answers with the first run, each of which starts the next, or 204 if none is due."""
        return self._run_all(True)

    @extend_schema(request=None, responses={202: STARTED[202], 204: None})
    def everything(self, request: Request, **address: Any) -> Response:
        """Run all that the plan has due. It answers as a rerun of what is stale does."""
        return self._run_all(False)


class Starting(Runs):
    @staticmethod
    def variants() -> dict[str, Variant]:
        return {
            stage.name: Variant(stage.title, stage.description, stage.params, ChainMap(*_presets(stage.name).values()))
            for stage in all_stages()
        }

    def get_query_class(self) -> type[serializers.Serializer[Any]]:
        preset = serializers.ChoiceField(list(PRESETS), help_text="Gives the parameters that the body leaves out.")
        return query_of({"preset": preset, "fresh": serializers.BooleanField(help_text="Reuse no earlier work.")})

    def asked(self, name: str) -> Json:
        if name not in (known := self.variants()):
            raise Http404(f"There is no stage “{name}”. Stages: {', '.join(known)}.")
        params = read_body(self.request, known[name].body, preset_params(self.query.get("preset", ""), name))
        return {"study": self.study, "stage": name, "params": params.model_dump(exclude_unset=True)}

    @extend_schema(responses=STARTED)
    def create(self, request: Request, slug: str, name: str) -> Response:
        """Start a stage. The answer is 202, or 200 if an identical run had already finished."""
        refuse_unfit(**(asked := self.asked(name)))
        run = runs.start_run(**asked, by=caller(request), fresh=self.query.get("fresh", False))
        return self.show(run.pk, 202 if run.active else 200)


class OfRun(StudyRecords):
    section = SECTION

    def rows(self) -> QuerySet[Any]:
        run = get_object_or_404(self.study.runs.only("study"), pk=self.kwargs["number"])
        return self.model._default_manager.filter(run=run)


class LogLines(OfRun):
    """A run's log. To get only what is new, give the id of your last line as `cursor`."""

    model = LogLine
    fields = ["at", "text"]


class Shards(OfRun):
    """The parts of a run that workers claim."""

    model = Shard
    fields = ["label", "queue", "state", "attempt", "failures", "progress", "seconds"]
    filters = ["state"]

    def rows(self) -> QuerySet[Shard]:
        return super().rows().defer("spec", "summary")
