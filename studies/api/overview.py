"""What a study's first page shows."""

from typing import TypedDict

from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import READERS, study_for
from accounts.api import caller
from accounts.api.people import SECTION
from accounts.api.schema import answers
from studies.status import Statuses


class Step(TypedDict):
    stage: str
    run: int | None
    status: str
    stale: str
    missing: list[str]


class Overview(TypedDict):
    slug: str
    name: str
    role: str
    stages: list[Step]


@extend_schema(responses=answers(Overview), tags=[SECTION])
@api_view()
def overview(request: Request, slug: str) -> Response:
    """A study, and where each of its stages stands.

    `run` is the stage's current run. `status` is provisional, audited or stale, or empty if no label is behind it.
    `stale` says why, and `missing` names the stages to run first.
    """
    study, role = study_for(caller(request), slug, READERS)
    statuses = Statuses(study)
    steps = [
        Step(
            stage=each.stage.name,
            run=each.run.pk if each.run else None,
            status=statuses.of(each.stage.makes) if each.run else "",
            stale=each.stale,
            missing=[stage.name for stage in each.missing],
        )
        for each in statuses.standings
    ]
    return Response(Overview(slug=study.slug, name=study.name, role=role, stages=steps))
