"""A study's plan over REST."""

from dataclasses import asdict
from typing import Any, TypedDict

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import ADMINS
from accounts.api import api_study
from accounts.api.reading import query_of
from accounts.api.schema import Json, Variant, answers
from workers.agenda import outlook, plan_stage
from workers.api import SECTION, Starting
from workers.forecast import Forecast, Forecaster
from workers.stages import stage_named


class Estimated(TypedDict):
    size: str
    seconds: float | None
    memory: int | None
    unknown: str
    refusal: str
    lacking: str


class Planned(Estimated):
    stage: str
    params: Json
    run: int | None
    due: bool


@extend_schema(responses=list[Planned], tags=[SECTION])
@api_view()
def plan(request: Request, slug: str) -> Response:
    """What running everything would do.

    A stage that is `due` has an estimate of its `seconds` and its least `memory`, in bytes, or says why they are
    `unknown`. `refusal` is why it can't run, and `lacking` the kind of data to import for it.
    """
    return Response(
        [
            {"stage": each.stage.name, "params": each.params, "run": each.run and each.run.pk, "due": each.due}
            | asdict(forecast or Forecast())
            for each, forecast in outlook(api_study(request, slug, ADMINS))
        ]
    )


class Planning(Starting):
    @staticmethod
    def variants() -> dict[str, Variant]:
        return {name: each for name, each in Starting.variants().items() if stage_named(name).plannable}

    def get_query_class(self) -> type[serializers.Serializer[Any]]:
        dry_run = serializers.BooleanField(help_text="Only estimate. This works for a stage that has run, too.")
        return query_of({"preset": super().get_query_class()._declared_fields["preset"], "dry_run": dry_run})

    @extend_schema(responses=answers(Estimated))
    def create(self, request: Request, slug: str, name: str) -> Response:
        """Plan a stage's first run. The answer is its estimate, after the current runs."""
        asked = self.asked(name)
        stage = stage_named(name)
        if not self.query.get("dry_run"):
            plan_stage(**asked)
        return Response(asdict(Forecaster(self.study).forecast(stage, stage.params.parse(asked["params"]))))
